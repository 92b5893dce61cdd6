//! Expansions that keep a vector whole, where the target has the other operations that they need.

use rcc_ir::{Builder, Condition, Extension, Inserter, Node, Opcode, Type, Value};
use rcc_optimizer::Simplify;

use crate::legalize::Legalizer;
use crate::target::Action;

impl Legalizer<'_> {
    /// Whether an operation that the target lacks for the registers of `node` has an expansion here.
    pub(in crate::legalize) fn expands_whole(&self, node: &Node) -> bool {
        use Opcode::*;
        let ty = self.actions.part_type(self.action_type(node));
        let has = |opcode| self.actions.has(opcode, ty);
        match node.opcode {
            UMin | UMax => has(USubSat),
            UAddSat | USubSat => has(UMin),
            Abs => has(SMax) || has(UMin) || has(Select),
            Shl | LShr | AShr => has(node.opcode),
            UMulHigh | SMulHigh => ty.element() == Type::I8,
            _ if self.context.attributes.has_strict_floats => false,
            Round => has(FTrunc),
            SiToFp | UiToFp => ty.element() == Type::F64,
            FpToSiRounded => has(Rint) && self.actions.operation(FpToSi, ty) == Action::Legal,
            _ => false,
        }
    }

    /// Expands a node of legal types, for which `expands_whole` holds.
    pub(super) fn expand_whole(&mut self, node: Node) -> Value {
        use Opcode::*;
        let value = node.operand(0);
        match node.opcode {
            UMin | UMax => self.extremum_by_saturation(node),
            UAddSat | USubSat => self.saturation_by_extremum(node),
            Abs => self.absolute_lanes(value),
            Shl | LShr | AShr => self.shift_in_stages(node),
            UMulHigh | SMulHigh => self.multiply_bytes_high(node),
            Round => self.round_half_away(value),
            SiToFp | UiToFp => self.integers_to_doubles(node),
            // lrint(x)  =>  fptosi(rint(x))
            _ => {
                let rounded = self.unary(Rint, self.ty(value), value);
                self.unary(FpToSi, node.ty, rounded)
            }
        }
    }

    /// umin(x, y)  =>  x - usub_sat(x, y),  and  umax(x, y)  =>  y + usub_sat(x, y)
    fn extremum_by_saturation(&mut self, node: Node) -> Value {
        let [left, right] = node.operands();
        let excess = self.binary(Opcode::USubSat, left, right);
        match node.opcode {
            Opcode::UMin => self.binary(Opcode::Sub, left, excess),
            _ => self.binary(Opcode::Add, excess, right),
        }
    }

    /// usub_sat(x, y)  =>  umax(x, y) - y,  and  uadd_sat(x, y)  =>  umin(x, !y) + y
    fn saturation_by_extremum(&mut self, node: Node) -> Value {
        let [left, right] = node.operands();
        if node.opcode == Opcode::USubSat {
            let raised = self.binary(Opcode::UMax, left, right);
            return self.binary(Opcode::Sub, raised, right);
        }
        let room = self.not(right);
        let lowered = self.binary(Opcode::UMin, left, room);
        self.binary(Opcode::Add, lowered, right)
    }

    /// abs(x)  =>  smax(x, -x), or umin(x, -x), or x < 0 ? -x : x
    fn absolute_lanes(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let negated = self.negate(value);
        let mut extrema = [Opcode::SMax, Opcode::UMin].into_iter();
        if let Some(extremum) = extrema.find(|&it| self.actions.has(it, ty)) {
            return self.binary(extremum, negated, value);
        }
        let is_negative = self.compare_with(Condition::SLT, value, 0);
        self.select(is_negative, negated, value)
    }

    /// Shifts by each power of two in turn, where the amount has that bit. The bit is tested as
    /// the sign.
    fn shift_in_stages(&mut self, node: Node) -> Value {
        let [mut value, amount] = node.operands();
        let bits = node.ty.element_bits();
        let stages = bits.ilog2();
        // Bytes are moved as words. What one gains from its neighbour never reaches its sign.
        let words = self.bitcast(
            Type::integer(bits.max(16)).vector(node.ty.bits() / bits.max(16)),
            amount,
        );
        let raised = self.with_constant(Opcode::Shl, words, bits - stages);
        let mut selector = self.bitcast(node.ty, raised);
        for stage in (0..stages).rev() {
            let moves = self.compare_with(Condition::SLT, selector, 0);
            let shifted = self.with_constant(node.opcode, value, 1 << stage);
            value = self.select(moves, shifted, value);
            selector = self.binary(Opcode::Add, selector, selector);
        }
        value
    }

    /// The even and the odd bytes are multiplied as words, each where it lies.
    fn multiply_bytes_high(&mut self, node: Node) -> Value {
        let words = Type::I16.vector(node.ty.lanes() / 2);
        let extension = Extension::of_signedness(node.opcode == Opcode::SMulHigh);
        let [left, right] = node
            .operands()
            .map(|factor| self.even_and_odd_bytes(factor, words, extension));
        let [even, odd] =
            [0, 1].map(|parity| self.binary(Opcode::Mul, left[parity], right[parity]));
        let even = self.with_constant(Opcode::LShr, even, 8);
        let odd = self.with_constant(Opcode::And, odd, 0xff00);
        let both = self.binary(Opcode::Or, even, odd);
        self.bitcast(node.ty, both)
    }

    fn even_and_odd_bytes(
        &mut self,
        bytes: Value,
        words: Type,
        extension: Extension,
    ) -> [Value; 2] {
        if let Some(byte) = self.constant_of(bytes) {
            let word = if extension == Extension::Sign {
                byte
            } else {
                byte & 0xff
            };
            return [self.constant(words, word); 2];
        }
        let pairs = self.bitcast(words, bytes);
        [0, 1].map(|index| self.field_of_lanes(pairs, 8 * index, 8, extension))
    }

    /// Extends `bits` of each lane, from the bit `start` on, over the whole lane.
    pub fn field_of_lanes(
        &mut self,
        vector: Value,
        start: u32,
        bits: u32,
        extension: Extension,
    ) -> Value {
        let spare = self.ty(vector).element_bits() - bits;
        if extension == Extension::Sign {
            let raised = self.with_constant(Opcode::Shl, vector, spare - start);
            return self.with_constant(Opcode::AShr, raised, spare);
        }
        let lowered = self.with_constant(Opcode::LShr, vector, start);
        self.with_constant(Opcode::And, lowered, rcc_ir::low_bits(bits) as i64)
    }

    /// Does an unsigned compare that the target lacks, if that needs no change of signs.
    pub(super) fn compare_unsigned_lanes(&mut self, node: Node) -> Option<Value> {
        let [left, right] = node.operands();
        let condition = node.condition();
        let ty = self.ty(left);
        if node.opcode != Opcode::ICmp
            || condition.is_signed()
            || condition.is_equality()
            || self.actions.has_condition(Condition::UGT, ty)
        {
            return None;
        }
        if self.is_non_negative(left) && self.is_non_negative(right) {
            return Some(self.emit(node.with_condition(condition.signed())));
        }
        // x <= y  =>  umin(x, y) == x
        let extremum = match condition {
            Condition::ULE => Opcode::UMin,
            Condition::UGE => Opcode::UMax,
            _ => return None,
        };
        self.actions.has(extremum, ty).then(|| {
            let bounded = self.binary(extremum, left, right);
            self.emit(Node::compare(Condition::EQ, node.ty, [bounded, left]))
        })
    }
}
