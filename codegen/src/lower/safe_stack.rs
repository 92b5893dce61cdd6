//! Safe stack: moves the locals that might be overrun to a second stack, the *unsafe* one, away from
//! return addresses and spills.
//!
//! A local stays only if all its uses are loads and stores within its bounds. The runtime keeps the
//! unsafe stack's pointer for each thread. Unwinding and `longjmp` leave that pointer alone, so it
//! is set again wherever they arrive.

use rcc_ir::{
    Access, Builder, Flags, Function, IndexVec, Inserter, Node, Opcode, Passing, SlotId, Type,
    Value,
};

use super::hardening::escaping_slots;
use super::thread_locals::runtime_variable;
use crate::abi::FunctionAbi;
use crate::legalize::Legalizer;
use crate::target::STACK_ALIGNMENT;

const POINTER_NAME: &str = "__safestack_unsafe_stack_ptr";
const WORD_BYTES: u64 = 8;

pub struct SafeStack {
    /// The pointer on entry, if the function moves it.
    old_top: Option<Value>,
    /// Where the function's own part of the unsafe stack starts.
    base: Value,
    /// If the pointer moves again after the entry: a safe slot with its latest value.
    latest_top: Option<Value>,
    /// The place for the stack protector's guard, above all locals.
    pub guard: Option<Value>,
}

/// The function's own part of the unsafe stack, while places in it are given out.
struct Area {
    bytes: u64,
    alignment: u32,
}

impl Area {
    fn allocate(&mut self, bytes: u64, alignment: u32) -> i64 {
        let start = self.bytes.next_multiple_of(alignment.max(1).into());
        self.bytes = start.saturating_add(bytes.max(1)).min(i64::MAX as u64 / 2);
        self.alignment = self.alignment.max(alignment);
        start as i64
    }
}

impl SafeStack {
    /// Gives nothing if the function has no use for the unsafe stack.
    pub fn enter(
        legalizer: &mut Legalizer,
        input: &Function,
        abi: &mut FunctionAbi,
        has_guard: bool,
    ) -> Option<Self> {
        let mut area = Area {
            bytes: 0,
            alignment: STACK_ALIGNMENT,
        };
        let offsets = place_slots(input, &mut area);
        if input
            .slots
            .iter()
            .any(|(id, slot)| slot.is_scalable && offsets[id].is_some())
        {
            legalizer.fail(
                Type::VOID,
                "safestack cannot hold a scalable vector whose address is taken",
            );
        }
        let parameters = input.abi_values[input.signature.parameters.range()].iter();
        let copies: Vec<_> = (parameters.enumerate())
            .filter_map(|(position, it)| match it.passing {
                Passing::Copied(bytes) if !input.signature.convention.is_interrupt() => {
                    Some((position, bytes, area.allocate(bytes.into(), it.alignment)))
                }
                _ => None,
            })
            .collect();
        let is_dynamic = legalizer.has_dynamic_stack();
        let moves = area.bytes > 0 || is_dynamic;
        let guard = (moves && has_guard).then(|| area.allocate(WORD_BYTES, WORD_BYTES as u32));
        if !moves && !input.calls_returns_twice && legalizer.function().exceptions.pads.is_empty() {
            return None;
        }
        let old_top = top(legalizer);
        let size = area.bytes.next_multiple_of(STACK_ALIGNMENT.into()) as i64;
        let mut base = legalizer.offset(old_top, -size);
        if area.alignment > STACK_ALIGNMENT {
            base = legalizer.with_constant(Opcode::And, base, -i64::from(area.alignment));
        }
        let stack = Self {
            old_top: moves.then_some(old_top),
            base,
            latest_top: is_dynamic.then(|| legalizer.stack_memory(WORD_BYTES as u32)),
            guard: guard.map(|offset| legalizer.offset(base, offset)),
        };
        if moves {
            stack.set_top(legalizer, base);
        }
        legalizer.relocate_slots(base, offsets);
        for (position, bytes, offset) in copies {
            let copy = legalizer.offset(base, offset);
            let original = std::mem::replace(&mut abi.parameters[position], copy);
            let length = legalizer.constant(Type::I64, bytes.into());
            legalizer.emit(Node::new(
                Opcode::MemCopy,
                Type::VOID,
                [copy, original, length],
            ));
        }
        Some(stack)
    }

