//! Chooses instructions for a shuffle.
//!
//! The mask is first restated for the widest lanes that it keeps together, since SSE2 moves wide lanes most freely.
//! A mask that nothing here covers is left to be done lane by lane.

use rcc_codegen::legalize::Legalizer;
use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{ANY_LANE, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::features::SSSE3;
use crate::instructions::*;

type Mask = SmallVec<[u32; 16]>;

/// By lane count: the instructions that interleave the low and the high halves of two registers.
const UNPACKS: [(usize, [MachineOpcode; 2]); 4] = [
    (2, [PUNPCKLQDQrr, PUNPCKHQDQrr]),
    (4, [UNPCKLPSrr, UNPCKHPSrr]),
    (8, [PUNPCKLWDrr, PUNPCKHWDrr]),
    (16, [PUNPCKLBWrr, PUNPCKHBWrr]),
];

/// Whether `value` has the same 32 bits in each doubleword, or the same 64 in each quadword, as its lanes need.
pub fn is_broadcast(legalizer: &Legalizer, value: Value) -> bool {
    let node = legalizer.node(value);
    let immediates: &[u32] = match node.ty.element_bits() {
        32 => &[0x00, 0x55, 0xaa, 0xff],
        64 => &[0x44, 0xee],
        _ => &[],
    };
    node.opcode == Opcode::Native && node.detail == PSHUFDrr.0 && immediates.contains(&node.data())
}

fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    (0..).zip(mask).all(|(position, &lane)| lane == ANY_LANE || lane == expected(position))
}

/// The same mask for lanes twice as wide, if it moves lanes in pairs.
fn widened(mask: &[u32]) -> Option<Mask> {
    let pair = |pair: &[u32]| match *pair {
        [ANY_LANE, ANY_LANE] => Some(ANY_LANE),
        _ => Some(pair[0].min(pair[1]) / 2).filter(|wide| follows(pair, |position| 2 * wide + position)),
    };
    mask.chunks(2).map(pair).collect()
}

fn narrowed(mask: &[u32]) -> Mask {
    mask.iter().flat_map(|&lane| if lane == ANY_LANE { [ANY_LANE; 2] } else { [2 * lane, 2 * lane + 1] }).collect()
}

/// Two bits for each of four lanes. A lane that does not matter repeats the first that does.
fn selector_byte(lanes: &[u32]) -> u32 {
    let filler = lanes.iter().copied().find(|&lane| lane != ANY_LANE).unwrap_or(0);
    lanes.iter().rfold(0, |byte, &lane| byte << 2 | if lane == ANY_LANE { filler } else { lane } & 3)
}

struct Shuffle<'a, 'b> {
    legalizer: &'a mut Legalizer<'b>,
    ty: Type,
    /// The same value twice if the mask needs only one.
    sources: [Value; 2],
}

pub fn lower(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let mut mask = legalizer.shuffle_mask(&node);
    while let Some(wider) = widened(&mask).filter(|wider| wider.len() >= 2) {
        mask = wider;
    }
    let is_single = legalizer.is_undefined(node.words[1]);
    let mut shuffle = Shuffle { legalizer, ty: node.ty, sources: [node.words[0], node.words[usize::from(!is_single)]] };
    if is_single { shuffle.permute(shuffle.sources[0], &mask) } else { shuffle.mix(&mask) }
}

impl Shuffle<'_, '_> {
    fn apply(&mut self, opcode: MachineOpcode, operands: &[Value], immediate: u32) -> Value {
        self.legalizer.native(opcode, self.ty, operands, immediate)
    }

    fn unpack(&mut self, mask: &[u32], sources: [Value; 2]) -> Option<Value> {
        let count = mask.len() as u32;
        let (_, opcodes) = UNPACKS.iter().find(|(lanes, _)| *lanes == mask.len())?;
        let orders: &[[u32; 2]] = if sources[0] == sources[1] { &[[0, 0]] } else { &[[0, 1], [1, 0]] };
        let mut choices = orders.iter().flat_map(|order| [(0, order), (1, order)]);
        let (half, order) = choices.find(|(half, order)| {
            follows(mask, |lane| order[lane as usize % 2] * count + half * count / 2 + lane / 2)
        })?;
        Some(self.apply(opcodes[half as usize], &order.map(|source| sources[source as usize]), 0))
    }

    /// Lanes of one register.
    fn permute(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        match mask.len() {
            _ if follows(mask, |lane| lane) => Some(source),
            2 => self.permute(source, &narrowed(mask)),
            4 => Some(self.apply(PSHUFDrr, &[source], selector_byte(mask))),
            _ => None
                .or_else(|| self.unpack(mask, [source; 2]))
                .or_else(|| self.shift(source, mask))
                .or_else(|| self.permute_by_table(source, mask))
                .or_else(|| {
                    if mask.len() == 8 { self.permute_words(source, mask) } else { self.permute_bytes(source, mask) }
                })
                .or_else(|| self.deinterleave(mask, [source; 2])),
        }
    }

