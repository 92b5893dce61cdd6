//! The allocator for `-O0`: one walk over each block, with no live intervals.
//!
//! The walk runs backwards, so it meets the last use of a value first and needs no liveness: a
//! value takes a register at its last use and frees it at its definition. A value that is copied to
//! a fixed register is simply computed there. One that loses its register is reloaded at that point
//! and stored after its definition, and so is one that crosses blocks: no register is live from one
//! block to the next. A phi has a second slot, which its predecessors write.

mod constraints;
mod scan;

use rcc_ir::{BlockId, EdgeKind, IndexVec, SlotId};

use self::scan::{Needs, Plain, Value};
use super::editor::{Editor, copy_class, remove_phis};
use super::{Allocatable, out_of_registers};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, PRESERVED_BYTES, Register, RegisterSet,
    Role, Successor, Virtual,
};
use crate::target::{Description, Machine};
use crate::{Context, Error};

#[derive(Default)]
pub struct QuickAllocator {
    values: IndexVec<Virtual, Value>,
    /// By position in the function's arena.
    plain: Vec<Option<Plain>>,
    free_slots: Vec<SlotId>,
}

impl QuickAllocator {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        editor: &mut Editor,
        context: &Context,
    ) -> Result<(), Error> {
        self.scan(function, context.target.descriptions());
        self.free_slots.clear();
        editor.begin(context);
        let mut walk = Walk {
            allocatable: Allocatable::new(function, context),
            function,
            editor,
            machine: context.target,
            descriptions: context.target.descriptions(),
            values: &mut self.values,
            plain: &self.plain,
            free_slots: &mut self.free_slots,
            owners: [Virtual(0); Register::UNITS],
            owned: RegisterSet::EMPTY,
            fixed: RegisterSet::EMPTY,
            definitions: Vec::new(),
            copies: Vec::new(),
        };
        for position in 0..walk.function.layout.len() {
            walk.block(walk.function.layout[position])?;
        }
        remove_phis(function);
        Ok(())
    }
}

