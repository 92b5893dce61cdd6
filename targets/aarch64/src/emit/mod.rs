//! Turns instructions into bytes and text. Both see the same expansions of pseudo-instructions.

mod constants;
pub mod encode;
pub mod expand;
mod print;
pub mod relocations;
mod scalable;

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::{Dialect, Encoder, Encoding, Namer, ObjectFormat, Reach};
use rcc_objwriter::{Architecture, UnwindRules, UnwindStep};

use crate::AArch64;
use crate::features::{BASES, EXTENSIONS};
use crate::processor::gnu_directives;

const NOP: u32 = 0xd503_201f;

pub static FORMAT: ObjectFormat = ObjectFormat {
    architecture: Architecture::AArch64,
    function_alignment_log2: 2,
    instruction_alignment_log2: 2,
    write_padding: |bytes, count| bytes.extend(NOP.to_le_bytes().into_iter().cycle().take(count)),
    unwind: UnwindRules {
        code_alignment: 4,
        data_alignment: -8,
        return_address: 30,
        initial: &[UnwindStep::DefineFrame {
            register: 31,
            offset: 0,
        }],
    },
    comment: "//",
    may_misalign_stack: false,
    has_large_sections: false,
    has_relaxing_assembler: false,
    has_veneers: true,
    runs_type_headers: false,
    thread_offset_bits: 24,
};

impl Encoder for AArch64 {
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
        expand::expand(opcode, operands, reach, |opcode, operands| {
            encode::encode(opcode, operands, encoding)
        });
    }

    fn print(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        _: Dialect,
        namer: &dyn Namer,
        text: &mut String,
    ) {
        expand::expand(opcode, operands, reach, |opcode, operands| {
            print::print(opcode, operands, namer, text).expect("a string takes any text");
        });
    }

    fn assembly_header(&self, _: Dialect) -> String {
        let base = BASES.iter().rfind(|(bits, _)| self.features & bits != 0);
        let base = base.map(|(_, name)| format!("\t.arch\t{name}\n"));
        let enabled = EXTENSIONS
            .iter()
            .filter(|(bit, _)| self.features & bit != 0);
        let extensions = enabled.map(|(_, name)| format!("\t.arch_extension\t{name}\n"));
        base.into_iter().chain(extensions).collect()
    }

    fn statement_scope(&self, is_for_rcc: bool) -> [String; 2] {
        if !is_for_rcc {
            return [gnu_directives(&self.cpu, &self.feature_list), String::new()];
        }
        let directive = |cpu: &str, features: &str| {
            let [cpu, features] = [cpu, features].map(|text| text.as_bytes().escape_ascii());
            format!("\t.llvm_target\t\"{cpu}\", \"{features}\"\n")
        };
        [
            directive(&self.cpu, &self.feature_list),
            directive("", "+all"),
        ]
    }
}
