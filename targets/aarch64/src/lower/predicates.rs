//! Changes the number of lanes of SVE's predicates.
//!
//! A predicate has a bit for each byte of a vector, and a wider lane looks only at its lowest. The
//! other bits may be anything, but `svbool_t` shows them all, and must have them clear. Most
//! instructions that make a predicate leave them so.

use rcc_codegen::target::{LegalBuilder, recast};
use rcc_ir::{Builder, Extension, Function, LaneTest, Node, Opcode, Type, Value, VendorIntrinsics};

/// How the names of the intrinsics start that clear the bits between their lanes.
const CLEARING: [&str; 8] = [
    "cmp", "fcmp", "fac", "match", "nmatch", "while", "ptrue", "pnext",
];

/// The name of an intrinsic of SVE, without its prefix.
pub fn intrinsic_name(table: &VendorIntrinsics, node: &Node) -> Option<&'static str> {
    (node.opcode == Opcode::Vendor).then(|| table.name(node.detail).strip_prefix("aarch64.sve."))?
}

/// Whether the bits between the lanes of a legal predicate are known to be clear.
pub fn is_clean(table: &VendorIntrinsics, function: &Function, predicate: Value) -> bool {
    let clears = |value: Value| {
        let node = &function.nodes[value];
        matches!(
            node.opcode,
            Opcode::Constant | Opcode::ICmp | Opcode::FCmp | Opcode::ActiveLanes
        ) || node.ty == Type::NXV16I1
            || intrinsic_name(table, node)
                .is_some_and(|name| CLEARING.iter().any(|it| name.starts_with(it)))
    };
    let factors = function.nodes[predicate].operands_if::<2>(Opcode::And);
    clears(predicate) || factors.is_some_and(|both| both.into_iter().any(clears))
}

/// The predicate of `ty` in which just the bits of the set lanes of `predicate` are set.
pub fn widen_predicate(builder: &mut dyn LegalBuilder, ty: Type, mut predicate: Value) -> Value {
    let own = builder.ty(predicate);
    if own != ty && !is_clean(builder.intrinsics(), builder.function(), predicate) {
        let lanes = builder.constant(own, -1);
        predicate = builder.append(Node::new(Opcode::And, own, [lanes, predicate]));
    }
    recast(builder, predicate, ty)
}

pub fn narrow_predicate(builder: &mut dyn LegalBuilder, ty: Type, predicate: Value) -> Value {
    recast(builder, predicate, ty)
}

pub fn test_predicate(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    governing: Value,
    predicate: Value,
    test: LaneTest,
) -> Value {
    let operands = [
        widen_predicate(builder, Type::NXV16I1, governing),
        recast(builder, predicate, Type::NXV16I1),
    ];
    let boolean =
        builder.append(Node::new(Opcode::TestLanes, Type::I32, operands).with_detail(test as u16));
    builder.resize(boolean, ty, Extension::Any)
}
