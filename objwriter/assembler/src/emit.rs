//! Appends instructions, data and padding to the current draft.

use rcc_objwriter::{FixupKind, SectionKind};

use crate::mapping::Contents;
use crate::sections::{Content, Filler, Fixup, Fragment, MAX_SECTION_SIZE, Patch, Pattern};
use crate::{Assembler, BranchForm, Expression, InstructionFixup, Result, WideNumber};

impl Assembler<'_> {
    /// The bytes of the current draft, to which data may be appended.
    #[inline]
    pub(crate) fn data(&mut self) -> &mut Vec<u8> {
        self.note_data();
        &mut self.sections.chunk().bytes
    }

    #[inline]
    pub fn emit_instruction(&mut self, bytes: &[u8], fixups: &[InstructionFixup]) {
        self.note_line();
        for fixup in fixups {
            self.add_fixup(fixup.offset, Patch::Field(fixup.kind), fixup.value);
        }
        self.sections.chunk().bytes.extend_from_slice(bytes);
    }

    /// Emits an instruction of `size` bytes that holds a constant which is not known yet.
    pub fn emit_deferred(
        &mut self,
        size: usize,
        value: Expression,
        encode: impl Fn(i64) -> Result<Vec<u8>> + 'static,
    ) {
        self.note_line();
        self.add_fixup(
            0,
            Patch::Instruction(self.sections.deferred.len() as u32),
            value,
        );
        self.sections.deferred.push(Box::new(encode));
        Pattern::ZERO.write(&mut self.sections.chunk().bytes, size);
    }

    /// Emits whichever form of a branch reaches `target`.
    pub fn emit_branch(&mut self, target: Expression, short: BranchForm, long: BranchForm) {
        self.note_line();
        self.add_fragment(Content::Branch {
            target,
            short,
            long,
        });
        self.sections
            .chunk()
            .bytes
            .extend_from_slice(&short.bytes[..short.length.into()]);
    }

    #[inline]
    fn add_fixup(&mut self, ahead: u8, patch: Patch, value: Expression) {
        let mut place = self.sections.place();
        place.offset += u32::from(ahead);
        self.sections.fixups.push(Fixup {
            place,
            patch,
            value,
            origin: self.source.origin(),
        });
    }

    pub(crate) fn add_fragment(&mut self, content: Content) {
        let origin = self.source.origin();
        let chunk = self.sections.chunk();
        chunk.fragments.push(Fragment {
            offset: chunk.size(),
            content,
            origin,
        });
    }

    /// Emits a value of up to eight bytes.
    #[inline]
    pub fn emit_value(&mut self, value: Expression, size: u8) -> Result<()> {
        let known = match (value.constant(), value.operator) {
            (Some(known), None) => known,
            (_, operator) => {
                let kind = match operator {
                    Some(operator) => operator.kind(size.into())?,
                    None => FixupKind::absolute(size).ok_or("no relocation has this size")?,
                };
                self.add_fixup(0, Patch::Field(kind), value);
                0
            }
        };
        if size < 8 && !matches!(known >> (8 * size), 0 | -1) {
            self.warn(format!("value {known:#x} truncated to {size} bytes"));
        }
        let bytes = self.data();
        bytes.extend_from_slice(&known.to_le_bytes());
        bytes.truncate(bytes.len() - usize::from(8 - size));
        Ok(())
    }

    /// Emits a value that the assembler itself has made, whose size is a usual one.
    pub(crate) fn put(&mut self, value: impl Into<Expression>, size: u8) {
        self.emit_value(value.into(), size)
            .expect("the size is a usual one");
    }

    pub(crate) fn emit_octaword(&mut self, number: WideNumber) -> Result<()> {
        let value = number
            .octaword()
            .ok_or("a value of 16 bytes must be known now")?;
        self.data().extend(value.to_le_bytes());
        Ok(())
    }

    pub(crate) fn repeat(&mut self, count: Expression, pattern: Pattern) -> Result<()> {
        self.note_data();
        let Some(count) = count.constant() else {
            self.add_fragment(Content::Repeat {
                count,
                filler: Filler::Pattern(pattern),
            });
            return Ok(());
        };
        let length = (count.max(0) as u64).saturating_mul(pattern.size.into());
        if length > MAX_SECTION_SIZE.saturating_sub(self.sections.chunk().size().into()) {
            return Err("the section is too large".into());
        }
        if length == 0 {
            return Ok(());
        }
        self.note_filler(Contents::Data);
        let takes_no_room =
            self.sections.section().header.kind == SectionKind::Zeros && pattern.bits == 0;
        let chunk = self.sections.chunk();
        if takes_no_room {
            chunk.reserved += length as u32;
        } else {
            pattern.write(&mut chunk.bytes, length as usize);
        }
        chunk.fill_ends.push(chunk.size());
        Ok(())
    }

    pub(crate) fn align(&mut self, alignment: u32, most: u32, pattern: Option<Pattern>) {
        if alignment == 1 {
            return;
        }
        let section = self.sections.section();
        section.alignment = section.alignment.max(alignment.into());
        let is_code = section.is_code();
        self.note_filler(if is_code {
            Contents::Code
        } else {
            Contents::Data
        });
        let pattern = match pattern {
            Some(pattern) if is_code && !self.keeps_fillers && self.is_no_operation(pattern) => {
                None
            }
            None if is_code => None,
            _ => Some(pattern.unwrap_or(Pattern::ZERO)),
        };
        self.add_fragment(Content::Padding {
            alignment,
            most,
            pattern,
            write_code: self.write_padding,
        });
    }

    /// Whether `pattern` is a no-operation of one byte. Code that asks for such padding gets longer
    /// no-operations instead.
    fn is_no_operation(&self, pattern: Pattern) -> bool {
        let mut shortest = Vec::new();
        (self.dialect.write_padding)(
            &mut shortest,
            self.dialect.architecture.instruction_alignment() as usize,
        );
        pattern.size == 1 && shortest == [pattern.bits as u8]
    }

    /// The first operand of an `.org` address. GNU as keeps only that if the address names a symbol
    /// that is not defined yet.
    fn first_operand(&mut self, address: Expression) -> Expression {
        let first = match self.as_operation(address) {
            Some((infix, operands)) => Self::operands_as_written(infix, operands)[0],
            None if address.addend == 0 => return address,
            None => Expression {
                addend: 0,
                ..address
            },
        };
        self.warn("a symbol is not defined yet; zero assumed for all but the first operand".into());
        first
    }

    pub(crate) fn advance_to(&mut self, to: Expression, filler: u64) -> Result<()> {
        let to = if self.mentions_undefined(to) {
            self.first_operand(to)
        } else {
            to
        };
        self.add_fragment(Content::Advance {
            to,
            pattern: Pattern {
                bits: filler,
                size: 1,
            },
        });
        Ok(())
    }
}
