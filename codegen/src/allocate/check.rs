//! Proves an allocation right, whichever allocator made it.
//!
//! Each definition in the original code is a symbol, and a copy only passes its source's symbol on,
//! so every operand expects one symbol. The checker runs the allocated code over symbols instead of
//! numbers, keeping at each join only what holds on every path, and requires each operand's place
//! to hold what it expects. Allocated instructions keep the position of their operands in the pool,
//! which leads back to the original; added ones have the editor's notes.

use std::collections::BTreeSet;

use rcc_ir::{BlockId, EdgeKind, Index, IndexVec, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::editor::{Editor, Note, Place};
use crate::Context;
use crate::machine::{
    Instruction, MachineFunction, MachineOpcode, Operand, PRESERVED_BYTES, Register, RegisterSet,
    Role, Virtual,
};
use crate::machine_text::print_instruction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Symbol {
    /// Defined by the operand at this position in the pool.
    Defined(usize),
    Phi(Virtual),
    Parameter(Register),
    /// Whatever a register holds that is never allocated.
    Unallocated(Register),
    Undefined,
}

/// The low bytes of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Part {
    symbol: Symbol,
    bytes: u8,
}

impl Part {
    fn whole(symbol: Symbol) -> Self {
        Self {
            symbol,
            bytes: u8::MAX,
        }
    }

    fn at_most(self, bytes: u8) -> Self {
        Self {
            bytes: self.bytes.min(bytes),
            ..self
        }
    }
}

type Parts = SmallVec<[Part; 2]>;

#[derive(Clone, Default, PartialEq)]
struct State {
    places: FxHashMap<Place, Parts>,
    /// Phis that are undefined on every path so far, and which any place therefore holds.
    arbitrary: FxHashSet<Symbol>,
}

impl State {
    fn bytes_held(&self, place: Place, symbol: Symbol) -> Option<u8> {
        let is_itself =
            matches!((place, symbol), (Place::Register(a), Symbol::Unallocated(b)) if a == b);
        if is_itself || self.is_arbitrary(symbol) {
            return Some(u8::MAX);
        }
        self.places
            .get(&place)?
            .iter()
            .find(|part| part.symbol == symbol)
            .map(|part| part.bytes)
    }

    fn is_arbitrary(&self, symbol: Symbol) -> bool {
        symbol == Symbol::Undefined || self.arbitrary.contains(&symbol)
    }

    /// Keeps what also holds in `other`. Returns whether anything changed.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        self.places.retain(|&place, parts| {
            parts.retain(|part| {
                let held = other.bytes_held(place, part.symbol);
                changed |= held.is_none_or(|bytes| bytes < part.bytes);
                held.inspect(|&bytes| *part = part.at_most(bytes)).is_some()
            });
            !parts.is_empty()
        });
        if !self.arbitrary.is_subset(&other.arbitrary) {
            for (&place, parts) in &other.places {
                for &part in parts
                    .iter()
                    .filter(|part| self.arbitrary.contains(&part.symbol))
                {
                    self.places.entry(place).or_default().push(part);
                }
            }
            self.arbitrary
                .retain(|symbol| other.arbitrary.contains(symbol));
            changed = true;
        }
        changed
    }
}

/// Checks `allocated` against `original`, the same function just before `editor` rewrote it.
pub fn check(
    original: &MachineFunction,
    allocated: &MachineFunction,
    editor: &Editor,
    context: &Context,
) -> Result<(), String> {
    let checker = Checker {
        original,
        allocated,
        editor,
        context,
        expected: Expectations::of(original),
    };
    original
        .layout
        .iter()
        .try_for_each(|&block| checker.same_instructions(block))?;

    let Some(&entry) = allocated.layout.first() else {
        return Ok(());
    };
    let parameter = |register| {
        (
            Place::Register(register),
            smallvec![Part::whole(Symbol::Parameter(register))],
        )
    };
    let mut states: IndexVec<BlockId, Option<State>> = vec![None; allocated.blocks.len()].into();
    states[entry] = Some(State {
        places: original.live_in.iter().map(parameter).collect(),
        ..State::default()
    });
    let mut pending = BTreeSet::from([entry]);
    // States only shrink, so a fault that shows early would also show at the fixed point.
    while let Some(block) = pending.pop_first() {
        let mut state = states[block].clone().unwrap_or_default();
        let code = allocated.code(block);
        let mut thrown = None;
        if allocated.blocks[block]
            .successors
            .iter()
            .any(|edge| edge.kind == EdgeKind::Unwind)
        {
            let (before, after) = code.split_at(allocated.departure(block, EdgeKind::Unwind) + 1);
            checker.run(block, before, &mut state)?;
            thrown
                .insert(state.clone())
                .places
                .extend(original.exception_registers.iter().map(parameter));
            checker.run(block, after, &mut state)?;
        } else {
            checker.run(block, code, &mut state)?;
        }
        for edge in &allocated.blocks[block].successors {
            let thrown = thrown.take_if(|_| edge.kind == EdgeKind::Unwind);
            let mut state = thrown.unwrap_or_else(|| state.clone());
            let mut target = edge.target;
            while target.index() >= original.blocks.len() {
                checker.run(target, allocated.code(target), &mut state)?;
                target = allocated.blocks[target].successors[0].target;
            }
            checker.enter(block, target, &mut state)?;
            let changed = match &mut states[target] {
                Some(known) => known.meet(&state),
                unknown => unknown.replace(state).is_none(),
            };
            if changed {
                pending.insert(target);
            }
        }
    }
    Ok(())
}

