//! Puts a body in the place of a call.
//!
//! The body is appended to the caller, whose own nodes stay where they are: the call becomes a jump
//! to the body, and the rest of its block becomes the block to which the body returns, with the
//! call's results for phis. So the time is linear in the size of the body.

use rcc_ir::{
    Access, AccessTags, Block, BlockId, Builder, CallSite, Clause, Cursor, DebugRecord,
    Destination, Edge, Extension, Function, IndexVec, Inserter, LandingPad, LifetimeMark, Node,
    Opcode, Passing, Rewriter, Signature, Slot, SlotId, Span, Tail, Type, Types, Value, ValueMap,
    Values,
};
use smallvec::SmallVec;

use super::pads;
use super::scopes::Scopes;
use crate::copy::Marks;
use crate::hints;
use crate::program::Body;

#[derive(Default)]
pub struct Splicer {
    /// Holds the caller.
    pub cursor: Cursor,
    map: ValueMap,
    /// The caller's name for each block of the body.
    blocks: IndexVec<BlockId, BlockId>,
    scopes: Scopes,
    /// The pads that a body now jumps into, and which must therefore be opened.
    pub entered_pads: Vec<BlockId>,
}

/// The caller, as the place to which the callee's floating nodes are copied.
struct Host<'a> {
    cursor: &'a mut Cursor,
    first_slot: SlotId,
}

impl Inserter for Host<'_> {
    fn cursor(&self) -> &Cursor {
        self.cursor
    }

    fn cursor_mut(&mut self) -> &mut Cursor {
        self.cursor
    }

    fn append(&mut self, node: Node) -> Value {
        self.cursor.push(node)
    }

    fn emit(&mut self, node: Node) -> Value {
        self.cursor.push(node)
    }
}

impl Destination for Host<'_> {
    fn copy_floating(&mut self, node: Node, callee: &Function) -> Value {
        let node = self.relocate(node, callee);
        self.append(node)
    }
}

impl Host<'_> {
    /// Copies what a node has in the callee's tables to the caller's.
    fn relocate(&mut self, node: Node, callee: &Function) -> Node {
        use Opcode::*;
        let caller = &mut self.cursor.function;
        match node.opcode {
            SlotAddress => node.with_data(self.first_slot.0 + node.data()),
            Load | Store => {
                let ty = callee.hints.tags_of(&node).ty;
                caller.hints.tagged(
                    node,
                    AccessTags {
                        ty,
                        ..AccessTags::default()
                    },
                )
            }
            WideConstant => {
                let limbs = callee.limbs[node.span().range()].iter().copied();
                node.with_span(Span::append(&mut caller.limbs, limbs))
            }
            RuntimeAddress | Math | ReadRegister | WriteRegister => {
                node.with_data(caller.runtime_name(callee.name_in(&node)))
            }
            Shuffle => {
                let mask = callee.mask(&node).iter().copied();
                node.with_data(Span::append(&mut caller.masks, mask).start)
            }
            Switch => {
                let cases = callee.cases[node.cases().range()].iter().copied();
                let cases = Span::append(&mut caller.cases, cases);
                Node::switch(Switch, node.operand(0), cases).with_flags(node.flags)
            }
            InlineAssembly => {
                caller.assembly.push(callee.statement(&node).clone());
                node.with_data(caller.assembly.len() as u32 - 1)
            }
            Call => {
                let site = callee.calls[node.call_site()];
                let mut copy = |span: Span| {
                    Span::append(
                        &mut caller.abi_values,
                        callee.abi_values[span.range()].iter().copied(),
                    )
                };
                let signature = Signature {
                    results: copy(site.signature.results),
                    parameters: copy(site.signature.parameters),
                    ..site.signature
                };
                // Its arguments may now point into the frame.
                let tail = Tail::No;
                node.with_data(
                    caller
                        .calls
                        .push(CallSite {
                            signature,
                            tail,
                            ..site
                        })
                        .0,
                )
            }
            _ => node,
        }
    }
}

