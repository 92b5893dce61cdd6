//! Directives that emit data or padding.

use rcc_objwriter::leb128;

use crate::sections::{Content, Filler, Pattern};
use crate::{Assembler, Cursor, Expression, Result};

/// The limit on alignment. Only an empty section can be aligned further, since that takes no
/// padding.
const MAX_ALIGNMENT_LOG2: i64 = 28;

impl<'a> Assembler<'a> {
    /// Emits any number of values of `size` bytes.
    #[inline]
    pub fn integers(&mut self, cursor: &mut Cursor<'a>, size: u8) -> Result<()> {
        let mut has_more = !cursor.is_at_end();
        while has_more {
            let value = match cursor.peek() {
                None | Some(b',') => self.missing_operand(),
                Some(b'-' | b'0'..=b'9') if size == 8 => self.quadword(cursor)?,
                Some(_) => self.expression(cursor)?,
            };
            self.emit_value(value, size)?;
            has_more = cursor.eat(b',');
        }
        Ok(())
    }

    /// Reads an expression, or the lower half of a literal that is too large for one.
    fn quadword(&mut self, cursor: &mut Cursor<'a>) -> Result<Expression> {
        let number = self.wide_number(cursor)?;
        if number.is_large() {
            self.warn("the number is truncated to 8 bytes".into());
        }
        Ok(number.lower)
    }

