//! Changes the width of the lanes of a packed vector.

use rcc_ir::{ANY_LANE, Builder, Inserter, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::{LegalBuilder, VECTOR_BITS, is_wide_vector, narrow_type};

impl Legalizer<'_> {
    pub(super) fn narrow_lanes(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let from = self.ty(source);
        if let Some(result) = self.convert_by_intrinsic(node) {
            return result;
        }
        if self.truncates_by_packing(from) {
            return self.truncate_by_packing(source, node.ty);
        }
        let halved = resized_element(from, from.element_bits() / 2);
        let narrower = self.halve_lanes(source, halved);
        match halved == node.ty {
            true => narrower,
            false => self.unary(node.opcode, node.ty, narrower),
        }
    }

    /// Each instruction joins two registers. Wide integers keep their registers.
    fn halve_lanes(&mut self, source: Value, ty: Type) -> Value {
        let mut parts = self.parts(source);
        if ty.is_float() || !parts.len().is_multiple_of(2) {
            parts = self.narrow_parts(source);
        }
        let register = self.ty(parts[0]);
        let joined = ty.vector(2 * register.lanes());
        let spare = self.undefined(register);
        let narrow = |pair: &[Value]| {
            self.emit(Node::new(
                Opcode::Narrow,
                joined,
                [pair[0], *pair.get(1).unwrap_or(&spare)],
            ))
        };
        let parts: Values = parts.chunks(2).map(narrow).collect();
        self.join_narrow(ty, &parts)
    }

    /// Extends the lanes at once if the target can, and else doubles their width in steps.
    pub(super) fn widen_lanes(&mut self, node: Node) -> Value {
        let halves = match node.opcode {
            Opcode::ZExt => [Opcode::ZExtLow, Opcode::ZExtHigh],
            _ => [Opcode::SExtLow, Opcode::SExtHigh],
        };
        let source = node.operand(0);
        let mut ty = self.ty(source);
        let part = self.actions.part_type(node.ty);
        let is_one_step = !is_wide_vector(part) && part.element_bits() == 2 * ty.element_bits();
        if !is_one_step && self.actions.has(node.opcode, part) {
            let extend = |start| {
                let lanes = self.run_of_lanes(source, start, part.lanes());
                self.unary(halves[0], part, lanes)
            };
            let starts = (0..node.ty.lanes()).step_by(part.lanes() as usize);
            let extended: Values = starts.map(extend).collect();
            return self.join(node.ty, &extended);
        }
        let mut parts = self.narrow_parts(source);
        while ty != node.ty {
            ty = resized_element(ty, 2 * ty.element_bits());
            let extend =
                |index: usize| self.unary(halves[index % 2], narrow_type(ty), parts[index / 2]);
            parts = (0..ty.bits().div_ceil(VECTOR_BITS) as usize)
                .map(extend)
                .collect();
        }
        self.join_narrow(node.ty, &parts)
    }

    /// The smallest register that starts with `count` lanes of `vector`, from the lane `start` on.
    fn run_of_lanes(&mut self, vector: Value, start: u32, count: u32) -> Value {
        let ty = self.ty(vector);
        let bytes = ty.element().bytes();
        let register = ty.vector(count.max(narrow_type(ty).lanes()));
        let per_part = self.actions.part_type(ty).lanes();
        let part = self.parts(vector)[(start / per_part) as usize];
        if count < ty.lanes()
            && let Some(run) = self.reload(part, start % per_part * bytes, count * bytes, register)
        {
            return run;
        }
        let parts = self.parts_of_width(vector, register.bits());
        self.lanes_from(&parts, start, count)
    }

    /// Changes the width of the lanes a register at a time, if the target has an intrinsic for that.
    pub(super) fn convert_by_intrinsic(&mut self, node: Node) -> Option<Value> {
        let name = match node.opcode {
            Opcode::Trunc | Opcode::FpTrunc => "internal.truncate",
            Opcode::SiToFp | Opcode::FpToSi => "internal.convert.signed",
            _ => "internal.convert.unsigned",
        };
        let source = node.operand(0);
        let wider = std::cmp::max_by_key(node.ty, self.ty(source), |ty| ty.bits());
        let part = self.actions.part_type(wider);
        if !self.actions.has_predicates(part) {
            return None;
        }
        let count = part.lanes();
        let mut pieces = Values::new();
        for start in (0..node.ty.lanes()).step_by(count as usize) {
            let lanes =
                (start..start + count).map(|it| if it < node.ty.lanes() { it } else { ANY_LANE });
            let piece = self.shuffle(source, source, lanes);
            pieces.push(self.vendor(name, &[piece], &[node.ty.vector(count)])?[0]);
        }
        let joined = self.join_pieces(pieces);
        Some(self.shuffle(joined, joined, 0..node.ty.lanes()))
    }

    /// Lays vectors of one type end to end. If their number is no power of two, spare lanes follow.
    pub(in crate::legalize) fn join_pieces(&mut self, mut pieces: Values) -> Value {
        while pieces.len() > 1 {
            let lanes = 2 * self.ty(pieces[0]).lanes();
            let join = |pair: &[Value]| self.shuffle(pair[0], pair[pair.len() - 1], 0..lanes);
            pieces = pieces.chunks(2).map(join).collect();
        }
        pieces[0]
    }
}

fn resized_element(ty: Type, bits: u32) -> Type {
    ty.with_element(if ty.is_float() {
        Type::float(bits)
    } else {
        Type::integer(bits)
    })
}
