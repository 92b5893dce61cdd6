//! Operation legalization: applies the action tables, and holds the generic expansions.
//!
//! An expansion accepts any type, since type legalization falls back on it too.

mod atomics;
mod bfloat;
mod bits;
mod conversions;
mod float;
mod integer;
mod library;
mod memory;
mod misaligned;
mod rounding;
mod vector;
mod vector_arithmetic;
mod vector_conversions;
mod wide;

use rcc_ir::{Builder, Condition, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values};
use rcc_optimizer::Simplify;

use super::Legalizer;
use crate::target::{Action, Actions};

/// Whether the generic expansion of an operation always works on whole vectors.
pub fn has_vector_expansion(opcode: Opcode) -> bool {
    use Opcode::*;
    #[rustfmt::skip]
    const OPCODES: &[Opcode] = &[
        Select, Freeze, UMin, UMax, SMin, SMax, Abs, UAddSat, SAddSat, USubSat, SSubSat,
        UAddOverflows, SAddOverflows, USubOverflows, SSubOverflows,
        FunnelLeft, FunnelRight, RotateLeft, RotateRight,
        PopCount, LeadingZeros, TrailingZeros, ByteSwap, BitReverse,
        FNeg, FAbs, CopySign, FMulAdd, MinNum, MaxNum, Minimum, Maximum, IsFloatClass,
    ];
    OPCODES.contains(&opcode)
}

