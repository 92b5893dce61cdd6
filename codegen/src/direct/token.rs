//! The parts of a recipe.
//!
//! Code seldom depends on the value of an offset or an immediate, only on whether an instruction can
//! hold it. A token then names a class of numbers by its *stand-in*: the largest member, and one
//! that is as awkward as any. What can hold that can hold the others. But code may also hold parts of
//! the number, which no patch would change. To find that out, the template is made again for a second
//! member of the class, the *understudy*, and must come out the same.

use rcc_ir::{AbiValue, Case, Flags, Location, Node, Opcode, Passing, SymbolId, Type};

use crate::SymbolAccess;

/// The stand-ins are far from each other, and from any number that a lowering has of its own.
const BYTE_NUMBER: i64 = 123;
const SHORT_NUMBER: i64 = 4093;
const LONG_NUMBER: i64 = 0x7fed_cba9;
const SHIFT: i64 = 29;
/// This counts in units of the size of the access.
const SHORT_OFFSET: i64 = 4001;
const LONG_OFFSET: i64 = 0x7654_3211;

/// No access with a stand-in for its offset is larger.
pub const LARGEST_ACCESS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// An operation, whose operands follow.
    Operator(Operator),
    /// A value in a register.
    Input(Type),
    Constant(Type, i64),
    /// Any positive integer up to this stand-in.
    Number(Type, i64),
    /// The address that follows, plus any offset of the class with this stand-in.
    Offset(i64),
    /// The start of any slot.
    Slot,
    /// The start of any symbol that is like this.
    Symbol {
        access: SymbolAccess,
        binds_eagerly: bool,
        alignment: u32,
    },
    /// A certain symbol, plus an offset.
    Address(SymbolId, i64),
    /// The name of the routine that the token before it refers to.
    Name(&'static str),
    /// Its callee follows, then its arguments, and then its results.
    Call {
        is_variadic: bool,
        is_untracked: bool,
        is_unmergeable: bool,
        /// Whether the caller moves its stack pointer, and so keeps no room for arguments.
        has_dynamic_stack: bool,
    },
    /// The start of the function. Its parameters follow, and then its results.
    Entry,
    /// The values that it returns follow, as arguments.
    Return,
    /// An input that is passed in this way.
    Argument(AbiValue),
    Result(AbiValue),
    /// Its selector follows, and then its cases.
    Switch {
        edge_count: u32,
        is_exhaustive: bool,
    },
    Case(Case),
}

/// A node without its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operator {
    pub opcode: Opcode,
    pub flags: Flags,
    pub detail: u16,
    pub ty: Type,
    /// The length of its list, or else its word of data.
    pub data: u32,
}

/// A token in a form that is quick to hash and to compare. Tokens with equal codes are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code(pub u64, pub u64);

/// A token, and what it stands for in the function at hand.
#[derive(Clone, Copy)]
pub struct Binding {
    pub code: Code,
    /// Which value, slot or symbol it is, or its number.
    pub meaning: u32,
    pub location: Location,
}

impl Operator {
    #[inline]
    pub fn of(node: &Node) -> Self {
        Self {
            opcode: node.opcode,
            flags: node.flags,
            detail: node.detail,
            ty: node.ty,
            data: 0,
        }
    }

    /// That of a load or a store of `ty`. More alignment than its size makes no difference.
    #[inline(always)]
    pub fn of_access(node: &Node, ty: Type) -> Self {
        let mut operator = Self::of(node);
        if let Some(bits) = ty.word_bits()
            && !node.is_atomic()
        {
            operator.detail = node
                .detail
                .min(bits.div_ceil(8).next_power_of_two().ilog2() as u16);
        }
        operator
    }
}

impl Token {
    /// The token for the class of a constant, if it has one.
    #[inline]
    pub fn for_number(ty: Type, number: i64) -> Option<Self> {
        let stand_in = match (ty, number) {
            (Type::I8, 1..=BYTE_NUMBER) => BYTE_NUMBER,
            (Type::I16 | Type::I32 | Type::I64, 1..=SHORT_NUMBER) => SHORT_NUMBER,
            (Type::I32 | Type::I64, 1..=LONG_NUMBER) => LONG_NUMBER,
            _ => return None,
        };
        Some(Self::Number(ty, stand_in))
    }

