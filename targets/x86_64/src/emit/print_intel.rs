//! Writes the rows that the compiler emits in Intel syntax.

use rcc_assembler::INTEL_SIZES;
use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::Namer;

use super::braces::Braces;
use super::fields::sized;
use super::print::{is_relative, print_mnemonic, print_operand, print_symbol, written_fields};
use crate::instructions::{self, Kind, Row, immediate, stem_and_suffix};
use crate::registers::{FILE, FS, GS};

/// The mnemonics that differ by more than a suffix: the start of AT&T's, and Intel's.
const RENAMED: [(&str, &str); 7] = [
    ("movz", "movzx"),
    ("movsb", "movsx"),
    ("movsw", "movsx"),
    ("movsl'", "movsxd"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("ret'", "ret"),
];

/// Where the result goes to `st(i)`, the two syntaxes exchange these names.
const EXCHANGED: [[&str; 2]; 4] = [
    ["fsub", "fsubr"],
    ["fsubp", "fsubrp"],
    ["fdiv", "fdivr"],
    ["fdivp", "fdivrp"],
];

fn mnemonic(row: &Row) -> &'static str {
    let name = row.mnemonic;
    let first_kind = row.fields.first().map(|field| field.kind);
    if let Some((_, renamed)) = RENAMED.iter().find(|(start, _)| name.starts_with(start)) {
        return renamed;
    }
    if first_kind == Some(Kind::StackPosition)
        && let Some(pair) = EXCHANGED.iter().find(|pair| pair.contains(&name))
    {
        return pair[usize::from(pair[0] == name)];
    }
    match first_kind {
        Some(_) => stem_and_suffix(row).0,
        None => name,
    }
}

pub fn print(opcode: MachineOpcode, operands: &[Operand], namer: &dyn Namer, text: &mut String) {
    let row = instructions::row(opcode);
    print_mnemonic(opcode, mnemonic(row), operands, text);
    let braces = Braces::of(opcode, operands);
    let mut fields = written_fields(row);
    if row.form.is_reversed {
        fields.reverse();
    }
    for (index, field) in fields.into_iter().enumerate() {
        text.push_str(if index == 0 { "\t" } else { ", " });
        let parts = &operands[field.position.into()..];
        match field.kind {
            Kind::Memory(bytes) | Kind::IndirectMemory(bytes) => print_memory(
                parts,
                braces.memory_bytes(bytes),
                Kind::Integer(8),
                namer,
                text,
            ),
            Kind::Gathered(index_bytes, bytes) => {
                print_memory(parts, bytes, Kind::Vector(index_bytes), namer, text)
            }
            Kind::IndirectRegister(_) => print_register(Kind::Integer(8), parts, namer, text),
            Kind::Immediate(_) if matches!(parts[0], Operand::Address { .. }) => {
                text.push_str("offset ");
                print_symbol(parts[0], namer, text)
            }
            Kind::Immediate(bytes) => text.push_str(&sized(immediate(parts[0]), bytes).to_string()),
            Kind::Label => print_symbol(parts[0], namer, text),
            kind => print_register(kind, parts, namer, text),
        }
        braces.write_after(field, "", text);
        if let Some(rounding) = braces.rounding_beside(field) {
            text.extend([", {", rounding, "}"]);
        }
    }
    text.push('\n');
}

/// Writes a register as AT&T syntax does, but without the `%`.
fn print_register(kind: Kind, parts: &[Operand], namer: &dyn Namer, text: &mut String) {
    let start = text.len();
    print_operand(kind, parts, namer, text);
    text.remove(start);
}

fn print_memory(
    parts: &[Operand],
    bytes: u8,
    index_kind: Kind,
    namer: &dyn Namer,
    text: &mut String,
) {
    if let Some((name, _)) = INTEL_SIZES.iter().find(|(_, size)| *size == bytes) {
        text.extend([name, " ptr "]);
    }
    if let Some(segment @ (FS | GS)) = parts[0].register() {
        text.extend([FILE.name(segment), ":"]);
    }
    text.push('[');
    let start = text.len();
    match parts[0].register() {
        _ if is_relative(parts) => text.push_str("rip"),
        None | Some(FS | GS) => {}
        _ => print_register(Kind::Integer(8), parts, namer, text),
    }
    let separator = |text: &String| if text.len() == start { "" } else { " + " };
    if parts[1].register().is_some() {
        text.extend([separator(text), &immediate(parts[2]).to_string(), "*"]);
        print_register(index_kind, &parts[1..], namer, text);
    }
    match parts[3] {
        Operand::Immediate(0) if text.len() > start => {}
        Operand::Immediate(offset @ ..0) => {
            text.extend([" - ", &offset.unsigned_abs().to_string()])
        }
        Operand::Immediate(offset) => text.extend([separator(text), &offset.to_string()]),
        symbol => {
            text.push_str(separator(text));
            print_symbol(symbol, namer, text);
        }
    }
    text.push(']');
}
