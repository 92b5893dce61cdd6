//! Masked loads and stores, gathers and scatters.
//!
//! A target may have the intrinsics `internal.masked.load` and `internal.masked.store` for whole
//! registers, and likewise `internal.gather`, `internal.scatter`, `internal.expand.load` and
//! `internal.compress.store`. Otherwise every lane is moved, without a branch: one that is masked off goes to or
//! from scratch memory instead.

use rcc_ir::{Access, Builder, Extension, Node, Opcode, Type, Value, Values};

use super::Legalizer;

impl Legalizer<'_> {
    pub fn emit_masked(&mut self, node: Node) -> Value {
        let [address, mask, data] = node.operands();
        let ty = self.ty(data);
        let is_load = node.opcode == Opcode::MaskedLoad;
        let is_dense = node.detail != 0;
        if !ty.element_bits().is_multiple_of(8)
            || ty.is_scalable() && !ty.element_bits().is_power_of_two()
        {
            return self.fail(
                ty,
                format!(
                    "a masked access to {ty}, whose lanes are not whole bytes, is not supported"
                ),
            );
        }
        if ty.is_scalable() {
            return self.access_scalable_lanes(node, None);
        }
        let natively = match (is_dense, self.ty(address).is_vector()) {
            _ if !self.actions.is_packed(ty) => None,
            (true, _) => self.move_dense_register(address, mask, data, is_load),
            (_, true) => self.move_scattered(address, mask, data, is_load),
            _ => self.move_registers(address, mask, data, is_load),
        };
        let loaded =
            natively.unwrap_or_else(|| self.move_lanes(address, mask, data, is_load, is_dense));
        // The lanes that a target's own load leaves out are zero.
        let is_complete = !is_load
            || self.is_undefined(data)
            || natively.is_some() && self.constant_of(data) == Some(0);
        if is_complete {
            loaded
        } else {
            self.select(mask, loaded, data)
        }
    }

    fn move_registers(
        &mut self,
        start: Value,
        mask: Value,
        data: Value,
        is_load: bool,
    ) -> Option<Value> {
        let ty = self.ty(data).as_integer();
        let part = self.actions.part_type(ty);
        let masks = self.masks_for_parts(mask, ty);
        let bits = self.bits_of(data);
        let mut loaded = Values::new();
        for (index, (mask, data)) in (0..).zip(masks.into_iter().zip(self.parts(bits))) {
            let address = self.further(start, index * part.bytes());
            loaded.extend(match is_load {
                true => self.vendor("internal.masked.load", &[address, mask], &[part])?,
                false => self.vendor("internal.masked.store", &[address, mask, data], &[])?,
            });
        }
        let bits = if is_load {
            self.join(ty, &loaded)
        } else {
            bits
        };
        Some(self.bitcast(self.ty(data), bits))
    }

    fn move_dense_register(
        &mut self,
        start: Value,
        mask: Value,
        data: Value,
        is_load: bool,
    ) -> Option<Value> {
        let bits = self.bits_of(data);
        if !is_load {
            self.vendor("internal.compress.store", &[start, mask, bits], &[])?;
            return Some(data);
        }
        let loaded = self.vendor("internal.expand.load", &[start, mask], &[self.ty(bits)])?;
        Some(self.bitcast(self.ty(data), loaded[0]))
    }

    /// Gathers or scatters as many lanes at a time as a register has addresses for.
    fn move_scattered(
        &mut self,
        addresses: Value,
        mask: Value,
        data: Value,
        is_load: bool,
    ) -> Option<Value> {
        let ty = self.ty(data).as_integer();
        let count = self.actions.part_type(self.ty(addresses)).lanes();
        if !ty.lanes().is_power_of_two() || ty.lanes() < count {
            return None;
        }
        let bits = self.bits_of(data);
        let mut loaded = Values::new();
        for start in (0..ty.lanes()).step_by(count as usize) {
            let [addresses, mask, bits] = [addresses, mask, bits]
                .map(|whole| self.shuffle(whole, whole, start..start + count));
            loaded.extend(match is_load {
                true => self.vendor("internal.gather", &[addresses, mask], &[ty.vector(count)])?,
                false => self.vendor("internal.scatter", &[addresses, mask, bits], &[])?,
            });
        }
        let bits = if is_load {
            self.join_pieces(loaded)
        } else {
            bits
        };
        Some(self.bitcast(self.ty(data), bits))
    }

    /// The mask for each register of a vector of integers, as a predicate if the target has those.
    /// Spare lanes are off.
    fn masks_for_parts(&mut self, mask: Value, ty: Type) -> Values {
        let part = self.actions.part_type(ty);
        let lane_or_zero = |lane: u32| lane.min(ty.lanes());
        let count = ty.lanes().next_multiple_of(part.lanes());
        if !self.actions.has_predicates(part) {
            let lanes = self.resize(mask, ty, Extension::Sign);
            let none = self.constant(ty, 0);
            let padded = self.shuffle(lanes, none, (0..count).map(lane_or_zero));
            return self.parts(padded);
        }
        let none = self.constant(self.ty(mask), 0);
        let predicate_at = |start| {
            let piece = self.shuffle(mask, none, (start..start + part.lanes()).map(lane_or_zero));
            self.predicate(piece)
        };
        (0..count)
            .step_by(part.lanes() as usize)
            .map(predicate_at)
            .collect()
    }

    fn move_lanes(
        &mut self,
        mut address: Value,
        mask: Value,
        data: Value,
        is_load: bool,
        is_dense: bool,
    ) -> Value {
        let ty = self.ty(data);
        let bytes = self.ty(data).element().bytes();
        let scratch = self.stack_memory(bytes);
        let mut loaded = Values::new();
        let bits = self.bitcast(Type::integer(ty.lanes()), mask);
        for position in 0..ty.lanes() {
            let shifted = self.with_constant(Opcode::LShr, bits, position);
            let is_chosen = self.resize(shifted, Type::I1, Extension::Any);
            let own = match is_dense {
                _ if self.ty(address).is_vector() => self.lane(address, position),
                true => address,
                false => self.offset(address, position * bytes),
            };
            let place = self.select(is_chosen, own, scratch);
            if is_load {
                loaded.push(self.load(ty.element(), place, Access::default()));
            } else {
                let lane = self.lane(data, position);
                self.store(lane, place, Access::default());
            }
            if is_dense {
                let next = self.offset(address, bytes);
                address = self.select(is_chosen, next, address);
            }
        }
        if is_load {
            self.build_vector(ty, &loaded)
        } else {
            data
        }
    }
}
