//! Type legalization: how a value of each illegal type is held, and what each operation on it
//! becomes.
//!
//! | Type action | Held as |
//! |---|---|
//! | Promote, of an integer | one `i32` or `i64`, whose upper bits are arbitrary |
//! | Expand | `i64` limbs, least significant first; the top limb's spare bits are arbitrary |
//! | Soften | its bits, as an integer of the same size |
//! | Promote, of a vector of `i1` | a vector of wider lanes of 0 or -1, of whichever width its producer had; or a predicate |
//! | Widen, Split | whole registers, wide ones if it needs more than one narrow one; the last one's spare lanes are arbitrary |
//! | Scalarize | its lanes |
//! | Regroup | scalable registers; see `scalable/` |

mod bitcast;
mod conversions;
mod halves;
mod lanes;
mod masks;
mod memory;
mod packing;
mod predicates;
mod promote;
mod resize;
mod soft_floats;
mod soften;
mod vector;
mod wide;

use rcc_ir::{Builder, Extension, Inserter, Node, Opcode, Type, Types, Value, Values};

use super::Legalizer;
use crate::target::{ScalableLayout, TypeAction, default_mask_type, is_soft, is_soft_vector};

impl Legalizer<'_> {
    pub(super) fn legalize_types(&mut self, node: Node) -> Value {
        let first = self
            .operands(&node)
            .first()
            .map_or(Type::VOID, |&operand| self.ty(operand));
        if node.ty.is_scalable() || first.is_scalable() {
            return self.legalize_scalable(node);
        }
        if self.is_wide_operation(&node) {
            return self.emit_legal(node);
        }
        let actions = [
            self.actions.type_action(node.ty),
            self.actions.type_action(first),
        ];
        let has = |action| actions.contains(&action);
        match node.opcode {
            _ if has(TypeAction::Unsupported) => self.unsupported(node),
            _ if self.would_outgrow(0) => self.outgrown(node.ty),
            Opcode::Load | Opcode::Store if self.is_too_long_to_move(&node) => {
                self.unsupported(node)
            }
            Opcode::Load => self.legalize_load(node),
            Opcode::Store => self.legalize_store(node),
            Opcode::AtomicUpdate | Opcode::CompareExchange => self.legalize_atomic(node),
            Opcode::MemSet | Opcode::Freeze | Opcode::IsFloatClass => self.expand(node),
            Opcode::Bitcast => self.legalize_bitcast(node),
            _ if (is_soft(node.ty.element()) || is_soft(first.element()))
                && let Some(result) = self.compute_natively(node) =>
            {
                result
            }
            _ if node.ty.is_vector() || first.is_vector() => self.legalize_vector(node),
            _ if has(TypeAction::Soften) => self.soften(node),
            _ if has(TypeAction::Expand) => self.legalize_wide(node),
            _ => self.promote(node),
        }
    }

    /// The value of type `ty` that is held in `inner`.
    #[inline]
    pub fn wrap(&mut self, ty: Type, inner: Value) -> Value {
        if self.ty(inner) == ty {
            return inner;
        }
        match self.constant_of(inner) {
            Some(bits) => self.constant(ty, bits),
            None => self.append(Node::held_in(ty, inner)),
        }
    }

    /// The value of type `ty` that is held in these limbs, registers or lanes.
    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        if self.actions.is_legal(ty) {
            return parts[0];
        }
        let span = self.list_of(parts);
        self.append(Node::spanning(Opcode::Parts, ty, span))
    }

    /// Takes `value` apart into values of its `register_types`.
    pub fn flatten(&mut self, value: Value, extension: Extension, registers: &mut Values) {
        let ty = self.ty(value);
        match self.actions.type_action(ty) {
            TypeAction::Legal | TypeAction::Unsupported => registers.push(value),
            TypeAction::Promote if ty.is_vector() => {
                let mask = self.mask(value, default_mask_type(ty).element_bits());
                self.flatten(mask, extension, registers);
            }
            TypeAction::Promote => registers.push(self.promoted(value, extension)),
            TypeAction::Soften => {
                let bits = self.softened(value);
                if !self.actions.has_vectors() {
                    return self.flatten(bits, Extension::Any, registers);
                }
                let word = self.promoted(bits, Extension::Any);
                registers.push(self.bitcast(Type::F32, word));
            }
            TypeAction::Expand => registers.extend(self.limbs(value, extension)),
            TypeAction::Widen | TypeAction::Split => registers.extend(self.parts(value)),
            TypeAction::Regroup => registers.extend(self.scalable_parts(value)),
            TypeAction::Scalarize if is_soft_vector(ty) => {
                let bits = self.bits_of(value);
                self.flatten(bits, extension, registers)
            }
            TypeAction::Scalarize => self
                .lanes(value)
                .into_iter()
                .for_each(|lane| self.flatten(lane, extension, registers)),
        }
    }

    /// Like `flatten`, for a value that stays within the function and so may be a predicate.
    #[inline]
    pub(super) fn flatten_within(
        &mut self,
        value: Value,
        extension: Extension,
        registers: &mut Values,
    ) {
        if self.actions.holds_predicate(self.ty(value)) {
            registers.push(self.predicate(value));
        } else {
            self.flatten(value, extension, registers);
        }
    }

    /// The types of the registers that `flatten_within` gives for values of these types.
    pub(super) fn register_types_within(&self, values: &[Type]) -> Types {
        let mut types = Types::new();
        for &ty in values {
            if self.actions.holds_predicate(ty) {
                types.push(ty);
            } else {
                self.actions.register_types(ty, &mut types);
            }
        }
        types
    }

    /// The inverse of `flatten_within`.
    #[inline]
    pub(super) fn assemble_within(
        &mut self,
        ty: Type,
        extension: Extension,
        registers: &mut &[Value],
    ) -> Value {
        if self.actions.holds_predicate(ty) {
            *registers.split_off_first().expect("there is a register")
        } else {
            self.assemble(ty, extension, registers)
        }
    }

    /// Keeps `value` in its place among the effects, and hides what it is.
    pub fn pin(&mut self, value: Value) -> Value {
        let mut registers = Values::new();
        self.flatten(value, Extension::Any, &mut registers);
        for register in &mut registers {
            *register = self.append(Node::new(Opcode::Pin, self.ty(*register), [*register]));
        }
        self.assemble(self.ty(value), Extension::Any, &mut &registers[..])
    }

    /// Like `assemble`, for a value that another function has passed. llc defines only the lowest
    /// bit in each lane of a mask.
    #[inline]
    pub fn receive(&mut self, ty: Type, extension: Extension, registers: &mut &[Value]) -> Value {
        if !masks::is_mask(ty) || ty.is_scalable() {
            return self.assemble(ty, extension, registers);
        }
        let lanes = self.assemble(default_mask_type(ty), extension, registers);
        self.unary(Opcode::Trunc, ty, lanes)
    }

    /// The inverse of `flatten`, which takes what it needs from the front of `registers`. They must
    /// be new nodes, since it records that they have this extension.
    pub fn assemble(&mut self, ty: Type, extension: Extension, registers: &mut &[Value]) -> Value {
        let mut take = |count: u32| {
            registers
                .split_off(..count as usize)
                .expect("there is a register for each part")
        };
        match self.actions.type_action(ty) {
            TypeAction::Legal | TypeAction::Unsupported => take(1)[0],
            TypeAction::Promote if ty.is_vector() => {
                let mask = self.assemble(default_mask_type(ty), extension, registers);
                self.wrap(ty, mask)
            }
            TypeAction::Promote => {
                let register = take(1)[0];
                self.simplifier
                    .assume_extended(register, ty.bits(), extension);
                self.wrap(ty, register)
            }
            TypeAction::Soften if !self.actions.has_vectors() => {
                let bits = self.assemble(ty.as_integer(), Extension::Any, registers);
                self.wrap(ty, bits)
            }
            TypeAction::Soften => {
                let word = self.bitcast(Type::I32, take(1)[0]);
                let bits = self.wrap(Type::I16, word);
                self.wrap(ty, bits)
            }
            TypeAction::Regroup => {
                self.join_scalable(ty, take(ScalableLayout::of(ty).count as u32))
            }
            TypeAction::Expand => self.join(ty, take(ty.bits().div_ceil(64))),
            TypeAction::Widen | TypeAction::Split => {
                self.join(ty, take(self.actions.part_count(ty) as u32))
            }
            TypeAction::Scalarize if is_soft_vector(ty) => {
                let bits = self.assemble(ty.as_integer(), extension, registers);
                self.bitcast(ty, bits)
            }
            TypeAction::Scalarize => {
                let lanes: Values = (0..ty.lanes())
                    .map(|_| self.assemble(ty.element(), extension, registers))
                    .collect();
                self.join(ty, &lanes)
            }
        }
    }
}
