//! Prepares phis for allocation.
//!
//! Most phis need nothing: the coalescer joins them with their arguments, and the rest become moves
//! on their edges after allocation. But a *rigid* edge, one that cannot be split, has no place for
//! moves. There a phi and its arguments are replaced by new registers with such short lives that
//! they can always be joined, and ordinary copies do the moving:
//!
//! ```text
//! JUMP b(%1);  b(%2): ...   =>   %3 = COPY %1;  JUMP b(%3);  b(%4): %2 = COPY %4; ...
//! ```
//!
//! One more copy is worth making early. If an edge passes both a value and its successor, as in
//! `*p++`, copying the value before it is advanced lets the successor take over its register:
//!
//! ```text
//! %2 = ADD %1, 8;  JUMP b(%1, %2)   =>   %3 = COPY %1;  %2 = ADD %1, 8;  JUMP b(%3, %2)
//! ```

use rcc_ir::{BlockId, Location};

use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand, Virtual};

/// How far from the end of a block an advance is sought, and among how many arguments.
const ADVANCE_REACH: usize = 16;

/// An instruction that is to go at a position in the old code of a block.
struct Insertion {
    block: BlockId,
    position: usize,
    instruction: Instruction,
}

pub fn prepare_phis(function: &mut MachineFunction, structure: &Structure) {
    for &block in structure.order() {
        copy_before_advancing(function, block);
    }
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
        for phi in phis.range() {
            let (old, new) = rename(function, phi);
            let instruction = copy(function, old, new);
            at_heads.push(Insertion {
                block,
                position: 0,
                instruction,
            });
        }
        for &incoming in structure.incoming(block) {
            let edge = *incoming.edge(function);
            let position = function.departure(incoming.source, edge.kind);
            for argument in edge.arguments.range() {
                let (old, new) = rename(function, argument);
                let instruction = copy(function, new, old);
                at_departures.push(Insertion {
                    block: incoming.source,
                    position,
                    instruction,
                });
            }
        }
    }
    let mut copies = at_heads;
    copies.append(&mut at_departures);
    copies.sort_by_key(|copy| (copy.block, copy.position));
    for group in copies.chunk_by(|first, second| first.block == second.block) {
        insert(function, group);
    }
}

fn copy_before_advancing(function: &mut MachineFunction, block: BlockId) {
    let [edge] = function.blocks[block].successors[..] else {
        return;
    };
    let arguments = function.arguments(&edge);
    if !(2..=ADVANCE_REACH).contains(&arguments.len()) {
        return;
    }
    let mut latest = function
        .code(block)
        .iter()
        .enumerate()
        .rev()
        .take(ADVANCE_REACH);
    let advance = latest.find_map(|(position, &instruction)| {
        Some((
            position,
            advanced_argument(function, instruction, arguments)?,
        ))
    });
    if let Some((position, argument)) = advance {
        let (old, new) = rename(function, edge.arguments.start as usize + argument);
        let instruction = copy(function, new, old);
        insert(
            function,
            &[Insertion {
                block,
                position,
                instruction,
            }],
        );
    }
}

/// If `instruction` computes one of `arguments` from another, gives the position of that other.
fn advanced_argument(
    function: &MachineFunction,
    instruction: Instruction,
    arguments: &[Virtual],
) -> Option<usize> {
    let [result, input, ..] = *function.operands(instruction) else {
        return None;
    };
    if !arguments.contains(&result.virtual_def()?) || instruction.has(Effects::LOADS) {
        return None;
    }
    let input = input.virtual_use()?;
    arguments.iter().position(|&argument| argument == input)
}

/// Puts a new register at `position` among the phi registers. Returns the old one and the new one.
fn rename(function: &mut MachineFunction, position: usize) -> (Virtual, Virtual) {
    let old = function.phi_registers[position];
    let new = function.classes.push(function.classes[old]);
    function.phi_registers[position] = new;
    (old, new)
}

fn copy(function: &mut MachineFunction, to: Virtual, from: Virtual) -> Instruction {
    let operands = [Operand::defined(to), Operand::used(from)];
    function.build(
        MachineOpcode::COPY,
        Effects::empty(),
        &operands,
        Location::default(),
    )
}

/// The insertions are all in one block, and in order.
fn insert(function: &mut MachineFunction, insertions: &[Insertion]) {
    let block = insertions[0].block;
    let old = function.code(block);
    let mut code = Vec::with_capacity(old.len() + insertions.len());
    let mut copied = 0;
    for insertion in insertions {
        code.extend_from_slice(&old[copied..insertion.position]);
        code.push(insertion.instruction);
        copied = insertion.position;
    }
    code.extend_from_slice(&old[copied..]);
    function.set_code(block, &code);
}