    /// The same for the amount of a shift.
    #[inline]
    pub fn for_shift(ty: Type, amount: i64) -> Option<Self> {
        matches!((ty, amount), (Type::I32 | Type::I64, 1..=SHIFT))
            .then_some(Self::Number(ty, SHIFT))
    }

    /// The same for the offset of an access to this many bytes.
    #[inline]
    pub fn for_offset(bytes: u32, offset: i64) -> Option<Self> {
        let unit = i64::from(bytes);
        let is_whole = offset & (unit - 1) == 0 && bytes.is_power_of_two();
        match offset {
            _ if bytes > LARGEST_ACCESS => None,
            0.. if is_whole && offset <= SHORT_OFFSET * unit => {
                Some(Self::Offset(SHORT_OFFSET * unit))
            }
            0..=LONG_OFFSET => Some(Self::Offset(LONG_OFFSET)),
            _ => None,
        }
    }

    /// The same token, with the understudy in place of any stand-in.
    pub fn with_understudy(self) -> Self {
        // It is as aligned as the stand-in, and differs from it in low and in high bits.
        let understudy = |stand_in: i64| {
            let zeros = stand_in.trailing_zeros();
            (((stand_in >> zeros) * 2 / 3) | 1) << zeros
        };
        match self {
            Self::Number(ty, stand_in) => Self::Number(ty, understudy(stand_in)),
            Self::Offset(stand_in) => Self::Offset(understudy(stand_in)),
            _ => self,
        }
    }

    /// Where the kind of token is known, little of this remains.
    #[inline(always)]
    pub fn code(self) -> Code {
        let code = |kind: u64, head: u32, data: u64| Code(kind << 32 | u64::from(head), data);
        let bits = |set: [bool; 3]| set.iter().fold(0, |bits, &it| bits << 1 | u32::from(it));
        match self {
            Self::Operator(Operator {
                opcode,
                flags,
                detail,
                ty,
                data,
            }) => {
                let head = opcode as u64 | u64::from(flags.bits()) << 8 | u64::from(detail) << 16;
                code(0, data, head | u64::from(ty.code()) << 32)
            }
            Self::Input(ty) => code(1, ty.code(), 0),
            Self::Constant(ty, bits) => code(2, ty.code(), bits as u64),
            Self::Number(ty, stand_in) => code(3, ty.code(), stand_in as u64),
            Self::Offset(stand_in) => code(4, 0, stand_in as u64),
            Self::Slot => code(5, 0, 0),
            Self::Symbol {
                access,
                binds_eagerly,
                alignment,
            } => code(
                6,
                alignment,
                (access as u64) << 1 | u64::from(binds_eagerly),
            ),
            Self::Address(symbol, offset) => code(7, symbol.0, offset as u64),
            Self::Name(name) => code(8, name.len() as u32, name.as_ptr().addr() as u64),
            Self::Call {
                is_variadic,
                is_untracked,
                is_unmergeable,
                has_dynamic_stack,
            } => code(
                9,
                bits([is_variadic, is_untracked, is_unmergeable]),
                has_dynamic_stack.into(),
            ),
            Self::Entry => code(10, 0, 0),
            Self::Return => code(11, 0, 0),
            Self::Argument(value) => abi_code(12, value),
            Self::Result(value) => abi_code(13, value),
            Self::Switch {
                edge_count,
                is_exhaustive,
            } => code(14, edge_count, is_exhaustive.into()),
            Self::Case(Case { value, edge }) => code(15, edge, value as u64),
        }
    }
}

#[inline(always)]
fn abi_code(kind: u64, value: AbiValue) -> Code {
    let AbiValue {
        ty,
        extension,
        passing,
        group,
        alignment,
    } = value;
    let (way, size) = match passing {
        Passing::Value => (0, 0),
        Passing::ResultAddress => (1, 0),
        Passing::StaticChain => (2, 0),
        Passing::Context => (3, 0),
        Passing::AsyncContext => (4, 0),
        Passing::Error => (5, 0),
        Passing::Copied(bytes) => (6, bytes),
        Passing::Register(number) => (7, number.into()),
    };
    let head = kind | way << 8 | (extension as u64) << 12 | u64::from(group) << 16;
    Code(
        head << 32 | u64::from(ty.code()),
        u64::from(size) << 32 | u64::from(alignment),
    )
}
