//! Describes the arguments of a statement, so that its constraints can choose their places.

use rcc_ir::{Builder, Inserter, Node, Opcode, Type, Value};
use rcc_optimizer::Simplify;

use crate::assembly::Argument;
use crate::lower::LegalRewriter;

/// How many additions of constants are taken off an address.
const MAX_ADDITIONS: usize = 8;

/// `copies` are the output's values for the input's `operands`. Equal bases become one value.
pub fn describe_all(
    rewriter: &mut LegalRewriter,
    operands: &[Value],
    element_bytes: &[u8],
    copies: &[Value],
) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::with_capacity(operands.len());
    for ((&operand, &copy), &element_bytes) in operands.iter().zip(copies).zip(element_bytes) {
        let mut argument = describe(rewriter, operand, copy, element_bytes);
        let mut bases = arguments.iter().map(|earlier| earlier.base);
        if let Some(base) = bases.find(|&base| is_same_base(rewriter, base, argument.base)) {
            argument.base = base;
        }
        arguments.push(argument);
    }
    arguments
}

/// Each use of a floating address may have a copy of its own, and so may the rounding of an
/// over-aligned slot.
fn is_same_base(builder: &impl Builder, first: Value, second: Value) -> bool {
    let are_equal = |first, second| {
        let node = builder.node(first);
        node.opcode.is_floating() && node == builder.node(second)
    };
    match [first, second].map(|base| builder.node(base).operands_if::<2>(Opcode::And)) {
        [Some(first), Some(second)] => {
            are_equal(first[0], second[0]) && are_equal(first[1], second[1])
        }
        _ => are_equal(first, second),
    }
}

/// Symbols are read from the input, which still has the offsets that the output may add by
/// arithmetic.
fn describe(
    rewriter: &mut LegalRewriter,
    operand: Value,
    copy: Value,
    element_bytes: u8,
) -> Argument {
    let input = rewriter.input;
    let node = &input.nodes[operand];
    let symbol_of = |node: &Node| (node.opcode == Opcode::SymbolAddress).then(|| node.symbol());
    let variable = node.operands_if(Opcode::ThreadLocalAddress);
    let (base, offset) = match node.ty {
        Type::POINTER => base_and_offset(rewriter, copy),
        _ => (copy, 0),
    };
    let base_node = rewriter.node(base);
    Argument {
        ty: node.ty,
        number: rewriter.constant_of(copy).filter(|_| !node.ty.is_vector()),
        symbol: symbol_of(node).map(|symbol| (symbol, node.immediate())),
        thread_local: variable.and_then(|[address]| symbol_of(&input.nodes[address])),
        element_bytes,
        base,
        offset,
        is_in_frame: matches!(
            base_node.opcode,
            Opcode::SlotAddress | Opcode::IncomingAddress
        ) && rewriter.output.takes_offset(&base_node, offset)
            && !(base_node.opcode == Opcode::SlotAddress
                && rewriter.function().slots[base_node.slot()].is_scalable),
    }
}

/// Unoptimised code adds offsets one after another, and a floating address may hold one of its own.
fn base_and_offset(rewriter: &mut LegalRewriter, mut address: Value) -> (Value, i64) {
    let mut offset = 0_i64;
    for _ in 0..MAX_ADDITIONS {
        if let Some([base, addend]) = rewriter.node(address).as_sum()
            && let Some(addend) = rewriter.constant_of(addend)
        {
            address = base;
            offset = offset.wrapping_add(addend);
        }
    }
    let node = rewriter.node(address);
    if node.opcode == Opcode::SymbolAddress && node.immediate() != 0 {
        address = rewriter.append(node.with_immediate(0));
        offset = offset.wrapping_add(node.immediate());
    }
    (address, offset)
}
