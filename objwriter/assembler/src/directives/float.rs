//! Floating-point data.

use rustc_apfloat::Float;

use crate::{Assembler, Cursor, Result, lossy};

fn parse<Format: Float>(text: &str) -> Option<Format> {
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    let value = match &*magnitude.to_ascii_lowercase() {
        // GNU as sets every bit of the payload.
        "nan" | "qnan" => Format::qnan(Some(u128::MAX)),
        "inf" | "infinity" => Format::INFINITY,
        _ if magnitude.parse::<f64>().is_ok() && !magnitude.starts_with(['-', '+']) => {
            magnitude.parse().ok()?
        }
        _ => return None,
    };
    Some(if text.starts_with('-') { -value } else { value })
}

impl<'a> Assembler<'a> {
    pub(super) fn floats<Format: Float>(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let text = match cursor.item() {
                [b'0', b'f' | b'd' | b'r' | b'F' | b'D', number @ ..] => lossy(number),
                number => lossy(number),
            };
            let value: Format =
                parse(&text).ok_or_else(|| format!("bad floating-point number `{text}'"))?;
            this.data()
                .extend_from_slice(&value.to_bits().to_le_bytes()[..Format::BITS / 8]);
            Ok(())
        })
    }
}
