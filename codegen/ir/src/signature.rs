//! What calling conventions need to know about parameters, results and calls.

use crate::{Extension, Span, Type, index_type};

index_type!(pub CallId);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    /// Also stands for `fastcc`.
    #[default]
    C,
    Cold,
    /// `tailcc`: every call marked `tail` is made as one.
    Tail,
    PreserveMost,
    PreserveAll,
    PreserveNone,
    /// C's convention, with the attribute "no_callee_saved_registers".
    NoCalleeSaved,
    /// C's convention, with the attribute "no_caller_saved_registers".
    NoCallerSaved,
    /// `x86_intrcc`: only the processor calls it. Its parameter is the frame that the processor has
    /// pushed.
    Interrupt,
    /// The same, with an error code as a second parameter.
    InterruptWithCode,
    Swift,
    /// `swifttailcc`: as `tailcc`, and the registers of Swift's contexts are not preserved.
    SwiftTail,
    Haskell,
    SystemV,
    Windows,
    /// `aarch64_vector_pcs`.
    Vector,
    /// `aarch64_sve_vector_pcs`, which C's convention becomes if it passes a scalable vector.
    Scalable,
}

impl Convention {
    #[inline]
    pub fn is_interrupt(self) -> bool {
        matches!(self, Self::Interrupt | Self::InterruptWithCode)
    }
    /// Its name in LLVM IR.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "ccc",
            Self::Cold => "coldcc",
            Self::Tail => "tailcc",
            Self::PreserveMost => "preserve_mostcc",
            Self::PreserveAll => "preserve_allcc",
            Self::PreserveNone => "preserve_nonecc",
            Self::NoCalleeSaved => "no_callee_saved_registers",
            Self::NoCallerSaved => "no_caller_saved_registers",
            Self::Interrupt | Self::InterruptWithCode => "x86_intrcc",
            Self::Swift => "swiftcc",
            Self::SwiftTail => "swifttailcc",
            Self::Haskell => "ghccc",
            Self::SystemV => "x86_64_sysvcc",
            Self::Windows => "win64cc",
            Self::Vector => "aarch64_vector_pcs",
            Self::Scalable => "aarch64_sve_vector_pcs",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passing {
    #[default]
    Value,
    /// `sret`: the address at which the callee leaves its result.
    ResultAddress,
    /// `nest`: the frame of the enclosing function.
    StaticChain,
    /// `swiftself`: a method's object or a closure's context.
    Context,
    /// `swiftasync`: the frame of an asynchronous function.
    AsyncContext,
    /// `swifterror`: the address of a pointer. That pointer goes to the callee in a register, and
    /// comes back in it.
    Error,
    /// `byval`: the value is the address of this many bytes, of which the callee gets a copy.
    Copied(u32),
    /// In this physical register. After legalization, signatures list such values only.
    Register(u8),
}

/// One flattened parameter or result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AbiValue {
    pub ty: Type,
    pub extension: Extension,
    pub passing: Passing,
    /// The leaves of an array (`[4 x float]`) or the limbs of an integer form a group, which
    /// travels wholly in registers or wholly in memory. Its first member holds the member count and
    /// the others 0; a lone value holds 1.
    pub group: u16,
    /// The alignment in bytes of a `byval` copy or from `alignstack`; 0 for the natural one.
    pub alignment: u32,
}

impl AbiValue {
    pub fn plain(ty: Type) -> Self {
        Self {
            ty,
            group: 1,
            ..Self::default()
        }
    }
}

/// The spans address `Function::abi_values`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub convention: Convention,
    /// At a call, one for each argument, variadic ones included.
    pub parameters: Span,
    pub results: Span,
    pub is_variadic: bool,
    /// After legalization: the bytes of arguments that the callee removes from the stack.
    pub popped_bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    No,
    /// `tail`: the callee uses nothing in the caller's frame.
    Allowed,
    /// `musttail`.
    Required,
}

/// What a function or a call says about inlining.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inlining {
    #[default]
    Free,
    Hinted,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallSite {
    pub signature: Signature,
    pub tail: Tail,
    /// The call or its callee is marked `cold`.
    pub is_cold: bool,
    /// Unless it is marked `nobuiltin`, a routine of the C library may be known by its name.
    pub is_builtin: bool,
    /// An exception in it takes the block's unwind edge.
    pub is_invoke: bool,
    /// `nocf_check`: the callee may lack the mark of a branch target.
    pub is_untracked: bool,
    /// `nomerge`: it must keep a return address of its own.
    pub is_unmergeable: bool,
    /// `noduplicate`: it must not be copied.
    pub is_unique: bool,
    /// `notail`: it must not become a jump.
    pub keeps_frame: bool,
    pub never_unwinds: bool,
    /// It writes no memory that the caller can see.
    pub never_writes: bool,
    /// `willreturn`: it returns or unwinds.
    pub always_returns: bool,
    /// The optimiser has found that it can only unwind, or never end.
    pub never_returns: bool,
    /// A bit for each of the first arguments: whether the callee neither keeps nor returns it.
    pub borrowed: u32,
    pub inlining: Inlining,
    /// The `Annotations::type_id` that the callee must have, if the call is to check that.
    pub callee_type: Option<u32>,
    /// Where it lies in the input, for diagnostics.
    pub input_offset: u32,
}
