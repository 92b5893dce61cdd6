//! Finds which register or spill slot holds each tracked value at each address of the finished
//! code, as LLVM's LiveDebugValues does.
//!
//! The code is first reduced to *steps*, which say what each instruction does to the places. A
//! forward data-flow analysis then finds the contents of each place at the start of each block. A
//! last walk in address order collects the ranges.
//!
//! A place holds a value at the start of a block only if it does at the end of every predecessor. A
//! value that a loop defines is therefore nowhere at the loop's header, so the value of an earlier
//! iteration is never shown as the current one.
//!
//! Each sweep takes the number of blocks times the number of places. If the state would be too
//! large or the sweeps too many, no value gets a location.

mod steps;

use rcc_ir::{BlockId, ControlFlow, EdgeKind, IndexVec, SlotId, Span, index_type};

use crate::analysis::Groups;
use crate::encoded::Placed;
use crate::machine::{
    MachineFunction, PRESERVED_BYTES, Place, Register, RegisterFile, RegisterSet, TrackedValue,
};

index_type!(ValueId);

/// Stands for no value, and for no place.
const NOTHING: u32 = u32::MAX;
/// The limit on the number of blocks times the number of places.
const MAX_STATE: usize = 1 << 25;
const MAX_SWEEPS: usize = 32;
/// A state has a multiple of this many places.
const GROUP: usize = 8;

type Group = wide::u32x8;

/// What a step does to the places.
#[derive(Clone, Copy)]
enum Action {
    Clear(RegisterSet),
    /// Clears those of the registers whose values are wider than the part that a call preserves.
    Narrow(RegisterSet),
    Put {
        place: u32,
        value: u32,
    },
    /// Removes the value from all places, because it is about to be defined anew.
    Forget {
        value: u32,
    },
    Move {
        to: u32,
        from: u32,
        bytes: u8,
    },
    /// Control may go to this landing pad from here.
    Unwind(BlockId),
}

/// An action, and the offset from which its effect is visible.
type Step = (u32, Action);

/// A range of code throughout which one place holds a value.
#[derive(Clone, Copy)]
pub struct ValueRange {
    pub code: Span,
    pub place: Place,
}

#[derive(Default)]
pub struct ValueLocations {
    flow: ControlFlow,
    steps: Vec<Step>,
    step_spans: IndexVec<BlockId, Span>,
    /// Places are numbered: first come this many registers, and then the slots.
    register_count: usize,
    slots: Vec<SlotId>,
    slot_places: IndexVec<SlotId, u32>,
    /// For each block, the value in each place at its start.
    states: Vec<u32>,
    status: IndexVec<BlockId, Status>,
    current: Vec<u32>,
    /// For each place, the offset since which it has had its value.
    since: Vec<u32>,
    found: Groups<ValueId, ValueRange>,
    /// For each value, the fewest ranges that cover all of its others, in order and without
    /// overlap.
    chosen: IndexVec<ValueId, Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unreached,
    Changed,
    Settled,
}

impl ValueLocations {
    #[inline]
    pub fn of(&self, value: u32) -> &[ValueRange] {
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
            self.collect_ranges(function, placed, size);
        }
        self.found.group(values.len());
        self.chosen.clear();
        for value in (0..values.len() as u32).map(ValueId) {
            let Span { start, end } = self.found.span(value);
            let count = choose_cover(&mut self.found.items[start as usize..end as usize]);
            self.chosen.push(Span {
                start,
                end: start + count as u32,
            });
        }
    }

    /// Finds the state at the start of each block. Gives None if that would take too long.
    fn solve(&mut self, function: &MachineFunction) -> Option<()> {
        let width = (self.register_count + self.slots.len()).next_multiple_of(GROUP);
        let size = width * function.blocks.len();
        if size > MAX_STATE {
            return None;
        }
        self.flow.compute(function.blocks.len(), |block| {
            function.blocks[block]
                .successors
                .iter()
                .map(|edge| edge.target)
        });
        self.states.resize(size.max(self.states.len()), NOTHING);
        self.status.reset(function.blocks.len(), Status::Unreached);
        self.current.clear();
        self.current.resize(width, NOTHING);
        for (value, number) in function.tracking.values.iter().zip(0..) {
            if let Some(register) = value.argument {
                self.current[register.0 as usize] = number;
            }
        }
        meet(
            &mut self.states,
            &mut self.status,
            function.layout[0],
            &self.current,
        );
        for _ in 0..MAX_SWEEPS {
            self.sweep(function);
            if !self.status.raw.contains(&Status::Changed) {
                return Some(());
            }
        }
        None
    }

    /// Passes the state of each changed block on to its successors.
    fn sweep(&mut self, function: &MachineFunction) {
        let Self {
            states,
            status,
            current,
            ..
        } = self;
        let width = current.len();
        for &block in self.flow.reverse_postorder() {
            if std::mem::replace(&mut status[block], Status::Settled) == Status::Settled {
                continue;
            }
            current.copy_from_slice(&states[block.0 as usize * width..][..width]);
            for &(_, action) in &self.steps[self.step_spans[block].range()] {
                match action {
                    Action::Unwind(pad) => meet(states, status, pad, current),
                    _ => apply(action, current, &function.tracking.values, |_, _| {}),
                }
            }
            for edge in &function.blocks[block].successors {
                if edge.kind != EdgeKind::Unwind {
                    meet(states, status, edge.target, current);
                }
            }
        }
    }

    /// Walks the code in address order, and notes each range in which a place keeps a value.
    fn collect_ranges(&mut self, function: &MachineFunction, placed: &Placed, size: u32) {
        let current = &mut self.current;
        let width = current.len();
        current.fill(NOTHING);
        self.since.clear();
        self.since.resize(width, 0);
        let mut end_range = |end: u32, place: usize, value: u32| {
            let start = std::mem::replace(&mut self.since[place], end);
            if value != NOTHING && start < end {
                let place = match place.checked_sub(self.register_count) {
                    Some(slot) => Place::Slot(self.slots[slot]),
                    None => Place::Register(Register(place as u32)),
                };
                let code = Span { start, end };
                self.found.add(ValueId(value), ValueRange { code, place });
            }
        };
        for &block in &function.layout {
            if self.status[block] == Status::Unreached {
                continue;
            }
            let state = &self.states[block.0 as usize * width..][..width];
            let offset = placed.block_offset(block);
            for_each_difference(current, state, |place, old| end_range(offset, place, old));
            current.copy_from_slice(state);
            for &(offset, action) in &self.steps[self.step_spans[block].range()] {
                apply(action, current, &function.tracking.values, |place, old| {
                    end_range(offset, place, old)
                });
            }
        }
        for (place, &value) in current.iter().enumerate() {
            end_range(size, place, value);
        }
    }
}

