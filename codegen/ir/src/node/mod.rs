//! Instructions. Each defines at most one value and is named by it.
//!
//! A node packs its operands and data into three words. This file makes nodes, and `views.rs` reads
//! them by what they mean; nothing else knows the packing.

mod views;

use crate::{Access, Condition, Opcode, Shape, Span, Type, index_type};

index_type! {
    /// A node, and the value that it defines.
    pub Value
}

bitflags::bitflags! {
    /// Facts about a node. Integer, float and memory operations read the same bits differently.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        const NO_UNSIGNED_WRAP = 1;
        const NO_SIGNED_WRAP = 2;
        const EXACT = 4;
        const DISJOINT = 8;
        const NON_NEGATIVE = 16;
        const ZERO_IS_POISON = 32;
        /// On a legal unsigned compare: no operand has more bits than a narrow load among them.
        const AS_NARROW_AS_LOADS = 64;
        /// On a select or branch: a branch predictor would do badly.
        const UNPREDICTABLE = 128;

        const NO_NANS = 1;
        const NO_INFINITIES = 2;
        const NO_SIGNED_ZEROS = 4;
        const ALLOW_RECIPROCAL = 8;
        const ALLOW_CONTRACTION = 16;
        const ALLOW_APPROXIMATION = 32;
        const ALLOW_REASSOCIATION = 64;

        const VOLATILE = 1;
        const INVARIANT = 2;
        const SINGLE_THREAD = 4;

        /// On a trap: it must keep an address of its own.
        const UNMERGEABLE = 8;
        /// On an access, a fence or a call: its address goes to `Annotations::instruction_lists`.
        const LISTED = 16;

        // Only the optimiser sees the rest.
        /// On a sum: it points into the object of its first operand.
        const WITHIN_OBJECT = 32;
        /// On a load or a store: it has scopes among its [`crate::AccessTags`].
        const SCOPED = 32;
        /// On a parameter: `noalias`, `readonly`, and the type `ptr`.
        const UNALIASED = 1;
        const READ_ONLY = 2;
        const POINTER = 4;
        /// On a parameter or a load: `nonnull` and `noundef`.
        const NON_ZERO = 64;
        const DEFINED = 128;
    }
}

/// How a narrow value fills a wider place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    /// The upper bits, if there are any, may be anything.
    #[default]
    Any,
    Zero,
    Sign,
}

impl Extension {
    /// The extension that keeps the value of a signed or of an unsigned number.
    #[inline]
    pub fn of_signedness(is_signed: bool) -> Self {
        if is_signed { Self::Sign } else { Self::Zero }
    }

    /// The right shift that fills the upper bits in this way.
    #[inline]
    pub fn shift_right(self) -> Opcode {
        match self {
            Self::Sign => Opcode::AShr,
            Self::Any | Self::Zero => Opcode::LShr,
        }
    }

    /// The operation that gives the upper half of the product of factors extended in this way.
    #[inline]
    pub fn multiply_high(self) -> Opcode {
        match self {
            Self::Sign => Opcode::SMulHigh,
            Self::Any | Self::Zero => Opcode::UMulHigh,
        }
    }
}

/// Which of the governed lanes a `TestLanes` asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneTest {
    Any,
    First,
    Last,
}

/// Which way a `Select` nearly always goes, by its profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchBias {
    Unknown,
    ToTrue,
    ToFalse,
}

impl BranchBias {
    /// A select is biased if it goes one way this many times as often as the other.
    pub const ODDS: u32 = 100;

    pub fn from_weights(weights: &[u32]) -> Self {
        match *weights {
            [holds, fails] if holds / Self::ODDS > fails => Self::ToTrue,
            [holds, fails] if fails / Self::ODDS > holds => Self::ToFalse,
            _ => Self::Unknown,
        }
    }
}

/// One instruction. Its [`Opcode`] says what `detail` and the words mean. Unused words are zero, so
/// nodes that mean the same are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub opcode: Opcode,
    pub flags: Flags,
    pub detail: u16,
    /// The type of the result.
    pub ty: Type,
    words: [Value; 3],
}

const _: () = assert!(size_of::<Node>() == 20);

impl Node {
    /// What is left in the place of a node that has been deleted or moved.
    pub const VACANT: Self = Self {
        opcode: Opcode::Undefined,
        flags: Flags::empty(),
        detail: 0,
        ty: Type::VOID,
        words: [Value(0); 3],
    };

    #[inline]
    pub fn new<const COUNT: usize>(opcode: Opcode, ty: Type, operands: [Value; COUNT]) -> Self {
        let mut words = [Value(0); 3];
        words[..COUNT].copy_from_slice(&operands);
        Self {
            opcode,
            flags: Flags::empty(),
            detail: 0,
            ty,
            words,
        }
    }

    /// A node whose operands, limbs or lanes lie in a pool of the function.
    #[inline]
    pub fn spanning(opcode: Opcode, ty: Type, span: Span) -> Self {
        Self::new(opcode, ty, []).with_span(span)
    }

    /// A `Constant`. An integer is first wrapped to the width of `ty`.
    #[inline]
    pub fn constant(ty: Type, bits: i64) -> Self {
        let unused = if ty.is_integer() {
            64 - ty.element_bits()
        } else {
            0
        };
        Self::new(Opcode::Constant, ty, []).with_immediate(bits << unused >> unused)
    }

