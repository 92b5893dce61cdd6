//! Shuffles of two registers.

use rcc_codegen::target::is_wide_vector;
use rcc_ir::{ANY_LANE, Builder, Mask, Type, Value};

use super::masks::{follows, narrowed, only_from, selector_byte};
use super::{Shuffle, UNPACKS};
use crate::features::{SSE41, SSSE3};
use crate::instructions::*;
use crate::lower::has;

impl Shuffle<'_> {
    pub(super) fn mix(&mut self, mask: &[u32]) -> Option<Value> {
        let is_in_place =
            follows(&only_from(mask, 0), |lane| lane) && follows(&only_from(mask, 1), |lane| lane);
        if is_in_place && has(self.builder, SSE41) {
            return Some(self.blend(self.sources, &self.for_whole_register(mask)));
        }
        self.unpack(mask, self.sources)
            .or_else(|| self.slide(mask))
            .or_else(|| match mask.len() {
                2 => Some(self.mix_doublewords(&narrowed(mask))),
                4 => Some(self.mix_doublewords(mask)),
                _ if is_wide_vector(self.ty) => self.arrange_and_join(mask),
                _ => self
                    .deinterleave(mask, self.sources)
                    .or_else(|| self.arrange_and_unpack(mask))
                    .or_else(|| self.arrange_and_join(mask)),
            })
    }

    /// A mask for 128 bits, repeated if the type is wide. It still tells which source each lane
    /// comes from.
    fn for_whole_register(&self, mask: &[u32]) -> Mask {
        let repeats = self.ty.bytes() / 16;
        (0..repeats)
            .flat_map(|_| mask)
            .map(|lane| lane.saturating_mul(repeats))
            .collect()
    }

    fn is_zero(&self, source: u32) -> bool {
        self.builder.constant_of(self.sources[source as usize]) == Some(0)
    }

    /// A run of lanes from the end of the first source to the start of the second. Any lane of a
    /// zero will do.
    pub(super) fn slide(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let is_zero = |lane: u32| self.is_zero(lane / count);
        let (position, &lane) = (0..)
            .zip(mask)
            .find(|&(_, &lane)| lane != ANY_LANE && !is_zero(lane))?;
        let start = lane
            .checked_sub(position)
            .filter(|start| (1..count).contains(start) && self.has_integers())?;
        let agrees = |(wanted, &lane): (u32, &u32)| {
            lane == ANY_LANE || lane == wanted || is_zero(lane) && is_zero(wanted)
        };
        let [first, second] = self.sources;
        let bytes = start * 16 / count;
        match (self.is_zero(0), self.is_zero(1)) {
            _ if !(start..).zip(mask).all(agrees) => None,
            (true, _) => Some(self.apply(PSLLDQ, &[second], 16 - bytes)),
            (_, true) => Some(self.apply(PSRLDQ, &[first], bytes)),
            _ => has(self.builder, SSSE3).then(|| self.apply(PALIGNRrr, &[second, first], bytes)),
        }
    }

    /// `shufps` takes each half of its result from one register, so a half that needs both is
    /// gathered first.
    fn mix_doublewords(&mut self, mask: &[u32]) -> Value {
        let [first, second] = self.sources;
        if follows(mask, |lane| if lane == 0 { 0 } else { 4 + lane }) && !is_wide_vector(self.ty) {
            return self.apply(MOVSSrr, &[second, first], 0);
        }
        let mut lanes: Mask = mask.into();
        let halves = [0, 2].map(|start| {
            let low = mask[start];
            let high = mask[start + 1];
            let source = |lane: u32| if lane < 4 { first } else { second };
            if low == ANY_LANE || high == ANY_LANE || low / 4 == high / 4 {
                return source(low.min(high));
            }
            lanes[start..start + 2].copy_from_slice(&[0, 2]);
            self.apply(
                SHUFPSrr,
                &[source(low), source(high)],
                selector_byte(&[low, low, high, high]),
            )
        });
        self.apply(SHUFPSrr, &halves, selector_byte(&lanes))
    }

    /// If runs of lanes come from each source in turn, gathers each source's in its low half and
    /// interleaves them.
    fn arrange_and_unpack(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len();
        let alternates = |runs: usize| {
            let mut lanes = mask
                .iter()
                .enumerate()
                .filter(|(_, lane)| **lane != ANY_LANE);
            runs <= count
                && lanes
                    .all(|(position, &lane)| lane as usize / count == position * runs / count % 2)
        };
        let &(runs, [opcode, _]) = UNPACKS
            .iter()
            .find(|it| alternates(it.0) && !has(self.builder, SSSE3))?;
        let [first, second] = [0, 1].map(|index| {
            let own = only_from(mask, index);
            let mut gathered: Mask = own
                .chunks(count / runs)
                .skip(index as usize)
                .step_by(2)
                .flatten()
                .copied()
                .collect();
            gathered.resize(count, ANY_LANE);
            self.permute(self.sources[index as usize], &gathered)
        });
        Some(self.apply(opcode, &[first?, second?], 0))
    }

    /// Arranges each source on its own, and keeps each lane from the one that has it.
    fn arrange_and_join(&mut self, mask: &[u32]) -> Option<Value> {
        let [first, second] = [0, 1].map(|index| {
            let source = self.sources[index as usize];
            let own = only_from(mask, index);
            match self.is_zero(index) {
                true => Some(source),
                false if has(self.builder, SSSE3) => self.permute_by_table(source, &own),
                false => self.permute(source, &own),
            }
        });
        Some(match [first?, second?] {
            arranged if !has(self.builder, SSSE3) => self.blend(arranged, mask),
            [_, other] if self.is_zero(0) => other,
            [other, _] if self.is_zero(1) => other,
            arranged => self.apply(ORPSrr, &arranged, 0),
        })
    }

    /// Keeps each lane of the whole register in its place, from the source that `mask` takes it
    /// from.
    pub(super) fn blend(&mut self, sources: [Value; 2], mask: &[u32]) -> Value {
        let count = mask.len() as u32;
        let bits = mask
            .iter()
            .rfold(0, |bits, &lane| bits << 1 | u32::from(lane >= count));
        match self.ty.bits() / count {
            64.. => return self.blend(sources, &narrowed(mask)),
            32 => return self.apply(BLENDPSrr, &sources, bits),
            16 if has(self.builder, SSE41) && (count == 8 || bits >> 8 == bits & 0xff) => {
                return self.apply(PBLENDWrr, &sources, bits & 0xff);
            }
            _ => {}
        }
        let ty = Type::integer(self.ty.bits() / count).vector(count);
        let is_first = self
            .builder
            .vector_of(ty, |lane| -i64::from(mask[lane as usize] < count));
        let [first, second] = sources.map(|source| self.builder.bitcast(ty, source));
        let result = self.builder.select(is_first, first, second);
        self.builder.bitcast(self.ty, result)
    }
}