/// The editor's code is in reverse while a block is walked: what is added later runs earlier.
struct Walk<'a> {
    function: &'a mut MachineFunction,
    editor: &'a mut Editor,
    machine: &'a dyn Machine,
    descriptions: &'static [Description],
    allocatable: Allocatable,
    values: &'a mut IndexVec<Virtual, Value>,
    plain: &'a [Option<Plain>],
    free_slots: &'a mut Vec<SlotId>,
    /// The value in each register of `owned`.
    owners: [Virtual; Register::UNITS],
    owned: RegisterSet,
    /// Physical registers that later instructions read by name.
    fixed: RegisterSet,
    /// What the current instruction defines, and the copies before it: each with its class,
    /// destination and source.
    definitions: Vec<(Virtual, Register)>,
    copies: Vec<(Class, Register, Register)>,
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let code = self.function.blocks[block].instructions;
        let successors = &self.function.blocks[block].successors;
        let passes_arguments = successors.iter().any(|edge| !edge.arguments.is_empty());
        let departures = passes_arguments.then(|| {
            [EdgeKind::Normal, EdgeKind::Unwind].map(|kind| self.function.departure(block, kind))
        });
        self.fixed = RegisterSet::EMPTY;
        for position in (0..code.len()).rev() {
            let index = code.start as usize + position;
            let instruction = self.function.instructions[index];
            self.editor.location = instruction.location;
            match (self.function.as_copy(instruction), self.plain[index]) {
                (Some((to, from)), _) => self.copy(to, from)?,
                (None, Some(plain)) => self.plain_instruction(instruction, plain)?,
                (None, None) => self.general_instruction(instruction)?,
            }
            if let Some([branch, call]) = departures
                && (position == branch || position == call)
            {
                for index in 0..self.function.blocks[block].successors.len() {
                    let edge = self.function.blocks[block].successors[index];
                    if position
                        == if edge.kind == EdgeKind::Unwind {
                            call
                        } else {
                            branch
                        }
                    {
                        self.pass_arguments(edge)?;
                    }
                }
            }
        }
        for position in self.function.blocks[block].phis.range() {
            self.receive(self.function.phi_registers[position])?;
        }
        self.evict(self.owned);
        self.editor.code.reverse();
        self.editor.finish(self.function, block);
        Ok(())
    }

    fn pass_arguments(&mut self, edge: Successor) -> Result<(), Error> {
        for (argument, phi) in edge
            .arguments
            .range()
            .zip(self.function.blocks[edge.target].phis.range())
        {
            let argument = self.function.phi_registers[argument];
            let phi = self.function.phi_registers[phi];
            let register = self.hold(argument, None, RegisterSet::EMPTY)?;
            let inbox = self.inbox(phi);
            self.editor.spill(
                self.function,
                self.machine,
                self.function.classes[phi],
                inbox,
                register,
            );
        }
        Ok(())
    }

    fn receive(&mut self, phi: Virtual) -> Result<(), Error> {
        let register = self.hold(phi, None, RegisterSet::EMPTY)?;
        self.define(phi, register);
        let inbox = self.inbox(phi);
        self.editor.reload(
            self.function,
            self.machine,
            self.function.classes[phi],
            register,
            inbox,
        );
        Ok(())
    }

    fn inbox(&mut self, phi: Virtual) -> SlotId {
        *self.values[phi]
            .inbox
            .get_or_insert_with(|| self.function.add_spill_slot(self.function.classes[phi]))
    }

    fn copy(&mut self, to: Register, from: Register) -> Result<(), Error> {
        let class = copy_class(self.function, self.allocatable.file, to, from);
        let defined = to.as_virtual();
        let destination = match defined {
            Some(value) => self.hold(value, Some(from), RegisterSet::EMPTY)?,
            None => to,
        };
        let written = RegisterSet::single(destination);
        if defined.is_none() {
            self.evict(written);
        }
        self.owned = self.owned - written;
        self.fixed = self.fixed - written;
        let source = match from.as_virtual() {
            Some(value) => self.hold(value, Some(destination), RegisterSet::EMPTY)?,
            None => {
                self.evict(RegisterSet::single(from));
                self.fixed |= RegisterSet::single(from);
                from
            }
        };
        if let Some(value) = defined {
            self.store(value, destination);
        }
        self.editor
            .copy(self.function, self.machine, class, destination, source);
        Ok(())
    }

    /// What `instruction` comes down to for nearly all code.
    #[inline(always)]
    fn plain_instruction(
        &mut self,
        instruction: Instruction,
        Plain { mut operands }: Plain,
    ) -> Result<(), Error> {
        let mut definition = None;
        let mut closed = RegisterSet::EMPTY;
        while operands != 0 {
            let position = instruction.operands.start as usize + operands.trailing_zeros() as usize;
            operands &= operands - 1;
            let (value, role) = self.function.operands[position]
                .as_virtual()
                .expect("the scan saw a value here");
            let register = self.hold(value, None, closed)?;
            self.function.operands[position].set_register(register);
            if role.is_def() {
                self.owned.remove(register);
                definition = Some((value, register));
            } else {
                closed.insert(register);
            }
        }
        if let Some((value, register)) = definition {
            self.store(value, register);
        }
        self.keep(instruction);
        Ok(())
    }

    #[inline(always)]
    fn keep(&mut self, instruction: Instruction) {
        if instruction.opcode != MachineOpcode::UNDEFINED {
            self.editor.code.push(instruction);
        }
    }

    #[inline(never)]
    fn general_instruction(&mut self, instruction: Instruction) -> Result<(), Error> {
        match self.descriptions[usize::from(instruction.opcode.0)].constraints {
            [] => self.instruction(instruction),
            constraints => self.constrained_instruction(instruction, constraints),
        }
    }

    #[inline]
    fn instruction(&mut self, instruction: Instruction) -> Result<(), Error> {
        let mut needs = Needs::of(self.function, instruction);
        if needs.is_call {
            needs.written |= self.too_wide_to_preserve();
        }
        self.evict(needs.read | needs.written);

        let mut defined = RegisterSet::EMPTY;
        let mut closed = needs.early;
        for position in needs.definitions.range() {
            let Some((value, role @ (Role::Def | Role::EarlyDef))) =
                self.function.operands[position].as_virtual()
            else {
                continue;
            };
            let register = self.hold(value, None, needs.read | needs.written | defined)?;
            self.function.operands[position].set_register(register);
            self.definitions.push((value, register));
            defined.insert(register);
            if role == Role::EarlyDef {
                closed.insert(register);
            }
        }
        self.owned = self.owned - defined;
        self.fixed = (self.fixed - needs.written) | needs.read;

        if needs.is_tied {
            self.tie(instruction, &mut closed)?;
        }
        // Later operands must not take the registers that these already have.
        for position in needs.uses.range() {
            if let Some(value) = self.function.operands[position].virtual_use() {
                let register = self.hold(value, None, closed)?;
                self.function.operands[position].set_register(register);
                closed.insert(register);
            }
        }

        while let Some((value, register)) = self.definitions.pop() {
            self.store(value, register);
        }
        self.keep(instruction);
        while let Some((class, to, from)) = self.copies.pop() {
            self.editor
                .copy(self.function, self.machine, class, to, from);
        }
        Ok(())
    }

    /// The registers of which a call keeps only a part, and whose values need more.
    fn too_wide_to_preserve(&self) -> RegisterSet {
        let is_wide = |register: &Register| {
            self.function.classes[self.owners[register.unit()]].bytes > PRESERVED_BYTES
        };
        let wide = (self.owned & self.allocatable.file.partly_preserved)
            .iter()
            .filter(is_wide);
        wide.fold(RegisterSet::EMPTY, |all, register| {
            all | RegisterSet::single(register)
        })
    }

    /// Gives each tied use the register of its definition.
    fn tie(&mut self, instruction: Instruction, closed: &mut RegisterSet) -> Result<(), Error> {
        for position in instruction.operands.range() {
            let Some((value, Role::Tied(partner))) = self.function.operands[position].as_virtual()
            else {
                continue;
            };
            let Some(shared) = self.function.operands(instruction)[usize::from(partner)].register()
            else {
                continue;
            };
            if self.values[value].register.is_none() && self.allocatable.all.contains(shared) {
                self.assign(value, shared);
            }
            let register = self.hold(value, None, *closed)?;
            self.copies
                .insert(0, (self.function.classes[value], shared, register));
            *closed |= RegisterSet::single(shared) | RegisterSet::single(register);
            self.function.operands[position].set_register(shared);
        }
        Ok(())
    }

    /// The register of `value`. If it has none yet, it gets one that is not in `closed`.
    #[inline(always)]
    fn hold(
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
        let known = &self.values[value];
        let bank = self.function.classes[value].bank;
        let open = self.allocatable.of(bank) - self.fixed - closed;
        let free = open - self.owned;
        let hint = hint.filter(|&hint| free.contains(hint));
        let hint = hint.or(known
            .hint
            .map(|hint| Register(hint.into()))
            .filter(|&hint| free.contains(hint)));
        let register = hint
            .or_else(|| self.allocatable.in_order(bank, free).next())
            .or_else(|| self.vacate(open))?;
        self.assign(value, register);
        Some(register)
    }

    /// Frees one of `open`. Values are numbered roughly in order, so the lowest would hold its
    /// register longest.
    #[cold]
    fn vacate(&mut self, open: RegisterSet) -> Option<Register> {
        let victim = open
            .iter()
            .min_by_key(|register| self.owners[register.unit()])?;
        self.evict(RegisterSet::single(victim));
        Some(victim)
    }

    #[inline]
    fn assign(&mut self, value: Virtual, register: Register) {
        self.values[value].register = Some(register.0 as u8);
        self.owners[register.unit()] = value;
        self.owned.insert(register);
    }

    /// Makes the values in `registers` arrive there by a reload at this point.
    #[inline(always)]
    fn evict(&mut self, registers: RegisterSet) {
        (registers & self.owned)
            .iter()
            .for_each(|register| self.reload(register));
    }

    #[inline(never)]
    fn reload(&mut self, register: Register) {
        let value = self.owners[register.unit()];
        self.owned.remove(register);
        self.values[value].register = None;
        let slot = self.slot(value);
        self.editor.reload(
            self.function,
            self.machine,
            self.function.classes[value],
            register,
            slot,
        );
    }

    fn define(&mut self, value: Virtual, register: Register) {
        self.owned.remove(register);
        self.store(value, register);
    }

    /// Ends the life of `value` at its definition, storing it there if it is ever reloaded.
    #[inline(always)]
    fn store(&mut self, value: Virtual, register: Register) {
        let known = &mut self.values[value];
        known.register = None;
        if known.crosses_blocks || known.slot.is_some() {
            self.spill(value, register);
        }
    }

    #[inline(never)]
    fn spill(&mut self, value: Virtual, register: Register) {
        let is_local = !self.values[value].crosses_blocks;
        let slot = self.slot(value);
        self.editor.spill(
            self.function,
            self.machine,
            self.function.classes[value],
            slot,
            register,
        );
        if is_local && !self.function.frame.calls_returns_twice {
            self.free_slots.push(slot);
        }
    }

    fn slot(&mut self, value: Virtual) -> SlotId {
        /// How many of the most recently freed slots are tried.
        const PROBES: usize = 8;
        let known = &mut self.values[value];
        let class = self.function.classes[value];
        let probes = if known.crosses_blocks { 0 } else { PROBES };
        *known.slot.get_or_insert_with(|| {
            let fits = |&position: &usize| {
                self.function.frame.slots[self.free_slots[position]].size == class.bytes.into()
            };
            match (0..self.free_slots.len()).rev().take(probes).find(fits) {
                Some(position) => self.free_slots.swap_remove(position),
                None => self.function.add_spill_slot(class),
            }
        })
    }
}
