//! The GNU assembler's language: statements, expressions, directives and macros. A target supplies
//! the instructions.
//!
//! One pass over the text appends to each section's *draft*, in which branches are short and
//! padding is absent. Whatever cannot be known yet becomes a *fragment* if its size is unknown, or
//! a *fixup* if only its value is. `finish` then settles the sizes with the compiler's own
//! relaxation, and hands the result to its ELF writer.

mod aliases;
mod alone;
mod conditionals;
mod cursor;
mod directives;
mod emit;
mod expression;
mod extensions;
mod finish;
mod formulas;
mod listing;
mod literals;
mod macros;
mod mapping;
mod mnemonics;
mod name_table;
mod number_lines;
mod scrub;
mod sections;
mod source;
mod statement;
mod substitution;
mod symbols;
mod syntax;
mod unbroken;
mod value;
mod wide_number;

use std::path::PathBuf;

use bumpalo::Bump;
use rcc_objwriter::Compression;

pub use self::alone::assemble_alone;
pub use self::cursor::{Cursor, lossy};
pub use self::directives::StabsDialect;
pub use self::expression::{INTEL_SIZES, Infix, Prefix, Semantics};
pub use self::extensions::{Extension, ExtensionSet, Extensions};
pub use self::listing::ListingOptions;
pub use self::mnemonics::MnemonicTable;
pub use self::sections::{BranchForm, InstructionFixup};
pub use self::source::Origin;
pub use self::symbols::GLOBAL_OFFSET_TABLE;
pub use self::syntax::{Dialect, Operator, Syntax, WriteNoOperations, WritePadding};
pub use self::unbroken::Unbroken;
pub use self::value::Expression;
pub use self::wide_number::WideNumber;

/// An error is a message; the assembler adds the file and line.
pub type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub system: rcc_objwriter::System,
    pub include_folders: Vec<PathBuf>,
    /// Symbols to define before the first line.
    pub definitions: Vec<(String, i64)>,
    /// The DWARF version in which to describe a source that has no line table of its own.
    pub describe_source: Option<u16>,
    /// Prefixes of paths in debug information, and what replaces them.
    pub prefix_map: Vec<(String, String)>,
    pub compression: Option<Compression>,
    /// Whether the `.dwo` sections go to a second file.
    pub splits_dwarf: bool,
    /// Whether the stack must be executable. None leaves the object without a note on that.
    pub executable_stack: Option<bool>,
    pub keep_temporaries: bool,
    pub strips_local_constants: bool,
    /// Whether to describe the source's lines by stabs, and how.
    pub stabs: Option<StabsDialect>,
    /// Whether the unwind rules also go to `.sframe`.
    pub stack_trace_table: bool,
    pub adds_missing_build_notes: bool,
    /// Whether the source starts as if with `.altmacro`.
    pub has_alternate_macros: bool,
    /// Whether `%S` in the name of a section stands for the name of the current one.
    pub substitutes_section_names: bool,
    pub listing: Option<ListingOptions>,
    /// A name to record as if by `.ident`.
    pub producer: Option<String>,
    /// What the source may use, if LLVM's options say so and not those of GNU as.
    pub llvm_target: Option<LlvmTarget>,
}

/// A CPU, which may be empty, and a list of features such as `+a,-b`.
#[derive(Clone, Debug)]
pub struct LlvmTarget {
    pub cpu: String,
    pub features: String,
}

impl LlvmTarget {
    /// For the compiler's own instructions, which need no check.
    pub fn unrestricted() -> Self {
        Self {
            cpu: String::new(),
            features: "+all".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub file: String,
    pub line: u32,
    pub is_error: bool,
    pub text: String,
}

impl std::fmt::Display for Message {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}:{}: {}: {}",
            self.file,
            self.line,
            if self.is_error { "Error" } else { "Warning" },
            self.text
        )
    }
}

pub struct Assembled {
    /// The ELF file, or None if there was an error.
    pub object: Option<Vec<u8>>,
    pub split: Option<Vec<u8>>,
    pub listing: Option<String>,
    pub messages: Vec<Message>,
    /// What `.print` asked for.
    pub printed: String,
    /// The files that `.include` and `.incbin` read.
    pub included: Vec<PathBuf>,
}

