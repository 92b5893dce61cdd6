//! Describes the entities that have no code of their own: declarations and abstract trees of
//! functions, their local variables, global variables, namespaces and imports.

use rcc_ir::{
    DebugFlags, Field, Fragment, MetadataId, MetadataKind, MetadataNode, MetadataValue,
    ParsedExpression, SubprogramFlags, SymbolId, UnitId,
};
use rcc_objwriter::dwarf::constants::{self as dw, DwTag};
use rcc_objwriter::dwarf::{EntryId, Expression, Tree, TreeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Catalog, Describer, flags_of, has_plain_address, tag_of};
use crate::debug::UNKNOWN_SIZE;
use crate::debug::operators;
use crate::encoded::object_id;

/// Where a fragment of a global variable lies, or which constant it is.
pub struct Storage {
    fragment: Fragment,
    location: Expression,
}

impl Catalog<'_> {
    fn find_storage(&self) -> FxHashMap<MetadataId, Vec<Storage>> {
        let debug = &self.module.debug;
        let attached_nodes: FxHashSet<_> = debug.variables.iter().map(|&(_, id)| id).collect();
        let attached = debug
            .variables
            .iter()
            .map(|&(symbol, id)| (Some(symbol), id));
        // A variable that was optimised to a constant has no symbol, and only its unit lists it.
        let without_symbol = debug
            .units
            .raw
            .iter()
            .filter(|unit| unit.is_full)
            .flat_map(|unit| self.list(&self.read(MetadataValue::Node(unit.node)), Field::Globals))
            .filter(|id| !attached_nodes.contains(id))
            .map(|id| (None, id));
        let mut found = FxHashMap::<_, Vec<_>>::default();
        for (symbol, id) in attached.chain(without_symbol) {
            let node = self.read(MetadataValue::Node(id));
            let storage = self.storage(symbol, &node);
            if let Some((variable, storage)) = node.get(Field::Var).node().zip(storage) {
                found.entry(variable).or_default().push(storage);
            }
        }
        for fragments in found.values_mut() {
            fragments.sort_by_key(|storage| storage.fragment.start);
        }
        found
    }

    fn storage(&self, symbol: Option<SymbolId>, node: &MetadataNode) -> Option<Storage> {
        let mut steps = Vec::new();
        let mut location = Expression::default();
        let format = self.pools.format;
        let parsed = ParsedExpression::new(&self.read(node.get(Field::Expr)), &mut steps);
        parsed.operators?;
        match symbol.map(|id| (id, &self.module.symbols[id])) {
            Some((id, _)) if has_plain_address(self.module, id) => {
                location.address(format, object_id(id))
            }
            Some((id, symbol))
                if symbol.is_defined
                    && symbol.thread_local.is_some()
                    && !self.module.emulates_thread_locals =>
            {
                location.thread_address(format, object_id(id))?;
            }
            None if matches!(steps[..], [rcc_ir::Operator::Constant { .. }, ..]) => {}
            _ => return None,
        }
        operators::translate(&steps, &mut location, |_, _, _| None)?;
        if parsed.is_value {
            location.operator(dw::DW_OP_stack_value);
        }
        Some(Storage {
            fragment: parsed.fragment,
            location,
        })
    }

    /// The unit in which a function is defined. None if that unit emits no debug information.
    fn unit_of(&self, subprogram: &MetadataNode) -> Option<UnitId> {
        self.module
            .debug
            .unit_nodes
            .get(&subprogram.get(Field::Unit).node()?)
            .copied()
    }
}

fn subprogram_flags(node: &MetadataNode) -> SubprogramFlags {
    let mut flags = SubprogramFlags::from_bits_retain(node.number(Field::SpFlags) as u32);
    for (field, flag) in [
        (Field::IsLocal, SubprogramFlags::LocalToUnit),
        (Field::IsDefinition, SubprogramFlags::Definition),
    ] {
        if node.number(field) != 0 {
            flags |= flag;
        }
    }
    flags
}

pub fn local_tag(is_label: bool, is_parameter: bool) -> DwTag {
    match (is_label, is_parameter) {
        (true, _) => dw::DW_TAG_label,
        (_, true) => dw::DW_TAG_formal_parameter,
        _ => dw::DW_TAG_variable,
    }
}

