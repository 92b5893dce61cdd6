//! Checks every instruction row against llvm-mc: its text, with edge operands, must assemble to our
//! own encoding.

mod aarch64;
mod aarch64_extensions;
mod aarch64_text;
mod scalable;
mod scalable_text;
mod x86_64;
mod x86_64_text;

use goblin::elf::Elf;
use rcc_codegen::Definition;
use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::{Dialect, Encoding, Namer, Reach};
use rcc_testsuite::{Scratch, Tool};

type Sample = (MachineOpcode, Vec<Operand>);

/// Gives every address the same undefined name, so that each fixup becomes a relocation.
struct External;

impl Namer for External {
    fn write_name(&self, _: Operand, text: &mut String) {
        text.push_str("external");
    }
}

/// Operand lists for one row. `choices` has the edge values of each of its fields; each value of
/// each field appears with the others varying beside it, and with the others at their first value.
fn combinations(choices: &[Vec<Vec<Operand>>]) -> Vec<Vec<Operand>> {
    let list = |pick: &dyn Fn(usize) -> usize| {
        let fields = choices.iter().enumerate();
        fields
            .flat_map(|(field, values)| values[pick(field) % values.len()].clone())
            .collect()
    };
    let mut lists = vec![list(&|_| 0)];
    for (chosen, values) in choices.iter().enumerate() {
        for value in 0..values.len() {
            lists.push(list(&|field| if field == chosen { value } else { 0 }));
            lists.push(list(&|field| {
                if field == chosen {
                    value
                } else {
                    value + field + chosen
                }
            }));
        }
    }
    lists
}

fn text_section(object: &[u8]) -> &[u8] {
    let elf = Elf::parse(object).unwrap();
    let section = elf
        .section_headers
        .iter()
        .find(|header| &elf.shdr_strtab[header.sh_name] == ".text")
        .unwrap();
    &object[section.file_range().unwrap()]
}

/// `features` are given to both rcc and llvm-mc. Returns the text and the code of the samples.
fn check(definition: &Definition, features: &str, samples: &[Sample]) -> (String, Vec<u8>) {
    let target =
        (definition.configure)(&rcc_codegen::Processor::with(features), &mut Vec::new()).unwrap();
    let mut encoding = Encoding::default();
    let mut pieces = Vec::new();
    for (opcode, operands) in samples {
        let start = encoding.bytes.len();
        let mut text = String::new();
        target.encode(*opcode, operands, Reach::Long, &mut encoding);
        target.print(
            *opcode,
            operands,
            Reach::Long,
            Dialect::Gnu,
            &External,
            &mut text,
        );
        pieces.push((text, start..encoding.bytes.len()));
    }

    let scratch = Scratch::default();
    let listing: String = pieces.iter().map(|(text, _)| text.as_str()).collect();
    let source = scratch.write("rows.s", &listing);
    let flags = [
        format!("-triple={}-linux-gnu", definition.triple_names[0]),
        format!("-mattr={features}"),
    ];
    let assembler = Tool::new("llvm-mc-22")
        .args(flags)
        .args(["-filetype=obj", "-o"]);
    assembler.args([scratch.path("rows.o"), source]).run();
    let object = std::fs::read(scratch.path("rows.o")).unwrap();
    let elf = Elf::parse(&object).unwrap();
    let code = text_section(&object);

    for (text, range) in pieces {
        let ours = &encoding.bytes[range.clone()];
        let theirs = &code[range.start..range.end.min(code.len())];
        assert!(
            ours == theirs,
            "{text}is {ours:02x?} to rcc and {theirs:02x?} to llvm-mc"
        );
    }
    assert_eq!(encoding.bytes.len(), code.len());
    let addend = |target| {
        if let Operand::Address { addend, .. } = target {
            addend
        } else {
            0
        }
    };
    let ours = encoding.fixups.iter().map(|fixup| {
        (
            u64::from(fixup.offset),
            i64::from(addend(fixup.target) + fixup.bias),
        )
    });
    let theirs = elf
        .shdr_relocs
        .iter()
        .flat_map(|(_, section)| section.iter());
    let theirs = theirs.map(|relocation| (relocation.r_offset, relocation.r_addend.unwrap()));
    assert!(
        ours.eq(theirs),
        "the fixups differ from llvm-mc's relocations"
    );
    (listing, encoding.bytes)
}
