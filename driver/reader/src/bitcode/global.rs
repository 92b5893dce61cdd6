//! Decodes the records of variables, functions, aliases and ifuncs.

use rcc_ir::{CodeModel, ComdatId, Linkage, Symbol, TlsModel, Visibility};

use super::codes::module as code;
use super::index::Index;
use super::record::Record;
use super::{alignment, corrupt, unknown};
use crate::error::{Result, error, fail};
use crate::module::{DataLayout, Presence, SourceType, imply_locality, provided_alignment};

/// The properties that a record may have, after its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Property {
    Type,
    /// A variable's flags (`IS_CONSTANT` and `HAS_VALUE_TYPE`), with its address space above them.
    Traits,
    /// An initializer (plus one, or 0 for none), or the target of an alias or ifunc.
    Value,
    Convention,
    IsDeclaration,
    Linkage,
    Attributes,
    Alignment,
    Section,
    Visibility,
    ThreadLocal,
    UnnamedAddress,
    /// `externally_initialized`.
    IsSetOutside,
    Comdat,
    Personality,
    IsLocal,
    AddressSpace,
    CodeModel,
    Sanitizers,
    Collector,
    Prologue,
    Prefix,
    /// The length of the partition's name.
    Partition,
    /// The kind of a comdat.
    Selection,
    Unused,
}

#[rustfmt::skip]
fn properties(code: u32) -> &'static [Property] {
    use Property::*;
    match code {
        code::VARIABLE => &[
            Type, Traits, Value, Linkage, Alignment, Section, Visibility, ThreadLocal, UnnamedAddress, IsSetOutside, Unused,
            Comdat, Attributes, IsLocal, Unused, Partition, Sanitizers, CodeModel,
        ],
        code::FUNCTION => &[
            Type, Convention, IsDeclaration, Linkage, Attributes, Alignment, Section, Visibility, Collector,
            UnnamedAddress, Prologue, Unused, Comdat, Prefix, Personality, IsLocal, AddressSpace, Unused, Partition,
        ],
        code::ALIAS => &[
            Type, AddressSpace, Value, Linkage, Visibility, Unused, ThreadLocal, UnnamedAddress, IsLocal, Unused,
            Partition,
        ],
        code::IFUNC => &[Type, AddressSpace, Value, Linkage, Visibility, IsLocal, Unused, Partition],
        _ => &[Selection],
    }
}

const REFUSED: &[(Property, &str)] = &[
    (Property::Collector, "gc"),
    (Property::Prologue, "prologue"),
    (Property::Partition, "partition"),
];

/// The linkages `weak` and `linkonce`, in old and new numbering.
const REPLACEABLE: [u64; 4] = [1, 4, 16, 18];
/// The same for `linkonce` and `linkonce_odr`.
const DISCARDABLE: [u64; 4] = [4, 11, 18, 19];

const MEMORY_TAGGING: u64 = 4;

/// The flags in [`Property::Traits`].
const IS_CONSTANT: u64 = 1;
const HAS_VALUE_TYPE: u64 = 2;

/// What the body of a function needs from its record.
#[derive(Clone, Copy)]
pub struct Prototype {
    pub ty: u64,
    pub convention: u64,
    pub attributes: u64,
    pub personality: Option<u64>,
    pub prefix: Option<u64>,
}

pub struct GlobalRecord {
    pub code: u32,
    pub offset: usize,
    /// The start and the length of the name in the string table.
    pub name: (usize, usize),
    values: [u32; Property::Unused as usize + 1],
}

impl GlobalRecord {
    pub fn new(record: &Record) -> Self {
        let mut values = [0; _];
        for (&property, &value) in properties(record.code)
            .iter()
            .zip(record.operands.iter().skip(2))
        {
            values[property as usize] = value.min(u32::MAX.into()) as u32;
        }
        Self {
            code: record.code,
            offset: record.offset(),
            name: (record.get(0) as usize, record.get(1) as usize),
            values,
        }
    }

    /// Returns 0 if the record lacks the property.
    pub fn get(&self, property: Property) -> u64 {
        self.values[property as usize].into()
    }

    pub fn is_constant(&self) -> bool {
        self.get(Property::Traits) & IS_CONSTANT != 0
    }

    pub fn has_body(&self) -> bool {
        self.code == code::FUNCTION && self.get(Property::IsDeclaration) == 0
    }

    pub fn prototype(&self) -> Prototype {
        Prototype {
            ty: self.get(Property::Type),
            convention: self.get(Property::Convention),
            attributes: self.get(Property::Attributes),
            personality: self.get(Property::Personality).checked_sub(1),
            prefix: self.get(Property::Prefix).checked_sub(1),
        }
    }