/// What is known of the call that is replaced.
struct Site {
    arguments: Values,
    /// The position of each result that the caller takes.
    results: SmallVec<[usize; 2]>,
    /// The block to which the body returns.
    onward: BlockId,
    /// For an invoke, its unwind edge and what its pad catches.
    unwind: Option<(Edge, Vec<Clause>)>,
    never_unwinds: bool,
}

impl Splicer {
    /// `block` keeps the nodes that precede `call`. The marks of the caller need sorting afterwards.
    pub fn splice(&mut self, block: BlockId, call: Value, body: &Body, keeps_variables: bool) {
        let callee = &body.function;
        self.blocks.reset(callee.blocks.len(), BlockId::ENTRY);
        for (id, _) in callee.blocks.iter().filter(|(_, it)| !it.is_removed()) {
            self.blocks[id] = self.cursor.new_block();
        }
        let caller = &mut self.cursor.function;
        let site = cut_at(caller, block, call, self.blocks[BlockId::ENTRY]);
        (self.scopes).start(
            &mut caller.debug,
            callee,
            caller.locations[call],
            keeps_variables,
        );
        pads::adopt_types(&mut caller.exceptions, &callee.exceptions);
        let first_slot = SlotId(caller.slots.len() as u32);
        caller.slots.raw.extend(&callee.slots.raw);
        caller.hints.forbids_unrolling |= callee.hints.forbids_unrolling;
        self.cursor.location = self.cursor.function.locations[call];
        let host = Host {
            cursor: &mut self.cursor,
            first_slot,
        };
        let mut graft = Graft {
            rewriter: Rewriter::new(callee, host, &mut self.map),
            site: &site,
            blocks: &self.blocks,
            scopes: &mut self.scopes,
            entered_pads: &mut self.entered_pads,
        };
        for &block in &body.order {
            graft.copy_block(block);
        }
        graft.finish(Value(call.0 + 1));
    }
}

/// Splits `block` after `call`, which becomes a jump to `entry`.
fn cut_at(caller: &mut Function, block: BlockId, call: Value, entry: BlockId) -> Site {
    let node = caller.nodes[call];
    let stated = caller.calls[node.call_site()];
    let results: Values = caller.results(call).collect();
    let positions = results
        .iter()
        .map(|&it| caller.nodes[it].position())
        .collect();
    let Block {
        nodes, mut edges, ..
    } = caller.blocks[block];
    let unwind = caller
        .unwind_edge(block)
        .filter(|_| stated.is_invoke)
        .map(|&edge| {
            let pad = caller
                .exceptions
                .pad_at(edge.target)
                .expect("an invoke unwinds to a pad");
            (edge, caller.exceptions.pads[pad].clauses.clone())
        });
    edges.end -= u32::from(unwind.is_some());
    for &result in &results {
        pads::become_phi(caller, result);
    }
    let rest = Block {
        nodes: Span {
            start: call.0 + 1,
            ..nodes
        },
        phis: Span::append(&mut caller.lists, results),
        edges,
        label: None,
    };
    caller.nodes[call] = Node::new(Opcode::Jump, Type::VOID, []);
    caller.blocks[block].nodes.end = call.0 + 1;
    caller.blocks[block].edges = Span::append(&mut caller.edges, [Edge::to(entry)]);
    Site {
        arguments: caller.operands_of(&node)[1..].into(),
        results: positions,
        onward: caller.blocks.push(rest),
        unwind,
        never_unwinds: stated.never_unwinds,
    }
}

struct Graft<'a> {
    rewriter: Rewriter<'a, Host<'a>>,
    site: &'a Site,
    blocks: &'a IndexVec<BlockId, BlockId>,
    scopes: &'a mut Scopes,
    entered_pads: &'a mut Vec<BlockId>,
}

