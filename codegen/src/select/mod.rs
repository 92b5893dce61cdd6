//! Instruction selection: from legal IR to machine SSA.
//!
//! One walk goes backwards over the function, so every user of a value is selected before the value
//! is. A node is emitted only if it has an effect or some user asked for its register; one that its
//! users absorbed, or that is dead, is passed over. Constants and addresses are made afresh for
//! each use. The work is linear in the number of nodes.
//!
//! A pattern may absorb a pure node of the same block that has no other use. It may absorb a load
//! under the same terms, if no effect lies between the load and the pattern's root.

mod address;
mod assembly;
mod blocks;
mod calls;
mod debug;
pub mod guards;
mod matcher;
mod probability;
mod slots;
pub mod table;
mod trace;
mod twins;
mod uses;

use rcc_ir::{
    BlockId, ControlFlow, Function, IndexVec, Location, Node, Opcode, SlotId, Span, Type, Value,
};
use rustc_hash::FxHashMap;

use self::uses::Usage;
use crate::machine::{
    Bank, Class, Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand,
    PoolConstant, Reference, Register, RegisterFile, RegisterSet, Virtual,
};
use crate::target::{CallingConvention, Description, class_of};
use crate::{Context, Error};

pub use self::table::Patterns;

/// The selection pass, with what it reuses from one function to the next.
#[derive(Default)]
pub struct Selection {
    flow: ControlFlow,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    usages: IndexVec<Value, Usage>,
    /// Set once a user has asked for the value.
    registers: IndexVec<Value, Option<Virtual>>,
    is_cold: IndexVec<BlockId, bool>,
    stack: Vec<Operand>,
    pool: FxHashMap<PoolConstant, u32>,
}

impl Selection {
    /// The register of each value of the last function, if it has one.
    pub fn registers(&self) -> &IndexVec<Value, Option<Virtual>> {
        &self.buffers.registers
    }

    pub fn run(
        &mut self,
        function: &mut Function,
        machine: &mut MachineFunction,
        patterns: &'static Patterns,
        context: &Context,
    ) -> Result<(), Error> {
        machine.clear();
        std::mem::swap(&mut machine.debug, &mut function.debug);
        std::mem::swap(&mut machine.exceptions, &mut function.exceptions);
        machine.prefix = function.prefix.take();
        let function = &*function;
        self.flow.compute_order(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        let mut selector = Selector {
            function,
            machine,
            context: *context,
            patterns,
            descriptions: context.target.descriptions(),
            file: context.target.registers(),
            convention: context.convention(&function.signature)?,
            features: context.target.features(),
            buffers: &mut self.buffers,
            block: BlockId::ENTRY,
            span: Span::default(),
            root: Value(0),
            epoch: 0,
            location: Location::NONE,
            access_effects: Effects::empty(),
            result: None,
            incoming: None,
            scratch: None,
            named_by_assembly: RegisterSet::EMPTY,
            clobbered_by_calls: RegisterSet::EMPTY,
            stack_clobbers: None,
            is_traced: trace::is_wanted(),
            error: None,
        };
        selector.select_function(&self.flow);
        selector.describe_values();
        selector.error.map_or(Ok(()), Err)
    }
}

/// The state of selection, which the Rust functions behind patterns are given.
pub struct Selector<'a> {
    pub function: &'a Function,
    pub machine: &'a mut MachineFunction,
    pub context: Context<'a>,
    pub features: u64,
    patterns: &'static Patterns,
    descriptions: &'static [Description],
    file: &'static RegisterFile,
    convention: &'static CallingConvention,
    buffers: &'a mut Buffers,
    block: BlockId,
    /// The nodes of `block`.
    span: Span,
    /// The node being selected, and its epoch, location and added memory effects.
    root: Value,
    epoch: u32,
    location: Location,
    access_effects: Effects,
    result: Option<Register>,
    incoming: Option<SlotId>,
    scratch: Option<SlotId>,
    is_traced: bool,
    /// The physical registers that inline assembly reads or writes.
    named_by_assembly: RegisterSet,
    clobbered_by_calls: RegisterSet,
    /// What inline assembly destroys of the banks that are stacks, once that has been asked.
    stack_clobbers: Option<RegisterSet>,
    error: Option<Error>,
}

/// Whether the 32-bit form of an operation always ends in an instruction that clears the register's
/// upper half. Patterns for these must keep to that, unless `is_upper_half_unused`.
fn clears_upper_half(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        Add | Sub
            | Mul
            | And
            | Or
            | Xor
            | Shl
            | LShr
            | AShr
            | Load
            | ICmp
            | FCmp
            | Select
            | SExtInPlace
    ) || matches!(
        opcode,
        ExtractLane | LaneMask | ByteSwap | RotateLeft | RotateRight | Abs
    )
}