/// Calls `visit` with each place that has different values in two states, and with the first of those.
/// There are few, so the search takes whole groups of places at a time.
#[inline]
fn for_each_difference(old: &[u32], new: &[u32], mut visit: impl FnMut(usize, u32)) {
    for (number, (old, new)) in groups(old).zip(groups(new)).enumerate() {
        let mut places = old.simd_ne(new).to_bitmask();
        while places != 0 {
            let place = places.trailing_zeros() as usize;
            visit(GROUP * number + place, old.as_array()[place]);
            places &= places - 1;
        }
    }
}

#[inline]
fn groups(state: &[u32]) -> impl Iterator<Item = Group> {
    state.as_chunks().0.iter().copied().map(Group::from_array)
}

/// The first place that holds `value`.
#[inline]
fn place_of(value: u32, state: &[u32]) -> Option<u32> {
    let matches = groups(state).map(|group| group.simd_eq(Group::splat(value)).to_bitmask());
    let (number, places) = matches.enumerate().find(|&(_, places)| places != 0)?;
    Some((GROUP * number) as u32 + places.trailing_zeros())
}

/// Applies an action to the state. `changed` is called with each place whose value changes, and
/// with the value that it had.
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
    let value_if_it_fits = |state: &[u32], place: u32, bytes: u8| {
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
            for register in registers.iter() {
                set(
                    state,
                    register.0,
                    value_if_it_fits(state, register.0, PRESERVED_BYTES),
                )
            }
        }
        Action::Put { place, value } => set(state, place, value),
        Action::Forget { value } => {
            while let Some(place) = place_of(value, state) {
                set(state, place, NOTHING);
            }
        }
        Action::Move { to, from, bytes } => set(state, to, value_if_it_fits(state, from, bytes)),
        Action::Unwind(_) => {}
    }
}

/// Merges the state of one incoming edge into the state at the start of `block`.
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
        let nothing = Group::splat(NOTHING);
        for (held, other) in state.as_chunks_mut().0.iter_mut().zip(groups(incoming)) {
            let old = Group::from_array(*held);
            let new = old.simd_eq(other).bitselect(old, nothing);
            has_changed |= new != old;
            *held = new.to_array();
        }
    }
    if has_changed {
        status[block] = Status::Changed;
    }
}

/// Picks the fewest ranges that cover as much code as all of them do, and trims them so that they
/// do not overlap. They are moved to the front, and their number is returned.
fn choose_cover(ranges: &mut [ValueRange]) -> usize {
    ranges.sort_by_key(|range| range.code.start);
    let mut count = 0;
    let mut next = 0;
    let mut covered = 0;
    while let Some(mut best) = ranges.get(next).copied() {
        let start = best.code.start.max(covered);
        while let Some(&other) = ranges.get(next).filter(|other| other.code.start <= start) {
            if other.code.end > best.code.end {
                best = other;
            }
            next += 1;
        }
        if best.code.end > start {
            ranges[count] = ValueRange {
                code: Span {
                    start,
                    end: best.code.end,
                },
                ..best
            };
            count += 1;
            covered = best.code.end;
        }
    }
    count
}
