//! Splits a bundle into the region in which one free register serves it best, and the remainder.
//!
//! The bundle is cut into *stretches*: each use, and what lies between uses within a block
//! (`stretches.rs`). For a given register, a stretch is blocked if the register is taken there. Two
//! probabilities then flow along the control-flow edges (`flow.rs` and `network.rs`):
//!
//! - that the value *arrives* at a stretch in the register, having passed a use and nothing blocked
//!   since, and
//! - that it is *wanted* there, reaching a use before anything blocked.
//!
//! Holding the register over a stretch costs a reload whenever the value does not arrive, and saves
//! one whenever it is wanted. So it pays where the two sum to more than 1.
//!
//! This one rule puts reloads after cold calls, at the borders of loops and before clusters of
//! uses. It is worked out for many candidate registers at once, one in each *lane* (`lanes.rs`),
//! and in a fixed number of sweeps. A split is therefore linear in the blocks and uses of the
//! bundle.

mod flow;
mod lanes;
mod network;
mod stretches;

use rcc_ir::{BlockId, IndexVec, Span};

use self::lanes::{LANES, Lanes, Mask};
use self::network::Network;
use self::stretches::{Link, Stretch};
use super::bundles::{BundleId, Bundles, Problem, Stage};
use super::greedy::SAVE_COST;
use crate::machine::{BankSet, MachineFunction, Register};

/// A little over 1, so that rounding never decides a comparison and ties go to the shorter region.
const CLEARLY_MORE: f32 = 1.01;
/// A gain below this share of the bundle's cost is not worth another round.
const LEAST_GAIN_SHARE: f32 = 0.001;
/// What share of the moves that a hint would save counts towards its gain.
const HINT_SHARE: f32 = 0.5;

#[derive(Default)]
pub(super) struct Regions {
    stretches: Vec<Stretch>,
    links: Vec<Link>,
    /// The stretch that begins each block. An entry from an earlier split is recognised by its
    /// range.
    heads: IndexVec<BlockId, u32>,
    /// The register of each lane.
    candidates: Vec<Register>,
    /// The positions of the *active* stretches, which some register might hold.
    active: Vec<usize>,
    network: Network,
    /// Room for a mask for each stretch.
    masks: Vec<Mask>,
    /// How many sweeps each flow takes.
    sweeps: usize,
}

impl Regions {
    /// The size of the last split.
    pub fn steps(&self) -> usize {
        self.stretches.len()
    }

    /// Adds the region, with its register, and the remainder to `bundles`. Returns false, and adds
    /// nothing, if no region pays.
    pub fn split(
        &mut self,
        id: BundleId,
        bundles: &mut Bundles,
        function: &MachineFunction,
        problem: &Problem,
    ) -> bool {
        self.cut(id, bundles, function, problem);
        self.choose_candidates(id, bundles, problem);
        if self.candidates.is_empty() {
            return false;
        }
        self.link(function, problem);
        self.find_held_stretches();
        let Some(lane) = self.best_lane(id, bundles, problem) else {
            return false;
        };
        let is_held = |held: Mask| held >> lane & 1 != 0;
        if let Some(region) = self.gather(id, bundles, Stage::Splittable, is_held) {
            bundles.assign(region, self.candidates[lane]);
        }
        self.gather(id, bundles, Stage::Remainder, |held| !is_held(held));
        true
    }

    /// Picks the registers that are free most often, and notes in which stretches each is free.
    fn choose_candidates(&mut self, id: BundleId, bundles: &Bundles, problem: &Problem) {
        let class = problem.coalescer.class(bundles.all[id].variable);
        let bank = problem.allocatable.of(class.bank);
        let find_free = |stretch: &mut Stretch, among: BankSet| {
            // Nothing can be moved on the way into a rigid entry, so a split variable is spilled
            // there.
            let is_head =
                stretch.range.start == problem.intervals.numbering.range(stretch.block).start;
            stretch.free = match is_head & problem.structure.has_rigid_entry(stretch.block) {
                true => among.emptied(),
                false => bundles.occupancy.free(&[stretch.range], class, among),
            };
        };
        // Only a register that is free at some use is of any use.
        let mut useful = bank.emptied();
        for stretch in self.stretches.iter_mut().filter(|it| !it.uses.is_empty()) {
            find_free(stretch, bundles.nameable_by(stretch.uses, bank));
            useful = useful | stretch.free;
        }
        for stretch in self.stretches.iter_mut().filter(|it| it.uses.is_empty()) {
            find_free(stretch, useful);
        }
        self.candidates.clear();
        self.candidates
            .extend(problem.allocatable.in_order(class.bank, useful));
        if self.candidates.len() > LANES {
            self.keep_least_blocked(useful);
        }
        self.open_lanes(bank);
    }

