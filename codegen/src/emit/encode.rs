//! Encodes a function: a draft with short branches, relaxation, and then the final bytes and
//! fixups.

use std::ops::Range;

use rcc_ir::{BlockId, Index};
use rcc_objwriter::{
    self as obj, Branch, CodeRun, Fixup, Label, Position, UnwindProgram, UnwindStep,
};
use rustc_hash::FxHashMap;

use super::symbols::Referent;
use super::{Code, Output, exceptions, listing};
use crate::assembly::template::Statement;
use crate::debug::Describer;
use crate::encoded::{Placed, has_encoding, object_id};
use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference,
};
use crate::target::{CodeFixup, Encoding, Reach};
use crate::{Context, Error};

/// The buffers of one worker.
#[derive(Default)]
pub struct Emitter {
    draft: Encoding,
    finished: Encoding,
    placed: Placed,
    /// The size of the long form of each branch that has been met.
    long_sizes: FxHashMap<MachineOpcode, u8>,
    unwind_steps: Vec<(Position, UnwindStep)>,
    /// The code of each statement of inline assembly, in the order of emission; none unless all
    /// stand alone.
    statements: Vec<Vec<CodeRun>>,
}

/// The block whose distance decides the instruction's encoding. All other instructions have the
/// long reach.
#[inline]
pub(super) fn relaxable_target(
    function: &MachineFunction,
    instruction: Instruction,
) -> Option<BlockId> {
    if !instruction.effects.contains(Effects::RELAXABLE) {
        return None;
    }
    function
        .operands(instruction)
        .iter()
        .find_map(|operand| match *operand {
            Operand::Block(block) => Some(block),
            _ => None,
        })
}

#[inline]
pub(super) fn unwind_step(
    function: &MachineFunction,
    instruction: Instruction,
) -> Option<UnwindStep> {
    if instruction.opcode != MachineOpcode::UNWIND {
        return None;
    }
    let [Operand::Immediate(index), ..] = *function.operands(instruction) else {
        unreachable!("an unwind instruction names its step")
    };
    Some(function.unwind_steps[index as usize])
}

impl Emitter {
    /// Gives nothing if the function has inline assembly for which the whole module must be text.
    pub fn emit(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        output: &Output,
        describer: &mut Describer,
    ) -> Result<Option<Code>, Error> {
        if !self.assemble_statements(function, context, output)? && !output.is_assembly() {
            return Ok(None);
        }
        self.write_draft(function, context);
        self.placed.layout.relax(&self.placed.blocks);
        self.write_finished(function, context);

        let placed = &self.placed;
        let offsets = |blocks: &[BlockId]| {
            blocks
                .iter()
                .map(|&block| placed.block_offset(block))
                .collect()
        };
        let label =
            |&block: &BlockId| Some((function.blocks[block].label?, placed.block_offset(block)));
        let mut code = Code {
            bytes: self.finished.bytes.clone(),
            alignment_log2: self
                .statements
                .iter()
                .flatten()
                .fold(alignment_log2(function, context), |most, run| {
                    most.max(run.alignment.ilog2() as u8)
                }),
            jump_tables: function
                .jump_tables
                .iter()
                .map(|table| offsets(&table.targets))
                .collect(),
            labels: function.layout.iter().filter_map(label).collect(),
            uses_second_key: context.hardening().uses_second_key == Some(true),
            prefix: function.prefix.clone(),
            patch_distance: patch_distance(context),
            ..Code::default()
        };
        self.resolve_fixups(function, context, &mut code)?;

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
        code.is_unwound_at_run_time = code.handlers.is_some()
            || context.attributes.wants_unwind_table
            || !context.attributes.never_unwinds;
        code.has_unwind =
            code.is_unwound_at_run_time || has_debug || context.options.force_debug_frame;
        if output.is_assembly() {
            code.listing = Some(listing::print(function, context, placed, &code)?.into());
        } else if code.has_unwind && size > 0 {
            code.unwind = Some(self.unwind_program(context));
        }
        Ok(Some(code))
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
        let code = function
            .layout
            .iter()
            .filter(|_| !function.assembly.is_empty())
            .flat_map(|&it| function.code(it));
        for statement in code.filter_map(|&instruction| Statement::of(function, instruction)) {
            let text = listing::print_alone(function, context, &statement)?;
            let Some(runs) = assemble(context.target.object_format().architecture, &text) else {
                self.statements.clear();
                return Ok(false);
            };
            self.statements.push(runs);
        }
        Ok(true)
    }

