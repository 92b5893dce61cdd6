//! Delays the step that advances a phi until the old value has had its last use in the block.
//!
//! In `*p++` the front end computes the new pointer first. Both are then live at once, and every
//! trip pays for a copy.
//!
//! ```text
//! q = p + 4; x = load p  =>  x = load p; q = p + 4
//! ```

use rcc_ir::{BlockId, IndexVec};

use super::{inputs, movable_result};
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, Virtual};

/// A step moves past at most this many instructions, which keeps the work linear.
const REACH: usize = 32;

#[derive(Default)]
pub struct Delayer {
    /// Whether an edge passes the register to a phi.
    is_argument: IndexVec<Virtual, bool>,
}

impl Delayer {
    pub fn run(&mut self, function: &mut MachineFunction, structure: &Structure) {
        if structure.loops.all.is_empty() {
            return;
        }
        self.is_argument.reset(function.classes.len(), false);
        let is_in_loop = |block: &&BlockId| structure.loops.innermost(**block).is_some();
        for &block in structure.order().iter().rev().filter(is_in_loop) {
            for edge in &function.blocks[block].successors {
                for &argument in function.arguments(edge) {
                    self.is_argument[argument] = true;
                }
            }
            self.delay_steps(function, block);
        }
    }

    fn delay_steps(&self, function: &mut MachineFunction, block: BlockId) {
        let span = function.blocks[block].instructions.range();
        for position in span.clone().rev() {
            let code = &function.instructions[position..span.end];
            if let Some(distance) = self.distance(function, code) {
                function.instructions[position..=position + distance].rotate_left(1);
            }
        }
    }

    /// Past how many instructions the first of `code` should move.
    fn distance(&self, function: &MachineFunction, code: &[Instruction]) -> Option<usize> {
        let (&step, later) = code.split_first()?;
        let defined = function.operands(step).first()?.virtual_def()?;
        if !self.is_argument[defined] {
            return None;
        }
        let result = movable_result(function, step, Effects::WRITES_FLAGS)?;
        let mut sources = inputs(function, step);
        let source = sources.next().filter(|_| sources.next().is_none())?;
        let reads =
            |instruction, register| inputs(function, instruction).any(|input| input == register);
        let can_pass = |&&other: &&Instruction| {
            !other.has(Effects::TERMINATOR | Effects::CALL) && !reads(other, result)
        };
        let passable = later.iter().take(REACH).take_while(can_pass).count();
        let least = 1 + later[..passable]
            .iter()
            .rposition(|&other| reads(other, source))?;
        // A step that writes the flags may neither leave nor enter a place where they are live.
        let is_clear = |distance: usize| {
            !step.has(Effects::WRITES_FLAGS) || are_flags_dead(&later[distance..])
        };
        (least..=passable)
            .find(|&distance| is_clear(distance))
            .filter(|_| is_clear(0))
    }
}

/// Whether the flags are certainly dead before `code`, which runs to the end of its block.
fn are_flags_dead(code: &[Instruction]) -> bool {
    let next = code
        .iter()
        .take(REACH)
        .find(|other| other.has(Effects::READS_FLAGS | Effects::WRITES_FLAGS));
    next.map_or(code.len() <= REACH, |other| {
        !other.has(Effects::READS_FLAGS)
    })
}
