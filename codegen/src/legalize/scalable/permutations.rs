//! Moves lanes within and between scalable vectors.

use rcc_ir::{Access, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};

use super::Addresses;
use crate::legalize::Legalizer;
use crate::target::{ScalableLayout, VECTOR_BITS, lane_width, narrow_type, recast};

/// The integers as which the lanes of `ty` pass through memory.
fn storable(ty: Type) -> Type {
    ty.with_element(Type::integer(lane_width(ty)))
}

fn is_padded(ty: Type) -> bool {
    ScalableLayout::of(ty).is_padded
}

/// The most lanes of the registers that can hold whole slices of both types, from lane `start` on.
fn slice_lanes(whole: Type, part: Type, start: u32) -> Option<u32> {
    let [outer, inner] = [whole, part].map(|ty| ScalableLayout::of(ty).part.lanes());
    let lanes = outer.min(inner);
    (part.is_scalable() && !is_padded(whole) && !is_padded(part) && start.is_multiple_of(lanes))
        .then_some(lanes)
}

impl Legalizer<'_> {
    pub(super) fn reverse_lanes(&mut self, vector: Value) -> Value {
        let ty = self.ty(vector);
        if is_padded(ty) {
            let memory = self.stash(&[vector]);
            let end = self.vscale(ty.lanes());
            let last = self.offset(end, -1);
            let indices = self.progression(ty, last, -1);
            return self.fetch_at(ty, memory, indices);
        }
        let parts = self.scalable_parts(vector).into_iter().rev();
        let parts: Values = parts
            .map(|it| self.append(Node::new(Opcode::Reverse, self.ty(it), [it])))
            .collect();
        self.join_scalable(ty, &parts)
    }

    pub(super) fn splice_lanes(&mut self, node: Node) -> Value {
        let (ty, start) = (node.ty, node.number());
        let ScalableLayout {
            part,
            count,
            is_padded,
        } = ScalableLayout::of(ty);
        if ty.element() == Type::I1 {
            let bytes = self.map_operands(node, Self::make_storable);
            let spliced = self.emit(bytes.with_type(storable(ty)));
            return self.restore(ty, spliced);
        }
        if is_padded || count > 1 && start.unsigned_abs() > part.lanes() {
            let memory = self.stash(&node.operands::<2>());
            let origin =
                self.scaled_offset(memory, if start < 0 { storable(ty).bytes() } else { 0 });
            let address = self.offset(origin, start * storable(ty).element().bytes() as i32);
            return self.fetch(ty, address);
        }
        let bounds = [0, start.unsigned_abs()].map(|bound| self.constant(Type::I64, bound.into()));
        let leading = self.lanes_below(part.with_element(Type::I1), bounds);
        // The result takes these lanes of one register, and then the first ones of the next.
        let taken = if start < 0 {
            self.reverse_lanes(leading)
        } else {
            self.not(leading)
        };
        let both = node
            .operands::<2>()
            .map(|it| self.scalable_parts(it))
            .concat();
        let pairs = both
            .windows(2)
            .skip(if start < 0 { count - 1 } else { 0 })
            .take(count);
        let parts: Values = pairs
            .map(|pair| self.scalable_result("splice", &[taken, pair[0], pair[1]], part))
            .collect();
        self.join_scalable(ty, &parts)
    }

    pub(super) fn interleave(&mut self, ty: Type, fields: &[Value]) -> Value {
        let field = self.ty(fields[0]);
        match *fields {
            [first, second] if !is_padded(field) => {
                let part = ScalableLayout::of(field).part;
                let pairs = self
                    .scalable_parts(first)
                    .into_iter()
                    .zip(self.scalable_parts(second));
                let zip = |pair: (Value, Value)| {
                    ["zip.low", "zip.high"]
                        .map(|it| self.scalable_result(it, &[pair.0, pair.1], part))
                };
                let parts: Values = pairs.flat_map(zip).collect();
                self.join_scalable(ty, &parts)
            }
            _ if fields.len().is_power_of_two() && !is_padded(field) => {
                let half = ty.scalable(ty.lanes() / 2);
                let every_other =
                    |first| Values::from_iter(fields.iter().copied().skip(first).step_by(2));
                let halves = [0, 1].map(|first| self.interleave(half, &every_other(first)));
                self.interleave(ty, &halves)
            }
            _ => {
                let memory = self.scalable_memory(storable(ty).bytes());
                for (position, &vector) in (0..).zip(fields) {
                    let first = self.constant(Type::I64, position);
                    let indices = self.progression(field, first, fields.len() as i64);
                    let stored = self.make_storable(vector);
                    self.move_indexed(field, memory, indices, Some(stored));
                }
                self.fetch(ty, memory)
            }
        }
    }

    pub(super) fn deinterleave(&mut self, ty: Type, whole: Value, position: u32) -> Value {
        let stride = self.ty(whole).lanes() / ty.lanes();
        if is_padded(ty) || !stride.is_power_of_two() {
            let memory = self.stash(&[whole]);
            let first = self.constant(Type::I64, position.into());
            let indices = self.progression(ty, first, stride.into());
            return self.fetch_at(ty, memory, indices);
        }
        if stride > 2 {
            let half = self.deinterleave(ty.scalable(ty.lanes() * stride / 2), whole, position % 2);
            return self.deinterleave(ty, half, position / 2);
        }
        let part = ScalableLayout::of(ty).part;
        let name = if position == 0 {
            "unzip.even"
        } else {
            "unzip.odd"
        };
        let sources = self.unpack_to(whole, part.lanes(), Extension::Any);
        let parts: Values = sources
            .chunks(2)
            .map(|pair| self.scalable_result(name, pair, part))
            .collect();
        self.join_scalable(ty, &parts)
    }

    pub(super) fn extract_vector(&mut self, ty: Type, whole: Value, start: u32) -> Value {
        let from = self.ty(whole);
        if let Some(lanes) = slice_lanes(from, ty, start) {
            let parts = self.unpack_to(whole, lanes, Extension::Any);
            return self.join_scalable(
                ty,
                &parts[(start / lanes) as usize..][..(ty.lanes() / lanes) as usize],
            );
        }
        if Self::lies_in_low_bits(from, ty, start) {
            let first = self.scalable_parts(whole)[0];
            let low = recast(self, first, narrow_type(ty.as_integer()));
            let bits = self.join(ty.as_integer(), &[low]);
            return self.bitcast(ty, bits);
        }
        let (_, address) = self.stash_around(whole, ty, start);
        self.fetch(ty, address)
    }

    pub(super) fn insert_vector(&mut self, node: Node) -> Value {
        let ([whole, part], start) = (node.operands(), node.data());
        let inserted = self.ty(part);
        if let Some(lanes) = slice_lanes(node.ty, inserted, start) {
            let [mut parts, new] =
                [whole, part].map(|it| self.unpack_to(it, lanes, Extension::Any));
            parts[(start / lanes) as usize..][..new.len()].copy_from_slice(&new);
            return self.join_scalable(node.ty, &parts);
        }
        if Self::lies_in_low_bits(node.ty, inserted, start) {
            let mut parts = self.scalable_parts(whole);
            let bits = self.bits_of(part);
            let low = self.parts(bits)[0];
            let new = recast(self, low, self.ty(parts[0]));
            parts[0] = if self.is_undefined(whole) {
                new
            } else {
                let bounds =
                    [0, inserted.lanes()].map(|bound| self.constant(Type::I64, bound.into()));
                let is_new = self.lanes_below(self.ty(new).with_element(Type::I1), bounds);
                self.select(is_new, new, parts[0])
            };
            return self.join_scalable(node.ty, &parts);
        }
        let (memory, address) = self.stash_around(whole, inserted, start);
        let stored = self.make_storable(part);
        self.store(stored, address, Access::default());
        self.fetch(node.ty, memory)
    }

    /// Whether a vector of fixed length is the start of the first register of `whole`.
    fn lies_in_low_bits(whole: Type, part: Type, start: u32) -> bool {
        !part.is_scalable()
            && start == 0
            && part.bits() <= VECTOR_BITS
            && ScalableLayout::is_packed(whole)
    }
}