impl Graft<'_> {
    fn copy_block(&mut self, block: BlockId) {
        let callee = self.rewriter.input;
        self.begin_block(block);
        let mut marks = Marks::of(callee, block);
        for (value, node) in callee.nodes_of(block) {
            self.copy_marks(marks.take_before(value));
            let debug = &mut self.rewriter.output.cursor.function.debug;
            let location = self
                .scopes
                .location(debug, &callee.debug, callee.locations[value]);
            self.rewriter.cursor_mut().location = location;
            match node.opcode {
                opcode if opcode.is_floating() => {}
                Opcode::Phi | Opcode::Result => {}
                Opcode::Parameter => self.receive(value, node.position()),
                Opcode::Return => self.leave(node),
                Opcode::Call if self.forward_resume(node) => return,
                opcode if opcode.is_terminator() => self.end_block(block, node),
                _ => self.copy_with_results(value),
            }
        }
    }

    fn begin_block(&mut self, block: BlockId) {
        let callee = self.rewriter.input;
        self.rewriter.enter(self.blocks[block]);
        let phis = callee.list(callee.blocks[block].phis);
        let types: Types = phis.iter().map(|&phi| callee.ty(phi)).collect();
        for (&phi, copy) in phis.iter().zip(self.rewriter.append_phis(&types)) {
            self.rewriter.define(phi, copy);
        }
        if block == BlockId::ENTRY {
            self.start_lifetimes();
        }
        if let Some(pad) = callee.exceptions.pad_at(block) {
            let around = self.site.unwind.as_ref().map_or(&[][..], |it| &it.1);
            let outer = &mut self.rewriter.function_mut().exceptions;
            let own = &callee.exceptions.pads[pad].clauses;
            let clauses = pads::clauses(outer, &callee.exceptions, own, around);
            let block = self.blocks[block];
            let place = outer.pads.partition_point(|it| it.block < block);
            outer.pads.insert(place, LandingPad { block, clauses });
        }
    }

    /// A slot that has no marks of its own lives as long as the call.
    fn start_lifetimes(&mut self) {
        let callee = self.rewriter.input;
        let mut is_marked = IndexVec::from(vec![false; callee.slots.len()]);
        for slot in callee
            .lifetimes
            .iter()
            .filter(|it| it.is_start)
            .filter_map(|it| it.slot)
        {
            is_marked[slot] = true;
        }
        for slot in callee.slots.indices().filter(|&slot| !is_marked[slot]) {
            self.mark_lifetime(Some(slot), true);
        }
    }

    fn mark_lifetime(&mut self, slot: Option<SlotId>, is_start: bool) {
        let Host { cursor, first_slot } = &mut self.rewriter.output;
        let mark = LifetimeMark {
            position: cursor.next_value(),
            slot: slot.map(|slot| SlotId(first_slot.0 + slot.0)),
            is_start,
        };
        cursor.function.lifetimes.push(mark);
    }

    fn copy_marks(&mut self, marks: Marks) {
        for mark in marks.lifetimes {
            self.mark_lifetime(mark.slot, mark.is_start);
        }
        let before = self.rewriter.cursor().next_value();
        let inner = &self.rewriter.input.debug;
        for &record in marks.records {
            let debug = &mut self.rewriter.function_mut().debug;
            self.scopes
                .add_record(debug, inner, DebugRecord { before, ..record });
        }
    }

    fn receive(&mut self, parameter: Value, position: usize) {
        let callee = self.rewriter.input;
        let declared = callee.abi_values[callee.signature.parameters.range()][position];
        let mut value = self.site.arguments[position];
        if let Passing::Copied(bytes) = declared.passing {
            let slot = self
                .rewriter
                .function_mut()
                .slots
                .push(Slot::new(bytes.max(1).into(), declared.alignment.max(1)));
            let copy = self
                .rewriter
                .append(Node::address(Opcode::SlotAddress, slot.0, 0));
            let operands = [copy, value, self.rewriter.constant(Type::I64, bytes.into())];
            let node = Node::new(Opcode::MemCopy, Type::VOID, operands);
            self.rewriter.append(node.with_access(Access::aligned(1)));
            value = copy;
        }
        hints::pass_on_promise(&mut self.rewriter, &callee.nodes[parameter], value);
        self.rewriter.define(parameter, value);
    }

    fn leave(&mut self, node: &Node) {
        let returned = self.rewriter.input.operands_of(node);
        let taken: Values = self.site.results.iter().map(|&at| returned[at]).collect();
        let arguments = self.rewriter.all_mapped(&taken);
        let arguments = self.rewriter.list_of(&arguments);
        self.rewriter
            .jump(Edge::to(self.site.onward).with_arguments(arguments));
    }

    /// Within an invoke, makes a `resume` jump into the caller's pad. Returns whether it did.
    fn forward_resume(&mut self, call: &Node) -> bool {
        let (Some(resumed), Some((edge, _))) =
            (self.rewriter.input.resumed(call), &self.site.unwind)
        else {
            return false;
        };
        let mut arguments = Values::from_slice(self.rewriter.function().list(edge.arguments));
        for taker in pads::exception_nodes(self.rewriter.function(), edge.target) {
            let taker = self.rewriter.node(taker);
            let value = self.rewriter.mapped(resumed[taker.position()]);
            arguments.push(self.rewriter.resize(value, taker.ty, Extension::Zero));
        }
        let arguments = self.rewriter.list_of(&arguments);
        self.rewriter
            .jump(Edge::to(edge.target).with_arguments(arguments));
        self.entered_pads.push(edge.target);
        true
    }

    fn copy(&mut self, node: &Node) -> Node {
        let node = self.rewriter.translate(*node);
        self.rewriter.output.relocate(node, self.rewriter.input)
    }

    fn copy_with_results(&mut self, value: Value) {
        let callee = self.rewriter.input;
        let node = self.copy(&callee.nodes[value]);
        let copy = self.rewriter.append(node);
        self.rewriter.define(value, copy);
        for result in callee.results(value) {
            let copy = self.rewriter.copy_node(callee.nodes[result]);
            self.rewriter.define(result, copy);
        }
        if node.opcode != Opcode::Call {
            return;
        }
        // A call that would have left the callee by unwinding now does as the old call did.
        let site = &mut self.rewriter.function_mut().calls[node.call_site()];
        if site.is_invoke || site.never_unwinds {
            return;
        }
        site.never_unwinds = self.site.never_unwinds;
        if let Some((unwind, _)) = self.site.unwind {
            site.is_invoke = true;
            let next = self.rewriter.new_block();
            let jump = Node::new(Opcode::Jump, Type::VOID, []);
            self.rewriter.end_block(
                jump,
                &[
                    Edge::to(next),
                    Edge {
                        weight: 0,
                        ..unwind
                    },
                ],
            );
            self.rewriter.enter(next);
        }
    }

    fn end_block(&mut self, block: BlockId, terminator: &Node) {
        let mut edges = SmallVec::<[Edge; 2]>::new();
        for &edge in self.rewriter.input.successors(block) {
            let target = self.blocks[edge.target];
            edges.push(Edge {
                target,
                ..self.rewriter.copy_edge(edge)
            });
        }
        let terminator = self.copy(terminator);
        self.rewriter.end_block(terminator, &edges);
    }

    /// Ends the lifetimes of the callee's slots `before` the first node after the call.
    fn finish(mut self, before: Value) {
        let first_slot = self.rewriter.output.first_slot;
        let mut debug = std::mem::take(&mut self.rewriter.function_mut().debug);
        self.scopes
            .finish(&mut debug, first_slot, |value| self.rewriter.copy_of(value));
        let ends = self
            .rewriter
            .input
            .slots
            .indices()
            .map(|slot| LifetimeMark {
                position: before,
                slot: Some(SlotId(first_slot.0 + slot.0)),
                is_start: false,
            });
        let caller = self.rewriter.function_mut();
        caller.debug = debug;
        caller.lifetimes.extend(ends);
    }
}
