//! Chooses instructions for a shuffle.
//!
//! The mask is first restated for the widest lanes that it keeps together, since SSE2 moves wide
//! lanes most freely. A mask that nothing here covers is left to be done lane by lane.

use super::{has, sized};
use rcc_codegen::legalize::Legalizer;
use rcc_codegen::legalize::is_wide_vector;
use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{ANY_LANE, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::features::{AVX, AVX2, SSE41, SSSE3};
use crate::instructions::*;

pub type Mask = SmallVec<[u32; 16]>;

/// By lane count: the instructions that interleave the low and the high halves of two registers.
const UNPACKS: [(usize, [MachineOpcode; 2]); 4] = [
    (2, [PUNPCKLQDQrr, PUNPCKHQDQrr]),
    (4, [UNPCKLPSrr, UNPCKHPSrr]),
    (8, [PUNPCKLWDrr, PUNPCKHWDrr]),
    (16, [PUNPCKLBWrr, PUNPCKHBWrr]),
];

/// Whether all lanes of `value` are known to be the same.
pub fn is_broadcast(legalizer: &Legalizer, value: Value) -> bool {
    let node = legalizer.node(value);
    let immediates: &[u32] = match node.ty.element_bits() {
        32 => &[0x00, 0x55, 0xaa, 0xff],
        64 => &[0x44, 0xee],
        _ => &[],
    };
    node.opcode == Opcode::Splat
        || node.opcode == Opcode::Native
            && node.detail == PSHUFDrr.0
            && immediates.contains(&node.data())
}

pub fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    (0..)
        .zip(mask)
        .all(|(position, &lane)| lane == ANY_LANE || lane == expected(position))
}

/// The same mask for lanes twice as wide, if it moves lanes in pairs.
fn widened(mask: &[u32]) -> Option<Mask> {
    let pair = |pair: &[u32]| match *pair {
        [ANY_LANE, ANY_LANE] => Some(ANY_LANE),
        _ => Some(pair[0].min(pair[1]) / 2)
            .filter(|wide| follows(pair, |position| 2 * wide + position)),
    };
    mask.chunks(2).map(pair).collect()
}

fn narrowed(mask: &[u32]) -> Mask {
    mask.iter()
        .flat_map(|&lane| {
            if lane == ANY_LANE {
                [ANY_LANE; 2]
            } else {
                [2 * lane, 2 * lane + 1]
            }
        })
        .collect()
}

/// The same mask for the `count` bytes of its lanes.
pub fn in_bytes(mask: &[u32], count: usize) -> Mask {
    if mask.len() == count {
        mask.into()
    } else {
        in_bytes(&narrowed(mask), count)
    }
}

/// The lanes that come from source 0 or 1, as a mask for it alone.
pub fn only_from(mask: &[u32], source: u32) -> Mask {
    let count = mask.len() as u32;
    mask.iter()
        .map(|&lane| {
            if lane / count == source {
                lane % count
            } else {
                ANY_LANE
            }
        })
        .collect()
}

/// Two bits for each of four lanes. A lane that does not matter repeats the first that does.
pub fn selector_byte(lanes: &[u32]) -> u32 {
    let filler = lanes
        .iter()
        .copied()
        .find(|&lane| lane != ANY_LANE)
        .unwrap_or(0);
    lanes.iter().rfold(0, |byte, &lane| {
        byte << 2 | if lane == ANY_LANE { filler } else { lane } & 3
    })
}

/// If the type is wide, a mask for 128 bits applies to each half.
pub struct Shuffle<'a, 'b> {
    pub legalizer: &'a mut Legalizer<'b>,
    pub ty: Type,
    /// The same value twice if the mask needs only one.
    pub sources: [Value; 2],
}

pub fn lower(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let mut mask = legalizer.shuffle_mask(&node);
    while let Some(wider) = widened(&mask).filter(|wider| wider.len() >= 2) {
        mask = wider;
    }
    let is_single = legalizer.is_undefined(node.words[1]);
    let mut shuffle = Shuffle {
        legalizer,
        ty: node.ty,
        sources: [node.words[0], node.words[usize::from(!is_single)]],
    };
    match is_single {
        _ if is_wide_vector(node.ty) => shuffle.lower_wide(&mask, is_single),
        true => shuffle.permute(shuffle.sources[0], &mask),
        false => shuffle.mix(&mask),
    }
}

