//! Writes a row as a line of assembly text.

use std::fmt::{self, Write};

use rcc_codegen::machine::{MachineOpcode, Operand, Register};
use rcc_codegen::target::{Encoding, Namer};

use super::encode::encode;
use super::relocations::relocation;
use super::scalable;
use crate::instructions::condition;
use crate::instructions::immediates::{Extend, Shift};
use crate::instructions::{Kind, immediate, numbered, row};
use crate::registers::{SP, ZR, after, number};

pub fn print(
    opcode: MachineOpcode,
    operands: &[Operand],
    namer: &dyn Namer,
    text: &mut String,
) -> fmt::Result {
    if numbered(opcode) {
        let mut encoding = Encoding::default();
        encode(opcode, operands, &mut encoding);
        let word = encoding.bytes.first_chunk().expect("it is a whole word");
        write!(text, "\t.inst\t{:#010x}\t//", u32::from_le_bytes(*word))?;
    }
    let row = row(opcode);
    write!(text, "\t{}", row.mnemonic)?;
    let mut separator = "\t";
    for field in row.fields {
        let parts = &operands[field.position.into()..];
        match field.kind {
            Kind::Position { .. } if immediate(parts[0]) == 0 => continue,
            // The operator of an address says which halfword it is.
            Kind::Position { .. }
                if operands[usize::from(field.position) - 1]
                    .modifier()
                    .is_some() =>
            {
                continue;
            }
            // These are written directly after what comes before them.
            Kind::Lane(_)
            | Kind::ListLane(_)
            | Kind::FactorLane(_)
            | Kind::TopLane
            | Kind::ConditionSuffix => {}
            Kind::Scalable(kind) if !scalable::is_separate(kind) => {}
            _ => text.push_str(std::mem::replace(&mut separator, ", ")),
        }
        if let Kind::Scalable(kind) = field.kind {
            scalable::print(kind, field, operands, text)?;
            continue;
        }
        match (field.kind, parts[0]) {
            (Kind::Memory(_), _) => memory(field.kind, parts, namer, text)?,
            (
                Kind::Register(before, after) | Kind::Distinct(before, after),
                Operand::Register(name, _),
            ) => register(before, name, after, text)?,
            (Kind::RegisterOrStack(letter), Operand::Register(name, _)) => {
                register(letter, name, "", text)?
            }
            (Kind::Pair(letter), Operand::Register(first, _)) => {
                write!(text, "{letter}{}, ", number(first))?;
                register(letter, after(first), "", text)?;
            }
            (Kind::Step | Kind::Octet, Operand::Register(name, _)) => {
                register("x", name, "", text)?
            }
            (Kind::List(shape, count), Operand::Register(first, _)) => {
                list(first, shape, count, text)?
            }
            (kind, Operand::Immediate(value)) => constant(kind, value, parts, text)?,
            (kind, target) => address(kind, target, namer, text)?,
        }
    }
    writeln!(text)
}

fn register(before: &str, register: Register, after: &str, text: &mut String) -> fmt::Result {
    match register {
        SP => write!(text, "{}sp{after}", before.trim_end_matches('x')),
        ZR => write!(text, "{before}zr{after}"),
        _ => write!(text, "{before}{}{after}", number(register)),
    }
}

fn list(first: Register, shape: &str, count: u8, text: &mut String) -> fmt::Result {
    for index in 0..u32::from(count) {
        let opening = if index == 0 { '{' } else { ',' };
        let number = (number(first) + index) % 32;
        write!(text, "{opening} v{number}{shape}")?;
    }
    write!(text, " }}")
}

fn address(kind: Kind, target: Operand, namer: &dyn Namer, text: &mut String) -> fmt::Result {
    text.push_str(relocation(kind, target).1);
    namer.write_name(target, text);
    match target {
        Operand::Address { addend, .. } if addend != 0 => write!(text, "{addend:+}"),
        _ => Ok(()),
    }
}

fn memory(kind: Kind, parts: &[Operand], namer: &dyn Namer, text: &mut String) -> fmt::Result {
    let base = parts[0]
        .register()
        .expect("frame lowering has replaced slots");
    register("[x", base, "", text)?;
    match (parts[1], parts[2]) {
        (Operand::Register(index, _), Operand::Immediate(extend)) => {
            let is_whole = Extend::unpack(extend).0 == Extend::Nothing as usize;
            register(if is_whole { ", x" } else { ", w" }, index, "", text)?;
            if extend != Extend::Nothing.shifted(0) {
                text.push_str(", ");
                constant(Kind::Extend, extend, &[], text)?;
            }
        }
        (_, Operand::Immediate(0)) => {}
        (_, Operand::Immediate(offset)) => write!(text, ", #{offset}")?,
        (_, target) => {
            text.push_str(", ");
            address(kind, target, namer, text)?;
        }
    }
    write!(text, "]")
}

fn constant(kind: Kind, value: i64, parts: &[Operand], text: &mut String) -> fmt::Result {
    match kind {
        Kind::Lane(_) | Kind::ListLane(_) | Kind::FactorLane(_) | Kind::TopLane => {
            write!(text, "[{value}]")
        }
        Kind::Addend if value >= 0x1000 => write!(text, "#{}, lsl #12", value >> 12),
        Kind::Logical(32) => write!(text, "#{:#x}", value as u32),
        Kind::Logical(_) | Kind::ByteMask => write!(text, "#{value:#x}"),
        Kind::Extracted(_) | Kind::Deposited(_) => {
            write!(text, "#{value}, #{}", immediate(parts[1]))
        }
        Kind::Shift(_) => {
            let (kind, amount) = Shift::unpack(value);
            write!(text, "{} #{amount}", Shift::NAMES[kind])
        }
        Kind::Extend => match Extend::unpack(value) {
            (kind, 0) => text.write_str(Extend::NAMES[kind]),
            (kind, amount) => write!(text, "{} #{amount}", Extend::NAMES[kind]),
        },
        Kind::AnyExtend(_) => {
            let (kind, amount) = Extend::unpack(value);
            write!(text, "{} #{amount}", Extend::FULL_NAMES[kind])
        }
        Kind::Rotation(_) => write!(text, "ror #{value}"),
        Kind::Named(names) => names.write(value, text),
        Kind::Position { .. } => write!(text, "lsl #{value}"),
        Kind::Float => write!(text, "#{:?}", f64::from_bits(value as u64)),
        Kind::Condition | Kind::OppositeCondition => {
            text.write_str(condition::NAMES[value as usize])
        }
        Kind::ConditionSuffix => write!(text, ".{}", condition::NAMES[value as usize]),
        Kind::Fixed(fixed) => text.write_str(fixed),
        Kind::Target(_) => write!(text, ".{value:+}"),
        Kind::Offset { closing, .. } => write!(text, "#{value}{closing}"),
        _ => write!(text, "#{value}"),
    }
}
