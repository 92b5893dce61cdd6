//! Defines the constants, tables and pointers that code refers to, though the module lacks them.

use rcc_ir::SymbolId;
use rcc_objwriter::{
    self as obj, Atom, Contents, Definition, Fixup, FixupKind, Label, SectionHeader,
};

use super::{Merged, Merger};
use crate::emit::Code;
use crate::emit::symbols::Auxiliary;
use crate::encoded::object_id;
use crate::machine::PoolConstant;

/// An entry of a jump table is the distance from the table to its target.
const JUMP_ENTRY_SIZE: u64 = 4;

impl<'a> Merger<'a> {
    /// The symbol for something that `code` refers to, which is defined on its first use.
    pub(super) fn auxiliary(&mut self, auxiliary: Auxiliary, code: &Code) -> Merged<obj::SymbolId> {
        if let Some(&symbol) = self.auxiliaries.get(&auxiliary) {
            return Ok(symbol);
        }
        let symbol = match auxiliary {
            Auxiliary::Runtime(name) => self.symbol_named(name.as_bytes(), obj::Binding::Global),
            _ => self
                .object
                .add_symbol(obj::Symbol::temporary(auxiliary.name())),
        };
        match auxiliary {
            Auxiliary::Runtime(_) => {}
            Auxiliary::Constant(constant) => self.add_constant(symbol, constant)?,
            Auxiliary::JumpTable { function, index } => {
                self.add_jump_table(symbol, function, &code.jump_tables[index as usize])?;
            }
            Auxiliary::Pointer(to) => {
                let header = SectionHeader::standard(Contents::RelocatedConstants);
                self.add_pointer(symbol, to, header)?;
            }
            Auxiliary::Personality(to) => {
                let header = SectionHeader::personality_pointer(object_id(to));
                self.add_pointer(symbol, to, header)?;
            }
            Auxiliary::Handlers(function) => self.add_handlers(symbol, function, code)?,
            Auxiliary::LocalAlias(of) => {
                let (target, offset) = self.alias_target(of, of)?;
                self.object.symbol_mut(symbol).definition = Definition::Alias { target, offset };
            }
        }
        self.auxiliaries.insert(auxiliary, symbol);
        Ok(symbol)
    }

    fn add_constant(&mut self, symbol: obj::SymbolId, constant: PoolConstant) -> Merged {
        let section = self.section(SectionHeader::mergeable_constants(constant.bytes), None);
        let quarters = constant.bits.map(u128::to_le_bytes);
        let bytes = &quarters.as_flattened()[..constant.bytes.into()];
        let atom = Atom::new(Some(symbol), constant.bytes.into(), bytes);
        self.object.append(section, atom, [])
    }

    fn add_pointer(
        &mut self,
        pointer: obj::SymbolId,
        to: SymbolId,
        header: SectionHeader<'a>,
    ) -> Merged {
        let section = self.section(header, None);
        self.add_address(section, Some(pointer), Label::Symbol(object_id(to)), 0)
    }

    fn add_handlers(&mut self, symbol: obj::SymbolId, function: SymbolId, code: &Code) -> Merged {
        let Some(handlers) = &code.handlers else {
            return Ok(());
        };
        let pointer = |ty: &Option<SymbolId>| {
            ty.map(|ty| self.auxiliary(Auxiliary::Pointer(ty), code))
                .transpose()
        };
        let types = handlers
            .types
            .iter()
            .map(pointer)
            .collect::<Merged<Vec<_>>>()?;
        let (bytes, fixups) =
            handlers
                .table
                .write(object_id(function), &types, code.listing.is_some());
        let section = self.section(
            self.placement.table(Contents::ExceptionTables, function),
            Some(function),
        );
        self.object
            .append(section, Atom::new(Some(symbol), 1, &bytes), fixups)
    }

    fn add_jump_table(
        &mut self,
        table: obj::SymbolId,
        function: SymbolId,
        targets: &[u32],
    ) -> Merged {
        let section = self.section(
            self.placement.table(Contents::Constants, function),
            Some(function),
        );
        let entries = targets.iter().zip(0..).map(|(&target, position)| Fixup {
            minus: Some(Label::Symbol(table)),
            ..Fixup::new(
                JUMP_ENTRY_SIZE * position,
                FixupKind::Absolute32,
                Label::Code(object_id(function), target),
            )
        });
        let atom = Atom {
            size: JUMP_ENTRY_SIZE * targets.len() as u64,
            ..Atom::new(Some(table), JUMP_ENTRY_SIZE, &[])
        };
        self.object.append(section, atom, entries)
    }
}
