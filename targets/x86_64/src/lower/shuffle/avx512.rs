//! The shuffles that AVX-512 adds. With it, any mask of words or wider lanes is one instruction and
//! a table, and this file first looks for one that needs no table.

use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{ANY_LANE, Builder, Opcode, Type, Value};

use super::Shuffle;
use super::masks::{follows, in_bytes, narrowed, repeated, selector_byte, stays_in_blocks};
use crate::features::{AVX512BW, AVX512VBMI};
use crate::instructions::*;
use crate::lower::has;

/// By the logarithm of the lane's size in bytes, and then for 256 and 512 bits: the permutation of
/// one source by a table, and that of two.
#[rustfmt::skip]
const PERMUTATIONS: [[[MachineOpcode; 2]; 2]; 4] = [
    [[PERMBrr_Y, PERMT2Brr_Y], [PERMBrr_Z, PERMT2Brr_Z]],
    [[PERMWrr_Y, PERMT2Wrr_Y], [PERMWrr_Z, PERMT2Wrr_Z]],
    [[PERMDrr,   PERMT2Drr_Y], [PERMDrr_Z, PERMT2Drr_Z]],
    [[PERMQrr_Y, PERMT2Qrr_Y], [PERMQrr_Z, PERMT2Qrr_Z]],
];
const BROADCASTS: [MachineOpcode; 4] = [
    PBROADCASTBrr_Z,
    PBROADCASTWrr_Z,
    PBROADCASTDrr_Z,
    PBROADCASTQrr_Z,
];

/// The 128-bit blocks in a register of 512 bits.
const BLOCKS: usize = 4;

