//! Unnamed arguments: `va_start`, `va_arg`, `va_copy`, and keeping them for a `musttail` call.

use rcc_ir::{
    AbiValue, Access, Builder, Condition, Extension, Function, Inserter, Node, Opcode, Passing,
    Tail, Type, Value,
};

use super::FunctionAbi;
use super::assign::{
    Assignment, INTEGERS, STACK_WORD, VECTORS, footprint, in_register, is_indirect, is_stacked,
};
use super::callee::{incoming_address, parameter};
use crate::legalize::Legalizer;
use crate::machine::Register;
use crate::target::{VaField, class_of};

/// The type in which the integer and the vector argument registers are saved.
const SAVED_TYPES: [Type; 2] = [Type::I64, Type::V2I64];

/// Where the unnamed arguments begin.
#[derive(Clone, Copy)]
pub(super) struct Unnamed {
    save_area: Value,
    /// How many integer and vector registers the named ones take.
    used: [usize; 2],
    stack_offset: u32,
}

impl FunctionAbi<'_> {
    /// Saves the registers that may hold unnamed arguments, if `input` will look at them.
    pub(super) fn receive_unnamed(
        &mut self,
        legalizer: &mut Legalizer,
        input: &Function,
        assignment: &mut Assignment,
    ) {
        let starts = input
            .nodes
            .raw
            .iter()
            .any(|it| it.opcode == Opcode::VaStart);
        let forwards = input.calls.raw.iter().any(|it| it.tail == Tail::Required);
        if !starts && !forwards {
            return;
        }
        let convention = self.prototype.convention;
        let unnamed = self.make_save_area(legalizer, assignment);
        let mut offset = 0;
        for (bank, ty) in SAVED_TYPES.into_iter().enumerate() {
            for (index, &register) in convention.arguments[bank].iter().enumerate() {
                if index >= unnamed.used[bank] {
                    let value =
                        self.receive_register(legalizer, assignment, ty, register, forwards);
                    // With positions, the caller puts floats in the integer registers too.
                    if starts && (bank == INTEGERS || !convention.is_positional) {
                        let address = legalizer.offset(unnamed.save_area, offset);
                        legalizer.store(value, address, Access::aligned(ty.bytes().into()));
                    }
                }
                offset += ty.bytes();
            }
        }
        for register in [convention.vector_count, convention.result_address]
            .into_iter()
            .flatten()
        {
            let is_it = |it: &AbiValue| it.passing == Passing::Register(register.0 as u8);
            if forwards && !assignment.registers.iter().any(is_it) {
                self.receive_register(legalizer, assignment, Type::I64, register, true);
            }
        }
        self.unnamed = Some(unnamed);
    }

    fn make_save_area(&self, legalizer: &mut Legalizer, assignment: &Assignment) -> Unnamed {
        let convention = self.prototype.convention;
        let mut used = [assignment.used[INTEGERS], assignment.used[VECTORS]];
        // Where callers count their vectors, llc takes it that those of integer code pass none.
        let actions = legalizer.actions;
        let saves_vectors =
            actions.may_add_vectors || actions.has_vectors() && convention.vector_count.is_none();
        if !saves_vectors {
            used[VECTORS] = convention.arguments[VECTORS].len();
        }
        // With positions, the caller has left room for the integer registers.
        if convention.is_positional {
            return Unnamed {
                save_area: incoming_address(legalizer, 0),
                used,
                stack_offset: STACK_WORD * used[INTEGERS] as u32,
            };
        }
        let size =
            |bank: usize| convention.arguments[bank].len() as u32 * SAVED_TYPES[bank].bytes();
        Unnamed {
            save_area: legalizer
                .stack_memory(size(INTEGERS) + size(VECTORS) * u32::from(saves_vectors)),
            used,
            stack_offset: assignment.stack_bytes,
        }
    }

    fn receive_register(
        &mut self,
        legalizer: &mut Legalizer,
        assignment: &mut Assignment,
        ty: Type,
        register: Register,
        is_forwarded: bool,
    ) -> Value {
        let value = parameter(legalizer, assignment.registers.len(), ty);
        assignment.registers.push(in_register(ty, register));
        if is_forwarded {
            self.forwarded.push((value, in_register(ty, register)));
        }
        value
    }

    /// Each field of a `va_list`, with its offset.
    fn va_fields(&self) -> impl Iterator<Item = (VaField, u32)> + use<> {
        self.prototype
            .convention
            .va_list
            .iter()
            .scan(0, |end, field| {
                let offset = std::mem::replace(end, *end + field.ty().bytes());
                Some((*field, offset))
            })
    }

    pub fn va_start(&self, legalizer: &mut Legalizer, list: Value) -> Value {
        let Some(unnamed) = self.unnamed else {
            return legalizer.fail(
                Type::VOID,
                "va_start is used in a function that is not variadic",
            );
        };
        let taken = |bank: usize| unnamed.used[bank] as i64 * i64::from(SAVED_TYPES[bank].bytes());
        for (field, offset) in self.va_fields() {
            let value = match field {
                VaField::StackArguments => incoming_address(legalizer, unnamed.stack_offset.into()),
                VaField::SaveArea(offset) => legalizer.offset(unnamed.save_area, offset),
                VaField::IntegerOffset(bias) => {
                    legalizer.constant(Type::I32, taken(INTEGERS) + bias)
                }
                VaField::VectorOffset(bias) => legalizer.constant(Type::I32, taken(VECTORS) + bias),
            };
            let address = legalizer.offset(list, offset);
            legalizer.store(value, address, Access::aligned(4));
        }
        list
    }

    /// A function whose convention has no `va_list` copies one of C's.
    pub fn va_copy(&self, legalizer: &mut Legalizer, [destination, source]: [Value; 2]) -> Value {
        let fields = match self.prototype.convention.va_list {
            [] => legalizer.context.target.convention().va_list,
            own => own,
        };
        let bytes: u32 = fields.iter().map(|field| field.ty().bytes()).sum();
        let length = legalizer.constant(Type::I64, bytes.into());
        legalizer.emit(Node::new(
            Opcode::MemCopy,
            Type::VOID,
            [destination, source, length],
        ))
    }

    /// Works out both places that the argument may have, and chooses without a branch.
    pub fn va_argument(&self, legalizer: &mut Legalizer, ty: Type, list: Value) -> Value {
        let mut fields = self.va_fields();
        let Some((_, offset)) = fields.find(|it| matches!(it.0, VaField::StackArguments)) else {
            return legalizer.fail(ty, "va_arg is not supported with this calling convention");
        };
        let is_indirect = is_indirect(self.prototype.convention, &AbiValue::plain(ty));
        let is_wide = !is_indirect && legalizer.actions.is_held_wide(ty);
        let (size, alignment) = footprint(if is_indirect { Type::POINTER } else { ty });
        let alignment = if is_wide {
            legalizer.actions.part_type(ty).bytes()
        } else {
            alignment.max(STACK_WORD)
        };

        let field = legalizer.offset(list, offset);
        let cursor = legalizer.load(Type::POINTER, field, Access::aligned(8));
        let mut address = legalizer.round_up(cursor, alignment);
        let mut next = legalizer.offset(address, size.next_multiple_of(STACK_WORD));
        if !is_wide && let Some((fits, saved)) = self.take_saved_register(legalizer, list, ty) {
            address = legalizer.select(fits, saved, address);
            next = legalizer.select(fits, cursor, next);
        }
        legalizer.store(next, field, Access::aligned(8));
        if is_indirect {
            address = legalizer.load(Type::POINTER, address, Access::aligned(8));
        }
        legalizer.load(ty, address, Access::default())
    }

    /// For the registers of one bank: the bias of the field that counts them, its offset in the
    /// list, and the offset of the pointer to their save area.
    fn fields_of_bank(&self, bank: usize) -> Option<(i64, u32, u32)> {
        let (bias, counter) = self
            .va_fields()
            .find_map(|(field, offset)| match (field, bank) {
                (VaField::IntegerOffset(bias), INTEGERS)
                | (VaField::VectorOffset(bias), VECTORS) => Some((bias, offset)),
                _ => None,
            })?;
        let mut areas = self
            .va_fields()
            .filter(|it| matches!(it.0, VaField::SaveArea(_)));
        let (_, area) = if bank == INTEGERS {
            areas.next()
        } else {
            areas.last()
        }?;
        Some((bias, counter, area))
    }

    /// Advances the list past the registers for `ty`. Gives whether there were enough, and where
    /// they were saved.
    fn take_saved_register(
        &self,
        legalizer: &mut Legalizer,
        list: Value,
        ty: Type,
    ) -> Option<(Value, Value)> {
        if is_stacked(legalizer.actions, ty) {
            return None;
        }
        let convention = self.prototype.convention;
        let bank = if legalizer.actions.has_vectors() {
            class_of(ty).bank.index()
        } else {
            INTEGERS
        };
        let (bias, counter, area) = self.fields_of_bank(bank)?;
        let unit = SAVED_TYPES[bank].bytes();
        let size = ty.bytes().next_multiple_of(unit);
        let limit = bias + i64::from(unit) * convention.arguments[bank].len() as i64;

        let [counter, area] = [counter, area].map(|offset| legalizer.offset(list, offset));
        let old = legalizer.load(Type::I32, counter, Access::aligned(4));
        let start = if convention.aligns_register_pairs {
            legalizer.round_up(old, size)
        } else {
            old
        };
        let end = legalizer.offset(start, size);
        let fits = legalizer.compare_with(Condition::SLE, end, limit);
        let exhausted = if convention.stack_group_closes_bank {
            legalizer.constant(Type::I32, limit)
        } else {
            old
        };
        let new = legalizer.select(fits, end, exhausted);
        legalizer.store(new, counter, Access::aligned(4));
        let area = legalizer.load(Type::POINTER, area, Access::aligned(8));
        let start = legalizer.resize(start, Type::I64, Extension::Sign);
        Some((fits, legalizer.binary(Opcode::Add, area, start)))
    }
}
