//! Integers narrower than a register.

use rcc_ir::{Extension, Flags, Node, Opcode, Type, Value};

use super::promoted_type;
use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    /// The register that holds `value`, with its upper bits as asked. A value of a legal type is
    /// its own.
    #[inline]
    pub fn promoted(&mut self, value: Value, extension: Extension) -> Value {
        let node = self.node(value);
        let bits = node.ty.bits();
        let wide = promoted_type(node.ty);
        match (node.opcode, extension) {
            (Opcode::Parts, _) => self.extend_in_place(Value(node.data()), bits, extension),
            _ if !node.ty.is_integer() || bits >= wide.bits() => value,
            (Opcode::Constant, _)
                if extension == Extension::Zero || extension == Extension::Any && bits == 1 =>
            {
                self.constant(wide, node.immediate() & (u64::MAX >> (64 - bits)) as i64)
            }
            (Opcode::Constant, _) => self.constant(wide, node.immediate()),
            (_, Extension::Any) => self.undefined(wide),
            _ => self.constant(wide, 0),
        }
    }

    /// Extends the low `bits` of a register over the rest of it.
    #[inline]
    pub fn extend_in_place(&mut self, value: Value, bits: u32, extension: Extension) -> Value {
        let ty = self.ty(value);
        match extension {
            _ if self.is_extended(value, bits, extension) => value,
            Extension::Sign if matches!(bits, 8 | 16 | 32) => {
                self.emit(Node::new(Opcode::SExtInPlace, ty, [value]).with_detail(bits as u16))
            }
            Extension::Sign if bits == 1 && self.is_extended(value, 1, Extension::Zero) => {
                self.negate(value)
            }
            Extension::Sign => {
                let raised = self.with_constant(Opcode::Shl, value, ty.bits() - bits);
                self.with_constant(Opcode::AShr, raised, ty.bits() - bits)
            }
            _ => self.with_constant(Opcode::And, value, (u64::MAX >> (64 - bits)) as i64),
        }
    }

    pub(super) fn promote(&mut self, node: Node) -> Value {
        use Extension::{Any, Sign, Zero};
        use Opcode::*;
        let [first, second, _] = node.words;
        let extensions = match node.opcode {
            Trunc | ZExt | SExt => return self.promote_resize(node),
            LeadingZeros | TrailingZeros | ByteSwap | BitReverse => {
                return self.promote_bit_order(node);
            }
            UAddSat | SAddSat | SSubSat if node.ty.bits() < 31 => {
                return self.promote_saturating(node);
            }
            // Zero-extended constants keep zero-extended values so.
            And | Or | Xor if self.constant_of(second).is_some() => [Any, Zero, Any],
            Add | Sub | Mul | And | Or | Xor | FpToSi | FpToUi | FpToSiRounded | FCmp => [Any; 3],
            Shl => [Any, Zero, Any],
            AShr => [Sign, Zero, Any],
            LShr | UDiv | URem | UMin | UMax | USubSat | PopCount | UiToFp => [Zero; 3],
            SDiv | SRem | SMin | SMax | Abs | SiToFp | PowI | Math => [Sign; 3],
            Select => {
                let extension = |arm| {
                    if self.constant_of(arm).is_some() {
                        Zero
                    } else {
                        Any
                    }
                };
                [Zero, extension(second), extension(node.words[2])]
            }
            ICmp if node.condition().is_signed() || self.are_sign_extended(first, second) => {
                [Sign; 3]
            }
            ICmp => [Zero; 3],
            UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows | UMulOverflows
            | SMulOverflows
                if self.actions.is_legal(self.ty(first)) =>
            {
                [Any; 3]
            }
            _ => return self.expand(node),
        };
        let mut operands = Values::from_slice(self.operands(&node));
        for (operand, extension) in operands.iter_mut().zip(extensions) {
            *operand = self.promoted(*operand, extension);
        }
        let mut wide = self.with_operands(node, &operands);
        if !self.actions.is_legal(node.ty) {
            // Facts about wrapping do not hold for the upper bits.
            wide.flags &= if matches!(node.opcode, FCmp | Select) {
                Flags::all()
            } else {
                Flags::empty()
            };
            wide.ty = promoted_type(node.ty);
        }
        let result = self.emit(wide);
        self.wrap(node.ty, result)
    }

    /// Whether sign extension, which keeps unsigned order too, is the cheaper way to compare these.
    fn are_sign_extended(&self, first: Value, second: Value) -> bool {
        let is = |value, extension| {
            let node = self.node(value);
            node.opcode != Opcode::Parts
                || self.is_extended(Value(node.data()), node.ty.bits(), extension)
        };
        is(first, Extension::Sign) && is(second, Extension::Sign) && !is(first, Extension::Zero)
    }

    fn promote_resize(&mut self, node: Node) -> Value {
        let extension = match node.opcode {
            Opcode::Trunc => Extension::Any,
            Opcode::ZExt => Extension::Zero,
            _ => Extension::Sign,
        };
        let source = self.promoted(node.words[0], extension);
        let result = self.resize(source, promoted_type(node.ty), extension);
        self.wrap(node.ty, result)
    }

    fn promote_bit_order(&mut self, node: Node) -> Value {
        let wide = promoted_type(node.ty);
        let bits = node.ty.bits();
        let spare = wide.bits() - bits;
        let extension = if node.opcode == Opcode::LeadingZeros {
            Extension::Zero
        } else {
            Extension::Any
        };
        let mut source = self.promoted(node.words[0], extension);
        let mut flags = node.flags;
        if node.opcode == Opcode::TrailingZeros && !flags.contains(Flags::ZERO_IS_POISON) {
            source = self.with_constant(Opcode::Or, source, 1_i64 << bits);
            flags |= Flags::ZERO_IS_POISON;
        }
        let result = self.emit(Node::new(node.opcode, wide, [source]).with_flags(flags));
        let result = match node.opcode {
            Opcode::LeadingZeros => self.with_constant(Opcode::Sub, result, spare),
            Opcode::TrailingZeros => result,
            _ => self.with_constant(Opcode::LShr, result, spare),
        };
        self.wrap(node.ty, result)
    }

    /// The exact result fits the register, so it only needs clamping.
    fn promote_saturating(&mut self, node: Node) -> Value {
        let is_signed = node.opcode != Opcode::UAddSat;
        let extension = if is_signed {
            Extension::Sign
        } else {
            Extension::Zero
        };
        let [left, right] = [0, 1].map(|index| self.promoted(node.words[index], extension));
        let exact = self.binary(
            if node.opcode == Opcode::SSubSat {
                Opcode::Sub
            } else {
                Opcode::Add
            },
            left,
            right,
        );
        let limit = 1_i64 << (node.ty.bits() - u32::from(is_signed));
        let mut clamped = self.with_constant(Opcode::SMin, exact, limit - 1);
        if is_signed {
            clamped = self.with_constant(Opcode::SMax, clamped, -limit);
        }
        self.wrap(node.ty, clamped)
    }

    /// A boolean of type `ty`, which is `i1` or its legal form, from an `i1`.
    pub fn boolean_as(&mut self, ty: Type, boolean: Value) -> Value {
        self.resize(
            boolean,
            ty,
            if ty.is_vector() {
                Extension::Sign
            } else {
                Extension::Zero
            },
        )
    }
}
