//! Adds up narrow lanes or their products, several to a wider lane.

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::{LegalBuilder, Summands};
use rcc_ir::{Builder, Extension, Type, Value};

use super::lane_size;
use crate::features::DOTPROD;
use crate::instructions::*;

/// For unsigned and for signed lanes, by their size: the instruction that adds pairs, and the one
/// that accumulates those sums.
const PAIRWISE: [[[MachineOpcode; 2]; 3]; 2] = [
    [
        [UADDLP_16B, UADALP_16B],
        [UADDLP_8H, UADALP_8H],
        [UADDLP_4S, UADALP_4S],
    ],
    [
        [SADDLP_16B, SADALP_16B],
        [SADDLP_8H, SADALP_8H],
        [SADDLP_4S, SADALP_4S],
    ],
];
const DOT_PRODUCTS: [MachineOpcode; 2] = [UDOT_4S, SDOT_4S];

pub fn add_up(builder: &mut dyn LegalBuilder, total: Value, summands: Summands) -> Option<Value> {
    let ty = builder.ty(total);
    let source = builder.ty(summands.first());
    let has_dot_product =
        builder.features() & DOTPROD != 0 && (source, ty) == (Type::V16I8, Type::V4I32);
    let signedness = |extension| usize::from(extension == Extension::Sign);
    match summands {
        Summands::Products([left, right], extension) if has_dot_product => Some(builder.native(
            DOT_PRODUCTS[signedness(extension)],
            ty,
            &[total, left, right],
            0,
        )),
        Summands::Lanes(bytes, extension) if has_dot_product => {
            let ones = builder.constant(source, 1);
            add_up(builder, total, Summands::Products([bytes, ones], extension))
        }
        Summands::Lanes(lanes, extension) => {
            let [add, accumulate] = PAIRWISE[signedness(extension)][lane_size(source)];
            let pairs = Type::integer(2 * source.element_bits()).vector(source.lanes() / 2);
            let is_first = builder.constant_of(total) == Some(0);
            if pairs == ty && !is_first {
                return Some(builder.native(accumulate, ty, &[total, lanes], 0));
            }
            let sums = builder.native(add, pairs, &[lanes], 0);
            if pairs == ty {
                Some(sums)
            } else {
                add_up(builder, total, Summands::Lanes(sums, extension))
            }
        }
        _ => None,
    }
}
