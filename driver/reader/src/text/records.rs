//! The syntax of debug records, and of the calls that stand for them.

use rcc_ir::DebugOperand;
use smallvec::SmallVec;

use super::body::Body;
use super::locals::Local;
use crate::build::{RecordArgument, RecordKind};
use crate::error::{Result, fail};

impl Body<'_, '_> {
    /// Parses a debug record, starting at its `#`.
    pub fn debug_record(&mut self) -> Result {
        let start = self.text.position;
        self.text.position += 1;
        let name = self.text.word();
        if !self.builder.keeps_debug_records {
            return self.text.skip_parentheses();
        }
        let Some(kind) = name.strip_prefix(b"dbg_").and_then(RecordKind::named) else {
            fail!(
                start,
                "#{} is not a kind of debug record",
                name.escape_ascii()
            );
        };
        self.builder.begin_instruction(start);
        let mut arguments = self.record_arguments(kind)?;
        let Some(RecordArgument::Node(location)) = arguments.pop() else {
            fail!(start, "a debug record needs a location")
        };
        let location = self.builder.location(location)?;
        self.builder.debug_record(
            self.builder.function.nodes.len(),
            kind,
            &arguments,
            location,
        )
    }

    /// Parses a call to a debug intrinsic with its attachments, starting after the callee's name.
    pub fn debug_call(&mut self, kind: RecordKind) -> Result {
        let arguments = self.record_arguments(kind)?;
        self.text.call_attributes()?;
        let location = self.attachments()?;
        self.builder.debug_record(
            self.builder.function.nodes.len(),
            kind,
            &arguments,
            location,
        )
    }

    fn record_arguments(&mut self, kind: RecordKind) -> Result<SmallVec<[RecordArgument; 8]>> {
        let tables = self.text.tables;
        let mut arguments = SmallVec::new();
        self.text.expect(b'(')?;
        while self.text.has_item(b')', arguments.is_empty())? {
            self.text.eat_word("metadata");
            arguments.push(match kind.has_operands_at(arguments.len()) {
                true => self.record_operands()?,
                false => RecordArgument::Node(self.text.metadata(tables)?),
            });
        }
        Ok(arguments)
    }

    fn record_operands(&mut self) -> Result<RecordArgument> {
        let mut operands = SmallVec::<[_; 2]>::new();
        if self.text.eat_word("!DIArgList") {
            self.text.expect(b'(')?;
            while self.text.has_item(b')', operands.is_empty())? {
                operands.push(self.record_operand(operands.len())?);
            }
        } else {
            operands.push(self.record_operand(0)?);
        }
        Ok(self.builder.record_operands(operands))
    }

    /// Parses an operand of a record. One that rcc cannot read is not an error: the variable just
    /// has no value there.
    fn record_operand(&mut self, position: usize) -> Result<DebugOperand> {
        let start = self.text.cursor;
        self.known_operand(position).or_else(|_| {
            self.text.cursor = start;
            self.text
                .skip_list_item(b')')
                .map(|()| DebugOperand::Undefined)
        })
    }

    fn known_operand(&mut self, position: usize) -> Result<DebugOperand> {
        if self.text.peek() == b'!' {
            return self.text.skip_metadata().map(|()| DebugOperand::Undefined);
        }
        let ty = self.text.ty()?;
        if self.text.peek() != b'%' {
            return Ok(self.text.constant(ty)?.for_debugging());
        }
        let name = self.text.name(b'%')?;
        if let Local::Value(operand) = self.locals.entry(&name) {
            return Ok(operand.for_debugging());
        }
        self.locals
            .early_operands
            .push((self.builder.function.debug.operands.len() + position, name));
        Ok(DebugOperand::Undefined)
    }

    /// Fills in the operands that were forward references. All values must be defined by now.
    pub fn complete_debug_records(&mut self) {
        while let Some((position, name)) = self.locals.early_operands.pop() {
            if let Local::Value(operand) = self.locals.entry(&name) {
                self.builder.function.debug.operands[position] = operand.for_debugging();
            }
        }
    }
}
