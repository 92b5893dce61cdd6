//! A model of the x87 stack, which writes the real instructions that change it.

use rcc_codegen::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
};
use rcc_ir::BlockId;
use smallvec::SmallVec;

use super::debug::{Motion, Notes};
use crate::instructions::*;
use crate::machine::build;

pub const DEPTH: usize = 8;

/// The flat register at each position of the stack, from its top.
pub type Order = SmallVec<[Register; DEPTH]>;

/// The rows of an operation on the top of the stack and another position. Each form has three: the
/// result goes to the top, to the other position, or there with the top popped.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The top is the left operand.
    pub plain: [MachineOpcode; 3],
    pub reversed: [MachineOpcode; 3],
}

/// Where a method takes `survivors`, those are the registers whose values are needed after it.
pub struct Stack<'a> {
    pub function: &'a mut MachineFunction,
    order: Order,
    code: Vec<Instruction>,
    /// The accesses to memory of the instruction that is being replaced.
    accesses: Effects,
    notes: Notes,
}

fn at(position: usize) -> [Operand; 1] {
    [Operand::Immediate(position as i64)]
}

impl<'a> Stack<'a> {
    pub fn new(function: &'a mut MachineFunction, order: Order) -> Self {
        Self {
            function,
            order,
            code: Vec::new(),
            accesses: Effects::empty(),
            notes: Notes::default(),
        }
    }

    pub fn finish(self, block: BlockId) {
        self.function.set_code(block, &self.code);
    }

    pub fn order(&self) -> &Order {
        &self.order
    }

    /// Says that what follows takes the place of `instruction`.
    pub fn begin(&mut self, instruction: Instruction) {
        self.accesses = instruction.effects & (Effects::LOADS | Effects::STORES);
        self.notes = Notes::of(self.function, instruction, &self.order);
    }

    /// Says that what follows only has the source line of `instruction`.
    pub fn begin_without_facts(&mut self, instruction: Instruction) {
        self.notes = Notes::at(instruction.location);
    }

    /// Keeps the instruction that has been begun.
    pub fn keep(&mut self, instruction: Instruction) {
        let location = self.notes.location_of_kept(self.function);
        self.code.push(Instruction {
            location,
            ..instruction
        });
    }

    /// Adds a real instruction that does `motions` to the stack. The model is not yet changed.
    pub fn emit(&mut self, opcode: MachineOpcode, operands: &[Operand], motions: &[Motion]) {
        let mut all = SmallVec::from_slice(operands);
        let location = self
            .notes
            .describe(self.function, motions, self.order.len(), &mut all);
        let mut instruction = build(self.function, opcode, &all, location);
        if operands.len() > 1 {
            instruction.effects |= self.accesses;
        }
        self.code.push(instruction);
    }

    /// Says that the last instruction has computed the value that `register` now has.
    fn note_result(&mut self, register: Register) {
        let position = self.position(register);
        if let Some(last) = self.code.last_mut() {
            self.notes.add_definitions(self.function, last, position);
        }
    }

    /// Says that the last instruction has left the stack in this order.
    pub fn assume(&mut self, order: &Order) {
        self.order.clone_from(order);
    }

    fn position(&self, register: Register) -> usize {
        let found = self.order.iter().position(|&other| other == register);
        found.expect("a register is supplied before it is read")
    }

    /// Gives `register` a value if it has none.
    pub fn supply(&mut self, register: Register) {
        if !self.order.contains(&register) {
            self.emit(FLDZ, &[], &[Motion::Push]);
            self.order.insert(0, register);
        }
    }

    fn exchange(&mut self, position: usize) {
        if position != 0 {
            self.emit(FXCH_ST, &at(position), &[Motion::Exchange(position)]);
            self.order.swap(0, position);
        }
    }

    fn bring_to_top(&mut self, register: Register) {
        self.exchange(self.position(register));
    }

    fn duplicate(&mut self, to: Register, from: Register) {
        let position = self.position(from);
        let motions = [
            Motion::Push,
            Motion::Copy {
                to: 0,
                from: position + 1,
            },
        ];
        self.emit(FLD_ST, &at(position), &motions);
        self.order.insert(0, to);
    }

    /// Drops a value from anywhere in one instruction, which moves the top into its place.
    fn discard(&mut self, position: usize) {
        self.emit(
            FSTP_ST,
            &at(position),
            &[
                Motion::Copy {
                    to: position,
                    from: 0,
                },
                Motion::Pop,
            ],
        );
        self.order.swap(0, position);
        self.order.remove(0);
    }

