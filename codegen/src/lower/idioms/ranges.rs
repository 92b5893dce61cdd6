//! Interval arithmetic on the lanes of a vector.

use rcc_ir::{Extension, Function, Opcode, Value, low_bits};

/// Shifts by this much or more are not followed, so no bound can overflow.
const MAX_SHIFT: i64 = 16;

/// The least and the greatest value of any lane. Both fit 33 bits, unless they are those of a
/// result that is about to be refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub least: i64,
    pub most: i64,
}

impl Range {
    pub fn new(least: i64, most: i64) -> Self {
        Self { least, most }
    }

    /// All numbers that are the extension of so many bits.
    pub fn of(bits: u32, extension: Extension) -> Self {
        let least = match extension {
            Extension::Sign => -1 << (bits - 1),
            _ => 0,
        };
        Self::new(least, least + (1 << bits) - 1)
    }

    /// What the definition of a scalar shows.
    pub fn of_scalar(function: &Function, scalar: Value) -> Option<Self> {
        let node = &function.nodes[scalar];
        if let Some((_, mask)) = function.split_constant(scalar, Opcode::And) {
            return u32::try_from(mask).is_ok().then_some(Self::new(0, mask));
        }
        let extension = match node.opcode {
            Opcode::ZExt => Extension::Zero,
            Opcode::SExt => Extension::Sign,
            _ => return None,
        };
        let bits = function.ty(node.operand(0)).bits();
        (bits <= u32::BITS).then(|| Self::of(bits, extension))
    }

    pub fn fits(self, bits: u32, extension: Extension) -> bool {
        let room = Self::of(bits, extension);
        room.least <= self.least && self.most <= room.most
    }

    pub fn is_unsigned(self) -> bool {
        self.least >= 0
    }

    pub fn extension(self) -> Extension {
        Extension::of_signedness(!self.is_unsigned())
    }

    /// The range of an operation's exact result.
    pub fn after(opcode: Opcode, left: Self, right: Self) -> Option<Self> {
        let is_amount = right.least == right.most && (0..MAX_SHIFT).contains(&right.least);
        let amount = is_amount.then_some(right.least);
        let are_unsigned = left.is_unsigned() && right.is_unsigned();
        Some(match opcode {
            Opcode::Add => Self::new(left.least + right.least, left.most + right.most),
            Opcode::Sub => Self::new(left.least - right.most, left.most - right.least),
            Opcode::Mul => {
                let times =
                    |factor: i64| [right.least, right.most].map(|it| factor.saturating_mul(it));
                let corners = [times(left.least), times(left.most)];
                let corners = corners.as_flattened();
                Self::new(*corners.iter().min()?, *corners.iter().max()?)
            }
            Opcode::Shl => Self::new(left.least << amount?, left.most << amount?),
            Opcode::AShr | Opcode::LShr if are_unsigned || opcode == Opcode::AShr => {
                Self::new(left.least >> amount?, left.most >> amount?)
            }
            Opcode::SMin | Opcode::UMin if are_unsigned || opcode == Opcode::SMin => {
                Self::new(left.least.min(right.least), left.most.min(right.most))
            }
            Opcode::SMax => Self::new(left.least.max(right.least), left.most.max(right.most)),
            Opcode::And if are_unsigned => Self::new(0, left.most.min(right.most)),
            Opcode::Or | Opcode::Xor if are_unsigned => {
                let width = i64::BITS - (left.most | right.most).leading_zeros();
                Self::new(0, low_bits(width) as i64)
            }
            _ => return None,
        })
    }
}
