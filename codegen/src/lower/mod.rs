//! The pass `legalize`: one forward sweep that rewrites a function so that patterns can select
//! every node.
//!
//! A [`Rewriter`] copies the function into a [`Legalizer`], which legalizes and simplifies each
//! node as it comes. This module drives the copy, and treats what needs more than one node to see:
//!
//! - parameters, calls and returns, which go to ABI lowering (`calls.rs`);
//! - switches (`switch/`) and inline assembly (`assembly/`);
//! - idioms, which must be recognised before their types are taken apart (`idioms/`);
//! - thread-local variables (`thread_locals.rs`);
//! - stack guards and profiler calls (`hardening.rs`), and the safe stack (`safe_stack.rs`).

mod assembly;
mod calls;
mod hardening;
mod idioms;
mod safe_stack;
mod switch;
mod thread_locals;

use rcc_ir::{
    BlockId, Builder, ControlFlow, Edge, EdgeKind, Flags, Function, Inserter, Node, Opcode,
    Rewriter, Value, ValueMap,
};
use rcc_optimizer::Simplifier;
use smallvec::SmallVec;

use self::hardening::Hardening;
use self::idioms::{Idioms, ThreeWay};
use self::thread_locals::ThreadLocals;
use crate::abi::{self, FunctionAbi};
use crate::legalize::{self, Legalizer};
use crate::{Context, Error};

pub use self::hardening::has_stack_guard;

type LegalRewriter<'a> = Rewriter<'a, Legalizer<'a>>;

/// The pass, with what it reuses from one function to the next.
#[derive(Default)]
pub struct Legalization {
    flow: ControlFlow,
    simplifier: Simplifier,
    map: ValueMap,
    idioms: Idioms,
}

impl Legalization {
    pub fn run(&mut self, function: &mut Function, context: &Context) -> Result<(), Error> {
        self.flow.compute_order_of(function);
        self.idioms.clear();
        let costs = legalize::costs(context.target.actions());
        self.simplifier
            .start_copy_of(function, costs, context.optimize());

        let input = &*function;
        let mut legalizer =
            Legalizer::new(input, &mut self.simplifier, *context, abi::call_runtime);
        let mut abi = FunctionAbi::receive(&mut legalizer, input);
        let mut sweep = Sweep {
            hardening: Hardening::enter_function(&mut legalizer, input, &mut abi),
            abi,
            thread_locals: ThreadLocals::default(),

            rewriter: Rewriter::new(input, legalizer, &mut self.map),
            idioms: &mut self.idioms,
        };
        for &block in self.flow.reverse_postorder() {
            sweep.copy_block(block);
        }
        sweep.hardening.finish(&mut sweep.rewriter.output);
        let outcome = sweep.rewriter.finish().finish();
        std::mem::swap(function, self.simplifier.function_mut());
        outcome
    }
}

struct Sweep<'a> {
    rewriter: LegalRewriter<'a>,
    abi: FunctionAbi<'a>,
    hardening: Hardening,
    thread_locals: ThreadLocals,
    idioms: &'a mut Idioms,
}

