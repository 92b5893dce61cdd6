//! The type rules after legalization.
//!
//! They are looser than those of the input: a boolean is an `i32`, a vector of masks or a predicate,
//! a narrow lane travels in a wider scalar, and a call lists registers.

use crate::{Function, Node, Opcode, Span, Type, Value};

pub(super) fn is_well_typed(function: &Function, node: &Node, operands: &[Value]) -> bool {
    use Opcode::*;
    if node.opcode == Parts {
        return true;
    }
    let is_split = |&operand: &Value| function.nodes[operand].opcode == Parts;
    if operands.iter().any(is_split) {
        return false;
    }
    let ty = node.ty;
    let operand = |position: usize| function.ty(operands[position]);
    let all = |expected: Type| operands.iter().all(|&it| function.ty(it) == expected);
    let fit = |values: &[Value], registers: Span| {
        let registers = function.abi_values[registers.range()].iter();
        let types = values.iter().map(|&value| function.ty(value));
        types.eq(registers.map(|register| register.ty))
    };
    let is_boolean_for = |boolean: Type, compared: Type| match compared.is_vector() {
        true => [compared.as_integer(), compared.with_element(Type::I1)].contains(&boolean),
        false => boolean == Type::I32,
    };
    match node.opcode {
        // The legalizer always replaces these.
        Freeze | MaskedLoad | MaskedStore | MemCopy | MemMove | MemSet | DynamicAlloca
        | VaStart | VaArgument | VaCopy | Switch | Math | FMulAdd | IsFloatClass => false,
        opcode if (Splice..=PartialSum).contains(&opcode) => false,
        ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
        | UMulOverflows | SMulOverflows | CarryOut | CompareWithBorrow => {
            all(operand(0)) && is_boolean_for(ty, operand(0))
        }
        Select => is_boolean_for(operand(0), ty) && operand(1) == ty && operand(2) == ty,
        opcode if (Add..=BitReverse).contains(&opcode) => ty.is_integer() && all(ty),
        opcode if (FAdd..=Maximum).contains(&opcode) => ty.is_float() && all(ty),
        // An `f80` takes a whole vector register.
        Bitcast if [operand(0), ty].contains(&Type::F80) => true,
        Trunc | ZExt | SExt | Bitcast | FpExt | FpTrunc => node.opcode.converts(operand(0), ty),
        Pin | SExtInPlace => all(ty),
        Load | Store | AtomicUpdate | CompareExchange => {
            function.ty(node.pointer()) == Type::POINTER
        }
        Call | TailCall => {
            let signature = function.calls[node.call_site()].signature;
            operand(0) == Type::POINTER && fit(&operands[1..], signature.parameters)
        }
        Return => fit(operands, function.signature.results),
        Branch => all(Type::I32),
        TableJump | IndirectJump => all(Type::I64),
        _ => true,
    }
}