impl Shuffle<'_, '_> {
    fn apply(&mut self, opcode: MachineOpcode, operands: &[Value], immediate: u32) -> Value {
        if opcode == PSHUFDrr && self.prefers_floats() {
            return self.apply(SHUFPSrr, &[operands[0]; 2], immediate);
        }
        self.legalizer
            .native(sized(opcode, self.ty), self.ty, operands, immediate)
    }

    /// Whether there are integer instructions of this width.
    fn has_integers(&self) -> bool {
        !is_wide_vector(self.ty) || has(self.legalizer, AVX2)
    }

    fn prefers_floats(&self) -> bool {
        !self.has_integers() || self.ty.is_float() && has(self.legalizer, AVX)
    }

    fn unpack(&mut self, mask: &[u32], sources: [Value; 2]) -> Option<Value> {
        let count = mask.len() as u32;
        let (_, opcodes) = UNPACKS.iter().find(|(lanes, _)| *lanes == mask.len())?;
        let orders: &[[u32; 2]] = if sources[0] == sources[1] {
            &[[0, 0]]
        } else {
            &[[0, 1], [1, 0]]
        };
        let mut choices = orders.iter().flat_map(|order| [(0, order), (1, order)]);
        let (half, order) = choices.find(|(half, order)| {
            follows(mask, |lane| {
                order[lane as usize % 2] * count + half * count / 2 + lane / 2
            })
        })?;
        let opcodes = if count == 2 && self.prefers_floats() {
            &[UNPCKLPDrr, UNPCKHPDrr]
        } else {
            opcodes
        };
        Some(self.apply(
            opcodes[half as usize],
            &order.map(|source| sources[source as usize]),
            0,
        ))
    }

    /// Lanes of one register.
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

    fn permute_by_table(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        has(self.legalizer, SSSE3).then(|| self.look_up(source, &in_bytes(mask, 16)))
    }

    /// Bytes that do not matter become zero.
    pub(super) fn look_up(&mut self, source: Value, bytes: &[u32]) -> Value {
        let entry = |position: u32| {
            Some(bytes[position as usize % bytes.len()]).filter(|&byte| byte != ANY_LANE)
        };
        let table = self
            .legalizer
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
            (half[place], words[position]) = (lane / 2, 2 * place as u32 + lane % 2);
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
    fn deinterleave(&mut self, mask: &[u32], sources: [Value; 2]) -> Option<Value> {
        let parity = (0..2).find(|parity| follows(mask, |lane| 2 * lane + parity))?;
        let count = mask.len() as u32;
        let legalizer = &mut *self.legalizer;
        let halves = sources.map(|source| {
            let pairs = legalizer.bitcast(Type::integer(256 / count).vector(count / 2), source);
            legalizer.with_constant(Opcode::LShr, pairs, parity * 128 / count)
        });
        let narrowed = legalizer.emit(Node::new(
            Opcode::Narrow,
            Type::integer(128 / count).vector(count),
            halves,
        ));
        Some(legalizer.bitcast(self.ty, narrowed))
    }

    /// Lanes of two registers.
    pub(super) fn mix(&mut self, mask: &[u32]) -> Option<Value> {
        let is_in_place =
            follows(&only_from(mask, 0), |lane| lane) && follows(&only_from(mask, 1), |lane| lane);
        if is_in_place && has(self.legalizer, SSE41) {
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
        self.legalizer.constant_of(self.sources[source as usize]) == Some(0)
    }

    /// A run of lanes from the end of the first source to the start of the second. Any lane of a
    /// zero will do.
    fn slide(&mut self, mask: &[u32]) -> Option<Value> {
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
            _ => has(self.legalizer, SSSE3).then(|| self.apply(PALIGNRrr, &[second, first], bytes)),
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
            .find(|it| alternates(it.0) && !has(self.legalizer, SSSE3))?;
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
                false if has(self.legalizer, SSSE3) => self.permute_by_table(source, &own),
                false => self.permute(source, &own),
            }
        });
        Some(match [first?, second?] {
            arranged if !has(self.legalizer, SSSE3) => self.blend(arranged, mask),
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
            16 if has(self.legalizer, SSE41) && (count == 8 || bits >> 8 == bits & 0xff) => {
                return self.apply(PBLENDWrr, &sources, bits & 0xff);
            }
            _ => {}
        }
        let ty = Type::integer(self.ty.bits() / count).vector(count);
        let is_first = self
            .legalizer
            .vector_of(ty, |lane| -i64::from(mask[lane as usize] < count));
        let [first, second] = sources.map(|source| self.legalizer.bitcast(ty, source));
        let result = self.legalizer.select(is_first, first, second);
        self.legalizer.bitcast(self.ty, result)
    }
}
