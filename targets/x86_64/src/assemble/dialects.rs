//! What differs between the three kinds of object: x86-64, x32 and i386.

use rcc_assembler::Dialect;
use rcc_codegen::machine::Register;
use rcc_objwriter::{Architecture, FixupKind, UnwindRules, UnwindStep};

use super::operators;
use super::register::{self, Class, Named, STACK_POINTER};
use crate::emit::FORMAT;
use crate::emit::padding::MODERN;
use crate::instructions::Bank;
use crate::registers::dwarf_number;

const X86_64: Dialect = Dialect {
    architecture: FORMAT.architecture,
    write_padding: FORMAT.write_padding,
    write_no_operations: |bytes, length, longest| MODERN.write(bytes, length, longest),
    unwind: FORMAT.unwind,
    word_punctuation: b"*%-([{}",
    table_distances: Some([
        FixupKind::Elf { code: 26, size: 4 },
        FixupKind::Elf { code: 29, size: 8 },
    ]),
    has_hash_comments: true,
    register_prefix: Some(b'%'),
    is_register: |word| register::named(word).is_some(),
    aligns_by_logarithm: false,
    word_bytes: 2,
    operators: operators::OPERATORS_64,
    relocations: operators::RELOCATIONS_64,
};

const X32: Dialect = Dialect {
    architecture: Architecture::X32,
    ..X86_64
};

const RETURN_ADDRESS_32: u16 = 8;

const I386: Dialect = Dialect {
    architecture: Architecture::I386,
    unwind: UnwindRules {
        code_alignment: 1,
        data_alignment: -4,
        return_address: RETURN_ADDRESS_32,
        initial: &[
            UnwindStep::DefineFrame {
                register: STACK_POINTER as u16,
                offset: 4,
            },
            UnwindStep::Saved {
                register: RETURN_ADDRESS_32,
                offset: -4,
            },
        ],
    },
    table_distances: Some([FixupKind::Elf { code: 10, size: 4 }; 2]),
    is_register: |word| register::named(word).is_some_and(|found| !found.needs_64_bit_mode()),
    operators: operators::OPERATORS_32,
    relocations: operators::RELOCATIONS_32,
    ..X86_64
};

pub fn of(architecture: Architecture) -> &'static Dialect {
    match architecture {
        Architecture::I386 => &I386,
        Architecture::X32 => &X32,
        _ => &X86_64,
    }
}

/// The registers that only unwind rules name, with their numbers in DWARF for i386 and for x86-64.
const UNWIND_REGISTERS: [(&str, Option<u16>, u16); 10] = [
    ("eflags", Some(9), 49),
    ("rflags", None, 49),
    ("fcw", Some(37), 65),
    ("fsw", Some(38), 66),
    ("mxcsr", Some(39), 64),
    ("tr", Some(48), 62),
    ("ldtr", Some(49), 63),
    ("fs.base", None, 58),
    ("gs.base", None, 59),
    ("st", Some(11), 33),
];

pub fn dwarf_register(architecture: Architecture, name: &[u8]) -> Option<u16> {
    let is_i386 = architecture == Architecture::I386;
    if let Some(&(_, narrow, wide)) = UNWIND_REGISTERS
        .iter()
        .find(|(known, ..)| known.as_bytes() == name)
    {
        return if is_i386 { narrow } else { Some(wide) };
    }
    let register = register::named(name)?;
    if is_i386 {
        dwarf_number_32(register)
    } else {
        dwarf_number_64(register)
    }
}

fn dwarf_number_32(register: Named) -> Option<u16> {
    let first_of_class = match register.class {
        Class::InstructionPointer(4) => RETURN_ADDRESS_32,
        _ if register.needs_64_bit_mode() => return None,
        Class::Integer(4) => 0,
        Class::Vector(16) => 21,
        Class::Special(Bank::Mmx) => 29,
        Class::Special(Bank::Segment) => 40,
        Class::Special(Bank::Mask) => 93,
        _ => return None,
    };
    Some(first_of_class + u16::from(register.number))
}

fn dwarf_number_64(register: Named) -> Option<u16> {
    let number = u16::from(register.number);
    Some(match register.class {
        Class::Integer(8) => dwarf_number(Register(number.into())),
        Class::InstructionPointer(8) => FORMAT.unwind.return_address,
        Class::Vector(_) if number < 16 => 17 + number,
        Class::Vector(_) => 67 + number - 16,
        Class::Special(Bank::Mmx) => 41 + number,
        Class::Special(Bank::Segment) => 50 + number,
        Class::Special(Bank::Mask) => 118 + number,
        _ => return None,
    })
}
