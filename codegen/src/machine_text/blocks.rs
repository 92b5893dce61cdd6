//! The syntax of blocks. Edges carry the arguments of phis, but the text lists them with each
//! `PHI`, as LLVM does.

use rcc_ir::{BlockId, EdgeKind, Span};
use rustc_hash::FxHashMap;

use super::{Mark, Parsed, Parser, Printer, Syntax, SyntaxError, variants};
use crate::machine::{MachineBlock, Operand, Role, Successor, Virtual};

const MAX_ALIGNMENT: u32 = 1 << 16;

const MAX_PROBABILITY: f32 = 1.01;

variants!(EdgeKind { "normal": Normal, "indirect": Indirect, "unwind": Unwind });

impl Printer<'_> {
    /// Prints the blocks in layout order.
    pub fn blocks(&mut self) {
        let function = self.function;
        let mut incoming = vec![Vec::new(); function.blocks.len()];
        for &source in &function.layout {
            for edge in &function.blocks[source].successors {
                incoming[edge.target.0 as usize].push((source, function.arguments(edge)));
            }
        }
        for (position, &block) in function.layout.iter().enumerate() {
            self.write(if position == 0 { "" } else { "\n" });
            self.marked(Mark::Block(block), |printer| {
                printer.block(block, &incoming[block.0 as usize])
            });
        }
    }

    fn block(&mut self, id: BlockId, incoming: &[(BlockId, &[Virtual])]) {
        let function = self.function;
        self.block_heading(id);
        if id == function.layout[0] && !function.live_in.is_empty() {
            self.write("    liveins: ")
                .separated(function.live_in.iter(), |it, register| register.print(it));
            self.write("\n");
        }
        if !function.blocks[id].successors.is_empty() {
            self.write("    successors: ")
                .separated(&function.blocks[id].successors, Self::successor)
                .write("\n");
        }
        for (position, &phi) in function.phis(id).iter().enumerate() {
            self.phi(phi, position, incoming);
        }
        for &instruction in function.code(id) {
            self.write("    ")
                .marked(Mark::Instruction(instruction.location), |it| {
                    it.instruction(instruction)
                });
            self.source_position(instruction.location);
            self.write("\n");
        }
    }

    /// Prints the phi at `position` in its block, with an argument from each predecessor.
    fn phi(&mut self, result: Virtual, position: usize, incoming: &[(BlockId, &[Virtual])]) {
        self.write("    ").definition(result).write(" = PHI");
        if !incoming.is_empty() {
            self.write(" ");
        }
        self.separated(incoming, |printer, (source, arguments)| {
            let argument = arguments.get(position).copied();
            printer.print(&argument).write(", ").print(source);
        });
        self.write("\n");
    }

    fn block_heading(&mut self, id: BlockId) {
        let MachineBlock {
            instructions: _,
            phis: _,
            successors: _,
            label,
            alignment_log2,
            is_rare,
        } = self.function.blocks[id];
        self.write("  bb.").write(id.0);
        let mut is_first = true;
        let mut next = || {
            if std::mem::take(&mut is_first) {
                " ("
            } else {
                ", "
            }
        };
        if let Some(label) = label {
            self.write(next()).write("address-taken ").print(&label);
        }
        if alignment_log2 > 0 {
            self.write(next())
                .write("align ")
                .write(1_u32 << alignment_log2);
        }
        if is_rare {
            self.write(next()).write("rare");
        }
        self.write(if is_first { ":\n" } else { "):\n" });
    }

    fn successor(&mut self, edge: &Successor) {
        self.print(&edge.target).write("(").print(&edge.probability);
        if edge.kind != EdgeKind::Normal {
            self.write(", ").print(&edge.kind);
        }
        self.write(")");
    }
}

/// Where the parts of a body lie in the text.
#[derive(Default)]
pub(super) struct Offsets {
    pub blocks: FxHashMap<BlockId, usize>,
    /// The offset of each instruction, by its position in `MachineFunction::instructions`.
    pub instructions: Vec<usize>,
}

/// For each edge, by source and target: the phi arguments that were read so far, and the offset of
/// the first.
type Arguments = FxHashMap<(BlockId, BlockId), (Vec<Virtual>, usize)>;

