//! Cuts a bundle into stretches, and links them as control flows.

use rcc_ir::{BlockId, Span};

use super::Regions;
use super::lanes::Mask;
use crate::allocate::bundles::{Access, BundleId, Bundles, Problem, Use};
use crate::analysis::{Point, Range, Structure};
use crate::machine::{BankSet, MachineFunction};

/// How many sweeps a flow takes if some link leads backwards. Otherwise one is exact.
const SWEEPS_WITH_CYCLES: usize = 3;
/// What a move gains by finding its operand in a register, as a share of a reload.
const MOVE_BENEFIT: f32 = 0.6;

#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub range: Range,
    pub block: BlockId,
    /// Its uses, among which may be the moves of phis.
    pub uses: Span,
    /// Whether it is just the extent of one instruction's use.
    pub is_use: bool,
    /// How often control enters it.
    pub frequency: f32,
    /// What holding a register here saves, less a reload for each entry. A link from another held
    /// stretch pays that reload back.
    pub benefit: f32,
    /// How often it writes the variable.
    pub writes: f32,
    /// The share of its entries that bring the value by the move of a phi.
    pub supply: f32,
    /// The share of its exits that take the value by the move of a phi.
    pub demand: f32,
    /// The links that leave it.
    pub links: Span,
    pub free: BankSet,
    /// The lanes whose registers might hold it, and those whose registers do.
    pub open: Mask,
    pub held: Mask,
    /// Its place among the active stretches, if it is open.
    pub rank: u32,
}

/// A way from one stretch to another. Links are kept in the order of their sources.
#[derive(Clone, Copy)]
pub struct Link {
    pub source: u32,
    pub target: u32,
    pub frequency: f32,
}

impl Stretch {
    /// The first stretch of `range`, which lies in `block`. It takes its own from the front of
    /// `uses`.
    #[inline]
    fn first_of(
        range: Range,
        block: BlockId,
        frequency: f32,
        uses: &[Use],
        next_use: &mut usize,
        can_remat: bool,
    ) -> Self {
        let mut stretch = Self {
            range,
            block,
            frequency,
            benefit: -frequency,
            ..Self::default()
        };
        let first_use = *next_use;
        while let Some(used) = uses
            .get(*next_use)
            .filter(|used| used.extent.start < stretch.range.end)
        {
            if !used.access.contains(Access::ON_EDGE) {
                stretch.is_use = used.extent.start == range.start;
                if !stretch.is_use {
                    stretch.range.end = used.extent.start;
                    break;
                }
                stretch.range.end = used.extent.end;
            }
            stretch.include(used, can_remat);
            *next_use += 1;
        }
        stretch.uses = Span::new(first_use, *next_use);
        stretch
    }

    fn include(&mut self, used: &Use, can_remat: bool) {
        let reads = used.access.contains(Access::READS);
        if reads {
            let needs_register = used.access.contains(Access::NEEDS_REGISTER);
            self.benefit += used.frequency * if needs_register { 1.0 } else { MOVE_BENEFIT };
        } else if !can_remat {
            // A definition fills the register without a reload.
            self.benefit += used.frequency;
        }
        if used.access.contains(Access::WRITES) && !can_remat {
            self.writes += used.frequency;
        }
        if used.access.contains(Access::ON_EDGE) {
            let share = if reads {
                &mut self.demand
            } else {
                &mut self.supply
            };
            *share += used.frequency / self.frequency;
        }
    }
}

/// How often control arrives at the head of `block`.
fn entry_frequency(block: BlockId, function: &MachineFunction, structure: &Structure) -> f32 {
    if structure.loops.headed_by(block).is_none() {
        return structure.frequencies[block];
    }
    // The estimate for a loop is capped, so its edges need not add up to it.
    let edges = structure.incoming(block).iter();
    edges
        .map(|&edge| structure.edge_frequency(function, edge))
        .sum()
}

impl Regions {
    pub(super) fn cut(
        &mut self,
        id: BundleId,
        bundles: &Bundles,
        function: &MachineFunction,
        problem: &Problem,
    ) {
        let numbering = &problem.intervals.numbering;
        let can_remat = bundles.variable_of(id).remat.is_some();
        let own_uses = bundles.all[id].uses;
        let uses = &bundles.uses.items[..own_uses.end as usize];
        let mut next_use = own_uses.start as usize;
        self.stretches.clear();
        self.heads.raw.resize(function.blocks.len(), 0);
        let ranges = bundles.ranges_of(id).iter();
        for (block, mut rest) in ranges.flat_map(|&range| numbering.by_block(range)) {
            while rest.start < rest.end {
                let frequency = if rest.start == numbering.range(block).start {
                    self.heads[block] = self.stretches.len() as u32;
                    entry_frequency(block, function, problem.structure)
                } else {
                    problem.structure.frequencies[block]
                };
                let stretch =
                    Stretch::first_of(rest, block, frequency, uses, &mut next_use, can_remat);
                rest.start = stretch.range.end;
                self.stretches.push(stretch);
            }
        }
    }

    pub(super) fn link(&mut self, function: &MachineFunction, problem: &Problem) {
        let numbering = &problem.intervals.numbering;
        self.links.clear();
        self.sweeps = 1;
        for position in 0..self.stretches.len() as u32 {
            let Stretch { range, block, .. } = self.stretches[position as usize];
            let frequency = problem.structure.frequencies[block];
            let first = self.links.len();
            if range.end < numbering.range(block).end {
                self.add_link(position, position + 1, range.end, frequency);
            } else {
                for edge in &function.blocks[block].successors {
                    let head = numbering.range(edge.target).start;
                    self.add_link(
                        position,
                        self.heads[edge.target],
                        head,
                        frequency * edge.probability,
                    );
                }
            }
            self.stretches[position as usize].links = Span::new(first, self.links.len());
        }
    }

    /// Links `source` to `target`, if that is a stretch which begins at `start`.
    #[inline]
    fn add_link(&mut self, source: u32, target: u32, start: Point, frequency: f32) {
        let stretch = self.stretches.get(target as usize);
        if stretch.is_some_and(|stretch| stretch.range.start == start) {
            self.links.push(Link {
                source,
                target,
                frequency,
            });
            if target <= source {
                self.sweeps = SWEEPS_WITH_CYCLES;
            }
        }
    }
}
