//! Checks that a function is well formed: its blocks, its edges, the types of its nodes, and
//! dominance.

mod edges;
mod legal;
mod types;

use crate::{
    BlockId, ControlFlow, Dominators, EdgeKind, Function, IndexVec, Node, Opcode, Span, Value,
};

/// How far a function has come, which decides the rules that it must follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// As a reader has made it.
    #[default]
    Input,
    /// Passes may have removed blocks.
    Edited,
    /// Its types and operations are those of a target.
    Legal,
}

/// The first broken rule that the verifier found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The node at fault.
    pub value: Value,
    pub message: String,
}

/// Keeps its buffers between functions.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    phase: Phase,
    flow: ControlFlow,
    dominators: Dominators,
    /// The block of each node.
    homes: IndexVec<Value, BlockId>,
    /// Whether those three describe the function. Unoptimised code often does without them.
    is_analysed: bool,
    last_sources: IndexVec<BlockId, BlockId>,
}

const NOWHERE: BlockId = BlockId(u32::MAX);

type Verdict = Result<(), Box<Violation>>;

#[inline(always)]
fn require(holds: bool, value: Value, message: &str) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(violation(value, message))
    }
}

#[cold]
fn violation(value: Value, message: &str) -> Box<Violation> {
    Box::new(Violation {
        value,
        message: message.into(),
    })
}

impl Verifier {
    /// Checks a function that has just been read.
    pub fn verify(&mut self, function: &Function) -> Result<(), Violation> {
        self.verify_in(Phase::Input, function)
    }

    pub fn verify_in(&mut self, phase: Phase, function: &Function) -> Result<(), Violation> {
        self.phase = phase;
        self.is_analysed = false;
        self.check(function).map_err(|violation| *violation)
    }

    fn check(&mut self, function: &Function) -> Verdict {
        self.check_blocks(function)?;
        self.last_sources.reset(function.blocks.len(), NOWHERE);
        let blocks = function.blocks.indices();
        let blocks = blocks.filter(|&block| !function.blocks[block].is_removed());
        for block in blocks.clone() {
            edges::check(function, block, &mut self.last_sources)?;
        }
        for block in blocks {
            self.check_nodes(function, block)?;
            self.check_arguments(function, block)?;
        }
        Ok(())
    }

    #[inline]
    fn check_nodes(&mut self, function: &Function, block: BlockId) -> Verdict {
        let start = function.blocks[block].nodes.start;
        let dominating = if block == BlockId::ENTRY {
            Span::default()
        } else {
            function.blocks[BlockId::ENTRY].nodes
        };
        let has_invokes = !function.exceptions.pads.is_empty();
        for (value, node) in function.nodes_of(block) {
            if node.opcode.is_floating() {
                continue;
            }
            let operands = function.operands_of(node);
            let earlier = Span {
                start,
                end: value.0,
            };
            for &operand in operands {
                let is_available = earlier.contains(operand.0) | dominating.contains(operand.0)
                    || self.is_available(function, operand, value, block);
                require(
                    is_available,
                    value,
                    "the definition of an operand does not dominate this use",
                )?;
                if has_invokes && function.nodes[operand].opcode == Opcode::Result {
                    self.check_use_of_result(function, operand, value, block)?;
                }
            }
            check_place(function, value, node, block)?;
            self.check_types(function, value, node, operands)?;
        }
        Ok(())
    }

