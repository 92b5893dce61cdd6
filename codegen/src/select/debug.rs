//! Tells debug information which registers hold the values of its variables and the operands of its
//! calls.

use rcc_ir::{DebugOperand, Location, Opcode, Span, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::uses::UseKinds;
use crate::debug;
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
        if !self.machine.debug.operands.is_empty() {
            let mut tables = std::mem::take(&mut self.machine.debug);
            debug::describe_values(self.function, &mut tables, |value, bits| {
                self.locate(value, bits)
            });
            self.machine.debug = tables;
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

    /// The register or the slot that holds the low `bits` of `value`.
    fn locate(&self, value: Value, bits: u32) -> Option<DebugOperand> {
        let node = self.node(value);
        let Register(number) = match node.opcode {
            Opcode::Parameter => self.parameter_register(node),
            _ if let Some(register) = self.buffers.registers[value] => register.into(),
            Opcode::ZExt if self.is_extended_in_place(value) => {
                return self.locate(node.operand(0), bits);
            }
            Opcode::IncomingAddress => {
                return Some(DebugOperand::Slot {
                    slot: self.incoming?,
                    offset: node.immediate(),
                    alignment: STACK_ALIGNMENT,
                });
            }
            _ => return None,
        };
        let bits = tracked_bits(node.ty, bits)?;
        Some(DebugOperand::Register { number, bits })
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
}
