//! The order in which bundles are given their turn.

use std::collections::BinaryHeap;

use crate::allocate::bundles::{BundleId, Bundles, Problem, Stage};

/// A bundle of a later tier goes before every bundle of an earlier one.
#[derive(Clone, Copy)]
enum Tier {
    /// Bundles that have failed once, and wait to be split. The costliest go first.
    Deferred,
    /// Clusters of uses. The costliest go first.
    Cluster,
    /// Whole variables that live within one block, in the order of the code.
    Local,
    /// Other whole variables. The longest go first, since they are the hardest to fit.
    Global,
    /// The same two kinds, for variables that are copied to or from a physical register. They go
    /// early so that the register is still free.
    HintedLocal,
    HintedGlobal,
    /// Single uses, which cannot do without a register.
    Minimal,
}

/// A priority has its tier in its top three bits, and a key that orders the tier in the others.
const KEY_BITS: u32 = 29;
const MAX_KEY: u32 = (1 << KEY_BITS) - 1;

#[derive(Default)]
pub(super) struct Queue {
    /// Each entry has a priority in its high half. Its low half is the complement of a bundle's
    /// number, so that the older of two equal bundles goes first.
    /// Most bundles are there from the start, and sorting those is quicker than a heap.
    initial: Vec<u64>,
    later: BinaryHeap<u64>,
    is_running: bool,
}

impl Queue {
    pub fn clear(&mut self) {
        self.initial.clear();
        self.later.clear();
        self.is_running = false;
    }

    /// This must precede the first `pop`.
    pub fn start(&mut self) {
        self.initial.sort_unstable();
        self.is_running = true;
    }

    pub fn push(&mut self, id: BundleId, bundles: &Bundles, problem: &Problem) {
        let bundle = &bundles.all[id];
        // Positive floats are ordered like their bits.
        let by_cost = bundle.cost.to_bits() >> (u32::BITS - 1 - KEY_BITS);
        let (tier, key) = match bundle.stage {
            Stage::Minimal => (Tier::Minimal, 0),
            Stage::Fresh => rank_whole_variable(id, bundles, problem),
            Stage::Cluster => (Tier::Cluster, by_cost),
            Stage::Splittable | Stage::Remainder => (Tier::Deferred, by_cost),
        };
        let priority = (tier as u32) << KEY_BITS | key.min(MAX_KEY);
        let entry = u64::from(priority) << u32::BITS | u64::from(!id.0);
        match self.is_running {
            true => self.later.push(entry),
            false => self.initial.push(entry),
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<BundleId> {
        let entry = match self.later.peek() > self.initial.last() {
            true => self.later.pop(),
            false => self.initial.pop(),
        };
        entry.map(|entry| BundleId(!(entry as u32)))
    }
}

#[inline]
fn rank_whole_variable(id: BundleId, bundles: &Bundles, problem: &Problem) -> (Tier, u32) {
    let numbering = &problem.intervals.numbering;
    let mut uses = bundles.uses_of(id).iter();
    let is_hinted = uses.any(|used| used.hints[0].is_tracked_physical());
    match bundles.ranges_of(id) {
        [only] if only.end < numbering.range(numbering.block(only.start)).end => {
            let tier = if is_hinted {
                Tier::HintedLocal
            } else {
                Tier::Local
            };
            (tier, MAX_KEY.saturating_sub(only.start.0))
        }
        _ => {
            let tier = if is_hinted {
                Tier::HintedGlobal
            } else {
                Tier::Global
            };
            (tier, bundles.length_of(id))
        }
    }
}
