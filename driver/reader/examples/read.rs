//! Reads each file named on the command line and reports the time taken. With `--print`, shows the
//! IR too.

use std::time::Instant;

use rcc_ir::{Function, SymbolKind};
use rcc_reader::{Error, Reader, Scratch};

fn read(source: &[u8], prints: bool) -> Result<String, Error> {
    let start = Instant::now();
    let reader = Reader::open(
        source,
        rcc_ir::VendorIntrinsics::NONE,
        rcc_reader::UnknownNames::Refuse,
        rcc_reader::ALONE,
    )?;
    let opened = start.elapsed();
    let mut scratch = Scratch::default();
    let mut function = Function::default();
    for definition in reader.definitions() {
        if reader.module().symbols[definition.symbol].kind == SymbolKind::Variable {
            reader.read_initializer(definition, &mut scratch)?;
            continue;
        }
        reader.read_function(definition, &mut scratch, &mut function)?;
        if prints {
            println!("{}", rcc_ir::print(&function, reader.module()));
        }
    }
    Ok(format!(
        "declarations {opened:.1?}, definitions {:.1?}",
        start.elapsed() - opened
    ))
}

fn main() -> std::io::Result<()> {
    let (options, paths): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|argument| argument == "--print");
    for path in paths {
        let source = std::fs::read(&path)?;
        match read(&source, !options.is_empty()) {
            Ok(times) => println!("{path}: {times}"),
            Err(error) => {
                let line = 1 + source[..error.offset]
                    .iter()
                    .filter(|&&byte| byte == b'\n')
                    .count();
                println!("{path}:{line}: error: {error}");
            }
        }
    }
    Ok(())
}
