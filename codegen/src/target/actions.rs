//! The tables that tell the legalizer what a target can do.

use rcc_ir::{Condition, Extension, Opcode, Type};

use super::{
    FIRST_SCALABLE_COLUMN, FIRST_WIDE_COLUMN, Features, REGISTER_TYPES, VECTOR_BITS, type_column,
};

/// What to do with an operation on a legal type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Patterns select it.
    Legal,
    /// Do it in this type: a wider integer, or a type of the same size.
    Promote(Type),
    /// Rewrite it as other operations; a vector operation without a better way is done lane by
    /// lane.
    Expand,
    /// Do it on each half of a wide vector.
    Halve,
    /// Call the runtime routine.
    LibCall,
    /// Do a compare or a select with a predicate in place of its vector of masks.
    ByPredicate,
    /// Ask the target.
    Custom,
}

/// The features that a row needs, and the action that it gives some operations on some types.
pub type ActionRow<'a> = (Features, Action, &'a [Opcode], &'a [Type]);

/// The features of a row that always holds.
pub const ALWAYS: Features = 0;

const COLUMNS: usize = REGISTER_TYPES.len();
const NARROW_COLUMNS: u64 = (1 << FIRST_WIDE_COLUMN) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SoftPassing {
    AsIntegers,
    /// Arguments of type `f32` and `f64` go on the stack. Nothing else can be passed or returned.
    OnStack,
    /// The ABI has them in registers which the function cannot use.
    Refused,
}

/// An operation is looked up by its result type, with these exceptions: compares, overflow tests,
/// stores, `Reduce`, `LaneMask` and `ExtractLane` go by their first operand, and conversions
/// between integers and floats by the float.
#[derive(Clone, Debug)]
pub struct Actions {
    operations: [[Action; COLUMNS]; Opcode::ALL.len()],
    /// For each type, a bit for each predicate that patterns select.
    conditions: [u64; COLUMNS],
    /// For each type, the narrower sizes in bytes that a load can zero-extend from, and sign-extend
    /// from.
    extending_loads: [[u8; 2]; COLUMNS],
    truncating_stores: [u8; COLUMNS],
    /// A bit for the column of each legal type.
    legal: u64,
    /// How floats are passed if they are not legal.
    pub soft_passing: SoftPassing,
    /// Whether vector registers may serve for work that the program has not asked them for.
    pub may_add_vectors: bool,
    /// Whether a load or a store must be aligned to its size.
    pub needs_alignment: bool,
    /// The width of the widest vector register.
    vector_bits: u32,
    /// A bit for the column of each vector that can be compared into a predicate and selected by
    /// one, and for the column of each such predicate.
    predicated: u64,
    /// Whether patterns make this float without loading it. The bits are those of a `Constant`.
    pub is_float_immediate: fn(Type, i64) -> bool,
    /// The most stores into which `memcpy`, `memmove` or `memset` is unrolled.
    pub inline_stores: u32,
    /// The bytes of the widest store that smaller ones are merged into.
    pub widest_merged_store: u32,
    /// Whether 64-bit division is so slow that it pays to test whether 32 bits will do.
    pub bypasses_division: bool,
    /// Whether one instruction can shift and mask.
    pub extracts_fields: bool,
    /// Whether extended 16-bit lanes are best multiplied as they are, for the low and the high
    /// halves.
    pub multiplies_in_halves: bool,
    /// Whether an addition or a multiplication can extend the lanes of its operands.
    pub has_widening_arithmetic: bool,
    /// Whether one instruction can permute the bytes of each 128 bits, and one can blend them.
    pub permutes_bytes: bool,
    /// Whether one instruction can choose between floats by the flags.
    pub moves_floats_by_flags: bool,
    pub strided_accesses: &'static [StridedAccess],
    pub addressing: Addressing,
}

/// The intrinsics that load and store an array of structures with at most four fields, each in a
/// vector of its own.
#[derive(Clone, Copy, Debug)]
pub struct StridedAccess {
    pub stride: u32,
    pub load: &'static str,
    pub store: &'static str,
}

