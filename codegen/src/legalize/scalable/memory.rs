//! Loads and stores of scalable vectors: whole, masked, scattered and as structures.

use rcc_ir::{
    Access, Builder, Extension, Flags, Inserter, Node, Opcode, Slot, Type, Value, Values,
};

use crate::legalize::Legalizer;
use crate::target::{STACK_ALIGNMENT, ScalableLayout, VECTOR_BITS, container, lane_width};

/// The strides of the structures that one instruction can load or store.
const STRIDES: std::ops::RangeInclusive<usize> = 2..=4;

/// An address for each lane: the base, plus that lane of the offsets.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub base: Value,
    pub offsets: Value,
    /// How offsets of fewer than 64 bits are extended.
    pub extension: Extension,
    /// Whether the offsets count lanes, and not bytes.
    pub is_scaled: bool,
}

/// Whether `ty` can be moved to memory as it is: each lane has an address, or it is whole predicates.
pub(super) fn has_own_layout(ty: Type) -> bool {
    let layout = ScalableLayout::of(ty);
    ty.element_bits() == lane_width(ty) || layout.part == Type::NXV16I1 && !layout.is_padded
}

/// The type that has every bit of a register which holds `ty`.
fn whole_register(ty: Type) -> Type {
    container(ty, VECTOR_BITS / 8)
}

