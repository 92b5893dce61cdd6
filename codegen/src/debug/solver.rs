//! Finds which claim holds at each point, given the events that make one hold.
//!
//! At the start of a block that is the claim at the end of all predecessors, or none. Each sweep is
//! linear in the blocks from the first event on, and the budget bounds their number.

use rcc_ir::{ClaimId, Fragment, Interval, Span};

use super::Budget;

/// The claim at the end of a block that has not been reached yet.
const UNVISITED: ClaimId = ClaimId(u32::MAX - 1);

/// A change to what is known of a variable or a slot.
#[derive(Clone, Copy)]
pub struct Event {
    /// Its block's position in reverse postorder.
    pub position: u32,
    pub point: u32,
    pub fragment: Fragment,
    pub claim: ClaimId,
    /// It holds at all points.
    pub is_lasting: bool,
}

impl Event {
    pub fn unplaced(fragment: Fragment, claim: ClaimId, is_lasting: bool) -> Self {
        Self {
            position: 0,
            point: 0,
            fragment,
            claim,
            is_lasting,
        }
    }
}

/// Follows one piece through the blocks, which it knows by their positions in reverse postorder.
#[derive(Default)]
pub struct Solver {
    /// The first point of each block, and then the end of the last.
    starts: Vec<u32>,
    predecessor_spans: Vec<Span>,
    predecessors: Vec<u32>,
    /// The claims at the start and at the end of each block, from that of the first event on.
    claims: Vec<[ClaimId; 2]>,
    back_edges: Vec<[usize; 2]>,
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

    /// The point after the last of a block.
    pub fn end_of(&self, position: u32) -> u32 {
        self.starts[position as usize + 1]
    }

    /// Hopes that loops change nothing, and sweeps again while a back edge disagrees.
    pub fn solve(&mut self, events: &[Event], last: u32, budget: &mut Budget) -> Option<()> {
        let first = events[0].position;
        let spans = &self.predecessor_spans[first as usize..=last as usize];
        budget.spend(spans.len())?;
        self.claims.clear();
        self.claims.resize(spans.len(), [UNVISITED; 2]);
        loop {
            self.back_edges.clear();
            let mut events = events;
            for (index, span) in spans.iter().enumerate() {
                let mut claim = if index == 0 { ClaimId::NONE } else { UNVISITED };
                for &predecessor in &self.predecessors[span.range()] {
                    let source = predecessor.wrapping_sub(first) as usize;
                    let incoming = self
                        .claims
                        .get(source)
                        .map_or(ClaimId::NONE, |&[_, end]| end);
                    if (index..spans.len()).contains(&source) {
                        self.back_edges.push([source, index]);
                    }
                    if incoming != UNVISITED && incoming != claim {
                        claim = if claim == UNVISITED {
                            incoming
                        } else {
                            ClaimId::NONE
                        };
                    }
                }
                self.claims[index] = [claim; 2];
                while let Some((event, rest)) = events
                    .split_first()
                    .filter(|(it, _)| it.position - first == index as u32)
                {
                    self.claims[index][1] = event.claim;
                    events = rest;
                }
            }
            let agrees = |&[source, target]: &[usize; 2]| {
                [ClaimId::NONE, self.claims[source][1]].contains(&self.claims[target][0])
            };
            if self.back_edges.iter().all(agrees) {
                return Some(());
            }
            budget.spend(spans.len())?;
        }
    }

    pub fn write_intervals(&self, mut events: &[Event], last: u32, intervals: &mut Vec<Interval>) {
        let mut open = (0, ClaimId::NONE);
        let mut change = |point: u32, next: ClaimId| {
            let (start, claim) = open;
            if next != claim {
                if claim != ClaimId::NONE && start < point {
                    intervals.push(Interval {
                        points: Span { start, end: point },
                        claim,
                    });
                }
                open = (point, next);
            }
        };
        for (&[claim, _], position) in self.claims.iter().zip(events[0].position..) {
            change(self.starts[position as usize], claim);
            while let Some((event, rest)) = events
                .split_first()
                .filter(|(it, _)| it.position == position)
            {
                change(event.point, event.claim);
                events = rest;
            }
        }
        change(self.end_of(last), ClaimId::NONE);
    }
}
