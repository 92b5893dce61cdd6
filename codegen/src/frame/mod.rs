//! Lays out the stack frame, writes the prologue and epilogues, and replaces slots by addresses.
//!
//! From high addresses to low, a frame holds the caller's stack arguments, the saved registers, the
//! slots (the guard, then arrays, and the most used for their size nearest to the base register),
//! and the arguments of calls. Scalable saves and slots have an area of their own, above the other
//! slots. No slot needs more alignment than the ABI gives the stack: the legalizer aligns larger
//! ones by arithmetic. Where callers give less, the prologue rounds the stack pointer down. This
//! pass runs after block placement, so the unwind state that it describes follows the final order
//! of the code.

mod hardening;
mod rewrite;
mod scan;
mod sharing;
mod shrink;
mod slots;

pub(crate) use sharing::SlotSharer;
pub(crate) use shrink::ShrinkWrapper;

use rcc_ir::{BlockId, Function, IndexVec, Risk, SlotId, Span, Type};
use rcc_objwriter::UnwindStep;

use self::rewrite::Layout;
use self::scan::{RegisterUsage, Site};
use crate::machine::{Frame, Instruction, MachineFunction, PRESERVED_BYTES, RegisterSet, SlotKind};
use crate::target::{BranchGuards, CallingConvention, FrameShape};
use crate::{Context, Error};

/// How much stack a function takes.
#[derive(Clone, Copy, Debug)]
pub struct StackUsage {
    /// The size of the frame, without the return address that a call pushes and without the red
    /// zone.
    pub bytes: u64,
    /// Whether it takes more than that, by an amount that is known only when it runs.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub struct FrameLowering {
    /// Each slot's offset from the start of the body, unless no instruction names the slot. That of a
    /// scalable slot is negative, counts from the top of its area, and is multiplied by `vscale`.
    offsets: IndexVec<SlotId, Option<i64>>,
    use_counts: IndexVec<SlotId, u32>,
    /// The slots that are in use, at last from the lowest address to the highest.
    order: Vec<SlotId>,
    sites: Vec<Site>,
    /// The sites of each block, by its position in the layout.
    block_sites: Vec<Span>,
    /// Whether the frame exists in each block.
    is_framed: IndexVec<BlockId, bool>,
    pending: Vec<BlockId>,
    prologue: Vec<Instruction>,
    /// The new code of a block, and what takes the place of one site in it.
    code: Vec<Instruction>,
    added: Vec<Instruction>,
}

