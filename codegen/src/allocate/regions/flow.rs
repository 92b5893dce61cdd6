//! Finds the stretches over which each candidate register should hold the value.

use super::lanes::{Lanes, Mask};
use super::stretches::{Link, Stretch};
use super::{CLEARLY_MORE, Regions};

/// All lanes if the stretch is a use, or if the moves of phis have some `share` in it.
#[inline]
fn lanes_if_used(stretch: &Stretch, share: f32) -> Mask {
    if stretch.is_use || share > 0.0 {
        Mask::MAX
    } else {
        0
    }
}

impl Regions {
    /// Sets `held` in each stretch.
    pub(super) fn find_held_stretches(&mut self) {
        self.close_stretches_that_reach_no_use();
        self.close_stretches_that_follow_no_use();
        self.inflows.clear();
        self.wanted.clear();
        for lanes in [&mut self.inflows, &mut self.arrives, &mut self.wanted] {
            lanes.resize(self.active.len() + 1, Lanes::ZERO);
        }
        self.find_arrivals();
        self.find_wants();
        for &position in &self.active {
            let stretch = &mut self.stretches[position];
            let mut sum = self.arrives[stretch.rank as usize];
            sum.add(&self.wanted[stretch.rank as usize], 1.0);
            stretch.held = sum.above(CLEARLY_MORE);
        }
        self.release_useless_stretches();
    }

    /// This step and the next only save time: under pressure they close most stretches, with masks
    /// in place of numbers.
    fn close_stretches_that_reach_no_use(&mut self) {
        let reaches_use = &mut self.masks;
        reaches_use.clear();
        reaches_use.resize(self.stretches.len(), 0);
        for _ in 0..self.sweeps {
            for (position, stretch) in self.stretches.iter().enumerate().rev() {
                let mut lanes = lanes_if_used(stretch, stretch.demand);
                for link in &self.links[stretch.links.range()] {
                    lanes |= reaches_use[link.target as usize];
                }
                reaches_use[position] = stretch.open & lanes;
            }
        }
        for (stretch, lanes) in self.stretches.iter_mut().zip(reaches_use) {
            stretch.open = std::mem::take(lanes);
        }
    }

    /// The stretches that stay open become the active ones.
    fn close_stretches_that_follow_no_use(&mut self) {
        let follows_use = &mut self.masks;
        for _ in 0..self.sweeps {
            for (position, stretch) in self
                .stretches
                .iter()
                .enumerate()
                .filter(|(_, it)| it.open != 0)
            {
                let leaves =
                    stretch.open & (follows_use[position] | lanes_if_used(stretch, stretch.supply));
                for link in &self.links[stretch.links.range()] {
                    follows_use[link.target as usize] |= leaves;
                }
            }
        }
        self.active.clear();
        for (position, stretch) in self.stretches.iter_mut().enumerate() {
            stretch.open &= follows_use[position] | lanes_if_used(stretch, stretch.supply);
            if stretch.open != 0 {
                self.active.push(position);
                stretch.rank = self.active.len() as u32;
            }
        }
    }

    /// The forward flow. It starts from the hope that the value comes round every loop in the
    /// register.
    fn find_arrivals(&mut self) {
        let rank = |link: &Link| self.stretches[link.target as usize].rank as usize;
        for &position in &self.active {
            let stretch = &self.stretches[position];
            let links = self.links[stretch.links.range()].iter();
            for backward in links.filter(|link| link.target as usize <= position) {
                self.inflows[rank(backward)].add(&Lanes::of(stretch.open), backward.frequency);
            }
        }
        for _ in 0..self.sweeps {
            for &position in &self.active {
                let stretch = &self.stretches[position];
                let inflow =
                    std::mem::replace(&mut self.inflows[stretch.rank as usize], Lanes::ZERO);
                let mut arrives = Lanes::all(if stretch.is_use { 1.0 } else { stretch.supply });
                arrives.add(&inflow, stretch.frequency.recip());
                arrives.limit(&Lanes::of(stretch.open));
                self.arrives[stretch.rank as usize] = arrives;
                for link in &self.links[stretch.links.range()] {
                    self.inflows[rank(link)].add(&arrives, link.frequency);
                }
            }
        }
    }

    /// The backward flow.
    fn find_wants(&mut self) {
        for _ in 0..self.sweeps {
            for &position in self.active.iter().rev() {
                let stretch = &self.stretches[position];
                let mut wanted = Lanes::all(if stretch.is_use { 1.0 } else { stretch.demand });
                for link in &self.links[stretch.links.range()] {
                    let rank = self.stretches[link.target as usize].rank;
                    wanted.add(
                        &self.wanted[rank as usize],
                        link.frequency / stretch.frequency,
                    );
                }
                wanted.limit(&Lanes::of(stretch.open));
                self.wanted[stretch.rank as usize] = wanted;
            }
        }
    }

    /// Lets go of stretches that lead to nothing held, and of uses that have no held neighbour.
    fn release_useless_stretches(&mut self) {
        let has_neighbour = &mut self.masks;
        has_neighbour.fill(0);
        for &position in self.active.iter().rev() {
            let links = &self.links[self.stretches[position].links.range()];
            let onward = links.iter().fold(0, |onward, link| {
                onward | self.stretches[link.target as usize].held
            });
            let stretch = &mut self.stretches[position];
            if !stretch.is_use && stretch.demand == 0.0 {
                stretch.held &= onward;
            }
            has_neighbour[position] |= onward;
            for link in links {
                has_neighbour[link.target as usize] |= stretch.held;
            }
        }
        for &position in &self.active {
            let stretch = &mut self.stretches[position];
            if stretch.is_use {
                stretch.held &= has_neighbour[position];
            }
        }
    }
}
