//! Finds the moves that an allocation needs: between the bundles of a variable, to its home, and for
//! phis.
//!
//! A variable's slot must hold its value wherever it is at home. That is ensured in the cheaper of
//! two ways: by a store after each definition, or by a store wherever a value that may not have
//! been stored yet leaves the registers.

use rcc_ir::{BlockId, IndexVec};

use super::bundles::{Access, Bundles, Problem};
use super::editor::Place;
use super::moves::{Between, Move, Source};
use crate::analysis::{Groups, Incoming, Point, Range};
use crate::machine::{Class, Fact, MachineFunction, Register, Virtual};

/// Where moves go. Those of one site happen at once.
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

/// Where each variable is.
#[derive(Default)]
pub(super) struct Locations {
    /// For each split variable: the ranges in which it has a register, in order.
    runs: Groups<Virtual, (Range, Register)>,
}

impl Locations {
    fn compute(&mut self, bundles: &Bundles) {
        for (id, bundle) in bundles
            .all
            .iter()
            .filter(|(_, bundle)| bundles.variables[bundle.variable].is_split)
        {
            if let Some(register) = bundle.register {
                bundles
                    .ranges_of(id)
                    .iter()
                    .for_each(|&range| self.runs.add(bundle.variable, (range, register)));
            }
        }
        self.runs
            .added
            .sort_unstable_by_key(|&(_, (range, _))| range.start);
        self.runs.group(bundles.variables.len());
    }

    /// The runs of a split variable that end after `point`.
    fn runs_from(&self, variable: Virtual, point: Point) -> &[(Range, Register)] {
        let runs = self.runs.of(variable);
        &runs[runs.partition_point(|(range, _)| range.end <= point)..]
    }

