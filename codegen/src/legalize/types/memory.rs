//! Loads, stores and atomics of illegal types. No access ever touches a byte that the original does
//! not.

use super::soften::is_soft_vector;
use super::{is_wide_vector, narrow_type};
use rcc_ir::{Access, Extension, Node, Opcode, Ordering, Type, Value};

use super::promoted_type;
use crate::legalize::{Legalizer, Values};
use crate::target::TypeAction;

/// The offsets and sizes of the fewest accesses of at most `largest` bytes that cover `bytes`,
/// largest first.
fn pieces(bytes: u32, largest: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece_at = move |offset: u32| {
        (offset < bytes).then(|| (offset, largest.min(1 << (bytes - offset).ilog2())))
    };
    std::iter::successors(piece_at(0), move |(offset, size)| piece_at(offset + size))
}

impl Legalizer<'_> {
    /// The part of a load or store that begins at `offset`. `bytes` is its size if that is less
    /// than its type's.
    fn piece_of(&mut self, whole: Node, offset: u32, bytes: Option<u32>) -> Node {
        let mut piece = whole;
        let mut access = whole.access();
        let address = usize::from(whole.opcode == Opcode::Store);
        piece.words[address] = self.offset(whole.words[address], offset);
        access.alignment_log2 = access.alignment_log2.min(offset.trailing_zeros() as u8);
        access.narrow_bytes = bytes.unwrap_or(0) as u8;
        access.extension = if bytes.is_some() {
            Extension::Zero
        } else {
            Extension::Any
        };
        piece.with_access(access)
    }

    fn load_piece(&mut self, whole: Node, ty: Type, offset: u32, bytes: u32) -> Value {
        let piece = self.piece_of(whole, offset, (bytes < ty.bytes()).then_some(bytes));
        self.emit(Node { ty, ..piece })
    }

    fn store_piece(&mut self, whole: Node, value: Value, offset: u32, bytes: u32) -> Value {
        let mut piece = self.piece_of(
            whole,
            offset,
            (bytes < self.ty(value).bytes()).then_some(bytes),
        );
        piece.words[0] = value;
        self.emit(piece)
    }

    /// Whether an access to `ty` is best done as one to an integer of its size.
    fn moves_as_integer(&self, ty: Type, access: Access) -> bool {
        let is_bit_packed = !ty.element_bits().is_multiple_of(8);
        self.actions.type_action(ty) == TypeAction::Soften
            || ty.is_vector() && (is_bit_packed || access.ordering != Ordering::NotAtomic)
    }

    pub(super) fn is_too_long_to_move(&self, access: &Node) -> bool {
        let ty = self.governing_type(access);
        ty.bits() > Type::MAX_BITS && self.moves_as_integer(ty, access.access())
    }

    pub(super) fn legalize_load(&mut self, node: Node) -> Value {
        let ty = node.ty;
        if self.moves_as_integer(ty, node.access()) {
            let bits = self.emit(Node {
                ty: Type::integer(ty.bits()),
                ..node
            });
            return self.bitcast(ty, bits);
        }
        if is_soft_vector(ty) {
            let bits = self.emit(Node {
                ty: ty.as_integer(),
                ..node
            });
            return self.bitcast(ty, bits);
        }
        let parts: Values = match self.actions.type_action(ty) {
            TypeAction::Promote => {
                let register = self.load_bytes(node, promoted_type(ty), 0, ty.bytes());
                return self.wrap(ty, register);
            }
            TypeAction::Expand if node.access().ordering != Ordering::NotAtomic => {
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
                    .map(|position| self.load_piece(node, ty.element(), position * size, size))
                    .collect()
            }
            _ => {
                let part = self.part_type(ty);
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
        for (offset, size) in pieces(bytes, 8) {
            let piece = self.load_piece(whole, ty, start + offset, size);
            result = Some(result.map_or(piece, |lower| {
                let placed = self.with_constant(Opcode::Shl, piece, 8 * offset);
                self.binary(Opcode::Or, lower, placed)
            }));
        }
        result.expect("a type has at least one byte")
    }

    fn load_part(&mut self, whole: Node, ty: Type, start: u32) -> Value {
        let bytes = whole.ty.bytes().saturating_sub(start).min(ty.bytes());
        if is_wide_vector(ty) && bytes < ty.bytes() {
            let halves =
                [start, start + 16].map(|start| self.load_part(whole, narrow_type(ty), start));
            return self.concatenate(halves);
        }
        let mut result = self.undefined(ty);
        for (offset, size) in pieces(bytes, ty.bytes()) {
            result = if offset == 0
                && (size == ty.bytes()
                    || self.actions.has_extending_load(ty, size, Extension::Zero))
            {
                self.load_piece(whole, ty, start, size)
            } else {
                let lane = Type::integer(8 * size);
                let vector = self.bitcast(narrow_type(lane), result);
                let scalar = self.load_piece(whole, lane, start + offset, size);
                self.with_lane(vector, offset / size, scalar)
            };
        }
        self.bitcast(ty, result)
    }

    pub(super) fn legalize_store(&mut self, node: Node) -> Value {
        let value = node.words[0];
        let ty = self.ty(node.words[0]);
        if self.moves_as_integer(ty, node.access()) {
            let bits = self.bitcast(Type::integer(ty.bits()), value);
            return self.store_piece(node, bits, 0, ty.bytes());
        }
        if is_soft_vector(ty) {
            let bits = self.bits_of(value);
            return self.store_piece(node, bits, 0, ty.bytes());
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
            TypeAction::Expand if node.access().ordering != Ordering::NotAtomic => {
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
                    self.store_piece(node, lane, position * size, size);
                }
            }
            _ => (0..)
                .step_by(self.part_type(ty).bytes() as usize)
                .zip(self.parts(value))
                .for_each(|(start, part)| self.store_part(node, part, start)),
        }
        value
    }

    fn store_bytes(&mut self, whole: Node, register: Value, start: u32, bytes: u32) {
        for (offset, size) in pieces(bytes, 8) {
            let mut piece = if offset == 0 {
                register
            } else {
                self.with_constant(Opcode::LShr, register, 8 * offset)
            };
            if size <= 4 {
                piece = self.resize(piece, Type::I32, Extension::Any);
            }
            self.store_piece(whole, piece, start + offset, size);
        }
    }

    fn store_part(&mut self, whole: Node, part: Value, start: u32) {
        let ty = self.ty(part);
        let bytes = self
            .ty(whole.words[0])
            .bytes()
            .saturating_sub(start)
            .min(ty.bytes());
        if is_wide_vector(ty) && bytes < ty.bytes() {
            return [start, start + 16]
                .into_iter()
                .zip(self.halves(part))
                .for_each(|(start, half)| self.store_part(whole, half, start));
        }
        for (offset, size) in pieces(bytes, ty.bytes()) {
            let mut piece = part;
            if offset != 0 || size != ty.bytes() && !self.actions.has_truncating_store(ty, size) {
                let vector = self.bitcast(narrow_type(Type::integer(8 * size)), part);
                piece = self.lane(vector, offset / size);
            }
            self.store_piece(whole, piece, start + offset, size);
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
            node.words[index] = self.promoted(node.words[index], Extension::Zero);
        }
        let access = Access {
            narrow_bytes: ty.bytes() as u8,
            ..node.access()
        };
        let old = self.emit(Node {
            ty: Type::I32,
            ..node.with_access(access)
        });
        self.wrap(ty, old)
    }
}
