//! Joins the bodies of a module into one file. Each is copied to its section and dropped; only its
//! debug information waits for the end.

mod aliases;
mod auxiliaries;
mod data;
mod functions;
mod records;

use rcc_ir::{ComdatId, Index, Linkage, Module, SymbolId};
use rcc_objwriter::dwarf::Batch;
use rcc_objwriter::{
    self as obj, Atom, Contents, Crew, Files, Fixup, FixupKind, FrameTables, GroupId, Label,
    Object, SectionHeader, SectionId,
};
use rustc_hash::FxHashMap;

use super::placement::Placement;
use super::symbols::{self, Auxiliary};
use super::{Body, MergeError, Output, PRODUCER};
use crate::debug::Catalog;
use crate::encoded::object_id;
use crate::target::ObjectFormat;
use crate::{Error, Options};

type Merged<T = ()> = Result<T, obj::Error>;

fn fault(symbol: SymbolId, message: &str) -> obj::Error {
    obj::Error {
        symbol: Some(object_id(symbol)),
        message: message.to_owned(),
    }
}

pub struct Merger<'a> {
    module: &'a Module,
    format: &'a ObjectFormat,
    output: &'a Output,
    placement: Placement<'a>,
    object: Object<'a>,
    frames: FrameTables,
    /// The module's symbols that keep their names. The map is built when it is first needed.
    by_name: Option<FxHashMap<&'a [u8], SymbolId>>,
    auxiliaries: FxHashMap<Auxiliary, obj::SymbolId>,
    groups: FxHashMap<ComdatId, GroupId>,
    /// The debug information of the functions.
    batches: Vec<Batch>,
    /// Whether some function needs the stack to be executable.
    runs_stack: bool,
    /// After an error no more is added.
    outcome: Merged,
}

impl<'a> Merger<'a> {
    pub fn new(
        module: &'a Module,
        options: &'a Options,
        format: &'a ObjectFormat,
        output: &'a Output,
    ) -> Self {
        // A folder in the file symbol would undo `-ffile-prefix-map`, which does not apply to the
        // module's name.
        let file_name = module
            .source_name
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default();
        let mut object = Object::new(format.architecture, file_name, format.write_padding);
        let sections = if options.function_sections {
            module.symbols.len()
        } else {
            module.comdats.len()
        };
        // The extra half is for the symbols that code generation adds.
        object.reserve_symbols(module.symbols.len() * 3 / 2, sections * 3 / 2);
        for id in module.symbols.indices() {
            object.add_symbol(symbols::declare(module, id));
        }
        object.set_system(options.abi.system);
        let placement = Placement {
            module,
            options,
            has_large_sections: format.has_large_sections,
        };
        // The standard section of code is the first one.
        object.section(SectionHeader::standard(Contents::Code));
        let frames = FrameTables::new(options.force_debug_frame, &format.unwind, &mut object);
        Self {
            module,
            format,
            output,
            placement,
            object,
            frames,
            by_name: None,
            auxiliaries: FxHashMap::default(),
            groups: FxHashMap::default(),
            batches: Vec::new(),
            runs_stack: false,
            outcome: Ok(()),
        }
    }

    /// The bodies must come in source order.
    pub fn add(&mut self, id: SymbolId, body: Body) {
        if self.outcome.is_ok() && self.module.symbols[id].is_defined {
            self.outcome = match body {
                Body::Function(mut code) => self.add_function(id, &mut code),
                Body::Variable(contents) => self.add_variable(id, contents),
            };
        }
    }

    /// Returns the contents of the file, and those of its split debug information. `units` holds the
    /// debug information of each unit, apart from that of its functions.
    pub fn finish(
        self,
        units: &[Batch],
        catalog: &mut Catalog,
        crew: Crew,
    ) -> Result<Files, MergeError> {
        let symbol_count = self.module.symbols.len();
        let written = self.write(units, catalog, crew);
        written.map_err(|obj::Error { symbol, message }| MergeError {
            symbol: symbol
                .map(|symbol| SymbolId(symbol.0))
                .filter(|symbol| symbol.index() < symbol_count),
            error: Error(message),
        })
    }

