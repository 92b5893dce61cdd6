//! Legalization: a builder that takes nodes of any type and operation, and adds only nodes that
//! patterns can select.
//!
//! [`Legalizer::emit`] legalizes a node's types (`types/`), simplifies it (`rcc_optimizer`), and
//! applies its operation's action (`operations/`). Each of these steps makes its new nodes through
//! `emit` too, so an expansion is written once, for any type, and no fixed point has to be sought.
//! The recursion follows the tables and the shape of types, never the depth of the input.
//!
//! A value of an illegal type is a `Parts` node (or a constant) that names the legal values holding
//! it. No legal node has such an operand, so selection never sees them.
//!
//! The work is linear in the size of the result, which `would_outgrow` bounds.

mod addresses;
mod control;
mod interfaces;
mod lanes;
mod masked;
mod operations;
mod reloads;
mod scalable;
mod stack;
mod types;
mod vendor;

use rcc_ir::{Builder, Flags, Function, IndexVec, Inserter, Node, Opcode, SlotId, Type, Value};
use rcc_optimizer::{Simplifier, Simplify};
use rustc_hash::FxHashMap;

pub use self::interfaces::costs;
pub use self::scalable::Addresses;
pub use self::stack::moves_stack;
use crate::target::{Action, Actions};
use crate::{Context, Error};

/// A function may grow to this many nodes, and `MOST_GROWTH` more for each that it had.
const MOST_NODES: usize = if cfg!(fuzzing) { 1 << 15 } else { 1 << 21 };
const MOST_GROWTH: usize = 64;

/// Calls the routine of the run-time library that has this name, result type and arguments.
pub type RuntimeCall = fn(&mut Legalizer, &'static str, Type, &[Value]) -> Value;

pub struct Legalizer<'a> {
    /// Holds the function that is being made.
    simplifier: &'a mut Simplifier,
    pub context: Context<'a>,
    pub actions: &'a Actions,
    /// Calling conventions are built on the legalizer, so it is given its way to call.
    runtime_call: RuntimeCall,
    stack: stack::StackState<'a>,
    /// For vectors of 16-bit floats that were taken apart from one of integers: that vector.
    soft_origins: FxHashMap<Value, Value>,
    reloads: Vec<reloads::Reload>,
    /// See `relocate_slots`.
    relocated_slots: Option<(Value, IndexVec<SlotId, Option<i64>>)>,
    most_nodes: usize,
    error: Option<Error>,
}

impl<'a> Legalizer<'a> {
    /// `simplifier` must have started a copy of `input`.
    pub fn new(
        input: &'a Function,
        simplifier: &'a mut Simplifier,
        context: Context<'a>,
        runtime_call: RuntimeCall,
    ) -> Self {
        addresses::make_room_for_alignment(simplifier.function_mut());
        Self {
            simplifier,
            context,
            actions: context.target.actions(),
            runtime_call,
            stack: stack::StackState::new(input),
            soft_origins: FxHashMap::default(),
            reloads: Vec::new(),
            relocated_slots: None,
            most_nodes: MOST_NODES + MOST_GROWTH * input.nodes.len(),
            error: None,
        }
    }

    /// Gives the first error, if there has been one.
    pub fn finish(self) -> Result<(), Error> {
        self.error.map_or(Ok(()), Err)
    }

    #[inline]
    pub fn is_optimizing(&self) -> bool {
        self.simplifier.is_optimizing()
    }

