//! The `.cfi_` directives.

use gimli::constants as dw;
use rcc_objwriter::leb128::push_unsigned;
use rcc_objwriter::{FixupKind, FrameOptions, Pointer, UnwindStep};

use crate::sections::Place;
use crate::source::Origin;
use crate::symbols::{State, SymbolIndex};
use crate::{Assembler, Cursor, Result, Syntax, lossy};

/// `DW_EH_PE_omit`, the encoding of a pointer that is absent.
const OMITTED: i64 = 0xff;
/// The bits of a pointer's encoding that give its size and sign.
const FORMAT_MASK: u8 = 0x0f;
const DW_OP_GNU_ENCODED_ADDR: u8 = 0xf1;

/// What lies at some point of a frame's encoded steps.
#[derive(Clone, Copy)]
pub enum Mark {
    Label(SymbolIndex),
    /// The bytes before this point hold the address of the symbol.
    Address(FixupKind, SymbolIndex),
}

pub struct Frame {
    pub start: Place,
    pub end: Option<Place>,
    pub origin: Origin,
    pub steps: Vec<(Place, UnwindStep)>,
    /// Each mark, with the number of steps before it.
    pub marks: Vec<(usize, Mark)>,
    pub options: FrameOptions,
    /// The personality routine and the language's data, each with its encoding.
    pub pointers: [Option<(u8, SymbolIndex)>; 2],
    /// The offset of the canonical frame address, and the offsets that `.cfi_remember_state` has
    /// saved.
    offset: i64,
    remembered: Vec<i64>,
}

impl Frame {
    fn add_step(&mut self, place: Place, step: UnwindStep) -> Result<()> {
        match step {
            UnwindStep::FrameOffset(offset) | UnwindStep::DefineFrame { offset, .. } => {
                self.offset = offset
            }
            UnwindStep::RememberState => self.remembered.push(self.offset),
            UnwindStep::RestoreState => {
                self.offset = self
                    .remembered
                    .pop()
                    .ok_or("CFI state restore without previous remember")?
            }
            _ => {}
        }
        self.steps.push((place, step));
        Ok(())
    }
}

#[derive(Default)]
pub struct Frames {
    pub all: Vec<Frame>,
    /// The frames that are open, innermost last. Each is in a different section.
    open: Vec<usize>,
    pub omits_runtime_table: bool,
    pub wants_debug_table: bool,
    pub wants_stack_trace_table: bool,
}

impl<'a> Assembler<'a> {
    /// `name` is what follows `.cfi_`.
    pub(super) fn frame_directive(
        &mut self,
        syntax: &dyn Syntax,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        Some(match name {
            b"startproc" => self.open_frame(cursor.eat_word("simple")),
            b"sections" => {
                self.frames.omits_runtime_table = true;
                self.each_operand(cursor, |this, cursor| {
                    match cursor.word() {
                        b".eh_frame" => this.frames.omits_runtime_table = false,
                        b".debug_frame" => this.frames.wants_debug_table = true,
                        b".sframe" => this.frames.wants_stack_trace_table = true,
                        other => {
                            return Err(format!(
                                "`{}' is not supported in `.cfi_sections'",
                                lossy(other)
                            ));
                        }
                    }
                    Ok(())
                })
            }
            _ => self
                .open_frame_here()
                .ok_or_else(|| "CFI instruction used without previous .cfi_startproc".into())
                .and_then(|position| self.continue_frame(syntax, position, name, cursor)),
        })
    }

    /// The position in `Frames::open` of the frame in the current section.
    fn open_frame_here(&self) -> Option<usize> {
        let section_of = |place: Place| self.sections.chunks[place.chunk as usize].section;
        self.frames.open.iter().rposition(|&frame| {
            section_of(self.frames.all[frame].start) == section_of(self.sections.place())
        })
    }

