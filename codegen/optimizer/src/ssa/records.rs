//! Finds which twin a debug record means.
//!
//! Records must not cause phis, since the code would then depend on them. So where a value is dead,
//! the latest definition above a record need not be the one that has run last. A record gets a
//! definition only where that is sure.

use rcc_ir::{BlockId, Builder, DebugOperand, DebugRecord, Inserter, RecordEffect, Span, Value};

use super::Renamer;
use super::placement::Variable;
use crate::copy::Marks;

impl Renamer<'_> {
    #[inline]
    pub(super) fn copy_marks(&mut self, marks: Marks) {
        let first = self.rewriter.function().debug.records.len();
        marks.copy_to(self.rewriter.cursor_mut());
        if !self.variables.copies.is_empty() {
            for position in first..first + marks.records.len() {
                let record =
                    self.with_twins_bound(self.rewriter.function().debug.records[position]);
                self.rewriter.function_mut().debug.records[position] = record;
            }
        }
    }

    /// All twins lead to the same blocks. So if one of them enters `block` from outside of its
    /// subtree, then none within can reach another part of the subtree but through `block`.
    #[inline]
    pub(super) fn note_if_lasting(&mut self, variable: Variable, block: BlockId, phi: Value) {
        let Some(&copy) = self.variables.copies.get(&variable) else {
            return;
        };
        let enters = |&source: &BlockId| {
            self.rewriter.input.is_in_block(copy, source)
                && !self.dominators.dominates(block, source)
        };
        if self.flow.predecessors(block).iter().any(enters) {
            self.bindings.lasting.insert(phi);
        }
    }

    /// Records share expressions, so one that names a twin gets its own.
    fn with_twins_bound(&mut self, record: DebugRecord) -> DebugRecord {
        let (RecordEffect::Value(id) | RecordEffect::Declare(id)) = record.effect else {
            return record;
        };
        let is_declaration = matches!(record.effect, RecordEffect::Declare(_));
        let debug = &self.rewriter.function().debug;
        let mut expression = debug.expressions[id];
        let operands = debug.operands[expression.operands.range()].to_vec();
        let first = debug.operands.len();
        let bound = operands
            .iter()
            .zip(first..)
            .filter_map(|(&operand, position)| {
                let bound = self.bound(operand)?;
                Some((
                    position,
                    if is_declaration {
                        DebugOperand::Undefined
                    } else {
                        bound
                    },
                ))
            });
        let bound = Vec::from_iter(bound);
        if bound.is_empty() {
            return record;
        }
        self.bindings.debug_operands.extend(bound);
        let debug = &mut self.rewriter.function_mut().debug;
        expression.operands = Span::append(&mut debug.operands, operands);
        let id = debug.expressions.push(expression);
        let effect = if is_declaration {
            RecordEffect::Declare(id)
        } else {
            RecordEffect::Value(id)
        };
        DebugRecord { effect, ..record }
    }

    /// What an operand is in the output, if it is a twin.
    fn bound(&self, operand: DebugOperand) -> Option<DebugOperand> {
        let DebugOperand::Value { value, bits } = operand else {
            return None;
        };
        let latest = self.bindings.current[self.variables.of_twin(value)?];
        let sure = latest.filter(|&it| {
            self.rewriter.cursor().is_local(it) || self.bindings.lasting.contains(&it)
        });
        Some(
            sure.map_or(DebugOperand::Undefined, |value| DebugOperand::Value {
                value,
                bits,
            }),
        )
    }
}
