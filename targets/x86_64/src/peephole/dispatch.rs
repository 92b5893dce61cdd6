//! Lets a computed goto load its target, once tail duplication has put it beside that load.
//!
//! ```text
//! mov (%rcx,%rax,8), %rax; jmp *%rax  =>  jmp *(%rcx,%rax,8)
//! ```
//!
//! The code is searched once for each register that such a jump takes, so the work is linear.

use rcc_codegen::machine::{Effects, MachineFunction, Operand, Register, RegisterSet};
use rcc_ir::{BlockId, IndexVec};

use crate::instructions::{JMPm, JMPr, MOV64rm};
use crate::machine::build;

pub fn fold_loads(function: &mut MachineFunction) {
    let [mut searched, mut live] = [RegisterSet::EMPTY; 2];
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let Some(register) = loaded_target(function, block) else {
            continue;
        };
        if !searched.contains(register) && is_live_at_labels(function, register) {
            live.insert(register);
        }
        searched.insert(register);
        if !live.contains(register) {
            let code = &mut function.blocks[block].instructions;
            code.end -= 1;
            let last = code.end as usize - 1;
            let address = function.operands(function.instructions[last])[1..].to_vec();
            function.instructions[last] = build(
                function,
                JMPm,
                &address,
                function.instructions[last + 1].location,
            );
        }
    }
}

/// The register through which `block` jumps to labels, if it has just been loaded.
fn loaded_target(function: &MachineFunction, block: BlockId) -> Option<Register> {
    let &[.., load, jump] = function.code(block) else {
        return None;
    };
    let mut targets = function.blocks[block].successors.iter();
    let is_pair = (load.opcode, jump.opcode) == (MOV64rm, JMPr)
        && !load.has(Effects::ORDERED)
        && targets.all(|edge| function.blocks[edge.target].label.is_some());
    let register = is_pair.then(|| function.operands(jump)[0].register())??;
    (function.operands(load)[0] == Operand::defined(register)).then_some(register)
}

/// Whether some way from a block whose address is taken reads `register` before it writes that.
fn is_live_at_labels(function: &MachineFunction, register: Register) -> bool {
    let mut is_seen: IndexVec<BlockId, bool> = function
        .blocks
        .raw
        .iter()
        .map(|it| it.label.is_some())
        .collect::<Vec<_>>()
        .into();
    let mut pending: Vec<_> = function
        .layout
        .iter()
        .copied()
        .filter(|&it| is_seen[it])
        .collect();
    while let Some(block) = pending.pop() {
        let mentions = |operand: &Operand| match *operand {
            Operand::Clobbers(set) => function.clobber_sets[set].contains(register),
            _ => operand.register() == Some(register),
        };
        let reads = |operand: &Operand| matches!(*operand, Operand::Register(it, role) if it == register && !role.is_def());
        let mut code = function.code(block).iter().map(|&it| function.operands(it));
        match code.find(|operands| operands.iter().any(mentions)) {
            Some(operands) if operands.iter().any(reads) => return true,
            Some(_) => {}
            None => {
                let next = function.blocks[block]
                    .successors
                    .iter()
                    .map(|edge| edge.target);
                pending.extend(next.filter(|&it| !std::mem::replace(&mut is_seen[it], true)));
            }
        }
    }
    false
}
