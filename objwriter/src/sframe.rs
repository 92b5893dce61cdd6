//! Writes `.sframe`, version 1: a table for stack tracers that is simpler than `.eh_frame`.
//!
//! For each range of code it holds only the canonical frame address, as the stack pointer or the
//! frame pointer plus an offset, and where the frame pointer and the return address are saved. A
//! function whose rules need more than that gets no entry.

use crate::model::Table;
use crate::{
    Architecture, FixupKind, Label, Object, SectionFlags, SectionHeader, SectionId, SymbolId,
};
use crate::{FrameOptions, UnwindRules, UnwindStep};

const MAGIC: u16 = 0xdee2;
const VERSION: u8 = 1;

/// What the format says of an architecture. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug)]
struct Abi {
    identifier: u8,
    stack_pointer: u16,
    frame_pointer: u16,
    /// Where the return address always is, or zero if each row must say.
    return_address_offset: i8,
}

const X86_64: Abi = Abi {
    identifier: 3,
    stack_pointer: 7,
    frame_pointer: 6,
    return_address_offset: -8,
};

const AARCH64: Abi = Abi {
    identifier: 2,
    stack_pointer: 31,
    frame_pointer: 29,
    return_address_offset: 0,
};

/// The rules in force at some address.
#[derive(Clone, Copy, Default)]
struct Row {
    base: Option<u16>,
    frame_offset: i64,
    return_address: Option<i64>,
    frame_pointer: Option<i64>,
    is_signed: bool,
}

#[derive(Debug)]
pub struct StackTraceTable {
    abi: Abi,
    rules: UnwindRules,
    functions: Table,
    function_count: u32,
    rows: Vec<u8>,
    row_count: u32,
}

impl StackTraceTable {
    /// Gives None if the format does not know the architecture.
    pub fn new(architecture: Architecture, rules: &UnwindRules) -> Option<Self> {
        let abi = match architecture {
            Architecture::X86_64 => X86_64,
            Architecture::AArch64 => AARCH64,
            Architecture::I386 | Architecture::X32 => return None,
        };
        Some(Self {
            abi,
            rules: *rules,
            functions: Table::default(),
            function_count: 0,
            rows: Vec::new(),
            row_count: 0,
        })
    }

    /// Each of the `steps` has its offset in the function.
    pub fn add_function(
        &mut self,
        options: FrameOptions,
        function: SymbolId,
        size: u32,
        steps: impl Iterator<Item = (u32, UnwindStep)>,
    ) {
        let initial = self.rules.initial.iter().filter(|_| !options.starts_empty);
        let steps = initial.map(|&step| (0, step)).chain(steps);
        let usual = self.rules.return_address;
        if options.return_address.is_some_and(|column| column != usual) {
            return;
        }
        let Some(rows) = self.translate(steps) else {
            return;
        };
        // An address takes 1, 2 or 4 bytes.
        let address_log2 = u8::from(size > 0xff) + u8::from(size > 0xffff);
        let start = Label::Code(function, 0);
        self.functions.push_address(FixupKind::Relative32, start, 0);
        let fields = [size, self.rows.len() as u32, rows.len() as u32];
        let entry = &mut self.functions.bytes;
        entry.extend(fields.into_iter().flat_map(u32::to_le_bytes));
        entry.push(address_log2 | u8::from(options.uses_second_key) << 5);
        self.function_count += 1;
        for (offset, row) in rows {
            self.rows.extend(&offset.to_le_bytes()[..1 << address_log2]);
            self.push_row(row);
        }
    }

    /// The rows of a function, each with its offset. None if the format cannot express them.
    fn translate(&self, steps: impl Iterator<Item = (u32, UnwindStep)>) -> Option<Vec<(u32, Row)>> {
        let mut rows: Vec<(u32, Row)> = Vec::new();
        let mut row = Row::default();
        let mut remembered = Vec::new();
        let mut steps = steps.peekable();
        while let Some((offset, step)) = steps.next() {
            // As in GNU as, the last step gets a row even if it changes nothing.
            if self.apply(step, &mut row, &mut remembered)? || steps.peek().is_none() {
                rows.pop_if(|&mut (latest, _)| latest == offset);
                rows.push((offset, row));
            }
        }
        let bases = [self.abi.stack_pointer, self.abi.frame_pointer].map(Some);
        let fits = |(_, row): &(u32, Row)| {
            // The offsets are told apart by their order, so none may be missing before another.
            let has_gap = self.abi.return_address_offset == 0
                && row.frame_pointer.is_some()
                && row.return_address.is_none();
            let mut offsets = row.offsets();
            bases.contains(&row.base) && !has_gap && offsets.all(|it| i32::try_from(it).is_ok())
        };
        rows.iter().all(fits).then_some(rows)
    }

