//! Shuffles of one register.

use rcc_ir::{ANY_LANE, Builder, Mask, Node, Opcode, Type, Value};

use super::Shuffle;
use super::masks::{follows, in_bytes, narrowed, selector_byte, widened};
use crate::features::SSSE3;
use crate::instructions::*;
use crate::lower::has;

impl Shuffle<'_> {
    pub(super) fn permute(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        match mask.len() {
            _ if follows(mask, |lane| lane) => Some(source),
            2 => self.permute(source, &narrowed(mask)),
            4 => Some(self.apply(PSHUFDrr, &[source], selector_byte(mask))),
            _ => None
                .or_else(|| self.unpack(mask, [source; 2]))
                .or_else(|| self.shift(source, mask))
                .or_else(|| self.permute_by_table(source, mask))
                .or_else(|| {
                    if mask.len() == 8 {
                        self.permute_words(source, mask)
                    } else {
                        self.permute_bytes(source, mask)
                    }
                })
                .or_else(|| self.deinterleave(mask, [source; 2])),
        }
    }

    fn shift(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let (position, &lane) = (0_u32..).zip(mask).find(|(_, lane)| **lane != ANY_LANE)?;
        let opcode = if lane > position { PSRLDQ } else { PSLLDQ };
        let moves_all_alike = follows(mask, |other| (other + lane).wrapping_sub(position));
        moves_all_alike.then(|| {
            self.apply(
                opcode,
                &[source],
                lane.abs_diff(position) * 16 / mask.len() as u32,
            )
        })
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
        let mut doublewords = [ANY_LANE; 4];
        let mut words = [ANY_LANE; 8];
        for (position, &lane) in mask
            .iter()
            .enumerate()
            .filter(|(_, lane)| **lane != ANY_LANE)
        {
            let half = &mut doublewords[position / 4 * 2..][..2];
            let home = (lane / 2 % 2) as usize;
            let free = [home, 1 - home]
                .into_iter()
                .find(|&place| half[place] == ANY_LANE);
            let place = half.iter().position(|&held| held == lane / 2).or(free)?;
            half[place] = lane / 2;
            words[position] = 2 * place as u32 + lane % 2;
        }
        let mut result = self.permute(source, &doublewords)?;
        for (opcode, half) in [(PSHUFLWrr, &words[..4]), (PSHUFHWrr, &words[4..])] {
            if !follows(half, |lane| lane) {
                result = self.apply(opcode, &[result], selector_byte(half));
            }
        }
        Some(result)
    }

    /// Covers masks that repeat each byte of one half, and those that move words and swap the bytes
    /// in each.
    fn permute_bytes(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let swapped: Mask = mask
            .iter()
            .map(|&lane| if lane == ANY_LANE { lane } else { lane ^ 1 })
            .collect();
        if let Some(words) = widened(&swapped) {
            let low = self.apply(PSRLWri, &[source], 8);
            let high = self.apply(PSLLWri, &[source], 8);
            let exchanged = self.apply(ORPSrr, &[low, high], 0);
            return self.permute(exchanged, &words);
        }
        let half = mask.iter().min()? / 8;
        let doubled = |(position, &lane): (u32, &u32)| {
            if lane == ANY_LANE {
                lane
            } else {
                2 * (lane - 8 * half) + position % 2
            }
        };
        let words = widened(&(0..).zip(mask).map(doubled).collect::<Mask>())?;
        if words.iter().any(|word| (8..ANY_LANE).contains(word)) {
            return None;
        }
        let doubled = self.apply([PUNPCKLBWrr, PUNPCKHBWrr][half as usize], &[source; 2], 0);
        self.permute(doubled, &words)
    }

    /// Every other lane of the sources, by narrowing.
    pub(super) fn deinterleave(&mut self, mask: &[u32], sources: [Value; 2]) -> Option<Value> {
        let parity = (0..2).find(|parity| follows(mask, |lane| 2 * lane + parity))?;
        let count = mask.len() as u32;
        let builder = &mut *self.builder;
        let halves = sources.map(|source| {
            let pairs = builder.bitcast(Type::integer(256 / count).vector(count / 2), source);
            builder.with_constant(Opcode::LShr, pairs, parity * 128 / count)
        });
        let narrowed = builder.emit(Node::new(
            Opcode::Narrow,
            Type::integer(128 / count).vector(count),
            halves,
        ));
        Some(builder.bitcast(self.ty, narrowed))
    }
}
