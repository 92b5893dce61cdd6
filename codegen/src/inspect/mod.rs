//! What people can see of the passes: listings, graphs, histories and counts.

mod actions;
mod graph;
mod history;
mod intervals;
mod statistics;

pub use actions::list_actions;
pub use graph::{Graph, GraphEdge, GraphNode};
pub use history::{Chart, ChartRow, History, Line, Step};
pub(crate) use intervals::{Slot, list_intervals};
pub(crate) use statistics::Census;
