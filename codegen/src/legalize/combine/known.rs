//! What is known about the bits of each scalar integer. It is worked out once, as the node is
//! added.
//!
//! Facts never rest on a node's flags, so they hold even for a value that is poison.

use rcc_ir::{Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

#[derive(Clone, Copy, Debug)]
pub struct Known {
    /// The bits that may be set; none lie beyond the type's width.
    pub ones: u64,
    /// How many of the top bits are copies of the sign, the sign included.
    pub sign_bits: u32,
}

/// The low `bits` bits, from none to all.
#[inline]
pub fn low_bits(bits: u32) -> u64 {
    u64::MAX.checked_shl(bits).map_or(u64::MAX, |high| !high)
}

impl Known {
    /// What holds for every value of a type.
    #[inline]
    pub fn any(ty: Type) -> Self {
        Self {
            ones: if ty == Type::I32 {
                u32::MAX.into()
            } else {
                u64::MAX
            },
            sign_bits: 1,
        }
    }

    /// The position above the highest bit that may be set.
    #[inline]
    pub fn width(self) -> u32 {
        64 - self.ones.leading_zeros()
    }
}

impl Legalizer<'_> {
    #[inline]
    pub fn known(&self, value: Value) -> Known {
        self.known[value]
    }

    /// Whether a scalar register equals the extension of its low `bits`.
    #[inline]
    pub fn is_extended(&self, value: Value, bits: u32, extension: Extension) -> bool {
        match extension {
            Extension::Any => true,
            Extension::Zero => self.known(value).width() <= bits,
            Extension::Sign => self.known(value).sign_bits + bits > self.ty(value).bits(),
        }
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.known(value).width() < self.ty(value).element_bits()
    }

    pub(in crate::legalize) fn assume_extended(
        &mut self,
        value: Value,
        bits: u32,
        extension: Extension,
    ) {
        let spare = self.ty(value).bits() - bits;
        match extension {
            Extension::Any => {}
            Extension::Zero => {
                self.known[value] = Known {
                    ones: low_bits(bits),
                    sign_bits: spare,
                }
            }
            Extension::Sign => self.known[value].sign_bits = spare + 1,
        }
    }

    #[inline]
    pub(in crate::legalize) fn derive_known(&self, node: &Node) -> Known {
        let bits = match node.ty {
            Type::I32 => 32,
            Type::I64 => 64,
            _ => return Known::any(node.ty),
        };
        let (ones, sign_bits) = self.bounds(node, bits);
        let ones = ones & low_bits(bits);
        Known {
            ones,
            sign_bits: sign_bits
                .max(ones.leading_zeros() + bits - 64)
                .clamp(1, bits),
        }
    }

    #[inline]
    fn bounds(&self, node: &Node, bits: u32) -> (u64, u32) {
        use Opcode::*;
        let operand = |index: usize| self.known[node.words[index]];
        let either = |first: Known, second: Known| {
            (
                first.ones | second.ones,
                first.sign_bits.min(second.sign_bits),
            )
        };
        let amount = || {
            self.constant_of(node.words[1])
                .map(|amount| amount as u32 % bits)
        };
        match node.opcode {
            Constant => (
                node.immediate() as u64,
                (node.immediate() ^ node.immediate() >> 63).leading_zeros() + bits - 64,
            ),
            Load => match (
                node.access().extension,
                8 * u32::from(node.access().narrow_bytes),
            ) {
                (_, 0) => (u64::MAX, 1),
                (Extension::Sign, width) => (u64::MAX, bits - width + 1),
                (_, width) => (low_bits(width), 1),
            },
            ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
            | UMulOverflows | SMulOverflows => (1, 1),
            And => (
                operand(0).ones & operand(1).ones,
                either(operand(0), operand(1)).1,
            ),
            Or | Xor | UMin | UMax | SMin | SMax => either(operand(0), operand(1)),
            Select => either(operand(1), operand(2)),
            Add => {
                let (ones, sign_bits) = either(operand(0), operand(1));
                let highest = operand(0)
                    .ones
                    .checked_add(operand(1).ones)
                    .map_or(64, |sum| 64 - sum.leading_zeros());
                (
                    low_bits(highest) & !low_bits(ones.trailing_zeros()),
                    sign_bits - 1,
                )
            }
            Sub => (u64::MAX, either(operand(0), operand(1)).1 - 1),
            Mul => {
                let sign_bits =
                    (operand(0).sign_bits + operand(1).sign_bits).saturating_sub(bits + 1);
                (low_bits(operand(0).width() + operand(1).width()), sign_bits)
            }
            UDiv => (low_bits(operand(0).width()), 1),
            URem => (low_bits(operand(0).width().min(operand(1).width())), 1),
            Shl => amount().map_or((u64::MAX, 1), |amount| {
                (
                    operand(0).ones << amount,
                    operand(0).sign_bits.saturating_sub(amount),
                )
            }),
            LShr => (
                amount().map_or(low_bits(operand(0).width()), |amount| {
                    operand(0).ones >> amount
                }),
                1,
            ),
            AShr => (u64::MAX, operand(0).sign_bits + amount().unwrap_or(0)),
            ZExt => (operand(0).ones, 1),
            SExt => (u64::MAX, operand(0).sign_bits + 32),
            Trunc => (operand(0).ones, operand(0).sign_bits.saturating_sub(32)),
            SExtInPlace => (u64::MAX, bits + 1 - u32::from(node.detail)),
            PopCount => (127, 1),
            ExtractLane => (low_bits(self.ty(node.words[0]).element_bits()), 1),
            LaneMask => (low_bits(self.ty(node.words[0]).lanes()), 1),
            _ => (u64::MAX, 1),
        }
    }
}
