//! Reads attributes. They come in groups, each of which applies to a function, a result or one
//! parameter. A function or a call refers to a list of groups.

use rcc_ir::{AttributesId, Module};
use rustc_hash::FxHashMap;

use super::record::{Record, bytes_of};
use super::stream::Block;
use super::{corrupt, types, unknown};
use crate::error::{Result, error};
use crate::module::{
    CallAttributes, FunctionAttributes, ParameterAttributes, Types, UnknownNames, stated_alignment,
};

/// The names that attributes have in text, by their numbers.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "", "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent",
    "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
    "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree",
    "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage",
    "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
    "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

/// A group's slot says what it applies to: this one means the function, 0 means the result, and any
/// other is the position of a parameter plus one.
const FUNCTION_SLOT: u64 = u32::MAX as u64;

/// The forms in which a record holds an attribute.
mod form {
    pub const KEYWORD: u64 = 0;
    pub const KEYWORD_WITH_NUMBER: u64 = 1;
    pub const STRING: u64 = 3;
    pub const STRING_WITH_VALUE: u64 = 4;
    pub const KEYWORD_WITHOUT_TYPE: u64 = 5;
    pub const KEYWORD_WITH_TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGE_LIST: u64 = 8;
}

/// Stands for the name of an attribute that is newer than `NAMES`.
const UNKNOWN_NAME: &str = "(one of a later LLVM)";

enum Attribute {
    Keyword(&'static str, u64),
    Typed(&'static str, u64),
    Text(String, String),
}

enum Group {
    /// A position in `Table::sets`.
    Function(usize),
    Parameter(u64, Result<ParameterAttributes>),
}

#[derive(Default)]
pub struct List {
    /// A position in `Table::sets`.
    pub set: usize,
    pub at_call: CallAttributes,
    /// The attributes of the result and the parameters, sorted by slot. Empty ones are left out.
    parameters: Vec<(u64, Result<ParameterAttributes>)>,
    /// Those that tell only the optimiser something, and so do not concern calls.
    promises: Vec<(u64, ParameterAttributes)>,
}

impl List {
    #[inline]
    pub fn result(&self) -> Result<ParameterAttributes> {
        self.slot(0)
    }

    #[inline]
    pub fn parameter(&self, position: usize) -> Result<ParameterAttributes> {
        self.slot(position as u64 + 1)
    }

    /// The same for a definition.
    pub fn own_parameter(&self, position: usize) -> Result<ParameterAttributes> {
        let found = self
            .promises
            .binary_search_by_key(&(position as u64 + 1), |(own, _)| *own);
        found.map_or_else(
            |_| self.parameter(position),
            |index| Ok(self.promises[index].1),
        )
    }

    #[inline]
    fn slot(&self, slot: u64) -> Result<ParameterAttributes> {
        let found = self.parameters.binary_search_by_key(&slot, |(own, _)| *own);
        found.map_or(Ok(ParameterAttributes::default()), |index| {
            self.parameters[index].1.clone()
        })
    }
}

/// Entry 0 of each vector is empty.
pub struct Table {
    /// A set is added to the module, and so gets an id, only when a symbol first uses it.
    sets: Vec<(AttributesId, FunctionAttributes)>,
    groups: FxHashMap<u64, Group>,
    lists: Vec<List>,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            sets: vec![Default::default()],
            groups: FxHashMap::default(),
            lists: vec![List::default()],
        }
    }
}

impl Table {
    #[inline]
    pub fn list(&self, id: u64, offset: usize) -> Result<&List> {
        self.lists
            .get(id as usize)
            .ok_or_else(|| corrupt(offset, "a list of attributes is never defined"))
    }

    /// The set that a list gives to a function or a variable, with its id in the module.
    pub fn set_for_symbol(
        &mut self,
        set: usize,
        module: &mut Module,
    ) -> &(AttributesId, FunctionAttributes) {
        let (id, attributes) = &mut self.sets[set];
        if set != 0 && *id == AttributesId::default() {
            *id = module.attributes.push(attributes.kept.clone());
        }
        &self.sets[set]
    }

    pub fn read_groups(
        &mut self,
        mut block: Block,
        table: &types::Table,
        types: &Types,
        unknown: UnknownNames,
    ) -> Result {
        let mut record = Record::default();
        while block.next_record(&mut record)? {
            let id = record.take()?;
            let slot = record.take()?;
            let mut attributes = Vec::new();
            while !record.rest().is_empty() {
                attributes.push(take_attribute(&mut record)?);
            }
            let group = if slot == FUNCTION_SLOT {
                self.sets.push((
                    AttributesId::default(),
                    function_attributes(attributes, record.offset(), unknown)?,
                ));
                Group::Function(self.sets.len() - 1)
            } else {
                Group::Parameter(
                    slot,
                    parameter_attributes(attributes, table, types, record.offset(), unknown),
                )
            };
            self.groups.insert(id, group);
        }
        Ok(())
    }

