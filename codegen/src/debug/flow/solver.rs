//! The data-flow solver, which finds the expression that one piece of a variable has at each point.
//!
//! Events change the expression. At the start of a block it is the expression at the end of every
//! predecessor, or none if they differ. Each sweep is linear in the blocks from the first event on,
//! and the budget bounds the number of sweeps.

use rcc_ir::{ExpressionId, Fragment, Interval, Span};

use crate::debug::Budget;

/// The state at the end of a block that no sweep has reached yet. It agrees with any other.
const UNVISITED: ExpressionId = ExpressionId(u32::MAX - 1);

/// A change to what is known of a variable or a slot.
#[derive(Clone, Copy)]
pub struct Event {
    /// The position of its block in reverse postorder.
    pub position: u32,
    pub point: u32,
    pub fragment: Fragment,
    pub expression: ExpressionId,
    /// Whether it holds at all points, as a `#dbg_declare` does.
    pub is_lasting: bool,
}

impl Event {
    pub fn unplaced(fragment: Fragment, expression: ExpressionId) -> Self {
        Self {
            position: 0,
            point: 0,
            fragment,
            expression,
            is_lasting: false,
        }
    }
}

/// Blocks are known by their positions in reverse postorder.
#[derive(Default)]
pub struct Solver {
    /// The first point of each block, and then the end of the last.
    starts: Vec<u32>,
    predecessor_spans: Vec<Span>,
    predecessors: Vec<u32>,
    /// The state of each block, starting with the block of the first event.
    states: Vec<BlockState>,
    /// Pairs of a source and a target, as positions in `states`.
    back_edges: Vec<[usize; 2]>,
}

#[derive(Clone, Copy)]
struct BlockState {
    at_start: ExpressionId,
    at_end: ExpressionId,
}

impl Solver {
    pub fn clear(&mut self) {
        self.starts.clear();
        self.predecessor_spans.clear();
        self.predecessors.clear();
    }

    pub fn add_block(&mut self, start: u32, predecessors: impl IntoIterator<Item = u32>) {
        self.starts.push(start);
        self.predecessor_spans
            .push(Span::append(&mut self.predecessors, predecessors));
    }

    /// The point just after the block at `position`.
    pub fn end_of(&self, position: u32) -> u32 {
        self.starts[position as usize + 1]
    }

    /// Solves the blocks from that of the first event to `last`. It assumes that loops change
    /// nothing, and sweeps again while a back edge disagrees. Gives None if the budget runs out.
    pub fn solve(&mut self, events: &[Event], last: u32, budget: &mut Budget) -> Option<()> {
        let block_count = (last + 1 - events[0].position) as usize;
        budget.spend(block_count)?;
        self.states.clear();
        self.states.resize(
            block_count,
            BlockState {
                at_start: UNVISITED,
                at_end: UNVISITED,
            },
        );
        loop {
            self.sweep(events);
            let agrees = |&[source, target]: &[usize; 2]| {
                let assumed = self.states[target].at_start;
                assumed == ExpressionId::NONE || assumed == self.states[source].at_end
            };
            if self.back_edges.iter().all(agrees) {
                return Some(());
            }
            budget.spend(block_count)?;
        }
    }

    fn sweep(&mut self, mut events: &[Event]) {
        let first = events[0].position;
        self.back_edges.clear();
        for index in 0..self.states.len() {
            let at_start = self.meet_predecessors(first, index);
            let mut at_end = at_start;
            while let [event, rest @ ..] = events
                && event.position == first + index as u32
            {
                at_end = event.expression;
                events = rest;
            }
            self.states[index] = BlockState { at_start, at_end };
        }
    }

    /// The state at the start of the block at `first + index`. Notes the back edges into it.
    #[inline]
    fn meet_predecessors(&mut self, first: u32, index: usize) -> ExpressionId {
        let mut state = if index == 0 {
            ExpressionId::NONE
        } else {
            UNVISITED
        };
        let span = self.predecessor_spans[first as usize + index];
        for &predecessor in &self.predecessors[span.range()] {
            let source = predecessor.wrapping_sub(first) as usize;
            // Nothing is known in the blocks outside the range that is being solved.
            let incoming = self
                .states
                .get(source)
                .map_or(ExpressionId::NONE, |state| state.at_end);
            if (index..self.states.len()).contains(&source) {
                self.back_edges.push([source, index]);
            }
            if incoming != UNVISITED && incoming != state {
                state = if state == UNVISITED {
                    incoming
                } else {
                    ExpressionId::NONE
                };
            }
        }
        state
    }

    /// Appends the intervals of the solution that `solve` has just found for the same arguments.
    pub fn write_intervals(&self, mut events: &[Event], last: u32, intervals: &mut Vec<Interval>) {
        let mut open = (0, ExpressionId::NONE);
        let mut change = |point: u32, next: ExpressionId| {
            let (start, expression) = open;
            if next != expression {
                if expression != ExpressionId::NONE && start < point {
                    intervals.push(Interval {
                        points: Span { start, end: point },
                        expression,
                    });
                }
                open = (point, next);
            }
        };
        for (state, position) in self.states.iter().zip(events[0].position..) {
            change(self.starts[position as usize], state.at_start);
            while let Some((event, rest)) = events
                .split_first()
                .filter(|(it, _)| it.position == position)
            {
                change(event.point, event.expression);
                events = rest;
            }
        }
        change(self.end_of(last), ExpressionId::NONE);
    }
}
