//! Gives operands their positions on the x87 stack, which is empty before and after the code of a
//! statement.
//!
//! The statement pops each input at a stated position that is also an output or a clobber, and then
//! pushes its outputs. The other inputs stay below them.

use rcc_ir::AssemblyPlace as Place;

use super::Bound;

/// Stands for the position of an operand that may have any, until it has one.
pub(super) const ANY_POSITION: u8 = u8::MAX;
const DEPTH: u32 = 8;

/// Returns how many inputs the statement leaves on the stack. `clobbers` has a bit for each
/// position.
pub(super) fn arrange(operands: &mut [Bound], clobbers: u8) -> Result<u8, String> {
    let stated_outputs = stated_positions(operands, true)?;
    let outputs = place_others(operands, true, stated_outputs)?;
    for position in 0..operands.len() {
        if let Place::Tied(partner) = operands[position].operand.place
            && let place @ Place::FloatStack(_) = operands[usize::from(partner)].operand.place
        {
            operands[position].operand.place = place;
        }
    }
    let stated_inputs = stated_positions(operands, false)?;
    let inputs = place_others(operands, false, stated_inputs)?;
    let popped = stated_inputs & (outputs | clobbers);
    for (positions, name) in [
        (outputs, "outputs"),
        (inputs, "inputs"),
        (popped, "inputs that it pops"),
    ] {
        if positions.trailing_ones() != positions.count_ones() {
            return Err(format!(
                "the {name} must be at the top of the x87 stack, without a gap"
            ));
        }
    }
    let kept = inputs.count_ones() - popped.count_ones();
    if kept + outputs.count_ones() > DEPTH {
        Err(overflow())
    } else {
        Ok(kept as u8)
    }
}

fn overflow() -> String {
    "the operands do not fit on the x87 stack".to_owned()
}

/// A bit for each position that an output, or an input, asks for.
fn stated_positions(operands: &[Bound], is_output: bool) -> Result<u8, String> {
    let mut taken = 0;
    for bound in operands
        .iter()
        .filter(|bound| bound.operand.is_output == is_output)
    {
        if let Place::FloatStack(position) = bound.operand.place
            && position != ANY_POSITION
        {
            if taken >> position & 1 != 0 {
                return Err("two operands ask for the same position on the x87 stack".to_owned());
            }
            taken |= 1 << position;
        }
    }
    Ok(taken)
}

/// Gives the highest free positions to the operands that may have any, and returns all that are
/// then taken.
fn place_others(operands: &mut [Bound], is_output: bool, mut taken: u8) -> Result<u8, String> {
    for bound in operands
        .iter_mut()
        .filter(|bound| bound.operand.is_output == is_output)
    {
        if bound.operand.place == Place::FloatStack(ANY_POSITION) {
            let position = Some(taken.trailing_ones())
                .filter(|&position| position < DEPTH)
                .ok_or_else(overflow)?;
            bound.operand.place = Place::FloatStack(position as u8);
            taken |= 1 << position;
        }
    }
    Ok(taken)
}
