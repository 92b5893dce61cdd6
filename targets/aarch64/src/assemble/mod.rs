//! Reads AArch64 assembly text. A statement becomes a flat list of items; the first row of its
//! mnemonic that they fit goes to the compiler's encoder. Aliases are rows too.

mod directives;
mod fit;
mod hazards;
mod items;
mod operators;
mod relocation_names;
mod scalable;
mod words;

use rcc_assembler::{
    Assembler, Cursor, Dialect, Expression, InstructionFixup, MnemonicTable, Result, Syntax, lossy,
};
use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::Encoding;
use rcc_objwriter::FixupKind;

use self::fit::Fitted;
use self::items::{Item, Items, Parser};
use self::scalable::Prefixes;
use self::words::Aliases;
use crate::emit::{FORMAT, encode};
use crate::instructions::condition;
use crate::instructions::scalable::is_scalable;
use crate::instructions::{BY_MNEMONIC, row};
use crate::processor::{Choice, Processor};
use crate::registers;

static DIALECT: Dialect = Dialect {
    architecture: FORMAT.architecture,
    write_padding: FORMAT.write_padding,
    write_no_operations: |bytes, length, _| (FORMAT.write_padding)(bytes, length),
    unwind: FORMAT.unwind,
    word_punctuation: b"",
    table_distances: None,
    has_hash_comments: false,
    register_prefix: None,
    is_register: |_| false,
    aligns_by_logarithm: true,
    word_bytes: 4,
    operators: &[],
    relocations: relocation_names::RELOCATIONS,
};

const INSTRUCTION_BYTES: usize = 4;

pub fn syntax() -> Box<dyn Syntax> {
    Box::<Reader>::default()
}

type Rows = &'static [MachineOpcode];

/// A field that awaits an address.
type Fixup = Option<(FixupKind, Expression)>;

#[derive(Default)]
struct Reader {
    aliases: Aliases,
    items: Items,
    encoding: Encoding,
    prefixes: Prefixes,
    processor: Processor,
    /// Whether there is an option `-mcpu`, which overrides `-march`.
    has_cpu_option: bool,
}

fn rows_of(mnemonic: &[u8]) -> Option<Rows> {
    static TABLE: MnemonicTable<Rows, 4096> = MnemonicTable::new(BY_MNEMONIC);
    TABLE.get(mnemonic)
}

/// Leaves in `encoding` the bytes of the first of `rows` that `items` fit, and returns that row.
fn encode_items(
    rows: Rows,
    items: &mut Items,
    processor: &Processor,
    encoding: &mut Encoding,
) -> Result<(MachineOpcode, Fixup)> {
    let half = operators::lower_half(rows, items)?;
    let mut fitted = Fitted::new(items);
    let opcode = fitted.first_fit(rows)?;
    processor.check(row(opcode).requirement)?;
    if let Some(keyword) = fitted.keyword {
        processor.check(keyword.requirement)?;
    }
    encoding.bytes.clear();
    encoding.fixups.clear();
    encode::encode(opcode, &fitted.operands, encoding);
    match half.or(fitted.fixup) {
        Some((kind, target)) if let Some((value, field)) = target.constant().zip(kind.field()) => {
            let written = field.write(&mut encoding.bytes, value);
            written
                .map(|()| (opcode, None))
                .map_err(|_| format!("{value} is out of range for `{}'", row(opcode).mnemonic))
        }
        fixup => Ok((opcode, fixup)),
    }
}

impl Reader {
    /// Finds the rows of a mnemonic. A condition within it becomes the first item.
    fn start(&mut self, mnemonic: &[u8]) -> Option<Rows> {
        self.items.clear();
        rows_of(mnemonic).or_else(|| {
            let (stem, code): (&[u8], _) = match mnemonic {
                [b'b', b'.', suffix @ ..] => (b"b", condition::by_any_name(suffix)?),
                [b'b', b'c', b'.', suffix @ ..] => (b"bc", condition::by_any_name(suffix)?),
                [b'b', suffix @ ..] => (b"b", condition::by_name(suffix)?),
                _ => return None,
            };
            self.items.push(Item::Suffix(code));
            rows_of(stem)
        })
    }

