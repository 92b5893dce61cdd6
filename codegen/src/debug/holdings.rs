//! Finds which register or spill slot holds each tracked value at each address of the finished
//! code.
//!
//! A place holds a value at the start of a block only if it does at the end of every predecessor. A
//! value that a loop defines is thus nowhere at the loop's header, so a place never passes an old
//! trip's value off as the new one.
//!
//! The work is the number of blocks times that of places, for each of a few sweeps. Beyond a bound,
//! nothing is known.

use rcc_ir::{BlockId, ControlFlow, EdgeKind, IndexVec, Location, SlotId, Span, index_type};

use crate::analysis::Groups;
use crate::encoded::Placed;
use crate::machine::{
    Effects, Fact, Instruction, MachineFunction, Operand, PRESERVED_BYTES, Place, Register,
    RegisterFile, RegisterSet, TrackedValue,
};

index_type!(ValueId);

const NOTHING: u32 = u32::MAX;
/// A definition looks at every place, so values in further slots count as lost.
const MAX_SLOTS: usize = 1 << 10;
const MAX_STATE: usize = 1 << 25;
const MAX_SWEEPS: usize = 32;

#[derive(Clone, Copy)]
enum Action {
    Clear(RegisterSet),
    /// Clears those that hold more than `PRESERVED_BYTES`.
    Narrow(RegisterSet),
    Put {
        place: u32,
        value: u32,
    },
    /// Every place that holds the value has an earlier one.
    Forget {
        value: u32,
    },
    Move {
        to: u32,
        from: u32,
        bytes: u8,
    },
    Unwind(BlockId),
}

/// An action, and the offset from which it shows.
type Step = (u32, Action);

#[derive(Clone, Copy)]
pub struct Holding {
    pub code: Span,
    pub place: Place,
}

#[derive(Default)]
pub struct Holdings {
    flow: ControlFlow,
    steps: Vec<Step>,
    step_spans: IndexVec<BlockId, Span>,
    /// Places are numbered: first this many registers, and then the slots.
    register_count: usize,
    slots: Vec<SlotId>,
    slot_places: IndexVec<SlotId, u32>,
    /// For each block, the value in each place at its start.
    states: Vec<u32>,
    status: IndexVec<BlockId, Status>,
    current: Vec<u32>,
    /// For each place, the offset since which it has had its value.
    since: Vec<u32>,
    found: Groups<ValueId, Holding>,
    /// For each value: few holdings that cover all its others, in order and without overlap.
    chosen: IndexVec<ValueId, Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unreached,
    Changed,
    Settled,
}

impl Holdings {
    #[inline]
    pub fn of(&self, value: u32) -> &[Holding] {
        &self.found.items[self.chosen[ValueId(value)].range()]
    }

    pub fn compute(
        &mut self,
        function: &MachineFunction,
        placed: &Placed,
        file: &RegisterFile,
        size: u32,
    ) {
        let values = &function.tracking.values;
        if values.is_empty() {
            return;
        }
        self.register_count = file.names.len();
        self.decode(function, placed, file.partly_preserved);
        if self.solve(function).is_some() {
            self.sweep(function, placed, size);
        }
        self.found.group(values.len());
        self.chosen.clear();
        for value in (0..values.len() as u32).map(ValueId) {
            let Span { start, end } = self.found.span(value);
            let count = choose(&mut self.found.items[start as usize..end as usize]);
            self.chosen.push(Span {
                start,
                end: start + count as u32,
            });
        }
    }

    fn number(&mut self, place: Place) -> u32 {
        match place {
            Place::Register(register) if register.is_tracked_physical() => register.0,
            Place::Register(_) => NOTHING,
            Place::Slot(slot) => {
                if self.slot_places[slot] == NOTHING && self.slots.len() < MAX_SLOTS {
                    self.slot_places[slot] = (self.register_count + self.slots.len()) as u32;
                    self.slots.push(slot);
                }
                self.slot_places[slot]
            }
        }
    }

