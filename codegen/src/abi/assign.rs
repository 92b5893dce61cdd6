//! Decides which register or stack position each argument and result takes.

use rcc_ir::{AbiValue, Passing, Type};
use smallvec::SmallVec;

use crate::machine::{Bank, Register};
use crate::target::{
    Actions, CallingConvention, STACK_ALIGNMENT, SoftPassing, VECTOR_BITS, class_of,
    default_mask_type, is_wide_vector,
};

/// Every argument on the stack takes a multiple of this.
pub const STACK_WORD: u32 = 8;

/// Positions in `CallingConvention::arguments` and `Assignment::used`.
pub const INTEGERS: usize = Bank::INTEGER.index();
pub const VECTORS: usize = Bank::VECTOR.index();
const SINGLES: usize = 2;
const DOUBLES: usize = 3;
const PREDICATES: usize = 4;

pub type Results = SmallVec<[AbiValue; 4]>;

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
    /// How many of each list of argument registers are taken or passed over.
    pub used: [usize; 5],
    /// The positions of the scalable vectors for which no registers were left. Their addresses take
    /// their places.
    pub by_address: Vec<usize>,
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
    let alignment = ty.bytes().next_power_of_two().min(VECTOR_BITS / 8);
    (ty.bytes().next_multiple_of(alignment), alignment)
}

/// On the stack as in registers, a mask has whole lanes.
pub fn type_on_stack(ty: Type) -> Type {
    match ty.is_vector() && ty.element() == Type::I1 && !ty.is_scalable() {
        true => default_mask_type(ty),
        false => ty,
    }
}

pub fn is_copied(value: &AbiValue) -> bool {
    matches!(value.passing, Passing::Copied(_))
}

/// Whether arguments of this type go on the stack, although there are registers left.
pub fn is_stacked(actions: &Actions, ty: Type) -> bool {
    ty == Type::F80
        || actions.soft_passing == SoftPassing::OnStack && matches!(ty, Type::F32 | Type::F64)
}

pub fn swift_register(convention: &CallingConvention, passing: Passing) -> Option<Register> {
    convention.swift?.of(passing)
}

/// Whether the caller copies the value to its own frame, and passes the address.
#[inline]
pub fn is_indirect(convention: &CallingConvention, value: &AbiValue) -> bool {
    convention.is_positional && (is_copied(value) || value.ty.is_vector() || value.ty.bits() > 64)
}

impl Assignment {
    pub fn new(
        actions: &Actions,
        convention: &CallingConvention,
        mut values: &[AbiValue],
        is_variadic: bool,
    ) -> Self {
        let mut assignment = Self::default();
        while let [first, others @ ..] = values {
            if assignment.add_word(convention, first) {
                values = others;
                continue;
            }
            let length = if convention.groups_arrays {
                first.group.max(1)
            } else {
                1
            };
            let group;
            (group, values) = values.split_at(length.into());
            assignment.add_group(actions, convention, group, is_variadic);
        }
        if convention.is_positional {
            let positions = assignment.used[INTEGERS].max(convention.arguments[INTEGERS].len());
            assignment.stack_bytes = STACK_WORD * positions as u32;
        }
        if let Some(remainder) = convention.popped_remainder {
            let rounded = (assignment.stack_bytes + remainder).next_multiple_of(STACK_ALIGNMENT);
            assignment.stack_bytes = rounded - remainder;
        }
        assignment
    }

    /// The position of each value that goes on the stack, with its offset there.
    pub fn on_stack(&self) -> impl Iterator<Item = (usize, u32)> {
        let places = self.places.iter().enumerate();
        places.filter_map(|(position, place)| match *place {
            Place::Stack(offset) => Some((position, offset)),
            Place::Registers => None,
        })
    }

    /// The usual case, which needs none of the other rules: a plain integer or pointer, and a
    /// register for it. Returns whether this is that case.
    #[inline]
    fn add_word(&mut self, convention: &CallingConvention, value: &AbiValue) -> bool {
        let is_word = matches!(value.ty, Type::I32 | Type::I64)
            && value.passing == Passing::Value
            && value.group == 1;
        if is_word
            && !convention.is_positional
            && let Some(&register) = convention.arguments[INTEGERS].get(self.used[INTEGERS])
        {
            self.used[INTEGERS] += 1;
            self.put_in_register(value.ty, register);
            return true;
        }
        false
    }

    fn add_group(
        &mut self,
        actions: &Actions,
        convention: &CallingConvention,
        group: &[AbiValue],
        is_variadic: bool,
    ) {
        let first = &group[0];
        match first.passing {
            Passing::ResultAddress if let Some(register) = convention.result_address => {
                self.put_in_register(first.ty, register)
            }
            Passing::StaticChain => self.put_in_register(first.ty, convention.static_chain),
            passing if let Some(register) = swift_register(convention, passing) => {
                self.put_in_register(first.ty, register)
            }
            _ if first.ty.is_scalable() => group
                .iter()
                .for_each(|it| self.put_scalable(actions, convention, it.ty)),
            _ if convention.is_positional => self.put_in_position(actions, convention, first),
            _ if is_copied(first) || is_stacked(actions, first.ty) => self.put_on_stack(group),
            _ if is_variadic && actions.is_held_wide(first.ty) => {
                self.put_wide_on_stack(actions, first)
            }
            _ => self.put_in_bank(actions, convention, group),
        }
    }

