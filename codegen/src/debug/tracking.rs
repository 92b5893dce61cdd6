//! Notes, in the location of each instruction, what it does with the values that variables have.
//!
//! This happens in three steps:
//!
//! 1. Just before register allocation, the values get numbers, and the operands that define them
//!    are marked.
//! 2. Just after it, those operands name physical registers, and become `Defines` facts.
//! 3. Copies, spills and reloads become `Moves` facts last, once no pass will add or merge any.

use rcc_ir::{DebugOperand, IndexVec, SlotId};
use smallvec::SmallVec;

use crate::machine::{
    Class, Effects, Fact, Instruction, MachineFunction, Operand, Place, Register, SlotKind,
    TrackedValue, Tracking, Virtual,
};
use crate::target::Machine;

/// At most this many copies are followed from a value to its definition.
const MAX_COPIES: usize = 32;

/// Where a virtual register gets its value.
#[derive(Clone, Copy)]
enum Origin {
    Unknown,
    /// The operand at this position in `MachineFunction::operands` defines it.
    Operand(u32),
    Phi,
    Argument(Register),
    Copy(Virtual),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transfer {
    Copy,
    Spill,
    Reload,
}

#[derive(Default)]
pub struct Tracker {
    origins: IndexVec<Virtual, Origin>,
    /// For each opcode that moves a value: the kind of move, and how many bytes it moves.
    transfers: Vec<Option<(Transfer, u8)>>,
    /// The few opcodes that have an entry there.
    learned: Vec<usize>,
}

impl Tracker {
    /// Turns each `Register` operand of the debug information into a `Tracked` one.
    pub fn number_values(&mut self, function: &mut MachineFunction) {
        let is_register = |operand: &DebugOperand| matches!(operand, DebugOperand::Register { .. });
        if !function.debug.operands.iter().any(is_register) {
            return;
        }
        self.find_origins(function);
        let Tracking {
            values,
            definitions,
            phis,
            replacements,
            ..
        } = &mut function.tracking;
        for (old, new) in replacements.drain(..) {
            self.origins[old] = Origin::Copy(new);
        }
        definitions.resize(function.operands.len(), None);
        phis.reset(function.classes.len(), None);
        let mut arguments = [None; Register::UNITS];
        for operand in &mut function.debug.operands {
            let DebugOperand::Register { number, bits } = *operand else {
                continue;
            };
            let (known, argument) = match self.root(Register(number)) {
                (_, Origin::Operand(position)) => (&mut definitions[position as usize], None),
                (phi, Origin::Phi) => (&mut phis[phi], None),
                (_, Origin::Argument(register)) => {
                    (&mut arguments[register.0 as usize], Some(register))
                }
                _ => {
                    *operand = DebugOperand::Undefined;
                    continue;
                }
            };
            let number = *known.get_or_insert_with(|| {
                values.push(TrackedValue { bytes: 0, argument });
                values.len() as u32 - 1
            });
            values[number as usize].widen_to(bits);
            *operand = DebugOperand::Tracked { number, bits };
        }
    }

    /// Follows copies back to the register that defines a value. The register means nothing unless
    /// the origin is a phi or an operand.
    fn root(&self, register: Register) -> (Virtual, Origin) {
        if register.is_tracked_physical() {
            return (Virtual(0), Origin::Argument(register));
        }
        let Some(mut register) = register
            .as_virtual()
            .filter(|it| (it.0 as usize) < self.origins.len())
        else {
            return (Virtual(0), Origin::Unknown);
        };
        for _ in 0..MAX_COPIES {
            let Origin::Copy(source) = self.origins[register] else {
                break;
            };
            register = source;
        }
        (register, self.origins[register])
    }

    fn find_origins(&mut self, function: &MachineFunction) {
        self.origins.reset(function.classes.len(), Origin::Unknown);
        let mut physical = [Origin::Unknown; Register::UNITS];
        for register in function.live_in.iter() {
            physical[register.0 as usize] = Origin::Argument(register);
        }
        for &block in &function.layout {
            for &phi in function.phis(block) {
                self.origins[phi] = Origin::Phi;
            }
            if function.exceptions.pad_at(block).is_some() {
                physical.fill(Origin::Unknown);
            }
            for &instruction in function.code(block) {
                self.note_origins(function, instruction, &mut physical);
            }
        }
    }

    /// Records the origins of an instruction's results. `physical` has those of the physical
    /// registers.
    #[inline]
    fn note_origins(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        physical: &mut [Origin],
    ) {
        let origin_of = |from: Register| match from.as_virtual() {
            Some(source) => Origin::Copy(source),
            None => *physical.get(from.0 as usize).unwrap_or(&Origin::Unknown),
        };
        let copied = function
            .as_copy(instruction)
            .map(|(_, from)| origin_of(from));
        let positions = instruction.operands.start..;
        for (operand, position) in function.operands(instruction).iter().zip(positions) {
            let Operand::Register(register, role) = *operand else {
                continue;
            };
            if !role.is_def() || function.frame.reserved.contains(register) {
                continue;
            }
            let origin = copied.unwrap_or(Origin::Operand(position));
            if let Some(register) = register.as_virtual() {
                self.origins[register] = origin;
            } else if register.is_tracked_physical() {
                physical[register.0 as usize] = origin;
            }
        }
    }

