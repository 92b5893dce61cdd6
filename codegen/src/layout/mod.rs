//! Passes that arrange blocks, after allocation.

mod compares;
mod duplicate;
mod fall_through;
mod merge;
mod placement;
mod thread;

pub use compares::RepeatedCompares;
pub use duplicate::TailDuplicator;
pub use fall_through::fall_through;
pub use merge::TailMerger;
pub use placement::Placer;
pub use thread::JumpThreader;

use rcc_ir::BlockId;

use crate::machine::{MachineFunction, MachineOpcode};

/// Where the unconditional branch at the end of `block` leads, if it has one.
#[inline]
fn jump_target(
    function: &MachineFunction,
    block: BlockId,
    jump_opcode: MachineOpcode,
) -> Option<BlockId> {
    function.branch_target(
        *function
            .code(block)
            .last()
            .filter(|last| last.opcode == jump_opcode)?,
    )
}
