//! Which physical registers are taken at which points, and by what.
//!
//! Points come in chunks of 64. Each chunk has a word of bits for every register, and a summary of
//! the registers that are taken anywhere in it. What its calls destroy is kept once, for all of
//! them. One query thus answers for all registers, at a step for each chunk. Owners are kept in
//! short lists by chunk and register, and are looked up only to evict. Long ranges skip whole
//! tracts of chunks in which none of the registers was ever taken, and runs of chunks that have one
//! owner.

use super::bundles::BundleId;
use crate::analysis::{Point, Range};
use crate::machine::{Class, PRESERVED_BYTES, Register, RegisterSet};

const NONE: u32 = u32::MAX;
const CHUNKS_PER_TRACT: usize = 32;
const POINTS_PER_TRACT: u32 = 64 * CHUNKS_PER_TRACT as u32;

/// The chunks that `range` touches, each with the bits that it covers there.
#[inline]
fn chunks(range: Range) -> impl Iterator<Item = (usize, u64)> {
    let start = range.start.0 as usize;
    let last = range.end.0 as usize - 1;
    (start / 64..last / 64 + 1).map(move |chunk| {
        let from = if chunk == start / 64 {
            u64::MAX << (start % 64)
        } else {
            u64::MAX
        };
        let to = if chunk == last / 64 {
            u64::MAX >> (63 - last % 64)
        } else {
            u64::MAX
        };
        (chunk, from & to)
    })
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// The registers that have a bit in their word.
    used: RegisterSet,
    /// Registers that are taken, besides, at each of `clobber_points`.
    clobbered: RegisterSet,
    clobber_points: u64,
}

#[derive(Default)]
struct Layer {
    stride: usize,
    words: Vec<u64>,
    summaries: Vec<Summary>,
    /// By tract: the registers that have ever been taken in it.
    tracts: Vec<RegisterSet>,
}

impl Layer {
    fn reset(&mut self, chunk_count: usize, stride: usize) {
        self.stride = stride;
        refill(&mut self.words, chunk_count * stride, 0);
        refill(&mut self.summaries, chunk_count, Summary::default());
        refill(
            &mut self.tracts,
            chunk_count.div_ceil(CHUNKS_PER_TRACT),
            RegisterSet::EMPTY,
        );
    }

    #[inline]
    fn cell(&self, chunk: usize, register: Register) -> usize {
        chunk * self.stride + register.0 as usize
    }

    #[inline]
    fn set(&mut self, chunk: usize, register: Register, bits: u64) {
        let cell = self.cell(chunk, register);
        self.words[cell] |= bits;
        self.summaries[chunk].used.insert(register);
        self.tracts[chunk / CHUNKS_PER_TRACT].insert(register);
    }

    /// Takes each of `registers` at one point.
    #[inline]
    fn set_all(&mut self, chunk: usize, registers: RegisterSet, bit: u64) {
        let summary = &mut self.summaries[chunk];
        if summary.clobber_points == 0 || summary.clobbered == registers {
            (summary.clobbered, summary.clobber_points) = (registers, summary.clobber_points | bit);
            self.tracts[chunk / CHUNKS_PER_TRACT] |= registers;
        } else {
            registers
                .iter()
                .for_each(|register| self.set(chunk, register, bit));
        }
    }

    #[inline]
    fn free(&self, range: Range, free: RegisterSet) -> RegisterSet {
        if range.len() > POINTS_PER_TRACT {
            self.free_by_tracts(range, free)
        } else {
            self.free_by_chunks(range, free)
        }
    }

    /// The first of the [`chunks`] of `range` in which `register` has a bit in its word.
    #[inline]
    fn first_taken(
        &self,
        register: Register,
        Range { mut start, end }: Range,
    ) -> Option<(usize, u64)> {
        while start < end {
            let chunk = start.0 as usize / 64;
            if self.summaries[chunk].used.contains(register) {
                return chunks(Range::new(start, end)).next();
            }
            let step = if self.tracts[chunk / CHUNKS_PER_TRACT].contains(register) {
                64
            } else {
                POINTS_PER_TRACT
            };
            start = Point((start.0 + 1).next_multiple_of(step));
        }
        None
    }

    #[inline(never)]
    fn free_by_tracts(
        &self,
        Range { mut start, end }: Range,
        mut free: RegisterSet,
    ) -> RegisterSet {
        while start < end && !free.is_empty() {
            let tract = start.0 / POINTS_PER_TRACT;
            let part = Range::new(start, end.min(Point((tract + 1) * POINTS_PER_TRACT)));
            if !(self.tracts[tract as usize] & free).is_empty() {
                free = self.free_by_chunks(part, free);
            }
            start = part.end;
        }
        free
    }

    #[inline]
    fn free_by_chunks(&self, range: Range, mut free: RegisterSet) -> RegisterSet {
        for (chunk, bits) in chunks(range) {
            let Summary {
                used,
                clobbered,
                clobber_points,
            } = self.summaries[chunk];
            free = free
                - if clobber_points & bits == 0 {
                    RegisterSet::EMPTY
                } else {
                    clobbered
                };
            let suspects = used & free;
            if bits == u64::MAX {
                free = free - suspects;
                if free.is_empty() {
                    break;
                }
                continue;
            }
            let words = &self.words[chunk * self.stride..];
            for register in suspects.iter() {
                if words[register.unit()] & bits != 0 {
                    free.remove(register);
                }
            }
        }
        free
    }
}

fn refill<T: Clone>(vector: &mut Vec<T>, len: usize, item: T) {
    vector.clear();
    vector.resize(len, item);
}

