//! The passes over loops, other than rotation and the widening of their variables.
//!
//! Each finds its work in the function as it stands, and then only appends blocks and redirects
//! edges. A walk afterwards folds what they leave. [`Counted`] describes the loops whose trips can
//! be counted beforehand, which is also what a vectoriser would start from.

mod counted;
mod effects;
mod forest;
pub mod idioms;
pub mod invariants;
pub mod unroll;

pub use self::counted::Counted;
pub use self::forest::Forest;
