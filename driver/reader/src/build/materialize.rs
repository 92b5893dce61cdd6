//! Makes nodes for constants.

use rcc_ir::{Node, Opcode, Span, SymbolId, Type, Value};

use super::{Builder, Leaves, Operand};
use crate::error::Result;
use crate::module::{Constant, Form, Limbs, SourceType, Types, fit_limbs};

impl Builder<'_> {
    /// Builds an integer constant: a scalar, or a vector with `value` in every lane.
    #[inline(always)]
    pub fn integer(&mut self, ty: Type, value: i64) -> Value {
        if ty.element_bits() <= 64 {
            self.push(Node::constant(ty, value))
        } else {
            self.wide_integer(ty, value)
        }
    }

    #[cold]
    fn wide_integer(&mut self, ty: Type, value: i64) -> Value {
        let limbs = fit_limbs(Limbs::from_slice(&[value as u64]), ty, (value >> 63) as u64);
        let scalar = self.bits(ty.element(), &limbs);
        if ty.is_vector() {
            self.vector(ty, &vec![scalar; ty.lanes() as usize])
        } else {
            scalar
        }
    }

    pub(super) fn bits(&mut self, ty: Type, limbs: &[u64]) -> Value {
        if let &[bits] = limbs {
            return self.push(Node::constant(ty, bits as i64));
        }
        let span = Span::append(&mut self.function.limbs, limbs.iter().copied());
        self.push(Node::spanning(Opcode::WideConstant, ty, span))
    }

    /// Builds the simplest node that has these lanes.
    pub(super) fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let nodes = &self.function.nodes;
        let first = nodes[lanes[0]];
        if first.opcode == Opcode::Constant && lanes.iter().all(|&lane| nodes[lane] == first) {
            return self.push(first.with_type(ty));
        }
        if ty.is_scalable() {
            return self.node(Opcode::Splat, ty, [lanes[0]]);
        }
        let is_literal = |&lane: &Value| {
            matches!(
                nodes[lane].opcode,
                Opcode::Constant | Opcode::WideConstant | Opcode::Undefined
            ) && !self.is_placeholder(lane)
        };
        let opcode = if lanes.iter().all(is_literal) {
            Opcode::VectorConstant
        } else {
            Opcode::BuildVector
        };
        let span = Span::append(&mut self.function.lists, lanes.iter().copied());
        self.push(Node::spanning(opcode, ty, span))
    }

    #[inline]
    pub fn symbol_address(&mut self, symbol: SymbolId, offset: i64) -> Value {
        let declared = &self.module.symbols[symbol];
        if let Some(address) = declared.known_address() {
            return self.integer(Type::POINTER, address.wrapping_add(offset));
        }
        if declared.thread_local.is_none() {
            return self.push(Node::address(Opcode::SymbolAddress, symbol.0, offset));
        }
        let template = self.push(Node::address(Opcode::SymbolAddress, symbol.0, 0));
        let instance = self.node(Opcode::ThreadLocalAddress, Type::POINTER, [template]);
        self.add_offset(instance, offset, rcc_ir::Flags::empty())
    }

    /// Whether the constant needs only floating nodes, which belong to no block.
    pub fn is_floating(&self, constant: &Constant) -> bool {
        match &constant.form {
            Form::Address(symbol, _) => self.module.symbols[*symbol].thread_local.is_none(),
            Form::Operation(..) | Form::Comparison(..) => false,
            Form::Elements(lanes) if constant.ty.lowered().is_scalable() => {
                matches!(lanes[0].form, Form::Zero | Form::Bits(_))
            }
            Form::Elements(lanes) if constant.ty.lowered().is_vector() => lanes
                .iter()
                .all(|lane| matches!(lane.form, Form::Undefined | Form::Zero | Form::Bits(_))),
            Form::Elements(parts) => parts.iter().all(|part| self.is_floating(part)),
            _ => true,
        }
    }

    pub fn constant(&mut self, types: &Types, constant: &Constant) -> Result<Operand> {
        self.check_value_type(types, constant.ty)?;
        if let Some(known) = self.buffers.aggregates.uniform(types, constant) {
            return Ok(known);
        }
        let mut leaves = Leaves::new();
        self.constant_leaves(types, constant, &mut leaves)?;
        let operand = self.gather(types, constant.ty, &leaves);
        self.buffers
            .aggregates
            .remember_uniform(types, constant, operand);
        Ok(operand)
    }

    /// Builds a constant, and appends its scalars and vectors to `leaves`.
    fn constant_leaves(
        &mut self,
        types: &Types,
        constant: &Constant,
        leaves: &mut Leaves,
    ) -> Result {
        let ty = constant.ty.lowered();
        match &constant.form {
            Form::Undefined => {
                types.for_each_leaf(constant.ty, 0, &mut |ty, _| {
                    leaves.push(self.node(Opcode::Undefined, ty, []))
                });
            }
            Form::Zero => types.for_each_leaf(constant.ty, 0, &mut |ty, _| {
                leaves.push(self.integer(ty, 0))
            }),
            Form::Bits(limbs) => leaves.push(self.bits(ty, limbs)),
            Form::Operation(Opcode::VScale, _) => leaves.push(self.push(Node::vscale(1))),
            &Form::Address(symbol, offset) => leaves.push(self.symbol_address(symbol, offset)),
            &Form::LocalEquivalent(function) => leaves.push(self.symbol_address(function, 0)),
            &Form::Operation(
                opcode @ (Opcode::ExtractLane | Opcode::InsertLane | Opcode::Shuffle),
                ref parts,
            ) => {
                leaves.push(self.move_lanes(types, opcode, parts)?.value);
            }
            Form::Bytes(bytes) => types.for_each_leaf(constant.ty, 0, &mut |ty, offset| {
                let own = &bytes[offset as usize..][..ty.bytes() as usize];
                leaves.push(
                    self.bits(
                        ty,
                        &[own
                            .iter()
                            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))],
                    ),
                );
            }),
            Form::Elements(parts) | Form::Operation(_, parts) | Form::Comparison(_, parts) => {
                let mut values = Leaves::new();
                parts
                    .iter()
                    .try_for_each(|part| self.constant_leaves(types, part, &mut values))?;
                match (&constant.form, constant.ty, &values[..]) {
                    (_, SourceType::Aggregate(_), _) => leaves.extend(values),
                    (&Form::Operation(opcode, _), _, &[operand]) => {
                        leaves.push(self.node(opcode, ty, [operand]))
                    }
                    (&Form::Operation(opcode, _), _, &[left, right]) => {
                        leaves.push(self.arithmetic(
                            opcode,
                            ty,
                            left,
                            right,
                            rcc_ir::Flags::empty(),
                        ));
                    }
                    (&Form::Operation(opcode, _), _, &[condition, yes, no]) => {
                        leaves.push(self.node(opcode, ty, [condition, yes, no]))
                    }
                    (&Form::Comparison(condition, _), _, &[left, right]) => {
                        leaves.push(self.comparison(
                            condition,
                            left,
                            right,
                            rcc_ir::Flags::empty(),
                        ));
                    }
                    _ => leaves.push(self.vector(ty, &values)),
                }
            }
        }
        Ok(())
    }

    fn move_lanes(&mut self, types: &Types, opcode: Opcode, parts: &[Constant]) -> Result<Operand> {
        let first = self.constant(types, &parts[0])?;
        let second = self.constant(types, &parts[1])?;
        match opcode {
            Opcode::ExtractLane => self.extract_lane(first, second),
            Opcode::InsertLane => {
                let index = self.constant(types, &parts[2])?;
                self.insert_lane(first, second, index)
            }
            _ => self.shuffle(first, second, &parts[2]),
        }
    }
}
