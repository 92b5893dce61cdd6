//! Decides which register or stack position each argument and result takes.

use rcc_ir::{AbiValue, Passing, Type};
use smallvec::SmallVec;

use crate::legalize::types::Types;
use crate::legalize::{Legalizer, is_wide_vector};
use crate::machine::Register;
use crate::target::{CallingConvention, STACK_ALIGNMENT, class_of};

/// Every argument on the stack takes a multiple of this.
pub const STACK_WORD: u32 = 8;
/// Of a wide vector on the stack, where all of them go if the function is variadic.
pub const WIDE_ALIGNMENT: u32 = 32;

#[derive(Clone, Copy)]
pub enum Place {
    /// As many of `Assignment::registers` as its type takes.
    Registers,
    Stack(u32),
}

#[derive(Default)]
pub struct Assignment {
    /// One for each value.
    pub places: SmallVec<[Place; 8]>,
    pub registers: SmallVec<[AbiValue; 8]>,
    /// For each bank, and then for `float_arguments`: how many registers are taken or passed over.
    pub used: [usize; 4],
    pub stack_bytes: u32,
    pub stack_alignment: u32,
}

pub fn in_register(ty: Type, register: Register) -> AbiValue {
    AbiValue {
        passing: Passing::Register(register.0 as u8),
        ..AbiValue::plain(ty)
    }
}

/// The size and natural alignment of a value in memory.
pub fn footprint(ty: Type) -> (u32, u32) {
    let alignment = ty.bytes().next_power_of_two().min(16);
    (ty.bytes().next_multiple_of(alignment), alignment)
}

/// Whether the caller copies the value to its own frame, and passes the address.
#[inline]
pub fn is_indirect(convention: &CallingConvention, value: &AbiValue) -> bool {
    convention.is_positional
        && (matches!(value.passing, Passing::Copied(_))
            || value.ty.is_vector()
            || value.ty.bits() > 64)
}

impl Assignment {
    fn put_wide_on_stack(&mut self, vector: &AbiValue) {
        self.put_on_stack(&[AbiValue {
            alignment: vector.alignment.max(WIDE_ALIGNMENT),
            ..*vector
        }]);
    }

    fn put_on_stack(&mut self, group: &[AbiValue]) {
        let extent = |value: &AbiValue| match value.passing {
            Passing::Copied(bytes) => (bytes, 1),
            _ => footprint(value.ty),
        };
        let alignment = extent(&group[0]).1.max(group[0].alignment).max(STACK_WORD);
        self.stack_alignment = self.stack_alignment.max(alignment);
        self.stack_bytes = self.stack_bytes.next_multiple_of(alignment);
        for value in group {
            self.places.push(Place::Stack(self.stack_bytes));
            self.stack_bytes += extent(value).0;
        }
        self.stack_bytes = self.stack_bytes.next_multiple_of(STACK_WORD);
    }
}

