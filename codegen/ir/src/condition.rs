//! Comparison predicates.

/// A predicate, as the set of outcomes (equal, greater, less, unordered) for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(pub u8);

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;
const SIGNED: u8 = 16;
const FLOAT: u8 = 32;

macro_rules! conditions {
    ($($name:ident $text:literal $bits:expr;)*) => {
        impl Condition {
            $(pub const $name: Self = Self($bits);)*
            /// Every predicate, with its name in LLVM IR.
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $text)),*];
        }
    };
}

conditions! {
    EQ "eq" EQUAL;
    NE "ne" GREATER | LESS;
    UGT "ugt" GREATER;
    UGE "uge" GREATER | EQUAL;
    ULT "ult" LESS;
    ULE "ule" LESS | EQUAL;
    SGT "sgt" SIGNED | GREATER;
    SGE "sge" SIGNED | GREATER | EQUAL;
    SLT "slt" SIGNED | LESS;
    SLE "sle" SIGNED | LESS | EQUAL;
    FFALSE "false" FLOAT;
    FOEQ "oeq" FLOAT | EQUAL;
    FOGT "ogt" FLOAT | GREATER;
    FOGE "oge" FLOAT | GREATER | EQUAL;
    FOLT "olt" FLOAT | LESS;
    FOLE "ole" FLOAT | LESS | EQUAL;
    FONE "one" FLOAT | LESS | GREATER;
    FORD "ord" FLOAT | LESS | GREATER | EQUAL;
    FUNO "uno" FLOAT | UNORDERED;
    FUEQ "ueq" FLOAT | UNORDERED | EQUAL;
    FUGT "ugt" FLOAT | UNORDERED | GREATER;
    FUGE "uge" FLOAT | UNORDERED | GREATER | EQUAL;
    FULT "ult" FLOAT | UNORDERED | LESS;
    FULE "ule" FLOAT | UNORDERED | LESS | EQUAL;
    FUNE "une" FLOAT | UNORDERED | LESS | GREATER;
    FTRUE "true" FLOAT | UNORDERED | LESS | GREATER | EQUAL;
}

impl Condition {
    pub fn name(self) -> &'static str {
        Self::ALL
            .iter()
            .find(|(condition, _)| *condition == self)
            .map_or("invalid", |(_, name)| name)
    }

    pub const fn is_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    pub const fn is_signed(self) -> bool {
        self.0 & SIGNED != 0
    }

    /// Whether this is the integer `eq` or `ne`.
    pub const fn is_equality(self) -> bool {
        self.0 == Self::EQ.0 || self.0 == Self::NE.0
    }

    /// Whether the predicate holds for operands that compare as `ordering`; `None` is unordered.
    pub const fn holds_for(self, ordering: Option<std::cmp::Ordering>) -> bool {
        let outcome = match ordering {
            Some(std::cmp::Ordering::Less) => LESS,
            Some(std::cmp::Ordering::Equal) => EQUAL,
            Some(std::cmp::Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self.0 & outcome != 0
    }

    /// The predicate that holds exactly when this one does not.
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ (EQUAL | GREATER | LESS | if self.is_float() { UNORDERED } else { 0 }))
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> Self {
        Self(self.0 & !(GREATER | LESS) | (self.0 & GREATER) << 1 | (self.0 & LESS) >> 1)
    }

    pub const fn unsigned(self) -> Self {
        Self(self.0 & !SIGNED)
    }

    /// The signed form of an integer ordering.
    pub const fn signed(self) -> Self {
        if self.is_equality() {
            self
        } else {
            Self(self.0 | SIGNED)
        }
    }

    /// The same predicate, but false for equal operands.
    pub const fn strict(self) -> Self {
        Self(self.0 & !EQUAL)
    }
}
