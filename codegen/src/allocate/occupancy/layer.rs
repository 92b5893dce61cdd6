//! A bit for each register at each point.
//!
//! Points come in *chunks* of 64. A chunk has a word of bits for every register, and a summary of
//! the registers that are taken anywhere in it. What its calls destroy is kept once, for all of
//! them. A query thus costs a step for each chunk, however many registers it asks about. Chunks in
//! turn come in *groups*, and a long range skips the groups in which none of its registers was ever
//! taken.

use super::refill;
use crate::analysis::{Point, Range};
use crate::machine::{BankSet, Register, RegisterSet};

pub const POINTS_PER_CHUNK: u32 = u64::BITS;
const CHUNKS_PER_GROUP: usize = 32;
const POINTS_PER_GROUP: u32 = POINTS_PER_CHUNK * CHUNKS_PER_GROUP as u32;

#[inline]
pub fn chunk_of(point: Point) -> usize {
    (point.0 / POINTS_PER_CHUNK) as usize
}

/// The chunks that `range` touches, each with a bit for each point that the range covers there.
#[inline]
pub fn chunks(range: Range) -> impl Iterator<Item = (usize, u64)> {
    let last = range.end.previous();
    let first_chunk = chunk_of(range.start);
    let last_chunk = chunk_of(last);
    let from_start = u64::MAX << (range.start.0 % POINTS_PER_CHUNK);
    let up_to_last = u64::MAX >> (POINTS_PER_CHUNK - 1 - last.0 % POINTS_PER_CHUNK);
    (first_chunk..last_chunk + 1).map(move |chunk| {
        let from = if chunk == first_chunk {
            from_start
        } else {
            u64::MAX
        };
        let to = if chunk == last_chunk {
            up_to_last
        } else {
            u64::MAX
        };
        (chunk, from & to)
    })
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// The registers that have a bit in their cell.
    used: RegisterSet,
    /// Further registers, which are taken at each of `clobber_points`.
    clobbered: RegisterSet,
    clobber_points: u64,
}

#[derive(Default)]
pub struct Layer {
    register_count: usize,
    /// For each chunk and register: the points at which the register is taken.
    cells: Vec<u64>,
    summaries: Vec<Summary>,
    /// For each group: the registers that have ever been taken in it.
    groups: Vec<RegisterSet>,
}

impl Layer {
    pub fn reset(&mut self, chunk_count: usize, register_count: usize) {
        self.register_count = register_count;
        refill(&mut self.cells, chunk_count * register_count, 0);
        refill(&mut self.summaries, chunk_count, Summary::default());
        refill(
            &mut self.groups,
            chunk_count.div_ceil(CHUNKS_PER_GROUP),
            RegisterSet::EMPTY,
        );
    }

    #[inline]
    pub fn cell(&self, chunk: usize, register: Register) -> usize {
        chunk * self.register_count + register.unit()
    }

    #[inline]
    pub fn points(&self, chunk: usize, register: Register) -> u64 {
        self.cells[self.cell(chunk, register)]
    }

    #[inline]
    pub fn set(&mut self, chunk: usize, register: Register, points: u64) {
        let cell = self.cell(chunk, register);
        self.cells[cell] |= points;
        self.summaries[chunk].used.insert(register);
        self.groups[chunk / CHUNKS_PER_GROUP].insert(register);
    }

    #[inline]
    pub fn clear(&mut self, chunk: usize, register: Register, points: u64) {
        let cell = self.cell(chunk, register);
        self.cells[cell] &= !points;
        if self.cells[cell] == 0 {
            self.summaries[chunk].used.remove(register);
        }
    }

    /// Takes each of `registers` at the one point of `bit`.
    #[inline]
    pub fn set_all(&mut self, chunk: usize, registers: RegisterSet, bit: u64) {
        let summary = &mut self.summaries[chunk];
        if summary.clobber_points == 0 || summary.clobbered == registers {
            summary.clobbered = registers;
            summary.clobber_points |= bit;
            self.groups[chunk / CHUNKS_PER_GROUP] |= registers;
        } else {
            for register in registers.iter() {
                self.set(chunk, register, bit);
            }
        }
    }

    /// The first of the [`chunks`] of `range` in which `register` has a bit in its cell.
    #[inline]
    pub fn first_taken(&self, register: Register, mut range: Range) -> Option<(usize, u64)> {
        while range.start < range.end {
            let chunk = chunk_of(range.start);
            if self.summaries[chunk].used.contains(register) {
                return chunks(range).next();
            }
            let is_in_group = self.groups[chunk / CHUNKS_PER_GROUP].contains(register);
            let step = if is_in_group {
                POINTS_PER_CHUNK
            } else {
                POINTS_PER_GROUP
            };
            range.start = Point((range.start.0 + 1).next_multiple_of(step));
        }
        None
    }

    /// The registers of `among` that are not taken anywhere in `range`.
    #[inline]
    pub fn free(&self, range: Range, among: BankSet) -> BankSet {
        if range.len() > POINTS_PER_GROUP {
            self.free_by_groups(range, among)
        } else {
            self.free_by_chunks(range, among)
        }
    }

    #[inline(never)]
    fn free_by_groups(&self, mut range: Range, mut free: BankSet) -> BankSet {
        while range.start < range.end && !free.is_empty() {
            let group = range.start.0 / POINTS_PER_GROUP;
            let group_end = Point((group + 1) * POINTS_PER_GROUP);
            let part = Range::new(range.start, range.end.min(group_end));
            if !free.within(&self.groups[group as usize]).is_empty() {
                free = self.free_by_chunks(part, free);
            }
            range.start = part.end;
        }
        free
    }

    #[inline]
    fn free_by_chunks(&self, range: Range, mut free: BankSet) -> BankSet {
        for (chunk, points) in chunks(range) {
            let summary = &self.summaries[chunk];
            if summary.clobber_points & points != 0 {
                free = free.without(&summary.clobbered);
            }
            if points == u64::MAX {
                free = free.without(&summary.used);
                if free.is_empty() {
                    break;
                }
                continue;
            }
            let suspects = free.within(&summary.used);
            if !suspects.is_empty() {
                let cells = &self.cells[chunk * self.register_count..];
                free = free - suspects.filter_by(cells, |taken| taken & points != 0);
            }
        }
        free
    }
}
