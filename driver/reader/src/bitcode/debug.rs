//! Reads a function's source locations, debug records and metadata attachments.
//!
//! The attachments come last, and one of them says whether the function has debug information at
//! all. So locations and records are collected first, and given to the builder at the end.

use rcc_ir::{DebugOperand, Location, MetadataId, Position, Span};
use smallvec::SmallVec;

use super::body::Body;
use super::codes::{function as code, metadata};
use super::corrupt;
use super::metadata::View;
use super::record::Record;
use super::stream::Extent;
use super::values::Entry;
use crate::build::{RecordArgument, RecordKind};
use crate::error::Result;

struct PendingRecord {
    /// The instruction that the record precedes. For a call to a debug intrinsic, the call itself.
    instruction: usize,
    kind: RecordKind,
    arguments: SmallVec<[RecordArgument; 3]>,
    /// `None` for a call, which has the location of its instruction.
    location: Option<MetadataId>,
}

#[derive(Default)]
pub struct Pending {
    /// Each instruction's source position, in order. `None` repeats the position before it.
    positions: Vec<(u32, Option<Position>)>,
    records: Vec<PendingRecord>,
    /// The value number of each operand of a record. It is resolved at the end, because the value
    /// may be defined after the record.
    operands: Vec<Option<u64>>,
    /// A buffer for the metadata record that holds an operand.
    argument: Record,
}

impl Pending {
    pub fn clear(&mut self) {
        self.positions.clear();
        self.records.clear();
        self.operands.clear();
    }
}

