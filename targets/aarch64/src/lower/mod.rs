//! Custom lowerings: operations that AArch64 does in its own way, or only in part.

pub mod actions;
pub mod atomics;
mod multiply;
pub mod predicates;
mod shuffle;
mod sums;
pub mod system;

use rcc_codegen::machine::{MachineOpcode, RegisterSet};
use rcc_codegen::target::{Actions, CallingConvention, Features, LegalBuilder, Lowering, Summands};
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use crate::features::TAGGED_VARIABLES;
use crate::instructions::*;
use crate::{AArch64, conventions};

impl Lowering for AArch64 {
    fn actions(&self) -> &Actions {
        &self.actions
    }

    fn lower_custom(&self, builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
        match node.opcode {
            Opcode::FunnelLeft | Opcode::FunnelRight => funnel(builder, node),
            Opcode::AtomicUpdate | Opcode::CompareExchange => {
                atomics::lower(builder, node, self.features)
            }
            Opcode::ReadRegister | Opcode::WriteRegister => system::access_register(builder, node),
            Opcode::FpExt | Opcode::FpTrunc => convert_float(builder, node),
            Opcode::Mul => multiply::lower(builder, node),
            Opcode::Reduce => reduce(builder, node),
            Opcode::Shuffle => Some(shuffle::lower(builder, node)),
            _ => None,
        }
    }

    fn add_up(
        &self,
        builder: &mut dyn LegalBuilder,
        total: Value,
        summands: Summands,
    ) -> Option<Value> {
        sums::add_up(builder, total, summands)
    }

    fn features(&self) -> Features {
        self.features
    }

    fn convention(&self) -> &'static CallingConvention {
        &conventions::CONVENTION
    }

    fn other_conventions(&self) -> &'static [(rcc_ir::Convention, &'static CallingConvention)] {
        conventions::OTHER_CONVENTIONS
    }

    fn reserved_registers(&self) -> RegisterSet {
        self.reserved
    }

    fn tags_variables(&self) -> bool {
        self.features & TAGGED_VARIABLES != 0
    }
}

/// funnel_left(a, b, n)  =>  funnel_right(a, b, bits - n), since `extr` shifts right, and only by a
/// constant.
fn funnel(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let [high, low, amount] = node.operands();
    let amount = builder.constant_of(amount)?;
    let amount = if node.opcode == Opcode::FunnelLeft {
        i64::from(node.ty.bits()) - amount
    } else {
        amount
    };
    let amount = builder.constant(node.ty, amount);
    Some(builder.append(Node::new(Opcode::FunnelRight, node.ty, [high, low, amount])))
}

fn convert_float(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let source = node.operand(0);
    Some(match (builder.ty(source), node.ty) {
        (Type::F64, Type::F32) => builder.append(node),
        (Type::F128, Type::F32) => builder.call_library(node),
        (Type::F16, Type::F32) => {
            let half = rewrap(builder, source, Type::F32);
            builder.native(FCVTSH, Type::F32, &[half], 0)
        }
        (from @ (Type::F32 | Type::F64), Type::F16) => {
            let half = builder.native(
                if from == Type::F32 { FCVTHS } else { FCVTHD },
                Type::F32,
                &[source],
                0,
            );
            rewrap(builder, half, Type::F16)
        }
        _ => return None,
    })
}

/// The float of another width that has the same low bits.
fn rewrap(builder: &mut dyn LegalBuilder, float: Value, ty: Type) -> Value {
    let bits = builder.bits_of(float);
    let resized = builder.resize(bits, ty.as_integer(), Extension::Any);
    builder.bitcast(ty, resized)
}

/// The instructions that fold lanes of 8, 16 and 32 bits.
const REDUCTIONS: [(Opcode, [MachineOpcode; 3]); 5] = [
    (Opcode::Add, [ADDV_16B, ADDV_8H, ADDV_4S]),
    (Opcode::SMax, [SMAXV_16B, SMAXV_8H, SMAXV_4S]),
    (Opcode::SMin, [SMINV_16B, SMINV_8H, SMINV_4S]),
    (Opcode::UMax, [UMAXV_16B, UMAXV_8H, UMAXV_4S]),
    (Opcode::UMin, [UMINV_16B, UMINV_8H, UMINV_4S]),
];

/// The logarithm of the bytes in a lane.
fn lane_size(ty: Type) -> usize {
    ty.element().bytes().ilog2() as usize
}

fn reduce(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let vector = node.operand(0);
    let operation = node.reduction();
    let ty = builder.ty(vector);
    let total = if ty == Type::V2I64 && operation == Opcode::Add {
        builder.native(ADDP_2D, ty, &[vector, vector], 0)
    } else {
        let (_, opcodes) = REDUCTIONS.iter().find(|(known, _)| *known == operation)?;
        builder.native(*opcodes.get(lane_size(ty))?, ty, &[vector], 0)
    };
    Some(builder.lane_as(node.ty, total, 0))
}
