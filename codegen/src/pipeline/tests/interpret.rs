//! Runs code of the mock machine, in any form from SSA to placed.

use rcc_ir::{BlockId, EdgeKind, SymbolId};
use rustc_hash::FxHashMap;

use super::mock::{Op, PARTLY_PRESERVED};
use crate::machine::{Instruction, MachineFunction, Operand, Reference, Register, Role};

const GARBAGE: u128 = 0xdead_beef_dead_beef_dead_beef_dead_beef;
const MAX_EVENTS: usize = 200;

/// What a run did.
#[derive(Default)]
pub struct Trace {
    /// The values that it stored, passed to calls and returned.
    pub events: Vec<u128>,
    pub executed: Vec<Op>,
}

struct Interpreter<'a> {
    function: &'a MachineFunction,
    /// By register or slot, as a `Use` or `Slot` operand.
    values: FxHashMap<Operand, u128>,
    flag: bool,
    memory: u128,
    trace: Trace,
}

enum Next {
    Instruction,
    Block(BlockId),
    Stop,
}

/// Runs until the function returns or has had `MAX_EVENTS` effects.
pub fn interpret(function: &MachineFunction, argument: u128) -> Trace {
    let values = function
        .live_in
        .iter()
        .map(|register| (Operand::used(register), argument + u128::from(register.0)));
    let mut state = Interpreter {
        function,
        values: values.collect(),
        flag: false,
        memory: 0,
        trace: Trace::default(),
    };
    let mut block = BlockId::ENTRY;
    while let Some(next) = state.block(block) {
        let edge = function.blocks[block]
            .successors
            .iter()
            .find(|edge| edge.target == next)
            .expect("an edge");
        let arguments: Vec<_> = function
            .arguments(edge)
            .iter()
            .map(|&it| state.read(Operand::used(it)))
            .collect();
        function
            .phis(next)
            .iter()
            .zip(arguments)
            .for_each(|(&phi, value)| state.write(Operand::used(phi), value));
        block = next;
    }
    state.trace
}

fn mix(first: u128, second: u128) -> u128 {
    (first ^ second.rotate_left(23))
        .wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
        .rotate_left(47)
        ^ 1
}

fn mask(bytes: i64) -> u128 {
    u128::MAX >> (128 - 8 * bytes)
}

fn key(operand: Operand) -> Operand {
    operand.register().map_or(operand, Operand::used)
}