    pub(super) fn octawords(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let number = this.wide_number(cursor)?;
            this.emit_octaword(number)
        })
    }

    #[inline]
    pub(super) fn leb128(&mut self, cursor: &mut Cursor<'a>, is_signed: bool) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            // Nearly all values are unsigned, and are either small numbers or differences of
            // labels.
            if !is_signed && let Some(small) = cursor.plain_number_alone() {
                leb128::push_unsigned(this.data(), small as u64);
                return Ok(());
            }
            let is_plain = !is_signed && cursor.peek() == Some(b'.');
            let number = if is_plain {
                this.expression(cursor)?.into()
            } else {
                this.wide_number(cursor)?
            };
            if !is_signed && number.is_large_and_negated() {
                return Err("the number is negative".into());
            }
            let bytes = this.data();
            match number.leb128(is_signed) {
                Some(known) => push_leb128(bytes, known, is_signed),
                None => this.add_fragment(Content::Leb {
                    value: number.lower,
                    is_signed,
                }),
            }
            Ok(())
        })
    }

    pub(super) fn strings(
        &mut self,
        cursor: &mut Cursor<'a>,
        width: usize,
        is_terminated: bool,
    ) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let mut text = cursor.string()?;
            while cursor.peek() == Some(b'"') {
                text.to_mut().extend_from_slice(&cursor.string()?);
            }
            let bytes = this.data();
            match width {
                1 => bytes.extend_from_slice(&text),
                _ => text
                    .iter()
                    .for_each(|&unit| bytes.extend(&u64::from(unit).to_le_bytes()[..width])),
            }
            Pattern::ZERO.write(bytes, width * usize::from(is_terminated));
            Ok(())
        })
    }

    pub(super) fn space(&mut self, cursor: &mut Cursor<'a>, size: u8) -> Result<()> {
        let count = self.expression(cursor)?;
        let has_value = cursor.eat(b',') && !cursor.is_at_end();
        let value = if has_value {
            self.expression(cursor)?
        } else {
            Expression::default()
        };
        let is_plain = size == 1
            && value
                .constant()
                .is_some_and(|byte| (-0x80..=0xff).contains(&byte));
        let count = if is_plain {
            count
        } else {
            self.simplify(count)
        };
        match (value.constant(), count.constant()) {
            (Some(bits), _) => self.repeat(
                count,
                Pattern {
                    bits: bits as u64,
                    size,
                },
            ),
            (None, Some(count)) => {
                self.source.charge(size.into(), count.max(0) as u64)?;
                (0..count).try_for_each(|_| self.emit_value(value, size))
            }
            (None, None) => Err("either the size or the value must be known now".into()),
        }
    }

    /// `.nop` emits the shortest no-operation as often as it takes to fill the given number of
    /// bytes, and at least once.
    pub(super) fn single_no_operations(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        const MAX_BYTES: i64 = 1 << 16;
        let mut length = self.optional_constant(cursor)?.unwrap_or(0);
        if length > MAX_BYTES {
            return Err("too many no-operations".into());
        }
        let mut single = Vec::new();
        (self.dialect.write_padding)(
            &mut single,
            self.dialect.architecture.instruction_alignment() as usize,
        );
        self.note_data();
        if single.len() > 1 && length > 0 && self.sections.section().is_code() {
            // Where GNU as aligns the first instruction it loses count, and adds as many bytes
            // again as precede it.
            let place = self.sections.place();
            length += i64::from(self.sections.chunk().offset_in_run(place));
        }
        self.align_for_instruction();
        self.emit_instruction(
            &single.repeat((length.max(1) as usize).div_ceil(single.len())),
            &[],
        );
        Ok(())
    }

    /// `.nops` emits exactly the given number of bytes of no-operations.
    pub(super) fn no_operations(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let count = self.expression(cursor)?;
        let longest = self
            .further_constant(cursor)?
            .filter(|&longest| longest > 0);
        let longest = longest.map_or(u8::MAX, |longest| longest.try_into().unwrap_or(u8::MAX));
        self.add_fragment(Content::Repeat {
            count,
            filler: Filler::NoOperations {
                longest,
                write: self.write_no_operations,
            },
        });
        Ok(())
    }

    pub(super) fn fill(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let count = self.expression(cursor)?;
        let size = self.further_constant(cursor)?.unwrap_or(1).clamp(0, 8) as u8;
        let bits = u64::from(self.further_constant(cursor)?.unwrap_or(0) as u32);
        self.repeat(count, Pattern { bits, size })
    }

    pub(super) fn origin(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let to = self.expression(cursor)?;
        let filler = self.further_constant(cursor)?.unwrap_or(0);
        self.advance_to(to, filler as u64)
    }

    pub(super) fn checked_alignment(bytes: i64) -> Result<u32> {
        match bytes.max(1) {
            bytes if bytes.count_ones() != 1 => Err("alignment is not a power of 2".into()),
            bytes if bytes > 1 << MAX_ALIGNMENT_LOG2 => Err("alignment is too large".into()),
            bytes => Ok(bytes as u32),
        }
    }

    pub(super) fn alignment(
        &mut self,
        cursor: &mut Cursor<'a>,
        is_logarithm: bool,
        size: u8,
    ) -> Result<()> {
        let stated = self.optional_constant(cursor)?.unwrap_or(0);
        let bytes = if is_logarithm {
            1 << stated.clamp(0, 62)
        } else {
            stated
        };
        let alignment = if bytes > 1 << MAX_ALIGNMENT_LOG2
            && bytes.count_ones() == 1
            && self.sections.is_at_start()
        {
            let section = self.sections.section();
            section.alignment = section.alignment.max(bytes as u64);
            1 << MAX_ALIGNMENT_LOG2
        } else {
            Self::checked_alignment(bytes)?
        };
        let pattern = self.further_constant(cursor)?.map(|bits| Pattern {
            bits: bits as u64,
            size,
        });
        let most = self
            .further_constant(cursor)?
            .filter(|most| (1..alignment.into()).contains(most));
        self.align(
            alignment,
            most.map_or(alignment - 1, |most| most as u32),
            pattern,
        );
        Ok(())
    }

    pub(super) fn include_binary(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (_, contents) = self.read_named_file(cursor)?;
        let rest = contents.get(self.further_constant(cursor)?.unwrap_or(0) as usize..);
        let count = self.further_constant(cursor)?;
        let wanted =
            rest.and_then(|rest| count.map_or(Some(rest), |count| rest.get(..count as usize)));
        self.data()
            .extend_from_slice(wanted.ok_or("the range lies outside the file")?);
        Ok(())
    }
}

/// If `is_signed`, `value` is in two's complement.
#[inline]
fn push_leb128(bytes: &mut Vec<u8>, mut value: u128, is_signed: bool) {
    loop {
        match (
            is_signed,
            i64::try_from(value as i128),
            u64::try_from(value),
        ) {
            (true, Ok(rest), _) => return leb128::push_signed(bytes, rest),
            (false, _, Ok(rest)) => return leb128::push_unsigned(bytes, rest),
            _ => bytes.push(value as u8 | 0x80),
        }
        value = if is_signed {
            (value as i128 >> 7) as u128
        } else {
            value >> 7
        };
    }
}