/// What the operands and the virtual registers of the original code stand for.
struct Expectations {
    virtuals: IndexVec<Virtual, Option<Part>>,
    /// By position in the pool, for uses of physical registers.
    physical: FxHashMap<usize, Origin>,
    /// The source of each virtual register that a copy defines.
    copies: FxHashMap<Virtual, Origin>,
}

#[derive(Clone, Copy)]
enum Origin {
    Symbol(Symbol),
    Virtual(Virtual),
}

impl Expectations {
    fn of(function: &MachineFunction) -> Self {
        let virtuals = vec![None; function.classes.len()].into();
        let mut this = Self {
            virtuals,
            physical: FxHashMap::default(),
            copies: FxHashMap::default(),
        };
        function
            .layout
            .iter()
            .for_each(|&block| this.scan(function, block));
        let mut chain = Vec::new();
        for register in function.classes.indices() {
            let mut origin = Origin::Virtual(register);
            while let Origin::Virtual(link) = origin
                && this.virtuals[link].is_none()
            {
                chain.push(link);
                origin = this
                    .copies
                    .remove(&link)
                    .unwrap_or(Origin::Symbol(Symbol::Undefined));
            }
            let mut part = this.part(origin);
            for link in chain.drain(..).rev() {
                part = part.at_most(function.classes[link].bytes);
                this.virtuals[link] = Some(part);
            }
        }
        this
    }

    fn scan(&mut self, function: &MachineFunction, block: BlockId) {
        self.copies.extend(
            function
                .phis(block)
                .iter()
                .map(|&phi| (phi, Origin::Symbol(Symbol::Phi(phi)))),
        );
        let mut held: [_; Register::UNITS] = std::array::from_fn(|number| {
            Origin::Symbol(Symbol::Parameter(Register(number as u32)))
        });
        let is_allocated = |register: Register| {
            register.is_tracked_physical() && !function.frame.reserved.contains(register)
        };
        for &instruction in function.code(block) {
            let operands = instruction
                .operands
                .range()
                .zip(function.operands(instruction));
            let mut source = (instruction.opcode == MachineOpcode::UNDEFINED)
                .then_some(Origin::Symbol(Symbol::Undefined));
            for (position, &operand) in operands.clone() {
                let Operand::Register(register, Role::Use | Role::Tied(_)) = operand else {
                    continue;
                };
                let origin = match register.as_virtual() {
                    Some(register) => Origin::Virtual(register),
                    None if is_allocated(register) => held[register.0 as usize],
                    None => Origin::Symbol(Symbol::Unallocated(register)),
                };
                if register.as_virtual().is_none() {
                    self.physical.insert(position, origin);
                }
                source = source.or((instruction.opcode == MachineOpcode::COPY).then_some(origin));
            }
            for (position, &operand) in operands {
                let Operand::Register(register, Role::Def | Role::EarlyDef) = operand else {
                    continue;
                };
                let origin = source.unwrap_or(Origin::Symbol(Symbol::Defined(position)));
                if let Some(register) = register.as_virtual() {
                    self.copies.insert(register, origin);
                } else if is_allocated(register) {
                    held[register.0 as usize] = origin;
                }
            }
        }
    }

