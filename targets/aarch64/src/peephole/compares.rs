//! Removes compares whose flags can be set by arithmetic.
//!
//! ```text
//! sub w0, w1, w2; cmp w1, w2  =>  subs w0, w1, w2
//! and w0, w1, w2; cmp w0, #0  =>  ands w0, w1, w2
//! ```

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, Role};

use super::{Block, Footprint};
use crate::instructions::condition::{EQ, MI, NE, PL};
use crate::instructions::*;

/// The rows that are related to an operation which leaves the flags alone.
struct Forms {
    /// The same operation, but it sets the flags.
    setter: MachineOpcode,
    /// The compare that sets the same flags from the same inputs.
    compare: Option<MachineOpcode>,
    /// The compare of a result of this width with an immediate.
    compare_result: MachineOpcode,
}

#[allow(non_upper_case_globals)]
fn forms(opcode: MachineOpcode) -> Option<Forms> {
    let (setter, compare, compare_result) = match opcode {
        SUBWri => (SUBSWri, Some(CMPWri), CMPWri),
        SUBXri => (SUBSXri, Some(CMPXri), CMPXri),
        SUBWrr => (SUBSWrr, Some(CMPWrr), CMPWri),
        SUBXrr => (SUBSXrr, Some(CMPXrr), CMPXri),
        SUBWrs => (SUBSWrs, Some(CMPWrs), CMPWri),
        SUBXrs => (SUBSXrs, Some(CMPXrs), CMPXri),
        SUBWrx => (SUBSWrx, Some(CMPWrx), CMPWri),
        SUBXrx => (SUBSXrx, Some(CMPXrx), CMPXri),
        ADDWri => (ADDSWri, Some(CMNWri), CMPWri),
        ADDXri => (ADDSXri, Some(CMNXri), CMPXri),
        ADDWrr => (ADDSWrr, Some(CMNWrr), CMPWri),
        ADDXrr => (ADDSXrr, Some(CMNXrr), CMPXri),
        ANDWri => (ANDSWri, Some(TSTWri), CMPWri),
        ANDXri => (ANDSXri, Some(TSTXri), CMPXri),
        ANDWrr => (ANDSWrr, Some(TSTWrr), CMPWri),
        ANDXrr => (ANDSXrr, Some(TSTXrr), CMPXri),
        BICWrr => (BICSWrr, None, CMPWri),
        BICXrr => (BICSXrr, None, CMPXri),
        _ => return None,
    };
    Some(Forms {
        setter,
        compare,
        compare_result,
    })
}

const FLAGS: Effects = Effects::READS_FLAGS.union(Effects::WRITES_FLAGS);

impl Block<'_> {
    /// Whether the instruction does nothing but set the flags from its operands.
    fn is_compare(&self, position: usize) -> bool {
        self.at(position).effects == Effects::WRITES_FLAGS
            && matches!(self.operands(position)[0], Operand::Register(_, Role::Use))
    }

    /// Lets a nearby instruction set the flags in place of the compare at `position`.
    pub(super) fn absorb_compare(&mut self, position: usize) {
        if !self.is_compare(position) {
            return;
        }
        let found = self
            .find_setter(position, self.before(position))
            .or_else(|| self.find_setter(position, self.after(position)));
        if let Some((setter, opcode)) = found {
            let instruction = &mut self.function.instructions[setter];
            instruction.opcode = opcode;
            instruction.effects = effects(opcode);
            self.remove(position);
        }
    }

    /// The first of `candidates` that could set the flags of `compare`, with the row that would.
    fn find_setter(
        &self,
        compare: usize,
        candidates: impl Iterator<Item = usize>,
    ) -> Option<(usize, MachineOpcode)> {
        let opcode = self.at(compare).opcode;
        let compared = self.operands(compare);
        let read = Footprint::of(compared).read;
        for position in candidates.take_while(|&position| !self.at(position).has(FLAGS)) {
            let operands = self.operands(position);
            let is_earlier = position < compare;
            let overwrites = !(Footprint::of(operands).written & read).is_empty();
            if let Some(forms) = forms(self.at(position).opcode) {
                let gives_same_flags = if overwrites && is_earlier {
                    forms.compare_result == opcode
                        && compared[1] == Operand::Immediate(0)
                        && self.needs_only_result(compare)
                } else {
                    forms.compare == Some(opcode) && operands[1..] == *compared
                };
                if gives_same_flags {
                    return Some((position, forms.setter));
                }
            }
            if overwrites {
                break;
            }
        }
        None
    }

    /// Whether the readers of a compare look at the zero and negative flags alone.
    fn needs_only_result(&self, compare: usize) -> bool {
        for position in compare + 1..self.range.end {
            let instruction = self.at(position);
            if instruction.has(Effects::READS_FLAGS)
                && !matches!(self.condition(position), Some(EQ | NE | MI | PL))
            {
                return false;
            }
            if instruction.has(Effects::WRITES_FLAGS) {
                break;
            }
        }
        true
    }

    /// The condition code that the instruction at `position` tests, if it names one.
    fn condition(&self, position: usize) -> Option<i64> {
        let field = row(self.at(position).opcode).fields.iter().find(|field| {
            matches!(
                field.kind,
                Kind::Condition | Kind::OppositeCondition | Kind::ConditionSuffix
            )
        })?;
        Some(immediate(
            self.operands(position)[usize::from(field.position)],
        ))
    }
}
