//! Lays out the stack frame, writes the prologue and epilogues, and replaces slots by addresses.
//!
//! From high addresses to low, a frame holds the caller's stack arguments, the saved registers, the slots (the
//! guard, then arrays, and the most used for their size nearest to the base register), and the arguments of calls.
//! No slot needs more than the stack's own
//! alignment: the legalizer aligns larger ones by arithmetic. This pass runs after block placement, so the unwind
//! state that it describes follows the final order of the code.

mod hardening;
mod sharing;
mod shrink;

pub(crate) use sharing::SlotSharer;
pub(crate) use shrink::ShrinkWrapper;

use crate::machine::{Frame, SlotAddress};
use crate::target::CallingConvention;
use rcc_ir::{BlockId, IndexVec, Location, SlotId};
use rcc_ir::{Hardening, Risk};
use rcc_objwriter::UnwindStep;

use crate::machine::{
    CodeBuilder, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet, SlotKind,
};
use crate::{Context, Error};

pub const STACK_ALIGNMENT: u32 = 16;

/// Offsets within a frame must fit a 32-bit displacement.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 16);

/// What a function needs of its frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameShape {
    pub convention: &'static CallingConvention,
    pub hardening: Hardening,
    /// The callee-saved registers that it writes.
    pub saved: RegisterSet,
    /// The size of the slots and outgoing arguments, whose start must have the stack's alignment.
    pub body_bytes: i64,
    /// Whether the body must lie below the saved registers: it starts with outgoing arguments, or ends with a guard.
    pub is_body_lowest: bool,
    /// The stack pointer may be misaligned on entry. There is a frame pointer then, and the frame is not dynamic.
    pub is_realigned: bool,
    pub has_calls: bool,
    pub has_frame_pointer: bool,
    pub is_dynamic: bool,
    pub may_use_red_zone: bool,
}

/// Where a target puts things, as distances below the stack pointer's value at the call.
#[derive(Clone, Copy, Debug)]
pub struct FramePlan {
    /// Of the stack pointer, after the prologue.
    pub stack_depth: i64,
    pub frame_pointer_depth: i64,
    /// Of the start of the body.
    pub body_depth: i64,
}

#[derive(Default)]
pub struct FrameLowering {
    /// From the start of the body; `None` for a slot that no instruction names.
    offsets: IndexVec<SlotId, Option<i64>>,
    use_counts: IndexVec<SlotId, u32>,
    order: Vec<SlotId>,
    /// By position in the function's arena: the instruction's first operand that is a slot, or one past all.
    slot_operands: Vec<u32>,
    is_framed: IndexVec<BlockId, bool>,
    pending: Vec<BlockId>,
    prologue: Vec<Instruction>,
    code: Vec<Instruction>,
}

