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

impl Compression {
    /// Gives ELF's number for the method, and the compressed bytes. The frame of this function has
    /// some 200 kB, which a caller would pay for in page faults even if it compressed nothing.
    #[inline(never)]
    fn apply(self, bytes: &[u8]) -> (u32, Vec<u8>) {
        match self {
            Self::Zlib => (
                elf::ELFCOMPRESS_ZLIB,
                miniz_oxide::deflate::compress_to_vec_zlib(bytes, ZLIB_LEVEL),
            ),
            Self::Zstd => (
                elf::ELFCOMPRESS_ZSTD,
                compress_to_vec(bytes, CompressionLevel::Fastest),
            ),
        }
    }
}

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
            let (method, payload) = compression.apply(&section.bytes);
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
