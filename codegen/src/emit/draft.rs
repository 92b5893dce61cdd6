//! Turns instructions into bytes, in two steps around branch relaxation.
//!
//! The *draft* has every branch in its short form and no padding. Relaxation then says which
//! branches must grow and how much padding each aligned block needs. The finished code is the draft
//! with just those fragments replaced, so no other instruction is encoded twice.

use std::ops::Range;

use rcc_ir::{BlockId, Index};
use rcc_objwriter::{self as obj, Branch, Position, UnwindStep};

use super::Emitter;
use crate::Context;
use crate::assembly::template::Statement;
use crate::encoded::{Placed, has_encoding};
use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference,
};
use crate::target::{CodeFixup, Encoding, Reach};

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
    pub(super) fn write_draft(&mut self, function: &MachineFunction, context: &Context) {
        clear(&mut self.draft);
        self.placed.reset(function.blocks.len());
        self.unwind_steps.clear();
        let mut statement_count = 0;
        for &block in &function.layout {
            self.draft_padding(function.blocks[block].alignment_log2);
            self.placed.blocks[block.index()] = self.position();
            for &instruction in function.code(block) {
                self.placed.instructions.push(self.position());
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
                    self.unwind_steps.push((self.position(), step));
                } else if let Some(statement) = Statement::of(function, instruction) {
                    self.draft_assembly(&statement, statement_count);
                    statement_count += 1;
                } else {
                    assert!(
                        !matches!(
                            instruction.opcode,
                            MachineOpcode::COPY | MachineOpcode::UNDEFINED
                        ),
                        "a pseudo-instruction has outlived register allocation"
                    );
                }
            }
            self.placed.block_ends[block.index()] = self.position();
        }
    }

    /// The end of the draft so far.
    #[inline(always)]
    fn position(&self) -> Position {
        self.placed.layout.position(self.draft.bytes.len())
    }

    #[inline]
    fn draft_padding(&mut self, alignment_log2: u8) {
        if alignment_log2 > 0 {
            let end = self.draft.bytes.len();
            let padding = self.placed.layout.add_padding(end, 1 << alignment_log2);
            self.placed.fragments.push((padding, None));
        }
    }

    /// If the statement was not assembled, the bytes just stand for its size, and the fixups for
    /// its use of symbols.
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
    pub(super) fn write_finished(&mut self, function: &MachineFunction, context: &Context) {
        let Self {
            draft,
            finished,
            placed,
            ..
        } = self;
        clear(finished);
        let mut fixups = &draft.fixups[..];
        // Copies a run of the draft with its fixups. The runs must come in order.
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
}

fn clear(encoding: &mut Encoding) {
    encoding.bytes.clear();
    encoding.fixups.clear();
}
