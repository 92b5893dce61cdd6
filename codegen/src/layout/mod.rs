//! Passes that arrange blocks, after allocation.

mod assembly_exits;
mod compares;
mod fall_through;
mod jump_threading;
mod placement;
mod returns;
mod tail_duplicate;
mod tail_merge;

pub use assembly_exits::join_assembly_exits;
pub use compares::RepeatedCompares;
pub use fall_through::fall_through;
pub use jump_threading::JumpThreader;
pub use placement::Placer;
pub use returns::copy_returns;
pub use tail_duplicate::TailDuplicator;
pub use tail_merge::TailMerger;

use rcc_ir::BlockId;

use crate::machine::{MachineFunction, MachineOpcode};

/// Where the unconditional branch at the end of `block` leads, if it has one.
#[inline]
fn jump_target(
    function: &MachineFunction,
    block: BlockId,
    jump_opcode: MachineOpcode,
) -> Option<BlockId> {
    let jump = function
        .code(block)
        .last()
        .filter(|last| last.opcode == jump_opcode)?;
    function.branch_target(*jump)
}
