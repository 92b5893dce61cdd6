//! Turns a row and its operands into bytes, choosing the shortest form as GNU as does.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::target::{CodeFixup, Encoding, Reach};
use rcc_objwriter::FixupKind;

use super::fields::{Pieces, Target, low_bits};
use super::vex::{self, Decorations};
use crate::instructions::{self, Scheme, TAILCALL, immediate};
use crate::registers::{FS, RBP};

/// What the assembler needs to know of the form that was chosen.
pub struct Chosen {
    pub immediate_bytes: u8,
    pub has_rex: bool,
}

#[inline(never)]
pub fn encode(
    row: &instructions::Row,
    operands: &[Operand],
    reach: Reach,
    decorations: Decorations,
    encoding: &mut Encoding,
) -> Chosen {
    let mut pieces = Pieces::gather(row, operands);
    let short = pieces.shorten(&row.form, reach);
    write(row, &pieces, short, decorations, encoding);
    Chosen {
        immediate_bytes: pieces.immediate.1,
        has_rex: pieces.rex != 0 && row.form.scheme == Scheme::Legacy,
    }
}

/// `short` takes the place of the row's opcode.
#[inline(always)]
pub fn write(
    row: &instructions::Row,
    pieces: &Pieces,
    short: Option<u8>,
    decorations: Decorations,
    encoding: &mut Encoding,
) {
    let form = &row.form;
    if matches!(
        pieces.target,
        Target::Memory([Operand::Register(FS, _), ..])
    ) {
        encoding.bytes.push(0x64);
    }
    let (last, escapes) = short
        .as_ref()
        .map_or(form.opcode.as_slice(), std::slice::from_ref)
        .split_last()
        .expect("a row has an opcode");
    if form.scheme != Scheme::Legacy {
        vex::write_prefix(form, pieces, decorations, &mut encoding.bytes);
    }
    let mut out = Writer::new(encoding);
    if form.scheme == Scheme::Legacy {
        form.prefixes
            .as_slice()
            .iter()
            .for_each(|&prefix| out.byte(prefix));
        out.value(pieces.rex.into(), (pieces.rex != 0).into());
        escapes.iter().for_each(|&escape| out.byte(escape));
    }
    out.byte(last + pieces.opcode_bits);
    match pieces.target {
        Target::Absent => {}
        Target::Register(register) => out.byte(0xc0 | (pieces.reg & 7) << 3 | low_bits(register)),
        Target::Memory(memory) => encode_memory(
            memory,
            pieces,
            vex::displacement_unit(form, pieces.memory_bytes, decorations),
            &mut out,
        ),
    }
    out.value(pieces.immediate.0, pieces.immediate.1);
    match pieces.label {
        Some(label) if short.is_some() => out.fixup(FixupKind::Relative8, label, -1, 1),
        Some(label @ Operand::Block(_)) => out.fixup(FixupKind::Relative32, label, -4, 4),
        Some(
            label @ Operand::Address {
                modifier: Modifier::Direct,
                ..
            },
        ) if std::ptr::eq(row, instructions::row(TAILCALL)) => {
            out.fixup(FixupKind::X86Jump32, label, -4, 4);
        }
        Some(label) => out.fixup(FixupKind::X86Plt32, label, -4, 4),
        None => {}
    }
    let end = out.end();
    encoding.bytes.truncate(end);
}

/// Fills room that is made once for a whole instruction, so that no byte needs a check or a copy of
/// variable length.
struct Writer<'a> {
    room: &'a mut [u8; 32],
    start: usize,
    length: usize,
    fixups: &'a mut Vec<CodeFixup>,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn new(Encoding { bytes, fixups }: &'a mut Encoding) -> Self {
        let start = bytes.len();
        bytes.extend_from_slice(&[0; 32]);
        Self {
            room: bytes.last_chunk_mut().expect("it was just added"),
            start,
            length: 0,
            fixups,
        }
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.start + self.length
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.room[self.length] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn value(&mut self, value: i64, size: u8) {
        self.room[self.length..][..8].copy_from_slice(&value.to_le_bytes());
        self.length += usize::from(size);
    }

    #[inline(always)]
    fn fixup(&mut self, kind: FixupKind, target: Operand, bias: i32, size: u8) {
        self.fixups.push(CodeFixup {
            offset: self.end() as u32,
            kind,
            target,
            bias,
        });
        self.value(0, size);
    }
}

#[inline(always)]
fn encode_memory(memory: &[Operand], pieces: &Pieces, unit_log2: u32, out: &mut Writer) {
    const HAS_SIB: u8 = 4;
    const NO_INDEX: u8 = 4;
    const NO_BASE: u8 = 5;
    let base = memory[0].register().filter(|&base| base != FS);
    let index = memory[1].register();
    let reg = (pieces.reg & 7) << 3;
    let displacement = immediate(memory[3]);
    let is_symbolic = matches!(memory[3], Operand::Address { .. });
    if let (None, Operand::Address { modifier, .. }) = (base, memory[3]) {
        out.byte(reg | NO_BASE);
        let kind = match modifier {
            Modifier::Got if pieces.rex != 0 => FixupKind::X86GotPcRelRelaxableRex,
            Modifier::Got => FixupKind::X86GotPcRelRelaxable,
            Modifier::GotThreadOffset => FixupKind::X86GotTpOffset,
            Modifier::ThreadDynamic => FixupKind::X86TlsGeneralDynamic,
            _ => FixupKind::Relative32,
        };
        return out.fixup(kind, memory[3], -4 - i32::from(pieces.immediate.1), 4);
    }
    let is_short = displacement.trailing_zeros() >= unit_log2
        && i8::try_from(displacement >> unit_log2).is_ok();
    let (mode, size) = match base {
        None => (0x00, 4),
        Some(_) if is_symbolic || !is_short => (0x80, 4),
        Some(base) if displacement != 0 || low_bits(base) == low_bits(RBP) => (0x40, 1),
        Some(_) => (0x00, 0),
    };
    match base.map(low_bits) {
        Some(base) if index.is_none() && base != HAS_SIB => out.byte(mode | reg | base),
        base => {
            let scale = immediate(memory[2]).trailing_zeros() as u8;
            let sib = scale << 6 | index.map_or(NO_INDEX, low_bits) << 3 | base.unwrap_or(NO_BASE);
            out.byte(mode | reg | HAS_SIB);
            out.byte(sib);
        }
    }
    if is_symbolic {
        out.fixup(FixupKind::X86TpOffset32, memory[3], 0, 4);
    } else {
        out.value(
            if size == 1 {
                displacement >> unit_log2
            } else {
                displacement
            },
            size,
        );
    }
}
