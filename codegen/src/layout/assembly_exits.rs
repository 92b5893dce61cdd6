//! Lets an `asm goto` with one label jump straight to its block.
//!
//! Up to here such a statement is an ordinary instruction, which notes the way it took in a register.
//! If only the branch on that follows it, all three can go:
//!
//! ```text
//! r = statement; compare r, 1; branch-if-equal a  =>  statement a
//! ```

use rcc_ir::BlockId;

use super::jump_target;
use crate::assembly::template::Statement;
use crate::machine::{Effects, Instruction, MachineFunction, Operand};
use crate::target::{ExitTest, Target};

pub fn join_assembly_exits(function: &mut MachineFunction, target: &dyn Target) {
    if function.assembly.iter().all(|it| it.label_count == 0) {
        return;
    }
    for position in 0..function.layout.len() {
        let next = function.layout.get(position + 1).copied();
        join_exit(function, function.layout[position], next, target);
    }
}

/// Gives nothing if the block stays as it is.
fn join_exit(
    function: &mut MachineFunction,
    block: BlockId,
    next: Option<BlockId>,
    target: &dyn Target,
) -> Option<()> {
    let jump = jump_target(function, block, target.jump_opcode());
    let code = function.code(block);
    let (earlier, &[statement, compare, branch]) =
        code[..code.len() - usize::from(jump.is_some())].split_last_chunk()?;
    let is_label_taken = tests_label(
        function,
        [statement, compare, branch],
        &target.assembly_rules().exit_test,
    )?;
    let (taken, other) = (function.branch_target(branch)?, jump.or(next)?);
    let (label, onward) = if is_label_taken {
        (taken, other)
    } else {
        (other, taken)
    };

    let mut code = earlier.to_vec();
    let operands = [function.operands(statement), &[Operand::Block(label)]].concat();
    let effects = statement.effects | Effects::TERMINATOR;
    code.push(function.build(statement.opcode, effects, &operands, statement.location));
    if Some(onward) != next {
        code.push(target.jump(function, onward, branch.location));
    }
    function.set_code(block, &code);
    Some(())
}

/// If the compare and the branch test which way the statement took: whether the branch is taken
/// after its label.
fn tests_label(
    function: &MachineFunction,
    [statement, compare, branch]: [Instruction; 3],
    test: &ExitTest,
) -> Option<bool> {
    let exit = Statement::of(function, statement)?.sole_exit(test.short_branches)?;
    let is_test = compare.opcode == test.compare
        && function.operands(compare) == [Operand::used(exit), Operand::Immediate(1)]
        && branch.opcode == test.branch;
    let &Operand::Immediate(condition) = function.operands(branch).first().filter(|_| is_test)?
    else {
        return None;
    };
    let position = test.conditions.iter().position(|&it| it == condition)?;
    Some(position == 0)
}
