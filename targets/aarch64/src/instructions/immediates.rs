//! Which constants instructions can hold, and how.

/// The fields of `add` and `sub`: twelve bits, and above them whether they are shifted by twelve.
#[inline]
pub fn addend(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some(value as u32),
        _ => (value & !0xff_f000 == 0).then_some(0x1000 | (value >> 12) as u32),
    }
}

/// The fields N, immr and imms of a logical instruction: a rotated run of ones, repeated to fill
/// the register.
pub fn logical(value: i64, bits: u32) -> Option<u32> {
    let value = if bits == 32 {
        u64::from(value as u32) * 0x1_0000_0001
    } else {
        value as u64
    };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Clearing the lowest run of ones finds a run that does not wrap around. With that run at the
    // bottom, the period is its length plus the gap below it, which is now at the top.
    let run_start = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let aligned = value.rotate_right(run_start);
    let ones = aligned.trailing_ones();
    let period = ones + aligned.leading_zeros();
    (value.rotate_right(period) == value).then(|| {
        let rotation = run_start.wrapping_neg() & (period - 1);
        (period / 64) << 12 | rotation << 6 | (period.wrapping_neg() << 1 | (ones - 1)) & 0x3f
    })
}

/// The fields of `movz` or `movn`: sixteen bits, and above them which halfword of the register they
/// fill.
pub fn halfword(value: i64, bits: u8, is_inverted: bool) -> Option<u32> {
    let value = (if is_inverted { !value } else { value }) as u64 & u64::MAX >> (64 - bits);
    let half = value.trailing_zeros() % 64 / 16;
    u16::try_from(value >> (16 * half))
        .ok()
        .map(|part| half << 16 | u32::from(part))
}

/// The eight bits that `fmov` expands to the `double` with these bits.
pub fn float(double: i64) -> Option<u32> {
    let high = (double as u64 >> 48) as u32;
    (double << 16 == 0 && matches!(high >> 6 & 0x1ff, 0x100 | 0xff))
        .then_some(high >> 8 & 0x80 | high & 0x7f)
}

/// The bits of a float of `bits` bits, as a `double`.
pub fn as_double(value: i64, bits: u32) -> i64 {
    if bits == 32 {
        f64::from(f32::from_bits(value as u32)).to_bits() as i64
    } else {
        value
    }
}

/// A bit for each byte of `value`, if each is all zeros or all ones.
pub fn byte_mask(value: i64) -> Option<u32> {
    let add_bit =
        |mask: u32, byte: u8| matches!(byte, 0 | 0xff).then_some(mask << 1 | u32::from(byte & 1));
    value.to_be_bytes().into_iter().try_fold(0, add_bit)
}

/// Whether an access of `1 << size` bytes can hold `offset` as a count of such units.
#[inline]
pub fn is_scaled_offset(offset: i64, size: u8) -> bool {
    offset & !(0xfff << size) == 0
}

#[inline]
pub fn is_unscaled_offset(offset: i64) -> bool {
    (-256..256).contains(&offset)
}

#[inline]
pub fn is_offset(offset: i64, size: u8) -> bool {
    is_scaled_offset(offset, size) || is_unscaled_offset(offset)
}

pub fn is_pair_offset(offset: i64, size: u8) -> bool {
    offset & ((1 << size) - 1) == 0 && (-64..64).contains(&(offset >> size))
}

/// How a register operand is shifted. An operand holds this above six bits of amount.
#[derive(Clone, Copy)]
pub enum Shift {
    Left,
    Right,
    ArithmeticRight,
    /// Only for logical operations.
    Rotate,
}

impl Shift {
    pub const NAMES: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

    pub fn by(self, amount: i64) -> i64 {
        (self as i64) << 6 | amount
    }

    /// The position in `NAMES` and the amount that an operand holds.
    pub fn unpack(operand: i64) -> (usize, i64) {
        (operand as usize >> 6, operand & 0x3f)
    }
}

/// How a register operand is extended. An operand holds this above three bits of left shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extend {
    UnsignedByte,
    UnsignedHalf,
    UnsignedWord,
    Nothing,
    SignedByte,
    SignedHalf,
    SignedWord,
}

impl Extend {
    pub const NAMES: [&str; 7] = ["uxtb", "uxth", "uxtw", "lsl", "sxtb", "sxth", "sxtw"];
    pub const FULL_NAMES: [&str; 8] = [
        "uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx",
    ];

    pub fn shifted(self, amount: i64) -> i64 {
        (self as i64) << 3 | amount
    }

    /// The position in `NAMES` and the shift that an operand holds.
    #[inline]
    pub fn unpack(operand: i64) -> (usize, i64) {
        (operand as usize >> 3, operand & 7)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_repeated_run_is_a_logical_immediate() {
        for period in [2, 4, 8, 16, 32, 64] {
            for (ones, rotation) in
                (1..period).flat_map(|ones| (0..period).map(move |rotation| (ones, rotation)))
            {
                let repeated = (u64::MAX >> (64 - ones)) * (u64::MAX / (u64::MAX >> (64 - period)));
                let fields = logical(repeated.rotate_right(rotation) as i64, 64).unwrap();
                let size_and_length = fields >> 12 << 6 | !fields & 0x3f;
                assert_eq!(1 << size_and_length.ilog2(), period);
                assert_eq!(
                    (fields >> 6 & 0x3f, fields & (period - 1)),
                    (rotation, ones - 1)
                );
            }
        }
    }

    #[test]
    fn other_values_are_not_logical_immediates() {
        let wide = [0, -1, 5, 0x1_0000_0003, 0x0101_0101, 0x0f0f_0f0f_0f0f_0f1f];
        assert_eq!(wide.map(|value| logical(value, 64)), [None; 6]);
        assert_eq!(
            [0, -1, 0xffff_ffff, 0x1_0003].map(|value| logical(value, 32)),
            [None; 4]
        );
    }
}