    fn open_frame(&mut self, starts_empty: bool) -> Result<()> {
        if self.open_frame_here().is_some() {
            return Err("previous CFI entry not closed (missing .cfi_endproc)".into());
        }
        let initial = self
            .dialect
            .unwind
            .initial
            .iter()
            .find_map(|step| match step {
                UnwindStep::DefineFrame { offset, .. } if !starts_empty => Some(*offset),
                _ => None,
            });
        self.frames.open.push(self.frames.all.len());
        self.frames.all.push(Frame {
            start: self.sections.place(),
            end: None,
            origin: self.source.origin(),
            steps: Vec::new(),
            marks: Vec::new(),
            options: FrameOptions {
                starts_empty,
                ..FrameOptions::default()
            },
            pointers: [None; 2],
            offset: initial.unwrap_or(0),
            remembered: Vec::new(),
        });
        Ok(())
    }

    fn frame_register(&mut self, syntax: &dyn Syntax, cursor: &mut Cursor<'a>) -> Result<u16> {
        let mut ahead = *cursor;
        ahead.eat(b'%');
        let register = match syntax.dwarf_register(self.lower_case(ahead.word())) {
            Some(number) => {
                *cursor = ahead;
                Some(number)
            }
            None => self
                .constant(cursor)
                .ok()
                .and_then(|number| number.try_into().ok()),
        };
        cursor.eat(b',');
        register.ok_or_else(|| "bad register expression".into())
    }

    /// Reads a register and an offset, and subtracts `bias` from the offset. The result must be one
    /// that the table can hold.
    fn register_and_offset(
        &mut self,
        syntax: &dyn Syntax,
        cursor: &mut Cursor<'a>,
        bias: i64,
    ) -> Result<(u16, i64)> {
        let register = self.frame_register(syntax, cursor)?;
        let offset = self.constant(cursor)?.wrapping_sub(bias);
        let unit = self.dialect.unwind.data_alignment.abs();
        if offset % i64::from(unit) == 0 {
            Ok((register, offset))
        } else {
            Err(format!("the offset is not a multiple of {unit}"))
        }
    }

    fn continue_frame(
        &mut self,
        syntax: &dyn Syntax,
        position: usize,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let index = self.frames.open[position];
        let current = self.frames.all[index].offset;
        let step = match name {
            b"def_cfa_offset" => UnwindStep::FrameOffset(self.constant(cursor)?),
            b"adjust_cfa_offset" => {
                UnwindStep::FrameOffset(current.wrapping_add(self.constant(cursor)?))
            }
            b"def_cfa_register" => UnwindStep::FrameRegister(self.frame_register(syntax, cursor)?),
            b"def_cfa" => UnwindStep::DefineFrame {
                register: self.frame_register(syntax, cursor)?,
                offset: self.constant(cursor)?,
            },
            b"offset" | b"rel_offset" => {
                let (register, offset) = self.register_and_offset(
                    syntax,
                    cursor,
                    if name == b"offset" { 0 } else { current },
                )?;
                UnwindStep::Saved { register, offset }
            }
            b"val_offset" => {
                let (register, offset) = self.register_and_offset(syntax, cursor, 0)?;
                UnwindStep::IsAddress { register, offset }
            }
            b"register" => UnwindStep::Moved {
                register: self.frame_register(syntax, cursor)?,
                to: self.frame_register(syntax, cursor)?,
            },
            b"restore" => UnwindStep::Restored(self.frame_register(syntax, cursor)?),
            b"undefined" => UnwindStep::Lost(self.frame_register(syntax, cursor)?),
            b"same_value" => UnwindStep::Unchanged(self.frame_register(syntax, cursor)?),
            b"escape" => UnwindStep::Raw(self.constant(cursor)? as u8),
            b"window_save" | b"negate_ra_state" => UnwindStep::TOGGLE_SIGNING,
            b"remember_state" => UnwindStep::RememberState,
            b"restore_state" => UnwindStep::RestoreState,
            _ => return self.describe_frame(syntax, position, name, cursor),
        };
        self.frames.all[index].add_step(self.sections.place(), step)?;
        self.continue_list(syntax, index, step, cursor)
    }

