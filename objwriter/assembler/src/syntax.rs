//! What a target tells the assembler.

use rcc_objwriter::{Architecture, FixupKind, UnwindRules};

use crate::{Assembler, Cursor, Result};

/// A relocation operator that follows a symbol, as in `name@GOTPCREL`.
#[derive(Debug)]
pub struct Operator {
    pub name: &'static str,
    /// The kinds of fixup that it gives a field of four bytes, and one of eight.
    pub kinds: [Option<FixupKind>; 2],
    /// Whether it makes the object refer to `_GLOBAL_OFFSET_TABLE_`, so that the linker provides
    /// one.
    pub needs_table: bool,
    /// Whether it gives the size of its symbol, which for a local symbol needs no relocation.
    pub is_size: bool,
}

impl Operator {
    pub fn kind(&self, size: usize) -> Result<FixupKind> {
        let kind = [4, 8]
            .iter()
            .position(|&known| known == size)
            .and_then(|column| self.kinds[column]);
        kind.ok_or_else(|| format!("`@{}' cannot fill {size} bytes", self.name))
    }
}

/// Appends the given number of bytes of no-operations, to align code.
pub type WritePadding = fn(&mut Vec<u8>, usize);
/// Appends the given number of bytes of no-operations for `.nops`, none longer than the last
/// argument.
pub type WriteNoOperations = fn(&mut Vec<u8>, usize, usize);

#[derive(Debug)]
pub struct Dialect {
    pub architecture: Architecture,
    pub write_padding: WritePadding,
    pub write_no_operations: WriteNoOperations,
    pub unwind: UnwindRules,
    /// Punctuation that counts as part of a word when blanks are dropped. See `scrub`.
    pub word_punctuation: &'static [u8],
    /// On a target where the address of `_GLOBAL_OFFSET_TABLE_` stands for its distance: the kinds
    /// of fixup for four bytes and for eight.
    pub table_distances: Option<[FixupKind; 2]>,
    /// Whether `#` starts a comment anywhere. Otherwise it does only at the start of a line.
    pub has_hash_comments: bool,
    /// The character that marks a register, if symbols can stand for registers.
    pub register_prefix: Option<u8>,
    /// Whether a word in lower case is a register in Intel syntax, which needs no such mark.
    pub is_register: fn(&[u8]) -> bool,
    /// Whether `.align` takes a logarithm and not a number of bytes.
    pub aligns_by_logarithm: bool,
    /// The size of `.word`.
    pub word_bytes: u8,
    pub operators: &'static [Operator],
    /// The relocations that `.reloc` can name, with their ELF codes.
    pub relocations: &'static [(&'static str, u16)],
}

/// A target's part of one assembly, with whatever state its directives set.
pub trait Syntax {
    fn dialect(&self) -> &'static Dialect;

    /// Applies one of the target's own command-line options. Returns whether it is one.
    fn option(&mut self, option: &str) -> Result<bool>;

    /// Runs before the first statement, and after all options.
    fn begin(&mut self, _assembler: &mut Assembler<'_>) {}

    /// Runs after the last statement.
    fn end(&mut self, _assembler: &mut Assembler<'_>) {}

    /// Assembles an instruction, which must use up `operands`. The mnemonic is in lower case; it is
    /// empty if the statement starts with punctuation.
    fn instruction<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        mnemonic: &[u8],
        operands: &mut Cursor<'a>,
    ) -> Result<()>;

    /// Carries out a directive that the assembler itself does not know, if the target does.
    fn directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        operands: &mut Cursor<'a>,
    ) -> Option<Result<()>>;

    /// The number of a register that a `.cfi_` directive names, without any `%`.
    fn dwarf_register(&self, name: &[u8]) -> Option<u16>;
}
