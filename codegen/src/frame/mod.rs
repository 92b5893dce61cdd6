//! Lays out the stack frame, writes the prologue and epilogues, and replaces slots by addresses.
//!
//! From high addresses to low, a frame holds the caller's stack arguments, the saved registers, the
//! slots (the guard, then arrays, and the most used for their size nearest to the base register),
//! and the arguments of calls. No slot needs more than the stack's own alignment: the legalizer
//! aligns larger ones by arithmetic. This pass runs after block placement, so the unwind state that
//! it describes follows the final order of the code.

mod hardening;
mod rewrite;
mod sharing;
mod shrink;

pub(crate) use sharing::SlotSharer;
pub(crate) use shrink::ShrinkWrapper;

use rcc_ir::{BlockId, Function, IndexVec, Risk, SlotId, Span, Type};
use rcc_objwriter::UnwindStep;

use self::rewrite::Layout;
use crate::machine::{
    Effects, Frame, Instruction, MachineFunction, Operand, RegisterSet, SlotKind,
};
use crate::target::{CallingConvention, FrameShape};
use crate::{Context, Error};

/// Offsets within a frame must fit a 32-bit displacement.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 16);

/// How much stack a function takes.
#[derive(Clone, Copy, Debug)]
pub struct StackUsage {
    /// Without the return address that a call pushes, and without the red zone.
    pub bytes: u64,
    /// It takes more than that, by an amount that is known only when it runs.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub struct FrameLowering {
    /// From the start of the body; `None` for a slot that no instruction names.
    offsets: IndexVec<SlotId, Option<i64>>,
    use_counts: IndexVec<SlotId, u32>,
    order: Vec<SlotId>,
    sites: Vec<Site>,
    /// By position in the layout.
    block_sites: Vec<Span>,
    is_framed: IndexVec<BlockId, bool>,
    pending: Vec<BlockId>,
    prologue: Vec<Instruction>,
    /// The new code of a block, and what takes the place of one site in it.
    code: Vec<Instruction>,
    added: Vec<Instruction>,
}

/// An instruction that names a slot or leaves the function.
#[derive(Clone, Copy)]
struct Site {
    /// In the function's arena.
    index: u32,
    /// The position of its operand, and the slot that holds the memory.
    slot: Option<(u32, SlotId)>,
}

