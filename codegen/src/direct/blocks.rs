//! The walk over blocks and their nodes: what arrives in a block, and what leaves it.
//!
//! Blocks go in reverse postorder. One is left out if no code so far leads to it, which happens
//! behind a branch that its template has folded.

use rcc_ir::{BlockId, Edge, EdgeKind, Function, Location, Node, Opcode, Span, Type, Value};

use super::Walk;
use super::operands::{Demand, Filling};
use super::template::{Port, Template};
use crate::machine::{Effects, RegisterSet, Successor};
use crate::target::class_of;

impl Walk<'_> {
    pub(super) fn walk_function(&mut self) -> Option<()> {
        self.buffers.is_reached[BlockId::ENTRY] = true;
        for &block in self.flow.reverse_postorder() {
            if self.buffers.is_reached[block] {
                self.walk_block(block)?;
            }
        }
        self.machine.blocks[self.machine_block].instructions.end =
            self.machine.instructions.len() as u32;
        let labelled = self
            .function
            .blocks
            .iter()
            .filter(|(_, block)| block.label.is_some());
        let unreached = labelled
            .map(|(id, _)| id)
            .filter(|&id| !self.buffers.is_reached[id]);
        self.machine.layout.extend(unreached);
        self.describe_frame();
        // A call that an operation has become expects room for its arguments at the stack pointer.
        let frame = &self.machine.frame;
        (!frame.is_dynamic || frame.outgoing_bytes == 0).then_some(())
    }

    fn describe_frame(&mut self) {
        let target = self.context.target;
        let convention = target.convention();
        let frame = &mut self.machine.frame;
        frame.signature = self.function.signature;
        frame.has_frame_pointer =
            frame.is_dynamic || self.context.wants_frame_pointer(frame.has_calls);
        frame.reserved = convention.reserved | target.reserved_registers();
        if frame.has_frame_pointer {
            frame.reserved.insert(convention.frame_pointer);
        }
        self.machine.exception_registers = RegisterSet::of(&convention.exception);
    }

    /// Ends the current block of machine code at the instruction `start`, with which `block` begins.
    #[inline]
    pub(super) fn begin_machine_block(&mut self, block: BlockId, start: usize) {
        let previous = std::mem::replace(&mut self.machine_block, block);
        self.machine.blocks[previous].instructions.end = start as u32;
        self.machine.blocks[block].instructions.start = start as u32;
        self.machine.layout.push(block);
    }

    /// Gives up if the edge leads back to a block that has been left out.
    #[inline]
    pub(super) fn add_successor(&mut self, edge: Successor) -> Option<()> {
        self.machine.blocks[self.machine_block]
            .successors
            .push(edge);
        if let Some(is_reached) = self.buffers.is_reached.raw.get_mut(edge.target.0 as usize)
            && !std::mem::replace(is_reached, true)
            && self.flow.position(edge.target) < self.flow.position(self.block)
        {
            return None;
        }
        Some(())
    }

    fn follow(&mut self, edge: &Edge, probability: f32) -> Option<()> {
        let Edge { target, kind, .. } = *edge;
        self.add_successor(Successor {
            target,
            kind,
            probability,
            arguments: Span::default(),
        })
    }

    fn walk_block(&mut self, block: BlockId) -> Option<()> {
        let function = self.function;
        self.block = block;
        self.location = Location::NONE;
        self.begin_machine_block(block, self.machine.instructions.len());
        if block == BlockId::ENTRY {
            self.receive_parameters()?;
        } else if function.exceptions.pad_at(block).is_some() {
            self.receive_exception()?;
        }
        let invoke = function.invoke(block);
        for (value, node) in function.nodes_of(block) {
            if !self.buffers.values[value].is_root {
                continue;
            }
            self.location = function.locations[value];
            match node.opcode {
                Opcode::Parameter | Opcode::Exception | Opcode::Result => {}
                Opcode::Phi => self.receive_argument(value)?,
                Opcode::Call if Some(value) == invoke => self.invoke(value)?,
                Opcode::Call => self.call(value)?,
                opcode if opcode.is_terminator() => self.leave(value, node, invoke.is_some())?,
                _ if node.ty == Type::VOID => self.perform_for_effect(value)?,
                _ => {
                    let (register, class) = self.evaluate(value, RegisterSet::ALL)?;
                    self.define(value, register, class);
                }
            }
        }
        self.owned.iter().for_each(|register| self.disown(register));
        Some(())
    }

    #[inline]
    fn perform_for_effect(&mut self, value: Value) -> Option<()> {
        self.perform(value, RegisterSet::ALL, &mut Filling::default())
            .map(drop)
    }

    /// Defines `Parameter` or `Result` nodes by the outputs of a template, whose code began at `start`.
    #[inline]
    fn define_outputs(
        &mut self,
        values: impl Iterator<Item = Value>,
        template: &Template,
        filling: &Filling,
        start: usize,
    ) {
        for value in values {
            let Port {
                register, class, ..
            } = template.outputs[self.function.nodes[value].position()];
            self.note_definition(value, filling.get(register), start);
            self.define(value, filling.get(register), class);
        }
    }

    /// The nodes of the current block that have this opcode, and so come ahead of any effect.
    fn opening<'a>(
        function: &'a Function,
        block: BlockId,
        opcode: Opcode,
    ) -> impl Iterator<Item = Value> + 'a {
        let early = function
            .nodes_of(block)
            .take_while(|(_, node)| !node.has_effect());
        early
            .filter(move |(_, node)| node.opcode == opcode)
            .map(|(value, _)| value)
    }

    fn receive_parameters(&mut self) -> Option<()> {
        let mut filling = Filling::default();
        let template = self.apply(Self::write_entry, RegisterSet::ALL, &mut filling)?;
        self.machine.live_in = template.named & self.usable;
        let parameters = Self::opening(self.function, self.block, Opcode::Parameter);
        self.define_outputs(parameters, template, &filling, 0);
        Some(())
    }

    fn receive_exception(&mut self) -> Option<()> {
        for value in Self::opening(self.function, self.block, Opcode::Exception) {
            let node = &self.function.nodes[value];
            let register = self.context.target.convention().exception[node.position()];
            if !matches!(node.ty, Type::I32 | Type::I64) || self.owned.contains(register) {
                return None;
            }
            self.define(value, register, class_of(node.ty));
        }
        Some(())
    }

    fn call(&mut self, call: Value) -> Option<()> {
        let start = self.machine.instructions.len();
        let mut filling = Filling::default();
        let template = self.perform(call, RegisterSet::ALL, &mut filling)?;
        self.define_outputs(self.function.results(call), template, &filling, start);
        Some(())
    }

    /// The call must stay the last one of the block from which the unwind edge leaves.
    fn invoke(&mut self, call: Value) -> Option<()> {
        self.pass_arguments(self.function.unwind_edge(self.block)?)?;
        let start = self.machine.instructions.len();
        self.call(call)?;
        let calls = self.machine.instructions[start..]
            .iter()
            .filter(|it| it.has(Effects::CALL));
        (calls.count() == 1).then_some(())
    }

    /// Defines a phi by a load from the slot in which its predecessor has left the argument.
    fn receive_argument(&mut self, phi: Value) -> Option<()> {
        let class = self.buffers.values[phi].class;
        let register = self.take_register(class.bank, self.usable, RegisterSet::ALL)?;
        self.reload(class, register, self.buffers.argument_slots[&phi]);
        self.define(phi, register, class);
        Some(())
    }

    fn pass_arguments(&mut self, edge: &Edge) -> Option<()> {
        let function = self.function;
        let phis = function.list(function.blocks[edge.target].phis);
        let anywhere = Demand {
            allowed: self.usable,
            wanted: RegisterSet::ALL,
            is_taken: false,
        };
        for (&argument, &phi) in function.list(edge.arguments).iter().zip(phis) {
            let (register, class) = self.fetch(argument, &anywhere)?;
            self.buffers.values[phi].class = class;
            let slots = &mut self.buffers.argument_slots;
            let slot = *slots
                .entry(phi)
                .or_insert_with(|| self.machine.add_spill_slot(class));
            self.spill(class, slot, register);
        }
        Some(())
    }

    fn leave(&mut self, terminator: Value, node: &Node, may_unwind: bool) -> Option<()> {
        let edges = self.function.successors(self.block);
        for edge in edges {
            if !edge.arguments.is_empty() && edge.kind != EdgeKind::Unwind {
                self.pass_arguments(edge)?;
            }
        }
        if node.opcode == Opcode::Jump {
            let jump = self
                .context
                .target
                .jump(self.machine, edges[0].target, self.location);
            self.machine.instructions.push(jump);
            self.follow(&edges[0], 1.0)?;
            return if may_unwind {
                self.follow(&edges[1], 0.0)
            } else {
                Some(())
            };
        }
        self.perform_for_effect(terminator)?;
        if node.opcode == Opcode::IndirectJump {
            let probability = 1.0 / edges.len() as f32;
            edges
                .iter()
                .try_for_each(|edge| self.follow(edge, probability))?;
        }
        Some(())
    }
}
