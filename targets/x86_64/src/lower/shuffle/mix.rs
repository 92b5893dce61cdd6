//! Shuffles of two registers.

use rcc_codegen::target::is_wide_vector;
use rcc_ir::{ANY_LANE, Builder, Extension, Mask, Node, Opcode, Type, Value};

use super::Shuffle;
use super::masks::*;
use crate::features::{SSE41, SSSE3};
use crate::instructions::*;
use crate::lower::has;

/// The mask that interleaves runs of `run` lanes from one half of each of two sources.
fn unpacking(count: u32, run: u32, half: u32) -> Mask {
    let source =
        |lane: u32| lane / run % 2 * count + half * count / 2 + lane / run / 2 * run + lane % run;
    (0..count).map(source).collect()
}

impl Shuffle<'_> {
    pub(super) fn mix(&mut self, mask: &[u32]) -> Option<Value> {
        match mask.len() {
            _ if let Some(result) = self.mix_at_once(mask) => Some(result),
            2 => self.mix(&narrowed(mask)),
            _ => {
                let ways = [
                    self.mix_doublewords(mask),
                    self.deinterleave(mask),
                    self.combine_first(mask),
                    self.arrange_and_unpack(mask),
                    self.arrange_and_blend(mask),
                    self.arrange_and_join(mask),
                ];
                self.cheapest(ways)
            }
        }
    }

    /// Covers the masks that take one instruction, and all blends.
    fn mix_at_once(&mut self, mask: &[u32]) -> Option<Value> {
        let is_short =
            has(self.builder, SSE41) || mask.len() > 4 || self.is_zero(0) || self.is_zero(1);
        if is_blend(mask) && is_short {
            return Some(self.blend(self.sources, &self.for_whole_register(mask)));
        }
        self.unpack(mask).or_else(|| self.slide(mask))
    }

    /// Brings all lanes into one register by an unpacking, a blend or a slide, and permutes that.
    fn combine_first(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let runs = (0..count.ilog2()).map(|log2| 1 << log2);
        let mut firsts: Vec<Mask> = runs
            .flat_map(|run| [0, 1].map(|half| unpacking(count, run, half)))
            .collect();
        firsts.extend(blend_for(mask));
        for source in 0..2 {
            let start = defined(&only_from(mask, source))
                .map(|(_, lane)| lane)
                .min()?
                + source * count;
            firsts.push(
                (start..start + count)
                    .map(|lane| lane % (2 * count))
                    .collect(),
            );
        }
        let combine = |this: &mut Self, first: &[u32]| {
            this.in_canonical_form(this.sources, first, |it, mask, _| it.mix_at_once(mask))
        };
        let way = |first: &Mask| self.combine_and_permute(first, mask, combine, Self::permuted);
        let ways: Vec<_> = firsts.iter().map(way).collect();
        self.cheapest(ways)
    }

    /// Every other lane of the sources, by packing.
    pub(super) fn deinterleave(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let period = if self.sources[0] == self.sources[1] {
            count
        } else {
            2 * count
        };
        let parity = (0..2)
            .find(|parity| count >= 8 && follows(mask, |lane| (2 * lane + parity) % period))?;
        let bits = 128 / count;
        let ty = Type::integer(bits).vector(self.ty.bits() / bits);
        let builder = &mut *self.builder;
        let pairs = self
            .sources
            .map(|it| builder.bitcast(Type::integer(2 * bits).vector(ty.lanes() / 2), it));
        let is_signed = !builder.actions().has(Opcode::PackUnsigned, ty)
            || parity == 0
                && pairs
                    .iter()
                    .all(|&it| builder.fits(it, bits, Extension::Sign));
        let halves = pairs.map(|pairs| match (is_signed, parity) {
            (true, _) => {
                let raised = builder.with_constant(Opcode::Shl, pairs, (1 - parity) * bits);
                builder.with_constant(Opcode::AShr, raised, bits)
            }
            (false, 0) => builder.with_constant(Opcode::And, pairs, (1 << bits) - 1),
            (false, _) => builder.with_constant(Opcode::LShr, pairs, bits),
        });
        let opcode = if is_signed {
            Opcode::PackSigned
        } else {
            Opcode::PackUnsigned
        };
        let packed = builder.emit(Node::new(opcode, ty, halves));
        Some(builder.bitcast(self.ty, packed))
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

    pub(super) fn is_zero(&self, source: u32) -> bool {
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
            _ if has(self.builder, SSSE3) => Some(self.apply(PALIGNRrr, &[second, first], bytes)),
            _ => (count > 4).then(|| {
                let both = [
                    self.apply(PSRLDQ, &[first], bytes),
                    self.apply(PSLLDQ, &[second], 16 - bytes),
                ];
                self.apply(ORPSrr, &both, 0)
            }),
        }
    }

    /// `shufps` takes each half of its result from one register, so a half that needs both is
    /// gathered first.
    fn mix_doublewords(&mut self, mask: &[u32]) -> Option<Value> {
        if mask.len() != 4 {
            return None;
        }
        let [first, second] = self.sources;
        if follows(mask, |lane| if lane == 0 { 0 } else { 4 + lane }) && !is_wide_vector(self.ty) {
            return Some(self.apply(MOVSSrr, &[second, first], 0));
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
        Some(self.apply(SHUFPSrr, &halves, selector_byte(&lanes)))
    }

    /// If runs of lanes come from each source in turn, gathers each source's in one of its halves and
    /// interleaves them.
    fn arrange_and_unpack(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let alternates =
            |&run: &u32| defined(mask).all(|(position, lane)| lane / count == position / run % 2);
        let run = (0..count.ilog2()).map(|log2| 1 << log2).find(alternates)?;
        let ways = [0, 1].map(|half| {
            let last = unpacking(count, run, half);
            let mut both = Mask::from_elem(ANY_LANE, 2 * mask.len());
            for (position, lane) in defined(mask) {
                both[last[position as usize] as usize] = lane % count;
            }
            let (first, second) = both.split_at(mask.len());
            let arranged = [
                self.permuted(self.sources[0], first)?,
                self.permuted(self.sources[1], second)?,
            ];
            self.in_canonical_form(arranged, &last, |it, mask, _| it.unpack(mask))
        });
        self.cheapest(ways)
    }

    /// Arranges each source on its own, and keeps each lane from the one that has it.
    fn arrange_and_blend(&mut self, mask: &[u32]) -> Option<Value> {
        let [first, second] = [0, 1].map(|index| match self.is_zero(index) {
            true => Some(self.sources[index as usize]),
            false => self.permuted(self.sources[index as usize], &only_from(mask, index)),
        });
        let count = mask.len() as u32;
        let blend = widest(&mapped(mask, |position, lane| {
            lane / count * count + position
        }));
        Some(self.blend([first?, second?], &self.for_whole_register(&blend)))
    }

    /// The same by tables, which clear the lanes that the other source has.
    fn arrange_and_join(&mut self, mask: &[u32]) -> Option<Value> {
        if !self.has_integers() {
            return None;
        }
        let [first, second] = [0, 1].map(|index| {
            self.permute_by_table(self.sources[index as usize], &only_from(mask, index))
        });
        Some(match [first?, second?] {
            [_, other] if self.is_zero(0) => other,
            [other, _] if self.is_zero(1) => other,
            arranged => self.apply(ORPSrr, &arranged, 0),
        })
    }

    /// Keeps each lane of the whole register in its place, from the source that `mask` takes it
    /// from.
    pub(super) fn blend(&mut self, sources: [Value; 2], mask: &[u32]) -> Value {
        let count = mask.len() as u32;
        let ty = Type::integer(self.ty.bits() / count).vector(count);
        if ty.element_bits() > 32 {
            return self.blend(sources, &narrowed(mask));
        }
        let immediate = |mask: &[u32]| {
            let is_second = |lane: u32| lane != ANY_LANE && lane as usize >= mask.len();
            mask.iter()
                .rfold(0, |bits, &lane| bits << 1 | u32::from(is_second(lane)))
        };
        let in_place = mapped(mask, |position, lane| lane / count * count + position);
        match ty.element() {
            _ if !has(self.builder, SSE41) => {}
            Type::I32 => return self.apply(BLENDPSrr, &sources, immediate(mask)),
            Type::I16 if let Some(block) = repeated(&in_place, mask.len() / 8) => {
                return self.apply(PBLENDWrr, &sources, immediate(&block));
            }
            _ => {}
        }
        let is_first = self
            .builder
            .vector_of(ty, |lane| -i64::from(mask[lane as usize] < count));
        let [first, second] = sources.map(|source| self.builder.bitcast(ty, source));
        let result = self.builder.select(is_first, first, second);
        self.builder.bitcast(self.ty, result)
    }
}