    pub fn pop_all_but(&mut self, kept: RegisterSet) {
        while let Some(position) = self.order.iter().position(|&it| !kept.contains(it)) {
            self.discard(position);
        }
    }

    /// Makes the stack hold just the registers of `wanted`, in that order.
    pub fn arrange(&mut self, wanted: &Order) {
        self.pop_all_but(RegisterSet::of(wanted));
        wanted
            .iter()
            .rev()
            .for_each(|&register| self.supply(register));
        // Each exchange puts the top where it belongs. If it belongs at the top, a new cycle
        // begins.
        while let Some(misplaced) = (0..wanted.len()).rfind(|&it| self.order[it] != wanted[it]) {
            let home = wanted
                .iter()
                .position(|&register| register == self.order[0]);
            self.exchange(home.filter(|&home| home != 0).unwrap_or(misplaced));
        }
    }

    /// A copy of a value that dies needs no instruction.
    pub fn copy(&mut self, to: Register, from: Register, survivors: RegisterSet) {
        if survivors.contains(from) {
            self.duplicate(to, from);
        } else {
            let position = self.position(from);
            self.order[position] = to;
        }
    }

    pub fn push(&mut self, opcode: MachineOpcode, address: &[Operand], result: Register) {
        self.emit(opcode, address, &[Motion::Push, Motion::Load]);
        self.order.insert(0, result);
        self.note_result(result);
    }

    pub fn store(&mut self, opcode: MachineOpcode, address: &[Operand], value: Register) {
        self.bring_to_top(value);
        self.emit(opcode, address, &[Motion::Store, Motion::Pop]);
        self.order.remove(0);
    }

    /// The only store of all 80 bits pops. So a value that survives is duplicated first or, if the
    /// stack is full, loaded again.
    pub fn spill(&mut self, address: &[Operand], value: Register, survivors: RegisterSet) {
        let survives = survivors.contains(value);
        let is_full = self.order.len() == DEPTH;
        if survives && !is_full {
            self.duplicate(value, value);
        }
        self.store(FSTP80, address, value);
        if survives && is_full {
            self.accesses = Effects::LOADS;
            self.push(FLD80, address, value);
        }
    }

    pub fn unary(
        &mut self,
        opcode: MachineOpcode,
        result: Register,
        input: Register,
        survivors: RegisterSet,
    ) {
        self.copy(result, input, survivors);
        self.bring_to_top(result);
        self.emit(opcode, &[], &[Motion::Overwrite(0)]);
        self.note_result(result);
    }

    /// The result takes the place of an input that dies. If none does, one is duplicated.
    pub fn binary(
        &mut self,
        rows: Arithmetic,
        result: Register,
        inputs: [Register; 2],
        survivors: RegisterSet,
    ) {
        let [mut left, right] = inputs;
        let dies = |register: Register| !survivors.contains(register);
        if !dies(left) && !dies(right) {
            self.duplicate(result, left);
            left = result;
        } else if !inputs.contains(&self.order[0]) {
            self.bring_to_top(if dies(left) { left } else { right });
        }
        let top = self.order[0];
        let ([into_top, into_other, popping], other) = match top == left {
            true => (rows.plain, right),
            false => (rows.reversed, left),
        };
        let position = self.position(other);
        if other == top || !dies(other) {
            self.emit(into_top, &at(position), &[Motion::Overwrite(0)]);
            self.order[0] = result;
        } else if !dies(top) {
            self.emit(into_other, &at(position), &[Motion::Overwrite(position)]);
            self.order[position] = result;
        } else {
            self.emit(
                popping,
                &at(position),
                &[Motion::Overwrite(position), Motion::Pop],
            );
            self.order[position] = result;
            self.order.remove(0);
        }
        self.note_result(result);
    }

    pub fn compare(&mut self, [left, right]: [Register; 2], survivors: RegisterSet) {
        self.bring_to_top(left);
        let position = self.position(right);
        if survivors.contains(left) {
            self.emit(FUCOMI_ST, &at(position), &[]);
        } else {
            self.emit(FUCOMIP_ST, &at(position), &[Motion::Pop]);
            self.order.remove(0);
        }
    }

    /// Gives `result` the value of `other` if the condition of `opcode` holds.
    pub fn select(&mut self, opcode: MachineOpcode, result: Register, other: Register) {
        self.bring_to_top(result);
        self.emit(opcode, &at(self.position(other)), &[Motion::Overwrite(0)]);
        self.note_result(result);
    }
}
