//! What `-debug-only=machine-sink` says of each instruction that has a result.

use rcc_ir::BlockId;

use super::{Sinker, Spot, must_stay_near};
use crate::Context;
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction};
use crate::machine_text::print_instruction;
use crate::optimize::{first_result, movable_result};
use crate::trace::trace;

/// What was decided for an instruction, and on which grounds.
pub(super) struct Decision {
    pub instruction: Instruction,
    pub home: BlockId,
    pub tolerated: Effects,
    pub destination: Option<Spot>,
}

impl Sinker {
    #[cold]
    pub(super) fn explain(
        &self,
        decision: Decision,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        let Decision {
            instruction,
            home,
            destination,
            ..
        } = decision;
        if first_result(function, instruction).is_none() {
            return;
        }
        let verdict = match destination {
            None => format!("stays: {}", self.obstacle(&decision, function, structure)),
            Some(Spot {
                block,
                edge: Some(position),
            }) => {
                let target = function.blocks[block].successors[position as usize].target;
                format!(
                    "sinks to the edge from bb.{} to bb.{}, whose phis alone use it",
                    block.0, target.0
                )
            }
            Some(Spot { block, edge: None }) => {
                let from = structure.frequencies[home];
                let to = structure.frequencies[block];
                format!(
                    "sinks to bb.{}, which dominates its uses and has frequency {to:.3}, not {from:.3}",
                    block.0
                )
            }
        };
        trace!(
            SINKING,
            "bb.{}: `{}` {verdict}",
            home.0,
            print_instruction(function, instruction, context)
        );
    }

    /// Why the instruction stays where it is.
    fn obstacle(
        &self,
        decision: &Decision,
        function: &MachineFunction,
        structure: &Structure,
    ) -> &'static str {
        let &Decision {
            instruction,
            home,
            tolerated,
            ..
        } = decision;
        let most_tolerated = Effects::LOADS | Effects::TRAPS | Effects::WRITES_FLAGS;
        let Some(result) = movable_result(function, instruction, most_tolerated) else {
            return "it has a side effect, or depends on the flags or on a fixed register";
        };
        let Some(uses) = self.uses[result] else {
            return "nothing uses it";
        };
        let enters_loop = structure
            .loops
            .innermost(uses.block)
            .is_some_and(|id| !structure.loops.contains(id, home));
        if uses == home.into() {
            "it is needed in its own block, or on several ways out of it"
        } else if instruction.has(Effects::LOADS) && !tolerated.contains(Effects::LOADS) {
            "a store or a call after it may change what it loads"
        } else if instruction.has(Effects::WRITES_FLAGS)
            && !tolerated.contains(Effects::WRITES_FLAGS)
        {
            "a later instruction reads its flags"
        } else if enters_loop {
            "its uses are in a loop, and no block before that is colder"
        } else if uses.edge.is_some() && uses.block == home {
            "the edge that needs it is taken too often for a split to pay"
        } else if must_stay_near(function, instruction) {
            "no direct successor on the way to its uses is colder, and going further would raise the register pressure"
        } else {
            "no block on the way to its uses is colder"
        }
    }
}