impl<'a> Selector<'a> {
    #[inline]
    pub fn node(&self, value: Value) -> &'a Node {
        &self.function.nodes[value]
    }

    #[inline]
    fn usage(&self, value: Value) -> Usage {
        self.buffers.usages[value]
    }

    /// Whether the node being selected can take over computing `value`, so that it needs no
    /// register.
    #[inline]
    pub fn can_absorb(&self, value: Value) -> bool {
        self.usage(value).count == 1 && (self.span.start..self.span.end).contains(&value.0)
    }

    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.usage(value).count == 1
    }

    /// Whether the block is a short loop by itself, which should have registers to spare for its
    /// constants.
    pub fn is_in_tight_loop(&self) -> bool {
        const MAX_NODES: usize = 96;
        let is_loop = || {
            self.function
                .successors(self.block)
                .iter()
                .any(|edge| edge.target == self.block)
        };
        let calls = |value| self.node(value).opcode == Opcode::Call;
        self.context.optimize()
            && self.span.len() <= MAX_NODES
            && is_loop()
            && !self.function.values(self.block).any(calls)
    }

    /// Whether no user of the node being selected counts on the zeros above its 32 bits.
    pub fn is_upper_half_unused(&self, root: Value) -> bool {
        self.buffers.registers[root]
            .is_some_and(|register| self.machine.classes[register].bytes == 4)
    }

    #[inline]
    fn can_absorb_load(&self, load: Value) -> bool {
        let Usage { count, epoch, .. } = self.usage(load);
        count == 1
            && epoch == self.epoch
            && self.buffers.registers[load].is_none()
            && !self.node(load).has_effect()
    }

    /// The register that the rule being emitted must define.
    pub fn result(&self) -> Register {
        self.result.expect("the root of this rule has a value")
    }

    #[inline]
    pub fn temporary(&mut self, class: Class) -> Register {
        self.machine.classes.push(class).into()
    }

    /// The class of the registers that hold values of type `ty`.
    #[inline]
    fn class_for(&self, ty: Type) -> Class {
        let class = class_of(ty);
        match ty {
            Type::I32 | Type::I64 => class,
            _ => Class {
                bank: self.file.special_bank(ty).unwrap_or(class.bank),
                ..class
            },
        }
    }

    /// The same, for a register that is about to be made.
    #[inline]
    fn new_class(&mut self, ty: Type) -> Class {
        let class = self.class_for(ty);
        if class.bank != Bank::INTEGER {
            self.machine.has_stack_registers |= self.file.bank(class.bank).is_stack;
        }
        class
    }

    /// A use of `value` in a register.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Operand {
        Operand::used(self.register(value))
    }

    #[inline(always)]
    fn register(&mut self, value: Value) -> Virtual {
        self.buffers.registers[value].unwrap_or_else(|| self.first_register(value))
    }

    /// For a value that has none so far, as conversions that need no instruction never have.
    fn first_register(&mut self, mut value: Value) -> Virtual {
        let mut class = self.new_class(self.node(value).ty);
        while let Some(source) = self.same_register_source(value) {
            value = source;
            class.bytes = class.bytes.max(class_of(self.node(value).ty).bytes);
        }
        if let Some(register) = self.buffers.registers[value] {
            let known = &mut self.machine.classes[register].bytes;
            *known = class.bytes.max(*known);
            return register;
        }
        let register = self.machine.classes.push(class);
        match self.node(value).opcode {
            Opcode::Undefined => self.emit(MachineOpcode::UNDEFINED, &[Operand::defined(register)]),
            opcode if opcode.is_floating() => self.select_by_pattern(value, Some(register.into())),
            _ => self.buffers.registers[value] = Some(register),
        }
        register
    }

    /// The operand of a conversion that needs no instruction.
    #[inline]
    pub fn same_register_source(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        let source = node.words[0];
        let is_free = match node.opcode {
            Opcode::Trunc => true,
            Opcode::ZExt => clears_upper_half(self.node(source).opcode),
            Opcode::Bitcast => {
                self.class_for(node.ty).bank == self.class_for(self.node(source).ty).bank
            }
            _ => false,
        };
        is_free.then_some(source)
    }

    /// Emits an instruction whose operands have their roles already.
    pub fn emit(&mut self, opcode: MachineOpcode, operands: &[Operand]) {
        let start = self.machine.operands.len();
        self.machine.operands.extend_from_slice(operands);
        self.finish_instruction(opcode, start);
    }

    /// Emits an instruction that defines a new register of `class` from `inputs`, and returns a use
    /// of it.
    pub fn compute(&mut self, opcode: MachineOpcode, class: Class, inputs: &[Operand]) -> Operand {
        self.buffers.stack.extend_from_slice(inputs);
        let result = self.emit_from_stack(opcode, inputs.len(), class, table::Destination::Stack);
        Operand::used(result.expect("the instruction has a result"))
    }

    pub fn copy(&mut self, to: Register, from: Operand) {
        let effects = self.descriptions[usize::from(MachineOpcode::COPY.0)].effects;
        let copy = self.machine.build(
            MachineOpcode::COPY,
            effects,
            &[Operand::defined(to), from],
            self.location,
        );
        self.machine.instructions.push(copy);
    }

    /// Makes an instruction of the operands from `start` on, with its row's implicit ones.
    #[inline(always)]
    fn finish_instruction(&mut self, opcode: MachineOpcode, start: usize) {
        let description = &self.descriptions[usize::from(opcode.0)];
        let operands = &mut self.machine.operands;
        if !(description.implicit_uses | description.implicit_defs).is_empty() {
            add_implicit_operands(description, operands);
        }
        let mut effects = description.effects;
        if effects.intersects(Effects::LOADS | Effects::STORES) && !effects.contains(Effects::CALL)
        {
            let reads_constant =
                !effects.contains(Effects::STORES) && operands[start..].iter().any(is_read_only);
            effects = if reads_constant {
                effects - Effects::LOADS
            } else {
                effects | self.access_effects
            };
        }
        self.machine.frame.has_calls |= effects.contains(Effects::CALL);
        let operands = Span::new(start, operands.len());
        self.machine.instructions.push(Instruction {
            opcode,
            effects,
            operands,
            location: self.location,
        });
    }

    #[inline(always)]
    fn select_node(&mut self, value: Value) {
        let node = self.node(value);
        if self.usage(value).kinds.contains(uses::UseKinds::AS_TWIN) {
            return;
        }
        (self.root, self.epoch) = (value, self.usage(value).epoch);
        let is_ordered =
            node.is_ordered() && node.has_effect() && node.opcode != Opcode::VendorEffect;
        self.access_effects = if is_ordered {
            Effects::ORDERED
        } else {
            Effects::empty()
        };
        let frame = &mut self.machine.frame;
        frame.is_dynamic |= node.opcode == Opcode::StackRestore;
        frame.has_frame_pointer |= node.opcode == Opcode::FrameAddress;
        match node.opcode {
            Opcode::Phi
            | Opcode::Parameter
            | Opcode::Exception
            | Opcode::Result
            | Opcode::Unreachable => {}
            Opcode::Call | Opcode::TailCall => self.select_call(value),
            Opcode::InlineAssembly => self.select_assembly(value),
            Opcode::Return => self.select_return(value),
            Opcode::Vendor | Opcode::VendorEffect => self.select_vendor(value),
            Opcode::Native => self.select_native(value),
            Opcode::SaveRegisters => frame.saves_all_registers = true,
            Opcode::Pin => self.select_pin(value),
            Opcode::Trap | Opcode::DebugTrap if node.flags.contains(rcc_ir::Flags::UNMERGEABLE) => {
                self.select_by_pattern(value, None);
                self.add_effects(Effects::UNMERGEABLE);
            }
            Opcode::Load | Opcode::Store if self.select_slot_access(value) => {}
            _ => {
                let result = (node.ty != Type::VOID).then(|| self.register(value).into());
                self.select_by_pattern(value, result);
            }
        }
    }

    /// No pass moves the copy or sees through it before allocation, which may then remove it.
    fn select_pin(&mut self, value: Value) {
        let source = self.operand(self.node(value).words[0]);
        let result = self.register(value);
        self.copy(result.into(), source);
        self.add_effects(Effects::ORDERED);
    }

    /// Changes the instruction that has just been emitted.
    fn add_effects(&mut self, effects: Effects) {
        self.machine
            .instructions
            .last_mut()
            .expect("it was just made")
            .effects |= effects;
    }

    fn select_native(&mut self, value: Value) {
        let node = self.node(value);
        let opcode = MachineOpcode(node.detail);
        let base = self.buffers.stack.len();
        for &operand in self.function.operands(value) {
            let register = self.operand(operand);
            self.buffers.stack.push(register);
        }
        self.buffers
            .stack
            .push(Operand::Immediate(node.data().into()));
        self.result = Some(self.register(value).into());
        self.emit_from_stack(
            opcode,
            self.buffers.stack.len() - base,
            class_of(node.ty),
            table::Destination::Root,
        );
    }

    pub fn fail(&mut self, message: String) {
        self.error.get_or_insert(Error(message));
    }
}

#[inline(never)]
fn add_implicit_operands(description: &Description, operands: &mut Vec<Operand>) {
    operands.extend(description.implicit_uses.iter().map(Operand::used));
    operands.extend(description.implicit_defs.iter().map(Operand::defined));
}

fn is_read_only(operand: &Operand) -> bool {
    matches!(
        operand,
        Operand::Address {
            reference: Reference::Constant(_),
            ..
        } | Operand::Address {
            modifier: Modifier::Got | Modifier::GotThreadOffset,
            ..
        }
    )
}
