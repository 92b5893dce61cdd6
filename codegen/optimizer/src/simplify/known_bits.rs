//! What is known about the bits of each integer of at most 64 bits, or of all lanes of a vector of
//! them. It is worked out once, from the operands, as the node is added.

use rcc_ir::{ANY_LANE, Extension, Function, IndexVec, Node, Opcode, Type, Value, low_bits};

#[derive(Clone, Copy, Debug)]
pub struct KnownBits {
    /// The bits that may be set. None lie beyond the type's width.
    pub ones: u64,
    /// How many of the top bits are copies of the sign, the sign included.
    pub sign_bits: u32,
}

/// These say nothing, for any width.
const ANY_ONES: u64 = u64::MAX;
const ANY_SIGN_BITS: u32 = 1;

impl KnownBits {
    /// What holds for every value of a type.
    #[inline]
    pub fn unknown(ty: Type) -> Self {
        Self::with_ones(ty.lane_bits().map_or(ANY_ONES, low_bits))
    }

    /// The position above the highest bit that may be set.
    #[inline]
    pub fn width(self) -> u32 {
        64 - self.ones.leading_zeros()
    }

    #[inline]
    fn with_ones(ones: u64) -> Self {
        let sign_bits = ANY_SIGN_BITS;
        Self { ones, sign_bits }
    }

    #[inline]
    fn with_sign_bits(sign_bits: u32) -> Self {
        let ones = ANY_ONES;
        Self { ones, sign_bits }
    }

    /// What holds for a value that is either this or the other.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            ones: self.ones | other.ones,
            sign_bits: self.sign_bits.min(other.sign_bits),
        }
    }

    /// What holds for a value of which both are true.
    pub(super) fn intersection(self, other: Self) -> Self {
        Self {
            ones: self.ones & other.ones,
            sign_bits: self.sign_bits.max(other.sign_bits),
        }
    }

    /// Whether a number of `width` bits is the extension of its low `bits`.
    #[inline]
    pub fn is_extended(self, width: u32, bits: u32, extension: Extension) -> bool {
        match extension {
            Extension::Any => true,
            Extension::Zero => self.width() <= bits,
            Extension::Sign => self.sign_bits + bits > width,
        }
    }

    /// What holds for the low bits of a number, if this many others are dropped.
    #[inline]
    fn truncated(self, dropped: u32) -> Self {
        Self {
            ones: self.ones,
            sign_bits: self.sign_bits.saturating_sub(dropped),
        }
    }

    /// `known` describes the nodes of `function`.
    #[inline]
    pub(super) fn derive(node: &Node, function: &Function, known: &IndexVec<Value, Self>) -> Self {
        let (bits, rough) = match node.ty.word_bits() {
            Some(bits) => (bits, transfer(node, bits, function, known)),
            None if node.ty != Type::VOID
                && let Some(bits) = node.ty.lane_bits() =>
            {
                (bits, transfer_lanes(node, bits, function, known))
            }
            None => return Self::with_ones(ANY_ONES),
        };
        let ones = rough.ones & u64::MAX >> (64 - bits);
        let mut sign_bits = rough.sign_bits.max(1).min(bits);
        // Of most values nothing is known, and counting zeros is slow on some processors.
        if rough.ones != ANY_ONES {
            sign_bits = sign_bits.max(ones.leading_zeros() + bits - 64);
        }
        Self { ones, sign_bits }
    }
}

/// The effect of each operation on known bits. `derive` trims the result to the width, `bits`.
#[inline(always)]
fn transfer(
    node: &Node,
    bits: u32,
    function: &Function,
    known: &IndexVec<Value, KnownBits>,
) -> KnownBits {
    use Opcode::*;
    let of = |position| known[node.operand(position)];
    let source = || function.ty(node.operand(0));
    let amount = || Some(function.constant(node.operand(1))? as u32).filter(|&it| it < bits);
    match node.opcode {
        Constant if node.immediate() >= 0 => KnownBits::with_ones(node.immediate() as u64),
        Constant => KnownBits {
            ones: node.immediate() as u64,
            sign_bits: node.immediate().leading_ones() + bits - 64,
        },
        Load => of_load(node, bits),
        ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
        | UMulOverflows | SMulOverflows | CarryOut | CompareWithBorrow | TestLanes => {
            KnownBits::with_ones(1)
        }
        VScale if node.number() > 0 => {
            let most = node.data() as u64 * u64::from(Type::MAX_VSCALE);
            KnownBits::with_ones(
                low_bits(most.ilog2() + 1) & !low_bits(node.data().trailing_zeros()),
            )
        }
        And => KnownBits {
            ones: of(0).ones & of(1).ones,
            ..of(0).union(of(1))
        },
        Or | Xor | UMin | UMax | SMin | SMax => of(0).union(of(1)),
        Select => of(1).union(of(2)),
        Add => of_sum(of(0), of(1)),
        Sub => KnownBits::with_sign_bits(of(0).union(of(1)).sign_bits - 1),
        Mul => KnownBits {
            ones: low_bits(of(0).width() + of(1).width()),
            sign_bits: (of(0).sign_bits + of(1).sign_bits).saturating_sub(bits + 1),
        },
        UDiv => KnownBits::with_ones(low_bits(of(0).width())),
        URem => KnownBits::with_ones(low_bits(of(0).width().min(of(1).width()))),
        Shl if let Some(amount) = amount() => KnownBits {
            ones: of(0).ones << amount,
            sign_bits: of(0).sign_bits.saturating_sub(amount),
        },
        LShr if let Some(amount) = amount() => KnownBits::with_ones(of(0).ones >> amount),
        LShr => KnownBits::with_ones(low_bits(of(0).width())),
        AShr => KnownBits::with_sign_bits(of(0).sign_bits + amount().unwrap_or(0)),
        ZExt => KnownBits::with_ones(of(0).ones),
        SExt => KnownBits::with_sign_bits(of(0).sign_bits + bits - source().bits()),
        Trunc => of(0).truncated(source().bits() - bits),
        SExtInPlace => KnownBits::with_sign_bits(bits + 1 - u32::from(node.detail)),
        // No count exceeds 64.
        PopCount => KnownBits::with_ones(0x7f),
        ExtractLane => KnownBits::with_ones(low_bits(source().element_bits())),
        LaneMask => KnownBits::with_ones(low_bits(source().lanes())),
        _ => KnownBits::with_ones(ANY_ONES),
    }
}

