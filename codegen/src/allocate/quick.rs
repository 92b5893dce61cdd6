//! The allocator for `-O0`: one walk over each block, with no live intervals.
//!
//! The walk runs backwards, so it meets the last use of a value first and needs no liveness: a value takes a register
//! at its last use and frees it at its definition. A value that is copied to a fixed register is simply computed there.
//! One that loses its register is reloaded at that point and stored after its definition, and so is one that crosses
//! blocks: no register is live from one block to the next. A phi has a second slot, which its predecessors write.

use rcc_ir::{BlockId, EdgeKind, IndexVec, SlotId};
use smallvec::SmallVec;

use super::editor::{Editor, copy_class, remove_phis};
use super::{PRESERVED_BYTES, Palette, out_of_registers};
use crate::machine::{
    Class, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet, Role, Successor, Virtual,
};
use crate::target::Machine;
use crate::{Context, Error};

#[derive(Clone, Copy, Default)]
struct Value {
    /// The last block in which the survey saw it.
    block: Option<BlockId>,
    crosses_blocks: bool,
    register: Option<u8>,
    /// The fixed register from which it is copied.
    hint: Option<u8>,
    slot: Option<SlotId>,
    /// For a phi: where its predecessors leave their arguments.
    inbox: Option<SlotId>,
}

/// Each with its class, destination and source.
type Copies = SmallVec<[(Class, Register, Register); 1]>;

#[derive(Default)]
pub struct QuickAllocator {
    values: IndexVec<Virtual, Value>,
    free_slots: Vec<SlotId>,
}

impl QuickAllocator {
    pub fn run(&mut self, function: &mut MachineFunction, editor: &mut Editor, context: &Context) -> Result<(), Error> {
        self.survey(function);
        self.free_slots.clear();
        editor.begin(context);
        let mut walk = Walk {
            palette: Palette::new(function, context),
            function,
            editor,
            machine: context.target,
            values: &mut self.values,
            free_slots: &mut self.free_slots,
            owners: [Virtual(0); 64],
            owned: RegisterSet::EMPTY,
            fixed: RegisterSet::EMPTY,
        };
        for position in 0..walk.function.layout.len() {
            walk.block(walk.function.layout[position])?;
        }
        remove_phis(function);
        Ok(())
    }

    /// Finds the values that cross blocks, and the hints.
    fn survey(&mut self, function: &MachineFunction) {
        self.values.reset(function.classes.len(), Value::default());
        for &block in &function.layout {
            let see = |value: &mut Value| {
                value.crosses_blocks |= value.block.replace(block).is_some_and(|last| last != block)
            };
            let arguments = function.blocks[block].successors.iter().flat_map(|edge| function.arguments(edge));
            function.phis(block).iter().chain(arguments).for_each(|&register| see(&mut self.values[register]));
            for &instruction in function.code(block) {
                for (register, _) in function.operands(instruction).iter().filter_map(|operand| operand.as_virtual()) {
                    see(&mut self.values[register]);
                }
                if let Some((to, from)) = function.as_copy(instruction)
                    && let Some(to) = to.as_virtual()
                    && from.is_tracked_physical()
                {
                    self.values[to].hint = Some(from.0 as u8);
                }
            }
        }
    }
}

