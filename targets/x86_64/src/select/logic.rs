//! Ternary logic: one instruction for any bitwise function of three vectors.

use rcc_codegen::machine::{MachineOpcode, Operand, Role};
use rcc_codegen::select::Selector;
use rcc_ir::{Opcode, Value};
use smallvec::SmallVec;

/// The truth table of each of the three inputs by itself.
const INPUT_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// No tree is searched deeper than this.
const MAX_DEPTH: u32 = 3;

/// A tree of bitwise operations, as a function of its leaves.
#[derive(Clone, Default)]
struct Formula {
    inputs: SmallVec<[Value; 3]>,
    operations: u32,
}

impl Formula {
    /// The formula with the most operations that has at most three inputs, and its truth table.
    fn of(selector: &Selector, root: Value) -> Option<(Self, u8)> {
        (1..=MAX_DEPTH).rev().find_map(|depth| {
            let mut formula = Self::default();
            let table = formula.operation(selector, root, depth)?;
            Some((formula, table))
        })
    }

    fn operation(&mut self, selector: &Selector, value: Value, depth: u32) -> Option<u8> {
        let node = selector.node(value);
        self.operations += 1;
        let left = self.operand(selector, node.operand(0), depth - 1)?;
        let right = self.operand(selector, node.operand(1), depth - 1)?;
        Some(match node.opcode {
            Opcode::And => left & right,
            Opcode::Or => left | right,
            _ => left ^ right,
        })
    }

    fn operand(&mut self, selector: &Selector, value: Value, depth: u32) -> Option<u8> {
        let is_bitwise = matches!(
            selector.node(value).opcode,
            Opcode::And | Opcode::Or | Opcode::Xor
        );
        if is_bitwise && depth > 0 && selector.can_absorb(value) {
            return self.operation(selector, value, depth);
        }
        if selector.function.constant(value) == Some(-1) {
            return Some(u8::MAX);
        }
        if !self.inputs.contains(&value) {
            self.inputs.push(value);
        }
        let position = self.inputs.iter().position(|&input| input == value)?;
        INPUT_TABLES.get(position).copied()
    }
}

/// Whether one instruction does the work of several at `root`, or spares it a constant of all ones.
pub fn is_ternary(selector: &Selector, root: Value) -> bool {
    Formula::of(selector, root).is_some_and(|(formula, _)| {
        let is_and_not = selector.node(root).opcode == Opcode::And
            && formula.operations == 2
            && formula.inputs.len() == 2;
        !formula.inputs.is_empty()
            && (formula.operations > 1 || formula.inputs.len() == 1)
            && !is_and_not
    })
}

/// `a & b ^ c  =>  vpternlogd $0x6a, c, b, a`
pub fn ternary(selector: &mut Selector, root: Value, opcode: MachineOpcode) {
    let (formula, mut table) = Formula::of(selector, root).expect("the guard has found it");
    let mut inputs = formula.inputs;
    // The first input is overwritten, so it had better be one that dies.
    if let Some(dying) = inputs
        .iter()
        .position(|&input| super::dies(selector, input))
    {
        inputs.swap(0, dying);
        table = exchanged(table, dying);
    }
    let registers: SmallVec<[Operand; 3]> = inputs.iter().map(|&it| selector.operand(it)).collect();
    let [mut first, second, third] =
        [0, 1, 2].map(|position| registers[position.min(registers.len() - 1)]);
    first.set_role(Role::Tied(0));
    let result = Operand::defined(selector.result());
    selector.emit(
        opcode,
        &[
            result,
            first,
            second,
            third,
            Operand::Immediate(table.into()),
        ],
    );
}

/// The truth table of the same function, with the first input and the one at `other` exchanged.
fn exchanged(table: u8, other: usize) -> u8 {
    let mut inputs = INPUT_TABLES;
    inputs.swap(0, other);
    let entry = |row: u32| {
        inputs
            .iter()
            .fold(0, |index, input| index << 1 | input >> row & 1)
    };
    (0..8).fold(0, |bits, row| bits | (table >> entry(row) & 1) << row)
}
