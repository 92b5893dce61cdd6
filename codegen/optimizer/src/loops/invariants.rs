//! Moves what does not change out of loops, and keeps in a register the memory that only they do
//! change.
//!
//! A node goes to the entry of the outermost loop that it can leave. A load must also be safe
//! there. A place is *promoted* by giving the loop a new slot for it, which is filled on the entry
//! and written back on each exit; SSA construction does the rest.

use rcc_ir::{
    Access, Builder, Cursor, EdgeId, EdgeKind, Flags, Function, IndexVec, Inserter, Node, Opcode,
    Risk, Shape, Slot, Type, Value,
};
use rustc_hash::FxHashMap;

pub use super::effects::Analysed;
use super::effects::Effects;
use super::forest::LoopId;
use crate::alias::{Base, Place, Sharing};
use crate::append::{alias_of, divert, with_cursor};

/// Nothing is promoted in a loop with more of either.
const MAX_ACCESSES: usize = 64;
const MAX_EXITS: usize = 8;

/// What happens on the way into one loop, and out of it.
#[derive(Default)]
struct Moves {
    entry: Option<EdgeId>,
    hoisted: Vec<Value>,
    /// For each place, its loads and stores. The first is a store.
    promoted: Vec<Vec<Value>>,
    exits: Vec<EdgeId>,
}

pub struct Plan(IndexVec<LoopId, Moves>);

struct Planner<'a> {
    code: Analysed<'a>,
    effects: IndexVec<LoopId, Effects>,
    /// The innermost loop in which each value will be computed.
    homes: IndexVec<Value, Option<LoopId>>,
    moves: IndexVec<LoopId, Moves>,
}

pub fn plan(code: Analysed) -> Plan {
    let (function, forest, flow) = (code.function, code.forest, code.flow);
    let entries = forest
        .loops
        .raw
        .iter()
        .map(|it| Some(it.entry(function)?.1));
    let mut planner = Planner {
        effects: Vec::from_iter(forest.loops.indices().map(|id| code.effects_of(id))).into(),
        homes: vec![None; function.nodes.len()].into(),
        moves: Vec::from_iter(entries.map(|entry| Moves {
            entry,
            ..Moves::default()
        }))
        .into(),
        code,
    };
    for &block in flow.reverse_postorder() {
        if let Some(innermost) = forest.innermost(block) {
            for (value, node) in function
                .nodes_of(block)
                .filter(|it| !it.1.opcode.is_floating())
            {
                planner.place(value, node, innermost);
            }
        }
    }
    for (id, _) in forest.loops.iter().filter(|(_, found)| found.height == 1) {
        planner.promote(id);
    }
    Plan(planner.moves)
}

impl Planner<'_> {
    fn place(&mut self, value: Value, node: &Node, innermost: LoopId) {
        let forest = self.code.forest;
        let left = forest
            .outwards(Some(innermost))
            .take_while(|&id| self.may_leave(node, id))
            .last();
        self.homes[value] = Some(innermost);
        if let Some(id) = left.filter(|_| self.code.program.permits("hoist a node")) {
            self.homes[value] = forest.loops[id].parent;
            self.moves[id].hoisted.push(value);
        }
    }

    fn is_invariant(&self, value: Value, id: LoopId) -> bool {
        self.code
            .forest
            .outwards(self.homes[value])
            .all(|it| it != id)
    }

    fn may_leave(&mut self, node: &Node, id: LoopId) -> bool {
        if self.moves[id].entry.is_none()
            || !node
                .fixed_operands()
                .iter()
                .all(|&it| self.is_invariant(it, id))
        {
            return false;
        }
        if node.opcode != Opcode::Load {
            // A boolean is cheaper to compute again than to keep.
            return node.opcode.is_pure()
                && node.opcode.shape() != Shape::List
                && node.ty != Type::I1;
        }
        let place = self
            .code
            .aliasing
            .accessed(self.code.function, self.code.program, node);
        node.is_plain()
            && self.code.is_readable(&self.effects[id], &place)
            && !self.code.may_change(&self.effects[id], &place)
    }

    fn promote(&mut self, id: LoopId) {
        let effects = &self.effects[id];
        let accesses = [&effects.writes[..], &effects.reads].concat();
        let writes = effects.writes.len();
        if writes == 0
            || effects.may_stop
            || accesses.len() > MAX_ACCESSES
            || self.moves[id].entry.is_none()
        {
            return;
        }
        let Some(exits) = self.exits_of(id) else {
            return;
        };
        for &(store, place) in &accesses[..writes] {
            let is_done = self.moves[id].promoted.iter().any(|it| it.contains(&store));
            if !is_done
                && self.may_store_always(store, &place, id)
                && let Some(mut members) = self.only_accesses(store, &place, &accesses)
                && self.code.program.permits("promote a place")
            {
                members.sort_by_key(|&it| it != store);
                self.moves[id].promoted.push(members);
            }
        }
        self.moves[id].exits = exits;
    }

    fn exits_of(&self, id: LoopId) -> Option<Vec<EdgeId>> {
        let Analysed {
            function, forest, ..
        } = self.code;
        let edges = forest.loops[id]
            .blocks
            .iter()
            .flat_map(|&it| function.blocks[it].edges.range());
        let exits = edges
            .map(|it| EdgeId(it as u32))
            .filter(|&it| !forest.contains(id, function.edge(it).target));
        let exits = Vec::from_iter(exits);
        (exits.len() <= MAX_EXITS
            && exits
                .iter()
                .all(|&it| function.edge(it).kind == EdgeKind::Normal))
        .then_some(exits)
    }

    /// A store that the loop would not have made could fault, or race with another thread.
    fn may_store_always(&self, store: Value, place: &Place, id: LoopId) -> bool {
        let Analysed {
            function,
            forest,
            dominators,
            ..
        } = self.code;
        let (node, effects) = (&function.nodes[store], &self.effects[id]);
        let mut sure = forest.loops[id]
            .blocks
            .iter()
            .filter(|&&it| dominators.dominates(it, effects.last_sure));
        let is_own = matches!(place.base, Base::Slot(_)) && place.sharing >= Sharing::Lent;
        node.opcode == Opcode::Store
            && self.is_invariant(node.pointer(), id)
            && (is_own && self.code.is_readable(effects, place)
                || sure.any(|&it| function.is_in_block(store, it)))
    }

    /// The accesses that are like `store`, if no other may touch its place.
    fn only_accesses(
        &mut self,
        store: Value,
        place: &Place,
        all: &[(Value, Place)],
    ) -> Option<Vec<Value>> {
        let function = self.code.function;
        let ty = function.accessed_type(&function.nodes[store]);
        let is_alike = |(access, own): &(Value, Place)| {
            let node = &function.nodes[*access];
            let is_single = matches!(node.opcode, Opcode::Load | Opcode::Store);
            is_single
                && own.coincides_with(place)
                && own.sharing == place.sharing
                && function.accessed_type(node) == ty
        };
        let (members, others): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_alike);
        let is_disturbed = members
            .iter()
            .any(|own| others.iter().any(|it| self.code.may_overlap(&own.1, &it.1)));
        (!is_disturbed).then(|| members.iter().map(|it| it.0).collect())
    }
}

