//! Fills in the fields whose values have become known, and hands the rest to the object as fixups.

use rcc_objwriter::{Binding, Field, Fixup, FixupKind, Label};

use super::Writer;
use super::value::Value;
use crate::sections::Patch;
use crate::symbols::{GLOBAL_OFFSET_TABLE, State, Symbol, SymbolIndex};
use crate::{Expression, Infix, Result, lossy};

const NO_ROOM: &str = "this section cannot hold a value here";

/// Where a field lies.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub section: usize,
    pub offset: usize,
}

impl Writer<'_, '_> {
    /// Fills the field of a branch, which counts from the field's end.
    pub(super) fn resolve_branch(
        &mut self,
        site: Site,
        kind: FixupKind,
        target: Expression,
    ) -> Result<()> {
        let target = target.plus(-(kind.size() as i64));
        let address = self.layouts.address(target);
        let is_nearby = self.layouts.is_nearby(target, site.section);
        let Some(((_, offset), field)) = address.filter(|_| is_nearby).zip(kind.field()) else {
            // Relaxation has made a computed target a local label, whichever symbol it was computed
            // from.
            if let Some((section, offset)) = address.filter(|_| target.symbol().is_none()) {
                let label = Label::Symbol(self.label_at(section, offset));
                self.contents[site.section].fixups.push(Fixup::new(
                    site.offset as u64,
                    kind,
                    label,
                ));
                return Ok(());
            }
            let needs_table = target.operator.is_some() || self.may_be_interposed(target);
            return self.apply_field(
                site,
                if needs_table {
                    kind
                } else {
                    kind.without_plt()
                },
                target,
            );
        };
        let place = &mut self.contents[site.section].bytes[site.offset..];
        field
            .write(place, offset.wrapping_sub(site.offset as i64))
            .map_err(|_| "branch out of range".into())
    }

    #[inline]
    pub(super) fn apply(&mut self, site: Site, patch: Patch, expression: Expression) -> Result<()> {
        match patch {
            Patch::Field(kind) => self.apply_field(site, kind, expression),
            Patch::Instruction(index) => {
                let encoded = self.assembler.sections.deferred[index as usize](
                    self.layouts.constant(expression)?,
                )?;
                self.room(site, encoded.len())?.copy_from_slice(&encoded);
                Ok(())
            }
        }
    }

    #[inline]
    fn room(&mut self, site: Site, size: usize) -> Result<&mut [u8]> {
        let bytes = &mut self.contents[site.section].bytes;
        bytes
            .get_mut(site.offset..site.offset + size)
            .ok_or_else(|| NO_ROOM.into())
    }

    #[inline]
    fn apply_field(&mut self, site: Site, kind: FixupKind, expression: Expression) -> Result<()> {
        let value = self.layouts.evaluate(expression)?;
        if self.assembler.symbols.has_section_names {
            self.list_named_section(expression);
        }
        if let Some(size) = self.known_size(expression, value) {
            let kind =
                FixupKind::absolute(kind.size() as u8).expect("a size fills four bytes or eight");
            return self.apply_field(site, kind, size.into());
        }
        if value.plus.is_some() || value.minus.is_some() {
            self.room(site, kind.size())?;
            let subtracts = matches!(
                self.assembler.as_operation(expression),
                Some((Infix::Subtract, _))
            );
            return self.relocate(site, kind, value, subtracts);
        }
        self.apply_constant(site, kind, expression, value)
    }

    /// Fills a field whose `expression` has turned out to have the constant `value`.
    fn apply_constant(
        &mut self,
        site: Site,
        kind: FixupKind,
        expression: Expression,
        value: Value,
    ) -> Result<()> {
        // An instance of a formula stands for its definition.
        let expression = match expression
            .symbol()
            .map(|symbol| &self.assembler.symbols[symbol])
        {
            Some(&Symbol {
                name: b"",
                state: State::Equated(definition),
                ..
            }) => definition.plus(expression.addend),
            _ => expression,
        };
        let name = expression
            .symbol()
            .filter(|&symbol| self.keeps_name(symbol, kind));
        let place = self.room(site, kind.size())?;
        match (name, kind.field()) {
            (Some(symbol), _) => self.relocate(
                site,
                kind,
                Value {
                    constant: expression.addend,
                    ..symbol.into()
                },
                false,
            ),
            (_, Some(field)) if !kind.is_distance() => {
                write_constant(field, kind, place, value.constant)
            }
            _ if kind.is_table_entry() => {
                Err("a number has no entry in the global offset table".into())
            }
            _ => self.relocate(site, kind, value, false),
        }
    }

