//! Tests of the machine passes, on a mock machine with an interpreter.

mod analyses;
mod build;
mod constraints;
mod generate;
mod interpret;
mod mock;
mod moves;

use rcc_ir::{Attributes, BlockId, Function, Module, Symbol};

use self::build::{Builder, WORD};
use self::generate::{MAX_BLOCKS, generate};
use self::interpret::interpret;
use self::mock::{Mock, Op};
use super::{Compiler, PassId, Plan, SSA};
use crate::machine::{Form, MachineFunction, Operand, Register};
use crate::machine_text::{self, Progress};
use crate::verify::verify;
use crate::{Context, Options, allocate};

const B: [BlockId; 5] = [BlockId(0), BlockId(1), BlockId(2), BlockId(3), BlockId(4)];

fn with_context<T>(optimize: bool, run: impl FnOnce(&Context) -> T) -> T {
    let module = Module {
        symbols: vec![Symbol::default(); MAX_BLOCKS].into(),
        ..Module::default()
    };
    let options = Options {
        optimize,
        verify_machine_code: true,
        ..Options::default()
    };
    run(&Context {
        module: &module,
        options: &options,
        target: &Mock,
        attributes: &Attributes::default(),
        metadata: None,
        program: None,
    })
}

fn print(function: &MachineFunction) -> String {
    with_context(true, |context| {
        machine_text::print(function, &Progress::default(), context)
    })
}

/// Runs the machine passes up to `last`, verifying each, and checks that the result behaves like
/// `function`.
fn compile_with(
    compiler: &mut Compiler,
    function: &MachineFunction,
    optimize: bool,
    last: &str,
) -> MachineFunction {
    let [first, last] = ["machine-loops", last].map(|name| PassId::named(name).unwrap());
    let plan = Plan {
        stop: Some(last.next()),
        ..Plan::default()
    };
    with_context(optimize, |context| {
        verify(function, Form::Ssa, context).expect("the input is valid");
        compiler.workspace.machine.clone_from(function);
        compiler.stage = SSA;
        compiler.valid = super::Analyses::empty();
        let outcome = compiler.run_from(first, &mut Function::default(), &plan, context);
        let compiled = compiler.workspace.machine.clone();
        let both = || format!("{}\n{}", print(function), print(&compiled));
        assert_eq!(outcome, Ok(()), "{}", both());
        for argument in [1, 1 << 40] {
            assert!(
                interpret(function, argument).events == interpret(&compiled, argument).events,
                "{}",
                both()
            );
        }
        compiled
    })
}

fn optimize(builder: &Builder, last: &str) -> MachineFunction {
    compile_with(&mut Compiler::default(), &builder.function, true, last)
}

fn count(function: &MachineFunction, block: BlockId, op: Op) -> usize {
    function
        .code(block)
        .iter()
        .filter(|&&instruction| Op::of(instruction) == op)
        .count()
}

fn random_functions_survive(optimize: bool) {
    let mut compiler = Compiler::default();
    for seed in 0..1500 {
        compile_with(&mut compiler, &generate(seed), optimize, "fall-through");
    }
}

#[test]
fn random_functions_survive_the_quick_allocator() {
    random_functions_survive(false);
}

#[test]
fn random_functions_survive_optimization() {
    random_functions_survive(true);
}

#[test]
fn earlier_functions_leave_no_trace() {
    let mut used = Compiler::default();
    for function in (0..200).map(generate) {
        let [first, second] = [&mut used, &mut Compiler::default()]
            .map(|it| compile_with(it, &function, true, "fall-through"));
        assert_eq!(print(&first), print(&second));
    }
}

#[test]
fn the_checker_finds_a_wrong_register() {
    let mut code = Builder::new(1);
    let kept = code.parameter(0);
    let other = code.parameter(1);
    code.call(&[other]);
    code.store(kept);
    code.leave(kept);
    let mut compiler = Compiler::default();
    let mut allocated = compile_with(&mut compiler, &code.function, false, "regallocfast");
    let store = *allocated
        .code(B[0])
        .iter()
        .find(|&&it| Op::of(it) == Op::Store)
        .unwrap();
    allocated.operands_mut(store)[0] = Operand::used(Register(3));
    let verdict = with_context(false, |context| {
        allocate::check(
            &code.function,
            &allocated,
            &compiler.workspace.editor,
            context,
        )
    });
    assert!(verdict.unwrap_err().contains("operand 0 does not hold"));
}

