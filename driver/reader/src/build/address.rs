//! Address arithmetic and stack allocation.

use rcc_ir::{Flags, LifetimeMark, Node, Opcode, Slot, Type, Value};
use smallvec::SmallVec;

use super::{Builder, Operand};
use crate::error::{Result, error, fail};
use crate::module::{SourceType, Step, Types, Walk, provided_alignment};

/// A larger scalable object is allocated like one whose length varies.
const LARGEST_SCALABLE_SLOT: u64 = 1 << 10;

/// The size of a stack slot must be less than this, so that it can be counted in bits.
const SLOT_SIZE_LIMIT: u64 = 1 << 61;

impl Builder<'_> {
    /// Builds a `getelementptr` as `base + index * scale + ... + offset`.
    ///
    /// `flags` say how the scaling of indices cannot wrap. The sums keep only the unsigned flag,
    /// because their terms are reordered.
    pub fn element_address(
        &mut self,
        types: &Types,
        pointee: SourceType,
        base: Operand,
        indices: &[Operand],
        flags: Flags,
    ) -> Result<Operand> {
        if !base.ty.is_pointer() {
            fail!(self.offset, "getelementptr needs a pointer");
        }
        let mut ty = base.ty.lowered();
        let mut walk = Walk::new(pointee);
        let mut offset = 0;
        let mut terms = SmallVec::<[_; 4]>::new();
        for index in indices {
            let shape = index.ty.lowered();
            if shape.is_vector() {
                if ty.is_vector() && ty != shape.with_element(ty) {
                    fail!(
                        self.offset,
                        "the vectors of a getelementptr must have one length"
                    );
                }
                ty = shape.with_element(ty);
            }
            let known = if index.ty.is_integer() {
                self.function.constant(index.value)
            } else {
                None
            };
            let step = walk
                .step(types, index.ty, known, &mut offset)
                .map_err(|why| error(self.offset, why))?;
            match step {
                Step::Folded | Step::Length(0) => {}
                Step::Scaled(scale) => terms.push((index.value, scale)),
                Step::ScaledByLength(scale) => terms.push((self.times_vscale(index.value), scale)),
                Step::Length(bytes) => terms.push((self.push(Node::vscale(1)), bytes)),
            }
        }
        let mut sum_flags = flags & Flags::NO_UNSIGNED_WRAP;
        if self.keeps_hints() && !self.is_literal(base.value) {
            sum_flags |= Flags::WITHIN_OBJECT;
        }
        let mut address = base.value;
        if self.takes_offset(address) {
            address = self.add_offset(address, std::mem::take(&mut offset), sum_flags);
        }
        address = self.spread(address, ty);
        for &(index, scale) in &terms {
            let index = self.resize(index, Type::I64, Opcode::SExt);
            let term = self.scale(index, scale, flags);
            let term = self.spread(term, ty);
            address = self.arithmetic(Opcode::Add, ty, address, term, sum_flags);
        }
        Ok(Operand {
            ty: if ty.is_vector() {
                base.ty.shaped_like(ty)
            } else {
                base.ty
            },
            value: self.add_offset(address, offset, sum_flags),
        })
    }

    /// Whether a constant offset can be folded into the node.
    fn takes_offset(&self, address: Value) -> bool {
        matches!(
            self.function.nodes[address].opcode,
            Opcode::SymbolAddress | Opcode::SlotAddress | Opcode::Constant
        )
    }

    #[inline]
    pub(super) fn add_offset(&mut self, address: Value, offset: i64, flags: Flags) -> Value {
        let node = self.function.nodes[address];
        if offset == 0 {
            address
        } else if self.takes_offset(address) {
            self.push(node.with_immediate(node.immediate().wrapping_add(offset)))
        } else {
            let offset = self.integer(node.ty, offset);
            self.push(Node::new(Opcode::Add, node.ty, [address, offset]).with_flags(flags))
        }
    }

    /// The address of the leaf of type `ty` that lies at `offset` in an aggregate.
    pub(super) fn leaf_address(&mut self, address: Value, ty: Type, offset: u64) -> Value {
        if !ty.is_scalable() || offset == 0 {
            return self.add_offset(address, offset as i64, Flags::empty());
        }
        let distance = self.push(Node::vscale(offset as i32));
        self.node(Opcode::Add, Type::POINTER, [address, distance])
    }

    fn times_vscale(&mut self, index: Value) -> Value {
        let index = self.resize(index, Type::I64, Opcode::SExt);
        let ty = self.function.ty(index);
        let vscale = self.push(Node::vscale(1));
        let vscale = self.spread(vscale, ty);
        self.arithmetic(Opcode::Mul, ty, vscale, index, Flags::empty())
    }

    fn scale(&mut self, index: Value, scale: i64, flags: Flags) -> Value {
        let ty = self.function.ty(index);
        let (opcode, factor) = match scale.count_ones() {
            _ if scale == 1 => return index,
            1 => (Opcode::Shl, scale.trailing_zeros().into()),
            _ => (Opcode::Mul, scale),
        };
        let factor = self.integer(ty, factor);
        self.arithmetic(opcode, ty, index, factor, flags)
    }

    /// Repeats a scalar in every lane, if `ty` is a vector.
    #[inline]
    pub(super) fn spread(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty {
            value
        } else {
            self.vector(ty, &vec![value; ty.lanes() as usize])
        }
    }

    pub(super) fn mark_lifetime(&mut self, address: Value, is_start: bool) {
        let node = self.function.nodes[address];
        let slot =
            (node.opcode == Opcode::SlotAddress && node.immediate() == 0).then(|| node.slot());
        if !matches!(
            node.opcode,
            Opcode::DynamicAlloca | Opcode::Undefined | Opcode::Constant
        ) {
            let position = Value(self.function.nodes.len() as u32);
            self.function.lifetimes.push(LifetimeMark {
                position,
                slot,
                is_start,
            });
        }
    }

    pub fn allocate(
        &mut self,
        types: &Types,
        ty: SourceType,
        count: Option<Operand>,
        alignment: Option<u32>,
    ) -> Result<Operand> {
        if !types.fits_memory(ty) {
            fail!(self.offset, "alloca needs a type with a size");
        }
        let size = types.size(ty);
        let alignment = alignment.unwrap_or_else(|| types.alignment(ty) as u32);
        provided_alignment(alignment).map_err(|why| error(self.offset, why))?;
        let count = count.map(|count| self.unsigned_word(count)).transpose()?;
        let known_count = count.map_or(Some(1), |count| self.function.constant(count));
        let known_size = known_count
            .and_then(|count| size.checked_mul(count as u64))
            .filter(|&size| size < SLOT_SIZE_LIMIT);
        let is_scalable = types.is_scalable(ty);
        let is_huge = |size| is_scalable && size > LARGEST_SCALABLE_SLOT;
        let value = match (known_size, count) {
            (Some(size), _) if self.function.blocks.is_empty() && !is_huge(size) => {
                let risk = self.risk(types, ty, known_count != Some(1), size);
                // An empty object takes a byte, since distinct objects have distinct addresses.
                let slot = self.function.slots.push(Slot {
                    size: size.max(1),
                    is_scalable,
                    alignment,
                    risk,
                    host: None,
                });
                self.push(Node::address(Opcode::SlotAddress, slot.0, 0))
            }
            (_, count) => {
                let bytes = match (known_size, count) {
                    (None, Some(count)) => self.scale(count, size as i64, Flags::empty()),
                    _ => self.integer(Type::I64, known_size.unwrap_or(size) as i64),
                };
                let bytes = if is_scalable {
                    self.times_vscale(bytes)
                } else {
                    bytes
                };
                let node = Node::new(Opcode::DynamicAlloca, Type::POINTER, [bytes]);
                self.push(node.with_detail(alignment.trailing_zeros() as u16))
            }
        };
        Ok(Operand {
            ty: SourceType::POINTER,
            value,
        })
    }
}