/// The editor's code is in reverse while a block is walked: what is added later runs earlier.
struct Walk<'a> {
    function: &'a mut MachineFunction,
    editor: &'a mut Editor,
    machine: &'a dyn Machine,
    palette: Palette,
    values: &'a mut IndexVec<Virtual, Value>,
    free_slots: &'a mut Vec<SlotId>,
    /// The value in each register of `owned`.
    owners: [Virtual; 64],
    owned: RegisterSet,
    /// Physical registers that later instructions read by name.
    fixed: RegisterSet,
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Error> {
        let code = self.function.blocks[block].instructions;
        let successors = &self.function.blocks[block].successors;
        let passes_arguments = successors.iter().any(|edge| !edge.arguments.is_empty());
        let departures = passes_arguments
            .then(|| [EdgeKind::Normal, EdgeKind::Unwind].map(|kind| self.function.departure(block, kind)));
        self.fixed = RegisterSet::EMPTY;
        for position in (0..code.len()).rev() {
            let instruction = self.function.instructions[code.start as usize + position];
            self.editor.location = instruction.location;
            match self.function.as_copy(instruction) {
                Some((to, from)) => self.copy(to, from)?,
                None => self.instruction(instruction)?,
            }
            if let Some([branch, call]) = departures
                && (position == branch || position == call)
            {
                for index in 0..self.function.blocks[block].successors.len() {
                    let edge = self.function.blocks[block].successors[index];
                    if position == if edge.kind == EdgeKind::Unwind { call } else { branch } {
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
        for (argument, phi) in edge.arguments.range().zip(self.function.blocks[edge.target].phis.range()) {
            let (argument, phi) = (self.function.phi_registers[argument], self.function.phi_registers[phi]);
            let register = self.hold(argument, None, RegisterSet::EMPTY)?;
            let inbox = self.inbox(phi);
            self.editor.spill(self.function, self.machine, self.function.classes[phi], inbox, register);
        }
        Ok(())
    }

    fn receive(&mut self, phi: Virtual) -> Result<(), Error> {
        let register = self.hold(phi, None, RegisterSet::EMPTY)?;
        self.define(phi, register);
        let inbox = self.inbox(phi);
        self.editor.reload(self.function, self.machine, self.function.classes[phi], register, inbox);
        Ok(())
    }

    fn inbox(&mut self, phi: Virtual) -> SlotId {
        *self.values[phi].inbox.get_or_insert_with(|| self.function.add_spill_slot(self.function.classes[phi]))
    }

    fn copy(&mut self, to: Register, from: Register) -> Result<(), Error> {
        let class = copy_class(self.function, &self.palette, to, from);
        let defined = to.as_virtual();
        let destination = match defined {
            Some(value) => self.hold(value, Some(from), RegisterSet::EMPTY)?,
            None => to,
        };
        let written = single(destination);
        if defined.is_none() {
            self.evict(written);
        }
        self.owned = self.owned - written;
        self.fixed = self.fixed - written;
        let source = match from.as_virtual() {
            Some(value) => self.hold(value, Some(destination), RegisterSet::EMPTY)?,
            None => {
                self.evict(single(from));
                self.fixed |= single(from);
                from
            }
        };
        if let Some(value) = defined {
            self.store(value, destination);
        }
        self.editor.copy(self.function, self.machine, class, destination, source);
        Ok(())
    }

    fn instruction(&mut self, instruction: Instruction) -> Result<(), Error> {
        let (read, written, early) = self.clear_fixed_registers(instruction);
        let operands = instruction.operands.range();

        let mut definitions = SmallVec::<[(Virtual, Register); 2]>::new();
        let (mut defined, mut closed) = (RegisterSet::EMPTY, early);
        let mut is_tied = false;
        for position in operands.clone() {
            let Operand::Register(register, role) = self.function.operands[position] else { continue };
            is_tied |= matches!(role, Role::Tied(_));
            if let Some(value) = register.as_virtual().filter(|_| role.is_def()) {
                let register = self.hold(value, None, read | written | defined)?;
                self.function.operands[position].set_register(register);
                definitions.push((value, register));
                defined.insert(register);
                if role == Role::EarlyDef {
                    closed.insert(register);
                }
            }
        }
        self.owned = self.owned - defined;
        self.fixed = (self.fixed - written) | read;

        let copies = if is_tied { self.tie(instruction, &mut closed)? } else { SmallVec::new() };
        // Later operands must not take the registers that these already have.
        for position in operands {
            if let Some(value) = self.function.operands[position].virtual_use() {
                let register = self.hold(value, None, closed)?;
                self.function.operands[position].set_register(register);
                closed.insert(register);
            }
        }

        definitions.into_iter().for_each(|(value, register)| self.store(value, register));
        if instruction.opcode != MachineOpcode::UNDEFINED {
            self.editor.code.push(instruction);
        }
        for (class, to, from) in copies {
            self.editor.copy(self.function, self.machine, class, to, from);
        }
        Ok(())
    }

    /// Frees the physical registers that `instruction` names or clobbers.
    /// Returns those that it reads, those that it writes, and those that it writes early.
    fn clear_fixed_registers(&mut self, instruction: Instruction) -> (RegisterSet, RegisterSet, RegisterSet) {
        let [mut read, mut written, mut early] = [RegisterSet::EMPTY; 3];
        for &operand in self.function.operands(instruction) {
            match operand {
                Operand::Register(register, role) if register.is_tracked_physical() => match role {
                    Role::Use | Role::Tied(_) => read.insert(register),
                    Role::Def => written.insert(register),
                    Role::EarlyDef => early.insert(register),
                },
                Operand::Clobbers(registers) => {
                    written |= registers;
                    for register in (self.owned & self.palette.file.partly_preserved).iter() {
                        if self.function.classes[self.owners[register.0 as usize]].bytes > PRESERVED_BYTES {
                            written.insert(register);
                        }
                    }
                }
                _ => {}
            }
        }
        self.evict(read | written | early);
        (read, written | early, early)
    }

    /// Gives each tied use the register of its definition. Returns the copies that must precede the instruction.
    fn tie(&mut self, instruction: Instruction, closed: &mut RegisterSet) -> Result<Copies, Error> {
        let mut copies = SmallVec::new();
        for position in instruction.operands.range() {
            let Some((value, Role::Tied(partner))) = self.function.operands[position].as_virtual() else { continue };
            let Some(shared) = self.function.operands(instruction)[usize::from(partner)].register() else { continue };
            if self.values[value].register.is_none() && self.palette.all().contains(shared) {
                self.assign(value, shared);
            }
            let register = self.hold(value, None, *closed)?;
            copies.push((self.function.classes[value], shared, register));
            *closed |= single(shared) | single(register);
            self.function.operands[position].set_register(shared);
        }
        Ok(copies)
    }

    /// The register of `value`. If it has none yet, it gets one that is not in `closed`.
    #[inline]
    fn hold(&mut self, value: Virtual, hint: Option<Register>, closed: RegisterSet) -> Result<Register, Error> {
        let known = self.values[value];
        if let Some(register) = known.register {
            return Ok(Register(register.into()));
        }
        let bank = self.function.classes[value].bank;
        let open = self.palette.of(bank) - self.fixed - closed;
        let free = open - self.owned;
        let hint = hint.filter(|&hint| free.contains(hint));
        let hint = hint.or(known.hint.map(|hint| Register(hint.into())).filter(|&hint| free.contains(hint)));
        let register = match hint.or_else(|| self.palette.in_order(bank, free).next()) {
            Some(register) => register,
            None => {
                // Values are numbered roughly in order, so the lowest would hold its register longest.
                let victim = open.iter().min_by_key(|register| self.owners[register.0 as usize]);
                let victim = victim.ok_or_else(out_of_registers)?;
                self.evict(single(victim));
                victim
            }
        };
        self.assign(value, register);
        Ok(register)
    }

    #[inline]
    fn assign(&mut self, value: Virtual, register: Register) {
        self.values[value].register = Some(register.0 as u8);
        self.owners[register.0 as usize] = value;
        self.owned.insert(register);
    }

    /// Makes the values in `registers` arrive there by a reload at this point.
    #[inline]
    fn evict(&mut self, registers: RegisterSet) {
        for register in (registers & self.owned).iter() {
            let value = self.owners[register.0 as usize];
            self.owned.remove(register);
            self.values[value].register = None;
            let slot = self.slot(value);
            self.editor.reload(self.function, self.machine, self.function.classes[value], register, slot);
        }
    }

    fn define(&mut self, value: Virtual, register: Register) {
        self.owned.remove(register);
        self.store(value, register);
    }

    /// Ends the life of `value` at its definition, storing it there if it is ever reloaded.
    #[inline]
    fn store(&mut self, value: Virtual, register: Register) {
        let known = &mut self.values[value];
        known.register = None;
        let is_local = !known.crosses_blocks;
        if is_local && known.slot.is_none() {
            return;
        }
        let slot = self.slot(value);
        self.editor.spill(self.function, self.machine, self.function.classes[value], slot, register);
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
            let fits =
                |&position: &usize| self.function.frame.slots[self.free_slots[position]].size == class.bytes.into();
            match (0..self.free_slots.len()).rev().take(probes).find(fits) {
                Some(position) => self.free_slots.swap_remove(position),
                None => self.function.add_spill_slot(class),
            }
        })
    }
}

/// The set of `register` alone, or the empty set if it is not tracked.
#[inline]
fn single(register: Register) -> RegisterSet {
    if register.is_tracked_physical() { RegisterSet::of(&[register]) } else { RegisterSet::EMPTY }
}
