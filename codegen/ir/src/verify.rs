//! Checks that a function is well formed: its blocks, its edges, the types of its nodes, and
//! dominance.

mod types;

use crate::{BlockId, ControlFlow, Dominators, EdgeKind, Function, IndexVec, Node, Opcode, Value};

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
    flow: ControlFlow,
    dominators: Dominators,
    /// Whether those two describe the function. Unoptimised code often does without them.
    is_analysed: bool,
    homes: IndexVec<Value, BlockId>,
    last_sources: IndexVec<BlockId, BlockId>,
}

/// The home of a floating node.
const EVERYWHERE: BlockId = BlockId(u32::MAX - 1);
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
    /// Checks a function that has not been legalized.
    pub fn verify(&mut self, function: &Function) -> Result<(), Violation> {
        self.check(function).map_err(|violation| *violation)
    }

    fn check(&mut self, function: &Function) -> Verdict {
        self.find_homes(function)?;
        self.last_sources.reset(function.blocks.len(), NOWHERE);
        function
            .blocks
            .indices()
            .try_for_each(|block| self.check_edges(function, block))?;
        self.is_analysed = false;
        for block in function.blocks.indices() {
            let terminator = function.terminator(block);
            for (value, node) in function
                .nodes_of(block)
                .filter(|(_, node)| !node.opcode.is_floating())
            {
                // The most common nodes get copies of the checks, in which most questions are
                // settled.
                match node.opcode {
                    Opcode::Load => self.check_node(function, block, value, node, &node.words[..1]),
                    Opcode::Store => {
                        self.check_node(function, block, value, node, &node.words[..2])
                    }
                    _ => self.check_node(function, block, value, node, function.operands_of(node)),
                }?;
            }
            for edge in function.successors(block) {
                let phis = function.list(function.blocks[edge.target].phis);
                for (&argument, &phi) in function.list(edge.arguments).iter().zip(phis) {
                    let is_available = self.is_available(function, argument, terminator, block)
                        && !(edge.kind == EdgeKind::Unwind
                            && is_result_of_invoke(function, argument, block));
                    require(
                        is_available,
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
        }
        Ok(())
    }

    #[inline(always)]
    fn check_node(
        &mut self,
        function: &Function,
        block: BlockId,
        value: Value,
        node: &Node,
        operands: &[Value],
    ) -> Verdict {
        for &operand in operands {
            let is_available = self.is_available(function, operand, value, block);
            require(
                is_available,
                value,
                "the definition of an operand does not dominate this use",
            )?;
            if !function.exceptions.pads.is_empty() {
                self.check_use_of_invoke(function, operand, value, block)?;
            }
        }
        check_place(function, value, node, block)?;
        if !types::is_well_typed(function, node, operands) {
            return Err(violation(value, &types::describe(function, node)));
        }
        Ok(())
    }

    fn find_homes(&mut self, function: &Function) -> Verdict {
        require(
            !function.blocks.is_empty(),
            Value(0),
            "a function needs at least one block",
        )?;
        self.homes.clear();
        let homes = function.nodes.raw.iter().map(|node| {
            if node.opcode.is_floating() {
                EVERYWHERE
            } else {
                NOWHERE
            }
        });
        self.homes.raw.extend(homes);
        for (id, block) in function.blocks.iter() {
            require(
                !block.nodes.is_empty(),
                Value(block.nodes.start),
                "a block needs a terminator",
            )?;
            for home in &mut self.homes.raw[block.nodes.range()] {
                *home = if *home == NOWHERE { id } else { *home };
            }
            for &phi in function.list(block.phis) {
                let is_own = function.nodes[phi].opcode == Opcode::Phi && self.homes[phi] == id;
                require(is_own, phi, "a block lists a phi that is not its own")?;
            }
        }
        Ok(())
    }

    fn check_edges(&mut self, function: &Function, block: BlockId) -> Verdict {
        let terminator = function.terminator(block);
        let edges = function.successors(block);
        let node = &function.nodes[terminator];
        require(
            node.opcode.is_terminator(),
            terminator,
            "a block must end in a terminator",
        )?;
        let has_right_edges = match node.opcode {
            Opcode::Jump => edges.len() == 1 + usize::from(function.unwind_edge(block).is_some()),
            Opcode::Branch => edges.len() == 2,
            Opcode::Switch | Opcode::TableJump => {
                let cases = &function.cases[node.cases().range()];
                !edges.is_empty() && cases.iter().all(|case| (case.edge as usize) < edges.len())
            }
            Opcode::IndirectJump => true,
            _ => edges.is_empty(),
        };
        require(
            has_right_edges,
            terminator,
            "the block's edges do not fit its terminator",
        )?;
        for edge in edges {
            require(
                (edge.target.0 as usize) < function.blocks.len(),
                terminator,
                "an edge leads to no block",
            )?;
            require(
                edge.target != BlockId::ENTRY,
                terminator,
                "the entry block cannot be branched to",
            )?;
            let previous = std::mem::replace(&mut self.last_sources[edge.target], block);
            require(previous != block, terminator, "two edges share a target")?;
            let is_pad = function.exceptions.pad_at(edge.target).is_some();
            let message =
                "an invoke must unwind to a landing pad, and nothing else may lead to one";
            require(
                is_pad == (edge.kind == EdgeKind::Unwind),
                terminator,
                message,
            )?;
            let phi_count = function.blocks[edge.target].phis.len();
            require(
                edge.arguments.len() == phi_count,
                terminator,
                "an edge needs one argument for each phi",
            )?;
        }
        Ok(())
    }

    /// The results of an invoke exist only if it returned.
    #[inline]
    fn check_use_of_invoke(
        &mut self,
        function: &Function,
        operand: Value,
        user: Value,
        block: BlockId,
    ) -> Verdict {
        let home = self.homes[operand];
        if function.nodes[operand].opcode != Opcode::Result
            || home == NOWHERE
            || !is_result_of_invoke(function, operand, home)
        {
            return Ok(());
        }
        let onward = if home == block {
            NOWHERE
        } else {
            function.successors(home)[0].target
        };
        require(
            self.precedes(function, onward, block),
            user,
            "the result of an invoke is used where it may have thrown",
        )
    }

    #[inline(always)]
    fn is_available(
        &mut self,
        function: &Function,
        operand: Value,
        user: Value,
        block: BlockId,
    ) -> bool {
        let Some(&home) = self.homes.raw.get(operand.0 as usize) else {
            return false;
        };
        (home == EVERYWHERE) | (home == block) & (operand < user)
            || self.precedes(function, if home == block { NOWHERE } else { home }, block)
    }

    /// Whether every way to `block` leads through `home`. That holds even for `NOWHERE` if there is
    /// no way.
    #[inline]
    fn precedes(&mut self, function: &Function, home: BlockId, block: BlockId) -> bool {
        if home == BlockId::ENTRY {
            return true;
        }
        if !self.is_analysed {
            self.analyse(function);
        }
        home != NOWHERE && self.dominators.dominates(home, block) || !self.flow.is_reachable(block)
    }

    #[inline(never)]
    fn analyse(&mut self, function: &Function) {
        self.flow.compute(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.dominators.compute(&self.flow);
        self.is_analysed = true;
    }
}

fn is_result_of_invoke(function: &Function, value: Value, block: BlockId) -> bool {
    function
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
                function.nodes[node.words[0]].opcode,
                Opcode::Call | Opcode::InlineAssembly | Opcode::VendorEffect
            );
            require(has_results, value, "a result belongs to no call")
        }
        opcode if opcode.is_terminator() => require(
            value == function.terminator(block),
            value,
            "a terminator lies in the middle of a block",
        ),
        _ => Ok(()),
    }
}
