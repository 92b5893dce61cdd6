//! Reads a constraint string, and chooses a place for each operand.
//!
//! Among the letters of one operand, a constant is preferred to a register, and a register to memory, unless the value
//! is in memory already. Of alternatives between `|`, the first that suits all operands is taken. An input that is tied
//! to an output in memory names that same memory.

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, InlineAssembly, SymbolId, Type};

use crate::Context;
use crate::machine::{Bank, Register, RegisterSet};
use crate::target::{AssemblyRules, Letter, VECTOR_BITS};

/// Machine instructions name the partner of a tied operand in a byte.
const MAX_OPERANDS: usize = 250;
const ANY_NUMBER: Letter = Letter::Range(i64::MIN, i64::MAX);

#[rustfmt::skip]
const SHARED_LETTERS: &[(&str, Letter)] = &[
    ("r", Letter::Bank(Bank::Integer)), ("p", Letter::Bank(Bank::Integer)),
    ("m", Letter::Memory), ("o", Letter::Memory),
    ("n", ANY_NUMBER), ("s", Letter::Symbol), ("i", ANY_NUMBER), ("i", Letter::Symbol),
    ("g", ANY_NUMBER), ("g", Letter::Symbol), ("g", Letter::Bank(Bank::Integer)), ("g", Letter::Memory),
    ("X", ANY_NUMBER), ("X", Letter::Symbol), ("X", Letter::Bank(Bank::Integer)), ("X", Letter::Bank(Bank::Vector)),
    ("X", Letter::Memory),
];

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
}

#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    text: &'a str,
    codes: &'a str,
    pub is_output: bool,
    /// Its argument is the address of the value.
    pub is_indirect: bool,
    is_early: bool,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Argument(usize),
    Result(Type),
    Label(u32),
}

impl Constraint<'_> {
    pub fn argument(&self) -> Option<usize> {
        if let Source::Argument(position) = self.source { Some(position) } else { None }
    }

    fn alternative(&self, number: usize) -> &str {
        self.codes.split('|').take(number + 1).last().unwrap_or_default()
    }
}

/// An operand with its place.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub constraint: Constraint<'a>,
    pub operand: AssemblyOperand,
    /// That of the value, or of its address if the value stays in memory.
    pub ty: Type,
    /// For an input that is tied to an output in memory: the argument that holds the address.
    pub home: Option<usize>,
}

/// Returns the operands in the template's numbering, and the registers that the statement destroys.
pub fn bind<'a>(
    statement: &'a InlineAssembly,
    arguments: &[Argument],
    context: &Context,
) -> Result<(Vec<Bound<'a>>, RegisterSet), String> {
    let rules = context.target.assembly_rules();
    let (constraints, clobbers) = parse(statement, arguments.len(), rules)?;
    let attempt = |alternative| {
        let binder = Binder { constraints: &constraints, arguments, alternative, rules, context };
        (0..constraints.len()).map(|position| binder.bind(position)).collect::<Result<Vec<_>, _>>()
    };
    let count = constraints.iter().map(|constraint| constraint.codes.split('|').count()).max().unwrap_or(1);
    let bound = (1..count.min(MAX_OPERANDS)).fold(attempt(0), |bound, number| bound.or_else(|_| attempt(number)))?;
    Ok((bound, clobbers))
}