    /// Goes before a return or a tail call.
    pub fn leave(&self, legalizer: &mut Legalizer) {
        if let Some(old_top) = self.old_top {
            store_top(legalizer, old_top);
        }
    }

    /// Goes where control may arrive from a callee that has not left in the usual way.
    pub fn resume(&self, legalizer: &mut Legalizer) {
        let latest = self
            .latest_top
            .map(|slot| legalizer.load_volatile_word(slot));
        store_top(legalizer, latest.unwrap_or(self.base));
    }

    /// Does a `DynamicAlloca`, a `StackSave` or a `StackRestore` on the unsafe stack.
    pub fn apply(&self, legalizer: &mut Legalizer, node: Node) -> Value {
        match node.opcode {
            Opcode::StackSave => top(legalizer),
            Opcode::StackRestore => self.set_top(legalizer, node.operand(0)),
            _ => {
                let old = top(legalizer);
                let lowered = legalizer.binary(Opcode::Sub, old, node.operand(0));
                let alignment = (1_i64 << node.detail).max(STACK_ALIGNMENT.into());
                let new = legalizer.with_constant(Opcode::And, lowered, alignment.wrapping_neg());
                self.set_top(legalizer, new)
            }
        }
    }

    /// Returns `value`.
    fn set_top(&self, legalizer: &mut Legalizer, value: Value) -> Value {
        if let Some(slot) = self.latest_top {
            store_volatile(legalizer, value, slot);
        }
        store_top(legalizer, value);
        value
    }
}

/// The offset of each slot that moves. A slot that shares memory moves with its host.
fn place_slots(input: &Function, area: &mut Area) -> IndexVec<SlotId, Option<i64>> {
    let host = |slot: SlotId| input.slots[slot].host.unwrap_or(slot);
    let mut offsets = IndexVec::from(vec![None; input.slots.len()]);
    for slot in escaping_slots(input).chain(overrun_slots(input)).map(host) {
        let own = &input.slots[slot];
        offsets[slot].get_or_insert_with(|| area.allocate(own.size, own.alignment));
    }
    for slot in input.slots.indices() {
        offsets[slot] = offsets[host(slot)];
    }
    offsets
}

/// The slots that some access at a constant offset goes beyond.
fn overrun_slots(function: &Function) -> impl Iterator<Item = SlotId> {
    let nodes = function.nodes.raw.iter();
    let accesses = nodes.filter(|node| matches!(node.opcode, Opcode::Load | Opcode::Store));
    accesses.filter_map(|access| {
        let address = &function.nodes[access.pointer()];
        let slot = (address.opcode == Opcode::SlotAddress).then(|| address.slot())?;
        let end =
            (address.immediate() as u64).saturating_add(function.accessed_bytes(access).into());
        (end > function.slots[slot].size).then_some(slot)
    })
}

fn pointer_address(legalizer: &mut Legalizer) -> Value {
    let Some(offset) = legalizer.context.options.abi.unsafe_stack_offset else {
        return runtime_variable(legalizer, POINTER_NAME);
    };
    let thread = legalizer.emit(Node::new(Opcode::ThreadPointer, Type::POINTER, []));
    legalizer.offset(thread, offset)
}

fn top(legalizer: &mut Legalizer) -> Value {
    let address = pointer_address(legalizer);
    legalizer.load_volatile_word(address)
}

fn store_top(legalizer: &mut Legalizer, value: Value) {
    let address = pointer_address(legalizer);
    store_volatile(legalizer, value, address);
}

fn store_volatile(legalizer: &mut Legalizer, value: Value, address: Value) {
    let store = Node::store(value, address, Access::aligned(WORD_BYTES));
    legalizer.emit(store.with_flags(Flags::VOLATILE));
}
