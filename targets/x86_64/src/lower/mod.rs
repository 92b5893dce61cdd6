//! Custom lowerings: operations that x86-64 does in its own way, or only in part.

pub mod actions;
mod arithmetic;
mod bits;
mod conversions;
mod floats;
mod lanes;
mod multiply;
mod resize;
mod shifts;
mod shuffle;
mod sums;
pub mod system;

use rcc_codegen::machine::{MachineFunction, MachineOpcode, RegisterSet};
use rcc_codegen::target::{
    Actions, CallingConvention, Features, LegalBuilder, Lowering, Summands, narrow_type,
};
use rcc_ir::{
    Access, Builder, Condition, Convention, Extension, Flags, Node, Opcode, Type, Update, Value,
};

use crate::X86;
use crate::conventions::{self, SYSTEM_V};
use crate::features::{AVX, AVX512F, SSE2, TAGGED_VARIABLES, X87};
use crate::instructions::{wide_form, widest_form};
use crate::registers::{AVX512_REGISTERS, VECTORS, X87_STACK};

pub use self::arithmetic::{average, multiply_pairs};
pub use self::shifts::shift_all;

impl Lowering for X86 {
    fn actions(&self) -> &Actions {
        &self.actions
    }

    fn lower_custom(&self, builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
        custom(builder, node)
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
        &SYSTEM_V
    }

    fn other_conventions(&self) -> &'static [(Convention, &'static CallingConvention)] {
        conventions::others(self.features)
    }

    fn reserved_registers(&self) -> RegisterSet {
        let lacking = |feature, registers| match self.features & feature {
            0 => registers,
            _ => RegisterSet::EMPTY,
        };
        lacking(AVX512F, AVX512_REGISTERS) | lacking(SSE2, VECTORS) | lacking(X87, X87_STACK)
    }

    fn tags_variables(&self) -> bool {
        self.features & TAGGED_VARIABLES != 0
    }

    fn upgrade(&self, function: &mut MachineFunction) {
        if self.features & AVX != 0 {
            crate::peephole::avx::upgrade(function);
        }
    }
}

fn has(builder: &dyn LegalBuilder, feature: Features) -> bool {
    builder.features() & feature != 0
}

/// The form of a legacy row that gives `ty`.
fn sized(opcode: MachineOpcode, ty: Type) -> MachineOpcode {
    match ty.bits() {
        512 => widest_form(opcode).expect("the row has a form on 512 bits"),
        256 => wide_form(opcode).expect("the row has a form on 256 bits"),
        _ => opcode,
    }
}

fn native(
    builder: &mut dyn LegalBuilder,
    opcode: MachineOpcode,
    ty: Type,
    operands: &[Value],
) -> Value {
    builder.native(sized(opcode, ty), ty, operands, 0)
}

fn custom(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    use Opcode::*;
    match node.opcode {
        PopCount => bits::count_ones(builder, node),
        LeadingZeros if node.ty.is_vector() => Some(bits::count_leading_zeros(builder, node)),
        BitReverse => Some(bits::reverse(builder, node)),
        // `bsf` and `bsr` leave their result undefined for zero.
        LeadingZeros | TrailingZeros => node
            .flags
            .contains(Flags::ZERO_IS_POISON)
            .then(|| builder.append(node)),
        AtomicUpdate => atomic_update(builder, node),
        CompareExchange => builder.compare_exchange_pair(node),
        FpExt | FpTrunc => Some(floats::resize(builder, node)),
        Fma => Some(floats::fuse(builder, node)),
        SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat => {
            conversions::lower(builder, node)
        }
        FNeg | FAbs | CopySign => Some(in_vector_register(builder, node)),
        Select => floats::is_extremum(builder, node).then(|| builder.append(node)),
        FCmp => Some(compare_extended(builder, node)),
        Mul => Some(multiply::low(builder, node)),
        UMulHigh | SMulHigh => Some(multiply::high(builder, node)),
        RotateLeft | RotateRight => Some(shifts::rotate(builder, node)),
        Shl | LShr | AShr => shifts::lower(builder, node),
        ICmp => Some(arithmetic::compare_quadwords(builder, node)),
        SExtLow | SExtHigh => resize::sign_extend(builder, node),
        BuildVector => lanes::build(builder, node),
        InsertLane => Some(lanes::insert(builder, node)),
        ExtractLane => Some(lanes::extract(builder, node)),
        Shuffle => shuffle::lower(builder, node),
        _ => None,
    }
}

/// atomic_sub(x)  =>  atomic_add(-x). Only that and an exchange give the old value without a loop.
fn atomic_update(builder: &mut dyn LegalBuilder, mut node: Node) -> Option<Value> {
    if node.access().update == Update::Sub {
        node.set_operand(0, builder.negate(node.stored_value()));
        node = node.with_access(Access {
            update: Update::Add,
            ..node.access()
        });
    }
    matches!(node.access().update, Update::Exchange | Update::Add).then(|| builder.append(node))
}

/// The carry and the result of an addition or a subtraction that takes a carry unless `carry` is 0.
pub fn with_carry(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    carry: Value,
    left: Value,
    right: Value,
    opcode: Opcode,
) -> [Value; 2] {
    let is_set = builder.compare_with(Condition::NE, carry, 0);
    let carry = builder.resize(is_set, builder.ty(left), Extension::Zero);
    let (result, carry_out) = builder.add_with_carry(opcode, [left, right, carry]);
    [builder.resize(carry_out, ty, Extension::Zero), result]
}

/// Bitwise operations on floats exist only for whole registers.
fn in_vector_register(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let ty = narrow_type(node.ty);
    let empty = builder.undefined(ty);
    let node = builder.map_operands(node, |builder, scalar| builder.with_lane(empty, 0, scalar));
    let result = builder.emit(node.with_type(ty));
    builder.lane(result, 0)
}

/// x87 has no compare that gives a mask, so equality combines its two flags.
fn compare_extended(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let (conditions, join) = match node.condition() {
        Condition::FOEQ => ([Condition::FUEQ, Condition::FORD], Opcode::And),
        Condition::FUNE => ([Condition::FONE, Condition::FUNO], Opcode::Or),
        _ => return builder.append(node),
    };
    let [first, second] =
        conditions.map(|condition| builder.append(node.with_condition(condition)));
    builder.binary(join, first, second)
}
