//! What memory is known to hold at one point, and how accesses make use of that.

use rcc_ir::{Access, Builder, Inserter, Node, Opcode, SlotId, Type, Value};

use super::numbering::{Numbering, Tables};
use crate::alias::{Object, Overlap, Place, Sharing};
use crate::program::load_constant;
use crate::{hints, ssa};

/// The oldest of each kind is forgotten when there are more.
const MAX_CELLS: usize = 24;
const MAX_BLOCKS: usize = 6;

#[derive(Clone, Copy)]
struct Cell {
    place: Place,
    value: Value,
    /// A store has come since that only the tags keep apart, so other accesses may see its value.
    needs_tag: bool,
}

/// A part of a slot that has been filled or copied as a whole.
#[derive(Clone, Copy, PartialEq)]
struct Block {
    place: Place,
    /// The `MemSet` or the copy.
    writer: Node,
    /// What was copied, which has not changed since.
    source: Option<Place>,
}

#[derive(Clone, Default)]
pub struct Memory {
    cells: Vec<Cell>,
    blocks: Vec<Block>,
}

impl Memory {
    /// Keeps only what no code can change.
    pub fn forget_mutable(&mut self) {
        self.forget(|place| place.sharing != Sharing::Frozen);
    }

    /// Between two lifetimes of a slot, another may have had its memory.
    pub fn renew(&mut self, slot: Option<SlotId>) {
        self.forget(|place| match (place.object, slot) {
            (Object::Slot(own), Some(slot)) => own == slot,
            (object, None) => matches!(object, Object::Slot(_)),
            _ => false,
        });
        // A pointer from memory may lead into the slot too.
        self.blocks
            .retain(|it| it.source.is_none_or(|it| it.object != Object::Unknown));
    }

    /// Keeps only what also holds on another path.
    pub fn meet(&mut self, other: &Self) {
        self.cells.retain_mut(|cell| {
            let twin = other
                .cells
                .iter()
                .find(|it| it.value == cell.value && it.place == cell.place);
            cell.needs_tag |= twin.is_some_and(|it| it.needs_tag);
            twin.is_some()
        });
        self.blocks.retain(|block| other.blocks.contains(block));
    }

    fn forget(&mut self, mut is_changed: impl FnMut(&Place) -> bool) {
        self.cells.retain(|cell| !is_changed(&cell.place));
        self.forget_blocks(is_changed);
    }

    fn forget_blocks(&mut self, mut is_changed: impl FnMut(&Place) -> bool) {
        self.blocks.retain(|it| {
            !is_changed(&it.place) && !it.source.as_ref().is_some_and(&mut is_changed)
        });
    }

    /// A value that covers `place`, and how far into it that starts.
    fn value_around(&self, place: &Place) -> Option<(Value, u64)> {
        let mut usable = self
            .cells
            .iter()
            .rev()
            .filter(|it| !it.needs_tag || it.place.tag == place.tag);
        usable.find_map(|cell| Some((cell.value, cell.place.distance_to(place)?)))
    }

    fn block_around(&self, place: &Place) -> Option<(Node, u64)> {
        self.blocks
            .iter()
            .find_map(|block| Some((block.writer, block.place.distance_to(place)?)))
    }

    fn holds(&self, place: &Place, value: Value) -> bool {
        self.cells
            .iter()
            .any(|it| it.value == value && !it.needs_tag && it.place.coincides_with(place))
    }

    fn remember(&mut self, place: Place, value: Value) {
        if self.cells.len() == MAX_CELLS {
            self.cells.remove(0);
        }
        self.cells.push(Cell {
            place,
            value,
            needs_tag: false,
        });
    }

    fn remember_block(&mut self, block: Block) {
        if self.blocks.len() == MAX_BLOCKS {
            self.blocks.remove(0);
        }
        self.blocks.push(block);
    }
}

