//! Passes that arrange blocks, after allocation.

mod fall_through;

pub use fall_through::fall_through;
