//! Which value has which register at the current point of the walk, and the spills and reloads that
//! follow from changes to that.

use rcc_ir::SlotId;

use super::Walk;
use crate::Error;
use crate::allocate::out_of_registers;
use crate::machine::{BankSet, Register, RegisterSet, Virtual};

/// How many of the most recently freed slots are tried before a new one is made.
const SLOT_PROBES: usize = 8;

impl Walk<'_> {
    /// The register of `value`. If it has none yet, it gets one that is not in `closed`.
    #[inline(always)]
    pub(super) fn register_for(
        &mut self,
        value: Virtual,
        hint: Option<Register>,
        closed: RegisterSet,
    ) -> Result<Register, Error> {
        match self.values[value].register {
            Some(register) => Ok(Register(register.into())),
            None => self
                .choose(value, hint, closed)
                .ok_or_else(out_of_registers),
        }
    }

    #[inline(always)]
    fn choose(
        &mut self,
        value: Virtual,
        hint: Option<Register>,
        closed: RegisterSet,
    ) -> Option<Register> {
        let bank = self
            .allocatable
            .file
            .bank(self.function.classes[value].bank);
        let open = bank
            .allocatable_among(&self.allocatable.all)
            .without(&self.fixed)
            .without(&closed);
        let free = open.without(&self.owned);
        let own_hint = || self.values[value].hint.map(|hint| Register(hint.into()));
        let register = hint
            .filter(|&hint| free.contains(hint))
            .or_else(|| own_hint().filter(|&hint| free.contains(hint)))
            .or_else(|| bank.in_order(free).next())
            .or_else(|| self.vacate(open))?;
        self.assign(value, register);
        Some(register)
    }

    /// Frees one of `open`. Values are numbered roughly in order, so the lowest would hold its
    /// register longest.
    #[cold]
    fn vacate(&mut self, open: BankSet) -> Option<Register> {
        let victim = open
            .iter()
            .min_by_key(|register| self.owners[register.unit()])?;
        self.evict_one(victim);
        Some(victim)
    }

    #[inline]
    pub(super) fn assign(&mut self, value: Virtual, register: Register) {
        self.values[value].register = Some(register.0 as u8);
        self.owners[register.unit()] = value;
        self.owned.insert(register);
    }

    /// Makes the values in `registers` arrive there by a reload at this point.
    #[inline(always)]
    pub(super) fn evict(&mut self, registers: RegisterSet) {
        for register in (registers & self.owned).iter() {
            self.reload(register);
        }
    }

    #[inline(always)]
    pub(super) fn evict_one(&mut self, register: Register) {
        if self.owned.contains(register) {
            self.reload(register);
        }
    }

    #[inline(never)]
    fn reload(&mut self, register: Register) {
        let value = self.owners[register.unit()];
        self.owned.remove(register);
        self.values[value].register = None;
        let slot = self.spill_slot(value);
        let class = self.function.classes[value];
        self.editor
            .reload(self.function, self.machine, class, register, slot);
    }

    /// Ends the life of `value` at its definition, and stores it there if it is ever reloaded.
    #[inline(always)]
    pub(super) fn end_life(&mut self, value: Virtual, register: Register) {
        let known = &mut self.values[value];
        known.register = None;
        if known.crosses_blocks || known.slot.is_some() {
            self.spill(value, register);
        }
    }

    #[inline(never)]
    fn spill(&mut self, value: Virtual, register: Register) {
        let slot = self.spill_slot(value);
        let class = self.function.classes[value];
        self.editor
            .spill(self.function, self.machine, class, slot, register);
        if !self.values[value].crosses_blocks && !self.function.frame.calls_returns_twice {
            self.free_slots.push(slot);
        }
    }

    /// A value that stays in its block may take over the slot of one that lives later.
    fn spill_slot(&mut self, value: Virtual) -> SlotId {
        let known = &mut self.values[value];
        let class = self.function.classes[value];
        let probes = if known.crosses_blocks { 0 } else { SLOT_PROBES };
        *known.slot.get_or_insert_with(|| {
            let slots = &self.function.frame.slots;
            let fits = |&position: &usize| slots[self.free_slots[position]].suits(class);
            match (0..self.free_slots.len()).rev().take(probes).find(fits) {
                Some(position) => self.free_slots.swap_remove(position),
                None => self.function.add_spill_slot(class),
            }
        })
    }
}
