//! Finds out which landing pad each call leads to, for the table that the personality routine
//! reads.

use rcc_ir::{Clause, EdgeKind, Exceptions, Module, SymbolId};
use rcc_objwriter::{CallRange, ExceptionTable};

use crate::encoded::Placed;
use crate::machine::{Effects, MachineFunction};

/// These routines do nothing for a function without landing pads.
const PASSIVE_PERSONALITIES: [&[u8]; 3] = [
    b"__gxx_personality_v0",
    b"__gcc_personality_v0",
    b"rust_eh_personality",
];

#[derive(Debug)]
pub struct Handlers {
    pub personality: SymbolId,
    pub table: ExceptionTable,
    /// The type that each selector catches, from selector 1 on.
    pub types: Vec<Option<SymbolId>>,
}

/// Gives nothing if the function needs no table.
pub fn describe(
    function: &MachineFunction,
    module: &Module,
    placed: &Placed,
    size: u32,
) -> Option<Handlers> {
    let exceptions = &function.exceptions;
    let personality = exceptions.personality?;
    let mut table = ExceptionTable::new(&exceptions.filters, size);
    let mut actions = vec![None; exceptions.pads.len()];
    for (block, code) in placed.walk(function) {
        let unwind = function.blocks[block]
            .successors
            .iter()
            .find(|edge| edge.kind == EdgeKind::Unwind);
        let invoke = unwind.map(|edge| (function.departure(block, edge.kind), edge.target));
        for (position, (instruction, start)) in code.enumerate() {
            if !instruction.has(Effects::CALL) {
                continue;
            }
            let mut range = CallRange {
                start,
                pad: 0,
                action: 0,
            };
            if let Some((call, pad)) = invoke
                && call == position
            {
                let index = exceptions
                    .pad_at(pad)
                    .expect("an unwind edge leads to a landing pad");
                range.pad = placed.block_offset(pad);
                range.action = *actions[index]
                    .get_or_insert_with(|| add_actions(&mut table, exceptions, index));
            }
            table.add_call(range);
        }
    }
    let is_idle = actions.iter().all(Option::is_none)
        && PASSIVE_PERSONALITIES.contains(&&*module.symbols[personality].name);
    (!is_idle).then(|| Handlers {
        personality,
        table,
        types: exceptions.types.clone(),
    })
}

/// Chains the clauses of a landing pad, and returns the first action. A lone cleanup needs none.
fn add_actions(table: &mut ExceptionTable, exceptions: &Exceptions, pad: usize) -> u32 {
    exceptions.pads[pad]
        .clauses
        .iter()
        .rev()
        .fold(0, |next, clause| match *clause {
            Clause::Cleanup if next == 0 && exceptions.pads[pad].clauses.len() == 1 => 0,
            Clause::Cleanup => table.action(0, next),
            Clause::Catch(selector) => table.action(selector.into(), next),
            Clause::Filter(position) => table.action(table.filter_selector(position), next),
        })
}
