//! Does arithmetic on extended lanes at the least width that holds its result.
//!
//! C widens bytes to `int` before it computes with them, which takes four times the registers. The
//! bounds of each extended vector are followed through a block, and its extension is put off until
//! they outgrow half of a lane.

use rcc_ir::{BlockId, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

/// The least and the greatest value of any lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bounds(pub i64, pub i64);

impl Bounds {
    pub fn of(bits: u32, extension: Extension) -> Self {
        let least = if extension == Extension::Sign {
            -1 << (bits - 1)
        } else {
            0
        };
        Self(least, least + (1 << bits) - 1)
    }

    pub fn fit(self, bits: u32, extension: Extension) -> bool {
        let Self(least, most) = Self::of(bits, extension);
        least <= self.0 && self.1 <= most
    }

    fn extension(self) -> Extension {
        if self.0 < 0 {
            Extension::Sign
        } else {
            Extension::Zero
        }
    }

    fn after(opcode: Opcode, Self(least, most): Self, other: Self) -> Option<Self> {
        let amount = (other.0 == other.1 && (0..16).contains(&other.0)).then_some(other.0);
        let are_unsigned = least >= 0 && other.0 >= 0;
        Some(match opcode {
            Opcode::Add => Self(least + other.0, most + other.1),
            Opcode::Sub => Self(least - other.1, most - other.0),
            Opcode::Mul => {
                let corners = [
                    (least, other.0),
                    (least, other.1),
                    (most, other.0),
                    (most, other.1),
                ];
                let products = corners
                    .into_iter()
                    .map(|(left, right)| left.saturating_mul(right));
                Self(products.clone().min()?, products.max()?)
            }
            Opcode::Shl => Self(least << amount?, most << amount?),
            Opcode::AShr | Opcode::LShr if are_unsigned || opcode == Opcode::AShr => {
                Self(least >> amount?, most >> amount?)
            }
            Opcode::SMin | Opcode::UMin if are_unsigned || opcode == Opcode::SMin => {
                Self(least.min(other.0), most.min(other.1))
            }
            Opcode::And if are_unsigned => Self(0, most.min(other.1)),
            Opcode::Or | Opcode::Xor if are_unsigned => {
                Self(0, (1 << (64 - (most | other.1).leading_zeros())) - 1)
            }
            Opcode::SMax => Self(least.max(other.0), most.max(other.1)),
            _ => return None,
        })
    }
}

/// An input vector that is the extension of narrower lanes, or a small constant.
#[derive(Clone, Copy)]
pub struct Narrowed {
    /// An output value. Its lanes are signed only if the bounds include a negative number.
    lanes: Option<Value>,
    pub bounds: Bounds,
    block: BlockId,
}

impl Legalizer<'_> {
    pub(super) fn narrowed(&self, value: Value) -> Option<Narrowed> {
        match self.input.constant(value) {
            Some(bits) => i32::try_from(bits).ok().map(|_| Narrowed {
                lanes: None,
                bounds: Bounds(bits, bits),
                block: self.block,
            }),
            None => self
                .idioms
                .narrowed
                .get(&value)
                .copied()
                .filter(|known| known.block == self.block),
        }
    }

    /// The same numbers in the lanes of `ty`.
    pub(super) fn in_lanes_of(&mut self, ty: Type, narrowed: Narrowed) -> Value {
        match narrowed.lanes {
            Some(lanes) => self.resize(lanes, ty, narrowed.bounds.extension()),
            None => self.constant(ty, narrowed.bounds.0),
        }
    }

    pub(super) fn held_bits(&self, narrowed: Narrowed) -> u32 {
        narrowed
            .lanes
            .map_or(0, |lanes| self.ty(lanes).element_bits())
    }

    /// Two input values in the lanes of `ty`, if both fit them with the same extension, which is
    /// given too.
    pub(super) fn both_in(
        &mut self,
        ty: Type,
        values: [Value; 2],
    ) -> Option<([Value; 2], Extension)> {
        let both = [self.narrowed(values[0])?, self.narrowed(values[1])?];
        let bits = ty.element_bits();
        let fits = |extension| {
            both.iter()
                .all(|&it| it.bounds.fit(bits, extension) && self.held_bits(it) <= bits)
        };
        let extension = [Extension::Zero, Extension::Sign]
            .into_iter()
            .find(|&extension| fits(extension))?;
        Some((
            both.map(|narrowed| self.in_lanes_of(ty, narrowed)),
            extension,
        ))
    }

    pub(super) fn compute_narrowly(&mut self, value: Value) -> Option<Value> {
        use Opcode::*;
        let node = Some(self.input.nodes[value])
            .filter(|node| node.ty.is_integer() && self.is_packed(node.ty))?;
        let (lanes, bounds) = match node.opcode {
            ZExt | SExt => {
                let source =
                    Some(self.input.ty(node.words[0])).filter(|&source| self.is_packed(source))?;
                let extension = if node.opcode == SExt {
                    Extension::Sign
                } else {
                    Extension::Zero
                };
                (
                    self.mapped(node.words[0]),
                    Bounds::of(source.element_bits(), extension),
                )
            }
            Abs => self.narrow_distance(self.input.nodes[node.words[0]])?,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | SMin | SMax | UMin => {
                match self.narrow_binary(node) {
                    None if node.opcode == Mul => return self.multiply_in_halves(node),
                    found => found?,
                }
            }
            _ => return None,
        };
        let narrowed = Narrowed {
            lanes: Some(lanes),
            bounds,
            block: self.block,
        };
        self.idioms.narrowed.insert(value, narrowed);
        Some(self.in_lanes_of(node.ty, narrowed))
    }

    fn narrow_binary(&mut self, node: Node) -> Option<(Value, Bounds)> {
        use Opcode::*;
        let operands = [self.narrowed(node.words[0])?, self.narrowed(node.words[1])?];
        let bounds = Bounds::after(node.opcode, operands[0].bounds, operands[1].bounds)?;
        let (opcode, needed) = match node.opcode {
            AShr | LShr if operands[0].bounds.0 >= 0 => (LShr, Extension::Zero),
            Add | Sub | Mul | And | Or | Xor | Shl => (node.opcode, Extension::Any),
            UMin => (SMin, Extension::Sign),
            other => (other, Extension::Sign),
        };
        let serves = |&bits: &u32| {
            let holds = |it: &Narrowed| {
                self.held_bits(*it) <= bits
                    && (needed == Extension::Any || it.bounds.fit(bits, needed))
            };
            bits < node.ty.element_bits()
                && bounds.fit(bits, bounds.extension())
                && operands.iter().all(holds)
        };
        let ty = node
            .ty
            .with_element(Type::integer([16, 32].into_iter().find(serves)?));
        let [left, right] = operands.map(|operand| self.in_lanes_of(ty, operand));
        Some((self.binary(opcode, left, right), bounds))
    }

    /// The magnitude of a difference is the greater operand less the smaller, which never
    /// overflows.
    fn narrow_distance(&mut self, difference: Node) -> Option<(Value, Bounds)> {
        let [first, second, _] = Some(difference)
            .filter(|node| node.opcode == Opcode::Sub)?
            .words;
        let bits = self
            .held_bits(self.narrowed(first)?)
            .max(self.held_bits(self.narrowed(second)?))
            .max(8);
        let ty = Some(difference.ty.with_element(Type::integer(bits)))
            .filter(|&ty| ty != difference.ty)?;
        let ([left, right], extension) = self.both_in(ty, [first, second])?;
        let opcodes = if extension == Extension::Sign {
            [Opcode::SMax, Opcode::SMin]
        } else {
            [Opcode::UMax, Opcode::UMin]
        };
        if !self.actions.has(opcodes[0], self.part_type(ty)) {
            return None;
        }
        let [greater, smaller] = opcodes.map(|opcode| self.binary(opcode, left, right));
        Some((
            self.binary(Opcode::Sub, greater, smaller),
            Bounds::of(bits, Extension::Zero),
        ))
    }

    /// Interleaves the low and the high halves of the products of 16-bit lanes.
    fn multiply_in_halves(&mut self, node: Node) -> Option<Value> {
        if !self.actions.multiplies_in_halves
            || node.ty.element() != Type::I32
            || 2 * node.ty.lanes() > Type::MAX_LANES
        {
            return None;
        }
        let ([left, right], extension) = self.both_in(
            node.ty.with_element(Type::I16),
            [node.words[0], node.words[1]],
        )?;
        let [low, high] =
            [Opcode::Mul, high_product(extension)].map(|opcode| self.binary(opcode, left, right));
        let count = node.ty.lanes();
        let halves = self.shuffle(
            low,
            high,
            (0..2 * count).map(|lane| lane / 2 + lane % 2 * count),
        );
        Some(self.bitcast(node.ty, halves))
    }

    /// A sum of extended bytes.
    pub(super) fn sum_bytes(&mut self, node: &Node) -> Option<Value> {
        let is_byte = |it: &Narrowed| self.held_bits(*it) == 8 && it.bounds.0 >= 0;
        let bytes = self.narrowed(node.words[0]).filter(is_byte)?.lanes?;
        let count = self.ty(bytes).lanes();
        if node.detail != Opcode::Add as u16 || count != 8 && !count.is_multiple_of(16) {
            return None;
        }
        let mut total = self.constant(Type::I32, 0);
        for part in if count == 8 {
            [bytes][..].into()
        } else {
            self.narrow_parts(bytes)
        } {
            let sum = self.vendor("internal.sum.bytes", &[part], &[Type::I32])?[0];
            total = self.binary(Opcode::Add, total, sum);
        }
        Some(self.resize(total, node.ty, Extension::Zero))
    }
}

pub fn high_product(extension: Extension) -> Opcode {
    if extension == Extension::Sign {
        Opcode::SMulHigh
    } else {
        Opcode::UMulHigh
    }
}
