//! Makes the [`Code`] of a function: its bytes and fixups, and the tables that describe them.

use rcc_ir::BlockId;
use rcc_objwriter::{self as obj, Fixup, Label, UnwindProgram, Unwinder};

use super::records::Records;
use super::symbols::Referent;
use super::{Code, Emitter, Output, exceptions, listing, thunks};
use crate::assembly::template::Statement;
use crate::debug::Describer;
use crate::encoded::object_id;
use crate::machine::{MachineFunction, Operand};
use crate::target::CodeFixup;
use crate::{Context, Error};

impl Emitter {
    /// Gives nothing if the function has inline assembly for which the whole module must be text.
    pub fn emit(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        output: &Output,
        describer: &mut Describer,
    ) -> Result<Option<Code>, Error> {
        let knows_sizes = self.assemble_statements(function, context, output)?;
        if !knows_sizes && !output.is_assembly() {
            return Ok(None);
        }
        self.write_draft(function, context);
        self.placed.layout.relax(&self.placed.blocks);
        self.write_finished(function, context);

        let mut code = self.bare_code(function, context);
        self.resolve_fixups(function, context, &mut code)?;

        let placed = &self.placed;
        let size = code.bytes.len() as u32;
        let has_debug = !function.debug.scopes.is_empty() && !context.module.debug.units.is_empty();
        if has_debug && size > 0 && context.module.symbols[function.symbol].is_defined {
            code.debug = Some(
                describer
                    .describe_function(function, context, placed, size)
                    .into(),
            );
        }
        code.handlers = exceptions::describe(function, context.module, placed, size).map(Box::new);
        code.unwinder = unwinder(context, code.handlers.is_some(), has_debug);
        if let Output::Assembly { fence, .. } = output {
            let leaves_reach =
                !knows_sizes && context.target.object_format().has_relaxing_assembler;
            code.listing =
                Some(listing::print(function, context, placed, &code, fence, leaves_reach)?.into());
        } else if code.unwinder.is_some() && size > 0 {
            code.unwind = Some(self.unwind_program(context));
        }
        Ok(Some(code))
    }

    /// The finished bytes and the offsets in them, without fixups or unwind information.
    fn bare_code(&self, function: &MachineFunction, context: &Context) -> Code {
        let offset = |&block: &BlockId| self.placed.block_offset(block);
        let label = |block: &BlockId| Some((function.blocks[*block].label?, offset(block)));
        let tables = function.jump_tables.iter();
        let runs = self.statements.iter().flatten();
        let stated_alignments = runs.map(|run| run.alignment.ilog2() as u8);
        Code {
            bytes: self.finished.bytes.clone(),
            alignment_log2: stated_alignments.fold(alignment_log2(function, context), u8::max),
            jump_tables: tables
                .map(|table| table.targets.iter().map(offset).collect())
                .collect(),
            labels: function.layout.iter().filter_map(label).collect(),
            uses_second_key: context.hardening().uses_second_key == Some(true),
            records: Records::of(function, context, &self.placed),
            thunks: thunks::encode_all(function, context),
            ..Code::default()
        }
    }

    /// Returns whether each statement could be assembled on its own.
    fn assemble_statements(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        output: &Output,
    ) -> Result<bool, Error> {
        self.statements.clear();
        let (Output::Object { assemble, .. } | Output::Assembly { assemble, .. }) = output;
        if function.assembly.is_empty() {
            return Ok(true);
        }
        let code = function
            .layout
            .iter()
            .flat_map(|&block| function.code(block));
        for statement in code.filter_map(|&instruction| Statement::of(function, instruction)) {
            let text = listing::print_alone(function, context, &statement)?;
            let runs = assemble(context.target.object_format().architecture, &text);
            // What lies before the function may leave its start less aligned than a statement needs.
            let has_prefix = function.annotations.is_some() || context.padding_before() > 0;
            let Some(runs) =
                runs.filter(|runs| !has_prefix || runs.iter().all(|it| it.alignment <= 1))
            else {
                self.statements.clear();
                return Ok(false);
            };
            self.statements.push(runs);
        }
        Ok(true)
    }

