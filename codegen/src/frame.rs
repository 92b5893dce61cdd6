//! Lays out the stack frame, writes the prologue and epilogues, and replaces slots by addresses.
//!
//! From high addresses to low, a frame holds the caller's stack arguments, the saved registers, the slots (smallest
//! lowest, so that most offsets are short), and the arguments of calls. No slot needs more than the stack's own
//! alignment: the legalizer aligns larger ones by arithmetic. This pass runs after block placement, so the unwind
//! state that it describes follows the final order of the code.

use rcc_ir::{BlockId, IndexVec, Location, SlotId};
use rcc_objwriter::UnwindStep;

use crate::machine::{CodeBuilder, Effects, Instruction, MachineFunction, Operand, Register, RegisterSet, SlotKind};
use crate::{Context, Error};

pub const STACK_ALIGNMENT: u32 = 16;

/// Offsets within a frame must fit a 32-bit displacement.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 16);

/// What a function needs of its frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameShape {
    /// The callee-saved registers that it writes.
    pub saved: RegisterSet,
    /// The size of the slots and outgoing arguments, whose start must have the stack's alignment.
    pub body_bytes: i64,
    /// Whether the body starts with outgoing arguments, and so must lie at the stack pointer.
    pub has_outgoing_arguments: bool,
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
    order: Vec<SlotId>,
    code: Vec<Instruction>,
}

impl FrameLowering {
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) -> Result<(), Error> {
        let written = self.survey(function);
        let frame = &function.frame;
        let shape = FrameShape {
            saved: written & context.target.registers().callee_saved,
            has_outgoing_arguments: frame.outgoing_bytes > 0,
            has_calls: frame.has_calls,
            has_frame_pointer: frame.has_frame_pointer,
            is_dynamic: frame.is_dynamic,
            may_use_red_zone: !frame.has_calls && !frame.is_dynamic && !context.attributes.no_red_zone,
            body_bytes: self.place_slots(function)?,
        };
        let plan = context.target.plan_frame(&shape);
        for position in 0..function.layout.len() {
            let is_last = position + 1 == function.layout.len();
            self.rewrite(function, context, function.layout[position], is_last, &shape, &plan);
        }
        Ok(())
    }

    /// Notes the slots in use, and returns the registers written.
    fn survey(&mut self, function: &MachineFunction) -> RegisterSet {
        self.offsets.reset(function.frame.slots.len(), None);
        self.order.clear();
        let mut written = RegisterSet::EMPTY;
        for &instruction in function.layout.iter().flat_map(|&block| function.code(block)) {
            for operand in function.operands(instruction) {
                match *operand {
                    Operand::Register(register, role) if role.is_def() && register.is_tracked_physical() => {
                        written.insert(register);
                    }
                    Operand::Slot(slot) if self.offsets[slot].replace(0).is_none() => self.order.push(slot),
                    _ => {}
                }
            }
        }
        written
    }

    fn place_slots(&mut self, function: &MachineFunction) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        self.order.retain(|&slot| !matches!(slots[slot].kind, SlotKind::Incoming(_)));
        self.order.sort_unstable_by_key(|&slot| (slots[slot].size, slot));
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

    fn rewrite(
        &mut self,
        function: &mut MachineFunction,
        context: &Context,
        block: BlockId,
        is_last: bool,
        shape: &FrameShape,
        plan: &FramePlan,
    ) {
        let (target, span) = (context.target, function.blocks[block].instructions);
        let is_entry = block == function.layout[0];
        self.code.clear();
        let mut code = CodeBuilder {
            function,
            descriptions: target.descriptions(),
            code: &mut self.code,
            location: Location::NONE,
            extra_effects: Effects::FRAME_SETUP,
        };
        if is_entry {
            target.prologue(&mut code, shape, plan);
        }
        code.extra_effects = Effects::empty();
        let keeps_unwind_state = !is_last && !code.function.unwind_steps.is_empty();
        for index in span.range() {
            let instruction = code.function.instructions[index];
            code.location = instruction.location;
            let mut operands = code.function.operands(instruction).iter().enumerate();
            let slot = operands.find_map(|(position, operand)| match *operand {
                Operand::Slot(slot) => Some((position, slot)),
                _ => None,
            });
            if let Some((position, slot)) = slot {
                let depth = match code.function.frame.slots[slot].kind {
                    SlotKind::Incoming(offset) => -i64::from(offset),
                    _ => plan.body_depth - self.offsets[slot].expect("the survey saw this slot"),
                };
                let (base, base_depth) = base_register(context, shape, plan);
                target.resolve_slot(&mut code, instruction, position, base, base_depth - depth);
            } else if instruction.effects.contains(Effects::RETURN) {
                if keeps_unwind_state {
                    code.unwind(UnwindStep::RememberState);
                }
                target.epilogue(&mut code, shape, plan);
                code.code.push(instruction);
                if keeps_unwind_state {
                    code.unwind(UnwindStep::RestoreState);
                }
            } else {
                code.code.push(instruction);
            }
        }
        function.set_code(block, &self.code);
    }
}

fn base_register(context: &Context, shape: &FrameShape, plan: &FramePlan) -> (Register, i64) {
    let convention = context.target.convention();
    match shape.is_dynamic {
        true => (convention.frame_pointer, plan.frame_pointer_depth),
        false => (convention.stack_pointer, plan.stack_depth),
    }
}
