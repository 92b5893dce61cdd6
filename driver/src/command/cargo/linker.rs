//! rcc in the place of rustc's linker: the real one gets objects for all bitcode.

use std::ffi::OsString;
use std::path::Path;

use super::{CACHE, LINKER, compile, variable};
use crate::command::files::{self, Input};
use crate::command::report::Outcome;
use crate::command::{archive, process, response};
use crate::threads::Threads;

/// What rustc tells the linker's own copy of LLVM, such as `O3,-plugin-opt=mcpu=x86-64`.
const FOR_PLUGIN: &str = "-Wl,-plugin-opt=";

pub fn link(words: &[OsString]) -> Outcome {
    let threads = Threads::within_build(None);
    let mut words = response::expand_regular_files(words)?;
    let for_plugin: Vec<_> =
        words.extract_if(.., |word| word.as_encoded_bytes().starts_with(FOR_PLUGIN.as_bytes())).collect();
    let is_unoptimized = for_plugin.iter().any(|word| word.to_string_lossy()[FOR_PLUGIN.len()..].starts_with("O0"));

    let is_input = |position: usize| position == 0 || words[position - 1] != "-o";
    let candidates = (0..words.len()).filter(|&position| is_input(position));
    let (positions, inputs): (Vec<_>, Vec<_>) =
        candidates.filter_map(|position| Some((position, read_if_bitcode(words[position].as_ref())?))).unzip();
    let outputs = compile(&inputs, !is_unoptimized, std::env::var_os(CACHE).as_deref(), &threads)?;

    // The objects keep their names, which the linker shows in its messages and maps.
    let folder = process::temporary_folder()?;
    for (position, bytes) in positions.into_iter().zip(outputs) {
        let own_folder = folder.path().join(position.to_string());
        let path = own_folder.join(Path::new(&words[position]).file_name().unwrap_or_default());
        files::create_folder(&own_folder)?;
        files::write(Some(&path), &bytes)?;
        words[position] = path.into();
    }
    process::run_compiler(&variable(LINKER)?, &words)
}

fn read_if_bitcode(path: &Path) -> Option<Input> {
    let input = path.is_file().then(|| files::read(Some(path)).ok())??;
    (rcc_reader::is_bitcode(&input) || archive::holds_bitcode(&input)).then_some(input)
}
