//! Places the steps of loop variables, so that a variable's old and new values share a register.
//!
//! If the old value is still needed when the loop is left at its latch, both would be live there,
//! and the back edge would need a copy. The step then goes on that edge in place of the copy.
//!
//! ```text
//! head(i): j = i + 1; branch head(j), exit(i)  =>  head(i): branch back, exit(i)
//!                                                  back: j = i + 1; jump head(j)
//! ```

use rcc_ir::{BlockId, EdgeKind};

use super::{Sinker, Spot};
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, Virtual};
use crate::optimize::{first_result, inputs, movable_result, sets_needed_flags};

/// How far from the end of a latch a step is sought, and among how many phis.
const REACH: usize = 16;

/// A register is passed to a phi on a back edge.
#[derive(Clone, Copy)]
pub(super) struct Feed {
    phi: Virtual,
    /// The phi's old value is needed up to the end of the latch, or beyond.
    is_outlived: bool,
}

impl Sinker {
    /// Describes what the back edge of `latch`, if it has one, passes to its header.
    #[inline]
    pub(super) fn note_back_edge(
        &mut self,
        function: &mut MachineFunction,
        latch: BlockId,
        structure: &Structure,
    ) {
        let Some(id) = structure.loops.innermost(latch) else {
            return;
        };
        let header = structure.loops.all[id].header;
        let edges = &function.blocks[latch].successors;
        let Some(position) = edges
            .iter()
            .position(|it| it.target == header && it.kind == EdgeKind::Normal)
        else {
            return;
        };
        let spot = Spot {
            block: latch,
            edge: Some(position as u32),
        };
        let arguments = edges[position].arguments.range();
        for (phi, argument) in function.blocks[header]
            .phis
            .range()
            .zip(arguments)
            .take(REACH)
        {
            let phi = function.phi_registers[phi];
            let is_outlived = self.outlives(function, phi, spot, structure);
            if is_outlived {
                self.repeat_step(function, phi, argument, spot, structure);
            }
            self.feeds
                .insert(function.phi_registers[argument], Feed { phi, is_outlived });
        }
    }

    /// Whether `phi` is needed by the branch that takes `back_edge`, or on its other way.
    fn outlives(
        &self,
        function: &MachineFunction,
        phi: Virtual,
        back_edge: Spot,
        structure: &Structure,
    ) -> bool {
        let latch = back_edge.block;
        let edges = &function.blocks[latch].successors;
        if edges.len() != 2 {
            return false;
        }
        let exit = &edges[usize::from(back_edge.edge == Some(0))];
        let follows = |used: Spot| {
            structure.dominators.dominates(exit.target, used.block)
                || structure.dominators.dominates(used.block, latch)
        };
        let mut latest = function.code(latch).iter().rev();
        let test = latest.find(|it| !it.has(Effects::TERMINATOR));
        let is_tested = |&test: &Instruction| {
            first_result(function, test).is_none()
                && test.effects == Effects::WRITES_FLAGS
                && inputs(function, test).any(|input| input == phi)
        };
        self.uses[phi].is_some_and(follows)
            || function.arguments(exit).contains(&phi)
            || test.is_some_and(is_tested)
    }

    /// If the new value, the `argument` of the back edge, is also needed after the loop, gives the
    /// edge a step of its own. The other step can then leave the loop.
    fn repeat_step(
        &mut self,
        function: &mut MachineFunction,
        phi: Virtual,
        argument: usize,
        back_edge: Spot,
        structure: &Structure,
    ) {
        let next = function.phi_registers[argument];
        let code = function.code(back_edge.block);
        let mut positions = (0..code.len()).rev().take(REACH);
        let mentions = |&position: &usize| {
            let mut operands = function.operands(code[position]).iter();
            operands.any(|it| it.register() == Some(next.into()))
        };
        let Some(position) = positions.find(mentions) else {
            return;
        };
        let step = code[position];
        if self.uses[next].is_none()
            || movable_result(function, step, Effects::WRITES_FLAGS) != Some(next)
            || !inputs(function, step).eq([phi])
            || sets_needed_flags(&code[position..])
        {
            return;
        }
        let repeated = function.duplicate(step);
        let result = function.classes.push(function.classes[next]);
        self.uses.push(None);
        function.operands_mut(repeated)[0].set_register(result);
        function.phi_registers[argument] = result;
        self.sunk
            .push((back_edge, crate::debug::displace(repeated)));
        self.split.insert(back_edge);
        self.note_use(phi, back_edge, structure);
    }

    /// Decides where `instruction` goes, or that it stays, if it is a step that only the back edge
    /// uses. One that ends the life of the old value stays, so that an access may absorb it.
    #[inline]
    pub(super) fn place_step(
        &self,
        function: &MachineFunction,
        instruction: Instruction,
        result: Virtual,
        uses: Spot,
    ) -> Option<Option<Spot>> {
        let feed = self.feeds.get(&result)?;
        if !inputs(function, instruction).eq([feed.phi]) || instruction.has(Effects::LOADS) {
            return None;
        }
        let edge = function.blocks[uses.block].successors[uses.edge? as usize];
        match function.phis(edge.target).contains(&feed.phi) {
            true if feed.is_outlived => Some(Some(uses)),
            true if self.uses[feed.phi].is_none() => Some(None),
            _ => None,
        }
    }
}
