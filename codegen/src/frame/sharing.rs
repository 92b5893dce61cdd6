//! Lets locals whose lifetimes never meet use the same memory.
//!
//! A slot may be live from each of its start marks until an end mark, and conflicts with those that
//! may be live where it starts. The marks need not survive this pass, since no later one moves an
//! access past a store.
//!
//! Sets of slots are rows of bits. Only the largest slots take part, and each sweep is linear in
//! the blocks.

use std::cmp::Reverse;

use rcc_ir::{BlockId, ControlFlow, Function, IndexVec, LifetimeMark, Slot, SlotId};

use crate::target::STACK_ALIGNMENT;

/// So many of the largest slots take part.
const MAX_SLOTS: usize = 4096;
/// Bounds the number of blocks times that of slots.
const MAX_BITS: usize = 1 << 26;
/// If liveness has not settled by then, nothing is shared.
const MAX_SWEEPS: usize = 12;

const WORD_BITS: usize = u64::BITS as usize;

/// The word of a row that has a column, and the bit of the column in it.
fn locate(column: usize) -> (usize, u64) {
    (column / WORD_BITS, 1 << (column % WORD_BITS))
}

#[derive(Default)]
struct BitRows {
    /// How many words a row has.
    width: usize,
    words: Vec<u64>,
}

impl BitRows {
    fn reset(&mut self, rows: usize, columns: usize) {
        self.width = columns.div_ceil(WORD_BITS);
        self.words.clear();
        self.words.resize(rows * self.width, 0);
    }

    fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..][..self.width]
    }

    fn has(&self, row: usize, column: usize) -> bool {
        let (word, bit) = locate(column);
        self.row(row)[word] & bit != 0
    }

    /// Adds `bits` to a row. Returns whether the row has grown.
    fn include(&mut self, row: usize, bits: &[u64]) -> bool {
        let mut has_grown = false;
        for (word, bits) in self.words[row * self.width..].iter_mut().zip(bits) {
            has_grown |= bits & !*word != 0;
            *word |= bits;
        }
        has_grown
    }
}

#[derive(Default)]
pub struct SlotSharer {
    flow: ControlFlow,
    /// The slots that take part, largest first. Rows and columns are positions in this.
    candidates: Vec<SlotId>,
    columns: IndexVec<SlotId, Option<usize>>,
    /// For each block: the slots that may be live on entry.
    live_in: BitRows,
    live: Vec<u64>,
    /// For each slot: those that may be live where it starts.
    conflicts: BitRows,
    /// The slots that share memory. Each group starts with its host.
    groups: Vec<Vec<usize>>,
}

impl SlotSharer {
    pub fn run(&mut self, function: &mut Function) {
        if !function.may_share_slots() {
            return;
        }
        self.choose_candidates(function);
        if self.candidates.len() < 2 {
            return;
        }
        self.flow.compute(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.live_in
            .reset(function.blocks.len(), self.candidates.len());
        self.conflicts
            .reset(self.candidates.len(), self.candidates.len());
        if (0..MAX_SWEEPS).any(|_| self.sweep(function)) {
            self.form_groups(function);
        }
    }

    fn choose_candidates(&mut self, function: &Function) {
        let started = function
            .lifetimes
            .iter()
            .filter(|mark| mark.is_start)
            .filter_map(|mark| mark.slot);
        self.candidates.clear();
        let is_plain = |slot: &Slot| slot.alignment <= STACK_ALIGNMENT && !slot.is_scalable;
        self.candidates
            .extend(started.filter(|&slot| is_plain(&function.slots[slot])));
        self.candidates
            .sort_unstable_by_key(|&slot| (Reverse(function.slots[slot].size), slot));
        self.candidates.dedup();
        self.candidates
            .truncate(MAX_SLOTS.min(MAX_BITS / function.blocks.len()));
        self.columns.reset(function.slots.len(), None);
        for (column, &slot) in self.candidates.iter().enumerate() {
            self.columns[slot] = Some(column);
        }
    }

    /// Follows the marks through all blocks once. Returns whether liveness has settled.
    fn sweep(&mut self, function: &Function) -> bool {
        let mut has_settled = true;
        for &block in self.flow.reverse_postorder() {
            self.live.clear();
            self.live
                .extend_from_slice(self.live_in.row(block.0 as usize));
            for mark in marks_in(function, block) {
                let Some(column) = mark.slot.and_then(|slot| self.columns[slot]) else {
                    continue;
                };
                let (word, bit) = locate(column);
                if mark.is_start {
                    self.conflicts.include(column, &self.live);
                    self.live[word] |= bit;
                } else {
                    self.live[word] &= !bit;
                }
            }
            for edge in function.successors(block) {
                let has_grown = self.live_in.include(edge.target.0 as usize, &self.live);
                has_settled &=
                    !has_grown || self.flow.position(edge.target) > self.flow.position(block);
            }
        }
        has_settled
    }

    /// Each slot joins the smallest host that has room for it, since small slots get short offsets.
    fn form_groups(&mut self, function: &mut Function) {
        self.groups.clear();
        for (column, &slot) in self.candidates.iter().enumerate() {
            let guest = function.slots[slot];
            let conflicts = |&other: &usize| {
                self.conflicts.has(column, other) || self.conflicts.has(other, column)
            };
            let suits = |group: &&mut Vec<usize>| {
                function.slots[self.candidates[group[0]]].risk == guest.risk
                    && !group.iter().any(conflicts)
            };
            let Some(group) = self.groups.iter_mut().rev().find(suits) else {
                self.groups.push(vec![column]);
                continue;
            };
            group.push(column);
            let host = self.candidates[group[0]];
            function.slots[slot].host = Some(host);
            function.slots[host].alignment = function.slots[host].alignment.max(guest.alignment);
        }
    }
}

fn marks_in(function: &Function, block: BlockId) -> impl Iterator<Item = &LifetimeMark> {
    let nodes = function.blocks[block].nodes;
    let first = function
        .lifetimes
        .partition_point(|mark| mark.position.0 < nodes.start);
    function.lifetimes[first..]
        .iter()
        .take_while(move |mark| mark.position.0 < nodes.end)
}
