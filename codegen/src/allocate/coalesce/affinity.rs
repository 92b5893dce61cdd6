//! Two registers that would be better as one, what may keep them apart, and how both are put into
//! words.

use std::fmt;

use rcc_ir::BlockId;

use crate::analysis::Point;
use crate::inspect::SlotIndex;
use crate::machine::Virtual;

#[derive(Clone, Copy)]
pub(super) enum Connection {
    Phi,
    Copy,
    Tie,
}

#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub connection: Connection,
    pub block: BlockId,
    /// How often the move would run. It is infinite if there is no place for a move.
    pub frequency: f32,
    pub first: Virtual,
    pub second: Virtual,
    /// The operand with which `second` commutes, which is tried if that fails.
    pub alternative: Option<Virtual>,
}

impl Affinity {
    #[inline]
    pub fn is_required(&self) -> bool {
        self.frequency.is_infinite()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Banks,
    Overlap([Virtual; 2], Point),
    SharedConstant,
    MemoryBound,
}

impl fmt::Display for Affinity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            connection,
            block,
            frequency,
            first,
            second,
            ..
        } = self;
        let name = match connection {
            Connection::Phi => "PHI",
            Connection::Copy => "COPY",
            Connection::Tie => "tied",
        };
        write!(
            out,
            "%{} = {name} %{} in bb.{} (frequency {frequency:.3})",
            first.0, second.0, block.0
        )
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Banks => write!(out, "they are in different banks"),
            Self::Overlap([first, second], point) => {
                write!(
                    out,
                    "the values %{} and %{} are both live at {}",
                    first.0,
                    second.0,
                    SlotIndex(point)
                )
            }
            Self::SharedConstant => {
                write!(out, "the source is a cheap constant that others use too")
            }
            Self::MemoryBound => write!(out, "only one of them is bound to memory"),
        }
    }
}
