//! Where each variable is at each point, once all bundles have been placed.

use super::bundles::Bundles;
use super::moves::Source;
use crate::analysis::{Groups, Point, Range};
use crate::machine::{Place, Register, Virtual};

/// A range in which a split variable has a register.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub range: Range,
    pub register: Register,
}

#[derive(Default)]
pub(super) struct Locations {
    /// The runs of each split variable, in order.
    pub runs: Groups<Virtual, Run>,
}

impl Locations {
    pub fn compute(&mut self, bundles: &Bundles) {
        for (id, bundle) in bundles.all.iter() {
            if bundles.variables[bundle.variable].is_split
                && let Some(register) = bundle.register
            {
                for &range in bundles.ranges_of(id) {
                    self.runs.add(bundle.variable, Run { range, register });
                }
            }
        }
        self.runs
            .added
            .sort_unstable_by_key(|(_, run)| run.range.start);
        self.runs.group(bundles.variables.len());
    }

    /// The runs of a split variable that end after `point`.
    pub fn runs_from(&self, variable: Virtual, point: Point) -> &[Run] {
        let runs = self.runs.of(variable);
        &runs[runs.partition_point(|run| run.range.end <= point)..]
    }

    #[inline(always)]
    pub fn register(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Option<Register> {
        let known = &bundles.variables[variable];
        if known.is_split {
            self.register_of_split(variable, point)
        } else {
            known.register
        }
    }

    #[inline(never)]
    fn register_of_split(&self, variable: Virtual, point: Point) -> Option<Register> {
        let next = self.runs_from(variable, point).first()?;
        (next.range.start <= point).then_some(next.register)
    }

    /// Gives nothing where a variable that is rematerialised has no register.
    #[inline]
    pub fn place(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Option<Place> {
        let register = self.register(bundles, variable, point).map(Place::Register);
        register.or(bundles.variables[variable].slot.map(Place::Slot))
    }

    /// From where a move gets the value that the variable has at `point`.
    #[inline]
    pub fn source(&self, bundles: &Bundles, variable: Virtual, point: Point) -> Source {
        let remat = || bundles.variables[variable].remat.map(Source::Remat);
        let place = self.place(bundles, variable, point).map(Source::Place);
        place
            .or_else(remat)
            .expect("a split variable has a slot, or can be rematerialised")
    }
}