    /// Runs after allocation. It turns what is known of definitions and phis into facts on
    /// instructions, which later passes may then copy freely.
    pub fn note_definitions(&mut self, function: &mut MachineFunction) {
        if function.tracking.values.is_empty() {
            return;
        }
        for position in 0..function.tracking.openings.len() {
            let (block, fact) = function.tracking.openings[position];
            if let Some(first) = function.blocks[block].instructions.range().next() {
                function.instructions[first].location =
                    function.with_facts(function.instructions[first].location, [fact]);
            }
        }
        add_facts_to_each_instruction(function, |function, instruction| {
            let values = function
                .tracking
                .definitions
                .get(instruction.operands.range())
                .unwrap_or_default();
            let defined = values.iter().zip(function.operands(instruction));
            defined
                .filter_map(|(&value, operand)| Some(Fact::Defines(operand.register()?, value?)))
                .collect()
        });
        function.tracking.openings.clear();
        function.tracking.definitions.clear();
        function.tracking.phis.clear();
    }

    /// Runs before slots become addresses. It notes copies, and whatever reads or writes a spill
    /// slot.
    pub fn note_moves(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        if function.tracking.values.is_empty() {
            return;
        }
        self.learn_transfers(function, machine);
        add_facts_to_each_instruction(function, |function, instruction| {
            self.move_of(function, instruction).into_iter().collect()
        });
        for &block in &function.layout {
            let Some(&first) = function.code(block).first() else {
                continue;
            };
            let Tracking {
                facts, openings, ..
            } = &mut function.tracking;
            let facts = &facts[function.debug.locations[first.location].facts.range()];
            openings.extend(
                facts
                    .iter()
                    .filter(|fact| matches!(fact, Fact::Holds(..)))
                    .map(|&fact| (block, fact)),
            );
        }
    }

    /// Learns the target's opcodes for moves, by asking it for a sample of each.
    fn learn_transfers(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        for opcode in self.learned.drain(..) {
            self.transfers[opcode] = None;
        }
        let pool_size = function.operands.len();
        let slot = SlotId(0);
        for (bank, known) in machine.registers().each_bank() {
            let Some(&register) = known.allocation_order.first() else {
                continue;
            };
            for class in known.sizes.iter().map(|&bytes| Class { bank, bytes }) {
                let samples = [
                    (
                        Transfer::Copy,
                        machine.copy(function, class, register, register),
                    ),
                    (
                        Transfer::Spill,
                        machine.spill(function, class, slot, register),
                    ),
                    (
                        Transfer::Reload,
                        machine.reload(function, class, register, slot),
                    ),
                ];
                for (kind, sample) in samples {
                    let opcode = usize::from(sample.opcode.0);
                    self.transfers
                        .resize(self.transfers.len().max(opcode + 1), None);
                    self.transfers[opcode] = Some((kind, class.bytes));
                    self.learned.push(opcode);
                }
            }
        }
        function.operands.truncate(pool_size);
    }

    fn move_of(&self, function: &MachineFunction, instruction: Instruction) -> Option<Fact> {
        let transfer = self
            .transfers
            .get(usize::from(instruction.opcode.0))
            .copied()
            .flatten();
        let operands = function.operands(instruction);
        let mut registers = operands
            .iter()
            .filter_map(|operand| operand.register().map(Place::Register));
        let slot = || {
            operands.iter().find_map(|operand| match *operand {
                Operand::Slot(slot) if function.frame.slots[slot].kind == SlotKind::Spill => {
                    Some(Place::Slot(slot))
                }
                _ => None,
            })
        };
        let (to, from) = match transfer {
            Some((Transfer::Copy, _)) => (registers.next()?, registers.next()),
            Some((Transfer::Spill, _)) => (slot()?, registers.next()),
            Some((Transfer::Reload, _)) => (registers.next()?, Some(slot()?)),
            None if instruction.has(Effects::STORES) => (slot()?, None),
            None => return None,
        };
        Some(Fact::Moves {
            to,
            from,
            bytes: transfer.map_or(0, |(_, bytes)| bytes),
        })
    }
}

fn add_facts_to_each_instruction(
    function: &mut MachineFunction,
    facts_of: impl Fn(&MachineFunction, Instruction) -> SmallVec<[Fact; 2]>,
) {
    for index in 0..function.layout.len() {
        for position in function.blocks[function.layout[index]].instructions.range() {
            let instruction = function.instructions[position];
            let facts = facts_of(function, instruction);
            if !facts.is_empty() {
                function.instructions[position].location =
                    function.with_facts(instruction.location, facts);
            }
        }
    }
}
