//! Operations that libgcc and libm do, and the names of their routines.

use rcc_ir::{Builder, Condition, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;

/// libm's routines, each for `double`, `float`, `long double` and `_Float128`.
macro_rules! libm {
    ($($name:ident)*) => {
        &[$([stringify!($name), concat!(stringify!($name), "f"), concat!(stringify!($name), "l"), concat!(stringify!($name), "f128")]),*]
    };
}

const LIBM: &[[&str; 4]] = libm! {
    fmod fma sqrt floor ceil trunc rint nearbyint round roundeven fmin fmax llrint lrint lround llround ldexp
    sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10 frexp modf
};

const LIBM_OPERATIONS: [(Opcode, &str); 13] = [
    (Opcode::FRem, "fmod"),
    (Opcode::Fma, "fma"),
    (Opcode::Sqrt, "sqrt"),
    (Opcode::Floor, "floor"),
    (Opcode::Ceil, "ceil"),
    (Opcode::FTrunc, "trunc"),
    (Opcode::Rint, "rint"),
    (Opcode::NearbyInt, "nearbyint"),
    (Opcode::Round, "round"),
    (Opcode::RoundEven, "roundeven"),
    (Opcode::MinNum, "fmin"),
    (Opcode::MaxNum, "fmax"),
    (Opcode::FpToSiRounded, "llrint"),
];

/// Rows of libgcc's routines: an operation, its first operand's type, its result's type and the
/// name.
macro_rules! libgcc {
    ($($opcode:ident: $($from:ident $to:ident $name:ident),*;)*) => {
        &[$($((Opcode::$opcode, Type::$from, Type::$to, stringify!($name))),*),*]
    };
}

const LIBGCC: &[(Opcode, Type, Type, &str)] = libgcc! {
    UDiv: I128 I128 __udivti3;
    SDiv: I128 I128 __divti3;
    URem: I128 I128 __umodti3;
    SRem: I128 I128 __modti3;
    FAdd: F32 F32 __addsf3, F64 F64 __adddf3, F128 F128 __addtf3;
    FSub: F32 F32 __subsf3, F64 F64 __subdf3, F128 F128 __subtf3;
    FMul: F32 F32 __mulsf3, F64 F64 __muldf3, F128 F128 __multf3;
    FDiv: F32 F32 __divsf3, F64 F64 __divdf3, F128 F128 __divtf3;
    FpExt: F32 F64 __extendsfdf2;
    FpTrunc: F64 F32 __truncdfsf2;
    FpToSi: F32 I32 __fixsfsi, F32 I64 __fixsfdi, F64 I32 __fixdfsi, F64 I64 __fixdfdi;
    FpToUi: F32 I32 __fixunssfsi, F32 I64 __fixunssfdi, F64 I32 __fixunsdfsi, F64 I64 __fixunsdfdi;
    SiToFp: I32 F32 __floatsisf, I64 F32 __floatdisf, I32 F64 __floatsidf, I64 F64 __floatdidf;
    UiToFp: I32 F32 __floatunsisf, I64 F32 __floatundisf, I32 F64 __floatunsidf, I64 F64 __floatundidf;
    PowI: F32 F32 __powisf2, F64 F64 __powidf2, F80 F80 __powixf2, F128 F128 __powitf2;
    FpExt: F16 F32 __extendhfsf2, F32 F128 __extendsftf2, F64 F128 __extenddftf2, F80 F128 __extendxftf2;
    FpTrunc: F128 F32 __trunctfsf2, F128 F64 __trunctfdf2, F128 F80 __trunctfxf2;
    FpTrunc: F32 F16 __truncsfhf2, F64 F16 __truncdfhf2, F80 F16 __truncxfhf2, F128 F16 __trunctfhf2;
    FpToSi: F128 I32 __fixtfsi, F128 I64 __fixtfdi;
    FpToSi: F32 I128 __fixsfti, F64 I128 __fixdfti, F80 I128 __fixxfti, F128 I128 __fixtfti;
    FpToUi: F128 I32 __fixunstfsi, F128 I64 __fixunstfdi;
    FpToUi: F32 I128 __fixunssfti, F64 I128 __fixunsdfti, F80 I128 __fixunsxfti, F128 I128 __fixunstfti;
    SiToFp: I32 F128 __floatsitf, I64 F128 __floatditf;
    SiToFp: I128 F32 __floattisf, I128 F64 __floattidf, I128 F80 __floattixf, I128 F128 __floattitf;
    UiToFp: I32 F128 __floatunsitf, I64 F128 __floatunditf;
    UiToFp: I128 F32 __floatuntisf, I128 F64 __floatuntidf, I128 F80 __floatuntixf, I128 F128 __floatuntitf;
};

/// For each of these predicates: its routines for `f32`, `f64` and `fp128`, and how their result
/// compares with zero if the predicate holds.
#[rustfmt::skip]
const COMPARES: [(Condition, [&str; 3], Condition); 6] = [
    (Condition::FOEQ, ["__eqsf2", "__eqdf2", "__eqtf2"], Condition::EQ),
    (Condition::FOGT, ["__gtsf2", "__gtdf2", "__gttf2"], Condition::SGT),
    (Condition::FOGE, ["__gesf2", "__gedf2", "__getf2"], Condition::SGE),
    (Condition::FOLT, ["__ltsf2", "__ltdf2", "__lttf2"], Condition::SLT),
    (Condition::FOLE, ["__lesf2", "__ledf2", "__letf2"], Condition::SLE),
    (Condition::FUNO, ["__unordsf2", "__unorddf2", "__unordtf2"], Condition::NE),
];

impl Legalizer<'_> {
    pub fn call_library(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        if node.opcode == Opcode::FCmp {
            let holds = self.compare_by_routine(node.condition(), &operands);
            return self.boolean_as(node.ty, holds);
        }
        if let Some(rounded) = self.round_in_line(node, &operands) {
            return rounded;
        }
        let source = self.ty(operands[0]);
        let own = LIBGCC
            .iter()
            .find(|&&(opcode, from, to, _)| (opcode, from, to) == (node.opcode, source, node.ty));
        match own
            .map(|row| row.3)
            .or_else(|| self.libm_name(&node, source))
        {
            Some(name) => self.call_runtime(name, node.ty, &operands),
            None => self.unsupported(node),
        }
    }

    fn libm_name(&self, node: &Node, ty: Type) -> Option<&'static str> {
        let base = match node.opcode {
            Opcode::Math => self.function().name_in(node),
            opcode => LIBM_OPERATIONS.iter().find(|row| row.0 == opcode)?.1,
        };
        let column = match ty {
            Type::F64 => 0,
            Type::F32 => 1,
            Type::F128 if !self.context.options.abi.has_quad_long_double => 3,
            _ => 2,
        };
        LIBM.iter()
            .find(|names| names[0] == base)
            .map(|names| names[column])
    }

    fn compare_by_routine(&mut self, condition: Condition, operands: &[Value]) -> Value {
        let row = COMPARES
            .iter()
            .find(|row| row.0 == condition || row.0 == condition.inverse());
        if let Some(&(predicate, names, test)) = row {
            let name = names[(self.ty(operands[0]).bits() / Type::F64.bits()) as usize];
            let order = self.call_runtime(name, Type::I32, operands);
            return self.compare_with(
                if predicate == condition {
                    test
                } else {
                    test.inverse()
                },
                order,
                0,
            );
        }
        let [unordered, equal] =
            [Condition::FUNO, Condition::FOEQ].map(|part| self.compare_by_routine(part, operands));
        let either = self.binary(Opcode::Or, unordered, equal);
        if condition == Condition::FUEQ {
            either
        } else {
            self.not(either)
        }
    }
}
