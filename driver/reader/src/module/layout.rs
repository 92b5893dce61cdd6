//! Sizes and alignments of scalars and vectors, as the data layout string states them.

use rcc_ir::{Segment, Type};

use super::SourceType;

/// The address spaces of `__ptr32`, which both targets have whatever the layout says.
const SHORT_POINTER_SPACES: [u64; 2] = [270, 271];

/// Each list pairs a width in bits with an alignment in bytes, in order of width.
#[derive(Clone, Debug)]
pub struct DataLayout {
    integers: Vec<(u32, u64)>,
    floats: Vec<(u32, u64)>,
    vectors: Vec<(u32, u64)>,
    /// The address spaces whose pointers have another size or alignment than 64 bits.
    odd_spaces: Vec<u64>,
}

impl Default for DataLayout {
    /// The layout that 64-bit Linux systems agree on. Floats and vectors have their natural
    /// alignment.
    fn default() -> Self {
        Self {
            integers: vec![(8, 1), (16, 2), (32, 4), (64, 8), (128, 16)],
            floats: Vec::new(),
            vectors: Vec::new(),
            odd_spaces: SHORT_POINTER_SPACES.into(),
        }
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self::default();
        if !text.is_empty() {
            // These are LLVM's defaults for what a layout string does not state. x86-64 modules
            // before LLVM 18 rely on them for `i128`.
            layout.integers = vec![(8, 1), (16, 2), (32, 4), (64, 4)];
        }
        for entry in text.split('-').filter(|entry| !entry.is_empty()) {
            layout
                .apply(entry)
                .map_err(|problem| format!("data layout entry `{entry}` {problem}"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, entry: &str) -> Result<(), &'static str> {
        let mut letters = entry.chars();
        let letter = letters.next();
        let mut fields = letters.as_str().split(':').map(|it| {
            if it.is_empty() {
                Ok(0)
            } else {
                it.parse::<u32>()
            }
        });
        let first = fields.next().and_then(Result::ok);
        let second = fields.next().and_then(Result::ok);
        let list = match letter {
            Some('E') => return Err("asks for big-endian data, which is not supported"),
            Some('p') if second != Some(64) || fields.any(|it| it != Ok(64)) => {
                if first == Some(0) {
                    return Err(
                        "asks for pointers whose size or alignment is not 64 bits, which are not supported",
                    );
                }
                self.odd_spaces.extend(first.map(u64::from));
                return Ok(());
            }
            Some('S') if first > Some(128) => {
                return Err("raises the alignment of the stack, which is not supported");
            }
            Some('A' | 'P' | 'G') if first != Some(0) => {
                return Err("asks for a default address space, which is not supported");
            }
            Some('a') if second > Some(8) => {
                return Err("raises the alignment of aggregates, which is not supported");
            }
            Some('e' | 'p' | 'A' | 'P' | 'G' | 'a' | 'm' | 'n' | 's' | 'S' | 'F') => return Ok(()),
            Some('i') => &mut self.integers,
            Some('f') => &mut self.floats,
            Some('v') => &mut self.vectors,
            _ => return Err("is unknown"),
        };
        let (Some(width), Some(bits @ 8..=0x8000)) =
            (first, second.filter(|bits| bits.is_power_of_two()))
        else {
            return Err("is malformed");
        };
        list.retain(|&(other, _)| other != width);
        list.insert(
            list.partition_point(|&(other, _)| other < width),
            (width, u64::from(bits / 8)),
        );
        Ok(())
    }

    /// The type of the pointers into an address space.
    pub fn pointer_type(&self, space: u64) -> Result<SourceType, String> {
        Ok(match space {
            _ if self.odd_spaces.contains(&space) => {
                return Err(format!(
                    "address space {space} is not supported, since its pointers do not have 64 bits"
                ));
            }
            _ if space == Segment::Gs as u64 => SourceType::GsPointer(Type::POINTER),
            _ if space == Segment::Fs as u64 => SourceType::FsPointer(Type::POINTER),
            _ => SourceType::POINTER,
        })
    }

    /// Refuses an address space that cannot hold code or the stack.
    pub fn check_flat(&self, space: u64) -> Result<(), String> {
        if space == 0 || self.pointer_type(space)? == SourceType::POINTER {
            Ok(())
        } else {
            Err(format!(
                "address space {space} cannot hold code or the stack"
            ))
        }
    }

    pub fn alignment(&self, ty: Type) -> u64 {
        let stated = if ty.is_integer() && !ty.is_vector() {
            self.integers
                .iter()
                .find(|(width, _)| *width >= ty.bits())
                .or(self.integers.last())
        } else {
            let list = if ty.is_vector() {
                &self.vectors
            } else {
                &self.floats
            };
            list.iter().find(|(width, _)| *width == ty.bits())
        };
        stated.map_or(
            u64::from(ty.bytes()).next_power_of_two(),
            |&(_, alignment)| alignment,
        )
    }

    /// The distance between two elements of an array.
    pub fn size(&self, ty: Type) -> u64 {
        let mask = self.alignment(ty) - 1;
        (u64::from(ty.bytes()) + mask) & !mask
    }
}
