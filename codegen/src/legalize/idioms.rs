//! Input that is better compiled as something else: calls of well-known routines, divisions, and widened vectors.

use rcc_ir::{Access, BlockId, CallId, Condition, Extension, Node, Opcode, SymbolId, Type, Value};

use super::{Legalizer, Values};

/// The most pairs of loads into which `bcmp` is unrolled.
const MAX_COMPARED_WORDS: i64 = 4;
/// How far apart the quotient and the remainder of one division may lie.
const DIVISION_REACH: usize = 16;

impl Legalizer<'_> {
    /// Does the work of a call to the C library in line, if it can. The result is then in `abi.results`.
    pub(super) fn inline_routine(&mut self, call: Value) -> bool {
        let (input, module) = (self.input, self.context.module);
        let (site, operands) = (input.calls[CallId(input.nodes[call].data())], input.operands(call));
        let callee = input.nodes[operands[0]];
        if !self.optimize || !site.is_builtin || site.is_invoke || site.tail == rcc_ir::Tail::Required {
            return false;
        }
        let (Opcode::SymbolAddress, [result]) = (callee.opcode, &input.abi_values[site.signature.results.range()])
        else {
            return false;
        };
        let has_types = |types: &[Type]| operands[1..].iter().map(|&it| input.ty(it)).eq(types.iter().copied());
        let symbol = &module.symbols[SymbolId(callee.data())];
        let value = match (&*symbol.name, result.ty) {
            _ if symbol.is_defined || self.context.attributes.optimize_for_size => None,
            (b"sqrt", Type::F64) if has_types(&[Type::F64]) => self.square_root("sqrt", operands[1]),
            (b"sqrtf", Type::F32) if has_types(&[Type::F32]) => self.square_root("sqrtf", operands[1]),
            (b"bcmp", Type::I32) if has_types(&[Type::I64; 3]) => self.test_memory(&operands[1..]),
            (b"memcmp", Type::I32) if has_types(&[Type::I64; 3]) => self.order_memory(&operands[1..]),
            _ => None,
        };
        value.map(|value| self.abi.results = Values::from_elem(value, 1)).is_some()
    }

    /// The routine is still called for a negative number, since it sets `errno`.
    fn square_root(&mut self, routine: &'static str, argument: Value) -> Option<Value> {
        if self.context.attributes.has_strict_floats {
            return None;
        }
        let (argument, ty) = (self.mapped(argument), self.input.ty(argument));
        let is_negative = self.compare_with(Condition::FOLT, argument, 0);
        Some(self.choose(is_negative, 1 << 20, |this, is_negative| match is_negative {
            true => this.call_runtime(routine, ty, &[argument]),
            false => this.unary(Opcode::Sqrt, ty, argument),
        }))
    }

    fn load_both(&mut self, arguments: &[Value], bytes: i64, offset: i64) -> [Value; 2] {
        [arguments[0], arguments[1]].map(|pointer| {
            let pointer = self.mapped(pointer);
            let address = self.offset(pointer, offset);
            self.load(Type::integer(8 * bytes as u32), address, Access::default())
        })
    }

    /// The last word may overlap the one before.
    fn test_memory(&mut self, arguments: &[Value]) -> Option<Value> {
        let length =
            self.input.constant(arguments[2]).filter(|length| (1..=8 * MAX_COMPARED_WORDS).contains(length))?;
        let bytes = 1 << length.min(8).ilog2();
        let [mut left, mut right] = self.load_both(arguments, bytes, 0);
        for offset in (bytes..length).step_by(bytes as usize) {
            let so_far = self.binary(Opcode::Xor, left, right);
            let [first, second] = self.load_both(arguments, bytes, offset.min(length - bytes));
            let difference = self.binary(Opcode::Xor, first, second);
            (left, right) = (self.binary(Opcode::Or, so_far, difference), self.constant(self.ty(left), 0));
        }
        let differs = self.compare(Condition::NE, left, right);
        Some(self.resize(differs, Type::I32, Extension::Zero))
    }

    fn order_memory(&mut self, arguments: &[Value]) -> Option<Value> {
        let length = self.input.constant(arguments[2]).filter(|length| matches!(length, 2 | 4 | 8))?;
        let [left, right] =
            self.load_both(arguments, length, 0).map(|it| self.unary(Opcode::ByteSwap, self.ty(it), it));
        let [above, below] = [[right, left], [left, right]].map(|[first, second]| {
            let is_less = self.compare(Condition::ULT, first, second);
            self.resize(is_less, Type::I32, Extension::Zero)
        });
        Some(self.binary(Opcode::Sub, above, below))
    }

    /// Lets a quotient and a remainder share one division.
    pub(super) fn copy_division(&mut self, block: BlockId, value: Value) -> Value {
        let (input, node) = (self.input, self.input.nodes[value]);
        if !self.optimize || !matches!(node.ty, Type::I32 | Type::I64) || input.constant(node.words[1]).is_some() {
            return self.copy_node(node);
        }
        let [divide, reduce] = match node.opcode {
            Opcode::UDiv | Opcode::URem => [Opcode::UDiv, Opcode::URem],
            _ => [Opcode::SDiv, Opcode::SRem],
        };
        let [dividend, divisor] = [0, 1].map(|index| self.mapped(node.words[index]));
        let wanted = if node.opcode == divide { reduce } else { divide };
        let is_partner =
            |other: &Value| input.nodes[*other].opcode == wanted && input.nodes[*other].words == node.words;
        let quotient = match self.quotient.take_if(|(partner, _)| *partner == value) {
            Some((_, quotient)) => quotient,
            None => {
                let mut later = (value.0..input.blocks[block].nodes.end).take(DIVISION_REACH).map(Value);
                let Some(partner) = later.find(is_partner) else { return self.divide(node.opcode, dividend, divisor) };
                let quotient = self.divide(divide, dividend, divisor);
                self.quotient = Some((partner, quotient));
                quotient
            }
        };
        if node.opcode == divide {
            return quotient;
        }
        let product = self.binary(Opcode::Mul, quotient, divisor);
        self.binary(Opcode::Sub, dividend, product)
    }

    fn divide(&mut self, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
        let narrow = |this: &mut Self| {
            let [dividend, divisor] = [dividend, divisor].map(|it| this.resize(it, Type::I32, Extension::Any));
            let is_quotient = matches!(opcode, Opcode::UDiv | Opcode::SDiv);
            let result = this.binary(if is_quotient { Opcode::UDiv } else { Opcode::URem }, dividend, divisor);
            this.resize(result, Type::I64, Extension::Zero)
        };
        let attributes = self.context.attributes;
        if self.ty(dividend) != Type::I64
            || !self.actions.bypasses_division
            || attributes.optimize_for_size
            || attributes.is_cold
        {
            return self.binary(opcode, dividend, divisor);
        }
        let both = self.binary(Opcode::Or, dividend, divisor);
        if self.is_extended(both, 32, Extension::Zero) {
            return narrow(self);
        }
        let upper = self.with_constant(Opcode::LShr, both, 32);
        let is_wide = self.compare_with(Condition::NE, upper, 0);
        self.choose(
            is_wide,
            2,
            |this, is_wide| if is_wide { this.binary(opcode, dividend, divisor) } else { narrow(this) },
        )
    }

    /// Does a saturating subtraction from zero-extended lanes at their own width.
    pub(super) fn copy_truncation(&mut self, node: Node) -> Value {
        let wide = self.input.nodes[node.words[0]];
        let minuend = (wide.opcode == Opcode::USubSat && self.optimize).then(|| self.input.nodes[wide.words[0]]);
        let Some(minuend) = minuend.filter(|it| it.opcode == Opcode::ZExt && self.input.ty(it.words[0]) == node.ty)
        else {
            return self.copy_node(node);
        };
        let [minuend, subtrahend] = [minuend.words[0], wide.words[1]].map(|it| self.mapped(it));
        let most = self.bit_range(wide.ty, 0, node.ty.element_bits());
        let clamped = self.binary(Opcode::UMin, subtrahend, most);
        let narrowed = self.resize(clamped, node.ty, Extension::Any);
        self.binary(Opcode::USubSat, minuend, narrowed)
    }
}
