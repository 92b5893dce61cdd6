//! Joins the bodies of a module into one file.

mod data;
mod frames;
mod notes;
mod prefix;

use rcc_ir::{ComdatId, Index, Initializer, Linkage, Module, Structor, SymbolId, SymbolKind};
use rcc_objwriter::dwarf::Batch;
use rcc_objwriter::{
    self as obj, Atom, Definition, Files, Fixup, FixupKind, FrameOptions, GroupId, Label, Object,
    Pointer, SectionFlags, SectionHeader, SectionId,
};
use rustc_hash::FxHashMap;

use self::frames::FrameTables;
use super::placement::{self, Placement};
use super::symbols::{self, Auxiliary};
use super::{Body, Code, MergeError, Output};
use crate::debug::Catalog;
use crate::encoded::object_id;
use crate::target::ObjectFormat;
use crate::{Error, Options};

type Merged<T = ()> = Result<T, obj::Error>;

/// What the workers have made for one `Output`, in source order.
pub struct Parts<'a, 'b> {
    /// Each initializer is emptied as soon as it is in its section, so that its data is never held
    /// three times.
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
) -> Result<Files, MergeError> {
    Merger::new(module, options, format, parts.bodies)
        .write(output, parts)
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
    /// The module's symbols that keep their names. Built when first needed.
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
        // The half is for the symbols that code generation adds.
        object.reserve_symbols(module.symbols.len() * 3 / 2, sections * 3 / 2);
        for id in module.symbols.indices() {
            object.add_symbol(symbols::declare(module, id));
        }
        let placement = Placement { module, options };
        let frames = FrameTables::new(bodies, options, &format.unwind, &mut object);
        let (by_name, auxiliaries, groups) = Default::default();
        Self {
            module,
            format,
            placement,
            object,
            frames,
            by_name,
            auxiliaries,
            groups,
        }
    }

    fn write(
        mut self,
        output: &Output,
        Parts {
            bodies,
            units,
            catalog,
        }: Parts<'a, '_>,
    ) -> Merged<Files> {
        self.reserve_text(bodies);
        let mut batches = Vec::new();
        for (id, body) in bodies {
            let is_defined = self.module.symbols[*id].is_defined;
            match body {
                Body::Function(code) => {
                    let code: &'a Code = code;
                    batches.extend(code.debug.as_deref());
                    if is_defined {
                        self.add_function(*id, code)?;
                    }
                }
                Body::Variable(initializer) if is_defined => {
                    self.add_variable(*id, std::mem::take(initializer))?
                }
                Body::Variable(_) => {}
            }
        }
        batches.extend(units);
        self.module
            .symbols
            .indices()
            .try_for_each(|id| self.define_alias(id))?;
        self.add_structors(".init_array", &self.module.constructors)?;
        self.add_structors(".fini_array", &self.module.destructors)?;
        self.add_notes()?;

        let Self {
            mut object, frames, ..
        } = self;
        let frame_directive = frames.directive();
        frames.add_to(&mut object);
        catalog.add_sections(&mut object, &batches);
        match *output {
            Output::Object {
                compression,
                is_split,
                ..
            } => {
                object.set_compression(compression);
                object.write_elf(is_split)
            }
            Output::Assembly { ref header, .. } => object
                .write_assembly(&[frame_directive, header].concat())
                .map(|main| Files { main, split: None }),
        }
    }

    /// Makes `.text` the first section, with room for all the code that shares it.
    fn reserve_text(&mut self, bodies: &[(SymbolId, Body)]) {
        let mut bytes = 0;
        let mut fixups = 0;
        let bodies = if self.placement.options.function_sections {
            &[]
        } else {
            bodies
        };
        for (_, body) in bodies
            .iter()
            .filter(|(id, _)| self.module.symbols[*id].comdat.is_none())
        {
            if let Body::Function(code) = body {
                bytes += code.bytes.len() + (1 << code.alignment_log2.min(6));
                fixups += code.fixups.len();
            }
        }
        let text = self
            .object
            .section(SectionHeader::named(".text", SectionFlags::CODE));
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

    fn add_function(&mut self, id: SymbolId, code: &'a Code) -> Merged {
        let function = object_id(id);
        let auxiliaries = code
            .auxiliaries
            .iter()
            .map(|&auxiliary| self.auxiliary(auxiliary, code));
        let auxiliaries = auxiliaries.collect::<Merged<Vec<_>>>()?;
        let first_auxiliary = self.module.symbols.len();
        let fixups = code.fixups.iter().map(|&fixup| {
            match (fixup.target.symbol().0 as usize).checked_sub(first_auxiliary) {
                Some(position) => Fixup {
                    target: Label::Symbol(auxiliaries[position]),
                    ..fixup
                },
                None => fixup,
            }
        });
        let section = self.section(self.placement.function(id, code.section_prefix), Some(id));
        let has_prefix = code.prefix.is_some() || code.patch_distance.is_some();
        let alignment = if has_prefix {
            self.add_prefix(section, id, code)?
        } else {
            1 << code.alignment_log2
        };
        let atom = Atom::new(Some(function), alignment, &code.bytes);
        self.object.append(
            section,
            Atom {
                listing: code.listing.as_deref(),
                ..atom
            },
            fixups,
        )?;
        for &(label, offset) in &code.labels {
            self.object.symbol_mut(object_id(label)).definition =
                Definition::Code { function, offset };
        }
        let mut options = FrameOptions {
            uses_second_key: code.uses_second_key,
            ..FrameOptions::default()
        };
        if let Some(handlers) = &code.handlers {
            let routine = self.auxiliary(Auxiliary::Personality(handlers.personality), code)?;
            let table = self.auxiliary(Auxiliary::Handlers(id), code)?;
            options.personality = Some(Pointer {
                encoding: obj::INDIRECT_ENCODING,
                target: routine,
            });
            options.language_data = Some(Pointer {
                encoding: obj::TABLE_ENCODING,
                target: table,
            });
        }
        if let Some(program) = &code.unwind {
            self.frames
                .add_function(options, function, code.bytes.len() as u32, program);
        }
        Ok(())
    }

    /// The symbol for something that `code` refers to, which is defined on its first use.
    fn auxiliary(&mut self, auxiliary: Auxiliary, code: &Code) -> Merged<obj::SymbolId> {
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
            Auxiliary::Constant(constant) => {
                let section = self.section(placement::constants(constant.bytes), None);
                let halves = constant.bits.map(u128::to_le_bytes);
                let bytes = &halves.as_flattened()[..constant.bytes.into()];
                self.object.append(
                    section,
                    Atom::new(Some(symbol), constant.bytes.into(), bytes),
                    [],
                )?;
            }
            Auxiliary::JumpTable { function, index } => {
                self.add_jump_table(symbol, function, &code.jump_tables[index as usize])?;
            }
            Auxiliary::Pointer(to) => self.add_pointer(symbol, to, ".data.rel.ro".into())?,
            // Linkers take two pointers to personalities for one if they lie in the same section.
            Auxiliary::Personality(to) => {
                self.add_pointer(symbol, to, format!(".data.rel.ro.personality{}", to.0))?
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

    fn add_pointer(&mut self, pointer: obj::SymbolId, to: SymbolId, section: String) -> Merged {
        let section = self.section(
            SectionHeader::new(section.into_bytes(), SectionFlags::DATA),
            None,
        );
        let address = Fixup::new(0, FixupKind::Absolute64, Label::Symbol(object_id(to)));
        self.object
            .append(section, Atom::new(Some(pointer), 8, &[0; 8]), [address])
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
            self.placement.table(".gcc_except_table", function),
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
        const ENTRY_SIZE: u64 = 4;
        let section = self.section(self.placement.table(".rodata", function), Some(function));
        let entries = targets.iter().zip(0..).map(|(&target, position)| Fixup {
            minus: Some(Label::Symbol(table)),
            ..Fixup::new(
                ENTRY_SIZE * position,
                FixupKind::Absolute32,
                Label::Code(object_id(function), target),
            )
        });
        let atom = Atom {
            size: ENTRY_SIZE * targets.len() as u64,
            ..Atom::new(Some(table), ENTRY_SIZE, &[])
        };
        self.object.append(section, atom, entries)
    }

    fn add_variable(&mut self, id: SymbolId, initializer: Initializer) -> Merged {
        let symbol = &self.module.symbols[id];
        let alignment = symbol.alignment.max(1).into();
        if symbol.linkage == Linkage::Common
            && symbol.thread_local.is_none()
            && symbol.section.is_none()
        {
            let common = self.object.symbol_mut(object_id(id));
            common.definition = Definition::Common { alignment };
            common.size = symbol.size.max(1);
            return Ok(());
        }
        let header = self.placement.variable(id, &initializer);
        let fixups = self.data_fixups(id, initializer.addresses)?;
        // A mergeable section must be made of whole entries.
        let alignment = alignment.max(header.entry_size.into());
        let section = self.section(header, Some(id));
        let atom = Atom {
            size: symbol.size,
            ..Atom::new(Some(object_id(id)), alignment, &initializer.bytes)
        };
        self.object.append(section, atom, fixups)
    }

    /// What `alias` stands for, given that it points at `target`.
    fn alias_target(&self, alias: SymbolId, target: SymbolId) -> Merged<(obj::SymbolId, i64)> {
        let underlying = symbols::underlying(self.module, target);
        let (id, offset) = underlying.ok_or_else(|| fault(alias, "aliases form a cycle"))?;
        let symbol = &self.module.symbols[id];
        if !symbol.is_defined || symbol.linkage == Linkage::Common {
            return Err(fault(
                alias,
                "an alias or an ifunc must point to a definition",
            ));
        }
        Ok((object_id(id), offset))
    }

    /// Defines `id` if it is an alias or an indirect function. Needs all bodies in place.
    fn define_alias(&mut self, id: SymbolId) -> Merged {
        let symbol = &self.module.symbols[id];
        let (target, offset, kind, size) = match symbol.kind {
            SymbolKind::Alias { .. } if symbol.is_defined => {
                let (mut target, offset) = self.alias_target(id, id)?;
                let obj::Symbol { kind, size, .. } = *self.object.symbol(target);
                if let SymbolKind::IndirectFunction { resolver } =
                    self.module.symbols[SymbolId(target.0)].kind
                {
                    target = self.resolver(id, resolver)?.0;
                }
                (
                    target,
                    offset,
                    kind,
                    if kind == obj::SymbolKind::Function {
                        size
                    } else {
                        symbol.size
                    },
                )
            }
            SymbolKind::IndirectFunction { resolver } if symbol.is_defined => {
                let (target, offset) = self.resolver(id, resolver)?;
                (
                    target,
                    offset,
                    obj::SymbolKind::IndirectFunction,
                    self.object.symbol(target).size,
                )
            }
            _ => return Ok(()),
        };
        let alias = self.object.symbol_mut(object_id(id));
        alias.definition = Definition::Alias { target, offset };
        alias.kind = kind;
        alias.size = size;
        Ok(())
    }

    fn resolver(&self, id: SymbolId, resolver: SymbolId) -> Merged<(obj::SymbolId, i64)> {
        let (target, offset) = self.alias_target(id, resolver)?;
        let is_function = self.object.symbol(target).kind == obj::SymbolKind::Function;
        if is_function {
            Ok((target, offset))
        } else {
            Err(fault(id, "the resolver of an ifunc must be a function"))
        }
    }

    fn add_structors(&mut self, array: &str, structors: &[Structor]) -> Merged {
        for &Structor {
            priority,
            function,
            key,
        } in structors
        {
            // The object that defines the key also runs its constructor.
            if key.is_none_or(|key| self.module.symbols[key].is_defined) {
                let section = self.section(placement::structors(array, priority), key);
                let address =
                    Fixup::new(0, FixupKind::Absolute64, Label::Symbol(object_id(function)));
                self.object
                    .append(section, Atom::new(None, 8, &[0; 8]), [address])?;
            }
        }
        Ok(())
    }
}
