//! The notes and attributes that describe a whole object.

use std::collections::BTreeMap;

use rcc_objwriter::leb128::push_unsigned;
use rcc_objwriter::{Architecture, SectionFlags, SectionKind};

use crate::sections::Section;
use crate::{Assembler, Cursor, Result};

const NT_VERSION: u32 = 1;
const NT_GNU_BUILD_ATTRIBUTE_OPEN: u32 = 0x100;
const SHT_GNU_ATTRIBUTES: u32 = 0x6fff_fff5;

const BUILD_NOTES: &[u8] = b".gnu.build.attributes";
/// The name of a build note which says that an assembler made the code, and that the notes follow
/// version 3 of their specification.
const MADE_BY_ASSEMBLER: &[u8] = b"GA$\x013a1";

/// The only attribute that has both a number and a string. Otherwise odd tags have a string.
const COMPATIBILITY_TAG: u32 = 32;

/// The encoded value of each tag that `.gnu_attribute` has set.
pub type Attributes = BTreeMap<u32, Vec<u8>>;

impl<'a> Assembler<'a> {
    /// Starts a note in `section`. The caller appends its description.
    fn begin_note(&mut self, section: &'a [u8], name: &[u8], description_bytes: u32, kind: u32) {
        let section = self.sections.find(Section::new(section));
        self.sections.switch(section, 0);
        let section = self.sections.section();
        section.header.kind = SectionKind::Note;
        section.alignment = section.alignment.max(4);
        let header = [name.len() as u32 + 1, description_bytes, kind];
        let bytes = self.data();
        bytes.extend(header.into_iter().flat_map(u32::to_le_bytes));
        bytes.extend(name.iter().chain(&[0]));
        if !bytes.len().is_multiple_of(4) {
            self.align(4, 3, None);
        }
    }

    pub(super) fn version_note(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = self.string(cursor)?;
        let resumed = (self.sections.current, self.sections.previous);
        self.begin_note(b".note", name, 0, NT_VERSION);
        (self.sections.current, self.sections.previous) = resumed;
        Ok(())
    }

    /// Gives each section of code that the linker always keeps a build note, unless the source has
    /// notes of its own.
    pub(crate) fn add_missing_build_notes(&mut self) {
        if self.sections.all.iter().any(|it| it.name == BUILD_NOTES) {
            return;
        }
        let address_size = self.address_size();
        for index in 0..self.sections.all.len() {
            let section = &self.sections.all[index];
            let is_optional = section.group.is_some() || section.name.starts_with(b".gnu.linkonce");
            if is_optional || !section.header.flags.contains(SectionFlags::EXECUTABLE) {
                continue;
            }
            let (start, end) = self.extent_of(index);
            let size = 2 * u32::from(address_size);
            self.begin_note(
                BUILD_NOTES,
                MADE_BY_ASSEMBLER,
                size,
                NT_GNU_BUILD_ATTRIBUTE_OPEN,
            );
            self.put(start, address_size);
            self.put(end, address_size);
        }
    }

    pub(super) fn gnu_attribute(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let tag = u32::try_from(self.constant(cursor)?).map_err(|_| "the tag is out of range")?;
        let mut value = Vec::new();
        if tag.is_multiple_of(2) {
            cursor.expect(b',')?;
            push_unsigned(&mut value, u64::from(self.constant(cursor)? as u32));
        }
        if !tag.is_multiple_of(2) || tag == COMPATIBILITY_TAG {
            cursor.expect(b',')?;
            value.extend(self.string(cursor)?.iter().chain(&[0]));
        }
        self.attributes.insert(tag, value);
        Ok(())
    }

    /// Writes the attributes that differ from their default, which is zero or empty.
    pub(crate) fn add_attributes(&mut self) {
        const FORMAT: u8 = b'A';
        const VENDOR: &[u8] = b"gnu\0";
        const WHOLE_FILE: u8 = 1;
        let mut list = Vec::new();
        for (&tag, value) in &self.attributes {
            if value.iter().any(|&byte| byte != 0) {
                push_unsigned(&mut list, tag.into());
                list.extend(value);
            }
        }
        if list.is_empty() {
            return;
        }
        // Each length counts itself, and the inner one also counts the tag before it.
        let inner_length = list.len() as i64 + 5;
        let name = match self.dialect.architecture {
            Architecture::AArch64 => ".ARM.attributes",
            _ => ".gnu.attributes",
        };
        self.sections.switch_to_named(name, 0);
        self.sections.section().header.kind = SectionKind::Other(SHT_GNU_ATTRIBUTES);
        self.data().push(FORMAT);
        self.put(4 + VENDOR.len() as i64 + inner_length, 4);
        self.data().extend(VENDOR.iter().chain(&[WHOLE_FILE]));
        self.put(inner_length, 4);
        self.data().extend(list);
    }
}
