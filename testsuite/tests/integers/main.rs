//! Every scalar integer operation gives what unbounded arithmetic says: at `i8` on all operands,
//! and at every width up to 130 on edge values. Either operand may be a constant.
//!
//! An operation at one width is one function, whose `variant` says which operand is which constant.
//! `runner.c` calls them, and reads the operands and the right results from a table.

mod operations;

use std::fmt::Write;
use std::sync::LazyLock;

use num_bigint::BigInt;
use rcc_testsuite::{PLATFORMS, Scratch, suite_path};

use self::operations::{Form, Number, OPERATIONS, Width};

/// The size of an operand in the table, as in `runner.c`.
const OPERAND_BYTES: usize = 24;

#[derive(Default)]
struct Cases {
    module: String,
    table: Vec<u8>,
    /// How many calls the runner must make.
    calls: usize,
    functions: usize,
}

/// The operands to try, and how many of the first are tried as constants too.
fn operands(width: &Width) -> (Vec<Number>, usize) {
    if width.bits == 8 {
        return (
            (0..256).map(|value| width.wrap(&value.into())).collect(),
            256,
        );
    }
    let bits = width.bits;
    let power = |exponent: u32| BigInt::from(1) << exponent;
    let constants = [
        width.least.clone(),
        (-1).into(),
        (bits - 1).into(),
        power(bits / 2),
        10.into(),
    ];
    let small = [0, 1, 2, 7, -10, 32, 64].map(BigInt::from);
    let large = [
        width.greatest.clone(),
        &width.least + 1,
        power(32) - 1,
        power(63),
        power(64),
        power(131) / 7,
    ];
    let mut numbers = Vec::new();
    for number in constants
        .iter()
        .chain(&small)
        .chain(&large)
        .map(|value| width.wrap(value))
    {
        if !numbers.contains(&number) {
            numbers.push(number);
        }
    }
    let count = numbers.len().min(constants.len());
    (numbers, count)
}

impl Cases {
    fn all() -> Self {
        let mut cases = Self::default();
        for width in (1..=130).map(Width::new) {
            let (numbers, constants) = operands(&width);
            for &(name, form, meaning) in OPERATIONS {
                let seconds = &numbers[..if form.is_unary() { 1 } else { numbers.len() }];
                let pairs = numbers
                    .iter()
                    .flat_map(|first| seconds.iter().map(move |second| (first, second)));
                let results: Vec<_> = pairs
                    .map(|(first, second)| meaning(&width, first, second))
                    .collect();
                if results.iter().any(Option::is_some) {
                    cases.add_function(name, form, width.bits, &numbers[..constants]);
                    cases.add_table(&width, &numbers, constants, form, &results);
                }
            }
        }
        let functions: Vec<_> = (0..cases.functions)
            .map(|index| format!("ptr @f{index}"))
            .collect();
        writeln!(
            cases.module,
            "@functions = constant [{} x ptr] [{}]",
            cases.functions,
            functions.join(", ")
        )
        .unwrap();
        cases
    }

