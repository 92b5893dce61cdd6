//! Rows for the compiler that are derived from one for the assembler.
//!
//! To the assembler, one operand may be either a register or memory. The compiler needs a row for
//! each, since their operands and effects differ. So `ADDr%` gives `ADDrr` and `ADDrm`.

use super::{Field, Mode, NO_NAME, Row, Rows};

/// Stands in a name for the letter of the form.
pub const FORM_MARK: char = '%';
const REGISTER_FORM: usize = 0;
const MEMORY_FORM: usize = 1;
const LETTERS: [&str; 2] = ["r", "m"];

impl Rows {
    /// Adds the assembler's row, and each form whose name no earlier row has.
    pub(super) fn add_family(&mut self, mut row: Row) -> Result<(), String> {
        let forms = [
            self.form(&row, REGISTER_FORM)?,
            self.form(&row, MEMORY_FORM)?,
        ];
        row.name = NO_NAME.into();
        for field in &mut row.fields {
            field.mode = Mode::Read;
        }
        self.insert(row)?;
        for form in forms {
            if !form.name.starts_with(NO_NAME) && self.get(&form.name).is_none() {
                self.insert(form)?;
            }
        }
        Ok(())
    }

    fn form(&self, row: &Row, form: usize) -> Result<Row, String> {
        let mut derived = Row {
            name: row.name.replace(FORM_MARK, LETTERS[form]),
            family: Some(row.name.clone()),
            ..row.clone()
        };
        let (kinds, field) = derived
            .fields
            .iter_mut()
            .find_map(|field| Some((field.kind.either.take()?, field)))
            .ok_or("no operand may be either a register or memory")?;
        field.kind = self.field(&kinds[form])?.kind;
        if form == MEMORY_FORM {
            let is_input = std::mem::replace(&mut field.mode, Mode::Read) == Mode::Read;
            derived
                .effects
                .push(if is_input { "LOADS" } else { "STORES" });
            derived.commutes = false;
        }
        Ok(derived)
    }

    /// The memory form of a derived row, if it has memory in place of the field at `replaced`.
    pub(super) fn derived_memory_form(&self, row: &Row, replaced: usize) -> Option<&Row> {
        let family = row.family.as_ref()?;
        let other = self.get(&family.replace(FORM_MARK, LETTERS[MEMORY_FORM]))?;
        let is_register = |fields: &[Field]| fields[replaced].kind.class.is_some();
        (other.family == row.family && is_register(&row.fields) && !is_register(&other.fields))
            .then_some(other)
    }
}
