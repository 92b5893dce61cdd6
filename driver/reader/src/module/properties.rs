//! Named metadata: the module's flags, its producers and its compile units.

use gimli::constants::DW_LANG_C;
use rcc_ir::SymbolId;
use rcc_ir::{CompileUnit, Field, MetadataId, MetadataSource, MetadataValue, SourceFiles};

use super::Declarations;
use crate::error::{Result, error, fail};

/// The values of `emissionKind` that matter.
const NO_DEBUG: u64 = 0;
const FULL_DEBUG: u64 = 1;

struct Flag {
    offset: usize,
    name: String,
    number: Option<u64>,
    text: Vec<u8>,
}

/// What the named metadata says, until it is given to the declarations from which it was read.
#[derive(Default)]
pub struct Properties {
    flags: Vec<Flag>,
    producers: Vec<Box<[u8]>>,
    units: Vec<CompileUnit>,
    files: SourceFiles,
}

impl Properties {
    /// `list` gives the nodes of the named metadata with a name.
    pub fn read(metadata: &dyn MetadataSource, list: impl Fn(&[u8]) -> Result<Vec<MetadataId>>) -> Result<Self> {
        let mut properties = Self::default();
        for id in list(b"llvm.module.flags")? {
            properties.flags.push(read_flag(metadata, id)?);
        }
        for id in list(b"llvm.ident")? {
            for item in metadata.node(id)?.items() {
                let producer = metadata.text(item)?.into();
                if !properties.producers.contains(&producer) {
                    properties.producers.push(producer);
                }
            }
        }
        // LLVM, too, drops debug information that does not state the current version.
        if properties.flags.iter().any(|flag| flag.name == "Debug Info Version" && flag.number == Some(3)) {
            list(b"llvm.dbg.cu")?.into_iter().try_for_each(|id| properties.read_unit(metadata, id))?;
        }
        Ok(properties)
    }

    fn read_unit(&mut self, metadata: &dyn MetadataSource, id: MetadataId) -> Result {
        let node = metadata.node(id)?;
        let Some(file) = node.get(Field::File).node() else {
            fail!(metadata.offset(id), "a compile unit needs a file")
        };
        if node.number(Field::EmissionKind) != NO_DEBUG {
            self.units.push(CompileUnit {
                node: id,
                is_full: node.number(Field::EmissionKind) == FULL_DEBUG,
                file: self.files.read(metadata, file)?,
                producer: metadata.text(node.get(Field::Producer))?.into(),
                language: node.get(Field::Language).number().map_or(DW_LANG_C.0, |code| code as u16),
            });
        }
        Ok(())
    }

    pub fn apply(self, declarations: &mut Declarations) -> Result {
        for Flag { offset, name, number, text } in self.flags {
            declarations.set_flag(&name, number, &text).map_err(|why| error(offset, why))?;
        }
        let module = &mut declarations.module;
        (module.producers, module.debug.units, module.debug.files) = (self.producers, self.units.into(), self.files);
        declarations.keeps_debug_records = module.debug.units.raw.iter().any(|unit| unit.is_full);
        module.debug.unit_nodes = module.debug.units.iter().map(|(id, unit)| (unit.node, id)).collect();
        Ok(())
    }
}

fn read_flag(metadata: &dyn MetadataSource, id: MetadataId) -> Result<Flag> {
    let [_, (_, MetadataValue::String(name)), (_, value)] = metadata.node(id)?.fields[..] else {
        fail!(metadata.offset(id), "a module flag needs a behaviour, a name and a value");
    };
    Ok(Flag {
        offset: metadata.offset(name),
        name: String::from_utf8_lossy(&metadata.string(name)?).into_owned(),
        number: if let MetadataValue::Constant(_, bits) = value { Some(bits as u64) } else { None },
        text: metadata.text(value)?.into_owned(),
    })
}

/// What an `!associated` node names.
pub fn associated_symbol(metadata: &dyn MetadataSource, id: MetadataId) -> Result<Option<SymbolId>> {
    let address = |item| if let MetadataValue::Address(symbol, _) = item { Some(symbol) } else { None };
    Ok(metadata.node(id)?.items().find_map(address))
}
