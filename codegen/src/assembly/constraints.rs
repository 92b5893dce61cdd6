//! Reads a constraint string.

use rcc_ir::{InlineAssembly, Type};

use crate::machine::{Bank, RegisterSet};
use crate::target::{AssemblyRules, Letter};

/// Machine instructions name the partner of a tied operand in a byte.
const MAX_OPERANDS: usize = 250;
/// Later alternatives are never tried. gcc allows 35.
const MAX_ALTERNATIVES: usize = 40;
const ANY_NUMBER: Letter = Letter::Range(i64::MIN, i64::MAX);

#[rustfmt::skip]
const SHARED_LETTERS: &[(&str, Letter)] = &[
    ("r", Letter::Bank(Bank::INTEGER)), ("p", Letter::Pointer),
    ("m", Letter::Memory), ("o", Letter::Memory), ("V", Letter::Memory),
    ("n", ANY_NUMBER), ("s", Letter::Symbol), ("i", ANY_NUMBER), ("i", Letter::Symbol),
    ("g", ANY_NUMBER), ("g", Letter::Symbol), ("g", Letter::Bank(Bank::INTEGER)), ("g", Letter::Memory),
    ("X", ANY_NUMBER), ("X", Letter::Symbol), ("X", Letter::Bank(Bank::INTEGER)), ("X", Letter::Bank(Bank::VECTOR)),
    ("X", Letter::Memory),
];

/// The constraint of one operand.
#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub(super) text: &'a str,
    /// The text without its prefixes.
    codes: &'a str,
    pub is_output: bool,
    /// Whether its argument is the address of the value.
    pub is_indirect: bool,
    pub(super) is_early: bool,
    pub(super) source: Source,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Argument(usize),
    Result(Type),
    Label(u32),
}

/// The output that receives the number of the way by which a statement with labels was left.
const EXIT: Constraint = Constraint {
    text: "=r",
    codes: "r",
    is_output: true,
    is_indirect: false,
    is_early: false,
    source: Source::Result(Type::I32),
};

impl<'a> Constraint<'a> {
    pub fn argument(&self) -> Option<usize> {
        if let Source::Argument(position) = self.source {
            Some(position)
        } else {
            None
        }
    }

    /// A constraint with too few alternatives repeats its last.
    fn alternative(&self, number: usize) -> &'a str {
        self.codes
            .split('|')
            .take(number + 1)
            .last()
            .unwrap_or_default()
    }

    /// The position of the output to which an input is tied.
    pub(super) fn partner(&self, alternative: usize) -> Option<usize> {
        codes(self.alternative(alternative))
            .find_map(|code| code.parse().ok())
            .filter(|_| !self.is_output)
    }

    pub(super) fn letters(&self, alternative: usize, rules: &AssemblyRules) -> Vec<Letter> {
        let rows = |code| {
            SHARED_LETTERS
                .iter()
                .chain(rules.letters)
                .filter(move |row| row.0 == code)
        };
        let mut letters: Vec<_> = codes(self.alternative(alternative))
            .flat_map(rows)
            .map(|row| row.1)
            .collect();
        let positions = self
            .names(alternative)
            .filter_map(|name| float_position(&name, rules));
        letters.extend(positions.map(|position| Letter::FloatStack(Some(position))));
        letters
    }

    /// What stands between braces, in lower case.
    pub(super) fn names(&self, alternative: usize) -> impl Iterator<Item = String> {
        codes(self.alternative(alternative)).filter_map(braced)
    }
}

pub(super) struct Constraints<'a> {
    pub operands: Vec<Constraint<'a>>,
    pub clobbers: RegisterSet,
    /// A bit for each position of the x87 stack.
    pub float_clobbers: u8,
}

impl<'a> Constraints<'a> {
    pub fn parse(
        statement: &'a InlineAssembly,
        argument_count: usize,
        rules: &AssemblyRules,
    ) -> Result<Self, String> {
        let mut parsed = Self {
            operands: Vec::new(),
            clobbers: RegisterSet::EMPTY,
            float_clobbers: 0,
        };
        let has_labels = statement.label_count > 0;
        let mut results =
            statement.results[..statement.results.len() - usize::from(has_labels)].iter();
        let mut arguments = 0..argument_count;
        let mut labels = statement.label_exits.iter().copied();
        let misfit = || "the constraints do not fit the arguments, results and labels".to_owned();
        for text in statement.constraints.split_terminator(',') {
            let codes = text.trim_start_matches(['~', '=', '*', '&', '%', '!']);
            let has = |prefix| text[..text.len() - codes.len()].contains(prefix);
            if has('~') {
                parsed.add_clobber(&braced(codes).unwrap_or_default(), rules);
                continue;
            }
            let source = match (has('!'), has('=') && !has('*')) {
                (true, _) => labels.next().map(Source::Label),
                (_, true) => results.next().copied().map(Source::Result),
                _ => arguments.next().map(Source::Argument),
            };
            parsed.operands.push(Constraint {
                text,
                codes,
                is_output: has('='),
                is_indirect: has('*'),
                is_early: has('&'),
                source: source.ok_or_else(misfit)?,
            });
        }
        if parsed.operands.len() > MAX_OPERANDS {
            return Err(format!("there are more than {MAX_OPERANDS} operands"));
        }
        parsed.operands.extend(has_labels.then_some(EXIT));
        let is_complete = results.len() == 0 && arguments.is_empty() && labels.len() == 0;
        if is_complete {
            Ok(parsed)
        } else {
            Err(misfit())
        }
    }

    /// Any name but that of a register is passed over. The reader has seen to `memory`, the flags
    /// always count as clobbered, and no other register ever holds a value.
    fn add_clobber(&mut self, name: &str, rules: &AssemblyRules) {
        if let Some(register) = (rules.register_named)(name) {
            self.clobbers.insert(register);
        } else if let Some(position) = float_position(name, rules) {
            self.float_clobbers |= 1 << position;
        }
    }

    pub fn alternative_count(&self) -> usize {
        let counts = self
            .operands
            .iter()
            .map(|constraint| constraint.codes.split('|').count());
        counts.max().unwrap_or(1).min(MAX_ALTERNATIVES)
    }
}

fn braced(code: &str) -> Option<String> {
    Some(
        code.strip_prefix('{')?
            .strip_suffix('}')?
            .to_ascii_lowercase(),
    )
}

fn float_position(name: &str, rules: &AssemblyRules) -> Option<u8> {
    let name = name.strip_suffix("(0)").unwrap_or(name);
    rules
        .float_stack
        .as_ref()?
        .names
        .iter()
        .position(|known| *known == name)
        .map(|position| position as u8)
}

/// The letters of one alternative. `^` introduces a code of two, and `@` one of a stated length.
fn codes(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (start, length) = match rest.as_bytes() {
            [b'^', ..] => (1, 2),
            [b'@', digit @ b'1'..=b'9', ..] => (2, usize::from(digit - b'0')),
            [b'{', ..] => (0, rest.find('}')? + 1),
            [b'0'..=b'9', ..] => (0, rest.bytes().take_while(u8::is_ascii_digit).count()),
            _ => (0, 1),
        };
        let (code, after) = rest[start..].split_at_checked(length)?;
        rest = after;
        Some(code)
    })
}