/// What the address of a load or store can hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Addressing {
    /// The largest constant that is usually free beside a base.
    pub offset_limit: u64,
    /// The same, beside both a base and an index.
    pub indexed_offset_limit: u64,
    /// Any access can shift its index this far.
    pub shift_limit: u32,
    /// Whether an index can also be scaled by the size of the access.
    pub scales_by_size: bool,
    /// The largest step that an access can give its base on the way.
    pub free_step_limit: u64,
}

impl Addressing {
    pub fn takes_index(&self, bytes: u32, shift: u32, has_offset: bool) -> bool {
        (shift <= self.shift_limit || self.scales_by_size && bytes.trailing_zeros() == shift)
            && (!has_offset || self.indexed_offset_limit > 0)
    }
}

#[rustfmt::skip]
const LEGAL_FOR_ALL: &[Opcode] = {
    use Opcode::*;
    &[Load, Store, Bitcast, Native, Fence, Prefetch, StackSave, StackRestore, Trap, DebugTrap]
};

#[rustfmt::skip]
const LEGAL_FOR_INTEGERS: &[Opcode] = {
    use Opcode::*;
    &[
        Add, Sub, Mul, UDiv, SDiv, And, Or, Xor, Shl, LShr, AShr, ICmp, Select,
        CarryOut, CompareWithBorrow, Trunc, ZExt, SExt, SExtInPlace,
        FrameAddress, ReturnAddress, ThreadPointer, ThreadLocalAddress,
    ]
};

#[rustfmt::skip]
const FLOAT_ROUTINES: &[Opcode] = {
    use Opcode::*;
    &[
        FAdd, FSub, FMul, FDiv, FRem, Fma, Sqrt, MinNum, MaxNum, Math, PowI, FCmp,
        Floor, Ceil, FTrunc, Rint, NearbyInt, Round, RoundEven,
        FpExt, FpTrunc, FpToSi, FpToUi, FpToSiRounded, SiToFp, UiToFp,
    ]
};

impl Default for Actions {
    /// What every target does: the basics are legal, float arithmetic calls the runtime, and the
    /// rest is expanded.
    fn default() -> Self {
        let mut actions = Self {
            operations: [[Action::Expand; COLUMNS]; Opcode::ALL.len()],
            conditions: [u64::MAX; COLUMNS],
            extending_loads: [[0; 2]; COLUMNS],
            truncating_stores: [0; COLUMNS],
            legal: NARROW_COLUMNS & !Self::mask_of(&[Type::F80]),
            soft_passing: SoftPassing::AsIntegers,
            may_add_vectors: true,
            needs_alignment: false,
            vector_bits: VECTOR_BITS,
            predicated: 0,
            is_float_immediate: |_, bits| bits == 0,
            inline_stores: 8,
            widest_merged_store: 8,
            bypasses_division: false,
            extracts_fields: false,
            multiplies_in_halves: false,
            has_widening_arithmetic: false,
            permutes_bytes: true,
            moves_floats_by_flags: true,
            strided_accesses: &[],
            addressing: Addressing::default(),
        };
        actions.set(Action::Legal, LEGAL_FOR_ALL, &REGISTER_TYPES);
        actions.set(Action::Legal, LEGAL_FOR_INTEGERS, Self::INTEGERS);
        actions.set(
            Action::Legal,
            &[Opcode::UMulHigh, Opcode::SMulHigh],
            &[Type::I64],
        );
        let floats = [Type::F32, Type::F64, Type::F80, Type::F128];
        actions.set(Action::LibCall, FLOAT_ROUTINES, &floats);
        actions
    }
}

