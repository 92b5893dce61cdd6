//! The assembly text of a function.

use std::fmt::Write;

use rcc_objwriter::{Listing, TEMPORARY_PREFIX, write_name};

use super::Code;
use super::draft::{relaxable_target, unwind_step};
use super::symbols::{Auxiliary, Referent, object_name};
use crate::assembly::template::Statement;
use crate::encoded::{Placed, has_encoding};
use crate::machine::{MachineFunction, Operand};
use crate::target::{Namer, Reach, Target};
use crate::{Context, Error};

/// With this much room for each byte of code, the text seldom has to grow.
const TEXT_PER_BYTE: usize = 8;

/// Gives inline assembly the instruction set of its function, and restores that of the file after
/// it.
#[derive(Clone, Debug)]
pub struct Fence {
    /// Whether the text goes straight to rcc's assembler, and so may have rcc's own directives.
    pub is_for_rcc: bool,
    /// The lines that set up the file's instruction set.
    pub directives: String,
}

impl Fence {
    /// Appends `assembly`, which is whole lines.
    pub fn enclose(&self, target: &dyn Target, assembly: &str, text: &mut String) {
        let [before, after] = target.statement_scope(self.is_for_rcc);
        let is_separator = |it: char| it.is_whitespace() || it == ';';
        let may_restrict = |lines: &str| {
            let mut words = lines.split(is_separator);
            words.any(|word| matches!(word, ".arch" | ".cpu"))
        };
        text.extend([&before, assembly]);
        text.extend(
            assembly
                .split(is_separator)
                .map(|word| target.undo_directive(word)),
        );
        if may_restrict(&before) || may_restrict(assembly) {
            text.push_str(&self.directives);
        }
        text.push_str(&after);
    }
}

/// With `leaves_reach`, every branch is written in its short form, for the assembler to lengthen.
pub fn print(
    function: &MachineFunction,
    context: &Context,
    placed: &Placed,
    code: &Code,
    fence: &Fence,
    leaves_reach: bool,
) -> Result<Listing, Error> {
    let has_unwind = code.unwinder.is_some();
    let mut listing = Listing::default();
    let size = code.bytes.len() as u32;
    listing.text.reserve(TEXT_PER_BYTE * size as usize);
    if has_unwind {
        listing.start_unwind(code.uses_second_key);
    }
    if let Some(handlers) = &code.handlers {
        let pointer = Auxiliary::Personality(handlers.personality).name();
        let table = Auxiliary::Handlers(function.symbol).name();
        listing.set_handlers(&pointer, &table);
    }
    let reaches = placed
        .reaches()
        .map(|reach| if leaves_reach { Reach::Short } else { reach });
    Printer { function, context }.write_blocks(placed, reaches, has_unwind, fence, &mut listing)?;
    listing.mark(size);
    if has_unwind {
        listing.end_unwind();
    }
    Ok(listing)
}

/// The text of one statement, for an assembler that has seen nothing else.
pub fn print_alone(
    function: &MachineFunction,
    context: &Context,
    statement: &Statement,
) -> Result<String, Error> {
    let mut text = context.target.assembly_header(context.options.dialect);
    let [before, _] = context.target.statement_scope(true);
    text += &before;
    Printer { function, context }
        .write_statement(statement, &mut text)
        .map(|()| text)
}

struct Printer<'a> {
    function: &'a MachineFunction,
    context: &'a Context<'a>,
}

impl Printer<'_> {
    fn write_statement(&self, statement: &Statement, text: &mut String) -> Result<(), Error> {
        statement
            .write(self.context, self, text)
            .map_err(|message| Error(format!("in inline assembly, {message}")))
    }

    fn write_blocks(
        &self,
        placed: &Placed,
        mut reaches: impl Iterator<Item = Reach>,
        has_unwind: bool,
        fence: &Fence,
        listing: &mut Listing,
    ) -> Result<(), Error> {
        let function = self.function;

        for (block, code) in placed.walk(function) {
            let alignment_log2 = function.blocks[block].alignment_log2;
            if alignment_log2 > 0 {
                listing.align(alignment_log2);
            }
            self.write_name(Operand::Block(block), &mut listing.text);
            listing.text.push_str(":\n");
            listing.mark(placed.block_offset(block));
            for (instruction, offset) in code {
                if has_encoding(instruction) {
                    let reach =
                        relaxable_target(function, instruction).and_then(|_| reaches.next());
                    let operands = function.operands(instruction);
                    let reach = reach.unwrap_or(Reach::Long);
                    listing.mark(offset);
                    self.context.target.print(
                        instruction.opcode,
                        operands,
                        reach,
                        self.context.options.dialect,
                        self,
                        &mut listing.text,
                    );
                } else if let Some(statement) = Statement::of(function, instruction) {
                    listing.mark(offset);
                    let mut assembly = String::new();
                    self.write_statement(&statement, &mut assembly)?;
                    fence.enclose(self.context.target, &assembly, &mut listing.text);
                } else if let Some(step) = unwind_step(function, instruction).filter(|_| has_unwind)
                {
                    writeln!(listing.text, "\t{step}").expect("a string takes any text");
                }
            }
            listing.mark(placed.block_end(block));
        }
        Ok(())
    }
}

impl Namer for Printer<'_> {
    fn write_name(&self, target: Operand, text: &mut String) {
        match target {
            Operand::Block(block) => {
                write!(
                    text,
                    "{TEMPORARY_PREFIX}BB{}_{}",
                    self.function.symbol.0, block.0
                )
                .expect("a string takes any text");
            }
            Operand::Address {
                reference,
                modifier,
                ..
            } => match Referent::of(reference, modifier, self.function, self.context) {
                Referent::Module(symbol) => {
                    write_name(&object_name(self.context.module, symbol), text)
                }
                Referent::Auxiliary(auxiliary) => text.push_str(&auxiliary.name()),
            },
            _ => unreachable!("only blocks and addresses have names"),
        }
    }
}
