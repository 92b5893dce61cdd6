//! Integer and float literals.

use rcc_ir::Type;

use super::Cursor;
use super::cursor::hex_digit;
use crate::error::{Result, error};
use crate::module::{Limbs, fit_limbs};

impl Cursor<'_> {
    /// Takes an integer literal, if there is one that is short enough to be sure to fit in 64 bits.
    #[inline]
    pub fn small_integer(&mut self) -> Option<i64> {
        let sign_length = usize::from(self.peek() == b'-');
        let (magnitude, length) = self.small_number(sign_length)?;
        self.advance(sign_length + length);
        Some(if sign_length == 1 {
            -(magnitude as i64)
        } else {
            magnitude as i64
        })
    }

    /// Takes an integer literal of any length, and wraps it to the width of `ty`.
    pub fn integer(&mut self, ty: Type) -> Result<Limbs> {
        self.keyword(|word| parse_integer(word, ty))
            .ok_or_else(|| self.expected("an integer"))
    }

    pub fn float(&mut self, ty: Type) -> Result<Limbs> {
        let rest = self.rest();
        let length = rest
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let bits = parse_float(&rest[..length], ty).ok_or_else(|| {
            error(
                self.position,
                format_args!(
                    "`{}` is not an exact float of this type",
                    rest[..length].escape_ascii()
                ),
            )
        })?;
        self.advance(length);
        Ok(fit_limbs(
            Limbs::from_buf([bits as u64, (bits >> 64) as u64]),
            ty,
            0,
        ))
    }
}

fn parse_integer(word: &[u8], ty: Type) -> Option<Limbs> {
    let (digits, radix, is_negative) = match word {
        [b'u', b'0', b'x', digits @ ..] => (digits, 16, false),
        [b'-', digits @ ..] => (digits, 10, true),
        _ => (word, 10, false),
    };
    let mut limbs = fit_limbs(Limbs::new(), ty, 0);
    for &digit in digits {
        let mut carry = u128::from(hex_digit(digit).filter(|&digit| digit < radix)?);
        for limb in &mut limbs {
            carry += u128::from(*limb) * u128::from(radix);
            *limb = carry as u64;
            carry >>= 64;
        }
    }
    if is_negative {
        let mut carry = true;
        for limb in &mut limbs {
            (*limb, carry) = (!*limb).overflowing_add(carry.into());
        }
    }
    (!digits.is_empty()).then(|| fit_limbs(limbs, ty, 0))
}

fn parse_float(text: &[u8], ty: Type) -> Option<u128> {
    let hexadecimal = |digits: &[u8]| u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let double = match (text, ty) {
        ([b'0', b'x', b'H', digits @ ..], Type::F16)
        | ([b'0', b'x', b'R', digits @ ..], Type::BF16)
        | ([b'0', b'x', b'K', digits @ ..], Type::F80) => {
            return hexadecimal(digits).filter(|it| it >> ty.bits() == 0);
        }
        // The low half is written first.
        ([b'0', b'x', b'L', digits @ ..], Type::F128) if digits.len() == 32 => {
            return Some(hexadecimal(digits)?.rotate_left(64));
        }
        ([b'0', b'x', digits @ ..], _) => hexadecimal(digits)?.try_into().ok()?,
        _ if text.contains(&b'.') => str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    let bits = match ty {
        Type::F64 => Some(double),
        Type::F32 => narrow(double, 8, 23),
        Type::F16 => narrow(double, 5, 10),
        Type::BF16 => narrow(double, 8, 7),
        _ => None,
    };
    bits.map(u128::from)
}

/// Converts the bits of a double to a smaller format, if that is exact. A NaN keeps its payload.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let exponent = (double >> 52 & 0x7ff) as i64;
    let fraction = double & ((1 << 52) - 1);
    let top = (1 << exponent_bits) - 1;
    let (exponent, significand, extra_shift) = match exponent - 1023 + top / 2 {
        _ if exponent == 0x7ff => (top, fraction, 0),
        _ if double << 1 == 0 => (0, 0, 0),
        rebased if rebased >= top => return None,
        rebased @ 1.. => (rebased, fraction, 0),
        rebased => (0, fraction | 1 << 52, (1 - rebased) as u32),
    };
    let shift = 52 - fraction_bits + extra_shift;
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (significand.trailing_zeros() >= shift)
        .then(|| sign | (exponent as u64) << fraction_bits | significand >> shift)
}
