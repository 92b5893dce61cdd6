//! Which physical registers are taken at which points, and by which bundles. This is what LLVM
//! calls the live register matrix.
//!
//! The points that are taken are kept as bits (`layer.rs`), so that one query answers for all the
//! registers of a bank. The owners are kept in short lists by chunk and register, and are looked up
//! only to evict.

mod layer;

use self::layer::{Layer, POINTS_PER_CHUNK, chunk_of, chunks};
use super::bundles::BundleId;
use crate::analysis::{Point, Range};
use crate::machine::{BankSet, Class, PRESERVED_BYTES, Register, RegisterSet};

/// Ends a list of claims.
const NO_CLAIM: u32 = u32::MAX;

/// What one bundle has of one register in one chunk.
struct Claim {
    /// A bit for each point of the chunk.
    points: u64,
    owner: BundleId,
    /// The position of the next claim on the same register in the same chunk.
    next: u32,
    /// The end of the first of the owner's ranges in the chunk, which may lie far beyond it.
    end: Point,
}

#[derive(Default)]
pub(super) struct Occupancy {
    /// What no eviction can free: physical operands, clobbers, and the reservations of tuples.
    fixed: Layer,
    /// All that is in `fixed`, and the bundles that have a register.
    taken: Layer,
    /// For each chunk: the points at which calls clobber.
    calls: Vec<u64>,
    partly_preserved: RegisterSet,
    /// For each cell of `taken`: the position of its first claim.
    heads: Vec<u32>,
    claims: Vec<Claim>,
    /// Positions in `claims` that can be used again, so that evictions take no memory.
    released: Vec<u32>,
}

fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, item: T) {
    vector.clear();
    vector.resize(length, item);
}

impl Occupancy {
    /// Makes room for `registers`, at all points before `end`.
    pub fn reset(&mut self, end: Point, registers: RegisterSet, partly_preserved: RegisterSet) {
        let chunk_count = chunk_of(end) + 1;
        let register_count = Register::UNITS - registers.bits().leading_zeros() as usize;
        self.fixed.reset(chunk_count, register_count);
        self.taken.reset(chunk_count, register_count);
        refill(&mut self.calls, chunk_count, 0);
        refill(&mut self.heads, chunk_count * register_count, NO_CLAIM);
        self.claims.clear();
        self.released.clear();
        self.partly_preserved = partly_preserved;
    }

    /// Reserves `register` for good.
    #[inline(always)]
    pub fn fix(&mut self, register: Register, range: Range) {
        for (chunk, points) in chunks(range) {
            self.fixed.set(chunk, register, points);
            self.taken.set(chunk, register, points);
        }
    }

    pub fn clobber(&mut self, registers: RegisterSet, point: Point) {
        let chunk = chunk_of(point);
        let bit = 1 << (point.0 % POINTS_PER_CHUNK);
        self.calls[chunk] |= bit;
        self.fixed.set_all(chunk, registers, bit);
        self.taken.set_all(chunk, registers, bit);
    }

    pub fn crosses_call(&self, range: Range) -> bool {
        chunks(range).any(|(chunk, points)| self.calls[chunk] & points != 0)
    }

    /// The registers of `among` that could hold a value of `class` throughout `ranges` now.
    #[inline]
    pub fn free(&self, ranges: &[Range], class: Class, among: BankSet) -> BankSet {
        self.query(&self.taken, ranges, class, among)
    }

    /// The registers of `among` that could hold the value once their bundles are evicted.
    pub fn evictable(&self, ranges: &[Range], class: Class, among: BankSet) -> BankSet {
        self.query(&self.fixed, ranges, class, among)
    }

    #[inline]
    fn query(&self, layer: &Layer, ranges: &[Range], class: Class, mut among: BankSet) -> BankSet {
        for &range in ranges {
            among = layer.free(range, among);
            if class.bytes > PRESERVED_BYTES
                && !among.within(&self.partly_preserved).is_empty()
                && self.crosses_call(range)
            {
                among = among.without(&self.partly_preserved);
            }
            if among.is_empty() {
                break;
            }
        }
        among
    }

    pub fn claim(&mut self, register: Register, ranges: &[Range], owner: BundleId) {
        for &range in ranges {
            for (chunk, points) in chunks(range) {
                self.taken.set(chunk, register, points);
                let claim = Claim {
                    points,
                    owner,
                    next: NO_CLAIM,
                    end: range.end,
                };
                self.add_claim(self.taken.cell(chunk, register), claim);
            }
        }
    }

    /// The ranges of a bundle are claimed in order, so its earlier claim in a cell is the first.
    #[inline]
    fn add_claim(&mut self, cell: usize, mut claim: Claim) {
        let head = &mut self.heads[cell];
        if let Some(earlier) = self.claims.get_mut(*head as usize)
            && earlier.owner == claim.owner
        {
            earlier.points |= claim.points;
            return;
        }
        let position = self.released.pop().unwrap_or(self.claims.len() as u32);
        claim.next = std::mem::replace(head, position);
        match self.claims.get_mut(position as usize) {
            Some(released) => *released = claim,
            None => self.claims.push(claim),
        }
    }

    pub fn release(&mut self, register: Register, ranges: &[Range], owner: BundleId) {
        for (chunk, points) in ranges.iter().flat_map(|&range| chunks(range)) {
            // A tuple may have reserved the register at the owner's own operand.
            let reserved = self.fixed.points(chunk, register);
            self.taken.clear(chunk, register, points & !reserved);
            self.remove_claim(self.taken.cell(chunk, register), owner);
        }
    }

    fn remove_claim(&mut self, cell: usize, owner: BundleId) {
        let mut previous = NO_CLAIM;
        let mut current = self.heads[cell];
        while let Some(claim) = self.claims.get(current as usize) {
            let next = claim.next;
            if claim.owner == owner {
                match self.claims.get_mut(previous as usize) {
                    Some(previous) => previous.next = next,
                    None => self.heads[cell] = next,
                }
                self.released.push(current);
                return;
            }
            previous = current;
            current = next;
        }
    }

    /// Shows `accept` the bundles that hold `register` within `ranges`, some of them repeatedly,
    /// until it refuses one. Returns whether it accepted them all.
    pub fn all_owners(
        &self,
        register: Register,
        ranges: &[Range],
        mut accept: impl FnMut(BundleId) -> bool,
    ) -> bool {
        for &(mut rest) in ranges {
            while let Some((chunk, points)) = self.taken.first_taken(register, rest) {
                rest.start = Point(POINTS_PER_CHUNK * (chunk as u32 + 1));
                let mut current = self.heads[self.taken.cell(chunk, register)];
                while let Some(claim) = self.claims.get(current as usize) {
                    if claim.points & points != 0 {
                        if !accept(claim.owner) {
                            return false;
                        }
                        // The chunks that this owner fills have no other.
                        rest.start = rest.start.max(claim.end);
                    }
                    current = claim.next;
                }
            }
        }
        true
    }
}
