//! Expansions of integer arithmetic.

use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

impl Legalizer<'_> {
    pub(super) fn expand_arithmetic(&mut self, node: Node) -> Value {
        // abs(x)  =>  (x ^ sign) - sign
        if let Some([value]) = node.operands_if(Opcode::Abs) {
            let sign = self.sign_mask(value);
            return self.apply_sign(value, sign);
        }
        let [left, right] = node.operands();
        let condition = match node.opcode {
            Opcode::UMin => Condition::ULT,
            Opcode::UMax => Condition::UGT,
            Opcode::SMin => Condition::SLT,
            Opcode::SMax => Condition::SGT,
            Opcode::UMulHigh => return self.multiply_doubled(left, right, Extension::Zero).1,
            Opcode::SMulHigh => return self.multiply_doubled(left, right, Extension::Sign).1,
            _ => return self.remainder_by_division(node),
        };
        // min(x, y)  =>  x < y ? x : y
        let keeps_left = self.compare(condition, left, right);
        self.select(keeps_left, left, right)
    }

    /// The low and high halves of the full product.
    fn multiply_doubled(
        &mut self,
        left: Value,
        right: Value,
        extension: Extension,
    ) -> (Value, Value) {
        let ty = self.ty(left);
        let high = extension.multiply_high();
        if self.actions.has(high, ty) {
            return (
                self.binary(Opcode::Mul, left, right),
                self.binary(high, left, right),
            );
        }
        if 2 * ty.bits() > Type::MAX_BITS {
            let nothing = self.unsupported(Node::new(high, ty, [left, right]));
            return (nothing, nothing);
        }
        let [left, right] = [left, right]
            .map(|factor| self.resize(factor, Type::integer(2 * ty.bits()), extension));
        let product = self.binary(Opcode::Mul, left, right);
        let upper = self.with_constant(Opcode::LShr, product, ty.bits());
        (
            self.resize(product, ty, extension),
            self.resize(upper, ty, extension),
        )
    }

    /// Gives `i1`, or a vector of it.
    pub(super) fn expand_overflow(&mut self, node: Node) -> Value {
        let [left, right] = node.operands();
        match node.opcode {
            Opcode::UAddOverflows => {
                let sum = self.binary(Opcode::Add, left, right);
                self.compare(Condition::ULT, sum, left)
            }
            Opcode::USubOverflows => self.compare(Condition::ULT, left, right),
            Opcode::UMulOverflows => {
                let (_, high) = self.multiply_doubled(left, right, Extension::Zero);
                self.compare_with(Condition::NE, high, 0)
            }
            Opcode::SMulOverflows => {
                let (low, high) = self.multiply_doubled(left, right, Extension::Sign);
                let sign = self.sign_mask(low);
                self.compare(Condition::NE, high, sign)
            }
            // The result's sign differs from the left operand's, although the right operand pulled
            // the same way.
            _ => {
                let is_add = node.opcode == Opcode::SAddOverflows;
                let result =
                    self.binary(if is_add { Opcode::Add } else { Opcode::Sub }, left, right);
                let changed = self.binary(Opcode::Xor, result, left);
                let pulled = self.binary(Opcode::Xor, if is_add { result } else { left }, right);
                let both = self.binary(Opcode::And, changed, pulled);
                self.compare_with(Condition::SLT, both, 0)
            }
        }
    }

    /// add_sat(x, y)  =>  overflows(x, y) ? limit : x + y
    pub(super) fn expand_saturating(&mut self, node: Node) -> Value {
        use Opcode::*;
        let [left, right] = node.operands();
        let ty = node.ty;
        let (operation, test) = match node.opcode {
            UAddSat => (Add, UAddOverflows),
            SAddSat => (Add, SAddOverflows),
            USubSat => (Sub, USubOverflows),
            SSubSat => (Sub, SSubOverflows),
            UShlSat => (Shl, LShr),
            _ => (Shl, AShr),
        };
        let wrapped = self.binary(operation, left, right);
        let overflows = if operation == Shl {
            let restored = self.binary(test, wrapped, right);
            self.compare(Condition::NE, restored, left)
        } else {
            self.expand_overflow(Node::new(test, ty.with_element(Type::I1), [left, right]))
        };
        let limit = match node.opcode {
            USubSat => self.constant(ty, 0),
            UAddSat | UShlSat => self.constant(ty, -1),
            _ => {
                let sign = self.sign_mask(left);
                let largest = self.bit_range(ty, 0, ty.element_bits() - 1);
                self.binary(Xor, sign, largest)
            }
        };
        self.select(overflows, limit, wrapped)
    }

    /// select(c, x, y)  =>  x & mask | y & !mask. The condition is in its legal form.
    pub(super) fn expand_select(&mut self, node: Node) -> Value {
        let [condition, if_true, if_false] = node.operands();
        let (ty, mask) = if node.ty.is_vector() {
            (self.ty(condition), condition)
        } else {
            let lane = self.negate(condition);
            (Type::V4I32, self.splat(Type::V4I32, lane))
        };
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.bitcast(ty, arm));
        let inverse = self.not(mask);
        let kept = self.binary(Opcode::And, if_true, mask);
        let other = self.binary(Opcode::And, inverse, if_false);
        let blend = self.binary(Opcode::Or, kept, other);
        self.bitcast(node.ty, blend)
    }
}
