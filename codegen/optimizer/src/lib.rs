//! The optimiser of IR, and the simplifier that it shares with the legalizer.
//!
//! [`Optimizer`] has the passes of `-optimize-ir`. They keep to these rules:
//!
//! - **Poison.** Two equal nodes become one with the flags that both have. Code that runs without
//!   need is pure, and its value is chosen by a select, which stops poison. A `Freeze` goes only if
//!   its operand is a constant.
//! - **Undefined values.** A phi or a store of one may be dropped. Arithmetic on one is left alone,
//!   and bytes of a slot that were never written may read as zero.
//! - **Promises.** `nonnull` counts only with `noundef`, since it would otherwise give poison and
//!   not a fact. Alias scopes are dropped from code that is inlined or made into a loop.
//! - **Provenance.** Pointers are integers. A sum stays within its object if it adds a constant,
//!   comes from a `getelementptr`, or starts from an address that has not escaped. A slot whose
//!   address is used for anything but a plain access stays in memory.
//! - **Order.** Volatile and atomic accesses, fences, calls and strict float operations stay in
//!   their order. What is known of memory survives one only if no other code can reach or change
//!   that memory. No store is added that another thread could see, and a load is moved only to
//!   where it cannot fault.
//! - **Calls.** A call is dropped only if it writes nothing and is sure to return. Only inlining
//!   copies a call, which `convergent` allows. A body that has a `noduplicate` or a `returns_twice`
//!   call is not inlined. Nor is one that needs features which its caller lacks, or whose strict
//!   floats the caller does not share.
//! - **`optnone`.** Such a function only takes in its `alwaysinline` callees.
//! - **Definitions.** A body or a constant is used only if no different one can replace it. Facts
//!   are inferred only from a definition that nothing at all can replace.
//!
//! A pass that builds nodes hands each to [`Simplify::simplify`], which may give a cheaper value in
//! its place. Algebra is written as rules, in `rules/`. Rust holds what is an algorithm: known
//! bits, constant folding, division by constants, shuffle masks, and the merging of loads and
//! stores.
//!
//! **Soundness.** A replacement must refine the node that it replaces: it has the same value
//! wherever that node is not poison, and it traps only where that node does. New nodes carry no
//! flags, so they add no poison. After legalization a value is just the bits of a register, and
//! only then do the rules marked `legalized` apply. Known bits never rest on flags, so they hold
//! even for poison. Volatile and atomic accesses are never merged or passed.
//!
//! The test in `simplify/tests/` checks each rule against an evaluator, on all inputs at small
//! widths, poison included.

mod alias;
mod append;
mod assembly_exits;
mod copy;
mod dead_stores;
mod duplicate;
mod hints;
mod inference;
mod inline;
mod library;
mod liveness;
mod loops;
mod passes;
mod program;
mod renumber;
mod shortcuts;
mod simplify;
mod size;
mod ssa;
mod tables;
mod tail_calls;
mod usage;
mod walk;

pub use inline::CHANNEL as INLINING_CHANNEL;
pub use passes::Optimizer;
pub use program::{Program, Summary};
pub use usage::Usage;

pub use simplify::{Costs, KnownBits, Simplifier, Simplify, modular_inverse};
