//! Folds the step of a base register into an access. The accesses between the two get new offsets.
//!
//! ```text
//! ldr x0, [x2]; add x2, x2, #8                     =>  ldr x0, [x2], #8
//! ldr q0, [x2]; ldr q1, [x2, #32]; add x2, x2, #64  =>  ldr q0, [x2], #64; ldur q1, [x2, #-32]
//! ```

use rcc_codegen::machine::{MachineOpcode, Operand, Register, Role};
use smallvec::SmallVec;

use super::{Block, FENCES};
use crate::instructions::*;
use crate::registers::SP;

/// How far from its step an access may be. It spans the body of most vector loops.
const REACH: usize = 96;

/// An addition of a constant to a register, in place.
#[derive(Clone, Copy)]
struct Step {
    position: usize,
    base: Register,
    bytes: i64,
}

impl Block<'_> {
    /// Lets an access do the work of the instruction at `position`, if that is a step.
    #[inline]
    #[allow(non_upper_case_globals)]
    pub(super) fn absorb_step(&mut self, position: usize) {
        let sign = match self.at(position).opcode {
            ADDXri => 1,
            SUBXri => -1,
            _ => return,
        };
        if let [Operand::Register(base, _), from, Operand::Immediate(bytes)] =
            *self.operands(position)
            && from == Operand::used(base)
            && base != SP
        {
            let step = Step {
                position,
                base,
                bytes: sign * bytes,
            };
            if !self.move_step(step, (self.range.start..position).rev()) {
                self.move_step(step, position + 1..self.range.end);
            }
        }
    }

    /// Moves the step into the first of `candidates` that can take it. Returns whether there is one.
    fn move_step(&mut self, step: Step, candidates: impl Iterator<Item = usize>) -> bool {
        let mut passed = SmallVec::<[(usize, i64); 8]>::new();
        for position in candidates.take(REACH) {
            if self.at(position).has(FENCES) {
                break;
            }
            let mut operands = self.operands(position).iter();
            if !operands.any(|operand| operand.register() == Some(step.base)) {
                continue;
            }
            if self.take_step(position, step) {
                for (position, offset) in passed {
                    let instruction = self.at(position);
                    let operands = self.function.operands_mut(instruction);
                    operands[operands.len() - 1] = Operand::Immediate(offset);
                }
                self.absorb(position, step.position);
                return true;
            }
            match self.offset_past_step(position, step) {
                Some(offset) => passed.push((position, offset)),
                None => break,
            }
        }
        false
    }

    /// The offset that the access at `position` needs on the other side of the step.
    fn offset_past_step(&self, position: usize, step: Step) -> Option<i64> {
        let access = self.access(position)?;
        let offset = match position < step.position {
            true => access.offset - step.bytes,
            false => access.offset + step.bytes,
        };
        let moves_base = access
            .registers()
            .any(|it| it.register() == Some(step.base));
        (!moves_base && access.can_have_offset(offset)).then_some(offset)
    }

    /// Gives the instruction at `position`, which names the base, the form that steps it too.
    fn take_step(&mut self, position: usize, step: Step) -> bool {
        let Some((opcode, count)) = self.stepping_form(position, step) else {
            return false;
        };
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(&self.operands(position)[..count]);
        if operands.iter().any(|it| it.register() == Some(step.base)) {
            return false;
        }
        let tied = Operand::Register(step.base, Role::Tied(count as u8));
        operands.extend([
            Operand::defined(step.base),
            tied,
            Operand::Immediate(step.bytes),
        ]);
        self.replace(position, opcode, &operands);
        true
    }

    /// That form, and the number of registers that it moves.
    fn stepping_form(&self, position: usize, step: Step) -> Option<(MachineOpcode, usize)> {
        let start = if position < step.position {
            0
        } else {
            step.bytes
        };
        if let Some(opcode) = advancing_form(self.at(position).opcode) {
            let Kind::Fixed(bytes) = row(opcode).fields.last()?.kind else {
                return None;
            };
            let fits = start == 0 && bytes[1..].parse() == Ok(step.bytes);
            return fits.then(|| (opcode, self.operands(position).len() - 1));
        }
        let access = self.access(position).filter(|it| it.can_step(step.bytes))?;
        let [pre, post] = access.forms.stepping?;
        let opcode = match start + access.offset {
            0 => post,
            offset if offset == step.bytes => pre,
            _ => return None,
        };
        Some((opcode, access.registers().count()))
    }
}