impl Parser<'_> {
    pub fn blocks(&mut self) -> Parsed<Offsets> {
        let mut offsets = Offsets::default();
        let mut arguments = Arguments::default();
        while offsets.blocks.is_empty() || !self.rest().is_empty() {
            let id = BlockId(self.index("bb.")?);
            self.require(
                offsets.blocks.insert(id, self.token).is_none(),
                "this block is defined twice",
            )?;
            self.require(
                !self.function.layout.is_empty() || id == BlockId::ENTRY,
                "the first block must be bb.0",
            )?;
            let block = self.block(id, &mut offsets.instructions, &mut arguments)?;
            let blocks = &mut self.function.blocks.raw;
            blocks.resize(blocks.len().max(id.0 as usize + 1), MachineBlock::default());
            self.function.blocks[id] = block;
            self.function.layout.push(id);
        }
        if let Some(&(block, offset)) = self
            .named_blocks
            .iter()
            .find(|(block, _)| !offsets.blocks.contains_key(block))
        {
            return Err(SyntaxError {
                offset,
                message: format!("%bb.{} is not defined", block.0),
            });
        }
        self.attach_arguments(arguments).map(|()| offsets)
    }

    fn block(
        &mut self,
        id: BlockId,
        offsets: &mut Vec<usize>,
        arguments: &mut Arguments,
    ) -> Parsed<MachineBlock> {
        let mut block = self.block_heading()?;
        let first_phi = self.function.phi_registers.len();
        let mut code = Vec::new();
        while !self.rest().is_empty() && !self.sees("bb.") {
            let offset = self.offset();
            if self.eat("liveins:") {
                self.require(
                    id == BlockId::ENTRY,
                    "only the first block lists its live-ins",
                )?;
                self.separated(|parser| {
                    parser
                        .tracked_register()
                        .map(|it| parser.function.live_in.insert(it))
                })?;
            } else if self.eat("successors:") {
                self.successors(&mut block)?;
            } else {
                let results = self.results()?;
                if self.eat_word("PHI") {
                    self.require(code.is_empty(), "a PHI must precede the instructions")?;
                    self.phi(
                        id,
                        &results,
                        self.function.phi_registers.len() - first_phi,
                        arguments,
                    )?;
                } else {
                    self.statement(results, offset, &mut code)?;
                }
            }
            self.end_line()?;
        }
        let first = self.function.instructions.len();
        for statement in &code {
            let instruction = self.build(statement)?;
            self.function.instructions.push(instruction);
            offsets.push(statement.offset);
        }
        block.phis = Span::new(first_phi, self.function.phi_registers.len());
        block.instructions = Span::new(first, self.function.instructions.len());
        Ok(block)
    }

    fn block_heading(&mut self) -> Parsed<MachineBlock> {
        let mut block = MachineBlock::default();
        if self.sees("(") {
            self.delimited("(", ")", |parser| {
                match parser.one_of(&["address-taken", "align", "rare"])? {
                    "address-taken" => block.label = Some(parser.label()?),
                    "align" => {
                        let bytes: u32 = parser.parse()?;
                        parser.require(
                            bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT,
                            "this is no alignment",
                        )?;
                        block.alignment_log2 = bytes.ilog2() as u8;
                    }
                    _ => block.is_rare = true,
                }
                Ok(())
            })?;
        }
        self.expect(":")?;
        self.end_line().map(|()| block)
    }

    fn label(&mut self) -> Parsed<rcc_ir::SymbolId> {
        let label = self.parse()?;
        let function = self.function.symbol;
        let is_own =
            self.context.module.symbols[label].kind == rcc_ir::SymbolKind::Label { function };
        self.require(
            is_own,
            "this is not the address of a block of this function",
        )
        .map(|()| label)
    }

    /// Edges that state no probability share what the others leave.
    fn successors(&mut self, block: &mut MachineBlock) -> Parsed {
        self.separated(|parser| {
            let target = parser.parse()?;
            let mut kind = EdgeKind::Normal;
            let mut probability = f32::NAN;
            if parser.eat("(") {
                probability = parser.parse()?;
                // A sum of probabilities may have been rounded to just above 1.
                parser.require(
                    (0.0..MAX_PROBABILITY).contains(&probability),
                    "a probability lies between 0 and 1",
                )?;
                kind = if parser.eat(",") {
                    parser.parse()?
                } else {
                    kind
                };
                parser.expect(")")?;
            }
            block.successors.push(Successor {
                target,
                kind,
                probability,
                arguments: Span::default(),
            });
            Ok(())
        })?;
        let (open, stated): (Vec<_>, Vec<_>) = block
            .successors
            .iter_mut()
            .partition(|edge| edge.probability.is_nan());
        let share = (1.0 - stated.iter().map(|edge| edge.probability).sum::<f32>()).max(0.0)
            / open.len() as f32;
        for edge in open {
            edge.probability = share;
        }
        Ok(())
    }

    fn phi(
        &mut self,
        block: BlockId,
        results: &[Operand],
        position: usize,
        arguments: &mut Arguments,
    ) -> Parsed {
        let result = if let [Operand::Register(result, Role::Def)] = results {
            result.as_virtual()
        } else {
            None
        };
        let Some(result) = result else {
            return self.fail("a PHI defines one virtual register");
        };
        self.function.phi_registers.push(result);
        if self.at_end_of_line() {
            return Ok(());
        }
        self.separated(|parser| {
            let argument = parser.parse()?;
            parser.expect(",")?;
            let source = parser.parse()?;
            let (known, _) = arguments
                .entry((source, block))
                .or_insert((Vec::new(), parser.token));
            known.push(argument);
            parser.require(
                known.len() == position + 1,
                "each PHI must name each predecessor once",
            )
        })
    }

    /// Moves the arguments that the phis have listed to their edges.
    fn attach_arguments(&mut self, mut arguments: Arguments) -> Parsed {
        let function = &mut *self.function;
        for &source in &function.layout {
            for edge in &mut function.blocks[source].successors {
                let (registers, _) = arguments.remove(&(source, edge.target)).unwrap_or_default();
                edge.arguments = Span::append(&mut function.phi_registers, registers);
            }
        }
        let stray = arguments.into_values().map(|(_, offset)| offset).min();
        stray.map_or(Ok(()), |offset| {
            Err(SyntaxError {
                offset,
                message: "this block is no predecessor".into(),
            })
        })
    }
}