    pub fn read_lists(&mut self, mut block: Block) -> Result {
        let mut record = Record::default();
        while block.next_record(&mut record)? {
            let mut list = List::default();
            for id in &record.operands {
                match self.groups.get(id) {
                    Some(&Group::Function(set)) => {
                        list.set = set;
                        list.at_call = self.sets[set].1.at_call;
                    }
                    Some(&Group::Parameter(slot, Ok(attributes))) if !attributes.affect_code() => {
                        list.promises.push((slot, attributes))
                    }
                    Some(Group::Parameter(slot, attributes)) => {
                        list.parameters.push((*slot, attributes.clone()))
                    }
                    None => {
                        return Err(corrupt(
                            record.offset(),
                            "a group of attributes is never defined",
                        ));
                    }
                }
            }
            list.parameters.sort_unstable_by_key(|(slot, _)| *slot);
            list.promises.sort_unstable_by_key(|(slot, _)| *slot);
            self.lists.push(list);
        }
        Ok(())
    }
}

fn take_attribute(record: &mut Record) -> Result<Attribute> {
    let form = record.take()?;
    if let form::STRING | form::STRING_WITH_VALUE = form {
        let name = take_text(record)?;
        let value = if form == form::STRING_WITH_VALUE {
            take_text(record)?
        } else {
            String::new()
        };
        return Ok(Attribute::Text(name, value));
    }
    let name = NAMES
        .get(record.take()? as usize)
        .copied()
        .unwrap_or(UNKNOWN_NAME);
    let number = match form {
        form::KEYWORD | form::KEYWORD_WITHOUT_TYPE => 0,
        form::KEYWORD_WITH_NUMBER => record.take()?,
        form::KEYWORD_WITH_TYPE => return Ok(Attribute::Typed(name, record.take()?)),
        form::RANGE | form::RANGE_LIST => {
            let count = if form == form::RANGE_LIST {
                record.take()?
            } else {
                1
            };
            let width = record.take()?;
            for _ in 0..count {
                record.skip_range(width)?;
            }
            0
        }
        _ => return Err(unknown(record.offset(), "attribute form", form)),
    };
    if matches!(name, "align" | "alignstack") {
        return Ok(Attribute::Keyword(
            name,
            stated_alignment(number, record.offset())?.into(),
        ));
    }
    Ok(Attribute::Keyword(name, number))
}

/// Takes a string that ends in a zero byte.
fn take_text(record: &mut Record) -> Result<String> {
    let length = record.rest().iter().take_while(|&&byte| byte != 0).count();
    let bytes = bytes_of(&record.take_many(length as u64 + 1)?[..length]);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn function_attributes(
    attributes: Vec<Attribute>,
    offset: usize,
    unknown: UnknownNames,
) -> Result<FunctionAttributes> {
    let mut all = FunctionAttributes::default();
    for attribute in attributes {
        match attribute {
            Attribute::Keyword(name, number) => {
                all.add_keyword(name.as_bytes(), number, offset, unknown)?
            }
            Attribute::Typed(name, _) => all.add_keyword(name.as_bytes(), 0, offset, unknown)?,
            Attribute::Text(name, value) => all.add_string(&name, &value, offset, unknown)?,
        }
    }
    Ok(all)
}

fn parameter_attributes(
    attributes: Vec<Attribute>,
    table: &types::Table,
    types: &Types,
    offset: usize,
    unknown: UnknownNames,
) -> Result<ParameterAttributes> {
    let mut all = ParameterAttributes::default();
    for attribute in attributes {
        let verdict = match attribute {
            Attribute::Typed("byval", ty) => all.pass_copy(types, table.value(ty, offset)?),
            Attribute::Typed("elementtype", ty) if table.is_function(ty) => Ok(()),
            Attribute::Typed("elementtype", ty) => all.point_to(types, table.value(ty, offset)?),
            Attribute::Keyword("byval", _) => Err("byval needs a type".into()),
            Attribute::Keyword(name, number) => all.add_keyword(name.as_bytes(), number, unknown),
            Attribute::Typed(name, _) => all.add_keyword(name.as_bytes(), 0, unknown),
            Attribute::Text(name, _) => ParameterAttributes::check_string(&name, unknown),
        };
        verdict.map_err(|why| error(offset, why))?;
    }
    Ok(all)
}
