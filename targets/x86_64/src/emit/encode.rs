//! Turns a row and its operands into bytes, choosing the shortest form as GNU as does.

use rcc_assembler::ExtensionSet;
use rcc_codegen::machine::{MachineOpcode, Modifier, Operand};
use rcc_codegen::target::{CodeFixup, Encoding, Reach};
use rcc_objwriter::FixupKind;

use super::fields::{Fields, Rm, low_bits};
use super::vex::{self, Decorations};
use crate::instructions::{self, Bytes, Scheme, TAILCALL, evex, immediate};
use crate::registers::{FS, GS, RBP, RIP, is_segment};

const FS_PREFIX: u8 = 0x64;

// The mod field of a ModRM byte.
pub const NO_DISPLACEMENT: u8 = 0x00;
pub const SHORT_DISPLACEMENT: u8 = 0x40;
pub const LONG_DISPLACEMENT: u8 = 0x80;
const REGISTER_DIRECT: u8 = 0xc0;

// The numbers that stand for no register in ModRM and SIB bytes.
const HAS_SIB: u8 = 4;
const NO_INDEX: u8 = 4;
const NO_BASE: u8 = 5;

/// An instruction has at most 15 bytes, and `Writer::value` may write 8 beyond its end.
const ROOM: usize = 32;
/// Taking a length modulo this changes nothing, but shows that it lies within the room.
const LENGTH_LIMIT: usize = 16;

#[inline(always)]
pub fn encode(
    row: &instructions::Row,
    operands: &[Operand],
    reach: Reach,
    encoding: &mut Encoding,
) {
    let mut fields = Fields::gather(row, operands);
    let short = fields.shorten(&row.form, reach);
    write(row, &fields, short, Decorations::default(), encoding);
}

/// Encodes an instruction whose operands need EVEX, by its own row or by its twin.
#[inline(never)]
pub fn encode_with_evex(opcode: MachineOpcode, operands: &[Operand], encoding: &mut Encoding) {
    let long =
        evex::evex_row(opcode, ExtensionSet::ALL).expect("only such a row gets those operands");
    let fields = Fields::gather(instructions::row(opcode), operands);
    let decorations = Decorations::of(evex::decorations(opcode, operands));
    write(long, &fields, None, decorations, encoding);
}

/// Appends the bytes of an instruction. `short`, if given, takes the place of the row's opcode.
#[inline(always)]
pub fn write(
    row: &instructions::Row,
    fields: &Fields,
    short: Option<u8>,
    decorations: Decorations,
    encoding: &mut Encoding,
) {
    let form = &row.form;
    if let Rm::Memory(&[Operand::Register(segment @ (FS | GS), _), ..]) = fields.rm {
        encoding.bytes.push(FS_PREFIX + u8::from(segment == GS));
    }
    let mut opcode = short.map_or(form.opcode, Bytes::single);
    if form.scheme != Scheme::Legacy {
        vex::write_prefix(form, fields, decorations, &mut encoding.bytes);
        opcode = Bytes::single(*opcode.as_slice().last().expect("a row has an opcode"));
    }
    let mut out = Writer::new(encoding);
    if form.scheme == Scheme::Legacy {
        out.value(form.prefixes.word().into(), form.prefixes.count());
        out.value(fields.rex.into(), (fields.rex != 0).into());
    }
    let added = u32::from(fields.opcode_bits) << (8 * (opcode.count() - 1));
    out.value((opcode.word() + added).into(), opcode.count());
    match fields.rm {
        Rm::Absent => {}
        Rm::Register(register) => {
            out.byte(REGISTER_DIRECT | (fields.reg & 7) << 3 | low_bits(register))
        }
        Rm::Memory(memory) => encode_memory(
            memory,
            fields,
            vex::displacement_unit(form, fields.memory_bytes, decorations),
            &mut out,
        ),
    }
    out.value(fields.immediate.value, fields.immediate.bytes);
    match fields.label {
        Some(number) if fields.immediate.bytes != 0 => {
            out.await_immediate(number, fields.immediate.bytes)
        }
        Some(label) if short.is_some() => out.fixup(FixupKind::Relative8, label, -1, 1),
        Some(label) => out.fixup(long_branch_kind(row, label), label, -4, 4),
        None => {}
    }
    let end = out.end();
    encoding.bytes.truncate(end);
}

fn long_branch_kind(row: &instructions::Row, label: Operand) -> FixupKind {
    let is_tail_call = || std::ptr::eq(row, instructions::row(TAILCALL));
    match label {
        Operand::Block(_) => FixupKind::Relative32,
        Operand::Address {
            modifier: Modifier::Direct,
            ..
        } if is_tail_call() => FixupKind::X86Jump32,
        _ => FixupKind::X86Plt32,
    }
}