/// The same for vectors, which have operations of their own and differ in a few others.
#[inline(never)]
fn transfer_lanes(
    node: &Node,
    bits: u32,
    function: &Function,
    known: &IndexVec<Value, KnownBits>,
) -> KnownBits {
    use Opcode::*;
    const UNKNOWN: KnownBits = KnownBits {
        ones: ANY_ONES,
        sign_bits: ANY_SIGN_BITS,
    };
    let of = |position| known[node.operand(position)];
    let source_bits = || function.ty(node.operand(0)).element_bits();
    let in_lane = |scalar| known[scalar].truncated(function.ty(scalar).bits() - bits);
    let of_all = |lanes: &[Value]| lanes.iter().map(|&it| in_lane(it)).reduce(KnownBits::union);
    match node.opcode {
        Load | Trunc | ZExt | SExt => UNKNOWN,
        LoadLanes => of_load(node, bits),
        ICmp | FCmp => KnownBits::with_sign_bits(bits),
        VectorConstant | BuildVector => of_all(function.list(node.span())).unwrap_or(UNKNOWN),
        Splat => in_lane(node.operand(0)),
        LowHalf | HighHalf => of(0),
        Concatenate => of(0).union(of(1)),
        Bitcast if source_bits() == bits => of(0),
        Bitcast if source_bits() > bits && of(0).sign_bits == source_bits() => {
            KnownBits::with_sign_bits(bits)
        }
        ZExtLow | ZExtHigh => KnownBits::with_ones(of(0).ones),
        SExtLow | SExtHigh if of(0).width() < source_bits() => KnownBits::with_ones(of(0).ones),
        SExtLow | SExtHigh => KnownBits::with_sign_bits(of(0).sign_bits + bits - source_bits()),
        Narrow => of(0).union(of(1)).truncated(bits),
        PackSigned => KnownBits::with_sign_bits(of(0).union(of(1)).truncated(bits).sign_bits),
        UMin => KnownBits::with_ones(low_bits(of(0).width().min(of(1).width()))),
        UMulHigh => KnownBits::with_ones(low_bits(
            (of(0).width() + of(1).width()).saturating_sub(bits),
        )),
        Shuffle => {
            let mask = function.mask(node);
            let source = &function.nodes[node.operand(0)];
            match source.operands_if(InsertLane) {
                Some([_, scalar, index])
                    if mask
                        .iter()
                        .all(|&it| function.constant(index) == Some(it.into())) =>
                {
                    in_lane(scalar)
                }
                _ if mask.iter().all(|&lane| lane < source.ty.lanes()) => of(0),
                _ if mask.contains(&ANY_LANE) => UNKNOWN,
                _ => of(0).union(of(1)),
            }
        }
        _ => transfer(node, bits, function, known),
    }
}

#[inline]
fn of_load(load: &Node, bits: u32) -> KnownBits {
    let access = load.access();
    match (access.extension, 8 * u32::from(access.narrow_bytes)) {
        (_, 0) => KnownBits::with_ones(ANY_ONES),
        (Extension::Sign, loaded) => KnownBits::with_sign_bits(bits - loaded + 1),
        (_, loaded) => KnownBits::with_ones(low_bits(loaded)),
    }
}

/// A sum keeps the trailing zeros that both terms have, and is no larger than their largest values
/// together.
#[inline]
fn of_sum(left: KnownBits, right: KnownBits) -> KnownBits {
    let either = left.union(right);
    let reach = match left.ones.checked_add(right.ones) {
        Some(largest) => low_bits(64 - largest.leading_zeros()),
        None => ANY_ONES,
    };
    KnownBits {
        ones: reach & !low_bits(either.ones.trailing_zeros()),
        sign_bits: either.sign_bits - 1,
    }
}
