//! The target's own directives.

use rcc_assembler::{Assembler, Cursor, InstructionFixup, Result, lossy};
use rcc_objwriter::FixupKind;

use super::Reader;
use crate::processor::{Choice, Processor};

impl Reader {
    pub(super) fn own_directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        operands: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        let processor = &mut self.processor;
        Some(match name {
            b".xword" | b".dword" => assembler.integers(operands, 8),
            b".inst" => raw_instructions(assembler, operands),
            b".arch" => processor.choose(Choice::Architecture, &lossy(operands.take_rest())),
            b".cpu" => processor.choose(Choice::Cpu, &lossy(operands.take_rest())),
            b".arch_extension" => {
                let text = lossy(operands.take_rest());
                text.split_terminator('+')
                    .try_for_each(|modifier| processor.modify(modifier.trim()))
            }
            b".llvm_target" => llvm_target(operands).map(|chosen| *processor = chosen),
            b".tlsdesccall" => mark(assembler, operands, FixupKind::Arm64TlsDescriptorCall),
            b".tlsdescldr" => mark(assembler, operands, FixupKind::Elf { code: 567, size: 4 }),
            b".tlsdescadd" => mark(assembler, operands, FixupKind::Elf { code: 568, size: 4 }),
            b".unreq" => assembler
                .name(operands)
                .map(|name| self.aliases.remove(assembler, name)),
            b".variant_pcs" => assembler.mark_variant_pcs(operands),
            _ => return None,
        })
    }
}

/// Reads `"CPU", "FEATURES"`. The compiler puts this directive before inline assembly, in text that
/// it assembles itself.
fn llvm_target(operands: &mut Cursor<'_>) -> Result<Processor> {
    let cpu = operands.string()?;
    operands.expect(b',')?;
    Ok(Processor::of_llvm(
        &lossy(&cpu),
        &lossy(&operands.string()?),
    ))
}

/// Puts a relocation on the next instruction.
fn mark<'a>(
    assembler: &mut Assembler<'a>,
    operands: &mut Cursor<'a>,
    kind: FixupKind,
) -> Result<()> {
    assembler.align_for_instruction();
    let value = assembler.expression(operands)?;
    assembler.emit_instruction(&[], &[InstructionFixup::new(0, kind, value)]);
    Ok(())
}

fn raw_instructions<'a>(assembler: &mut Assembler<'a>, operands: &mut Cursor<'a>) -> Result<()> {
    let encode = |word: i64| match word >> 32 {
        0 | -1 => Ok((word as u32).to_le_bytes().to_vec()),
        _ => Err(format!("{word:#x} does not fit an instruction")),
    };
    if operands.is_at_end() {
        return Ok(());
    }
    assembler.align_for_instruction();
    loop {
        let value = assembler.expression(operands)?;
        match value.constant() {
            Some(word) => assembler.emit_instruction(&encode(word)?, &[]),
            None => assembler.emit_deferred(4, value, encode),
        }
        if !operands.eat(b',') {
            return Ok(());
        }
    }
}
