//! About how many instructions a node becomes.

use rcc_ir::{Function, Node, Opcode};

/// What a call costs besides its arguments, in spills and lost knowledge.
const CALL: u32 = 5;

pub fn weight(function: &Function, node: &Node) -> u32 {
    use Opcode::*;
    match node.opcode {
        opcode if opcode.is_floating() => 0,
        Parameter | Phi | Result | Exception | Jump | Return | Unreachable => 0,
        Freeze | Trunc | ZExt | Bitcast | IsConstant | ObjectSize | Assume => 0,
        // Most of these become part of an address.
        Add | Shl if node.ty.bits() == 64 && function.constant(node.operand(1)).is_some() => 0,
        Call => CALL + node.span().len() as u32,
        MemCopy | MemMove | MemSet if function.constant(node.operand(2)).is_some() => 2,
        MemCopy | MemMove | MemSet | Math => CALL,
        Switch => 1 + node.cases().len() as u32,
        _ => 1,
    }
}
