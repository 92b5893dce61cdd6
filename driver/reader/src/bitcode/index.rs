//! The first pass over a file. It finds the module, reads the module's own records and notes where
//! its blocks lie.

use super::codes::{block, module as code};
use super::corrupt;
use super::global::GlobalRecord;
use super::record::{Record, bytes_of};
use super::stream::{Block, Extent, Item, SharedAbbreviations};
use crate::error::{Result, fail};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = &[0xde, 0xc0, 0x17, 0x0b];
/// The version of a module in which names lie in a table of strings, as they have since LLVM 5.
const VERSION: u64 = 2;

pub fn is_bitcode(source: &[u8]) -> bool {
    source.starts_with(MAGIC) || source.starts_with(WRAPPER_MAGIC)
}

/// Removes the wrapper, if there is one. Its third and fourth words are the offset and the length
/// of the bitcode.
fn unwrap(source: &[u8]) -> Result<&[u8]> {
    if !source.starts_with(WRAPPER_MAGIC) {
        return Ok(source);
    }
    let word =
        |index: usize| Some(u32::from_le_bytes(*source.get(4 * index..)?.first_chunk()?) as usize);
    match word(2)
        .zip(word(3))
        .and_then(|(start, length)| source.get(start..start + length))
    {
        Some(inner) if inner.starts_with(MAGIC) => Ok(inner),
        Some(_) => Err(corrupt(0, "the wrapper holds no bitcode")),
        None => fail!(
            0,
            "truncated bitcode: the file is shorter than its wrapper states"
        ),
    }
}

/// Returns the module's target triple, and reads no further than that.
pub fn guess_triple(source: &[u8]) -> Option<String> {
    let mut index = Index::default();
    // A fault after the triple is reported when the module is read.
    let _ = index.scan(source, |index| !index.triple.is_empty());
    String::from_utf8(index.triple)
        .ok()
        .filter(|triple| !triple.is_empty())
}

#[derive(Default)]
pub struct Index<'a> {
    pub bytes: &'a [u8],
    pub shared: SharedAbbreviations,
    pub strings: &'a [u8],
    pub source_name: Vec<u8>,
    pub triple: Vec<u8>,
    pub layout: Vec<u8>,
    pub assembly: Vec<u8>,
    pub sections: Vec<Vec<u8>>,
    pub comdats: Vec<GlobalRecord>,
    pub globals: Vec<GlobalRecord>,
    pub functions: Vec<Extent>,
    other_blocks: Vec<Extent>,
}

impl<'a> Index<'a> {
    /// Scans the file, and stops reading the module once `is_enough` returns true.
    pub fn scan(&mut self, source: &'a [u8], is_enough: impl Fn(&Self) -> bool) -> Result {
        self.bytes = unwrap(source)?;
        let mut file = Block::outermost(self.bytes);
        let mut record = Record::default();
        let mut module = None;
        let mut strings = None;
        // Some tools pad the file.
        while self.bytes[file.bits.offset()..]
            .iter()
            .any(|&byte| !matches!(byte, 0 | b'\n'))
        {
            let Item::Block(extent) = file.next(&mut record)? else {
                return Err(corrupt(record.offset(), "a record lies outside all blocks"));
            };
            match extent.id {
                block::MODULE if module.replace(extent).is_some() => {
                    fail!(
                        extent.start / 8,
                        "this bitcode holds several modules, as with -fsplit-lto-unit; rcc compiles one"
                    );
                }
                block::STRINGS => strings = Some(extent),
                _ => {}
            }
        }
        let Some(module) = module else {
            fail!(
                self.bytes.len(),
                "truncated bitcode: the file holds no module"
            )
        };
        self.scan_module(module, is_enough)?;
        let Some(strings) = strings else {
            fail!(
                self.bytes.len(),
                "truncated bitcode: the table of names is missing"
            )
        };
        let mut record = Record::default();
        Block::enter(self.bytes, &self.shared, strings).next_record(&mut record)?;
        self.strings = &self.bytes[record.blob];
        Ok(())
    }

    fn scan_module(&mut self, extent: Extent, is_enough: impl Fn(&Self) -> bool) -> Result {
        let mut module = Block::enter(self.bytes, &self.shared, extent);
        let mut record = Record::default();
        while !is_enough(self) {
            match module.next(&mut record)? {
                Item::Record => self.take_record(&record)?,
                Item::Block(extent) if extent.id == block::SHARED_ABBREVIATIONS => {
                    Block::enter(self.bytes, &self.shared, extent).read_shared(&mut self.shared)?;
                }
                Item::Block(extent) if extent.id == block::FUNCTION => self.functions.push(extent),
                Item::Block(extent) => self.other_blocks.push(extent),
                Item::End => break,
            }
        }
        Ok(())
    }

    fn take_record(&mut self, record: &Record) -> Result {
        match record.code {
            code::VERSION if record.get(0) != VERSION => {
                fail!(
                    record.offset(),
                    "this bitcode is too old or too new; rcc reads that of LLVM 15 to 22"
                );
            }
            code::TRIPLE => self.triple = bytes_of(&record.operands),
            code::DATA_LAYOUT => self.layout = bytes_of(&record.operands),
            code::ASSEMBLY => self.assembly = bytes_of(&record.operands),
            code::SOURCE_NAME => self.source_name = bytes_of(&record.operands),
            code::SECTION_NAME => self.sections.push(bytes_of(&record.operands)),
            code::COMDAT => self.comdats.push(GlobalRecord::new(record)),
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {
                self.globals.push(GlobalRecord::new(record))
            }
            _ => {}
        }
        Ok(())
    }

    /// Enters the block of a kind that a module may have only once.
    pub fn block(&self, id: u32) -> Result<Option<Block<'a>>> {
        let mut extents = self.other_blocks.iter().filter(|extent| extent.id == id);
        match (extents.next(), extents.next()) {
            (_, Some(second)) => Err(corrupt(
                second.start / 8,
                "a table of the module is repeated",
            )),
            (first, None) => {
                Ok(first.map(|&extent| Block::enter(self.bytes, &self.shared, extent)))
            }
        }
    }

    pub fn name(&self, record: &GlobalRecord) -> Result<&'a [u8]> {
        let name = self
            .strings
            .get(record.name.0..)
            .and_then(|rest| rest.get(..record.name.1));
        let name = name.filter(|name| memchr::memchr(0, name).is_none());
        name.ok_or_else(|| {
            corrupt(
                record.offset,
                "a name lies outside the table of names, or holds a zero byte",
            )
        })
    }
}
