//! The decisions from which a test case is made.
//!
//! A test asks for a choice wherever it needs one. Running it again and again, while the choices
//! count up like an odometer, makes every case.

use rcc_ir::low_bits;

/// The widths at which cases are drawn at random.
const REAL_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];

pub enum Choices {
    All {
        max_width: u32,
        /// Each choice so far, with the number of its alternatives.
        digits: Vec<(u64, u64)>,
        next: usize,
    },
    Random(fastrand::Rng),
}

impl Choices {
    /// Runs `case` for every sequence of choices, with integers of up to `max_width` bits.
    pub fn for_all(max_width: u32, mut case: impl FnMut(&mut Self)) {
        let mut choices = Self::All {
            max_width,
            digits: Vec::new(),
            next: 0,
        };
        loop {
            case(&mut choices);
            if !choices.advance() {
                return;
            }
        }
    }

    /// Runs `case` with the widths of real programs, and numbers near powers of two.
    pub fn for_sample(count: usize, mut case: impl FnMut(&mut Self)) {
        let mut choices = Self::Random(fastrand::Rng::with_seed(1));
        (0..count).for_each(|_| case(&mut choices));
    }

    fn advance(&mut self) -> bool {
        let Self::All { digits, next, .. } = self else {
            return true;
        };
        *next = 0;
        while let Some((digit, count)) = digits.pop() {
            if digit + 1 < count {
                digits.push((digit + 1, count));
                return true;
            }
        }
        false
    }

    pub fn below(&mut self, count: u64) -> u64 {
        match self {
            Self::Random(random) => random.u64(..count),
            Self::All { digits, next, .. } => {
                if *next == digits.len() {
                    digits.push((0, count));
                }
                *next += 1;
                digits[*next - 1].0
            }
        }
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    pub fn width(&mut self) -> u32 {
        match *self {
            Self::All { max_width, .. } => 1 + self.below(max_width.into()) as u32,
            Self::Random(_) => self.one_of(&REAL_WIDTHS),
        }
    }

    /// The bits of an integer.
    pub fn bits(&mut self, width: u32) -> u64 {
        let Self::Random(random) = self else {
            return self.below(1 << width);
        };
        let magnitude = match random.u8(..4) {
            0 => random.u64(..),
            1 => random.u64(..=u64::from(width)),
            2 => (1_u64 << (width / 2)) >> random.u32(..2),
            _ => 1 << random.u32(..width),
        };
        let signed = if random.u8(..4) == 0 {
            magnitude.wrapping_neg()
        } else {
            magnitude
        };
        signed.wrapping_add_signed(random.choice([0, 0, 0, -1, 1]).unwrap_or(0)) & low_bits(width)
    }
}