    /// Fills in the distances to blocks, and keeps the other fixups for the merge.
    fn resolve_fixups(
        &self,
        function: &MachineFunction,
        context: &Context,
        code: &mut Code,
    ) -> Result<(), Error> {
        let fixups = &self.finished.fixups;
        let is_kept = |fixup: &&CodeFixup| !matches!(fixup.target, Operand::Block(_));
        code.fixups
            .reserve_exact(fixups.iter().filter(is_kept).count());
        for fixup in fixups {
            let (target, addend) = match fixup.target {
                Operand::Block(block) if fixup.kind.is_distance() => {
                    write_distance(fixup, self.placed.block_offset(block), &mut code.bytes)?;
                    continue;
                }
                Operand::Block(block) => {
                    let offset = self.placed.block_offset(block);
                    (Label::Code(object_id(function.symbol), offset), 0)
                }
                Operand::Address {
                    reference,
                    modifier,
                    addend,
                } => {
                    let referent = Referent::of(reference, modifier, function, context);
                    (Label::Symbol(code.number_of(referent, context)), addend)
                }
                _ => unreachable!("a fixup awaits a block or an address"),
            };
            code.fixups.push(Fixup {
                addend: i64::from(addend) + i64::from(fixup.bias),
                ..Fixup::new(fixup.offset.into(), fixup.kind, target)
            });
        }
        Ok(())
    }

    fn unwind_program(&self, context: &Context) -> UnwindProgram {
        let rules = &context.target.object_format().unwind;
        let mut program = UnwindProgram::with_capacity(self.unwind_steps.len());
        for &(position, step) in &self.unwind_steps {
            program.push(rules, self.placed.layout.offset(position), step);
        }
        program
    }
}

impl Code {
    /// The number by which this function's fixups name a symbol. See `Code::fixups`.
    #[inline]
    fn number_of(&mut self, referent: Referent, context: &Context) -> obj::SymbolId {
        match referent {
            Referent::Module(symbol) => object_id(symbol),
            Referent::Auxiliary(auxiliary) => {
                let number = context.module.symbols.len() + self.auxiliaries.len();
                self.auxiliaries.push(auxiliary);
                obj::SymbolId(number as u32)
            }
        }
    }
}

fn unwinder(context: &Context, has_handlers: bool, has_debug: bool) -> Option<Unwinder> {
    let attributes = context.attributes;
    if has_handlers || attributes.wants_unwind_table || !attributes.never_unwinds {
        return Some(Unwinder::Program);
    }
    (has_debug || context.options.force_debug_frame).then_some(Unwinder::Debugger)
}

/// Fills in the distance from a fixup to the offset `target` in the same code.
#[inline]
fn write_distance(fixup: &CodeFixup, target: u32, code: &mut [u8]) -> Result<(), Error> {
    let distance = i64::from(target) - i64::from(fixup.offset) + i64::from(fixup.bias);
    let field = fixup.kind.field().expect("a distance has a field");
    let outcome = field.write(&mut code[fixup.offset as usize..], distance);
    outcome.map_err(|_| Error("the function is too large for its branches".to_owned()))
}

/// A function is aligned at least as much as any of its blocks, since padding was worked out from
/// the start of the function.
fn alignment_log2(function: &MachineFunction, context: &Context) -> u8 {
    let format = context.target.object_format();
    let symbol = &context.module.symbols[function.symbol];
    let stated = symbol.alignment.checked_ilog2();
    // A program that states both the section and the alignment may count on the exact layout.
    let is_packed =
        context.attributes.optimize_for_size || (stated.is_some() && symbol.section.is_some());
    let least = if is_packed {
        format.instruction_alignment_log2
    } else {
        format.function_alignment_log2
    };
    let blocks = function
        .layout
        .iter()
        .map(|&block| function.blocks[block].alignment_log2);
    blocks.fold(least.max(stated.unwrap_or(0) as u8), u8::max)
}
