//! Which value has which register at the current point of the walk, and the moves that change that.

use rcc_ir::{SlotId, Value};

use super::Walk;
use crate::Context;
use crate::machine::{Bank, Class, Instruction, Register, RegisterSet};

/// How many of the most recently freed slots are tried before a new one is made.
const SLOT_PROBES: usize = 8;

/// The frame pointer is left out, since only the end of the walk shows whether it is needed.
pub fn usable(context: &Context) -> RegisterSet {
    let file = context.target.registers();
    let convention = context.target.convention();
    let usual = file.bank(Bank::INTEGER).allocatable | file.bank(Bank::VECTOR).allocatable;
    usual
        - convention.reserved
        - context.target.reserved_registers()
        - file.partly_preserved
        - RegisterSet::single(convention.frame_pointer)
}

impl Walk<'_> {
    /// The best register of `among` that holds nothing.
    #[inline]
    fn free_register(&self, bank: Bank, among: RegisterSet) -> Option<Register> {
        let bank = self.file.bank(bank);
        let free = bank
            .allocatable_among(&among)
            .without(&self.owned)
            .without(&self.locked);
        if free.is_empty() {
            None
        } else {
            bank.in_order(free).next()
        }
    }

    /// Empties one of the `allowed` registers. It is among the `wanted` ones if one of those is free.
    #[inline]
    pub(super) fn take_register(
        &mut self,
        bank: Bank,
        allowed: RegisterSet,
        wanted: RegisterSet,
    ) -> Option<Register> {
        self.free_register(bank, allowed & wanted)
            .or_else(|| self.take_any_register(bank, allowed))
    }

    /// The same, but no value moves to another register, since the code that is about to come may
    /// destroy that.
    #[inline]
    pub(super) fn take_temporary(
        &mut self,
        bank: Bank,
        allowed: RegisterSet,
        wanted: RegisterSet,
    ) -> Option<Register> {
        self.free_register(bank, allowed & wanted)
            .or_else(|| self.free_register(bank, allowed))
            .or_else(|| self.victim(bank, allowed).inspect(|&it| self.evict(it)))
    }

    /// Values are numbered in order, and the oldest is likely to wait longest.
    fn victim(&self, bank: Bank, allowed: RegisterSet) -> Option<Register> {
        let candidates = self
            .file
            .bank(bank)
            .allocatable_among(&allowed)
            .without(&self.locked);
        candidates
            .iter()
            .min_by_key(|register| self.owners[register.unit()])
    }

    #[inline(never)]
    fn take_any_register(&mut self, bank: Bank, allowed: RegisterSet) -> Option<Register> {
        if let Some(register) = self.free_register(bank, allowed) {
            return Some(register);
        }
        let victim = self.victim(bank, allowed)?;
        let owner = self.owners[victim.unit()];
        let state = self.buffers.values[owner];
        let refuge = self.free_register(bank, self.usable - self.file.callee_saved);
        match refuge.filter(|_| state.slot.is_none()) {
            Some(refuge) => {
                self.copy(state.class, refuge, victim);
                self.owned.remove(victim);
                self.own(owner, refuge);
            }
            None => self.evict(victim),
        }
        Some(victim)
    }

    #[inline]
    pub(super) fn own(&mut self, value: Value, register: Register) {
        self.buffers.values[value].register = Some(register.0 as u8);
        self.owners[register.unit()] = value;
        self.owned.insert(register);
    }

    /// Forgets which value `register` holds. Its contents stay.
    #[inline]
    pub(super) fn disown(&mut self, register: Register) {
        self.buffers.values[self.owners[register.unit()]].register = None;
        self.owned.remove(register);
    }

    /// Leaves the value in `register` to its slot.
    pub(super) fn evict(&mut self, register: Register) {
        let owner = self.owners[register.unit()];
        if self.buffers.values[owner].slot.is_none() {
            self.save(owner, register);
        }
        self.disown(register);
    }

    /// Notes that `register` has just been given `value`.
    #[inline]
    pub(super) fn define(&mut self, value: Value, register: Register, class: Class) {
        let state = &mut self.buffers.values[value];
        state.class = class;
        if state.uses > 0 {
            if state.crosses_blocks {
                self.save(value, register);
            }
            self.own(value, register);
        }
    }

    /// Counts one use of `value`, and frees its places after the last.
    #[inline]
    pub(super) fn consume(&mut self, value: Value) {
        let state = &mut self.buffers.values[value];
        state.uses -= 1;
        if state.uses == 0 {
            if let Some(register) = state.register() {
                self.owned.remove(register);
            }
            if let Some(slot) = state.slot.filter(|_| !state.crosses_blocks) {
                self.buffers.free_slots.push(slot);
            }
        }
    }

    fn save(&mut self, value: Value, register: Register) {
        let state = self.buffers.values[value];
        // A loop may come back to any block while a value that crosses blocks is live.
        let probes = if state.crosses_blocks { 0 } else { SLOT_PROBES };
        let free = &mut self.buffers.free_slots;
        let fits = |&position: &usize| self.machine.frame.slots[free[position]].suits(state.class);
        let slot = match (0..free.len()).rev().take(probes).find(fits) {
            Some(position) => free.swap_remove(position),
            None => self.machine.add_spill_slot(state.class),
        };
        self.buffers.values[value].slot = Some(slot);
        self.spill(state.class, slot, register);
    }

    pub(super) fn spill(&mut self, class: Class, slot: SlotId, from: Register) {
        let spill = self.context.target.spill(self.machine, class, slot, from);
        self.add(spill);
    }

    pub(super) fn reload(&mut self, class: Class, to: Register, slot: SlotId) {
        let reload = self.context.target.reload(self.machine, class, to, slot);
        self.add(reload);
    }

    pub(super) fn copy(&mut self, class: Class, to: Register, from: Register) {
        let copy = self.context.target.copy(self.machine, class, to, from);
        self.add(copy);
    }

    fn add(&mut self, instruction: Instruction) {
        let location = self.location;
        self.machine.instructions.push(Instruction {
            location,
            ..instruction
        });
    }
}
