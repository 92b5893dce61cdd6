//! What a module declares. It is frozen before any body is read, and shared by all workers.

use crate::{IndexVec, index_type};

index_type!(pub SymbolId);
index_type!(pub ComdatId);
index_type!(pub AttributesId);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Local, and left out of the symbol table.
    Private,
    Internal,
    /// `weak`, `linkonce`, their `_odr` forms, and `extern_weak`.
    Weak,
    Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// From the most general to the most specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Function,
    Variable,
    Alias {
        target: SymbolId,
        offset: i64,
    },
    IndirectFunction {
        resolver: SymbolId,
    },
    /// The address of a block: a private symbol, which the body of `function` defines.
    Label {
        function: SymbolId,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// Unescaped, and without the `@` or a leading `\01`. Unnamed values get made-up, unique names.
    pub name: Box<[u8]>,
    pub kind: SymbolKind,
    /// False for declarations and for `available_externally` bodies.
    pub is_defined: bool,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Resolves within the linked image: stated as `dso_local`, or implied by linkage or visibility.
    pub is_dso_local: bool,
    /// `unnamed_addr`: it may be merged with an equal constant.
    pub is_address_insignificant: bool,
    pub is_constant: bool,
    /// Listed in `llvm.used`, so the linker must keep it.
    pub is_retained: bool,
    pub thread_local: Option<TlsModel>,
    /// In bytes. A variable always has one; a function has 0 unless it states one.
    pub alignment: u32,
    /// The size of a variable or alias.
    pub size: u64,
    pub section: Option<Box<[u8]>>,
    pub comdat: Option<ComdatId>,
    /// `!associated`: the linker keeps this variable exactly if it keeps that symbol.
    pub associated: Option<SymbolId>,
    /// For a function. Entry 0 is the empty set.
    pub attributes: AttributesId,
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Box<[u8]>,
    /// False for `nodeduplicate`.
    pub is_deduplicated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    #[default]
    None,
    NonLeaf,
    All,
}

/// The attributes of a function that code generation reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub cpu: Option<String>,
    /// Comma-separated, each with `+` or `-`.
    pub features: Option<String>,
    pub frame_pointer: FramePointer,
    pub wants_unwind_table: bool,
    pub never_unwinds: bool,
    pub no_optimization: bool,
    pub optimize_for_size: bool,
    pub is_cold: bool,
    /// `nobuiltin`.
    pub is_not_builtin: bool,
    pub no_red_zone: bool,
    pub no_jump_tables: bool,
    pub returns_twice: bool,
    /// `nonlazybind`: called through the GOT rather than the PLT.
    pub binds_eagerly: bool,
    /// It gets no prologue and no epilogue.
    pub is_naked: bool,
    /// `nocf_check`: calls to it do not look for the mark of a branch target.
    pub is_untracked: bool,
    /// Its callers may leave the stack misaligned.
    pub realigns_stack: bool,
    /// `strictfp`: it may look at the flags of float exceptions.
    pub has_strict_floats: bool,
    pub hardening: crate::Hardening,
    pub instrumentation: crate::Instrumentation,
}

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`.
#[derive(Clone, Copy, Debug)]
pub struct Structor {
    pub priority: u32,
    pub function: SymbolId,
    /// The entry is dropped if the linker drops this symbol's comdat.
    pub key: Option<SymbolId>,
}

#[derive(Debug, Default)]
pub struct Module {
    pub source_name: Box<[u8]>,
    pub triple: Option<String>,
    /// The lines of `module asm`.
    pub assembly: String,
    /// In source order.
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub comdats: IndexVec<ComdatId, Comdat>,
    pub attributes: IndexVec<AttributesId, Attributes>,
    pub constructors: Vec<Structor>,
    pub destructors: Vec<Structor>,
    /// The strings of `llvm.ident`, without repeats.
    pub producers: Vec<Box<[u8]>>,
    /// Whether the module has a non-zero "PIC Level" flag.
    pub is_pic: bool,
    /// Whether the module has a non-zero "PIE Level" flag.
    pub is_pie: bool,
    /// "RtLibUseGOT": runtime routines are called through the GOT.
    pub runtime_binds_eagerly: bool,
    /// For functions that leave something open.
    pub hardening: crate::Hardening,
    pub stack_guard: crate::StackGuard,
    pub protections: crate::Protections,
    pub debug: crate::ModuleDebug,
}

/// The contents of a variable.
#[derive(Clone, Debug, Default)]
pub struct Initializer {
    /// Zeros follow, up to the symbol's size. Empty if all bytes are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub addresses: Vec<DataAddress>,
    /// If the value is an array of integers whose last element is its only zero: the size of an element.
    pub string_element_size: Option<u8>,
}

/// `size` bytes at `offset` hold `symbol - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataAddress {
    pub offset: u64,
    pub size: u8,
    pub symbol: SymbolId,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}
