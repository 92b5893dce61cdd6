//! Turns one variant of a rule into the tests that recognise it and the actions that emit it,
//! checking types.

use std::collections::HashMap;

use super::syntax::{Statement, Term, Tree, number};
use crate::opcodes::signature;
use crate::rows::{Bank, Class, Field, Mode, Row, Rows};

/// Operand `k` of capture `c` is capture `3c + 1 + k`. This many hold trees three nodes deep.
const CAPTURES: usize = 40;
const TEMPORARIES: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Feature(String),
    Node {
        capture: usize,
        opcode: String,
        is_shared: bool,
    },
    Type {
        capture: usize,
        ty: String,
    },
    Constant {
        capture: usize,
        value: i64,
    },
    Same(usize, usize),
    /// A Rust expression.
    Guard(String),
}

impl Test {
    /// Whether no value passes both tests.
    pub fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Node {
                    capture, opcode, ..
                },
                Self::Node {
                    capture: second,
                    opcode: other,
                    ..
                },
            ) => capture == second && opcode != other,
            (
                Self::Type { capture, ty },
                Self::Type {
                    capture: second,
                    ty: other,
                },
            ) => capture == second && ty != other,
            _ => self
                .narrowing()
                .zip(other.narrowing())
                .is_some_and(|(own, other)| own.0 == other.0 && own.1 != other.1),
        }
    }

    /// The subject and the size of a `narrow` guard. An access has only one size.
    fn narrowing(&self) -> Option<(&str, u8)> {
        let Self::Guard(call) = self else { return None };
        let (subject, bytes) = call
            .strip_prefix("narrow(")?
            .strip_suffix(')')?
            .rsplit_once(", ")?;
        Some((subject, bytes.parse().ok()?))
    }
}

#[derive(Default)]
pub struct Rule {
    pub tests: Vec<Test>,
    /// Rust expressions of type `Action`.
    pub actions: Vec<String>,
    /// Larger rules are tried first.
    pub size: usize,
    /// Whether it touches memory, other than by a folded load, or may not be moved.
    pub has_effect: bool,
}

type Checked<T> = Result<T, String>;

pub fn compile(
    tree: &Tree,
    statements: &[Statement],
    sets_flags: bool,
    rows: &Rows,
) -> Checked<Rule> {
    let mut compiler = Compiler::new(rows, tree.ty.clone());
    let mut guards = Vec::new();
    compiler.recognise(tree, 0, None, false, &mut guards)?;
    let last = compiler.up_to_last(guards, statements)?;
    match &tree.ty {
        _ if sets_flags => compiler.value(&last.term, 1)?,
        Some(ty) => compiler.result(&last.term, ty)?,
        None => compiler.statement(last)?,
    }
    Ok(compiler.rule)
}

/// The parameters have their types already, so no rule tests them.
pub fn compile_intrinsic(
    parameters: &[Tree],
    results: &[String],
    statements: &[Statement],
    rows: &Rows,
) -> Checked<Rule> {
    let is_nested = parameters.iter().any(|parameter| parameter.head.is_some());
    if is_nested && parameters.len() > 3 {
        return Err("only an intrinsic with at most three parameters can match nodes".into());
    }
    let mut compiler = Compiler::new(rows, None);
    let mut guards = Vec::new();
    for (index, parameter) in parameters.iter().enumerate() {
        compiler.recognise(
            parameter,
            1 + index,
            parameter.ty.as_deref(),
            false,
            &mut guards,
        )?;
    }
    let last = compiler.up_to_last(guards, statements)?;
    match results {
        [] => compiler.statement(last)?,
        [only] => compiler.result(&last.term, only)?,
        _ => compiler.results(&last.term, results)?,
    }
    compiler.rule.has_effect &= !is_nested;
    Ok(compiler.rule)
}

struct Compiler<'a> {
    rows: &'a Rows,
    rule: Rule,
    /// The capture of each, and its type if that is known.
    variables: HashMap<String, (usize, Option<String>)>,
    temporaries: Vec<(String, Option<Bank>)>,
}

impl<'a> Compiler<'a> {
    fn new(rows: &'a Rows, root_type: Option<String>) -> Self {
        let variables = HashMap::from([("root".into(), (0, root_type))]);
        Self {
            rows,
            rule: Rule::default(),
            variables,
            temporaries: Vec::new(),
        }
    }