    /// A floating address: `offset` bytes into the symbol, routine or slot numbered `index`.
    #[inline]
    pub fn address(opcode: Opcode, index: u32, offset: i64) -> Self {
        Self::new(opcode, Type::POINTER, [])
            .with_immediate(offset)
            .with_data(index)
    }

    #[inline]
    pub fn load(ty: Type, address: Value, access: Access) -> Self {
        Self::new(Opcode::Load, ty, [address]).with_access(access)
    }

    #[inline]
    pub fn store(value: Value, address: Value, access: Access) -> Self {
        Self::new(Opcode::Store, Type::VOID, [value, address]).with_access(access)
    }

    /// An `ICmp` or an `FCmp`, as the condition demands.
    #[inline]
    pub fn compare(condition: Condition, ty: Type, operands: [Value; 2]) -> Self {
        let opcode = if condition.is_float() {
            Opcode::FCmp
        } else {
            Opcode::ICmp
        };
        Self::new(opcode, ty, operands).with_condition(condition)
    }

    #[inline]
    pub fn compare_with_borrow(condition: Condition, operands: [Value; 3]) -> Self {
        Self::new(Opcode::CompareWithBorrow, Type::I32, operands).with_condition(condition)
    }

    /// The carry out of an `Add`, or the borrow out of a `Sub`, that takes one in.
    #[inline]
    pub fn carry_out(operation: Opcode, operands: [Value; 3]) -> Self {
        match operation {
            Opcode::Add => Self::new(Opcode::CarryOut, Type::I32, operands),
            _ => Self::compare_with_borrow(Condition::ULT, operands),
        }
    }

    /// Folds the lanes of `vector` with `operation`.
    #[inline]
    pub fn reduce(operation: Opcode, ty: Type, vector: Value) -> Self {
        Self::new(Opcode::Reduce, ty, [vector]).with_detail(operation as u16)
    }

    /// `vscale` times `factor`.
    #[inline]
    pub fn vscale(factor: i32) -> Self {
        Self::new(Opcode::VScale, Type::I64, []).with_data(factor as u32)
    }

    /// The result at `position` of a call, inline assembly or an intrinsic.
    #[inline]
    pub fn result(ty: Type, producer: Value, position: u32) -> Self {
        Self::new(Opcode::Result, ty, [producer]).with_data(position)
    }

    /// A `Switch` or a `TableJump`.
    #[inline]
    pub fn switch(opcode: Opcode, selector: Value, cases: Span) -> Self {
        let words = [selector, Value(cases.start), Value(cases.end)];
        Self::new(opcode, Type::VOID, words)
    }

    /// A `Parts` node for a value that lives in the one value `holder`.
    #[inline]
    pub fn held_in(ty: Type, holder: Value) -> Self {
        Self::new(Opcode::Parts, ty, []).with_data(holder.0)
    }

    #[inline]
    pub fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    #[inline]
    pub fn with_opcode(self, opcode: Opcode) -> Self {
        Self { opcode, ..self }
    }

    #[inline]
    pub fn with_operand(mut self, position: usize, operand: Value) -> Self {
        self.set_operand(position, operand);
        self
    }

    #[inline]
    pub fn set_operand(&mut self, position: usize, operand: Value) {
        debug_assert!(position < self.fixed_operands().len(), "{self:?}");
        self.words[position] = operand;
    }

    /// The operands that lie in the node itself. A node with a list has none there.
    #[inline]
    pub fn fixed_operands_mut(&mut self) -> &mut [Value] {
        match self.opcode.shape() {
            Shape::Fixed(count) => &mut self.words[..count.into()],
            Shape::Floating | Shape::List => &mut [],
        }
    }

    /// Replaces the address of a load, a store or an atomic operation.
    #[inline]
    pub fn with_pointer(self, pointer: Value) -> Self {
        self.with_operand(self.pointer_position(), pointer)
    }

    #[inline]
    pub fn with_span(mut self, span: Span) -> Self {
        self.words[0] = Value(span.start);
        self.words[1] = Value(span.end);
        self
    }

    #[inline]
    pub fn with_immediate(mut self, immediate: i64) -> Self {
        self.words[0] = Value(immediate as u32);
        self.words[1] = Value((immediate >> 32) as u32);
        self
    }

    #[inline]
    pub fn with_data(mut self, data: u32) -> Self {
        self.words[2] = Value(data);
        self
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub fn with_detail(self, detail: u16) -> Self {
        Self { detail, ..self }
    }

    #[inline]
    pub fn with_condition(self, condition: Condition) -> Self {
        self.with_detail(condition.0.into())
    }

    #[inline]
    pub fn with_access(self, access: Access) -> Self {
        self.with_detail(access.pack())
    }

    /// A quick hash of all but the flags. Its upper bits are the well-mixed ones.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        const MULTIPLIERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xc2b2_ae3d_27d4_eb4f];
        let [first, second, third] = self.words.map(|word| u64::from(word.0));
        let operands = first | second << 32;
        let kind =
            self.opcode as u64 ^ u64::from(self.detail) << 8 ^ u64::from(self.ty.code()) << 16;
        let rest = kind ^ third << 40;
        u64::wrapping_add(
            operands.wrapping_mul(MULTIPLIERS[0]),
            rest.wrapping_mul(MULTIPLIERS[1]),
        )
    }
}
