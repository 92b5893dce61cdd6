//! What a loop does to memory, and which memory is sure to exist when it is entered.

use rcc_ir::{BlockId, ControlFlow, Dominators, Function, Linkage, Opcode, SymbolKind, Value};

use super::forest::{Forest, LoopId};
use crate::alias::{Aliasing, Base, Effect, Overlap, Place, Sharing};
use crate::program::Program;

/// A loop with more writes is taken to write anywhere.
const MAX_WRITES: usize = 48;
const MAX_WITNESSES: usize = 48;
/// How many nodes before a loop are searched for witnesses.
const MAX_LOOK_BACK: usize = 48;
/// No page is smaller, so bytes between two others that are this close are on the page of one.
const PAGE_BYTES: i64 = 4096;

/// A function with the analyses that the passes over its loops share.
pub struct Analysed<'a> {
    pub function: &'a Function,
    pub program: &'a dyn Program,
    pub flow: &'a ControlFlow,
    pub dominators: &'a Dominators,
    pub forest: &'a Forest,
    pub aliasing: &'a mut Aliasing,
}

#[derive(Default)]
pub struct Effects {
    /// The plain reads and writes, each with its node.
    pub reads: Vec<(Value, Place)>,
    pub writes: Vec<(Value, Place)>,
    /// Whether it has a call or another node that may read anything, or never return.
    pub may_stop: bool,
    may_write_any: bool,
    /// The blocks that dominate this one run on the first trip, unless the loop stops.
    pub last_sure: BlockId,
    /// Places that are accessed just before the loop, or without fail on its first trip.
    witnesses: Vec<Place>,
}

impl Analysed<'_> {
    pub fn effects_of(&self, id: LoopId) -> Effects {
        let found = &self.forest.loops[id];
        let ends_trip = |&block: &BlockId| {
            let mut targets = self
                .function
                .successors(block)
                .iter()
                .map(|edge| edge.target);
            targets.any(|it| it == found.header() || !self.forest.contains(id, it))
        };
        let ends = found.blocks.iter().copied().filter(ends_trip);
        let last_sure = ends.reduce(|first, second| self.dominators.common(first, second));
        let mut effects = Effects {
            last_sure: last_sure.unwrap_or(found.header()),
            ..Effects::default()
        };
        if let Some((source, _)) = found.entry(self.function) {
            self.look_back(source, &mut effects.witnesses);
        }
        self.add_block(found.header(), &mut effects);
        let earliest = effects.witnesses.len();
        for &block in &found.blocks[1..] {
            self.add_block(block, &mut effects);
        }
        effects.witnesses.truncate(
            if effects.may_stop {
                earliest
            } else {
                usize::MAX
            }
            .min(MAX_WITNESSES),
        );
        effects
    }

    fn add_block(&self, block: BlockId, effects: &mut Effects) {
        let is_sure = self.dominators.dominates(block, effects.last_sure);
        for (value, node) in self.function.nodes_of(block) {
            match self.aliasing.effect(self.function, self.program, node) {
                Effect::None => {}
                Effect::Plain { read, written } => {
                    effects.reads.extend(read.map(|place| (value, place)));
                    effects.writes.extend(written.map(|place| (value, place)));
                    if is_sure
                        && !effects.may_stop
                        && matches!(node.opcode, Opcode::Load | Opcode::Store)
                    {
                        effects.witnesses.extend(read.or(written));
                    }
                }
                Effect::ReadsAny => effects.may_stop = true,
                Effect::WritesAny => (effects.may_stop, effects.may_write_any) = (true, true),
            }
        }
    }

    /// A call could free what was accessed before it.
    fn look_back(&self, last: BlockId, witnesses: &mut Vec<Place>) {
        let only_source = |&block: &BlockId| match self.flow.predecessors(block) {
            &[only] => Some(only),
            _ => None,
        };
        let blocks = std::iter::successors(Some(last), only_source);
        for (_, node) in blocks
            .flat_map(|it| self.function.nodes_of(it).rev())
            .take(MAX_LOOK_BACK)
        {
            match self.aliasing.effect(self.function, self.program, node) {
                Effect::Plain { read, written }
                    if matches!(node.opcode, Opcode::Load | Opcode::Store) =>
                {
                    witnesses.extend(read.or(written))
                }
                Effect::WritesAny => break,
                _ => {}
            }
        }
    }

    pub fn may_overlap(&mut self, first: &Place, second: &Place) -> bool {
        self.aliasing
            .overlap(self.function, self.program, [first, second])
            == Overlap::Possible
    }

    pub fn may_change(&mut self, effects: &Effects, place: &Place) -> bool {
        match place.sharing {
            Sharing::Frozen => false,
            sharing if effects.may_write_any && sharing != Sharing::Private => true,
            _ => {
                effects.writes.len() > MAX_WRITES
                    || effects
                        .writes
                        .iter()
                        .any(|it| self.may_overlap(&it.1, place))
            }
        }
    }

    /// Whether `place` can be read on the way into the loop.
    pub fn is_readable(&self, effects: &Effects, place: &Place) -> bool {
        let end_of = |it: &Place| it.offset.saturating_add(it.bytes as i64);
        let near = effects.witnesses.iter().filter(|it| it.base == place.base);
        let below = near
            .clone()
            .map(|it| it.offset)
            .filter(|&it| it <= place.offset)
            .max();
        let above = near.map(end_of).filter(|&it| it >= end_of(place)).min();
        let is_enclosed = below
            .zip(above)
            .is_some_and(|(below, above)| above.saturating_sub(below) <= PAGE_BYTES);
        is_enclosed || place.offset >= 0 && end_of(place) as u64 <= self.known_bytes(place.base)
    }

    fn known_bytes(&self, base: Base) -> u64 {
        match base {
            Base::Slot(slot) => self.function.slots[slot].size,
            Base::Symbol(id) => {
                let symbol = &self.program.module().symbols[id];
                let exists = symbol.kind == SymbolKind::Variable && symbol.linkage != Linkage::Weak;
                if exists && symbol.thread_local.is_none() {
                    symbol.size
                } else {
                    0
                }
            }
            Base::Value(value) => match &self.function.nodes[value] {
                node if node.opcode == Opcode::Parameter => node.detail.into(),
                _ => 0,
            },
        }
    }
}