impl Numbering<'_> {
    pub(super) fn load_through_memory(&mut self, load: Node) -> Value {
        let place = self
            .tables
            .aliasing
            .accessed(self.function(), self.program, &load);
        if let Some(known) = self.known_content(&load, &place)
            && self.program.permits("forward a load")
        {
            hints::pass_on_promise(self, &load, known);
            return known;
        }
        let value = self.append(load);
        self.tables.memory.remember(place, value);
        value
    }

    fn known_content(&mut self, load: &Node, place: &Place) -> Option<Value> {
        let is_word = |ty: Type| !ty.is_vector() && ty.bits() <= 64 && ty.bits().is_multiple_of(8);
        let address = self.node(load.pointer());
        if let Some(constant) = load_constant(self, self.program, address, load.ty) {
            return Some(constant);
        }
        if let Some((held, skipped)) = self.tables.memory.value_around(place) {
            if self.ty(held) == load.ty && skipped == 0 {
                return Some(held);
            } else if is_word(self.ty(held)) && is_word(load.ty) {
                return Some(ssa::join(self, load.ty, skipped, [(0, held)].into_iter()));
            }
        }
        let (writer, skipped) = self.tables.memory.block_around(place)?;
        if writer.opcode == Opcode::MemSet {
            let is_simple = is_word(load.ty) && self.constant_of(writer.operand(1)).is_some();
            return is_simple.then(|| ssa::repeat(self, load.ty, writer.operand(1)));
        }
        // This pays if it leaves the copy without readers.
        (place.sharing == Sharing::Private).then(|| {
            let (address, access) = self.within_source(&writer, skipped);
            self.load(load.ty, address, access)
        })
    }

    fn within_source(&mut self, copy: &Node, skipped: u64) -> (Value, Access) {
        let access = Access::aligned(1 << copy.access().alignment_log2 | skipped);
        (self.offset(copy.operand(1), skipped as i64), access)
    }

    pub(super) fn store_through_memory(&mut self, store: Node) -> Value {
        let value = store.stored_value();
        let place = self
            .tables
            .aliasing
            .accessed(self.function(), self.program, &store);
        let is_idle = self.is_undefined(value) || self.tables.memory.holds(&place, value);
        if is_idle && self.program.permits("drop a store of the same value") {
            return value;
        }
        self.overwrite(&place);
        self.tables.memory.remember(place, value);
        self.append(store)
    }

    /// A copy or a fill. One of a single word becomes an ordinary access.
    pub(super) fn write_block(&mut self, mut node: Node) -> Value {
        let [to, from, length] = node.operands();
        let bytes = self
            .constant_of(length)
            .map_or(Place::UNBOUNDED, |it| Place::UNBOUNDED.min(it as u64));
        let is_copy = node.opcode != Opcode::MemSet;
        if bytes == 0 || is_copy && to == from {
            return to;
        }
        if is_copy && bytes <= 8 && bytes.is_power_of_two() {
            let word = self.load(Type::integer(8 * bytes as u32), from, node.access());
            return self.store(word, to, node.access());
        }
        let place = self.place(to, bytes);
        if is_copy {
            node = self.with_first_source(node, &place);
        }
        let source = (node.opcode != Opcode::MemSet).then(|| self.place(node.operand(1), bytes));
        self.overwrite(&place);
        if matches!(place.object, Object::Slot(_))
            && source.is_none_or(|it| it.is_apart_from(&place))
        {
            self.tables.memory.remember_block(Block {
                place,
                writer: node,
                source,
            });
        }
        self.append(node)
    }

    /// Lets a copy of a copy, or of a fill, pass over what lies between.
    fn with_first_source(&mut self, copy: Node, to: &Place) -> Node {
        let from = self.place(copy.operand(1), to.bytes);
        let earlier = self.tables.memory.block_around(&from);
        let Some((writer, skipped)) = earlier.filter(|_| self.program.permits("forward a copy"))
        else {
            return copy;
        };
        if writer.opcode == Opcode::MemSet {
            return copy
                .with_opcode(Opcode::MemSet)
                .with_operand(1, writer.operand(1));
        }
        let (source, mut access) = self.within_source(&writer, skipped);
        if !self.place(source, to.bytes).is_apart_from(to) {
            return copy;
        }
        access.alignment_log2 = access.alignment_log2.min(copy.access().alignment_log2);
        copy.with_operand(1, source).with_access(access)
    }

    /// An effect that is no plain access.
    pub(super) fn write_anything(&mut self, node: Node) -> Value {
        let Tables {
            memory,
            aliasing,
            simplifier,
            ..
        } = &mut *self.tables;
        memory.forget(|place| aliasing.reaches(simplifier.function(), &node, place));
        self.append(node)
    }

    fn place(&self, address: Value, bytes: u64) -> Place {
        self.tables
            .aliasing
            .place(self.function(), self.program, address, bytes)
    }

    fn overwrite(&mut self, written: &Place) {
        let Tables {
            memory,
            aliasing,
            simplifier,
            ..
        } = &mut *self.tables;
        let mut overlap =
            |place: &Place| aliasing.overlap(simplifier.function(), self.program, [place, written]);
        memory.cells.retain_mut(|cell| {
            let overlap = overlap(&cell.place);
            cell.needs_tag |= overlap == Overlap::NotAsTagged;
            overlap != Overlap::Possible
        });
        memory.forget_blocks(|place| overlap(place) != Overlap::Never);
    }
}
