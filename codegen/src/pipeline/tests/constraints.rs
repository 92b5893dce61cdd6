//! Tuples and confined operands. The random functions check that they are right under pressure;
//! these tests check that they cost nothing where they need not.

use super::build::{Builder, LIST, WORD};
use super::mock::{Op, list};
use super::{B, Compiler, compile_with, count, optimize, with_context};
use crate::allocate;
use crate::machine::{Instruction, MachineFunction, Operand, Register};

fn find(function: &MachineFunction, op: Op) -> Instruction {
    let mut code = function
        .layout
        .iter()
        .flat_map(|&block| function.code(block));
    *code
        .find(|&&instruction| Op::of(instruction) == op)
        .unwrap()
}

#[test]
fn members_are_computed_in_their_tuples() {
    let mut code = Builder::new(1);
    let address = code.parameter(0);
    let [first, second, third] = code.load_tuple(address);
    let [first, second] = code.update_tuple([first, second], third);
    let mixed = code.unary(Op::Mix, LIST, third);
    code.store_tuple([mixed, first, second]);
    code.leave(address);
    assert_eq!(count(&optimize(&code, "fall-through"), B[0], Op::Move), 0);
}

#[test]
fn a_table_stays_in_its_tuple_throughout_a_loop() {
    let mut code = Builder::new(3);
    let carried = code.phis(B[1], &[LIST])[0];
    let address = code.parameter(0);
    let [start, first, second] = code.load_tuple(address);
    code.jump(B[1], &[start]);
    code.block = B[1];
    let index = code.unary(Op::Load, LIST, address);
    let found = code.look_up(carried, [first, second], index);
    code.store(found);
    code.compare(address, address);
    code.branch_if(B[1], 0.5, &[found]);
    code.jump(B[2], &[]);
    code.block = B[2];
    code.leave(address);
    assert_eq!(count(&optimize(&code, "fall-through"), B[1], Op::Move), 0);
}

#[test]
fn a_tuple_goes_on_from_the_last_register_to_the_first() {
    let mut code = Builder::new(1);
    code.function.frame.reserved = (1..6).map(list).collect();
    let address = code.parameter(0);
    let members = code.load_tuple(address);
    code.store_tuple(members);
    code.leave(address);
    for is_optimizing in [false, true] {
        let compiled = compile_with(
            &mut Compiler::default(),
            &code.function,
            is_optimizing,
            "fall-through",
        );
        let operands = compiled.operands(find(&compiled, Op::StoreTuple));
        assert_eq!(operands[..3], [6, 7, 0].map(list).map(Operand::used));
    }
}

#[test]
fn a_confined_value_is_computed_where_its_user_can_name_it() {
    let mut code = Builder::new(1);
    let address = code.parameter(1);
    let loaded = code.unary(Op::Load, WORD, address);
    let operands = [
        Operand::used(address),
        Operand::used(loaded),
        code.width(&[]),
    ];
    let result = code.define(Op::Confined, WORD, &operands);
    code.leave(result);
    assert_eq!(count(&optimize(&code, "fall-through"), B[0], Op::Move), 0);
}

/// Renames the register of one operand throughout, which changes no value, and asks the checker.
fn check_with_renamed(code: &Builder, op: Op, position: usize, other: Register) -> String {
    let mut compiler = Compiler::default();
    let mut allocated = compile_with(&mut compiler, &code.function, false, "regallocfast");
    let chosen = allocated.operands(find(&allocated, op))[position].register();
    for operand in allocated
        .operands
        .iter_mut()
        .filter(|it| it.register() == chosen)
    {
        operand.set_register(other);
    }
    let editor = &compiler.workspace.editor;
    let verdict = with_context(false, |context| {
        allocate::check(&code.function, &allocated, editor, context)
    });
    verdict.unwrap_err()
}

#[test]
fn the_checker_finds_broken_constraints() {
    let mut code = Builder::new(1);
    let address = code.parameter(0);
    let members = code.load_tuple(address);
    code.store_tuple(members);
    let constant = code.define(Op::ConfinedConstant, WORD, &[Operand::Immediate(8)]);
    code.store(constant);
    code.leave(address);
    assert!(check_with_renamed(&code, Op::LoadTuple, 1, list(5)).contains("must be a tuple"));
    assert!(
        check_with_renamed(&code, Op::ConfinedConstant, 0, Register(6)).contains("cannot name")
    );
}