    #[inline]
    fn check_arguments(&mut self, function: &Function, block: BlockId) -> Verdict {
        let terminator = function.terminator(block);
        for edge in function.successors(block) {
            let phis = function.list(function.blocks[edge.target].phis);
            for (&argument, &phi) in function.list(edge.arguments).iter().zip(phis) {
                let is_lost =
                    edge.kind == EdgeKind::Unwind && is_result_of_invoke(function, argument, block);
                require(
                    self.is_available(function, argument, terminator, block) && !is_lost,
                    phi,
                    "an input of this phi does not dominate the block it comes from",
                )?;
                require(
                    function.ty(argument) == function.ty(phi),
                    phi,
                    "an input of this phi has another type",
                )?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn check_types(
        &self,
        function: &Function,
        value: Value,
        node: &Node,
        operands: &[Value],
    ) -> Verdict {
        let is_well_typed = match self.phase {
            Phase::Input | Phase::Edited => types::is_well_typed(function, node, operands),
            Phase::Legal => legal::is_well_typed(function, node, operands),
        };
        if !is_well_typed {
            return Err(violation(value, &types::describe(function, node)));
        }
        Ok(())
    }

    fn check_blocks(&self, function: &Function) -> Verdict {
        require(
            !function.blocks.is_empty(),
            Value(0),
            "a function needs at least one block",
        )?;

        for (id, block) in function.blocks.iter() {
            let may_be_removed = self.phase != Phase::Input && id != BlockId::ENTRY;
            require(
                !block.is_removed() || may_be_removed,
                Value(block.nodes.start),
                "a block needs a terminator",
            )?;

            for &phi in function.list(block.phis) {
                let is_own =
                    function.nodes[phi].opcode == Opcode::Phi && block.nodes.contains(phi.0);
                require(is_own, phi, "a block lists a phi that is not its own")?;
            }
        }
        Ok(())
    }

    /// The results of an invoke exist only if it returned.
    #[inline]
    fn check_use_of_result(
        &mut self,
        function: &Function,
        operand: Value,
        user: Value,
        block: BlockId,
    ) -> Verdict {
        let home = self.home(function, operand, block);
        if home == NOWHERE || !is_result_of_invoke(function, operand, home) {
            return Ok(());
        }
        let onward = if home == block {
            NOWHERE
        } else {
            function.successors(home)[0].target
        };
        require(
            self.dominates(function, onward, block),
            user,
            "the result of an invoke is used where it may have thrown",
        )
    }

    fn is_available(
        &mut self,
        function: &Function,
        operand: Value,
        user: Value,
        block: BlockId,
    ) -> bool {
        let Some(node) = function.nodes.raw.get(operand.0 as usize) else {
            return false;
        };
        node.opcode.is_floating()
            || match self.home(function, operand, block) {
                home if home != block => self.dominates(function, home, block),
                _ => operand < user || self.dominates(function, NOWHERE, block),
            }
    }

    /// The block of a node that is used in `block`.
    #[inline]
    fn home(&mut self, function: &Function, value: Value, block: BlockId) -> BlockId {
        let likely = [block, BlockId::ENTRY]
            .into_iter()
            .find(|&it| function.is_in_block(value, it));
        likely.unwrap_or_else(|| {
            self.analyse(function);
            self.homes[value]
        })
    }

    /// Whether every way to `block` leads through `home`. That holds even for `NOWHERE` if there is
    /// no way.
    #[inline]
    fn dominates(&mut self, function: &Function, home: BlockId, block: BlockId) -> bool {
        if home == BlockId::ENTRY {
            return true;
        }
        self.analyse(function);
        home != NOWHERE && self.dominators.dominates(home, block) || !self.flow.is_reachable(block)
    }

    #[inline]
    fn analyse(&mut self, function: &Function) {
        if std::mem::replace(&mut self.is_analysed, true) {
            return;
        }
        self.flow.compute_of(function);
        self.dominators.compute(&self.flow);
        self.homes.reset(function.nodes.len(), NOWHERE);
        for (id, block) in function.blocks.iter() {
            self.homes.raw[block.nodes.range()].fill(id);
        }
    }
}

fn is_result_of_invoke(function: &Function, value: Value, block: BlockId) -> bool {
    function.nodes[value].opcode == Opcode::Result
        && function
            .invoke(block)
            .is_some_and(|call| call < value && value < function.terminator(block))
}

#[inline(always)]
fn check_place(function: &Function, value: Value, node: &Node, block: BlockId) -> Verdict {
    match node.opcode {
        Opcode::Parameter => require(
            block == BlockId::ENTRY,
            value,
            "a parameter lies outside the entry block",
        ),
        Opcode::Result => {
            let has_results = matches!(
                function.nodes[node.producer()].opcode,
                Opcode::Call | Opcode::InlineAssembly | Opcode::Vendor | Opcode::VendorEffect
            );
            require(has_results, value, "a result belongs to no call")?;
            let previous = Value(value.0.saturating_sub(1));
            let sibling = function.nodes[previous].operands_if(Opcode::Result);
            require(
                previous == node.producer() || sibling == Some([node.producer()]),
                value,
                "a result does not follow its call",
            )
        }
        opcode if opcode.is_terminator() => require(
            value == function.terminator(block),
            value,
            "a terminator lies in the middle of a block",
        ),
        _ => Ok(()),
    }
}
