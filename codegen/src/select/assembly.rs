//! Makes one machine instruction of a statement of inline assembly.
//!
//! An operand that has its physical register already is reached by a copy. Clobbers are early
//! definitions, which keeps every operand out of them and makes the prologue save them.

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, InlineAssembly, Type, Value};

use super::Selector;
use crate::machine::{Effects, MachineOpcode, Operand, Register, RegisterSet, Role};
use crate::target::{AddressParts, class_of};

/// The largest shift of an index.
const MAX_SHIFT: i64 = 3;

/// The instruction of a statement and the code around it, while they are put together.
#[derive(Default)]
struct Draft {
    operands: Vec<Operand>,
    /// The parts of each addressing mode, which follow the statement's own operands.
    addresses: Vec<Operand>,
    /// Copies before and after the statement, each with its destination first.
    copies_in: Vec<(Register, Register)>,
    copies_out: Vec<(Register, Register)>,
    /// The registers of the operands on the x87 stack, which follow the clobbers.
    on_stack: Vec<Operand>,
    /// The outputs that are read from the flags, each with its condition code.
    conditions: Vec<(Register, u8)>,
    /// The registers of the values in addresses. A floating node would otherwise get a new one for
    /// each use.
    bases: Vec<(Value, Operand)>,
    /// How many more registers the addressing modes may take.
    spare_registers: u8,
}

impl Draft {
    fn take_spare_register(&mut self) -> bool {
        let has_one = self.spare_registers > 0;
        self.spare_registers -= u8::from(has_one);
        has_one
    }
}

/// The register of an operand that has no choice of one.
fn physical_register(statement: &InlineAssembly, operand: &AssemblyOperand) -> Option<Register> {
    match operand.place {
        Place::Register { choices, .. } => RegisterSet::from_bits(choices).iter().next(),
        Place::Tied(partner) => {
            physical_register(statement, &statement.operands[usize::from(partner)])
        }
        _ => None,
    }
}

/// The physical registers of the outputs, or of the inputs.
fn physical_registers(statement: &InlineAssembly, is_output: bool) -> RegisterSet {
    let operands = statement
        .operands
        .iter()
        .filter(|operand| operand.is_output == is_output);
    let registers = operands.filter_map(|operand| physical_register(statement, operand));
    registers.fold(RegisterSet::EMPTY, |set, register| {
        set | RegisterSet::of(&[register])
    })
}

/// The flags always count as clobbered. State that passes cannot see, such as the x87 stack, keeps
/// a statement in place.
fn effects(statement: &InlineAssembly, stack_pointer: Register) -> Effects {
    let has_hidden_state = |operand: &AssemblyOperand| match operand.place {
        Place::FloatStack(_) => true,
        Place::Reserved(register) => u32::from(register) == stack_pointer.0,
        _ => operand.relay.is_some(),
    };
    let is_opaque = statement.has_side_effects;
    let mut effects = Effects::WRITES_FLAGS;
    effects.set(Effects::TRAPS, !is_opaque);
    effects.set(
        Effects::ORDERED,
        is_opaque || statement.operands.iter().any(has_hidden_state),
    );
    effects.set(Effects::LOADS, is_opaque || statement.needs.reads_memory);
    effects.set(Effects::STORES, is_opaque || statement.needs.writes_memory);
    effects
}

