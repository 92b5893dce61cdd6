//! Replaces a switch whose cases only choose constants by arithmetic, or by loads from tables.

use rcc_ir::{
    Access, BlockId, Builder, Condition, ControlFlow, Cursor, DataAddress, Edge, Extension, Flags,
    Function, Initializer, Inserter, Node, Opcode, Type, Value, Values,
};

use crate::append::{branch, cut_short, edge_with, with_cursor};
use crate::assembly_exits::is_exit;
use crate::copy::{Marks, abandoned};
use crate::program::Program;
use crate::shortcuts::{is_dead_end, past_idle_block};
use crate::usage::is_nameable;

const MIN_CASES: usize = 4;
/// A table has at most this many entries for each case.
const MAX_SPARSENESS: u64 = 3;
const MAX_TABLES: usize = 4;

/// A switch as a choice among the arguments of one block's phis.
struct Lookup {
    block: BlockId,
    join: BlockId,
    least: i64,
    /// For each number from `least` on, the edge by which it reaches the join.
    rows: Vec<Edge>,
    /// Where the other numbers go, unless there are none.
    otherwise: Option<Edge>,
}

/// Returns how many switches it replaced.
pub fn make(function: &mut Function, program: &dyn Program, flow: &ControlFlow) -> usize {
    if program.attributes(function.symbol).no_jump_tables {
        return 0;
    }
    let blocks = flow.reverse_postorder().iter();
    let found = blocks.filter_map(|&block| Lookup::at(function, program, block));
    let lookups = Vec::from_iter(found.filter(|_| program.permits("make a table of a switch")));
    with_cursor(function, |cursor| {
        lookups.iter().for_each(|it| it.build(cursor))
    });
    lookups.len()
}

impl Lookup {
    fn at(function: &Function, program: &dyn Program, block: BlockId) -> Option<Self> {
        let switch = &function.nodes[function.terminator(block)];
        let cases =
            (switch.opcode == Opcode::Switch).then(|| &function.cases[switch.cases().range()])?;
        (!is_exit(function, switch.operand(0))).then_some(())?;
        let least = cases.iter().map(|case| case.value).min()?;
        let spread = cases.iter().map(|case| case.value.abs_diff(least)).max()?;
        (cases.len() >= MIN_CASES && spread < MAX_SPARSENESS * cases.len() as u64).then_some(())?;
        let edges = function.successors(block);
        let onward = |position: u32| past_idle_block(function, edges[position as usize]);
        let otherwise = Some(edges[0]).filter(|it| !is_dead_end(function, it.target));
        let filler = onward(if otherwise.is_some() {
            0
        } else {
            cases[0].edge
        });
        let mut rows = vec![filler; spread as usize + 1];
        for case in cases {
            rows[case.value.abs_diff(least) as usize] = onward(case.edge);
        }
        let lookup = Self {
            block,
            join: rows[0].target,
            least,
            rows,
            otherwise,
        };
        lookup.is_possible(function, program).then_some(lookup)
    }

    fn is_possible(&self, function: &Function, program: &dyn Program) -> bool {
        let varying = || {
            (0..function.blocks[self.join].phis.len())
                .filter(|&it| self.only_value(function, it).is_none())
        };
        let has_entries = |column| {
            self.column(function, column)
                .all(|it| is_entry(&function.nodes[it], program))
        };
        self.rows.iter().all(|row| row.target == self.join)
            && varying().count() <= MAX_TABLES
            && varying().all(has_entries)
    }

