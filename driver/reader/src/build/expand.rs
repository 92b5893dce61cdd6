//! Lowers calls to intrinsics.

use rcc_ir::{Condition, Flags, MetadataId, MetadataValue, Node, Opcode, Shape, Span, Type, Value};

use super::lanes::Lanes;
use super::machine::Machine;
use super::numeric::Numeric;
use super::strict::Strict;
use super::{Argument, Builder, Intrinsic, Leaves, MemoryAccess, Operand};
use crate::error::{Error, Result, error, fail};
use crate::module::{Constant, Form, SourceType, Types, intern_name};

const MAX_FRAME_LEVEL: i64 = 0xffff;

impl Builder<'_> {
    /// Makes the node of an intrinsic that the optimiser will resolve.
    fn hint(
        &mut self,
        intrinsic: Intrinsic,
        ty: SourceType,
        arguments: &[Argument],
    ) -> Result<Option<Operand>> {
        let lowered = ty.lowered();
        let value = match (intrinsic, arguments) {
            _ if lowered.word_bits().is_none() => return Ok(None),
            (Intrinsic::Expect, [value, expected]) => {
                let operands = [self.single(value.operand)?, self.single(expected.operand)?];
                self.node(Opcode::Expect, lowered, operands)
            }
            (Intrinsic::IsConstant, [only]) if only.operand.ty.lowered() != Type::VOID => {
                self.node(Opcode::IsConstant, lowered, [only.operand.value])
            }
            (Intrinsic::ObjectSize, [address, wants_minimum, ..]) => {
                let is_minimum = self.immediate(self.single(wants_minimum.operand)?)? != 0;
                let node =
                    rcc_ir::Node::new(Opcode::ObjectSize, lowered, [self.single(address.operand)?]);
                self.push(node.with_detail(is_minimum.into()))
            }
            _ => return Ok(None),
        };
        Ok(Some(Operand { ty, value }))
    }

    /// Lowers a call to an intrinsic. `flags` are the call's fast-math flags.
    pub fn intrinsic(
        &mut self,
        types: &mut Types,
        intrinsic: Intrinsic,
        result: SourceType,
        arguments: &[Argument],
        flags: Flags,
    ) -> Result<Operand> {
        self.function.asks_about_constants |=
            matches!(intrinsic, Intrinsic::IsConstant | Intrinsic::ObjectSize);
        let operand = match (intrinsic, arguments) {
            (Intrinsic::Ignored, _) if result == SourceType::VOID => Operand::VOID,
            (Intrinsic::Assume | Intrinsic::ScopeDeclaration, _) if result == SourceType::VOID => {
                self.declares_scopes |= intrinsic == Intrinsic::ScopeDeclaration;
                arguments.iter().for_each(|it| self.assume(it.operand));
                Operand::VOID
            }
            (Intrinsic::Ignored, _) => self.constant(
                types,
                &Constant {
                    ty: result,
                    form: Form::Undefined,
                },
            )?,
            _ if self.module.keeps_hints
                && let Some(hint) = self.hint(intrinsic, result, arguments)? =>
            {
                hint
            }
            (Intrinsic::Identity | Intrinsic::Expect, [first, ..]) => first.operand,
            // Up to LLVM 21, a size comes first.
            (Intrinsic::Lifetime { is_start }, [.., address]) => {
                self.mark_lifetime(self.single(address.operand)?, is_start);
                Operand::VOID
            }
            (Intrinsic::IsConstant, [only]) => {
                let is_constant = self
                    .leaves(types, only.operand)
                    .iter()
                    .all(|&leaf| self.is_literal(leaf));
                Operand {
                    ty: SourceType::BOOLEAN,
                    value: self.integer(Type::I1, is_constant.into()),
                }
            }
            (Intrinsic::WithOverflow(operation, test), [left, right]) => {
                let left = left.operand;
                let right = right.operand;
                self.single(right)?;
                let value = self.binary(operation, left, right, Flags::empty())?;
                let flag_type = left.ty.lowered().with_element(Type::I1);
                let overflows =
                    self.arithmetic(test, flag_type, left.value, right.value, Flags::empty());
                self.pair(types, value, overflows)?
            }
            (Intrinsic::SineAndCosine, [angle]) => {
                let ty = angle.operand.ty;
                let values = [self.single(angle.operand)?];
                let [sine, cosine] =
                    ["sin", "cos"].map(|name| self.math(name, ty.lowered(), &values, flags));
                self.pair(types, Operand { ty, value: sine }, cosine)?
            }
            (Intrinsic::Trap(trap), _) => self.trap(types, trap, arguments)?,
            (Intrinsic::Lanes(Lanes::Deinterleave), [whole]) => {
                self.deinterleave(types, result, whole.operand)?
            }
            (Intrinsic::Numeric(Numeric::Split(names)), [whole]) => {
                self.split_float(types, names, result, whole.operand)?
            }
            (Intrinsic::Machine(Machine::Target(table, name)), _) => {
                self.target_intrinsic(types, (table, name), result, arguments)?
            }
            (
                Intrinsic::Memory(_) | Intrinsic::InlineMemory(_),
                &[to, from, length, is_volatile],
            ) => {
                self.memory_intrinsic(intrinsic, [to, from, length, is_volatile])?;
                Operand::VOID
            }
            (Intrinsic::Vendor(table, name), _) => {
                self.vendor_intrinsic(types, (table, name), result, arguments)?
            }
            (Intrinsic::Refused(feature), _) => self.refuse_feature(feature)?,
            _ if types.shape(result).is_some() => return Err(self.mismatch()),
            _ => {
                let values = arguments
                    .iter()
                    .enumerate()
                    .map(|(position, it)| self.intrinsic_argument(intrinsic, position, it))
                    .collect::<Result<Leaves>>()?;
                let value = self.simple_intrinsic(intrinsic, result.lowered(), &values, flags)?;
                if self.function.ty(value) != result.lowered() {
                    return Err(self.mismatch());
                }
                Operand { ty: result, value }
            }
        };
        if operand.ty == result {
            Ok(operand)
        } else {
            Err(self.mismatch())
        }
    }

    /// Records an argument of type `metadata` in `intrinsic`. Such arguments are not passed to
    /// [`Self::intrinsic`].
    pub fn metadata_argument(&self, intrinsic: &mut Intrinsic, id: MetadataId) -> Result {
        match intrinsic {
            Intrinsic::Strict(Strict::Compare(predicate @ None, _)) => {
                let text = self.metadata.string(id)?;
                let named = Condition::ALL
                    .iter()
                    .find(|(it, name)| it.is_float() && name.as_bytes() == &*text);
                *predicate = named.map(|&(condition, _)| condition);
            }
            Intrinsic::Machine(Machine::Register(_, name)) => {
                let first = self
                    .metadata
                    .node(id)?
                    .items()
                    .next()
                    .unwrap_or(MetadataValue::Null);
                *name = Some(intern_name(&self.metadata.text(first)?));
            }
            Intrinsic::Strict(_) | Intrinsic::Literal(_) => {}
            _ => return Err(self.mismatch()),
        }
        Ok(())
    }

    pub(super) fn mismatch(&self) -> Box<Error> {
        error(
            self.offset,
            "the arguments or the result type do not fit this intrinsic",
        )
    }

    pub(super) fn immediate(&self, value: Value) -> Result<i64> {
        let known = self.function.constant(value);
        known.ok_or_else(|| {
            error(
                self.offset,
                "this intrinsic needs a constant where it was given a variable",
            )
        })
    }

    /// Lowers the intrinsics that neither take nor return aggregates.
    fn simple_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        values: &[Value],
        flags: Flags,
    ) -> Result<Value> {
        let flags = if ty.is_float() { flags } else { Flags::empty() };
        Ok(match (intrinsic, values) {
            (Intrinsic::Direct(opcode), _) => self.direct(opcode, ty, values, flags)?,
            (Intrinsic::Literal(number), _) if ty.is_integer() => self.integer(ty, number),
            (Intrinsic::Lanes(operation), _) => self.rearrange(operation, ty, values)?,
            (Intrinsic::Machine(operation), _) => self.machine_intrinsic(operation, ty, values)?,
            (Intrinsic::Numeric(operation), _) => self.numeric(operation, ty, values)?,
            (Intrinsic::Strict(operation), _) => self.strict(operation, ty, values)?,
            (Intrinsic::Math(name, count), _) if values.len() == count => {
                self.math(name, ty, values, flags)
            }
            (Intrinsic::CountZeros(opcode), &[value, zero_is_poison]) => {
                let flags = if self.immediate(zero_is_poison)? != 0 {
                    Flags::ZERO_IS_POISON
                } else {
                    Flags::empty()
                };
                self.push(Node::new(opcode, ty, [value]).with_flags(flags))
            }
            (Intrinsic::Funnel(_, rotate), &[high, low, amount]) if high == low => {
                self.node(rotate, ty, [low, amount])
            }
            (Intrinsic::Funnel(funnel, _), &[high, low, amount]) => {
                self.node(funnel, ty, [high, low, amount])
            }
            (Intrinsic::ThreeWay(greater), &[left, right]) => {
                self.three_way(greater, ty, left, right)
            }
            (Intrinsic::Reduce(opcode), &[vector]) => self.reduce(opcode, ty, vector, flags),
            (Intrinsic::OrderedReduce(opcode), &[start, vector]) => {
                self.ordered_reduce(opcode, ty, start, vector, flags)
            }
            // Up to LLVM 21, an alignment follows the address.
            (
                Intrinsic::Masked(opcode @ Opcode::MaskedLoad, is_dense),
                &([address, mask, data] | [address, _, mask, data]),
            )
            | (
                Intrinsic::Masked(opcode, is_dense),
                &([data, address, mask] | [data, address, _, mask]),
            ) => {
                self.push(Node::new(opcode, ty, [address, mask, data]).with_detail(is_dense.into()))
            }
            (Intrinsic::Frame(opcode), &[level]) => {
                self.outer_frame(opcode, self.immediate(level)?)?
            }
            (Intrinsic::Prefetch, &[address, is_write, locality, _]) => {
                let detail =
                    (self.immediate(locality)? & 3 | (self.immediate(is_write)? & 1) << 2) as u16;
                self.push(Node::new(Opcode::Prefetch, ty, [address]).with_detail(detail))
            }
            (Intrinsic::IsFloatClass, &[value, classes]) => self.push(
                Node::new(Opcode::IsFloatClass, ty, [value])
                    .with_data(self.immediate(classes)? as u32),
            ),
            (Intrinsic::ObjectSize, &[_, wants_minimum, ..]) if ty.is_integer() => self.integer(
                ty,
                if self.immediate(wants_minimum)? != 0 {
                    0
                } else {
                    -1
                },
            ),
            (Intrinsic::LoadRelative, &[table, offset]) => self.load_relative(table, offset),
            (Intrinsic::TypeSelector, &[ty]) => self.type_selector(ty)?,
            (Intrinsic::PointerMask, &[pointer, mask]) => {
                self.arithmetic(Opcode::And, ty, pointer, mask, flags)
            }
            _ => return Err(self.mismatch()),
        })
    }

    /// Builds `frameaddress` or `returnaddress`, by following the chain of frame pointers `level`
    /// times.
    fn outer_frame(&mut self, opcode: Opcode, level: i64) -> Result<Value> {
        if !(0..=MAX_FRAME_LEVEL).contains(&level) {
            fail!(
                self.offset,
                "frameaddress and returnaddress reach at most level {MAX_FRAME_LEVEL}"
            );
        }
        let own = self.node(Opcode::FrameAddress, Type::POINTER, []);
        let frame = (0..level).fold(own, |frame, _| {
            self.node(Opcode::Load, Type::POINTER, [frame])
        });
        Ok(if opcode == Opcode::FrameAddress {
            frame
        } else {
            self.node(opcode, Type::POINTER, [frame])
        })
    }

    pub(super) fn direct(
        &mut self,
        opcode: Opcode,
        ty: Type,
        values: &[Value],
        flags: Flags,
    ) -> Result<Value> {
        if let Some(folded) = self.fold_float(opcode, ty, values) {
            return Ok(folded);
        }
        Ok(match (opcode.shape(), values) {
            (Shape::Fixed(0), []) => self.node(opcode, ty, []),
            (Shape::Fixed(1), &[value, _]) if opcode == Opcode::Abs => {
                self.node(opcode, ty, [value])
            }
            (Shape::Fixed(1), &[value]) => {
                self.push(Node::new(opcode, ty, [value]).with_flags(flags))
            }
            (Shape::Fixed(2), &[left, right]) => self.arithmetic(opcode, ty, left, right, flags),
            (Shape::Fixed(3), &[left, right, addend]) => {
                self.push(Node::new(opcode, ty, [left, right, addend]).with_flags(flags))
            }
            _ => return Err(self.mismatch()),
        })
    }

    pub(super) fn math(
        &mut self,
        name: &'static str,
        ty: Type,
        values: &[Value],
        flags: Flags,
    ) -> Value {
        let name = self.function.runtime_name(name);
        let span = Span::append(&mut self.function.lists, values.iter().copied());
        self.push(
            Node::spanning(Opcode::Math, ty, span)
                .with_data(name)
                .with_flags(flags),
        )
    }

    /// `scmp(a, b)  =>  zext(a > b) - zext(a < b)`, and likewise for `ucmp`.
    fn three_way(&mut self, greater: Condition, ty: Type, left: Value, right: Value) -> Value {
        let [above, below] = [greater, greater.swapped()].map(|condition| {
            let holds = self.comparison(condition, left, right, Flags::empty());
            self.node(Opcode::ZExt, ty, [holds])
        });
        self.node(Opcode::Sub, ty, [above, below])
    }

    pub(super) fn reduce(
        &mut self,
        opcode: Opcode,
        ty: Type,
        vector: Value,
        flags: Flags,
    ) -> Value {
        self.push(
            Node::new(Opcode::Reduce, ty, [vector])
                .with_detail(opcode as u16)
                .with_flags(flags),
        )
    }

    fn ordered_reduce(
        &mut self,
        opcode: Opcode,
        ty: Type,
        start: Value,
        vector: Value,
        flags: Flags,
    ) -> Value {
        if flags.contains(Flags::ALLOW_REASSOCIATION) {
            let folded = self.reduce(opcode, ty, vector, flags);
            return self.arithmetic(opcode, ty, start, folded, flags);
        }
        if self.function.ty(vector).is_scalable() {
            let node = Node::new(Opcode::OrderedReduce, ty, [vector, start]);
            return self.push(node.with_detail(opcode as u16).with_flags(flags));
        }
        (0..self.function.ty(vector).lanes()).fold(start, |total, index| {
            let index = self.integer(Type::I64, index.into());
            let lane = self.node(Opcode::ExtractLane, ty, [vector, index]);
            self.arithmetic(opcode, ty, total, lane, flags)
        })
    }

    /// `load.relative(table, offset)  =>  table + sext(load(table + offset))`
    fn load_relative(&mut self, table: Value, offset: Value) -> Value {
        let offset = self.resize(offset, Type::I64, Opcode::SExt);
        let entry = self.arithmetic(Opcode::Add, Type::POINTER, table, offset, Flags::empty());
        let access = MemoryAccess {
            alignment: Some(4),
            ..MemoryAccess::default()
        };
        let distance = self.push(access.apply(Node::new(Opcode::Load, Type::I32, [entry]), 0));
        let distance = self.node(Opcode::SExt, Type::I64, [distance]);
        self.node(Opcode::Add, Type::POINTER, [table, distance])
    }
}