impl Actions {
    /// The widths from which every target's `SExtInPlace` extends.
    pub const SIGN_EXTENSIONS: [u32; 3] = [8, 16, 32];
    pub const INTEGERS: &[Type] = &[Type::I32, Type::I64];
    pub const FLOATS: &[Type] = &[Type::F32, Type::F64];
    pub const INTEGER_VECTORS: &[Type] = &[Type::V16I8, Type::V8I16, Type::V4I32, Type::V2I64];
    pub const FLOAT_VECTORS: &[Type] = &[Type::V4F32, Type::V2F64];

    fn columns(types: &[Type]) -> impl Iterator<Item = usize> {
        types
            .iter()
            .map(|&ty| type_column(ty).expect("actions are set for register types"))
    }

    fn mask_of(types: &[Type]) -> u64 {
        Self::columns(types).fold(0, |mask, column| mask | 1 << column)
    }

    /// Makes `f80` legal.
    pub fn add_extended_float(&mut self) {
        self.legal |= Self::mask_of(&[Type::F80]);
    }

    /// Makes the scalable vectors and predicates legal that fill a register.
    pub fn add_scalable_vectors(&mut self) {
        self.legal |= Self::mask_of(&REGISTER_TYPES[FIRST_SCALABLE_COLUMN..]);
        self.set(Action::Legal, &[Opcode::VScale], &[Type::I64]);
    }

    #[inline]
    pub fn has_scalable_vectors(&self) -> bool {
        self.legal >> FIRST_SCALABLE_COLUMN != 0
    }

    /// Takes away the vector registers, and with them every type that lives there.
    pub fn remove_vectors(&mut self, soft_passing: SoftPassing) {
        self.legal &= Self::mask_of(&[Type::VOID, Type::I32, Type::I64, Type::F80]);
        for column in (0..COLUMNS).filter(|column| self.legal >> column & 1 == 0) {
            self.operations
                .iter_mut()
                .for_each(|actions| actions[column] = Action::Expand);
        }
        self.soft_passing = soft_passing;
        self.strided_accesses = &[];
        self.forbid_added_vectors();
    }

    pub fn forbid_added_vectors(&mut self) {
        self.may_add_vectors = false;
        self.widest_merged_store = self.widest_merged_store.min(Type::I64.bytes());
    }

    /// Whether there are registers for floats and vectors.
    #[inline]
    pub fn has_vectors(&self) -> bool {
        self.is_legal(Type::F64)
    }

    /// Applies the rows whose features are enabled. A later row overrides an earlier one.
    pub fn set_rows(&mut self, enabled: Features, rows: &[ActionRow]) {
        for &(needed, action, opcodes, types) in rows {
            if needed & !enabled == 0 {
                self.set(action, opcodes, types);
            }
        }
    }

    fn set(&mut self, action: Action, opcodes: &[Opcode], types: &[Type]) {
        for column in Self::columns(types) {
            opcodes
                .iter()
                .for_each(|&opcode| self.operations[opcode as usize][column] = action);
        }
    }

    /// Makes the vectors of `bits` legal, which is twice the width so far. What the target does for
    /// a half is done for each half.
    pub fn widen_vectors_to(&mut self, bits: u32) {
        assert_eq!(bits, 2 * self.vector_bits);
        self.vector_bits = bits;
        for (wide, ty) in REGISTER_TYPES
            .into_iter()
            .enumerate()
            .filter(|(_, ty)| ty.bits() == bits && ty.is_vector())
        {
            let narrow = type_column(ty.vector(ty.lanes() / 2))
                .expect("half of a wide vector fills a register");
            self.legal |= 1 << wide;
            self.conditions[wide] = self.conditions[narrow];
            for actions in &mut self.operations {
                if actions[wide] == Action::Expand && actions[narrow] != Action::Expand {
                    actions[wide] = Action::Halve;
                }
            }
        }
    }

    /// Has what these wide vectors can do of arithmetic done by halves instead.
    pub fn halve_operations(&mut self, types: &[Type]) {
        for column in Self::columns(types) {
            for (actions, opcode) in self.operations.iter_mut().zip(Opcode::ALL) {
                if actions[column] != Action::Expand && !LEGAL_FOR_ALL.contains(opcode) {
                    actions[column] = Action::Halve;
                }
            }
        }
    }

