//! Chooses instructions for shuffles: one permutation if any fits, at any lane size, and otherwise
//! table lookups.

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{ANY_LANE, Builder, Mask, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use super::lane_size;
use crate::instructions::*;

/// From a result lane and the lane count to the lane of both sources that it takes.
type Rule = fn(u32, u32) -> u32;

/// Each rule has an instruction for each lane size.
const PERMUTATIONS: [(Rule, [MachineOpcode; 4]); 6] = [
    (
        |lane, count| lane / 2 + lane % 2 * count,
        [ZIP1_16B, ZIP1_8H, ZIP1_4S, ZIP1_2D],
    ),
    (
        |lane, count| lane / 2 + lane % 2 * count + count / 2,
        [ZIP2_16B, ZIP2_8H, ZIP2_4S, ZIP2_2D],
    ),
    (|lane, _| 2 * lane, [UZP1_16B, UZP1_8H, UZP1_4S, UZP1_2D]),
    (
        |lane, _| 2 * lane + 1,
        [UZP2_16B, UZP2_8H, UZP2_4S, UZP2_2D],
    ),
    (
        |lane, count| (lane & !1) + lane % 2 * count,
        [TRN1_16B, TRN1_8H, TRN1_4S, TRN1_2D],
    ),
    (
        |lane, count| (lane | 1) + lane % 2 * count,
        [TRN2_16B, TRN2_8H, TRN2_4S, TRN2_2D],
    ),
];

/// By lane size: what is flipped in each lane's index, and the instruction that does so.
const REVERSALS: [&[(u32, MachineOpcode)]; 4] = [
    &[(7, REV64_16B), (3, REV32_16B), (1, REV16_16B)],
    &[(3, REV64_8H), (1, REV32_8H)],
    &[(1, REV64_4S)],
    &[],
];

const DUPLICATIONS: [MachineOpcode; 4] = [DUP_16Bl, DUP_8Hl, DUP_4Sl, DUP_2Dl];

/// An index that makes `tbl` give zero and `tbx` keep its lane.
const OUTSIDE_TABLE: i64 = -1;

/// More insertions than this cost more than a table lookup.
const MOST_INSERTIONS: usize = 2;

struct Shuffle {
    ty: Type,
    /// The same value twice if there is only one.
    sources: [Value; 2],
    mask: Mask,
    /// The logarithm of the bytes in a lane.
    size: usize,
}

pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [first, second] = node.operands();
    let sources = [
        first,
        if builder.is_undefined(second) {
            first
        } else {
            second
        },
    ];
    let original = Shuffle {
        ty: node.ty,
        sources,
        mask: builder.shuffle_mask(&node),
        size: lane_size(node.ty),
    };
    let views: SmallVec<[Shuffle; 4]> =
        std::iter::successors(Some(original), Shuffle::with_wider_lanes).collect();
    if let Some(splat) = views[0].by_splatting(builder) {
        return splat;
    }
    let widest = views.last().expect("there is the original");
    let found = views.iter().find_map(|view| view.in_one_step(builder));
    found
        .or_else(|| widest.by_reversing(builder))
        .or_else(|| widest.by_inserting(builder))
        .unwrap_or_else(|| widest.by_table(builder))
}

impl Shuffle {
    fn count(&self) -> u32 {
        self.mask.len() as u32
    }

    fn with_wider_lanes(&self) -> Option<Self> {
        let join = |pair: &[u32]| match *pair {
            [ANY_LANE, ANY_LANE] => Some(ANY_LANE),
            [ANY_LANE, high] => (high % 2 == 1).then_some(high / 2),
            [low, high] => {
                (low % 2 == 0 && (high == low + 1 || high == ANY_LANE)).then_some(low / 2)
            }
            _ => None,
        };
        let mask = self
            .mask
            .chunks(2)
            .map(join)
            .collect::<Option<Mask>>()
            .filter(|_| self.size < 3)?;
        Some(Self {
            mask,
            size: self.size + 1,
            ..*self
        })
    }

    /// The lanes in which the mask differs from `rule`.
    fn misses(&self, rule: impl Fn(u32) -> u32) -> impl Iterator<Item = u32> {
        let distinct = if self.sources[0] == self.sources[1] {
            self.count()
        } else {
            2 * self.count()
        };
        (0..self.count()).filter(move |&lane| {
            ![ANY_LANE, rule(lane) % distinct].contains(&self.mask[lane as usize])
        })
    }

