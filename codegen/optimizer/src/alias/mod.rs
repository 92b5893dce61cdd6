//! Tells whether two accesses may touch the same memory.
//!
//! Three kinds of knowledge are tried in turn: the distance between two addresses with one base,
//! the objects that they lie in (`origins.rs`), and what the front end has stated about their types
//! and scopes (`tags.rs`). Pointers are integers here, so a sum is taken to stay within an object
//! only if it adds a constant, comes from a `getelementptr`, or starts from an address that nothing
//! else can have learnt. Each question takes constant time.

mod origins;
mod tags;

use rcc_ir::{ControlFlow, Flags, Function, Node, Opcode, SlotId, SymbolId, SymbolKind, Value};

use self::origins::{Exposure, Origins};
use self::tags::{Tag, Tags};
use crate::program::Program;

/// How many sums may lie between an address and its object.
const MAX_STEPS: usize = 6;

/// What an address lies at a constant distance from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Slot(SlotId),
    Symbol(SymbolId),
    Value(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Unknown,
    Slot(SlotId),
    /// Whatever the parameter at this position points into.
    Parameter(u32),
    /// A variable that has no other name.
    Variable(SymbolId),
    Symbol,
}

/// Who else can reach an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Shared,
    /// No parameter or symbol leads to it, but a pointer from memory may.
    Distinct,
    /// Only the calls that are given its address.
    Lent,
    Private,
    /// Nothing writes to it while the function runs.
    Frozen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Base,
    pub offset: i64,
    pub bytes: u64,
    pub object: Object,
    pub sharing: Sharing,
    pub tag: Tag,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Never,
    /// Not for two accesses with these tags.
    NotAsTagged,
    Possible,
}

/// What a node does to memory.
pub enum Effect {
    None,
    /// It is no call, and neither volatile nor atomic.
    Plain {
        read: Option<Place>,
        written: Option<Place>,
    },
    /// A call that may read anything, and need not return.
    ReadsAny,
    WritesAny,
}

impl Place {
    /// The size of a place whose end is not known.
    pub const UNBOUNDED: u64 = 1 << 62;

    /// How far into this place `inner` starts, if it lies wholly within.
    #[inline]
    pub fn distance_to(&self, inner: &Self) -> Option<u64> {
        let skipped = inner.offset.wrapping_sub(self.offset) as u64;
        let fits = self.base == inner.base && skipped <= self.bytes.checked_sub(inner.bytes)?;
        (fits && self.bytes < Self::UNBOUNDED).then_some(skipped)
    }

    pub fn coincides_with(&self, other: &Self) -> bool {
        (self.base, self.offset, self.bytes) == (other.base, other.offset, other.bytes)
    }

