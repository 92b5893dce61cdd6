//! Directives that emit data or padding.

use rcc_objwriter::{FixupKind, leb128};

use crate::cursor::parse_integer;
use crate::sections::{Content, Fixup, Patch, Pattern};
use crate::symbols::State;
use crate::{Assembler, Cursor, Expression, Result, lossy};

const LARGEST_ALIGNMENT_LOG2: i64 = 28;

impl<'a> Assembler<'a> {
    /// Emits any number of values of `size` bytes.
    #[inline]
    pub fn integers(&mut self, cursor: &mut Cursor<'a>, size: u8) -> Result<()> {
        let mut has_more = !cursor.is_at_end();
        while has_more {
            let value = match cursor.peek() {
                None | Some(b',') => self.missing_value(),
                Some(_) => self.expression(cursor)?,
            };
            self.emit_value(value, size)?;
            has_more = cursor.eat(b',');
        }
        Ok(())
    }

    #[cold]
    fn missing_value(&mut self) -> Expression {
        self.warn("zero assumed for missing expression".into());
        Expression::default()
    }

    pub(super) fn octawords(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let mut ahead = *cursor;
            let value = match parse_integer(ahead.item()) {
                Some(literal) => {
                    *cursor = ahead;
                    literal
                }
                None => i128::from(this.constant(cursor)?) as u128,
            };
            this.data().extend(value.to_le_bytes());
            Ok(())
        })
    }

    #[inline]
    pub(super) fn leb128(&mut self, cursor: &mut Cursor<'a>, is_signed: bool) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let value = this.expression(cursor)?;
            match value.constant() {
                Some(known) if is_signed => leb128::push_signed(this.data(), known),
                Some(known) => leb128::push_unsigned(this.data(), known as u64),
                None => this.add_fragment(Content::Leb { value, is_signed }),
            }
            Ok(())
        })
    }

    pub(super) fn strings(&mut self, cursor: &mut Cursor<'a>, width: usize, is_terminated: bool) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let mut text = cursor.string()?;
            while cursor.peek() == Some(b'"') {
                text.to_mut().extend_from_slice(&cursor.string()?);
            }
            let bytes = this.data();
            match width {
                1 => bytes.extend_from_slice(&text),
                _ => text.iter().for_each(|&unit| bytes.extend(&u64::from(unit).to_le_bytes()[..width])),
            }
            Pattern::ZERO.write(bytes, width * usize::from(is_terminated));
            Ok(())
        })
    }

    pub(super) fn space(&mut self, cursor: &mut Cursor<'a>, size: u8) -> Result<()> {
        let count = self.expression(cursor)?;
        let bits = self.further_constant(cursor)?.unwrap_or(0) as u64;
        self.repeat(count, Pattern { bits, size })
    }

    /// At least one no-operation for `.nop`, and exactly so many bytes of them for `.nops`.
    pub(super) fn no_operations(&mut self, cursor: &mut Cursor<'a>, is_at_least: bool) -> Result<()> {
        const MOST_BYTES: i64 = 1 << 16;
        let stated = if cursor.is_at_end() && is_at_least { 1 } else { self.constant(cursor)? };
        let length =
            Some(stated).filter(|&it| it <= MOST_BYTES).ok_or("too many no-operations")?.max(is_at_least.into());
        let longest = self.further_constant(cursor)?.filter(|&it| it > 0).unwrap_or(MOST_BYTES);
        let unit = self.dialect.architecture.instruction_alignment() as usize;
        let (mut bytes, step) =
            (Vec::new(), if is_at_least { unit } else { (longest as usize).next_multiple_of(unit) });
        for start in (0..length as usize).step_by(step) {
            (self.dialect.write_padding)(&mut bytes, step.min(length as usize - start).next_multiple_of(unit));
        }
        self.emit_instruction(&bytes, &[]);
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
            bytes if bytes > 1 << LARGEST_ALIGNMENT_LOG2 => Err("alignment is too large".into()),
            bytes => Ok(bytes as u32),
        }
    }

    pub(super) fn alignment(&mut self, cursor: &mut Cursor<'a>, is_logarithm: bool, size: u8) -> Result<()> {
        let stated = if cursor.is_at_end() { 0 } else { self.constant(cursor)? };
        let alignment = Self::checked_alignment(if is_logarithm { 1 << stated.clamp(0, 62) } else { stated })?;
        let pattern = self.further_constant(cursor)?.map(|bits| Pattern { bits: bits as u64, size });
        let most = self.further_constant(cursor)?.filter(|most| (1..alignment.into()).contains(most));
        self.align(alignment, most.map_or(alignment - 1, |most| most as u32), pattern);
        Ok(())
    }

    pub(super) fn include_binary(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (_, contents) = self.read_named_file(cursor)?;
        let rest = contents.get(self.further_constant(cursor)?.unwrap_or(0) as usize..);
        let count = self.further_constant(cursor)?;
        let wanted = rest.and_then(|rest| count.map_or(Some(rest), |count| rest.get(..count as usize)));
        self.data().extend_from_slice(wanted.ok_or("the range lies outside the file")?);
        Ok(())
    }

    pub(super) fn relocation(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let at = self.expression(cursor)?;
        let Some(State::Label(mut place)) = at.symbol().map(|symbol| self.symbols[symbol].state) else {
            return Err("the place of a relocation must be a label that is defined already".into());
        };
        place.offset = u32::try_from(at.addend.saturating_add(place.offset.into()))
            .map_err(|_| "the place is outside the section")?;
        cursor.expect(b',')?;
        let name = cursor.word();
        let known =
            [("BFD_RELOC_NONE", 0)].iter().chain(self.dialect.relocations).find(|(known, _)| known.as_bytes() == name);
        let &(_, code) = known.ok_or_else(|| format!("unknown relocation `{}'", lossy(name)))?;
        let value = if cursor.eat(b',') { self.expression(cursor)? } else { Expression::default() };
        let patch = Patch::Field(FixupKind::Elf { code, size: 0 });
        self.sections.fixups.push(Fixup { place, patch, value, origin: self.source.origin() });
        Ok(())
    }
}
