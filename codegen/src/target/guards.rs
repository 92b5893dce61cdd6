//! The part of a target that guards indirect branches and returns, and writes thunks.

use super::CodeBuilder;
use crate::machine::Register;

bitflags::bitflags! {
    /// What the features ask for against speculative execution.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BranchGuards: u8 {
        /// Each indirect call is a direct one to a thunk, which goes on to the callee.
        const ROUTED_CALLS = 1;
        const ROUTED_TAIL_CALLS = 1 << 1;
        /// The same for other indirect jumps. There are then no jump tables.
        const ROUTED_JUMPS = 1 << 2;
        /// The processor is kept from running on past each return.
        const STOPPED_RETURNS = 1 << 3;
        const STOPPED_JUMPS = 1 << 4;
    }
}

/// Where a thunk goes.
#[derive(Clone, Copy, Debug)]
pub struct ThunkPlace {
    /// A word such as "hot" that follows `.text` in the name of its section.
    pub section_prefix: Option<&'static str>,
    pub alignment_log2: u8,
    /// Whether the linker keeps one of each name. Otherwise each object has its own.
    pub is_shared: bool,
}

/// The check of an indirect call, for KCFI.
#[derive(Clone, Copy, Debug)]
pub struct TypeCheck {
    pub callee: Register,
    pub temporary: Register,
    pub type_id: u32,
    /// The bytes of padding between the end of a type's number and its function.
    pub padding: u32,
}

pub trait Guards {
    fn branch_guards(&self) -> BranchGuards;
    /// The thunk that goes on to the address in `register`.
    fn branch_thunk(&self, register: Register) -> &'static str;
    /// The thunk through which a function may be asked to return.
    fn return_thunk(&self) -> Option<&'static str> {
        None
    }
    /// Emits what makes room before a call or a jump to a thunk, for code that is patched over it.
    fn pad_thunk_call(&self, _code: &mut CodeBuilder) {}
    /// Emits a terminator past which the processor does not speculate.
    fn stop_speculation(&self, code: &mut CodeBuilder);
    /// If `name` is a thunk that no library defines: emits its code, which has no blocks.
    fn write_thunk(&self, name: &str, code: &mut CodeBuilder) -> Option<ThunkPlace>;
    /// Emits code that traps unless the callee has the type. A trap that must be listed gets the
    /// effect `CHECKED`.
    fn check_type(&self, code: &mut CodeBuilder, check: TypeCheck);
    /// The bytes before a function of this type. `arity` counts its argument registers, and is one
    /// more than there are if it has arguments on the stack.
    fn type_header(&self, type_id: u32, arity: Option<u8>) -> Vec<u8>;
}
