//! Arithmetic intrinsics that are made of several nodes.

use rcc_ir::{Condition, Flags, Node, Opcode, Risk, Slot, Type, Value};

use super::{Builder, Leaves, MemoryAccess, Operand};
use crate::error::{Result, fail};
use crate::module::{SourceType, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// `minimumnum` or `maximumnum`: like this opcode, but a number is preferred to a NaN.
    ExtremeNumber(Opcode),
    Canonicalize,
    FromHalfBits,
    ToHalfBits,
    FixedPoint {
        is_signed: bool,
        divides: bool,
        saturates: bool,
    },
    CarrylessProduct,
    /// A libm routine that stores a second result through a pointer. Holds its name for each of
    /// `SPLIT_TYPES`.
    Split(&'static [&'static str; 4]),
}

const SPLIT_TYPES: [Type; 4] = [Type::F32, Type::F64, Type::F80, Type::F128];
/// Wider carry-less products would take too many nodes.
const MAX_CARRYLESS_BITS: u32 = 256;

impl Numeric {
    pub fn named(stem: &str) -> Option<Self> {
        Some(match stem {
            "minimumnum" => Self::ExtremeNumber(Opcode::Minimum),
            "maximumnum" => Self::ExtremeNumber(Opcode::Maximum),
            "canonicalize" => Self::Canonicalize,
            "convert.from.fp16" => Self::FromHalfBits,
            "convert.to.fp16" => Self::ToHalfBits,
            "clmul" => Self::CarrylessProduct,
            "frexp" => Self::Split(&["frexpf", "frexp", "frexpl", "frexpf128"]),
            "modf" => Self::Split(&["modff", "modf", "modfl", "modff128"]),
            _ => match stem.strip_suffix(".sat").unwrap_or(stem) {
                name @ ("smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix") => Self::FixedPoint {
                    is_signed: name.starts_with('s'),
                    divides: name.contains("div"),
                    saturates: name != stem,
                },
                _ => return None,
            },
        })
    }
}

