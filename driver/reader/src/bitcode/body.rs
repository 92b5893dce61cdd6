//! Reads the body of a function: its signature, constants and basic blocks.

use rcc_ir::{Function, Tail, Value};

use super::codes::{block, function as code};
use super::coding::Coding;
use super::record::Record;
use super::stream::{Block, Extent, Item, SharedAbbreviations};
use super::values::{ConstantScanner, Entry};
use super::{FunctionBlock, Source, Tables, corrupt, debug};
use crate::build::{Argument, Builder, Call, Label, Operand};
use crate::error::{Result, error, fail};
use crate::module::{SourceType, Types, convention_numbered};
use crate::{Definition, Scratch};

/// The buffers that a worker reuses from one function to the next.
#[derive(Default)]
pub struct Buffers {
    record: Record,
    lists: Lists,
    shared: Option<SharedAbbreviations>,
}

#[derive(Default)]
pub struct Lists {
    /// The function's own values. Their numbers follow those of the module's values.
    pub values: Vec<Entry>,
    pub labels: Vec<Label>,
    pub debug: debug::Pending,
    /// The operands, arguments and cases of the instruction that is being read.
    pub operands: Vec<Operand>,
    pub arguments: Vec<Argument>,
    pub cases: Vec<(Value, Label)>,
}

pub(super) struct Body<'b> {
    pub source: &'b Source<'b>,
    pub tables: &'b Tables<'b>,
    shared: &'b SharedAbbreviations,
    pub own: &'b FunctionBlock,
    pub types: Types<'b>,
    pub builder: Builder<'b>,
    block: Block<'b>,
    pub constant_block: Coding,
    pub record: &'b mut Record,
    pub lists: &'b mut Lists,
    pub result: SourceType,
    pub next_value: u32,
    /// How many values have been used but not defined.
    pub forward_references: usize,
    /// The tag of an operand bundle of the next call, other than "kcfi".
    pub bundle: Option<u64>,
    begun_blocks: usize,
    is_in_block: bool,
    allows_phis: bool,
}

pub fn read_function(
    source: &Source,
    definition: &Definition,
    scratch: &mut Scratch,
    function: &mut Function,
) -> Result {
    let Buffers {
        record,
        lists,
        shared,
    } = &mut scratch.bitcode;
    let tables = &source.tables;
    let own = tables
        .function_at(definition.offset)
        .expect("a definition starts where its body does");
    function.symbol = definition.symbol;
    lists.values.clear();
    lists.labels.clear();
    lists.debug.clear();
    let shared = &*shared.get_or_insert_with(|| tables.shared.for_one_thread());
    let block = Block::enter(tables.bytes, shared, own.extent);
    let mut body = Body {
        source,
        tables,
        shared,
        own,
        types: source.declarations.worker_types(&mut scratch.types),
        builder: Builder::new(
            &source.declarations,
            source,
            function,
            &mut scratch.builder,
            definition.offset,
        ),
        constant_block: block.coding.clone(),
        block,
        record,
        lists,
        result: SourceType::VOID,
        next_value: tables.values.len() as u32,
        forward_references: 0,
        bundle: None,
        begun_blocks: 0,
        is_in_block: false,
        allows_phis: false,
    };
    body.signature()?;
    let attachments = body.read_items()?;
    body.check_completeness()?;
    body.apply_metadata(attachments)?;
    body.export_labels()?;
    body.builder.finish(&body.types)
}