    /// Variant 0 has no constant. Then each constant is the first operand, and the second.
    fn add_function(&mut self, name: &str, form: Form, bits: u32, constants: &[Number]) {
        let out = &mut self.module;
        let loaded = (bits + 1).next_multiple_of(64);
        writeln!(
            out,
            "; {name} i{bits}\ndefine void @f{}(ptr %a.p, ptr %b.p, ptr %out, i32 %variant) {{",
            self.functions
        )
        .unwrap();
        for operand in ["%a", "%b"] {
            writeln!(
                out,
                "{operand}.w = load i{loaded}, ptr {operand}.p, align 1"
            )
            .unwrap();
            writeln!(out, "{operand} = trunc i{loaded} {operand}.w to i{bits}").unwrap();
        }
        let constants: Vec<_> = constants
            .iter()
            .map(|number| number.signed.to_string())
            .collect();
        let with_constants = constants
            .iter()
            .flat_map(|constant| [[constant, "%b"], ["%a", constant]]);
        let variants: Vec<_> = [["%a", "%b"]].into_iter().chain(with_constants).collect();
        let cases: String = (1..variants.len())
            .map(|variant| format!(" i32 {variant}, label %v{variant}"))
            .collect();
        writeln!(out, "switch i32 %variant, label %v0 [{cases} ]").unwrap();
        let result = form.result_bits(bits);
        let stored = form.result_bits(bits).next_multiple_of(64);
        let widen = if result == stored { "bitcast" } else { "zext" };
        for (variant, operands) in variants.into_iter().enumerate() {
            writeln!(
                out,
                "v{variant}:\n{}",
                form.text(name, bits, operands, &format!("%r{variant}"))
            )
            .unwrap();
            writeln!(
                out,
                "%s{variant} = {widen} i{result} %r{variant} to i{stored}"
            )
            .unwrap();
            writeln!(
                out,
                "store i{stored} %s{variant}, ptr %out, align 8\nret void"
            )
            .unwrap();
        }
        out.push_str("}\n");
        self.functions += 1;
    }

    /// A header, the operands with noise above their bits, and for each pair a flag and the result.
    fn add_table(
        &mut self,
        width: &Width,
        numbers: &[Number],
        constants: usize,
        form: Form,
        results: &[Option<BigInt>],
    ) {
        let result = Width::new(form.result_bits(width.bits));
        let seconds = results.len() / numbers.len();
        let result_bytes = result.bits.div_ceil(8) as usize;
        let header = [numbers.len(), seconds, constants, result_bytes];
        self.table.extend(
            header
                .into_iter()
                .flat_map(|field| (field as u16).to_le_bytes()),
        );
        for (index, number) in numbers.iter().enumerate() {
            self.append(
                &(BigInt::from(u128::MAX / (index as u128 + 1)) << width.bits | &number.unsigned),
                OPERAND_BYTES,
            );
        }
        for (index, value) in results.iter().enumerate() {
            self.table.push(value.is_some().into());
            let Some(value) = value else { continue };
            self.append(&(value & &result.all_ones), result_bytes);
            self.calls += 1
                + usize::from(index / seconds < constants)
                + usize::from(index % seconds < constants);
        }
    }

    fn append(&mut self, value: &BigInt, bytes: usize) {
        self.table.extend(
            value
                .iter_u64_digits()
                .flat_map(u64::to_le_bytes)
                .chain(std::iter::repeat(0))
                .take(bytes),
        );
    }
}

fn check(platform: usize, level: &str) {
    static CASES: LazyLock<Cases> = LazyLock::new(Cases::all);
    let platform = PLATFORMS[platform];
    let scratch = Scratch::default();
    let module = scratch.write("integers.ll", &CASES.module);
    let object = scratch.path("integers.o");
    platform
        .rcc()
        .arg(level)
        .arg(module)
        .output(&object)
        .run_silently();
    let program = platform.link(&[&object, &suite_path("tests/integers/runner.c")], &["-O1"]);
    let printed = platform
        .program(&program)
        .stdin(&scratch.write("table", &CASES.table))
        .run();
    let names: Vec<_> = CASES
        .module
        .lines()
        .filter_map(|line| line.strip_prefix("; "))
        .collect();
    let describe = |line: &str| match line.split_once(": ") {
        Some((function, rest)) => {
            format!("{}: {rest}\n", names[function.parse::<usize>().unwrap()])
        }
        None => line.into(),
    };
    let report: String = printed.lines().map(describe).collect();
    assert!(report == format!("{} calls", CASES.calls), "{report}");
}

#[test]
fn x86_64_unoptimised() {
    check(0, "-O0");
}

#[test]
fn x86_64_optimised() {
    check(0, "-O2");
}

#[test]
fn aarch64_unoptimised() {
    check(1, "-O0");
}

#[test]
fn aarch64_optimised() {
    check(1, "-O2");
}