impl FrameLowering {
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) -> Result<(), Error> {
        let survey = self.survey(function);
        let (frame, attributes) = (&function.frame, context.attributes);
        let convention = context.convention(&frame.signature)?;
        let is_realigned = attributes.realigns_stack && context.target.object_format().may_misalign_stack;
        if is_realigned && frame.is_dynamic {
            return Err(Error("stackrealign is not supported together with a dynamic stack".into()));
        }
        let has_guard = self.order.iter().any(|&slot| frame.slots[slot].kind == SlotKind::Local(Risk::Guard));
        let short_reach =
            context.target.reach_below_frame_pointer().filter(|_| frame.has_frame_pointer && !is_realigned);
        let shape = FrameShape {
            convention,
            hardening: context.hardening(),
            saved: saved_registers(frame, context, convention, &survey),
            is_body_lowest: frame.outgoing_bytes > 0 || has_guard,
            is_realigned,
            has_calls: frame.has_calls,
            has_frame_pointer: frame.has_frame_pointer,
            is_dynamic: frame.is_dynamic,
            may_use_red_zone: !frame.has_calls && !frame.is_dynamic && !attributes.no_red_zone && !is_realigned,
            body_bytes: self.place_slots(function, short_reach.is_some())?,
        };
        if attributes.is_naked && shape.body_bytes > 0 {
            return Err(Error("a naked function cannot have a stack frame".into()));
        }
        let cleared = hardening::cleared_registers(context, &shape, survey.written | function.live_in);
        let layout = Layout { shape, plan: context.target.plan_frame(&shape), cleared, short_reach };
        self.find_framed_blocks(function);
        self.prologue.clear();
        if !attributes.is_naked {
            self.write_prologue(function, context, &layout);
        }
        for position in 0..function.layout.len() {
            self.rewrite(function, context, position, &layout);
        }
        hardening::mark_entries(function, context, &mut self.code);
        if !function.debug.variables.is_empty() {
            let frame = &function.frame;
            let addresses = frame
                .slots
                .indices()
                .map(|slot| frame.host(slot))
                .map(|slot| layout.describe(frame, slot, self.offsets[slot]));
            function.frame.addresses.raw = addresses.collect();
        }
        Ok(())
    }

    /// Also notes the slots in use.
    fn survey(&mut self, function: &MachineFunction) -> Survey {
        self.offsets.reset(function.frame.slots.len(), None);
        self.use_counts.reset(function.frame.slots.len(), 0);
        self.order.clear();
        let mut survey = Survey::default();
        self.slot_operands.clear();
        self.slot_operands.resize(function.instructions.len(), u32::MAX);
        for index in function.layout.iter().flat_map(|&block| function.blocks[block].instructions.range()) {
            let instruction = function.instructions[index];
            for (position, operand) in function.operands(instruction).iter().enumerate() {
                match *operand {
                    Operand::Register(register, role) if role.is_def() && register.is_tracked_physical() => {
                        survey.written.insert(register);
                    }
                    Operand::Clobbers(registers) => survey.clobbered |= registers,
                    Operand::Slot(slot) => {
                        let host = function.frame.host(slot);
                        self.slot_operands[index] = self.slot_operands[index].min(position as u32);
                        self.use_counts[host] += 1;
                        if self.offsets[host].replace(0).is_none() {
                            self.order.push(host);
                        }
                    }
                    _ => {}
                }
            }
            if instruction.has(Effects::RETURN) {
                survey.returned |= registers_of(function, instruction);
            }
        }
        survey
    }

    fn place_slots(&mut self, function: &MachineFunction, is_below_base: bool) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        self.order.retain(|&slot| !matches!(slots[slot].kind, SlotKind::Incoming(_)));
        let risk = |slot: SlotId| if let SlotKind::Local(risk) = slots[slot].kind { risk } else { Risk::None };
        let sparseness = |slot: SlotId| slots[slot].size.max(8).saturating_mul(64) / u64::from(self.use_counts[slot]);
        // Slots of about the same density go by alignment, which leaves few gaps.
        self.order.sort_by_cached_key(|&slot| {
            (risk(slot), sparseness(slot).checked_ilog2(), slots[slot].alignment, sparseness(slot))
        });
        if is_below_base && self.order.iter().all(|&slot| risk(slot) == Risk::None) {
            self.order.reverse();
        }
        let mut end = u64::from(function.frame.outgoing_bytes);
        for &slot in &self.order {
            end = end.next_multiple_of(slots[slot].alignment.max(1).into());
            self.offsets[slot] = Some(end as i64);
            end = end.saturating_add(slots[slot].size.max(1));
            if end > LARGEST_FRAME {
                return Err(Error("the stack frame is larger than 2 GiB".into()));
            }
        }
        Ok(end as i64)
    }

    /// Marks the blocks in which the frame exists.
    fn find_framed_blocks(&mut self, function: &MachineFunction) {
        let save_point = function.frame.save_point;
        self.is_framed.reset(function.blocks.len(), save_point == BlockId::ENTRY);
        self.pending.push(save_point);
        while let Some(block) = self.pending.pop() {
            if !std::mem::replace(&mut self.is_framed[block], true) {
                self.pending.extend(function.blocks[block].successors.iter().map(|edge| edge.target));
            }
        }
    }

    fn write_prologue(&mut self, function: &mut MachineFunction, context: &Context, layout: &Layout) {
        let (target, growth) = (context.target, function.frame.argument_growth);
        let mut code = builder(function, context, &mut self.prologue);
        code.extra_effects = Effects::FRAME_SETUP;
        if growth > 0 {
            target.shift_stack(&mut code, -i64::from(growth));
        }
        target.prologue(&mut code, &layout.shape, &layout.plan);
    }

    fn rewrite(&mut self, function: &mut MachineFunction, context: &Context, position: usize, layout: &Layout) {
        let (block, save_point) = (function.layout[position], function.frame.save_point);
        let starts_framed = |block: &BlockId| self.is_framed[*block] && *block != save_point;
        let was_framed = position > 0 && self.is_framed[function.layout[position - 1]];
        let keeps_unwind_state =
            function.layout.get(position + 1).is_some_and(starts_framed) && !function.unwind_steps.is_empty();
        let span = function.blocks[block].instructions;
        self.code.clear();
        let mut code = builder(function, context, &mut self.code);
        // The state on entry stays on the unwinder's stack, and the prologue's steps lead from it to that of the frame.
        match (was_framed, starts_framed(&block)) {
            (false, true) => {
                for &step in self.prologue.iter().filter(|instruction| instruction.opcode == MachineOpcode::UNWIND) {
                    code.code.push(Instruction {
                        effects: step.effects - Effects::FRAME_SETUP,
                        ..code.function.duplicate(step)
                    });
                }
            }
            (true, false) => {
                [UnwindStep::RestoreState, UnwindStep::RememberState].into_iter().for_each(|step| code.unwind(step))
            }
            _ if position == 0 && block != save_point => code.unwind(UnwindStep::RememberState),
            _ => {}
        }
        if block == save_point {
            code.code.extend_from_slice(&self.prologue);
        }
        for index in span.range() {
            let instruction = code.function.instructions[index];
            code.location = instruction.location;
            let position = self.slot_operands[index] as usize;
            if let Some(&Operand::Slot(slot)) = code.function.operands(instruction).get(position) {
                let slot = code.function.frame.host(slot);
                let (base, offset) = layout.locate(&code.function.frame, slot, self.offsets[slot]);
                context.target.resolve_slot(&mut code, instruction, position, base, offset);
            } else if !instruction.has(Effects::RETURN) || context.attributes.is_naked {
                code.code.push(instruction);
            } else if !self.is_framed[block] {
                layout.exit(&mut code, context, instruction);
            } else {
                if keeps_unwind_state {
                    code.unwind(UnwindStep::RememberState);
                }
                context.target.epilogue(&mut code, &layout.shape, &layout.plan);
                layout.exit(&mut code, context, instruction);
                if keeps_unwind_state {
                    code.unwind(UnwindStep::RestoreState);
                }
            }
        }
        function.set_code(block, &self.code);
    }
}

