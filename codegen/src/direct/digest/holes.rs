//! Gives each virtual register of a line a physical register or a hole.
//!
//! One that is copied to or from a physical register lives there, if nothing else touches that
//! meanwhile. Each other gets a hole, which it shares with a tied operand that dies, or takes over
//! from a temporary that has died.

use std::ops::RangeInclusive;

use rcc_ir::IndexVec;

use super::Line;
use crate::direct::template::MAX_HOLES;
use crate::machine::{
    Class, Instruction, MachineFunction, Operand, Register, RegisterSet, Role, Virtual,
};

#[derive(Clone, Copy)]
pub struct Hole {
    pub class: Class,
    /// Whether the code writes it.
    pub is_written: bool,
    /// The position of the last instruction that needs it so far.
    busy_until: usize,
}

pub struct Holes {
    /// The physical register of each virtual one, or a virtual one with the number of its hole.
    places: IndexVec<Virtual, Option<Register>>,
    /// The holes of the inputs come first.
    pub all: IndexVec<Virtual, Hole>,
    pub input_count: usize,
    /// The positions of the first and the last instruction during which each register is live. An
    /// output is live beyond the last one.
    lives: IndexVec<Virtual, Option<RangeInclusive<usize>>>,
}

impl Holes {
    pub fn find(line: &Line, machine: &mut MachineFunction, usable: RegisterSet) -> Option<Self> {
        let mut holes = Self {
            places: vec![None; machine.classes.len()].into(),
            all: IndexVec::default(),
            input_count: 0,
            lives: lives_in(line, machine)?,
        };
        for &instruction in &line.code {
            holes.pin(line, machine, instruction, usable);
        }
        for &input in &line.inputs {
            if holes.places[input].is_none() {
                // The walk may need the value again, so no temporary takes the hole over.
                let hole = Hole {
                    class: machine.classes[input],
                    is_written: false,
                    busy_until: usize::MAX,
                };
                holes.places[input] = Some(holes.all.push(hole).into());
            }
        }
        holes.input_count = holes.all.len();
        for (position, &instruction) in line.code.iter().enumerate() {
            holes.place_definitions(machine, instruction, position);
        }
        (holes.all.len() <= MAX_HOLES && !holes.outlasts_call(line, machine)).then_some(holes)
    }

    /// Where a register of the sample is in the template.
    pub fn place(&self, register: Register) -> Register {
        let placed = |register| self.places[register].expect("each register is defined");
        register.as_virtual().map_or(register, placed)
    }

    fn life(&self, register: Virtual) -> RangeInclusive<usize> {
        self.lives[register]
            .clone()
            .expect("the line names the register")
    }

    /// If `instruction` is a copy between a virtual and a physical register, tries to make them one.
    fn pin(
        &mut self,
        line: &Line,
        machine: &MachineFunction,
        instruction: Instruction,
        usable: RegisterSet,
    ) {
        let Some((to, from)) = machine.as_copy(instruction) else {
            return;
        };
        let (value, physical) = match (to.as_virtual(), from.as_virtual()) {
            (Some(value), None) => (value, from),
            (None, Some(value)) => (value, to),
            _ => return,
        };
        if !usable.contains(physical) || self.places[value].is_some() {
            return;
        }
        let touches = |operand: &Operand| match *operand {
            Operand::Register(register, _) => {
                register == physical
                    || register
                        .as_virtual()
                        .is_some_and(|it| self.places[it] == Some(physical))
            }
            Operand::Clobbers(set) => machine.clobber_sets[set].contains(physical),
            _ => false,
        };
        let (first, last) = self.life(value).into_inner();
        let mut others = line
            .code
            .iter()
            .take(last + 1)
            .skip(first)
            .filter(|&&it| it != instruction);
        if !others.any(|&other| machine.operands(other).iter().any(touches)) {
            self.places[value] = Some(physical);
        }
    }

    fn place_definitions(
        &mut self,
        machine: &MachineFunction,
        instruction: Instruction,
        position: usize,
    ) {
        let operands = machine.operands(instruction);
        for (index, operand) in operands.iter().enumerate() {
            let Some(value) = operand
                .virtual_def()
                .filter(|&it| self.places[it].is_none())
            else {
                continue;
            };
            let class = machine.classes[value];
            let tied = operands
                .iter()
                .find_map(|operand| match operand.as_virtual()? {
                    (used, Role::Tied(partner)) if usize::from(partner) == index => Some(used),
                    _ => None,
                });
            let inherited = tied
                .filter(|&used| *self.life(used).end() == position)
                .and_then(|used| self.place(used.into()).as_virtual())
                .filter(|&hole| !self.is_defined_by(hole, operands));
            let hole = inherited.unwrap_or_else(|| self.free_hole(class, position));
            let last = *self.life(value).end();
            let known = &mut self.all[hole];
            known.is_written = true;
            known.busy_until = known.busy_until.max(last);
            self.places[value] = Some(hole.into());
        }
    }

    /// Whether a definition among `operands` has been given `hole`.
    fn is_defined_by(&self, hole: Virtual, operands: &[Operand]) -> bool {
        let mut defined = operands.iter().filter_map(|operand| operand.virtual_def());
        defined.any(|value| self.places[value] == Some(hole.into()))
    }

    fn free_hole(&mut self, class: Class, position: usize) -> Virtual {
        let is_free = |hole: &Hole| hole.class.bank == class.bank && hole.busy_until < position;
        let free = self
            .all
            .iter()
            .find(|(_, hole)| is_free(hole))
            .map(|(number, _)| number);
        free.unwrap_or_else(|| {
            self.all.push(Hole {
                class,
                is_written: true,
                busy_until: position,
            })
        })
    }

    /// Whether a hole must keep its value during a call, which no register might do.
    fn outlasts_call(&self, line: &Line, machine: &MachineFunction) -> bool {
        let is_call = |it: Instruction| {
            machine
                .operands(it)
                .iter()
                .any(|it| matches!(it, Operand::Clobbers(_)))
        };
        let mut calls = (0..line.code.len()).filter(|&position| is_call(line.code[position]));
        calls.any(|call| {
            self.lives.iter().any(|(register, life)| {
                let Some(life) = life else { return false };
                let is_older = *life.start() < call || line.inputs.contains(&register);
                is_older && call < *life.end() && self.place(register.into()).as_virtual().is_some()
            })
        })
    }
}

/// Gives None if the line uses a register that is defined outside it.
fn lives_in(
    line: &Line,
    machine: &MachineFunction,
) -> Option<IndexVec<Virtual, Option<RangeInclusive<usize>>>> {
    let mut lives: IndexVec<_, Option<RangeInclusive<usize>>> =
        vec![None; machine.classes.len()].into();
    for &input in &line.inputs {
        lives[input] = Some(0..=0);
    }
    for (position, &instruction) in line.code.iter().enumerate() {
        for (register, role) in machine
            .operands(instruction)
            .iter()
            .filter_map(|it| it.as_virtual())
        {
            let first = lives[register].as_ref().map(|life| *life.start());
            lives[register] = Some(first.or(role.is_def().then_some(position))?..=position);
        }
    }
    for &(output, _) in &line.outputs {
        lives[output] = Some(*lives[output].as_ref()?.start()..=line.code.len());
    }
    Some(lives)
}
