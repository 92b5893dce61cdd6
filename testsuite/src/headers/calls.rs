//! Finds valid calls. A macro does not say which of its arguments must be constants, nor their
//! ranges, so clang is shown many candidates, and its errors sort them out.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;

use super::declarations::{Declaration, Parameter};
use super::{Headers, PARAMETERS};
use crate::Scratch;
use crate::trials::{FINITE_START, MEMORY_START};

/// Every constant parameter accepts one of these.
const FIRST_CONSTANTS: [u32; 5] = [1, 0, 4, 2, 90];
/// A rounding mode of AVX-512 may follow constants that must be less than it.
const CURRENT_ROUNDING: u32 = 4;
/// These are the ends of the usual ranges, some patterns of bits, and some angles.
const CONSTANTS: [u32; 18] = [
    0, 1, 2, 3, 4, 7, 8, 11, 15, 16, 31, 32, 63, 64, 90, 270, 0x9c, 255,
];
/// A macro with constants is called with the least, a middle one and the greatest.
const SAMPLES: usize = 3;

const OPERAND_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Argument<'a> {
    Variable(&'a str),
    Pointer,
    Constant(u32),
}

#[derive(Clone, PartialEq)]
pub struct Call<'a> {
    pub name: &'a str,
    pub file: &'a str,
    arguments: Vec<Argument<'a>>,
}

impl Call<'_> {
    /// The call in C, within a function that has the runner's parameters.
    pub fn expression(&self, headers: &Headers) -> String {
        let spell = |(position, argument): (usize, &Argument)| match *argument {
            Argument::Variable(ty)
                if let Some(fixed) = (headers.fixed_argument)(self.name, position, ty) =>
            {
                fixed
            }
            Argument::Variable(ty) => {
                let start = FINITE_START * usize::from((headers.holds_floats)(ty));
                let offset = start + position * OPERAND_BYTES % FINITE_START;
                format!("(*({ty} *)(in + {offset}))")
            }
            Argument::Pointer => format!("((void *)(out + {MEMORY_START}))"),
            Argument::Constant(number) => number.to_string(),
        };
        let arguments: Vec<_> = self.arguments.iter().enumerate().map(spell).collect();
        format!("{}({})", self.name, arguments.join(", "))
    }

    fn constant_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.arguments.len()).filter(|&at| matches!(self.arguments[at], Argument::Constant(_)))
    }
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let spell = |argument: &Argument| match argument {
            Argument::Constant(number) => number.to_string(),
            _ => "_".into(),
        };
        let arguments: Vec<_> = self.arguments.iter().map(spell).collect();
        write!(formatter, "{}({})", self.name, arguments.join(", "))
    }
}

/// Calls of the declarations, and the names of those for which none was found.
pub fn find<'a>(
    headers: &Headers,
    declarations: &'a [Declaration],
) -> (Vec<Call<'a>>, Vec<&'a str>) {
    let mut calls = Vec::new();
    let mut uncalled: Vec<_> = declarations.iter().collect();
    for constant in FIRST_CONSTANTS {
        let groups = uncalled.iter().map(|it| candidates(headers, it, constant));
        let mut accepted = accepted(headers, groups.collect(), CHECKING).into_iter();
        uncalled.retain(|_| {
            let first = accepted.next().unwrap().into_iter().next();
            first.map(|call| calls.push(call)).is_none()
        });
    }
    let names = uncalled.iter().map(|it| it.name.as_str()).collect();
    (vary_constants(headers, &calls), names)
}

/// What may be passed for a parameter, the best first.
fn choices<'a>(headers: &Headers, parameter: &'a Parameter, constant: u32) -> Vec<Argument<'a>> {
    match parameter {
        Parameter::Declared(ty) | Parameter::Cast(ty) if ty.contains('*') => {
            vec![Argument::Pointer]
        }
        Parameter::Declared(ty) => vec![Argument::Variable(ty)],
        Parameter::Cast(ty) => vec![
            Argument::Variable(ty),
            Argument::Constant(constant),
            Argument::Constant(CURRENT_ROUNDING),
        ],
        Parameter::Unknown => {
            let variables = headers.usual_types.iter().map(|ty| Argument::Variable(ty));
            let others = [Argument::Pointer, Argument::Constant(constant)];
            variables.chain(others).collect()
        }
    }
}

