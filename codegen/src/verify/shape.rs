//! Checks that an instruction has the operands that its row asks for.

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place};

use super::{Form, Verdict, require};
use crate::Context;
use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, Role,
};
use crate::target::AddressParts;

pub(super) fn check(
    function: &MachineFunction,
    instruction: Instruction,
    form: Form,
    context: &Context,
) -> Verdict {
    let description = &context.target.descriptions()[usize::from(instruction.opcode.0)];
    let roles = description.roles;
    let file = context.target.registers();
    let operands = function.operands(instruction);
    require(
        operands.len() >= roles.len(),
        "the instruction has too few operands",
    )?;
    let is_tied =
        |position: &usize| matches!(operands[*position], Operand::Register(_, Role::Tied(_)));
    let is_tied_by_row = |position: usize| matches!(roles.get(position), Some(Role::Tied(_)));
    require(
        description.may_tie
            || form != Form::Ssa
            || (0..operands.len()).filter(is_tied).all(is_tied_by_row),
        "the instruction has no tied operand",
    )?;
    let banks = (0..roles.len()).filter_map(|position| description.bank(position));
    if banks.map(|bank| file.bank(bank)).any(|bank| bank.is_stack) {
        require(
            form != Form::Framed,
            "the instruction cannot remain once the frame is laid out",
        )?;
        require(
            !instruction.has(Effects::TERMINATOR),
            "the instruction cannot end a block",
        )?;
    }
    let bank_of = |register: Register| match register.as_virtual() {
        Some(register) => function.classes[register].bank,
        None => file.bank_of(register),
    };
    for (position, (&operand, &role)) in operands.iter().zip(roles).enumerate() {
        let bank = description.bank(position);
        let fits = match operand {
            Operand::Register(register, own) => {
                let is_ignored = register.is_untracked();
                let is_bound = form == Form::Ssa && matches!(role, Role::Tied(_));
                let has_role = if is_bound {
                    own == role
                } else {
                    own.is_def() == role.is_def()
                };
                has_role && (is_ignored || bank.is_none_or(|bank| bank == bank_of(register)))
            }
            Operand::Slot(_) => form != Form::Framed && role == Role::Use,
            _ => bank.is_none() && role == Role::Use,
        };
        if !fits {
            return Err(format!(
                "operand {position} is not of the kind that the instruction takes"
            ));
        }
    }
    require(
        !instruction.has(Effects::CHECKED)
            || !instruction.has(Effects::CALL | Effects::RETURN)
            || matches!(operands, [Operand::Register(..), Operand::Immediate(_), ..]),
        "a checked call has its callee in a register, and then its type",
    )?;
    for constraint in description.constraints {
        let is_virtual = |operand: &Operand| operand.as_virtual().is_some();
        let is_left_to_allocator = operands[constraint.positions()].iter().all(is_virtual);
        if !is_left_to_allocator && !constraint.is_met_by(operands, file) {
            return Err(constraint.describe_violation());
        }
    }
    match (instruction.opcode, operands) {
        (MachineOpcode::COPY, &[Operand::Register(to, _), Operand::Register(from, _)]) => {
            require(bank_of(to) == bank_of(from), "a copy stays within one bank")
        }
        (MachineOpcode::COPY, _) => Err("a copy has two registers".to_owned()),
        (MachineOpcode::INLINE_ASSEMBLY, _) => require(
            fits_statement(function, operands, form, context),
            "the operands fit no statement",
        ),
        (MachineOpcode(MachineOpcode::FIRST_OF_TARGET..), _) => require(
            context.target.takes(instruction.opcode, operands),
            "the instruction cannot take these operands",
        ),
        _ => Ok(()),
    }
}

fn fits_statement(
    function: &MachineFunction,
    operands: &[Operand],
    form: Form,
    context: &Context,
) -> bool {
    let [Operand::Immediate(index), rest @ ..] = operands else {
        return false;
    };
    let Some(statement) = usize::try_from(*index)
        .ok()
        .and_then(|index| function.assembly.get(index))
    else {
        return false;
    };
    let mode_count = statement
        .operands
        .iter()
        .filter(|operand| operand.place == Place::Address)
        .count();
    let Some((own, rest)) = rest.split_at_checked(statement.operands.len()) else {
        return false;
    };
    let Some((modes, clobbers)) = rest.split_at_checked(4 * mode_count) else {
        return false;
    };

    let exists = |number: u8| {
        context
            .target
            .registers()
            .all()
            .any(|(register, _)| register.0 == number.into())
    };
    let is_slot = |operand: &Operand| matches!(operand, Operand::Slot(_));
    let fits_place = |(source, operand): (&AssemblyOperand, &Operand)| match source.place {
        Place::Register { .. } | Place::Tied(_) => {
            operand.register().is_some() && source.relay.is_none_or(exists)
        }
        _ if source.relay.is_some() => false,
        Place::Memory => operand.register().is_some(),
        Place::Reserved(number) => exists(number),
        _ => true,
    };
    let is_mode = |parts: &AddressParts| match parts {
        [
            base,
            Operand::None | Operand::Register(..),
            Operand::Immediate(_),
            Operand::Immediate(offset),
        ] => {
            (base.register().is_some() || is_slot(base) && form != Form::Framed)
                && i32::try_from(*offset).is_ok()
        }
        _ => false,
    };
    statement.operands.iter().zip(own).all(fits_place)
        && modes.as_chunks().0.iter().all(is_mode)
        && !own.iter().chain(clobbers).any(is_slot)
}
