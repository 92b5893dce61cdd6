//! The names, types and flags of the sections that a compiler fills.

use crate::{SectionFlags, SectionHeader, SectionKind, SymbolId};

/// The priority of constructors and destructors that state none.
const DEFAULT_PRIORITY: u32 = 65535;

/// The sections in which LLVM's tools keep what only they read, with their types. A program need
/// not load them.
const TOOL_SECTIONS: &[(&str, SectionKind)] = &[
    (".llvm.lto", SectionKind::Other(0x6fff_4c0c)),
    (".llvm.offloading", SectionKind::Other(0x6fff_4c0b)),
    (".llvmbc", SectionKind::Data),
    (".llvmcmd", SectionKind::Data),
    ("__llvm_covdata", SectionKind::Data),
    ("__llvm_covfun", SectionKind::Data),
    ("__llvm_covmap", SectionKind::Data),
    ("__llvm_covnames", SectionKind::Data),
];

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Code,
    Constants,
    /// Constants that hold addresses which the dynamic linker fills in.
    RelocatedConstants,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    ExceptionTables,
    /// The addresses of the functions that run before `main`.
    Constructors,
    /// The addresses of the functions that run at exit.
    Destructors,
}

/// A section that has entries for the code of functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List<'a> {
    /// Where functions may be patched.
    Patches,
    /// The calls of `__fentry__`.
    TracerCalls,
    /// The traps of KCFI.
    TypeTraps,
    StackSizes,
    /// One that the program has named.
    Named(&'a str),
}

impl Contents {
    fn section_name(self) -> &'static str {
        match self {
            Self::Code => ".text",
            Self::Constants => ".rodata",
            Self::RelocatedConstants => ".data.rel.ro",
            Self::Data => ".data",
            Self::Zeros => ".bss",
            Self::ThreadData => ".tdata",
            Self::ThreadZeros => ".tbss",
            Self::ExceptionTables => ".gcc_except_table",
            Self::Constructors => ".init_array",
            Self::Destructors => ".fini_array",
        }
    }
}

impl<'a> SectionHeader<'a> {
    /// The usual section for these contents, with the kind and the flags that its name implies.
    pub fn standard(contents: Contents) -> Self {
        Self::named(contents.section_name(), SectionFlags::ALLOCATED)
    }

    /// A section that the program has named for a symbol which needs `flags`.
    pub fn stated(name: &'a [u8], flags: SectionFlags) -> Self {
        match TOOL_SECTIONS
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
        {
            Some(&(_, kind)) => Self {
                kind,
                ..Self::new(name, SectionFlags::empty())
            },
            None => Self::new(name, flags),
        }
    }

    /// A section of its own that the linker puts with this one: `.text` and `f` give `.text.f`.
    pub fn subsection(self, name: &[u8]) -> Self {
        Self {
            name: [&self.name, &b"."[..], name].concat().into(),
            ..self
        }
    }

    /// The section for strings that the linker may merge with equal ones.
    pub fn mergeable_strings(element_size: u8, alignment: u32) -> Self {
        let name = format!(".rodata.str{element_size}.{alignment}");
        let flags = SectionFlags::ALLOCATED | SectionFlags::STRINGS;
        Self::new(name.into_bytes(), flags).mergeable(element_size)
    }

    /// The section for constants of one size that the linker may merge with equal ones.
    pub fn mergeable_constants(size: u8) -> Self {
        let name = format!(".rodata.cst{size}");
        Self::new(name.into_bytes(), SectionFlags::ALLOCATED).mergeable(size)
    }

    /// The section for the constructors or the destructors of one priority.
    pub fn prioritized(contents: Contents, priority: u32) -> Self {
        let header = Self::standard(contents);
        if priority == DEFAULT_PRIORITY {
            header
        } else {
            header.subsection(priority.to_string().as_bytes())
        }
    }

    /// The section for the pointer to a personality routine. Each needs its own, since linkers take
    /// two such pointers for one if they lie in the same section.
    pub fn personality_pointer(routine: SymbolId) -> Self {
        let name = format!("personality{}", routine.0);
        Self::standard(Contents::RelocatedConstants).subsection(name.as_bytes())
    }

    /// The section for the entries that `function` has in a list. But for calls of the tracer, the
    /// linker drops it with the function.
    pub fn list(list: List<'a>, function: SymbolId) -> Self {
        let (name, flags) = match list {
            List::TracerCalls => return Self::named("__mcount_loc", SectionFlags::ALLOCATED),
            List::Patches => ("__patchable_function_entries", SectionFlags::DATA),
            List::TypeTraps => (".kcfi_traps", SectionFlags::ALLOCATED),
            List::StackSizes => (".stack_sizes", SectionFlags::empty()),
            List::Named(name) => (name, SectionFlags::DATA),
        };
        Self {
            linked_to: Some(function),
            ..Self::named(name, flags | SectionFlags::LINK_ORDER)
        }
    }

    /// The counterpart of a standard section that may lie far from the code: `.data` gives `.ldata`.
    pub fn large(self) -> Self {
        Self {
            name: [b".l", &self.name[1..]].concat().into(),
            flags: self.flags | SectionFlags::LARGE,
            ..self
        }
    }
}
