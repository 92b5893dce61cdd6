//! Instructions. Each defines at most one value and is named by it.

use crate::{Condition, Opcode, Span, Type, index_type};

index_type! {
    /// A node, and the value that it defines.
    pub Value
}

bitflags::bitflags! {
    /// Facts about a node. Integer, float and memory operations read the same bits differently.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        const NO_UNSIGNED_WRAP = 1;
        const NO_SIGNED_WRAP = 2;
        const EXACT = 4;
        const DISJOINT = 8;
        const NON_NEGATIVE = 16;
        const ZERO_IS_POISON = 32;
        /// On a legal unsigned compare: no operand has more bits than a narrow load among them.
        const AS_NARROW_AS_LOADS = 64;
        /// On a select or branch: a branch predictor would do badly.
        const UNPREDICTABLE = 128;

        const NO_NANS = 1;
        const NO_INFINITIES = 2;
        const NO_SIGNED_ZEROS = 4;
        const ALLOW_RECIPROCAL = 8;
        const ALLOW_CONTRACTION = 16;
        const ALLOW_APPROXIMATION = 32;
        const ALLOW_REASSOCIATION = 64;

        const VOLATILE = 1;
        const INVARIANT = 2;
        const SINGLE_THREAD = 4;

        /// On a trap: it must keep an address of its own.
        const UNMERGEABLE = 8;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ordering {
    #[default]
    NotAtomic,
    /// Also stands for `unordered`.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// How a narrow value fills a wider place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    /// The upper bits, if there are any, may be anything.
    #[default]
    Any,
    Zero,
    Sign,
}

/// Which way a `Select` nearly always goes, by its profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    Unknown,
    ToTrue,
    ToFalse,
}

impl Lean {
    /// How many times as often as the other way it must be taken.
    pub const ODDS: u32 = 100;

    pub fn of(select: &Node) -> Self {
        [Self::ToTrue, Self::ToFalse]
            .into_iter()
            .find(|&lean| lean as u16 == select.detail)
            .unwrap_or(Self::Unknown)
    }

    pub fn from_weights(weights: &[u32]) -> Self {
        match *weights {
            [holds, fails] if holds / Self::ODDS > fails => Self::ToTrue,
            [holds, fails] if fails / Self::ODDS > holds => Self::ToFalse,
            _ => Self::Unknown,
        }
    }
}

/// The operation of an `AtomicUpdate`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Update {
    #[default]
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    /// Adds one, or gives zero if the old value has reached the operand.
    IncrementWrapping,
    /// Subtracts one, or gives the operand if the old value is zero or above it.
    DecrementWrapping,
    /// Subtracts the operand unless that would wrap.
    SubIfAtLeast,
    SubSaturating,
}

impl Update {
    /// Every operation, with its name in LLVM IR.
    #[rustfmt::skip]
    pub const ALL: [(Self, &str); 21] = [
        (Self::Exchange, "xchg"), (Self::Add, "add"), (Self::Sub, "sub"), (Self::And, "and"), (Self::Nand, "nand"),
        (Self::Or, "or"), (Self::Xor, "xor"), (Self::SMax, "max"), (Self::SMin, "min"), (Self::UMax, "umax"),
        (Self::UMin, "umin"), (Self::FAdd, "fadd"), (Self::FSub, "fsub"), (Self::FMax, "fmax"), (Self::FMin, "fmin"),
        (Self::FMaximum, "fmaximum"), (Self::FMinimum, "fminimum"), (Self::IncrementWrapping, "uinc_wrap"),
        (Self::DecrementWrapping, "udec_wrap"), (Self::SubIfAtLeast, "usub_cond"), (Self::SubSaturating, "usub_sat"),
    ];

    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum
        )
    }
}

/// How a node touches memory; packed into `Node::detail`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The logarithm of the known alignment, at most 7: no instruction gains from more.
    pub alignment_log2: u8,
    pub ordering: Ordering,
    /// After legalization: the bytes accessed if they are fewer than the value has (1, 2, 4 or 8),
    /// else 0.
    pub narrow_bytes: u8,
    /// How a narrow load fills its result.
    pub extension: Extension,
    pub update: Update,
}

impl Access {
    #[inline]
    pub fn aligned(bytes: u64) -> Self {
        Self {
            alignment_log2: bytes.trailing_zeros().min(7) as u8,
            ..Self::default()
        }
    }