struct Claim {
    bits: u64,
    owner: BundleId,
    next: u32,
    /// The end of the first of its owner's ranges in the chunk.
    end: Point,
}

#[derive(Default)]
pub(super) struct Occupancy {
    /// Operands that name a physical register, and clobbers.
    fixed: Layer,
    /// The same, and the bundles that have a register.
    taken: Layer,
    /// By chunk: the points at which calls clobber.
    calls: Vec<u64>,
    partly_preserved: RegisterSet,
    /// By cell of `taken`: its first claim.
    heads: Vec<u32>,
    claims: Vec<Claim>,
    /// Positions in `claims` that can be used again, so that evictions take no memory.
    released: Vec<u32>,
}

impl Occupancy {
    pub fn reset(&mut self, end: Point, registers: RegisterSet, partly_preserved: RegisterSet) {
        let chunk_count = end.0 as usize / 64 + 1;
        let stride = Register::UNITS - registers.bits().leading_zeros() as usize;
        self.fixed.reset(chunk_count, stride);
        self.taken.reset(chunk_count, stride);
        refill(&mut self.calls, chunk_count, 0);
        refill(&mut self.heads, chunk_count * stride, NONE);
        self.claims.clear();
        self.released.clear();
        self.partly_preserved = partly_preserved;
    }

    pub fn fix(&mut self, register: Register, range: Range) {
        for (chunk, bits) in chunks(range) {
            self.fixed.set(chunk, register, bits);
            self.taken.set(chunk, register, bits);
        }
    }

    pub fn clobber(&mut self, registers: RegisterSet, point: Point) {
        let chunk = point.0 as usize / 64;
        let bit = 1 << (point.0 % 64);
        self.calls[chunk] |= bit;
        self.fixed.set_all(chunk, registers, bit);
        self.taken.set_all(chunk, registers, bit);
    }

    pub fn crosses_call(&self, range: Range) -> bool {
        chunks(range).any(|(chunk, bits)| self.calls[chunk] & bits != 0)
    }

    /// Those of `among` that could hold a value of `class` throughout `ranges` now.
    #[inline]
    pub fn free(&self, ranges: &[Range], class: Class, among: RegisterSet) -> RegisterSet {
        self.query(&self.taken, ranges, class, among)
    }

    /// Those of `among` that could hold it once their bundles are evicted.
    pub fn evictable(&self, ranges: &[Range], class: Class, among: RegisterSet) -> RegisterSet {
        self.query(&self.fixed, ranges, class, among)
    }

    #[inline]
    fn query(
        &self,
        layer: &Layer,
        ranges: &[Range],
        class: Class,
        mut among: RegisterSet,
    ) -> RegisterSet {
        for &range in ranges {
            among = layer.free(range, among);
            if class.bytes > PRESERVED_BYTES
                && !(among & self.partly_preserved).is_empty()
                && self.crosses_call(range)
            {
                among = among - self.partly_preserved;
            }
            if among.is_empty() {
                break;
            }
        }
        among
    }

    pub fn claim(&mut self, register: Register, ranges: &[Range], owner: BundleId) {
        for &range in ranges {
            for (chunk, bits) in chunks(range) {
                self.taken.set(chunk, register, bits);
                let head = &mut self.heads[self.taken.cell(chunk, register)];
                match self.claims.get_mut(*head as usize) {
                    Some(claim) if claim.owner == owner => claim.bits |= bits,
                    _ => {
                        let position = self.released.pop().unwrap_or(self.claims.len() as u32);
                        let claim = Claim {
                            bits,
                            owner,
                            next: std::mem::replace(head, position),
                            end: range.end,
                        };
                        match self.claims.get_mut(position as usize) {
                            Some(released) => *released = claim,
                            None => self.claims.push(claim),
                        }
                    }
                }
            }
        }
    }

    pub fn release(&mut self, register: Register, ranges: &[Range], owner: BundleId) {
        for (chunk, bits) in ranges.iter().flat_map(|&range| chunks(range)) {
            let cell = self.taken.cell(chunk, register);
            // A tuple may have reserved the register at the owner's own operand.
            self.taken.words[cell] = self.taken.words[cell] & !bits | self.fixed.words[cell];
            if self.taken.words[cell] == 0 {
                self.taken.summaries[chunk].used.remove(register);
            }
            let mut previous = NONE;
            let mut current = self.heads[cell];
            while let Some(&Claim {
                owner: other, next, ..
            }) = self.claims.get(current as usize)
            {
                if other == owner {
                    *self
                        .claims
                        .get_mut(previous as usize)
                        .map_or(&mut self.heads[cell], |claim| &mut claim.next) = next;
                    self.released.push(current);
                    break;
                }
                previous = current;
                current = next;
            }
        }
    }

    /// Shows `accept` the bundles that hold `register` within `ranges`, some repeatedly, until it
    /// refuses one. Returns whether it accepted them all.
    pub fn all_owners(
        &self,
        register: Register,
        ranges: &[Range],
        mut accept: impl FnMut(BundleId) -> bool,
    ) -> bool {
        for &(mut rest) in ranges {
            while let Some((chunk, bits)) = self.taken.first_taken(register, rest) {
                rest.start = Point(64 * (chunk as u32 + 1));
                let mut current = self.heads[self.taken.cell(chunk, register)];
                while let Some(claim) = self.claims.get(current as usize) {
                    if claim.bits & bits != 0 {
                        if !accept(claim.owner) {
                            return false;
                        }
                        rest.start = rest.start.max(claim.end);
                    }
                    current = claim.next;
                }
            }
        }
        true
    }
}