    pub fn section<'i>(&self, index: &'i Index) -> Result<Option<&'i [u8]>> {
        let Some(position) = self.get(Property::Section).checked_sub(1) else {
            return Ok(None);
        };
        let name = index
            .sections
            .get(position as usize)
            .ok_or_else(|| corrupt(self.offset, "a section is never named"))?;
        Ok(Some(name))
    }

    pub fn alignment(&self) -> Result<Option<u32>> {
        let stated = alignment(self.get(Property::Alignment), self.offset)?;
        stated
            .map(provided_alignment)
            .transpose()
            .map_err(|why| error(self.offset, why))
    }

    /// Gives a symbol the properties that all kinds of global share.
    pub fn describe(&self, symbol: &mut Symbol, index: &Index) -> Result<Presence> {
        self.check_support()?;
        let (linkage, mut presence) = self.linkage()?;
        if self.code == code::VARIABLE && self.get(Property::Value) == 0
            || self.get(Property::IsDeclaration) != 0
        {
            presence = Presence::Declared;
        }
        symbol.linkage = linkage;
        symbol.is_replaceable = REPLACEABLE.contains(&self.get(Property::Linkage))
            || self.get(Property::IsSetOutside) != 0;
        symbol.is_discardable = DISCARDABLE.contains(&self.get(Property::Linkage));
        symbol.visibility = match self.get(Property::Visibility) {
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            _ => Visibility::Default,
        };
        symbol.thread_local = match self.get(Property::ThreadLocal) {
            0 => None,
            2 => Some(TlsModel::LocalDynamic),
            3 => Some(TlsModel::InitialExec),
            4 => Some(TlsModel::LocalExec),
            _ => Some(TlsModel::GeneralDynamic),
        };
        symbol.is_address_insignificant = self.get(Property::UnnamedAddress) == 1;
        symbol.is_dso_local = self.get(Property::IsLocal) == 1;
        if let Some(number) = self.get(Property::CodeModel).checked_sub(1) {
            let model = CodeModel::numbered(number);
            symbol.code_model =
                Some(model.ok_or_else(|| error(self.offset, "there is no such code model"))?);
        }
        symbol.section = self
            .section(index)?
            .filter(|name| !name.is_empty())
            .map(Into::into);
        if self.get(Property::Comdat) > index.comdats.len() as u64 {
            return Err(corrupt(self.offset, "a comdat is never defined"));
        }
        symbol.comdat = self
            .get(Property::Comdat)
            .checked_sub(1)
            .map(|id| ComdatId(id as u32));
        imply_locality(symbol, presence);
        Ok(presence)
    }

    fn linkage(&self) -> Result<(Linkage, Presence)> {
        Ok(match self.get(Property::Linkage) {
            0 | 2 => (Linkage::External, Presence::Defined),
            3 => (Linkage::Internal, Presence::Defined),
            7 => (Linkage::Weak, Presence::Declared),
            8 => (Linkage::Common, Presence::Defined),
            9 => (Linkage::Private, Presence::Defined),
            12 => (Linkage::External, Presence::Elsewhere),
            // These are `weak`, `linkonce` and their `_odr` forms, in old and new numbering.
            1 | 4 | 10 | 11 | 16..=19 => (Linkage::Weak, Presence::Defined),
            other => return Err(unknown(self.offset, "linkage", other)),
        })
    }

    fn check_support(&self) -> Result {
        if let Some((_, name)) = REFUSED
            .iter()
            .find(|&&(property, _)| self.get(property) != 0)
        {
            fail!(self.offset, "`{name}` is not supported");
        }
        if self.get(Property::Sanitizers) & MEMORY_TAGGING != 0 {
            fail!(self.offset, "`sanitize_memtag` is not supported");
        }

        if self.code == code::VARIABLE && self.get(Property::Traits) & HAS_VALUE_TYPE == 0 {
            return Err(corrupt(
                self.offset,
                "a variable does not state the type of its value",
            ));
        }
        Ok(())
    }

    /// The type of the global's address.
    pub fn pointer_type(&self, layout: &DataLayout) -> Result<SourceType> {
        let space = self.get(Property::AddressSpace) | self.get(Property::Traits) >> 2;
        let invalid = |why| error(self.offset, why);
        if self.code == code::FUNCTION {
            layout.check_flat(space).map_err(invalid)?;
        }
        layout.pointer_type(space).map_err(invalid)
    }
}
