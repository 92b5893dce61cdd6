//! Finds symbols by name.
//!
//! Nearly all names in a compiler's output are a short stem and a counter, such as `.LVL1234`, and
//! are used close to where they are defined. Indexing those by their counter keeps look-ups in the
//! cache, where hashing scatters them.

use rustc_hash::FxHashMap;

use crate::symbols::SymbolIndex;

/// Names with further stems, or with longer counters, go to the hash table. These limits bound the
/// memory at 256 MB.
const MAX_STEMS: usize = 32;
const MAX_DIGITS: usize = 6;

/// A word holds this many bytes, and a bit that marks where they start.
const MAX_STEM_BYTES: usize = 7;

#[derive(Default)]
pub struct NameTable<'a> {
    /// Each stem, packed into a word, with its symbols indexed by their counters.
    counted: Vec<(u64, Vec<Option<SymbolIndex>>)>,
    others: FxHashMap<&'a [u8], Option<SymbolIndex>>,
}

/// The stem and the counter of a name that has them. No two names give the same pair.
#[inline]
fn split(name: &[u8]) -> Option<(u64, usize)> {
    let rest = name.strip_prefix(b".L")?;
    let (stem, digits) = rest.split_at(rest.iter().position(u8::is_ascii_digit)?);
    if stem.len() > MAX_STEM_BYTES || digits.len() > MAX_DIGITS || matches!(digits, [b'0', _, ..]) {
        return None;
    }
    let counter = digits.iter().try_fold(0, |value, digit| {
        digit
            .is_ascii_digit()
            .then(|| 10 * value + usize::from(digit - b'0'))
    })?;
    Some((
        stem.iter()
            .fold(1, |packed, &byte| packed << 8 | u64::from(byte)),
        counter,
    ))
}

impl<'a> NameTable<'a> {
    /// The place where the symbol of this name is recorded. It holds None if there is no such
    /// symbol yet.
    #[inline]
    pub fn entry(&mut self, name: &'a [u8]) -> &mut Option<SymbolIndex> {
        let Some((stem, counter)) = split(name) else {
            return self.others.entry(name).or_default();
        };
        let position = self
            .counted
            .iter()
            .position(|(known, _)| *known == stem)
            .unwrap_or(self.counted.len());
        if position == MAX_STEMS {
            return self.others.entry(name).or_default();
        }
        if position == self.counted.len() {
            self.counted.push((stem, Vec::new()));
        }
        let symbols = &mut self.counted[position].1;
        if counter >= symbols.len() {
            symbols.resize(counter + 1, None);
        }
        &mut symbols[counter]
    }
}
