//! Writes a row and its operands in AT&T syntax.

use std::fmt::Write;

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Register};
use rcc_codegen::target::Namer;
use smallvec::SmallVec;

use super::braces::Braces;
use super::fields::sized;
use crate::instructions::{self, CONDITION_NAMES, Field, Kind, SUFFIX_MARK, immediate};
use crate::registers::{FILE, NARROW_NAMES, is_segment, number};

/// Writes `name`, with the instruction's condition in place of any `?`, and without the mark before
/// its suffix.
pub fn print_mnemonic(opcode: MachineOpcode, name: &str, operands: &[Operand], text: &mut String) {
    let (name, suffix) = name.split_once(SUFFIX_MARK).unwrap_or((name, ""));
    let mut fields = instructions::row(opcode).fields.iter();
    if let Some((head, tail)) = name.split_once('?')
        && let Some(field) = fields.find(|field| field.kind == Kind::Condition)
    {
        let code = immediate(operands[usize::from(field.position)]);
        text.extend([head, CONDITION_NAMES[code as usize], tail]);
    } else {
        text.push_str(name);
    }
    // A vector's length is said only for memory, since LLVM refuses it with some registers.
    let is_memory = |field: &Field| matches!(field.kind, Kind::Memory(_));
    if !matches!(suffix, "x" | "y" | "z") || instructions::row(opcode).fields.iter().any(is_memory)
    {
        text.push_str(suffix);
    }
}

/// The fields that are written after the mnemonic, in the order of the row.
pub fn written_fields(row: &instructions::Row) -> SmallVec<[&Field; 4]> {
    row.fields
        .iter()
        .filter(|field| field.kind != Kind::Condition)
        .collect()
}

pub fn print(opcode: MachineOpcode, operands: &[Operand], namer: &dyn Namer, text: &mut String) {
    let row = instructions::row(opcode);
    print_mnemonic(opcode, row.mnemonic, operands, text);
    let braces = Braces::of(opcode, operands);
    let mut fields = written_fields(row);
    if !row.form.is_reversed {
        fields.reverse();
    }
    for (index, field) in fields.into_iter().enumerate() {
        text.push_str(if index == 0 { "\t" } else { ", " });
        if let Some(rounding) = braces.rounding_beside(field) {
            text.extend(["{", rounding, "}, "]);
        }
        print_operand(field.kind, &operands[field.position.into()..], namer, text);
        braces.write_after(field, "%", text);
    }
    text.push('\n');
}

pub fn print_operand(kind: Kind, parts: &[Operand], namer: &dyn Namer, text: &mut String) {
    if matches!(kind, Kind::IndirectRegister(_) | Kind::IndirectMemory(_)) {
        text.push('*');
    }
    match (kind, parts) {
        (Kind::Fixed(name), _) => text.push_str(name),
        (Kind::Immediate(_), [address @ Operand::Address { .. }, ..]) => {
            text.push('$');
            print_symbol(*address, namer, text)
        }
        (Kind::Immediate(bytes), [value, ..]) => {
            print_number("$", sized(immediate(*value), bytes), text)
        }
        (Kind::Gathered(bytes, _), _) => print_memory(parts, Kind::Vector(bytes), namer, text),
        (Kind::Memory(_) | Kind::IndirectMemory(_), _) => {
            print_memory(parts, Kind::Integer(8), namer, text);
        }
        (Kind::Vector(bytes), [Operand::Register(register, _), ..]) => {
            print_number(
                ["%xmm", "%ymm", "%zmm"][usize::from(bytes / 32)],
                number(*register).into(),
                text,
            );
        }
        (Kind::StackPosition, [position, ..]) => {
            let _ = write!(text, "%st({})", immediate(*position));
        }
        (Kind::Integer(bytes @ ..8), [Operand::Register(register, _), ..]) => {
            text.extend([
                "%",
                NARROW_NAMES[bytes.ilog2() as usize][register.0 as usize],
            ]);
        }
        (_, [Operand::Register(register, _), ..]) => print_register(*register, text),
        _ => print_symbol(parts[0], namer, text),
    }
}

fn print_number(prefix: &str, number: i64, text: &mut String) {
    let _ = write!(text, "{prefix}{number}");
}

fn print_register(register: Register, text: &mut String) {
    text.extend(["%", FILE.name(register)]);
}

pub fn print_symbol(symbol: Operand, namer: &dyn Namer, text: &mut String) {
    namer.write_name(symbol, text);
    let Operand::Address {
        modifier, addend, ..
    } = symbol
    else {
        return;
    };
    text.push_str(match modifier {
        Modifier::Direct | Modifier::Absolute | Modifier::GotDistance => "",
        // Only other targets have these.
        Modifier::Halfword(_) | Modifier::Tiny | Modifier::TinyGot => "",
        Modifier::ThreadBlock => "@TLSLD",
        Modifier::BlockOffset => "@DTPOFF",
        Modifier::Descriptor => "@TLSDESC",
        Modifier::DescriptorCall => "@TLSCALL",
        Modifier::GotOffset => "@GOTOFF",
        Modifier::GotEntryOffset => "@GOT",
        Modifier::Plt => "@PLT",
        Modifier::Got => "@GOTPCREL",
        Modifier::ThreadOffset => "@TPOFF",
        Modifier::GotThreadOffset => "@GOTTPOFF",
        Modifier::ThreadDynamic => "@TLSGD",
    });
    if addend != 0 {
        let _ = write!(text, "{addend:+}");
    }
}

/// Whether a symbolic displacement counts from the next instruction.
pub fn is_relative(parts: &[Operand]) -> bool {
    let has_base = parts[0].register().is_some_and(|base| !is_segment(base));
    !has_base
        && matches!(parts[3], Operand::Address { modifier, .. } if modifier != Modifier::Absolute)
}

fn print_memory(parts: &[Operand], index_kind: Kind, namer: &dyn Namer, text: &mut String) {
    let mut base = parts[0].register();
    let index = parts[1].register();
    if let Some(segment) = base.take_if(|base| is_segment(*base)) {
        text.extend(["%", FILE.name(segment), ":"]);
    }
    match parts[3] {
        Operand::Immediate(offset) if base.or(index).is_none() && parts[0] != Operand::None => {
            return print_number("", offset, text);
        }
        Operand::Immediate(0) if base.is_some() => {}
        Operand::Immediate(offset) => print_number("", offset, text),
        symbol if is_relative(parts) => {
            print_symbol(symbol, namer, text);
            return text.push_str("(%rip)");
        }
        symbol => print_symbol(symbol, namer, text),
    }
    text.push('(');
    if let Some(base) = base {
        print_register(base, text);
    }
    if index.is_some() {
        text.push(',');
        print_operand(index_kind, &parts[1..], namer, text);
        print_number(",", immediate(parts[2]), text);
    }
    text.push(')');
}
