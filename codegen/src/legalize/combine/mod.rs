//! Simplifies each node of legal types as it is emitted, looking only at its operands' definitions.
//!
//! Every rewrite leads to fewer or cheaper operations, so they cannot go round in a circle.
//! Constants are folded and put second at `-O0` too, since expansions and patterns count on that.

mod arithmetic;
mod compare;
mod division;
mod known;
mod loads;
mod stores;
mod vector;

use rcc_ir::{Condition, Node, Opcode, Ordering, Type, Value};

pub use self::division::inverse;
pub use self::known::{Known, low_bits};
use super::Legalizer;

impl Legalizer<'_> {
    /// Returns what replaces `node`, or leaves it to be added, perhaps with simpler operands.
    #[inline]
    pub(super) fn combine(&mut self, node: &mut Node) -> Option<Value> {
        use Opcode::*;
        match node.opcode {
            Load | Store => self.combine_access(node),
            Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | And | Or | Xor
            | Shl | LShr | AShr | UMin | UMax | SMin | SMax => self.combine_binary(node),
            Trunc | ZExt | SExt | SExtInPlace => self.combine_resize(node),
            ICmp => self.combine_compare(node),
            FCmp if matches!(node.condition(), Condition::FFALSE | Condition::FTRUE) => {
                Some(self.truth(node.ty, node.condition() == Condition::FTRUE))
            }
            Select => self.combine_select(node),
            FunnelLeft | FunnelRight => self.combine_funnel(node),
            Bitcast => self.combine_bitcast(node),
            BuildVector | ExtractLane | InsertLane | Shuffle | Splat => self.combine_lanes(node),
            UiToFp if self.is_non_negative(node.words[0]) => {
                Some(self.unary(SiToFp, node.ty, node.words[0]))
            }
            FAdd | FMul => {
                self.put_constant_second(node);
                None
            }
            _ => None,
        }
    }

    /// A boolean constant in its legal form.
    fn truth(&mut self, ty: Type, holds: bool) -> Value {
        self.constant(
            ty,
            if ty.is_vector() {
                -i64::from(holds)
            } else {
                holds.into()
            },
        )
    }

    /// Returns whether it exchanged the operands.
    #[inline]
    fn put_constant_second(&self, node: &mut Node) -> bool {
        let is_constant =
            |index: usize| self.node(node.words[index]).opcode <= Opcode::VectorConstant;
        let swaps = is_constant(0) && !is_constant(1);
        if swaps {
            node.words.swap(0, 1);
        }
        swaps
    }

    /// The first operand and the constant second operand of `value`, if it has this opcode.
    #[inline]
    pub fn split_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, i64)> {
        let node = self.node(value);
        (node.opcode == opcode).then(|| Some((node.words[0], self.constant_of(node.words[1])?)))?
    }

    /// Looks through operations that leave the `demanded` bits of a scalar as they are.
    fn only_bits(&self, value: Value, demanded: u64) -> Value {
        const MAX_STEPS: usize = 4;
        let kept = |&value: &Value| {
            let node = self.node(value);
            let [left, right, _] = node.words;
            let misses = |operand| self.known(operand).ones & demanded == 0;
            match node.opcode {
                Opcode::And => self
                    .constant_of(right)
                    .filter(|&mask| demanded & !(mask as u64) == 0)
                    .map(|_| left),
                Opcode::SExtInPlace => (demanded >> node.detail == 0).then_some(left),
                Opcode::Or | Opcode::Xor => misses(right)
                    .then_some(left)
                    .or(misses(left).then_some(right)),
                _ => None,
            }
        };
        (0..MAX_STEPS)
            .try_fold(value, |value, _| kept(&value).ok_or(value))
            .unwrap_or_else(|last| last)
    }

    #[inline]
    fn combine_access(&mut self, node: &mut Node) -> Option<Value> {
        let access = node.access();
        let ty = self.governing_type(node);
        let is_scalar_integer = ty == Type::I32 || ty == Type::I64;
        if access.ordering != Ordering::NotAtomic && !is_scalar_integer {
            return Some(self.atomic_access_as_integer(*node));
        }
        if node.opcode == Opcode::Store {
            if let (Some(bits), Type::F32 | Type::F64) = (self.constant_of(node.words[0]), ty) {
                node.words[0] = self.constant(ty.as_integer(), bits);
            } else if is_scalar_integer && access.narrow_bytes != 0 {
                node.words[0] =
                    self.only_bits(node.words[0], low_bits(8 * u32::from(access.narrow_bytes)));
            }
            return self.merge_store(node);
        }
        None
    }

    fn combine_funnel(&mut self, node: &mut Node) -> Option<Value> {
        let bits = i64::from(node.ty.element_bits());
        let amount = self.constant_of(node.words[2])? & (bits - 1);
        node.words[2] = self.constant(node.ty, amount);
        (amount == 0).then_some(node.words[usize::from(node.opcode == Opcode::FunnelRight)])
    }

    fn combine_bitcast(&mut self, node: &Node) -> Option<Value> {
        let source = self.node(node.words[0]);
        match source.opcode {
            _ if source.ty == node.ty => Some(node.words[0]),
            Opcode::Bitcast => Some(self.bitcast(node.ty, source.words[0])),
            Opcode::Undefined => Some(self.undefined(node.ty)),
            Opcode::Constant if source.ty.lanes() == node.ty.lanes() || source.immediate() == 0 => {
                let bits = source.immediate() as u64 & low_bits(source.ty.element_bits());
                Some(self.constant(node.ty, bits as i64))
            }
            _ => None,
        }
    }
}
