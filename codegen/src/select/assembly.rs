//! Makes one machine instruction of a statement of inline assembly.
//!
//! The allocators know only whole banks, and one tie in an instruction, to a definition that is not early. So an
//! operand that needs more gets its physical register here, and is reached by a copy. Clobbers are early definitions,
//! which keeps every operand out of them and makes the prologue save them.

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, InlineAssembly, Type, Value};

use super::{Selector, class_of};
use crate::machine::{Effects, MachineOpcode, Operand, Register, RegisterSet, Role};

/// A tie keeps the other inputs alive across the instruction, which only a small statement can afford.
const MAX_OPERANDS_WITH_FREE_TIE: usize = 6;

/// Whatever its clobbers say.
const EFFECTS: Effects = Effects::LOADS.union(Effects::STORES).union(Effects::WRITES_FLAGS);

fn choices(operand: &AssemblyOperand) -> RegisterSet {
    if let Place::Register { choices, .. } = operand.place { RegisterSet(choices) } else { RegisterSet::EMPTY }
}

fn is_tied(operands: &[AssemblyOperand], output: usize) -> bool {
    operands.iter().any(|operand| operand.place == Place::Tied(output as u8))
}

/// The physical registers of the operands that `is_meant` accepts.
fn fixed_set(
    statement: &InlineAssembly,
    fixed: &[Option<Register>],
    is_meant: impl Fn(&AssemblyOperand) -> bool,
) -> RegisterSet {
    let meant = statement.operands.iter().zip(fixed).filter(|(operand, _)| is_meant(operand));
    meant.fold(RegisterSet::EMPTY, |set, (_, register)| set | RegisterSet::of(register.as_slice()))
}

impl Selector<'_> {
    pub(super) fn select_assembly(&mut self, value: Value) {
        let index = self.node(value).data();
        let statement = &self.function.assembly[index as usize];
        let Some(fixed) = self.fix_registers(statement) else {
            return self.fail("the operands of inline assembly need more registers than there are".to_owned());
        };
        let (mut inputs, mut results) = (self.function.operands(value).iter(), (value.0 + 1..).map(Value));
        let mut operands = vec![Operand::Immediate(index.into())];
        let (mut before, mut after, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
        let read = fixed_set(statement, &fixed, |operand| !operand.is_output);
        for (operand, &physical) in statement.operands.iter().zip(&fixed) {
            let result = if operand.is_output { results.next() } else { None };
            let wanted = result.and_then(|result| self.buffers.registers[result]).map(Register::from);
            operands.push(match (operand.place, result) {
                (Place::Condition(code), _) => {
                    conditions.extend(wanted.map(|register| (register, code)));
                    Operand::None
                }
                (_, Some(result)) => {
                    after.extend(wanted.zip(physical));
                    let class = class_of(self.node(result).ty);
                    let register = physical.or(wanted).unwrap_or_else(|| self.temporary(class));
                    let is_early = operand.is_early && !read.contains(register);
                    Operand::Register(register, if is_early { Role::EarlyDef } else { Role::Def })
                }
                (Place::Register { .. } | Place::Tied(_) | Place::Memory, _) => {
                    let source = self.register(*inputs.next().expect("the legalizer gave it a value")).into();
                    before.extend(physical.zip(Some(source)));
                    match (physical, operand.place) {
                        (None, Place::Tied(partner)) => Operand::Register(source, Role::Tied(partner + 1)),
                        _ => Operand::used(physical.unwrap_or(source)),
                    }
                }
                _ => Operand::None,
            });
        }
        let written = fixed_set(statement, &fixed, |operand| operand.is_output);
        let clobbers = RegisterSet(statement.clobbers) - written - self.convention.reserved;
        operands.extend((clobbers & read).iter().map(Operand::defined));
        operands.extend((clobbers - read).iter().map(|register| Operand::Register(register, Role::EarlyDef)));
        self.named_by_assembly |= read | written | clobbers;
        self.machine.frame.has_calls |= statement.uses_stack;

        before.into_iter().for_each(|(to, from)| self.copy(to, Operand::used(from)));
        self.emit(MachineOpcode::INLINE_ASSEMBLY, &operands);
        self.machine.instructions.last_mut().expect("it was just made").effects |= EFFECTS;
        after.into_iter().for_each(|(to, from)| self.copy(to, Operand::used(from)));
        conditions.into_iter().for_each(|(register, code)| self.read_condition(register, code));
    }

    fn read_condition(&mut self, result: Register, code: u8) {
        let steps = self.context.target.assembly_rules().read_condition;
        let first = Operand::Immediate(code.into());
        let bit = steps.iter().fold(first, |input, &step| self.compute(step, class_of(Type::I32), &[input]));
        self.copy(result, bit);
    }

    /// The physical register of each operand that cannot be left to the allocator. Those with fewer choices go first.
    fn fix_registers(&self, statement: &InlineAssembly) -> Option<Vec<Option<Register>>> {
        let operands = &statement.operands[..];
        let ties = operands.iter().filter(|operand| matches!(operand.place, Place::Tied(_))).count();
        let is_tie_free = ties == 1
            && operands.len() <= MAX_OPERANDS_WITH_FREE_TIE
            && operands.iter().all(|operand| choices(operand).is_empty())
            && !(0..operands.len()).any(|position| operands[position].is_early && is_tied(operands, position));
        let mut order: Vec<_> = (0..operands.len()).collect();
        order.sort_by_key(|&position| choices(&operands[position]).len().wrapping_sub(1));
        let mut fixed = vec![None; operands.len()];
        let (mut read, mut written) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        for position in order {
            let (operand, is_tied) = (&operands[position], is_tied(operands, position));
            let Place::Register { is_vector, .. } = operand.place else { continue };
            let mut allowed = choices(operand);
            if allowed.is_empty() && (is_tie_free || !is_tied) {
                continue;
            }
            if allowed.len() != 1 {
                let avoided = RegisterSet(statement.clobbers) | RegisterSet::of(&[self.convention.frame_pointer]);
                allowed = if allowed.is_empty() { !avoided } else { allowed - avoided };
            }
            let (reads, writes) = (!operand.is_output || is_tied, operand.is_output);
            let is_named = choices(operand).len() == 1;
            let others = fixed_set(statement, &fixed, |other| other.is_early && !is_named);
            let is_exclusive = reads || operand.is_early && !is_named;
            let is_free = |&register: &Register| {
                let is_taken = is_exclusive && read.contains(register) || writes && written.contains(register);
                (allowed - others).contains(register) && !is_taken
            };
            let bank = self.context.target.registers().allocation_order[usize::from(is_vector)];
            let register = bank.iter().copied().find(is_free)?;
            if reads {
                read.insert(register);
            }
            if writes {
                written.insert(register);
            }
            fixed[position] = Some(register);
        }
        for (position, operand) in operands.iter().enumerate() {
            if let Place::Tied(partner) = operand.place {
                fixed[position] = fixed[usize::from(partner)];
            }
        }
        Some(fixed)
    }
}
