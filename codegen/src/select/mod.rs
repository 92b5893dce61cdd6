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
mod emit;
mod frame;
pub mod guards;
mod matcher;
mod nodes;
mod probability;
mod registers;

pub mod table;
mod trace;
mod twins;
mod uses;

use std::cell::RefCell;

use rcc_ir::{
    BlockId, ControlFlow, Function, IndexVec, Location, Node, Opcode, SlotId, Span, Value,
};
use rustc_hash::FxHashMap;

use self::twins::TwinIndex;
use self::uses::Usage;
use crate::machine::{
    Effects, MachineFunction, Operand, PoolConstant, Register, RegisterFile, RegisterSet, Virtual,
};
use crate::target::{CallingConvention, Description};
use crate::{Context, Error};

pub(crate) use self::blocks::{declare, take_over_tables};
pub use self::table::Patterns;
pub(crate) use self::trace::is_wanted as is_traced;

/// A block with more nodes than this is no tight loop.
const MAX_TIGHT_LOOP: usize = 96;

/// The selection pass, with what it reuses from one function to the next.
#[derive(Default)]
pub struct Selection {
    flow: ControlFlow,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    usages: IndexVec<Value, Usage>,
    /// A value has an entry once a user has asked for its register.
    registers: IndexVec<Value, Option<Virtual>>,
    is_cold: IndexVec<BlockId, bool>,
    /// Guards fill this when they first need it, though they cannot change the selector.
    twins: RefCell<TwinIndex>,
    /// The operands that the actions of a rule pass to each other.
    stack: Vec<Operand>,
    /// The position of each constant among those of the machine function.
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
        declare(function, machine);
        take_over_tables(function, machine);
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
            guards: context.target.branch_guards(),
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
            has_tail_call: None,
            has_scalable_values: None,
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
    pub features: rcc_ir::Features,
    guards: crate::target::BranchGuards,
    patterns: &'static Patterns,
    descriptions: &'static [Description],
    file: &'static RegisterFile,
    convention: &'static CallingConvention,
    buffers: &'a mut Buffers,
    block: BlockId,
    /// The nodes of `block`.
    span: Span,
    /// The node being selected.
    root: Value,
    /// The root's [`Usage::epoch`].
    epoch: u32,
    /// The location that new instructions get.
    location: Location,
    /// The effects that the root adds to the instructions which access memory for it.
    access_effects: Effects,
    /// The register that the rule being emitted must define.
    result: Option<Register>,
    /// The slot that stands for the caller's stack arguments, once it is needed.
    incoming: Option<SlotId>,
    /// The slot of [`Self::scratch_slot`], once it is needed.
    scratch: Option<SlotId>,
    /// Whether the function makes a tail call, once that has been asked.
    has_tail_call: Option<bool>,
    has_scalable_values: Option<bool>,
    is_traced: bool,
    /// The physical registers that inline assembly reads or writes.
    named_by_assembly: RegisterSet,
    clobbered_by_calls: RegisterSet,
    /// What inline assembly destroys of the banks that are stacks, once that has been asked.
    stack_clobbers: Option<RegisterSet>,
    error: Option<Error>,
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
        let is_loop = || {
            self.function
                .successors(self.block)
                .iter()
                .any(|edge| edge.target == self.block)
        };
        let calls = |value| self.node(value).opcode == Opcode::Call;
        self.context.optimize()
            && self.span.len() <= MAX_TIGHT_LOOP
            && is_loop()
            && !self.function.values(self.block).any(calls)
    }

    /// Whether no user of the node being selected counts on the zeros above its 32 bits.
    pub fn is_upper_half_unused(&self, root: Value) -> bool {
        self.buffers.registers[root]
            .is_some_and(|register| self.machine.classes[register].bytes == 4)
    }

    /// Whether the node being selected can do `load` itself, as a memory operand.
    #[inline]
    pub fn can_absorb_load(&self, load: Value) -> bool {
        self.has_one_use(load) && self.can_repeat_load(load)
    }

    /// Whether `load` would give the same at the root, and no later node needs it in a register.
    #[inline]
    fn can_repeat_load(&self, load: Value) -> bool {
        self.usage(load).epoch == self.epoch
            && self.buffers.registers[load].is_none()
            && !self.node(load).has_effect()
    }

    /// Keeps the first error. Selection goes on, but its code is dropped.
    pub fn fail(&mut self, message: String) {
        self.error.get_or_insert(Error(message));
    }
}
