//! Adds the segments of one interval to another, keeping them in order.
//!
//! Each addition may move all the segments that are there, which is quadratic along a chain of
//! phis. So additions to a long interval wait in a short list of their own, and go in together. A
//! segment then costs about √n moves.

use rcc_ir::Index;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::affinity::Obstacle;
use crate::analysis::{Intervals, Segment};
use crate::machine::Virtual;

/// The fewest segments of an interval whose additions wait.
const LONG: usize = 512;
/// Moving so many segments counts as one step of the coalescer's budget.
const MOVES_PER_STEP: usize = 8;

type Segments = SmallVec<[Segment; 2]>;

#[derive(Default)]
pub(super) struct Merger {
    /// How much work has been done.
    pub steps: usize,
    /// For each long interval: the segments that are still to be added to it.
    waiting: FxHashMap<Virtual, Segments>,
}

impl Merger {
    pub fn reset(&mut self) {
        self.steps = 0;
        self.waiting.clear();
    }

    /// Gives the segments of `from` to `to`, unless they overlap. Until `finish`, some may be
    /// missing from `intervals`.
    #[inline]
    pub fn merge(
        &mut self,
        to: Virtual,
        from: Virtual,
        intervals: &mut Intervals,
    ) -> Result<(), Obstacle> {
        let [kept, added] = intervals
            .segments
            .raw
            .get_disjoint_mut([to.index(), from.index()])
            .expect("they differ");
        if added.len() >= LONG {
            self.steps += insert(added, &mut self.waiting.remove(&from).unwrap_or_default());
        }
        self.steps += added.len();
        check_disjoint(kept, added)?;
        if kept.len() < LONG {
            self.steps += insert(kept, added);
            return Ok(());
        }
        let waiting = self.waiting.entry(to).or_default();
        check_disjoint(waiting, added)?;
        self.steps += insert(waiting, added);
        if waiting.len() > kept.len().isqrt() {
            self.steps += insert(kept, waiting);
        }
        Ok(())
    }

    pub fn finish(&mut self, intervals: &mut Intervals) {
        for (variable, mut waiting) in self.waiting.drain() {
            insert(&mut intervals.segments[variable], &mut waiting);
        }
    }
}

/// Empties `added` into `kept`: from the back, in place, moving the kept segments in whole runs.
/// Returns how many steps that took.
fn insert(kept: &mut Segments, added: &mut Segments) -> usize {
    let mut unmoved = kept.len();
    let mut steps = 0;
    kept.extend_from_slice(added);
    for (earlier, &segment) in added.iter().enumerate().rev() {
        let position =
            kept[..unmoved].partition_point(|other| other.range.start < segment.range.start);
        kept.copy_within(position..unmoved, position + earlier + 1);
        kept[position + earlier] = segment;
        steps += (unmoved - position) / MOVES_PER_STEP;
        unmoved = position;
    }
    added.clear();
    steps
}

fn check_disjoint(mut long: &[Segment], short: &[Segment]) -> Result<(), Obstacle> {
    short.iter().try_for_each(|segment| {
        long = &long[long.partition_point(|other| other.range.end <= segment.range.start)..];
        match long
            .first()
            .filter(|other| other.range.start < segment.range.end)
        {
            Some(other) => Err(Obstacle::Overlap(
                [other.value, segment.value],
                other.range.start.max(segment.range.start),
            )),
            None => Ok(()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{Point, Range};

    #[test]
    fn waiting_segments_conflict_and_end_up_in_order() {
        const COUNT: u32 = 4 * LONG as u32;
        let mut intervals = Intervals::default();
        let mut merger = Merger::default();
        // Each point has two registers, and the points come in a scattered order.
        let segment = |number| Segment {
            range: Range::at(Point(number / 2 * 7 % COUNT)),
            value: Virtual(number),
        };
        intervals
            .segments
            .raw
            .extend((0..2 * COUNT).map(|number| Segments::from_elem(segment(number), 1)));
        let first = Virtual(0);
        let second = Virtual(2);
        for number in (4..2 * COUNT).step_by(2) {
            let to = if number % 4 == 0 { first } else { second };
            assert!(merger.merge(to, Virtual(number), &mut intervals).is_ok());
            assert!(
                merger
                    .merge(to, Virtual(number + 1), &mut intervals)
                    .is_err()
            );
        }
        assert!(merger.merge(first, second, &mut intervals).is_ok());
        merger.finish(&mut intervals);
        assert!(
            intervals.segments[first]
                .iter()
                .map(|segment| segment.range.start.0)
                .eq(0..COUNT)
        );
        assert!(intervals.segments[second].is_empty());
    }
}
