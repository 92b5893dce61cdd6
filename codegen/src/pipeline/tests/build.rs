//! Writes machine SSA for the mock machine.

use rcc_ir::{BlockId, EdgeKind, Span};

use super::mock::{CLOBBERED, LISTS, Op};
use crate::machine::{
    Bank, Class, MachineBlock, MachineFunction, Operand, Register, RegisterSet, Role, Successor,
    Virtual,
};

pub const WORD: Class = Class {
    bank: Bank::INTEGER,
    bytes: 8,
};

pub const LIST: Class = Class {
    bank: LISTS,
    bytes: 8,
};

#[derive(Default)]
pub struct Builder {
    pub function: MachineFunction,
    pub block: BlockId,
}

pub fn tied(value: Virtual, definition: u8) -> Operand {
    Operand::Register(value.into(), Role::Tied(definition))
}

impl Builder {
    pub fn new(block_count: usize) -> Self {
        let mut builder = Self::default();
        builder
            .function
            .blocks
            .reset(block_count, MachineBlock::default());
        builder
            .function
            .layout
            .extend(builder.function.blocks.indices());
        builder
    }

    pub fn emit(&mut self, op: Op, operands: &[Operand]) {
        let instruction = op.build(&mut self.function, operands);
        self.function.set_code(
            self.block,
            &[self.function.code(self.block), &[instruction]].concat(),
        );
    }

    pub fn define(&mut self, op: Op, class: Class, operands: &[Operand]) -> Virtual {
        let result = self.function.classes.push(class);
        self.emit(op, &[&[Operand::defined(result)], operands].concat());
        result
    }

    /// An instruction whose first operands are `COUNT` definitions in the third bank.
    pub fn define_tuple<const COUNT: usize>(
        &mut self,
        op: Op,
        operands: &[Operand],
    ) -> [Virtual; COUNT] {
        let results = [LIST; COUNT].map(|class| self.function.classes.push(class));
        self.emit(op, &[&results.map(Operand::defined)[..], operands].concat());
        results
    }

    pub fn load_tuple(&mut self, address: Virtual) -> [Virtual; 3] {
        self.define_tuple(
            Op::LoadTuple,
            &[Operand::used(address), self.width(&[address])],
        )
    }

    pub fn store_tuple(&mut self, members: [Virtual; 3]) {
        self.emit(
            Op::StoreTuple,
            &[&members.map(Operand::used)[..], &[self.width(&members)]].concat(),
        );
    }

    pub fn update_tuple(&mut self, [first, second]: [Virtual; 2], other: Virtual) -> [Virtual; 2] {
        let operands = [
            tied(first, 0),
            tied(second, 1),
            Operand::used(other),
            self.width(&[other, first]),
        ];
        self.define_tuple(Op::UpdateTuple, &operands)
    }

    pub fn look_up(&mut self, fallback: Virtual, table: [Virtual; 2], index: Virtual) -> Virtual {
        let [first, second] = table.map(Operand::used);
        let operands = [
            tied(fallback, 0),
            first,
            second,
            Operand::used(index),
            self.width(&table),
        ];
        self.define(Op::LookUp, LIST, &operands)
    }

    /// The operand that makes an instruction read no more bytes than all of `values` have.
    pub fn width(&self, values: &[Virtual]) -> Operand {
        Operand::Immediate(
            values
                .iter()
                .map(|&value| self.function.classes[value].bytes)
                .min()
                .unwrap_or(8)
                .into(),
        )
    }

    pub fn parameter(&mut self, number: u32) -> Virtual {
        self.function.live_in |= RegisterSet::of(&[Register(number)]);
        self.define(Op::Copy, WORD, &[Operand::used(Register(number))])
    }

    pub fn constant(&mut self, class: Class, value: i64) -> Virtual {
        self.define(Op::Constant, class, &[Operand::Immediate(value)])
    }

    pub fn phis(&mut self, block: BlockId, classes: &[Class]) -> Vec<Virtual> {
        let phis: Vec<_> = classes
            .iter()
            .map(|&class| self.function.classes.push(class))
            .collect();
        self.function.blocks[block].phis =
            Span::append(&mut self.function.phi_registers, phis.iter().copied());
        phis
    }

    /// An instruction whose result is tied to `first`.
    pub fn binary(&mut self, op: Op, first: Virtual, second: Virtual) -> Virtual {
        let class = std::cmp::min_by_key(
            self.function.classes[first],
            self.function.classes[second],
            |class| class.bytes,
        );
        self.define(
            op,
            class,
            &[
                Operand::Register(first.into(), Role::Tied(0)),
                Operand::used(second),
                self.width(&[first, second]),
            ],
        )
    }

    pub fn unary(&mut self, op: Op, class: Class, input: Virtual) -> Virtual {
        self.define(op, class, &[Operand::used(input), self.width(&[input])])
    }

    pub fn store(&mut self, value: Virtual) {
        self.emit(Op::Store, &[Operand::used(value), self.width(&[value])]);
    }

    pub fn compare(&mut self, first: Virtual, second: Virtual) {
        self.emit(
            Op::Compare,
            &[
                Operand::used(first),
                Operand::used(second),
                self.width(&[first, second]),
            ],
        );
    }

    /// Copies integers to the first registers, and returns the operands that read them there.
    pub fn pass(&mut self, arguments: &[Virtual]) -> Vec<Operand> {
        let mut operands = vec![self.width(arguments)];
        for (&argument, register) in arguments.iter().zip((0..).map(Register)) {
            self.emit(
                Op::Copy,
                &[Operand::defined(register), Operand::used(argument)],
            );
            operands.push(Operand::used(register));
        }
        operands
    }

    pub fn call(&mut self, arguments: &[Virtual]) -> Virtual {
        let mut operands = self.pass(arguments);
        operands.extend([
            self.function.clobbers(CLOBBERED),
            Operand::defined(Register(0)),
        ]);
        self.emit(Op::Call, &operands);
        self.define(Op::Copy, WORD, &[Operand::used(Register(0))])
    }

    pub fn leave(&mut self, value: Virtual) {
        let operands = self.pass(&[value]);
        self.emit(Op::Return, &operands);
    }

    pub fn edge(
        &mut self,
        target: BlockId,
        kind: EdgeKind,
        probability: f32,
        arguments: &[Virtual],
    ) {
        let arguments = Span::append(&mut self.function.phi_registers, arguments.iter().copied());
        self.function.blocks[self.block].successors.push(Successor {
            target,
            kind,
            probability,
            arguments,
        });
    }

    pub fn branch_if(&mut self, target: BlockId, probability: f32, arguments: &[Virtual]) {
        self.emit(
            Op::BranchIf,
            &[Operand::Immediate(1), Operand::Block(target)],
        );
        self.edge(target, EdgeKind::Normal, probability, arguments);
    }

    /// Ends the block, with the probability that its other edges leave.
    pub fn jump(&mut self, target: BlockId, arguments: &[Virtual]) {
        self.emit(Op::Jump, &[Operand::Block(target)]);
        let others: f32 = self.function.blocks[self.block]
            .successors
            .iter()
            .map(|edge| edge.probability)
            .sum();
        self.edge(target, EdgeKind::Normal, 1.0 - others, arguments);
    }
}
