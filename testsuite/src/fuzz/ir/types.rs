//! Types, and constants that favour their edge values.

use std::fmt;

use fastrand::Rng;
use num_bigint::{BigInt, BigUint};

use crate::fuzz::pick;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub is_float: bool,
    /// The width of one lane, in bits.
    pub width: u32,
    /// Zero for a scalar.
    pub lanes: u32,
}

impl Type {
    pub const fn integer(width: u32) -> Self {
        Self {
            is_float: false,
            width,
            lanes: 0,
        }
    }

    pub fn random_element(random: &mut Rng, has_extended_float: bool) -> Self {
        let float = |width| Self {
            is_float: true,
            width,
            lanes: 0,
        };
        match random.u32(..20) {
            0..3 if has_extended_float => float(80),
            0..10 => Self::integer(pick(random, &[8, 16, 32, 32, 64, 64])),
            10..12 => Self::integer(pick(
                random,
                &[
                    1, 1, 2, 7, 24, 31, 33, 48, 63, 65, 127, 128, 128, 129, 192, 256,
                ],
            )),
            12..14 => Self::integer(random.u32(1..=130)),
            14..18 => float(pick(random, &[32, 64])),
            _ => float(pick(random, &[16, 128])),
        }
    }

    pub fn everyday_integers(random: &mut Rng) -> [Self; 3] {
        [(); 3].map(|()| Self::integer(pick(random, &[8, 16, 32, 32, 64, 64])))
    }

    /// Scalars, or vectors that have the same number of lanes. Each fits one register.
    pub fn of_one_register(random: &mut Rng) -> [Self; 3] {
        let lanes = pick(random, &[0, 0, 0, 2, 4, 8]);
        [(); 3].map(|()| {
            let width = pick(random, &[8, 16, 32, 32, 64, 64]).min(128 / lanes.max(1));
            let is_float = width >= 32 && random.u32(..3) == 0;
            Self {
                is_float,
                width,
                lanes,
            }
        })
    }

    /// Scalars, or vectors that have the same number of lanes.
    pub fn any_of_one_length(random: &mut Rng, has_extended_float: bool) -> [Self; 3] {
        let lanes = match random.u32(..3) {
            0 => 0,
            _ => pick(random, &[1, 2, 2, 3, 4, 4, 4, 5, 7, 8, 8, 12, 16, 16, 32]),
        };
        [(); 3].map(|()| {
            let ty = Self::random_element(random, lanes == 0 && has_extended_float);
            match ty.width * lanes > 512 {
                true => Self::integer(pick(random, &[1, 8, 16])).with_lanes(lanes),
                false => ty.with_lanes(lanes),
            }
        })
    }

    /// Vectors of one length that fill up to two registers of 512 bits, and their masks.
    pub fn wide_vectors(random: &mut Rng) -> [Self; 3] {
        let lanes = pick(random, &[2, 4, 4, 8, 8, 8, 12, 16, 16, 16, 32, 32, 64]);
        [(); 3].map(|()| {
            let width = pick(random, &[1, 8, 16, 32, 32, 64, 64])
                .min((1024_u32 / lanes + 1).next_power_of_two() / 2);
            let is_float = width >= 32 && random.u32(..3) == 0;
            Self {
                is_float,
                width,
                lanes,
            }
        })
    }

    /// Vectors of one length, as fixed ones at this `vscale`. They fill from a sixteenth of a
    /// register to four.
    pub fn scalable_vectors(random: &mut Rng, vscale: u32) -> [Self; 3] {
        let lanes = pick(random, &[1, 2, 2, 2, 4, 4, 4, 4, 8, 8, 8, 16, 16, 32]);
        [(); 3].map(|()| {
            let width = match random.u32(..12) {
                0 => pick(random, &[2, 7, 12, 31, 33]),
                _ => pick(random, &[1, 8, 8, 16, 16, 32, 32, 32, 64, 64]),
            };
            let width = width.min(512 / lanes);
            Self {
                is_float: matches!(width, 16 | 32 | 64) && random.u32(..3) == 0,
                width,
                lanes: lanes * vscale,
            }
        })
    }

