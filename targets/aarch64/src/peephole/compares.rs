//! Removes compares whose flags can be set by arithmetic.

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, Role};

use super::{Block, Footprint};
use crate::instructions::condition::{EQ, MI, NE, PL};
use crate::instructions::*;

/// For an operation: its form that sets the flags, the compare of the same operands, and that of
/// its result with zero.
#[allow(non_upper_case_globals)]
fn forms(opcode: MachineOpcode) -> Option<(MachineOpcode, Option<MachineOpcode>, MachineOpcode)> {
    Some(match opcode {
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
    })
}

const FLAGS: Effects = Effects::READS_FLAGS.union(Effects::WRITES_FLAGS);

fn footprint(operands: &[Operand]) -> Footprint {
    let mut footprint = Footprint::default();
    footprint.add(operands);
    footprint
}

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
            (instruction.opcode, instruction.effects) = (opcode, effects(opcode));
            self.remove(position);
        }
    }

    fn find_setter(
        &self,
        compare: usize,
        candidates: impl Iterator<Item = usize>,
    ) -> Option<(usize, MachineOpcode)> {
        let opcode = self.at(compare).opcode;
        let compared = self.operands(compare);
        let read = footprint(compared).read;
        for position in candidates.take_while(|&position| !self.at(position).has(FLAGS)) {
            let operands = self.operands(position);
            let is_earlier = position < compare;
            let overwrites = !(footprint(operands).written & read).is_empty();
            if let Some((setter, same, with_zero)) = forms(self.at(position).opcode) {
                let gives_same_flags = if overwrites && is_earlier {
                    with_zero == opcode
                        && compared[1] == Operand::Immediate(0)
                        && self.needs_only_result(compare)
                } else {
                    same == Some(opcode) && operands[1..] == *compared
                };
                if gives_same_flags {
                    return Some((position, setter));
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
            if instruction.has(Effects::READS_FLAGS) {
                let mut fields = row(instruction.opcode).fields.iter();
                let field = fields.find(|field| {
                    matches!(
                        field.kind,
                        Kind::Condition | Kind::OppositeCondition | Kind::ConditionSuffix
                    )
                });
                let code = field
                    .map(|field| immediate(self.operands(position)[usize::from(field.position)]));
                if !matches!(code, Some(EQ | NE | MI | PL)) {
                    return false;
                }
            }
            if instruction.has(Effects::WRITES_FLAGS) {
                break;
            }
        }
        true
    }
}