impl Builder<'_> {
    pub(super) fn numeric(
        &mut self,
        operation: Numeric,
        ty: Type,
        values: &[Value],
    ) -> Result<Value> {
        Ok(match (operation, values) {
            (Numeric::ExtremeNumber(opcode), &[left, right]) => {
                let operands = [(left, right), (right, left)].map(|(own, other)| {
                    let is_nan = self.comparison(Condition::FUNO, own, own, Flags::empty());
                    self.node(Opcode::Select, ty, [is_nan, other, own])
                });
                self.node(opcode, ty, operands)
            }
            (Numeric::Canonicalize, &[value]) if ty.is_float() => {
                // canonicalize(x)  =>  x * 1.0, where the `Pin` keeps the product from folding.
                let one = self.integer(ty.with_element(Type::I32), 1);
                let one = self.node(Opcode::SiToFp, ty, [one]);
                let one = self.node(Opcode::Pin, ty, [one]);
                self.node(Opcode::FMul, ty, [value, one])
            }
            (Numeric::FromHalfBits, &[bits]) => {
                let half = self.node(Opcode::Bitcast, Type::F16, [bits]);
                self.node(Opcode::FpExt, ty, [half])
            }
            (Numeric::ToHalfBits, &[float]) => {
                let half = self.node(Opcode::FpTrunc, Type::F16, [float]);
                self.node(Opcode::Bitcast, ty, [half])
            }
            (
                Numeric::FixedPoint {
                    is_signed,
                    divides,
                    saturates,
                },
                &[left, right, scale],
            ) if ty.is_integer() && ty.element_bits() < Type::MAX_BITS / 2 => {
                let exact = self.fixed_point(
                    [left, right],
                    self.immediate(scale)?,
                    is_signed,
                    divides,
                    ty,
                )?;
                let fitted = if saturates {
                    self.saturate(exact, ty.element_bits(), is_signed)
                } else {
                    exact
                };
                self.node(Opcode::Trunc, ty, [fitted])
            }
            (Numeric::CarrylessProduct, &[left, right])
                if ty.is_integer() && ty.element_bits() <= MAX_CARRYLESS_BITS =>
            {
                let one = self.integer(ty, 1);
                (0..ty.element_bits()).fold(self.integer(ty, 0), |total, position| {
                    let bit = self.with_number(Opcode::Shl, one, position.into());
                    let factor = self.node(Opcode::And, ty, [right, bit]);
                    let term = self.node(Opcode::Mul, ty, [left, factor]);
                    self.node(Opcode::Xor, ty, [total, term])
                })
            }
            _ => return Err(self.mismatch()),
        })
    }

    fn with_number(&mut self, opcode: Opcode, value: Value, number: i64) -> Value {
        let ty = self.function.ty(value);
        let number = self.integer(ty, number);
        self.node(opcode, ty, [value, number])
    }

    /// Multiplies or divides fixed-point numbers in twice their width, and rounds the result down.
    fn fixed_point(
        &mut self,
        operands: [Value; 2],
        scale: i64,
        is_signed: bool,
        divides: bool,
        ty: Type,
    ) -> Result<Value> {
        if !(0..=ty.element_bits().into()).contains(&scale) {
            return Err(self.mismatch());
        }
        let wide = ty.with_element(Type::integer(2 * ty.element_bits()));
        let [left, right] = operands.map(|it| {
            self.node(
                if is_signed {
                    Opcode::SExt
                } else {
                    Opcode::ZExt
                },
                wide,
                [it],
            )
        });
        if !divides {
            let product = self.node(Opcode::Mul, wide, [left, right]);
            return Ok(self.with_number(
                if is_signed {
                    Opcode::AShr
                } else {
                    Opcode::LShr
                },
                product,
                scale,
            ));
        }
        let dividend = self.with_number(Opcode::Shl, left, scale);
        let quotient = self.node(
            if is_signed {
                Opcode::SDiv
            } else {
                Opcode::UDiv
            },
            wide,
            [dividend, right],
        );
        if !is_signed {
            return Ok(quotient);
        }
        // The division rounds towards zero, so an inexact negative quotient needs one less.
        let restored = self.node(Opcode::Mul, wide, [quotient, right]);
        let signs = self.node(Opcode::Xor, wide, [left, right]);
        let is_inexact = self.comparison(Condition::NE, restored, dividend, Flags::empty());
        let step = self.with_number(Opcode::AShr, signs, i64::from(wide.element_bits()) - 1);
        let lowered = self.node(Opcode::Add, wide, [quotient, step]);
        Ok(self.node(Opcode::Select, wide, [is_inexact, lowered, quotient]))
    }

    /// Clamps a value to the range of `bits` bits, which is half its width.
    fn saturate(&mut self, value: Value, bits: u32, is_signed: bool) -> Value {
        let ty = self.function.ty(value);
        let ones = self.integer(ty, -1);
        let most = self.with_number(Opcode::LShr, ones, i64::from(bits) + i64::from(is_signed));
        if !is_signed {
            return self.node(Opcode::UMin, ty, [value, most]);
        }
        let capped = self.node(Opcode::SMin, ty, [value, most]);
        let least = self.node(Opcode::Xor, ty, [most, ones]);
        self.node(Opcode::SMax, ty, [capped, least])
    }

    /// Lowers `frexp` or `modf` to one call for each lane, with a stack slot for the second result.
    pub(super) fn split_float(
        &mut self,
        types: &mut Types,
        names: &[&'static str; 4],
        result: SourceType,
        whole: Operand,
    ) -> Result<Operand> {
        let ty = whole.ty.lowered();
        let second = types
            .member(result, 1)
            .map_or(Type::VOID, |member| member.ty.lowered());
        if !ty.is_float() || second == Type::VOID || second.with_element(ty.element()) != ty {
            return Err(self.mismatch());
        }
        let slot = self.function.slots.push(Slot {
            is_scalable: false,
            size: 16,
            alignment: 16,
            risk: Risk::None,
            host: None,
        });
        let place = Operand {
            ty: SourceType::POINTER,
            value: self.push(Node::address(Opcode::SlotAddress, slot.0, 0)),
        };
        let wide = if ty.element_bits() == 16 {
            Type::F32
        } else {
            ty.element()
        };
        let Some(form) = SPLIT_TYPES.iter().position(|&it| it == wide) else {
            fail!(self.offset, "llvm.{} is not supported for {ty}", names[1]);
        };
        self.require_fixed(ty)?;
        let mut halves = [Leaves::new(), Leaves::new()];
        for position in 0..ty.lanes() {
            let lane = self.lane(whole.value, position);
            let lane = Operand {
                ty: SourceType::Plain(wide),
                value: self.convert(lane, wide),
            };
            let returned = self.call_runtime(types, names[form], lane.ty, &[lane, place])?;
            let stored = SourceType::Plain(if second.is_float() { wide } else { Type::I32 });
            let stored = self.load(types, stored, place, MemoryAccess::default())?;
            halves[0].push(self.convert(returned.value, ty.element()));
            halves[1].push(self.convert(stored.value, second.element()));
        }
        let [first, second] = [(ty, &halves[0]), (second, &halves[1])].map(|(ty, lanes)| {
            if ty.is_vector() {
                self.vector(ty, lanes)
            } else {
                lanes[0]
            }
        });
        self.pair(
            types,
            Operand {
                ty: whole.ty,
                value: first,
            },
            second,
        )
    }

    /// Changes the width of a float or of a signed integer.
    fn convert(&mut self, value: Value, ty: Type) -> Value {
        match self.function.ty(value).bits().cmp(&ty.bits()) {
            _ if ty.is_integer() => self.resize(value, ty, Opcode::SExt),
            std::cmp::Ordering::Less => self.node(Opcode::FpExt, ty, [value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.node(Opcode::FpTrunc, ty, [value]),
        }
    }
}
