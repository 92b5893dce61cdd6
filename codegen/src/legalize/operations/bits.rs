//! Expansions of operations that count or move bits.

use rcc_ir::{Builder, Condition, Flags, Inserter, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

/// Alternating runs of `width` ones and zeros, starting with ones.
fn stripes(width: u32) -> i64 {
    (u64::MAX / ((1 << width) + 1)) as i64
}

impl Legalizer<'_> {
    /// funnel_left(high, low, n)  =>  high << n | low >> (bits - n)
    pub(super) fn expand_funnel(&mut self, node: Node) -> Value {
        let is_rotate = matches!(node.opcode, Opcode::RotateLeft | Opcode::RotateRight);
        let is_left = matches!(node.opcode, Opcode::RotateLeft | Opcode::FunnelLeft);
        let [high, low, amount] = if is_rotate {
            [node.operand(0), node.operand(0), node.operand(1)]
        } else {
            node.operands()
        };
        let bits = node.ty.element_bits();
        let opposite = if is_left {
            Opcode::RotateRight
        } else {
            Opcode::RotateLeft
        };
        if is_rotate && self.actions.has(opposite, node.ty) {
            let amount = self.negate(amount);
            return self.binary(opposite, high, amount);
        }
        let ((near, towards), (far, away)) = match is_left {
            true => ((high, Opcode::Shl), (low, Opcode::LShr)),
            false => ((low, Opcode::LShr), (high, Opcode::Shl)),
        };
        let amount = match bits {
            1 => return near,
            _ if bits.is_power_of_two() => self.with_constant(Opcode::And, amount, bits - 1),
            _ => self.with_constant(Opcode::URem, amount, bits),
        };
        let entering = match self.constant_of(amount) {
            Some(0) => return near,
            Some(known) => self.with_constant(away, far, i64::from(bits) - known),
            // In two steps, so that an amount of zero does not shift by the whole width.
            None => {
                let step = self.with_constant(away, far, 1);
                let most = self.constant(node.ty, (bits - 1).into());
                let rest = self.binary(Opcode::Sub, most, amount);
                self.binary(away, step, rest)
            }
        };
        let staying = self.binary(towards, near, amount);
        self.binary(Opcode::Or, staying, entering)
    }

    /// For lanes of 8 to 64 bits, a power of two.
    pub(super) fn expand_bits(&mut self, node: Node) -> Value {
        let value = node.operand(0);
        let ty = node.ty;
        let bits = ty.element_bits();
        let doubling = |start: u32, end: u32| (start.ilog2()..end.ilog2()).map(|log2| 1 << log2);
        match node.opcode {
            Opcode::PopCount => self.count_ones(value),
            Opcode::ByteSwap if ty.is_vector() => {
                let bytes = self.bitcast(Type::I8.vector(ty.bytes()), value);
                let swapped = self.shuffle(
                    bytes,
                    bytes,
                    (0..ty.bytes()).map(|lane| lane ^ (bits / 8 - 1)),
                );
                self.bitcast(ty, swapped)
            }
            Opcode::ByteSwap => {
                doubling(8, bits).fold(value, |value, width| self.swap_runs(value, width))
            }
            Opcode::BitReverse => {
                let bytes = if bits > 8 {
                    self.unary(Opcode::ByteSwap, ty, value)
                } else {
                    value
                };
                let in_bytes = Type::I8.vector(ty.bytes());
                if ty.is_vector() && bits > 8 && self.actions.has(Opcode::BitReverse, in_bytes) {
                    let bytes = self.bitcast(in_bytes, bytes);
                    let reversed = self.unary(Opcode::BitReverse, in_bytes, bytes);
                    return self.bitcast(ty, reversed);
                }
                doubling(1, 8).fold(bytes, |value, width| self.swap_runs(value, width))
            }
            // ctlz(x)  =>  x == 0 ? bits : ctlz(x), where the target's count is undefined for zero.
            _ if !node.flags.contains(Flags::ZERO_IS_POISON)
                && self.actions.has(node.opcode, ty) =>
            {
                let count = self.emit(node.with_flags(Flags::ZERO_IS_POISON));
                let is_zero = self.compare_with(Condition::EQ, value, 0);
                let all = self.constant(ty, bits.into());
                self.select(is_zero, all, count)
            }
            // cttz(x)  =>  popcount(!x & (x - 1))
            Opcode::TrailingZeros => {
                let inverse = self.not(value);
                let less = self.with_constant(Opcode::Add, value, -1);
                let below_lowest = self.binary(Opcode::And, inverse, less);
                if bits > 16 && ty.is_vector() && self.actions.has(Opcode::LeadingZeros, ty) {
                    let all = self.constant(ty, bits.into());
                    let above = self.unary(Opcode::LeadingZeros, ty, below_lowest);
                    return self.binary(Opcode::Sub, all, above);
                }
                self.unary(Opcode::PopCount, ty, below_lowest)
            }
            // ctlz(x)  =>  popcount(!(x | x >> 1 | x >> 2 | ...))
            _ => {
                let smeared = doubling(1, bits).fold(value, |value, width| {
                    self.with_shifted(Opcode::Or, value, width)
                });
                let above_highest = self.not(smeared);
                self.unary(Opcode::PopCount, ty, above_highest)
            }
        }
    }

    /// Combines `value` with itself shifted right.
    fn with_shifted(&mut self, opcode: Opcode, value: Value, amount: u32) -> Value {
        let shifted = self.with_constant(Opcode::LShr, value, amount);
        self.binary(opcode, value, shifted)
    }

    /// The even and the odd runs of `width` bits, both in the even places.
    fn runs(&mut self, value: Value, width: u32) -> [Value; 2] {
        let shifted = self.with_constant(Opcode::LShr, value, width);
        [value, shifted].map(|runs| self.with_constant(Opcode::And, runs, stripes(width)))
    }

    fn swap_runs(&mut self, value: Value, width: u32) -> Value {
        let [even, odd] = self.runs(value, width);
        let raised = self.with_constant(Opcode::Shl, even, width);
        self.binary(Opcode::Or, raised, odd)
    }

    /// Counts within pairs of bits, then nibbles, then bytes, and adds the bytes up.
    fn count_ones(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let [_, odd] = self.runs(value, 1);
        let pairs = self.binary(Opcode::Sub, value, odd);
        let [even, odd] = self.runs(pairs, 2);
        let nibbles = self.binary(Opcode::Add, even, odd);
        let sums = self.with_shifted(Opcode::Add, nibbles, 4);
        let bytes = self.with_constant(Opcode::And, sums, stripes(4));
        if !ty.is_vector() {
            let total = self.with_constant(Opcode::Mul, bytes, 0x0101_0101_0101_0101_i64);
            return self.with_constant(Opcode::LShr, total, ty.bits() - 8);
        }
        if ty.element_bits() == 8 {
            return bytes;
        }
        let total = (3..ty.element_bits().ilog2()).fold(bytes, |sums, log2| {
            self.with_shifted(Opcode::Add, sums, 1 << log2)
        });
        self.with_constant(Opcode::And, total, 0xff)
    }
}
