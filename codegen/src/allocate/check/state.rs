//! What the checker knows at one point: which symbols each register and slot holds.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::machine::{Place, Register, Virtual};

/// A value of the original code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// The value that the operand at this position in the pool defines.
    Defined(usize),
    Phi(Virtual),
    /// What this register holds on entry to the function, or to a landing pad.
    Parameter(Register),
    /// Whatever a register holds that is never allocated.
    Unallocated(Register),
    Undefined,
}

/// The low bytes of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub symbol: Symbol,
    pub bytes: u8,
}

/// Stands for all the bytes of a symbol, however many it has.
const ALL_BYTES: u8 = u8::MAX;

impl Part {
    pub fn whole(symbol: Symbol) -> Self {
        Self {
            symbol,
            bytes: ALL_BYTES,
        }
    }

    pub fn at_most(self, bytes: u8) -> Self {
        Self {
            bytes: self.bytes.min(bytes),
            ..self
        }
    }
}

/// One place holds several symbols if a phi has the value of its argument.
type Parts = SmallVec<[Part; 2]>;

#[derive(Clone, Default, PartialEq)]
pub struct State {
    places: FxHashMap<Place, Parts>,
    /// Phis that are undefined on every path so far, and which any place therefore holds.
    arbitrary: FxHashSet<Symbol>,
}

impl State {
    pub fn define(&mut self, place: Place, symbol: Symbol) {
        self.places.insert(place, smallvec![Part::whole(symbol)]);
    }

    pub fn destroy(&mut self, place: Place) {
        self.places.remove(&place);
    }

    /// Gives `to` the low `bytes` of what `from` holds. The two may be the same place.
    pub fn copy(&mut self, to: Place, from: Place, bytes: u8) {
        let parts = self.places.get(&from).into_iter().flatten();
        let copied = parts.map(|part| part.at_most(bytes)).collect();
        self.places.insert(to, copied);
    }

    pub fn holds(&self, place: Place, wanted: Part) -> bool {
        self.bytes_held(place, wanted.symbol)
            .is_some_and(|bytes| bytes >= wanted.bytes)
    }

    fn bytes_held(&self, place: Place, symbol: Symbol) -> Option<u8> {
        let is_itself =
            matches!((place, symbol), (Place::Register(a), Symbol::Unallocated(b)) if a == b);
        if is_itself || self.is_arbitrary(symbol) {
            return Some(ALL_BYTES);
        }
        let mut parts = self.places.get(&place)?.iter();
        parts
            .find(|part| part.symbol == symbol)
            .map(|part| part.bytes)
    }

    fn is_arbitrary(&self, symbol: Symbol) -> bool {
        symbol == Symbol::Undefined || self.arbitrary.contains(&symbol)
    }

    /// Keeps what also holds in `other`. Returns whether anything changed.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        self.places.retain(|&place, parts| {
            parts.retain(|part| {
                let held = other.bytes_held(place, part.symbol);
                has_changed |= held.is_none_or(|bytes| bytes < part.bytes);
                held.inspect(|&bytes| *part = part.at_most(bytes)).is_some()
            });
            !parts.is_empty()
        });
        if self.arbitrary.is_subset(&other.arbitrary) {
            return has_changed;
        }
        // A phi that was arbitrary here is now wherever the other path has it.
        for (&place, parts) in &other.places {
            for &part in parts
                .iter()
                .filter(|part| self.arbitrary.contains(&part.symbol))
            {
                self.places.entry(place).or_default().push(part);
            }
        }
        self.arbitrary
            .retain(|symbol| other.arbitrary.contains(symbol));
        true
    }

    /// Defines some phis at once, each by its argument. Whatever holds an argument then holds its
    /// phi too, and no place holds a phi's earlier value.
    pub fn define_phis(&mut self, phis: &[(Symbol, Part)]) {
        if phis.is_empty() {
            return;
        }
        let is_redefined = |symbol: Symbol| phis.iter().any(|&(phi, _)| phi == symbol);
        let undefined = phis
            .iter()
            .filter(|(_, argument)| self.is_arbitrary(argument.symbol));
        let undefined: Vec<_> = undefined.map(|&(phi, _)| phi).collect();
        self.arbitrary.retain(|&symbol| !is_redefined(symbol));
        self.arbitrary.extend(undefined);
        for parts in self.places.values_mut() {
            let inherit = |&(phi, argument): &(Symbol, Part)| {
                let held = parts
                    .iter()
                    .find(|part| part.symbol == argument.symbol)?
                    .bytes;
                let bytes = if held >= argument.bytes {
                    ALL_BYTES
                } else {
                    held
                };
                Some(Part { symbol: phi, bytes })
            };
            let inherited: Parts = phis.iter().filter_map(inherit).collect();
            parts.retain(|part| !is_redefined(part.symbol));
            parts.extend(inherited);
        }
    }
}