/// Assembles `sources`, each a name and its text, as one file.
pub fn assemble(
    sources: &[(&str, &[u8])],
    syntax: &mut dyn Syntax,
    options: &Options,
) -> Assembled {
    let arena = Bump::new();
    let mut assembler = Assembler::new(&arena, syntax.dialect(), options);
    assembler.reserve(sources.iter().map(|(_, text)| text.len()).sum());
    syntax.begin(&mut assembler);
    for (name, text) in sources {
        if let Err(problem) = assembler.source.push_file(name.as_bytes(), text) {
            assembler.report(assembler.source.origin(), true, problem);
        }
        if options.stabs.is_some() {
            assembler.begin_source_stabs(name.as_bytes());
        }
        assembler.run(syntax);
    }
    syntax.end(&mut assembler);
    let finished = assembler.finish();
    let is_sound = !assembler.messages.iter().any(|message| message.is_error);
    let Assembler {
        messages,
        printed,
        included,
        ..
    } = assembler;
    let (files, listing) = finished.filter(|_| is_sound).unzip();
    let (object, split) = files
        .map(|files| (files.main.into_bytes(), files.split))
        .unzip();
    Assembled {
        object,
        split: split.flatten(),
        listing: listing.flatten(),
        messages,
        printed,
        included,
    }
}

/// The state of one assembly. A target's `Syntax` reads expressions and emits instructions through
/// it.
pub struct Assembler<'a> {
    arena: &'a Bump,
    dialect: &'static Dialect,
    pub options: &'a Options,
    source: source::Source<'a>,
    macros: macros::Macros<'a>,
    conditionals: Vec<conditionals::Conditional>,
    symbols: symbols::Symbols<'a>,
    aliases: aliases::Aliases<'a>,
    operations: Vec<expression::Operation>,
    sections: sections::Sections<'a>,
    frames: directives::Frames,
    lines: directives::Lines<'a>,
    stabs: directives::Stabs<'a>,
    attributes: directives::Attributes,
    listing: listing::Listing<'a>,
    /// The strings of `.ident`.
    producers: Vec<&'a [u8]>,
    messages: Vec<Message>,
    printed: String,
    included: Vec<PathBuf>,
    /// Whether the text is inline assembly apart from its module, where most directives are errors.
    is_alone: bool,
    /// Whether expressions have the words of Intel syntax, and `$` is the current location.
    pub is_intel: bool,
    /// Whether an alignment that names a no-operation as its filler gets just that, and no longer ones.
    pub keeps_fillers: bool,
    /// The no-operations in force. They start as the dialect's, and the target may change them.
    pub write_padding: WritePadding,
    pub write_no_operations: WriteNoOperations,
    /// Whether a formula is being read, in which names are not replaced by their values.
    is_in_formula: bool,
}

impl<'a> Assembler<'a> {
    fn new(arena: &'a Bump, dialect: &'static Dialect, options: &'a Options) -> Self {
        let mut assembler = Self {
            arena,
            dialect,
            options,
            source: source::Source::new(arena, dialect),
            macros: Default::default(),
            conditionals: Vec::new(),
            symbols: Default::default(),
            aliases: Default::default(),
            operations: Vec::new(),
            sections: sections::Sections::new(),
            frames: Default::default(),
            lines: Default::default(),
            stabs: Default::default(),
            attributes: Default::default(),
            listing: Default::default(),
            producers: options.producer.iter().map(String::as_bytes).collect(),
            messages: Vec::new(),
            printed: String::new(),
            included: Vec::new(),
            is_alone: false,
            is_intel: false,
            keeps_fillers: false,
            write_padding: dialect.write_padding,
            write_no_operations: dialect.write_no_operations,
            is_in_formula: false,
        };
        assembler.macros.is_alternate = options.has_alternate_macros;
        for (name, value) in &options.definitions {
            assembler
                .equate(name.as_bytes(), Expression::from(*value), true)
                .expect("no label exists yet");
        }
        assembler
    }

    /// Reserves room by the size of the source. Growing these lists would copy them and touch twice
    /// the memory, whereas unused room costs nothing.
    fn reserve(&mut self, source_bytes: usize) {
        const BYTES_PER_ENTRY: usize = 32;
        let most = source_bytes / BYTES_PER_ENTRY;
        self.symbols.all.reserve(most);
        self.operations.reserve(most);
        self.sections.fixups.reserve(most);
    }

    fn report(&mut self, origin: Origin, is_error: bool, text: String) {
        // A repetition can cause millions of messages.
        const MAX_MESSAGES: usize = 10_000;
        if self.messages.len() >= MAX_MESSAGES {
            if !is_error || self.messages.len() > MAX_MESSAGES {
                return;
            }
            self.source.end();
        }
        let file = lossy(self.source.file_name(origin)).into_owned();
        self.messages.push(Message {
            file,
            line: origin.line,
            is_error,
            text,
        });
    }

    fn address_size(&self) -> u8 {
        self.dialect.architecture.address_bytes()
    }

    pub fn warn(&mut self, text: String) {
        self.warn_at(self.statement_origin(), text);
    }

    /// Where the current statement is written.
    pub fn statement_origin(&self) -> Origin {
        self.source.origin()
    }

    pub fn warn_at(&mut self, origin: Origin, text: String) {
        self.report(origin, false, text);
    }

    /// A number that tells the current section from all others.
    pub fn section_number(&self) -> usize {
        self.sections.chunks[self.sections.current as usize].section
    }
}
