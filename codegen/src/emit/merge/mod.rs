//! Joins the bodies of a module into one file.

mod aliases;
mod auxiliaries;
mod data;
mod functions;
mod records;

use rcc_ir::{ComdatId, Index, Linkage, Module, SymbolId};
use rcc_objwriter::dwarf::Batch;
use rcc_objwriter::{
    self as obj, Annex, Atom, Contents, Crew, Files, Fixup, FixupKind, FrameTables, GroupId, Label,
    Object, SectionHeader, SectionId, Task,
};
use rustc_hash::FxHashMap;

use super::placement::Placement;
use super::symbols::{self, Auxiliary};
use super::{Body, MergeError, Output, PRODUCER};
use crate::debug::Catalog;
use crate::encoded::object_id;
use crate::target::ObjectFormat;
use crate::{Error, Options};

/// Reserving room for code counts on no more padding before a function than this alignment needs.
const MAX_EXPECTED_ALIGNMENT_LOG2: u8 = 6;

type Merged<T = ()> = Result<T, obj::Error>;

/// What the workers have made for one `Output`, in source order.
pub struct Parts<'a, 'b> {
    /// Each initializer is emptied as soon as it is in its section, so that little is held twice.
    pub bodies: &'a mut [(SymbolId, Body)],
    /// The debug information of each unit, apart from that of its functions.
    pub units: &'a [Batch],
    pub catalog: &'a mut Catalog<'b>,
}

/// Returns the contents of the file, and those of its split debug information.
pub fn merge(
    module: &Module,
    options: &Options,
    format: &ObjectFormat,
    output: &Output,
    parts: Parts,
    crew: Crew,
) -> Result<Files, MergeError> {
    Merger::new(module, options, format, parts.bodies)
        .write(output, parts, crew)
        .map_err(|obj::Error { symbol, message }| MergeError {
            symbol: symbol
                .map(|symbol| SymbolId(symbol.0))
                .filter(|symbol| symbol.index() < module.symbols.len()),
            error: Error(message),
        })
}

fn fault(symbol: SymbolId, message: &str) -> obj::Error {
    obj::Error {
        symbol: Some(object_id(symbol)),
        message: message.to_owned(),
    }
}

struct Merger<'a> {
    module: &'a Module,
    format: &'a ObjectFormat,
    placement: Placement<'a>,
    object: Object<'a>,
    frames: FrameTables,
    /// The module's symbols that keep their names. The map is built when it is first needed.
    by_name: Option<FxHashMap<&'a [u8], SymbolId>>,
    auxiliaries: FxHashMap<Auxiliary, obj::SymbolId>,
    groups: FxHashMap<ComdatId, GroupId>,
}

impl<'a> Merger<'a> {
    fn new(
        module: &'a Module,
        options: &'a Options,
        format: &'a ObjectFormat,
        bodies: &[(SymbolId, Body)],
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
        let frames = frame_tables(bodies, options, format, &mut object);
        Self {
            module,
            format,
            placement,
            object,
            frames,
            by_name: None,
            auxiliaries: FxHashMap::default(),
            groups: FxHashMap::default(),
        }
    }

    fn write(mut self, output: &Output, parts: Parts<'a, '_>, crew: Crew) -> Merged<Files> {
        let debug_sections = self.add_parts(parts, crew)?;
        let Self {
            mut object, frames, ..
        } = self;
        let frame_directive = frames.directive();
        frames.add_to(&mut object);
        object.attach(debug_sections);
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

    /// Adds the code and the data. Returns the debug sections, which are made meanwhile.
    fn add_parts(&mut self, parts: Parts<'a, '_>, crew: Crew) -> Merged<Annex> {
        let of_function = |(_, body): &mut (SymbolId, Body)| match body {
            Body::Function(code) => code.debug.take(),
            Body::Variable(_) => None,
        };
        let of_functions: Vec<_> = parts.bodies.iter_mut().filter_map(of_function).collect();
        let batches = Vec::from_iter(of_functions.iter().map(Box::as_ref).chain(parts.units));
        let mut annex = self.object.annex();
        let mut outcome = Ok(());
        let mut tasks: Vec<Task> = vec![Box::new(|| outcome = self.add_module(parts.bodies))];
        if !batches.is_empty() {
            tasks.insert(
                0,
                Box::new(|| parts.catalog.add_sections(&mut annex, &batches)),
            );
        }
        crew(tasks);
        outcome.map(|()| annex)
    }

    fn add_module(&mut self, bodies: &'a mut [(SymbolId, Body)]) -> Merged {
        let module = self.module;
        let runs_stack = (bodies.iter())
            .any(|(_, body)| matches!(body, Body::Function(code) if code.makes_trampolines));
        self.reserve_text(bodies);
        for (id, body) in bodies {
            match body {
                _ if !module.symbols[*id].is_defined => {}
                Body::Function(code) => self.add_function(*id, code)?,
                Body::Variable(contents) => self.add_variable(*id, std::mem::take(contents))?,
            }
        }
        for id in module.symbols.indices() {
            self.define_alias(id)?;
        }
        self.add_structors(Contents::Constructors, &module.constructors)?;
        self.add_structors(Contents::Destructors, &module.destructors)?;
        self.add_notes(runs_stack)
    }

    /// Makes the standard section of code the first one, with room for all the code that shares it.
    fn reserve_text(&mut self, bodies: &[(SymbolId, Body)]) {
        let mut bytes = 0;
        let mut fixups = 0;
        let has_own_section = |id: SymbolId| {
            self.placement.options.function_sections || self.module.symbols[id].comdat.is_some()
        };
        for (id, body) in bodies {
            if let Body::Function(code) = body
                && !has_own_section(*id)
            {
                bytes +=
                    code.bytes.len() + (1 << code.alignment_log2.min(MAX_EXPECTED_ALIGNMENT_LOG2));
                fixups += code.fixups.len();
            }
        }
        let text = self.object.section(SectionHeader::standard(Contents::Code));
        self.object.reserve(text, bytes, fixups);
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
    fn add_notes(&mut self, runs_stack: bool) -> Merged {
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
        object.add_stack_note(runs_stack);
        if !module.protections.is_empty() {
            object.add_protections(module.protections.bits())?;
        }
        Ok(())
    }
}

/// The table that is loaded with the program must not appear merely because of `-g`.
fn frame_tables(
    bodies: &[(SymbolId, Body)],
    options: &Options,
    format: &ObjectFormat,
    object: &mut Object,
) -> FrameTables {
    let mut functions = bodies.iter().filter_map(|(_, body)| match body {
        Body::Function(code) => Some(code),
        Body::Variable(_) => None,
    });
    let is_loaded = functions.clone().any(|code| code.is_unwound_at_run_time);
    let is_for_debuggers =
        (options.force_debug_frame || !is_loaded) && functions.any(|code| code.has_unwind);
    FrameTables::new(is_loaded, is_for_debuggers, &format.unwind, object)
}
