//! Says how a debugger can find the values of variables, once instructions are selected.
//!
//! A value that was absorbed or is dead has no place. Simple arithmetic is then left to the debugger.

use rcc_ir::{DebugOperand, Function, FunctionDebug, Node, Opcode, Value};
use rcc_objwriter::dwarf::constants as dw;

use super::MAX_OPERAND_DEPTH;
use crate::target::STACK_ALIGNMENT;

/// Replaces each `Value` operand. `locate` gives the place of some low bits of a value, if it has one.
pub fn describe_values(
    function: &Function,
    debug: &mut FunctionDebug,
    locate: impl FnMut(Value, u32) -> Option<DebugOperand>,
) {
    let mut search = Search {
        function,
        debug,
        locate,
    };
    for position in 0..search.debug.operands.len() {
        if let DebugOperand::Value { value, bits } = search.debug.operands[position] {
            let described = search.describe(value, bits, MAX_OPERAND_DEPTH);
            search.debug.operands[position] = described.unwrap_or(DebugOperand::Undefined);
        }
    }
}

struct Search<'a, L> {
    function: &'a Function,
    debug: &'a mut FunctionDebug,
    locate: L,
}

impl<L: FnMut(Value, u32) -> Option<DebugOperand>> Search<'_, L> {
    /// Says how a debugger can find the low `bits` of `value`, by at most `depth` nested steps.
    fn describe(&mut self, value: Value, bits: u32, depth: u32) -> Option<DebugOperand> {
        let node = &self.function.nodes[value];
        let deeper = depth.checked_sub(1)?;
        match node.opcode {
            _ if let Some(place) = (self.locate)(value, bits) => Some(place),
            Opcode::Parts => self.describe(self.only_part(node)?, bits, depth),
            Opcode::Bitcast => self.describe(node.operand(0), bits, deeper),
            _ if node.ty.is_vector() => None,
            Opcode::Trunc | Opcode::Freeze => self.describe(node.operand(0), bits, deeper),
            Opcode::Constant => Some(DebugOperand::Constant {
                halves: [node.immediate() as u64, 0],
                bits,
            }),
            Opcode::SymbolAddress => Some(DebugOperand::Symbol(node.symbol(), node.immediate())),
            Opcode::SlotAddress => Some(DebugOperand::Slot {
                slot: node.slot(),
                offset: node.immediate(),
                alignment: STACK_ALIGNMENT,
            }),
            Opcode::ZExt | Opcode::SExt | Opcode::SExtInPlace => {
                self.describe_extension(node, deeper)
            }
            _ => self.describe_operation(node, bits, deeper),
        }
    }

    /// The one value that holds all of a `Parts` node, with its lanes as they are.
    fn only_part(&self, parts: &Node) -> Option<Value> {
        match *self.function.list(parts.span()) {
            [] if !parts.ty.is_vector() => parts.holder(),
            [only] if self.function.ty(only).element() == parts.ty.element() => Some(only),
            _ => None,
        }
    }

    fn describe_extension(&mut self, node: &Node, depth: u32) -> Option<DebugOperand> {
        let source = node.operand(0);
        let bits = match node.opcode {
            Opcode::SExtInPlace => node.detail.into(),
            _ => self.function.ty(source).bits(),
        };
        Some(DebugOperand::Extension {
            operand: self.add_operand(source, bits, depth)?,
            bits,
            is_signed: node.opcode != Opcode::ZExt,
        })
    }

    fn describe_operation(&mut self, node: &Node, bits: u32, depth: u32) -> Option<DebugOperand> {
        let operator = match node.opcode {
            Opcode::Add => dw::DW_OP_plus,
            Opcode::Sub => dw::DW_OP_minus,
            Opcode::Mul => dw::DW_OP_mul,
            Opcode::And => dw::DW_OP_and,
            Opcode::Or => dw::DW_OP_or,
            Opcode::Xor => dw::DW_OP_xor,
            Opcode::Shl if self.function.constant(node.operand(1)).is_some() => dw::DW_OP_shl,
            _ => return None,
        };
        let [left, right] = node.operands();
        let left = self.add_operand(left, node.ty.bits(), depth)?;
        let right = self.add_operand(right, node.ty.bits(), depth)?;
        Some(DebugOperand::Operation {
            operator: operator.0,
            operands: [left, right],
            bits,
        })
    }

    /// Describes `value` in a new debug operand, and gives that operand's position.
    fn add_operand(&mut self, value: Value, bits: u32, depth: u32) -> Option<u32> {
        let operand = self.describe(value, bits, depth)?;
        self.debug.operands.push(operand);
        Some(self.debug.operands.len() as u32 - 1)
    }
}
