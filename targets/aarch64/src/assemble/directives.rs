//! The target's own directives and options. Naming an architecture or a CPU restricts nothing:
//! every row is accepted.

use rcc_assembler::{Assembler, Cursor, InstructionFixup, Result, lossy};
use rcc_objwriter::FixupKind;

use super::words::Aliases;

const EXTENSIONS: &str = "aes bf16 bti compnum crc crypto cssc dotprod f32mm f64mm fcma flagm fp fp16 fp16fml hbc i8mm \
    jscvt lor ls64 lse memtag mops pan pauth predres profile ras rcpc rdm rdma rng sb sha2 sha3 simd sm4 sme ssbs sve \
    sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 tme";

pub fn option(option: &str) -> Result<bool> {
    match option.split_once('=').unwrap_or((option, "")) {
        ("-EL" | "-mverbose-error" | "-mno-verbose-error", "") | ("-mabi", "lp64") => Ok(true),
        ("-EB", "") => Err("big-endian AArch64 is not supported".into()),
        ("-mabi", name) => Err(format!("the ABI `{name}' is not supported; only lp64 is")),
        ("-march", name) => architecture(name).map(|()| true),
        ("-mcpu", name) => cpu(name).map(|()| true),
        _ => Ok(false),
    }
}

fn architecture(text: &str) -> Result<()> {
    let mut parts = text.split('+');
    match parts.next().unwrap_or_default().as_bytes() {
        b"all" | b"armv8-r" | b"armv8-a" | b"armv9-a" => parts.try_for_each(extension),
        [
            b'a',
            b'r',
            b'm',
            b'v',
            b'8' | b'9',
            b'.',
            b'1'..=b'9',
            b'-',
            b'a',
        ] => parts.try_for_each(extension),
        name => Err(format!("unknown architecture `{}'", lossy(name))),
    }
}

fn cpu(text: &str) -> Result<()> {
    if text.is_empty() {
        Err("missing CPU name".into())
    } else {
        text.split('+').skip(1).try_for_each(extension)
    }
}

fn extension(name: &str) -> Result<()> {
    let is_known = EXTENSIONS
        .split(' ')
        .any(|known| known == name.strip_prefix("no").unwrap_or(name));
    is_known
        .then_some(())
        .ok_or_else(|| format!("unknown architectural extension `{name}'"))
}

pub fn directive<'a>(
    aliases: &mut Aliases,
    assembler: &mut Assembler<'a>,
    name: &[u8],
    operands: &mut Cursor<'a>,
) -> Option<Result<()>> {
    Some(match name {
        b".xword" | b".dword" => assembler.integers(operands, 8),
        b".inst" => raw_instructions(assembler, operands),
        b".arch" => architecture(&lossy(operands.take_rest())),
        b".cpu" => cpu(&lossy(operands.take_rest())),
        b".arch_extension" => lossy(operands.take_rest())
            .split('+')
            .try_for_each(extension),
        b".tlsdesccall" => mark(assembler, operands, FixupKind::Arm64TlsDescriptorCall),
        b".tlsdescldr" => mark(assembler, operands, FixupKind::Elf { code: 567, size: 4 }),
        b".tlsdescadd" => mark(assembler, operands, FixupKind::Elf { code: 568, size: 4 }),
        b".unreq" => assembler
            .name(operands)
            .map(|name| aliases.remove(assembler, name)),
        b".variant_pcs" => assembler.mark_variant_pcs(operands),
        _ => return None,
    })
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
