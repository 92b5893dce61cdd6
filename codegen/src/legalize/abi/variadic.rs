//! Unnamed arguments: `va_start`, `va_arg`, `va_copy`, and keeping them for a `musttail` call.

use rcc_ir::{Access, Condition, Extension, Node, Opcode, Passing, Tail, Type, Value};

use super::assign::{Assignment, STACK_WORD, WIDE_ALIGNMENT, footprint, in_register, is_indirect};
use crate::legalize::Legalizer;
use crate::machine::Register;
use crate::target::{VaField, class_of};

/// The type in which each bank's argument registers are saved.
const SAVED_TYPES: [Type; 2] = [Type::I64, Type::V2I64];

/// Where the unnamed arguments begin.
#[derive(Clone, Copy)]
pub struct Variadic {
    save_area: Value,
    used: [usize; 2],
    stack_bytes: u32,
}

impl Legalizer<'_> {
    pub(super) fn receive_unnamed(&mut self, assignment: &mut Assignment) {
        let starts = self
            .input
            .nodes
            .raw
            .iter()
            .any(|node| node.opcode == Opcode::VaStart);
        let forwards = self
            .input
            .calls
            .raw
            .iter()
            .any(|site| site.tail == Tail::Required);
        if !starts && !forwards {
            return;
        }
        let convention = self.convention;
        let used = [assignment.used[0], assignment.used[1]];
        let sizes =
            [0, 1].map(|bank| convention.arguments[bank].len() as u32 * SAVED_TYPES[bank].bytes());
        // With positions, the caller has left room for the integer registers, and puts floats in
        // those too.
        let (save_area, stack_bytes) = match convention.is_positional {
            true => (
                self.append(Node::address(Opcode::IncomingAddress, 0, 0)),
                STACK_WORD * used[0] as u32,
            ),
            false => (
                self.stack_memory(sizes[0] + sizes[1]),
                assignment.stack_bytes,
            ),
        };
        for (bank, ty) in SAVED_TYPES.into_iter().enumerate() {
            for (index, &register) in (0..).zip(convention.arguments[bank]).skip(used[bank]) {
                let value = self.receive_unnamed_register(ty, register, assignment, forwards);
                if starts && (bank == 0 || !convention.is_positional) {
                    let address =
                        self.offset(save_area, bank as u32 * sizes[0] + index * ty.bytes());
                    self.store(value, address, Access::aligned(ty.bytes().into()));
                }
            }
        }
        let is_taken = |register: &Register| {
            assignment
                .registers
                .iter()
                .any(|it| it.passing == Passing::Register(register.0 as u8))
        };
        let others = [convention.vector_count, convention.result_address]
            .map(|other| other.filter(|it| forwards && !is_taken(it)));
        for register in others.into_iter().flatten() {
            self.receive_unnamed_register(Type::I64, register, assignment, forwards);
        }
        self.abi.variadic = Some(Variadic {
            save_area,
            used,
            stack_bytes,
        });
    }

    fn receive_unnamed_register(
        &mut self,
        ty: Type,
        register: Register,
        assignment: &mut Assignment,
        is_kept: bool,
    ) -> Value {
        let value = self.parameter(assignment.registers.len() as u32, ty);
        assignment.registers.push(in_register(ty, register));
        self.abi
            .forwarded
            .extend(is_kept.then_some((value, in_register(ty, register))));
        value
    }

    /// Each field of a `va_list`, with its offset.
    fn va_fields(&self) -> impl Iterator<Item = (VaField, u32)> + Clone + use<> {
        self.convention.va_list.iter().scan(0, |end, field| {
            let offset = std::mem::replace(end, *end + field.ty().bytes());
            Some((*field, offset))
        })
    }

    pub(in crate::legalize) fn expand_va_start(&mut self, list: Value) -> Value {
        let Some(Variadic {
            save_area,
            used,
            stack_bytes,
        }) = self.abi.variadic
        else {
            return self.fail(
                Type::VOID,
                "va_start is used in a function that is not variadic".into(),
            );
        };
        for (field, offset) in self.va_fields() {
            let taken = |bank: usize| used[bank] as i64 * i64::from(SAVED_TYPES[bank].bytes());
            let value = match field {
                VaField::StackArguments => self.append(Node::address(
                    Opcode::IncomingAddress,
                    0,
                    stack_bytes.into(),
                )),
                VaField::SaveArea(offset) => self.offset(save_area, offset),
                VaField::IntegerOffset(bias) => self.constant(Type::I32, taken(0) + bias),
                VaField::VectorOffset(bias) => self.constant(Type::I32, taken(1) + bias),
            };
            let address = self.offset(list, offset);
            self.store(value, address, Access::aligned(4));
        }
        list
    }

    pub(in crate::legalize) fn expand_va_copy(&mut self, node: Node) -> Value {
        let fields = if self.convention.va_list.is_empty() {
            self.context.target.convention().va_list
        } else {
            self.convention.va_list
        };
        let bytes: u32 = fields.iter().map(|field| field.ty().bytes()).sum();
        let length = self.constant(Type::I64, bytes.into());
        self.emit(Node::new(
            Opcode::MemCopy,
            Type::VOID,
            [node.words[0], node.words[1], length],
        ))
    }

    /// Works out both places that the argument may have, and chooses without a branch.
    pub(in crate::legalize) fn copy_va_argument(&mut self, node: Node) -> Value {
        let list = self.mapped(node.words[0]);
        let ty = node.ty;
        let Some((_, offset)) = self
            .va_fields()
            .find(|(field, _)| matches!(field, VaField::StackArguments))
        else {
            return self.fail(
                ty,
                "va_arg is not supported with this calling convention".into(),
            );
        };
        let is_indirect = is_indirect(self.convention, &rcc_ir::AbiValue::plain(ty));
        let (size, alignment) = footprint(if is_indirect { Type::POINTER } else { ty });
        let field = self.offset(list, offset);
        let cursor = self.load(Type::POINTER, field, Access::aligned(8));
        let is_wide = !is_indirect && self.is_held_wide(ty);
        let mut address = self.round_up(
            cursor,
            if is_wide {
                WIDE_ALIGNMENT
            } else {
                alignment.max(STACK_WORD)
            },
        );
        let mut next = self.offset(address, size.next_multiple_of(STACK_WORD));
        if !is_wide && let Some((fits, saved)) = self.take_saved_register(list, ty) {
            (address, next) = (
                self.select(fits, saved, address),
                self.select(fits, cursor, next),
            );
        }
        self.store(next, field, Access::aligned(8));
        if is_indirect {
            address = self.load(Type::POINTER, address, Access::aligned(8));
        }
        self.load(ty, address, Access::default())
    }

    /// Advances the list past the registers for `ty`. Gives whether there were enough, and where
    /// they were saved.
    fn take_saved_register(&mut self, list: Value, ty: Type) -> Option<(Value, Value)> {
        let bank = class_of(ty).bank.index();
        let (bias, offset) =
            self.va_fields()
                .filter(|_| ty != Type::F80)
                .find_map(|(field, offset)| match (field, bank) {
                    (VaField::IntegerOffset(bias), 0) | (VaField::VectorOffset(bias), 1) => {
                        Some((bias, offset))
                    }
                    _ => None,
                })?;
        let mut areas = self
            .va_fields()
            .filter(|(field, _)| matches!(field, VaField::SaveArea(_)));
        let (_, area) = if bank == 0 {
            areas.next()
        } else {
            areas.last()
        }?;
        let unit = SAVED_TYPES[bank].bytes();
        let [field, area] = [offset, area].map(|offset| self.offset(list, offset));
        let old = self.load(Type::I32, field, Access::aligned(4));
        let size = ty.bytes().next_multiple_of(unit);
        let start = if self.convention.aligns_register_pairs {
            self.round_up(old, size)
        } else {
            old
        };
        let end = self.offset(start, size);
        let limit = bias + i64::from(unit) * self.convention.arguments[bank].len() as i64;
        let fits = self.compare_with(Condition::SLE, end, limit);
        let exhausted = if self.convention.stack_group_closes_bank {
            self.constant(Type::I32, limit)
        } else {
            old
        };
        let new = self.select(fits, end, exhausted);
        self.store(new, field, Access::aligned(4));
        let area = self.load(Type::POINTER, area, Access::aligned(8));
        let start = self.resize(start, Type::I64, Extension::Sign);
        Some((fits, self.binary(Opcode::Add, area, start)))
    }

    fn round_up(&mut self, value: Value, alignment: u32) -> Value {
        let raised = self.offset(value, alignment - 1);
        self.with_constant(Opcode::And, raised, -i64::from(alignment))
    }
}
