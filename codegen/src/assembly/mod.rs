//! The two small languages of inline assembly: constraints and templates.
//!
//! The legalizer binds each operand to a place, selection makes one machine instruction of the
//! statement, and emission expands the template. The text itself is left to an assembler.
//!
//! Binding tries one plan after another, from the fastest code to the fewest registers, and takes
//! the first whose operands fit. So the register allocators never meet a statement that they cannot
//! satisfy. The worst case is a bounded search for each alternative and each operand that may go to
//! memory.

mod constraints;
mod float_stack;
mod places;
mod registers;
pub mod template;

use rcc_ir::{
    AssemblyNeeds, AssemblyOperand, AssemblyPlace as Place, InlineAssembly, SymbolId, Type, Value,
};

use self::constraints::{Constraint, Constraints};
use self::places::Binder;
pub use self::places::predicate_for;
use self::registers::Registers;
use crate::Context;
use crate::machine::Register;

/// What is known of an argument of the statement.
#[derive(Clone, Copy)]
pub struct Argument {
    pub ty: Type,
    pub number: Option<i64>,
    pub symbol: Option<(SymbolId, i64)>,
    /// The thread-local variable that it is the address of.
    pub thread_local: Option<SymbolId>,
    /// The size of what it points to, or 0 if that is large or unknown.
    pub element_bytes: u8,
    /// The argument is the sum of this base and this offset.
    pub base: Value,
    pub offset: i64,
    /// Whether the base lies in the stack frame.
    pub is_in_frame: bool,
}

/// The memory of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// The memory at the address that the argument with this number gives.
    Argument(usize),
    /// A new slot, which belongs to the operand at this position.
    Temporary(usize),
}

/// An operand with its place.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub constraint: Constraint<'a>,
    pub operand: AssemblyOperand,
    /// The type of the value, or of its address if the value stays in memory.
    pub ty: Type,
    pub home: Option<Home>,
    /// Whether the value takes two integer registers.
    pub is_pair: bool,
    pub is_predicate: bool,
    /// The second register of a pair, once it is chosen.
    pub upper: Option<Register>,
}

/// The operands in the template's numbering. With labels, one more receives the number of the exit.
pub struct Binding<'a> {
    pub operands: Vec<Bound<'a>>,
    pub needs: AssemblyNeeds,
}

/// The choices that one attempt at binding makes.
#[derive(Clone)]
struct Plan {
    alternative: usize,
    /// Whether memory operands get offsets even where their instruction is not known to take one.
    forces_offsets: bool,
    /// For each operand: whether it goes to a new slot if its constraint allows that.
    is_spilled: Vec<bool>,
}

/// Gives each operand of `statement` its place.
pub fn bind<'a>(
    statement: &'a InlineAssembly,
    arguments: &[Argument],
    context: &Context,
) -> Result<Binding<'a>, String> {
    let constraints =
        Constraints::parse(statement, arguments.len(), context.target.assembly_rules())?;
    let binder = Binder::new(statement, &constraints, arguments, context);
    let mut first_error = None;
    // It is not yet known whether the function has a frame pointer, so that register is the last
    // resort.
    for may_take_frame_pointer in [false, true] {
        let registers = Registers::new(constraints.clobbers, may_take_frame_pointer, context);
        let attempt = |plan: &Plan| {
            let mut operands = binder.bind(plan)?;
            let kept_floats = float_stack::arrange(&mut operands, constraints.float_clobbers)?;
            let spare_registers = registers.assign(&mut operands, arguments)?;
            let is_in_memory = |is_output: bool| {
                let mut operands = operands.iter();
                operands
                    .any(|bound| bound.home.is_some() && bound.constraint.is_output == is_output)
            };
            let needs = AssemblyNeeds {
                clobbers: constraints.clobbers.bits(),
                spare_registers,
                kept_floats,
                reads_memory: is_in_memory(false),
                writes_memory: is_in_memory(true),
            };
            Ok(Binding { operands, needs })
        };
        for alternative in 0..constraints.alternative_count() {
            match bind_alternative(alternative, constraints.operands.len(), attempt) {
                Ok(binding) => return Ok(binding),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
    }
    Err(first_error.expect("there is always an alternative"))
}

/// Spills as few operands as it must, and the last ones first.
fn bind_alternative<'a>(
    alternative: usize,
    operand_count: usize,
    attempt: impl Fn(&Plan) -> Result<Binding<'a>, String>,
) -> Result<Binding<'a>, String> {
    let mut plan = Plan {
        alternative,
        forces_offsets: false,
        is_spilled: vec![false; operand_count],
    };
    if let Ok(binding) = attempt(&plan) {
        return Ok(binding);
    }
    plan.forces_offsets = true;
    plan.is_spilled.fill(true);
    let mut best = attempt(&plan)?;
    for position in 0..operand_count {
        plan.is_spilled[position] = false;
        if best.operands[position].home == Some(Home::Temporary(position)) {
            match attempt(&plan) {
                Ok(binding) => best = binding,
                Err(_) => plan.is_spilled[position] = true,
            }
        }
    }
    Ok(best)
}

impl Bound<'_> {
    /// Whether an input is tied to the output at `position`.
    fn has_tie(operands: &[Self], position: usize) -> bool {
        operands
            .iter()
            .any(|bound| bound.operand.place == Place::Tied(position as u8))
    }
}