    #[inline]
    fn put_in_register(&mut self, ty: Type, register: Register) {
        self.places.push(Place::Registers);
        self.registers.push(in_register(ty, register));
    }

    fn put_in_position(
        &mut self,
        actions: &Actions,
        convention: &CallingConvention,
        value: &AbiValue,
    ) {
        let ty = if is_indirect(convention, value) {
            Type::POINTER
        } else {
            actions.all_register_types([value.ty])[0]
        };
        let position = self.used[INTEGERS];
        self.used.fill(position + 1);
        match convention.arguments[class_of(ty).bank.index()].get(position) {
            Some(&register) => self.put_in_register(ty, register),
            None => self.places.push(Place::Stack(STACK_WORD * position as u32)),
        }
    }

    /// Gives the whole group registers of one bank, or else puts it on the stack.
    fn put_in_bank(
        &mut self,
        actions: &Actions,
        convention: &CallingConvention,
        group: &[AbiValue],
    ) {
        let types = actions.all_register_types(group.iter().map(|value| value.ty));
        let bank = class_of(types[0]).bank;
        let (available, list) = match (convention.float_arguments, types[0]) {
            (Some([singles, _]), Type::F32) => (singles, SINGLES),
            (Some([_, doubles]), Type::F64) => (doubles, DOUBLES),
            _ => (convention.arguments[bank.index()], bank.index()),
        };
        let used = &mut self.used[list];
        let is_pair = types[0] == Type::I64 && footprint(group[0].ty).1 == Type::I128.bytes();
        if is_pair && convention.aligns_register_pairs {
            *used = used.next_multiple_of(2);
        }
        if types.iter().all(|&ty| class_of(ty).bank == bank)
            && let Some(registers) = available.get(*used..*used + types.len())
        {
            *used += types.len();
            self.places.extend(group.iter().map(|_| Place::Registers));
            let pairs = types.iter().zip(registers);
            self.registers
                .extend(pairs.map(|(&ty, &register)| in_register(ty, register)));
            return;
        }
        if convention.stack_group_closes_bank {
            *used = available.len();
        }
        if is_wide_vector(types[0]) {
            self.put_wide_on_stack(actions, &group[0])
        } else {
            self.put_on_stack(group)
        }
    }

    fn put_scalable(&mut self, actions: &Actions, convention: &CallingConvention, ty: Type) {
        let types = actions.all_register_types([ty]);
        let (available, used) = match ty.element() {
            Type::I1 => (convention.predicate_arguments, &mut self.used[PREDICATES]),
            _ => (convention.arguments[VECTORS], &mut self.used[VECTORS]),
        };
        let Some(registers) = available.get(*used..*used + types.len()) else {
            self.by_address.push(self.places.len());
            return self.put_in_bank(actions, convention, &[AbiValue::plain(Type::POINTER)]);
        };
        *used += types.len();
        self.places.push(Place::Registers);
        self.registers.extend(
            types
                .iter()
                .zip(registers)
                .map(|(&ty, &register)| in_register(ty, register)),
        );
    }

    /// A wide vector is aligned as its register is. If the function is variadic, all of them go
    /// on the stack.
    fn put_wide_on_stack(&mut self, actions: &Actions, vector: &AbiValue) {
        let register = actions.all_register_types([vector.ty])[0];
        self.put_on_stack(&[AbiValue {
            alignment: vector.alignment.max(register.bytes()),
            ..*vector
        }]);
    }

    fn put_on_stack(&mut self, group: &[AbiValue]) {
        let extent = |value: &AbiValue| match value.passing {
            Passing::Copied(bytes) => (bytes, 1),
            _ => footprint(type_on_stack(value.ty)),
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

/// The registers for these results, or `None` if they are returned through memory.
pub fn result_registers(
    actions: &Actions,
    convention: &CallingConvention,
    values: &[AbiValue],
) -> Option<Results> {
    let mut banks = convention.results.map(|registers| registers.iter());
    let mut extended = convention.extended_float_results.iter();
    let mut predicates = convention.predicate_arguments.iter();
    let mut registers = Results::new();
    for &ty in &actions.all_register_types(values.iter().map(|value| value.ty)) {
        let register = if ty == Type::F80 {
            *extended.next()?
        } else if ty.is_scalable() && ty.element() == Type::I1 {
            *predicates.next()?
        } else {
            *banks[class_of(ty).bank.index()].next()?
        };
        registers.push(in_register(ty, register));
    }
    Some(registers)
}

/// The offset of each result that is returned through memory, with the end of the last after them.
pub fn result_offsets(values: &[AbiValue]) -> SmallVec<[u32; 8]> {
    let mut end = 0_u32;
    let mut offsets = SmallVec::new();
    for (size, alignment) in values.iter().map(|value| footprint(value.ty)) {
        let start = end.next_multiple_of(alignment);
        offsets.push(start);
        end = start + size;
    }
    offsets.push(end);
    offsets
}
