//! Checks the invariants that machine passes rely on.

mod shape;

use rcc_ir::{BlockId, ControlFlow, Dominators, EdgeKind, IndexVec};

use crate::Context;
use crate::machine::{
    Effects, Form, Instruction, MachineFunction, MachineOpcode, Operand, RegisterSet, Role, Virtual,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub block: BlockId,
    /// The position of an instruction in the block.
    pub position: Option<usize>,
    pub message: String,
}

impl Fault {
    fn at(block: BlockId, position: Option<usize>) -> impl Fn(String) -> Self {
        move |message| Self {
            block,
            position,
            message,
        }
    }
}

type Verdict = Result<(), String>;
type Located = Result<(), Fault>;

fn require(condition: bool, fault: &str) -> Verdict {
    if condition {
        Ok(())
    } else {
        Err(fault.to_owned())
    }
}

pub fn verify(function: &MachineFunction, form: Form, context: &Context) -> Located {
    let mut verifier = Verifier {
        function,
        form,
        context,
        is_placed: vec![false; function.blocks.len()].into(),
        is_operand_owned: vec![false; function.operands.len()],
        definitions: vec![None; function.classes.len()].into(),
    };
    for &block in &function.layout {
        let is_repeated = std::mem::replace(&mut verifier.is_placed[block], true);
        require(!is_repeated, "the block is in the layout twice")
            .map_err(Fault::at(block, None))?;
    }
    for (position, &block) in function.layout.iter().enumerate() {
        verifier.code(block)?;
        verifier
            .edges(block, function.layout.get(position + 1).copied())
            .map_err(Fault::at(block, None))?;
    }
    if form == Form::Ssa {
        let mut flow = ControlFlow::default();
        let mut dominators = Dominators::default();
        flow.compute(function.blocks.len(), |block| {
            function.blocks[block]
                .successors
                .iter()
                .map(|edge| edge.target)
        });
        dominators.compute(&flow);
        for &block in &function.layout {
            let is_live = flow.is_reachable(block) || function.code(block).is_empty();
            require(is_live, "an unreachable block has code").map_err(Fault::at(block, None))?;
            verifier.uses(block, &dominators)?;
        }
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a MachineFunction,
    form: Form,
    context: &'a Context<'a>,
    is_placed: IndexVec<BlockId, bool>,
    is_operand_owned: Vec<bool>,
    /// The block of each definition, and the position from which it may be used there.
    definitions: IndexVec<Virtual, Option<(BlockId, usize)>>,
}

/// What the instructions so far in a block have left for the next.
struct Available {
    registers: RegisterSet,
    flags: bool,
    is_terminating: bool,
}

impl Verifier<'_> {
    fn edges(&self, block: BlockId, next: Option<BlockId>) -> Verdict {
        let function = self.function;
        let successors = &function.blocks[block].successors;
        let mut targets: Vec<_> = successors.iter().map(|edge| edge.target).collect();
        targets.sort_unstable();
        require(
            targets.windows(2).all(|pair| pair[0] != pair[1]),
            "two edges have the same target",
        )?;
        let leads_to = |target| targets.binary_search(&target).is_ok();
        let branches = &function.code(block)[function.first_terminator(block)..];
        let mut named: Vec<_> = branches
            .iter()
            .filter_map(|&branch| function.branch_target(branch))
            .collect();
        named.extend(
            function
                .jump_tables
                .iter()
                .filter(|table| table.owner == block)
                .flat_map(|table| &table.targets),
        );
        if !successors.is_empty()
            && !branches
                .last()
                .is_some_and(|last| last.has(Effects::NO_FALL_THROUGH))
        {
            require(
                matches!(self.form, Form::Placed | Form::Framed),
                "the block falls through before placement",
            )?;
            named.push(next.ok_or("the last block falls through")?);
        }
        require(
            named.iter().all(|&target| leads_to(target)),
            "control passes to a block that is no successor",
        )?;
        named.sort_unstable();
        for edge in successors {
            require(
                self.is_placed[edge.target],
                "a successor is not in the layout",
            )?;
            let is_named = named.binary_search(&edge.target).is_ok();
            require(
                is_named || edge.kind != EdgeKind::Normal,
                "no branch leads to a successor",
            )?;
            require(edge.target != BlockId::ENTRY, "an edge leads to the entry")?;
            let is_pad = function.exceptions.pad_at(edge.target).is_some();
            require(
                is_pad == (edge.kind == EdgeKind::Unwind),
                "unwind edges, and no others, lead to landing pads",
            )?;
            let arguments = function.arguments(edge);
            let phis = function.phis(edge.target);
            require(
                arguments.len() == phis.len(),
                "an edge has the wrong number of arguments",
            )?;
            let bank = |&register: &Virtual| function.classes[register].bank;
            require(
                arguments.iter().map(bank).eq(phis.iter().map(bank)),
                "a phi argument is in the wrong bank",
            )?;
        }
        Ok(())
    }

    fn code(&mut self, block: BlockId) -> Located {
        let function = self.function;
        function
            .phis(block)
            .iter()
            .try_for_each(|&phi| self.define(phi, block, 0))
            .map_err(Fault::at(block, None))?;
        let registers = function.registers_on_entry(block);
        let mut available = Available {
            registers,
            flags: false,
            is_terminating: false,
        };
        for (position, &instruction) in function.code(block).iter().enumerate() {
            let mut defined = function
                .operands(instruction)
                .iter()
                .filter_map(|operand| operand.virtual_def());
            defined
                .try_for_each(|register| self.define(register, block, position + 1))
                .and_then(|()| shape::check(function, instruction, self.form, self.context))
                .and_then(|()| self.operands(instruction, &available))
                .and_then(|()| self.order(instruction, &mut available))
                .map_err(Fault::at(block, Some(position)))?;
        }
        Ok(())
    }

    fn define(&mut self, register: Virtual, block: BlockId, position: usize) -> Verdict {
        require(self.form == Form::Ssa, "a virtual register remains")?;
        require(
            self.definitions[register]
                .replace((block, position))
                .is_none(),
            "a register is defined twice",
        )
    }

    fn operands(&mut self, instruction: Instruction, available: &Available) -> Verdict {
        let owned = &mut self.is_operand_owned[instruction.operands.range()];
        require(
            !owned.contains(&true),
            "its operands belong to another instruction too",
        )?;
        owned.fill(true);
        let is_ssa = self.form == Form::Ssa;
        let is_abstract = matches!(
            instruction.opcode,
            MachineOpcode::COPY | MachineOpcode::UNDEFINED
        );
        require(is_ssa || !is_abstract, "it remains after allocation")?;
        let operands = self.function.operands(instruction);
        for &operand in operands {
            let Operand::Register(register, role) = operand else {
                continue;
            };
            if register.as_virtual().is_some() {
                require(is_ssa, "a virtual register remains")?;
                require(
                    !available.is_terminating,
                    "only the first terminator may name a virtual register",
                )?;
            } else if is_ssa && !role.is_def() && register.is_tracked_physical() {
                let is_set =
                    (available.registers | self.function.frame.reserved).contains(register);
                require(
                    is_set,
                    "it reads a physical register that the block has not set",
                )?;
            }
            if let Role::Tied(position) = role {
                let partner = operands.get(usize::from(position));
                let Some(&Operand::Register(defined, Role::Def | Role::EarlyDef)) = partner else {
                    return Err(
                        "an operand is tied to something other than a definition".to_owned()
                    );
                };
                require(is_ssa || defined == register, "tied operands differ")?;
            }
        }
        Ok(())
    }

    fn order(&self, instruction: Instruction, available: &mut Available) -> Verdict {
        let is_terminator = instruction.has(Effects::TERMINATOR);
        // Frame lowering may describe the state after a return.
        let may_follow = is_terminator || instruction.opcode == MachineOpcode::UNWIND;
        require(
            may_follow || !available.is_terminating,
            "it follows a terminator",
        )?;
        available.is_terminating |= is_terminator;
        let needs_flags = self.form == Form::Ssa && instruction.has(Effects::READS_FLAGS);
        require(
            available.flags || !needs_flags,
            "it reads flags that nothing has set",
        )?;
        available.flags = !instruction.has(Effects::CALL)
            && (available.flags || instruction.has(Effects::WRITES_FLAGS));
        let mut clobbered = RegisterSet::EMPTY;
        let mut defined = RegisterSet::EMPTY;
        for &operand in self.function.operands(instruction) {
            match operand {
                Operand::Clobbers(set) => clobbered |= self.function.clobber_sets[set],
                Operand::Register(register, role)
                    if role.is_def() && register.is_tracked_physical() =>
                {
                    defined.insert(register);
                }
                _ => {}
            }
        }
        available.registers = (available.registers - clobbered) | defined;
        Ok(())
    }

    fn uses(&self, block: BlockId, dominators: &Dominators) -> Located {
        let function = self.function;
        let check = |register: Virtual, position: usize| match self.definitions[register] {
            Some((home, from))
                if dominators.dominates(home, block) && (home != block || from <= position) =>
            {
                Ok(())
            }
            _ => Err(format!(
                "%{} is used where its definition does not dominate",
                register.0
            )),
        };
        for (position, &instruction) in function.code(block).iter().enumerate() {
            let mut used = function
                .operands(instruction)
                .iter()
                .filter_map(|operand| operand.virtual_use());
            used.try_for_each(|register| check(register, position))
                .map_err(Fault::at(block, Some(position)))?;
        }
        function.blocks[block]
            .successors
            .iter()
            .try_for_each(|edge| {
                let departure = function.departure(block, edge.kind);
                function
                    .arguments(edge)
                    .iter()
                    .try_for_each(|&argument| check(argument, departure))
                    .map_err(Fault::at(block, None))
            })
    }
}
