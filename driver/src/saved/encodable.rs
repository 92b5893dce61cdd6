//! Checks that saved machine code can be encoded.
//!
//! Encoders trust their operands. The verifier has seen that each fits its field, but only the
//! assembler knows which registers and features go together. So code that may have been edited is
//! passed through the assembler first.

use std::fmt::Write;

use rcc_assembler::{LlvmTarget, Options};
use rcc_codegen::machine::{MachineFunction, MachineOpcode, Operand};
use rcc_codegen::machine_text::print_instruction;
use rcc_codegen::target::{Dialect, Namer, Reach};
use rcc_codegen::{Context, Definition, Error};

use crate::targets;

struct Placeholders;

impl Namer for Placeholders {
    fn write_name(&self, target: Operand, text: &mut String) {
        text.push_str(if matches!(target, Operand::Block(_)) {
            "."
        } else {
            "elsewhere"
        });
    }
}

pub(super) fn check_encodable(
    function: &MachineFunction,
    context: &Context,
    target: &Definition,
) -> Result<(), Error> {
    let code = function
        .layout
        .iter()
        .flat_map(|&block| function.code(block));
    let code: Vec<_> = code
        .filter(|instruction| instruction.opcode.0 >= MachineOpcode::FIRST_OF_TARGET)
        .collect();
    let mut text = context.target.assembly_header(Dialect::Gnu);
    for (position, &&instruction) in code.iter().enumerate() {
        let _ = writeln!(text, "# 1 \"{position}\"");
        context.target.print(
            instruction.opcode,
            function.operands(instruction),
            Reach::Long,
            Dialect::Gnu,
            &Placeholders,
            &mut text,
        );
    }
    let mut syntax = targets::syntax(target).map_err(Error)?;
    let options = Options {
        llvm_target: Some(LlvmTarget::unrestricted()),
        ..Options::default()
    };
    let assembled = rcc_assembler::assemble(&[("", text.as_bytes())], &mut *syntax, &options);
    let Some(fault) = assembled
        .messages
        .into_iter()
        .find(|message| message.is_error)
    else {
        return Ok(());
    };
    let culprit = fault
        .file
        .parse()
        .ok()
        .and_then(|position: usize| code.get(position));
    let culprit = culprit.map_or("code".into(), |&&it| {
        format!("`{}`", print_instruction(function, it, context))
    });
    Err(Error(format!(
        "{culprit} cannot be encoded: {}",
        fault.text
    )))
}
