//! Which symbol each operand of the original code reads.

use rcc_ir::{BlockId, IndexVec};
use rustc_hash::FxHashMap;

use super::state::{Part, Symbol};
use crate::machine::{
    Instruction, MachineFunction, MachineOpcode, Operand, Register, Role, Virtual,
};

pub struct Expectations {
    virtuals: IndexVec<Virtual, Option<Part>>,
    /// For each use of a physical register, by its position in the pool: where its value is from.
    physical: FxHashMap<usize, Origin>,
    /// Where the value of each virtual register is from, until `virtuals` has its symbol.
    origins: FxHashMap<Virtual, Origin>,
}

#[derive(Clone, Copy)]
enum Origin {
    Symbol(Symbol),
    /// The value is a copy of this register.
    Virtual(Virtual),
}

/// Where the value of each physical register is from, at some point in a block.
type Held = [Origin; Register::UNITS];

impl Expectations {
    pub fn of(function: &MachineFunction) -> Self {
        let mut expectations = Self {
            virtuals: vec![None; function.classes.len()].into(),
            physical: FxHashMap::default(),
            origins: FxHashMap::default(),
        };
        for &block in &function.layout {
            expectations.scan_block(function, block);
        }
        expectations.follow_copies(function);
        expectations
    }

    fn scan_block(&mut self, function: &MachineFunction, block: BlockId) {
        for &phi in function.phis(block) {
            self.origins.insert(phi, Origin::Symbol(Symbol::Phi(phi)));
        }
        let parameter = |unit| Origin::Symbol(Symbol::Parameter(Register(unit as u32)));
        let mut held: Held = std::array::from_fn(parameter);
        for &instruction in function.code(block) {
            self.scan_instruction(function, instruction, &mut held);
        }
    }

    fn scan_instruction(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        held: &mut Held,
    ) {
        let operands = instruction
            .operands
            .range()
            .zip(function.operands(instruction));
        let is_undefined = instruction.opcode == MachineOpcode::UNDEFINED;
        let mut passed_on = is_undefined.then_some(Origin::Symbol(Symbol::Undefined));
        for (position, &operand) in operands.clone() {
            let Operand::Register(register, Role::Use | Role::Tied(_)) = operand else {
                continue;
            };
            let origin = match register.as_virtual() {
                Some(register) => Origin::Virtual(register),
                None if is_allocated(function, register) => held[register.unit()],
                None => Origin::Symbol(Symbol::Unallocated(register)),
            };
            if register.as_virtual().is_none() {
                self.physical.insert(position, origin);
            }
            if instruction.opcode == MachineOpcode::COPY {
                passed_on = Some(origin);
            }
        }
        for (position, &operand) in operands {
            let Operand::Register(register, Role::Def | Role::EarlyDef) = operand else {
                continue;
            };
            let origin = passed_on.unwrap_or(Origin::Symbol(Symbol::Defined(position)));
            if let Some(register) = register.as_virtual() {
                self.origins.insert(register, origin);
            } else if is_allocated(function, register) {
                held[register.unit()] = origin;
            }
        }
    }

    /// Finds the symbol at the end of each chain of copies. A register has no more of its bytes
    /// than the narrowest link of the chain.
    fn follow_copies(&mut self, function: &MachineFunction) {
        let mut chain = Vec::new();
        for register in function.classes.indices() {
            let mut origin = Origin::Virtual(register);
            while let Origin::Virtual(link) = origin
                && self.virtuals[link].is_none()
            {
                chain.push(link);
                origin = self
                    .origins
                    .remove(&link)
                    .unwrap_or(Origin::Symbol(Symbol::Undefined));
            }
            let mut part = match origin {
                Origin::Symbol(symbol) => Part::whole(symbol),
                Origin::Virtual(known) => self.of_virtual(known),
            };
            for link in chain.drain(..).rev() {
                part = part.at_most(function.classes[link].bytes);
                self.virtuals[link] = Some(part);
            }
        }
    }

    pub fn of_virtual(&self, register: Virtual) -> Part {
        self.virtuals[register].unwrap_or(Part::whole(Symbol::Undefined))
    }

    /// What the use at `position` in the pool of the original `function` must find.
    pub fn of_use(&self, function: &MachineFunction, position: usize) -> Part {
        if let Some(register) = function.operands[position].virtual_use() {
            return self.of_virtual(register);
        }
        match self.physical.get(&position) {
            // How much of a fixed register is read is unknown, unless a virtual register was copied
            // there.
            Some(&Origin::Symbol(symbol)) => Part { symbol, bytes: 1 },
            Some(&Origin::Virtual(register)) => self.of_virtual(register),
            None => Part::whole(Symbol::Undefined),
        }
    }
}

/// Whether the allocator may put values in this physical register.
pub fn is_allocated(function: &MachineFunction, register: Register) -> bool {
    register.is_tracked_physical() && !function.frame.reserved.contains(register)
}
