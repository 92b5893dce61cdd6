//! The names of system registers and operations, which `tables/keywords/` lists.

use std::fmt::{self, Write};

use rcc_assembler::ExtensionSet;

use super::table::*;

const MAX_NAME_BYTES: usize = 20;

/// The widths of op0, op1, CRn, CRm and op2.
const FIELD_BITS: [u32; 5] = [2, 3, 4, 4, 3];

/// It holds no pointer, so the tables cost nothing when the program starts.
#[derive(Debug)]
pub struct Keyword {
    /// Zeros follow the name.
    name: [u8; MAX_NAME_BYTES],
    pub value: u16,
    pub requirement: u8,
}

impl Keyword {
    /// `value` lists the last few of the fields op0, op1, CRn, CRm and op2, with points between
    /// them. A field is decimal, or binary after a `b`. There the letters from `A` up stand for the
    /// bits of `number`, from the lowest.
    pub(super) const fn new(name: &str, value: &str, number: u16, requirement: u8) -> Self {
        let mut text = value.as_bytes();
        let mut fields = [0; FIELD_BITS.len()];
        let mut radix = 10;
        while let [byte, rest @ ..] = text {
            let [.., last] = &mut fields;
            match *byte {
                b'0'..=b'9' => *last = *last * radix + (*byte - b'0') as u16,
                b'A'..=b'E' => *last = *last * radix + (number >> (*byte - b'A') & 1),
                b'b' => radix = 2,
                b'.' => {
                    fields = [fields[1], fields[2], fields[3], fields[4], 0];
                    radix = 10;
                }
                _ => panic!("a keyword's value is malformed"),
            }
            text = rest;
        }
        Self {
            name: padded(name.as_bytes()).expect("a keyword is too long"),
            value: pack(fields),
            requirement,
        }
    }

    pub fn name(&self) -> &str {
        let name = str::from_utf8(&self.name).expect("the tables are text");
        name.trim_end_matches('\0')
    }
}

const fn padded(name: &[u8]) -> Option<[u8; MAX_NAME_BYTES]> {
    let mut bytes = [0; MAX_NAME_BYTES];
    let Some((start, _)) = bytes.split_at_mut_checked(name.len()) else {
        return None;
    };
    start.copy_from_slice(name);
    Some(bytes)
}

const fn pack([op0, op1, n, m, op2]: [u16; 5]) -> u16 {
    op0 << 14 | op1 << 11 | n << 7 | m << 3 | op2
}

/// A register that is written as `s3_3_c14_c0_2`.
fn numbered_register(name: &[u8]) -> Option<u16> {
    let mut parts = str::from_utf8(name).ok()?.split('_');
    let mut fields = [0; FIELD_BITS.len()];
    let letters = ["s", "", "c", "c", ""];
    for ((field, letter), bits) in fields.iter_mut().zip(letters).zip(FIELD_BITS) {
        let number = parts.next()?.strip_prefix(letter)?.parse().ok();
        *field = number.filter(|number: &u16| number >> bits == 0)?;
    }
    parts.next().is_none().then(|| pack(fields))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    Barrier,
    Prefetch,
    Control,
    DataCache,
    Translation,
    /// The operations of `tlbi` without a register.
    WholeInvalidation,
    Invalidation,
    /// The fields of the processor's state that take one bit.
    StateBit,
    /// Those that take four.
    StateMask,
    ReadableRegister,
    WritableRegister,
    ReadOnlyRegister,
    WriteOnlyRegister,
}

impl Names {
    fn tables(self) -> [&'static [Keyword]; 2] {
        let only = match self {
            Self::ReadableRegister => return [REGISTER_KEYWORDS, READ_ONLY_KEYWORDS],
            Self::WritableRegister => return [REGISTER_KEYWORDS, WRITE_ONLY_KEYWORDS],
            Self::Barrier => BARRIER_KEYWORDS,
            Self::Prefetch => PREFETCH_KEYWORDS,
            Self::Control => CONTROL_KEYWORDS,
            Self::DataCache => DATA_CACHE_KEYWORDS,
            Self::Translation => TRANSLATION_KEYWORDS,
            Self::WholeInvalidation => WHOLE_INVALIDATION_KEYWORDS,
            Self::Invalidation => INVALIDATION_KEYWORDS,
            Self::StateBit => STATE_BIT_KEYWORDS,
            Self::StateMask => STATE_MASK_KEYWORDS,
            Self::ReadOnlyRegister => READ_ONLY_KEYWORDS,
            Self::WriteOnlyRegister => WRITE_ONLY_KEYWORDS,
        };
        [only, &[]]
    }

    pub fn keywords(self) -> impl Iterator<Item = &'static Keyword> {
        self.tables().into_iter().flatten()
    }

    fn is_register(self) -> bool {
        use Names::*;
        matches!(
            self,
            ReadableRegister | WritableRegister | ReadOnlyRegister | WriteOnlyRegister
        )
    }

    /// How many values, from zero, may be written as plain numbers.
    pub(crate) fn numbers(self) -> i64 {
        match self {
            Self::Barrier => 16,
            Self::Prefetch => 32,
            _ => 0,
        }
    }

    pub(crate) fn find(self, name: &[u8]) -> Option<&'static Keyword> {
        let name = padded(name)?;
        self.tables().into_iter().find_map(|table| {
            let position = table.binary_search_by(|keyword| keyword.name.cmp(&name));
            position.ok().map(|position| &table[position])
        })
    }

    pub(crate) fn value(self, name: &[u8]) -> Option<i64> {
        let named = self.find(name).map(|keyword| keyword.value);
        let numbered = || numbered_register(name).filter(|_| self.is_register());
        named.or_else(numbered).map(i64::from)
    }

    /// A register that needs an extension is written by its number, which any assembler takes.
    pub(crate) fn write(self, value: i64, text: &mut String) -> fmt::Result {
        let is_usable = |keyword: &&Keyword| {
            i64::from(keyword.value) == value
                && (!self.is_register()
                    || extensions::TABLE.required(keyword.requirement) == ExtensionSet::default())
        };
        match self.keywords().find(is_usable) {
            Some(keyword) => text.write_str(keyword.name()),
            None if self.numbers() > 0 => write!(text, "#{value}"),
            None => {
                let [op0, op1, n, m] = [
                    value >> 14,
                    value >> 11 & 7,
                    value >> 7 & 15,
                    value >> 3 & 15,
                ];
                write!(text, "s{op0}_{op1}_c{n}_c{m}_{}", value & 7)
            }
        }
    }
}
