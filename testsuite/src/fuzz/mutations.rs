//! Valid modules with one word changed. rcc must compile each, or refuse it with an ordinary error.

use std::fs;

use fastrand::Rng;

use super::ir::{Inputs, Recipe};
use super::{Failure, Setting, pick};
use crate::{Scratch, c_flags, files_in, suite_path};

const MUTANTS: usize = 60;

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

pub fn check(setting: Setting, random: &mut Rng) -> Vec<Failure> {
    let (scratch, program) = (Scratch::default(), program(setting, random));
    let trial = |index| {
        let function = || Recipe { seed: random.u64(..), steps: 3 }.text(setting.platform, Inputs::Hidden);
        let original = (index % 2 == 0).then(function).unwrap_or_else(|| program.clone());
        let module = mutate(&original, random);
        let rcc = setting.rcc().arg(pick(random, &["-O0", "-O2"])).arg(scratch.write("mutant.ll", &module));
        let problem = rcc.output(&scratch.path("mutant.o")).outcome().err()?;
        let is_refusal = problem.starts_with("ended with Some(1)") && !problem.contains("internal error");
        (!is_refusal).then(|| Failure { problem, files: vec![(format!("mutant-{index}.ll"), module)] })
    };
    (0..MUTANTS).filter_map(trial).collect()
}

/// The IR of one of the test programs.
fn program(setting: Setting, random: &mut Rng) -> String {
    let mut sources = files_in(&suite_path("programs"));
    sources.retain(|path| path.extension().is_some_and(|extension| extension != "expected"));
    let source = &sources[random.usize(..sources.len())];
    if source.extension().is_some_and(|extension| extension == "ll") {
        return fs::read_to_string(source).unwrap();
    }
    setting
        .platform
        .front_end()
        .args(["-O1", pick(random, &["-g", "-g0"]), "-o", "-"])
        .args(c_flags(source))
        .arg(source)
        .run()
}

/// Replaces a word by one of its own kind: in one place, nearby too, or everywhere.
fn mutate(text: &str, random: &mut Rng) -> String {
    let is_separator = |letter: char| " \n,()[]{}<>".contains(letter);
    let split = |piece| str::split_at(piece, str::trim_end_matches(piece, is_separator).len());
    let mut words: Vec<(&str, &str)> = text.split_inclusive(is_separator).map(split).collect();
    let places: Vec<usize> = (0..words.len()).filter(|&place| !words[place].0.is_empty()).collect();
    let place = pick(random, &places);
    let old = words[place].0;
    let alike: Vec<&str> =
        words.iter().map(|word| word.0).filter(|word| word.chars().next() == old.chars().next()).collect();
    let new = match old.as_bytes() {
        [b'i', b'0'..=b'9', ..] => pick(random, TYPES),
        _ if TYPES.contains(&old) => pick(random, TYPES),
        [b'-' | b'0'..=b'9', ..] => pick(random, VALUES),
        [b'%' | b'@', ..] if random.bool() => pick(random, VALUES),
        _ => pick(random, &alike),
    };
    let reach = pick(random, &[0, 0, 10, words.len()]);
    for word in words.iter_mut().take(place + reach + 1).skip(place.saturating_sub(reach)).filter(|word| word.0 == old)
    {
        word.0 = new;
    }
    words.into_iter().flat_map(|(word, separator)| [word, separator]).collect()
}
