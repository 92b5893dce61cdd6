//! Assembles instructions, in AT&T or Intel syntax: parse the operands, find the row that takes
//! them, encode it.

mod att;
mod decorations;
mod emit;
mod fit;
mod implied;
mod intel;
mod mnemonic;
mod operand;
mod operators;
mod prefixes;
mod register;

use rcc_assembler::{Assembler, Cursor, Dialect, Result, Syntax, lossy};
use rcc_codegen::machine::Register;
use rcc_codegen::target::Encoding;
use rcc_objwriter::FixupKind;
use rustc_hash::FxHashMap;

use self::mnemonic::Mnemonic;
use self::operand::Instruction;
use self::register::Class;
use crate::emit::FORMAT;
use crate::emit::padding::write_no_operations;
use crate::instructions::Bank;
use crate::registers::dwarf_number;

pub use self::intel::is_keyword as is_intel_keyword;

static DIALECT: Dialect = Dialect {
    architecture: FORMAT.architecture,
    write_padding: FORMAT.write_padding,
    write_no_operations,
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
    operators: operators::OPERATORS,
    relocations: operators::RELOCATIONS,
};

/// Options of GNU as that choose among outputs which all behave alike.
const HARMLESS_OPTIONS: [&str; 6] = [
    "--64",
    "-mx86-used-note=",
    "-march=",
    "-mtune=",
    "-mno-shared",
    "-moperand-check=",
];

// The numbers in DWARF at which some runs of registers start.
const DWARF_XMM0: u16 = 17;
const DWARF_ES: u16 = 50;
const DWARF_XMM16: u16 = 67;

const NO_32_BITS: &str = "only 64-bit code is supported";

pub fn syntax() -> Box<dyn Syntax> {
    Box::new(X86Syntax::default())
}

#[derive(Default)]
struct X86Syntax {
    is_intel: bool,
    /// Whether linkers may not rewrite loads from the GOT.
    keeps_got_loads: bool,
    /// The spellings met so far, in AT&T and in Intel syntax.
    mnemonics: [FxHashMap<Box<[u8]>, Mnemonic>; 2],
    encoding: Encoding,
}

impl Syntax for X86Syntax {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn option(&mut self, option: &str) -> Result<bool> {
        match option {
            "--32" | "--x32" => return Err(format!("{option}: {NO_32_BITS}")),
            "-msyntax=intel" | "-msyntax=att" => self.is_intel = option.ends_with("intel"),
            "-mrelax-relocations=yes" | "-mrelax-relocations=no" => {
                self.keeps_got_loads = option.ends_with("no")
            }
            _ => {
                return Ok(HARMLESS_OPTIONS
                    .iter()
                    .any(|harmless| option.starts_with(harmless)));
            }
        }
        Ok(true)
    }

    fn starts_as_intel(&self) -> bool {
        self.is_intel
    }

    fn instruction<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let mut instruction = Instruction::default();
        let mut name = name;
        let mut lowered;
        let mnemonics = &mut self.mnemonics[usize::from(self.is_intel)];
        // Prefixes and hints may come first. Each spelling of a mnemonic is looked up only once.
        let mnemonic = loop {
            if let Some(known) = mnemonics.get(name) {
                break known;
            }
            if let Some(byte) = prefixes::named(name) {
                instruction.prefixes.push(byte);
                cursor.eat(b'/');
                if cursor.is_at_end() {
                    assembler.emit_instruction(&instruction.prefixes, &[]);
                    return Ok(());
                }
            } else if name.is_empty() && cursor.eat(b'{') {
                prefixes::read_hint(cursor, &mut instruction)?;
            } else {
                let found = Mnemonic::find(&lossy(name), self.is_intel);
                mnemonics.insert(
                    name.into(),
                    found.ok_or_else(|| format!("no such instruction: `{}'", lossy(name)))?,
                );
                continue;
            }
            lowered = cursor.word().to_ascii_lowercase();
            name = &lowered;
        };
        if self.is_intel {
            intel::operands(assembler, cursor, &mut instruction)?
        } else {
            att::operands(assembler, cursor, &mut instruction)?
        }
        mnemonic.complete(&mut instruction)?;
        let chosen = fit::choose(mnemonic, &instruction, self.is_intel, &mut self.encoding);
        let chosen = chosen.map_err(|problem| format!("{problem} for `{}'", lossy(name)))?;
        emit::emit(
            assembler,
            &instruction,
            &chosen,
            self.keeps_got_loads,
            &mut self.encoding,
        )
    }

    fn directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        match name {
            b".intel_syntax" | b".att_syntax" => {
                self.is_intel = name == b".intel_syntax";
                assembler.is_intel = self.is_intel;
                if !cursor.eat_word("prefix") && cursor.eat_word("noprefix") && !self.is_intel {
                    return Some(Err("AT&T syntax without `%' is not supported".into()));
                }
            }
            b".code16" | b".code16gcc" | b".code32" => return Some(Err(NO_32_BITS.into())),
            b".largecomm" => return Some(assembler.large_common(cursor)),
            b".code64" | b".arch" => drop(cursor.take_rest()),
            _ => return None,
        }
        Some(Ok(()))
    }

    fn dwarf_register(&self, name: &[u8]) -> Option<u16> {
        let register = register::named(name)?;
        let number = u16::from(register.number);
        match register.class {
            Class::Integer(8) => Some(dwarf_number(Register(number.into()))),
            Class::InstructionPointer => Some(FORMAT.unwind.return_address),
            Class::Vector(_) if number < 16 => Some(DWARF_XMM0 + number),
            Class::Vector(_) => Some(DWARF_XMM16 + number - 16),
            Class::Special(Bank::Segment) => Some(DWARF_ES + number),
            _ => None,
        }
    }
}
