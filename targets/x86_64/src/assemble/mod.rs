//! Assembles instructions, in AT&T or Intel syntax and for any of the three modes: parse the
//! operands, find the row that takes them, encode it.

mod address;
mod att;
mod boundaries;
mod branch;
mod checks;
mod decorations;
mod dialects;
mod directives;
mod displacement;
mod emit;
mod fit;
mod immediate;
mod instruction;
mod intel;
mod mnemonic;
mod operand;
mod operators;
mod options;
mod prefixes;
mod processor;
mod register;
mod relocation;
mod settings;
mod signature;
mod substitutes;

use rcc_assembler::{Assembler, Cursor, Dialect, Result, Syntax, lossy};
use rcc_codegen::target::Encoding;
use rustc_hash::FxHashMap;

use self::boundaries::Boundaries;
use self::mnemonic::Mnemonic;
use self::operand::Instruction;
use self::prefixes::{NOT_TAKEN, TAKEN};
use self::processor::Processor;
use self::settings::{Mode, Settings};

pub use self::intel::is_keyword as is_intel_keyword;

pub fn syntax() -> Box<dyn Syntax> {
    Box::new(X86Syntax::default())
}

#[derive(Default)]
struct X86Syntax {
    settings: Settings,
    /// What `.arch push` has saved, each with its mode and whether that had a wide stack.
    pushed_processors: Vec<(Processor, (Mode, bool))>,
    is_tuned_for_long_nops: Option<bool>,
    keeps_fillers: bool,
    boundaries: Boundaries,
    /// The spellings met since the settings last changed, in AT&T and in Intel syntax.
    mnemonics: [FxHashMap<Box<[u8]>, Mnemonic>; 2],
    encoding: Encoding,
}

impl Syntax for X86Syntax {
    fn dialect(&self) -> &'static Dialect {
        dialects::of(self.settings.architecture)
    }

    fn option(&mut self, option: &str) -> Result<bool> {
        self.apply_option(option)
    }

    fn begin(&mut self, assembler: &mut Assembler<'_>) {
        assembler.is_intel = self.settings.is_intel;
        assembler.keeps_fillers = self.keeps_fillers;
        self.settings_changed(assembler);
    }

    fn instruction<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let settings = &self.settings;
        let mut instruction = Instruction::default();
        let mut name = name;
        let mut spelling;
        let mnemonics = &mut self.mnemonics[usize::from(settings.is_intel)];
        // Prefixes and hints may come first. Each spelling of a mnemonic is looked up only once.
        let mnemonic = loop {
            if cursor.rest.first() == Some(&b'-') && matches!(name, b"xcrypt" | b"xstore") {
                // PadLock's names may have a hyphen in them.
                cursor.advance(1);
                spelling = [name, &cursor.word().to_ascii_lowercase()].concat();
                name = &spelling;
            }
            if let Some(known) = mnemonics.get(name) {
                break known;
            }
            if instruction.prefixes.add_named(name, settings)? {
                cursor.eat(b'/');
                if cursor.is_at_end() {
                    instruction::emit_prefixes(assembler, &instruction, settings);
                    return Ok(());
                }
            } else if name.is_empty() && cursor.eat(b'{') {
                prefixes::read_hint(cursor, &mut instruction, settings.mode)?;
            } else {
                settings.processor.check_mode(settings.mode)?;
                let found = Mnemonic::find(&lossy(name), settings);
                mnemonics.insert(
                    name.into(),
                    found.ok_or_else(|| format!("no such instruction: `{}'", lossy(name)))?,
                );
                continue;
            }
            spelling = cursor.word().to_ascii_lowercase();
            name = &spelling;
        };
        if let [b',', b'p', likelihood @ (b't' | b'n'), ..] = *cursor.rest {
            cursor.advance(3);
            instruction
                .prefixes
                .add(if likelihood == b't' { TAKEN } else { NOT_TAKEN })?;
        }
        if settings.is_intel {
            intel::operands(assembler, cursor, &mut instruction, settings)?
        } else {
            att::operands(assembler, cursor, &mut instruction, settings)?
        }
        instruction::complete(&mut instruction, mnemonic, settings)?;
        let query = fit::Query {
            mnemonic,
            instruction: &instruction,
            settings,
        };
        instruction::assemble(
            assembler,
            query,
            name,
            &mut self.encoding,
            &mut self.boundaries,
        )
    }

    fn directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        self.apply_directive(assembler, name, cursor)
    }

    fn dwarf_register(&self, name: &[u8]) -> Option<u16> {
        dialects::dwarf_register(self.settings.architecture, name)
    }
}
