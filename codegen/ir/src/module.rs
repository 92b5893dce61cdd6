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

/// How code reaches a thread-local variable, from the most general way to the most specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// How far apart code and data may lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeModel {
    /// All lies within 1 MiB.
    Tiny,
    /// All lies within 2 GiB.
    #[default]
    Small,
    /// All lies in the highest 2 GiB of the address space.
    Kernel,
    /// Large variables may lie anywhere.
    Medium,
    /// Anything may lie anywhere.
    Large,
}

impl CodeModel {
    /// In the order of their numbers in a module flag, each with its name.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Tiny, "tiny"),
        (Self::Small, "small"),
        (Self::Kernel, "kernel"),
        (Self::Medium, "medium"),
        (Self::Large, "large"),
    ];

    pub fn numbered(number: u64) -> Option<Self> {
        Some(Self::ALL.get(usize::try_from(number).ok()?)?.0)
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Some(Self::ALL.iter().find(|row| row.1.as_bytes() == name)?.0)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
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
    /// An alias of a number.
    Absolute {
        address: i64,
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
    /// `available_externally`: the module has a copy of the function that another object defines.
    pub has_foreign_copy: bool,
    /// Its definition may give way to one that means something else.
    pub is_replaceable: bool,
    /// Its definition may go if nothing in the module uses it.
    pub is_discardable: bool,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Resolves within the linked image: stated as `dso_local`, or implied by linkage or
    /// visibility.
    pub is_dso_local: bool,
    /// `unnamed_addr`: it may be merged with an equal constant.
    pub is_address_insignificant: bool,
    pub is_constant: bool,
    /// Listed in `llvm.used`, so the linker must keep it.
    pub is_retained: bool,
    /// `!exclude`: the linker drops its section.
    pub is_excluded: bool,
    /// `!absolute_symbol`: its address is a plain number, which need not be near the code.
    pub is_absolute: bool,
    /// Callers count on it to keep more vector registers than the platform's convention says.
    pub has_vector_convention: bool,
    pub thread_local: Option<TlsModel>,
    /// A variable's own model. Only the small and the large one mean anything here.
    pub code_model: Option<CodeModel>,
    /// The alignment in bytes. A variable always has one; a function has 0 unless it states one.
    pub alignment: u32,
    /// The size of a variable or alias.
    pub size: u64,
    pub section: Option<Box<[u8]>>,
    /// `!section_prefix` of a variable, such as "hot".
    pub section_prefix: Option<&'static str>,
    pub comdat: Option<ComdatId>,
    /// `!associated`: the linker keeps this variable exactly if it keeps that symbol.
    pub associated: Option<SymbolId>,
    /// The attributes of a function or a variable. Entry 0 is the empty set.
    pub attributes: AttributesId,
}

impl Symbol {
    /// Its address, if that is a number which no other definition can replace.
    #[inline]
    pub fn known_address(&self) -> Option<i64> {
        match self.kind {
            SymbolKind::Absolute { address } if self.linkage != Linkage::Weak => Some(address),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Box<[u8]>,
    /// False for `nodeduplicate`.
    pub is_deduplicated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FramePointer {
    #[default]
    None,
    NonLeaf,
    All,
}

/// What `#pragma clang section` names in place of each usual section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SectionNames {
    pub code: Option<&'static str>,
    pub zeros: Option<&'static str>,
    pub data: Option<&'static str>,
    pub constants: Option<&'static str>,
    pub relocated_constants: Option<&'static str>,
}

/// What decides how wide the vectors are that a function holds in registers, and passes in them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The processor to tune for, if that is not the one whose features are used.
    pub cpu: Option<String>,
    pub preferred_vector_bits: Option<u32>,
    /// The widest vector that the source itself uses, if the front end has said.
    pub needed_vector_bits: Option<u32>,
}

/// What a function may use the registers of floats and vectors for, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatUse {
    #[default]
    Any,
    /// `noimplicitfloat`: only for its own floats and vectors.
    Explicit,
    /// "use-soft-float": for nothing.
    None,
}

/// The attributes of a function or a variable that code generation reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub cpu: Option<String>,
    /// Comma-separated, each with `+` or `-`.
    pub features: Option<String>,
    pub tuning: Tuning,
    pub float_use: FloatUse,
    pub frame_pointer: FramePointer,
    pub wants_unwind_table: bool,
    pub never_unwinds: bool,
    pub no_optimization: bool,
    pub optimize_for_size: bool,
    pub inlining: crate::Inlining,
    /// "disable-tail-calls": only a `musttail` call becomes a jump.
    pub forbids_tail_calls: bool,
    pub is_cold: bool,
    pub is_hot: bool,
    /// "no-builtins": no routine that it calls may be known by its name.
    pub forbids_builtins: bool,
    /// The routines that "no-builtin-NAME" rules out one by one.
    pub forbidden_builtins: Vec<String>,
    pub no_red_zone: bool,
    pub no_jump_tables: bool,
    /// `nonlazybind`: called through the GOT rather than the PLT.
    pub binds_eagerly: bool,
    /// It gets no prologue and no epilogue.
    pub is_naked: bool,
    /// `nocf_check`: calls to it do not look for the mark of a branch target.
    pub is_untracked: bool,
    /// Its callers may leave the stack misaligned.
    pub realigns_stack: bool,
    /// `alignstack`: the alignment that it gives its frame, or 0.
    pub frame_alignment: u32,
    /// The value of `vscale`, if the function is only for processors that have this one.
    pub vscale: Option<u32>,
    /// `strictfp`: it may look at the flags of float exceptions.
    pub has_strict_floats: bool,
    /// "warn-stack-size": the largest frame that draws no warning, in bytes.
    pub stack_limit: Option<u64>,
    /// The texts of "dontcall-error" and "dontcall-warn".
    pub error_if_called: Option<String>,
    pub warning_if_called: Option<String>,
    pub sections: SectionNames,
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

/// How often a profile saw one function call another.
#[derive(Clone, Copy, Debug)]
pub struct CallCount {
    pub caller: SymbolId,
    pub callee: SymbolId,
    pub count: u64,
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
    /// The strings of `llvm.commandline`.
    pub command_lines: Vec<Box<[u8]>>,
    /// The libraries that the linker is to add.
    pub dependent_libraries: Vec<Box<[u8]>>,
    /// Keys and values for the linker, in turn.
    pub linker_options: Vec<Box<[u8]>>,
    /// The linker puts functions that often call each other side by side.
    pub call_counts: Vec<CallCount>,
    /// Whether the module has a non-zero "PIC Level" flag.
    pub is_pic: bool,
    /// Whether the module has a non-zero "PIE Level" flag.
    pub is_pie: bool,
    /// "SemanticInterposition": the loader may replace whatever is not `dso_local`.
    pub allows_interposition: bool,
    /// Bodies are read for the optimiser, with the hints that only it takes.
    pub keeps_hints: bool,
    /// "RtLibUseGOT": runtime routines are called through the GOT.
    pub runtime_binds_eagerly: bool,
    pub code_model: Option<CodeModel>,
    /// In the medium model, a variable of more bytes than this is large.
    pub large_data_threshold: Option<u64>,
    /// The alignment of the stack at calls, if it is not the ABI's.
    pub stack_alignment: Option<u32>,
    /// "SkipRaxSetup": code without vector registers need not tell a variadic callee so.
    pub skips_vector_count: bool,
    /// Calls and jumps to thunks get a prefix, which leaves room for what is patched over them.
    pub pads_thunk_calls: bool,
    pub type_checks: crate::TypeChecks,
    /// See [`Self::emulate_thread_locals`].
    pub emulates_thread_locals: bool,
    /// The defaults for whatever a function's own attributes leave open.
    pub hardening: crate::Hardening,
    pub stack_guard: crate::StackGuard,
    pub protections: crate::Protections,
    pub debug: crate::ModuleDebug,
}

impl Module {
    /// Whether the contents that the module gives a symbol mean what the program's will.
    pub fn has_final_definition(&self, symbol: &Symbol) -> bool {
        (symbol.is_defined || symbol.has_foreign_copy)
            && !symbol.is_replaceable
            && (symbol.is_dso_local || !self.allows_interposition)
    }
    /// Whether any function has an `error` or a `warning` attribute, which forbids calling it.
    pub fn has_unwanted_callees(&self) -> bool {
        let mut sets = self.attributes.raw.iter();
        sets.any(|it| it.error_if_called.is_some() || it.warning_if_called.is_some())
    }

    /// Makes the symbol of each thread-local stand for the record by which the runtime allocates
    /// its instances.
    pub fn emulate_thread_locals(&mut self) {
        self.emulates_thread_locals = true;
        for symbol in &mut self.symbols.raw {
            if symbol.thread_local.is_some() {
                symbol.name = emulation_record_name(&symbol.name).into();
            }
        }
    }

    /// Gives a name to each private symbol that may be tagged. Assemblers put a section and an offset
    /// in place of a private one, and a GOT entry cannot have that.
    pub fn name_tagged_symbols(&mut self) {
        for (symbol, number) in self.symbols.raw.iter_mut().zip(0..) {
            if symbol.linkage == Linkage::Private && symbol.may_be_tagged() {
                symbol.linkage = Linkage::Internal;
                symbol.name = format!("__tagged.{number}").into_bytes().into();
            }
        }
    }

    /// Follows aliases to a symbol that is no alias, adding up their offsets. Gives nothing if they
    /// form a cycle.
    pub fn underlying(&self, mut id: SymbolId) -> Option<(SymbolId, i64)> {
        let mut total = 0i64;
        for _ in 0..self.symbols.len() {
            let SymbolKind::Alias { target, offset } = self.symbols[id].kind else {
                return Some((id, total));
            };
            id = target;
            total = total.wrapping_add(offset);
        }
        None
    }
}

impl Symbol {
    /// Whether its address may have a tag, if the features allow those. Only an alias can add one,
    /// here or in another module.
    pub fn may_be_tagged(&self) -> bool {
        match self.kind {
            SymbolKind::Variable => !matches!(self.linkage, Linkage::Private | Linkage::Internal),
            other => matches!(other, SymbolKind::Alias { .. }),
        }
    }
}

/// The name of the record that stands for an emulated thread-local.
pub fn emulation_record_name(variable: &[u8]) -> Vec<u8> {
    [b"__emutls_v.", variable].concat()
}

/// The contents of a variable.
#[derive(Clone, Debug, Default)]
pub struct Initializer {
    /// Zeros follow, up to the symbol's size. Empty if all bytes are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub addresses: Vec<DataAddress>,
    /// If the value is an array of integers whose last element is its only zero: the size of an
    /// element.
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
    /// `dso_local_equivalent`: the function's PLT entry will do in its place.
    pub allows_stub: bool,
}
