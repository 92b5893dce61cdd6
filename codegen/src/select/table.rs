//! The matcher table that `rcc-tables` generates from a target's pattern files.

pub use rcc_ir::{
    Node, VendorBehaviour, VendorForm, VendorIntrinsics, VendorRole, VendorSignature,
};
use rcc_ir::{Opcode, Type, Value};

use super::Selector;
use crate::machine::{Class, MachineOpcode, Operand, Register};
pub use crate::target::IntoValues;
use crate::target::{REGISTER_TYPES, type_column};
pub use crate::target::{VendorLowering, VendorTable};
pub use rcc_ir::Builder;

/// The values that a match has reached: the root is capture 0, and operand `k` of capture `c` is
/// capture `3c + 1 + k`.
pub type Captures = [Value; 40];

/// How many temporaries a rule may name.
pub const MAX_TEMPORARIES: usize = 4;

/// Stands in place of a step when no rule is left to try.
pub const NO_MATCH: u16 = u16::MAX;

/// A set of opcodes in one word. It lets a few others pass too.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeFilter(u64);

impl OpcodeFilter {
    pub const EMPTY: Self = Self(0);

    pub const fn with(self, opcode: Opcode) -> Self {
        Self(self.0 | 1_u64.wrapping_shl(opcode as u32))
    }

    #[inline]
    pub fn passes(self, opcode: Opcode) -> bool {
        self.0.wrapping_shr(opcode as u32) & 1 != 0
    }
}

/// An exact set of opcodes.
pub struct OpcodeSet([bool; Opcode::ALL.len()]);

impl OpcodeSet {
    pub const fn of(mut opcodes: &[Opcode]) -> Self {
        let mut members = [false; Opcode::ALL.len()];
        while let [opcode, rest @ ..] = opcodes {
            members[*opcode as usize] = true;
            opcodes = rest;
        }
        Self(members)
    }

    #[inline]
    pub fn contains(&self, opcode: Opcode) -> bool {
        self.0[opcode as usize]
    }
}

/// A question about a match. Each `u8` is a position among the captures.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// The capture may be one of the nodes that the next steps ask for.
    Among(u8, OpcodeFilter),
    /// The capture has this opcode and can be absorbed by its user; its operands are captured.
    Node(u8, Opcode),
    /// The capture has this opcode, and is worth repeating even if it has other uses.
    SharedNode(u8, Opcode),
    Type(u8, Type),
    Constant(u8, i32),
    Same(u8, u8),
    /// The position of the feature's bit.
    Feature(u8),
    /// A position in `Patterns::guards`.
    Guard(u16),
    /// A position in `Patterns::rules`.
    Accept(u16),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub check: Check,
    /// Where to go on if the check fails.
    pub otherwise: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The root's register.
    Root,
    /// A new register, which is pushed.
    Stack,
    /// The registers of the root's several results, one for each definition.
    Results,
    Nowhere,
}

/// A step in emitting a rule. Actions work on a stack of operands.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Pushes the register of a capture.
    Register(u8),
    /// Pushes the value of a captured constant.
    Immediate(u8),
    Literal(i64),
    Physical(Register),
    Temporary(u8),
    /// Emits the flag rule for a captured boolean, and pushes the condition under which it is true.
    Flags(u8),
    /// A position in `Patterns::functions`.
    Run(u16),
    /// Pops the inputs and emits an instruction.
    Emit {
        opcode: MachineOpcode,
        inputs: u8,
        class: Class,
        destination: Destination,
    },
    /// Pops into a temporary.
    Save(u8),
    CopyTo(Register),
    CopyToRoot,
    /// Pops into one of the root's several results.
    CopyToResult(u8),
}

/// A range of `Patterns::actions`.
#[derive(Debug)]
pub struct Rule {
    pub start: u32,
    pub end: u32,
    /// Where its pattern stands: a position in `Patterns::files`, and a line.
    pub file: u16,
    pub line: u16,
}

/// The first step for each opcode and type.
pub struct Entries {
    steps: [[u16; REGISTER_TYPES.len()]; Opcode::ALL.len()],
    /// For rules whose root is any node.
    pub fallback: u16,
}

impl Entries {
    pub const fn new(mut groups: &[(Option<Opcode>, Type, u16)]) -> Self {
        let mut entries = Self {
            steps: [[NO_MATCH; REGISTER_TYPES.len()]; Opcode::ALL.len()],
            fallback: NO_MATCH,
        };
        while let [(opcode, ty, step), rest @ ..] = groups {
            let column = type_column(*ty).expect("patterns are written for register types");
            match opcode {
                Some(opcode) => entries.steps[*opcode as usize][column] = *step,
                None => entries.fallback = *step,
            }
            groups = rest;
        }
        entries
    }

    #[inline]
    pub fn first_step(&self, opcode: Opcode, ty: Type) -> u16 {
        type_column(ty).map_or(NO_MATCH, |column| self.steps[opcode as usize][column])
    }
}

/// Where the address of a callee lies.
#[derive(Clone, Copy)]
pub enum Callee {
    At(Value),
    /// In the GOT entry of this symbol or runtime address.
    InGot(Value),
}

/// Gives the call that reads its callee from memory, and the parts of its memory operand.
pub type CallThroughMemory = fn(&mut Selector, Callee) -> (MachineOpcode, [Operand; 4]);

/// Gives the form of an instruction that reads this value, its last register operand, from memory,
/// and the parts of that memory operand.
pub type ReadFromMemory =
    fn(&mut Selector, MachineOpcode, Value) -> Option<(MachineOpcode, [Operand; 4])>;

pub struct Patterns {
    /// Rules that compute a value or have an effect.
    pub values: Entries,
    /// Rules that put a boolean in the flags. They are entered under the type `VOID`.
    pub flags: Entries,
    pub steps: &'static [Step],
    pub guards: &'static [fn(&Selector, &Captures) -> bool],
    pub functions: &'static [fn(&mut Selector, &Captures)],
    pub rules: &'static [Rule],
    pub actions: &'static [Action],
    pub files: &'static [&'static str],
    pub vendor: &'static VendorTable,
    pub call_through_memory: Option<CallThroughMemory>,
    pub read_from_memory: ReadFromMemory,
    /// The operations whose 32-bit patterns all end in an instruction that clears the upper half of
    /// the register, so that extending the result with zeros is free. A pattern may make an
    /// exception only if `Selector::is_upper_half_unused`.
    pub clears_upper_half: OpcodeSet,
}

/// The operations with an integer result for which the usual processor has an instruction.
pub const BASIC_INTEGER_OPERATIONS: OpcodeSet = {
    use Opcode::*;
    OpcodeSet::of(&[
        Add,
        Sub,
        Mul,
        And,
        Or,
        Xor,
        Shl,
        LShr,
        AShr,
        Load,
        ICmp,
        FCmp,
        Select,
        SExtInPlace,
        ExtractLane,
        LaneMask,
        ByteSwap,
        RotateLeft,
        RotateRight,
        Abs,
        UAddOverflows,
        SAddOverflows,
        USubOverflows,
        SSubOverflows,
        UMulOverflows,
        SMulOverflows,
        CarryOut,
        CompareWithBorrow,
        PopCount,
        LeadingZeros,
        TrailingZeros,
        FunnelLeft,
        FunnelRight,
    ])
};

impl Patterns {
    #[inline]
    pub(super) fn actions_of(&self, rule: &Rule) -> &'static [Action] {
        &self.actions[rule.start as usize..rule.end as usize]
    }
}
