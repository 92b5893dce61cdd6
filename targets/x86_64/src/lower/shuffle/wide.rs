//! Chooses instructions for a shuffle of 256 bits, where most of them work within each half.

use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{ANY_LANE, Builder, Mask, Type, Value};

use super::Shuffle;
use super::masks::*;
use crate::features::AVX2;
use crate::instructions::*;
use crate::lower::has;

/// By the logarithm of the lane's size in bytes.
const BROADCASTS: [MachineOpcode; 4] = [
    PBROADCASTBrr_Y,
    PBROADCASTWrr_Y,
    PBROADCASTDrr_Y,
    PBROADCASTQrr_Y,
];

fn stays_in_halves(mask: &[u32]) -> bool {
    stays_in_blocks(mask, 2)
}

impl Shuffle<'_> {
    pub(super) fn lower_wide(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        match mask.len() {
            9.. if !has(self.builder, AVX2) => None,
            _ if is_blend(mask) => Some(self.blend(self.sources, mask)),
            2 => Some(self.move_halves(mask)),
            _ if let Some(narrow) = repeated(mask, 2) => {
                let ways = [
                    self.shuffled_in_blocks(self.sources, &narrow),
                    self.mix_quadwords(mask),
                ];
                self.cheapest(ways)
            }
            _ if is_single && let Some(result) = self.permute_at_once(mask) => Some(result),
            _ if stays_in_halves(mask) => self
                .mix_quadwords(mask)
                .or_else(|| self.mix_separately(mask)),
            _ => self.cross_halves(mask, is_single),
        }
    }

    fn move_halves(&mut self, mask: &[u32]) -> Value {
        let [low, high] = [mask[0], mask[1]].map(|half| if half == ANY_LANE { 0 } else { half });
        if high % 2 == 1 || low % 2 == 1 {
            return self.builder.native(
                PERM2F128rr,
                self.ty,
                &self.sources.clone(),
                low | high << 4,
            );
        }
        let halves =
            [low, high].map(|half| self.builder.narrow_parts(self.sources[half as usize / 2])[0]);
        self.builder.join_narrow(self.ty, &halves)
    }

    /// The instructions that take any lane of one source, or any lane of the same half.
    fn permute_at_once(&mut self, mask: &[u32]) -> Option<Value> {
        let source = self.sources[0];
        let (is_float, has_avx2) = (self.ty.is_float(), has(self.builder, AVX2));
        let (opcode, immediate) = match mask.len() {
            count if has_avx2 && follows(mask, |_| 0) => {
                (BROADCASTS[(32 / count).ilog2() as usize], 0)
            }
            4 if stays_in_halves(mask) => (PERMILPDri_Y, selector_bits(mask)),
            4 if has_avx2 => (
                if is_float { PERMPDrr } else { PERMQrr },
                selector_byte(mask),
            ),
            8 => return self.permute_doublewords(source, mask),
            16 | 32 if stays_in_halves(mask) => {
                return Some(self.look_up(source, &in_bytes(mask, 32)));
            }
            _ => return None,
        };
        Some(self.builder.native(opcode, self.ty, &[source], immediate))
    }

    fn permute_doublewords(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let table = self
            .builder
            .vector_of(Type::V8I32, |lane| (mask[lane as usize] & 7).into());
        let (opcode, operands) = match self.ty.is_float() {
            _ if stays_in_halves(mask) => (PERMILPSrr_Y, [source, table]),
            _ if !has(self.builder, AVX2) => return None,
            true => (PERMPSrr, [table, source]),
            false => (PERMDrr, [table, source]),
        };
        Some(self.builder.native(opcode, self.ty, &operands, 0))
    }

    /// `shufpd` takes its lanes from each source in turn, and leaves them in their halves.
    fn mix_quadwords(&mut self, mask: &[u32]) -> Option<Value> {
        let order =
            |first: u32| defined(mask).all(|(position, lane)| lane / 4 == (position + first) % 2);
        let first = (0..2).find(|&first| mask.len() == 4 && order(first))? as usize;
        let operands = [self.sources[first], self.sources[1 - first]];
        Some(
            self.builder
                .native(SHUFPDrr_Y, self.ty, &operands, selector_bits(mask)),
        )
    }

    /// Permutes each source and blends them, or does so in the other order.
    fn mix_separately(&mut self, mask: &[u32]) -> Option<Value> {
        let blend_first = blend_for(mask).and_then(|blend| {
            let combine = |this: &mut Self, blend: &[u32]| this.shuffled(this.sources, blend);
            let permute = |this: &mut Self, source, mask: &[u32]| this.shuffled([source; 2], mask);
            self.combine_and_permute(&blend, mask, combine, permute)
        });
        let count = mask.len() as u32;
        let own = [0, 1].map(|index| (self.sources[index as usize], only_from(mask, index)));
        let [first, second] = own
            .each_ref()
            .map(|(source, mask)| self.shuffled([*source; 2], mask));
        let blend = widest(&mapped(mask, |position, lane| {
            lane / count * count + position
        }));
        let blend_last = first
            .zip(second)
            .map(|both| self.blend(both.into(), &blend));
        let joined = (count > 8 && stays_in_halves(mask)).then(|| {
            let [first, second] =
                own.map(|(source, mask)| self.look_up(source, &in_bytes(&mask, 32)));
            match self.is_zero(1) {
                true => first,
                false => self.apply(ORPSrr, &[first, second], 0),
            }
        });
        self.cheapest([blend_first, joined, blend_last])
    }

    fn cross_halves(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let count = mask.len() as u32;
        let mut ways = vec![
            self.permute_by_indices(mask, is_single),
            self.gather_halves(mask, false),
        ];
        // Runs are halves, quadwords or doublewords, and must be wider than the mask's lanes unless
        // they are then taken from one source.
        let runs = [2, 4, 8]
            .into_iter()
            .filter(|&runs| runs < count || runs == count && !is_single);
        for run in runs.map(|runs| count / runs) {
            if let Some([lanes, runs]) = arrange_then_scatter(mask, run) {
                let arranged = self.shuffled(self.sources, &lanes);
                ways.push(arranged.and_then(|it| self.shuffled([it; 2], &runs)));
            }
            if is_single && let Some([runs, lanes]) = gather_then_arrange(mask, run) {
                let gathered = self.shuffled(self.sources, &runs);
                ways.push(gathered.and_then(|it| self.shuffled([it; 2], &lanes)));
            }
        }
        if count > 4 || !is_single {
            ways.insert(0, self.interleave(mask));
        }
        if !is_single {
            ways.extend([self.gather_halves(mask, true), self.mix_separately(mask)]);
        }
        self.cheapest(ways)
    }

    /// Makes two registers that have each needed half of the sources in the half that needs it.
    /// Where there is a choice, the halves are sorted by their source, or else by whether they move.
    fn gather_halves(&mut self, mask: &[u32], sorts_by_source: bool) -> Option<Value> {
        let count = mask.len() as u32;
        let half = count / 2;
        let mut needed = [[ANY_LANE; 2]; 2];
        let mut lanes = Mask::from_elem(ANY_LANE, mask.len());
        for (position, lane) in defined(mask) {
            let side = position / half;
            let home = if sorts_by_source {
                lane >= count
            } else {
                lane / half % 2 != side
            };
            let register = find_room(&mut needed[side as usize], lane / half, home.into())?;
            lanes[position as usize] = register * count + side * half + lane % half;
        }
        let [first, second] =
            [0, 1].map(|it| self.shuffled(self.sources, &[needed[0][it], needed[1][it]]));
        self.shuffled([first?, second?], &lanes)
    }

    /// Alternate lanes from one half of each source. The other halves usually follow, and share the
    /// unpacking.
    fn interleave(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let second = if self.sources[0] == self.sources[1] {
            0
        } else {
            count
        };
        let half = (0..2)
            .find(|half| follows(mask, |lane| half * count / 2 + lane / 2 + lane % 2 * second))?;
        let unpacked = |start| {
            (0..count / 2)
                .map(|lane| start + lane / 2 + lane % 2 * count / 2)
                .collect::<Mask>()
        };
        if second == 0 {
            let spread = self.shuffled(self.sources, &[0, 2, 1, 3])?;
            return self.shuffled_in_blocks([spread; 2], &unpacked(half * count / 4));
        }
        let [low, high] =
            [0, count / 4].map(|start| self.shuffled_in_blocks(self.sources, &unpacked(start)));
        self.shuffled([low?, high?], &[half, 2 + half])
    }
}

/// A bit for each of four quadwords, which tells the two of a half apart.
fn selector_bits(mask: &[u32]) -> u32 {
    mask.iter().rfold(0, |bits, lane| bits << 1 | lane & 1)
}
