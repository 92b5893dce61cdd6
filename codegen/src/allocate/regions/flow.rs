//! Finds the stretches over which each candidate register should hold the value.

use super::Regions;
use super::lanes::Mask;
use super::stretches::Stretch;

/// All lanes if the stretch is a use, or if the moves of phis have some `share` in it.
#[inline]
fn lanes_if_used(stretch: &Stretch, share: f32) -> Mask {
    Mask::from(stretch.is_use | (share > 0.0)).wrapping_neg()
}

impl Regions {
    /// Sets `held` in each stretch.
    pub(super) fn find_held_stretches(&mut self) {
        self.close_stretches_that_reach_no_use();
        self.close_stretches_that_follow_no_use();
        self.network
            .build(&self.active, &self.stretches, &self.links);
        self.network.solve(self.sweeps);
        for (&position, node) in self.active.iter().zip(&self.network.nodes) {
            self.stretches[position].held = node.paying_lanes();
        }
        self.release_useless_stretches();
    }

    /// This step and the next only save time: under pressure they close most stretches, with masks
    /// in place of numbers. They go through the links as one list, since a loop for each stretch
    /// would mostly be mispredicted.
    fn close_stretches_that_reach_no_use(&mut self) {
        let reaches_use = &mut self.masks;
        let own_lanes = |it: &Stretch| it.open & lanes_if_used(it, it.demand);
        reaches_use.clear();
        reaches_use.extend(self.stretches.iter().map(own_lanes));
        for _ in 0..self.sweeps {
            for link in self.links.iter().rev() {
                let source = link.source as usize;
                reaches_use[source] |=
                    self.stretches[source].open & reaches_use[link.target as usize];
            }
        }
        for (stretch, &mut lanes) in self.stretches.iter_mut().zip(reaches_use) {
            stretch.open = lanes;
        }
    }

    /// The stretches that stay open become the active ones.
    fn close_stretches_that_follow_no_use(&mut self) {
        let follows_use = &mut self.masks;
        for (lanes, stretch) in follows_use.iter_mut().zip(&self.stretches) {
            *lanes = lanes_if_used(stretch, stretch.supply);
        }
        for _ in 0..self.sweeps {
            for link in &self.links {
                let source = link.source as usize;
                follows_use[link.target as usize] |=
                    self.stretches[source].open & follows_use[source];
            }
        }
        self.active.clear();
        for (position, stretch) in self.stretches.iter_mut().enumerate() {
            stretch.open &= follows_use[position];
            if stretch.open != 0 {
                stretch.rank = self.active.len() as u32;
                self.active.push(position);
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
