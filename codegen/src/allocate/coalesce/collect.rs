//! Finds the affinities of a function: the phis, copies and ties that would be moves unless joined.

use rcc_ir::BlockId;

use super::affinity::{Affinity, Connection, Obstacle};
use crate::analysis::{Intervals, Structure, Tie};
use crate::machine::{Effects, Instruction, MachineFunction, Register, Virtual};
use crate::target::Description;
use crate::trace::trace;

/// Moves on a critical edge count this much more, since they need a block, and often a jump, of
/// their own.
const CRITICAL_FACTOR: f32 = 1.5;
/// Phis go first among equals. That settles which way an instruction in a loop should commute.
const PHI_FACTOR: f32 = 1.01;

struct Collector<'a> {
    function: &'a MachineFunction,
    structure: &'a Structure,
    intervals: &'a Intervals,
    descriptions: &'a [Description],
    found: &'a mut Vec<Affinity>,
}

/// Replaces the contents of `found`.
pub(super) fn affinities(
    function: &MachineFunction,
    structure: &Structure,
    intervals: &Intervals,
    descriptions: &[Description],
    found: &mut Vec<Affinity>,
) {
    found.clear();
    let mut collector = Collector {
        function,
        structure,
        intervals,
        descriptions,
        found,
    };
    for &block in structure.order() {
        if !function.phis(block).is_empty() {
            collector.phis(block);
        }
        // A copy that belongs beside the prologue is there to be kept.
        for &instruction in function
            .code(block)
            .iter()
            .filter(|it| !it.has(Effects::FRAME_SETUP))
        {
            collector.instruction(instruction, block);
        }
    }
}

impl Collector<'_> {
    fn phis(&mut self, block: BlockId) {
        let function = self.function;
        let edges = self.structure.incoming(block);
        for &edge in edges {
            let is_critical = edges.len() > 1 && function.blocks[edge.source].successors.len() > 1;
            let factor = if is_critical {
                CRITICAL_FACTOR
            } else {
                PHI_FACTOR
            };
            let frequency = match self.structure.has_rigid_entry(block) {
                true => f32::INFINITY,
                false => self.structure.edge_frequency(function, edge) * factor,
            };
            for (&first, &second) in function
                .phis(block)
                .iter()
                .zip(function.arguments(edge.edge(function)))
            {
                if self.intervals.values[second].is_undefined {
                    continue;
                }
                let affinity = Affinity {
                    connection: Connection::Phi,
                    block,
                    frequency,
                    first,
                    second,
                    alternative: None,
                };
                self.add(affinity, !is_critical && self.is_shared_constant(second));
            }
        }
    }

    #[inline]
    fn instruction(&mut self, instruction: Instruction, block: BlockId) {
        let (connection, to, from, alternative) = match self.function.as_copy(instruction) {
            Some((to, from)) => (Connection::Copy, to, from, None),
            None => match Tie::of(self.function, instruction, self.descriptions) {
                Some(tie) => (Connection::Tie, tie.defined, tie.used, tie.alternative),
                None => return,
            },
        };
        if let (Some(first), Some(second)) = (to.as_virtual(), from.as_virtual()) {
            let affinity = Affinity {
                connection,
                block,
                frequency: self.structure.frequencies[block],
                first,
                second,
                alternative: alternative.and_then(Register::as_virtual),
            };
            self.add(
                affinity,
                alternative.is_none() && self.is_shared_constant(second),
            );
        } else if matches!(connection, Connection::Copy) {
            trace!(
                COALESCER,
                "COPY of %{} in bb.{}: kept as a hint, since its other side is a physical register",
                to.as_virtual().or(from.as_virtual()).unwrap_or_default().0,
                block.0
            );
        }
    }

    /// Joining such a constant with one of its users would oblige the others to copy it.
    fn is_shared_constant(&self, register: Virtual) -> bool {
        let value = &self.intervals.values[register];
        value.is_cheap && value.use_count > 1
    }

    #[inline]
    fn add(&mut self, affinity: Affinity, has_shared_constant: bool) {
        if has_shared_constant {
            trace!(
                COALESCER,
                "{affinity}: kept, since {}",
                Obstacle::SharedConstant
            );
        } else {
            self.found.push(affinity);
        }
    }
}
