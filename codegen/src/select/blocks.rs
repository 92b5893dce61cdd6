//! The walk over blocks: their order, edges and phis, and the frame that they need.

use rcc_ir::{BlockId, ControlFlow, EdgeKind, FramePointer, Location, Span};

use super::uses::{self, UseKinds};
use super::{Selector, probability};
use crate::machine::{Effects, FrameSlot, MachineBlock, RegisterSet, SlotKind, Successor};

impl Selector<'_> {
    pub(super) fn select_function(&mut self, flow: &ControlFlow) {
        let function = self.function;
        let order = flow.reverse_postorder();
        uses::count(function, order, &mut self.buffers.usages);
        self.buffers.registers.reset(function.nodes.len(), None);
        self.buffers.pool.clear();
        self.buffers.is_cold.reset(function.blocks.len(), false);
        if self.context.optimize() {
            probability::find_cold_blocks(function, order, &mut self.buffers.is_cold);
        }

        let machine = &mut *self.machine;
        machine.symbol = function.symbol;
        machine.exception_registers = RegisterSet::of(&self.convention.exception);
        machine.assembly.extend_from_slice(&function.assembly);
        machine.runtime_names.extend(&function.runtime_names);
        let blocks = function.blocks.raw.iter().map(|block| MachineBlock {
            label: block.label,
            ..Default::default()
        });
        machine.blocks.raw.extend(blocks);
        machine.layout.extend(order);
        let orphans = function
            .blocks
            .iter()
            .filter(|&(id, block)| block.label.is_some() && !flow.is_reachable(id));
        machine.layout.extend(orphans.map(|(id, _)| id));
        let slots = function.slots.raw.iter();
        let slots = slots.map(|slot| FrameSlot {
            size: slot.size,
            alignment: slot.alignment,
            kind: slot
                .host
                .map_or(SlotKind::Local(slot.risk), |host| SlotKind::Guest(host.0)),
        });
        machine.frame.slots.raw.extend(slots);

        order
            .iter()
            .rev()
            .for_each(|&block| self.select_block(block));
        self.describe_frame();
    }

    /// The code of each node is emitted forwards and then reversed, so reversing the whole block
    /// puts it in order.
    fn select_block(&mut self, block: BlockId) {
        let function = self.function;
        (self.block, self.span) = (block, function.blocks[block].nodes);
        let start = self.machine.instructions.len();
        let mut group = start;
        self.location = function.locations[function.terminator(block)];
        self.select_edges();
        let invoke = function.invoke(block);
        for value in function.values(block).rev() {
            if self.buffers.registers[value].is_some()
                | self.usage(value).kinds.contains(UseKinds::FOR_EFFECT)
            {
                self.location = function.locations[value];
                self.select_node(value);
                self.machine.instructions[group..].reverse();
                group = self.machine.instructions.len();
                if Some(value) == invoke {
                    self.select_unwind_arguments();
                    self.machine.instructions[group..].reverse();
                    group = self.machine.instructions.len();
                }
            }
        }
        if block == BlockId::ENTRY || self.machine.exceptions.pad_at(block).is_some() {
            self.location = Location::NONE;
            self.select_parameters();
            self.machine.instructions[group..].reverse();
        }
        self.machine.instructions[start..].reverse();
        self.machine.blocks[block].instructions = Span::new(start, self.machine.instructions.len());
        self.machine.blocks[block].phis = self.phi_registers(function.blocks[block].phis);
    }

    fn phi_registers(&mut self, values: Span) -> Span {
        let start = self.machine.phi_registers.len();
        for &value in self.function.list(values) {
            let register = self.register(value);
            self.machine.phi_registers.push(register);
        }
        Span::new(start, self.machine.phi_registers.len())
    }

    fn select_edges(&mut self) {
        self.access_effects = Effects::empty();
        let mut total = 0.0;
        for (position, edge) in self.function.successors(self.block).iter().enumerate() {
            let probability =
                probability::weight(self.function, self.block, position, &self.buffers.is_cold);
            let is_late = edge.kind == EdgeKind::Unwind;
            let arguments = if is_late {
                Span::default()
            } else {
                self.phi_registers(edge.arguments)
            };
            let successor = Successor {
                target: edge.target,
                kind: edge.kind,
                probability,
                arguments,
            };
            self.machine.blocks[self.block].successors.push(successor);
            total += probability;
        }
        self.machine.blocks[self.block]
            .successors
            .iter_mut()
            .for_each(|successor| successor.probability /= total);
    }

    /// Constants for the phis of a landing pad must be made before the call.
    fn select_unwind_arguments(&mut self) {
        let arguments = self.phi_registers(self.function.successors(self.block)[1].arguments);
        self.machine.blocks[self.block].successors[1].arguments = arguments;
    }

    fn describe_frame(&mut self) {
        let frame = &mut self.machine.frame;
        frame.outgoing_bytes = self.function.outgoing_bytes;
        frame.calls_returns_twice = self.function.calls_returns_twice;
        frame.signature = self.function.signature;
        let attributes = self.context.attributes;
        frame.has_frame_pointer |= frame.is_dynamic
            || attributes.realigns_stack
            || match attributes.frame_pointer {
                FramePointer::None => false,
                FramePointer::NonLeaf => frame.has_calls,
                FramePointer::All => true,
            };
        frame.has_frame_pointer &= !attributes.is_naked;
        frame.reserved = self.convention.reserved | self.context.target.reserved_registers();
        if frame.has_frame_pointer {
            frame.reserved.insert(self.convention.frame_pointer);
            if self
                .named_by_assembly
                .contains(self.convention.frame_pointer)
            {
                self.fail(
                    "inline assembly names the frame pointer, which this function needs".to_owned(),
                );
            } else if (self.clobbered_by_calls | self.convention.clobbers)
                .contains(self.convention.frame_pointer)
            {
                self.fail(
                    "a calling convention takes the frame pointer, which this function needs"
                        .to_owned(),
                );
            }
        }
    }
}
