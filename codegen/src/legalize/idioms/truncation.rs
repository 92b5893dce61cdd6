//! Vector operations that the input spells as a truncation of wider arithmetic.
//!
//! A target may have the intrinsics `internal.average`, and `internal.pack.signed` and `.unsigned`,
//! which saturate the signed lanes of two registers to half their width.

use rcc_ir::{Extension, Node, Opcode, Type, Value};

use super::narrowing::{Bounds, high_product};
use crate::legalize::{Legalizer, Values, narrow_type};

impl Legalizer<'_> {
    pub(super) fn truncate_lanes(&mut self, node: &Node) -> Option<Value> {
        let wide = node.words[0];
        let ty = node.ty;
        if !self.is_packed(ty) || !self.is_packed(self.input.ty(wide)) {
            return None;
        }
        let found = match self.split_input(wide, &[Opcode::LShr, Opcode::AShr]) {
            Some((sum, 1)) => self.average(sum, ty),
            Some((product, 16)) if ty.element() == Type::I16 => self.upper_product(product, ty),
            _ => self
                .saturate(wide, ty)
                .or_else(|| self.subtract_saturating(self.input.nodes[wide], ty)),
        };
        found.or_else(|| {
            self.narrowed(wide)
                .map(|narrowed| self.in_lanes_of(ty, narrowed))
        })
    }

    fn input_operands(&self, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
        let node = &self.input.nodes[value];
        (node.opcode == opcode).then_some([node.words[0], node.words[1]])
    }

    /// The terms of a sum, and whether 1 is added to them.
    fn terms(&self, sum: Value) -> Option<([Value; 2], bool)> {
        let incremented = |value| {
            self.split_input(value, &[Opcode::Add])
                .filter(|it| it.1 == 1)
                .map(|it| it.0)
        };
        let [left, right] = self.input_operands(sum, Opcode::Add)?;
        Some(match [sum, left, right].map(incremented) {
            [Some(inner), ..] => (self.input_operands(inner, Opcode::Add)?, true),
            [_, Some(left), _] => ([left, right], true),
            [.., Some(right)] => ([left, right], true),
            _ => ([left, right], false),
        })
    }

    /// The bits that both terms have count in full, and the others by half.
    fn average(&mut self, sum: Value, ty: Type) -> Option<Value> {
        let (terms, rounds_up) = self.terms(sum)?;
        let ([left, right], extension) = self.both_in(ty, terms)?;
        if rounds_up && extension == Extension::Zero {
            let pairs = self.parts(left).into_iter().zip(self.parts(right));
            let part = self.part_type(ty);
            let average =
                |(left, right)| Some(self.vendor("internal.average", &[left, right], &[part])?[0]);
            if let Some(parts) = pairs.map(average).collect::<Option<Values>>() {
                return Some(self.join(ty, &parts));
            }
        }
        let differing = self.binary(Opcode::Xor, left, right);
        let half = self.with_constant(
            if extension == Extension::Sign {
                Opcode::AShr
            } else {
                Opcode::LShr
            },
            differing,
            1,
        );
        let [join, adjust] = if rounds_up {
            [Opcode::Or, Opcode::Sub]
        } else {
            [Opcode::And, Opcode::Add]
        };
        let joined = self.binary(join, left, right);
        Some(self.binary(adjust, joined, half))
    }

    fn upper_product(&mut self, product: Value, ty: Type) -> Option<Value> {
        let ([left, right], extension) =
            self.both_in(ty, self.input_operands(product, Opcode::Mul)?)?;
        let opcode = high_product(extension);
        self.actions
            .has(opcode, narrow_type(ty))
            .then(|| self.binary(opcode, left, right))
    }

    /// The signed value that `clamped` keeps within constant bounds.
    fn unclamped(&self, clamped: Value) -> Option<(Value, Bounds)> {
        if let Some((inner, least)) = self.split_input(clamped, &[Opcode::SMax]) {
            return self
                .split_input(inner, &[Opcode::SMin])
                .map(|(value, most)| (value, Bounds(least, most)));
        }
        let (inner, most) = self.split_input(clamped, &[Opcode::SMin, Opcode::UMin])?;
        let (value, least) = self.split_input(inner, &[Opcode::SMax])?;
        (least >= 0 || self.input.nodes[clamped].opcode == Opcode::SMin)
            .then_some((value, Bounds(least, most)))
    }

    fn saturate(&mut self, clamped: Value, ty: Type) -> Option<Value> {
        const PACKS: [(Extension, &str); 2] = [
            (Extension::Sign, "internal.pack.signed"),
            (Extension::Zero, "internal.pack.unsigned"),
        ];
        let (value, bounds) = self.unclamped(clamped)?;
        let bits = ty.element_bits();
        let (_, last_pack) = PACKS
            .into_iter()
            .find(|&(extension, _)| bounds == Bounds::of(bits, extension))?;
        let source = match self
            .narrowed(value)
            .filter(|it| bits < 32 && it.bounds.fit(2 * bits, Extension::Sign))
        {
            Some(narrowed) => self.in_lanes_of(ty.with_element(Type::integer(2 * bits)), narrowed),
            None => self.mapped(value),
        };
        let mut parts = self.narrow_parts(source);
        while let Some(half) =
            Some(self.ty(parts[0]).element_bits() / 2).filter(|&half| half >= bits)
        {
            let name = if half == bits { last_pack } else { PACKS[0].1 };
            let packed = narrow_type(Type::integer(half));
            let pack = |pair: &[Value]| {
                Some(self.vendor(name, &[pair[0], pair[pair.len() - 1]], &[packed])?[0])
            };
            parts = parts.chunks(2).map(pack).collect::<Option<_>>()?;
        }
        Some(self.join_narrow(ty, &parts))
    }

    /// Does a saturating subtraction from zero-extended lanes at their own width.
    fn subtract_saturating(&mut self, wide: Node, ty: Type) -> Option<Value> {
        let minuend = (wide.opcode == Opcode::USubSat).then(|| self.narrowed(wide.words[0]))?;
        let minuend = minuend.filter(|it| it.bounds.fit(ty.element_bits(), Extension::Zero))?;
        let minuend = self.in_lanes_of(ty, minuend);
        let subtrahend = self.mapped(wide.words[1]);
        let most = self.bit_range(wide.ty, 0, ty.element_bits());
        let clamped = self.binary(Opcode::UMin, subtrahend, most);
        let narrowed = self.resize(clamped, ty, Extension::Any);
        Some(self.binary(Opcode::USubSat, minuend, narrowed))
    }
}