    /// Some directives take a list, each of whose items is a step like the first.
    fn continue_list(
        &mut self,
        syntax: &dyn Syntax,
        index: usize,
        first: UnwindStep,
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        while cursor.eat(b',') | !cursor.is_at_end() {
            let step = match first {
                UnwindStep::Raw(_) => UnwindStep::Raw(self.constant(cursor)? as u8),
                UnwindStep::Restored(_) => {
                    UnwindStep::Restored(self.frame_register(syntax, cursor)?)
                }
                UnwindStep::Lost(_) => UnwindStep::Lost(self.frame_register(syntax, cursor)?),
                _ => break,
            };
            self.frames.all[index]
                .steps
                .push((self.sections.place(), step));
        }
        Ok(())
    }

    fn describe_frame(
        &mut self,
        syntax: &dyn Syntax,
        position: usize,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let index = self.frames.open[position];
        match name {
            b"endproc" => {
                self.frames.all[self.frames.open.remove(position)].end = Some(self.sections.place())
            }
            b"signal_frame" => self.frames.all[index].options.is_signal_frame = true,
            b"b_key_frame" => self.frames.all[index].options.uses_second_key = true,
            b"return_column" => {
                self.frames.all[index].options.return_address =
                    Some(self.frame_register(syntax, cursor)?)
            }
            b"personality" | b"lsda" => {
                self.frames.all[index].pointers[usize::from(name == b"lsda")] =
                    self.frame_pointer(cursor)?
            }
            b"label" => {
                let label = self.define(self.name(cursor)?, State::InUnwindTable)?;
                let frame = &mut self.frames.all[index];
                frame.marks.push((frame.steps.len(), Mark::Label(label)));
            }
            b"val_encoded_addr" => self.register_is_address(syntax, index, cursor)?,
            _ => return Err(format!("unknown pseudo-op: `.cfi_{}'", lossy(name))),
        }
        Ok(())
    }

    /// Says that the caller's value of a register is the address of a symbol.
    fn register_is_address(
        &mut self,
        syntax: &dyn Syntax,
        index: usize,
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let register = self.frame_register(syntax, cursor)?;
        let Some((encoding, symbol)) = self.frame_pointer(cursor)? else {
            cursor.take_rest();
            return Ok(());
        };
        let kind = Pointer::kind(encoding).expect("the encoding was checked");
        let mut expression = match kind.is_absolute() && kind.size() == self.address_size().into() {
            true => vec![dw::DW_OP_addr.0],
            false => vec![DW_OP_GNU_ENCODED_ADDR, encoding],
        };
        expression.resize(expression.len() + kind.size(), 0);
        let mut bytes = vec![dw::DW_CFA_val_expression.0];
        push_unsigned(&mut bytes, register.into());
        bytes.push(expression.len() as u8);
        let place = self.sections.place();
        let frame = &mut self.frames.all[index];
        let steps = bytes.into_iter().chain(expression).map(UnwindStep::Raw);
        frame.steps.extend(steps.map(|step| (place, step)));
        frame
            .marks
            .push((frame.steps.len(), Mark::Address(kind, symbol)));
        Ok(())
    }

    fn frame_pointer(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<(u8, SymbolIndex)>> {
        let encoding = self.constant(cursor)?;
        if encoding == OMITTED {
            return Ok(None);
        }
        // A pointer of no stated size is as wide as an address.
        let encoding = match (encoding as u8 & FORMAT_MASK, self.address_size()) {
            (0, 4) => encoding as u8 | dw::DW_EH_PE_udata4.0,
            _ => encoding as u8,
        };
        Pointer::kind(encoding).ok_or("invalid or unsupported encoding")?;
        cursor.expect(b',')?;
        let target = self.expression(cursor)?;
        Ok(Some((
            encoding,
            target
                .symbol()
                .filter(|_| target.addend == 0)
                .ok_or("expected a symbol")?,
        )))
    }
}