    fn write_draft(&mut self, function: &MachineFunction, context: &Context) {
        clear(&mut self.draft);
        self.placed.layout.clear();
        self.placed.fragments.clear();
        self.placed.instructions.clear();
        self.unwind_steps.clear();
        self.placed.blocks.clear();
        self.placed
            .blocks
            .resize(function.blocks.len(), Position::default());
        self.placed
            .block_ends
            .resize(function.blocks.len(), Position::default());
        let mut statement_count = 0;
        for &block in &function.layout {
            let Placed {
                layout,
                fragments,
                blocks,
                ..
            } = &mut self.placed;
            let alignment_log2 = function.blocks[block].alignment_log2;
            if alignment_log2 > 0 {
                fragments.push((
                    layout.add_padding(self.draft.bytes.len(), 1 << alignment_log2),
                    None,
                ));
            }
            blocks[block.index()] = layout.position(self.draft.bytes.len());
            for &instruction in function.code(block) {
                self.placed
                    .instructions
                    .push(self.placed.layout.position(self.draft.bytes.len()));
                if let Some(target) = relaxable_target(function, instruction) {
                    self.draft_branch(function, context, instruction, target);
                } else if has_encoding(instruction) {
                    let operands = function.operands(instruction);
                    context.target.encode(
                        instruction.opcode,
                        operands,
                        Reach::Long,
                        &mut self.draft,
                    );
                } else if let Some(step) = unwind_step(function, instruction) {
                    self.unwind_steps
                        .push((self.placed.layout.position(self.draft.bytes.len()), step));
                } else if let Some(statement) = Statement::of(function, instruction) {
                    self.draft_assembly(&statement, statement_count);
                    statement_count += 1;
                } else {
                    let is_marker = !matches!(
                        instruction.opcode,
                        MachineOpcode::COPY | MachineOpcode::UNDEFINED
                    );
                    assert!(
                        is_marker,
                        "a pseudo-instruction has outlived register allocation"
                    );
                }
            }
            self.placed.block_ends[block.index()] =
                self.placed.layout.position(self.draft.bytes.len());
        }
    }

    /// If it was not assembled, the bytes just stand for its size, and the fixups for its use of
    /// symbols.
    fn draft_assembly(&mut self, statement: &Statement, number: usize) {
        let Encoding { bytes, fixups } = &mut self.draft;
        let Placed {
            layout, fragments, ..
        } = &mut self.placed;
        if let Some(runs) = self.statements.get(number) {
            for run in runs {
                bytes.extend_from_slice(&run.bytes);
                if run.alignment > 1 {
                    fragments.push((
                        layout.add_limited_padding(bytes.len(), run.alignment, run.most_padding),
                        None,
                    ));
                }
            }
            return;
        }
        for symbol in statement.symbols() {
            let target = Operand::Address {
                reference: Reference::Symbol(symbol),
                modifier: Modifier::Direct,
                addend: 0,
            };
            fixups.push(CodeFixup {
                offset: bytes.len() as u32,
                kind: obj::FixupKind::Absolute64,
                target,
                bias: 0,
            });
            bytes.extend([0; 8]);
        }
        bytes.resize(bytes.len() + statement.estimated_bytes(), 0);
    }

    fn draft_branch(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        branch: Instruction,
        target: BlockId,
    ) {
        let start = self.draft.bytes.len();
        let operands = function.operands(branch);
        context
            .target
            .encode(branch.opcode, operands, Reach::Short, &mut self.draft);
        let fixup = self
            .draft
            .fixups
            .last()
            .expect("a relaxable branch has a fixup");
        let long_size = *self.long_sizes.entry(branch.opcode).or_insert_with(|| {
            let mut long = Encoding::default();
            context
                .target
                .encode(branch.opcode, operands, Reach::Long, &mut long);
            long.bytes.len() as u8
        });
        let description = Branch {
            label: target.0,
            kind: fixup.kind,
            bias: fixup.bias - (fixup.offset - start as u32) as i32,
            short_size: (self.draft.bytes.len() - start) as u8,
            long_size,
        };
        self.placed.fragments.push((
            self.placed.layout.add_branch(start, description),
            Some(branch),
        ));
    }

