//! Prepares phis for allocation.
//!
//! Most phis need nothing: the coalescer joins them with their arguments, and the rest become moves on their edges
//! after allocation. But a rigid edge has no place for moves. There a phi and its arguments are replaced by new
//! registers with such short lives that they can always be joined, and ordinary copies do the moving.
//!
//! One more copy is worth making early. If an edge passes both a value and its successor, as in `*p++`, copying the
//! value before it is advanced lets the successor take over its register.

use rcc_ir::{BlockId, Location};

use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand, Virtual};

pub fn prepare_phis(function: &mut MachineFunction, structure: &Structure) {
    structure.order().iter().for_each(|&block| copy_before_advancing(function, block));
    isolate_rigid_phis(function, structure);
}

fn isolate_rigid_phis(function: &mut MachineFunction, structure: &Structure) {
    for &block in structure.order() {
        let phis = function.blocks[block].phis;
        if phis.is_empty() || !structure.has_rigid_entry(block) {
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

fn copy_before_advancing(function: &mut MachineFunction, block: BlockId) {
    /// How far from the end of the block the advance is sought, and among how many arguments.
    const REACH: usize = 16;
    let [edge] = function.blocks[block].successors[..] else { return };
    let arguments = function.arguments(&edge);
    if !(2..=REACH).contains(&arguments.len()) {
        return;
    }
    let mut code = function.code(block).iter().enumerate().rev().take(REACH);
    let advance = code.find_map(|(position, &instruction)| match *function.operands(instruction) {
        [result, input, ..] if arguments.contains(&result.virtual_def()?) && !instruction.has(Effects::LOADS) => {
            let input = input.virtual_use()?;
            Some((position, arguments.iter().position(|&argument| argument == input)?))
        }
        _ => None,
    });
    if let Some((position, argument)) = advance {
        let copy = rename(function, edge.arguments.start as usize + argument, |old, new| (new, old));
        insert(function, block, position, vec![copy]);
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
