//! Finds the moves that an allocation needs: between the bundles of a variable, to its spill slot
//! (`stores.rs`), and for phis.
//!
//! The work for a split variable is linear in the blocks in which it has a register, and in the
//! edges into them.

mod stores;

use rcc_ir::{BlockId, IndexVec};

use super::bundles::{Bundles, Problem};
use super::locations::Locations;
use super::moves::{Between, Move, Source};
use crate::analysis::{Incoming, Point};
use crate::machine::{Class, Fact, MachineFunction, Place, Virtual};

/// Where moves go. The moves of one site happen at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Site {
    /// Before the instruction at this point. The moves of its gap precede those of its early point.
    Before(Point),
    /// In a new block, on the edge at this position among the successors of a block.
    Edge(BlockId, u32),
}

#[derive(Clone, Copy)]
pub(super) struct SitedMove {
    pub site: Site,
    pub between: Between,
    pub step: Move,
}

#[derive(Default)]
pub(super) struct Resolution {
    pub locations: Locations,
    /// The moves, in the order of their sites.
    pub moves: Vec<SitedMove>,
    /// Whether each variable is stored after its definitions.
    stores_eagerly: IndexVec<Virtual, bool>,
    /// For each block: the last variable that was found to enter it without having been stored.
    visited: IndexVec<BlockId, Option<Virtual>>,
    /// The points from which a value that has not been stored is still to be followed.
    pending: Vec<Point>,
}

impl Resolution {
    pub fn compute(&mut self, function: &MachineFunction, bundles: &Bundles, problem: &Problem) {
        self.locations.compute(bundles);
        self.moves.clear();
        self.stores_eagerly.reset(bundles.variables.len(), false);
        self.visited.reset(function.blocks.len(), None);
        let order = problem.structure.order();
        let mut resolver = Resolver {
            found: self,
            function,
            bundles,
            problem,
            has_rigid_entries: order
                .iter()
                .any(|&block| problem.structure.has_rigid_entry(block)),
        };
        for (variable, known) in bundles.variables.iter().filter(|(_, known)| known.is_split) {
            resolver.fill_runs(variable);
            if let Some(slot) = known.slot {
                resolver.add_stores(variable, Place::Slot(slot));
            }
        }
        for &block in order
            .iter()
            .filter(|&&block| !function.phis(block).is_empty())
        {
            resolver.feed_phis(block);
        }
        self.moves.sort_by_key(|sited| sited.site);
    }

    /// The places that the moves of a phi must fill: where its variable is at `head`, and its slot
    /// if that must follow every definition.
    #[inline]
    fn places_of_phi(
        &self,
        bundles: &Bundles,
        variable: Virtual,
        head: Point,
    ) -> impl Iterator<Item = Place> + use<> {
        let slot = bundles.variables[variable]
            .slot
            .filter(|_| self.stores_eagerly[variable]);
        [
            self.locations.place(bundles, variable, head),
            slot.map(Place::Slot),
        ]
        .into_iter()
        .flatten()
    }

    /// Tells debug information where the phis that it tracks are. A block with one way in is left
    /// out, since its moves may come after its head.
    pub fn report_phis(
        &self,
        function: &mut MachineFunction,
        bundles: &Bundles,
        problem: &Problem,
    ) {
        let structure = problem.structure;
        for &block in structure
            .order()
            .iter()
            .filter(|&&block| structure.incoming(block).len() > 1)
        {
            for &phi in &function.phi_registers[function.blocks[block].phis.range()] {
                let Some(&Some(value)) = function.tracking.phis.raw.get(phi.0 as usize) else {
                    continue;
                };
                let head = problem.intervals.numbering.range(block).start;
                for place in self.places_of_phi(bundles, problem.coalescer.leader(phi), head) {
                    function
                        .tracking
                        .openings
                        .push((block, Fact::Holds(place, value)));
                }
            }
        }
    }
}

struct Resolver<'a> {
    found: &'a mut Resolution,
    function: &'a MachineFunction,
    bundles: &'a Bundles,
    problem: &'a Problem<'a>,
    has_rigid_entries: bool,
}

