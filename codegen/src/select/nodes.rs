//! Sends each node to the code that selects it: the matcher for most, and special code for the
//! rest.

use rcc_ir::{Flags, Node, Opcode, Type, Value, Values};

use super::Selector;
use super::table::Destination;
use super::uses::UseKinds;
use crate::machine::{Effects, MachineOpcode, Operand, Register};
use crate::target::class_of;

impl Selector<'_> {
    #[inline(always)]
    pub(super) fn select_node(&mut self, value: Value) {
        let node = self.node(value);
        if self.usage(value).kinds.contains(UseKinds::AS_TWIN) {
            return;
        }
        self.root = value;
        self.epoch = self.usage(value).epoch;
        let is_ordered =
            node.is_ordered() && node.has_effect() && node.opcode != Opcode::VendorEffect;
        self.access_effects = match is_ordered {
            false => Effects::empty(),
            true => Effects::ORDERED | listing_of(node),
        };
        let frame = &mut self.machine.frame;
        frame.is_dynamic |= node.opcode == Opcode::StackRestore;
        frame.has_frame_pointer |= node.opcode == Opcode::FrameAddress;
        match node.opcode {
            // Phis, parameters and results get their values from the code around them.
            Opcode::Phi
            | Opcode::Parameter
            | Opcode::Exception
            | Opcode::Result
            | Opcode::Unreachable => {}
            Opcode::Call | Opcode::TailCall => self.select_call(value),
            Opcode::InlineAssembly => self.select_assembly(value),
            Opcode::Return => self.select_return(value),
            Opcode::Vendor | Opcode::VendorEffect => {
                let result = (node.ty != Type::VOID).then(|| self.register(value).into());
                self.access_effects |= listing_of(node);
                self.select_vendor(value, result)
            }
            Opcode::ReadRegister | Opcode::WriteRegister => self.select_named_register(value),
            Opcode::Native => {
                let result = self.register(value).into();
                self.select_native(value, result)
            }
            Opcode::SaveRegisters => frame.saves_all_registers = true,
            Opcode::Pin => self.select_pin(value),
            Opcode::Trap | Opcode::DebugTrap if node.flags.contains(Flags::UNMERGEABLE) => {
                self.select_by_pattern(value, None);
                self.add_effects(Effects::UNMERGEABLE);
            }

            Opcode::Load if self.reads_fixed_parameter(node) => {
                let result = self.register(value).into();
                self.select_by_pattern(value, Some(result));
                let load = self
                    .machine
                    .instructions
                    .last_mut()
                    .expect("it was just made");
                load.effects -= Effects::LOADS;
            }
            _ => {
                let result = (node.ty != Type::VOID).then(|| self.register(value).into());
                self.select_by_pattern(value, result);
            }
        }
    }

    /// Computes an operand of the root here, into a new register, if that is the operand's only use
    /// and it is a plain computation. The caller may then amend its last instruction.
    pub fn absorb(&mut self, value: Value) -> Option<Register> {
        let node = self.node(value);
        let is_plain = !node.has_effect()
            && !node.opcode.is_floating()
            && !matches!(
                node.opcode,
                Opcode::Load | Opcode::Phi | Opcode::Parameter | Opcode::Result
            )
            && self.same_register_source(value).is_none();
        if !is_plain || !self.can_absorb(value) || self.buffers.registers[value].is_some() {
            return None;
        }
        let class = self.new_class(node.ty);
        let register = self.temporary(class);
        let outer = self.result;
        match node.opcode {
            Opcode::Native => self.select_native(value, register),
            Opcode::Vendor => self.select_vendor(value, Some(register)),
            _ => self.select_by_pattern(value, Some(register)),
        }
        self.result = outer;
        Some(register)
    }

    /// Whether a load gives a parameter from the stack that no tail call overwrites. It can then be
    /// repeated wherever the value is needed, which saves a spill.
    #[inline]
    fn reads_fixed_parameter(&mut self, load: &Node) -> bool {
        let function = self.function;
        let has_tail_call = || {
            function
                .nodes
                .raw
                .iter()
                .any(|it| it.opcode == Opcode::TailCall)
        };
        load.flags == Flags::INVARIANT
            && self.node(load.pointer()).opcode == Opcode::IncomingAddress
            && self.context.optimize()
            && !*self.has_tail_call.get_or_insert_with(has_tail_call)
    }

    /// A pin is an ordered copy. No pass moves it or sees through it before allocation, which may
    /// then remove it.
    fn select_pin(&mut self, value: Value) {
        let source = self.operand(self.node(value).operand(0));
        let result = self.register(value);
        self.copy(result.into(), source);
        self.add_effects(Effects::ORDERED);
    }

    /// The legalizer leaves only reserved registers, each with its number as the detail.
    fn select_named_register(&mut self, value: Value) {
        let node = self.node(value);
        let named = Register(node.detail.into());
        let (to, from) = match node.opcode {
            Opcode::ReadRegister => (self.register(value).into(), Operand::used(named)),
            _ => (named, self.operand(node.operand(0))),
        };
        self.copy(to, from);
        self.add_effects(Effects::ORDERED);
    }

    /// If an instruction can load one of its operands itself, takes that from the list, changes the
    /// opcode, and gives the parts of the memory operand.
    fn absorb_last_operand(
        &mut self,
        opcode: &mut MachineOpcode,
        operands: &mut Values,
    ) -> Option<[Operand; 4]> {
        let commutes = self.descriptions[usize::from(opcode.0)].commutes && operands.len() == 2;
        let candidates = (0..operands.len()).rev().take(1 + usize::from(commutes));
        for position in candidates {
            if let Some((folded, memory)) =
                (self.patterns.read_from_memory)(self, *opcode, operands[position])
            {
                *opcode = folded;
                operands.remove(position);
                return Some(memory);
            }
        }
        None
    }

    /// Emits the row that a custom lowering has chosen. Its immediate, if it takes one, comes last.
    fn select_native(&mut self, value: Value, result: Register) {
        let node = self.node(value);
        let mut opcode = MachineOpcode(node.detail);
        let mut operands = Values::from_slice(self.function.operands(value));
        let memory = self.absorb_last_operand(&mut opcode, &mut operands);
        let base = self.buffers.stack.len();
        for operand in operands {
            let register = self.operand(operand);
            self.buffers.stack.push(register);
        }
        self.buffers.stack.extend(memory.into_iter().flatten());
        self.buffers
            .stack
            .push(Operand::Immediate(node.data().into()));
        self.result = Some(result);
        self.emit_from_stack(
            opcode,
            self.buffers.stack.len() - base,
            class_of(node.ty),
            Destination::Root,
        );
    }
}

/// The effect that lists the instructions of an access, a fence or a call, if it asks for that.
#[inline]
pub(super) fn listing_of(node: &Node) -> Effects {
    if node.flags.contains(Flags::LISTED) {
        Effects::LISTED
    } else {
        Effects::empty()
    }
}