impl<'b> Body<'b> {
    #[inline]
    pub fn metadata(&self) -> View<'b> {
        View {
            source: self.source,
            function: Some(self.own),
        }
    }

    #[inline]
    fn latest_instruction(&self) -> Result<usize> {
        let latest = self.builder.instruction_count().checked_sub(1);
        latest.ok_or_else(|| {
            corrupt(
                self.record.offset(),
                "debug information precedes the first instruction",
            )
        })
    }

    #[inline]
    pub fn note_position(&mut self) -> Result {
        let instruction = self.latest_instruction()? as u32;
        let record = &*self.record;
        let mut position = None;
        if record.code == code::LOCATION {
            let node = |number: u64| self.metadata().id(number.wrapping_sub(1), record.offset());
            let inlined_at = (record.get(3) != 0)
                .then(|| node(record.get(3)))
                .transpose()?;
            position = Some(Position {
                line: record.get(0) as u32,
                column: record.get(1) as u32,
                scope: node(record.get(2))?,
                inlined_at,
            });
        }
        self.lists.debug.positions.push((instruction, position));
        Ok(())
    }

    /// Collects a debug record. In the file it follows the instruction before which it takes
    /// effect.
    pub fn note_debug_record(&mut self) -> Result {
        if !self.source.declarations.keeps_debug_records {
            return Ok(());
        }
        // `order` says where each argument lies among the record's operands.
        let (kind, order): (_, &[usize]) = match self.record.code {
            code::DEBUG_VALUE | code::DEBUG_SIMPLE_VALUE => (RecordKind::Value, &[3, 1, 2]),
            code::DEBUG_DECLARE => (RecordKind::Declare, &[3, 1, 2]),
            code::DEBUG_DECLARE_VALUE => (RecordKind::DeclareValue, &[3, 1, 2]),
            code::DEBUG_ASSIGN => (RecordKind::Assign, &[3, 1, 2, 4, 6, 5]),
            code::DEBUG_LABEL => (RecordKind::Label, &[1]),
            other => return Err(super::unknown(self.record.offset(), "debug record", other)),
        };
        let mut arguments = SmallVec::new();
        for &index in order {
            let number = self.record.get(index);
            arguments.push(
                if self.record.code == code::DEBUG_SIMPLE_VALUE && arguments.is_empty() {
                    self.note_operands([Some(self.next_value.wrapping_sub(number as u32).into())])
                } else {
                    self.record_argument(number, kind.has_operands_at(arguments.len()))?
                },
            );
        }
        let instruction = self.latest_instruction()?;
        let location = self
            .metadata()
            .id(self.record.get(0), self.record.offset())?;
        self.lists.debug.records.push(PendingRecord {
            instruction,
            kind,
            arguments,
            location: Some(location),
        });
        Ok(())
    }

    /// Collects a call to a debug intrinsic. Its arguments are metadata numbers, encoded like the
    /// numbers of values.
    pub fn note_debug_call(&mut self, kind: RecordKind) -> Result {
        let instruction = self.builder.instruction_count();
        let mut arguments = SmallVec::new();
        while !self.record.rest().is_empty() {
            let number = self.value_id()?;
            arguments.push(self.record_argument(number, kind.has_operands_at(arguments.len()))?);
        }
        self.lists.debug.records.push(PendingRecord {
            instruction,
            kind,
            arguments,
            location: None,
        });
        Ok(())
    }

    fn record_argument(&mut self, number: u64, has_operands: bool) -> Result<RecordArgument> {
        let view = self.metadata();
        let offset = self.record.offset();
        if !has_operands {
            return view.id(number, offset).map(RecordArgument::Node);
        }
        let record = &mut self.lists.debug.argument;
        let value_in = |record: &Record| (record.code == metadata::VALUE).then(|| record.get(1));
        view.record(number, offset, record)?;
        if record.code != metadata::ARGUMENT_LIST {
            let value = value_in(record);
            return Ok(self.note_operands([value]));
        }
        let numbers = SmallVec::<[_; 4]>::from_slice(&record.operands);
        let operands = numbers.iter().map(|&number| {
            view.record(number, offset, record)
                .map(|()| value_in(record))
        });
        let operands = operands.collect::<Result<SmallVec<[_; 2]>>>()?;
        Ok(self.note_operands(operands))
    }

    fn note_operands(&mut self, values: impl IntoIterator<Item = Option<u64>>) -> RecordArgument {
        RecordArgument::Operands(Span::append(&mut self.lists.debug.operands, values))
    }

    fn debug_operand(&self, id: u64) -> DebugOperand {
        match self.entry(id) {
            Entry::Value(operand) => operand.for_debugging(),
            _ => self
                .constant(id)
                .map_or(DebugOperand::Undefined, |constant| constant.for_debugging()),
        }
    }

    pub fn apply_metadata(&mut self, attachments: Option<Extent>) -> Result {
        let function = &mut *self.builder.function;
        function
            .locations
            .reset(function.nodes.len(), Location::NONE);
        if let Some(extent) = attachments {
            let mut block = self.enter(extent);
            while block.next_record(self.record)? {
                self.apply_attachments()?;
            }
        }
        if !self.builder.keeps_debug_records {
            self.lists.debug.records.clear();
            self.lists.debug.operands.clear();
        }
        for &value in &self.lists.debug.operands {
            let operand = value.map_or(DebugOperand::Undefined, |id| self.debug_operand(id));
            self.builder.function.debug.operands.push(operand);
        }
        if self.builder.function.debug.scopes.is_empty() {
            Ok(())
        } else {
            self.apply_positions_and_records()
        }
    }

    /// Applies one record of attachments, which holds pairs of a kind and a node. The number of an
    /// instruction comes first, unless they are attached to the function itself.
    fn apply_attachments(&mut self) -> Result {
        let offset = self.record.offset();
        let instruction =
            (self.record.operands.len() % 2 == 1).then(|| self.record.take_optional() as usize);
        if instruction >= Some(self.builder.instruction_count()) {
            return Err(corrupt(offset, "an attachment belongs to no instruction"));
        }
        while !self.record.rest().is_empty() {
            let kind = self.record.take()?;
            let number = self.record.take()?;
            let attachment = self.tables.attachment(kind, offset)?;
            let Some(attachment) = attachment.filter(|it| it.is_wanted(self.builder.keeps_hints()))
            else {
                continue;
            };
            let node = self.metadata().id(number, offset)?;
            match instruction {
                Some(instruction) => {
                    self.builder
                        .attach(self.builder.nodes_of(instruction), attachment, node)?
                }
                None => self.builder.attach_to_function(attachment, node)?,
            }
        }
        Ok(())
    }

    /// Applies them in the order in which the text reader meets them, so that scopes get the same
    /// numbers in both formats.
    fn apply_positions_and_records(&mut self) -> Result {
        let mut latest = Location::NONE;
        let mut positions = self.lists.debug.positions.iter().peekable();
        for record in self.lists.debug.records.iter().map(Some).chain([None]) {
            // A call to an intrinsic needs its own position to be applied first, whereas a record
            // comes before the position of its instruction.
            let end = record.map_or(usize::MAX, |record| {
                record.instruction + usize::from(record.location.is_none())
            });
            while let Some(&(instruction, position)) =
                positions.next_if(|(instruction, _)| (*instruction as usize) < end)
            {
                latest =
                    position.map_or(Ok(latest), |position| self.builder.location_at(position))?;
                let nodes = self.builder.nodes_of(instruction as usize);
                self.builder.function.locations.raw[nodes].fill(latest);
            }
            if let Some(PendingRecord {
                instruction,
                kind,
                arguments,
                location,
            }) = record
            {
                let location = location.map_or(Ok(latest), |node| self.builder.location(node))?;
                self.builder.debug_record(
                    self.builder.nodes_of(*instruction).start,
                    *kind,
                    arguments,
                    location,
                )?;
            }
        }
        Ok(())
    }
}
