//! Symbols, and the labels and fixups that refer to them.

use std::borrow::Cow;

use crate::FixupKind;
use crate::SectionId;

/// Symbols are numbered from 0, in the order in which they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Local, and in the symbol table only if a relocation cannot do without it. Its name starts
    /// with `.L`.
    #[default]
    Temporary,
    Local,
    Global,
    Weak,
    /// Global, and one for the whole process even across separately loaded libraries.
    Unique,
}

impl Binding {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Self::Temporary | Self::Local)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Unknown,
    Function,
    Variable,
    ThreadLocal,
    IndirectFunction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Internal,
    Protected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    /// The start of an atom, or another place in a section.
    Atom {
        section: SectionId,
        offset: u64,
    },
    /// An instruction of a function, as in `Label::Code`.
    Code {
        function: SymbolId,
        offset: u32,
    },
    /// Another symbol plus an offset. The target must not be an alias itself.
    Alias {
        target: SymbolId,
        offset: i64,
    },
    Common {
        alignment: u64,
    },
    /// A common symbol of x86-64's medium and large code models.
    LargeCommon {
        alignment: u64,
    },
    Absolute(i64),
    /// Undefined, and in the symbol table even if nothing refers to it.
    Declared,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub definition: Definition,
    pub size: u64,
    /// An AArch64 function that preserves more registers than usual, so that the linker must not
    /// bind it lazily.
    pub is_variant_pcs: bool,
}

impl Symbol<'_> {
    pub fn temporary(name: String) -> Self {
        Self {
            name: name.into_bytes().into(),
            ..Self::default()
        }
    }

    pub(crate) fn display_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// The symbol's address, in whichever definition the linker picks.
    Symbol(SymbolId),
    /// The instruction at this offset in this object's copy of a function, or the function's end.
    /// In assembly text it is a label of its own, since the assembler may pick other encodings.
    /// This can also name the last byte of an instruction, or an entry of a mergeable table.
    Code(SymbolId, u32),
}

impl Label {
    pub fn symbol(self) -> SymbolId {
        let (Self::Symbol(symbol) | Self::Code(symbol, _)) = self;
        symbol
    }
}

/// A field that is to be filled with `target - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    pub target: Label,
    /// Only the absolute kinds may have this.
    pub minus: Option<Label>,
    pub addend: i64,
}

impl Fixup {
    pub fn new(offset: u64, kind: FixupKind, target: Label) -> Self {
        Self {
            offset,
            kind,
            target,
            minus: None,
            addend: 0,
        }
    }
}

/// The start of the names that assemblers keep out of the symbol table.
pub const TEMPORARY_PREFIX: &str = ".L";
