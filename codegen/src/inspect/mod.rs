//! What people can see of the passes: listings, graphs, histories and counts.

mod actions;
mod graph;
mod history;
mod intervals;
mod register_map;
mod statistics;

pub use actions::list_actions;
pub use graph::{Graph, GraphEdge, GraphNode};
pub use history::{History, Line, Step};
pub(crate) use intervals::{SlotIndex, list_intervals};
pub use register_map::{RegisterMap, RegisterMapRow};
pub(crate) use statistics::Census;
