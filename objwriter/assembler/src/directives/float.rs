//! Floating-point data.

use rustc_apfloat::Float;

use crate::{Assembler, Cursor, Result, lossy};

fn parse<Format: Float>(text: &str) -> Option<Format> {
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    let value = match &*magnitude.to_ascii_lowercase() {
        // GNU as sets every bit of the payload.
        "nan" | "qnan" => Format::qnan(Some(u128::MAX)),
        "snan" => Format::snan(Some(u128::MAX)),
        "inf" | "infinity" => Format::INFINITY,
        _ if magnitude.parse::<f64>().is_ok() && !magnitude.starts_with(['-', '+']) => {
            magnitude.parse().ok()?
        }
        _ => return None,
    };
    Some(if text.starts_with('-') { -value } else { value })
}

/// Reads the bits themselves, highest first. Digits that are left out at the end are zeros.
fn parse_bits(digits: &str, bits: usize) -> Option<u128> {
    let digits = digits.replace('_', "");
    let missing = bits.checked_sub(4 * digits.len())?;
    Some(u128::from_str_radix(&digits, 16).ok()? << missing)
}

/// Reads one number, and gives its bytes.
fn float<Format: Float>(cursor: &mut Cursor) -> Result<Vec<u8>> {
    let text = match cursor.item() {
        [b'0', letter, number @ ..] if letter.is_ascii_alphabetic() => lossy(number),
        number => lossy(number),
    };
    let bits = match text.strip_prefix(':') {
        Some(digits) => parse_bits(digits, Format::BITS),
        None => parse(&text).map(Format::to_bits),
    };
    let bits = bits.ok_or_else(|| format!("bad floating-point number `{text}'"))?;
    Ok(bits.to_le_bytes()[..Format::BITS / 8].to_vec())
}

impl<'a> Assembler<'a> {
    pub(super) fn floats<Format: Float>(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            this.data().extend(float::<Format>(cursor)?);
            Ok(())
        })
    }

    /// Reads a count and a number, and emits the number that many times.
    pub(super) fn repeated_float<Format: Float>(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let count = self.constant(cursor)?.max(0);
        cursor.expect(b',')?;
        let bytes = float::<Format>(cursor)?;
        self.source.charge(bytes.len() as u64, count as u64)?;
        self.data().extend(bytes.repeat(count as usize));
        Ok(())
    }
}