fn braced(code: &str) -> Option<String> {
    Some(code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

fn parse<'a>(
    statement: &'a InlineAssembly,
    argument_count: usize,
    rules: &AssemblyRules,
) -> Result<(Vec<Constraint<'a>>, RegisterSet), String> {
    let (mut constraints, mut clobbers) = (Vec::new(), RegisterSet::EMPTY);
    let outputs = &statement.results[..statement.results.len() - usize::from(statement.label_count > 0)];
    let (mut results, mut arguments, mut labels) = (outputs.iter(), 0..argument_count, 1..statement.label_count + 1);
    let misfit = || "the constraints do not fit the arguments, results and labels".to_owned();
    for text in statement.constraints.split_terminator(',') {
        let codes = text.trim_start_matches(['~', '=', '*', '&', '%', '!']);
        let has = |prefix| text[..text.len() - codes.len()].contains(prefix);
        if has('~') {
            // Memory and the flags always count as clobbered, and no other register ever holds a value.
            braced(codes).and_then(|name| (rules.register_named)(&name)).into_iter().for_each(|it| clobbers.insert(it));
            continue;
        }
        let source = match (has('!'), has('=') && !has('*')) {
            (true, _) => labels.next().map(Source::Label),
            (_, true) => results.next().copied().map(Source::Result),
            _ => arguments.next().map(Source::Argument),
        };
        let (source, is_output, is_indirect, is_early) = (source.ok_or_else(misfit)?, has('='), has('*'), has('&'));
        constraints.push(Constraint { text, codes, is_output, is_indirect, is_early, source });
    }
    if constraints.len() > MAX_OPERANDS {
        return Err(format!("there are more than {MAX_OPERANDS} operands"));
    }
    let is_complete = results.len() == 0 && arguments.is_empty() && labels.is_empty();
    if is_complete { Ok((constraints, clobbers)) } else { Err(misfit()) }
}

/// The letters of one alternative. `^` introduces a code of two, and `@` one of a stated length.
fn codes(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (start, length) = match rest.as_bytes() {
            [b'^', ..] => (1, 2),
            [b'@', digit @ b'1'..=b'9', ..] => (2, usize::from(digit - b'0')),
            [b'{', ..] => (0, rest.find('}')? + 1),
            _ => (0, 1),
        };
        let code;
        (code, rest) = rest[start..].split_at_checked(length)?;
        Some(code)
    })
}

fn fits(ty: Type, is_vector: bool, widest: u32) -> bool {
    ty.bits() <= 64 || is_vector && [VECTOR_BITS, widest].contains(&ty.bits())
}

struct Binder<'a, 'b> {
    constraints: &'b [Constraint<'a>],
    arguments: &'b [Argument],
    alternative: usize,
    rules: &'static AssemblyRules,
    context: &'b Context<'b>,
}

