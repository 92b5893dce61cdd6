//! Chooses the kind of place for each operand.
//!
//! Among the letters of one operand, a constant is preferred to a register, and a register to
//! memory, unless the value is in memory already or the plan spills it. An input that is tied to an
//! output in memory names that same memory.

mod memory;
mod registers;

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, InlineAssembly, Type};

pub use self::registers::predicate_for;
use self::registers::{PAIR_BITS, fits_float_stack};
use super::constraints::{Constraint, Constraints, Source};
use super::template::{self, Mention};
use super::{Argument, Bound, Home, Plan};
use crate::Context;
use crate::target::{AssemblyRules, Letter};

pub(super) struct Binder<'a, 'b> {
    constraints: &'b [Constraint<'a>],
    arguments: &'b [Argument],
    /// How the template names each operand.
    mentions: Vec<Mention>,
    rules: &'static AssemblyRules,
    context: &'b Context<'b>,
}

/// One operand under one plan.
struct Request<'a, 'p> {
    position: usize,
    constraint: Constraint<'a>,
    letters: Vec<Letter>,
    plan: &'p Plan,
}

impl<'a> Request<'a, '_> {
    fn allows_memory(&self) -> bool {
        self.letters
            .iter()
            .any(|letter| matches!(letter, Letter::Memory | Letter::MemoryAtRegister))
    }

    fn is_spilled(&self) -> bool {
        self.plan.is_spilled[self.position] && self.allows_memory()
    }

    /// The operand, with a value of type `ty` in `place`.
    fn at(&self, place: Place, ty: Type) -> Bound<'a> {
        let is_value = matches!(
            place,
            Place::Register { .. }
                | Place::Reserved(_)
                | Place::FloatStack(_)
                | Place::Condition(_)
        );
        let operand = AssemblyOperand {
            is_output: self.constraint.is_output && is_value,
            is_early: self.constraint.is_early,
            is_scalable: ty.is_scalable(),
            ..AssemblyOperand::input(place, ty.bits())
        };
        Bound {
            constraint: self.constraint,
            operand,
            ty,
            home: None,
            is_pair: false,
            is_predicate: false,
            upper: None,
        }
    }
}

impl<'a, 'b> Binder<'a, 'b> {
    pub fn new(
        statement: &InlineAssembly,
        constraints: &'b Constraints<'a>,
        arguments: &'b [Argument],
        context: &'b Context<'b>,
    ) -> Self {
        let rules = context.target.assembly_rules();
        let mentions = template::mentions(
            &statement.template,
            constraints.operands.len(),
            &rules.addressing,
        );
        Self {
            constraints: &constraints.operands,
            arguments,
            mentions,
            rules,
            context,
        }
    }

