//! Gathers what goes before a function's code, and what other sections say about it.

use rcc_ir::{AddressList, Initializer};

use crate::Context;
use crate::encoded::Placed;
use crate::machine::{Bank, Effects, MachineFunction};

/// The start of the name of the list in which sanitizers look up what a function is covered by.
const COVERAGE_LIST: &str = "sanmd_covered";
/// Bits of the first number in that list: the function is checked for uses after its return, and
/// the size of its arguments on the stack follows.
const CHECKS_RETURNS: u64 = 2;
const STATES_ARGUMENTS: u64 = 4;

/// Offsets count from the function's address.
#[derive(Debug, Default)]
pub struct Records {
    /// Data that lies before the code, and before all else here.
    pub prefix: Option<Initializer>,
    /// What tells callers the function's type. It is empty if the function has none.
    pub type_header: Vec<u8>,
    /// If the function may be patched: the bytes of padding before its address.
    pub patch_distance: Option<u32>,
    /// The traps of failed type checks.
    pub type_traps: Vec<u32>,
    pub tracer_call: Option<u32>,
    pub stack_bytes: Option<u64>,
    pub own_lists: Vec<AddressList>,
    /// The lists that get the offsets in `listed`.
    pub instruction_lists: Vec<AddressList>,
    pub listed: Vec<u32>,
}

impl Records {
    /// Most functions have none.
    #[inline]
    pub fn of(function: &MachineFunction, context: &Context, placed: &Placed) -> Option<Box<Self>> {
        let instrumentation = &context.attributes.instrumentation;
        let is_padded = instrumentation.padding_before > 0 || instrumentation.padding_after > 0;
        let has_any = is_padded
            || instrumentation.lists_tracer_call
            || function.annotations.is_some()
            || function.frame.stack_bytes.is_some()
            || context.module.type_checks.are_enabled;
        has_any.then(|| {
            let mut records = Box::new(Self {
                patch_distance: is_padded.then(|| context.padding_before()),
                stack_bytes: function.frame.stack_bytes,
                ..Self::default()
            });
            records.take_annotations(function, context);
            records.find_instructions(function, context, placed);
            records
        })
    }

    fn take_annotations(&mut self, function: &MachineFunction, context: &Context) {
        let Some(annotations) = function.annotations.as_deref().cloned() else {
            return;
        };
        self.prefix = annotations.prefix;
        self.own_lists = annotations.own_lists;
        self.instruction_lists = annotations.instruction_lists;
        for list in &mut self.own_lists {
            state_stack_arguments(list, function.frame.incoming_bytes);
        }
        let checks = context.module.type_checks;
        if let Some(type_id) = annotations.type_id.filter(|_| checks.are_enabled) {
            let arity = checks.states_arity.then(|| arity(function, context));
            self.type_header = context.target.type_header(type_id, arity);
        }
    }

    fn find_instructions(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        placed: &Placed,
    ) {
        let lists_tracer_call = context.attributes.instrumentation.lists_tracer_call;
        for (instruction, offset) in placed.walk(function).flat_map(|(_, code)| code) {
            if instruction
                .effects
                .contains(Effects::LISTED | Effects::FRAME_SETUP)
            {
                self.tracer_call = lists_tracer_call.then_some(offset);
            } else if instruction.has(Effects::LISTED) {
                self.listed.push(offset);
            }
            if instruction.has(Effects::CHECKED)
                && !instruction.has(Effects::CALL | Effects::RETURN)
            {
                self.type_traps.push(offset);
            }
        }
    }
}

fn state_stack_arguments(list: &mut AddressList, bytes: u32) {
    if let [(features, _)] = &mut list.numbers[..]
        && list.section.starts_with(COVERAGE_LIST)
        && *features & CHECKS_RETURNS != 0
        && bytes > 0
    {
        *features |= STATES_ARGUMENTS;
        list.numbers.push((bytes.into(), size_of::<u32>() as u8));
    }
}

/// See [`crate::target::Guards::type_header`].
fn arity(function: &MachineFunction, context: &Context) -> u8 {
    let registers = context.target.convention().arguments[Bank::INTEGER.index()];
    let last = registers
        .iter()
        .rposition(|&it| function.live_in.contains(it));
    let last = if function.frame.incoming_bytes > 0 {
        Some(registers.len())
    } else {
        last
    };
    last.map_or(0, |position| position as u8 + 1)
}