impl Shuffle<'_> {
    /// `mask` has the widest lanes that it keeps together.
    pub(super) fn lower_widest(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let count = mask.len() as u32;
        let lane_bytes = self.ty.bytes() / count;
        let is_joined = |&source: &Value| self.builder.node(source).opcode == Opcode::Concatenate;
        let has_no_upper_half = mask[mask.len() / 2..].iter().all(|&lane| lane == ANY_LANE);
        let reads_lower_halves = mask
            .iter()
            .all(|&lane| lane == ANY_LANE || lane % count < count / 2);
        if count == 2
            && (reads_lower_halves || self.sources.iter().all(is_joined) || has_no_upper_half)
            || has_no_upper_half && reads_lower_halves
            || lane_bytes < 4 && !has(self.builder, AVX512BW)
        {
            return None;
        }
        if count == 2 {
            return self.lower_widest(&narrowed(mask), is_single);
        }
        if lane_bytes <= 8 && follows(mask, |_| 0) {
            let first = self.builder.narrow_parts(self.sources[0])[0];
            return Some(self.builder.native(
                BROADCASTS[lane_bytes.ilog2() as usize],
                self.ty,
                &[first],
                0,
            ));
        }
        None.or_else(|| self.move_blocks(mask))
            .or_else(|| self.within_blocks(&repeated(mask, BLOCKS)?, is_single))
            .or_else(|| self.rotate(mask, is_single))
            .or_else(|| self.blend_by_predicate(mask))
            .or_else(|| self.look_up_within_blocks(mask, is_single))
            .or_else(|| self.permute_by_indices(mask, is_single))
    }

    /// The lower two blocks come from one source, and the upper two from one.
    fn move_blocks(&mut self, mask: &[u32]) -> Option<Value> {
        let source_of = |pair: &[u32]| {
            let source = pair[0].min(pair[1]) / BLOCKS as u32 % 2;
            let agrees = |&lane: &u32| lane == ANY_LANE || lane / BLOCKS as u32 == source;
            pair.iter()
                .all(agrees)
                .then_some(self.sources[source as usize])
        };
        if mask.len() != BLOCKS {
            return None;
        }
        let sources = [source_of(&mask[..2])?, source_of(&mask[2..])?];
        Some(
            self.builder
                .native(SHUFI64X2rr_Z, self.ty, &sources, selector_byte(mask)),
        )
    }

    /// `mask` is for one block, and every block follows it.
    fn within_blocks(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        if mask.len() > 1
            && let Some(result) = self.unpack(mask)
        {
            return Some(result);
        }
        let doublewords = match mask.len() {
            2 => narrowed(mask),
            4 => mask.into(),
            1 => return None,
            _ => return self.slide(mask),
        };
        if is_single {
            return Some(self.apply(PSHUFDrr, &[self.sources[0]], selector_byte(&doublewords)));
        }
        let is_from = |pair: &[u32], source| {
            pair.iter()
                .all(|&lane| lane == ANY_LANE || lane / 4 == source)
        };
        let first = (0..2).find(|&first| {
            is_from(&doublewords[..2], first) && is_from(&doublewords[2..], 1 - first)
        })?;
        let sources = [first, 1 - first].map(|source| self.sources[source as usize]);
        Some(self.apply(SHUFPSrr, &sources, selector_byte(&doublewords)))
    }

    /// Consecutive lanes of the two sources, laid end to end.
    fn rotate(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let count = mask.len() as u32;
        let period = if is_single { count } else { 2 * count };
        let (position, &lane) = (0..).zip(mask).find(|(_, lane)| **lane != ANY_LANE)?;
        let start = (lane + period - position) % period;
        if count > 16 || !follows(mask, |lane| (start + lane) % period) {
            return None;
        }
        let [low, high] = [0, 1].map(|half| self.sources[(start / count + half) as usize % 2]);
        let doublewords = start % count * (16 / count);
        Some(
            self.builder
                .native(ALIGNDrr_Z, self.ty, &[high, low], doublewords),
        )
    }

    /// Every lane stays in its place.
    fn blend_by_predicate(&mut self, mask: &[u32]) -> Option<Value> {
        if mask.len() == BLOCKS {
            return self.blend_by_predicate(&narrowed(mask));
        }
        let count = mask.len() as u32;
        let stays = |(position, &lane)| lane == ANY_LANE || lane % count == position;
        if !(0..).zip(mask).all(stays) {
            return None;
        }
        let ty = Type::integer(self.ty.bits() / count).vector(count);
        let [first, second] = self.sources.map(|source| self.builder.bitcast(ty, source));
        let is_first = |lane: u32| -i64::from(mask[lane as usize] < count);
        let choice = self.builder.vector_of(ty.with_element(Type::I1), is_first);
        let blended = self.builder.select(choice, first, second);
        Some(self.builder.bitcast(self.ty, blended))
    }

    fn look_up_within_blocks(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let applies = is_single && mask.len() > 16 && stays_in_blocks(mask, BLOCKS);
        applies.then(|| self.look_up(self.sources[0], &in_bytes(mask, 64)))
    }

    /// Any mask of 256 or 512 bits, if the features have a permutation for its lanes.
    pub(super) fn permute_by_indices(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let lane_bytes = self.ty.bytes() / mask.len() as u32;
        if lane_bytes > 8 {
            return self.permute_by_indices(&narrowed(mask), is_single);
        }
        let ty = Type::integer(8 * lane_bytes).vector(mask.len() as u32);
        if !self.builder.actions().has_predicates(ty)
            || lane_bytes == 1 && !has(self.builder, AVX512VBMI)
        {
            return None;
        }
        let index = |lane: u32| Some(mask[lane as usize]).filter(|&it| it != ANY_LANE);
        let table = self
            .builder
            .vector_of(ty, |lane| index(lane).unwrap_or(0).into());
        let [of_one, of_two] =
            PERMUTATIONS[lane_bytes.ilog2() as usize][usize::from(self.ty.bits() == 512)];
        let [first, second] = self.sources;
        Some(match is_single {
            true => self.builder.native(of_one, self.ty, &[table, first], 0),
            false => self
                .builder
                .native(of_two, self.ty, &[first, table, second], 0),
        })
    }
}
