//! Turns the right side of a rule into actions, and checks the register bank of each value.

use super::{Compiler, Test};
use crate::patterns::Checked;
use crate::patterns::syntax::{Statement, Term, number};
use crate::rows::{Bank, Class, Field, Mode, Row};

/// This is the interpreter's `MAX_TEMPORARIES`.
const TEMPORARIES: usize = 4;

impl<'a> Compiler<'a> {
    fn act(&mut self, action: String) {
        self.rule.actions.push(format!("Action::{action}"));
    }

    /// The row that a term names, if it is an instruction.
    fn row(&self, term: &Term) -> Checked<Option<&'a Row>> {
        if term.arguments.is_none() || !term.name.starts_with(char::is_uppercase) {
            return Ok(None);
        }
        self.rows
            .get(&term.name)
            .map(Some)
            .ok_or(format!("unknown instruction `{}`", term.name))
    }

    pub(super) fn statement(&mut self, Statement { destination, term }: &Statement) -> Checked<()> {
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

    /// Compiles the last statement of a rule, which gives the value of the root.
    pub(super) fn result(&mut self, term: &Term, ty: &str) -> Checked<()> {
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

    /// Compiles the last statement for an intrinsic with several results.
    pub(super) fn results(&mut self, term: &Term, types: &[String]) -> Checked<()> {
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

    /// Pushes the inputs of a row and emits it. Returns the class of its first definition.
    fn instruction(&mut self, row: &Row, term: &Term, destination: &str) -> Checked<Option<Class>> {
        self.push_inputs(row, term)?;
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
        let inputs = row.fields.iter().filter(|field| field.is_input());
        self.act(format!(
            "Emit {{ opcode: {}, inputs: {}, class: Class {{ bank: {}, bytes: {bytes} }}, \
             destination: Destination::{destination} }}",
            row.name,
            inputs.map(|field| field.kind.parts).sum::<usize>(),
            bank.expression(),
        ));
        Ok(class)
    }

    fn push_inputs(&mut self, row: &Row, term: &Term) -> Checked<()> {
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
        Ok(())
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
    pub(super) fn value(&mut self, term: &Term, parts: usize) -> Checked<()> {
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