#[test]
fn expressions_sink_to_their_use_but_loads_stay_above_stores() {
    let mut code = Builder::new(3);
    let x = code.parameter(0);
    let loaded = code.unary(Op::Load, WORD, x);
    let mixed = code.unary(Op::Mix, WORD, x);
    let sum = code.binary(Op::Add, mixed, loaded);
    code.store(x);
    code.compare(x, x);
    code.branch_if(B[1], 0.5, &[]);
    code.jump(B[2], &[]);
    for (block, result) in [(B[1], sum), (B[2], x)] {
        code.block = block;
        code.leave(result);
    }
    let sunk = optimize(&code, "machine-sink");
    assert_eq!(
        [Op::Load, Op::Mix, Op::Add].map(|op| count(&sunk, B[1], op)),
        [0, 1, 1]
    );
}

#[test]
fn sinking_splits_a_critical_edge_only_if_it_is_rare() {
    for (probability, splits) in [(0.1, true), (0.8, false)] {
        let mut code = Builder::new(3);
        let phi = code.phis(B[2], &[WORD])[0];
        let x = code.parameter(0);
        let constant = code.constant(WORD, 7);
        code.compare(x, x);
        code.branch_if(B[2], probability, &[constant]);
        code.jump(B[1], &[]);
        code.block = B[1];
        code.jump(B[2], &[x]);
        code.block = B[2];
        code.leave(phi);
        let sunk = optimize(&code, "machine-sink");
        assert_eq!(
            count(&sunk, if splits { B[3] } else { B[0] }, Op::Constant),
            1
        );
    }
}

#[test]
fn a_simple_loop_needs_no_moves_constants_or_jumps() {
    let mut code = Builder::new(3);
    let total = code.phis(B[1], &[WORD])[0];
    let x = code.parameter(0);
    code.jump(B[1], &[x]);
    code.block = B[1];
    let step = code.constant(WORD, 3);
    let loaded = code.unary(Op::Load, WORD, total);
    let term = code.binary(Op::Subtract, loaded, step);
    // Only commuting lets the sum stay in the register of the phi.
    let next = code.binary(Op::Add, term, total);
    code.store(next);
    code.compare(next, step);
    code.branch_if(B[1], 0.5, &[next]);
    code.jump(B[2], &[]);
    code.block = B[2];
    code.leave(next);
    let compiled = optimize(&code, "fall-through");
    assert_eq!(compiled.layout, B[..3]);
    assert_eq!(
        [Op::Move, Op::Constant, Op::Jump].map(|op| count(&compiled, B[1], op)),
        [0, 0, 0]
    );
}

#[test]
fn values_are_saved_around_a_cold_call_and_not_in_its_loop() {
    let mut code = Builder::new(5);
    let x = code.parameter(0);
    let mut values = vec![code.unary(Op::Load, WORD, x)];
    (0..5).for_each(|position| values.push(code.unary(Op::Load, WORD, values[position])));
    code.jump(B[1], &[]);
    code.block = B[1];
    values.iter().for_each(|&value| code.store(value));
    code.compare(values[0], values[1]);
    code.branch_if(B[2], 0.01, &[]);
    code.jump(B[3], &[]);
    code.block = B[2];
    code.call(&[]);
    code.jump(B[3], &[]);
    code.block = B[3];
    code.compare(values[2], values[3]);
    code.branch_if(B[1], 0.5, &[]);
    code.jump(B[4], &[]);
    code.block = B[4];
    code.leave(values[0]);
    let compiled = optimize(&code, "fall-through");
    assert_eq!(
        [B[1], B[3]].map(|block| count(&compiled, block, Op::Move)),
        [0, 0]
    );
    assert!(count(&compiled, B[2], Op::Move) >= 3);
}
