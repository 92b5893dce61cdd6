//! Finds the stretches over which each candidate register should hold the value.

use super::Regions;
use super::lanes::Mask;
use super::stretches::Stretch;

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
        self.network
            .build(&self.active, &self.stretches, &self.links);
        self.network.solve(self.sweeps);
        for (&position, node) in self.active.iter().zip(&self.network.nodes) {
            self.stretches[position].held = node.paying_lanes();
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
