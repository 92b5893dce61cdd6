//! Puts a designed frame into the code: the prologue, the epilogues, unwind states and the
//! addresses of slots.

use rcc_ir::{BlockId, IndexVec, SlotId};
use rcc_objwriter::UnwindStep;

use super::{FrameLowering, Site, registers_of};
use crate::Context;
use crate::machine::{
    Effects, Frame, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
    SlotAddress, SlotKind,
};
use crate::target::{CodeBuilder, FramePlan, FrameShape};

impl FrameLowering {
    pub(super) fn rewrite(
        &mut self,
        function: &mut MachineFunction,
        context: &Context,
        layout: &Layout,
    ) {
        self.find_framed_blocks(function);
        self.prologue.clear();
        if !context.attributes.is_naked {
            self.write_prologue(function, context, layout);
        }
        for position in 0..function.layout.len() {
            self.open_block(function, context, position);
            self.rewrite_block(function, context, position, layout);
        }
    }

    /// Marks the blocks in which the frame exists.
    fn find_framed_blocks(&mut self, function: &MachineFunction) {
        let save_point = function.frame.save_point;
        self.is_framed
            .reset(function.blocks.len(), save_point == BlockId::ENTRY);
        self.pending.push(save_point);
        while let Some(block) = self.pending.pop() {
            if !std::mem::replace(&mut self.is_framed[block], true) {
                self.pending.extend(
                    function.blocks[block]
                        .successors
                        .iter()
                        .map(|edge| edge.target),
                );
            }
        }
    }

    fn write_prologue(
        &mut self,
        function: &mut MachineFunction,
        context: &Context,
        layout: &Layout,
    ) {
        let target = context.target;
        let growth = function.frame.argument_growth;
        let mut code = CodeBuilder::new(function, context.target, &mut self.prologue);
        code.extra_effects = Effects::FRAME_SETUP;
        if growth > 0 {
            target.shift_stack(&mut code, -i64::from(growth));
        }
        target.prologue(&mut code, &layout.shape, &layout.plan);
    }

    fn starts_framed(&self, function: &MachineFunction, block: BlockId) -> bool {
        self.is_framed[block] && block != function.frame.save_point
    }

    /// Starts the new code of the block at `position` in the layout with what must precede its own.
    fn open_block(&mut self, function: &mut MachineFunction, context: &Context, position: usize) {
        let block = function.layout[position];
        let save_point = function.frame.save_point;
        let was_framed = position > 0 && self.is_framed[function.layout[position - 1]];
        let starts_framed = self.starts_framed(function, block);
        self.code.clear();
        let mut code = CodeBuilder::new(function, context.target, &mut self.code);
        // The state on entry stays on the unwinder's stack, and the prologue's steps lead from it
        // to that of the frame.
        match (was_framed, starts_framed) {
            (false, true) => {
                for &step in self
                    .prologue
                    .iter()
                    .filter(|instruction| instruction.opcode == MachineOpcode::UNWIND)
                {
                    code.code.push(Instruction {
                        effects: step.effects - Effects::FRAME_SETUP,
                        ..code.function.duplicate(step)
                    });
                }
            }
            (true, false) => {
                code.unwind(UnwindStep::RestoreState);
                code.unwind(UnwindStep::RememberState);
            }
            _ if position == 0 && block != save_point => code.unwind(UnwindStep::RememberState),
            _ => {}
        }
        if block == save_point {
            code.code.extend_from_slice(&self.prologue);
        }
    }

    /// Rewrites the sites of the block at `position` in the layout. Most blocks gain no
    /// instruction, and then stay where they are in the arena.
    fn rewrite_block(
        &mut self,
        function: &mut MachineFunction,
        context: &Context,
        position: usize,
        layout: &Layout,
    ) {
        let block = function.layout[position];
        let next = function.layout.get(position + 1);
        let keeps_unwind_state = next.is_some_and(|&next| self.starts_framed(function, next))
            && !function.unwind_steps.is_empty();
        let mut uncopied = function.blocks[block].instructions.range();
        let mut code = CodeBuilder::new(function, context.target, &mut self.added);
        for &Site { index, slot } in &self.sites[self.block_sites[position].range()] {
            let instruction = code.function.instructions[index as usize];
            code.location = instruction.location;
            match slot {
                Some((position, slot)) => {
                    layout.resolve_slots(
                        &mut code,
                        context,
                        instruction,
                        (position as usize, slot),
                        &self.offsets,
                    );
                    if code.code.is_empty() {
                        continue;
                    }
                    code.code.push(instruction);
                }
                None if context.attributes.is_naked => continue,
                None if self.is_framed[block] => {
                    layout.leave(&mut code, context, instruction, keeps_unwind_state)
                }
                None => layout.exit(&mut code, context, instruction),
            }
            self.code
                .extend_from_slice(&code.function.instructions[uncopied.start..index as usize]);
            self.code.append(code.code);
            uncopied.start = index as usize + 1;
        }
        if !self.code.is_empty() {
            self.code
                .extend_from_slice(&function.instructions[uncopied]);
            function.set_code(block, &self.code);
        }
    }
}

/// The finished design of a frame.
pub(super) struct Layout {
    pub shape: FrameShape,
    pub plan: FramePlan,
    /// The registers that are zeroed before each return.
    pub cleared: RegisterSet,
    /// If slots are better reached from the frame pointer: how far a short offset goes.
    pub short_reach: Option<i64>,
}