    /// Whether a lane is a usual number of bytes.
    pub fn is_whole(self) -> bool {
        self.width >= 8 && self.width.is_power_of_two()
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn element(self) -> Self {
        self.with_lanes(0)
    }

    /// The type with as many lanes as this, whose lanes are integers of `width` bits.
    pub fn integers(self, width: u32) -> Self {
        Self::integer(width).with_lanes(self.lanes)
    }

    pub fn bits(self) -> u32 {
        self.width * self.lanes.max(1)
    }

    /// A constant with `scalar` in every lane.
    pub fn splat(self, scalar: impl fmt::Display) -> String {
        if self.lanes == 0 {
            scalar.to_string()
        } else {
            format!("splat ({} {scalar})", self.element())
        }
    }

    pub fn each_lane(self, mut scalar: impl FnMut() -> String) -> String {
        if self.lanes == 0 {
            return scalar();
        }
        let lanes: Vec<_> = (0..self.lanes)
            .map(|_| format!("{} {}", self.element(), scalar()))
            .collect();
        format!("<{}>", lanes.join(", "))
    }

    pub fn random_scalar(self, random: &mut Rng) -> String {
        if self.is_float {
            self.random_float(random)
        } else {
            self.wrapped(edge_integer(random, self.width))
        }
    }

    /// Spells the low bits of `value`.
    pub fn wrapped(self, value: impl Into<BigInt>) -> String {
        let half: BigInt = BigInt::from(1) << (self.width - 1);
        let mask: BigInt = (&half << 1_u32) - 1_u32;
        (((value.into() + &half) & mask) - half).to_string()
    }

    pub fn least(self) -> String {
        self.wrapped(BigInt::from(1) << (self.width - 1))
    }

    fn fraction_width(self) -> u32 {
        match self.width {
            16 => 10,
            32 => 23,
            64 => 52,
            80 => 63,
            _ => 112,
        }
    }

    fn bias(self) -> i32 {
        (1 << (self.width - self.fraction_width() - 2 - u32::from(self.width == 80))) - 1
    }

    pub fn power_of_two(self, exponent: u32, is_negative: bool) -> String {
        self.float(is_negative, exponent as i32 + self.bias(), 0)
    }

    pub fn zero(self) -> String {
        self.float(false, 0, 0)
    }

    pub fn nan(self) -> String {
        self.float(false, i32::MAX, 1)
    }

    fn random_float(self, random: &mut Rng) -> String {
        let exponent = match random.u32(..10) {
            0 => 0,
            1 => i32::MAX,
            2 => random.i32(1..=2 * self.bias()),
            3..6 => {
                self.bias()
                    + pick(
                        random,
                        &[7, 15, 23, 24, 30, 31, 32, 52, 53, 62, 63, 64, 126, 127, 128],
                    )
            }
            _ => self.bias() + random.i32(-2..8),
        };
        let fraction = pick(random, &[0, u128::MAX, u128::MAX << 125, 1])
            & (random.u128(..) | pick(random, &[0, !0]));
        let fraction = if fraction == 1 {
            1
        } else {
            fraction >> (128 - self.fraction_width())
        };
        self.float(random.bool(), exponent, fraction)
    }

    /// Spells a float. An exponent beyond the largest gives infinity, or the quiet NaN if there is
    /// a fraction.
    fn float(self, is_negative: bool, biased: i32, mut fraction: u128) -> String {
        let exponent = biased.min(2 * self.bias() + 1) as u128;
        if biased > 2 * self.bias() && fraction != 0 {
            fraction = 1 << (self.fraction_width() - 1);
        }
        let magnitude = match self.width {
            80 => exponent << 64 | u128::from(exponent != 0) << 63,
            _ => exponent << self.fraction_width(),
        };
        let bits = u128::from(is_negative) << (self.width - 1) | magnitude | fraction;
        match self.width {
            16 => format!("0xH{bits:04X}"),
            32 => format!(
                "0x{:016X}",
                f64::from(f32::from_bits(bits as u32)).to_bits()
            ),
            64 => format!("0x{bits:016X}"),
            80 => format!("0xK{bits:020X}"),
            _ => format!("0xL{:032X}", bits.rotate_left(64)),
        }
    }
}

fn edge_integer(random: &mut Rng, width: u32) -> BigInt {
    let noise = BigInt::from(BigUint::new(
        (0..width.div_ceil(32)).map(|_| random.u32(..)).collect(),
    ));
    let magnitude = match random.u32(..8) {
        0 => random.i32(0..2).into(),
        1 => random.i32(0..20).into(),
        2 => (BigInt::from(1) << random.u32(..width)) + random.i32(-1..=1),
        3 => {
            (BigInt::from(1) << pick(random, &[width - 1, width - 1, 7, 8, 15, 16, 31, 32, 64]))
                - random.i32(0..2)
        }
        4 => noise >> random.u32(..width),
        5 => BigInt::from(random.u16(..)) >> random.u32(..16) << random.u32(..width),
        _ => noise,
    };
    if random.u32(..3) == 0 {
        -magnitude
    } else {
        magnitude
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_float, self.width) {
            _ if self.lanes != 0 => write!(out, "<{} x {}>", self.lanes, self.element()),
            (false, width) => write!(out, "i{width}"),
            (true, 16) => write!(out, "half"),
            (true, 32) => write!(out, "float"),
            (true, 64) => write!(out, "double"),
            (true, 80) => write!(out, "x86_fp80"),
            (true, _) => write!(out, "fp128"),
        }
    }
}
