//! The walk over blocks: their order, edges and phis.

use rcc_ir::{BlockId, ControlFlow, EdgeKind, Function, Location, Span};

use super::uses::{self, UseKinds};
use super::{Selector, probability};
use crate::machine::{
    Effects, FrameSlot, MachineBlock, MachineFunction, RegisterSet, SlotKind, Successor,
};

/// Starts the machine function with the slots of `function`, and an empty block for each of its own.
pub fn declare(function: &Function, machine: &mut MachineFunction) {
    machine.clear();
    machine.symbol = function.symbol;
    let blocks = function.blocks.raw.iter().map(|block| MachineBlock {
        label: block.label,
        ..Default::default()
    });
    machine.blocks.raw.extend(blocks);
    let slots = function.slots.raw.iter().map(|slot| FrameSlot {
        size: slot.size,
        is_scalable: slot.is_scalable,
        alignment: slot.alignment,
        kind: match slot.host {
            Some(host) => SlotKind::Guest(host.0),
            None => SlotKind::Local(slot.risk),
        },
    });
    machine.frame.slots.raw.extend(slots);
}

/// Moves the tables that machine code needs as they are.
pub fn take_over_tables(function: &mut Function, machine: &mut MachineFunction) {
    std::mem::swap(&mut machine.debug, &mut function.debug);
    std::mem::swap(&mut machine.exceptions, &mut function.exceptions);
    machine.annotations = function.annotations.take();
}

impl Selector<'_> {
    pub(super) fn select_function(&mut self, flow: &ControlFlow) {
        let function = self.function;
        let order = flow.reverse_postorder();
        uses::count(function, order, &mut self.buffers.usages);
        self.buffers.registers.reset(function.nodes.len(), None);
        self.buffers.pool.clear();
        self.buffers.twins.get_mut().clear();
        self.buffers.is_cold.reset(function.blocks.len(), false);
        if self.context.optimize() {
            probability::find_cold_blocks(function, order, &mut self.buffers.is_cold);
        }

        self.lay_out_blocks(flow);
        let machine = &mut *self.machine;
        machine.exception_registers = RegisterSet::of(&self.convention.exception);
        machine.assembly.extend_from_slice(&function.assembly);
        machine.runtime_names.extend(&function.runtime_names);

        for &block in order.iter().rev() {
            self.select_block(block);
        }
        self.describe_frame();
    }

    /// An unreachable block joins the layout only if its address is taken.
    fn lay_out_blocks(&mut self, flow: &ControlFlow) {
        self.machine.layout.extend(flow.reverse_postorder());
        for (id, block) in self.function.blocks.iter() {
            if block.label.is_some() && !flow.is_reachable(id) {
                self.machine.layout.push(id);
            }
        }
    }

    /// The code of each node is emitted forwards and then reversed, so reversing the whole block
    /// puts it in order.
    fn select_block(&mut self, block: BlockId) {
        let function = self.function;
        self.block = block;
        self.span = function.blocks[block].nodes;
        let start = self.machine.instructions.len();
        let mut group = start;
        self.location = function.locations[function.terminator(block)];
        self.select_edges();
        let invoke = function.invoke(block);
        for value in function.values(block).rev() {
            let is_wanted = self.buffers.registers[value].is_some();
            let has_effect = self.usage(value).kinds.contains(UseKinds::FOR_EFFECT);
            if is_wanted | has_effect {
                self.location = function.locations[value];
                self.select_node(value);
                group = self.reverse_from(group);
                if Some(value) == invoke {
                    self.select_unwind_arguments();
                    group = self.reverse_from(group);
                }
            }
        }
        if block == BlockId::ENTRY || self.machine.exceptions.pad_at(block).is_some() {
            self.location = Location::NONE;
            self.select_parameters();
            self.reverse_from(group);
        }
        let end = self.reverse_from(start);
        self.machine.blocks[block].instructions = Span::new(start, end);
        self.machine.blocks[block].phis = self.phi_registers(function.blocks[block].phis);
    }

    /// Reverses the instructions from `start` on, and returns their end.
    #[inline(always)]
    fn reverse_from(&mut self, start: usize) -> usize {
        self.machine.instructions[start..].reverse();
        self.machine.instructions.len()
    }

    /// Adds the registers of a list of phis or arguments to the machine function's pool.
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
            let arguments = match edge.kind {
                // `select_unwind_arguments` fills these in.
                EdgeKind::Unwind => Span::default(),
                _ => self.phi_registers(edge.arguments),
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
        for successor in &mut self.machine.blocks[self.block].successors {
            successor.probability /= total;
        }
    }

    /// Constants for the phis of a landing pad must be made before the call.
    fn select_unwind_arguments(&mut self) {
        let arguments = self.phi_registers(self.function.successors(self.block)[1].arguments);
        self.machine.blocks[self.block].successors[1].arguments = arguments;
    }
}