    /// Returns whether the step concerns the row, or None if no row can express it.
    fn apply(&self, step: UnwindStep, row: &mut Row, remembered: &mut Vec<Row>) -> Option<bool> {
        let frame_pointer = self.abi.frame_pointer;
        let is_return_address = |register| register == self.rules.return_address;
        let tracks_return_address = self.abi.return_address_offset == 0;
        let mut save = |register, offset| {
            if register == frame_pointer {
                row.frame_pointer = offset;
            } else if is_return_address(register) && tracks_return_address {
                row.return_address = offset;
            } else {
                return false;
            }
            true
        };
        match step {
            UnwindStep::Saved { register, offset } => return Some(save(register, Some(offset))),
            UnwindStep::Restored(register) => return Some(save(register, None)),
            UnwindStep::DefineFrame { register, offset } => {
                row.base = Some(register);
                row.frame_offset = offset;
            }
            UnwindStep::FrameRegister(register) => row.base = Some(register),
            UnwindStep::FrameOffset(offset) => row.frame_offset = offset,
            UnwindStep::RememberState => {
                remembered.push(*row);
                return Some(false);
            }
            UnwindStep::RestoreState => *row = remembered.pop()?,
            UnwindStep::TOGGLE_SIGNING => row.is_signed = !row.is_signed,
            UnwindStep::IsAddress { register, .. } => {
                return (register != frame_pointer && !is_return_address(register))
                    .then_some(false);
            }
            UnwindStep::Unchanged(_) | UnwindStep::Lost(_) => return Some(false),
            UnwindStep::Moved { .. } | UnwindStep::Raw(_) => return None,
        }
        Some(true)
    }

    fn push_row(&mut self, row: Row) {
        let size_log2_of = |offset| {
            u8::from(i8::try_from(offset).is_err()) + u8::from(i16::try_from(offset).is_err())
        };
        let size_log2 = row.offsets().map(size_log2_of).max().unwrap_or(0);
        let count = row.offsets().count() as u8;
        let uses_stack_pointer = u8::from(row.base == Some(self.abi.stack_pointer));
        self.rows
            .push(uses_stack_pointer | count << 1 | size_log2 << 5 | u8::from(row.is_signed) << 7);
        for offset in row.offsets() {
            self.rows.extend(&offset.to_le_bytes()[..1 << size_log2]);
        }
        self.row_count += 1;
    }

    pub fn add_to(self, object: &mut Object) -> SectionId {
        let flags = 0;
        let frame_pointer_offset = 0;
        let extra_header_bytes = 0;
        let mut table = Table::default();
        table.bytes.extend(MAGIC.to_le_bytes());
        table.bytes.extend([
            VERSION,
            flags,
            self.abi.identifier,
            frame_pointer_offset,
            self.abi.return_address_offset as u8,
            extra_header_bytes,
        ]);
        let functions_start = 0;
        let rows_start = self.functions.bytes.len() as u32;
        let fields = [
            self.function_count,
            self.row_count,
            self.rows.len() as u32,
            functions_start,
            rows_start,
        ];
        table
            .bytes
            .extend(fields.into_iter().flat_map(u32::to_le_bytes));
        table.append(self.functions);
        table.bytes.extend(self.rows);
        let header = SectionHeader::named(".sframe", SectionFlags::ALLOCATED);
        object.add_table(header, 8, table)
    }
}

impl Row {
    fn offsets(&self) -> impl Iterator<Item = i64> + use<> {
        [
            Some(self.frame_offset),
            self.return_address,
            self.frame_pointer,
        ]
        .into_iter()
        .flatten()
    }
}
