//! Target-independent simplification of IR.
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

mod simplify;

pub use simplify::{Costs, KnownBits, Simplifier, Simplify, modular_inverse};
