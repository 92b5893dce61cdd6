//! Decides which registers a function sets aside for its frame, and checks that nothing else needs
//! those or the ones that the features reserve.

use super::Selector;

use crate::machine::{Bank, Class, Effects, Instruction, MachineOpcode, Register, RegisterSet};
use crate::target::STACK_ALIGNMENT;

impl Selector<'_> {
    pub(super) fn describe_frame(&mut self) {
        let is_overaligned = self.is_overaligned();
        let frame = &mut self.machine.frame;
        frame.outgoing_bytes = self.function.outgoing_bytes;
        if self.machine.annotations.is_some() {
            frame.incoming_bytes = self.function.incoming_bytes;
        }
        frame.calls_returns_twice = self.function.calls_returns_twice;
        frame.signature = self.function.signature;
        frame.is_overaligned = is_overaligned;
        let attributes = self.context.attributes;
        let is_realigned = self.context.realignment(frame).is_some();
        frame.has_frame_pointer |= frame.is_dynamic
            || is_realigned
            || attributes.realigns_stack
            || self.context.wants_frame_pointer(frame.has_calls);
        frame.has_frame_pointer &= !attributes.is_naked;
        let withheld = self.context.target.reserved_registers();
        frame.reserved = self.convention.reserved | withheld;
        let base_pointer = self
            .convention
            .base_pointer
            .filter(|_| is_realigned && frame.is_dynamic);
        if frame.has_frame_pointer || self.may_need_scalable_area() {
            self.set_aside(
                self.convention.frame_pointer,
                "frame",
                self.clobbered_by_calls,
            );
        }
        if let Some(register) = base_pointer {
            let sets = self.machine.clobber_sets.raw.iter();
            self.set_aside(
                register,
                "base",
                sets.fold(RegisterSet::EMPTY, |all, &set| all | set),
            );
        }
        self.check_unused(withheld & self.file.bank(Bank::INTEGER).allocatable);
    }

    /// Such an area needs a frame pointer, but only allocation will show whether there is one.
    #[inline]
    fn may_need_scalable_area(&self) -> bool {
        let machine = &*self.machine;
        self.context.target.actions().has_scalable_vectors()
            && !self.context.attributes.is_naked
            && (self.convention.saved_vector_bytes >= Class::SCALABLE
                || machine.classes.raw.iter().any(|class| class.is_scalable())
                || machine.frame.slots.raw.iter().any(|slot| slot.is_scalable))
    }

    /// Whether a slot, or a register that may be spilled, needs more alignment than calls give.
    #[inline]
    fn is_overaligned(&self) -> bool {
        let given = self.context.stack_alignment();
        let machine = &*self.machine;
        let saves_vectors = || {
            machine
                .classes
                .raw
                .iter()
                .any(|class| class.bank == Bank::VECTOR && u32::from(class.bytes) > given)
        };
        given < STACK_ALIGNMENT
            && (machine
                .frame
                .slots
                .raw
                .iter()
                .any(|slot| slot.alignment > given)
                || saves_vectors())
    }

    /// Makes `register` the frame or the base pointer.
    fn set_aside(&mut self, register: Register, role: &str, clobbered: RegisterSet) {
        self.machine.frame.reserved.insert(register);
        let taker = if self.named_by_assembly.contains(register) {
            "inline assembly names"
        } else if (clobbered | self.convention.clobbers).contains(register) {
            "a calling convention takes"
        } else {
            return;
        };
        self.fail(format!(
            "{taker} the {role} pointer, which this function needs"
        ));
    }

    /// Only inline assembly and reads and writes by name may touch a register that the features
    /// reserve. That of the return address is exempt.
    #[inline]
    fn check_unused(&mut self, withheld: RegisterSet) {
        if withheld.is_empty() {
            return;
        }
        let usual = self.context.target.convention();
        let withheld = withheld - (usual.saved & usual.clobbers);
        let machine = &*self.machine;
        let is_for_assembly = |it: Instruction| {
            let mut registers = machine
                .operands(it)
                .iter()
                .filter_map(|operand| operand.register());
            registers.any(|register| self.named_by_assembly.contains(register))
        };
        let is_deliberate = |it: Instruction| match it.opcode {
            MachineOpcode::COPY => it.has(Effects::ORDERED) || is_for_assembly(it),
            other => other == MachineOpcode::INLINE_ASSEMBLY,
        };
        let code = machine
            .instructions
            .iter()
            .filter(|&&it| !is_deliberate(it));
        let checks = code.clone().any(|it| it.has(Effects::CHECKED));
        let named = code
            .flat_map(|&it| machine.operands(it))
            .filter_map(|operand| operand.register());
        let mut needed = named.chain(usual.guard_registers.into_iter().filter(|_| checks));
        if let Some(register) = needed.find(|&it| withheld.contains(it)) {
            let name = self.file.name(register);
            self.fail(format!(
                "the function needs the register {name}, which is reserved"
            ));
        }
    }
}