    fn keep_least_blocked(&mut self, useful: BankSet) {
        let mut blocked = [0.0; BankSet::CAPACITY];
        // A register is charged for all that follows when it is taken, and repaid when it is freed.
        let mut rest: f64 = self
            .stretches
            .iter()
            .map(|it| f64::from(it.frequency))
            .sum();
        let mut free = useful;
        for stretch in &self.stretches {
            for changed in (free ^ stretch.free).iter() {
                let charge = if free.contains(changed) { rest } else { -rest };
                blocked[BankSet::position(changed)] += charge;
            }
            free = stretch.free;
            rest -= f64::from(stretch.frequency);
        }
        let blocked = |register: &Register| blocked[BankSet::position(*register)] as f32;
        self.candidates
            .sort_by(|a, b| blocked(a).total_cmp(&blocked(b)));
        self.candidates.truncate(LANES);
    }

    /// Turns the free registers of each stretch into lanes. Neighbours differ in few of them.
    fn open_lanes(&mut self, bank: BankSet) {
        let mut lane_of: [Mask; _] = [0; BankSet::CAPACITY];
        for (lane, &register) in self.candidates.iter().enumerate() {
            lane_of[BankSet::position(register)] = 1 << lane;
        }
        let mut free = bank.emptied();
        let mut open = 0;
        for stretch in &mut self.stretches {
            for changed in (free ^ stretch.free).iter() {
                open ^= lane_of[BankSet::position(changed)];
            }
            free = stretch.free;
            stretch.open = open;
        }
    }

    /// How many fewer instructions run with the region of each lane than if the bundle is spilled.
    fn gains(&self) -> [f32; LANES] {
        let mut gains = Lanes::ZERO;
        let mut stores_saved = Lanes::ZERO;
        for stretch in self
            .active
            .iter()
            .map(|&position| &self.stretches[position])
            .filter(|stretch| stretch.held != 0)
        {
            let mut benefit = stretch.benefit;
            for link in &self.links[stretch.links.range()] {
                let onward = self.stretches[link.target as usize].held;
                let leaving = stretch.held & !onward;
                if leaving == 0 {
                    benefit += link.frequency;
                } else {
                    gains.add(stretch.held & onward, link.frequency);
                    stores_saved.add(leaving, -link.frequency);
                }
            }
            gains.add(stretch.held, benefit);
            if stretch.writes > 0.0 {
                stores_saved.add(stretch.held, stretch.writes);
            }
        }
        // The value is stored after each write or at each exit, whichever is rarer.
        (gains.0 + stores_saved.0.max(Lanes::ZERO.0)).to_array()
    }

    fn best_lane(&self, id: BundleId, bundles: &Bundles, problem: &Problem) -> Option<usize> {
        let gains = self.gains();
        let bank = problem.coalescer.class(bundles.all[id].variable).bank;
        let hints = bundles.hints(id, problem.allocatable.of(bank));
        let mut best = None;
        let mut best_gain = bundles.all[id].cost * LEAST_GAIN_SHARE;
        for (lane, &register) in self.candidates.iter().enumerate() {
            let mut gain = gains[lane];
            if !bundles.no_save_needed.contains(register) {
                gain -= SAVE_COST;
            }
            if let Some((_, saved)) = hints.iter().find(|(hint, _)| *hint == register)
                && gain > 0.0
            {
                gain += saved.min(gain) * HINT_SHARE;
            }
            if gain > best_gain * CLEARLY_MORE {
                best = Some(lane);
                best_gain = gain;
            }
        }
        best
    }

    /// Makes a bundle of the stretches whose held lanes are chosen, if they have any use.
    fn gather(
        &self,
        id: BundleId,
        bundles: &mut Bundles,
        stage: Stage,
        is_chosen: impl Fn(Mask) -> bool,
    ) -> Option<BundleId> {
        let parent = bundles.all[id];
        let first_range = bundles.ranges.len();
        let first_use = bundles.uses.items.len();
        for stretch in self.stretches.iter().filter(|it| is_chosen(it.held)) {
            bundles.extend(first_range, stretch.range);
            bundles.uses.items.extend_from_within(stretch.uses.range());
        }
        let ranges = Span::new(first_range, bundles.ranges.len());
        let uses = Span::new(first_use, bundles.uses.items.len());
        (!uses.is_empty())
            .then(|| bundles.add(parent.variable, ranges, uses, stage, parent.generation + 1))
    }
}
