//! Facts about machine code that several passes use.

mod groups;
mod intervals;
mod loops;
mod numbering;
mod structure;

pub use groups::Groups;
pub use intervals::{Intervals, Segment, Tie};
pub use loops::LoopId;
pub use numbering::{Numbering, Point, Range};
pub use structure::{Incoming, Structure};