    /// Copies the draft, with padding and long branches in place of what they replace.
    fn write_finished(&mut self, function: &MachineFunction, context: &Context) {
        let Self {
            draft,
            finished,
            placed,
            ..
        } = self;
        clear(finished);
        let mut fixups = &draft.fixups[..];
        let mut copy = |run: Range<usize>, finished: &mut Encoding| {
            let shift = (finished.bytes.len() - run.start) as u32;
            finished.bytes.extend_from_slice(&draft.bytes[run.clone()]);
            while let Some((fixup, rest)) = fixups.split_first()
                && (fixup.offset as usize) < run.end
            {
                if fixup.offset as usize >= run.start {
                    finished.fixups.push(CodeFixup {
                        offset: fixup.offset + shift,
                        ..*fixup
                    });
                }
                fixups = rest;
            }
        };
        let mut copied = 0;
        for &(fragment, branch) in &placed.fragments {
            let Some((replaced, size)) = placed.layout.change(fragment) else {
                continue;
            };
            copy(copied..replaced.start, finished);
            let end = finished.bytes.len() + size;
            match branch {
                Some(branch) => context.target.encode(
                    branch.opcode,
                    function.operands(branch),
                    Reach::Long,
                    finished,
                ),
                None => (context.target.object_format().write_padding)(&mut finished.bytes, size),
            }
            assert_eq!(
                finished.bytes.len(),
                end,
                "a long branch has the same size wherever it is"
            );
            copied = replaced.end;
        }
        copy(copied..draft.bytes.len(), finished);
    }

    /// Fills in the distances to blocks, and keeps the other fixups for the merge.
    fn resolve_fixups(
        &self,
        function: &MachineFunction,
        context: &Context,
        code: &mut Code,
    ) -> Result<(), Error> {
        code.fixups.reserve_exact(
            self.finished
                .fixups
                .iter()
                .filter(|it| !matches!(it.target, Operand::Block(_)))
                .count(),
        );
        for &CodeFixup {
            offset,
            kind,
            target,
            bias,
        } in &self.finished.fixups
        {
            let (target, addend) = match target {
                Operand::Block(block) if kind.is_distance() => {
                    let distance = i64::from(self.placed.block_offset(block)) - i64::from(offset)
                        + i64::from(bias);
                    let field = kind.field().expect("a distance has a field");
                    if field
                        .write(&mut code.bytes[offset as usize..], distance)
                        .is_err()
                    {
                        return Err(Error(
                            "the function is too large for its branches".to_owned(),
                        ));
                    }
                    continue;
                }
                Operand::Block(block) => (
                    Label::Code(object_id(function.symbol), self.placed.block_offset(block)),
                    0,
                ),
                Operand::Address {
                    reference,
                    modifier,
                    addend,
                } => {
                    let symbol = match Referent::of(reference, modifier, function, context) {
                        Referent::Module(symbol) => object_id(symbol),
                        Referent::Auxiliary(auxiliary) => {
                            code.auxiliaries.push(auxiliary);
                            obj::SymbolId(
                                (context.module.symbols.len() + code.auxiliaries.len() - 1) as u32,
                            )
                        }
                    };
                    (Label::Symbol(symbol), addend)
                }
                _ => unreachable!("a fixup awaits a block or an address"),
            };
            let addend = i64::from(addend) + i64::from(bias);
            code.fixups.push(Fixup {
                addend,
                ..Fixup::new(offset.into(), kind, target)
            });
        }
        Ok(())
    }

    fn unwind_program(&self, context: &Context) -> UnwindProgram {
        let rules = &context.target.object_format().unwind;
        let mut program = UnwindProgram::with_capacity(self.unwind_steps.len());
        self.unwind_steps.iter().for_each(|&(position, step)| {
            program.push(rules, self.placed.layout.offset(position), step)
        });
        program
    }
}

fn patch_distance(context: &Context) -> Option<u32> {
    let rcc_ir::Instrumentation {
        padding_before,
        padding_after,
        ..
    } = context.attributes.instrumentation;
    let unit_log2 = context.target.object_format().instruction_alignment_log2;
    (padding_before > 0 || padding_after > 0).then(|| u32::from(padding_before) << unit_log2)
}

fn clear(encoding: &mut Encoding) {
    encoding.bytes.clear();
    encoding.fixups.clear();
}

/// At least that of every block, since padding was worked out from the start of the function.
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