    /// Compiles the guards and all statements but the last, which it returns.
    fn up_to_last<'s>(
        &mut self,
        guards: Vec<(usize, &Term)>,
        statements: &'s [Statement],
    ) -> Checked<&'s Statement> {
        for (capture, guard) in guards {
            let call = self.call(guard, Some(capture))?;
            self.rule.tests.push(Test::Guard(call));
            self.rule.size += 1;
        }
        let (last, earlier) = statements
            .split_last()
            .expect("the parser reads at least one statement");
        earlier
            .iter()
            .try_for_each(|statement| self.statement(statement))?;
        Ok(last)
    }

    fn recognise<'t>(
        &mut self,
        tree: &'t Tree,
        capture: usize,
        implied: Option<&str>,
        is_below_shared: bool,
        guards: &mut Vec<(usize, &'t Term)>,
    ) -> Checked<()> {
        if capture >= CAPTURES {
            return Err("the pattern is more than three nodes deep".into());
        }
        if let (Some(opcode), 1..) = (&tree.head, capture) {
            if opcode == "Load" && (is_below_shared || tree.is_shared) {
                return Err("a load cannot fold into a shared node".into());
            }
            self.rule.tests.push(Test::Node {
                capture,
                opcode: opcode.clone(),
                is_shared: tree.is_shared,
            });
            self.rule.size += 4;
        }
        match (&tree.ty, implied) {
            (Some(stated), Some(implied)) if stated != implied => {
                return Err(format!("{stated} should be {implied}"));
            }
            (Some(ty), None) if capture != 0 => self.rule.tests.push(Test::Type {
                capture,
                ty: ty.clone(),
            }),
            _ => {}
        }
        if let Some(value) = tree.constant {
            self.rule.tests.push(Test::Constant { capture, value });
            self.rule.size += 2;
        }
        let ty = tree.ty.as_deref().or(implied);
        if let Some(name) = &tree.variable {
            let (first, _) = *self
                .variables
                .entry(name.clone())
                .or_insert((capture, ty.map(str::to_owned)));
            if first != capture {
                self.rule.tests.push(Test::Same(first, capture));
                self.rule.size += 1;
            }
        }
        guards.extend(tree.guards.iter().map(|guard| (capture, guard)));
        let letters = tree
            .head
            .as_deref()
            .and_then(signature)
            .unwrap_or_default()
            .chars();
        for (index, (child, letter)) in tree.children.iter().zip(letters).enumerate() {
            let implied = if letter == 'T' {
                ty
            } else {
                (letter == 'P').then_some("i64")
            };
            self.recognise(
                child,
                3 * capture + 1 + index,
                implied,
                is_below_shared || tree.is_shared,
                guards,
            )?;
        }
        Ok(())
    }

    /// A call of a Rust function on the selector `s` and the captures `c`.
    fn call(&self, term: &Term, subject: Option<usize>) -> Checked<String> {
        let mut text = format!("{}(s", term.name);
        text.extend(subject.map(|capture| format!(", c[{capture}]")));
        for Term { name, arguments } in term.arguments.iter().flatten() {
            text += &match self.variables.get(name) {
                Some((capture, _)) => format!(", c[{capture}]"),
                None if arguments.is_none() && !name.starts_with(char::is_lowercase) => {
                    format!(", {name}")
                }
                None => return Err(format!("`{name}` is not a variable of the pattern")),
            };
        }
        Ok(text + ")")
    }

    fn act(&mut self, action: String) {
        self.rule.actions.push(format!("Action::{action}"));
    }

    fn row(&self, term: &Term) -> Checked<Option<&'a Row>> {
        if term.arguments.is_none() || !term.name.starts_with(char::is_uppercase) {
            return Ok(None);
        }
        self.rows
            .get(&term.name)
            .map(Some)
            .ok_or(format!("unknown instruction `{}`", term.name))
    }

    fn statement(&mut self, Statement { destination, term }: &Statement) -> Checked<()> {
        match (destination, self.row(term)?) {
            (Some(name), _) => {
                let bank = self.register(term)?;
                match name.strip_prefix('%') {
                    Some(register) => self.act(format!("CopyTo({})", register.to_uppercase())),
                    None if self.temporaries.len() == TEMPORARIES => {
                        return Err("too many temporaries".into());
                    }
                    None => {
                        self.act(format!("Save({})", self.temporaries.len()));
                        self.temporaries.push((name.clone(), bank));
                    }
                }
            }
            (None, Some(row)) => self.instruction(row, term, "Nowhere").map(drop)?,
            (None, None) if term.name == "nothing" => {}
            (None, None) => self.act(format!("Run(|s, c| {})", self.call(term, None)?)),
        }
        Ok(())
    }

    fn result(&mut self, term: &Term, ty: &str) -> Checked<()> {
        let bank = match self.row(term)? {
            Some(row) => self.instruction(row, term, "Root")?.map(|class| class.bank),
            None if term.arguments.is_some() => {
                return self.statement(&Statement {
                    destination: None,
                    term: term.clone(),
                });
            }
            None => {
                let bank = self.register(term)?;
                self.act("CopyToRoot".into());
                bank.or(Some(self.rows.bank_of(ty)))
            }
        };
        if bank == Some(self.rows.bank_of(ty)) {
            Ok(())
        } else {
            Err(format!("`{}` does not give {ty}", term.name))
        }
    }

    fn results(&mut self, term: &Term, types: &[String]) -> Checked<()> {
        if let Some(row) = self.row(term)? {
            let written = row.fields.iter().filter(|field| field.mode != Mode::Read);
            let banks = written.flat_map(|field| {
                std::iter::repeat_n(field.kind.class.map(|class| class.bank), field.kind.parts)
            });
            if !banks.eq(types.iter().map(|ty| Some(self.rows.bank_of(ty)))) {
                return Err(format!("`{}` does not give {}", row.name, types.join(", ")));
            }
            return self.instruction(row, term, "Results").map(drop);
        }
        let values = term
            .arguments
            .as_deref()
            .filter(|values| term.name == "results" && values.len() == types.len());
        let values = values.ok_or(format!("expected `results` with {} operands", types.len()))?;
        for (position, (value, ty)) in values.iter().zip(types).enumerate() {
            if self
                .register(value)?
                .is_some_and(|bank| bank != self.rows.bank_of(ty))
            {
                return Err(format!("`{}` does not give {ty}", value.name));
            }
            self.act(format!("CopyToResult({position})"));
        }
        Ok(())
    }

    /// Returns the class of its first definition.
    fn instruction(&mut self, row: &Row, term: &Term, destination: &str) -> Checked<Option<Class>> {
        let arguments = term.arguments.as_deref().unwrap_or_default();
        let fields = || row.fields.iter().filter(|field| field.is_input());
        // Each register of a tuple is an argument of its own.
        let argument_count = |field: &Field| {
            if field.kind.class.is_some() {
                field.kind.parts
            } else {
                1
            }
        };
        let inputs: Vec<&Field> = fields()
            .flat_map(|field| std::iter::repeat_n(field, argument_count(field)))
            .collect();
        if arguments.len() != inputs.len() {
            return Err(format!("`{}` takes {} operands", row.name, inputs.len()));
        }
        for (argument, field) in arguments.iter().zip(&inputs) {
            let Some(class) = field.kind.class else {
                self.value(argument, field.kind.parts)?;
                continue;
            };
            if self
                .register(argument)?
                .is_some_and(|bank| bank != class.bank)
            {
                return Err(format!(
                    "`{}` is in the wrong register bank for `{}`",
                    argument.name, row.name
                ));
            }
        }
        for test in row.features.iter().cloned().map(Test::Feature) {
            if !self.rule.tests.contains(&test) {
                self.rule.tests.insert(0, test);
            }
        }
        self.rule.has_effect |= row.has_effect(&["LOADS", "STORES", "ORDERED", "TRAPS"]);
        let class = row
            .fields
            .iter()
            .find(|field| field.mode != Mode::Read)
            .and_then(|field| field.kind.class);
        let Class { bank, bytes } = class.unwrap_or(Class {
            bank: Bank::INTEGER,
            bytes: 8,
        });
        self.act(format!(
            "Emit {{ opcode: {}, inputs: {}, class: Class {{ bank: {}, bytes: {bytes} }}, destination: Destination::{destination} }}",
            row.name,
            fields().map(|field| field.kind.parts).sum::<usize>(),
            bank.expression(),
        ));
        Ok(class)
    }

    /// Pushes a register. Returns its bank, if that is known.
    fn register(&mut self, term: &Term) -> Checked<Option<Bank>> {
        if let Some(row) = self.row(term)? {
            let class = self
                .instruction(row, term, "Stack")?
                .ok_or(format!("`{}` has no result", row.name))?;
            return Ok(Some(class.bank));
        }
        if term.arguments.is_some() {
            return self.value(term, 1).map(|()| None);
        }
        if let Some(register) = term.name.strip_prefix('%') {
            self.act(format!("Physical({})", register.to_uppercase()));
            return Ok(None);
        }
        if let Some(index) = self
            .temporaries
            .iter()
            .position(|(name, _)| *name == term.name)
        {
            self.act(format!("Temporary({index})"));
            return Ok(self.temporaries[index].1);
        }
        let (capture, ty) = self
            .variables
            .get(&term.name)
            .cloned()
            .ok_or(format!("`{}` is not a register", term.name))?;
        self.act(format!("Register({capture})"));
        Ok(ty.as_deref().map(|ty| self.rows.bank_of(ty)))
    }

    /// Pushes an operand that is not a register, and that takes `parts` machine operands.
    fn value(&mut self, term: &Term, parts: usize) -> Checked<()> {
        let capture = |name: &str| self.variables.get(name).map(|(capture, _)| *capture);
        let action = match (term.arguments.as_deref(), number(&term.name)) {
            (Some([condition]), _) if term.name == "flags" => {
                format!(
                    "Flags({})",
                    capture(&condition.name).ok_or("`flags` takes a variable")?
                )
            }
            (Some(_), _) if self.row(term)?.is_none() => {
                format!(
                    "Run(|s, c| {{ let parts = {}; s.push::<{parts}>(parts) }})",
                    self.call(term, None)?
                )
            }
            (None, Some(value)) if parts == 1 => format!("Literal({value})"),
            (None, None) if parts == 1 && term.name.starts_with(char::is_uppercase) => {
                format!("Literal({})", term.name)
            }
            (None, None) if parts == 1 => {
                format!(
                    "Immediate({})",
                    capture(&term.name).ok_or(format!("`{}` is not a variable", term.name))?
                )
            }
            _ => return Err(format!("`{}` cannot be this operand", term.name)),
        };
        self.act(action);
        Ok(())
    }
}
