//! What memory is known to hold at one point.
//!
//! Two places differ if they lie apart from one base, or in different objects, or if one is in a
//! slot and the other is reached from a parameter. Pointers are integers here, so an address with a
//! variable offset may be that of anything.

use rcc_ir::{Function, Module, Opcode, SlotId, SymbolId, SymbolKind, Value};
use smallvec::SmallVec;

/// The oldest cell is forgotten when there are more.
const MAX_CELLS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Slot(SlotId),
    /// A variable that has no other name.
    Variable(SymbolId),
    Symbol(SymbolId),
    Parameter(Value),
    Value(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    base: Base,
    offset: i64,
    bytes: u64,
}

impl Place {
    pub fn new(function: &Function, module: &Module, address: Value, bytes: u64) -> Self {
        let sum = function.split_constant(address, Opcode::Add);
        let (value, mut offset) = sum.unwrap_or((address, 0));
        let node = &function.nodes[value];
        let base = match node.opcode {
            Opcode::SlotAddress => Base::Slot(node.slot()),
            Opcode::SymbolAddress => {
                let symbol = &module.symbols[node.symbol()];
                match symbol.kind == SymbolKind::Variable && module.has_final_definition(symbol) {
                    true => Base::Variable(node.symbol()),
                    false => Base::Symbol(node.symbol()),
                }
            }
            Opcode::Parameter => Base::Parameter(value),
            _ => Base::Value(value),
        };
        if matches!(node.opcode, Opcode::SlotAddress | Opcode::SymbolAddress) {
            offset = offset.wrapping_add(node.immediate());
        }
        Self {
            base,
            offset,
            bytes,
        }
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        use Base::*;
        let starts_in =
            |it: &Self, host: &Self| (it.offset.wrapping_sub(host.offset) as u64) < host.bytes;
        match (self.base, other.base) {
            (first, second) if first == second => starts_in(self, other) || starts_in(other, self),
            (Value(_), _) | (_, Value(_)) => true,
            (Slot(_), _) | (_, Slot(_)) | (Variable(_), Variable(_)) => false,
            _ => true,
        }
    }
}

/// Places with the values that they hold.
#[derive(Clone, Default)]
pub struct Memory(SmallVec<[(Place, Value); 4]>);

impl Memory {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn content(&self, place: &Place) -> Option<Value> {
        Some(self.0.iter().rfind(|cell| cell.0 == *place)?.1)
    }

    /// A value that covers `place`, and how far into it that starts.
    pub fn surrounding(&self, place: &Place) -> Option<(Value, u64)> {
        self.0.iter().rev().find_map(|(host, value)| {
            let skipped = place.offset.wrapping_sub(host.offset) as u64;
            let fits = host.base == place.base && skipped <= host.bytes.checked_sub(place.bytes)?;
            fits.then_some((*value, skipped))
        })
    }

    pub fn remember(&mut self, place: Place, value: Value) {
        if self.0.len() == MAX_CELLS {
            self.0.remove(0);
        }
        self.0.push((place, value));
    }

    pub fn overwrite(&mut self, place: &Place) {
        self.0.retain(|cell| !cell.0.may_overlap(place));
    }

    /// Between two lifetimes of a slot, another may have had its memory.
    pub fn renew(&mut self, slot: SlotId) {
        self.0.retain(|cell| cell.0.base != Base::Slot(slot));
    }

    /// Keeps only what also holds on another path.
    pub fn meet(&mut self, other: &Self) {
        self.0.retain(|cell| other.0.contains(cell));
    }
}