    fn write(mut self, units: &[Batch], catalog: &mut Catalog, crew: Crew) -> Merged<Files> {
        std::mem::replace(&mut self.outcome, Ok(()))?;
        self.add_module()?;
        let Self {
            mut object,
            frames,
            batches,
            output,
            ..
        } = self;
        let frame_directive = frames.directive();
        frames.add_to(&mut object);
        if !units.is_empty() {
            let all = Vec::from_iter(batches.iter().chain(units));
            catalog.add_sections(&mut object, &all, crew);
        }
        // The relocations can use this memory in place of fresh pages.
        drop(batches);
        match *output {
            Output::Object {
                compression,
                is_split,
                ..
            } => {
                object.set_compression(compression);
                object.write_elf(is_split, crew)
            }
            Output::Assembly { ref header, .. } => {
                let text = object.write_assembly(&[frame_directive, header].concat())?;
                Ok(Files {
                    main: text.into(),
                    split: None,
                })
            }
        }
    }

    /// Adds what belongs to no body.
    fn add_module(&mut self) -> Merged {
        let module = self.module;
        for id in module.symbols.indices() {
            self.define_alias(id)?;
        }
        self.add_structors(Contents::Constructors, &module.constructors)?;
        self.add_structors(Contents::Destructors, &module.destructors)?;
        self.add_notes()
    }

    /// The section with this header, in the comdat of `owner` if that has one.
    fn section(&mut self, header: SectionHeader<'a>, owner: Option<SymbolId>) -> SectionId {
        let group = owner
            .and_then(|owner| self.module.symbols[owner].comdat)
            .map(|comdat| self.group(comdat));
        self.object.section(SectionHeader { group, ..header })
    }

    fn group(&mut self, id: ComdatId) -> GroupId {
        if let Some(&group) = self.groups.get(&id) {
            return group;
        }
        let comdat = &self.module.comdats[id];
        let signature = self.symbol_named(&comdat.name, obj::Binding::Local);
        let group = self.object.add_group(signature, comdat.is_deduplicated);
        self.groups.insert(id, group);
        group
    }

    /// The module's symbol of this name, or else a new, undefined one.
    fn symbol_named(&mut self, name: &'a [u8], binding: obj::Binding) -> obj::SymbolId {
        let by_name = self.by_name.get_or_insert_with(|| {
            let named = self
                .module
                .symbols
                .iter()
                .filter(|(_, symbol)| symbol.linkage != Linkage::Private);
            named.map(|(id, symbol)| (&*symbol.name, id)).collect()
        });
        match by_name.get(name) {
            Some(&id) => object_id(id),
            None => self.object.add_symbol(obj::Symbol {
                name: name.into(),
                binding,
                ..obj::Symbol::default()
            }),
        }
    }

    /// Appends the address of a symbol to a section, under the name `own` if there is one.
    fn add_address(
        &mut self,
        section: SectionId,
        own: Option<obj::SymbolId>,
        target: Label,
        addend: i64,
    ) -> Merged {
        const ADDRESS: [u8; 8] = [0; 8];
        let fixup = Fixup {
            addend,
            ..Fixup::new(0, FixupKind::Absolute64, target)
        };
        let atom = Atom::new(own, ADDRESS.len() as u64, &ADDRESS);
        self.object.append(section, atom, [fixup])
    }

    /// Adds what describes the whole file to the linker and to people.
    fn add_notes(&mut self) -> Merged {
        let module = self.module;
        let object = &mut self.object;
        for producer in &module.producers {
            object.add_producer(producer);
        }
        object.add_producer(PRODUCER.as_bytes());
        object.add_command_lines(&module.command_lines)?;
        object.add_dependent_libraries(&module.dependent_libraries)?;
        object.add_linker_options(&module.linker_options)?;
        for call in &module.call_counts {
            object.add_call_count(object_id(call.caller), object_id(call.callee), call.count)?;
        }
        object.add_stack_note(self.runs_stack);
        if !module.protections.is_empty() {
            object.add_protections(module.protections.bits())?;
        }
        Ok(())
    }
}
