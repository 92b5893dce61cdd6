//! A number for each of several candidate registers, in a form that compiles to vector
//! instructions.

use std::array::from_fn;

pub const LANES: usize = 16;

/// A bit for each lane.
pub type Mask = u16;

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    /// Has 1 in the lanes of `mask`, and 0 in the others.
    #[inline(always)]
    pub fn of(mask: Mask) -> Self {
        Self(from_fn(|lane| {
            if u32::from(mask) & 1 << lane != 0 {
                1.0
            } else {
                0.0
            }
        }))
    }

    /// Adds `other * factor`.
    #[inline(always)]
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.0 = from_fn(|lane| self.0[lane] + other.0[lane] * factor);
    }
}

/// A probability, with all bits set for 1. So a vector holds twice as many as of floats, and sums that
/// saturate stay probabilities.
pub type Chance = u16;

#[inline]
pub fn chance(probability: f32) -> Chance {
    (probability * f32::from(Chance::MAX)) as Chance
}

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Chances([Chance; LANES]);

impl Chances {
    pub const NONE: Self = Self([0; LANES]);

    /// Has 1 in the lanes of `mask`, and 0 in the others.
    #[inline(always)]
    pub fn of(mask: Mask) -> Self {
        Self(from_fn(|lane| {
            Chance::from(mask & 1 << lane != 0).wrapping_neg()
        }))
    }

    #[inline(always)]
    pub fn all(chance: Chance) -> Self {
        Self([chance; LANES])
    }

    /// Adds a share of `other`. This rounds up, so that nothing leaks away along a chain of whole shares.
    #[inline(always)]
    pub fn add(&mut self, other: &Self, share: Chance) {
        let lost =
            |chance: Chance| ((u32::from(chance) * u32::from(!share)) >> Chance::BITS) as Chance;
        self.0 = from_fn(|lane| self.0[lane].saturating_add(other.0[lane] - lost(other.0[lane])));
    }

    /// Clears the lanes in which `open`, which is made of a mask, has 0.
    #[inline(always)]
    pub fn within(&self, open: &Self) -> Self {
        Self(from_fn(|lane| self.0[lane] & open.0[lane]))
    }

    /// The lanes in which the sum with `other` exceeds 1 by more than `margin`.
    #[inline(always)]
    pub fn exceed_one_with(&self, other: &Self, margin: Chance) -> Mask {
        let exceeds = |lane: usize| self.0[lane].saturating_sub(!other.0[lane]) > margin;
        (0..LANES).fold(0, |mask, lane| mask | Mask::from(exceeds(lane)) << lane)
    }
}
