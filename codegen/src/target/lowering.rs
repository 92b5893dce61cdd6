//! The part of a target that takes IR to machine instructions.

use rcc_ir::{Node, Value};

use super::{Actions, CallingConvention, Features, LegalBuilder};
use crate::machine::MachineFunction;

pub trait Lowering {
    /// What the legalizer must do for each operation and type.
    fn actions(&self) -> &Actions;

    /// Rewrites a node whose action is `Custom` and whose types are legal. `None` asks for the
    /// generic expansion.
    fn lower_custom(&self, builder: &mut dyn LegalBuilder, node: Node) -> Option<Value>;

    /// The enabled features, as the bits that instruction rows name.
    fn features(&self) -> Features;

    /// The calling convention of C.
    fn convention(&self) -> &'static CallingConvention;

    /// The further calling conventions that the target supports.
    fn other_conventions(&self) -> &'static [(rcc_ir::Convention, &'static CallingConvention)];

    /// The registers that the features take from the allocator.
    fn reserved_registers(&self) -> crate::machine::RegisterSet {
        crate::machine::RegisterSet::EMPTY
    }

    /// Whether the features put a tag in the top byte of the addresses of variables.
    fn tags_variables(&self) -> bool {
        false
    }

    /// Replaces selected instructions by forms that the enabled features offer.
    fn upgrade(&self, _function: &mut MachineFunction) {}
}
