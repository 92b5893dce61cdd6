//! Calls of the C library that are better done in line.

use rcc_ir::{Access, CallId, Condition, Extension, Opcode, SymbolId, Type, Value};

use crate::legalize::{Legalizer, Values};

/// The most pairs of loads into which `bcmp` is unrolled.
const MAX_COMPARED_WORDS: i64 = 4;

impl Legalizer<'_> {
    /// Does the work of a call to the C library in line, if it can. The result is then in
    /// `abi.results`.
    pub(in crate::legalize) fn inline_routine(&mut self, call: Value) -> bool {
        let input = self.input;
        let module = self.context.module;
        let site = input.calls[CallId(input.nodes[call].data())];
        let operands = input.operands(call);
        let callee = input.nodes[operands[0]];
        if !self.optimize
            || !site.is_builtin
            || site.is_invoke
            || site.tail == rcc_ir::Tail::Required
        {
            return false;
        }
        let (Opcode::SymbolAddress, [result]) = (
            callee.opcode,
            &input.abi_values[site.signature.results.range()],
        ) else {
            return false;
        };
        let has_types = |types: &[Type]| {
            operands[1..]
                .iter()
                .map(|&it| input.ty(it))
                .eq(types.iter().copied())
        };
        let symbol = &module.symbols[SymbolId(callee.data())];
        let value = match (&*symbol.name, result.ty) {
            _ if symbol.is_defined || self.context.attributes.optimize_for_size => None,
            (b"sqrt", Type::F64) if has_types(&[Type::F64]) => {
                self.square_root("sqrt", operands[1])
            }
            (b"sqrtf", Type::F32) if has_types(&[Type::F32]) => {
                self.square_root("sqrtf", operands[1])
            }
            (b"bcmp", Type::I32) if has_types(&[Type::I64; 3]) => self.test_memory(&operands[1..]),
            (b"memcmp", Type::I32) if has_types(&[Type::I64; 3]) => {
                self.order_memory(&operands[1..])
            }
            _ => None,
        };
        value
            .map(|value| self.abi.results = Values::from_elem(value, 1))
            .is_some()
    }

    /// The routine is still called for a negative number, since it sets `errno`.
    fn square_root(&mut self, routine: &'static str, argument: Value) -> Option<Value> {
        if self.context.attributes.has_strict_floats {
            return None;
        }
        let (argument, ty) = (self.mapped(argument), self.input.ty(argument));
        let is_negative = self.compare_with(Condition::FOLT, argument, 0);
        Some(self.choose(
            is_negative,
            [1, 1 << 20],
            |this, is_negative| match is_negative {
                true => this.call_runtime(routine, ty, &[argument]),
                false => this.unary(Opcode::Sqrt, ty, argument),
            },
        ))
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
        let length = self
            .input
            .constant(arguments[2])
            .filter(|length| (1..=8 * MAX_COMPARED_WORDS).contains(length))?;
        let bytes = 1 << length.min(8).ilog2();
        let [mut left, mut right] = self.load_both(arguments, bytes, 0);
        for offset in (bytes..length).step_by(bytes as usize) {
            let so_far = self.binary(Opcode::Xor, left, right);
            let [first, second] = self.load_both(arguments, bytes, offset.min(length - bytes));
            let difference = self.binary(Opcode::Xor, first, second);
            (left, right) = (
                self.binary(Opcode::Or, so_far, difference),
                self.constant(self.ty(left), 0),
            );
        }
        let differs = self.compare(Condition::NE, left, right);
        Some(self.resize(differs, Type::I32, Extension::Zero))
    }

    fn order_memory(&mut self, arguments: &[Value]) -> Option<Value> {
        let length = self
            .input
            .constant(arguments[2])
            .filter(|length| matches!(length, 2 | 4 | 8))?;
        let [left, right] = self
            .load_both(arguments, length, 0)
            .map(|it| self.unary(Opcode::ByteSwap, self.ty(it), it));
        let [above, below] = [[right, left], [left, right]].map(|[first, second]| {
            let is_less = self.compare(Condition::ULT, first, second);
            self.resize(is_less, Type::I32, Extension::Zero)
        });
        Some(self.binary(Opcode::Sub, above, below))
    }
}