    /// Encodes the items now, or at the end of the assembly if one awaits its value. Returns
    /// any warning.
    fn emit(&mut self, assembler: &mut Assembler<'_>, rows: Rows) -> Result<Option<&'static str>> {
        let mut unknown = self
            .items
            .iter()
            .enumerate()
            .filter_map(|(position, item)| match item {
                Item::Unknown(value) => Some((position, *value)),
                _ => None,
            });
        if let Some((position, value)) = unknown.next() {
            let is_alone = unknown.next().is_none()
                && !self
                    .items
                    .iter()
                    .any(|item| matches!(item, Item::Address(..)));
            if !is_alone {
                return Err("only one operand of an instruction may await its value".into());
            }
            let items = self.items.clone();
            let processor = self.processor;
            assembler.emit_deferred(INSTRUCTION_BYTES, value, move |value| {
                let mut items = items.clone();
                let mut encoding = Encoding::default();
                items[position] = Item::Number(value);
                encode_items(rows, &mut items, &processor, &mut encoding).map(|_| encoding.bytes)
            });
            return Ok(None);
        }
        let (opcode, fixup) =
            encode_items(rows, &mut self.items, &self.processor, &mut self.encoding)?;
        let fixup = fixup.map(|(kind, value)| InstructionFixup::new(0, kind, value));
        assembler.emit_instruction(&self.encoding.bytes, fixup.as_slice());
        let word = self.encoding.bytes.first_chunk().copied();
        Ok(word.and_then(|word| hazards::hazard(opcode, u32::from_le_bytes(word))))
    }
}

impl Syntax for Reader {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn option(&mut self, option: &str) -> Result<bool> {
        match option.split_once('=').unwrap_or((option, "")) {
            ("-EL" | "-mlittle-endian" | "-mverbose-error" | "-mno-verbose-error", "")
            | ("-mabi", "lp64") => {}
            ("-EB" | "-mbig-endian", "") => {
                return Err("big-endian AArch64 is not supported".into());
            }
            ("-mabi", name) => {
                return Err(format!("the ABI `{name}' is not supported; only lp64 is"));
            }
            ("-march", text) => {
                let processor = Processor::of_option(Choice::Architecture, text)?;
                if !self.has_cpu_option {
                    self.processor = processor;
                }
            }
            ("-mcpu", text) => {
                self.processor = Processor::of_option(Choice::Cpu, text)?;
                self.has_cpu_option = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn begin(&mut self, assembler: &mut Assembler<'_>) {
        if let Some(target) = &assembler.options.llvm_target {
            self.processor = Processor::of_llvm(&target.cpu, &target.features);
        }
    }

    fn instruction<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        mnemonic: &[u8],
        operands: &mut Cursor<'a>,
    ) -> Result<()> {
        if operands.peek() == Some(b'.') && operands.eat_word(".req") {
            return self.aliases.define(assembler, mnemonic, operands);
        }
        let rows = self
            .start(mnemonic)
            .or_else(|| scalable::rows_of(mnemonic))
            .ok_or_else(|| format!("unknown mnemonic `{}'", lossy(mnemonic)))?;
        assembler.align_for_instruction();
        let text = *operands;
        let mut parser = Parser {
            assembler,
            cursor: operands,
            aliases: &self.aliases,
            rows,
            items: &mut self.items,
        };
        let parsed = match is_scalable(rows[0]) {
            true => parser.scalable_operands(),
            false => parser.operands(),
        };
        let rows = parser.rows;
        let quoted = |problem: &str| {
            let statement = format!("{} {}", lossy(mnemonic), lossy(text.rest.trim_ascii()));
            format!("{problem} -- `{}'", statement.trim_end())
        };
        let hazard = parsed
            .and_then(|()| self.emit(assembler, rows))
            .map_err(|problem| quoted(&problem))?;
        if let Some(hazard) = hazard {
            assembler.warn(quoted(hazard));
        }
        if self.prefixes.concern(rows)
            && let Err(problem) = self.prefixes.follow(assembler, rows, &self.items)
        {
            assembler.warn(quoted(problem));
        }
        Ok(())
    }

    fn end(&mut self, assembler: &mut Assembler<'_>) {
        self.prefixes.end(assembler);
    }

    fn directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        operands: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        self.own_directive(assembler, name, operands)
    }

    fn dwarf_register(&self, name: &[u8]) -> Option<u16> {
        match self.aliases.register(name) {
            Some(named) if named.register == registers::ZR => None,
            Some(named) if !named.is_scalable() => Some(registers::dwarf_number(named.register)),
            _ => scalable::dwarf_register(&self.aliases, name),
        }
    }
}
