//! The part of a target that takes IR to machine instructions.

use rcc_ir::{Extension, Node, Value};

use super::{Actions, CallingConvention, Features, LegalBuilder};
use crate::machine::MachineFunction;

/// Numbers that are to be added up, given by registers of narrow lanes.
#[derive(Clone, Copy)]
pub enum Summands {
    Lanes(Value, Extension),
    /// The absolute differences of unsigned lanes.
    Distances([Value; 2]),
    Products([Value; 2], Extension),
}

impl Summands {
    /// If there is only one, it is given twice.
    pub fn vectors(self) -> [Value; 2] {
        match self {
            Self::Lanes(lanes, _) => [lanes; 2],
            Self::Distances(both) | Self::Products(both, _) => both,
        }
    }

    pub fn first(self) -> Value {
        self.vectors()[0]
    }

    pub fn with_vectors(self, both: [Value; 2]) -> Self {
        match self {
            Self::Lanes(_, extension) => Self::Lanes(both[0], extension),
            Self::Distances(_) => Self::Distances(both),
            Self::Products(_, extension) => Self::Products(both, extension),
        }
    }
}

pub trait Lowering {
    /// What the legalizer must do for each operation and type.
    fn actions(&self) -> &Actions;

    /// Rewrites a node whose action is `Custom` and whose types are legal. `None` asks for the
    /// generic expansion.
    fn lower_custom(&self, builder: &mut dyn LegalBuilder, node: Node) -> Option<Value>;

    /// Adds each of the summands to any lane of `total`, if the target has a short way to do so.
    /// That register has wider lanes than theirs, and at least as many bits.
    fn add_up(
        &self,
        _builder: &mut dyn LegalBuilder,
        _total: Value,
        _summands: Summands,
    ) -> Option<Value> {
        None
    }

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
