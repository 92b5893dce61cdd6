//! Two-address instructions, and the points at which operands need their registers.

use super::{Point, Range};
use crate::machine::{Instruction, MachineFunction, Operand, Register, Role};
use crate::target::Description;

/// The first tied use of an instruction, unless that is tied to a member of a tuple.
///
/// If it does not get the register of its definition, it is copied there just before the
/// instruction: `%3 = SUB %1(tied), %2  =>  r3 = COPY r1;  r3 = SUB r3, r2`. The other uses
/// therefore stay live across the definition, except one that can take its place by commuting.
#[derive(Clone, Copy)]
pub struct Tie {
    pub position: usize,
    pub used: Register,
    pub defined: Register,
    /// The register of operand 2, if that may be exchanged with the tied use.
    pub alternative: Option<Register>,
}

impl Tie {
    #[inline(always)]
    pub fn of(
        function: &MachineFunction,
        instruction: Instruction,
        descriptions: &[Description],
    ) -> Option<Self> {
        let description = &descriptions[usize::from(instruction.opcode.0)];
        if !description.may_tie {
            return None;
        }
        let operands = function.operands(instruction);
        operands
            .iter()
            .enumerate()
            .find_map(|(position, &operand)| {
                let Operand::Register(used, Role::Tied(definition)) = operand else {
                    return None;
                };
                let can_commute = position == 1 && description.commutes;
                Some(Self {
                    position,
                    used,
                    defined: operands[usize::from(definition)].register()?,
                    alternative: if can_commute {
                        operands[2].register()
                    } else {
                        None
                    },
                })
            })
    }

    /// The points for which an operand of the instruction at `gap` needs its register.
    #[inline]
    pub fn extent(
        tie: Option<Self>,
        gap: Point,
        position: usize,
        register: Register,
        role: Role,
    ) -> Range {
        let outlives_copy = |tie: Self| match tie.alternative {
            Some(_) => position > 2,
            None => register != tie.used,
        };
        match role {
            Role::Def => Range::new(gap.def(), gap.next_gap()),
            Role::EarlyDef => Range::new(gap.early(), gap.next_gap()),
            _ if tie.is_some_and(outlives_copy) => Range::new(gap, gap.next_gap()),
            _ => Range::new(gap, gap.clobber()),
        }
    }
}
