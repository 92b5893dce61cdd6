//! Selects parameters, calls and returns. The legalizer has already given every value its register.

use rcc_ir::{AbiValue, CallSite, Node, Opcode, Passing, Span, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::nodes::listing_of;
use super::table::Callee;
use crate::SymbolAccess;
use crate::machine::{
    Bank, Class, Effects, MachineOpcode, Modifier, Operand, PRESERVED_BYTES, Register, RegisterSet,
};
use crate::target::{BranchGuards, CallingConvention};

/// A call with more arguments does not read its callee from memory, since too few registers might
/// be left for the address.
const MAX_ARGUMENTS_BESIDE_ADDRESS: usize = 8;

/// The operands of a call that say where it goes.
type CallTarget = SmallVec<[Operand; 4]>;

fn register_of(value: &AbiValue) -> Register {
    match value.passing {
        Passing::Register(number) => Register(number.into()),
        _ => unreachable!("the legalizer leaves only registers in signatures"),
    }
}

impl<'a> Selector<'a> {
    /// The physical registers of some parameters or results.
    pub(super) fn registers(
        &self,
        values: Span,
    ) -> impl DoubleEndedIterator<Item = Register> + ExactSizeIterator + use<'a> {
        self.function.abi_values[values.range()]
            .iter()
            .map(register_of)
    }

    /// The physical register in which a `Parameter` arrives.
    pub(super) fn parameter_register(&self, parameter: &Node) -> Register {
        let parameters = &self.function.abi_values[self.function.signature.parameters.range()];
        register_of(&parameters[parameter.position()])
    }

    /// Copies what the entry block or a landing pad is given out of its physical registers.
    pub(super) fn select_parameters(&mut self) {
        for (value, node) in self.function.nodes_of(self.block) {
            let Some(register) = self.buffers.registers[value] else {
                continue;
            };
            if node.opcode == Opcode::Parameter {
                let physical = self.parameter_register(node);
                self.machine.live_in.insert(physical);
                self.copy(register.into(), Operand::used(physical));
            } else if node.opcode == Opcode::Exception {
                let physical = self.convention.exception[node.position()];
                self.copy(register.into(), Operand::used(physical));
            }
        }
    }

    fn pass_in_registers(&mut self, values: &[Value], places: Span) {
        for (&value, register) in values.iter().zip(self.registers(places)).rev() {
            let source = self.operand(value);
            self.copy(register, source);
        }
    }

    /// Adds the registers of `values` to the operands of the instruction that is being made.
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

    /// The operand of a direct call, unless the callee must be reached through a pointer.
    fn direct_callee(&self, callee: Value) -> Option<Operand> {
        let node = self.node(callee);
        let module = self.context.module;
        let access = match node.opcode {
            Opcode::RuntimeAddress | Opcode::SymbolAddress => self.access(callee),
            _ => return None,
        };
        let binds_eagerly = match node.opcode {
            _ if access.is_far() && !self.context.target.object_format().has_veneers => {
                return None;
            }
            Opcode::RuntimeAddress => module.runtime_binds_eagerly,
            _ if matches!(access, SymbolAccess::Near | SymbolAccess::FarLocal) => {
                return Some(self.symbol(callee, Modifier::Direct));
            }
            _ => module.attributes[module.symbols[node.symbol()].attributes].binds_eagerly,
        };
        (!binds_eagerly).then(|| self.symbol(callee, Modifier::Plt))
    }

    fn call_through_memory(
        &mut self,
        callee: Value,
        argument_count: usize,
    ) -> Option<(MachineOpcode, [Operand; 4])> {
        let node = self.node(callee);
        let place = match node.opcode {
            Opcode::SymbolAddress | Opcode::RuntimeAddress
                if self.access(callee) == SymbolAccess::Got =>
            {
                Callee::InGot(callee)
            }
            Opcode::Load
                if self.can_absorb_load(callee)
                    && node.access().narrow_bytes == 0
                    && argument_count <= MAX_ARGUMENTS_BESIDE_ADDRESS =>
            {
                Callee::At(node.pointer())
            }
            _ => return None,
        };
        self.patterns
            .call_through_memory
            .map(|call| call(self, place))
    }

    /// Chooses the instruction for a call, and the operands that name its callee.
    #[inline]
    fn call_target(
        &mut self,
        call: Value,
        site: &CallSite,
        convention: &CallingConvention,
    ) -> (MachineOpcode, CallTarget) {
        let is_tail = self.node(call).opcode == Opcode::TailCall;
        let (callee, arguments) = self.callee_and_arguments(call);
        let opcode = match self.direct_callee(callee) {
            Some(address) if is_tail => return (convention.tail_call, smallvec![address]),
            Some(address) => return (convention.call, smallvec![address]),
            None if is_tail => convention.indirect_tail_call,
            None if site.is_untracked => convention.untracked_call,
            None if self.is_guarded(site) => convention.indirect_call,
            None => match self.call_through_memory(callee, arguments.len()) {
                Some((opcode, parts)) => return (opcode, parts.into()),
                None => convention.indirect_call,
            },
        };
        (opcode, smallvec![self.operand(callee)])
    }

    /// Whether an indirect call is checked, or routed through a thunk.
    fn is_guarded(&self, site: &CallSite) -> bool {
        site.callee_type.is_some() || self.guards.contains(BranchGuards::ROUTED_CALLS)
    }

    /// Moves the callee of an indirect call to the register in which the epilogue or a guard needs
    /// it, and adds the type to check. Returns the registers that the guard destroys.
    fn prepare_callee(
        &mut self,
        target: &mut CallTarget,
        site: &CallSite,
        convention: &CallingConvention,
        is_tail: bool,
    ) -> RegisterSet {
        let is_guarded = self.is_guarded(site);
        // The epilogue comes before a tail call, and leaves the scratch register alone.
        let holder = match is_tail {
            true => convention.scratch,
            false if is_guarded => convention.guard_registers[0],
            false => return RegisterSet::EMPTY,
        };
        self.copy(holder, target[0]);
        target[0] = Operand::used(holder);
        let mut taken = RegisterSet::single(holder);
        if let Some(type_id) = site.callee_type {
            target.push(Operand::Immediate(type_id.into()));
            taken |= RegisterSet::of(&convention.guard_registers);
        }
        let mut arguments = self.registers(site.signature.parameters);
        if is_guarded && let Some(register) = arguments.find(|&it| taken.contains(it)) {
            let name = self.file.name(register);
            self.fail(format!(
                "the guard of an indirect call needs {name}, which holds an argument"
            ));
        }
        taken
    }

    #[inline]
    fn callee_and_arguments(&self, call: Value) -> (Value, &'a [Value]) {
        let operands = self.function.operands(call);
        (operands[0], &operands[1..])
    }

    #[inline(never)]
    pub(super) fn select_call(&mut self, call: Value) {
        let node = self.node(call);
        let site = &self.function.calls[node.call_site()];
        let signature = &site.signature;
        let convention = self
            .context
            .convention(signature)
            .expect("the legalizer has refused the others");
        let (callee, arguments) = self.callee_and_arguments(call);
        let (opcode, mut target) = self.call_target(call, site, convention);
        self.pass_in_registers(arguments, signature.parameters);
        let is_tail = node.opcode == Opcode::TailCall;
        let is_direct = opcode == convention.call || opcode == convention.tail_call;
        let mut effects = listing_of(node);
        let mut lost = RegisterSet::EMPTY;
        if !is_direct {
            lost = self.prepare_callee(&mut target, site, convention, is_tail);
            effects.set(Effects::CHECKED, site.callee_type.is_some());
        }
        let outer_location = self.location;
        if self.describes_calls() {
            let pointer = (!is_direct).then_some(callee);
            self.location = self.describe_call(pointer, arguments, signature.parameters);
        }

        let start = self.machine.operands.len();
        self.machine.operands.extend(target);
        self.list_registers(signature.parameters, Operand::used);
        if is_tail {
            self.release_arguments(signature.popped_bytes);
        } else {
            self.list_clobbers(site, convention, lost);
            effects.set(Effects::UNMERGEABLE, site.is_unmergeable);
            self.list_registers(signature.results, Operand::defined);
        }
        self.finish_instruction(opcode, start);
        self.location = outer_location;
        self.add_effects(effects);
        if !is_tail {
            self.take_results(call, signature.results);
        }
    }

    /// Whether the function's debug information has entries for its calls.
    fn describes_calls(&self) -> bool {
        let own_scope = self.machine.debug.scopes.raw.first();
        own_scope.is_some_and(|scope| scope.subprogram.describes_calls)
    }

    fn list_clobbers(
        &mut self,
        site: &CallSite,
        convention: &CallingConvention,
        mut lost: RegisterSet,
    ) {
        // The unwinder restores no more than the C convention preserves.
        if site.is_invoke {
            lost |= self.context.target.convention().clobbers;
        }
        if (PRESERVED_BYTES + 1..Class::SCALABLE).contains(&convention.saved_vector_bytes)
            && self.file.scalable_dwarf.is_some()
        {
            lost |= self.endangered_vectors();
        }
        let clobbers = self.machine.clobbers(convention.clobbers | lost);
        self.machine.operands.push(clobbers);
        self.clobbered_by_calls |= convention.clobbers;
    }

    /// The vector registers that are of no use across code which preserves only a fixed part of them.
    #[cold]
    fn endangered_vectors(&mut self) -> RegisterSet {
        let nodes = &self.function.nodes.raw;
        match *self
            .has_scalable_values
            .get_or_insert_with(|| nodes.iter().any(|node| node.ty.is_scalable()))
        {
            true => self.file.bank(Bank::VECTOR).allocatable - self.file.partly_preserved,
            false => RegisterSet::EMPTY,
        }
    }

    /// Says of the instruction just emitted that it runs code which knows nothing of scalable registers.
    pub fn lose_scalable_registers(&mut self) {
        if self.context.target.actions().has_scalable_vectors() {
            let predicates = self
                .file
                .bank(self.class_for(Type::NXV16I1).bank)
                .allocatable;
            let lost = predicates | self.endangered_vectors();
            let clobbers = self.machine.clobbers(lost);
            self.machine.operands.push(clobbers);
            self.machine
                .instructions
                .last_mut()
                .expect("it was just made")
                .operands
                .end += 1;
        }
    }

    fn take_results(&mut self, call: Value, places: Span) {
        for (value, physical) in self.function.results(call).zip(self.registers(places)) {
            match self.buffers.registers[value] {
                Some(register) => self.copy(register.into(), Operand::used(physical)),
                // Even a result that nothing uses must be popped, if it is on a stack.
                None => _ = self.new_class(self.node(value).ty),
            }
        }
    }
}
