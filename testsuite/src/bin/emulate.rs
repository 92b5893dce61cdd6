//! Runs a static x86-64 program on a processor that has AVX-512: `emulate PROGRAM [ARGUMENT]...`.

use std::io::Write;
use std::path::Path;

use rcc_testsuite::emulator::run_with_avx512;

const SECONDS: u32 = 3600;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let (program, arguments) = words.split_first().expect("name a program");
    let finished = run_with_avx512(Path::new(program), arguments, SECONDS);
    std::io::stdout().write_all(&finished.stdout).unwrap();
    eprint!("{}", finished.stderr);
    std::process::exit(finished.code.unwrap_or(1));
}
