//! Simplifies integer arithmetic and changes of width.

use rcc_ir::{Extension, Flags, Node, Opcode, Type, Value};

use super::known::low_bits;
use crate::legalize::Legalizer;

/// Both operands are sign-extended from `bits`. A division that would trap is left alone.
fn fold(opcode: Opcode, bits: u32, left: i64, right: i64) -> Option<i64> {
    let unsigned_left = left as u64 & low_bits(bits);
    let unsigned_right = right as u64 & low_bits(bits);
    let amount = right as u32 % bits;
    Some(match opcode {
        Opcode::Add => left.wrapping_add(right),
        Opcode::Sub => left.wrapping_sub(right),
        Opcode::Mul => left.wrapping_mul(right),
        Opcode::UMulHigh => {
            ((u128::from(unsigned_left) * u128::from(unsigned_right)) >> bits) as i64
        }
        Opcode::SMulHigh => ((i128::from(left) * i128::from(right)) >> bits) as i64,
        Opcode::UDiv => unsigned_left.checked_div(unsigned_right)? as i64,
        Opcode::URem => unsigned_left.checked_rem(unsigned_right)? as i64,
        Opcode::SDiv => left.checked_div(right)?,
        Opcode::SRem => left.checked_rem(right)?,
        Opcode::And => left & right,
        Opcode::Or => left | right,
        Opcode::Xor => left ^ right,
        Opcode::Shl => left << amount,
        Opcode::LShr => (unsigned_left >> amount) as i64,
        Opcode::AShr => left >> amount,
        _ => return None,
    })
}