    fn decode(
        &mut self,
        function: &MachineFunction,
        placed: &Placed,
        partly_preserved: RegisterSet,
    ) {
        self.steps.clear();
        self.slots.clear();
        self.step_spans
            .reset(function.blocks.len(), Span::default());
        self.slot_places.reset(function.frame.slots.len(), NOTHING);
        let mut openings = &function.tracking.openings[..];
        for (block, code) in placed.walk(function) {
            let start = self.steps.len();
            let count = openings
                .iter()
                .take_while(|(owner, _)| *owner == block)
                .count();
            self.open(
                placed.block_offset(block),
                openings[..count].iter().map(|&(_, fact)| fact),
            );
            openings = &openings[count..];
            let mut code = code.peekable();
            let mut previous = Location::NONE;
            let mut last_call = None;
            while let Some((instruction, offset)) = code.next() {
                let end = code
                    .peek()
                    .map_or_else(|| placed.block_end(block), |&(_, next)| next);
                let facts = function.tracking.facts_of(&function.debug, instruction);
                if std::mem::replace(&mut previous, instruction.location) != instruction.location {
                    self.open(offset, facts.iter().copied());
                }
                if instruction.has(Effects::CALL) && offset < end {
                    // A debugger looks up the frame of a caller at the call's last byte.
                    self.steps
                        .push((end - 1, Action::Clear(written(function, instruction).1)));
                    self.steps.push((end - 1, Action::Narrow(partly_preserved)));
                    last_call = Some(self.steps.len());
                }
                self.decode_instruction(function, instruction, facts, end);
            }
            let unwind = function.blocks[block]
                .successors
                .iter()
                .find(|edge| edge.kind == EdgeKind::Unwind);
            if let Some(edge) = unwind {
                self.steps.insert(
                    last_call.unwrap_or(self.steps.len()),
                    (0, Action::Unwind(edge.target)),
                );
            }
            self.step_spans[block] = Span::new(start, self.steps.len());
        }
    }

    fn open(&mut self, offset: u32, facts: impl Iterator<Item = Fact> + Clone) {
        let held = facts.filter_map(|fact| {
            if let Fact::Holds(place, value) = fact {
                Some((place, value))
            } else {
                None
            }
        });
        self.steps.extend(
            held.clone()
                .map(|(_, value)| (offset, Action::Forget { value })),
        );
        for (place, value) in held {
            let place = self.number(place);
            self.steps.push((offset, Action::Put { place, value }));
        }
    }

    /// Instructions that stand for one share its facts, and later passes may change registers. So a
    /// fact counts only where the operands bear it out.
    fn decode_instruction(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        facts: &[Fact],
        end: u32,
    ) {
        let (read, written) = written(function, instruction);
        let mut lost = written;
        for &fact in facts {
            let Fact::Moves { to, from, bytes } = fact else {
                continue;
            };
            match to {
                Place::Register(register) if written.contains(register) => lost.remove(register),
                Place::Slot(_) if instruction.has(Effects::STORES) => {}
                _ => continue,
            }
            let from = from.filter(
                |&from| !matches!(from, Place::Register(register) if !read.contains(register)),
            );
            let to = self.number(to);
            let from = from.map_or(NOTHING, |from| self.number(from));
            self.steps.push((end, Action::Move { to, from, bytes }));
        }
        if !lost.is_empty() {
            self.steps.push((end, Action::Clear(lost)));
        }
        for &fact in facts {
            if let Fact::Defines(register, value) = fact
                && written.contains(register)
            {
                self.steps.extend([
                    (end, Action::Forget { value }),
                    (
                        end,
                        Action::Put {
                            place: register.0,
                            value,
                        },
                    ),
                ]);
            }
        }
    }

    fn solve(&mut self, function: &MachineFunction) -> Option<()> {
        let width = self.register_count + self.slots.len();
        let values = &function.tracking.values;
        let entry = function.layout[0];
        let size = Some(width * function.blocks.len()).filter(|&size| size <= MAX_STATE)?;
        self.flow.compute(function.blocks.len(), |block| {
            function.blocks[block].successors.iter().map(|it| it.target)
        });
        self.states.resize(size.max(self.states.len()), NOTHING);
        self.status.reset(function.blocks.len(), Status::Unreached);
        self.current.clear();
        self.current.resize(width, NOTHING);
        for (value, number) in values.iter().zip(0..) {
            value
                .argument
                .into_iter()
                .for_each(|register| self.current[register.0 as usize] = number);
        }
        let Self {
            flow,
            steps,
            step_spans,
            states,
            status,
            current,
            ..
        } = self;
        meet(states, status, entry, current);
        for _ in 0..MAX_SWEEPS {
            for &block in flow.reverse_postorder() {
                if std::mem::replace(&mut status[block], Status::Settled) == Status::Settled {
                    continue;
                }
                current.copy_from_slice(&states[block.0 as usize * width..][..width]);
                for &(_, action) in &steps[step_spans[block].range()] {
                    match action {
                        Action::Unwind(pad) => meet(states, status, pad, current),
                        _ => apply(action, current, values, |_, _| {}),
                    }
                }
                for edge in function.blocks[block]
                    .successors
                    .iter()
                    .filter(|edge| edge.kind != EdgeKind::Unwind)
                {
                    meet(states, status, edge.target, current);
                }
            }
            if !status.raw.contains(&Status::Changed) {
                return Some(());
            }
        }
        None
    }