    #[inline]
    pub fn register(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Option<Register> {
        let known = &bundles.variables[variable];
        if !known.is_split {
            return known.register;
        }
        self.runs_from(variable, point)
            .first()
            .filter(|(range, _)| range.start <= point)
            .map(|&(_, register)| register)
    }

    /// `None` where a variable with a recipe is at home.
    #[inline]
    pub fn place(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Option<Place> {
        self.register(bundles, variable, point)
            .map(Place::Register)
            .or(bundles.variables[variable].slot.map(Place::Slot))
    }

    #[inline]
    pub fn source(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Source {
        let remat = || bundles.variables[variable].remat.map(Source::Remat);
        self.place(bundles, variable, point)
            .map(Source::Place)
            .or_else(remat)
            .expect("a split variable has a home")
    }
}

#[derive(Default)]
pub(super) struct Resolution {
    pub locations: Locations,
    /// In the order of their sites.
    pub moves: Vec<SitedMove>,
    /// Whether each variable is stored after its definitions.
    stores_eagerly: IndexVec<Virtual, bool>,
    /// The last variable found to enter each block unstored.
    visited: IndexVec<BlockId, Option<Virtual>>,
    pending: Vec<Point>,
}

impl Resolution {
    pub fn compute(&mut self, function: &MachineFunction, bundles: &Bundles, problem: &Problem) {
        self.locations.compute(bundles);
        self.moves.clear();
        self.stores_eagerly.reset(bundles.variables.len(), false);
        self.visited.reset(function.blocks.len(), None);
        let order = problem.structure.order();
        let has_rigid_entries = order
            .iter()
            .any(|&block| problem.structure.has_rigid_entry(block));
        let mut resolver = Resolver {
            found: self,
            function,
            bundles,
            problem,
        };
        for (variable, known) in bundles.variables.iter().filter(|(_, known)| known.is_split) {
            resolver.fill_runs(variable);
            if let Some(slot) = known.slot.map(Place::Slot) {
                let must_be_eager = problem.is_memory_bound(variable)
                    || (has_rigid_entries && resolver.crosses_rigid_entry(variable));
                if must_be_eager || !resolver.store_lazily(variable, slot) {
                    resolver.store_eagerly(variable, slot);
                }
            }
        }
        order
            .iter()
            .filter(|&&block| !function.phis(block).is_empty())
            .for_each(|&block| resolver.feed_phis(block));
        self.moves.sort_by_key(|sited| sited.site);
    }

    /// Tells debug information where the phis that it tracks are. With one way in, their moves may
    /// still be to come.
    pub fn report_phis(
        &self,
        function: &mut MachineFunction,
        bundles: &Bundles,
        problem: &Problem,
    ) {
        let Problem {
            coalescer,
            intervals,
            structure,
            ..
        } = *problem;
        for &block in structure
            .order()
            .iter()
            .filter(|&&block| structure.incoming(block).len() > 1)
        {
            for &phi in &function.phi_registers[function.blocks[block].phis.range()] {
                let Some(&Some(value)) = function.tracking.phis.raw.get(phi.0 as usize) else {
                    continue;
                };
                let variable = coalescer.leader(phi);
                let head = intervals.numbering.range(block).start;
                let home = bundles.variables[variable]
                    .slot
                    .filter(|_| self.stores_eagerly[variable])
                    .map(Place::Slot);
                let places = [self.locations.place(bundles, variable, head), home]
                    .into_iter()
                    .flatten();
                function
                    .tracking
                    .openings
                    .extend(places.map(|place| (block, Fact::Holds(place, value))));
            }
        }
    }
}

struct Resolver<'a> {
    found: &'a mut Resolution,
    function: &'a MachineFunction,
    bundles: &'a Bundles,
    problem: &'a Problem<'a>,
}

impl Resolver<'_> {
    /// Brings the variable into each register that it holds, where that begins and on each edge
    /// into it.
    fn fill_runs(&mut self, variable: Virtual) {
        let numbering = &self.problem.intervals.numbering;
        let class = self.problem.coalescer.class(variable);
        for position in self.found.locations.runs.span(variable).range() {
            let (run, register) = self.found.locations.runs.items[position];
            let to = Place::Register(register);
            for (block, part) in numbering.by_block(run) {
                if part.start == numbering.range(block).start {
                    let phi = self.phi_at(variable, block);
                    for &edge in self.problem.structure.incoming(block) {
                        if self.carries(variable, phi, edge) {
                            self.move_on_edge(edge, variable, to, class);
                        }
                    }
                } else if part.start == part.start.gap() {
                    self.move_at_gap(part.start, variable, to);
                }
            }
        }
    }

    /// The position of the phi that defines `variable` at the head of `block`.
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

    fn crosses_rigid_entry(&self, variable: Virtual) -> bool {
        let numbering = &self.problem.intervals.numbering;
        let ranges = &self.bundles.ranges[self.bundles.variables[variable].ranges.range()];
        ranges
            .iter()
            .flat_map(|&range| numbering.by_block(range))
            .any(|(block, part)| {
                part.start == numbering.range(block).start
                    && self.problem.structure.has_rigid_entry(block)
            })
    }

    fn store_eagerly(&mut self, variable: Virtual, slot: Place) {
        self.found.stores_eagerly[variable] = true;
        for used in self.bundles.uses.of(variable) {
            let is_defined_here =
                used.access & (Access::WRITES | Access::ON_EDGE) == Access::WRITES;
            if is_defined_here && self.is_live_across(variable, used.extent.end) {
                self.move_at_gap(used.extent.end, variable, slot);
            }
        }
    }

    /// Whether the value before `point` is still needed at it, in the same block.
    fn is_live_across(&self, variable: Virtual, point: Point) -> bool {
        let intervals = self.problem.intervals;
        point
            < intervals
                .numbering
                .range(intervals.numbering.block(point.previous()))
                .end
            && intervals.value_at(variable, point).is_some()
    }

    /// Follows each defined value until it leaves the registers, and stores it there.
    /// Returns false, having added nothing, if that would run no less often than the definitions.
    fn store_lazily(&mut self, variable: Virtual, slot: Place) -> bool {
        let structure = self.problem.structure;
        let numbering = &self.problem.intervals.numbering;
        let mut allowance = 0.0;
        self.found.pending.clear();
        for used in self
            .bundles
            .uses
            .of(variable)
            .iter()
            .rev()
            .filter(|used| used.access.contains(Access::WRITES))
        {
            let point = used.extent.end.previous();
            if self
                .found
                .locations
                .register(self.bundles, variable, point)
                .is_some()
            {
                allowance += used.frequency;
                self.found.pending.push(point);
            }
        }
        // Where the two ways are about equal, the eager one needs fewer instructions.
        allowance *= 0.95;
        let first_move = self.found.moves.len();
        let mut walked = Range::default();
        while let Some(start) = self.found.pending.pop() {
            if (walked.start..walked.end).contains(&start) {
                continue;
            }
            let block = numbering.block(start);
            let block_end = numbering.range(block).end;
            let mut end = start;
            for (run, _) in self.found.locations.runs_from(variable, start) {
                if run.start > end || end >= block_end {
                    break;
                }
                end = run.end;
            }
            walked = Range::new(start, end.min(block_end));
            if end >= block_end {
                allowance -= self.leave_block(variable, block, slot);
            } else if self.is_live_across(variable, end) {
                allowance -= structure.frequencies[block];
                self.move_at_gap(end.gap(), variable, slot);
            }
            if allowance < 0.0 {
                self.found.moves.truncate(first_move);
                return false;
            }
        }
        true
    }

    /// Follows an unstored value along the edges out of `block`. Returns the cost of the stores on
    /// them.
    fn leave_block(&mut self, variable: Virtual, block: BlockId, slot: Place) -> f32 {
        let mut cost = 0.0;
        for (successor, position) in self.function.blocks[block].successors.iter().zip(0..) {
            let edge = Incoming {
                source: block,
                position,
            };
            let target = successor.target;
            let head = self.problem.intervals.numbering.range(target).start;
            if self.problem.intervals.value_at(variable, head).is_none()
                || !self.carries(variable, self.phi_at(variable, target), edge)
            {
                continue;
            }
            if self
                .found
                .locations
                .register(self.bundles, variable, head)
                .is_none()
            {
                let instructions = if matches!(self.site_of(edge), Site::Edge(..)) {
                    2.0
                } else {
                    1.0
                };
                cost += instructions * self.problem.structure.edge_frequency(self.function, edge);
                self.move_on_edge(edge, variable, slot, self.problem.coalescer.class(variable));
            } else if self.found.visited[target].replace(variable) != Some(variable) {
                self.found.pending.push(head);
            }
        }
        cost
    }

    fn feed_phis(&mut self, block: BlockId) {
        let Problem {
            coalescer,
            intervals,
            structure,
            ..
        } = *self.problem;
        let head = intervals.numbering.range(block).start;
        for &edge in structure.incoming(block) {
            for (&phi, &argument) in self
                .function
                .phis(block)
                .iter()
                .zip(self.function.arguments(edge.edge(self.function)))
            {
                let to = coalescer.leader(phi);
                let from = coalescer.leader(argument);
                if to == from || intervals.values[argument].is_undefined {
                    continue;
                }
                let class =
                    std::cmp::min_by_key(coalescer.class(to), coalescer.class(from), |class| {
                        class.bytes
                    });
                let home = self.bundles.variables[to]
                    .slot
                    .filter(|_| self.found.stores_eagerly[to])
                    .map(Place::Slot);
                for place in [self.found.locations.place(self.bundles, to, head), home]
                    .into_iter()
                    .flatten()
                {
                    self.move_on_edge(edge, from, place, class);
                }
            }
        }
    }

    fn move_at_gap(&mut self, gap: Point, variable: Virtual, to: Place) {
        self.add(
            Site::Before(gap),
            [gap.previous(), gap],
            variable,
            to,
            self.problem.coalescer.class(variable),
        );
    }

    fn move_on_edge(&mut self, edge: Incoming, variable: Virtual, to: Place, class: Class) {
        let numbering = &self.problem.intervals.numbering;
        let between = [
            numbering.range(edge.source).end.previous(),
            numbering.range(edge.edge(self.function).target).start,
        ];
        self.add(self.site_of(edge), between, variable, to, class);
    }

    fn add(&mut self, site: Site, between: Between, variable: Virtual, to: Place, class: Class) {
        let from = self
            .found
            .locations
            .source(self.bundles, variable, between[0]);
        if from != Source::Place(to) {
            self.found.moves.push(SitedMove {
                site,
                between,
                step: Move { to, from, class },
            });
        }
    }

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
