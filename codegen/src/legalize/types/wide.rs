//! Integers wider than a register, as 64-bit limbs.

use rcc_ir::{Builder, Condition, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::promoted_type;

const LIMB: Type = Type::I64;

fn limb_count(ty: Type) -> usize {
    ty.bits().div_ceil(64) as usize
}

/// The bits of the top limb that lie beyond the type.
fn spare_bits(ty: Type) -> u32 {
    ty.bits().wrapping_neg() % 64
}

impl Legalizer<'_> {
    /// The limbs of an integer of any width, with the spare bits as asked.
    pub fn limbs(&mut self, value: Value, extension: Extension) -> Values {
        let node = self.node(value);
        let mut limbs: Values = match node.opcode {
            _ if node.ty.bits() <= 64 => {
                let register = self.promoted(value, extension);
                return Values::from_elem(self.resize(register, LIMB, extension), 1);
            }
            Opcode::Parts => self.listed(&node),
            Opcode::WideConstant => node
                .span()
                .range()
                .map(|index| self.constant(LIMB, self.function().limbs[index] as i64))
                .collect(),
            _ => Values::from_elem(self.undefined(LIMB), limb_count(node.ty)),
        };
        let top = limbs.len() - 1;
        limbs[top] = self.extend_in_place(limbs[top], 64 - spare_bits(node.ty), extension);
        limbs
    }

    /// The integer of any width that these limbs hold.
    pub fn join_limbs(&mut self, ty: Type, limbs: &[Value]) -> Value {
        if ty.bits() > 64 {
            return self.join(ty, &limbs[..limb_count(ty)]);
        }
        let register = self.resize(limbs[0], promoted_type(ty), Extension::Any);
        self.wrap(ty, register)
    }

    pub(super) fn legalize_wide(&mut self, node: Node) -> Value {
        use Opcode::*;
        let limbs = match node.opcode {
            Trunc => self.limbs(node.operand(0), Extension::Any),
            ZExt => self.extended_limbs(node.operand(0), Extension::Zero, limb_count(node.ty)),
            SExt => self.extended_limbs(node.operand(0), Extension::Sign, limb_count(node.ty)),
            And | Or | Xor => {
                self.zip_limbs(node.operand(0), node.operand(1), |this, left, right| {
                    this.binary(node.opcode, left, right)
                })
            }
            Select => self.zip_limbs(
                node.operand(1),
                node.operand(2),
                |this, if_true, if_false| this.select(node.operand(0), if_true, if_false),
            ),
            Add | Sub => self.add_limbs(node.opcode, node.operand(0), node.operand(1)),
            Mul => self.multiply_limbs(node.operand(0), node.operand(1)),
            Shl | LShr | AShr => self.shift_limbs(node.opcode, node.operand(0), node.operand(1)),
            ICmp => return self.compare_limbs(node.condition(), node.operand(0), node.operand(1)),
            PopCount | LeadingZeros | TrailingZeros => return self.count_in_limbs(node),
            ByteSwap | BitReverse => return self.reverse_limbs(node),
            UDiv | SDiv | URem | SRem => return self.divide_wide(node),
            SiToFp | UiToFp => return self.wide_to_float(node),
            FpToSi | FpToUi => return self.float_to_wide(node),
            _ => return self.expand(node),
        };
        self.join_limbs(node.ty, &limbs)
    }

    fn fill_limb(&mut self, top: Value, extension: Extension) -> Value {
        if extension == Extension::Sign {
            self.sign_mask(top)
        } else {
            self.constant(LIMB, 0)
        }
    }

    fn extended_limbs(&mut self, value: Value, extension: Extension, count: usize) -> Values {
        let mut limbs = self.limbs(value, extension);
        let fill = self.fill_limb(limbs[limbs.len() - 1], extension);
        limbs.resize(count, fill);
        limbs
    }

    fn zip_limbs(
        &mut self,
        left: Value,
        right: Value,
        mut combine: impl FnMut(&mut Self, Value, Value) -> Value,
    ) -> Values {
        let [left, right] = [left, right].map(|value| self.limbs(value, Extension::Any));
        left.into_iter()
            .zip(right)
            .map(|(left, right)| combine(self, left, right))
            .collect()
    }

    /// Adds or subtracts, and gives the carry or borrow as a limb.
    fn with_carry(&mut self, opcode: Opcode, left: Value, right: Value) -> (Value, Value) {
        if self.constant_of(right) == Some(0) {
            return (left, right);
        }
        let result = self.binary(opcode, left, right);
        let carry = match opcode {
            _ if self.constant_of(left) == Some(0) && opcode == Opcode::Add => {
                self.constant(Type::I1, 0)
            }
            Opcode::Add => self.emit(Node::new(Opcode::UAddOverflows, Type::I1, [left, right])),
            _ => self.compare(Condition::ULT, left, right),
        };
        (result, self.resize(carry, LIMB, Extension::Zero))
    }

    /// The same, with an incoming carry or borrow as well.
    fn add_limb(&mut self, opcode: Opcode, [left, right, carry]: [Value; 3]) -> (Value, Value) {
        if self.constant_of(carry) == Some(0) {
            return self.with_carry(opcode, left, right);
        }
        let (result, carry_out) = self.add_with_carry(opcode, [left, right, carry]);
        (result, self.resize(carry_out, LIMB, Extension::Zero))
    }

    fn add_limbs(&mut self, opcode: Opcode, left: Value, right: Value) -> Values {
        let mut carry = self.constant(LIMB, 0);
        self.zip_limbs(left, right, |this, left, right| {
            let (result, carry_out) = this.add_limb(opcode, [left, right, carry]);
            carry = carry_out;
            result
        })
    }

    /// Quadratic in the number of limbs, as its result is.
    fn multiply_limbs(&mut self, left: Value, right: Value) -> Values {
        let [left, right] = [left, right].map(|value| self.limbs(value, Extension::Any));
        let is_extended =
            |limbs: &[Value]| self.split_constant(limbs[1], Opcode::AShr) == Some((limbs[0], 63));
        if left.len() == 2 && is_extended(&left) && is_extended(&right) {
            return [Opcode::Mul, Opcode::SMulHigh]
                .into_iter()
                .map(|it| self.binary(it, left[0], right[0]))
                .collect();
        }
        if self.would_outgrow(4 * left.len() * left.len()) {
            return Values::from_elem(self.outgrown(LIMB), left.len());
        }
        let zero = self.constant(LIMB, 0);
        let mut product = Values::from_elem(zero, left.len());
        for (row, &factor) in left.iter().enumerate() {
            let mut carry = zero;
            for (total, &other) in product[row..].iter_mut().zip(&right) {
                let low = self.binary(Opcode::Mul, factor, other);
                let high = self.binary(Opcode::UMulHigh, factor, other);
                let (sum, first_carry) = self.with_carry(Opcode::Add, low, *total);
                let (sum, second_carry) = self.with_carry(Opcode::Add, sum, carry);
                let high = self.binary(Opcode::Add, high, first_carry);
                *total = sum;
                carry = self.binary(Opcode::Add, high, second_carry);
            }
        }
        product
    }

    /// Shifts within limbs, then moves whole limbs in a stage for each higher bit of the amount.
    fn shift_limbs(&mut self, opcode: Opcode, value: Value, amount: Value) -> Values {
        let is_left = opcode == Opcode::Shl;
        let extension = match opcode {
            Opcode::LShr => Extension::Zero,
            Opcode::AShr => Extension::Sign,
            _ => Extension::Any,
        };
        let mut limbs = self.limbs(value, extension);
        let fill = self.fill_limb(limbs[limbs.len() - 1], extension);
        let amount = self.limbs(amount, Extension::Any)[0];
        let within_limb = self.with_constant(Opcode::And, amount, 63);
        // From here on, bits move towards the front.
        if is_left {
            limbs.reverse();
        }
        for index in 0..limbs.len() {
            let limb = limbs[index];
            limbs[index] = match limbs.get(index + 1) {
                None => self.binary(opcode, limb, within_limb),
                Some(&next) if is_left => {
                    self.emit(Node::new(Opcode::FunnelLeft, LIMB, [limb, next, amount]))
                }
                Some(&next) => {
                    self.emit(Node::new(Opcode::FunnelRight, LIMB, [next, limb, amount]))
                }
            };
        }
        for stage in 0..limbs.len().next_power_of_two().ilog2() {
            let bit = self.with_constant(Opcode::And, amount, 64 << stage);
            let moves = self.compare_with(Condition::NE, bit, 0);
            for index in 0..limbs.len() {
                let source = limbs.get(index + (1 << stage)).copied().unwrap_or(fill);
                limbs[index] = self.select(moves, source, limbs[index]);
            }
        }
        if is_left {
            limbs.reverse();
        }
        limbs
    }

    fn compare_limbs(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let extension = Extension::of_signedness(condition.is_signed());
        let [left, right] = [left, right].map(|value| self.limbs(value, extension));
        if condition.is_equality() {
            let mut differences = self.constant(LIMB, 0);
            for (&left, &right) in left.iter().zip(&right) {
                let difference = self.binary(Opcode::Xor, left, right);
                differences = self.binary(Opcode::Or, differences, difference);
            }
            return self.compare_with(condition, differences, 0);
        }
        match condition.unsigned() {
            Condition::ULT | Condition::UGE => self.order_limbs(condition, &left, &right),
            _ => self.order_limbs(condition.swapped(), &right, &left),
        }
    }

    /// Tests "less" or "not less" by the borrows of a subtraction.
    fn order_limbs(&mut self, condition: Condition, left: &[Value], right: &[Value]) -> Value {
        let top = left.len() - 1;
        let cannot_borrow = |&index: &usize| {
            self.constant_of(right[index]) == Some(0) || self.constant_of(left[index]) == Some(-1)
        };
        let first = (0..top).take_while(cannot_borrow).count();
        let condition_at = |index| {
            if index == top {
                condition
            } else {
                Condition::ULT
            }
        };
        let mut holds = self.compare(condition_at(first), left[first], right[first]);
        for index in first + 1..=top {
            let borrow = self.resize(holds, LIMB, Extension::Zero);
            let operands = [left[index], right[index], borrow];
            let register = self.emit(Node::compare_with_borrow(condition_at(index), operands));
            holds = self.wrap(Type::I1, register);
        }
        holds
    }

    fn count_in_limbs(&mut self, node: Node) -> Value {
        let mut limbs = self.limbs(node.operand(0), Extension::Zero);
        // The limb that decides the count is visited last.
        if node.opcode == Opcode::TrailingZeros {
            limbs.reverse();
        }
        let mut count = self.constant(
            LIMB,
            if node.opcode == Opcode::PopCount {
                0
            } else {
                node.ty.bits().into()
            },
        );
        let spare = if node.opcode == Opcode::LeadingZeros {
            i64::from(spare_bits(node.ty))
        } else {
            0
        };
        for (index, &limb) in limbs.iter().enumerate() {
            let here =
                self.emit(Node::new(node.opcode, LIMB, [limb]).with_flags(Flags::ZERO_IS_POISON));
            count = if node.opcode == Opcode::PopCount {
                self.binary(Opcode::Add, count, here)
            } else {
                let total = self.offset(here, 64 * (limbs.len() - 1 - index) as i64 - spare);
                let is_zero = self.compare_with(Condition::EQ, limb, 0);
                self.select(is_zero, count, total)
            };
        }
        self.resize(count, node.ty, Extension::Zero)
    }

    fn reverse_limbs(&mut self, node: Node) -> Value {
        let limbs = self.limbs(node.operand(0), Extension::Any);
        let reversed: Values = limbs
            .iter()
            .rev()
            .map(|&limb| self.unary(node.opcode, LIMB, limb))
            .collect();
        let padded = self.join(Type::integer(64 * limbs.len() as u32), &reversed);
        let lowered = self.with_constant(Opcode::LShr, padded, spare_bits(node.ty));
        self.resize(lowered, node.ty, Extension::Any)
    }
}