impl Describer<'_> {
    /// Describes the declaration of a function, or the abstract tree that its inlined calls share.
    pub(super) fn abstract_subprogram(&mut self, entry: EntryId, node: &MetadataNode) {
        let is_definition = subprogram_flags(node).contains(SubprogramFlags::Definition);
        let types = self.open_subprogram(entry, TreeKind::Shared, node);
        if is_definition {
            self.out
                .unsigned(dw::DW_AT_inline, dw::DW_INL_inlined.0.into());
        } else {
            self.out.flag(dw::DW_AT_declaration, true);
        }
        let Some(types) = types else { return };
        self.template_parameters(node, Field::TemplateParams);
        if !is_definition {
            self.parameter_types(&types);
        }
        for id in self.catalog.list(node, Field::RetainedNodes) {
            let entry = self.entry(id);
            self.out.child(entry);
        }
    }

    /// Opens the tree of a function, and writes the attributes that come from the source. Returns
    /// the list of its result and parameter types, or None if its unit has only line tables.
    pub(super) fn open_subprogram(
        &mut self,
        id: EntryId,
        kind: TreeKind,
        node: &MetadataNode,
    ) -> Option<MetadataNode> {
        let catalog = self.catalog;
        let unit = self.catalog.unit_of(node);
        let is_full = unit.is_none_or(|unit| catalog.module.debug.units[unit].is_full);
        let declaration = node.get(Field::Declaration).node().filter(|_| is_full);
        let parent = if is_full && declaration.is_none() {
            self.parent(node)
        } else {
            None
        };
        let home = unit.map(|unit| catalog.unit_number(unit));
        self.out.open_tree(
            Tree {
                kind,
                home,
                ..Tree::new(id, parent)
            },
            dw::DW_TAG_subprogram,
        );
        self.position(node);
        let sp_flags = subprogram_flags(node);
        if kind == TreeKind::Concrete || sp_flags.contains(SubprogramFlags::Definition) {
            self.index(node, !sp_flags.contains(SubprogramFlags::LocalToUnit));
        }
        if let Some(id) = declaration {
            return Some(self.specification(node, id));
        }
        self.string(dw::DW_AT_linkage_name, node, Field::LinkageName);
        let has_name = node.get(Field::Name) != MetadataValue::Null;
        let name = if has_name {
            Field::Name
        } else {
            Field::LinkageName
        };
        self.string(dw::DW_AT_name, node, name);
        self.out.flag(
            dw::DW_AT_external,
            !sp_flags.contains(SubprogramFlags::LocalToUnit),
        );
        if !is_full {
            return None;
        }
        self.subprogram_properties(node);
        Some(self.signature(&catalog.read(node.get(Field::Type))))
    }

    /// Writes whether a function is virtual, explicit, deleted and so on.
    fn subprogram_properties(&mut self, node: &MetadataNode) {
        let flags = flags_of(node);
        let sp_flags = subprogram_flags(node);
        let virtuality =
            (sp_flags & (SubprogramFlags::Virtual | SubprogramFlags::PureVirtual)).bits();
        self.out.nonzero(dw::DW_AT_virtuality, virtuality.into());
        if virtuality != 0 {
            let mut index = Expression::default();
            index.with_unsigned(dw::DW_OP_constu, node.number(Field::VirtualIndex));
            self.out.expression(dw::DW_AT_vtable_elem_location, &index);
            self.refer(dw::DW_AT_containing_type, node.get(Field::ContainingType));
        }
        self.out
            .flag(dw::DW_AT_prototyped, flags.contains(DebugFlags::Prototyped));
        self.out
            .flag(dw::DW_AT_artificial, flags.contains(DebugFlags::Artificial));
        self.out
            .flag(dw::DW_AT_explicit, flags.contains(DebugFlags::Explicit));
        self.out
            .flag(dw::DW_AT_noreturn, flags.contains(DebugFlags::NoReturn));
        self.out.flag(
            dw::DW_AT_main_subprogram,
            sp_flags.contains(SubprogramFlags::MainSubprogram),
        );
        self.out.flag(
            dw::DW_AT_deleted,
            sp_flags.contains(SubprogramFlags::Deleted),
        );
        self.reference_qualifiers(flags);
        self.accessibility(flags);
    }

    /// Makes a definition refer to its declaration `id`, and writes only what that lacks: the
    /// symbol of a constructor, or a deduced result type.
    fn specification(&mut self, node: &MetadataNode, id: MetadataId) -> MetadataNode {
        let declaration = self.catalog.read(MetadataValue::Node(id));
        let mut types = MetadataNode::default();
        if self.catalog.text(&declaration, Field::LinkageName)
            != self.catalog.text(node, Field::LinkageName)
        {
            self.string(dw::DW_AT_linkage_name, node, Field::LinkageName);
        }
        if declaration.get(Field::Type) != node.get(Field::Type) {
            types = self.signature(&self.catalog.read(node.get(Field::Type)));
        }
        let entry = self.entry_for(id, Some(declaration));
        self.out.reference(dw::DW_AT_specification, entry);
        types
    }

    /// Describes a block, a variable or a label in the abstract tree of an inlined function.
    pub(super) fn abstract_local(&mut self, entry: EntryId, node: &MetadataNode) {
        let scope = node.get(Field::Scope).node();
        let known = scope.and_then(|scope| self.entries.get(&scope).copied());
        let parent = known.or_else(|| {
            self.enclosing(scope?, true)
                .map(|(id, node)| self.entry_for(id, Some(node)))
        });
        if node.kind == MetadataKind::LexicalBlock {
            return self
                .out
                .open_tree(Tree::new(entry, parent), dw::DW_TAG_lexical_block);
        }
        let argument = node.number(Field::Arg) as u16;
        let tree = Tree {
            rank: argument.wrapping_sub(1),
            ..Tree::new(entry, parent)
        };
        self.out.open_tree(
            tree,
            local_tag(node.kind == MetadataKind::Label, argument != 0),
        );
        self.local(node);
    }

    /// Writes the attributes that the source gives a local variable or a label.
    pub(super) fn local(&mut self, node: &MetadataNode) {
        self.name(node);
        self.position(node);
        self.refer(dw::DW_AT_type, node.get(Field::Type));
        self.alignment(node);
        self.out.flag(
            dw::DW_AT_artificial,
            flags_of(node).contains(DebugFlags::Artificial),
        );
    }

    pub(super) fn global_variable(&mut self, id: MetadataId, entry: EntryId, node: &MetadataNode) {
        let parent = self.parent(node);
        let kind = if is_function(parent) {
            TreeKind::Static
        } else {
            TreeKind::Shared
        };
        self.out.open_tree(
            Tree {
                kind,
                ..Tree::new(entry, parent)
            },
            dw::DW_TAG_variable,
        );
        if node.get(Field::Declaration) == MetadataValue::Null {
            self.name(node);
            self.position(node);
            self.out
                .flag(dw::DW_AT_external, node.number(Field::IsLocal) == 0);
        }
        self.refer(dw::DW_AT_specification, node.get(Field::Declaration));
        self.refer(dw::DW_AT_type, node.get(Field::Type));
        self.string(dw::DW_AT_linkage_name, node, Field::LinkageName);
        self.out
            .flag(dw::DW_AT_declaration, node.number(Field::IsDefinition) == 0);
        self.alignment(node);
        if node.number(Field::IsDefinition) != 0 {
            self.index(node, node.number(Field::IsLocal) == 0);
        }
        self.global_location(id);
        self.template_parameters(node, Field::TemplateParams);
    }

    fn global_location(&mut self, id: MetadataId) {
        let catalog = self.catalog;
        let storage = catalog.storage.get_or_init(|| catalog.find_storage());
        let Some(fragments) = storage.get(&id) else {
            return;
        };
        if fragments[0].fragment == Fragment::WHOLE {
            self.out
                .expression(dw::DW_AT_location, &fragments[0].location);
        } else {
            let location = join(fragments, self.size_of_variable(id));
            self.out.expression(dw::DW_AT_location, &location);
        }
    }

    pub(super) fn namespace(&mut self, entry: EntryId, node: &MetadataNode) {
        let tag = if node.kind == MetadataKind::Module {
            dw::DW_TAG_module
        } else {
            dw::DW_TAG_namespace
        };
        let tree = Tree {
            kind: TreeKind::Namespace,
            ..Tree::new(entry, self.parent(node))
        };
        self.out.open_tree(tree, tag);
        self.name(node);
        self.index(node, true);
        self.out.flag(
            dw::DW_AT_export_symbols,
            node.number(Field::ExportSymbols) != 0,
        );
    }

    pub(super) fn import(&mut self, entry: EntryId, node: &MetadataNode) {
        let tag = tag_of(node);
        let parent = self.parent(node);
        // A debugger applies a `using namespace` only in the unit that has it.
        let is_repeated = tag == dw::DW_TAG_imported_module && !is_function(parent);
        let kind = if is_repeated {
            TreeKind::Namespace
        } else {
            TreeKind::Shared
        };
        self.out.open_tree(
            Tree {
                kind,
                ..Tree::new(entry, parent)
            },
            tag,
        );
        self.name(node);
        self.position(node);
        if let Some(id) = node.get(Field::Entity).node() {
            let entity = self.entry(id);
            self.out.reference(dw::DW_AT_import, entity.concrete());
        }
    }
}

/// Of the trees that can be parents, only those of functions are concrete.
fn is_function(parent: Option<EntryId>) -> bool {
    parent.is_some_and(|parent| parent == parent.concrete())
}

/// The location of a variable of `bits` bits that has been split into fragments.
fn join(fragments: &[Storage], bits: u32) -> Expression {
    let mut whole = Expression::default();
    let mut described = 0;
    for Storage { fragment, location } in fragments {
        let Some(gap) = fragment.start.checked_sub(described) else {
            continue;
        };
        if gap > 0 {
            whole.piece(gap);
        }
        whole.append(location);
        whole.piece(fragment.end - fragment.start);
        described = fragment.end;
    }
    if described < bits && bits != UNKNOWN_SIZE {
        whole.piece(bits - described);
    }
    whole
}
