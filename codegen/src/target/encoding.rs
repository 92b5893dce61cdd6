//! The part of a target that turns finished instructions into bytes and text.

use rcc_objwriter::{Architecture, FixupKind, UnwindRules};

use crate::machine::{MachineOpcode, Operand};

/// Which encoding of a `RELAXABLE` instruction is meant. Other instructions ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Short,
    Long,
}

/// The syntax of assembly text. A target that has only one ignores the choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// What GNU as reads unless it is told otherwise.
    #[default]
    Gnu,
    Intel,
}

/// A place in the code that awaits an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeFixup {
    /// A position in `Encoding::bytes`.
    pub offset: u32,
    pub kind: FixupKind,
    /// A `Block` or an `Address`.
    pub target: Operand,
    /// Added to the target's own addend.
    pub bias: i32,
}

/// Where encoders append.
#[derive(Debug, Default)]
pub struct Encoding {
    pub bytes: Vec<u8>,
    pub fixups: Vec<CodeFixup>,
}

/// Names things in assembly text.
pub trait Namer {
    /// Appends the label of a `Block`, or that of an `Address` without its modifier and addend.
    fn write_name(&self, target: Operand, text: &mut String);
}

/// Facts about a target's object files and assembly text.
#[derive(Debug)]
pub struct ObjectFormat {
    pub architecture: Architecture,
    pub function_alignment_log2: u8,
    /// The least alignment that code may have.
    pub instruction_alignment_log2: u8,
    /// Appends this many bytes of instructions that do nothing.
    pub write_padding: fn(&mut Vec<u8>, usize),
    pub unwind: UnwindRules,
    /// Whether the processor lets code run with a misaligned stack.
    pub may_misalign_stack: bool,
    /// Whether the code models put what may lie far from the code in sections of its own.
    pub has_large_sections: bool,
    /// Whether assemblers give a branch the form that its distance needs.
    pub has_relaxing_assembler: bool,
    /// Whether the linker extends the reach of calls as far as it must.
    pub has_veneers: bool,
    /// Whether the header with a function's type is code, which keeps the function aligned.
    pub runs_type_headers: bool,
    /// How many bits an instruction sequence has for the offset of a thread-local variable.
    pub thread_offset_bits: u8,
    /// Starts a comment in assembly text.
    pub comment: &'static str,
}

/// These methods see only the target's own opcodes, with physical registers and no `Slot` operands.
pub trait Encoder {
    fn object_format(&self) -> &'static ObjectFormat;

    /// A `RELAXABLE` instruction yields exactly one fixup; its short form serves if the distance
    /// fits that fixup.
    fn encode(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        encoding: &mut Encoding,
    );

    /// Appends whole lines, each with a leading tab.
    fn print(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        dialect: Dialect,
        namer: &dyn Namer,
        text: &mut String,
    );

    /// Directives that must open a file for the assembler to accept this feature set, as whole
    /// lines.
    fn assembly_header(&self, _dialect: Dialect) -> String {
        String::new()
    }

    /// Whole lines to put before and after inline assembly, so that the assembler takes what these
    /// features allow. If that assembler is rcc's own, it also takes nothing else.
    fn statement_scope(&self, _is_for_rcc: bool) -> [String; 2] {
        Default::default()
    }

    /// Whole lines that undo what a directive in inline assembly may have done to the code after it.
    fn undo_directive(&self, _name: &str) -> &'static str {
        ""
    }
}

/// One operand of an instruction row, as assembly text has it. The target defines the `Kind`s.
#[derive(Clone, Copy, Debug)]
pub struct RowField<Kind> {
    pub kind: Kind,
    /// Where in the encoding it goes; the target gives these numbers their meaning.
    pub place: u8,
    /// The position of its first machine operand.
    pub position: u8,
    /// The row that has memory in place of this register.
    pub memory_form: Option<MachineOpcode>,
}

/// What the encoder and the printer know of one form of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct InstructionRow<Kind: 'static, Form> {
    pub mnemonic: &'static str,
    pub fields: &'static [RowField<Kind>],
    pub form: Form,
    /// Whether it is a sequence of instructions, which the target writes out itself.
    pub is_pseudo: bool,
    /// The number of the set of extensions that assembly text must have enabled to use it.
    pub requirement: u8,
}