/// The way through memory, which every type and every order of lanes can take.
impl Legalizer<'_> {
    fn make_storable(&mut self, vector: Value) -> Value {
        let bits = self.bits_of(vector);
        self.resize(bits, storable(self.ty(vector)), Extension::Zero)
    }

    fn restore(&mut self, ty: Type, stored: Value) -> Value {
        let bits = self.resize(stored, ty.as_integer(), Extension::Any);
        self.bitcast(ty, bits)
    }

    fn fetch(&mut self, ty: Type, address: Value) -> Value {
        let stored = self.load(storable(ty), address, Access::default());
        self.restore(ty, stored)
    }

    /// The address of new memory that holds these vectors of one type, in a row.
    fn stash(&mut self, vectors: &[Value]) -> Value {
        let bytes = storable(self.ty(vectors[0])).bytes();
        let memory = self.scalable_memory(bytes * vectors.len() as u32);
        for (position, &vector) in (0..).zip(vectors) {
            let address = self.scaled_offset(memory, position * bytes);
            let stored = self.make_storable(vector);
            self.store(stored, address, Access::default());
        }
        memory
    }

    /// Puts `whole` in memory that has room for a `part` at lane `start`, even if that lies beyond
    /// its end. Returns the addresses of both.
    fn stash_around(&mut self, whole: Value, part: Type, start: u32) -> (Value, Value) {
        let lane = storable(part).element().bytes();
        let memory = self.scalable_memory(lane * self.ty(whole).lanes().max(start + part.lanes()));
        if !self.is_undefined(whole) {
            let stored = self.make_storable(whole);
            self.store(stored, memory, Access::default());
        }
        match part.is_scalable() {
            true => (memory, self.scaled_offset(memory, start * lane)),
            false => (memory, self.offset(memory, start * lane)),
        }
    }

    /// The indices `first`, `first + step` and so on, for the lanes of `ty`.
    fn progression(&mut self, ty: Type, first: Value, step: i64) -> Value {
        let ty = ty.with_element(Type::I32);
        let steps = self.steps(ty);
        let distances = self.with_constant(Opcode::Mul, steps, step);
        let first = self.resize(first, Type::I32, Extension::Any);
        let firsts = self.splat(ty, first);
        self.binary(Opcode::Add, distances, firsts)
    }

    fn fetch_at(&mut self, ty: Type, memory: Value, indices: Value) -> Value {
        let stored = self.move_indexed(ty, memory, indices, None);
        self.restore(ty, stored)
    }

    fn move_indexed(
        &mut self,
        ty: Type,
        base: Value,
        offsets: Value,
        stored: Option<Value>,
    ) -> Value {
        let addresses = Addresses {
            base,
            offsets,
            extension: Extension::Zero,
            is_scaled: true,
        };
        let own = self.own_lanes(ty);
        self.move_scattered_parts(storable(ty), addresses, own, stored)
    }
}