    /// The value of `name@SIZE`. None if another module may define the symbol.
    #[inline]
    fn known_size(&mut self, expression: Expression, value: Value) -> Option<i64> {
        let symbol = value
            .plus
            .filter(|_| expression.operator.is_some_and(|operator| operator.is_size))?;
        self.layouts.address(symbol.into())?;
        let id = self.symbol_id(symbol, FixupKind::Absolute64);
        let symbol = self.object.symbol(id);
        let is_exported = matches!(symbol.binding, Binding::Global | Binding::Unique);
        (!is_exported).then(|| value.constant.wrapping_add(symbol.size as i64))
    }

    /// A section that a fixup names keeps its symbol, even if the fixup needs no relocation.
    fn list_named_section(&mut self, expression: Expression) {
        let first = match self.assembler.as_operation(expression) {
            Some((Infix::Subtract, [first, _])) => first,
            _ => expression,
        };
        let base = self
            .layouts
            .evaluate(first)
            .ok()
            .and_then(|value| value.plus);
        let named = base.filter(|&symbol| self.assembler.symbols[symbol].is_section);
        if let Some((section, _)) = named.and_then(|symbol| self.layouts.address(symbol.into())) {
            self.object.list_section(self.section_ids[section]);
        }
    }

    /// Whether a field that names this constant keeps the name, and is left to the linker.
    #[inline]
    fn keeps_name(&self, symbol: SymbolIndex, kind: FixupKind) -> bool {
        let entry = &self.assembler.symbols[symbol];
        !entry.is_superseded && (entry.is_exported() || kind.field().is_none())
    }

    /// `subtracts` tells whether the value was written as a difference, even if what is subtracted
    /// has become a constant.
    #[inline]
    fn relocate(
        &mut self,
        site: Site,
        kind: FixupKind,
        value: Value,
        subtracts: bool,
    ) -> Result<()> {
        let (kind, value) = self
            .as_table_distance(site, kind, value)
            .unwrap_or((kind, value));
        let target = match value.plus {
            Some(symbol) if self.assembler.symbols[symbol].is_section => {
                Label::Code(self.symbol_id(symbol, kind), 0)
            }
            Some(symbol) => Label::Symbol(self.symbol_id(symbol, kind)),
            None => Label::Symbol(self.absolute_zero()),
        };
        let minus = match value.minus {
            Some(symbol) => Some(self.symbol_id(symbol, FixupKind::Absolute64)),
            None => subtracts.then(|| self.absolute_zero()),
        };
        let fixup = Fixup {
            offset: site.offset as u64,
            kind,
            target,
            minus: minus.map(Label::Symbol),
            addend: value.constant,
        };
        let outcome = self
            .object
            .check_fixup(self.section_ids[site.section], &fixup);
        outcome.map_err(|problem| self.describe_reference(value, problem))?;
        self.contents[site.section].fixups.push(fixup);
        Ok(())
    }

    /// On x86-64, the address of the global offset table stands for its distance from the field.
    #[inline]
    fn as_table_distance(
        &self,
        site: Site,
        kind: FixupKind,
        value: Value,
    ) -> Option<(FixupKind, Value)> {
        let symbol = &self.assembler.symbols[value.plus?];
        if symbol.name != GLOBAL_OFFSET_TABLE || !matches!(symbol.state, State::Undefined) {
            return None;
        }
        let is_plain = kind.is_absolute() || kind == FixupKind::Relative32;
        let distances = self
            .assembler
            .dialect
            .table_distances
            .filter(|_| is_plain)?;
        let distance = distances
            .into_iter()
            .find(|distance| distance.size() == kind.size())?;
        let Some(minus) = value.minus else {
            return Some((distance, value));
        };
        let (_, base) = self
            .layouts
            .address(minus.into())
            .filter(|&(section, _)| section == site.section)?;
        let constant = value
            .constant
            .wrapping_add(site.offset as i64)
            .wrapping_sub(base);
        Some((
            distance,
            Value {
                minus: None,
                constant,
                ..value
            },
        ))
    }

    #[cold]
    fn describe_reference(&self, value: Value, problem: &str) -> String {
        match value
            .plus
            .map_or(&b""[..], |symbol| self.assembler.symbols[symbol].name)
        {
            b"" => format!("the reference {problem}"),
            name => format!("the reference to `{}' {problem}", lossy(name)),
        }
    }
}

/// As in GNU as, a field of data also takes a negative value whose magnitude fits.
#[inline]
fn write_constant(field: Field, kind: FixupKind, place: &mut [u8], value: i64) -> Result<()> {
    let may_wrap = || kind.is_absolute() && value < 0 && field.holds(value.wrapping_neg());
    let written = if field.holds(value) || !may_wrap() {
        value
    } else {
        value + (1 << (8 * kind.size()))
    };
    field
        .write(place, written)
        .map_err(|_| format!("value {value} is too large for its field"))
}
