//! What differs between the operating systems of one target.

pub use rcc_objwriter::System;

#[derive(Clone, Copy, Debug, Default)]
pub struct SystemAbi {
    pub system: System,
    /// Whether the value of stack guards lies beside the thread pointer, and is no variable.
    pub has_thread_guard: bool,
    /// Where it lies from there.
    pub guard_offset: i64,
    /// Where the pointer of the unsafe stack lies from the thread pointer, unless it is a
    /// thread-local variable.
    pub unsafe_stack_offset: Option<i64>,
    /// Whether `long double` is `fp128`, which decides the names of its routines.
    pub has_quad_long_double: bool,
    /// The features that all code has, such as `+reserve-x18`.
    pub features: &'static str,
}
