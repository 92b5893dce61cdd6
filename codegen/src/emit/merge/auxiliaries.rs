//! Defines the constants, tables and pointers that code refers to, though the module lacks them.

use rcc_ir::SymbolId;
use rcc_objwriter::{
    self as obj, Atom, Contents, Definition, Fixup, FixupKind, Label, SectionHeader,
};

use super::{Merged, Merger};
use crate::TableEntry;
use crate::emit::Code;
use crate::emit::symbols::Auxiliary;
use crate::encoded::object_id;
use crate::machine::PoolConstant;

impl<'a> Merger<'a> {
    /// The symbol for something that `code` refers to, which is defined on its first use.
    pub(super) fn auxiliary(&mut self, auxiliary: Auxiliary, code: &Code) -> Merged<obj::SymbolId> {
        if let Some(&symbol) = self.auxiliaries.get(&auxiliary) {
            return Ok(symbol);
        }
        let symbol = match auxiliary {
            Auxiliary::Runtime(name) | Auxiliary::ThreadLocal(name) => {
                self.symbol_named(name.as_bytes(), obj::Binding::Global)
            }
            _ => self
                .object
                .add_symbol(obj::Symbol::temporary(auxiliary.name())),
        };
        match auxiliary {
            Auxiliary::Runtime(_) => {}
            Auxiliary::ThreadLocal(_) => {
                self.object.symbol_mut(symbol).kind = obj::SymbolKind::ThreadLocal
            }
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
        let section = self.section(self.placement.pool(constant.bytes), None);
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
                .write(object_id(function), &types, self.output.is_assembly());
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
        let section = self.section(self.placement.jump_table(function), Some(function));
        let (kind, minus) = match self.placement.options.table_entry() {
            TableEntry::ShortDistance => (FixupKind::Absolute32, Some(Label::Symbol(table))),
            TableEntry::LongDistance => (FixupKind::Absolute64, Some(Label::Symbol(table))),
            TableEntry::Address => (FixupKind::Absolute64, None),
        };
        let entry_size = kind.size() as u64;
        let entries = targets.iter().zip(0..).map(|(&target, position)| Fixup {
            minus,
            ..Fixup::new(
                entry_size * position,
                kind,
                Label::Code(object_id(function), target),
            )
        });
        let atom = Atom {
            size: entry_size * targets.len() as u64,
            ..Atom::new(Some(table), entry_size, &[])
        };
        self.object.append(section, atom, entries)
    }
}