impl Layout {
    /// The address of a slot, as a base register and an offset. `offset` is the slot's offset from
    /// the start of the body. For a scalable slot, this gives the top of their area.
    #[inline]
    fn locate(&self, frame: &Frame, slot: SlotId, offset: Option<i64>) -> (Register, i64) {
        let Self { shape, plan, .. } = self;
        let convention = shape.convention;
        let (depth, is_incoming) = match frame.slots[slot].kind {
            SlotKind::Incoming(offset) => (-i64::from(offset + frame.argument_growth), true),
            _ if frame.slots[slot].is_scalable => (plan.stack_depth, false),
            _ => (
                plan.body_depth - offset.expect("the scan saw this slot"),
                false,
            ),
        };
        let is_nearer =
            |reach| depth - plan.frame_pointer_depth <= reach || plan.stack_depth - depth >= reach;
        // The distance from the frame pointer to a realigned body is not known.
        let is_from_frame_pointer = match shape.realignment {
            Some(_) => is_incoming,
            None => shape.is_dynamic || self.short_reach.is_some_and(is_nearer),
        };
        match convention.base_pointer {
            _ if is_from_frame_pointer => {
                (convention.frame_pointer, plan.frame_pointer_depth - depth)
            }
            Some(base_pointer) if shape.is_dynamic => (base_pointer, plan.stack_depth - depth),
            _ => (convention.stack_pointer, plan.stack_depth - depth),
        }
    }

    /// The address of a slot for debuggers, unless the slot is unused. Where possible it is one
    /// that holds in the prologue and the epilogues too.
    pub fn describe(
        &self,
        frame: &Frame,
        slot: SlotId,
        offset: Option<i64>,
    ) -> Option<SlotAddress> {
        let is_incoming = matches!(frame.slots[slot].kind, SlotKind::Incoming(_));
        let scaled_offset = offset
            .filter(|_| frame.slots[slot].is_scalable)
            .unwrap_or(0);
        let (base, offset) =
            (is_incoming || offset.is_some()).then(|| self.locate(frame, slot, offset))?;
        let is_from_stack_pointer = base != self.shape.convention.frame_pointer;
        let depth = if is_from_stack_pointer {
            self.plan.stack_depth
        } else {
            self.plan.frame_pointer_depth
        };
        Some(
            match is_from_stack_pointer && self.shape.realignment.is_some() {
                true => SlotAddress {
                    base: Some(base),
                    offset,
                    scaled_offset,
                },
                false => SlotAddress {
                    base: None,
                    offset: offset - depth,
                    scaled_offset,
                },
            },
        )
    }

    /// Gives addresses to the slots of `instruction`, of which the first is known with its
    /// position. Writes whatever must then precede the instruction.
    #[inline]
    fn resolve_slots(
        &self,
        code: &mut CodeBuilder,
        context: &Context,
        instruction: Instruction,
        (first_position, first_slot): (usize, SlotId),
        offsets: &IndexVec<SlotId, Option<i64>>,
    ) {
        let resolve = |code: &mut CodeBuilder, position: usize, slot: SlotId| {
            let (base, offset) = self.locate(&code.function.frame, slot, offsets[slot]);
            let target = context.target;
            match offsets[slot].filter(|_| code.function.frame.slots[slot].is_scalable) {
                Some(scaled) => target.resolve_scalable_slot(
                    code,
                    instruction,
                    position,
                    base,
                    [offset, scaled],
                ),
                None => target.resolve_slot(code, instruction, position, base, offset),
            }
        };
        resolve(code, first_position, first_slot);
        // No other instruction names more than one slot.
        if instruction.opcode == MachineOpcode::INLINE_ASSEMBLY {
            for position in first_position + 1..instruction.operands.len() {
                if let Operand::Slot(slot) = code.function.operands(instruction)[position] {
                    let host = code.function.frame.host(slot);
                    resolve(code, position, host);
                }
            }
        }
    }

    /// Writes an epilogue and `exit`.
    fn leave(
        &self,
        code: &mut CodeBuilder,
        context: &Context,
        exit: Instruction,
        keeps_unwind_state: bool,
    ) {
        if keeps_unwind_state {
            code.unwind(UnwindStep::RememberState);
        }
        context.target.epilogue(code, &self.shape, &self.plan);
        self.exit(code, context, exit);
        if keeps_unwind_state {
            code.unwind(UnwindStep::RestoreState);
        }
    }

    /// Writes `exit`, and what precedes it once the frame is gone.
    fn exit(&self, code: &mut CodeBuilder, context: &Context, exit: Instruction) {
        // Where callees remove their arguments, the last immediate says how many bytes those are.
        let mut operands = code.function.operands(exit).iter();
        if self.shape.convention.popped_remainder.is_some()
            && let Some(&Operand::Immediate(released)) =
                operands.rfind(|it| matches!(it, Operand::Immediate(_)))
        {
            let bytes = released + i64::from(code.function.frame.argument_growth);
            if bytes > 0 {
                context.target.shift_stack(code, bytes);
            }
        }
        if self.shape.hardening.clearing == Some(rcc_ir::Clearing::ALL) {
            context
                .target
                .clear_unallocated_registers(code, &self.shape);
        }
        if !self.cleared.is_empty() {
            for register in (self.cleared - registers_of(code.function, exit)).iter() {
                context.target.clear_register(code, register);
            }
        }
        code.code.push(exit);
    }
}