    pub fn bind(&self, plan: &Plan) -> Result<Vec<Bound<'a>>, String> {
        let mut operands = Vec::with_capacity(self.constraints.len());
        for position in 0..self.constraints.len() {
            let request = self.request(position, plan);
            let constraint = request.constraint;
            let (ty, bound) = match constraint.source {
                Source::Label(number) => (
                    Type::POINTER,
                    Some(request.at(Place::Label(number), Type::POINTER)),
                ),
                Source::Result(ty) => (
                    ty,
                    self.condition(&request, ty)
                        .or_else(|| self.value(&request, ty)),
                ),
                Source::Argument(index) => (
                    self.arguments[index].ty,
                    self.argument(&request, index, &operands),
                ),
            };
            let refusal = || {
                format!(
                    "the constraint '{}' cannot take this {ty}",
                    constraint.text.escape_debug()
                )
            };
            operands.push(bound.ok_or_else(refusal)?);
        }
        Ok(operands)
    }

    fn request<'p>(&self, position: usize, plan: &'p Plan) -> Request<'a, 'p> {
        let constraint = self.constraints[position];
        Request {
            position,
            constraint,
            letters: constraint.letters(plan.alternative, self.rules),
            plan,
        }
    }

    fn argument(
        &self,
        request: &Request<'a, '_>,
        index: usize,
        earlier: &[Bound<'a>],
    ) -> Option<Bound<'a>> {
        let argument = self.arguments[index];
        if let Some(partner) = request.constraint.partner(request.plan.alternative) {
            return self.tie(request, argument.ty, partner, earlier);
        }
        if request.constraint.is_indirect {
            return self
                .indirect(request, index)
                .filter(|_| argument.ty == Type::POINTER);
        }
        let constant = |argument| {
            let place = request
                .letters
                .iter()
                .find_map(|&letter| constant(letter, argument))?;
            Some(request.at(place, argument.ty))
        };
        constant(argument)
            .or_else(|| self.value(request, argument.ty))
            .or_else(|| self.pointer(request, index))
            // A thread-local's name is not its address, so only a statement that takes nothing else
            // gets that.
            .or_else(|| {
                constant(Argument {
                    symbol: Some((argument.thread_local?, 0)),
                    ..argument
                })
            })
    }

    /// An input that shares the place of the output at position `partner`.
    fn tie(
        &self,
        request: &Request<'a, '_>,
        ty: Type,
        partner: usize,
        earlier: &[Bound<'a>],
    ) -> Option<Bound<'a>> {
        let is_taken = earlier
            .iter()
            .any(|other| other.constraint.partner(request.plan.alternative) == Some(partner));
        let output = earlier
            .get(partner)
            .filter(|output| output.constraint.is_output && !is_taken)?;
        let is_indirect = request.constraint.is_indirect;
        if let Some(home) = output.home {
            // A size of 0 sets no limit.
            let room = match home {
                Home::Argument(index) => self.arguments[index].element_bytes,
                Home::Temporary(_) => 0,
            };
            let fits = is_indirect || room == 0 || ty.bytes() <= room.into();
            let place = AssemblyOperand::input(output.operand.place, output.operand.bits);
            return fits.then_some(Bound {
                home: Some(home),
                operand: place,
                ..request.at(Place::Memory, ty)
            });
        }
        let (place, fits) = match output.operand.place {
            _ if ty.is_scalable() || output.ty.is_scalable() => {
                (Place::Tied(partner as u8), ty == output.ty)
            }
            Place::Register { .. } if output.is_pair => {
                (Place::Tied(partner as u8), ty.bits() <= PAIR_BITS)
            }
            Place::Register { .. } if output.is_predicate => {
                (Place::Tied(partner as u8), self.fits_predicate(ty))
            }
            Place::Register { is_vector, .. } => {
                (Place::Tied(partner as u8), self.fits(ty, is_vector))
            }
            Place::FloatStack(_) => (Place::Tied(partner as u8), fits_float_stack(ty)),
            place @ Place::Reserved(_) => (place, ty == Type::POINTER),
            _ => return None,
        };
        let mut bound = request.at(place, ty);
        bound.operand.relay = output.operand.relay;
        (fits && !is_indirect).then_some(bound)
    }

    /// An operand whose argument is its address. An output passes through a register if a value
    /// that fits one is tied to it, or if it may not stay in memory.
    fn indirect(&self, request: &Request<'a, '_>, index: usize) -> Option<Bound<'a>> {
        let address = self.arguments[index];
        let in_place = || self.memory(request, Home::Argument(index), Type::POINTER);
        let tied = self
            .tied_inputs(request)
            .next()
            .map(|position| self.constraints[position]);
        let tied_type = tied
            .filter(|tied| !tied.is_indirect)
            .and_then(|tied| tied.argument());
        let tied_type = tied_type.map(|index| self.arguments[index].ty);
        // What is stored afterwards must cover the output, and no more.
        let stored = match u32::from(address.element_bytes) {
            0 => tied_type,
            bytes => tied_type
                .filter(|ty| ty.bytes() == bytes)
                .or(Some(Type::integer(8 * bytes))),
        };
        let Some(ty) = stored.filter(|_| request.constraint.is_output) else {
            return in_place();
        };
        let Some(in_register) = self.register(request, ty) else {
            return in_place();
        };
        if tied.is_some_and(|tied| tied.is_indirect) {
            in_place()
        } else if request.is_spilled() {
            self.memory(request, Home::Temporary(request.position), ty)
        } else if tied.is_some() {
            Some(in_register)
        } else {
            in_place().or(Some(in_register))
        }
    }

    /// The positions of the inputs that are tied to this operand.
    fn tied_inputs(&self, request: &Request) -> impl Iterator<Item = usize> {
        let is_tied = |&other: &usize| {
            self.constraints[other].partner(request.plan.alternative) == Some(request.position)
        };
        (request.position + 1..self.constraints.len()).filter(is_tied)
    }

    /// An operand whose value is not in memory yet.
    fn value(&self, request: &Request<'a, '_>, ty: Type) -> Option<Bound<'a>> {
        let in_register = if request.is_spilled() {
            None
        } else {
            self.register(request, ty)
        };
        in_register.or_else(|| self.memory(request, Home::Temporary(request.position), ty))
    }

    /// An output that says whether a condition holds, such as `=@ccz`.
    fn condition(&self, request: &Request<'a, '_>, ty: Type) -> Option<Bound<'a>> {
        let name = request.constraint.names(request.plan.alternative).next()?;
        let code = (self.rules.condition_named)(name.strip_prefix("@cc")?)?;
        (ty.is_integer() && !ty.is_vector()).then(|| request.at(Place::Condition(code), ty))
    }
}

/// The place of a constant that `letter` accepts. A narrow number is read as signed, or else as
/// unsigned.
fn constant(letter: Letter, argument: Argument) -> Option<Place> {
    let number = |accepts: &dyn Fn(i64) -> bool| {
        let signed = argument.number?;
        let bits = argument.ty.bits().min(64);
        let unsigned = signed & (u64::MAX >> (64 - bits)) as i64;
        [if bits == 1 { unsigned } else { signed }, unsigned]
            .into_iter()
            .find(|&it| accepts(it))
            .map(Place::Number)
    };
    match letter {
        Letter::Range(least, most) => number(&|value| (least..=most).contains(&value)),
        Letter::Number(accepts) => number(&accepts),
        Letter::Zero(register) => {
            (argument.number == Some(0)).then_some(Place::Reserved(register.0 as u8))
        }
        Letter::Symbol => argument
            .symbol
            .map(|(symbol, offset)| Place::Symbol(symbol, offset)),
        _ => None,
    }
}
