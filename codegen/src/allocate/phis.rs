//! Prepares phis for allocation.
//!
//! Most phis need nothing: the coalescer joins them with their arguments, and the rest become moves on their edges
//! after allocation. But a rigid edge has no place for moves. There a phi and its arguments are replaced by new
//! registers with such short lives that they can always be joined, and ordinary copies do the moving.

use rcc_ir::{BlockId, Location};

use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand, Virtual};

pub fn isolate_rigid_phis(function: &mut MachineFunction, structure: &Structure) {
    for &block in structure.order() {
        let phis = function.blocks[block].phis;
        if phis.is_empty() || !structure.has_rigid_entry(function, block) {
            continue;
        }
        let copies = phis.range().map(|position| rename(function, position, |old, new| (old, new))).collect();
        insert(function, block, 0, copies);
        for &incoming in structure.incoming(block) {
            let edge = *incoming.edge(function);
            let copies =
                edge.arguments.range().map(|position| rename(function, position, |old, new| (new, old))).collect();
            insert(function, incoming.source, function.departure(incoming.source, edge.kind), copies);
        }
    }
}

/// Puts a new register at `position` among the phi registers. Returns a copy in the `direction` (to, from).
fn rename(
    function: &mut MachineFunction,
    position: usize,
    direction: fn(Virtual, Virtual) -> (Virtual, Virtual),
) -> Instruction {
    let old = function.phi_registers[position];
    let new = function.classes.push(function.classes[old]);
    function.phi_registers[position] = new;
    let (to, from) = direction(old, new);
    function.build(
        MachineOpcode::COPY,
        Effects::empty(),
        &[Operand::defined(to), Operand::used(from)],
        Location::default(),
    )
}

fn insert(function: &mut MachineFunction, block: BlockId, position: usize, instructions: Vec<Instruction>) {
    let (before, after) = function.code(block).split_at(position);
    function.set_code(block, &[before, &instructions, after].concat());
}