    fn shift(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let (position, &lane) = (0_u32..).zip(mask).find(|(_, lane)| **lane != ANY_LANE)?;
        let opcode = if lane > position { PSRLDQ } else { PSLLDQ };
        let moves_all_alike = follows(mask, |other| (other + lane).wrapping_sub(position));
        moves_all_alike.then(|| self.apply(opcode, &[source], lane.abs_diff(position) * 16 / mask.len() as u32))
    }

    fn permute_by_table(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        (self.legalizer.context.target.features() & SSSE3 != 0).then(|| {
            let bytes = if mask.len() == 8 { narrowed(mask) } else { mask.into() };
            let table = self.legalizer.vector_of(Type::V16I8, |lane| bytes[lane as usize].into());
            self.apply(PSHUFBrr, &[source, table], 0)
        })
    }

    /// Brings the doublewords that each half needs into that half, then arranges the words within the halves.
    fn permute_words(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let (mut doublewords, mut words) = ([ANY_LANE; 4], [ANY_LANE; 8]);
        for (position, &lane) in mask.iter().enumerate().filter(|(_, lane)| **lane != ANY_LANE) {
            let half = &mut doublewords[position / 4 * 2..][..2];
            let home = (lane / 2 % 2) as usize;
            let free = [home, 1 - home].into_iter().find(|&place| half[place] == ANY_LANE);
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

    /// Covers masks that repeat each byte of one half, and those that move words and swap the bytes in each.
    fn permute_bytes(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let swapped: Mask = mask.iter().map(|&lane| if lane == ANY_LANE { lane } else { lane ^ 1 }).collect();
        if let Some(words) = widened(&swapped) {
            let (low, high) = (self.apply(PSRLWri, &[source], 8), self.apply(PSLLWri, &[source], 8));
            let exchanged = self.apply(ORPSrr, &[low, high], 0);
            return self.permute(exchanged, &words);
        }
        let half = mask.iter().min()? / 8;
        let doubled =
            |(position, &lane): (u32, &u32)| if lane == ANY_LANE { lane } else { 2 * (lane - 8 * half) + position % 2 };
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
        let (count, legalizer) = (mask.len() as u32, &mut *self.legalizer);
        let halves = sources.map(|source| {
            let pairs = legalizer.bitcast(Type::integer(256 / count).vector(count / 2), source);
            legalizer.with_constant(Opcode::LShr, pairs, parity * 128 / count)
        });
        let narrowed = legalizer.emit(Node::new(Opcode::Narrow, Type::integer(128 / count).vector(count), halves));
        Some(legalizer.bitcast(self.ty, narrowed))
    }

    /// Lanes of two registers.
    fn mix(&mut self, mask: &[u32]) -> Option<Value> {
        self.unpack(mask, self.sources).or_else(|| match mask.len() {
            2 => Some(self.mix_doublewords(&narrowed(mask))),
            4 => Some(self.mix_doublewords(mask)),
            _ => self.deinterleave(mask, self.sources).or_else(|| self.blend(mask)),
        })
    }

    /// `shufps` takes each half of its result from one register, so a half that needs both is gathered first.
    fn mix_doublewords(&mut self, mask: &[u32]) -> Value {
        let [first, second] = self.sources;
        if follows(mask, |lane| if lane == 0 { 0 } else { 4 + lane }) {
            return self.apply(MOVSSrr, &[second, first], 0);
        }
        let mut lanes: Mask = mask.into();
        let halves = [0, 2].map(|start| {
            let (low, high) = (mask[start], mask[start + 1]);
            let source = |lane: u32| if lane < 4 { first } else { second };
            if low == ANY_LANE || high == ANY_LANE || low / 4 == high / 4 {
                return source(low.min(high));
            }
            lanes[start..start + 2].copy_from_slice(&[0, 2]);
            self.apply(SHUFPSrr, &[source(low), source(high)], selector_byte(&[low, low, high, high]))
        });
        self.apply(SHUFPSrr, &halves, selector_byte(&lanes))
    }

    /// Arranges each source on its own, and keeps each lane from the one that has it.
    fn blend(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let mut arranged = self.sources;
        for (index, source) in (0..).zip(&mut arranged) {
            let own: Mask =
                mask.iter().map(|&lane| if lane / count == index { lane % count } else { ANY_LANE }).collect();
            *source = self.permute(*source, &own)?;
        }
        let ty = Type::integer(128 / count).vector(count);
        let is_first = self.legalizer.vector_of(ty, |lane| -i64::from(mask[lane as usize] < count));
        let [first, second] = arranged.map(|source| self.legalizer.bitcast(ty, source));
        let result = self.legalizer.select(is_first, first, second);
        Some(self.legalizer.bitcast(self.ty, result))
    }
}
