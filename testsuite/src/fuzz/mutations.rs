//! Valid modules with one word of their text changed, or a few bits of their bitcode. rcc must
//! compile each, or refuse it with an ordinary error.

use std::fs;

use fastrand::Rng;

use super::ir::{self, FunctionSpec, Inputs};
use super::{Failure, LEVELS, Report, Setting, pick};
use crate::{Scratch, bitcode_of, c_flags, files_in, flags_in, suite_path};

const MUTANTS: usize = 75;

const TYPES: &[&str] = &[
    "i1",
    "i8",
    "i32",
    "i33",
    "i64",
    "i128",
    "i200",
    "half",
    "bfloat",
    "float",
    "double",
    "x86_fp80",
    "fp128",
    "ptr",
    "void",
    "label",
    "{}",
    "{i32,i1}",
    "[2 x i64]",
    "<2 x i64>",
    "<4 x float>",
    "<3 x i1>",
    "<2 x ptr>",
    "<2000 x i33>",
    "i4000",
];
const VALUES: &[&str] = &[
    "0",
    "1",
    "-1",
    "3",
    "64",
    "65536",
    "2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "undef",
    "poison",
    "null",
    "zeroinitializer",
];

pub fn check(setting: Setting, random: &mut Rng) -> Report {
    let scratch = Scratch::default();
    let program = program(setting, random);
    let bitcode = bitcode_of(&scratch.write("program.ll", &program));
    let trial = |index| {
        let mut function = || {
            ir::module(
                &[FunctionSpec {
                    seed: random.u64(..),
                    steps: 3,
                    has_x87: true,
                    vectors: Default::default(),
                }],
                Inputs::Hidden,
                Some(setting.platform.name),
            )
        };
        let (name, module) = match index % 3 {
            0 => ("ll", mutate(&function(), random).into_bytes()),
            1 => ("ll", mutate(&program, random).into_bytes()),
            _ => ("bc", damage(bitcode.clone(), random)),
        };
        let level = pick(random, &LEVELS);
        let rcc = setting.rcc(level).arg(scratch.write("mutant", &module));
        let problem = rcc.output(&scratch.path("mutant.o")).outcome().err()?;
        let is_refusal =
            problem.starts_with("ended with Some(1)") && !problem.contains("internal error");
        (!is_refusal).then(|| Failure {
            level,
            problem,
            name: format!("mutant-{index}.{name}"),
            module,
            peer: None,
        })
    };
    Report {
        checked: MUTANTS,
        failures: (0..MUTANTS).filter_map(trial).collect(),
    }
}

/// The IR of one of the test programs.
fn program(setting: Setting, random: &mut Rng) -> String {
    let mut sources = files_in(&suite_path("programs"));
    sources.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension != "expected")
    });
    let source = &sources[random.usize(..sources.len())];
    if source
        .extension()
        .is_some_and(|extension| extension == "ll")
    {
        return fs::read_to_string(source).unwrap();
    }
    setting
        .platform
        .front_end()
        .args(["-O1", pick(random, &["-g", "-g0"]), "-o", "-"])
        .args(c_flags(source))
        .args(flags_in(source, setting.platform.name))
        .arg(source)
        .run()
}

/// Replaces a word by one of its own kind: in one place, nearby too, or everywhere.
fn mutate(text: &str, random: &mut Rng) -> String {
    let is_separator = |letter: char| " \n,()[]{}<>".contains(letter);
    let split = |piece| str::split_at(piece, str::trim_end_matches(piece, is_separator).len());
    let mut words: Vec<(&str, &str)> = text.split_inclusive(is_separator).map(split).collect();
    let places: Vec<usize> = (0..words.len())
        .filter(|&place| !words[place].0.is_empty())
        .collect();
    let place = pick(random, &places);
    let old = words[place].0;
    let alike: Vec<&str> = words
        .iter()
        .map(|word| word.0)
        .filter(|word| word.chars().next() == old.chars().next())
        .collect();
    let new = match old.as_bytes() {
        [b'i', b'0'..=b'9', ..] => pick(random, TYPES),
        _ if TYPES.contains(&old) => pick(random, TYPES),
        [b'-' | b'0'..=b'9', ..] => pick(random, VALUES),
        [b'%' | b'@', ..] if random.bool() => pick(random, VALUES),
        _ => pick(random, &alike),
    };
    let reach = pick(random, &[0, 0, 10, words.len()]);
    for word in words
        .iter_mut()
        .take(place + reach + 1)
        .skip(place.saturating_sub(reach))
        .filter(|word| word.0 == old)
    {
        word.0 = new;
    }
    words
        .into_iter()
        .flat_map(|(word, separator)| [word, separator])
        .collect()
}

/// Flips a few bits that lie close together, or cuts off the end.
fn damage(mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    let place = random.usize(..bytes.len() - 4);
    if random.u32(..10) == 0 {
        bytes.truncate(place);
    } else {
        for _ in 0..pick(random, &[1, 1, 2, 8]) {
            bytes[place + random.usize(..4)] ^= 1 << random.u32(..8);
        }
    }
    bytes
}
