//! Says for each named metadata list, and for each kind of metadata attachment, whether rcc
//! honours, ignores or refuses it.

use super::Verdict::{self, Harmless, Honoured, Refused, Unknown};

/// The kinds of attached metadata that are honoured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    AbsoluteSymbol,
    /// From `!pcsections`.
    AddressLists,
    Assignment,
    Associated,
    Debug,
    Exclude,
    Hint(Hint),
    Invariant,
    Profile,
    SectionPrefix,
    /// From `!kcfi_type`.
    TypeId,
    /// From `!func_sanitize`.
    TypeSignature,
    Unpredictable,
}

/// The kinds that only the optimiser uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// From `!tbaa`.
    AccessType,
    Defined,
    /// From `!noalias`.
    ExcludedScopes,
    Loop,
    NonZero,
    Scopes,
}

impl Attachment {
    #[inline]
    pub fn is_wanted(&self, keeps_hints: bool) -> bool {
        keeps_hints || !matches!(self, Self::Hint(_))
    }
}

/// The named metadata that is honoured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedList {
    Flags,
    Producers,
    CompileUnits,
    CommandLines,
    DependentLibraries,
    LinkerOptions,
}

#[rustfmt::skip]
pub fn named_metadata(name: &[u8]) -> Verdict<NamedList> {
    match name {
        b"llvm.commandline" => Honoured(NamedList::CommandLines),
        b"llvm.dbg.cu" => Honoured(NamedList::CompileUnits),
        b"llvm.dependent-libraries" => Honoured(NamedList::DependentLibraries),
        b"llvm.ident" => Honoured(NamedList::Producers),
        b"llvm.linker.options" => Honoured(NamedList::LinkerOptions),
        b"llvm.module.flags" => Honoured(NamedList::Flags),

        // These steer passes over the IR, which have run already.
        b"aliases" | b"cfi.functions" | b"llvm.asan.globals" | b"llvm.debugify" | b"llvm.errno.tbaa" | b"llvm.gcov"
        | b"llvm.tysan.globals" | b"symvers" => Harmless,
        // These are the notes of front ends and of their own passes.
        b"clang.global.decl.ptrs" | b"numba_args_may_always_need_nrt" | b"omp_offload.info" | b"opencl.ocl.version"
        | b"opencl.spir.version" | b"swift.module.flags" => Harmless,
        // These only hold the operand of `read_register` or `write_register`, which is judged where
        // it is used.
        _ if name.starts_with(b"llvm.named.register.") => Harmless,
        // This lists variables that are emitted in any case.
        b"llvm.embedded.objects" => Harmless,

        b"llvm.pseudo_probe_desc" | b"llvm.stats" => Refused,
        _ => Unknown,
    }
}

#[inline]
#[rustfmt::skip]
pub fn attachment(name: &[u8]) -> Verdict<Attachment> {
    match name {
        b"absolute_symbol" => Honoured(Attachment::AbsoluteSymbol),
        b"associated" => Honoured(Attachment::Associated),
        b"dbg" => Honoured(Attachment::Debug),
        b"DIAssignID" => Honoured(Attachment::Assignment),
        b"exclude" => Honoured(Attachment::Exclude),
        b"func_sanitize" => Honoured(Attachment::TypeSignature),
        b"invariant.load" => Honoured(Attachment::Invariant),
        b"kcfi_type" => Honoured(Attachment::TypeId),
        b"pcsections" => Honoured(Attachment::AddressLists),
        b"prof" => Honoured(Attachment::Profile),
        b"section_prefix" => Honoured(Attachment::SectionPrefix),
        b"unpredictable" => Honoured(Attachment::Unpredictable),

        b"alias.scope" => Honoured(Attachment::Hint(Hint::Scopes)),
        b"llvm.loop" => Honoured(Attachment::Hint(Hint::Loop)),
        b"noalias" => Honoured(Attachment::Hint(Hint::ExcludedScopes)),
        b"nonnull" => Honoured(Attachment::Hint(Hint::NonZero)),
        b"noundef" => Honoured(Attachment::Hint(Hint::Defined)),
        b"tbaa" => Honoured(Attachment::Hint(Hint::AccessType)),

        // These state facts that rcc does not use, or allow optimisations that it does not make.
        b"align" | b"callback" | b"callees" | b"captures" | b"dereferenceable" | b"dereferenceable_or_null" | b"fpmath"
        | b"invariant.group" | b"irr_loop" | b"llvm.access.group" | b"llvm.mem.parallel_loop_access" | b"make.implicit"
        | b"mmra" | b"noalias.addrspace" | b"nofree" | b"range" | b"tbaa.struct" => Harmless,
        // This is a hint for the cache, which a code generator may ignore.
        b"nontemporal" => Harmless,
        // These steer passes over the IR, which have run already, or are their notes.
        b"alloc_token" | b"annotation" | b"callee_type" | b"callsite" | b"coro.outside.frame" | b"guid"
        | b"llvm.preserve.access.index" | b"memprof" | b"nosanitize" | b"PGOFuncName" | b"PGOName"
        | b"thinlto_src_file" | b"thinlto_src_module" | b"type" | b"vcall_visibility" => Harmless,
        // These are the notes of clang, Julia and Enzyme.
        b"clang.arc.copy_on_escape" | b"clang.arc.no_objc_arc_exceptions" | b"clang.decl.ptr"
        | b"clang.imprecise_release" | b"enzyme_inactive" | b"enzyme_type" | b"julia.constgv" | b"julia.immutable"
        | b"kernel_arg_access_qual" | b"kernel_arg_addr_space" | b"kernel_arg_base_type" | b"kernel_arg_name"
        | b"kernel_arg_type" | b"kernel_arg_type_qual" | b"srcloc" => Harmless,
        // These concern only other systems.
        b"heapallocsite" | b"implicit.ref" => Harmless,

        b"unsafe-stack-size" => Refused,
        _ => Unknown,
    }
}