impl Legalizer<'_> {
    #[inline]
    pub(super) fn combine_binary(&mut self, node: &mut Node) -> Option<Value> {
        use Opcode::*;
        if node.opcode.is_commutative() {
            self.put_constant_second(node);
        }
        let [left, right, _] = node.words;
        let ty = node.ty;
        let Some(constant) = self.constant_of(right) else {
            return self.combine_variables(node);
        };
        if let Some(folded) = self
            .constant_of(left)
            .and_then(|left| fold(node.opcode, ty.element_bits(), left, constant))
        {
            return Some(self.constant(ty, folded));
        }
        match (node.opcode, constant) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) | (And, -1) => {
                Some(left)
            }
            (Mul | UMulHigh | SMulHigh | And, 0) | (Or, -1) => Some(right),
            (Sub, _) => Some(self.with_constant(Add, left, constant.wrapping_neg())),
            (Add, _) => self.add_constant(left, constant),
            (Shl | LShr | AShr, _) if constant as u64 >= ty.element_bits().into() => {
                Some(self.constant(ty, 0))
            }
            (Mul, 2..) if constant.count_ones() == 1 => {
                Some(self.with_constant(Shl, left, constant.ilog2()))
            }
            _ if !self.optimize => None,
            (UDiv | SDiv | URem | SRem, _) => self.divide_by_constant(*node, constant),
            _ if ty.is_vector() => None,
            (Mul, _) => self.multiply_by_constant(left, constant),
            (And, _) => self.mask_with_constant(node, constant),
            (Xor, 1) => self.inverse_of(left),
            (AShr, _) if self.is_non_negative(left) => Some(self.binary(LShr, left, right)),
            (Shl | LShr | AShr, _) => self.shift_by_constant(node, constant as u32),
            _ => None,
        }
    }

    #[inline]
    fn combine_variables(&mut self, node: &mut Node) -> Option<Value> {
        let [left, right, _] = node.words;
        match node.opcode {
            Opcode::Add if let Some(subtrahend) = self.negated(right) => {
                Some(self.binary(Opcode::Sub, left, subtrahend))
            }
            Opcode::Add if self.optimize && node.ty == Type::POINTER => {
                self.hoist_offset(left, right)
            }
            Opcode::Or if self.known(left).ones & self.known(right).ones == 0 => {
                node.flags |= Flags::DISJOINT;
                self.merge_loads(node)
            }
            Opcode::SDiv | Opcode::SRem
                if self.is_non_negative(left) && self.is_non_negative(right) =>
            {
                Some(self.binary(
                    if node.opcode == Opcode::SDiv {
                        Opcode::UDiv
                    } else {
                        Opcode::URem
                    },
                    left,
                    right,
                ))
            }
            _ => None,
        }
    }

    fn negated(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        (node.opcode == Opcode::Sub && self.constant_of(node.words[0]) == Some(0))
            .then_some(node.words[1])
    }

    /// Splits off a negation, or a shift that an address can do, if that leaves a factor which
    /// needs no multiplier.
    fn multiply_by_constant(&mut self, value: Value, factor: i64) -> Option<Value> {
        let shift = factor.trailing_zeros();
        match factor >> shift {
            -1 => {
                let shifted = self.with_constant(Opcode::Shl, value, shift);
                Some(self.negate(shifted))
            }
            odd @ (3 | 5 | 9) if (1..=self.actions.addressing.shift_limit).contains(&shift) => {
                let product = self.with_constant(Opcode::Mul, value, odd);
                Some(self.with_constant(Opcode::Shl, product, shift))
            }
            _ => None,
        }
    }

    /// Turns `(base + offset) + index` into `(base + index) + offset`, where an address can absorb
    /// the offset.
    fn hoist_offset(&mut self, left: Value, right: Value) -> Option<Value> {
        let (base, offset) = self
            .split_constant(left, Opcode::Add)
            .filter(|_| self.is_field_address(left))?;
        let sum = self.binary(Opcode::Add, base, right);
        Some(self.offset(sum, offset))
    }

    /// Whether `sum` adds a small constant in this block, and not to step a loop's variable.
    fn is_field_address(&self, sum: Value) -> bool {
        let [base, offset, _] = self.node(sum).words;
        sum.0 >= self.block_start
            && self.node(base).opcode != Opcode::Phi
            && self.constant_of(offset).is_some_and(|offset| {
                offset.unsigned_abs() <= self.actions.addressing.indexed_offset_limit
            })
    }

    #[inline]
    fn add_constant(&mut self, left: Value, constant: i64) -> Option<Value> {
        let base = self.node(left);
        let offset = base.immediate().wrapping_add(constant);
        if base.opcode.is_floating() && self.takes_offset(base, offset) {
            return Some(self.append(base.with_immediate(offset)));
        }
        // Reaching past a loop variable's next value would keep its old one alive.
        let (inner, first) = self
            .split_constant(left, Opcode::Add)
            .filter(|&(inner, _)| self.node(inner).opcode != Opcode::Phi)?;
        Some(self.with_constant(Opcode::Add, inner, first.wrapping_add(constant)))
    }

    fn mask_with_constant(&mut self, node: &mut Node, constant: i64) -> Option<Value> {
        let left = node.words[0];
        let mask = constant as u64 & low_bits(node.ty.bits());
        let possible = self.known(left).ones;
        if possible & !mask == 0 {
            return Some(left);
        }
        if possible & mask == 0 {
            return Some(self.constant(node.ty, 0));
        }
        if let Some((inner, first)) = self.split_constant(left, Opcode::And) {
            return Some(self.with_constant(Opcode::And, inner, first & constant));
        }
        let simpler = self.only_bits(left, mask);
        (simpler != left).then(|| self.binary(Opcode::And, simpler, node.words[1]))
    }

    fn shift_by_constant(&mut self, node: &mut Node, amount: u32) -> Option<Value> {
        let left = node.words[0];
        let bits = node.ty.bits();
        if let Some((inner, first)) = self.split_constant(left, node.opcode) {
            let total = first + i64::from(amount);
            let most = if node.opcode == Opcode::AShr {
                i64::from(bits - 1)
            } else {
                i64::MAX
            };
            return Some(self.with_constant(node.opcode, inner, total.min(most)));
        }
        match (node.opcode, self.split_constant(left, Opcode::Shl)) {
            (Opcode::AShr, Some((inner, first)))
                if first == amount.into() && matches!(bits - amount, 8 | 16 | 32) =>
            {
                Some(self.extend_in_place(inner, bits - amount, Extension::Sign))
            }
            (Opcode::Shl, _) if let Some(field) = self.move_field(left, amount) => Some(field),
            (Opcode::Shl, _) => {
                node.words[0] = self.only_bits(left, low_bits(bits - amount));
                None
            }
            (Opcode::LShr, Some((inner, first)))
                if first <= amount.into()
                    && self.is_extended(inner, bits - first as u32, Extension::Zero) =>
            {
                Some(self.with_constant(Opcode::LShr, inner, i64::from(amount) - first))
            }
            (Opcode::LShr, _) if self.node(left).opcode == Opcode::Or => {
                let simpler = self.only_bits(left, low_bits(bits) & !low_bits(amount));
                (simpler != left).then(|| self.binary(Opcode::LShr, simpler, node.words[1]))
            }
            _ => None,
        }
    }

    /// Turns `(x >> down & mask) << up` into `x >> (down - up) & mask << up`, unless an address
    /// could do the shift.
    fn move_field(&mut self, value: Value, up: u32) -> Option<Value> {
        if self.actions.extracts_fields || up <= self.actions.addressing.shift_limit {
            return None;
        }
        let field = if self.node(value).opcode == Opcode::ZExt {
            self.node(value).words[0]
        } else {
            value
        };
        let (lowered, mask) = self.split_constant(field, Opcode::And)?;
        let (source, down) = self
            .split_constant(lowered, Opcode::LShr)
            .filter(|&(_, down)| down >= up.into())?;
        let mask = i32::try_from(i128::from(mask) << up)
            .ok()
            .filter(|&mask| mask > 0)?;
        let lowered = self.with_constant(Opcode::LShr, source, down - i64::from(up));
        let moved = self.with_constant(Opcode::And, lowered, mask);
        Some(self.resize(moved, self.ty(value), Extension::Zero))
    }

    #[inline]
    pub(super) fn combine_resize(&mut self, node: &mut Node) -> Option<Value> {
        use Opcode::*;
        let value = node.words[0];
        let source = self.node(node.words[0]);
        match (node.opcode, source.opcode) {
            (ZExt, Constant) => {
                Some(self.constant(node.ty, source.immediate() & i64::from(u32::MAX)))
            }
            (SExtInPlace, Constant) => {
                let spare = 64 - node.detail;
                Some(self.constant(node.ty, source.immediate() << spare >> spare))
            }
            (_, Constant) => Some(self.constant(node.ty, source.immediate())),
            (Trunc, ZExt | SExt) => Some(source.words[0]),
            (Trunc, Or) => {
                let simpler = self.only_bits(value, low_bits(32));
                (simpler != value).then(|| self.unary(Trunc, node.ty, simpler))
            }
            (ZExt, Trunc) if self.is_extended(source.words[0], 32, Extension::Zero) => {
                Some(source.words[0])
            }
            (SExt, Trunc) if self.is_extended(source.words[0], 32, Extension::Sign) => {
                Some(source.words[0])
            }
            (SExt, _) if self.is_non_negative(value) => Some(self.unary(ZExt, node.ty, value)),
            (SExtInPlace, _) => {
                node.words[0] = self.only_bits(value, low_bits(node.detail.into()));
                None
            }
            _ => None,
        }
    }
}