impl Legalizer<'_> {
    pub(super) fn assign_arguments(
        &self,
        convention: &CallingConvention,
        mut values: &[AbiValue],
        is_variadic: bool,
    ) -> Assignment {
        let mut assignment = Assignment::default();
        while let [first, others @ ..] = values {
            if self.assign_word(convention, first, &mut assignment) {
                values = others;
                continue;
            }
            let length = if convention.groups_arrays {
                usize::from(first.group.max(1))
            } else {
                1
            };
            let (group, rest) = values.split_at(length);
            values = rest;
            match (
                first.passing,
                convention.result_address,
                convention.static_chain,
            ) {
                (Passing::ResultAddress, Some(register), _)
                | (Passing::StaticChain, _, register) => {
                    assignment.places.push(Place::Registers);
                    assignment.registers.push(in_register(first.ty, register));
                }
                _ if convention.is_positional => {
                    self.assign_position(convention, first, &mut assignment)
                }
                (Passing::Copied(_), ..) => assignment.put_on_stack(group),
                _ if first.ty == Type::F80 => assignment.put_on_stack(group),
                _ if is_variadic && self.is_held_wide(first.ty) => {
                    assignment.put_wide_on_stack(first)
                }
                _ => self.assign_group(convention, group, &mut assignment),
            }
        }
        if convention.is_positional {
            assignment.stack_bytes =
                STACK_WORD * assignment.used[0].max(convention.arguments[0].len()) as u32;
        }
        if let Some(remainder) = convention.popped_remainder {
            assignment.stack_bytes =
                (assignment.stack_bytes + remainder).next_multiple_of(STACK_ALIGNMENT) - remainder;
        }
        assignment
    }

    /// The usual case, which needs none of the other rules: a plain integer or pointer, and a
    /// register for it.
    #[inline]
    fn assign_word(
        &self,
        convention: &CallingConvention,
        value: &AbiValue,
        assignment: &mut Assignment,
    ) -> bool {
        let is_word = matches!(value.ty, Type::I32 | Type::I64)
            && value.passing == Passing::Value
            && value.group == 1;
        let next = convention.arguments[0]
            .get(assignment.used[0])
            .filter(|_| is_word && !convention.is_positional);
        let Some(&register) = next else { return false };
        assignment.used[0] += 1;
        assignment.places.push(Place::Registers);
        assignment.registers.push(in_register(value.ty, register));
        true
    }

    fn assign_position(
        &self,
        convention: &CallingConvention,
        value: &AbiValue,
        assignment: &mut Assignment,
    ) {
        let mut types = Types::new();
        let position = assignment.used[0];
        self.register_types(
            if is_indirect(convention, value) {
                Type::POINTER
            } else {
                value.ty
            },
            &mut types,
        );
        assignment.used = [position + 1; 4];
        let register = convention.arguments[class_of(types[0]).bank.index()].get(position);
        assignment.places.push(
            register.map_or(Place::Stack(STACK_WORD * position as u32), |_| {
                Place::Registers
            }),
        );
        assignment
            .registers
            .extend(register.map(|&register| in_register(types[0], register)));
    }

    fn assign_group(
        &self,
        convention: &CallingConvention,
        group: &[AbiValue],
        assignment: &mut Assignment,
    ) {
        let mut types = Types::new();
        let places = assignment.places.len();
        for value in group {
            self.register_types(value.ty, &mut types);
            assignment.places.push(Place::Registers);
        }
        let bank = class_of(types[0]).bank.index();
        let (available, used) = match (convention.float_arguments, types[0]) {
            (Some([singles, _]), Type::F32) => (singles, &mut assignment.used[2]),
            (Some([_, doubles]), Type::F64) => (doubles, &mut assignment.used[3]),
            _ => (convention.arguments[bank], &mut assignment.used[bank]),
        };
        if convention.aligns_register_pairs
            && types[0] == Type::I64
            && footprint(group[0].ty).1 == 16
        {
            *used = used.next_multiple_of(2);
        }
        let is_uniform = types.iter().all(|&ty| class_of(ty).bank.index() == bank);
        if let Some(registers) = available
            .get(*used..*used + types.len())
            .filter(|_| is_uniform)
        {
            *used += types.len();
            return assignment.registers.extend(
                types
                    .iter()
                    .zip(registers)
                    .map(|(&ty, &register)| in_register(ty, register)),
            );
        }
        if convention.stack_group_closes_bank {
            *used = available.len();
        }
        assignment.places.truncate(places);
        if is_wide_vector(types[0]) {
            assignment.put_wide_on_stack(&group[0])
        } else {
            assignment.put_on_stack(group)
        }
    }

    /// The registers for these results, or `None` if they are returned through memory.
    pub(super) fn assign_results(
        &self,
        convention: &CallingConvention,
        values: &[AbiValue],
    ) -> Option<SmallVec<[AbiValue; 4]>> {
        let mut types = Types::new();
        values
            .iter()
            .for_each(|value| self.register_types(value.ty, &mut types));
        let mut banks = convention.results.map(|registers| registers.iter());
        let mut extended = convention.extended_float_results.iter();
        let mut registers = SmallVec::new();
        for &ty in &types {
            let register = if ty == Type::F80 {
                extended.next()
            } else {
                banks[class_of(ty).bank.index()].next()
            };
            registers.push(in_register(ty, *register?));
        }
        Some(registers)
    }
}

/// The offset of each result that is returned through memory, with the end of the last after them.
pub fn result_offsets(values: &[AbiValue]) -> SmallVec<[u32; 8]> {
    let mut end = 0_u32;
    let mut offsets: SmallVec<[u32; 8]> = SmallVec::new();
    for (size, alignment) in values.iter().map(|value| footprint(value.ty)) {
        offsets.push(end.next_multiple_of(alignment));
        end = end.next_multiple_of(alignment) + size;
    }
    offsets.push(end);
    offsets
}