/// The fixup for an address that is relative to the next instruction.
fn relative_kind(modifier: Modifier, has_rex: bool) -> FixupKind {
    match modifier {
        Modifier::Got if has_rex => FixupKind::X86GotPcRelRelaxableRex,
        Modifier::Got => FixupKind::X86GotPcRelRelaxable,
        Modifier::GotThreadOffset => FixupKind::X86GotTpOffset,
        Modifier::ThreadDynamic => FixupKind::X86TlsGeneralDynamic,
        Modifier::ThreadBlock => FixupKind::X86_TLS_BLOCK,
        Modifier::Descriptor => FixupKind::X86_TLS_DESCRIPTOR,
        Modifier::GotDistance => FixupKind::X86_GOT_DISTANCE32,
        _ => FixupKind::Relative32,
    }
}

/// The fixup for an address that is a displacement beside registers, or an immediate.
fn number_kind(modifier: Modifier, bytes: u8) -> FixupKind {
    match modifier {
        Modifier::Absolute if bytes == 4 => FixupKind::X86Absolute32Signed,
        Modifier::Absolute => FixupKind::Absolute64,
        Modifier::BlockOffset => FixupKind::X86_BLOCK_OFFSET32,
        Modifier::GotOffset => FixupKind::X86_GOT_OFFSET64,
        Modifier::GotEntryOffset => FixupKind::X86_GOT_ENTRY64,
        Modifier::GotDistance => FixupKind::X86_GOT_DISTANCE64,
        _ => FixupKind::X86TpOffset32,
    }
}

/// Fills room that is made once for a whole instruction, so that no byte needs a check or a copy of
/// variable length.
struct Writer<'a> {
    room: &'a mut [u8; ROOM],
    start: usize,
    length: usize,
    fixups: &'a mut Vec<CodeFixup>,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn new(Encoding { bytes, fixups }: &'a mut Encoding) -> Self {
        let start = bytes.len();
        bytes.extend_from_slice(&[0; ROOM]);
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
        self.room[self.length % LENGTH_LIMIT] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn value(&mut self, value: i64, size: u8) {
        self.room[self.length % LENGTH_LIMIT..][..8].copy_from_slice(&value.to_le_bytes());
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

    /// Makes the last `bytes` stand for an address. A distance counts from the instruction's start.
    #[inline(always)]
    fn await_immediate(&mut self, target: Operand, bytes: u8) {
        let modifier = target
            .modifier()
            .expect("only an address stands for an immediate");
        self.length -= usize::from(bytes);
        let bias = if modifier == Modifier::GotDistance {
            self.length as i32
        } else {
            0
        };
        self.fixup(number_kind(modifier, bytes), target, bias, bytes);
    }

    /// Marks the whole instruction for the linker.
    #[inline(always)]
    fn mark(&mut self, kind: FixupKind, target: Operand) {
        self.fixups.push(CodeFixup {
            offset: self.start as u32,
            kind,
            target,
            bias: 0,
        });
    }
}

/// Writes the ModRM byte, any SIB byte, and the displacement. A short displacement counts in units
/// of `1 << unit_log2` bytes.
#[inline(always)]
fn encode_memory(memory: &instructions::Memory, fields: &Fields, unit_log2: u32, out: &mut Writer) {
    let base = memory[0].register().filter(|&base| !is_segment(base));
    let index = memory[1].register();
    let reg = (fields.reg & 7) << 3;
    let displacement = immediate(memory[3]);
    let modifier = memory[3].modifier();
    match (base, modifier) {
        (None, Some(modifier)) if modifier != Modifier::Absolute => {
            out.byte(reg | NO_BASE);
            let kind = relative_kind(modifier, fields.rex != 0);
            return out.fixup(kind, memory[3], -4 - i32::from(fields.immediate.bytes), 4);
        }
        (Some(base), Some(Modifier::DescriptorCall)) => {
            out.byte(reg | low_bits(base));
            return out.mark(FixupKind::X86_TLS_DESCRIPTOR_CALL, memory[3]);
        }
        (Some(RIP), _) => {
            out.byte(reg | NO_BASE);
            return out.value(displacement, 4);
        }
        _ => {}
    }
    let is_short = displacement.trailing_zeros() >= unit_log2
        && i8::try_from(displacement >> unit_log2).is_ok();
    let (mode, size) = match base {
        None => (NO_DISPLACEMENT, 4),
        Some(_) if modifier.is_some() || !is_short => (LONG_DISPLACEMENT, 4),
        // Without a displacement, the bits of `rbp` and `r13` would mean that there is no base.
        Some(base) if displacement != 0 || low_bits(base) == low_bits(RBP) => {
            (SHORT_DISPLACEMENT, 1)
        }
        Some(_) => (NO_DISPLACEMENT, 0),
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
    if let Some(modifier) = modifier {
        out.fixup(number_kind(modifier, 4), memory[3], 0, 4);
    } else if size == 1 {
        out.value(displacement >> unit_log2, size);
    } else {
        out.value(displacement, size);
    }
}
