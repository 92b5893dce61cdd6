//! Writes small valid inputs for each cargo-fuzz target into `FOLDER/TARGET/`, and their words into
//! `FOLDER/TARGET.dict`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rcc_testsuite::{
    PLATFORMS, Platform, Scratch, Tool, bitcode_of, files_in, flags_in, rcc, suite_path,
};

/// Larger seeds are left out, since they slow libFuzzer down.
const MAX_SEED_BYTES: usize = 12_000;
const PARTS_OF_A_PROGRAM: usize = 4;
const STOPS: [&str; 5] = [
    "isel",
    "phi-node-elimination",
    "greedy",
    "block-placement",
    "prologepilog",
];

struct Corpus {
    folder: PathBuf,
    count: usize,
    words: BTreeSet<String>,
}

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("name a folder"));
    let mut corpora = ["text", "bitcode", "machine_ir", "assembly"]
        .map(|target| Corpus::new(folder.join(target)));
    let [text, bitcode, machine_ir, assembly] = &mut corpora;
    for path in files_in(&suite_path("assembly")).iter() {
        assembly.add(fs::read(path).unwrap());
    }
    let mut sources = files_in(&suite_path("programs"));
    sources.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension != "expected")
    });
    for (number, source) in sources.iter().enumerate() {
        for platform in PLATFORMS {
            let scratch = Scratch::default();
            let debug = if number % 3 == 0 { "-g" } else { "-g0" };
            for (index, part) in parts(source, platform, debug, &scratch).iter().enumerate() {
                let compile =
                    |option: &str| rcc().args([option, "-o", "-"]).arg(part).finish().stdout;
                text.add(fs::read(part).unwrap());
                bitcode.add(bitcode_of(part));
                machine_ir.add(compile(&format!(
                    "-stop-after={}",
                    STOPS[(number + index) % STOPS.len()]
                )));
                assembly.add(compile("-filetype=asm"));
            }
        }
    }
    bitcode.words.clear();
    for Corpus { folder, words, .. } in corpora {
        let entries: String = words.iter().map(|word| format!("\"{word}\"\n")).collect();
        fs::write(
            folder.with_extension("dict"),
            entries + "\"4294967295\"\n\"9223372036854775807\"\n",
        )
        .unwrap();
    }
}

/// Splits a program into modules in text, each of which defines some of its symbols.
fn parts(source: &Path, platform: Platform, debug: &str, scratch: &Scratch) -> Vec<PathBuf> {
    let flags = ["cflags", platform.name]
        .into_iter()
        .flat_map(|label| flags_in(source, label));
    platform
        .front_end()
        .args(["-O1", debug])
        .args(flags)
        .arg(source)
        .output(&scratch.path("whole.ll"))
        .run();
    let split = Tool::new("llvm-split-22")
        .arg(format!("-j={PARTS_OF_A_PROGRAM}"))
        .args(["whole.ll", "-o", "part"]);
    // It cannot split every module, as when a variable holds the addresses of blocks.
    if split.directory(scratch.folder()).outcome().is_err() {
        return vec![scratch.path("whole.ll")];
    }
    let as_text = |index| {
        let part = scratch.path(&format!("part{index}"));
        let text = part.with_extension("ll");
        let strip = Tool::new("opt-22")
            .args(["-S", "-passes=strip-dead-prototypes"])
            .stdin(&part)
            .output(&text);
        strip.outcome().is_ok().then_some(text)
    };
    (0..PARTS_OF_A_PROGRAM).filter_map(as_text).collect()
}

impl Corpus {
    fn new(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        Self {
            folder,
            count: 0,
            words: BTreeSet::new(),
        }
    }

    fn add(&mut self, input: Vec<u8>) {
        let text = String::from_utf8_lossy(&input);
        let words =
            text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
        let is_keyword = |word: &&str| {
            (2..30).contains(&word.len()) && word.matches(char::is_numeric).count() < 3
        };
        self.words
            .extend(words.filter(is_keyword).map(String::from));
        if input.len() <= MAX_SEED_BYTES {
            self.count += 1;
            fs::write(self.folder.join(format!("seed-{}", self.count)), input).unwrap();
        }
    }
}