impl Sweep<'_> {
    fn copy_block(&mut self, block: BlockId) {
        // The entry block has been begun with the parameters.
        if block != BlockId::ENTRY {
            self.rewriter.begin_block(block);
            self.hardening.begin_block(&mut self.rewriter.output, block);
        }
        for (value, node) in self.rewriter.input.nodes_of(block) {
            self.rewriter.locate_at(value);
            let copy = match node.opcode {
                opcode if opcode.is_floating() => continue,
                // These are defined with their block, or with their call.
                Opcode::Phi | Opcode::Result => continue,
                Opcode::Call if self.copy_call(block, value).ends_block() => return,
                Opcode::Call => continue,
                opcode if opcode.is_terminator() => return self.copy_terminator(block, node),
                _ => self.copy_node(block, value, node),
            };
            self.rewriter.define(value, copy);
        }
    }

    #[inline(always)]
    fn copy_node(&mut self, block: BlockId, value: Value, node: &Node) -> Value {
        use Opcode::*;
        let rewriter = &mut self.rewriter;
        let is_optimizing = rewriter.output.is_optimizing();
        match node.opcode {
            Load | Store | AtomicUpdate | CompareExchange if node.is_atomic() => {
                self.copy_atomic(node)
            }
            Parameter => self.abi.parameters[node.position()],
            Exception | SaveRegisters => rewriter.append(*node),
            ThreadLocalAddress => {
                let input = rewriter.input;
                self.thread_locals.address(
                    &mut rewriter.output,
                    input,
                    block,
                    input.nodes[node.operand(0)],
                )
            }
            DynamicAlloca | StackSave | StackRestore
                if let Some(stack) = &self.hardening.safe_stack =>
            {
                let node = rewriter.translate(*node);
                stack.apply(&mut rewriter.output, node)
            }
            MaskedLoad | MaskedStore
                if is_optimizing
                    && let Some(better) = self.idioms.rewrite_masked(rewriter, value) =>
            {
                better
            }
            InlineAssembly | Vendor | VendorEffect | MaskedLoad | MaskedStore | Pin | VaStart
            | VaArgument | VaCopy => self.copy_special(value, node),
            _ if is_optimizing
                && let Some(better) = self.idioms.rewrite(rewriter, block, value) =>
            {
                better
            }
            _ => rewriter.copy_node(*node),
        }
    }

    fn copy_atomic(&mut self, node: &Node) -> Value {
        let node = self.rewriter.translate(*node);
        let legalizer = &mut self.rewriter.output;
        let start = legalizer.cursor().next_value();
        let result = legalizer.emit_atomic(node);
        if node.flags.contains(Flags::LISTED) {
            use Opcode::*;
            legalizer.list_effects_from(start, |it| {
                matches!(it, AtomicUpdate | CompareExchange | VendorEffect | Call)
            });
        }
        result
    }

    /// Copies a node that `Legalizer::emit` does not take.
    fn copy_special(&mut self, value: Value, node: &Node) -> Value {
        use Opcode::*;
        let rewriter = &mut self.rewriter;
        let input = rewriter.input;
        let results = match node.opcode {
            InlineAssembly => assembly::copy(rewriter, value),
            Vendor | VendorEffect => {
                let operands = rewriter.all_mapped(input.operands(value));
                rewriter.output.vendor_form(node.detail, &operands)
            }
            _ => {
                let node = rewriter.translate(*node);
                let legalizer = &mut rewriter.output;
                return match node.opcode {
                    MaskedLoad | MaskedStore => legalizer.emit_masked(node),
                    Pin => legalizer.pin(node.operand(0)),
                    VaStart => self.abi.va_start(legalizer, node.operand(0)),
                    VaArgument => self.abi.va_argument(legalizer, node.ty, node.operand(0)),
                    _ => self.abi.va_copy(legalizer, node.operands()),
                };
            }
        };
        // An intrinsic with one result defines it itself. Any other producer is void.
        rewriter.define_results(value, &results);
        results.first().copied().unwrap_or_default()
    }

    fn copy_terminator(&mut self, block: BlockId, node: &Node) {
        let rewriter = &mut self.rewriter;
        let input = rewriter.input;
        // An unwind edge has gone with its call.
        let mut edges = SmallVec::<[Edge; 2]>::new();
        for &edge in input.successors(block) {
            if edge.kind != EdgeKind::Unwind {
                edges.push(rewriter.copy_edge(edge));
            }
        }
        match node.opcode {
            Opcode::Jump => rewriter.jump(edges[0]),
            Opcode::Branch => {
                let condition = rewriter.mapped(node.operand(0));
                let legalizer = &mut rewriter.output;
                if legalizer.is_optimizing() && !node.flags.contains(Flags::UNPREDICTABLE) {
                    legalizer.branch_short_circuit(condition, [edges[0], edges[1]]);
                } else {
                    legalizer.branch(condition, [edges[0], edges[1]]);
                }
            }
            Opcode::Return => {
                let values = rewriter.all_mapped(input.operands_of(node));
                self.hardening.leave_function(&mut rewriter.output);
                self.abi.return_values(&mut rewriter.output, &values);
            }
            Opcode::Switch
                if rewriter.output.is_optimizing()
                    && let Some(order) = ThreeWay::of(input, node.operand(0)) =>
            {
                order.switch(rewriter, node, &edges)
            }
            Opcode::Switch => switch::lower(rewriter, node, &edges),
            _ => {
                let node = rewriter.translate(*node);
                rewriter.end_block(node, &edges);
            }
        }
    }
}
