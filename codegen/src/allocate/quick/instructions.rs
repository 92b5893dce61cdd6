//! Gives registers to the operands of one instruction. Its definitions come first, since the walk
//! runs backwards.

use super::scan::Needs;
use super::{TieCopy, Walk};
use crate::Error;
use crate::allocate::editor::copy_class;
use crate::machine::{Instruction, MachineOpcode, PRESERVED_BYTES, Register, RegisterSet, Role};

impl Walk<'_> {
    /// Each side of a copy prefers the register of the other, which makes the copy vanish.
    #[inline(always)]
    pub(super) fn copy(&mut self, to: Register, from: Register) -> Result<(), Error> {
        let class = copy_class(self.allocatable.file, to, from, |value| {
            self.function.classes[value]
        });
        let defined = to.as_virtual();
        let destination = match defined {
            Some(value) => self.register_for(value, Some(from), RegisterSet::EMPTY)?,
            None => {
                self.evict_one(to);
                to
            }
        };
        if destination.is_tracked_physical() {
            self.owned.remove(destination);
            self.fixed.remove(destination);
        }
        let source = match from.as_virtual() {
            Some(value) => self.register_for(value, Some(destination), RegisterSet::EMPTY)?,
            None if from.is_tracked_physical() => {
                self.evict_one(from);
                self.fixed.insert(from);
                from
            }
            None => from,
        };
        if let Some(value) = defined {
            self.end_life(value, destination);
        }
        self.editor
            .copy(self.function, self.machine, class, destination, source);
        Ok(())
    }

    /// Allocates an instruction that may have fixed registers, clobbers, ties and early
    /// definitions.
    #[inline]
    pub(super) fn instruction(&mut self, instruction: Instruction) -> Result<(), Error> {
        let mut needs = Needs::of(self.function, instruction);
        if needs.is_call {
            needs.written |= self.too_wide_to_preserve();
        }
        self.evict(needs.read | needs.written);
        let mut closed = self.allocate_definitions(&needs)?;
        self.fixed = (self.fixed - needs.written) | needs.read;
        if needs.has_tie {
            self.allocate_tied_uses(instruction, &mut closed)?;
        }
        for position in needs.uses.range() {
            if let Some(value) = self.function.operands[position].virtual_use() {
                let register = self.register_for(value, None, closed)?;
                self.function.operands[position].set_register(register);
                // A later operand must not evict this one.
                closed.insert(register);
            }
        }

        while let Some((value, register)) = self.definitions.pop() {
            self.end_life(value, register);
        }
        if instruction.opcode != MachineOpcode::UNDEFINED {
            self.editor.code.push(instruction);
        }
        while let Some(TieCopy { class, to, from }) = self.tie_copies.pop() {
            self.editor
                .copy(self.function, self.machine, class, to, from);
        }
        Ok(())
    }

    /// Returns the registers that are written early, and which the uses therefore cannot have.
    #[inline(always)]
    fn allocate_definitions(&mut self, needs: &Needs) -> Result<RegisterSet, Error> {
        let mut defined = RegisterSet::EMPTY;
        let mut early = needs.early;
        for position in needs.definitions.range() {
            let operand = self.function.operands[position].as_virtual();
            let Some((value, role @ (Role::Def | Role::EarlyDef))) = operand else {
                continue;
            };
            let register = self.register_for(value, None, needs.read | needs.written | defined)?;
            self.function.operands[position].set_register(register);
            self.definitions.push((value, register));
            defined.insert(register);
            if role == Role::EarlyDef {
                early.insert(register);
            }
        }
        self.owned = self.owned - defined;
        Ok(early)
    }

    /// Gives each tied use the register of its definition. A value that is needed later too is
    /// copied there: `%2 = ADD %1(tied), %0  =>  r2 = COPY r1;  r2 = ADD r2, r0`.
    fn allocate_tied_uses(
        &mut self,
        instruction: Instruction,
        closed: &mut RegisterSet,
    ) -> Result<(), Error> {
        for position in instruction.operands.range() {
            let Some((value, Role::Tied(definition))) =
                self.function.operands[position].as_virtual()
            else {
                continue;
            };
            let Some(shared) =
                self.function.operands(instruction)[usize::from(definition)].register()
            else {
                continue;
            };
            if self.values[value].register.is_none() && self.allocatable.all.contains(shared) {
                self.assign(value, shared);
            }
            let own = self.register_for(value, None, *closed)?;
            let class = self.function.classes[value];
            self.tie_copies.insert(
                0,
                TieCopy {
                    class,
                    to: shared,
                    from: own,
                },
            );
            closed.insert(own);
            if shared.is_tracked_physical() {
                closed.insert(shared);
            }
            self.function.operands[position].set_register(shared);
        }
        Ok(())
    }

    /// The registers of which a call keeps only a part, and whose values need more.
    fn too_wide_to_preserve(&self) -> RegisterSet {
        let at_risk = self.owned & self.allocatable.file.partly_preserved;
        let is_wide = |register: &Register| {
            self.function.classes[self.owners[register.unit()]].bytes > PRESERVED_BYTES
        };
        at_risk.iter().filter(is_wide).collect()
    }
}
