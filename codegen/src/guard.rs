//! The pass `guard-branches`: checks the types of callees, routes indirect branches and returns
//! through thunks, and stops speculation after them.
//!
//! It runs last but for errata, since tools that patch these sequences count on their exact bytes.
//! Selection has put each target that needs it in one of the convention's `guard_registers`.

use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Register,
};
use crate::target::{BranchGuards, CallingConvention, CodeBuilder, TypeCheck};
use crate::{Context, Error};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    IndirectCall,
    IndirectTailCall,
    IndirectJump,
    Return,
}

#[derive(Default)]
pub struct BranchGuarder {
    code: Vec<Instruction>,
}

impl BranchGuarder {
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) -> Result<(), Error> {
        let guards = context.target.branch_guards();
        let wants_thunk = context.attributes.hardening.returns_through_thunk;
        if guards.is_empty() && !wants_thunk && !context.module.type_checks.are_enabled {
            return Ok(());
        }
        let return_thunk = context.target.return_thunk().filter(|_| wants_thunk);
        if wants_thunk && return_thunk.is_none() {
            return Err(Error(
                "fn_ret_thunk_extern is not supported on this target".into(),
            ));
        }
        let guarder = Guarder {
            context,
            convention: context.target.convention(),
            guards,
            return_thunk,
        };
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let old_code = function.blocks[block].instructions.range();
            self.code.clear();
            let mut code = CodeBuilder::new(function, context.target, &mut self.code);
            for index in old_code {
                let instruction = code.function.instructions[index];
                match guarder.classify(code.function, instruction) {
                    Some(kind) => guarder.guard(&mut code, instruction, kind),
                    None => code.code.push(instruction),
                }
            }
            function.set_code(block, &self.code);
        }
        Ok(())
    }
}

struct Guarder<'a> {
    context: &'a Context<'a>,
    convention: &'static CallingConvention,
    guards: BranchGuards,
    return_thunk: Option<&'static str>,
}

impl Guarder<'_> {
    fn classify(&self, function: &MachineFunction, instruction: Instruction) -> Option<Branch> {
        let convention = self.convention;
        match instruction.opcode {
            it if it == convention.indirect_call || it == convention.untracked_call => {
                Some(Branch::IndirectCall)
            }
            it if it == convention.indirect_tail_call => Some(Branch::IndirectTailCall),
            it if it == convention.tail_call => None,
            _ if instruction.has(Effects::RETURN) => Some(Branch::Return),
            _ if instruction.has(Effects::NO_FALL_THROUGH)
                && function.branch_target(instruction).is_none() =>
            {
                Some(Branch::IndirectJump)
            }
            _ => None,
        }
    }

    fn guard(&self, code: &mut CodeBuilder, branch: Instruction, kind: Branch) {
        let target = self.context.target;
        code.location = branch.location;
        if branch.has(Effects::CHECKED) {
            self.check_type(code, branch);
        }
        let (routed, stopped) = match kind {
            Branch::IndirectCall => (BranchGuards::ROUTED_CALLS, BranchGuards::empty()),
            Branch::IndirectTailCall => {
                (BranchGuards::ROUTED_TAIL_CALLS, BranchGuards::STOPPED_JUMPS)
            }
            Branch::IndirectJump => (BranchGuards::ROUTED_JUMPS, BranchGuards::STOPPED_JUMPS),
            Branch::Return => (BranchGuards::empty(), BranchGuards::STOPPED_RETURNS),
        };
        let convention = self.convention;
        if let Some(thunk) = self
            .return_thunk
            .filter(|_| branch.opcode == convention.return_)
        {
            return self.call_thunk(code, branch, convention.tail_call, thunk, 0);
        }
        if self.guards.intersects(routed) {
            let thunk = target.branch_thunk(destination(code.function, branch));
            let opcode = if kind == Branch::IndirectCall {
                convention.call
            } else {
                convention.tail_call
            };
            self.call_thunk(code, branch, opcode, thunk, 1);
        } else {
            code.code.push(branch);
        }
        if self.guards.intersects(stopped) {
            target.stop_speculation(code);
        }
    }

    fn check_type(&self, code: &mut CodeBuilder, call: Instruction) {
        let callee = destination(code.function, call);
        let Some(&Operand::Immediate(type_id)) = code.function.operands(call).get(1) else {
            unreachable!("the verifier has seen the type of a checked call")
        };
        let [first, second] = self.convention.guard_registers;
        let check = TypeCheck {
            callee,
            temporary: if callee == first { second } else { first },
            type_id: type_id as u32,
            padding: self.context.padding_before(),
        };
        self.context.target.check_type(code, check);
    }

    /// Emits `branch` as a direct one to a thunk, which replaces this many of its operands.
    fn call_thunk(
        &self,
        code: &mut CodeBuilder,
        branch: Instruction,
        opcode: MachineOpcode,
        thunk: &'static str,
        replaced: usize,
    ) {
        if self.context.module.pads_thunk_calls {
            self.context.target.pad_thunk_call(code);
        }
        let mut operands = code.function.operands(branch).to_vec();
        operands.splice(
            ..replaced,
            [code.function.runtime_operand(thunk, Modifier::Plt)],
        );
        let effects = branch.effects - Effects::CHECKED;
        let direct = code
            .function
            .build(opcode, effects, &operands, branch.location);
        code.code.push(direct);
    }
}

fn destination(function: &MachineFunction, branch: Instruction) -> Register {
    function.operands(branch)[0]
        .register()
        .expect("selection has put it in a register")
}
