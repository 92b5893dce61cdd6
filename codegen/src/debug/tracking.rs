//! Notes in the locations of instructions what they do with the values that variables have.
//!
//! Just before allocation the values get numbers, and the operands that define them are noted. Just
//! after it those operands name registers. Moves are noted last, once no pass will add or merge
//! any.

use rcc_ir::{
    BlockId, DebugOperand, FunctionDebug, IndexVec, Location, SlotId, SourceLocation, Span,
};
use smallvec::SmallVec;

use crate::machine::{
    Bank, Class, Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, SlotKind,
    Virtual,
};
use crate::target::Machine;

/// How many copies may lie between a value and its definition.
const MAX_COPIES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(Register),
    Slot(SlotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Before the instruction, the value of a phi is in this place.
    Holds(Place, u32),
    Defines(Register, u32),
    /// `from` is None if a spill slot gets some new value.
    Moves {
        to: Place,
        from: Option<Place>,
        bytes: u8,
    },
    /// A call passes, in this register, the debug operand at this position.
    Passes(Register, u32),
    /// A call through a pointer goes to the debug operand at this position.
    Calls(u32),
}

impl Fact {
    /// The tracked value that it speaks of.
    pub fn value(self) -> Option<u32> {
        if let Self::Holds(_, value) | Self::Defines(_, value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// The debug operand that it speaks of.
    pub fn operand(self) -> Option<u32> {
        if let Self::Passes(_, operand) | Self::Calls(operand) = self {
            Some(operand)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackedValue {
    /// How many of its low bytes matter.
    pub bytes: u8,
    /// Where it is on entry, if it is an argument.
    pub argument: Option<Register>,
}

/// What a machine function knows of its tracked values.
#[derive(Clone, Debug, Default)]
pub struct Tracking {
    /// Registers that a pass has removed, each with one that has the same value.
    pub replacements: Vec<(Virtual, Virtual)>,
    pub values: Vec<TrackedValue>,
    /// During allocation: the value that each operand in the pool defines, and that of each phi.
    pub definitions: Vec<Option<u32>>,
    pub phis: IndexVec<Virtual, Option<u32>>,
    /// The `Holds` facts at the starts of blocks, where they are known without the first
    /// instruction.
    pub openings: Vec<(BlockId, Fact)>,
    pub facts: Vec<Fact>,
}

impl Tracking {
    pub fn clear(&mut self) {
        self.replacements.clear();
        self.values.clear();
        self.definitions.clear();
        self.phis.clear();
        self.openings.clear();
        self.facts.clear();
    }

    #[inline]
    pub fn facts_of(&self, debug: &FunctionDebug, instruction: Instruction) -> &[Fact] {
        &self.facts[debug.locations[instruction.location].facts.range()]
    }
}

impl MachineFunction {
    /// Tells debug information that uses of `old` have become uses of `new`.
    #[inline]
    pub fn note_replacement(&mut self, old: Virtual, new: Virtual) {
        if !self.debug.operands.is_empty() {
            self.tracking.replacements.push((old, new));
        }
    }

    /// `location` with further facts.
    pub(crate) fn with_facts(
        &mut self,
        location: Location,
        more: impl IntoIterator<Item = Fact>,
    ) -> Location {
        let source = self.debug.locations[location];
        let facts = &mut self.tracking.facts;
        let start = facts.len();
        facts.extend_from_within(source.facts.range());
        facts.extend(more);
        self.debug.locations.push(SourceLocation {
            facts: Span::new(start, facts.len()),
            ..source
        })
    }
}

/// For a peephole: the instruction at `kept` in the arena takes over the work of that at `removed`.
pub fn inherit_facts(function: &mut MachineFunction, kept: usize, removed: usize) {
    if !function.tracking.values.is_empty() {
        let facts = function
            .tracking
            .facts_of(&function.debug, function.instructions[removed])
            .iter();
        let facts: SmallVec<[Fact; 2]> = facts
            .copied()
            .filter(|fact| !matches!(fact, Fact::Holds(..)))
            .collect();
        function.instructions[kept].location =
            function.with_facts(function.instructions[kept].location, facts);
    }
}

/// Where a virtual register gets its value.
#[derive(Clone, Copy)]
enum Origin {
    Unknown,
    /// A position in the pool.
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
    /// By opcode.
    transfers: Vec<Option<(Transfer, u8)>>,
}

impl Tracker {
    /// Turns each `Register` operand of the debug information into a `Tracked` one.
    pub fn number_values(&mut self, function: &mut MachineFunction) {
        if !function
            .debug
            .operands
            .iter()
            .any(|operand| matches!(operand, DebugOperand::Register { .. }))
        {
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
        replacements
            .drain(..)
            .for_each(|(old, new)| self.origins[old] = Origin::Copy(new));
        definitions.resize(function.operands.len(), None);
        phis.reset(function.classes.len(), None);
        let mut arguments = [None; 64];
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
            let bytes = &mut values[number as usize].bytes;
            *bytes = (*bytes).max(bits.div_ceil(8).min(u8::MAX.into()) as u8);
            *operand = DebugOperand::Tracked { number, bits };
        }
    }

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
        let mut physical = [Origin::Unknown; 64];
        function
            .live_in
            .iter()
            .for_each(|register| physical[register.0 as usize] = Origin::Argument(register));
        for &block in &function.layout {
            function
                .phis(block)
                .iter()
                .for_each(|&phi| self.origins[phi] = Origin::Phi);
            if function.exceptions.pad_at(block).is_some() {
                physical.fill(Origin::Unknown);
            }
            for &instruction in function.code(block) {
                let copied =
                    function
                        .as_copy(instruction)
                        .map(|(_, from)| match from.as_virtual() {
                            Some(source) => Origin::Copy(source),
                            None => physical
                                .get(from.0 as usize)
                                .copied()
                                .unwrap_or(Origin::Unknown),
                        });
                for (operand, position) in function
                    .operands(instruction)
                    .iter()
                    .zip(instruction.operands.start..)
                {
                    let Operand::Register(register, role) = *operand else {
                        continue;
                    };
                    let origin = copied.unwrap_or(Origin::Operand(position));
                    match register.as_virtual() {
                        _ if !role.is_def() || function.frame.reserved.contains(register) => {}
                        Some(register) => self.origins[register] = origin,
                        None if register.is_tracked_physical() => {
                            physical[register.0 as usize] = origin
                        }
                        None => {}
                    }
                }
            }
        }
    }

    /// After allocation: moves what is known of definitions and phis to the instructions, which
    /// passes may then copy.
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
        for_each_instruction(function, |function, instruction| {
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

    /// Before slots become addresses: notes copies, and whatever reads or writes a spill slot.
    pub fn note_moves(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        if function.tracking.values.is_empty() {
            return;
        }
        self.learn_transfers(function, machine);
        for_each_instruction(function, |function, instruction| {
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

    /// Asks the target for a sample of each of its moves.
    fn learn_transfers(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        self.transfers.clear();
        let pool_size = function.operands.len();
        let slot = SlotId(0);
        for (bank, sizes) in [
            (Bank::Integer, &[4, 8][..]),
            (Bank::Vector, &[4, 8, 16, 32]),
        ] {
            let Some(&register) = machine.registers().allocation_order[bank as usize].first()
            else {
                continue;
            };
            for class in sizes.iter().map(|&bytes| Class { bank, bytes }) {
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
                for (
                    kind,
                    Instruction {
                        opcode: MachineOpcode(opcode),
                        ..
                    },
                ) in samples
                {
                    self.transfers
                        .resize(self.transfers.len().max(usize::from(opcode) + 1), None);
                    self.transfers[usize::from(opcode)] = Some((kind, class.bytes));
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

fn for_each_instruction(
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
