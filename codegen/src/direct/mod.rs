//! The pass `fast-isel`: at `-O0`, one walk from a function's nodes to allocated machine code.
//!
//! Unoptimised code says the same few things over and over, so legalizing, matching and allocating
//! each anew is wasted work. The walk spells out a node, with the operands that it may absorb, as a
//! *recipe*. The first time that it meets a recipe, it builds a tiny *sample* function of it, sends
//! that through the real legalizer and selector, and keeps the code as a *template* with *holes*
//! for registers. From then on it only finds registers for the holes, and copies the code. So this
//! pass knows no instruction and no calling convention.
//!
//! - A template depends on nothing but its recipe, the module and the target. So workers share them,
//!   and the code is the same whichever has met a recipe first.
//! - Each value lives in one register, held as a phi of its type would be. No register is live from
//!   one block to the next: a value that crosses blocks is stored where it is defined.
//! - The walk may give up at any point, which its functions say by returning `None`. It has changed
//!   nothing then, and the general passes take the function, and report any error in it.
//!
//! The work is linear in the number of nodes.

mod blocks;
mod digest;
mod instance;
mod library;
mod operands;
mod recipe;
mod registers;
mod sample;
mod scope;
mod survey;
mod template;
mod token;
mod tracking;

use std::sync::Arc;

use rcc_ir::{BlockId, ControlFlow, Function, IndexVec, Location, SlotId, Value};
use rustc_hash::FxHashMap;

use self::library::Roots;
use self::sample::Sampler;
use self::survey::ValueState;
use self::token::{Binding, Token};
use self::tracking::Definition;
use crate::Context;
use crate::machine::{MachineFunction, PoolConstant, Register, RegisterFile, RegisterSet};
use crate::select::{self, Patterns};

pub use self::library::Library;

/// The pass, with what it has learnt of one module.
#[derive(Default)]
pub struct DirectSelection {
    pub library: Arc<Library>,
    sampler: Sampler,
    flow: ControlFlow,
    buffers: Buffers,
    has_unwanted_callees: Option<bool>,
}

#[derive(Default)]
struct Buffers {
    values: IndexVec<Value, ValueState>,
    /// The recipe that is being learnt.
    tokens: Vec<Token>,
    /// A stack, with an entry for each token of each recipe whose code is still to come.
    bindings: Vec<Binding>,
    is_reached: IndexVec<BlockId, bool>,
    /// Where the predecessors of each phi leave its arguments.
    argument_slots: FxHashMap<Value, SlotId>,
    /// The spill slots whose values have died, most recent last.
    free_slots: Vec<SlotId>,
    /// The position of each constant among those of the machine function.
    pool: FxHashMap<PoolConstant, u32>,
    /// Where each value gets its register. It is empty unless a variable has such a value.
    definitions: IndexVec<Value, Option<Definition>>,
}

impl DirectSelection {
    /// Fills the empty `machine` with the allocated code of `function`, unless it gives up.
    pub fn run(
        &mut self,
        function: &mut Function,
        machine: &mut MachineFunction,
        patterns: &'static Patterns,
        context: &Context,
    ) {
        // The calls of those are reported from the IR, where dead ones must have been folded away.
        let has_unwanted_callees = *self
            .has_unwanted_callees
            .get_or_insert_with(|| context.module.has_unwanted_callees());
        if has_unwanted_callees || !scope::includes(function, context) {
            return;
        }
        self.flow.compute_order_of(function);
        let moves_stack = self.buffers.reset(function, &self.flow);
        // Samples have no attributes, so they would lack the probes.
        if moves_stack && context.hardening().probe.is_some() {
            return;
        }
        select::declare(function, machine);
        machine.frame.is_dynamic = moves_stack;
        let mut walk = Walk {
            function,
            machine,
            context: *context,
            patterns,
            flow: &self.flow,
            library: self.library.roots(),
            sampler: &mut self.sampler,
            buffers: std::mem::take(&mut self.buffers),
            keeps_tokens: false,
            file: context.target.registers(),
            usable: registers::usable(context),
            owners: [Value(0); Register::UNITS],
            owned: RegisterSet::EMPTY,
            locked: RegisterSet::EMPTY,
            block: BlockId::ENTRY,
            machine_block: BlockId::ENTRY,
            location: Location::NONE,
            incoming: None,
        };
        let outcome = walk.walk_function();
        self.buffers = walk.buffers;
        if outcome.is_none() {
            return machine.clear();
        }
        select::take_over_tables(function, machine);
        tracking::describe_values(function, machine, &self.buffers.definitions);
    }
}

impl Buffers {
    /// Returns whether the function moves the stack pointer.
    fn reset(&mut self, function: &Function, flow: &ControlFlow) -> bool {
        self.bindings.clear();
        self.is_reached.reset(function.blocks.len(), false);
        self.argument_slots.clear();
        self.free_slots.clear();
        self.pool.clear();
        self.definitions.reset(tracking::table_size(function), None);
        survey::run(function, flow.reverse_postorder(), &mut self.values)
    }
}

struct Walk<'a> {
    function: &'a Function,
    machine: &'a mut MachineFunction,
    context: Context<'a>,
    patterns: &'static Patterns,
    flow: &'a ControlFlow,
    library: &'a Roots,
    sampler: &'a mut Sampler,
    buffers: Buffers,
    /// Whether recipes are written to `Buffers::tokens` too.
    keeps_tokens: bool,
    file: &'static RegisterFile,
    /// The registers that the walk hands out.
    usable: RegisterSet,
    /// The value in each register of `owned`.
    owners: [Value; Register::UNITS],
    owned: RegisterSet,
    /// The registers that hold the inputs and holes of templates whose code is still to come.
    locked: RegisterSet,
    /// The block of the IR that the walk is in.
    block: BlockId,
    /// The block that new instructions go to.
    machine_block: BlockId,
    /// The location that copies, spills, reloads and constants get.
    location: Location,
    /// The slot that stands for the caller's stack arguments, once it is needed.
    incoming: Option<SlotId>,
}
