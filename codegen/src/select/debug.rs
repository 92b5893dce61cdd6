//! Tells debug information which registers hold the values of its variables and the operands of its
//! calls.
//!
//! A value that was absorbed or is dead has none. Simple arithmetic is then left to the debugger.

use rcc_ir::{DebugOperand, Location, Node, Opcode, Span, Type, Value};
use rcc_objwriter::dwarf::constants as dw;
use smallvec::SmallVec;

use super::Selector;
use super::uses::UseKinds;
use crate::debug::MAX_OPERAND_DEPTH;
use crate::machine::{Bank, Fact, Register};
use crate::target::{STACK_ALIGNMENT, class_of};

/// A scalable value is tracked by the size of its class, and only if it has every bit of its register.
fn tracked_bits(ty: Type, bits: u32) -> Option<u32> {
    if !ty.is_scalable() {
        return Some(bits);
    }
    let class = class_of(ty);
    (bits == 8 * u32::from(class.least_bytes())).then_some(8 * u32::from(class.bytes))
}

impl Selector<'_> {
    pub(super) fn describe_values(&mut self) {
        for position in 0..self.machine.debug.operands.len() {
            if let DebugOperand::Value { value, bits } = self.machine.debug.operands[position] {
                self.machine.debug.operands[position] = self
                    .describe(value, bits, MAX_OPERAND_DEPTH)
                    .unwrap_or(DebugOperand::Undefined);
            }
        }
    }

    /// The current location, with what a debugger in the callee may be able to learn of the call's
    /// operands.
    pub(super) fn describe_call(
        &mut self,
        pointer: Option<Value>,
        arguments: &[Value],
        places: Span,
    ) -> Location {
        let mut facts = SmallVec::<[Fact; 8]>::new();
        if let Some(operand) = pointer.and_then(|callee| self.lasting_operand(callee)) {
            facts.push(Fact::Calls(operand));
        }
        for (&argument, register) in arguments.iter().zip(self.registers(places)) {
            if let Some(operand) = self.lasting_operand(argument) {
                facts.push(Fact::Passes(register, operand));
            }
        }
        if facts.is_empty() {
            self.location
        } else {
            self.machine.with_facts(self.location, facts)
        }
    }

    /// Makes a debug operand of an integer, unless it is computed only to be passed, and so dies in
    /// the call.
    fn lasting_operand(&mut self, value: Value) -> Option<u32> {
        let node = self.node(value);
        let usage = self.buffers.usages[value];
        let may_last = node.opcode.is_floating()
            || node.opcode == Opcode::Parameter
            || usage.count > 1
            || usage.kinds.contains(UseKinds::IN_OTHER_BLOCK);
        (may_last && class_of(node.ty).bank == Bank::INTEGER).then(|| {
            self.machine.debug.operands.push(DebugOperand::Value {
                value,
                bits: node.ty.bits(),
            });
            self.machine.debug.operands.len() as u32 - 1
        })
    }

    /// Says how a debugger can find the low `bits` of `value`, by at most `depth` nested steps.
    fn describe(&mut self, value: Value, bits: u32, depth: u32) -> Option<DebugOperand> {
        let node = self.node(value);
        let deeper = depth.checked_sub(1)?;
        let in_register = |Register(number)| {
            let bits = tracked_bits(node.ty, bits)?;
            Some(DebugOperand::Register { number, bits })
        };
        let in_slot = |slot| {
            Some(DebugOperand::Slot {
                slot,
                offset: node.immediate(),
                alignment: STACK_ALIGNMENT,
            })
        };
        match node.opcode {
            Opcode::Parameter => in_register(self.parameter_register(node)),
            _ if let Some(register) = self.buffers.registers[value] => in_register(register.into()),
            Opcode::Parts => self.describe(self.only_part(node)?, bits, depth),
            Opcode::Bitcast => self.describe(node.operand(0), bits, deeper),
            _ if node.ty.is_vector() => None,
            Opcode::Trunc | Opcode::Freeze => self.describe(node.operand(0), bits, deeper),
            Opcode::Constant => Some(DebugOperand::Constant {
                halves: [node.immediate() as u64, 0],
                bits,
            }),
            Opcode::SymbolAddress => Some(DebugOperand::Symbol(node.symbol(), node.immediate())),
            Opcode::SlotAddress => in_slot(node.slot()),
            Opcode::IncomingAddress => in_slot(self.incoming?),
            Opcode::ZExt if self.is_extended_in_place(value) => {
                self.describe(node.operand(0), bits, deeper)
            }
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
            [only] if self.node(only).ty.element() == parts.ty.element() => Some(only),
            _ => None,
        }
    }

    fn describe_extension(&mut self, node: &Node, depth: u32) -> Option<DebugOperand> {
        let source = node.operand(0);
        let bits = match node.opcode {
            Opcode::SExtInPlace => node.detail.into(),
            _ => self.node(source).ty.bits(),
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

    /// Whether the register of a `ZExt`'s operand keeps its zeros wherever it goes.
    fn is_extended_in_place(&self, value: Value) -> bool {
        let register = self
            .same_register_source(value)
            .and_then(|source| self.buffers.registers[source]);
        register.is_some_and(|register| {
            self.machine.classes[register] == self.class_for(self.node(value).ty)
        })
    }

    /// Describes `value` in a new debug operand, and gives that operand's position.
    fn add_operand(&mut self, value: Value, bits: u32, depth: u32) -> Option<u32> {
        let operand = self.describe(value, bits, depth)?;
        self.machine.debug.operands.push(operand);
        Some(self.machine.debug.operands.len() as u32 - 1)
    }
}
