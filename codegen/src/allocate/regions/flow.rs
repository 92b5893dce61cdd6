//! Finds the stretches over which each candidate register should hold the value.

use super::Regions;
impl Regions {
    /// Sets `held` in each stretch.
    pub(super) fn find_held_stretches(&mut self) {
        self.active.clear();
        for (position, stretch) in self.stretches.iter_mut().enumerate() {
            if stretch.open != 0 {
                stretch.rank = self.active.len() as u32;
                self.active.push(position);
            }
        }
        self.network
            .build(&self.active, &self.stretches, &self.links);
        self.network.solve(self.sweeps);
        for (&position, node) in self.active.iter().zip(&self.network.nodes) {
            self.stretches[position].held = node.paying_lanes();
        }
        self.release_useless_stretches();
    }

    /// Lets go of stretches that lead to nothing held, and of uses that have no held neighbour.
    fn release_useless_stretches(&mut self) {
        let has_neighbour = &mut self.masks;
        has_neighbour.clear();
        has_neighbour.resize(self.stretches.len(), 0);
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
