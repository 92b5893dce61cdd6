//! Adds up narrow lanes, their distances or their products, several to a wider lane.

use rcc_codegen::target::{LegalBuilder, Summands};
use rcc_ir::{Builder, Extension, Opcode, Type, Value};

use crate::instructions::*;

pub fn add_up(builder: &mut dyn LegalBuilder, total: Value, summands: Summands) -> Option<Value> {
    let ty = builder.ty(total);
    let source = builder.ty(summands.first());
    if !builder.actions().has(Opcode::Add, source) {
        return None;
    }
    let (opcode, operands) = match (source.element(), summands) {
        (Type::I8, Summands::Lanes(bytes, Extension::Zero)) => {
            (PSADBWrr, [bytes, builder.constant(source, 0)])
        }
        (Type::I8, Summands::Distances(both)) => (PSADBWrr, both),
        (Type::I16, _) if ty.element() != Type::I32 => return None,
        (Type::I16, Summands::Lanes(words, Extension::Sign)) => {
            (PMADDWDrr, [words, builder.constant(source, 1)])
        }
        (Type::I16, Summands::Products(both, Extension::Sign)) => (PMADDWDrr, both),
        _ => return None,
    };
    // With VEX, an instruction clears the rest of its register.
    let sums = builder.native(super::sized(opcode, source), ty, &operands, 0);
    Some(builder.binary(Opcode::Add, total, sums))
}
