//! Custom lowerings: operations that x86-64 does in its own way, or only in part.

pub mod actions;
mod arithmetic;
mod floats;
mod lanes;
mod multiply;
mod shuffle;
pub mod system;
mod wide_shuffle;

use rcc_codegen::legalize::{Legalizer, Values, is_wide_vector};
use rcc_codegen::machine::{MachineFunction, MachineOpcode};
use rcc_codegen::target::{Actions, CallingConvention, Lowering};
use rcc_ir::{Access, Condition, Convention, Flags, Node, Opcode, Type, Update, Value};

use crate::X86;
use crate::conventions::{OTHER_CONVENTIONS, SYSTEM_V};
use crate::features::AVX;
use crate::instructions::wide_form;

pub use self::arithmetic::shift_all;

impl Lowering for X86 {
    fn actions(&self) -> &Actions {
        &self.actions
    }

    fn lower_custom(&self, legalizer: &mut Legalizer, node: Node) -> Option<Value> {
        custom(legalizer, node)
    }

    fn features(&self) -> u64 {
        self.features
    }

    fn convention(&self) -> &'static CallingConvention {
        &SYSTEM_V
    }

    fn other_conventions(&self) -> &'static [(Convention, &'static CallingConvention)] {
        &OTHER_CONVENTIONS[usize::from(self.features & AVX == 0)..]
    }

    fn upgrade(&self, function: &mut MachineFunction) {
        if self.features & AVX != 0 {
            crate::peephole::avx::upgrade(function);
        }
    }
}

fn has(legalizer: &Legalizer, feature: u64) -> bool {
    legalizer.context.target.features() & feature != 0
}

/// The form of a legacy row that gives `ty`.
fn sized(opcode: MachineOpcode, ty: Type) -> MachineOpcode {
    if is_wide_vector(ty) {
        wide_form(opcode).expect("the row has a wide form")
    } else {
        opcode
    }
}

fn native(legalizer: &mut Legalizer, opcode: MachineOpcode, ty: Type, operands: &[Value]) -> Value {
    legalizer.native(sized(opcode, ty), ty, operands, 0)
}

fn custom(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    use Opcode::*;
    match node.opcode {
        // `bsf` and `bsr` leave their result undefined for zero.
        LeadingZeros | TrailingZeros => node
            .flags
            .contains(Flags::ZERO_IS_POISON)
            .then(|| legalizer.append(node)),
        AtomicUpdate => atomic_update(legalizer, node),
        CompareExchange => legalizer.compare_exchange_pair(node),
        FpExt | FpTrunc => Some(floats::resize(legalizer, node)),
        Fma => Some(floats::fuse(legalizer, node)),
        UiToFp if node.ty.element() == Type::F32 => {
            Some(floats::unsigned_to_singles(legalizer, node))
        }
        SiToFp | UiToFp | FpToSi | FpToUi if node.ty.is_vector() => {
            floats::convert_doubles(legalizer, node)
        }
        FNeg | FAbs | CopySign => Some(in_vector_register(legalizer, node)),
        Select => floats::is_extremum(legalizer, node).then(|| legalizer.append(node)),
        FCmp => Some(compare_extended(legalizer, node)),
        Mul => Some(multiply::low(legalizer, node)),
        UMulHigh | SMulHigh => Some(multiply::high(legalizer, node)),
        RotateLeft | RotateRight => Some(arithmetic::rotate(legalizer, node)),
        Shl | LShr | AShr => arithmetic::shift(legalizer, node),
        ICmp => Some(arithmetic::compare_quadwords(legalizer, node)),
        SExtLow | SExtHigh => Some(arithmetic::sign_extend(legalizer, node)),
        Narrow => Some(arithmetic::narrow(legalizer, node)),
        BuildVector => lanes::build(legalizer, node),
        InsertLane => Some(lanes::insert(legalizer, node)),
        ExtractLane => Some(lanes::extract(legalizer, node)),
        Shuffle => shuffle::lower(legalizer, node),
        _ => None,
    }
}

fn atomic_update(legalizer: &mut Legalizer, mut node: Node) -> Option<Value> {
    if node.access().update == Update::Sub {
        node.words[0] = legalizer.negate(node.words[0]);
        node = node.with_access(Access {
            update: Update::Add,
            ..node.access()
        });
    }
    matches!(node.access().update, Update::Exchange | Update::Add).then(|| legalizer.append(node))
}

/// Bitwise operations on floats exist only for whole registers.
fn in_vector_register(legalizer: &mut Legalizer, node: Node) -> Value {
    let ty = node.ty.vector(128 / node.ty.bits());
    let empty = legalizer.undefined(ty);
    let operands = Values::from_slice(legalizer.operands(&node));
    let operands: Values = operands
        .into_iter()
        .map(|scalar| legalizer.with_lane(empty, 0, scalar))
        .collect();
    let node = legalizer.with_operands(node, &operands);
    let result = legalizer.emit(Node { ty, ..node });
    legalizer.lane(result, 0)
}

/// x87 has no compare that gives a mask, so equality combines its two flags.
fn compare_extended(legalizer: &mut Legalizer, node: Node) -> Value {
    let (conditions, join) = match node.condition() {
        Condition::FOEQ => ([Condition::FUEQ, Condition::FORD], Opcode::And),
        Condition::FUNE => ([Condition::FONE, Condition::FUNO], Opcode::Or),
        _ => return legalizer.append(node),
    };
    let [first, second] =
        conditions.map(|condition| legalizer.append(node.with_condition(condition)));
    legalizer.binary(join, first, second)
}