impl<'a> Binder<'a, '_> {
    fn bind(&self, position: usize) -> Result<Bound<'a>, String> {
        let constraint = self.constraints[position];
        let (ty, place) = match constraint.source {
            Source::Label(number) => (Type::POINTER, Some(Place::Label(number))),
            Source::Result(ty) => (ty, self.condition(constraint, ty).or_else(|| self.register(constraint, ty))),
            Source::Argument(index) if let Some(partner) = self.partner(constraint) => {
                (self.arguments[index].ty, self.tie(position, partner, self.arguments[index].ty))
            }
            Source::Argument(index) if constraint.is_indirect => self.indirect(position, self.arguments[index]),
            Source::Argument(index) => (self.arguments[index].ty, self.input(constraint, self.arguments[index])),
        };
        let place = place
            .ok_or_else(|| format!("the constraint '{}' cannot take this {ty}", constraint.text.escape_debug()))?;
        let is_output = constraint.is_output && matches!(place, Place::Register { .. } | Place::Condition(_));
        let operand = AssemblyOperand { place, is_output, is_early: constraint.is_early, bits: ty.bits() };
        let partner = self.partner(constraint).filter(|_| matches!(place, Place::Memory | Place::SymbolMemory(..)));
        Ok(Bound { constraint, operand, ty, home: partner.and_then(|it| self.constraints.get(it)?.argument()) })
    }

    fn letters(&self, constraint: Constraint<'a>) -> Vec<Letter> {
        let rows = |code| SHARED_LETTERS.iter().chain(self.rules.letters).filter(move |row| row.0 == code);
        codes(constraint.alternative(self.alternative)).flat_map(rows).map(|row| row.1).collect()
    }

    fn partner(&self, constraint: Constraint) -> Option<usize> {
        constraint.alternative(self.alternative).parse().ok().filter(|_| !constraint.is_output)
    }

    fn tie(&self, position: usize, partner: usize, ty: Type) -> Option<Place> {
        let (earlier, is_indirect) = (&self.constraints[..position], self.constraints[position].is_indirect);
        let is_first = earlier.iter().all(|&other| self.partner(other) != Some(partner));
        let output = earlier.get(partner).filter(|output| output.is_output && is_first)?;
        match self.bind(partner).ok()?.operand.place {
            Place::Register { is_vector, .. } if !is_indirect => {
                fits(ty, is_vector, self.context.target.actions().vector_bits()).then_some(Place::Tied(partner as u8))
            }
            place @ (Place::Memory | Place::SymbolMemory(..)) => {
                let room = self.arguments[output.argument()?].element_bytes;
                (is_indirect || room == 0 || ty.bytes() <= room.into()).then_some(place)
            }
            _ => None,
        }
    }

    fn input(&self, constraint: Constraint<'a>, argument: Argument) -> Option<Place> {
        let constant = |argument| self.letters(constraint).into_iter().find_map(|letter| constant(letter, argument));
        constant(argument)
            .or_else(|| self.register(constraint, argument.ty))
            .or_else(|| self.memory(constraint, None))
            // A thread-local's name is not its address, so only a statement that takes nothing else gets that.
            .or_else(|| constant(Argument { symbol: Some((argument.thread_local?, 0)), ..argument }))
    }

    /// An output passes through a register if a value that fits one is tied to it, or if it may not stay in memory.
    fn indirect(&self, position: usize, address: Argument) -> (Type, Option<Place>) {
        let constraint = self.constraints[position];
        if address.ty != Type::POINTER {
            return (address.ty, None);
        }
        let tied = self.constraints.iter().find(|&&other| self.partner(other) == Some(position) && !other.is_indirect);
        let tied = tied.and_then(Constraint::argument).map(|index| self.arguments[index].ty);
        let memory = self.memory(constraint, address.symbol);
        // What is stored afterwards must cover the output, and no more.
        let stored = match u32::from(address.element_bytes) {
            0 => tied,
            bytes => tied.filter(|ty| ty.bytes() == bytes).or(Some(Type::integer(8 * bytes))),
        };
        match stored.filter(|_| constraint.is_output && (tied.is_some() || memory.is_none())) {
            Some(ty) if let Some(place) = self.register(constraint, ty) => (ty, Some(place)),
            Some(ty) if memory.is_none() => (ty, None),
            _ => (address.ty, memory),
        }
    }

    fn memory(&self, constraint: Constraint<'a>, symbol: Option<(SymbolId, i64)>) -> Option<Place> {
        let near = symbol.filter(|&(symbol, offset)| {
            self.rules.has_symbol_memory && self.context.is_near(symbol) && offset.unsigned_abs() < 1 << 20
        });
        let place = near.map_or(Place::Memory, |(symbol, offset)| Place::SymbolMemory(symbol, offset));
        self.letters(constraint).iter().any(|letter| matches!(letter, Letter::Memory)).then_some(place)
    }

    fn condition(&self, constraint: Constraint, ty: Type) -> Option<Place> {
        let code = (self.rules.condition_named)(braced(constraint.codes)?.strip_prefix("@cc")?)?;
        (ty.is_integer() && !ty.is_vector()).then_some(Place::Condition(code))
    }

    fn register(&self, constraint: Constraint<'a>, ty: Type) -> Option<Place> {
        let [integers, vectors] = self.context.target.registers().allocation_order.map(RegisterSet::of);
        let among = |registers: &[Register]| {
            let choices = RegisterSet::of(registers) & (integers | vectors);
            (!choices.is_empty()).then_some((!(choices & vectors).is_empty(), choices.0))
        };
        let names = codes(constraint.alternative(self.alternative)).filter_map(braced);
        let named = names.filter_map(|name| among(&[(self.rules.register_named)(&name)?]));
        let lettered = self.letters(constraint).into_iter().filter_map(|letter| match letter {
            Letter::Bank(bank) => Some((bank == Bank::Vector, 0)),
            Letter::Among(registers) => among(registers),
            _ => None,
        });
        let prefers_vector = ty.is_vector() || !ty.is_integer();
        let candidates = named
            .chain(lettered)
            .filter(|&(is_vector, _)| fits(ty, is_vector, self.context.target.actions().vector_bits()));
        let (is_vector, choices) = candidates.min_by_key(|&(is_vector, _)| is_vector != prefers_vector)?;
        Some(Place::Register { is_vector, choices })
    }
}

/// A narrow number is read as signed, or else as unsigned.
fn constant(letter: Letter, argument: Argument) -> Option<Place> {
    let number = |accepts: &dyn Fn(i64) -> bool| {
        let (signed, bits) = (argument.number?, argument.ty.bits().min(64));
        let unsigned = signed & (u64::MAX >> (64 - bits)) as i64;
        [if bits == 1 { unsigned } else { signed }, unsigned].into_iter().find(|&it| accepts(it)).map(Place::Number)
    };
    match letter {
        Letter::Range(least, most) => number(&|value| (least..=most).contains(&value)),
        Letter::Number(accepts) => number(&accepts),
        Letter::Symbol => argument.symbol.map(|(symbol, offset)| Place::Symbol(symbol, offset)),
        _ => None,
    }
}
