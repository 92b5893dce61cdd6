//! Adds a compile unit to a source that has a line table but no `.debug_info`. Debuggers find the
//! line table only through a unit.
//!
//! The sections are written as if the source had them, so their sizes and addresses are ordinary
//! expressions.

use gimli::constants as dw;
use rcc_objwriter::leb128::push_unsigned;

use crate::symbols::State;
use crate::{Assembler, Expression, Infix};

/// The code of the only abbreviation.
const UNIT_ABBREVIATION: u8 = 1;

/// The start of a section of code, and its end.
type Extent = (Expression, Expression);

impl Assembler<'_> {
    pub(super) fn needs_line_table(&self) -> bool {
        !self.lines.rows.is_empty()
            || self.lines.is_explicit && !self.sections.has_contents(b".debug_line")
    }

    pub(super) fn add_debug_sections(&mut self) {
        if self.lines.rows.is_empty() && !self.sections.has_contents(b".debug_info")
            || !self.needs_line_table()
        {
            return;
        }
        let line_table = self.start_in(".debug_line");
        if !self.sections.has_contents(b".debug_info") {
            let extents = self.code_extents();
            let unit = self.write_unit(line_table, &extents);
            self.write_address_index(unit, &extents);
        }
    }

    fn start_in(&mut self, section: &'static str) -> Expression {
        self.sections.switch_to_named(section, 0);
        self.here()
    }

    fn code_extents(&mut self) -> Vec<Extent> {
        let mut sections: Vec<_> = self
            .lines
            .rows
            .iter()
            .map(|row| self.sections.chunks[row.place.chunk as usize].section)
            .collect();
        sections.sort_unstable();
        sections.dedup();
        sections.into_iter().map(|it| self.extent_of(it)).collect()
    }

    /// The start and the end of a section, which becomes the current one.
    pub(crate) fn extent_of(&mut self, section: usize) -> Extent {
        let [start, end] = [i64::MIN, i64::MAX].map(|subsection| {
            self.sections.switch(section, subsection);
            self.here()
        });
        (start, end)
    }

    fn end_address_pairs(&mut self) {
        self.put(0, self.address_size());
        self.put(0, self.address_size());
    }

    fn put_distance(&mut self, (start, end): Extent, size: u8) {
        let distance = self.combine(Infix::Subtract, end, start);
        self.put(distance, size);
    }

    /// Writes a 32-bit length, and then what it measures.
    fn with_length(&mut self, contents: impl FnOnce(&mut Self)) {
        let start = self.here().plus(4);
        let end = self.symbols.add(b"", State::Undefined);
        self.put_distance((start, end.into()), 4);
        contents(self);
        self.symbols[end].state = State::Label(self.sections.place());
    }

    fn write_ranges(&mut self, extents: &[Extent]) -> Expression {
        let address_size = self.address_size();
        if self.dwarf_version() < 5 {
            let list = self.start_in(".debug_ranges");
            for address in extents.iter().flat_map(|&(start, end)| [start, end]) {
                self.put(address, address_size);
            }
            self.end_address_pairs();
            return list;
        }
        let header = [5, 0, address_size, 0, 0, 0, 0, 0];
        let list = self
            .start_in(".debug_rnglists")
            .plus(4 + header.len() as i64);
        self.with_length(|this| {
            this.data().extend(header);
            for &(start, end) in extents {
                this.data().push(dw::DW_RLE_start_end.0);
                for address in [start, end] {
                    this.put(address, address_size);
                }
            }
            this.data().push(dw::DW_RLE_end_of_list.0);
        });
        list
    }

    fn write_abbreviation(&mut self, has_ranges: bool) -> Expression {
        let offset = if self.dwarf_version() >= 4 {
            dw::DW_FORM_sec_offset
        } else {
            dw::DW_FORM_data4
        };
        let attributes = [
            (dw::DW_AT_stmt_list, offset),
            (dw::DW_AT_low_pc, dw::DW_FORM_addr),
            if has_ranges {
                (dw::DW_AT_ranges, offset)
            } else {
                (dw::DW_AT_high_pc, dw::DW_FORM_addr)
            },
            (dw::DW_AT_name, dw::DW_FORM_string),
            (dw::DW_AT_comp_dir, dw::DW_FORM_string),
            (dw::DW_AT_producer, dw::DW_FORM_string),
            (dw::DW_AT_language, dw::DW_FORM_data2),
        ];
        let start = self.start_in(".debug_abbrev");
        let bytes = self.data();
        bytes.extend([
            UNIT_ABBREVIATION,
            dw::DW_TAG_compile_unit.0 as u8,
            dw::DW_CHILDREN_no.0,
        ]);
        for code in attributes.iter().flat_map(|(name, form)| [name.0, form.0]) {
            push_unsigned(bytes, code.into());
        }
        bytes.extend([0; 3]);
        start
    }

    fn write_unit(&mut self, line_table: Expression, extents: &[Extent]) -> Expression {
        let address_size = self.address_size();
        let ranges = (extents.len() > 1).then(|| self.write_ranges(extents));
        let abbreviations = self.write_abbreviation(ranges.is_some());
        let version = self.dwarf_version();
        let name = self.mapped_path(
            self.lines
                .files
                .iter()
                .flatten()
                .next()
                .map_or(b"", |file| file.name),
        );
        let strings = [
            &name[..],
            &self.compilation_folder(),
            concat!("rcc ", env!("CARGO_PKG_VERSION"), "\0").as_bytes(),
        ]
        .concat();
        let unit = self.start_in(".debug_info");
        self.with_length(|this| {
            this.put(i64::from(version), 2);
            if version >= 5 {
                this.data().extend([dw::DW_UT_compile.0, address_size]);
                this.put(abbreviations, 4);
            } else {
                this.put(abbreviations, 4);
                this.data().push(address_size);
            }
            this.data().push(UNIT_ABBREVIATION);
            this.put(line_table, 4);
            if let Some(list) = ranges {
                this.put(0, address_size);
                this.put(list, 4);
            } else {
                let (start, end) = extents[0];
                this.put(start, address_size);
                this.put(end, address_size);
            }
            this.data().extend(strings);
            this.put(i64::from(dw::DW_LANG_Mips_Assembler.0), 2);
        });
        unit
    }

    fn write_address_index(&mut self, unit: Expression, extents: &[Extent]) {
        let address_size = self.address_size();
        self.start_in(".debug_aranges");
        let pair_size = 2 * u32::from(address_size);
        self.align(pair_size, pair_size - 1, None);
        self.with_length(|this| {
            this.put(2, 2);
            this.put(unit, 4);
            this.data().extend([address_size, 0, 0, 0, 0, 0]);
            for &extent in extents {
                this.put(extent.0, address_size);
                this.put_distance(extent, address_size);
            }
            this.end_address_pairs();
        });
    }
}
