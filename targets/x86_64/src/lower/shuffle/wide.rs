//! Chooses instructions for a shuffle of 256 bits, where most of them work within each half.
//!
//! A mask that nothing here covers is left to be done by halves.

use rcc_ir::{ANY_LANE, Builder, Mask, Opcode, Type, Value};

use super::Shuffle;
use super::masks::{follows, in_bytes, only_from, repeated, selector_byte, stays_in_blocks};
use crate::features::AVX2;
use crate::instructions::*;
use crate::lower::has;

fn stays_in_halves(mask: &[u32]) -> bool {
    stays_in_blocks(mask, 2)
}

impl Shuffle<'_> {
    /// `mask` has the widest lanes that it keeps together.
    pub(super) fn lower_wide(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        let count = mask.len() as u32;
        let is_joined = |source: &Value| self.builder.node(*source).opcode == Opcode::Concatenate;
        let are_joined = self.sources.iter().all(is_joined);
        if !is_single
            && (count <= 8 || has(self.builder, AVX2))
            && mask
                .iter()
                .zip(0..)
                .all(|(&lane, position)| lane == ANY_LANE || lane % count == position)
            && !are_joined
        {
            return Some(self.blend(self.sources, mask));
        }
        match count {
            2 if are_joined
                || mask[1].is_multiple_of(2) && mask[0].is_multiple_of(2)
                || mask[1] == ANY_LANE =>
            {
                None
            }
            2 => Some(self.builder.native(
                PERM2F128rr,
                self.ty,
                &self.sources,
                mask[0] & 3 | (mask[1] & 3) << 4,
            )),
            _ if count > 8 && !has(self.builder, AVX2) => None,
            _ if is_single => self.permute_wide(self.sources[0], mask),
            _ if let Some(narrow) = repeated(mask, 2) => self.mix(&narrow),
            _ if !are_joined
                && !stays_in_halves(mask)
                && let Some(result) = self.permute_by_indices(mask, false) =>
            {
                Some(result)
            }
            _ if !are_joined && let Some(result) = self.interleave(mask) => Some(result),
            8 if has(self.builder, AVX2)
                && (0..2).any(|parity| follows(mask, |lane| 2 * lane + parity)) =>
            {
                let parity = mask.iter().min()? % 2;
                let gathered = self.mix(&[0, 2, 4, 6].map(|lane| lane + parity))?;
                self.permute_wide(gathered, &[0, 2, 1, 3])
            }
            _ if are_joined
                || !stays_in_halves(mask) && (count > 8 || !has(self.builder, AVX2)) =>
            {
                None
            }
            _ => {
                let first = self.permute_wide(self.sources[0], &only_from(mask, 0))?;
                let second = self.permute_wide(self.sources[1], &only_from(mask, 1))?;
                Some(self.blend([first, second], mask))
            }
        }
    }

    /// Alternate lanes from one half of each source. The other halves usually follow, and share the
    /// unpacking.
    fn interleave(&mut self, mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        let half = (0..2)
            .find(|half| follows(mask, |lane| half * count / 2 + lane / 2 + lane % 2 * count))?;
        let unpacked = |start| {
            (0..count / 2)
                .map(|lane| start + lane / 2 + lane % 2 * count / 2)
                .collect::<Mask>()
        };
        let both = [self.mix(&unpacked(0))?, self.mix(&unpacked(count / 4))?];
        Some(
            self.builder
                .native(PERM2F128rr, self.ty, &both, 0x20 + 0x11 * half),
        )
    }

    fn permute_wide(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        let is_float = self.ty.is_float();
        let has_avx2 = has(self.builder, AVX2);
        let (opcode, immediate) = match mask.len() {
            _ if follows(mask, |lane| lane) => return Some(source),
            _ if let Some(narrow) = repeated(mask, 2) => return self.permute(source, &narrow),
            count if has_avx2 && follows(mask, |_| 0) => (
                [
                    PBROADCASTQrr_Y,
                    PBROADCASTDrr_Y,
                    PBROADCASTWrr_Y,
                    PBROADCASTBrr_Y,
                ][count.ilog2() as usize - 2],
                0,
            ),
            4 if stays_in_halves(mask) => (
                PERMILPDri_Y,
                mask.iter().rfold(0, |bits, lane| bits << 1 | lane & 1),
            ),
            4 if has_avx2 => (
                if is_float { PERMPDrr } else { PERMQrr },
                selector_byte(mask),
            ),
            4 => return None,
            8 => return self.permute_doublewords(source, mask),
            _ if stays_in_halves(mask) => return Some(self.look_up(source, &in_bytes(mask, 32))),
            _ if self.sources == [source; 2] => return self.permute_by_indices(mask, true),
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
}