    /// Calls a routine of the run-time library, with the C convention.
    pub fn call_runtime(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value {
        (self.runtime_call)(self, name, ty, arguments)
    }

    /// Records the first error, and gives a value with which the work can go on.
    pub fn fail(&mut self, ty: Type, message: impl Into<String>) -> Value {
        self.error.get_or_insert(Error(message.into()));
        self.undefined(ty)
    }

    /// Gives the flag `LISTED` to the nodes from `start` on whose opcode `is_wanted`.
    #[cold]
    pub fn list_effects_from(&mut self, start: Value, is_wanted: fn(Opcode) -> bool) {
        let nodes = &mut self.function_mut().nodes.raw[start.0 as usize..];
        for node in nodes.iter_mut().filter(|node| is_wanted(node.opcode)) {
            node.flags |= Flags::LISTED;
        }
    }

    /// Adds a node whose types are legal.
    #[inline]
    fn emit_legal(&mut self, mut node: Node) -> Value {
        if let Some(simpler) = self.canonicalize(&mut node) {
            return simpler;
        }
        let is_compare = matches!(node.opcode, Opcode::ICmp | Opcode::FCmp);
        match self.actions.operation(node.opcode, self.action_type(&node)) {
            Action::Legal if !is_compare => self.append(node),
            action if node.ty.is_vector() => self.legalize_on_vector(node, action),
            action => self.legalize_operation(node, action),
        }
    }

    /// A target's own instructions hide what is known about the lanes, so the result is told.
    fn legalize_on_vector(&mut self, node: Node, action: Action) -> Value {
        let first_new = self.cursor().next_value();
        let result = self.legalize_operation(node, action);
        if result >= first_new && !self.node(result).opcode.is_floating() {
            self.simplifier.inherit(result, &node);
        }
        result
    }

    /// Returns what replaces `node`, or else leaves it in the form that targets expect.
    #[inline]
    fn canonicalize(&mut self, node: &mut Node) -> Option<Value> {
        match node.opcode {
            Opcode::Load | Opcode::Store
                if node.is_atomic() && self.action_type(node).word_bits().is_none() =>
            {
                Some(self.atomic_access_as_integer(*node))
            }
            Opcode::Load | Opcode::Store
                if self.actions.needs_alignment
                    && let Some(split) = self.split_misaligned(*node) =>
            {
                Some(split)
            }
            Opcode::BuildVector => self.simplify_build(node),
            Opcode::Splat => self.simplify_splat(node),
            Opcode::ExtractLane => self.simplify_extract(node),
            Opcode::InsertLane => self.simplify_insert(node),
            Opcode::Shuffle => self.simplify_shuffle(node),
            _ => self.simplify(node),
        }
    }

    /// Whether the result and all operands of `node` have types that `accepts` accepts.
    #[inline]
    fn has_types(&self, node: &Node, accepts: impl Fn(&Actions, Type) -> bool) -> bool {
        let mut operands = self.operands(node).iter();
        accepts(self.actions, node.ty) && operands.all(|&it| accepts(self.actions, self.ty(it)))
    }

    /// The type under which the action tables list `node`.
    #[inline(always)]
    fn action_type(&self, node: &Node) -> Type {
        use Opcode::*;
        match node.opcode {
            ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
            | UMulOverflows | SMulOverflows | CarryOut | CompareWithBorrow | Store | Reduce
            | LaneMask | ExtractLane | FpToSi | FpToUi | FpToSiSat | FpToUiSat | FpToSiRounded => {
                self.ty(node.operand(0))
            }
            Math => self.ty(self.operands(node)[0]),
            _ => node.ty,
        }
    }

    /// The target's own way of doing `node`, if it has one.
    fn lower_custom(&mut self, node: Node) -> Option<Value> {
        self.context.target.lower_custom(self, node)
    }

    /// Whether `more` nodes would be too many. A few operations on huge types could otherwise take
    /// all memory.
    #[inline]
    fn would_outgrow(&self, more: usize) -> bool {
        self.function().nodes.len() + more > self.most_nodes
    }

    #[cold]
    fn outgrown(&mut self, ty: Type) -> Value {
        let message = "its wide integers or long vectors would take too many instructions";
        self.fail(ty, message)
    }

    #[cold]
    fn unsupported(&mut self, node: Node) -> Value {
        if node.opcode == Opcode::VScale {
            return self.refuse_scalable(node.ty);
        }
        let ty = self.action_type(&node);
        let message = format!("{:?} of {ty} is not supported on this target", node.opcode);
        self.fail(node.ty, message)
    }
}