impl Legalizer<'_> {
    /// The address of new stack memory, of `vscale` times so many bytes.
    pub(super) fn scalable_memory(&mut self, bytes: u32) -> Value {
        let slot = Slot {
            is_scalable: true,
            ..Slot::new(bytes.into(), STACK_ALIGNMENT)
        };
        let slot = self.function_mut().slots.push(slot);
        self.append(Node::address(Opcode::SlotAddress, slot.0, 0))
    }

    /// The address of new memory that holds the registers of a vector, as a callee expects them.
    pub fn copy_of_registers(&mut self, vector: Value) -> Value {
        let whole = whole_register(self.ty(vector));
        let parts = self.scalable_parts(vector);
        let copy = self.scalable_memory(parts.len() as u32 * whole.bytes());
        for (position, part) in (0..).zip(parts) {
            let address = self.scaled_offset(copy, position * whole.bytes());
            let register = self.view(part, whole);
            self.store(register, address, Access::default());
        }
        copy
    }

    /// The vector of which `copy_of_registers` gave the address.
    pub fn load_registers(&mut self, ty: Type, copy: Value) -> Value {
        let (whole, layout) = (whole_register(ty), ScalableLayout::of(ty));
        let load = |position| {
            let address = self.scaled_offset(copy, position * whole.bytes());
            let register = self.load(whole, address, Access::default());
            self.view(register, layout.part)
        };
        let parts: Values = (0..layout.count as u32).map(load).collect();
        self.join_scalable(ty, &parts)
    }

    /// `address + vscale * bytes`, with all such terms in one.
    pub(super) fn scaled_offset(&mut self, address: Value, bytes: u32) -> Value {
        let (base, factor) = match self.node(address).operands_if(Opcode::Add) {
            _ if bytes == 0 => return address,
            Some([base, offset]) if self.node(offset).opcode == Opcode::VScale => {
                (base, self.node(offset).number())
            }
            _ => (address, 0),
        };
        let (base, factor) = factor
            .checked_add_unsigned(bytes)
            .map_or((address, bytes as i32), |sum| (base, sum));
        let offset = self.vscale(factor as u32);
        self.binary(Opcode::Add, base, offset)
    }

    pub(super) fn access_scalable(&mut self, node: Node) -> Value {
        let ty = self.function().accessed_type(&node);
        if !has_own_layout(ty) {
            return self.access_as_bytes(node, ty);
        }
        let mask = self.own_lanes(ty);
        let stored = (node.opcode == Opcode::Store).then(|| node.stored_value());
        self.move_parts(
            ty,
            node.pointer(),
            mask,
            stored,
            node.flags & Flags::VOLATILE,
        )
    }

    fn access_as_bytes(&mut self, node: Node, ty: Type) -> Value {
        if !ty.bits().is_multiple_of(8) || ty.bytes() > Type::MAX_SCALABLE_LANES {
            return self.unsupported(node);
        }
        let bytes = Type::I8.scalable(ty.bytes());
        if node.opcode == Opcode::Load {
            let loaded = self.emit(node.with_type(bytes));
            return self.bitcast(ty, loaded);
        }
        let stored = self.bitcast(bytes, node.stored_value());
        self.emit(node.with_operand(0, stored))
    }

    /// Does a `MaskedLoad` or a `MaskedStore`. A caller may know more of its `addresses`.
    pub fn access_scalable_lanes(&mut self, node: Node, addresses: Option<Addresses>) -> Value {
        let [address, mask, data] = node.operands();
        let ty = self.ty(data);
        if !self.actions.has_scalable_vectors() {
            return self.refuse_scalable(ty);
        }
        if node.detail != 0 {
            return self.fail(
                ty,
                format!("expanding or compressing {ty} is not supported"),
            );
        }
        let own = self.own_lanes(ty);
        let chosen = self.binary(Opcode::And, mask, own);
        let stored = (node.opcode == Opcode::MaskedStore).then_some(data);
        let loaded = if self.ty(address).is_vector() {
            let base = self.constant(Type::POINTER, 0);
            let plain = Addresses {
                base,
                offsets: address,
                extension: Extension::Any,
                is_scaled: false,
            };
            self.move_scattered_parts(ty, addresses.unwrap_or(plain), chosen, stored)
        } else {
            self.move_parts(ty, address, chosen, stored, Flags::empty())
        };
        if stored.is_some() || self.is_undefined(data) || self.constant_of(data) == Some(0) {
            loaded
        } else {
            self.select(mask, loaded, data)
        }
    }

    /// Stores the chosen lanes of `stored`, or without that loads them.
    fn move_parts(
        &mut self,
        ty: Type,
        start: Value,
        mask: Value,
        stored: Option<Value>,
        flags: Flags,
    ) -> Value {
        let part = ScalableLayout::of(ty).part;
        let is_narrow = ty.element_bits() < part.element_bits();
        let access = Access {
            narrow_bytes: if is_narrow {
                ty.element().bytes() as u8
            } else {
                0
            },
            extension: if is_narrow {
                Extension::Zero
            } else {
                Extension::Any
            },
            ..Access::default()
        };
        let values = stored.map(|value| self.scalable_parts(value));
        let mut parts = self.unpack_to(mask, part.lanes(), Extension::Any);
        for (position, mask) in parts.iter_mut().enumerate() {
            let address =
                self.scaled_offset(start, position as u32 * ty.scalable(part.lanes()).bytes());
            let node = match &values {
                Some(values) => Node::new(
                    Opcode::StoreLanes,
                    Type::VOID,
                    [address, *mask, values[position]],
                ),
                None => Node::new(Opcode::LoadLanes, part, [address, *mask]),
            };
            *mask = self.append(node.with_access(access).with_flags(flags));
        }
        stored.unwrap_or_else(|| self.join_scalable(ty, &parts))
    }

    /// Scatters the chosen lanes of `stored`, or without that gathers them.
    pub(super) fn move_scattered_parts(
        &mut self,
        ty: Type,
        addresses: Addresses,
        mask: Value,
        stored: Option<Value>,
    ) -> Value {
        let Addresses {
            base,
            offsets,
            extension,
            is_scaled,
        } = addresses;
        let has_short_offsets = self.ty(offsets).element_bits() <= Type::I32.bits()
            && ScalableLayout::of(ty).part.lanes() >= Type::NXV4I32.lanes();
        let (register, width) = match extension {
            Extension::Sign if has_short_offsets => (Type::NXV4I32, ".signed"),
            _ if has_short_offsets => (Type::NXV4I32, ".unsigned"),
            _ => (Type::NXV2I64, ""),
        };
        let scale = if is_scaled && ty.element_bits() > 8 {
            ".scaled"
        } else {
            ""
        };
        let (lanes, moved) = (register.lanes(), ty.as_integer().scalable(register.lanes()));
        let offsets = self.resize(offsets, ty.with_element(register), extension);
        let [offsets, mut parts] =
            [offsets, mask].map(|it| self.unpack_to(it, lanes, Extension::Any));
        let values = stored.map(|value| self.unpack_to(value, lanes, Extension::Any));
        for (position, mask) in parts.iter_mut().enumerate() {
            let place = [*mask, base, offsets[position]];
            if let Some(values) = &values {
                let value = self.join_scalable(moved, &[values[position]]);
                self.scalable_results(
                    &format!("scatter{width}{scale}"),
                    &[&[value], &place[..]].concat(),
                    &[],
                );
            } else {
                let loaded = self.scalable_result(&format!("gather{width}{scale}"), &place, moved);
                *mask = self.scalable_parts(loaded)[0];
            }
        }
        stored.unwrap_or_else(|| self.join_scalable(ty, &parts))
    }

    /// Whether structures with so many fields can be moved to and from vectors of this type.
    pub fn has_structures(&self, field: Type, stride: usize) -> bool {
        self.actions.has_scalable_vectors()
            && ScalableLayout::is_packed(field)
            && STRIDES.contains(&stride)
    }

    /// The address and the predicate for each part of the fields.
    fn structure_parts(
        &mut self,
        field: Type,
        stride: usize,
        [start, mask]: [Value; 2],
    ) -> Vec<[Value; 2]> {
        let masks = self.unpack_to(mask, ScalableLayout::of(field).part.lanes(), Extension::Any);
        let place = |(position, mask)| {
            [
                mask,
                self.scaled_offset(start, (position * stride) as u32 * VECTOR_BITS / 8),
            ]
        };
        masks.into_iter().enumerate().map(place).collect()
    }

    /// Loads a vector of each field. `place` has the address, and the mask of the structures.
    pub fn load_structures(&mut self, field: Type, stride: usize, place: [Value; 2]) -> Values {
        let results = vec![ScalableLayout::of(field).part; stride];
        let places = self.structure_parts(field, stride, place);
        let loaded: Vec<_> = places
            .iter()
            .map(|it| self.scalable_results(&format!("load{stride}"), it, &results))
            .collect();
        let join = |position| {
            self.join_scalable(
                field,
                &Values::from_iter(loaded.iter().map(|it| it[position])),
            )
        };
        (0..stride).map(join).collect()
    }

    pub fn store_structures(&mut self, fields: &[Value], place: [Value; 2]) {
        let places = self.structure_parts(self.ty(fields[0]), fields.len(), place);
        let parts: Vec<_> = fields
            .iter()
            .map(|&field| self.scalable_parts(field))
            .collect();
        for (position, place) in places.into_iter().enumerate() {
            let operands: Values = parts.iter().map(|it| it[position]).chain(place).collect();
            self.scalable_results(&format!("store{}", fields.len()), &operands, &[]);
        }
    }
}