impl Selector<'_> {
    pub(super) fn select_assembly(&mut self, value: Value) {
        let index = self.node(value).data();
        let statement = self.function.statement(self.node(value));
        self.access_effects = Effects::empty();
        let mut draft = Draft {
            spare_registers: statement.needs.spare_registers,
            ..Draft::default()
        };
        draft.operands.push(Operand::Immediate(index.into()));
        let mut inputs = self.function.operands(value).iter().copied();
        let mut results = self.function.results(value);
        for (position, operand) in statement.operands.iter().enumerate() {
            let selected = match operand.place {
                Place::Reserved(_) => Operand::None,
                _ if operand.is_output => {
                    let result = results.next().expect("each output has a result");
                    if self.drop_relay(index, position, result) {
                        Operand::None
                    } else {
                        self.assembly_output(statement, operand, result, &mut draft)
                    }
                }
                _ => self.assembly_input(statement, operand, &mut inputs, &mut draft),
            };
            draft.operands.push(selected);
        }
        draft.operands.append(&mut draft.addresses);
        self.add_clobbers(statement, &mut draft);
        self.add_stack_operands(statement, &mut draft);
        self.machine.frame.has_calls |= statement.uses_stack;
        self.emit_assembly(statement, draft);
    }

    /// A clobber is an early definition, unless an input has that very register.
    fn add_clobbers(&mut self, statement: &InlineAssembly, draft: &mut Draft) {
        let read = physical_registers(statement, false);
        let written = physical_registers(statement, true);
        let clobbers =
            RegisterSet::from_bits(statement.needs.clobbers) - written - self.convention.reserved;
        let early = |register| Operand::Register(register, Role::EarlyDef);
        draft
            .operands
            .extend((clobbers & read).iter().map(Operand::defined));
        draft.operands.extend((clobbers - read).iter().map(early));
        self.named_by_assembly |= read | written | clobbers;
    }

    /// The x87 stack holds nothing but the operands while a statement runs. The inputs that it
    /// leaves there are results that nothing uses.
    fn add_stack_operands(&mut self, statement: &InlineAssembly, draft: &mut Draft) {
        let is_output = |operand: &&Operand| matches!(operand, Operand::Register(_, Role::Def));
        let outputs = draft.on_stack.iter().filter(is_output).count() as u8;
        let kept = outputs..outputs + statement.needs.kept_floats;
        draft.operands.append(&mut draft.on_stack);
        draft
            .operands
            .extend(kept.map(|position| Operand::defined(self.stack_register(position))));

        let clobbers = *self.stack_clobbers.get_or_insert_with(|| {
            let is_stacked = |ty| {
                self.file
                    .special_bank(ty)
                    .is_some_and(|bank| self.file.bank(bank).is_stack)
            };
            let has_values = self
                .function
                .nodes
                .raw
                .iter()
                .any(|node| is_stacked(node.ty));
            if has_values {
                self.file.stack_registers()
            } else {
                RegisterSet::EMPTY
            }
        });
        if !clobbers.is_empty() {
            self.machine.has_stack_registers = true;
            draft.operands.push(self.machine.clobbers(clobbers));
        }
    }

    fn stack_register(&self, position: u8) -> Register {
        let stack = self.context.target.assembly_rules().float_stack.as_ref();
        Register(stack.expect("the legalizer has put an operand there").top.0 + u32::from(position))
    }

    fn emit_assembly(&mut self, statement: &InlineAssembly, draft: Draft) {
        for &(to, from) in &draft.copies_in {
            self.copy(to, Operand::used(from));
        }
        self.emit(MachineOpcode::INLINE_ASSEMBLY, &draft.operands);
        let instruction = self
            .machine
            .instructions
            .last_mut()
            .expect("it was just made");
        instruction.effects = effects(statement, self.convention.stack_pointer);
        for &(to, from) in &draft.copies_out {
            self.copy(to, Operand::used(from));
        }
        for &(register, code) in &draft.conditions {
            self.read_condition(register, code);
        }
    }

    /// Lets an output that nothing uses stay in its relay register, and returns whether it did.
    ///
    /// Rust states the clobbers of a call as such outputs, and then has no scratch register left to
    /// copy one to.
    fn drop_relay(&mut self, statement: u32, position: usize, result: Value) -> bool {
        let operands = &mut self.machine.assembly[statement as usize].operands;
        let is_tied = operands
            .iter()
            .any(|operand| operand.place == Place::Tied(position as u8));
        let is_unused = !is_tied && self.buffers.registers[result].is_none();
        let Some(relay) = operands[position].relay.take_if(|_| is_unused) else {
            return false;
        };
        operands[position].place = Place::Reserved(relay);
        true
    }

    fn assembly_output(
        &mut self,
        statement: &InlineAssembly,
        operand: &AssemblyOperand,
        result: Value,
        draft: &mut Draft,
    ) -> Operand {
        let wanted = self.buffers.registers[result].map(Register::from);
        if let Place::Condition(code) = operand.place {
            draft
                .conditions
                .extend(wanted.map(|register| (register, code)));
            return Operand::None;
        }
        if let Place::FloatStack(position) = operand.place {
            let register = self.stack_register(position);
            draft.copies_out.extend(wanted.zip(Some(register)));
            draft.on_stack.push(Operand::defined(register));
            return Operand::None;
        }
        let physical = physical_register(statement, operand);
        let register = physical
            .or(wanted)
            .unwrap_or_else(|| self.temporary(class_of(self.node(result).ty)));
        draft.copies_out.extend(wanted.zip(physical));
        let is_early = operand.is_early && !physical_registers(statement, false).contains(register);
        Operand::Register(register, if is_early { Role::EarlyDef } else { Role::Def })
    }

    fn assembly_input(
        &mut self,
        statement: &InlineAssembly,
        operand: &AssemblyOperand,
        inputs: &mut impl Iterator<Item = Value>,
        draft: &mut Draft,
    ) -> Operand {
        let mut next = || inputs.next().expect("the legalizer gave it a value");
        match operand.place {
            Place::Register { .. } | Place::Tied(_) => {
                let source = self.register(next()).into();
                let physical = physical_register(statement, operand);
                draft.copies_in.extend(physical.zip(Some(source)));
                match (physical, operand.place) {
                    (None, Place::Tied(partner)) => {
                        Operand::Register(source, Role::Tied(partner + 1))
                    }
                    _ => Operand::used(physical.unwrap_or(source)),
                }
            }
            Place::Memory => self.address_register(next(), draft),
            Place::Address => {
                let base = next();
                let offset = self.node(next()).immediate();
                let parts = self.addressing_mode(statement, base, offset, operand.bits / 8, draft);
                draft.addresses.extend(parts);
                Operand::None
            }
            Place::FloatStack(position) => {
                let register = self.stack_register(position);
                draft
                    .copies_in
                    .push((register, self.register(next()).into()));
                draft.on_stack.push(Operand::used(register));
                Operand::None
            }
            _ => Operand::None,
        }
    }

    /// The parts of a memory operand for `base + offset`. It folds an index if a register is spare.
    fn addressing_mode(
        &mut self,
        statement: &InlineAssembly,
        mut base: Value,
        offset: i64,
        access_bytes: u32,
        draft: &mut Draft,
    ) -> AddressParts {
        let addressing = &self.context.target.assembly_rules().addressing;
        let mut index = Operand::None;
        let mut scale = if addressing.has_index {
            1
        } else {
            access_bytes.into()
        };
        if addressing.has_index
            && let Some((first, second)) = self.split_index(base)
            && draft.take_spare_register()
        {
            let (unshifted, shift) =
                self.split_shift(second, |shift| (1..=MAX_SHIFT).contains(&shift));
            base = first;
            index = self.address_register(unshifted, draft);
            scale = 1 << shift;
        }
        let Some((slot, start)) = self.frame_base(base) else {
            return [
                self.address_register(base, draft),
                index,
                Operand::Immediate(scale),
                Operand::Immediate(offset),
            ];
        };
        if let Some(shared) = addressing.far_slot_register {
            index = self.far_slot_temporary(statement, shared, draft);
        }
        [
            slot,
            index,
            Operand::Immediate(scale),
            Operand::Immediate(start + offset),
        ]
    }

    /// The definition of a register through which frame lowering can reach a far slot: a spare one,
    /// or else the `shared` one if the statement leaves that alone.
    fn far_slot_temporary(
        &mut self,
        statement: &InlineAssembly,
        shared: Register,
        draft: &mut Draft,
    ) -> Operand {
        let is_relay = |operand: &AssemblyOperand| operand.relay == Some(shared.0 as u8);
        let clobbers = RegisterSet::from_bits(statement.needs.clobbers);
        if draft.take_spare_register() {
            Operand::Register(self.temporary(class_of(Type::POINTER)), Role::EarlyDef)
        } else if clobbers.contains(shared) || statement.operands.iter().any(is_relay) {
            Operand::None
        } else {
            Operand::defined(shared)
        }
    }

    fn address_register(&mut self, value: Value, draft: &mut Draft) -> Operand {
        if let Some(&(_, operand)) = draft.bases.iter().find(|(known, _)| *known == value) {
            return operand;
        }
        let operand = self.operand(value);
        draft.bases.push((value, operand));
        operand
    }

    /// Makes 0 or 1 of the condition with this code.
    fn read_condition(&mut self, result: Register, code: u8) {
        let steps = self.context.target.assembly_rules().read_condition;
        let first = Operand::Immediate(code.into());
        let bit = steps.iter().fold(first, |input, &step| {
            self.compute(step, class_of(Type::I32), &[input])
        });
        self.copy(result, bit);
    }
}

/// For each of the operands of a statement's node: whether it is the base of an addressing mode.
pub(super) fn address_bases(statement: &InlineAssembly) -> impl Iterator<Item = bool> {
    statement
        .operands
        .iter()
        .filter(|operand| !operand.is_output)
        .flat_map(|operand| match operand.place {
            Place::Address => &[true, false][..],
            Place::Register { .. } | Place::Tied(_) | Place::FloatStack(_) | Place::Memory => {
                &[false]
            }
            _ => &[],
        })
        .copied()
}
