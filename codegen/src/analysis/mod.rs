//! Facts about machine code that several passes use.

mod groups;
mod intervals;
mod loops;
mod numbering;
mod structure;
mod tie;

pub use groups::Groups;
pub use intervals::{Intervals, Segment};
pub use loops::LoopId;
pub use numbering::{Numbering, Point, Range};
pub use structure::{Incoming, Structure};
pub use tie::Tie;
