//! Simplifies operations that move lanes, and brings them into the forms that targets expect:
//!
//! - a lane index is a constant within range;
//! - a `BuildVector` is neither constant nor a splat;
//! - a `Shuffle` is not an identity, takes its first defined lane from its first operand, and has
//!   an undefined second operand if it needs only one.

use crate::legalize::{is_wide_vector, narrow_type};
use rcc_ir::{ANY_LANE, Extension, Node, Opcode, Type, Value};

use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    pub(super) fn combine_lanes(&mut self, node: &mut Node) -> Option<Value> {
        let [first, second, third] = node.words;
        match node.opcode {
            Opcode::BuildVector => self.combine_build(node),
            Opcode::Shuffle => self.combine_shuffle(node),
            Opcode::Splat => self
                .constant_of(first)
                .map(|bits| self.constant(node.ty, bits)),
            Opcode::ExtractLane => match self.constant_of(second) {
                None => Some(self.extract_variable(*node)),
                Some(position) if position as u64 >= self.ty(first).lanes().into() => {
                    Some(self.undefined(node.ty))
                }
                Some(position) => {
                    let scalar = self.scalar_in_lane(first, position as u32)?;
                    Some(self.as_extracted(scalar, first))
                }
            },
            _ => match self.constant_of(third) {
                None => Some(self.insert_variable(*node)),
                Some(position)
                    if self.is_undefined(first) && self.is_lane_of(second, node.ty, position) =>
                {
                    Some(self.node(second).words[0])
                }
                Some(position) => (position as u64 >= node.ty.lanes().into()
                    || self.is_undefined(second))
                .then_some(first),
            },
        }
    }

    /// Whether `scalar` was taken from this position in a vector of type `ty`.
    fn is_lane_of(&self, scalar: Value, ty: Type, position: i64) -> bool {
        let node = self.node(scalar);
        node.opcode == Opcode::ExtractLane
            && self.ty(node.words[0]) == ty
            && self.constant_of(node.words[1]) == Some(position)
    }

    /// Gives a scalar the register form of a lane of `vector`: zero-extended if it is narrow.
    fn as_extracted(&mut self, scalar: Value, vector: Value) -> Value {
        let scalar = self.promoted(scalar, Extension::Zero);
        let ty = self.ty(vector);
        if ty.element_bits() < 32 {
            self.extend_in_place(scalar, ty.element_bits(), Extension::Zero)
        } else {
            scalar
        }
    }

    /// The scalar that a lane was made from, if the vector's own definition shows it.
    fn scalar_in_lane(&mut self, vector: Value, position: u32) -> Option<Value> {
        let node = self.node(vector);
        match node.opcode {
            Opcode::Constant | Opcode::Undefined => Some(self.append(Node {
                ty: node.ty.element(),
                ..node
            })),
            Opcode::VectorConstant => Some(self.output.list(node.span())[position as usize]),
            Opcode::Splat => Some(node.words[0]),
            Opcode::Concatenate => {
                let count = node.ty.lanes() / 2;
                self.scalar_in_lane(node.words[(position / count) as usize], position % count)
            }
            Opcode::InsertLane if self.constant_of(node.words[2]) == Some(position.into()) => {
                Some(node.words[1])
            }
            _ => None,
        }
    }

    /// The vector of which these are the lanes, each in its place.
    fn taken_apart(&mut self, lanes: &[Value], ty: Type) -> Option<Value> {
        let count = ty.lanes() as usize;
        if is_wide_vector(ty) {
            let halves = [
                self.taken_apart(&lanes[..count / 2], narrow_type(ty))?,
                self.taken_apart(&lanes[count / 2..], narrow_type(ty))?,
            ];
            return Some(self.concatenate(halves));
        }
        let vector = self.node(lanes[0]).words[0];
        let is_in_place = |(position, &lane): (i64, &Value)| {
            self.is_lane_of(lane, ty, position) && self.node(lane).words[0] == vector
                || position > 0 && self.is_undefined(lane)
        };
        (0..).zip(lanes).all(is_in_place).then_some(vector)
    }

    fn combine_build(&mut self, node: &Node) -> Option<Value> {
        let lanes = Values::from_slice(self.operands(node));
        if lanes
            .iter()
            .all(|&lane| matches!(self.node(lane).opcode, Opcode::Constant | Opcode::Undefined))
        {
            let element = node.ty.element();
            let narrow = |&lane: &Value| {
                self.constant_of(lane)
                    .map_or(lane, |bits| self.constant(element, bits))
            };
            let lanes: Values = lanes.iter().map(narrow).collect();
            return Some(self.vector_constant(node.ty, &lanes));
        }
        if let Some(vector) = self.taken_apart(&lanes, node.ty) {
            return Some(vector);
        }
        let defined: Values = lanes
            .iter()
            .copied()
            .filter(|&lane| !self.is_undefined(lane))
            .collect();
        if defined.len() == 1 && defined[0] == lanes[0] {
            let empty = self.undefined(node.ty);
            return Some(self.with_lane(empty, 0, lanes[0]));
        }
        defined
            .iter()
            .all(|&lane| lane == defined[0])
            .then(|| self.unary(Opcode::Splat, node.ty, defined[0]))
    }

    fn combine_shuffle(&mut self, node: &mut Node) -> Option<Value> {
        let count = node.ty.lanes();
        let mut mask = self.shuffle_mask(node);
        let mut sources = [node.words[0], node.words[1]];
        for lane in mask.iter_mut().filter(|lane| **lane != ANY_LANE) {
            if self.is_undefined(sources[(*lane / count) as usize]) {
                *lane = ANY_LANE;
            } else if sources[0] == sources[1] {
                *lane %= count;
            }
        }
        let Some(&leading) = mask.iter().find(|&&lane| lane != ANY_LANE) else {
            return Some(self.undefined(node.ty));
        };
        if leading >= count {
            sources.swap(0, 1);
            mask.iter_mut()
                .filter(|lane| **lane != ANY_LANE)
                .for_each(|lane| *lane ^= count);
        }
        let defined = || {
            (0..)
                .zip(mask.iter().copied())
                .filter(|&(_, lane)| lane != ANY_LANE)
        };
        if defined().all(|(position, lane)| lane == position) {
            return Some(sources[0]);
        }
        if defined().all(|(_, lane)| lane < count) {
            sources[1] = self.undefined(node.ty);
        }
        if self.actions.has(Opcode::Splat, node.ty)
            && defined().all(|(_, lane)| lane == leading % count)
            && let Some(scalar) = self.scalar_in_lane(sources[0], leading % count)
        {
            let scalar = self.promoted(scalar, Extension::Any);
            return Some(self.unary(Opcode::Splat, node.ty, scalar));
        }
        let span = rcc_ir::Span::append(&mut self.output.masks, mask);
        *node = Node::new(Opcode::Shuffle, node.ty, sources).with_data(span.start);
        None
    }
}
