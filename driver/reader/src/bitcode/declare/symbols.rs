//! Defines the symbols of variables, functions and aliases from their records.

use rcc_ir::{Symbol, SymbolId};
use smallvec::SmallVec;

use super::TEXT_PER_BYTE;
use crate::bitcode::codes::module as code;
use crate::bitcode::constant::Constants;
use crate::bitcode::global::{GlobalRecord, Property};
use crate::bitcode::stream::Extent;
use crate::bitcode::values::Entry;
use crate::bitcode::{Source, Tables};
use crate::error::{Result, error};
use crate::module::{Presence, convention_numbered, describe_variable, indirect_kind};

impl Source<'_> {
    pub(super) fn variable(
        &mut self,
        record: &GlobalRecord,
        id: SymbolId,
        mut symbol: Symbol,
        presence: Presence,
    ) -> Result {
        let ty = self
            .tables
            .types
            .value(record.get(Property::Type), record.offset)?;
        describe_variable(
            &mut symbol,
            &self.declarations.module_types(),
            ty,
            presence,
            record.offset,
        )?;
        symbol.is_constant = record.is_constant();
        symbol.alignment = record.alignment()?.unwrap_or(symbol.alignment);
        let value = record.get(Property::Value).wrapping_sub(1);
        self.tables.initializers.insert(id, (ty, value));
        let is_listed = matches!(self.tables.entry(&[], value), Entry::Constant { .. });
        let length = if is_listed { symbol.size as usize } else { 0 };
        self.declarations.define(
            id,
            symbol,
            record.offset,
            length.min(self.tables.bytes.len()),
        );
        let set = self
            .tables
            .attributes
            .list(record.get(Property::Attributes), record.offset)?
            .set;
        let attributes = self
            .tables
            .attributes
            .set_for_symbol(set, &mut self.declarations.module);
        self.declarations.give_attributes(id, attributes)
    }

    pub(super) fn function(
        &mut self,
        record: &GlobalRecord,
        id: SymbolId,
        mut symbol: Symbol,
        body: Option<Extent>,
    ) -> Result {
        let Tables {
            types, attributes, ..
        } = &mut self.tables;
        let offset = record.offset;
        let prototype = record.prototype();
        let convention =
            convention_numbered(prototype.convention).map_err(|why| error(offset, why))?;
        let signature = types.function(prototype.ty, offset)?;
        let list = attributes.list(prototype.attributes, offset)?;
        let parameters = signature.parameters.iter().enumerate();
        let parameters = parameters
            .map(|(position, &ty)| Ok((types.value(ty, offset)?, list.parameter(position)?)));
        let parameters = parameters.collect::<Result<SmallVec<[_; 8]>>>()?;
        let result = (
            types.value_or_void(signature.result, offset)?,
            list.result()?,
        );
        let set = list.set;
        symbol.is_defined = body.is_some() && !symbol.has_foreign_copy;
        symbol.alignment = record.alignment()?.unwrap_or(0);
        let Extent { start, end, .. } = body.unwrap_or_default();
        self.declarations
            .define(id, symbol, start / 8, (end - start) / 8 * TEXT_PER_BYTE);
        let attributes = attributes.set_for_symbol(set, &mut self.declarations.module);
        self.declarations
            .describe_function(id, attributes, convention, result, parameters, offset)
    }

    pub(super) fn alias(
        &mut self,
        record: &GlobalRecord,
        id: SymbolId,
        mut symbol: Symbol,
    ) -> Result {
        let types = self.declarations.module_types();
        let ty = record.get(Property::Type);
        if !self.tables.types.is_function(ty) {
            symbol.size = types.size(self.tables.types.value_or_void(ty, record.offset)?);
        }
        let value = Constants::of_module(&self.tables, &types, record.offset)
            .get(record.get(Property::Value))?;
        symbol.is_defined = true;
        symbol.kind = indirect_kind(&value, record.code == code::ALIAS, record.offset)?;
        self.declarations.define(id, symbol, record.offset, 0);
        Ok(())
    }

    pub(super) fn special_variable(&mut self, record: &GlobalRecord, name: &[u8]) -> Result {
        self.declarations
            .special_variable(name, record.offset, |declarations| {
                let value = record.get(Property::Value).wrapping_sub(1);
                Constants::of_module(&self.tables, &declarations.module_types(), record.offset)
                    .get(value)
            })
    }
}
