//! Atomic updates: by the instructions of Armv8.1, by exclusive loops, or by libgcc's routines that
//! choose at run time.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Node, Opcode, Ordering, Type, Update, Value};

use crate::features::{LSE, OUTLINE_ATOMICS};
use crate::instructions::has_update;

/// The names of a routine, by the logarithm of the size and then by ordering.
macro_rules! routines {
    ($name:literal: $($size:literal)*) => {
        &[$([
            concat!("__aarch64_", $name, $size, "_relax"),
            concat!("__aarch64_", $name, $size, "_acq"),
            concat!("__aarch64_", $name, $size, "_rel"),
            concat!("__aarch64_", $name, $size, "_acq_rel"),
        ]),*]
    };
}

type Routines = &'static [[&'static str; 4]];

const EXCHANGES: Routines = routines!("cas": 1 2 4 8 16);
const UPDATES: [(Update, Routines); 6] = [
    (Update::Exchange, routines!("swp": 1 2 4 8)),
    (Update::Add, routines!("ldadd": 1 2 4 8)),
    (Update::Sub, routines!("ldadd": 1 2 4 8)),
    (Update::And, routines!("ldclr": 1 2 4 8)),
    (Update::Or, routines!("ldset": 1 2 4 8)),
    (Update::Xor, routines!("ldeor": 1 2 4 8)),
];

/// One if the ordering acquires, plus two if it releases.
pub fn strength(ordering: Ordering) -> usize {
    match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => 0,
        Ordering::Acquire => 1,
        Ordering::Release => 2,
        Ordering::AcquireRelease | Ordering::Sequential => 3,
    }
}

pub fn lower(
    builder: &mut dyn LegalBuilder,
    node: Node,
    features: rcc_ir::Features,
) -> Option<Value> {
    let update = node.access().update;
    let is_extremum = matches!(
        update,
        Update::SMax | Update::SMin | Update::UMax | Update::UMin
    );
    if features & (LSE | OUTLINE_ATOMICS) == OUTLINE_ATOMICS {
        call_routine(builder, node)
    } else if node.ty == Type::I128 {
        builder.compare_exchange_pair(node)
    } else {
        (has_update(update) || is_extremum && features & LSE != 0).then(|| builder.append(node))
    }
}

fn call_routine(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let access = node.access();
    let bytes = builder.function().accessed_bytes(&node);
    let name = |routines: Routines| routines[bytes.ilog2() as usize][strength(access.ordering)];
    if node.opcode == Opcode::CompareExchange {
        return Some(builder.call_runtime(name(EXCHANGES), node.ty, node.fixed_operands()));
    }
    let [first, address] = node.operands();
    let (_, routines) = UPDATES
        .iter()
        .find(|(update, _)| *update == access.update)?;
    let operand = match access.update {
        Update::Sub => builder.negate(first),
        Update::And => builder.not(first),
        _ => first,
    };
    Some(builder.call_runtime(name(routines), node.ty, &[operand, address]))
}
