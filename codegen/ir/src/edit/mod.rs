//! Makes and changes functions.
//!
//! A block is a range of one node vector, which is compact and quick to walk but leaves no room
//! between two nodes. So a function is changed by copying it:
//!
//! - A [`Cursor`] appends nodes to the function that is being made, and reuses equal ones.
//! - A [`Builder`] is shorthand for making nodes. Each goes through an [`Inserter`], which may
//!   simplify or legalize it on the way.
//! - A [`Rewriter`] copies a function through a builder, and lets a pass replace any node by
//!   others. It suits passes that look at every node.
//! - An [`Editor`] collects scattered changes to nodes and control flow, and then copies only
//!   the blocks that they touch. It suits passes that change little.

mod builder;
mod cursor;
mod editor;
mod rewriter;

pub use builder::{Builder, Inserter, Mask, Types, Values};
pub use cursor::Cursor;
pub use editor::Editor;
pub use rewriter::{Destination, Rewriter, ValueMap};

#[cfg(test)]
mod tests;
