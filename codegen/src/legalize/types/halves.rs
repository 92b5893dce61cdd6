//! Wide vectors, which some targets hold in one register, and their halves.
//!
//! Work that a target cannot do on a wide vector is done on the halves. Taking apart what has just
//! been joined costs nothing, so a run of such operations stays in narrow registers.

use rcc_ir::{Builder, Inserter, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::{Actions, VECTOR_BITS, half_type};

impl Legalizer<'_> {
    /// Whether `node` is legal as far as types go, though it has wide vectors: their widths must not
    /// be mixed.
    #[inline]
    pub(super) fn is_wide_operation(&self, node: &Node) -> bool {
        use Opcode::*;
        let is_uniform = || {
            let operands = self.operands(node).iter().map(|&it| self.ty(it));
            let vectors = operands.chain([node.ty]).filter(|ty| ty.is_vector());
            let mut widths = vectors.map(Type::bits);
            let first = widths.next();
            widths.all(|bits| Some(bits) == first)
        };
        self.actions.vector_bits() > VECTOR_BITS
            && self.has_types(node, Actions::is_legal)
            && (matches!(
                node.opcode,
                LowHalf | HighHalf | Concatenate | ZExtLow | SExtLow
            ) || is_uniform())
    }

    /// Half 0 or 1 of a wide vector.
    pub fn half(&mut self, vector: Value, index: u32) -> Value {
        let source = self.node(vector);
        let ty = half_type(self.ty(vector));
        match source.opcode {
            Opcode::Concatenate => source.operand(index as usize),
            Opcode::Constant | Opcode::Undefined => self.append(source.with_type(ty)),
            Opcode::VectorConstant => {
                let lanes = self.listed(&source);
                let start = (index * ty.lanes()) as usize;
                self.vector_constant(ty, &lanes[start..][..ty.lanes() as usize])
            }
            Opcode::Splat => self.unary(Opcode::Splat, ty, source.operand(0)),
            Opcode::Bitcast => {
                let half = self.half(source.operand(0), index);
                self.bitcast(ty, half)
            }
            Opcode::Load
                if let Some(half) = self.reload(vector, index * ty.bytes(), ty.bytes(), ty) =>
            {
                half
            }
            _ => self.append(Node::new(
                [Opcode::LowHalf, Opcode::HighHalf][index as usize],
                ty,
                [vector],
            )),
        }
    }

    pub fn halves(&mut self, vector: Value) -> [Value; 2] {
        [0, 1].map(|index| self.half(vector, index))
    }

    pub fn concatenate(&mut self, halves: [Value; 2]) -> Value {
        let [low, high] = halves.map(|half| self.node(half));
        let ty = low.ty.vector(2 * low.ty.lanes());
        let is_constant = |half: Node| {
            matches!(
                half.opcode,
                Opcode::Constant | Opcode::VectorConstant | Opcode::Undefined
            )
        };
        match (low.opcode, high.opcode) {
            (Opcode::LowHalf, Opcode::Undefined) => low.operand(0),
            (Opcode::LowHalf, Opcode::HighHalf) if low.operand(0) == high.operand(0) => {
                low.operand(0)
            }
            (Opcode::Load, Opcode::Load) if let Some(whole) = self.loaded_whole(halves, ty) => {
                whole
            }
            _ if is_constant(low) && is_constant(high) => {
                let lanes = halves.map(|half| self.lanes(half)).concat();
                self.build_vector(ty, &lanes)
            }
            _ => self.append(Node::new(Opcode::Concatenate, ty, halves)),
        }
    }

    /// A packed vector as narrow registers.
    pub fn narrow_parts(&mut self, value: Value) -> Values {
        self.parts_of_width(value, VECTOR_BITS)
    }

    /// A packed vector as registers of this many bits.
    pub(super) fn parts_of_width(&mut self, value: Value, bits: u32) -> Values {
        let parts = self.parts(value);
        self.regroup(parts, self.ty(value), bits)
    }

    /// The value of type `ty` that these registers hold, which may have any one width.
    pub fn join_narrow(&mut self, ty: Type, parts: &[Value]) -> Value {
        let parts = self.regroup(parts.into(), ty, self.actions.part_type(ty).bits());
        self.join(ty, &parts)
    }

    /// Halves or joins the registers that hold a vector of type `ty`, until they have this width.
    fn regroup(&mut self, mut parts: Values, ty: Type, bits: u32) -> Values {
        while self.ty(parts[0]).bits() > bits {
            let count = ty.bits().div_ceil(self.ty(parts[0]).bits() / 2);
            let half = |index| self.half(parts[index as usize / 2], index % 2);
            parts = (0..count).map(half).collect();
        }
        while self.ty(parts[0]).bits() < bits {
            parts = self.in_pairs(&parts);
        }
        parts
    }

    pub(super) fn in_pairs(&mut self, parts: &[Value]) -> Values {
        let spare = self.undefined(self.ty(parts[0]));
        parts
            .chunks(2)
            .map(|pair| self.concatenate([pair[0], *pair.get(1).unwrap_or(&spare)]))
            .collect()
    }

    /// Does an operation of legal types on the halves of its wide vectors.
    pub fn halve(&mut self, node: Node) -> Value {
        let ty = half_type(self.action_type(&node));
        let locate = |this: &Self, index| {
            let position =
                this.constant_of(index)
                    .expect("variable indices have gone through memory") as u32;
            (position / ty.lanes(), position % ty.lanes())
        };
        let halves = match node.opcode {
            Opcode::Reduce => {
                let [low, high] = self.halves(node.operand(0));
                let folded = self.binary(node.reduction(), low, high);
                return self.emit(node.with_operand(0, folded));
            }
            Opcode::LaneMask => {
                let [low, high] = self
                    .halves(node.operand(0))
                    .map(|half| self.unary(Opcode::LaneMask, node.ty, half));
                let high = self.with_constant(Opcode::Shl, high, ty.lanes());
                return self.binary(Opcode::Or, low, high);
            }
            Opcode::ExtractLane => {
                let (half, position) = locate(self, node.operand(1));
                let vector = self.half(node.operand(0), half);
                return self.lane_as(node.ty, vector, position);
            }
            Opcode::InsertLane => {
                let (half, position) = locate(self, node.operand(2));
                let mut halves = self.halves(node.operand(0));
                halves[half as usize] =
                    self.with_lane(halves[half as usize], position, node.operand(1));
                halves
            }
            Opcode::BuildVector => {
                let lanes = Values::from_slice(self.operands(&node));
                <[_; 2]>::from(lanes.split_at(lanes.len() / 2))
                    .map(|lanes| self.build_vector(ty, lanes))
            }
            Opcode::Shuffle => {
                let sources = node.operands::<2>().map(|source| self.halves(source));
                let mask = self.shuffle_mask(&node);
                <[_; 2]>::from(mask.split_at(mask.len() / 2))
                    .map(|mask| self.gather(ty, sources.as_flattened(), mask))
            }
            _ => [0, 1].map(|index| self.on_half(node, index)),
        };
        self.concatenate(halves)
    }

    fn on_half(&mut self, node: Node, index: u32) -> Value {
        let half = self.map_operands(node, |this, operand| {
            if this.ty(operand).is_vector() {
                this.half(operand, index)
            } else {
                operand
            }
        });
        self.emit(half.with_type(half_type(node.ty)))
    }
}
