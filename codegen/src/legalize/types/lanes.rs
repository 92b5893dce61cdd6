//! Operations that move lanes, on vectors of any shape: building, extracting, inserting, shuffling
//! and reducing.

use rcc_ir::{
    ANY_LANE, Access, Builder, Condition, Extension, Inserter, Mask, Node, Opcode, Type, Value,
    Values,
};

use crate::legalize::Legalizer;
use crate::target::{STACK_ALIGNMENT, promoted_type};

/// The type in which a scalar register holds a lane.
fn scalar_type(vector: Type) -> Type {
    if vector.is_integer() {
        promoted_type(vector.element())
    } else {
        vector.element()
    }
}

impl Legalizer<'_> {
    pub(super) fn legalize_build(&mut self, node: Node) -> Value {
        let mut lanes = Values::from_slice(self.operands(&node));
        if !self.actions.is_packed(node.ty) {
            return self.join(node.ty, &lanes);
        }
        let ty = self.actions.part_type(node.ty);
        lanes
            .iter_mut()
            .for_each(|lane| *lane = self.promoted(*lane, Extension::Any));
        lanes.resize(
            lanes.len().next_multiple_of(ty.lanes() as usize),
            self.undefined(scalar_type(ty)),
        );
        let parts: Values = lanes
            .chunks(ty.lanes() as usize)
            .map(|chunk| self.build_vector(ty, chunk))
            .collect();
        self.join(node.ty, &parts)
    }

    pub(super) fn legalize_extract(&mut self, node: Node) -> Value {
        let [vector, index] = node.operands();
        let source = self.node(vector);
        let Some(position) = self.constant_of(index) else {
            return self.extract_variable(node);
        };
        match source.opcode {
            _ if position as u64 >= source.ty.lanes().into() => self.undefined(node.ty),
            Opcode::Constant | Opcode::Undefined => self.append(source.with_type(node.ty)),
            _ if !self.actions.is_packed(source.ty) => {
                self.function().list(source.span())[position as usize]
            }
            _ => {
                let (part, index) = self.locate_lane(source.ty, position);
                let part = self.parts(vector)[part];
                let scalar = self.emit(Node::new(
                    Opcode::ExtractLane,
                    scalar_type(source.ty),
                    [part, index],
                ));
                self.wrap(node.ty, scalar)
            }
        }
    }

    /// The register that holds a lane, and the lane's index there.
    fn locate_lane(&mut self, ty: Type, position: i64) -> (usize, Value) {
        let per_part = i64::from(self.actions.part_type(ty).lanes());
        (
            (position / per_part) as usize,
            self.constant(Type::I64, position % per_part),
        )
    }

    pub(super) fn legalize_insert(&mut self, node: Node) -> Value {
        let [vector, scalar, index] = node.operands();
        let Some(position) = self.constant_of(index) else {
            return self.insert_variable(node);
        };
        if position as u64 >= node.ty.lanes().into() {
            return vector;
        }
        if !self.actions.is_packed(node.ty) {
            let mut lanes = self.lanes(vector);
            lanes[position as usize] = scalar;
            return self.join(node.ty, &lanes);
        }
        let mut parts = self.parts(vector);
        let scalar = self.promoted(scalar, Extension::Any);
        let (part, index) = self.locate_lane(node.ty, position);
        parts[part] = self.emit(Node::new(
            Opcode::InsertLane,
            self.actions.part_type(node.ty),
            [parts[part], scalar, index],
        ));
        self.join(node.ty, &parts)
    }

    /// Stores a packed vector on the stack. Returns its address and that of a lane, which never
    /// lies outside.
    fn spill_for_lane(&mut self, vector: Value, index: Value) -> (Value, Value) {
        let ty = self.ty(vector);
        let capacity = ty.lanes().next_power_of_two();
        let lane_bytes = ty.element().bytes();
        let memory = self.stack_memory(capacity * lane_bytes);
        self.store(vector, memory, Access::aligned(STACK_ALIGNMENT.into()));
        let index = self.with_constant(Opcode::And, index, capacity - 1);
        let offset = self.with_constant(Opcode::Shl, index, lane_bytes.ilog2());
        (memory, self.binary(Opcode::Add, memory, offset))
    }

    pub(in crate::legalize) fn extract_variable(&mut self, node: Node) -> Value {
        let [vector, index] = node.operands();
        if self.actions.is_packed(self.ty(vector)) {
            let (_, address) = self.spill_for_lane(vector, index);
            let lane = self.load(self.ty(vector).element(), address, Access::default());
            return self.resize(lane, node.ty, Extension::Zero);
        }
        let lanes = self.lanes(vector);
        (1..lanes.len()).fold(lanes[0], |chosen, position| {
            let is_here = self.compare_with(Condition::EQ, index, position as i64);
            self.select(is_here, lanes[position], chosen)
        })
    }

    pub(in crate::legalize) fn insert_variable(&mut self, node: Node) -> Value {
        let [vector, scalar, index] = node.operands();
        if self.actions.is_packed(node.ty) {
            let (memory, address) = self.spill_for_lane(vector, index);
            let lane = self.resize(scalar, node.ty.element(), Extension::Any);
            self.store(lane, address, Access::default());
            return self.load(node.ty, memory, Access::aligned(STACK_ALIGNMENT.into()));
        }
        let mut lanes = self.lanes(vector);
        for (position, lane) in lanes.iter_mut().enumerate() {
            let is_here = self.compare_with(Condition::EQ, index, position as i64);
            *lane = self.select(is_here, scalar, *lane);
        }
        self.join(node.ty, &lanes)
    }

    pub(super) fn legalize_shuffle(&mut self, node: Node) -> Value {
        let [first, second] = node.operands();
        if !self.actions.is_packed(node.ty) {
            return self.unroll_shuffle(node);
        }
        let source_lanes = self.ty(first).lanes();
        let ty = self.actions.part_type(node.ty);
        let bits = ty.bits().min(self.actions.part_type(self.ty(first)).bits());
        let [mut sources, more] = [first, second].map(|source| self.parts_of_width(source, bits));
        let second_start = sources.len() as u32 * self.ty(sources[0]).lanes();
        sources.extend(more);
        while self.ty(sources[0]) != ty {
            sources = self.in_pairs(&sources);
        }
        let mut mask = self.shuffle_mask(&node);
        for lane in mask
            .iter_mut()
            .filter(|lane| (source_lanes..ANY_LANE).contains(lane))
        {
            *lane += second_start - source_lanes;
        }
        mask.resize(mask.len().next_multiple_of(ty.lanes() as usize), ANY_LANE);
        let parts: Values = mask
            .chunks(ty.lanes() as usize)
            .map(|chunk| self.gather(ty, &sources, chunk))
            .collect();
        self.join(node.ty, &parts)
    }

    /// One register of the lanes that `mask` picks from all `sources`: a shuffle for each source
    /// past the first.
    pub(super) fn gather(&mut self, ty: Type, sources: &[Value], mask: &[u32]) -> Value {
        let count = ty.lanes();
        if let Some(result) = self.blend_and_permute(sources, mask) {
            return result;
        }
        let mut result = self.undefined(ty);
        // Where each lane lies in `result` so far.
        let mut places = Mask::from_elem(ANY_LANE, mask.len());
        let mut sources_used = 0;
        while let Some(next) =
            (0..mask.len()).find(|&lane| mask[lane] != ANY_LANE && places[lane] == ANY_LANE)
        {
            let source = mask[next] / count;
            for lane in (0..mask.len()).filter(|&lane| mask[lane] / count == source) {
                places[lane] = mask[lane] % count + if sources_used == 0 { 0 } else { count };
            }
            sources_used += 1;
            if sources_used == 1 {
                result = sources[source as usize];
                continue;
            }
            result = self.shuffle(result, sources[source as usize], places.iter().copied());
            (0..)
                .zip(&mut places)
                .filter(|(_, place)| **place != ANY_LANE)
                .for_each(|(lane, place)| *place = lane);
        }
        if sources_used == 1 {
            self.shuffle(result, result, places)
        } else {
            result
        }
    }

    /// If lanes come from three or more sources, and from different places in them, blends those and
    /// permutes the result.
    fn blend_and_permute(&mut self, sources: &[Value], mask: &[u32]) -> Option<Value> {
        let count = mask.len() as u32;
        if sources.len() < 3
            || !self.actions.permutes_bytes
            || !self.actions.strided_accesses.is_empty()
        {
            return None;
        }
        let mut holders = Mask::from_elem(ANY_LANE, mask.len());
        let mut used = Mask::new();
        for &lane in mask.iter().filter(|&&lane| lane != ANY_LANE) {
            let earlier = std::mem::replace(&mut holders[(lane % count) as usize], lane / count);
            if earlier != ANY_LANE && earlier != lane / count {
                return None;
            }
            used.extend((!used.contains(&(lane / count))).then_some(lane / count));
        }
        let (&first, others) = used.split_first().filter(|_| used.len() >= 3)?;
        let blended = others
            .iter()
            .fold(sources[first as usize], |blended, &next| {
                let source = |(lane, &holder)| match holder {
                    ANY_LANE => ANY_LANE,
                    _ => lane + count * u32::from(holder == next),
                };
                self.shuffle(
                    blended,
                    sources[next as usize],
                    (0..).zip(&holders).map(source),
                )
            });
        let places = mask
            .iter()
            .map(|&lane| if lane == ANY_LANE { lane } else { lane % count });
        Some(self.shuffle(blended, blended, places))
    }

    pub(in crate::legalize) fn unroll_shuffle(&mut self, node: Node) -> Value {
        crate::trace::count("legalize", "vector operations done lane by lane", 1);
        let count = self.ty(node.operand(0)).lanes();
        let mask = self.shuffle_mask(&node);
        let pick = |lane: u32| match lane {
            ANY_LANE => self.undefined(node.ty.element()),
            _ => self.lane(node.operand((lane / count) as usize), lane % count),
        };
        let lanes: Values = mask.into_iter().map(pick).collect();
        self.build_vector(node.ty, &lanes)
    }

    pub(super) fn legalize_reduce(&mut self, node: Node) -> Value {
        let vector = node.operand(0);
        let operation = node.reduction();
        let ty = self.ty(vector);
        if !self.actions.is_packed(ty) || ty.lanes() == 1 {
            let lanes = self.lanes(vector);
            return lanes[1..]
                .iter()
                .fold(lanes[0], |total, &lane| self.binary(operation, total, lane));
        }
        if self.actions.is_legal(ty) {
            let total = self.emit(node.with_type(scalar_type(ty)));
            return self.wrap(node.ty, total);
        }
        let half = ty.lanes().next_power_of_two() / 2;
        let [low, high] =
            [0..half, half..ty.lanes()].map(|range| self.shuffle(vector, vector, range));
        if ty.lanes().is_power_of_two() {
            let folded = self.binary(operation, low, high);
            return self.emit(node.with_operand(0, folded));
        }
        let [low, high] = [low, high].map(|half| self.emit(node.with_operand(0, half)));
        self.binary(operation, low, high)
    }
}
