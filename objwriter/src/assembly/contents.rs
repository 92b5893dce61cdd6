//! Writes the contents of sections as text: listings of code, data and fixups.

use std::fmt::{self, Write};

use super::{CodeLabel, Printer};
use crate::Listing;
use crate::model::{Extent, Section};
use crate::{Binding, Fixup, FixupKind, Label, SymbolId};

const BYTES_PER_LINE: usize = 64;

/// A run of zeros that is at least this long is written as `.zero`.
const MIN_ZERO_RUN: usize = 8;

impl Printer<'_> {
    pub(super) fn write_atom(&mut self, section: &Section, extent: &Extent) -> fmt::Result {
        if extent.alignment > 1 {
            writeln!(self.text, "\t.p2align\t{}", extent.alignment.ilog2())?;
        }
        let Some(symbol) = extent.symbol else {
            return self.write_data(section, extent);
        };
        self.write_attributes(symbol);
        self.write_symbol("", symbol, ":\n");
        match &extent.listing {
            Some(listing) => self.write_listing(symbol, listing)?,
            None => self.write_data(section, extent)?,
        }
        if self.object.symbol(symbol).binding != Binding::Temporary {
            self.write_symbol("\t.size\t", symbol, ", .-");
            self.write_symbol("", symbol, "\n");
        }
        Ok(())
    }

    fn write_listing(&mut self, function: SymbolId, listing: &Listing) -> fmt::Result {
        let mut next = self
            .code_labels
            .partition_point(|label| label.function < function);
        let mut written = 0;
        for &(offset, position) in &listing.marks {
            while let Some(&label) = self.code_labels.get(next)
                && label.function == function
                && label.offset <= offset
            {
                self.text.push_str(&listing.text[written..position]);
                self.write_label(
                    label
                        .name
                        .map_or(Label::Code(function, label.offset), Label::Symbol),
                )?;
                self.text.push_str(if label.offset + 1 == offset {
                    " = .-1\n"
                } else {
                    ":\n"
                });
                written = position;
                next += 1;
            }
        }
        self.text.write_str(&listing.text[written..])
    }

    fn write_data(&mut self, section: &Section, extent: &Extent) -> fmt::Result {
        if section.bytes.is_empty() {
            return self.write_zeros(extent.end - extent.start);
        }
        let first = section
            .fixups
            .partition_point(|fixup| fixup.offset < extent.start);
        let mut written = extent.start as usize;
        for fixup in section.fixups[first..]
            .iter()
            .take_while(|fixup| fixup.offset < extent.end)
        {
            self.write_bytes(&section.bytes[written..fixup.offset as usize])?;
            self.write_fixup(fixup)?;
            written = fixup.offset as usize + fixup.kind.size();
        }
        if let Some(table) = extent.symbol {
            let mut next = self
                .code_labels
                .partition_point(|label| label.function < table);
            while let Some(&CodeLabel { offset, .. }) =
                self.code_labels.get(next).filter(|it| it.function == table)
            {
                let position = extent.start as usize + offset as usize;
                self.write_bytes(&section.bytes[written..position])?;
                self.write_label(Label::Code(table, offset))?;
                self.text.push_str(":\n");
                written = position;
                next += 1;
            }
        }
        self.write_bytes(&section.bytes[written..extent.end as usize])
    }

    /// Writes a LEB128 number of a fixed size, byte by byte. `.uleb128` would pick its own size,
    /// but later offsets depend on this one.
    fn write_padded(&mut self, target: Label, minus: Label, size: u8) -> fmt::Result {
        for position in 0..size {
            self.text
                .push_str(if position == 0 { "\t.byte\t((" } else { ",((" });
            self.write_label(target)?;
            self.text.push('-');
            self.write_label(minus)?;
            write!(
                self.text,
                ")>>{}){}",
                7 * position,
                if position + 1 < size {
                    "&127|128"
                } else {
                    "\n"
                }
            )?;
        }
        Ok(())
    }

    fn write_fixup(&mut self, fixup: &Fixup) -> fmt::Result {
        if let (FixupKind::PaddedLeb128 { size }, Some(minus)) = (fixup.kind, fixup.minus) {
            return self.write_padded(fixup.target, minus, size);
        }
        if let Some(name) = fixup.kind.spelling() {
            write!(self.text, "\t.reloc\t., {name}, ")?;
            self.write_label(fixup.target)?;
            self.end_with_addend(fixup.addend)?;
            return self.write_zeros(fixup.kind.size() as u64);
        }
        self.text.push_str(match fixup.kind.size() {
            1 => "\t.byte\t",
            2 => "\t.short\t",
            4 => "\t.long\t",
            _ => "\t.quad\t",
        });
        self.write_label(fixup.target)?;
        self.text.push_str(fixup.kind.suffix());
        if let Some(minus) = fixup.minus {
            self.text.push('-');
            self.write_label(minus)?;
        } else if fixup.kind.is_distance() {
            self.text.push_str("-.");
        }
        self.end_with_addend(fixup.addend)
    }

    fn write_zeros(&mut self, count: u64) -> fmt::Result {
        if count == 0 {
            Ok(())
        } else {
            writeln!(self.text, "\t.zero\t{count}")
        }
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) -> fmt::Result {
        while !bytes.is_empty() {
            let mut length = bytes.iter().take_while(|&&byte| byte == 0).count();
            if length >= bytes.len().min(MIN_ZERO_RUN) {
                self.write_zeros(length as u64)?;
            } else {
                length = bytes.len().min(BYTES_PER_LINE);
                self.write_string_directive(".ascii", &bytes[..length]);
            }
            bytes = &bytes[length..];
        }
        Ok(())
    }
}