    /// Lets predicates govern the lanes of these vectors.
    pub fn add_predicates(&mut self, types: &[Type]) {
        let predicates: Vec<_> = types.iter().map(|ty| ty.with_element(Type::I1)).collect();
        for column in Self::columns(types).chain(Self::columns(&predicates)) {
            self.predicated |= 1 << column;
        }
    }

    /// Whether predicates can govern the lanes of the legal vector `ty`.
    #[inline]
    pub fn has_predicates(&self, ty: Type) -> bool {
        self.predicated != 0
            && type_column(ty).is_some_and(|column| self.predicated >> column & 1 != 0)
    }

    /// Whether `ty` has no compare that gives a vector of masks.
    pub fn needs_predicates(&self, ty: Type) -> bool {
        self.operation(Opcode::Select, ty) == Action::ByPredicate
    }

    /// Whether `ty` is a vector of `i1` that a predicate register can hold.
    #[inline]
    pub fn holds_predicate(&self, ty: Type) -> bool {
        self.has_predicates(ty) && ty.element() == Type::I1
    }

    /// The width of the widest vector register.
    #[inline]
    pub fn vector_bits(&self) -> u32 {
        self.vector_bits
    }

    /// Makes these the only legal predicates; others are reached by swapping, inverting or
    /// combining them.
    pub fn set_conditions(&mut self, conditions: &[Condition], types: &[Type]) {
        let bits = conditions
            .iter()
            .fold(0, |bits, condition| bits | 1 << condition.0);
        Self::columns(types).for_each(|column| self.conditions[column] = bits);
    }

    /// Allows zero-extending loads and truncating stores of these sizes, and sign-extending loads
    /// for integers.
    pub fn set_narrow_accesses(&mut self, sizes: &[u8], types: &[Type]) {
        let bits = sizes.iter().fold(0, |bits, size| bits | size);
        for column in Self::columns(types) {
            let is_signed = Self::INTEGERS.contains(&REGISTER_TYPES[column]);
            self.extending_loads[column] = [bits, if is_signed { bits } else { 0 }];
            self.truncating_stores[column] = bits;
        }
    }

    #[inline]
    pub fn operation(&self, opcode: Opcode, ty: Type) -> Action {
        type_column(ty).map_or(Action::Expand, |column| {
            self.operations[opcode as usize][column]
        })
    }

    /// Whether the target does the operation itself, with no generic expansion or call.
    pub fn has(&self, opcode: Opcode, ty: Type) -> bool {
        matches!(
            self.operation(opcode, ty),
            Action::Legal | Action::Custom | Action::ByPredicate
        )
    }

    #[inline]
    pub fn has_condition(&self, condition: Condition, ty: Type) -> bool {
        type_column(ty).is_some_and(|column| self.conditions[column] >> condition.0 & 1 != 0)
    }

    pub fn has_extending_load(&self, ty: Type, bytes: u32, extension: Extension) -> bool {
        let sizes = type_column(ty).map_or(0, |column| {
            self.extending_loads[column][usize::from(extension == Extension::Sign)]
        });
        bytes.is_power_of_two() && u32::from(sizes) & bytes != 0
    }

    pub fn has_truncating_store(&self, ty: Type, bytes: u32) -> bool {
        bytes.is_power_of_two()
            && type_column(ty)
                .is_some_and(|column| u32::from(self.truncating_stores[column]) & bytes != 0)
    }

    #[inline]
    pub fn is_legal(&self, ty: Type) -> bool {
        type_column(ty).is_some_and(|column| self.legal >> column & 1 != 0)
    }

    /// Whether `ty` is legal and no wide vector.
    #[inline]
    pub fn is_narrow_and_legal(&self, ty: Type) -> bool {
        type_column(ty).is_some_and(|column| (self.legal & NARROW_COLUMNS) >> column & 1 != 0)
    }
}
