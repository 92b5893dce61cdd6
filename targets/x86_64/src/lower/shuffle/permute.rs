//! Shuffles of one register.

use rcc_ir::{ANY_LANE, Builder, Mask, Type, Value};

use super::Shuffle;
use super::masks::*;
use crate::features::SSSE3;
use crate::instructions::*;
use crate::lower::has;

/// The orders of doublewords that are tried before words are paired.
const DOUBLEWORD_ORDERS: [[u32; 4]; 3] = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 2, 1]];

impl Shuffle<'_> {
    pub(super) fn permute(&mut self, mask: &[u32]) -> Option<Value> {
        let source = self.sources[0];
        match mask.len() {
            2 => self.permute(&narrowed(mask)),
            4 => Some(self.apply(PSHUFDrr, &[source], selector_byte(mask))),
            _ if let Some(result) = self.unpack(mask) => Some(result),
            _ if let Some(result) = self.shift(source, mask) => Some(result),
            8 => {
                let ways = [
                    self.permute_words(source, mask),
                    self.permute_by_table(source, mask),
                ];
                self.cheapest(ways).or_else(|| self.permute_any_words(mask))
            }
            _ => None
                .or_else(|| self.permute_by_table(source, mask))
                .or_else(|| self.swap_bytes(mask))
                .or_else(|| self.double_bytes(mask))
                .or_else(|| self.deinterleave(mask))
                .or_else(|| self.permute_bytes_as_words(mask)),
        }
    }

    /// Moves all lanes alike within the register, or within each of its wider lanes.
    fn shift(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let (position, lane) = defined(mask).next()?;
        let bytes = 16 / mask.len() as u32;
        let distance = lane.abs_diff(position) * bytes;
        let [of_quadwords, of_all] = if lane > position {
            [PSRLQri, PSRLDQ]
        } else {
            [PSLLQri, PSLLDQ]
        };
        // More processors have two units that shift bits than two that move bytes.
        match stays_in_blocks(mask, 2) {
            _ if !follows(mask, |other| (other + lane).wrapping_sub(position)) => None,
            true => Some(self.apply(of_quadwords, &[source], 8 * distance)),
            false => Some(self.apply(of_all, &[source], distance)),
        }
    }

    pub(super) fn permute_by_table(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        has(self.builder, SSSE3).then(|| self.look_up(source, &in_bytes(mask, 16)))
    }

    /// Bytes that do not matter become zero.
    pub(super) fn look_up(&mut self, source: Value, bytes: &[u32]) -> Value {
        let entry = |position: u32| {
            Some(bytes[position as usize % bytes.len()]).filter(|&byte| byte != ANY_LANE)
        };
        let table = self
            .builder
            .vector_of(Type::I8.vector(self.ty.bytes()), |position| {
                entry(position).map_or(-1, |byte| (byte % 16).into())
            });
        self.apply(PSHUFBrr, &[source, table], 0)
    }

    /// Brings the doublewords that each half needs into that half, then arranges the words within
    /// the halves.
    fn permute_words(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        if stays_in_blocks(mask, 2) {
            return Some(self.permute_within_halves(source, mask));
        }
        let [doublewords, words] = gather_then_arrange(mask, 2)?;
        let gathered = self.permuted(source, &doublewords)?;
        Some(self.permute_within_halves(gathered, &words))
    }

    fn permute_within_halves(&mut self, mut words: Value, mask: &[u32]) -> Value {
        for (opcode, start) in [(PSHUFLWrr, 0), (PSHUFHWrr, 4)] {
            let half = &mask[start as usize..][..4];
            if !follows(half, |lane| start + lane) {
                words = self.apply(opcode, &[words], selector_byte(half));
            }
        }
        words
    }

    /// Before SSSE3: pairs up the words that go to the same half, or else takes the words of each
    /// half of the source in turn.
    fn permute_any_words(&mut self, mask: &[u32]) -> Option<Value> {
        let paired = DOUBLEWORD_ORDERS.map(|order| self.permute_in_pairs(&order, mask));
        self.cheapest(paired).or_else(|| {
            let [low, high] = [0, 1].map(|half| {
                let own = mapped(
                    mask,
                    |_, lane| if lane / 4 == half { lane } else { ANY_LANE },
                );
                self.permute_words(self.sources[0], &own)
            });
            Some(self.blend(
                [low?, high?],
                &mapped(mask, |position, lane| position + lane / 4 * 8),
            ))
        })
    }

    /// Each `order` of doublewords is its own inverse.
    fn permute_in_pairs(&mut self, order: &[u32; 4], mask: &[u32]) -> Option<Value> {
        let mask = mapped(mask, |_, lane| 2 * order[lane as usize / 2] + lane % 2);
        let mut pairs = [ANY_LANE; 8];
        let mut words = Mask::from_elem(ANY_LANE, 8);
        for (position, lane) in defined(&mask) {
            let start = lane / 4 * 4 + position / 4 * 2;
            let is_shared =
                defined(&mask).any(|it| it.0 / 4 != position / 4 && it.1 / 4 == lane / 4);
            let (start, length) = if is_shared {
                (start, 2)
            } else {
                (lane / 4 * 4, 4)
            };
            words[position as usize] =
                start + find_room(&mut pairs[start as usize..][..length], lane, 0)?;
        }
        gather_then_arrange(&words, 2)?;
        let ordered = self.permuted(self.sources[0], order)?;
        let paired = self.permute_within_halves(ordered, &pairs);
        self.permute_words(paired, &words)
    }

    /// Covers masks that move words, and swap the bytes in each.
    fn swap_bytes(&mut self, mask: &[u32]) -> Option<Value> {
        let words = widened(&mapped(mask, |_, lane| lane ^ 1))?;
        let moved = self.permuted(self.sources[0], &words)?;
        let halves = [PSRLWri, PSLLWri].map(|opcode| self.apply(opcode, &[moved], 8));
        Some(self.apply(ORPSrr, &halves, 0))
    }

    /// Covers masks that repeat each byte, and take all from one half.
    fn double_bytes(&mut self, mask: &[u32]) -> Option<Value> {
        let half = mask.iter().min()? / 8;
        let words = widened(&mapped(mask, |position, lane| {
            2 * (lane - 8 * half) + position % 2
        }))?;
        if defined(&words).any(|(_, word)| word >= 8) {
            return None;
        }
        let doubled = self.apply(
            [PUNPCKLBWrr, PUNPCKHBWrr][half as usize],
            &self.sources.clone(),
            0,
        );
        self.permuted(doubled, &words)
    }

    /// Extends the bytes to words, shuffles those for each half of the result, and packs them.
    fn permute_bytes_as_words(&mut self, mask: &[u32]) -> Option<Value> {
        let zero = self.builder.constant(self.ty, 0);
        let words = [PUNPCKLBWrr, PUNPCKHBWrr]
            .map(|opcode| self.apply(opcode, &[self.sources[0], zero], 0));
        let [low, high] = [&mask[..8], &mask[8..]].map(|half| self.shuffled_in_blocks(words, half));
        Some(self.apply(PACKUSWBrr, &[low?, high?], 0))
    }
}
