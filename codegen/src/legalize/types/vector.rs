//! Vectors that are not exactly one register: operations that work lane by lane, and conversions.

use super::{is_wide_vector, narrow_type};
use rcc_ir::ANY_LANE;
use rcc_ir::{Extension, Node, Opcode, Type, Value};

use super::masks::is_mask;
use crate::legalize::operations::has_vector_expansion;
use crate::legalize::{Legalizer, Values};
use crate::target::{Action, TypeAction, VECTOR_BITS};

impl Legalizer<'_> {
    /// The register type for the parts of a packed vector.
    pub fn part_type(&self, ty: Type) -> Type {
        let bits = if ty.bits() > VECTOR_BITS {
            self.actions.vector_bits()
        } else {
            VECTOR_BITS
        };
        ty.vector(bits / ty.element_bits())
    }

    pub(super) fn part_count(&self, ty: Type) -> usize {
        ty.bits().div_ceil(self.part_type(ty).bits()) as usize
    }

    /// Whether `ty` is a vector that lives in vector registers with its own lane width.
    pub(in crate::legalize) fn is_packed(&self, ty: Type) -> bool {
        ty.is_vector()
            && matches!(
                self.actions.type_action(ty),
                TypeAction::Legal | TypeAction::Widen | TypeAction::Split
            )
    }

    /// The registers of a packed vector.
    pub fn parts(&mut self, value: Value) -> Values {
        let node = self.node(value);
        let ty = self.part_type(node.ty);
        match node.opcode {
            Opcode::Parts => self.output.list(node.span()).into(),
            _ if node.ty == ty => Values::from_elem(value, 1),
            Opcode::VectorConstant => {
                let mut lanes = Values::from_slice(self.output.list(node.span()));
                lanes.resize(
                    lanes.len().next_multiple_of(ty.lanes() as usize),
                    self.undefined(ty.element()),
                );
                lanes
                    .chunks(ty.lanes() as usize)
                    .map(|chunk| self.vector_constant(ty, chunk))
                    .collect()
            }
            _ => Values::from_elem(self.append(Node { ty, ..node }), self.part_count(node.ty)),
        }
    }

    pub(super) fn legalize_vector(&mut self, node: Node) -> Value {
        use Opcode::*;
        let source = self.ty(self.operands(&node)[0]);
        if (is_mask(node.ty) || is_mask(source))
            && let Some(result) = self.legalize_mask(node)
        {
            return result;
        }
        match node.opcode {
            BuildVector => self.legalize_build(node),
            ExtractLane => self.legalize_extract(node),
            InsertLane => self.legalize_insert(node),
            Shuffle => self.legalize_shuffle(node),
            Reduce => self.legalize_reduce(node),
            Select if self.is_packed(node.ty) => self.legalize_select(node),
            UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows => self.expand(node),
            ICmp | FCmp if self.is_packed(source) => {
                let held = self.per_part(Node {
                    ty: source.as_integer(),
                    ..node
                });
                self.wrap(node.ty, held)
            }
            FpExt | FpTrunc | FAdd | FSub | FMul | FDiv
                if let Some(result) = self.soften_vector(node) =>
            {
                result
            }
            _ if !self.is_packed(node.ty) || !self.is_packed(source) => self.unroll(node),
            Trunc | FpTrunc => self.narrow_lanes(node),
            ZExt | SExt | FpExt => self.widen_lanes(node),
            SiToFp | UiToFp | FpToSi | FpToUi
                if source.element_bits() != node.ty.element_bits() =>
            {
                self.convert_across_widths(node)
            }
            _ if source.element_bits() != node.ty.element_bits() => self.unroll(node),
            UDiv | SDiv | URem | SRem
                if self.optimize
                    && self
                        .constant_of(node.words[1])
                        .is_some_and(|divisor| divisor != 0) =>
            {
                self.per_part(node)
            }
            // Spare lanes must not be unrolled: they would cost time, and a division could trap on
            // them.
            opcode => match self
                .actions
                .operation(opcode, self.part_type(self.governing_type(&node)))
            {
                Action::Expand | Action::LibCall if !has_vector_expansion(opcode) => {
                    self.unroll(node)
                }
                _ => self.per_part(node),
            },
        }
    }

    /// Does a lane-wise operation on each register. All operands have lanes of the result's width.
    fn per_part(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        let operands: smallvec::SmallVec<[Values; 3]> = operands
            .iter()
            .map(|&operand| self.parts(operand))
            .collect();
        let mut results = Values::new();
        for index in 0..self.part_count(node.ty) {
            let part = self.with_operands(
                node,
                &operands
                    .iter()
                    .map(|parts| parts[index])
                    .collect::<Values>(),
            );
            results.push(self.emit(Node {
                ty: self.part_type(node.ty),
                ..part
            }));
        }
        self.join(node.ty, &results)
    }

    /// Does a lane-wise operation on each lane.
    pub fn unroll(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        let mut results = Values::new();
        for position in 0..node.ty.lanes() {
            let lane = |operand| {
                if self.ty(operand).is_vector() {
                    self.lane(operand, position)
                } else {
                    operand
                }
            };
            let scalars: Values = operands.iter().copied().map(lane).collect();
            let scalar = self.with_operands(node, &scalars);
            results.push(self.emit(Node {
                ty: node.ty.element(),
                ..scalar
            }));
        }
        self.build_vector(node.ty, &results)
    }

    fn legalize_select(&mut self, mut node: Node) -> Value {
        let condition = node.words[0];
        let ty = node.ty.as_integer();
        node.words[0] = if self.ty(condition).is_vector() {
            self.mask(condition, ty.element_bits())
        } else {
            let lane = self.resize(condition, ty.element(), Extension::Sign);
            self.splat(ty, lane)
        };
        self.per_part(node)
    }

    fn narrow_lanes(&mut self, node: Node) -> Value {
        let mut parts = self.narrow_parts(node.words[0]);
        let mut ty = self.ty(parts[0]);
        while ty.element_bits() > node.ty.element_bits() {
            let spare = self.undefined(ty);
            ty = narrow_type(resized_element(ty, ty.element_bits() / 2));
            let narrow = |pair: &[Value]| {
                self.emit(Node::new(
                    Opcode::Narrow,
                    ty,
                    [pair[0], *pair.get(1).unwrap_or(&spare)],
                ))
            };
            parts = parts.chunks(2).map(narrow).collect();
        }
        self.join_narrow(node.ty, &parts)
    }

    fn widen_lanes(&mut self, node: Node) -> Value {
        let halves = match node.opcode {
            Opcode::ZExt => [Opcode::ZExtLow, Opcode::ZExtHigh],
            _ => [Opcode::SExtLow, Opcode::SExtHigh],
        };
        let mut parts = self.narrow_parts(node.words[0]);
        let mut ty = self.ty(node.words[0]);
        let part = self.part_type(node.ty);
        let is_one_step = !is_wide_vector(part) && part.element_bits() == 2 * ty.element_bits();
        if !is_one_step && self.actions.has(node.opcode, part) {
            let extend = |index: usize| {
                let source = self.lanes_from(&parts, index as u32 * part.lanes(), part.lanes());
                self.unary(halves[0], part, source)
            };
            let extended: Values = (0..node.ty.lanes().div_ceil(part.lanes()) as usize)
                .map(extend)
                .collect();
            return self.join(node.ty, &extended);
        }
        while ty != node.ty {
            ty = resized_element(ty, 2 * ty.element_bits());
            let extend =
                |index: usize| self.unary(halves[index % 2], narrow_type(ty), parts[index / 2]);
            parts = (0..ty.bits().div_ceil(VECTOR_BITS) as usize)
                .map(extend)
                .collect();
        }
        self.join_narrow(node.ty, &parts)
    }

    /// A register that begins with `count` lanes of one of `parts`, from the lane `start` of them
    /// all.
    pub fn lanes_from(&mut self, parts: &[Value], start: u32, count: u32) -> Value {
        let lanes = self.ty(parts[0]).lanes();
        let source = parts[(start / lanes) as usize];
        self.shuffle(
            source,
            source,
            (0..lanes).map(|lane| {
                if lane < count {
                    start % lanes + lane
                } else {
                    ANY_LANE
                }
            }),
        )
    }

    /// Converts between integers and floats in the target's way, or through integer lanes of the
    /// float's width.
    fn convert_across_widths(&mut self, node: Node) -> Value {
        let source = node.words[0];
        let float = self.governing_type(&node);
        let is_to_float = node.ty.is_float();
        let (integer, signed) = if is_to_float {
            (self.ty(source), Opcode::SiToFp)
        } else {
            (node.ty, Opcode::FpToSi)
        };
        if self.actions.operation(signed, self.part_type(float)) == Action::Custom {
            return self
                .context
                .target
                .lower_custom(self, node)
                .unwrap_or_else(|| self.unroll(node));
        }
        if integer.element_bits() > float.element_bits()
            || !self.actions.has(signed, self.part_type(float))
        {
            return self.unroll(node);
        }
        if is_to_float {
            let extension = if node.opcode == signed {
                Extension::Sign
            } else {
                Extension::Zero
            };
            let extended = self.resize(source, float.as_integer(), extension);
            return self.unary(signed, float, extended);
        }
        let converted = self.unary(signed, float.as_integer(), source);
        self.unary(Opcode::Trunc, node.ty, converted)
    }
}

fn resized_element(ty: Type, bits: u32) -> Type {
    ty.with_element(if ty.is_float() {
        Type::float(bits)
    } else {
        Type::integer(bits)
    })
}
