//! A number for each of several candidate registers, in a form that compiles to vector
//! instructions.

pub const LANES: usize = 16;

/// A bit for each lane.
pub type Mask = u16;

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::all(0.0);

    #[inline(always)]
    pub const fn all(value: f32) -> Self {
        Self([value; LANES])
    }

    /// Has 1 in the lanes of `mask`, and 0 in the others.
    #[inline(always)]
    pub fn of(mask: Mask) -> Self {
        let mut lanes = Self::ZERO;
        lanes.update(|lane, _| {
            if u32::from(mask) & 1 << lane != 0 {
                1.0
            } else {
                0.0
            }
        });
        lanes
    }

    /// Adds `other * factor`.
    #[inline(always)]
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.update(|lane, value| value + other.0[lane] * factor);
    }

    /// Lowers each lane to its limit.
    #[inline(always)]
    pub fn limit(&mut self, limits: &Self) {
        self.update(|lane, value| {
            if value < limits.0[lane] {
                value
            } else {
                limits.0[lane]
            }
        });
    }

    #[inline(always)]
    pub fn above(&self, threshold: f32) -> Mask {
        (0..LANES).fold(0, |mask, lane| {
            mask | Mask::from(self.0[lane] > threshold) << lane
        })
    }

    #[inline(always)]
    fn update(&mut self, new_value: impl Fn(usize, f32) -> f32) {
        for lane in 0..LANES {
            self.0[lane] = new_value(lane, self.0[lane]);
        }
    }
}