impl Interpreter<'_> {
    fn read(&self, operand: Operand) -> u128 {
        self.values.get(&key(operand)).copied().unwrap_or(GARBAGE)
    }

    fn write(&mut self, operand: Operand, value: u128) {
        self.values.insert(key(operand), value);
    }

    fn block(&mut self, block: BlockId) -> Option<BlockId> {
        for &instruction in self.function.code(block) {
            assert!(
                self.trace.executed.len() < 1_000_000,
                "an endless loop without effects"
            );
            match self.execute(instruction, block) {
                _ if self.trace.events.len() >= MAX_EVENTS => return None,
                Next::Instruction => {}
                Next::Block(target) => return Some(target),
                Next::Stop => return None,
            }
        }
        self.function
            .layout
            .iter()
            .copied()
            .skip_while(|&other| other != block)
            .nth(1)
    }

    /// The last immediate operand of most instructions is the number of bytes that they read and
    /// write.
    fn execute(&mut self, instruction: Instruction, block: BlockId) -> Next {
        let op = Op::of(instruction);
        let operands = self.function.operands(instruction);
        self.trace.executed.push(op);
        let immediate = |operand: &Operand| {
            if let Operand::Immediate(value) = *operand {
                Some(value)
            } else {
                None
            }
        };
        let last_immediate = operands.iter().rev().find_map(immediate).unwrap_or(16);
        for &early in operands
            .iter()
            .filter(|operand| matches!(operand, Operand::Register(_, Role::EarlyDef)))
        {
            self.write(early, GARBAGE);
        }
        let input = |position: usize| self.read(operands[position]) & mask(last_immediate);
        let is_input = |&position: &usize| {
            matches!(
                operands[position],
                Operand::Register(_, Role::Use | Role::Tied(_))
            )
        };
        let all_inputs = || (0..operands.len()).filter(is_input).map(input).fold(7, mix);
        let result = match op {
            Op::Copy => input(1),
            Op::Move => input(1) | (GARBAGE & !mask(last_immediate)),
            Op::Constant => mix(last_immediate as u128, 0),
            Op::Add => input(1).wrapping_add(input(2)),
            Op::Subtract => input(1).wrapping_sub(input(2)),
            Op::Select => input(if self.flag { 1 } else { 2 }),
            Op::Load | Op::LoadTuple => mix(all_inputs(), self.memory),
            Op::Mix | Op::Store | Op::Call | Op::Dispatch | Op::Return => all_inputs(),
            Op::Compare => mix(mix(input(0), input(1)), self.memory),
            Op::StoreTuple | Op::UpdateTuple | Op::LookUp | Op::Shuffle => all_inputs(),
            Op::Confined | Op::ConfinedUpdate | Op::ConfinedConstant => all_inputs(),
            _ => GARBAGE,
        };
        self.finish(instruction, result, block)
    }

    fn finish(&mut self, instruction: Instruction, result: u128, block: BlockId) -> Next {
        let function = self.function;
        let op = Op::of(instruction);
        let operands = function.operands(instruction);
        if matches!(op, Op::Add | Op::Subtract | Op::Compare | Op::Call) {
            self.flag = result >> 60 & 1 != 0;
        }
        if matches!(op, Op::Store | Op::StoreTuple | Op::Call | Op::Return) {
            self.trace.events.push(result);
            self.memory = mix(self.memory, result);
        }
        for (position, &operand) in operands.iter().enumerate() {
            match operand {
                Operand::Clobbers(set) => {
                    function.clobber_sets[set]
                        .iter()
                        .for_each(|register| self.write(Operand::used(register), GARBAGE));
                    PARTLY_PRESERVED
                        .iter()
                        .for_each(|register| self.damage_upper_half(register));
                }
                Operand::Register(_, role) if role.is_def() => {
                    self.write(operand, result.rotate_left(position as u32))
                }
                Operand::Slot(_) if position == 0 => self.write(operand, result),
                _ => {}
            }
        }
        let target = || {
            Next::Block(
                function
                    .branch_target(instruction)
                    .expect("a branch has a target"),
            )
        };
        let unwinding = function.blocks[block]
            .successors
            .iter()
            .find(|edge| edge.kind == EdgeKind::Unwind);
        let is_last_call =
            || function.code(block)[function.departure(block, EdgeKind::Unwind)] == instruction;
        match op {
            Op::Jump => target(),
            Op::BranchIf if operands[0] == Operand::Immediate(self.flag.into()) => target(),
            Op::Call if self.flag && is_last_call() => {
                unwinding.map_or(Next::Instruction, |edge| Next::Block(edge.target))
            }
            Op::Dispatch => Next::Block(
                self.dispatch(&operands[2..], (mix(result, self.memory) >> 64) as usize),
            ),
            Op::Return => Next::Stop,
            _ => Next::Instruction,
        }
    }

    fn damage_upper_half(&mut self, register: Register) {
        self.write(
            Operand::used(register),
            (self.read(Operand::used(register)) & mask(8)) | (GARBAGE & !mask(8)),
        );
    }

    /// `targets` are a jump table, or the labels of blocks.
    fn dispatch(&self, targets: &[Operand], choice: usize) -> BlockId {
        let labelled = |label: SymbolId| {
            self.function
                .layout
                .iter()
                .find(|&&block| self.function.blocks[block].label == Some(label))
        };
        match targets[choice % targets.len()] {
            Operand::Address {
                reference: Reference::JumpTable(table),
                ..
            } => {
                let targets = &self.function.jump_tables[table as usize].targets;
                targets[choice % targets.len()]
            }
            Operand::Address {
                reference: Reference::Symbol(label),
                ..
            } => *labelled(label).expect("the label has a block"),
            other => panic!("cannot jump through {other:?}"),
        }
    }
}