    fn follows(&self, rule: impl Fn(u32) -> u32) -> bool {
        self.misses(rule).next().is_none()
    }

    /// Stays in generic operations, which patterns can fold into a multiplication.
    fn by_splatting(&self, builder: &mut dyn LegalBuilder) -> Option<Value> {
        let &leading = self.mask.iter().find(|&&lane| lane != ANY_LANE)?;
        (self.ty.is_float() && self.follows(|_| leading)).then(|| {
            let scalar = builder.lane(self.sources[0], leading);
            builder.unary(Opcode::Splat, self.ty, scalar)
        })
    }

    fn in_one_step(&self, builder: &mut dyn LegalBuilder) -> Option<Value> {
        let count = self.count();
        let [first, second] = self.sources;
        let (position, &leading) = (0..).zip(&self.mask).find(|&(_, &lane)| lane != ANY_LANE)?;
        let mut native = |opcode, operands: &[Value], immediate| {
            Some(builder.native(opcode, self.ty, operands, immediate))
        };
        if self.follows(|_| leading) {
            return native(DUPLICATIONS[self.size], &[first], leading);
        }
        if let Some(&(_, opcode)) = REVERSALS[self.size]
            .iter()
            .find(|(flipped, _)| self.follows(|lane| lane ^ flipped))
        {
            return native(opcode, &[first], 0);
        }
        for (swap, operands) in [(0, [first, second]), (count, [second, first])] {
            if let Some((_, opcodes)) = PERMUTATIONS
                .iter()
                .find(|(rule, _)| self.follows(|lane| rule(lane, count) ^ swap))
            {
                return native(opcodes[self.size], &operands, 0);
            }
            let start = (leading + count - position) % count;
            if self.follows(|lane| (start + lane) ^ swap) {
                return native(EXT, &operands, start << self.size);
            }
        }
        None
    }

    fn by_reversing(&self, builder: &mut dyn LegalBuilder) -> Option<Value> {
        let &(_, opcode) = REVERSALS[self.size]
            .first()
            .filter(|_| self.follows(|lane| self.count() - 1 - lane))?;
        let halves = builder.native(opcode, self.ty, &self.sources[..1], 0);
        Some(builder.native(EXT, self.ty, &[halves, halves], 8))
    }

    /// Starts from the source that has most lanes in place already, if few are not.
    fn by_inserting(&self, builder: &mut dyn LegalBuilder) -> Option<Value> {
        let count = self.count();
        let misses = |source: usize| self.misses(move |lane| lane + source as u32 * count);
        let kept = usize::from(misses(1).count() < misses(0).count());
        if misses(kept).count() > MOST_INSERTIONS {
            return None;
        }
        let ty = Type::integer(8 << self.size).vector(count);
        let scalar = Type::integer(ty.element_bits().max(32));
        let sources = self.sources.map(|source| builder.bitcast(ty, source));
        let result = misses(kept).fold(sources[kept], |result, lane| {
            let from = self.mask[lane as usize];
            let moved = builder.lane_as(scalar, sources[(from / count) as usize], from % count);
            builder.with_lane(result, lane, moved)
        });
        Some(builder.bitcast(self.ty, result))
    }

    fn by_table(&self, builder: &mut dyn LegalBuilder) -> Value {
        let lane_bytes = 1 << self.size;
        let indices = |builder: &mut dyn LegalBuilder, source: u32| {
            builder.vector_of(Type::V16I8, |byte| {
                match self.mask[byte as usize >> self.size] {
                    lane if lane / self.count() == source => {
                        (lane % self.count() * lane_bytes + byte % lane_bytes).into()
                    }
                    _ => OUTSIDE_TABLE,
                }
            })
        };
        let [first, second] = self.sources;
        let is_in_place = (0..)
            .zip(&self.mask)
            .all(|(position, &lane)| lane == position || lane >= self.count());
        let mut partial = first;
        if !is_in_place {
            let from_first = indices(builder, 0);
            partial = builder.native(TBL, self.ty, &[first, from_first], 0);
        }
        if first == second {
            return partial;
        }
        let from_second = indices(builder, 1);
        builder.native(TBX, self.ty, &[partial, second, from_second], 0)
    }
}
