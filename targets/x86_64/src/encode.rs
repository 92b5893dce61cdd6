//! Turns a row and its operands into bytes, choosing the shortest form as GNU as does.

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand};
use rcc_codegen::target::{CodeFixup, Encoder, Encoding, Namer, ObjectFormat, Reach};
use rcc_objwriter::{Architecture, FixupKind, UnwindRules, UnwindStep};

use crate::features::INTEL_SYNTAX;
use crate::instructions::{self, JCC, JMP, Scheme, TAILCALL};
use crate::padding::write_padding;
use crate::pieces::{Pieces, Target, immediate, low_bits};
use crate::registers::{FS, RBP, RSP, dwarf_number};
use crate::vex::{self, Decorations};
use crate::{X86, print, print_intel, pseudo};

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
    protections_property: 0xc000_0002,
    may_misalign_stack: true,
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
        } else if let Some(pieces) = Pieces::of_plain_access(row, operands) {
            write(row, &pieces, None, Decorations::default(), encoding);
        } else {
            encode(row, operands, reach, Decorations::default(), encoding);
        }
    }

    fn print(
        &self,
        opcode: MachineOpcode,
        operands: &[Operand],
        reach: Reach,
        namer: &dyn Namer,
        text: &mut String,
    ) {
        if instructions::row(opcode).is_pseudo {
            return pseudo::expand(opcode, operands, &mut |opcode, operands| {
                self.print(self.form_of(opcode), operands, reach, namer, text)
            });
        }
        // Left to itself, an assembler may find a shorter form: it sees all functions, and parallel
        // encoding does not.
        let is_long_jump = reach == Reach::Long && matches!(opcode, JMP | JCC | TAILCALL);
        text.push_str(if is_long_jump { "\t{disp32} " } else { "\t" });
        let print = if self.features & INTEL_SYNTAX != 0 {
            print_intel::print
        } else {
            print::print
        };
        print(opcode, operands, namer, text);
    }

    fn assembly_header(&self) -> String {
        if self.features & INTEL_SYNTAX != 0 {
            "\t.intel_syntax noprefix\n".into()
        } else {
            String::new()
        }
    }

    fn is_reserved_word(&self, name: &[u8]) -> bool {
        self.features & INTEL_SYNTAX != 0
            && crate::assemble::is_intel_keyword(&name.to_ascii_lowercase())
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
        pseudo::expand(opcode, operands, &mut |opcode, operands| {
            self.encode(self.form_of(opcode), operands, reach, encoding)
        });
    }
}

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
fn write(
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