impl<'b> Body<'b> {
    pub fn enter(&self, extent: Extent) -> Block<'b> {
        Block::enter(self.tables.bytes, self.shared, extent)
    }

    fn signature(&mut self) -> Result {
        let tables = self.tables;
        let prototype = self.own.prototype;
        let offset = self.builder.offset;
        let ty = tables.types.function(prototype.ty, offset)?;
        let list = tables.attributes.list(prototype.attributes, offset)?;
        if let Some(routine) = prototype.personality {
            self.builder.set_personality(&self.constant(routine)?)?;
        }
        if let Some(prefix) = prototype.prefix {
            self.builder
                .set_prefix(&self.types, &self.constant(prefix)?)?;
        }
        self.result = tables.types.value_or_void(ty.result, offset)?;
        let call = Call {
            result: self.result,
            result_attributes: list.result()?,
            convention: convention_numbered(prototype.convention)
                .map_err(|why| error(offset, why))?,
            is_variadic: ty.is_variadic,
            tail: Tail::No,
        };
        self.builder.begin_signature(&self.types, &call)?;
        for (position, &ty) in ty.parameters.iter().enumerate() {
            let operand = self.builder.parameter(
                &self.types,
                tables.types.value(ty, offset)?,
                &list.own_parameter(position)?,
            )?;
            self.define(operand)?;
        }
        Ok(())
    }

    /// Reads all records of the body. Returns the block of attachments, if there is one.
    fn read_items(&mut self) -> Result<Option<Extent>> {
        let mut attachments = None;
        loop {
            match self.block.next(self.record)? {
                Item::Record => self.take_record()?,
                Item::Block(extent) if extent.id == block::CONSTANTS => {
                    self.read_constants(extent)?
                }
                Item::Block(extent) if extent.id == block::ATTACHMENTS => {
                    attachments = Some(extent)
                }
                Item::Block(_) => {}
                Item::End => return Ok(attachments),
            }
        }
    }

    fn read_constants(&mut self, extent: Extent) -> Result {
        if self.builder.instruction_count() != 0 || self.constant_block.end != self.block.coding.end
        {
            return Err(corrupt(
                extent.start / 8,
                "the constants of a function must come first, in one block",
            ));
        }
        let mut block = self.enter(extent);
        let mut scanner = ConstantScanner::default();
        while let Some(entry) = scanner.next(&mut block, self.record, &self.tables.types)? {
            self.lists.values.push(entry);
            self.next_value += 1;
        }
        self.constant_block = block.coding;
        Ok(())
    }

    #[inline(always)]
    fn take_record(&mut self) -> Result {
        match self.record.code {
            code::LOCATION | code::SAME_LOCATION => self.note_position(),
            code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => self.note_debug_record(),
            code::BLOCK_COUNT => self.make_labels(),
            code::BUNDLE => self.note_bundle(),
            code::BLOCK_ADDRESS_USERS => Ok(()),
            _ => self.statement(),
        }
    }

    /// An upper bound on the number of records that remain, since each takes at least two bits.
    pub fn records_left(&self) -> usize {
        (self.block.coding.end - self.block.bits.position) / 2
    }

    fn make_labels(&mut self) -> Result {
        let count = self.record.take()?;
        if count > self.records_left() as u64 || !self.lists.labels.is_empty() {
            return Err(corrupt(
                self.record.offset(),
                "the number of blocks is invalid",
            ));
        }
        self.lists
            .labels
            .extend((0..count).map(|_| self.builder.new_label()));
        Ok(())
    }

    #[inline]
    pub fn label(&self, number: u64) -> Result<Label> {
        self.lists
            .labels
            .get(number as usize)
            .copied()
            .ok_or_else(|| corrupt(self.record.offset(), "a block is never defined"))
    }

    #[inline(never)]
    fn statement(&mut self) -> Result {
        if !self.is_in_block {
            self.builder
                .begin_block(self.label(self.begun_blocks as u64)?);
            self.begun_blocks += 1;
            self.is_in_block = true;
            self.allows_phis = true;
        }
        self.builder.begin_instruction(self.record.offset());
        let finished_blocks = self.builder.function.blocks.len();
        self.allows_phis &= self.record.code == code::PHI;
        let result = match self.record.code {
            code::PHI if self.allows_phis => self.phi()?,
            code::PHI => fail!(self.builder.offset, "phis must come first in their block"),
            _ => self.instruction()?,
        };
        self.builder.end_instruction();
        self.is_in_block = self.builder.function.blocks.len() == finished_blocks;
        if result.ty == SourceType::VOID {
            Ok(())
        } else {
            self.define(result)
        }
    }

    fn check_completeness(&self) -> Result {
        let problem = match self.begun_blocks {
            count if count == 0 || count != self.lists.labels.len() => "a block is never defined",
            _ if self.is_in_block => "the last block does not end in a terminator",
            _ if self.forward_references != 0 => "a value is never defined",
            _ => return Ok(()),
        };
        Err(corrupt(self.builder.offset, problem))
    }

    fn export_labels(&mut self) -> Result {
        for (&number, &symbol) in self
            .tables
            .labels
            .get(&self.builder.function.symbol)
            .into_iter()
            .flatten()
        {
            if number == 0 {
                fail!(self.own.offset(), "the entry block has no address");
            }
            self.builder.export_label(self.label(number)?, symbol);
        }
        Ok(())
    }
}
