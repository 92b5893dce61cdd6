//! Compressed debug sections, as the ELF specification defines them.

use object::elf;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::{Object, SectionFlags};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Zlib,
    Zstd,
}

/// The fastest of zlib's ten levels that searches properly for matches.
const ZLIB_LEVEL: u8 = 2;

impl Object<'_> {
    /// A section stays as it is unless it gets smaller. Relocations keep their offsets in the
    /// uncompressed contents.
    pub(crate) fn compress_debug_sections(&mut self) {
        let Some(compression) = self.compression else {
            return;
        };
        let word_bytes = self.architecture.address_bytes();
        for section in &mut self.sections {
            if !section.header.name.starts_with(b".debug_")
                || section.header.flags.contains(SectionFlags::ALLOCATED)
            {
                continue;
            }
            let (method, payload) = match compression {
                Compression::Zlib => (
                    elf::ELFCOMPRESS_ZLIB,
                    miniz_oxide::deflate::compress_to_vec_zlib(&section.bytes, ZLIB_LEVEL),
                ),
                Compression::Zstd => (
                    elf::ELFCOMPRESS_ZSTD,
                    compress_to_vec(&section.bytes[..], CompressionLevel::Fastest),
                ),
            };
            let mut bytes = Vec::new();
            for word in [method.into(), section.size, section.alignment] {
                bytes.extend(&word.to_le_bytes()[..word_bytes.into()]);
            }
            bytes.extend(payload);
            if bytes.len() < section.bytes.len() {
                section.size = bytes.len() as u64;
                section.alignment = word_bytes.into();
                section.bytes = bytes;
                section.header.flags |= SectionFlags::COMPRESSED;
            }
        }
    }
}
