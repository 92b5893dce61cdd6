//! Compiles a module to an object: `cargo run --example compile -- INPUT OUTPUT`.

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let (input, output) = env::args_os()
        .nth(1)
        .zip(env::args_os().nth(2))
        .ok_or("usage: compile INPUT OUTPUT")?;
    match rcc::compile(&fs::read(&input)?, &rcc::Options::default().pic(true)) {
        Ok(compiled) => {
            compiled
                .warnings
                .iter()
                .for_each(|warning| eprintln!("warning: {warning}"));
            Ok(fs::write(output, compiled.bytes)?)
        }
        Err(error) => {
            error
                .diagnostics
                .iter()
                .for_each(|error| eprintln!("{}: {error}", input.display()));
            Err("the module was not compiled".into())
        }
    }
}
