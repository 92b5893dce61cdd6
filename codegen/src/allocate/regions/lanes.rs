//! A number for each of several candidate registers, in vector registers.

use wide::{f32x16, u16x16};

pub const LANES: usize = 16;

/// A bit for each lane.
pub type Mask = u16;

#[derive(Clone, Copy)]
pub struct Lanes(pub f32x16);

impl Lanes {
    pub const ZERO: Self = Self(f32x16::ZERO);

    /// Adds `amount` to the lanes of `mask`.
    #[inline(always)]
    pub fn add(&mut self, mask: Mask, amount: f32) {
        self.0 += f32x16::from_bitmask(mask.into()) & f32x16::splat(amount);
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
pub struct Chances(u16x16);

impl Chances {
    pub const NONE: Self = Self(u16x16::ZERO);

    /// Has 1 in the lanes of `mask`, and 0 in the others.
    #[inline(always)]
    pub fn of(mask: Mask) -> Self {
        Self(u16x16::from_bitmask(mask.into()))
    }

    #[inline(always)]
    pub fn all(chance: Chance) -> Self {
        Self(u16x16::splat(chance))
    }

    /// Adds a share of `other`. This rounds up, so that nothing leaks away along a chain of whole shares.
    #[inline(always)]
    pub fn add(&mut self, other: &Self, share: Chance) {
        let lost = other.0.mul_keep_high(u16x16::splat(!share));
        self.0 = self.0.saturating_add(other.0 - lost);
    }

    /// Clears the lanes in which `open`, which is made of a mask, has 0.
    #[inline(always)]
    pub fn within(&self, open: &Self) -> Self {
        Self(self.0 & open.0)
    }

    /// The lanes in which the sum with `other` exceeds 1 by more than `margin`.
    #[inline(always)]
    pub fn exceed_one_with(&self, other: &Self, margin: Chance) -> Mask {
        let excess = self.0.saturating_sub(!other.0);
        excess.simd_gt(u16x16::splat(margin)).to_bitmask() as Mask
    }
}
