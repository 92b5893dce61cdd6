//! Unrolls counted loops: wholly if they are short, and otherwise a few trips at a time.
//!
//! In the second case the old loop stays, and does the trips that are left over. A value that is
//! used after it may thus come from either loop, so the two are reported as twins.

use rcc_ir::{Builder, Condition, Cursor, Function, Inserter, Opcode, Types, Values};

use super::{Counted, Forest};
use crate::append::{alias_of, arguments_of, branch, divert, edge_with, with_cursor};
use crate::program::Program;
use crate::size::weight;
use crate::ssa::Twin;

/// The most trips and instructions of a loop that is unrolled wholly.
const MAX_TRIPS: u32 = 32;
const MAX_WHOLE_SIZE: u32 = 320;
/// The most trips and instructions of one that is unrolled in part.
const MAX_FACTOR: u32 = 4;
const MAX_PARTIAL_SIZE: u32 = 48;
/// A loop with fewer trips than this is not worth a second one.
const MIN_TRIPS: u32 = 8;

/// The loops that may be unrolled, each with its size. One that another leads to comes before it.
fn candidates(function: &Function, program: &dyn Program, forest: &Forest) -> Vec<(Counted, u32)> {
    let attributes = program.attributes(function.symbol);
    if attributes.optimize_for_size || attributes.is_cold || function.hints.forbids_unrolling {
        return Vec::new();
    }
    let counted = forest
        .loops
        .raw
        .iter()
        .filter_map(|it| Counted::find(function, it));
    counted
        .filter_map(|it| size_of(function, &it).map(|size| (it, size)))
        .collect()
}

/// Gives None if the loop has a node that must not be copied.
fn size_of(function: &Function, counted: &Counted) -> Option<u32> {
    use Opcode::*;
    let sizes = function.nodes_of(counted.block).map(|(_, node)| {
        let is_simple = matches!(
            node.opcode,
            Phi | Load | Store | UDiv | SDiv | URem | SRem | Branch
        );
        (node.opcode.is_pure() && node.opcode != Math || is_simple).then(|| weight(function, node))
    });
    sizes.sum()
}

/// Returns how many loops are gone.
pub fn wholly(function: &mut Function, program: &dyn Program, forest: &Forest) -> usize {
    let mut count = 0;
    for (counted, size) in candidates(function, program, forest) {
        if let Some(trips) =
            counted.constant_trips(function, MAX_TRIPS.min(MAX_WHOLE_SIZE / size.max(1)))
            && program.permits("unroll a loop wholly")
        {
            with_cursor(function, |cursor| peel(cursor, &counted, trips - 1));
            counted.break_out(function);
            count += 1;
        }
    }
    count
}

fn peel(cursor: &mut Cursor, counted: &Counted, trips: u32) {
    let entry = divert(cursor, counted.entry);
    let starts = arguments_of(&cursor.function, entry);
    let phis = copy_trips(cursor, counted, starts, trips);
    let edge = edge_with(cursor, counted.block, &phis);
    cursor.jump(edge);
}

/// Returns what the phis have afterwards.
fn copy_trips(cursor: &mut Cursor, counted: &Counted, mut phis: Values, trips: u32) -> Values {
    for _ in 0..trips {
        let trip = counted.copy_trip(cursor, &phis, |_| true);
        phis = counted.after(&cursor.function, &trip);
    }
    phis
}

/// Returns how many loops it unrolled.
pub fn in_part(
    function: &mut Function,
    program: &dyn Program,
    forest: &Forest,
    twins: &mut Vec<Twin>,
) -> usize {
    let mut count = 0;
    for (counted, size) in candidates(function, program, forest) {
        let factor = MAX_FACTOR.min(MAX_PARTIAL_SIZE / size.max(1));
        if factor >= 2
            && counted.constant_trips(function, MIN_TRIPS).is_none()
            && program.permits("unroll a loop")
        {
            with_cursor(function, |cursor| {
                add_main_loop(cursor, &counted, 1 << factor.ilog2(), twins)
            });
            count += 1;
        }
    }
    count
}

/// The new loop makes as many rounds of `factor` trips as are sure, and then the old test.
fn add_main_loop(cursor: &mut Cursor, counted: &Counted, factor: u32, twins: &mut Vec<Twin>) {
    let entry = divert(cursor, counted.entry);
    let starts = arguments_of(&cursor.function, entry);
    let repeats = counted.repeats(cursor, starts[counted.counter]);
    let trips = cursor.with_constant(Opcode::Add, repeats, 1);
    let trips = cursor.with_constant(Opcode::And, trips, -i64::from(factor));
    let travel = cursor.with_constant(Opcode::Mul, trips, counted.step);
    let end = cursor.binary(Opcode::Add, starts[counted.counter], travel);
    let has_round = cursor.compare_with(Condition::NE, trips, 0);
    let [main, test] = [(); 2].map(|()| cursor.new_block());
    let into_main = edge_with(cursor, main, &starts);
    branch(cursor, has_round, [into_main, entry]);

    cursor.enter(main);
    let types: Types = starts.iter().map(|&it| cursor.ty(it)).collect();
    let phis = cursor.append_phis(&types);
    let phis = copy_trips(cursor, counted, phis, factor - 1);
    // A twin must be a node of its own.
    let phis: Values = phis
        .iter()
        .map(|&it| cursor.append(alias_of(&cursor.function, it)))
        .collect();
    let last = counted.copy_trip(cursor, &phis, |_| true);
    let nexts = counted.after(&cursor.function, &last);
    let goes_on = cursor.compare(Condition::NE, nexts[counted.counter], end);
    let again = edge_with(cursor, main, &nexts);
    branch(cursor, goes_on, [again, rcc_ir::Edge::to(test)]);

    cursor.enter(test);
    let condition = cursor
        .node(cursor.function.terminator(counted.block))
        .operand(0);
    let edges = counted.edges_after(cursor, &last);
    branch(cursor, last.of(condition), edges);
    let values = cursor
        .function
        .values(counted.block)
        .filter(|&it| last.of(it) != it && cursor.ty(it) != rcc_ir::Type::VOID);
    twins.extend(values.map(|original| Twin {
        original,
        copy: last.of(original),
    }));
}
