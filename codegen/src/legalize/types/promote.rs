//! Integers narrower than a register.

use rcc_ir::{Builder, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values, low_bits};
use rcc_optimizer::Simplify;

use crate::legalize::Legalizer;
use crate::target::{Actions, promoted_type};

impl Legalizer<'_> {
    /// The register that holds `value`, with its upper bits as asked. A value of a legal type is
    /// its own.
    #[inline]
    pub fn promoted(&mut self, value: Value, extension: Extension) -> Value {
        match self.ty(value) {
            Type::I32 | Type::I64 => value,
            _ => self.promoted_from_other(value, extension),
        }
    }

    fn promoted_from_other(&mut self, value: Value, extension: Extension) -> Value {
        let node = self.node(value);
        let bits = node.ty.bits();
        let wide = promoted_type(node.ty);
        match (node.opcode, extension) {
            _ if let Some(holder) = node.holder() => self.extend_in_place(holder, bits, extension),
            _ if !node.ty.is_integer() || bits >= wide.bits() => value,
            (Opcode::Constant, _)
                if extension == Extension::Zero || extension == Extension::Any && bits == 1 =>
            {
                self.constant(wide, node.immediate() & low_bits(bits) as i64)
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
            Extension::Sign if Actions::SIGN_EXTENSIONS.contains(&bits) => {
                self.emit(Node::new(Opcode::SExtInPlace, ty, [value]).with_detail(bits as u16))
            }
            Extension::Sign if bits == 1 && self.is_extended(value, 1, Extension::Zero) => {
                self.negate(value)
            }
            Extension::Sign => {
                let raised = self.with_constant(Opcode::Shl, value, ty.bits() - bits);
                self.with_constant(Opcode::AShr, raised, ty.bits() - bits)
            }
            _ => self.with_constant(Opcode::And, value, low_bits(bits) as i64),
        }
    }

    pub(super) fn promote(&mut self, node: Node) -> Value {
        use Opcode::*;
        match node.opcode {
            Trunc | ZExt | SExt => self.promote_resize(node),
            LeadingZeros | TrailingZeros | ByteSwap | BitReverse => self.promote_bit_order(node),
            // The exact result needs a bit more than the operands, and room for a sign.
            UAddSat | SAddSat | SSubSat if node.ty.bits() + 2 <= Type::I32.bits() => {
                self.promote_saturating(node)
            }
            _ => match self.operand_extensions(&node) {
                Some(extensions) => self.promote_operands(node, extensions),
                None => self.expand(node),
            },
        }
    }

    /// How each operand must be extended, if the operation can then be done on whole registers.
    pub(in crate::legalize) fn operand_extensions(&self, node: &Node) -> Option<[Extension; 3]> {
        use Extension::{Any, Sign, Zero};
        use Opcode::*;
        // Zero-extended constants keep zero-extended values so.
        let free_choice = |position| match self.constant_of(node.operand(position)) {
            Some(_) => Zero,
            None => Any,
        };
        Some(match node.opcode {
            And | Or | Xor => [Any, free_choice(1), Any],
            Add | Sub | Mul | FpToSi | FpToUi | FpToSiRounded | FCmp => [Any; 3],
            Shl => [Any, Zero, Any],
            AShr => [Sign, Zero, Any],
            LShr | UDiv | URem | UMin | UMax | USubSat | PopCount | UiToFp => [Zero; 3],
            SDiv | SRem | SMin | SMax | Abs | SiToFp | PowI | Math => [Sign; 3],
            Select => [Zero, free_choice(1), free_choice(2)],
            ICmp if node.condition().is_signed() || self.are_sign_extended(node.operands()) => {
                [Sign; 3]
            }
            ICmp => [Zero; 3],
            UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows | UMulOverflows
            | SMulOverflows
                if self.actions.is_legal(self.ty(node.operand(0))) && !node.ty.is_scalable() =>
            {
                [Any; 3]
            }
            _ => return None,
        })
    }

    /// add.i8(x, y)  =>  add.i32(x, y), of whose result only the low bits count.
    fn promote_operands(&mut self, node: Node, extensions: [Extension; 3]) -> Value {
        let mut operands = Values::from_slice(self.operands(&node));
        for (operand, extension) in operands.iter_mut().zip(extensions) {
            *operand = self.promoted(*operand, extension);
        }
        let mut wide = self.with_operands(node, &operands);
        if !self.actions.is_legal(node.ty) {
            // Facts about wrapping do not hold for the upper bits.
            if !matches!(node.opcode, Opcode::FCmp | Opcode::Select) {
                wide.flags = Flags::empty();
            }
            wide.ty = promoted_type(node.ty);
        }
        let result = self.emit(wide);
        self.wrap(node.ty, result)
    }

    /// Whether sign extension, which keeps unsigned order too, is the cheaper way to compare these.
    fn are_sign_extended(&self, [first, second]: [Value; 2]) -> bool {
        let is = |value, extension| {
            let node = self.node(value);
            node.holder()
                .is_none_or(|holder| self.is_extended(holder, node.ty.bits(), extension))
        };
        is(first, Extension::Sign) && is(second, Extension::Sign) && !is(first, Extension::Zero)
    }

    fn promote_resize(&mut self, node: Node) -> Value {
        let extension = match node.opcode {
            Opcode::Trunc => Extension::Any,
            Opcode::ZExt => Extension::Zero,
            _ => Extension::Sign,
        };
        let source = self.promoted(node.operand(0), extension);
        let result = self.resize(source, promoted_type(node.ty), extension);
        self.wrap(node.ty, result)
    }

    /// ctlz.i8(x)  =>  ctlz.i32(zext(x)) - 24
    /// cttz.i8(x)  =>  cttz.i32(x | 0x100)
    /// bswap.i16(x)  =>  bswap.i32(x) >> 16
    fn promote_bit_order(&mut self, node: Node) -> Value {
        let wide = promoted_type(node.ty);
        let bits = node.ty.bits();
        let spare = wide.bits() - bits;
        let extension = if node.opcode == Opcode::LeadingZeros {
            Extension::Zero
        } else {
            Extension::Any
        };
        let mut source = self.promoted(node.operand(0), extension);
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

    /// sadd_sat.i8(x, y)  =>  clamp(sext(x) + sext(y), -128, 127)
    fn promote_saturating(&mut self, node: Node) -> Value {
        let is_signed = node.opcode != Opcode::UAddSat;
        let extension = Extension::of_signedness(is_signed);
        let [left, right] = node
            .operands()
            .map(|operand| self.promoted(operand, extension));
        let operation = match node.opcode {
            Opcode::SSubSat => Opcode::Sub,
            _ => Opcode::Add,
        };
        let exact = self.binary(operation, left, right);
        let limit = 1_i64 << (node.ty.bits() - u32::from(is_signed));
        let mut clamped = self.with_constant(Opcode::SMin, exact, limit - 1);
        if is_signed {
            clamped = self.with_constant(Opcode::SMax, clamped, -limit);
        }
        self.wrap(node.ty, clamped)
    }

    /// A boolean of type `ty`, which is `i1` or its legal form, from an `i1`.
    pub fn boolean_as(&mut self, ty: Type, boolean: Value) -> Value {
        self.resize(boolean, ty, Extension::of_signedness(ty.is_vector()))
    }
}
