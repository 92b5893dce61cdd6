//! Vectors of `i1`, held as vectors of wider lanes that are 0 or -1.

use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use crate::legalize::{Legalizer, Values};
use crate::target::VECTOR_BITS;

pub fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

/// How a mask is held when nothing suggests a width: so that it fills a register.
pub fn default_mask_type(ty: Type) -> Type {
    ty.with_element(Type::integer(
        (VECTOR_BITS / ty.lanes().next_power_of_two()).clamp(8, 64),
    ))
}

impl Legalizer<'_> {
    /// The width of the lanes in which the first of `masks` that is not a constant is held.
    pub(super) fn mask_width(&self, masks: &[Value]) -> u32 {
        let held = masks
            .iter()
            .map(|&mask| self.node(mask))
            .find(|node| node.opcode == Opcode::Parts);
        held.map_or(default_mask_type(self.ty(masks[0])), |node| {
            self.ty(Value(node.data()))
        })
        .element_bits()
    }

    /// The lanes of a vector of `i1`, sign-extended to `width` bits.
    pub(super) fn mask(&mut self, value: Value, width: u32) -> Value {
        let node = self.node(value);
        let ty = node.ty.with_element(Type::integer(width));
        match node.opcode {
            Opcode::Parts => self.resize(Value(node.data()), ty, Extension::Sign),
            Opcode::Constant => self.constant(ty, node.immediate()),
            Opcode::VectorConstant => {
                let lanes: Vec<i64> = self
                    .output
                    .list(node.span())
                    .iter()
                    .map(|&lane| self.constant_of(lane).unwrap_or(0))
                    .collect();
                self.vector_of(ty, |position| lanes[position as usize])
            }
            _ => self.constant(ty, 0),
        }
    }

    /// Rewrites a node whose result or first operand is a mask, unless that takes no special way.
    pub(super) fn legalize_mask(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        let [first, second, third] = node.words;
        let held = match node.opcode {
            And | Or | Xor | Shuffle => self.on_masks(node, &[first, second]),
            Add | Sub => self.on_masks(
                Node {
                    opcode: Xor,
                    ..node
                },
                &[first, second],
            ),
            Select if is_mask(node.ty) => {
                let width = self.mask_width(&[second, third]);
                let [if_true, if_false] = [second, third].map(|mask| self.mask(mask, width));
                self.select(first, if_true, if_false)
            }
            BuildVector => {
                let ty = default_mask_type(node.ty);
                let lanes = Values::from_slice(self.operands(&node));
                let lanes: Values = lanes
                    .iter()
                    .map(|&lane| self.resize(lane, ty.element(), Extension::Sign))
                    .collect();
                self.build_vector(ty, &lanes)
            }
            InsertLane => {
                let mask = self.mask(first, self.mask_width(&[first]));
                let lane = self.resize(second, self.ty(mask).element(), Extension::Sign);
                self.emit(Node::new(InsertLane, self.ty(mask), [mask, lane, third]))
            }
            _ => return self.convert_mask(node),
        };
        Some(self.wrap(node.ty, held))
    }

    fn on_masks(&mut self, node: Node, masks: &[Value; 2]) -> Value {
        let width = self.mask_width(masks);
        let held = masks.map(|mask| self.mask(mask, width));
        let node = self.with_operands(node, &held);
        self.emit(Node {
            ty: node.ty.with_element(Type::integer(width)),
            flags: Default::default(),
            ..node
        })
    }

    fn convert_mask(&mut self, node: Node) -> Option<Value> {
        let source = node.words[0];
        Some(match node.opcode {
            Opcode::Trunc => {
                let low_bit = self.with_constant(Opcode::And, source, 1);
                self.compare_with(Condition::NE, low_bit, 0)
            }
            Opcode::SExt => self.mask(source, node.ty.element_bits()),
            Opcode::ZExt => {
                let mask = self.mask(source, node.ty.element_bits());
                self.with_constant(Opcode::And, mask, 1)
            }
            Opcode::ExtractLane => {
                let mask = self.mask(source, self.mask_width(&[source]));
                let lane = self.emit(Node::new(
                    Opcode::ExtractLane,
                    self.ty(mask).element(),
                    [mask, node.words[1]],
                ));
                self.unary(Opcode::Trunc, Type::I1, lane)
            }
            Opcode::Reduce => self.reduce_mask(Opcode::ALL[usize::from(node.detail)], source),
            _ => return None,
        })
    }

    fn reduce_mask(&mut self, operation: Opcode, mask: Value) -> Value {
        let bits = self.mask_to_integer(mask);
        match operation {
            Opcode::And | Opcode::Mul | Opcode::UMin | Opcode::SMax => {
                self.compare_with(Condition::EQ, bits, -1)
            }
            Opcode::Or | Opcode::UMax | Opcode::SMin => self.compare_with(Condition::NE, bits, 0),
            _ => {
                let count = self.unary(Opcode::PopCount, self.ty(bits), bits);
                self.resize(count, Type::I1, Extension::Any)
            }
        }
    }

    pub(super) fn mask_to_integer(&mut self, mask: Value) -> Value {
        let ty = Type::integer(self.ty(mask).lanes());
        let held = self.mask(mask, self.mask_width(&[mask]));
        let mut result = self.constant(ty, 0);
        for (index, part) in self.parts(held).into_iter().enumerate() {
            let bits = self.unary(Opcode::LaneMask, Type::I32, part);
            let bits = self.resize(bits, ty, Extension::Zero);
            let placed =
                self.with_constant(Opcode::Shl, bits, index as u32 * self.ty(part).lanes());
            result = self.binary(Opcode::Or, result, placed);
        }
        result
    }
}
