//! Vectors that the input fills one lane at a time.

use rcc_ir::{Node, Opcode, Value};

use crate::legalize::{Legalizer, Values};

/// Bounds the work for each insertion.
const MAX_LANES: u32 = 32;

impl Legalizer<'_> {
    /// Builds a vector at once, if `insertion` ends a chain that sets all of its lanes in order.
    pub(super) fn build_from_insertions(&mut self, insertion: &Node) -> Option<Value> {
        let input = self.input;
        let ty = insertion.ty;
        if ty.lanes() > MAX_LANES || !self.is_packed(ty) {
            return None;
        }
        let mut link = insertion;
        let mut scalars = Values::new();
        for position in (0..ty.lanes()).rev() {
            if link.opcode != Opcode::InsertLane
                || input.constant(link.words[2]) != Some(position.into())
            {
                return None;
            }
            scalars.push(link.words[1]);
            link = &input.nodes[link.words[0]];
        }
        scalars.reverse();
        let lanes = self.all_mapped(&scalars);
        Some(self.build_vector(ty, &lanes))
    }
}