    /// Whether the places are in different objects. One of them must be written.
    #[inline]
    pub fn is_apart_from(&self, other: &Self) -> bool {
        match (self.object, other.object, self.sharing.max(other.sharing)) {
            (.., Sharing::Frozen) => true,
            (first, second, _) if first == second => false,
            (.., Sharing::Lent | Sharing::Private) => true,
            (Object::Unknown, ..) | (_, Object::Unknown, _) => false,
            (.., Sharing::Distinct) | (Object::Variable(_), Object::Variable(_), _) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct Aliasing {
    origins: Origins,
    tags: Tags,
}

impl Aliasing {
    /// Prepares for questions about `function`, whose reachable blocks are given in order.
    pub fn survey(&mut self, function: &Function, flow: &ControlFlow) {
        self.origins.compute_if_useful(function, flow);
    }

    /// The same, but also for questions about what its parameters point to.
    pub fn survey_fully(&mut self, function: &Function, flow: &ControlFlow) {
        self.origins.compute(function, flow);
    }

    /// Prepares for questions about a copy of that function, each node of which is then added.
    pub fn start_copy(&mut self) {
        self.origins.forget_values();
    }

    #[inline]
    pub fn add(&mut self, function: &Function, node: &Node) {
        self.origins.add(function, node);
    }

    /// Whether the function may keep a pointer that it is given, or hand it back.
    pub fn captures(&self, position: usize) -> bool {
        self.origins.exposure(Object::Parameter(position as u32)) == Exposure::Public
    }

    /// Whether a place is in a slot that nothing reads.
    pub fn is_unread(&self, place: &Place) -> bool {
        matches!(place.object, Object::Slot(_))
            && self.origins.exposure(place.object) == Exposure::Unread
    }

    /// Whether a node that is no plain access may touch a place.
    pub fn reaches(&self, function: &Function, node: &Node, place: &Place) -> bool {
        let mut operands = function.operands_of(node).iter();
        match place.sharing {
            Sharing::Shared | Sharing::Distinct => true,
            Sharing::Lent => operands.any(|&it| self.origins.of(function, it) == place.object),
            Sharing::Private | Sharing::Frozen => false,
        }
    }

    pub fn effect(&self, function: &Function, program: &dyn Program, node: &Node) -> Effect {
        use Opcode::*;
        let block = |position| {
            let length = function.constant(node.operand(2)).map(|it| it as u64);
            let bytes = length.map_or(Place::UNBOUNDED, |it| it.min(Place::UNBOUNDED));
            Some(self.place(function, program, node.operand(position), bytes))
        };
        let (read, written) = match node.opcode {
            Load if node.is_plain() => (Some(self.accessed(function, program, node)), None),
            Store if node.is_plain() => (None, Some(self.accessed(function, program, node))),
            MemSet if node.is_plain() => (None, block(0)),
            MemCopy | MemMove if node.is_plain() => (block(1), block(0)),
            Call if function.calls[node.call_site()].never_writes => return Effect::ReadsAny,
            opcode if opcode.is_terminator() => return Effect::None,
            Load | InlineAssembly => return Effect::WritesAny,
            _ if node.has_effect() => return Effect::WritesAny,
            _ => return Effect::None,
        };
        Effect::Plain { read, written }
    }

    /// The place of a load or a store.
    #[inline(always)]
    pub fn accessed(&self, function: &Function, program: &dyn Program, access: &Node) -> Place {
        let bytes = match function.accessed_type(access).is_scalable() {
            true => Place::UNBOUNDED,
            false => function.accessed_bytes(access).into(),
        };
        let mut place = self.place(function, program, access.pointer(), bytes);
        place.tag = Tag::of(access);
        if access.flags.contains(Flags::INVARIANT) {
            place.sharing = Sharing::Frozen;
        }
        place
    }

    pub fn place(
        &self,
        function: &Function,
        program: &dyn Program,
        address: Value,
        bytes: u64,
    ) -> Place {
        let (value, offset) = function
            .split_constant(address, Opcode::Add)
            .unwrap_or((address, 0));
        let node = &function.nodes[value];
        let (base, start) = match node.opcode {
            Opcode::SlotAddress => (Base::Slot(node.slot()), node.immediate()),
            Opcode::SymbolAddress => (Base::Symbol(node.symbol()), node.immediate()),
            _ => (Base::Value(value), 0),
        };
        let (object, sharing) = self.object_at(function, program, value);
        let offset = offset.wrapping_add(start);
        Place {
            base,
            offset,
            bytes,
            object,
            sharing,
            tag: Tag::NONE,
        }
    }

    fn object_at(
        &self,
        function: &Function,
        program: &dyn Program,
        address: Value,
    ) -> (Object, Sharing) {
        let origin = self.origins.of(function, address);
        if let sharing @ (Sharing::Lent | Sharing::Private) = self.origins.sharing(origin) {
            return (origin, sharing);
        }
        let start = start_of(function, address);
        let node = &function.nodes[start];
        match node.opcode {
            Opcode::SlotAddress | Opcode::Parameter => {
                let object = self.origins.of(function, start);
                (object, self.origins.sharing(object))
            }
            Opcode::SymbolAddress => object_named(program, node.symbol()),
            _ => (Object::Unknown, Sharing::Shared),
        }
    }

    /// One of the places must be written.
    #[inline]
    pub fn overlap(
        &mut self,
        function: &Function,
        program: &dyn Program,
        [first, second]: [&Place; 2],
    ) -> Overlap {
        let starts_in =
            |it: &Place, host: &Place| (it.offset.wrapping_sub(host.offset) as u64) < host.bytes;
        if first.base == second.base {
            let meet = starts_in(first, second) || starts_in(second, first);
            if meet {
                Overlap::Possible
            } else {
                Overlap::Never
            }
        } else if first.is_apart_from(second) {
            Overlap::Never
        } else if self
            .tags
            .exclude(function, program.metadata(), [first.tag, second.tag])
        {
            Overlap::NotAsTagged
        } else {
            Overlap::Possible
        }
    }
}

/// The pointer from which `address` is reached without leaving its object.
fn start_of(function: &Function, mut address: Value) -> Value {
    for _ in 0..MAX_STEPS {
        let node = &function.nodes[address];
        let stays = || {
            node.flags.contains(Flags::WITHIN_OBJECT)
                || function.constant(node.operand(1)).is_some()
        };
        if node.opcode != Opcode::Add || !stays() {
            break;
        }
        address = node.operand(0);
    }
    address
}

fn object_named(program: &dyn Program, id: SymbolId) -> (Object, Sharing) {
    let module = program.module();
    let symbol = &module.symbols[id];
    match symbol.kind == SymbolKind::Variable && module.has_final_definition(symbol) {
        true if symbol.is_constant => (Object::Variable(id), Sharing::Frozen),
        true => (Object::Variable(id), Sharing::Shared),
        false => (Object::Symbol, Sharing::Shared),
    }
}
