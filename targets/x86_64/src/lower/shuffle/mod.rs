//! Chooses instructions for a shuffle.
//!
//! The mask is first restated for the widest lanes that it keeps together, since SSE2 moves wide
//! lanes most freely. A mask that nothing here covers is left to be done lane by lane.

mod avx512;
mod masks;
mod mix;
mod permute;
mod wide;

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::{LegalBuilder, is_wide_vector};
use rcc_ir::{Builder, Node, Opcode, Type, Value};

use self::masks::{follows, widened};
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

/// Whether all lanes of `value` are known to be the same.
pub fn is_broadcast(builder: &dyn LegalBuilder, value: Value) -> bool {
    let node = builder.node(value);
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

/// If the type is wide, a mask for 128 bits applies to each block of that size.
struct Shuffle<'a> {
    builder: &'a mut dyn LegalBuilder,
    ty: Type,
    /// The same value twice if the mask needs only one.
    sources: [Value; 2],
}

pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let mut mask = builder.shuffle_mask(&node);
    while let Some(wider) = widened(&mask).filter(|wider| wider.len() >= 2) {
        mask = wider;
    }
    let is_single = builder.is_undefined(node.operand(1));
    let mut shuffle = Shuffle {
        builder,
        ty: node.ty,
        sources: [node.operand(0), node.operand(usize::from(!is_single))],
    };
    match is_single {
        _ if node.ty.bits() == 512 => shuffle.lower_widest(&mask, is_single),
        _ if is_wide_vector(node.ty) => shuffle.lower_wide(&mask, is_single),
        true => shuffle.permute(shuffle.sources[0], &mask),
        false => shuffle.mix(&mask),
    }
}

impl Shuffle<'_> {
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
}
