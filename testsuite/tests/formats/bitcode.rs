//! What surrounds bitcode, and what happens when it is damaged.

use std::fs;

use rcc_ir::{Function, SymbolKind, VendorIntrinsics};
use rcc_reader::{Error, Reader};
use rcc_testsuite::{Scratch, bitcode_of, rcc, suite_path};

use crate::{object_of, sample};

#[track_caller]
fn refusal(input: &[u8]) -> String {
    let scratch = Scratch::default();
    scratch.write("input", input);
    let finished = rcc().directory(scratch.folder()).arg("input").attempt();
    assert_eq!(finished.code, Some(1), "{}", finished.stderr);
    finished.stderr
}

#[test]
fn bitcode_is_known_by_its_contents_even_in_a_wrapper() {
    let scratch = Scratch::default();
    let plain = bitcode_of(&suite_path("examples/hello.ll"));
    let header = [0x0b17_c0de, 0, 20, plain.len() as u32, 0].map(u32::to_le_bytes);
    let wrapped = [header.as_flattened(), &plain, &[0; 12]].concat();
    assert!(
        object_of(&scratch.write("wrapped.ll", &wrapped))
            == object_of(&scratch.write("plain", &plain))
    );
    for whole in [wrapped, plain] {
        assert!(refusal(&whole[..whole.len() / 2]).starts_with("input: error: truncated bitcode"));
    }
}

#[test]
fn errors_name_the_file_and_the_global() {
    for (module, message) in [
        (
            "define void @f() { load i8, ptr addrspace(270) null ret void }",
            "in '@f': address space 270 is not supported, since its pointers do not have 64 bits",
        ),
        (
            "define void @f() { call void @f() [\"deopt\"()] ret void }",
            "in '@f': operand bundle \"deopt\" is not supported",
        ),
        (
            "@g = global ppc_fp128 zeroinitializer",
            "in '@g': type ppc_fp128 is not supported",
        ),
        (
            "declare x86_regcallcc void @h()",
            "in '@h': calling convention x86_regcallcc is not supported",
        ),
        (
            "target datalayout = \"E\"",
            "data layout entry `E` asks for big-endian data, which is not supported",
        ),
    ] {
        let bitcode = bitcode_of(&Scratch::default().write("module.ll", module));
        assert_eq!(refusal(&bitcode), format!("input: error: {message}\n"));
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let object = object_of(&suite_path("examples/hello.ll"));
    assert!(refusal(&object).starts_with("input: error: this is an ELF file"));
    for source in [
        "/* A program. */\n#include <stdio.h>\n",
        "unsigned long count;\n",
        "// A program.\n",
    ] {
        assert!(
            refusal(source.as_bytes()).contains("this looks like C source"),
            "{source}"
        );
    }
}

fn read(source: &[u8]) -> Result<(), Error> {
    let reader = Reader::open(
        source,
        VendorIntrinsics::NONE,
        rcc_reader::UnknownNames::Refuse,
        rcc_reader::ALONE,
    )?;
    let mut scratch = Default::default();
    let mut function = Function::default();
    reader.definitions().iter().try_for_each(|definition| {
        match reader.module().symbols[definition.symbol].kind {
            SymbolKind::Function => reader.read_function(definition, &mut scratch, &mut function),
            _ => reader.read_initializer(definition, &mut scratch).map(drop),
        }
    })
}

#[test]
fn no_damage_makes_the_reader_panic() {
    let scratch = Scratch::default();
    let [_, bitcode] = sample("clang-22", &["-O1"], &scratch);
    let mut bytes = fs::read(bitcode).unwrap();
    read(&bytes).unwrap();
    for place in (0..bytes.len()).step_by(3) {
        assert!(place == 0 || read(&bytes[..place]).is_err(), "{place}");
        bytes[place] ^= 1 << (place % 8);
        assert!(
            read(&bytes)
                .err()
                .is_none_or(|error| error.offset <= bytes.len())
        );
        bytes[place] ^= 1 << (place % 8);
    }
}