impl Legalizer<'_> {
    pub(super) fn legalize_operation(&mut self, mut node: Node, action: Action) -> Value {
        if node.opcode == Opcode::ICmp && !node.ty.is_vector() {
            let is_narrow = self.is_as_narrow_as_loads(&node);
            node.flags.set(Flags::AS_NARROW_AS_LOADS, is_narrow);
        }
        let is_compare = matches!(node.opcode, Opcode::ICmp | Opcode::FCmp);
        match action {
            Action::Legal | Action::Custom
                if is_compare
                    && !self
                        .actions
                        .has_condition(node.condition(), self.ty(node.operand(0))) =>
            {
                self.legalize_condition(node)
            }
            Action::Legal => self.append(node),
            Action::Custom => self.lower_custom(node).unwrap_or_else(|| self.expand(node)),
            Action::Promote(ty) => self.reinterpret(node, ty),
            Action::LibCall => self.call_library(node),
            Action::Halve => self.halve(node),
            Action::ByPredicate => self.through_predicate(node),
            Action::Expand => self.expand(node),
        }
    }

    /// Whether a scalar compare gives the same answer at the width of a narrow load among its
    /// operands.
    #[inline]
    fn is_as_narrow_as_loads(&self, compare: &Node) -> bool {
        let [left, right] = compare.operands();
        let width = self.known(left).width().max(self.known(right).width());
        let fits = |operand| {
            let node = self.node(operand);
            node.opcode != Opcode::Load || width <= 8 * u32::from(node.access().narrow_bytes)
        };
        !compare.condition().is_signed() && width <= Type::I16.bits() && fits(left) && fits(right)
    }

    /// Does the operation in `ty`: on the same bits, or on zero-extended ones.
    pub fn reinterpret(&mut self, node: Node, ty: Type) -> Value {
        let convert = |this: &mut Self, value: Value, to: Type| match this.ty(value) {
            from if from.is_integer() && to.is_integer() && !to.is_vector() => {
                this.resize(value, to, Extension::Zero)
            }
            _ => this.bitcast(to, value),
        };
        let mut operands = Values::from_slice(self.operands(&node));
        let first = usize::from(node.opcode == Opcode::Select && !node.ty.is_vector());
        operands[first..]
            .iter_mut()
            .for_each(|operand| *operand = convert(self, *operand, ty));
        let converted = self.with_operands(node, &operands);
        let result = self.emit(converted.with_type(ty).with_flags(Flags::empty()));
        convert(self, result, node.ty)
    }

    /// Reaches an illegal predicate by swapping the operands, inverting the result, or combining
    /// two compares.
    fn legalize_condition(&mut self, node: Node) -> Value {
        let [left, right] = node.operands();
        let condition = node.condition();
        let ty = self.ty(left);
        let compare = |this: &mut Self, condition, operands| {
            this.emit(Node::compare(condition, node.ty, operands))
        };
        let truth = if node.ty.is_vector() { -1 } else { 1 };
        if let Some(result) = self.compare_unsigned_lanes(node) {
            return result;
        }
        let is_reachable = |condition: Condition| {
            [condition, condition.swapped()]
                .iter()
                .any(|&form| self.actions.has_condition(form, ty))
        };
        let (first, second, join) = match condition {
            _ if is_reachable(condition) => {
                return compare(self, condition.swapped(), [right, left]);
            }
            _ if is_reachable(condition.inverse())
                || matches!(condition, Condition::FUEQ | Condition::FUNO) =>
            {
                let inverse = compare(self, condition.inverse(), [left, right]);
                return self.with_constant(Opcode::Xor, inverse, truth);
            }
            Condition::FONE => (Condition::FOGT, Condition::FOLT, Opcode::Or),
            Condition::FORD => (Condition::FOGE, Condition::FOLT, Opcode::Or),
            _ if condition.is_float() || condition.is_signed() || condition.is_equality() => {
                return self.unsupported(node);
            }
            _ => {
                let sign = self.sign_bit(ty);
                let flipped = [left, right].map(|operand| self.binary(Opcode::Xor, operand, sign));
                return compare(self, condition.signed(), flipped);
            }
        };
        let [first, second] =
            [first, second].map(|condition| compare(self, condition, [left, right]));
        self.binary(join, first, second)
    }

    /// Rewrites `node` as other operations.
    pub fn expand(&mut self, node: Node) -> Value {
        use Opcode::*;
        match node.opcode {
            BuildVector | Splat | ExtractLane | InsertLane | Shuffle | Reduce | LaneMask
            | ZExtLow | ZExtHigh | SExtLow | SExtHigh | Narrow => self.expand_lanes(node),
            ICmp | FCmp if node.ty.is_vector() => self.unroll_compare(node),
            _ if node.ty.is_vector()
                && self.is_on_whole_registers(&node)
                && self.expands_whole(&node) =>
            {
                self.expand_whole(node)
            }
            opcode if node.ty.is_vector() && !has_vector_expansion(opcode) => self.unroll(node),
            _ => self.expand_directly(node),
        }
    }

    /// Rewrites `node` as other operations on the same types, and never lane by lane.
    pub(super) fn expand_directly(&mut self, node: Node) -> Value {
        use Opcode::*;
        match node.opcode {
            Select => self.expand_select(node),
            Freeze => self.freeze(node.operand(0)),
            URem | SRem | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | Abs => {
                self.expand_arithmetic(node)
            }
            UAddSat | SAddSat | USubSat | SSubSat | UShlSat | SShlSat => {
                self.expand_saturating(node)
            }
            UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows | UMulOverflows
            | SMulOverflows => {
                let overflows = self.expand_overflow(node);
                self.boolean_as(node.ty, overflows)
            }
            FunnelLeft | FunnelRight | RotateLeft | RotateRight => self.expand_funnel(node),
            PopCount | LeadingZeros | TrailingZeros | ByteSwap | BitReverse => {
                self.expand_bits(node)
            }
            FNeg | FAbs | CopySign | FMulAdd | MinNum | MaxNum | Minimum | Maximum
            | IsFloatClass => self.expand_float(node),
            UiToFp | FpToUi | FpToSiSat | FpToUiSat => self.expand_conversion(node),
            MemCopy | MemMove | MemSet => self.expand_memory(node),
            DynamicAlloca => self.grow_stack(node.operand(0), 1 << node.detail),
            ReadRegister | WriteRegister => self.expand_named_register(node),
            SegmentAddress => node.operand(0),
            AtomicUpdate => self.expand_atomic_update(node),
            _ => self.unsupported(node),
        }
    }

    /// Whether all vectors of `node` are registers of one size.
    fn is_on_whole_registers(&self, node: &Node) -> bool {
        self.has_types(node, Actions::is_legal)
            && self.operands(node).iter().all(|&it| {
                self.ty(it).lanes() == node.ty.lanes() && self.ty(it).bits() == node.ty.bits()
            })
    }

    /// Only an undefined value could look different to different users.
    pub(super) fn freeze(&mut self, value: Value) -> Value {
        let node = self.node(value);
        match node.opcode {
            Opcode::Undefined => self.constant(node.ty, 0),
            Opcode::VectorConstant => {
                let lanes = self.listed(&node);
                let frozen: Values = lanes.into_iter().map(|lane| self.freeze(lane)).collect();
                self.vector_constant(node.ty, &frozen)
            }
            Opcode::Parts if let Some(holder) = node.holder() => {
                let frozen = self.freeze(holder);
                self.wrap(node.ty, frozen)
            }
            Opcode::Parts => {
                let parts = Values::from_slice(self.operands(&node));
                let frozen: Values = parts.into_iter().map(|part| self.freeze(part)).collect();
                self.join(node.ty, &frozen)
            }
            _ => value,
        }
    }
}
