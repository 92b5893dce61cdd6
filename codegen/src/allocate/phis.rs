//! Prepares phis for allocation.
//!
//! Most phis need nothing: the coalescer joins them with their arguments, and the rest become moves
//! on their edges after allocation. But a rigid edge has no place for moves. There a phi and its
//! arguments are replaced by new registers with such short lives that they can always be joined,
//! and ordinary copies do the moving.
//!
//! One more copy is worth making early. If an edge passes both a value and its successor, as in
//! `*p++`, copying the value before it is advanced lets the successor take over its register.

use rcc_ir::{BlockId, Location};

use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand, Virtual};

pub fn prepare_phis(function: &mut MachineFunction, structure: &Structure) {
    structure
        .order()
        .iter()
        .for_each(|&block| copy_before_advancing(function, block));
    isolate_rigid_phis(function, structure);
}

fn isolate_rigid_phis(function: &mut MachineFunction, structure: &Structure) {
    // A block may need copies for each of many edges, so they are all inserted together, those at
    // its head first.
    let mut at_heads = Vec::new();
    let mut at_departures = Vec::new();
    for &block in structure.order() {
        let phis = function.blocks[block].phis;
        if phis.is_empty() || !structure.has_rigid_entry(block) {
            continue;
        }
        at_heads.extend(
            phis.range()
                .map(|phi| (block, 0, rename(function, phi, |old, new| (old, new)))),
        );
        for &incoming in structure.incoming(block) {
            let edge = *incoming.edge(function);
            let departure = function.departure(incoming.source, edge.kind);
            let copies = edge
                .arguments
                .range()
                .map(|argument| rename(function, argument, |old, new| (new, old)));
            at_departures.extend(copies.map(|copy| (incoming.source, departure, copy)));
        }
    }
    let mut copies = at_heads;
    copies.append(&mut at_departures);
    copies.sort_by_key(|&(block, position, _)| (block, position));
    copies
        .chunk_by(|first, second| first.0 == second.0)
        .for_each(|group| insert(function, group));
}

fn copy_before_advancing(function: &mut MachineFunction, block: BlockId) {
    /// How far from the end of the block the advance is sought, and among how many arguments.
    const REACH: usize = 16;
    let [edge] = function.blocks[block].successors[..] else {
        return;
    };
    let arguments = function.arguments(&edge);
    if !(2..=REACH).contains(&arguments.len()) {
        return;
    }
    let mut code = function.code(block).iter().enumerate().rev().take(REACH);
    let advance = code.find_map(
        |(position, &instruction)| match *function.operands(instruction) {
            [result, input, ..]
                if arguments.contains(&result.virtual_def()?)
                    && !instruction.has(Effects::LOADS) =>
            {
                let input = input.virtual_use()?;
                Some((
                    position,
                    arguments.iter().position(|&argument| argument == input)?,
                ))
            }
            _ => None,
        },
    );
    if let Some((position, argument)) = advance {
        let copy = rename(
            function,
            edge.arguments.start as usize + argument,
            |old, new| (new, old),
        );
        insert(function, &[(block, position, copy)]);
    }
}

/// Puts a new register at `position` among the phi registers. Returns a copy in the `direction`
/// (to, from).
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

/// Puts each instruction at its position in the old code. They are of one block, and in order.
fn insert(function: &mut MachineFunction, insertions: &[(BlockId, usize, Instruction)]) {
    let (block, ..) = insertions[0];
    let old = function.code(block);
    let mut code = Vec::with_capacity(old.len() + insertions.len());
    let mut copied = 0;
    for &(_, position, instruction) in insertions {
        code.extend_from_slice(&old[copied..position]);
        code.push(instruction);
        copied = position;
    }
    code.extend_from_slice(&old[copied..]);
    function.set_code(block, &code);
}