/// Every combination of the choices.
fn candidates<'a>(headers: &Headers, declaration: &'a Declaration, constant: u32) -> Vec<Call<'a>> {
    let mut lists = vec![Vec::new()];
    for parameter in &declaration.parameters {
        let choices = choices(headers, parameter, constant);
        let extend = |list: &Vec<_>| -> Vec<_> {
            let with = |&choice| [&list[..], &[choice]].concat();
            choices.iter().map(with).collect()
        };
        lists = lists.iter().flat_map(extend).collect();
    }
    let Declaration { name, file, .. } = declaration;
    let call = |arguments| Call {
        name,
        file,
        arguments,
    };
    lists.into_iter().map(call).collect()
}

/// Replaces each call that has constants by a few, which span their ranges.
fn vary_constants<'a>(headers: &Headers, calls: &[Call<'a>]) -> Vec<Call<'a>> {
    let mut groups = Vec::new();
    for call in calls {
        for position in call.constant_positions() {
            let with = |constant| {
                let mut changed = call.clone();
                changed.arguments[position] = Argument::Constant(constant);
                changed
            };
            groups.push(CONSTANTS.map(with).into());
        }
    }
    let mut accepted = accepted(headers, groups, CHECKING).into_iter();
    let mut varied = Vec::new();
    for call in calls {
        let mut samples = vec![call.clone(); SAMPLES];
        for (rank, position) in call.constant_positions().enumerate() {
            let valid = accepted.next().unwrap();
            for (number, sample) in samples.iter_mut().enumerate() {
                // The rank keeps two constants of one call apart.
                let chosen = (number + rank) % SAMPLES * (valid.len() - 1) / (SAMPLES - 1);
                sample.arguments[position] = valid[chosen].arguments[position];
            }
        }
        samples.dedup();
        varied.extend(samples);
    }
    varied
}

/// Drops the calls that need a feature which the flags do not enable.
pub fn enabled<'a>(headers: &Headers, calls: Vec<Call<'a>>) -> Vec<Call<'a>> {
    let groups = calls.into_iter().map(|call| vec![call]).collect();
    accepted(headers, groups, GENERATING).concat()
}

/// The flags that say how far clang goes.
type Stage = &'static [&'static str];
const CHECKING: Stage = &["-fsyntax-only"];
const GENERATING: Stage = &["-S", "-emit-llvm", "-o", "-"];

/// The calls of each group that clang accepts.
fn accepted<'a>(
    headers: &Headers,
    mut groups: Vec<Vec<Call<'a>>>,
    stage: Stage,
) -> Vec<Vec<Call<'a>>> {
    const GROUPS_IN_FILE: usize = 1000;
    groups.par_chunks_mut(GROUPS_IN_FILE).for_each(|groups| {
        let line = |(number, call): (usize, &Call)| {
            let expression = call.expression(headers);
            // Only for static functions does clang go on generating code after an error.
            format!("static void f{number}{PARAMETERS} {{ (void)({expression}); }} void *p{number} = f{number};\n")
        };
        let source: String = groups.iter().flatten().enumerate().map(line).collect();
        let refused = lines_with_errors(headers, &source, stage);
        let mut lines = 1..;
        for group in groups {
            group.retain(|_| !refused.contains(&lines.next().unwrap()));
        }
    });
    groups
}

fn lines_with_errors(headers: &Headers, source: &str, stage: Stage) -> HashSet<usize> {
    let scratch = Scratch::default();
    let mut clang = headers
        .clang(source, &scratch)
        .args(stage)
        .args(["-ferror-limit=0", "-fno-caret-diagnostics"]);
    let messages = clang.attempt().stderr;
    let line_of = |error: &str| {
        let (_, place) = error.split_once("calls.c:").expect(error);
        place.split(':').next().unwrap().parse().unwrap()
    };
    let errors = messages.lines().filter(|line| line.contains(" error: "));
    errors.map(line_of).collect()
}