/// A promoted place, with the address of the slot that stands in for it.
struct StandIn {
    store: Node,
    slot: Value,
}

impl Plan {
    /// How many nodes it hoists, and how many places it promotes.
    pub fn counts(&self) -> (usize, usize) {
        let total = |count: fn(&Moves) -> usize| self.0.raw.iter().map(count).sum();
        (total(|it| it.hoisted.len()), total(|it| it.promoted.len()))
    }

    pub fn apply(&self, function: &mut Function) {
        with_cursor(function, |cursor| {
            let mut copies = FxHashMap::default();
            let loops = self
                .0
                .raw
                .iter()
                .rev()
                .filter(|it| !it.hoisted.is_empty() || !it.promoted.is_empty());
            let entered =
                Vec::from_iter(loops.map(|moves| (moves, moves.enter(cursor, &mut copies))));
            // An exit may be the entry of another loop, whose block it must precede.
            for (moves, stand_ins) in entered.iter().filter(|it| !it.1.is_empty()) {
                moves
                    .exits
                    .iter()
                    .for_each(|&exit| write_back(cursor, exit, stand_ins));
            }
        });
    }
}

impl Moves {
    fn enter(&self, cursor: &mut Cursor, copies: &mut FxHashMap<Value, Value>) -> Vec<StandIn> {
        let onward = divert(
            cursor,
            self.entry.expect("nothing leaves a loop without an entry"),
        );
        for &value in &self.hoisted {
            let mut node = cursor.node(value);
            for operand in node.fixed_operands_mut() {
                *operand = *copies.get(operand).unwrap_or(operand);
            }
            if node.opcode == Opcode::Load {
                node.flags -= Flags::NON_ZERO;
            }
            let copy = cursor.append(node);
            cursor.function.nodes[value] = alias_of(&cursor.function, copy);
            copies.insert(value, copy);
        }
        let stand_ins = self
            .promoted
            .iter()
            .map(|accesses| stand_in(cursor, accesses, copies))
            .collect();
        cursor.jump(onward);
        stand_ins
    }
}

fn stand_in(cursor: &mut Cursor, accesses: &[Value], copies: &FxHashMap<Value, Value>) -> StandIn {
    let store = cursor.node(accesses[0]);
    let store = store.with_pointer(*copies.get(&store.pointer()).unwrap_or(&store.pointer()));
    let ty = cursor.ty(store.stored_value());
    let slot = Slot {
        size: ty.bytes().into(),
        is_scalable: ty.is_scalable(),
        alignment: 1,
        risk: Risk::None,
        host: None,
    };
    let slot = cursor.function.slots.push(slot);
    let slot = cursor.append(Node::address(Opcode::SlotAddress, slot.0, 0));
    for &access in accesses {
        cursor.function.nodes[access] = cursor
            .node(access)
            .with_pointer(slot)
            .with_access(Access::aligned(1));
    }
    let first = cursor.load(ty, store.pointer(), store.access());
    cursor.store(first, slot, Access::aligned(1));
    StandIn { store, slot }
}

fn write_back(cursor: &mut Cursor, exit: EdgeId, stand_ins: &[StandIn]) {
    let onward = divert(cursor, exit);
    for StandIn { store, slot } in stand_ins {
        let last = cursor.load(cursor.ty(store.stored_value()), *slot, Access::aligned(1));
        cursor.store(last, store.pointer(), store.access());
    }
    cursor.jump(onward);
}