fn builder<'a>(
    function: &'a mut MachineFunction,
    context: &Context,
    code: &'a mut Vec<Instruction>,
) -> CodeBuilder<'a> {
    let descriptions = context.target.descriptions();
    CodeBuilder { function, descriptions, code, location: Location::NONE, extra_effects: Effects::empty() }
}

/// What the body of a function does with registers.
#[derive(Default)]
struct Survey {
    written: RegisterSet,
    clobbered: RegisterSet,
    /// Those that returns and tail calls read.
    returned: RegisterSet,
}

fn registers_of(function: &MachineFunction, instruction: Instruction) -> RegisterSet {
    let registers = function.operands(instruction).iter().filter_map(|operand| operand.register());
    registers
        .filter(|register| register.is_tracked_physical())
        .fold(RegisterSet::EMPTY, |set, it| set | RegisterSet::of(&[it]))
}

fn saved_registers(frame: &Frame, context: &Context, convention: &CallingConvention, survey: &Survey) -> RegisterSet {
    let mut changed = if frame.saves_all_registers { convention.saved } else { survey.written | survey.clobbered };
    if frame.has_calls && convention.saved_vector_bytes > 8 {
        changed |= context.target.registers().partly_preserved;
    }
    (changed & convention.saved) - survey.returned - frame.reserved
}

/// The finished design of a frame.
struct Layout {
    shape: FrameShape,
    plan: FramePlan,
    /// Zeroed before each return.
    cleared: RegisterSet,
    /// If slots are better reached from the frame pointer: how far a short offset goes.
    short_reach: Option<i64>,
}

impl Layout {
    /// A base register and an offset. `offset` is that from the start of the body.
    fn locate(&self, frame: &Frame, slot: SlotId, offset: Option<i64>) -> (Register, i64) {
        let Self { shape, plan, .. } = self;
        let (depth, is_from_frame_pointer) = match frame.slots[slot].kind {
            SlotKind::Incoming(offset) => (-i64::from(offset + frame.argument_growth), shape.is_realigned),
            _ => (plan.body_depth - offset.expect("the survey saw this slot"), false),
        };
        let is_nearer = |reach| depth - plan.frame_pointer_depth <= reach || plan.stack_depth - depth >= reach;
        match shape.is_dynamic || is_from_frame_pointer || self.short_reach.is_some_and(is_nearer) {
            true => (shape.convention.frame_pointer, plan.frame_pointer_depth - depth),
            false => (shape.convention.stack_pointer, plan.stack_depth - depth),
        }
    }

    /// An address that holds in the prologue and the epilogues too, if there is one.
    fn describe(&self, frame: &Frame, slot: SlotId, offset: Option<i64>) -> Option<SlotAddress> {
        let is_incoming = matches!(frame.slots[slot].kind, SlotKind::Incoming(_));
        let (base, offset) = (is_incoming || offset.is_some()).then(|| self.locate(frame, slot, offset))?;
        let is_from_stack_pointer = base == self.shape.convention.stack_pointer;
        let depth = if is_from_stack_pointer { self.plan.stack_depth } else { self.plan.frame_pointer_depth };
        Some(match is_from_stack_pointer && self.shape.is_realigned {
            true => SlotAddress { base: Some(base), offset },
            false => SlotAddress { base: None, offset: offset - depth },
        })
    }

    /// Writes `exit`, and what precedes it once the frame is gone.
    fn exit(&self, code: &mut CodeBuilder, context: &Context, exit: Instruction) {
        if let Some(&Operand::Immediate(released)) =
            code.function.operands(exit).iter().find(|it| matches!(it, Operand::Immediate(_)))
        {
            let bytes = released + i64::from(code.function.frame.argument_growth);
            if bytes > 0 {
                context.target.shift_stack(code, bytes);
            }
        }
        if !self.cleared.is_empty() {
            let cleared = self.cleared - registers_of(code.function, exit);
            cleared.iter().for_each(|register| context.target.clear_register(code, register));
        }
        code.code.push(exit);
    }
}
