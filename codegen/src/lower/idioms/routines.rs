//! Calls of the C library that are better done in line.

use rcc_ir::{Access, Builder, Condition, Extension, Opcode, Tail, Type, Value};

use crate::legalize::Legalizer;
use crate::lower::LegalRewriter;

/// The most pairs of loads into which `bcmp` is unrolled.
const MAX_COMPARED_WORDS: i64 = 4;
const WORD_BYTES: i64 = 8;

/// Does the work of the input's `call` in line, if it can, and returns the result.
#[inline]
pub fn inline_routine(rewriter: &mut LegalRewriter, call: Value) -> Option<Value> {
    let input = rewriter.input;
    let context = &rewriter.output.context;
    if !rewriter.output.is_optimizing() || context.attributes.optimize_for_size {
        return None;
    }
    let site = &input.calls[input.nodes[call].call_site()];
    let (&callee, arguments) = input.operands(call).split_first()?;
    let callee = &input.nodes[callee];
    if !site.is_builtin
        || site.is_invoke
        || site.tail == Tail::Required
        || callee.opcode != Opcode::SymbolAddress
    {
        return None;
    }
    let symbol = &context.module.symbols[callee.symbol()];
    let [result] = &input.abi_values[site.signature.results.range()] else {
        return None;
    };
    let takes = |types: &[Type]| {
        arguments
            .iter()
            .map(|&it| input.ty(it))
            .eq(types.iter().copied())
    };
    match (&*symbol.name, result.ty) {
        _ if symbol.is_defined => None,
        (b"sqrt", Type::F64) if takes(&[Type::F64]) => square_root(rewriter, "sqrt", arguments[0]),
        (b"sqrtf", Type::F32) if takes(&[Type::F32]) => {
            square_root(rewriter, "sqrtf", arguments[0])
        }
        _ if rewriter.output.actions.needs_alignment => None,
        (b"bcmp", Type::I32) if takes(&[Type::I64; 3]) => test_memory(rewriter, arguments),
        (b"memcmp", Type::I32) if takes(&[Type::I64; 3]) => order_memory(rewriter, arguments),
        _ => None,
    }
}

/// `sqrt(x)  =>  x < 0 ? sqrt(x) : instruction(x)`, since the routine sets `errno`.
fn square_root(
    rewriter: &mut LegalRewriter,
    routine: &'static str,
    argument: Value,
) -> Option<Value> {
    if rewriter.output.context.attributes.has_strict_floats
        || !rewriter.output.actions.has_vectors()
    {
        return None;
    }
    let argument = rewriter.mapped(argument);
    let ty = rewriter.ty(argument);
    let is_negative = rewriter.compare_with(Condition::FOLT, argument, 0);
    let root = |legalizer: &mut Legalizer, is_negative| {
        if is_negative {
            legalizer.call_runtime(routine, ty, &[argument])
        } else {
            legalizer.unary(Opcode::Sqrt, ty, argument)
        }
    };
    Some(
        rewriter
            .output
            .choose(is_negative, [1, Legalizer::LIKELY], root),
    )
}

/// Loads from the same offset of the first two arguments.
fn load_both(
    rewriter: &mut LegalRewriter,
    arguments: &[Value],
    bytes: i64,
    offset: i64,
) -> [Value; 2] {
    [arguments[0], arguments[1]].map(|pointer| {
        let pointer = rewriter.mapped(pointer);
        let address = rewriter.offset(pointer, offset);
        rewriter.load(Type::integer(8 * bytes as u32), address, Access::default())
    })
}

/// `bcmp(p, q, 12)  =>  (p[0..8] ^ q[0..8] | p[4..12] ^ q[4..12]) != 0`
fn test_memory(rewriter: &mut LegalRewriter, arguments: &[Value]) -> Option<Value> {
    let length = rewriter.input.constant(arguments[2])?;
    if !(1..=WORD_BYTES * MAX_COMPARED_WORDS).contains(&length) {
        return None;
    }
    let bytes = 1 << length.min(WORD_BYTES).ilog2();
    let [mut left, mut right] = load_both(rewriter, arguments, bytes, 0);
    for offset in (bytes..length).step_by(bytes as usize) {
        let so_far = rewriter.binary(Opcode::Xor, left, right);
        let [first, second] = load_both(rewriter, arguments, bytes, offset.min(length - bytes));
        let difference = rewriter.binary(Opcode::Xor, first, second);
        left = rewriter.binary(Opcode::Or, so_far, difference);
        right = rewriter.constant(rewriter.ty(left), 0);
    }
    let differs = rewriter.compare(Condition::NE, left, right);
    Some(rewriter.resize(differs, Type::I32, Extension::Zero))
}

/// `memcmp(p, q, 4)  =>  (a > b) - (a < b)`, where `a` and `b` are the words with their bytes
/// swapped.
fn order_memory(rewriter: &mut LegalRewriter, arguments: &[Value]) -> Option<Value> {
    let length = rewriter
        .input
        .constant(arguments[2])
        .filter(|it| matches!(it, 2 | 4 | 8))?;
    let words = load_both(rewriter, arguments, length, 0);
    let [left, right] = words.map(|it| rewriter.unary(Opcode::ByteSwap, rewriter.ty(it), it));
    let [above, below] = [[right, left], [left, right]].map(|[first, second]| {
        let is_less = rewriter.compare(Condition::ULT, first, second);
        rewriter.resize(is_less, Type::I32, Extension::Zero)
    });
    Some(rewriter.binary(Opcode::Sub, above, below))
}