impl FrameLowering {
    /// `declared` is the IR from which `function` was made.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        declared: &Function,
        context: &Context,
    ) -> Result<StackUsage, Error> {
        let layout = self.design(function, declared, context)?;
        self.rewrite(function, context, &layout);
        hardening::mark_entries(function, context, &mut self.code)?;
        if !function.debug.variables.is_empty() {
            let frame = &function.frame;
            let hosts = frame.slots.indices().map(|slot| frame.host(slot));
            let addresses = hosts.map(|slot| layout.describe(frame, slot, self.offsets[slot]));
            function.frame.addresses.raw = addresses.collect();
        }
        let bytes = (layout.plan.stack_depth - bytes_pushed_by_call(context)) as u64;
        let is_dynamic = layout.shape.is_dynamic;
        function.frame.stack_bytes =
            (context.options.lists_stack_sizes && !is_dynamic).then_some(bytes);
        Ok(StackUsage { bytes, is_dynamic })
    }

    fn design(
        &mut self,
        function: &MachineFunction,
        declared: &Function,
        context: &Context,
    ) -> Result<Layout, Error> {
        let usage = self.scan(function);
        let frame = &function.frame;
        let attributes = context.attributes;
        let convention = context.convention(&frame.signature)?;
        let realignment = context.realignment(frame);
        let is_realigned = realignment.is_some();
        let handles_interrupts = frame.signature.convention.is_interrupt();
        let has_guard = self
            .order
            .iter()
            .any(|&slot| frame.slots[slot].kind == SlotKind::Local(Risk::Guard));
        let short_reach = context
            .target
            .reach_below_frame_pointer()
            .filter(|_| frame.has_frame_pointer && !is_realigned);
        let mut saved = saved_registers(frame, context, convention, &usage);
        let scalable_area = self.place_scalable_area(frame, context, convention, &mut saved)?;
        let outgoing_bytes = if scalable_area.is_some() {
            0
        } else {
            frame.outgoing_bytes
        };
        let shape = FrameShape {
            convention,
            hardening: context.hardening(),
            saved,
            is_body_lowest: outgoing_bytes > 0 || has_guard,
            scalable_area,
            alignment: context.stack_alignment(),
            realignment,
            handles_interrupts,
            has_calls: frame.has_calls,
            has_frame_pointer: frame.has_frame_pointer || scalable_area.is_some(),
            is_dynamic: frame.is_dynamic || scalable_area.is_some(),
            may_use_red_zone: !is_realigned
                && !handles_interrupts
                && leaves_stack_alone(function, context),
            extended_results: count_extended_results(declared, convention),
            body_bytes: self.place_slots(function, outgoing_bytes, short_reach.is_some())?,
        };
        if attributes.is_naked
            && (shape.body_bytes > 0 || scalable_area.is_some_and(|it| it.saved.is_empty()))
        {
            return Err(Error("a naked function cannot have a stack frame".into()));
        }
        if let Some(message) = context.target.refusal(&shape) {
            return Err(Error(message.into()));
        }
        Ok(Layout {
            shape,
            plan: context.target.plan_frame(&shape),
            cleared: hardening::cleared_registers(
                context,
                &shape,
                usage.written | function.live_in,
            ),
            short_reach,
        })
    }
}

/// Whether what lies just below the stack pointer is safe from all that the function does.
fn leaves_stack_alone(function: &MachineFunction, context: &Context) -> bool {
    // The thunk of an indirect jump makes a call.
    let jumps_through_thunk = || {
        context
            .target
            .branch_guards()
            .contains(BranchGuards::ROUTED_JUMPS)
            && function
                .blocks
                .raw
                .iter()
                .any(|block| block.label.is_some())
    };
    let frame = &function.frame;
    !frame.has_calls
        && !frame.is_dynamic
        && !context.attributes.no_red_zone
        && !jumps_through_thunk()
}

/// The size of the return address, if a call leaves that on the stack.
fn bytes_pushed_by_call(context: &Context) -> i64 {
    let mut on_entry = context.target.object_format().unwind.initial.iter();
    let offset = on_entry.find_map(|step| match *step {
        UnwindStep::DefineFrame { offset, .. } => Some(offset),
        _ => None,
    });
    offset.unwrap_or(0)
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

/// The registers that the prologue must save.
fn saved_registers(
    frame: &Frame,
    context: &Context,
    convention: &CallingConvention,
    usage: &RegisterUsage,
) -> RegisterSet {
    let mut changed = if frame.saves_all_registers {
        convention.saved
    } else {
        usage.written | usage.clobbered
    };
    // A callee keeps less of these registers than this function has promised to.
    if frame.has_calls && convention.saved_vector_bytes > PRESERVED_BYTES {
        changed |= context.target.registers().partly_preserved;
    }
    // A loop of probes takes this register, which only a few conventions preserve.
    if context.hardening().probe.is_some() {
        changed.insert(convention.scratch);
    }
    // The register of the return address is saved even if it is not allocated.
    let usual = context.target.convention();
    let unsaved = frame.reserved - (usual.saved & usual.clobbers);
    let base_pointer = convention
        .base_pointer
        .filter(|_| frame.is_dynamic && context.realignment(frame).is_some());
    let saved = (changed & convention.saved) - usage.returned - unsaved;
    saved | base_pointer.into_iter().collect()
}
