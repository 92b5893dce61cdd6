//! Brings operations that move the lanes of legal vectors into the forms that targets expect:
//!
//! - a lane index is a constant within range;
//! - a `BuildVector` is neither constant nor a splat;
//! - a `Shuffle` is in the simplifier's canonical form, and is no splat of a known scalar.

use rcc_ir::{ANY_LANE, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};
use rcc_optimizer::Simplify;

use super::Legalizer;
use crate::target::{half_type, is_wide_vector};

impl Legalizer<'_> {
    pub(super) fn simplify_splat(&mut self, node: &Node) -> Option<Value> {
        let bits = self.constant_of(node.operand(0))?;
        Some(self.constant(node.ty, bits))
    }

    /// extract(insert(v, x, i), i)  =>  x
    pub(super) fn simplify_extract(&mut self, node: &Node) -> Option<Value> {
        let [vector, index] = node.operands();
        let Some(position) = self.constant_of(index) else {
            return Some(self.extract_variable(*node));
        };
        let ty = self.ty(vector);
        if position as u64 >= ty.lanes().into() {
            return Some(self.undefined(node.ty));
        }
        let Some(scalar) = self.scalar_in_lane(vector, position as u32) else {
            let bytes = ty.element().bytes();
            return ty
                .is_integer()
                .then(|| self.reload(vector, position as u32 * bytes, bytes, node.ty))?;
        };
        // A narrow lane is extracted with zeros above it.
        let register = self.promoted(scalar, Extension::Zero);
        Some(if ty.element_bits() < Type::I32.bits() {
            self.extend_in_place(register, ty.element_bits(), Extension::Zero)
        } else {
            register
        })
    }

    /// insert(undefined, extract(v, i), i)  =>  v
    pub(super) fn simplify_insert(&mut self, node: &Node) -> Option<Value> {
        let [vector, scalar, index] = node.operands();
        let Some(position) = self.constant_of(index) else {
            return Some(self.insert_variable(*node));
        };
        if self.is_undefined(vector)
            && let Some(source) = self.source_of_lane(scalar, node.ty, position)
        {
            return Some(source);
        }
        let is_idle = position as u64 >= node.ty.lanes().into() || self.is_undefined(scalar);
        is_idle.then_some(vector)
    }

    pub(super) fn simplify_build(&mut self, node: &Node) -> Option<Value> {
        let lanes = self.listed(node);
        let is_constant =
            |&lane: &Value| self.constant_of(lane).is_some() || self.is_undefined(lane);
        if lanes.iter().all(is_constant) {
            let narrow = |&lane: &Value| match self.constant_of(lane) {
                Some(bits) => self.constant(node.ty.element(), bits),
                None => lane,
            };
            let lanes: Values = lanes.iter().map(narrow).collect();
            return Some(self.vector_constant(node.ty, &lanes));
        }
        if let Some(vector) = self.source_of_lanes(&lanes, node.ty) {
            return Some(vector);
        }
        let mut defined = lanes.clone();
        defined.retain(|lane| !self.is_undefined(*lane));
        // build(x, undefined, ...)  =>  insert(undefined, x, 0)
        if defined[..] == lanes[..1] {
            let empty = self.undefined(node.ty);
            return Some(self.with_lane(empty, 0, lanes[0]));
        }
        // build(x, x, ...)  =>  splat(x)
        let is_splat = defined.iter().all(|&lane| lane == defined[0]);
        is_splat.then(|| self.unary(Opcode::Splat, node.ty, defined[0]))
    }

    /// shuffle(insert(v, x, 0), [0, 0, ...])  =>  splat(x)
    pub(super) fn simplify_shuffle(&mut self, node: &mut Node) -> Option<Value> {
        if let Some(simpler) = self.simplify(node) {
            return Some(simpler);
        }
        let mut defined = self
            .function()
            .mask(node)
            .iter()
            .filter(|&&it| it != ANY_LANE);
        let &leading = defined.next()?;
        if !self.actions.has(Opcode::Splat, node.ty) || defined.any(|&lane| lane != leading) {
            return None;
        }
        let scalar = self.scalar_in_lane(node.operand(0), leading)?;
        let register = self.promoted(scalar, Extension::Any);
        Some(self.unary(Opcode::Splat, node.ty, register))
    }

    /// The scalar that a lane was made from, if the vector's own definition shows it.
    fn scalar_in_lane(&mut self, vector: Value, position: u32) -> Option<Value> {
        let node = self.node(vector);
        match node.opcode {
            Opcode::Constant | Opcode::Undefined => {
                Some(self.append(node.with_type(node.ty.element())))
            }
            Opcode::VectorConstant => Some(self.function().list(node.span())[position as usize]),
            Opcode::Splat => Some(node.operand(0)),
            Opcode::Concatenate => {
                let count = node.ty.lanes() / 2;
                self.scalar_in_lane(node.operand((position / count) as usize), position % count)
            }
            Opcode::InsertLane => {
                let [_, scalar, index] = node.operands();
                (self.constant_of(index) == Some(position.into())).then_some(scalar)
            }
            _ => None,
        }
    }

    /// The vector of type `ty` from whose lane at `position` this scalar has been taken.
    fn source_of_lane(&self, scalar: Value, ty: Type, position: i64) -> Option<Value> {
        let (vector, index) = self.split_constant(scalar, Opcode::ExtractLane)?;
        (self.ty(vector) == ty && index == position).then_some(vector)
    }

    /// build(extract(v, 0), extract(v, 1), ...)  =>  v
    fn source_of_lanes(&mut self, lanes: &[Value], ty: Type) -> Option<Value> {
        if is_wide_vector(ty) {
            let (low, high) = lanes.split_at(lanes.len() / 2);
            let low = self.source_of_lanes(low, half_type(ty))?;
            let high = self.source_of_lanes(high, half_type(ty))?;
            return Some(self.concatenate([low, high]));
        }
        let vector = self.source_of_lane(lanes[0], ty, 0)?;
        let is_in_place = |(position, &lane): (i64, &Value)| {
            self.is_undefined(lane) || self.source_of_lane(lane, ty, position) == Some(vector)
        };
        (0..).zip(lanes).all(is_in_place).then_some(vector)
    }
}
