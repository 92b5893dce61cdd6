//! Named metadata: the module's flags, its producers, its compile units, and what it tells the
//! linker.

use gimli::constants::DW_LANG_C;
use rcc_ir::{CallCount, CompileUnit, Field, MetadataId, MetadataSource, NameTable, SourceFiles};

use super::Declarations;
use super::flags::Flag;
use super::profile::{Thresholds, read_call_counts};
use super::verdicts::{self, NamedList, UnknownNames};
use crate::error::{Result, error, fail};

/// The values of `emissionKind` that matter.
const NO_DEBUG: u64 = 0;
const FULL_DEBUG: u64 = 1;
/// The values of `nameTableKind` that matter.
const GNU_NAME_TABLE: u64 = 1;
const NO_NAME_TABLE: u64 = 2;

/// The contents of the named metadata. They are collected here first, because reading them borrows
/// the declarations that they will change.
#[derive(Default)]
pub struct Properties {
    unknown: UnknownNames,
    flags: Vec<Flag>,
    producers: Vec<Box<[u8]>>,
    command_lines: Vec<Box<[u8]>>,
    dependent_libraries: Vec<Box<[u8]>>,
    linker_options: Vec<Box<[u8]>>,
    call_counts: Vec<CallCount>,
    profile: Option<Thresholds>,
    units: Vec<CompileUnit>,
    files: SourceFiles,
}

impl Properties {
    /// `lists` gives the name and the offset of each list, and a function that finds its nodes.
    pub fn read<'n, Nodes: FnOnce() -> Result<Vec<MetadataId>>>(
        metadata: &dyn MetadataSource,
        lists: impl Iterator<Item = (&'n [u8], usize, Nodes)>,
        unknown: UnknownNames,
    ) -> Result<Self> {
        let mut properties = Self {
            unknown,
            ..Self::default()
        };
        let mut units = Vec::new();
        for (name, offset, nodes) in lists {
            let verdict = verdicts::named_metadata(name).accept("named metadata", name, unknown);
            let Some(list) = verdict.map_err(|why| error(offset, why))? else {
                continue;
            };
            for id in nodes()? {
                match list {
                    NamedList::Flags => properties.flags.push(Flag::read(metadata, id)?),
                    NamedList::CompileUnits => units.push(id),
                    NamedList::Producers => {
                        add_new(&mut properties.producers, strings(metadata, id)?)
                    }
                    NamedList::CommandLines => {
                        add_new(&mut properties.command_lines, strings(metadata, id)?)
                    }
                    NamedList::DependentLibraries => properties
                        .dependent_libraries
                        .extend(strings(metadata, id)?),
                    NamedList::LinkerOptions => {
                        properties.linker_options.extend(strings(metadata, id)?)
                    }
                }
            }
        }
        properties.read_profile(metadata)?;
        // LLVM, too, drops debug information that does not state the current version.
        if properties
            .flag("Debug Info Version")
            .is_some_and(|flag| flag.number == 3)
        {
            units
                .into_iter()
                .try_for_each(|id| properties.read_unit(metadata, id))?;
        }
        Ok(properties)
    }

    fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().find(|flag| flag.name == name)
    }

    fn read_profile(&mut self, metadata: &dyn MetadataSource) -> Result {
        if let Some(list) = self.flag("CG Profile").and_then(|flag| flag.node) {
            self.call_counts = read_call_counts(metadata, list)?;
        }
        let summary = self
            .flag("CSProfileSummary")
            .or_else(|| self.flag("ProfileSummary"));
        if let Some(summary) = summary.and_then(|flag| flag.node) {
            self.profile = Thresholds::read(metadata, summary)?;
        }
        Ok(())
    }

    fn read_unit(&mut self, metadata: &dyn MetadataSource, id: MetadataId) -> Result {
        let node = metadata.node(id)?;
        let Some(file) = node.get(Field::File).node() else {
            fail!(metadata.offset(id), "a compile unit needs a file")
        };
        if node.number(Field::EmissionKind) != NO_DEBUG {
            let mut producer = metadata.text(node.get(Field::Producer))?.into_owned();
            let command_line = metadata.text(node.get(Field::Flags))?;
            if !command_line.is_empty() {
                producer.push(b' ');
                producer.extend_from_slice(&command_line);
            }
            let name_table = match node.number(Field::NameTableKind) {
                NO_NAME_TABLE => None,
                GNU_NAME_TABLE => Some(NameTable::Gnu),
                _ => Some(NameTable::Standard),
            };
            self.units.push(CompileUnit {
                node: id,
                is_full: node.number(Field::EmissionKind) == FULL_DEBUG,
                file: self.files.read(metadata, file)?,
                producer: producer.into(),
                name_table,
                language: node
                    .get(Field::Language)
                    .number()
                    .map_or(DW_LANG_C.0, |code| code as u16),
            });
        }
        Ok(())
    }

    pub fn apply(self, declarations: &mut Declarations) -> Result {
        let module = &mut declarations.module;
        self.flags
            .iter()
            .try_for_each(|flag| flag.apply(module, self.unknown))?;
        module.producers = self.producers;
        module.command_lines = self.command_lines;
        module.dependent_libraries = self.dependent_libraries;
        module.linker_options = self.linker_options;
        module.call_counts = self.call_counts;
        module.debug.units = self.units.into();
        module.debug.files = self.files;
        module.debug.unit_nodes = module
            .debug
            .units
            .iter()
            .map(|(id, unit)| (unit.node, id))
            .collect();
        declarations.keeps_debug_records = module.debug.units.raw.iter().any(|unit| unit.is_full);
        declarations.profile = self.profile;
        Ok(())
    }
}

/// The items of a tuple of strings.
fn strings(metadata: &dyn MetadataSource, id: MetadataId) -> Result<Vec<Box<[u8]>>> {
    metadata
        .node(id)?
        .items()
        .map(|item| Ok(metadata.text(item)?.into()))
        .collect()
}

fn add_new(known: &mut Vec<Box<[u8]>>, strings: Vec<Box<[u8]>>) {
    for string in strings {
        if !known.contains(&string) {
            known.push(string);
        }
    }
}
