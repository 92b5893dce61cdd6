//! Checks parallel moves by running endless loops whose back edge rearranges their variables.

use super::build::{Builder, WORD};
use super::mock::Op;
use super::{B, Compiler, compile_with};

/// On each trip, variable `i` takes the value of variable `sources[i]`.
fn check_rearrangement(compiler: &mut Compiler, sources: &[usize]) {
    let mut code = Builder::new(2);
    let variables = code.phis(B[1], &vec![WORD; sources.len()]);
    let mut values = vec![code.parameter(0)];
    while values.len() < sources.len() {
        values.push(code.unary(Op::Load, WORD, values[values.len() - 1]));
    }
    code.jump(B[1], &values);

    code.block = B[1];
    variables.iter().for_each(|&variable| code.store(variable));
    let rearranged: Vec<_> = sources.iter().map(|&source| variables[source]).collect();
    code.jump(B[1], &rearranged);

    for optimize in [false, true] {
        compile_with(compiler, &code.function, optimize, "fall-through");
    }
}

/// These have every shape of chain, fork and cycle.
#[test]
fn every_rearrangement_of_four_values_is_right() {
    const COUNT: usize = 4;
    let mut compiler = Compiler::default();
    for number in 0..COUNT.pow(COUNT as u32) {
        let digits: Vec<_> = (0..COUNT as u32)
            .map(|place| number / COUNT.pow(place) % COUNT)
            .collect();
        check_rearrangement(&mut compiler, &digits);
    }
}

/// With no register to spare, a cycle must be opened through memory, and a move between slots must
/// borrow one.
#[test]
fn cycles_of_more_values_than_registers_are_right() {
    let mut compiler = Compiler::default();
    for count in 5..=16 {
        for step in 1..count {
            let rotated: Vec<_> = (0..count)
                .map(|position| (position + step) % count)
                .collect();
            check_rearrangement(&mut compiler, &rotated);
        }
    }
}