    #[inline]
    pub const fn pack(self) -> u16 {
        self.alignment_log2 as u16
            | (self.ordering as u16) << 3
            | ((u8::BITS - self.narrow_bytes.leading_zeros()) as u16) << 6
            | (self.extension as u16) << 9
            | (self.update as u16) << 11
    }

    #[inline]
    pub fn unpack(detail: u16) -> Self {
        use {Extension::*, Ordering::*};
        const ORDERINGS: [Ordering; 8] = [
            NotAtomic,
            Relaxed,
            Acquire,
            Release,
            AcquireRelease,
            Sequential,
            Sequential,
            Sequential,
        ];
        let field = |start: u32, bits: u32| usize::from(detail >> start) & ((1 << bits) - 1);
        Self {
            alignment_log2: field(0, 3) as u8,
            ordering: ORDERINGS[field(3, 3)],
            narrow_bytes: (1 << field(6, 3)) >> 1,
            extension: [Any, Zero, Sign, Any][field(9, 2)],
            update: Update::ALL
                .get(field(11, 5))
                .map_or(Update::Exchange, |row| row.0),
        }
    }
}

/// One instruction. Its [`Opcode`] says what `detail` and `words` mean; unused words are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub opcode: Opcode,
    pub flags: Flags,
    pub detail: u16,
    /// The type of the result.
    pub ty: Type,
    pub words: [Value; 3],
}

const _: () = assert!(size_of::<Node>() == 20);

impl Node {
    #[inline]
    pub fn new<const COUNT: usize>(opcode: Opcode, ty: Type, operands: [Value; COUNT]) -> Self {
        let mut words = [Value(0); 3];
        words[..COUNT].copy_from_slice(&operands);
        Self {
            opcode,
            flags: Flags::empty(),
            detail: 0,
            ty,
            words,
        }
    }

    /// A node with `span` in its first two words.
    #[inline]
    pub fn spanning(opcode: Opcode, ty: Type, span: Span) -> Self {
        Self::new(opcode, ty, [Value(span.start), Value(span.end)])
    }

    /// A `Constant`; an integer is first wrapped to the width of `ty`.
    #[inline]
    pub fn constant(ty: Type, bits: i64) -> Self {
        let unused = if ty.is_integer() {
            64 - ty.element_bits()
        } else {
            0
        };
        Self::new(Opcode::Constant, ty, []).with_immediate(bits << unused >> unused)
    }

    /// A `SymbolAddress`, `RuntimeAddress` or `SlotAddress`.
    #[inline]
    pub fn address(opcode: Opcode, index: u32, offset: i64) -> Self {
        Self::new(opcode, Type::POINTER, [])
            .with_immediate(offset)
            .with_data(index)
    }

    #[inline]
    pub fn with_immediate(mut self, immediate: i64) -> Self {
        self.words[0] = Value(immediate as u32);
        self.words[1] = Value((immediate >> 32) as u32);
        self
    }

    #[inline]
    pub fn with_data(mut self, data: u32) -> Self {
        self.words[2] = Value(data);
        self
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub fn with_detail(self, detail: u16) -> Self {
        Self { detail, ..self }
    }

    #[inline]
    pub fn with_condition(self, condition: Condition) -> Self {
        self.with_detail(condition.0.into())
    }

    #[inline]
    pub fn with_access(self, access: Access) -> Self {
        self.with_detail(access.pack())
    }

    /// The bits of a `Constant`, or the offset of an address.
    #[inline]
    pub fn immediate(&self) -> i64 {
        i64::from(self.words[0].0) | i64::from(self.words[1].0) << 32
    }

    /// Word 2.
    #[inline]
    pub fn data(&self) -> u32 {
        self.words[2].0
    }

    /// Words 0 and 1.
    #[inline]
    pub fn span(&self) -> Span {
        Span {
            start: self.words[0].0,
            end: self.words[1].0,
        }
    }

    /// The cases of a `Switch` or `TableJump`.
    #[inline]
    pub fn cases(&self) -> Span {
        Span {
            start: self.words[1].0,
            end: self.words[2].0,
        }
    }

    #[inline]
    pub fn condition(&self) -> Condition {
        Condition(self.detail as u8)
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::unpack(self.detail)
    }

    /// Whether the node must run even if its value is unused.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.opcode.has_effect()
            | matches!(self.opcode, Opcode::Load | Opcode::InlineAssembly) & self.is_ordered()
    }

    /// Whether an access is volatile or atomic.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(Flags::VOLATILE) | self.is_atomic()
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.detail >> 3 & 7 != Ordering::NotAtomic as u16
    }
}
