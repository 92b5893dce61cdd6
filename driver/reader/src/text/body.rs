//! Parses the body of a function: its signature, its blocks, and the names and attachments of
//! instructions.

use rcc_ir::{Function, Location, Symbol, Value};

use super::locals::{Local, Locals};
use super::{Cursor, Parser, Source};
use crate::build::{Argument, Builder, Label, Operand};
use crate::error::{Result, fail};
use crate::module::SourceType;
use crate::{Definition, Scratch};

/// The buffers that a worker reuses from one function to the next.
#[derive(Default)]
pub struct Buffers {
    numbered: Vec<Local>,

    lists: Lists,
}

/// The operands, arguments and cases of the instruction that is being parsed.
#[derive(Default)]
pub struct Lists {
    pub operands: Vec<Operand>,
    pub arguments: Vec<Argument>,
    pub cases: Vec<(Value, Label)>,
}

pub(super) struct Body<'a, 'b> {
    pub text: Parser<'a, 'b>,
    pub builder: Builder<'b>,
    pub locals: Locals<'a, 'b>,
    pub lists: &'b mut Lists,
    pub result: SourceType,
}

pub fn read_function(
    source: &Source,
    definition: &Definition,
    scratch: &mut Scratch,
    function: &mut Function,
) -> Result {
    let Buffers { numbered, lists } = &mut scratch.text;
    function.symbol = definition.symbol;
    let mut body = Body {
        text: source.parser(&mut scratch.types, definition.offset),
        builder: Builder::new(
            &source.declarations,
            source,
            function,
            &mut scratch.builder,
            definition.offset,
        ),
        locals: Locals::new(numbered, definition.length),
        lists,
        result: SourceType::VOID,
    };
    body.signature(definition.offset + definition.length)?;
    body.text.expect(b'{')?;
    let entry = body.basic_block()?;
    while !body.text.eat(b'}') {
        if !body.skip_use_list_order()? {
            body.basic_block()?;
        }
    }
    body.locals.check_all_defined()?;
    body.complete_debug_records();
    body.export_labels(entry)?;
    body.builder.finish(&body.text.types)
}

impl Cursor<'_> {
    pub fn is_at_label(&self) -> bool {
        let mut ahead = *self;
        ahead.skip_token().is_ok() && ahead.peek() == b':'
    }

    /// Takes a comma, unless metadata attachments follow it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let has_operand = ahead.eat(b',') && ahead.peek() != b'!';
        if has_operand {
            self.position = ahead.position;
        }
        has_operand
    }
}

impl Body<'_, '_> {
    fn signature(&mut self, end: usize) -> Result {
        let mut symbol = Symbol::default();
        let (header, _) = self.text.header(&mut symbol)?;
        let trailer = self.text.trailer(&mut symbol, end)?;
        if let Some(routine) = &trailer.personality {
            self.builder.set_personality(routine)?;
        }
        if let Some(prefix) = &trailer.prefix {
            self.builder.set_prefix(&self.text.types, prefix)?;
        }
        for (attachment, node) in trailer.attachments {
            self.builder.attach_to_function(attachment, node)?;
        }
        self.result = header.call.result;
        self.builder
            .begin_signature(&self.text.types, &header.call)?;
        for parameter in header.parameters {
            let operand =
                self.builder
                    .parameter(&self.text.types, parameter.ty, &parameter.attributes)?;
            self.define_value(parameter.name, operand, parameter.offset)?;
        }
        self.builder.locate_new_nodes(Location::NONE);
        Ok(())
    }

    fn skip_use_list_order(&mut self) -> Result<bool> {
        if !self.text.is_at_word("uselistorder") || self.text.is_at_label() {
            return Ok(false);
        }
        self.text.skip_list_item(b'}')?;
        self.text.expect(b',')?;
        self.text.skip_item().map(|()| true)
    }

    fn basic_block(&mut self) -> Result<Label> {
        let start = self.text.position;
        let mut ahead = self.text.cursor;
        let is_named = ahead.peek() == b'"' || super::cursor::is_name_byte(ahead.peek());
        let name = if is_named {
            Some(ahead.bare_name()?).filter(|_| ahead.eat(b':'))
        } else {
            None
        };
        if name.is_some() {
            self.text.cursor = ahead;
        }
        let label = self.define_block(name, start)?;
        self.builder.begin_block(label);
        let finished_blocks = self.builder.function.blocks.len();
        let mut allows_phis = true;
        while self.builder.function.blocks.len() == finished_blocks {
            if self.text.peek() == b'#' {
                self.debug_record()?;
            } else {
                self.statement(&mut allows_phis)?;
            }
        }
        Ok(label)
    }

    #[inline]
    fn statement(&mut self, allows_phis: &mut bool) -> Result {
        let start = self.text.position;
        let name = if self.text.peek() == b'%' {
            Some(self.text.name(b'%')?)
        } else {
            None
        };
        if name.is_some() {
            self.text.expect(b'=')?;
        }
        self.builder.begin_instruction(start);
        let result = if self.text.eat_word("phi") {
            if !*allows_phis {
                fail!(start, "phis must come first in their block");
            }
            self.phi()?
        } else {
            *allows_phis = false;
            self.instruction()?
        };
        let location = self.attachments()?;
        self.builder.end_instruction();
        self.builder.locate_new_nodes(location);
        match name {
            _ if result.ty != SourceType::VOID => self.define_value(name, result, start),
            Some(name) => fail!(start, "this instruction gives no value to name %{name}"),
            None => Ok(()),
        }
    }

    #[inline]
    pub fn attachments(&mut self) -> Result<Location> {
        let tables = self.text.tables;
        let mut location = Location::NONE;
        while self.text.eat(b',') {
            if !self.builder.keeps_hints() && self.text.eat_word("!tbaa") {
                self.text.skip_metadata()?;
            } else if self.text.eat_word("!dbg") {
                location = self.builder.location(self.text.metadata(tables)?)?;
            } else {
                self.other_attachment()?;
            }
        }
        Ok(location)
    }

    fn other_attachment(&mut self) -> Result {
        if !self.text.eat(b'!') {
            return Err(self.text.expected("a metadata attachment"));
        }
        let Some((attachment, node)) = self
            .text
            .cursor
            .wanted_attachment(self.text.tables, self.builder.keeps_hints())?
        else {
            return Ok(());
        };
        self.builder
            .attach(self.builder.instruction_nodes(), attachment, node)
    }

    fn export_labels(&mut self, entry: Label) -> Result {
        let Some(labels) = self.text.tables.labels.get(&self.builder.function.symbol) else {
            return Ok(());
        };
        let mut labels: Vec<_> = labels.iter().collect();
        labels.sort_unstable_by_key(|(_, (symbol, _))| *symbol);
        for (name, &(symbol, offset)) in labels {
            match *self.locals.entry(name) {
                Local::Block(label) if label == entry => {
                    fail!(offset, "the entry block has no address")
                }
                Local::Block(label) => self.builder.export_label(label, symbol),
                _ => fail!(offset, "the function has no block %{name}"),
            }
        }
        Ok(())
    }
}