    fn part(&self, origin: Origin) -> Part {
        match origin {
            Origin::Symbol(symbol) => Part::whole(symbol),
            Origin::Virtual(register) => {
                self.virtuals[register].unwrap_or(Part::whole(Symbol::Undefined))
            }
        }
    }
}

struct Checker<'a> {
    original: &'a MachineFunction,
    allocated: &'a MachineFunction,
    editor: &'a Editor,
    context: &'a Context<'a>,
    expected: Expectations,
}

impl Checker<'_> {
    /// Checks that the instructions which must stay have stayed, in order.
    fn same_instructions(&self, block: BlockId) -> Result<(), String> {
        let mut kept =
            self.allocated
                .code(block)
                .iter()
                .map(|instruction| match self.note(*instruction) {
                    Some(Note::Fold { original, .. }) => original.operands,
                    _ => instruction.operands,
                });
        for &instruction in self.original.code(block) {
            let may_go = instruction.opcode == MachineOpcode::COPY
                || self.original.is_rematerializable(instruction);
            if !may_go
                && instruction.opcode != MachineOpcode::UNDEFINED
                && !kept.any(|operands| operands == instruction.operands)
            {
                return Err(format!(
                    "bb.{}: `{}` is lost",
                    block.0,
                    print_instruction(self.original, instruction, self.context)
                ));
            }
        }
        Ok(())
    }

    fn note(&self, instruction: Instruction) -> Option<Note> {
        self.editor.notes.get(&instruction.operands).copied()
    }

    fn run(&self, block: BlockId, code: &[Instruction], state: &mut State) -> Result<(), String> {
        for &instruction in code {
            let verdict = match self.note(instruction) {
                Some(Note::Move { to, from, bytes }) => {
                    let mut parts = state.places.get(&from).cloned().unwrap_or_default();
                    if let Place::Register(register) = from
                        && (!register.is_tracked_physical()
                            || self.original.frame.reserved.contains(register))
                    {
                        parts = smallvec![Part::whole(Symbol::Unallocated(register))];
                    }
                    state
                        .places
                        .insert(to, parts.iter().map(|part| part.at_most(bytes)).collect());
                    Ok(())
                }
                Some(Note::Remat { original }) => {
                    let part = Part::whole(Symbol::Defined(original.operands.start as usize));
                    let register = self.allocated.operands(instruction)[0].register();
                    state.places.extend(
                        register.map(|register| (Place::Register(register), smallvec![part])),
                    );
                    self.check_constraints(instruction, None)
                }
                Some(Note::Fold {
                    original,
                    position,
                    slot,
                }) => self.execute(original, Some((position, Place::Slot(slot))), state),
                None if instruction.operands.end as usize > self.original.operands.len() => Ok(()),
                None => self.execute(instruction, None, state),
            };
            verdict.map_err(|fault| {
                format!(
                    "bb.{}: `{}`: {fault}",
                    block.0,
                    print_instruction(self.allocated, instruction, self.context)
                )
            })?;
        }
        Ok(())
    }

    fn execute(
        &self,
        instruction: Instruction,
        folded: Option<(usize, Place)>,
        state: &mut State,
    ) -> Result<(), String> {
        let operands = self.allocated.operands(instruction);
        self.check_constraints(instruction, folded)?;
        let place = |position: usize| match (folded, operands[position]) {
            (Some((at, slot)), _) if at == position => Some(slot),
            (Some((at, slot)), Operand::Register(_, Role::Tied(partner)))
                if at == partner.into() =>
            {
                Some(slot)
            }
            (_, operand) => operand.register().map(Place::Register),
        };
        let with_role = |wanted: fn(Role) -> bool| {
            (0..operands.len())
                .filter(move |&position| matches!(operands[position], Operand::Register(_, role) if wanted(role)))
        };
        // An early definition may be written before any use but its tied one is read.
        let is_overwritten = |position: usize| {
            let is_tied = matches!(operands[position], Operand::Register(_, Role::Tied(_)));
            !is_tied
                && with_role(|role| role == Role::EarlyDef)
                    .any(|early| place(early) == place(position))
        };
        let first_wrong = |source: fn(usize) -> usize| {
            with_role(|role| !role.is_def()).find(|&position| {
                let wanted = self.wanted(instruction.operands, source(position));
                let held = place(position).and_then(|place| state.bytes_held(place, wanted.symbol));
                held.is_none_or(|bytes| bytes < wanted.bytes) || is_overwritten(position)
            })
        };
        if let Some(position) = first_wrong(|position| position) {
            let commutes =
                self.context.target.descriptions()[usize::from(instruction.opcode.0)].commutes;
            if !commutes
                || first_wrong(|position| {
                    if matches!(position, 1 | 2) {
                        3 - position
                    } else {
                        position
                    }
                })
                .is_some()
            {
                let original = print_instruction(self.original, instruction, self.context);
                return Err(format!(
                    "operand {position} does not hold what `{original}` reads"
                ));
            }
        }
        for &operand in operands {
            if let Operand::Clobbers(set) = operand {
                self.clobber(self.allocated.clobber_sets[set], state);
            }
        }
        for position in with_role(Role::is_def) {
            let part = Part::whole(Symbol::Defined(
                instruction.operands.start as usize + position,
            ));
            state
                .places
                .extend(place(position).map(|place| (place, smallvec![part])));
        }
        Ok(())
    }

    /// An operand that has been folded into a slot has no register to constrain.
    fn check_constraints(
        &self,
        instruction: Instruction,
        folded: Option<(usize, Place)>,
    ) -> Result<(), String> {
        let target = self.context.target;
        let operands = self.allocated.operands(instruction);
        for constraint in target.descriptions()[usize::from(instruction.opcode.0)].constraints {
            let is_folded = !constraint.is_tuple()
                && folded.is_some_and(|(position, _)| position == constraint.position.into());
            if !is_folded && !constraint.is_met_by(operands, target.registers()) {
                return Err(constraint.describe_violation());
            }
        }
        Ok(())
    }

    fn wanted(&self, operands: Span, position: usize) -> Part {
        let position = operands.start as usize + position;
        if let Some(register) = self.original.operands[position].virtual_use() {
            return self.expected.part(Origin::Virtual(register));
        }
        match self.expected.physical.get(&position) {
            // How much of a fixed register is read is unknown, unless a virtual register was copied
            // there.
            Some(&Origin::Symbol(symbol)) => Part { symbol, bytes: 1 },
            Some(&origin) => self.expected.part(origin),
            None => Part::whole(Symbol::Undefined),
        }
    }

    fn clobber(&self, registers: RegisterSet, state: &mut State) {
        for register in registers.iter() {
            state.places.remove(&Place::Register(register));
        }
        for register in self.context.target.registers().partly_preserved.iter() {
            let parts = state
                .places
                .get_mut(&Place::Register(register))
                .into_iter()
                .flatten();
            parts.for_each(|part| *part = part.at_most(PRESERVED_BYTES));
        }
    }

    /// Defines the phis of `target`: whatever holds an argument now holds its phi too.
    fn enter(&self, block: BlockId, target: BlockId, state: &mut State) -> Result<(), String> {
        let edge = self.original.blocks[block]
            .successors
            .iter()
            .find(|edge| edge.target == target);
        let edge = edge.ok_or_else(|| format!("bb.{} now leads to b{}", block.0, target.0))?;
        let arguments = self
            .original
            .arguments(edge)
            .iter()
            .map(|&argument| self.expected.part(Origin::Virtual(argument)));
        let pairs: Vec<_> = self
            .original
            .phis(target)
            .iter()
            .map(|&phi| Symbol::Phi(phi))
            .zip(arguments)
            .collect();
        if pairs.is_empty() {
            return Ok(());
        }
        let arbitrary: Vec<_> = pairs
            .iter()
            .filter(|(_, argument)| state.is_arbitrary(argument.symbol))
            .collect();
        let is_redefined = |symbol: Symbol| pairs.iter().any(|&(phi, _)| phi == symbol);
        state.arbitrary.retain(|&symbol| !is_redefined(symbol));
        state.arbitrary.extend(arbitrary.iter().map(|(phi, _)| phi));
        for parts in state.places.values_mut() {
            let inherit = |&(phi, argument): &(Symbol, Part)| {
                let held = parts
                    .iter()
                    .find(|part| part.symbol == argument.symbol)?
                    .bytes;
                Some(Part {
                    symbol: phi,
                    bytes: if held >= argument.bytes {
                        u8::MAX
                    } else {
                        held
                    },
                })
            };
            let inherited: Parts = pairs.iter().filter_map(inherit).collect();
            parts.retain(|part| !is_redefined(part.symbol));
            parts.extend(inherited);
        }
        Ok(())
    }
}
