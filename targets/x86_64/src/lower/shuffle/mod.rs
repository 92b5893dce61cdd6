//! Chooses instructions for a shuffle.
//!
//! The mask is first restated for the widest lanes that it keeps together, since SSE2 moves wide
//! lanes most freely. If no single instruction does it, `search` chooses among several ways.

mod avx512;
mod masks;
mod mix;
mod permute;
mod search;
mod wide;

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::{LegalBuilder, is_wide_vector};
use rcc_ir::{Builder, Node, Type, Value};

use self::masks::{defined, follows, mapped, stays_in_blocks, widest};
use super::{has, sized};
use crate::features::{AVX, AVX2};
use crate::instructions::*;

/// By lane count: the instructions that interleave the low and the high halves of two registers.
const UNPACKS: [(usize, [MachineOpcode; 2]); 4] = [
    (2, [PUNPCKLQDQrr, PUNPCKHQDQrr]),
    (4, [UNPCKLPSrr, UNPCKHPSrr]),
    (8, [PUNPCKLWDrr, PUNPCKHWDrr]),
    (16, [PUNPCKLBWrr, PUNPCKHBWrr]),
];

/// If the type is wide, a mask for 128 bits applies to each block of that size.
struct Shuffle<'a> {
    builder: &'a mut dyn LegalBuilder,
    ty: Type,
    /// The same value twice if the mask needs only one.
    sources: [Value; 2],
}

pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let mask = builder.shuffle_mask(&node);
    let sources = node.operands();
    let mut shuffle = Shuffle {
        builder,
        ty: node.ty,
        sources,
    };
    let whole = shuffle.shuffled(sources, &mask);
    // Sources that have been joined for several shuffles within blocks are best left so.
    let is_settled = whole.is_some()
        && shuffle.has_integers()
        && stays_in_blocks(&mask, 2)
        && defined(&widest(&mask)).count() > 2;
    if node.ty.bits() != 256 || is_settled {
        return whole;
    }
    let by_halves = shuffle.builder.halve(node);
    shuffle.cheapest([whole, Some(by_halves)])
}

impl Shuffle<'_> {
    /// Does any mask for whole registers of the type.
    fn shuffled(&mut self, sources: [Value; 2], mask: &[u32]) -> Option<Value> {
        self.in_canonical_form(sources, mask, |shuffle, mask, is_single| {
            match shuffle.ty.bits() {
                512 => shuffle.lower_widest(mask, is_single),
                256 => shuffle.lower_wide(mask, is_single),
                _ => shuffle.lower_blocks(mask, is_single),
            }
        })
    }

    /// Does a mask for 128 bits in each block.
    fn shuffled_in_blocks(&mut self, sources: [Value; 2], mask: &[u32]) -> Option<Value> {
        self.in_canonical_form(sources, mask, |shuffle, mask, is_single| {
            shuffle.lower_blocks(mask, is_single)
        })
    }

    fn permuted(&mut self, source: Value, mask: &[u32]) -> Option<Value> {
        self.shuffled_in_blocks([source; 2], mask)
    }

    /// Calls `lower` with the widest lanes, of which the first comes from the first source, and
    /// tells it whether they all do.
    fn in_canonical_form(
        &mut self,
        mut sources: [Value; 2],
        mask: &[u32],
        lower: impl FnOnce(&mut Shuffle, &[u32], bool) -> Option<Value>,
    ) -> Option<Value> {
        let count = mask.len() as u32;
        let period = if sources[0] == sources[1] {
            count
        } else {
            2 * count
        };
        let swaps = defined(mask).next().is_some_and(|(_, lane)| lane >= count);
        let mask = mapped(mask, |_, lane| (lane + u32::from(swaps) * count) % period);
        if swaps {
            sources.swap(0, 1);
        }
        if follows(&mask, |lane| lane) {
            return Some(sources[0]);
        }
        let is_single = defined(&mask).all(|(_, lane)| lane < count);
        sources[1] = sources[usize::from(!is_single)];
        let mut shuffle = Shuffle {
            builder: self.builder,
            ty: self.ty,
            sources,
        };
        lower(&mut shuffle, &widest(&mask), is_single)
    }

    fn lower_blocks(&mut self, mask: &[u32], is_single: bool) -> Option<Value> {
        match is_single {
            _ if mask.len() > 4 && !self.has_integers() => None,
            true => self.permute(mask),
            false => self.mix(mask),
        }
    }

    fn apply(&mut self, opcode: MachineOpcode, operands: &[Value], immediate: u32) -> Value {
        if opcode == PSHUFDrr && self.prefers_floats() {
            return self.apply(SHUFPSrr, &[operands[0]; 2], immediate);
        }
        self.builder
            .native(sized(opcode, self.ty), self.ty, operands, immediate)
    }

    /// Whether there are integer instructions of this width.
    fn has_integers(&self) -> bool {
        !is_wide_vector(self.ty) || has(self.builder, AVX2)
    }

    fn prefers_floats(&self) -> bool {
        !self.has_integers() || self.ty.is_float() && has(self.builder, AVX)
    }

    fn unpack(&mut self, mask: &[u32]) -> Option<Value> {
        let sources = self.sources;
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
        let opcodes = match count {
            2 if self.prefers_floats() => &[UNPCKLPDrr, UNPCKHPDrr],
            4 if self.ty.is_integer() && self.has_integers() => &[PUNPCKLDQrr, PUNPCKHDQrr],
            _ => opcodes,
        };
        Some(self.apply(
            opcodes[half as usize],
            &order.map(|source| sources[source as usize]),
            0,
        ))
    }
}
