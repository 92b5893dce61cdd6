//! Makes a template of a compiled sample.
//!
//! The sample's blocks are laid in a line, in which every edge leads forwards. Phis become copies,
//! so that the life of each virtual register is one stretch of that line. `holes.rs` then gives each
//! a hole or a physical register, and `shelve.rs` writes the code down.

mod holes;
mod shelve;

use rcc_ir::{BlockId, Location};

use self::holes::Holes;
use super::sample::Sample;
use super::template::Template;
use crate::Context;
use crate::machine::{
    Bank, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
    Successor, Virtual,
};
use crate::target::VECTOR_BITS;

/// The code of a recipe, in a line.
struct Line {
    code: Vec<Instruction>,
    /// Each block, with the position in `code` at which it ends.
    blocks: Vec<(BlockId, usize)>,
    inputs: Vec<Virtual>,
    /// Each with the phi that it is passed to, which has the class of its type.
    outputs: Vec<(Virtual, Virtual)>,
}

/// `usable` are the registers that the walk hands out.
pub fn digest(sample: &mut Sample, usable: RegisterSet, context: &Context) -> Option<Template> {
    if !has_plain_needs(sample, context) {
        return None;
    }
    let line = Line::of(sample)?;
    let holes = Holes::find(&line, &mut sample.machine, usable)?;
    shelve::shelve(sample, &line, holes)
}

/// Whether any register of the two usual banks will do for each value, and the code needs no frame
/// pointer that the walk cannot foresee.
fn has_plain_needs(sample: &Sample, context: &Context) -> bool {
    let machine = &sample.machine;
    let descriptions = context.target.descriptions();
    let is_free = |it: &Instruction| {
        descriptions[usize::from(it.opcode.0)]
            .constraints
            .is_empty()
    };
    let mut classes = machine.classes.raw.iter();
    classes.all(|class| {
        matches!(class.bank, Bank::INTEGER | Bank::VECTOR)
            && u32::from(class.bytes) <= VECTOR_BITS / 8
    }) && machine.instructions.iter().all(is_free)
        && (sample.may_move_stack || !machine.frame.has_frame_pointer)
}

impl Line {
    fn of(sample: &mut Sample) -> Option<Self> {
        let machine = &sample.machine;
        let mut line = Self {
            code: Vec::new(),
            blocks: Vec::new(),
            inputs: machine.phis(sample.start).to_vec(),
            outputs: Vec::new(),
        };
        let is_own = |block: &BlockId| *block >= sample.start && !sample.exits.contains(&block.0);
        let order: Vec<_> = machine.layout.iter().copied().filter(is_own).collect();
        let mut is_passed = vec![false; machine.blocks.len()];
        for &block in &order {
            is_passed[block.0 as usize] = true;
            let mut edges = sample.machine.blocks[block].successors.iter();
            if edges.any(|edge| is_passed[edge.target.0 as usize]) {
                return None;
            }
            if Some(&block) == order.last() && sample.output_count.is_some() {
                line.add_last_block(sample, block)?;
            } else {
                line.add_block(&mut sample.machine, block);
            }
            line.blocks.push((block, line.code.len()));
        }
        // A value that takes several registers has as many phis.
        let is_one_to_one = line.inputs.len() == sample.inputs.len()
            && line.outputs.len() == sample.output_count.unwrap_or(0);
        is_one_to_one.then_some(line)
    }

    fn add_block(&mut self, machine: &mut MachineFunction, block: BlockId) {
        let end = machine.first_terminator(block);
        self.code.extend(&machine.code(block)[..end]);
        for edge in machine.blocks[block].successors.clone() {
            for (argument, phi) in passed_along(machine, &edge) {
                self.code
                    .push(copy(machine, phi.into(), argument.into(), Location(0)));
            }
        }
        self.code.extend(&machine.code(block)[end..]);
    }

    /// Leaves out the jump to the exit, since the code of the next recipe goes there.
    fn add_last_block(&mut self, sample: &mut Sample, block: BlockId) -> Option<()> {
        let machine = &mut sample.machine;
        let [edge] = std::mem::take(&mut machine.blocks[block].successors)[..] else {
            return None;
        };
        self.code
            .extend(&machine.code(block)[..machine.first_terminator(block)]);
        self.outputs = passed_along(machine, &edge);
        Some(())
    }
}

/// The arguments of an edge, each with its phi.
fn passed_along(machine: &MachineFunction, edge: &Successor) -> Vec<(Virtual, Virtual)> {
    let phis = machine.phis(edge.target).iter().copied();
    machine.arguments(edge).iter().copied().zip(phis).collect()
}

fn copy(
    machine: &mut MachineFunction,
    to: Register,
    from: Register,
    location: Location,
) -> Instruction {
    let operands = [Operand::defined(to), Operand::used(from)];
    machine.build(MachineOpcode::COPY, Effects::empty(), &operands, location)
}
