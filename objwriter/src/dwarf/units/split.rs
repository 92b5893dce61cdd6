//! Split units. Each leaves a skeleton in the object, which holds what the linker must relocate and
//! names the file with the rest.

use std::hash::BuildHasher;
use std::ops::Range;

use gimli::constants::{self as dw};
use rustc_hash::FxBuildHasher;

use super::{Root, Unit, UnitWriter, push_header};
use crate::dwarf::abbreviations::Abbreviations;
use crate::dwarf::info::InfoWriter;
use crate::dwarf::record::List;
use crate::dwarf::tables::Section;
use crate::{Label, Object};

impl<'a> UnitWriter<'a> {
    /// Writes a split unit and its skeleton. Returns the skeleton's section and its range there.
    pub(super) fn write_split(
        &mut self,
        object: &mut Object,
        root: Root,
        unit: &Unit,
        ranges: Option<usize>,
    ) -> (Label, Range<usize>) {
        let is_standard = self.format.version >= 5;
        self.write_entries(0, dw::DW_UT_split_compile, root);

        let tag = if is_standard {
            dw::DW_TAG_skeleton_unit
        } else {
            dw::DW_TAG_compile_unit
        };
        let mut root = self.begin_root(tag, false, unit);
        self.describe_code(&mut root, ranges);
        let InfoWriter { info, tables, .. } = &mut self.entries;
        if !is_standard {
            root.offset(dw::DW_AT_GNU_addr_base, &tables.addresses, 0);
            if ranges.is_some() {
                root.offset(
                    dw::DW_AT_GNU_ranges_base,
                    &tables.lists[List::Ranges as usize].section,
                    0,
                );
            }
        }
        let mut skeleton = Section::new(object, "info", false);
        let mut shapes = Section::new(object, "abbrev", false);
        let mut abbreviations = Abbreviations::new(self.format.version, Vec::new());
        skeleton.table.push_with_length(|table| {
            push_header(table, self.format, dw::DW_UT_skeleton, &shapes);
            root.write(table, &mut abbreviations);
        });
        shapes.table.bytes = abbreviations.finish();

        // The identifier that pairs the halves is in the header in version 5, and the first
        // attribute in version 4. Both lie at these offsets.
        const IDENTIFIER: Range<usize> = 12..20;
        let identifier = FxBuildHasher
            .hash_one((&info.table.bytes, &tables.strings.table.bytes))
            .to_le_bytes();
        for half in [&mut skeleton, info] {
            half.table.bytes[IDENTIFIER].copy_from_slice(&identifier);
        }
        let place = (skeleton.label(), 0..skeleton.table.bytes.len());
        for section in [skeleton, shapes] {
            section.add_to(object);
        }
        place
    }
}
