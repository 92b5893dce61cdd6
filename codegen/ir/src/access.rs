//! How a node touches memory.

use crate::Extension;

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

/// The address spaces that are x86's segments. Their addresses count from a base that only the
/// processor knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Gs = 256,
    Fs = 257,
}

/// The detail of a node that touches memory.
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
    /// Where `pack` puts the ordering.
    pub(crate) const ORDERING_BITS: u16 = 7 << 3;

    /// A plain access to an address that is a multiple of `bytes`.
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
