//! Selects parameters, calls and returns. The legalizer has already given every value its register.

use crate::machine::RegisterSet;
use rcc_ir::CallSite;
use rcc_ir::{AbiValue, CallId, Opcode, Passing, Span, SymbolId, Value};

use super::Selector;
use super::table::Callee;
use crate::machine::{Effects, MachineOpcode, Modifier, Operand, Register};
use smallvec::{SmallVec, smallvec};

pub(super) fn register_of(value: &AbiValue) -> Register {
    match value.passing {
        Passing::Register(number) => Register(number.into()),
        _ => unreachable!("the legalizer leaves only registers in signatures"),
    }
}

impl<'a> Selector<'a> {
    pub(super) fn registers(
        &self,
        values: Span,
    ) -> impl DoubleEndedIterator<Item = Register> + ExactSizeIterator + use<'a> {
        self.function.abi_values[values.range()]
            .iter()
            .map(register_of)
    }

    /// Takes what the entry block or a landing pad is given.
    pub(super) fn select_parameters(&mut self) {
        let parameters = &self.function.abi_values[self.function.signature.parameters.range()];
        for value in self.function.values(self.block) {
            let (node, Some(register)) = (self.node(value), self.buffers.registers[value]) else {
                continue;
            };
            if node.opcode == Opcode::Parameter {
                let physical = register_of(&parameters[node.data() as usize]);
                self.machine.live_in.insert(physical);
                self.copy(register.into(), Operand::used(physical));
            } else if node.opcode == Opcode::Exception {
                self.copy(
                    register.into(),
                    Operand::used(self.convention.exception[node.data() as usize]),
                );
            }
        }
    }

    fn pass_in_registers(&mut self, values: &[Value], places: Span) {
        for (&value, register) in values.iter().zip(self.registers(places)).rev() {
            let source = self.operand(value);
            self.copy(register, source);
        }
    }

    fn list_registers(&mut self, values: Span, operand: fn(Register) -> Operand) {
        let tracked = self
            .registers(values)
            .filter(|register| register.is_tracked_physical());
        self.machine.operands.extend(tracked.map(operand));
    }

    pub(super) fn select_return(&mut self, value: Value) {
        let results = self.function.signature.results;
        self.pass_in_registers(self.function.operands(value), results);
        let start = self.machine.operands.len();
        self.list_registers(results, Operand::used);
        self.release_arguments(0);
        self.finish_instruction(self.convention.return_, start);
    }

    /// Where callees remove their arguments, an immediate operand of a return or a tail call says
    /// how far the stack pointer must rise. `kept` bytes stay for the next callee.
    fn release_arguments(&mut self, kept: u32) {
        if self.convention.popped_remainder.is_some() {
            let own = self.function.signature.popped_bytes;
            let growth = &mut self.machine.frame.argument_growth;
            *growth = kept.saturating_sub(own).max(*growth);
            self.machine
                .operands
                .push(Operand::Immediate(i64::from(own) - i64::from(kept)));
        }
    }

    fn direct_callee(&self, callee: Value) -> Option<Operand> {
        let node = self.node(callee);
        let module = self.context.module;
        let binds_eagerly = match node.opcode {
            Opcode::RuntimeAddress => module.runtime_binds_eagerly,
            Opcode::SymbolAddress if self.is_near_symbol(callee) => {
                return Some(self.symbol(callee, Modifier::Direct));
            }
            Opcode::SymbolAddress => {
                module.attributes[module.symbols[SymbolId(node.data())].attributes].binds_eagerly
            }
            _ => return None,
        };
        (!binds_eagerly).then(|| self.symbol(callee, Modifier::Plt))
    }

    fn call_through_memory(
        &mut self,
        callee: Value,
        argument_count: usize,
    ) -> Option<(MachineOpcode, [Operand; 4])> {
        /// With more, too few registers might be left for the address.
        const MAX_ARGUMENTS: usize = 8;
        let node = self.node(callee);
        let place = match node.opcode {
            Opcode::SymbolAddress | Opcode::RuntimeAddress => Callee::InGot(callee),
            Opcode::Load
                if self.can_absorb_load(callee)
                    && node.access().narrow_bytes == 0
                    && argument_count <= MAX_ARGUMENTS =>
            {
                Callee::At(node.words[0])
            }
            _ => return None,
        };
        self.patterns
            .call_through_memory
            .map(|call| call(self, place))
    }

    #[inline(never)]
    pub(super) fn select_call(&mut self, call: Value) {
        let node = self.node(call);
        let CallSite {
            signature,
            is_invoke,
            is_untracked,
            is_unmergeable,
            ..
        } = self.function.calls[CallId(node.data())];
        let convention = self
            .context
            .convention(&signature)
            .expect("the legalizer has refused the others");
        let is_tail = node.opcode == Opcode::TailCall;
        let (&callee, arguments) = self
            .function
            .operands(call)
            .split_first()
            .expect("a call has a callee");
        let (opcode, mut target): (_, SmallVec<[Operand; 4]>) = match self.direct_callee(callee) {
            Some(address) => (
                if is_tail {
                    convention.tail_call
                } else {
                    convention.call
                },
                smallvec![address],
            ),
            None if is_tail => (
                convention.indirect_tail_call,
                smallvec![self.operand(callee)],
            ),
            None if is_untracked => (convention.untracked_call, smallvec![self.operand(callee)]),
            None if let Some((opcode, parts)) =
                self.call_through_memory(callee, arguments.len()) =>
            {
                (opcode, parts.into())
            }
            None => (convention.indirect_call, smallvec![self.operand(callee)]),
        };
        self.pass_in_registers(arguments, signature.parameters);
        if opcode == convention.indirect_tail_call {
            self.copy(convention.scratch, target[0]);
            target[0] = Operand::used(convention.scratch);
        }
        let outer_location = self.location;
        if self
            .machine
            .debug
            .scopes
            .raw
            .first()
            .is_some_and(|own| own.subprogram.describes_calls)
        {
            let is_direct = opcode == convention.call || opcode == convention.tail_call;
            self.location = self.describe_call(
                (!is_direct).then_some(callee),
                arguments,
                signature.parameters,
            );
        }
        let start = self.machine.operands.len();
        self.machine.operands.extend(target);
        self.list_registers(signature.parameters, Operand::used);
        if is_tail {
            self.release_arguments(signature.popped_bytes);
            self.finish_instruction(opcode, start);
            self.location = outer_location;
            return;
        }
        // The unwinder restores no more than C preserves.
        let lost = if is_invoke {
            self.context.target.convention().clobbers
        } else {
            RegisterSet::EMPTY
        };
        let clobbers = self.machine.clobbers(convention.clobbers | lost);
        self.machine.operands.push(clobbers);
        self.clobbered_by_calls |= convention.clobbers;
        self.list_registers(signature.results, Operand::defined);
        self.finish_instruction(opcode, start);
        self.location = outer_location;
        if is_unmergeable {
            self.add_effects(Effects::UNMERGEABLE);
        }
        self.take_results(call, signature.results);
    }

    fn take_results(&mut self, call: Value, places: Span) {
        for (value, physical) in (call.0 + 1..).map(Value).zip(self.registers(places)) {
            match self.buffers.registers[value] {
                Some(register) => self.copy(register.into(), Operand::used(physical)),
                // Even a result that nothing uses must be popped, if it is on a stack.
                None => _ = self.new_class(self.node(value).ty),
            }
        }
    }
}
