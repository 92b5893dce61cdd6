//! The intrinsics that rcc knows, by name.

use rcc_ir::{Condition, Opcode, VendorIntrinsics};

use super::lanes::Lanes;
use super::machine::Machine;
use super::numeric::Numeric;
use super::strict::Strict;
use super::traps::Trap;
use crate::module::CallAttributes;

/// How a call to an intrinsic is lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// A hint. Its arguments need not be read, and its result, if any, is undefined.
    Ignored,
    /// Returns its first argument. The others need not be read.
    Identity,
    Assume,
    Expect,
    /// `experimental.noalias.scope.decl`. Its argument need not be read.
    ScopeDeclaration,
    Lifetime {
        is_start: bool,
    },
    /// Always returns this integer.
    Literal(i64),
    Trap(Trap),
    Lanes(Lanes),
    Machine(Machine),
    Numeric(Numeric),
    Strict(Strict),
    /// A node with the call's leading arguments as operands.
    Direct(Opcode),
    /// A libm routine and the number of its arguments.
    Math(&'static str, usize),
    CountZeros(Opcode),
    /// The funnel shift, and the rotation that it is if both inputs are the same.
    Funnel(Opcode, Opcode),
    /// The operation, and the test whether it overflows.
    WithOverflow(Opcode, Opcode),
    /// `scmp` or `ucmp`, with the condition that means "greater than" for it.
    ThreeWay(Condition),
    Reduce(Opcode),
    /// A float reduction with a starting value, done in lane order unless it may be reassociated.
    OrderedReduce(Opcode),
    Memory(Opcode),
    /// Like `Memory`, but it must not become a call.
    InlineMemory(Opcode),
    /// A masked load or store, and whether the chosen lanes lie packed together in memory.
    Masked(Opcode, bool),
    /// `frameaddress` or `returnaddress`.
    Frame(Opcode),
    Prefetch,
    IsFloatClass,
    IsConstant,
    ObjectSize,
    LoadRelative,
    PointerMask,
    /// `eh.typeid.for`.
    TypeSelector,
    SineAndCosine,
    /// A vendor intrinsic, by the position of its name in the target's table.
    Vendor(&'static VendorIntrinsics, u16),
    /// A vendor intrinsic that needs this feature, which rcc does not support.
    Refused(&'static str),
    Unsupported,
}

/// The variables in which clang embeds bitcode and objects. They are ordinary variables, despite
/// their names.
const EMBEDDED_FILES: [&[u8]; 3] = [
    b"llvm.cmdline",
    b"llvm.embedded.module",
    b"llvm.embedded.object",
];

/// Whether a part of a name only spells a type, as `i32`, `v4f32` and `p0` do.
fn is_type_suffix(part: &str) -> bool {
    let part = part.strip_prefix("nx").unwrap_or(part);
    let rest = part
        .strip_prefix("bf")
        .or_else(|| part.strip_prefix(['i', 'f', 'p', 'v']));
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

impl Intrinsic {
    pub fn ignores_bundles(self) -> bool {
        matches!(self, Self::Ignored | Self::Assume | Self::ScopeDeclaration)
    }
    /// Looks up an intrinsic. Returns `None` if the name is that of an ordinary symbol.
    pub fn named(name: &[u8], vendor_intrinsics: &'static VendorIntrinsics) -> Option<Self> {
        if EMBEDDED_FILES.contains(&name) {
            return None;
        }
        let Ok(whole) = str::from_utf8(name.strip_prefix(b"llvm.")?) else {
            return Some(Self::Unsupported);
        };
        let mut stem = whole;
        while let Some((rest, _)) = stem
            .rsplit_once('.')
            .filter(|(_, last)| is_type_suffix(last))
        {
            stem = rest;
        }
        let direct = || direct_opcode(stem).map(Self::Direct);
        let math = || libm_routine(stem).map(|(name, count)| Self::Math(name, count));
        Some(
            special(stem)
                .or_else(direct)
                .or_else(math)
                .or_else(|| Strict::named(stem).map(Self::Strict))
                .or_else(|| Lanes::named(stem).map(Self::Lanes))
                .or_else(|| Numeric::named(stem).map(Self::Numeric))
                .or_else(|| Machine::named(stem, vendor_intrinsics).map(Self::Machine))
                .or_else(|| vendor(whole, stem, vendor_intrinsics))
                .unwrap_or(Self::Unsupported),
        )
    }

    /// Applies the attributes of the call.
    pub fn at_call(self, attributes: &CallAttributes) -> Self {
        if let Self::Trap(trap) = self {
            Self::Trap(trap.at_call(attributes))
        } else {
            self
        }
    }
}

/// Returns the name and the number of arguments of the libm routine for an intrinsic.
pub(super) fn libm_routine(stem: &str) -> Option<(&'static str, usize)> {
    LIBM.iter().copied().find(|(name, _)| *name == stem)
}

/// A few names end in what looks like the type of an overload, and are found `whole`.
fn vendor(whole: &str, stem: &str, table: &'static VendorIntrinsics) -> Option<Intrinsic> {
    let name = table
        .find(whole)
        .or_else(|| table.find(stem))
        .filter(|_| !stem.starts_with(VendorIntrinsics::INTERNAL));
    name.map(|name| Intrinsic::Vendor(table, name))
        .or_else(|| table.refusal(stem).map(Intrinsic::Refused))
}

#[rustfmt::skip]
const LIBM: &[(&str, usize)] = &[
    ("sin", 1), ("cos", 1), ("tan", 1), ("asin", 1), ("acos", 1), ("atan", 1), ("atan2", 2), ("sinh", 1), ("cosh", 1),
    ("tanh", 1), ("pow", 2), ("exp", 1), ("exp2", 1), ("exp10", 1), ("log", 1), ("log2", 1), ("log10", 1),
    ("ldexp", 2), ("lround", 1), ("llround", 1),
];

pub(super) fn direct_opcode(stem: &str) -> Option<Opcode> {
    use Opcode::*;
    Some(match stem {
        "smin" => SMin,
        "smax" => SMax,
        "umin" => UMin,
        "umax" => UMax,
        "abs" => Abs,
        "ctpop" => PopCount,
        "bswap" => ByteSwap,
        "bitreverse" => BitReverse,
        "uadd.sat" => UAddSat,
        "sadd.sat" => SAddSat,
        "usub.sat" => USubSat,
        "ssub.sat" => SSubSat,
        "ushl.sat" => UShlSat,
        "sshl.sat" => SShlSat,
        "fma" => Fma,
        "fmuladd" => FMulAdd,
        "fabs" => FAbs,
        "copysign" => CopySign,
        "sqrt" => Sqrt,
        "floor" => Floor,
        "ceil" => Ceil,
        "trunc" => FTrunc,
        "rint" => Rint,
        "nearbyint" => NearbyInt,
        "round" => Round,
        "roundeven" => RoundEven,
        "minnum" => MinNum,
        "maxnum" => MaxNum,
        "minimum" => Minimum,
        "maximum" => Maximum,
        "powi" => PowI,
        "fptosi.sat" => FpToSiSat,
        "fptoui.sat" => FpToUiSat,
        "lrint" | "llrint" => FpToSiRounded,
        "stacksave" | "stackaddress" => StackSave,
        "thread.pointer" => ThreadPointer,
        "eh.unwind.init" => SaveRegisters,
        "arithmetic.fence" => Pin,
        "stackrestore" => StackRestore,
        "va_start" => VaStart,
        "va_copy" => VaCopy,
        _ => return None,
    })
}

fn special(stem: &str) -> Option<Intrinsic> {
    use {Intrinsic as Kind, Opcode::*};
    Some(match stem {
        "lifetime.start" | "lifetime.end" => Kind::Lifetime {
            is_start: stem == "lifetime.start",
        },
        "assume" => Kind::Assume,
        "experimental.noalias.scope.decl" => Kind::ScopeDeclaration,
        "invariant.start" | "invariant.end" | "va_end" => Kind::Ignored,
        "dbg.value" | "dbg.declare" | "dbg.assign" | "dbg.label" | "var.annotation"
        | "fake.use" => Kind::Ignored,
        "donothing" | "sideeffect" => Kind::Ignored,
        "pseudoprobe" | "pcmarker" | "codeview.annotation" => Kind::Ignored,
        "expect" => Kind::Expect,
        "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy" => Kind::Identity,
        "launder.invariant.group" | "strip.invariant.group" => Kind::Identity,
        // On both targets, a trampoline is entered at its first byte.
        "adjust.trampoline" => Kind::Identity,
        // Every mention of a thread-local symbol already stands for this thread's instance.
        "threadlocal.address" => Kind::Identity,
        "trap" | "ubsantrap" => Kind::Trap(self::Trap::new(Opcode::Trap)),
        "debugtrap" => Kind::Trap(self::Trap::new(DebugTrap)),
        "ctlz" => Kind::CountZeros(LeadingZeros),
        "cttz" => Kind::CountZeros(TrailingZeros),
        "fshl" => Kind::Funnel(FunnelLeft, RotateLeft),
        "fshr" => Kind::Funnel(FunnelRight, RotateRight),
        "uadd.with.overflow" => Kind::WithOverflow(Add, UAddOverflows),
        "sadd.with.overflow" => Kind::WithOverflow(Add, SAddOverflows),
        "usub.with.overflow" => Kind::WithOverflow(Sub, USubOverflows),
        "ssub.with.overflow" => Kind::WithOverflow(Sub, SSubOverflows),
        "umul.with.overflow" => Kind::WithOverflow(Mul, UMulOverflows),
        "smul.with.overflow" => Kind::WithOverflow(Mul, SMulOverflows),
        "scmp" => Kind::ThreeWay(Condition::SGT),
        "ucmp" => Kind::ThreeWay(Condition::UGT),
        "vector.reduce.add" => Kind::Reduce(Add),
        "vector.reduce.mul" => Kind::Reduce(Mul),
        "vector.reduce.and" => Kind::Reduce(And),
        "vector.reduce.or" => Kind::Reduce(Or),
        "vector.reduce.xor" => Kind::Reduce(Xor),
        "vector.reduce.smin" => Kind::Reduce(SMin),
        "vector.reduce.smax" => Kind::Reduce(SMax),
        "vector.reduce.umin" => Kind::Reduce(UMin),
        "vector.reduce.umax" => Kind::Reduce(UMax),
        "vector.reduce.fmin" => Kind::Reduce(MinNum),
        "vector.reduce.fmax" => Kind::Reduce(MaxNum),
        "vector.reduce.fminimum" => Kind::Reduce(Minimum),
        "vector.reduce.fmaximum" => Kind::Reduce(Maximum),
        "vector.reduce.fadd" => Kind::OrderedReduce(FAdd),
        "vector.reduce.fmul" => Kind::OrderedReduce(FMul),
        "memcpy" => Kind::Memory(MemCopy),
        "memmove" => Kind::Memory(MemMove),
        "memset" => Kind::Memory(MemSet),
        "memcpy.inline" => Kind::InlineMemory(MemCopy),
        "memset.inline" => Kind::InlineMemory(MemSet),
        "masked.load" | "masked.gather" => Kind::Masked(MaskedLoad, false),
        "masked.store" | "masked.scatter" => Kind::Masked(MaskedStore, false),
        "masked.expandload" => Kind::Masked(MaskedLoad, true),
        "masked.compressstore" => Kind::Masked(MaskedStore, true),
        "frameaddress" => Kind::Frame(FrameAddress),
        "returnaddress" => Kind::Frame(ReturnAddress),
        "prefetch" => Kind::Prefetch,
        "is.fpclass" => Kind::IsFloatClass,
        "is.constant" => Kind::IsConstant,
        "objectsize" => Kind::ObjectSize,
        "load.relative" => Kind::LoadRelative,
        "eh.typeid.for" => Kind::TypeSelector,
        "ptrmask" => Kind::PointerMask,
        "sincos" => Kind::SineAndCosine,
        "allow.ubsan.check" | "allow.runtime.check" | "experimental.widenable.condition" => {
            Kind::Literal(1)
        }
        "public.type.test" => Kind::Literal(1),
        "allow.sanitize.address" | "allow.sanitize.hwaddress" | "allow.sanitize.memory" => {
            Kind::Literal(0)
        }
        "allow.sanitize.thread" | "get.dynamic.area.offset" => Kind::Literal(0),
        _ => return None,
    })
}