    /// Goes through the code in order, and notes each stretch in which a place keeps a value.
    fn sweep(&mut self, function: &MachineFunction, placed: &Placed, size: u32) {
        let Self {
            steps,
            step_spans,
            register_count,
            slots,
            states,
            status,
            current,
            since,
            found,
            ..
        } = self;
        let width = current.len();
        current.fill(NOTHING);
        since.clear();
        since.resize(width, 0);
        let mut note = |offset: u32, place: usize, old: u32| {
            let code = Span {
                start: std::mem::replace(&mut since[place], offset),
                end: offset,
            };
            if old != NOTHING && code.start < code.end {
                let slot = place
                    .checked_sub(*register_count)
                    .map(|slot| Place::Slot(slots[slot]));
                found.add(
                    ValueId(old),
                    Holding {
                        code,
                        place: slot.unwrap_or(Place::Register(Register(place as u32))),
                    },
                );
            }
        };
        for &block in function
            .layout
            .iter()
            .filter(|&&block| status[block] != Status::Unreached)
        {
            let offset = placed.block_offset(block);
            let state = &states[block.0 as usize * width..][..width];
            if current[..] != *state {
                for (place, (held, &new)) in current
                    .iter_mut()
                    .zip(state)
                    .enumerate()
                    .filter(|(_, (a, b))| *a != *b)
                {
                    note(offset, place, std::mem::replace(held, new));
                }
            }
            for &(offset, action) in &steps[step_spans[block].range()] {
                apply(action, current, &function.tracking.values, |place, old| {
                    note(offset, place, old)
                });
            }
        }
        current
            .iter()
            .enumerate()
            .for_each(|(place, &old)| note(size, place, old));
    }
}

/// The registers that an instruction reads, and those that it writes.
#[inline]
fn written(function: &MachineFunction, instruction: Instruction) -> (RegisterSet, RegisterSet) {
    let mut read = RegisterSet::EMPTY;
    let mut written = RegisterSet::EMPTY;
    for operand in function.operands(instruction) {
        match *operand {
            Operand::Register(register, role) if register.is_tracked_physical() => {
                if role.is_def() {
                    &mut written
                } else {
                    &mut read
                }
                .insert(register);
            }
            Operand::Clobbers(set) => written |= function.clobber_sets[set],
            _ => {}
        }
    }
    (read, written)
}

/// Tells `changed` of each place whose value changes, and of the value that it had.
#[inline]
fn apply(
    action: Action,
    state: &mut [u32],
    values: &[TrackedValue],
    mut changed: impl FnMut(usize, u32),
) {
    let mut set = |state: &mut [u32], place: u32, value: u32| {
        if let Some(held) = state.get_mut(place as usize).filter(|held| **held != value) {
            changed(place as usize, std::mem::replace(held, value));
        }
    };
    let within = |state: &[u32], place: u32, bytes: u8| {
        let value = state.get(place as usize).copied().unwrap_or(NOTHING);
        if values
            .get(value as usize)
            .is_some_and(|value| value.bytes <= bytes)
        {
            value
        } else {
            NOTHING
        }
    };
    match action {
        Action::Clear(registers) => registers
            .iter()
            .for_each(|register| set(state, register.0, NOTHING)),
        Action::Narrow(registers) => {
            registers.iter().for_each(|register| {
                set(
                    state,
                    register.0,
                    within(state, register.0, PRESERVED_BYTES),
                )
            });
        }
        Action::Put { place, value } => set(state, place, value),
        Action::Forget { value } if state.contains(&value) => {
            while let Some(place) = state.iter().position(|&held| held == value) {
                set(state, place as u32, NOTHING);
            }
        }
        Action::Move { to, from, bytes } => set(state, to, within(state, from, bytes)),
        Action::Forget { .. } | Action::Unwind(_) => {}
    }
}

/// Takes account of one way into `block`.
fn meet(
    states: &mut [u32],
    status: &mut IndexVec<BlockId, Status>,
    block: BlockId,
    incoming: &[u32],
) {
    let state = &mut states[block.0 as usize * incoming.len()..][..incoming.len()];
    let mut has_changed = status[block] == Status::Unreached;
    if has_changed {
        state.copy_from_slice(incoming);
    } else {
        for (held, &other) in state.iter_mut().zip(incoming) {
            has_changed |= (*held != other) & (*held != NOTHING);
            *held = if *held == other { other } else { NOTHING };
        }
    }
    if has_changed {
        status[block] = Status::Changed;
    }
}

/// Moves the fewest holdings that cover all to the front, cut so that they do not overlap. Returns
/// their number.
fn choose(holdings: &mut [Holding]) -> usize {
    holdings.sort_by_key(|holding| holding.code.start);
    let mut count = 0;
    let mut next = 0;
    let mut covered = 0;
    while let Some(mut best) = holdings.get(next).copied() {
        let start = best.code.start.max(covered);
        while let Some(&other) = holdings.get(next).filter(|other| other.code.start <= start) {
            best = if other.code.end > best.code.end {
                other
            } else {
                best
            };
            next += 1;
        }
        if best.code.end > start {
            holdings[count] = Holding {
                code: Span {
                    start,
                    end: best.code.end,
                },
                ..best
            };
            count = count + 1;
            covered = best.code.end;
        }
    }
    count
}