    fn column<'a>(
        &'a self,
        function: &'a Function,
        position: usize,
    ) -> impl Iterator<Item = Value> {
        self.rows
            .iter()
            .map(move |row| function.list(row.arguments)[position])
    }

    fn only_value(&self, function: &Function, position: usize) -> Option<Value> {
        let mut column = self.column(function, position);
        column.next().filter(|&first| column.all(|it| it == first))
    }

    fn build(&self, cursor: &mut Cursor) {
        let switch = cursor.function.terminator(self.block);
        let selector = cursor.node(switch).operand(0);
        let start = cursor.new_block();
        cursor.enter(start);
        cursor.location = cursor.function.locations[switch];
        let distance = cursor.with_constant(Opcode::Sub, selector, self.least);
        let index = cursor.resize(distance, Type::I64, Extension::Zero);
        if let Some(otherwise) = self.otherwise {
            let is_within = cursor.compare_with(Condition::ULT, index, self.rows.len() as i64);
            let within = cursor.new_block();
            branch(
                cursor,
                is_within,
                [
                    Edge::to(within),
                    Edge {
                        weight: 0,
                        ..otherwise
                    },
                ],
            );
            cursor.enter(within);
        }
        self.abandon_records(cursor);
        let columns = 0..cursor.function.blocks[self.join].phis.len();
        let arguments: Values = columns
            .map(|position| self.look_up(cursor, position, index))
            .collect();
        let edge = edge_with(cursor, self.join, &arguments);
        cursor.jump(edge);
        cut_short(&mut cursor.function, self.block, switch, Edge::to(start));
    }

    fn abandon_records(&self, cursor: &mut Cursor) {
        let function = &cursor.function;
        let edges = function.successors(self.block).iter();
        let arms = edges.filter(|&&it| {
            it.target != self.join && past_idle_block(function, it).target == self.join
        });
        let records = Vec::from_iter(
            arms.flat_map(|it| Marks::of(function, it.target).records)
                .copied(),
        );
        let before = cursor.next_value();
        for record in records {
            let record = abandoned(&mut cursor.function.debug, record, before);
            cursor.function.debug.records.extend(record);
        }
    }

    fn look_up(&self, cursor: &mut Cursor, position: usize, index: Value) -> Value {
        if let Some(only) = self.only_value(&cursor.function, position) {
            return only;
        }
        let entries = Vec::from_iter(
            self.column(&cursor.function, position)
                .map(|it| cursor.node(it)),
        );
        let ty = entries[0].ty;
        if let Some(slope) = slope_of(&entries) {
            let index = cursor.resize(index, ty, Extension::Zero);
            let product = cursor.with_constant(Opcode::Mul, index, slope);
            return cursor.with_constant(Opcode::Add, product, entries[0].immediate());
        }
        let (stored, extension) = narrowest_type(&entries);
        let table = cursor
            .function
            .hints
            .add_constant(table_of(&entries, stored), stored.bytes());
        let table = cursor.append(table);
        let offset = cursor.with_constant(Opcode::Mul, index, stored.bytes());
        let address = cursor.binary(Opcode::Add, table, offset);
        let load = Node::load(stored, address, Access::aligned(stored.bytes().into()));
        let entry = cursor.append(load.with_flags(Flags::INVARIANT));
        if stored == ty {
            entry
        } else {
            cursor.resize(entry, ty, extension)
        }
    }
}

fn is_entry(node: &Node, program: &dyn Program) -> bool {
    match node.opcode {
        Opcode::Constant | Opcode::Undefined => {
            node.ty.word_bits().is_some() || matches!(node.ty, Type::F32 | Type::F64)
        }
        Opcode::SymbolAddress => is_nameable(program.module(), node.symbol()),
        _ => false,
    }
}

/// By how much each integer exceeds the one before it, if that is always the same.
fn slope_of(entries: &[Node]) -> Option<i64> {
    let ty = entries[0].ty;
    let slope = entries[1].immediate().wrapping_sub(entries[0].immediate());
    let follows = |[earlier, later]: &[Node; 2]| {
        earlier.opcode == Opcode::Constant
            && *later == Node::constant(ty, earlier.immediate().wrapping_add(slope))
    };
    (ty.is_integer() && entries.array_windows().all(follows)).then_some(slope)
}

fn narrowest_type(entries: &[Node]) -> (Type, Extension) {
    let ty = entries[0].ty;
    if !ty.is_integer() || entries.iter().any(|it| it.opcode == Opcode::SymbolAddress) {
        return (ty, Extension::Any);
    }
    let fit =
        |range: std::ops::Range<i64>| entries.iter().all(|it| range.contains(&it.immediate()));
    for bits in [8, 16, 32] {
        if fit(0..1 << bits) {
            return (Type::integer(bits), Extension::Zero);
        } else if fit(-1 << (bits - 1)..1 << (bits - 1)) {
            return (Type::integer(bits), Extension::Sign);
        }
    }
    (Type::I64, Extension::Any)
}

fn table_of(entries: &[Node], ty: Type) -> Initializer {
    let mut table = Initializer::default();
    for entry in entries {
        let is_address = entry.opcode == Opcode::SymbolAddress;
        table.addresses.extend(is_address.then(|| DataAddress {
            offset: table.bytes.len() as u64,
            size: ty.bytes() as u8,
            symbol: entry.symbol(),
            minus: None,
            addend: entry.immediate(),
            allows_stub: false,
        }));
        let bits = if is_address { 0 } else { entry.immediate() };
        table
            .bytes
            .extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }
    table
}
