//! Checks the analyses of random functions against their definitions, computed in the plainest way.

use std::collections::BTreeSet;

use rcc_ir::BlockId;

use super::generate::generate;
use super::mock::Mock;
use crate::analysis::{Intervals, Structure};
use crate::machine::{MachineFunction, MachineOpcode, Virtual};
use crate::target::Machine;

const FUNCTION_COUNT: u64 = 400;

fn analysed_functions() -> impl Iterator<Item = (u64, MachineFunction, Structure)> {
    (0..FUNCTION_COUNT).map(|seed| {
        let mut function = generate(seed);
        let mut structure = Structure::default();
        structure.compute(&mut function);
        (seed, function, structure)
    })
}

/// `starts`, and all blocks from which one of them is reached without passing `barrier`. That is
/// left out.
fn blocks_above(
    structure: &Structure,
    starts: impl IntoIterator<Item = BlockId>,
    barrier: BlockId,
) -> BTreeSet<BlockId> {
    let mut found = BTreeSet::new();
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(block) = pending.pop() {
        if block != barrier && found.insert(block) {
            pending.extend(structure.flow.predecessors(block));
        }
    }
    found
}

#[test]
fn a_loop_is_what_reaches_a_back_edge_without_passing_its_header() {
    let mut nested_count = 0;
    for (seed, _, structure) in analysed_functions() {
        let entry = structure.order()[0];
        for &header in structure.order() {
            let is_dominated =
                |&block: &BlockId| !blocks_above(&structure, [block], header).contains(&entry);
            let latches: Vec<_> = structure
                .flow
                .predecessors(header)
                .iter()
                .copied()
                .filter(is_dominated)
                .collect();
            let found = structure.loops.headed_by(header);
            assert_eq!(
                found.is_some(),
                !latches.is_empty(),
                "seed {seed}, {header:?}"
            );
            let Some(id) = found else { continue };

            let mut expected = blocks_above(&structure, latches, header);
            expected.insert(header);
            let listed: BTreeSet<_> = structure.loops.blocks(id).iter().copied().collect();
            assert_eq!(listed, expected, "seed {seed}, {header:?}");
            for &block in structure.order() {
                assert_eq!(
                    structure.loops.contains(id, block),
                    expected.contains(&block),
                    "seed {seed}, {block:?}"
                );
            }
            let depth = structure
                .loops
                .all
                .indices()
                .filter(|&other| structure.loops.contains(other, header))
                .count();
            assert_eq!(
                structure.loops.all[id].depth as usize, depth,
                "seed {seed}, {header:?}"
            );
            nested_count += usize::from(depth > 1);
        }
    }
    assert!(nested_count > 20, "only {nested_count} loops are nested");
}

/// The values that a block defines, and those that it or its edges read.
fn definitions_and_uses(
    function: &MachineFunction,
    block: BlockId,
) -> (Vec<Virtual>, Vec<Virtual>) {
    let mut defined = function.phis(block).to_vec();
    let mut used = Vec::new();
    let operands = function
        .code(block)
        .iter()
        .flat_map(|&instruction| function.operands(instruction));
    for (value, role) in operands.filter_map(|operand| operand.as_virtual()) {
        if role.is_def() {
            defined.push(value)
        } else {
            used.push(value)
        }
    }
    let arguments = function.blocks[block]
        .successors
        .iter()
        .flat_map(|edge| function.arguments(edge));
    used.extend(arguments.filter(|&&argument| !is_undefined(function, argument)));
    (defined, used)
}

fn is_undefined(function: &MachineFunction, value: Virtual) -> bool {
    let code = function
        .layout
        .iter()
        .flat_map(|&block| function.code(block));
    let mut undefining = code.filter(|instruction| instruction.opcode == MachineOpcode::UNDEFINED);
    undefining
        .any(|&instruction| function.operands(instruction)[0].register() == Some(value.into()))
}

#[test]
fn a_value_is_live_into_just_the_blocks_that_lead_to_a_use() {
    let mut live_count = 0;
    for (seed, function, structure) in analysed_functions() {
        let mut intervals = Intervals::default();
        intervals.compute(&function, &structure, Mock.descriptions());
        let blocks = structure
            .order()
            .iter()
            .map(|&block| (block, definitions_and_uses(&function, block)));
        let blocks: Vec<_> = blocks.collect();
        for (home, (defined, _)) in &blocks {
            for &value in defined {
                let users = blocks
                    .iter()
                    .filter(|(_, (_, used))| used.contains(&value))
                    .map(|&(block, _)| block);
                let expected = blocks_above(&structure, users, *home);
                let is_live_in = |&block: &BlockId| {
                    block != *home
                        && intervals
                            .value_at(value, intervals.numbering.range(block).start)
                            .is_some()
                };
                let found: BTreeSet<_> = structure
                    .order()
                    .iter()
                    .copied()
                    .filter(is_live_in)
                    .collect();
                assert_eq!(found, expected, "seed {seed}, {value:?}");
                assert!(
                    intervals.segments[value]
                        .is_sorted_by(|first, next| first.range.end <= next.range.start)
                );
                live_count += found.len();
            }
        }
    }
    assert!(
        live_count > 1000,
        "values are live into only {live_count} blocks"
    );
}
