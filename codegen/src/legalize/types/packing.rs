//! Narrows the lanes of a vector with saturation, by halving their width in steps.
//!
//! A wide register is packed block by block, which leaves the lanes out of order. One shuffle at
//! the end puts them right, however many steps there have been.

use rcc_ir::{Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};
use rcc_optimizer::Simplify;

use crate::legalize::Legalizer;
use crate::target::{VECTOR_BITS, is_wide_vector, narrow_type};

fn pack_for(extension: Extension) -> Opcode {
    match extension {
        Extension::Zero => Opcode::PackUnsigned,
        Extension::Sign | Extension::Any => Opcode::PackSigned,
    }
}

/// A register of the same size, whose lanes are half as wide.
fn with_halved_lanes(ty: Type) -> Type {
    Type::integer(ty.element_bits() / 2).vector(2 * ty.lanes())
}

impl Legalizer<'_> {
    /// Whether `saturate` can take the lanes of `from` to those of `to`.
    pub fn can_saturate(&self, from: Type, to: Type, extension: Extension) -> bool {
        let first = narrow_type(Type::integer(from.element_bits() / 2));
        self.actions.has(Opcode::PackSigned, first)
            && self.actions.has(pack_for(extension), narrow_type(to))
    }

    /// Brings the signed lanes of `vector` into the range of those of `ty` with this extension.
    pub fn saturate(&mut self, vector: Value, ty: Type, extension: Extension) -> Value {
        let mut parts = self.parts(vector);
        if is_wide_vector(self.ty(parts[0])) {
            parts = self.pack_wide(parts, ty, extension);
            let held = ty.with_element(self.ty(parts[0]).element());
            if held.element() == ty.element() {
                return self.join_narrow(ty, &parts);
            }
            let partial = self.join_narrow(held, &parts);
            parts = self.narrow_parts(partial);
        }
        while self.ty(parts[0]).element() != ty.element() {
            parts = self.pack_pairs(&parts, ty, extension);
        }
        self.join_narrow(ty, &parts)
    }

    /// Takes the steps for which there are whole pairs of wide registers.
    fn pack_wide(&mut self, mut parts: Values, ty: Type, extension: Extension) -> Values {
        let mut sources = 1;
        while parts.len().is_multiple_of(2)
            && self.ty(parts[0]).element() != ty.element()
            && self
                .actions
                .has(Opcode::PackSigned, with_halved_lanes(self.ty(parts[0])))
        {
            parts = self.pack_pairs(&parts, ty, extension);
            sources *= 2;
        }
        if sources > 1 {
            for part in &mut parts {
                *part = self.order_pieces(*part, sources);
            }
        }
        parts
    }

    /// Each block of `register` has a piece from each of some sources. This brings the pieces of
    /// each source together.
    pub fn order_pieces(&mut self, register: Value, sources: u32) -> Value {
        let ty = self.ty(register);
        let blocks = ty.bits() / VECTOR_BITS;
        let length = ty.lanes() / blocks / sources;
        let place = |lane: u32| {
            let piece = lane / length;
            (piece / blocks + piece % blocks * sources) * length + lane % length
        };
        self.shuffle(register, register, (0..ty.lanes()).map(place))
    }

    /// One step on the way to `ty`. All but the last keep the sign.
    fn pack_pairs(&mut self, parts: &[Value], ty: Type, extension: Extension) -> Values {
        let source = self.ty(parts[0]);
        let packed = with_halved_lanes(source);
        let is_last = packed.element() == ty.element();
        let opcode = pack_for(if is_last { extension } else { Extension::Sign });
        let spare = self.undefined(source);
        let pack = |pair: &[Value]| {
            self.emit(Node::new(
                opcode,
                packed,
                [pair[0], *pair.get(1).unwrap_or(&spare)],
            ))
        };
        parts.chunks(2).map(pack).collect()
    }

    /// Whether the lanes of `from` are best truncated by packing, since the target cannot just
    /// drop their upper halves.
    pub(super) fn truncates_by_packing(&self, from: Type) -> bool {
        let half = narrow_type(Type::integer(from.element_bits() / 2));
        from.is_integer()
            && self.actions.has(Opcode::PackSigned, half)
            && !self.actions.has(Opcode::Narrow, half)
    }

    /// Truncates lanes that are poison unless they fit those of `ty` with this extension.
    pub fn narrow_in_range(&mut self, vector: Value, ty: Type, extension: Extension) -> Value {
        let from = self.ty(vector);
        if from != ty && self.truncates_by_packing(from) && self.can_saturate(from, ty, extension) {
            self.saturate(vector, ty, extension)
        } else {
            self.resize(vector, ty, Extension::Any)
        }
    }

    /// trunc(x)  =>  saturate(x & 0xff), unless the lanes are in range already.
    pub(super) fn truncate_by_packing(&mut self, vector: Value, ty: Type) -> Value {
        let from = self.ty(vector);
        let bits = ty.element_bits();
        let parts = self.parts(vector);
        let fits = |&extension: &Extension| {
            self.can_saturate(from, ty, extension)
                && parts
                    .iter()
                    .all(|&part| self.is_extended(part, bits, extension))
        };
        if let Some(extension) = [Extension::Sign, Extension::Zero].into_iter().find(fits) {
            return self.saturate(vector, ty, extension);
        }
        if self.actions.permutes_bytes && from.bits() <= VECTOR_BITS {
            let ratio = from.element_bits() / bits;
            let lanes = self.bitcast(ty.vector(ratio * ty.lanes()), vector);
            return self.shuffle(lanes, lanes, (0..ty.lanes()).map(|lane| ratio * lane));
        }
        if self.can_saturate(from, ty, Extension::Zero) {
            let low = self.with_constant(Opcode::And, vector, (1 << bits) - 1);
            return self.saturate(low, ty, Extension::Zero);
        }
        let spare = from.element_bits() - bits;
        let raised = self.with_constant(Opcode::Shl, vector, spare);
        let low = self.with_constant(Opcode::AShr, raised, spare);
        self.saturate(low, ty, Extension::Sign)
    }
}
