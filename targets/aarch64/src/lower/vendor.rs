//! The intrinsics of `arm_neon.h` that are supported: scalar conversions to integers, in each rounding mode.

use rcc_codegen::legalize::Legalizer;
use rcc_ir::{Node, Opcode, Type, Value};

macro_rules! conversions {
    ($($name:literal $rounding:expr, $conversion:ident;)*) => {
        pub const NAMES: &[&str] = &[$(
            concat!("llvm.aarch64.neon.", $name, ".i32.f32"),
            concat!("llvm.aarch64.neon.", $name, ".i32.f64"),
            concat!("llvm.aarch64.neon.", $name, ".i64.f32"),
            concat!("llvm.aarch64.neon.", $name, ".i64.f64"),
        )*];

        /// For each run of `TYPES` in `NAMES`. Patterns join the two operations again.
        const CONVERSIONS: &[(Option<Opcode>, Opcode)] = &[$(($rounding, Opcode::$conversion)),*];
    };
}

const TYPES: [(Type, Type); 4] =
    [(Type::I32, Type::F32), (Type::I32, Type::F64), (Type::I64, Type::F32), (Type::I64, Type::F64)];

conversions! {
    "fcvtas" Some(Opcode::Round), FpToSiSat;
    "fcvtau" Some(Opcode::Round), FpToUiSat;
    "fcvtms" Some(Opcode::Floor), FpToSiSat;
    "fcvtmu" Some(Opcode::Floor), FpToUiSat;
    "fcvtns" Some(Opcode::RoundEven), FpToSiSat;
    "fcvtnu" Some(Opcode::RoundEven), FpToUiSat;
    "fcvtps" Some(Opcode::Ceil), FpToSiSat;
    "fcvtpu" Some(Opcode::Ceil), FpToUiSat;
    "fcvtzs" None, FpToSiSat;
    "fcvtzu" None, FpToUiSat;
}

pub fn lower(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let position = usize::from(node.detail);
    let ((rounding, conversion), (integer, float)) =
        (CONVERSIONS[position / TYPES.len()], TYPES[position % TYPES.len()]);
    let &[source] = legalizer.operands(&node) else { return None };
    (node.ty == integer && legalizer.ty(source) == float).then(|| {
        let rounded = rounding.map_or(source, |rounding| legalizer.unary(rounding, float, source));
        legalizer.unary(conversion, integer, rounded)
    })
}
