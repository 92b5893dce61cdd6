//! Tells debug information which registers hold the values of its variables and the operands of its
//! calls.
//!
//! A value that was absorbed or is dead has none. Simple arithmetic is then left to the debugger.

use rcc_ir::{DebugOperand, Location, Opcode, Span, SymbolId, Value};
use rcc_objwriter::dwarf::constants as dw;
use smallvec::SmallVec;

use super::calls::register_of;
use super::uses::UseKinds;
use super::{Selector, class_of};
use crate::debug::MAX_OPERAND_DEPTH;
use crate::machine::{Bank, Fact, Register};
use crate::target::STACK_ALIGNMENT;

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
        facts.extend(
            pointer
                .and_then(|callee| self.lasting_operand(callee))
                .map(Fact::Calls),
        );
        for (&argument, register) in arguments.iter().zip(self.registers(places)) {
            facts.extend(
                self.lasting_operand(argument)
                    .map(|operand| Fact::Passes(register, operand)),
            );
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

    /// Only the low `bits` of `value` matter.
    fn describe(&mut self, value: Value, bits: u32, depth: u32) -> Option<DebugOperand> {
        let node = self.node(value);
        let deeper = depth.checked_sub(1)?;
        let [first, second, third] = node.words;
        let in_register = |register: Register| {
            Some(DebugOperand::Register {
                number: register.0,
                bits,
            })
        };
        let slot = |slot| {
            Some(DebugOperand::Slot {
                slot,
                offset: node.immediate(),
                alignment: STACK_ALIGNMENT,
            })
        };
        match node.opcode {
            Opcode::Parameter => {
                let parameters =
                    &self.function.abi_values[self.function.signature.parameters.range()];
                in_register(register_of(&parameters[node.data() as usize]))
            }
            _ if let Some(register) = self.buffers.registers[value] => in_register(register.into()),
            Opcode::Parts => match *self.function.list(node.span()) {
                [] if !node.ty.is_vector() => self.describe(third, bits, depth),
                [only] if self.node(only).ty.element() == node.ty.element() => {
                    self.describe(only, bits, depth)
                }
                _ => None,
            },
            Opcode::Trunc | Opcode::Freeze if !node.ty.is_vector() => {
                self.describe(first, bits, deeper)
            }
            Opcode::Bitcast => self.describe(first, bits, deeper),
            _ if node.ty.is_vector() => None,
            Opcode::Constant => Some(DebugOperand::Constant {
                halves: [node.immediate() as u64, 0],
                bits,
            }),
            Opcode::SymbolAddress => Some(DebugOperand::Symbol(
                SymbolId(node.data()),
                node.immediate(),
            )),
            Opcode::SlotAddress => slot(rcc_ir::SlotId(node.data())),
            Opcode::IncomingAddress => slot(self.incoming?),
            Opcode::ZExt if self.is_extended_in_place(value) => self.describe(first, bits, deeper),
            Opcode::ZExt | Opcode::SExt | Opcode::SExtInPlace => {
                let is_in_place = node.opcode == Opcode::SExtInPlace;
                let from = if is_in_place {
                    node.detail.into()
                } else {
                    self.node(first).ty.bits()
                };
                let operand = self.add_operand(first, from, deeper)?;
                Some(DebugOperand::Extension {
                    operand,
                    bits: from,
                    is_signed: node.opcode != Opcode::ZExt,
                })
            }
            opcode => {
                let operator = match opcode {
                    Opcode::Add => dw::DW_OP_plus,
                    Opcode::Sub => dw::DW_OP_minus,
                    Opcode::Mul => dw::DW_OP_mul,
                    Opcode::And => dw::DW_OP_and,
                    Opcode::Or => dw::DW_OP_or,
                    Opcode::Xor => dw::DW_OP_xor,
                    Opcode::Shl if self.function.constant(second).is_some() => dw::DW_OP_shl,
                    _ => return None,
                };
                let width = node.ty.bits();
                let operands = [
                    self.add_operand(first, width, deeper)?,
                    self.add_operand(second, width, deeper)?,
                ];
                Some(DebugOperand::Operation {
                    operator: operator.0,
                    operands,
                    bits,
                })
            }
        }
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

    fn add_operand(&mut self, value: Value, bits: u32, depth: u32) -> Option<u32> {
        let operand = self.describe(value, bits, depth)?;
        self.machine.debug.operands.push(operand);
        Some(self.machine.debug.operands.len() as u32 - 1)
    }
}