impl Resolver<'_> {
    /// Brings the variable into the register of each of its runs: where the run begins, and on each
    /// edge into it.
    fn fill_runs(&mut self, variable: Virtual) {
        let numbering = &self.problem.intervals.numbering;
        for position in self.found.locations.runs.span(variable).range() {
            let run = self.found.locations.runs.items[position];
            let to = Place::Register(run.register);
            for (block, part) in numbering.by_block(run.range) {
                if part.start == numbering.range(block).start {
                    self.move_on_entries(block, variable, to);
                } else if part.start == part.start.gap() {
                    self.move_at_gap(part.start, variable, to);
                }
            }
        }
    }

    fn move_on_entries(&mut self, block: BlockId, variable: Virtual, to: Place) {
        let class = self.problem.coalescer.class(variable);
        let phi = self.phi_at(variable, block);
        for &edge in self.problem.structure.incoming(block) {
            if self.carries(variable, phi, edge) {
                self.move_on_edge(edge, variable, to, class);
            }
        }
    }

    /// The position of the phi that defines `variable` at the head of `block`, if one does.
    fn phi_at(&self, variable: Virtual, block: BlockId) -> Option<u32> {
        let intervals = self.problem.intervals;
        let head = intervals.numbering.range(block).start;
        let value = &intervals.values[intervals.value_at(variable, head)?];
        value.phi.filter(|_| value.local.start == head)
    }

    /// Whether a variable that is live at the target of `edge` gets its value there from itself.
    fn carries(&self, variable: Virtual, phi: Option<u32>, edge: Incoming) -> bool {
        phi.is_none_or(|position| {
            let argument = self.function.arguments(edge.edge(self.function))[position as usize];
            self.problem.coalescer.leader(argument) == variable
                && !self.problem.intervals.values[argument].is_undefined
        })
    }

    /// Adds the moves for the phis of `block` that the coalescer has not joined with their
    /// arguments.
    fn feed_phis(&mut self, block: BlockId) {
        let Problem {
            coalescer,
            intervals,
            structure,
            ..
        } = *self.problem;
        let head = intervals.numbering.range(block).start;
        for &edge in structure.incoming(block) {
            let arguments = self.function.arguments(edge.edge(self.function));
            for (&phi, &argument) in self.function.phis(block).iter().zip(arguments) {
                let to = coalescer.leader(phi);
                let from = coalescer.leader(argument);
                if to == from || intervals.values[argument].is_undefined {
                    continue;
                }
                let class = coalescer.class(to).narrower(coalescer.class(from));
                for place in self.found.places_of_phi(self.bundles, to, head) {
                    self.move_on_edge(edge, from, place, class);
                }
            }
        }
    }

    fn move_at_gap(&mut self, gap: Point, variable: Virtual, to: Place) {
        let class = self.problem.coalescer.class(variable);
        self.add(
            Site::Before(gap),
            [gap.previous(), gap],
            variable,
            to,
            class,
        );
    }

    fn move_on_edge(&mut self, edge: Incoming, variable: Virtual, to: Place, class: Class) {
        let numbering = &self.problem.intervals.numbering;
        let before = numbering.range(edge.source).end.previous();
        let after = numbering.range(edge.edge(self.function).target).start;
        self.add(self.site_of(edge), [before, after], variable, to, class);
    }

    fn add(&mut self, site: Site, between: Between, variable: Virtual, to: Place, class: Class) {
        let [before, _] = between;
        let from = self.found.locations.source(self.bundles, variable, before);
        if from != Source::Place(to) {
            let step = Move { to, from, class };
            self.found.moves.push(SitedMove {
                site,
                between,
                step,
            });
        }
    }

    /// The moves of an edge go at the end of its source or the head of its target, if either has no
    /// other edge. A critical edge is split.
    fn site_of(&self, edge: Incoming) -> Site {
        let function = self.function;
        let numbering = &self.problem.intervals.numbering;
        let target = edge.edge(function).target;
        let branch = function.first_terminator(edge.source);
        if function.blocks[edge.source].successors.len() == 1
            && function.code(edge.source)[branch].opcode == self.problem.machine.jump_opcode()
        {
            Site::Before(numbering.point(edge.source, branch).early())
        } else if self.problem.structure.incoming(target).len() == 1 {
            Site::Before(numbering.range(target).start)
        } else {
            Site::Edge(edge.source, edge.position)
        }
    }
}
