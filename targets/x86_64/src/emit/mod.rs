//! Turns instructions into bytes and text. Both see the same expansions of pseudo-instructions.

mod braces;
pub mod encode;
mod expand;
pub mod fields;
pub mod padding;
mod print;
mod print_intel;
pub mod vex;

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::{Dialect, Encoder, Encoding, Namer, ObjectFormat, Reach};
use rcc_objwriter::{Architecture, UnwindRules, UnwindStep};

use self::encode::{encode, encode_with_evex};
use self::padding::write_padding;

use crate::X86;
use crate::instructions::{self, JCC, JMP, Scheme, TAILCALL, evex};
use crate::registers::{RSP, dwarf_number};

const RETURN_ADDRESS: u16 = 16;

pub static FORMAT: ObjectFormat = ObjectFormat {
    architecture: Architecture::X86_64,
    function_alignment_log2: 4,
    instruction_alignment_log2: 0,
    write_padding,
    unwind: UnwindRules {
        code_alignment: 1,
        data_alignment: -8,
        return_address: RETURN_ADDRESS,
        initial: &[
            UnwindStep::DefineFrame {
                register: dwarf_number(RSP),
                offset: 8,
            },
            UnwindStep::Saved {
                register: RETURN_ADDRESS,
                offset: -8,
            },
        ],
    },
    comment: "#",
    may_misalign_stack: true,
    has_large_sections: true,
    has_relaxing_assembler: true,
    has_veneers: false,
    runs_type_headers: true,
    thread_offset_bits: 32,
};

impl Encoder for X86 {
    fn object_format(&self) -> &'static ObjectFormat {
        &FORMAT
    }

    fn encode(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        encoding: &mut Encoding,
    ) {
        let row = instructions::row(opcode);
        if row.is_pseudo {
            self.encode_pseudo(opcode, operands, reach, encoding);
        } else if row.form.scheme != Scheme::Legacy && evex::is_needed(opcode, operands) {
            encode_with_evex(opcode, operands, encoding);
        } else {
            encode(row, operands, reach, encoding);
        }
    }

    fn print(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        dialect: Dialect,
        namer: &dyn Namer,
        text: &mut String,
    ) {
        if instructions::row(opcode).is_pseudo {
            return expand::expand(opcode, operands, self.features, &mut |opcode, operands| {
                self.print(self.form_of(opcode), operands, reach, dialect, namer, text)
            });
        }
        // Left to itself, an assembler may find a shorter form: it sees all functions, and parallel
        // encoding does not.
        let is_long_jump = reach == Reach::Long && matches!(opcode, JMP | JCC | TAILCALL);
        text.push_str(if is_long_jump { "\t{disp32} " } else { "\t" });
        text.push_str(braces::scheme_hint(opcode, operands));
        let print = if dialect == Dialect::Intel {
            print_intel::print
        } else {
            print::print
        };
        print(opcode, operands, namer, text);
    }

    fn undo_directive(&self, name: &str) -> &'static str {
        match name {
            ".arch" => "\t.arch\tdefault\n",
            ".code16" | ".code16gcc" | ".code32" => "\t.arch\tdefault\n\t.code64\n",
            _ => "",
        }
    }

    fn assembly_header(&self, dialect: Dialect) -> String {
        if dialect == Dialect::Intel {
            "\t.intel_syntax noprefix\n".into()
        } else {
            String::new()
        }
    }
}

impl X86 {
    #[inline(never)]
    fn encode_pseudo(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        encoding: &mut Encoding,
    ) {
        expand::expand(opcode, operands, self.features, &mut |opcode, operands| {
            self.encode(self.form_of(opcode), operands, reach, encoding)
        });
    }
}
