//! Loads, stores and atomics of illegal types. No access ever touches a byte that the original does
//! not.

use rcc_ir::{Access, Builder, Extension, Inserter, Node, Opcode, Ordering, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::{
    TypeAction, half_type, is_soft_vector, is_wide_vector, narrow_type, promoted_type,
};

/// The offsets and sizes of the fewest accesses of at most `largest` bytes that cover `bytes`,
/// largest first.
fn chunks(bytes: u32, largest: u32) -> impl Iterator<Item = (u32, u32)> {
    let chunk_at = move |offset: u32| {
        (offset < bytes).then(|| (offset, largest.min(1 << (bytes - offset).ilog2())))
    };
    std::iter::successors(chunk_at(0), move |(offset, size)| chunk_at(offset + size))
}

impl Legalizer<'_> {
    /// An address that lies `offset` bytes beyond `pointer`, from the same base. The simplifier
    /// would not look past what may be the step of a loop's variable.
    pub fn further(&mut self, pointer: Value, offset: u32) -> Value {
        match self.split_constant(pointer, Opcode::Add) {
            Some((base, start)) if offset > 0 => {
                self.offset(base, start.wrapping_add(offset.into()))
            }
            _ => self.offset(pointer, offset),
        }
    }

    /// The part of a load or store that begins at `offset`. `bytes` is its size if that is less
    /// than its type's.
    fn partial_access(&mut self, whole: Node, offset: u32, bytes: Option<u32>) -> Node {
        let chunk = whole.with_pointer(self.further(whole.pointer(), offset));
        let mut access = whole.access();
        access.alignment_log2 = access.alignment_log2.min(offset.trailing_zeros() as u8);
        access.narrow_bytes = bytes.unwrap_or(0) as u8;
        access.extension = if bytes.is_some() {
            Extension::Zero
        } else {
            Extension::Any
        };
        chunk.with_access(access)
    }

    pub(in crate::legalize) fn load_chunk(
        &mut self,
        whole: Node,
        ty: Type,
        offset: u32,
        bytes: u32,
    ) -> Value {
        let chunk = self.partial_access(whole, offset, (bytes < ty.bytes()).then_some(bytes));
        self.emit(chunk.with_type(ty))
    }

    fn store_chunk(&mut self, whole: Node, value: Value, offset: u32, bytes: u32) -> Value {
        let narrow_bytes = (bytes < self.ty(value).bytes()).then_some(bytes);
        let chunk = self.partial_access(whole, offset, narrow_bytes);
        self.emit(chunk.with_operand(0, value))
    }

    /// Whether an access to `ty` is best done as one to an integer of its size.
    fn moves_as_integer(&self, ty: Type, access: Access) -> bool {
        let is_bit_packed = !ty.element_bits().is_multiple_of(8);
        self.actions.type_action(ty) == TypeAction::Soften
            || ty.is_vector() && (is_bit_packed || access.ordering != Ordering::NotAtomic)
    }

    pub(super) fn is_too_long_to_move(&self, access: &Node) -> bool {
        let ty = self.action_type(access);
        ty.bits() > Type::MAX_BITS && self.moves_as_integer(ty, access.access())
    }

    pub(super) fn legalize_load(&mut self, node: Node) -> Value {
        let ty = node.ty;
        if self.moves_as_integer(ty, node.access()) {
            let bits = self.emit(node.with_type(Type::integer(ty.bits())));
            return self.bitcast(ty, bits);
        }
        if is_soft_vector(ty) {
            let bits = self.emit(node.with_type(ty.as_integer()));
            return self.bitcast(ty, bits);
        }
        let parts: Values = match self.actions.type_action(ty) {
            TypeAction::Promote => {
                let register = self.load_bytes(node, promoted_type(ty), 0, ty.bytes());
                return self.wrap(ty, register);
            }
            TypeAction::Expand if node.is_atomic() => {
                return self.legalize_wide_atomic(node);
            }
            TypeAction::Expand => {
                let limb =
                    |offset| self.load_bytes(node, Type::I64, offset, (ty.bytes() - offset).min(8));
                (0..ty.bytes()).step_by(8).map(limb).collect()
            }
            TypeAction::Scalarize => {
                let size = ty.element().bytes();
                (0..ty.lanes())
                    .map(|position| self.load_chunk(node, ty.element(), position * size, size))
                    .collect()
            }
            _ => {
                let part = self.actions.part_type(ty);
                (0..ty.bytes())
                    .step_by(part.bytes() as usize)
                    .map(|start| self.load_part(node, part, start))
                    .collect()
            }
        };
        self.join(ty, &parts)
    }

    /// Loads any number of bytes into an integer register.
    fn load_bytes(&mut self, whole: Node, ty: Type, start: u32, bytes: u32) -> Value {
        let mut result = None;
        for (offset, size) in chunks(bytes, 8) {
            let chunk = self.load_chunk(whole, ty, start + offset, size);
            result = Some(result.map_or(chunk, |lower| {
                let placed = self.with_constant(Opcode::Shl, chunk, 8 * offset);
                self.binary(Opcode::Or, lower, placed)
            }));
        }
        result.expect("a type has at least one byte")
    }

    fn load_part(&mut self, whole: Node, ty: Type, start: u32) -> Value {
        let bytes = whole.ty.bytes().saturating_sub(start).min(ty.bytes());
        if is_wide_vector(ty) && bytes < ty.bytes() {
            let halves = [start, start + ty.bytes() / 2]
                .map(|start| self.load_part(whole, half_type(ty), start));
            return self.concatenate(halves);
        }
        let mut result = self.undefined(ty);
        for (offset, size) in chunks(bytes, ty.bytes()) {
            result = if offset == 0
                && (size == ty.bytes()
                    || self.actions.has_extending_load(ty, size, Extension::Zero))
            {
                self.load_chunk(whole, ty, start, size)
            } else {
                let lane = Type::integer(8 * size);
                let vector = self.bitcast(narrow_type(lane), result);
                let scalar = self.load_chunk(whole, lane, start + offset, size);
                self.with_lane(vector, offset / size, scalar)
            };
        }
        self.bitcast(ty, result)
    }

    pub(super) fn legalize_store(&mut self, node: Node) -> Value {
        let value = node.stored_value();
        let ty = self.ty(value);
        if self.moves_as_integer(ty, node.access()) {
            let bits = self.bitcast(Type::integer(ty.bits()), value);
            return self.store_chunk(node, bits, 0, ty.bytes());
        }
        if is_soft_vector(ty) {
            let bits = self.bits_of(value);
            return self.store_chunk(node, bits, 0, ty.bytes());
        }
        let padding = if ty.bits().is_multiple_of(8) {
            Extension::Any
        } else {
            Extension::Zero
        };
        match self.actions.type_action(ty) {
            TypeAction::Promote => {
                let register = self.promoted(value, padding);
                self.store_bytes(node, register, 0, ty.bytes());
            }
            TypeAction::Expand if node.is_atomic() => {
                return self.legalize_wide_atomic(node);
            }
            TypeAction::Expand => {
                for (offset, limb) in (0..).step_by(8).zip(self.limbs(value, padding)) {
                    self.store_bytes(node, limb, offset, (ty.bytes() - offset).min(8));
                }
            }
            TypeAction::Scalarize => {
                let size = ty.element().bytes();
                for (position, lane) in (0..).zip(self.lanes(value)) {
                    self.store_chunk(node, lane, position * size, size);
                }
            }
            _ => {
                let step = self.actions.part_type(ty).bytes() as usize;
                for (start, part) in (0..).step_by(step).zip(self.parts(value)) {
                    self.store_part(node, part, start);
                }
            }
        }
        value
    }

    fn store_bytes(&mut self, whole: Node, register: Value, start: u32, bytes: u32) {
        for (offset, size) in chunks(bytes, 8) {
            let mut chunk = if offset == 0 {
                register
            } else {
                self.with_constant(Opcode::LShr, register, 8 * offset)
            };
            if size <= 4 {
                chunk = self.resize(chunk, Type::I32, Extension::Any);
            }
            self.store_chunk(whole, chunk, start + offset, size);
        }
    }

    fn store_part(&mut self, whole: Node, part: Value, start: u32) {
        let ty = self.ty(part);
        let bytes = self
            .ty(whole.stored_value())
            .bytes()
            .saturating_sub(start)
            .min(ty.bytes());
        if is_wide_vector(ty) && bytes < ty.bytes() {
            return [start, start + ty.bytes() / 2]
                .into_iter()
                .zip(self.halves(part))
                .for_each(|(start, half)| self.store_part(whole, half, start));
        }
        for (offset, size) in chunks(bytes, ty.bytes()) {
            let mut chunk = part;
            if offset != 0 || size != ty.bytes() && !self.actions.has_truncating_store(ty, size) {
                let vector = self.bitcast(narrow_type(Type::integer(8 * size)), part);
                chunk = self.lane(vector, offset / size);
            }
            self.store_chunk(whole, chunk, start + offset, size);
        }
    }

    pub(super) fn legalize_atomic(&mut self, mut node: Node) -> Value {
        let ty = node.ty;
        match self.actions.type_action(ty) {
            TypeAction::Promote if matches!(ty, Type::I8 | Type::I16) => {}
            TypeAction::Expand => return self.legalize_wide_atomic(node),
            _ if node.opcode == Opcode::AtomicUpdate => return self.expand(node),
            _ => return self.unsupported(node),
        }
        for index in 0..self.operands(&node).len() - 1 {
            let register = self.promoted(node.operand(index), Extension::Zero);
            node.set_operand(index, register);
        }
        let access = Access {
            narrow_bytes: ty.bytes() as u8,
            ..node.access()
        };
        let old = self.emit(node.with_type(Type::I32).with_access(access));
        self.wrap(ty, old)
    }
}