impl FrameLowering {
    /// `declared` is the IR from which `function` was made.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        declared: &Function,
        context: &Context,
    ) -> Result<StackUsage, Error> {
        let survey = self.survey(function);
        let frame = &function.frame;
        let attributes = context.attributes;
        let convention = context.convention(&frame.signature)?;
        let is_realigned =
            attributes.realigns_stack && context.target.object_format().may_misalign_stack;
        if is_realigned && frame.is_dynamic {
            return Err(Error(
                "stackrealign is not supported together with a dynamic stack".into(),
            ));
        }
        let has_guard = self
            .order
            .iter()
            .any(|&slot| frame.slots[slot].kind == SlotKind::Local(Risk::Guard));
        let short_reach = context
            .target
            .reach_below_frame_pointer()
            .filter(|_| frame.has_frame_pointer && !is_realigned);
        let shape = FrameShape {
            convention,
            hardening: context.hardening(),
            saved: saved_registers(frame, context, convention, &survey),
            is_body_lowest: frame.outgoing_bytes > 0 || has_guard,
            is_realigned,
            has_calls: frame.has_calls,
            has_frame_pointer: frame.has_frame_pointer,
            is_dynamic: frame.is_dynamic,
            may_use_red_zone: !frame.has_calls
                && !frame.is_dynamic
                && !attributes.no_red_zone
                && !is_realigned,
            extended_results: count_extended_results(declared, convention),
            body_bytes: self.place_slots(function, short_reach.is_some())?,
        };
        if attributes.is_naked && shape.body_bytes > 0 {
            return Err(Error("a naked function cannot have a stack frame".into()));
        }
        let cleared =
            hardening::cleared_registers(context, &shape, survey.written | function.live_in);
        let layout = Layout {
            shape,
            plan: context.target.plan_frame(&shape),
            cleared,
            short_reach,
        };
        self.rewrite(function, context, &layout);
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
        let pushed_by_call = context
            .target
            .object_format()
            .unwind
            .initial
            .iter()
            .find_map(|step| match *step {
                UnwindStep::DefineFrame { offset, .. } => Some(offset),
                _ => None,
            });
        let bytes = (layout.plan.stack_depth - pushed_by_call.unwrap_or(0)) as u64;
        Ok(StackUsage {
            bytes,
            is_dynamic: shape.is_dynamic,
        })
    }

    /// Also notes the slots in use, and the sites.
    fn survey(&mut self, function: &MachineFunction) -> Survey {
        self.offsets.reset(function.frame.slots.len(), None);
        self.use_counts.reset(function.frame.slots.len(), 0);
        self.order.clear();
        self.sites.clear();
        self.block_sites.clear();
        let mut survey = Survey::default();
        for &block in &function.layout {
            let start = self.sites.len();
            for (&instruction, index) in function
                .code(block)
                .iter()
                .zip(function.blocks[block].instructions.start..)
            {
                let slot = self.survey_operands(function, instruction, &mut survey);
                if instruction.has(Effects::RETURN) {
                    survey.returned |= registers_of(function, instruction);
                }
                if slot.is_some() || instruction.has(Effects::RETURN) {
                    self.sites.push(Site { index, slot });
                }
            }
            self.block_sites.push(Span::new(start, self.sites.len()));
        }
        survey
    }

    /// Returns the first slot among them, with its position.
    #[inline(always)]
    fn survey_operands(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        survey: &mut Survey,
    ) -> Option<(u32, SlotId)> {
        let mut first = None;
        for (operand, position) in function.operands(instruction).iter().zip(0..) {
            match *operand {
                Operand::Register(register, role)
                    if role.is_def() && register.is_tracked_physical() =>
                {
                    survey.written.insert(register);
                }
                Operand::Clobbers(set) => survey.clobbered |= function.clobber_sets[set],
                Operand::Slot(slot) => {
                    let host = function.frame.host(slot);
                    first = first.or(Some((position, host)));
                    self.use_counts[host] += 1;
                    if self.use_counts[host] == 1 {
                        self.order.push(host);
                        self.offsets[host] = Some(0);
                    }
                }
                _ => {}
            }
        }
        first
    }

    fn place_slots(
        &mut self,
        function: &MachineFunction,
        is_below_base: bool,
    ) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        self.order
            .retain(|&slot| !matches!(slots[slot].kind, SlotKind::Incoming(_)));
        let risk = |slot: SlotId| {
            if let SlotKind::Local(risk) = slots[slot].kind {
                risk
            } else {
                Risk::None
            }
        };
        let sparseness = |slot: SlotId| {
            slots[slot].size.max(8).saturating_mul(64) / u64::from(self.use_counts[slot])
        };
        // Slots of about the same density go by alignment, which leaves few gaps.
        self.order.sort_by_cached_key(|&slot| {
            (
                risk(slot),
                sparseness(slot).checked_ilog2(),
                slots[slot].alignment,
                sparseness(slot),
            )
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
    let operands = function.operands(instruction).iter();
    operands.filter_map(|operand| operand.register()).collect()
}

fn count_extended_results(function: &Function, convention: &CallingConvention) -> u8 {
    let results = &function.abi_values[function.signature.results.range()];
    let count = results
        .iter()
        .filter(|result| result.ty == Type::F80)
        .count();
    // If there are more than the registers hold, all go through memory.
    if count <= convention.extended_float_results.len() {
        count as u8
    } else {
        0
    }
}

fn saved_registers(
    frame: &Frame,
    context: &Context,
    convention: &CallingConvention,
    survey: &Survey,
) -> RegisterSet {
    let mut changed = if frame.saves_all_registers {
        convention.saved
    } else {
        survey.written | survey.clobbered
    };
    if frame.has_calls && convention.saved_vector_bytes > 8 {
        changed |= context.target.registers().partly_preserved;
    }
    (changed & convention.saved) - survey.returned - frame.reserved
}
