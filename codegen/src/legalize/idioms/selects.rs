//! The choice between a conditional move and a branch.
//!
//! A move waits for its condition and both operands; a branch waits for neither, unless it is
//! mispredicted. So a select becomes a branch if its profile is lopsided, if sinking can then spare
//! it a slow operand, or if the target has no good move for it. A run of selects on one condition
//! stays as it is, since each would branch anew.

use rcc_ir::{BranchBias, Condition, Flags, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

/// How many nodes around a select are looked at.
const REACH: usize = 6;

impl Legalizer<'_> {
    pub(super) fn select_by_branch(&mut self, select: Value) -> Option<Value> {
        let input = self.input;
        let node = self.input.nodes[select];
        let is_scalar = matches!(node.ty, Type::I32 | Type::I64 | Type::F32 | Type::F64);
        if !is_scalar
            || node.flags.contains(Flags::UNPREDICTABLE)
            || self.context.attributes.optimize_for_size
        {
            return None;
        }
        let position = select.0 as usize;
        let [condition, if_true, if_false] = node.words;
        let around = position.saturating_sub(REACH)..input.nodes.len().min(position + REACH);
        let others = || {
            around
                .clone()
                .filter(|&other| other != position)
                .map(|other| Value(other as u32))
        };
        let is_spared = |operand: Value| {
            matches!(input.nodes[operand].opcode, Opcode::FDiv | Opcode::Sqrt)
                && around.contains(&(operand.0 as usize))
                && !others().any(|other| input.operands(other).contains(&operand))
        };
        let odds = match node.bias() {
            BranchBias::ToTrue => [BranchBias::ODDS, 1],
            BranchBias::ToFalse => [1, BranchBias::ODDS],
            BranchBias::Unknown
                if self.lacks_move(&node) || is_spared(if_true) || is_spared(if_false) =>
            {
                [1, 1]
            }
            BranchBias::Unknown => return None,
        };
        let is_alike = |other: Value| {
            input.nodes[other].opcode == Opcode::Select && input.nodes[other].words[0] == condition
        };
        if others().any(is_alike) {
            return None;
        }
        let [condition, if_true, if_false] = node.words.map(|operand| self.mapped(operand));
        Some(self.choose(
            condition,
            odds,
            |_, holds| if holds { if_true } else { if_false },
        ))
    }

    /// Restates a choice between a float and the constant that it is compared with as a strict and
    /// ordered one, like the instructions for minimum and maximum. Unless the constant is a zero,
    /// equal floats are the same.
    pub(super) fn bound_by_constant(&mut self, select: &Node) -> Option<Value> {
        let test =
            Some(&self.input.nodes[select.words[0]]).filter(|test| test.opcode == Opcode::FCmp)?;
        let [float, bound, _] = test.words;
        let arms = [select.words[1], select.words[2]];
        let bits = self
            .input
            .constant(bound)
            .filter(|_| matches!(select.ty.element(), Type::F32 | Type::F64))?;
        let position = arms.iter().position(|&arm| arm == float)?;
        if self.input.constant(arms[1 - position]) != Some(bits)
            || bits << (65 - select.ty.element_bits()) == 0
        {
            return None;
        }
        let (condition, is_inverted) = match test.condition() {
            Condition::FOGE => (Condition::FOGT, false),
            Condition::FOLE => (Condition::FOLT, false),
            Condition::FULT => (Condition::FOGT, true),
            Condition::FUGT => (Condition::FOLT, true),
            _ => return None,
        };
        let [float, bound] = [float, bound].map(|operand| self.mapped(operand));
        let holds = self.compare(condition, float, bound);
        Some(if (position == 1) == is_inverted {
            self.select(holds, float, bound)
        } else {
            self.select(holds, bound, float)
        })
    }

    fn lacks_move(&self, select: &Node) -> bool {
        let test = &self.input.nodes[select.words[0]];
        let is_masked = test.opcode == Opcode::FCmp && self.input.ty(test.words[0]) == select.ty;
        select.ty.is_float() && !self.actions.moves_floats_by_flags && !is_masked
    }
}
