//! Decides which entries the index of names lists, and under which names.

use std::borrow::Cow;

use rcc_ir::{DebugFlags, Field, MetadataId, MetadataKind, MetadataNode, MetadataValue};
use rcc_objwriter::dwarf::NameIndex;
use rcc_objwriter::dwarf::constants::{self as dw, DwLang};

use super::{Describer, MAX_CHAIN, flags_of};

const ANONYMOUS_NAMESPACE: &[u8] = b"(anonymous namespace)";
/// In these languages, a type that is declared within another has file scope.
const FLAT_LANGUAGES: [DwLang; 6] = [
    dw::DW_LANG_C,
    dw::DW_LANG_C89,
    dw::DW_LANG_C99,
    dw::DW_LANG_C11,
    dw::DW_LANG_C17,
    dw::DW_LANG_ObjC,
];
/// In these languages, types and enumerators are visible in other units.
const LINKED_LANGUAGES: [DwLang; 6] = [
    dw::DW_LANG_C_plus_plus,
    dw::DW_LANG_C_plus_plus_03,
    dw::DW_LANG_C_plus_plus_11,
    dw::DW_LANG_C_plus_plus_14,
    dw::DW_LANG_C_plus_plus_17,
    dw::DW_LANG_C_plus_plus_20,
];

impl<'a> Describer<'a> {
    /// Indexes the open entry, which is the definition of `node`.
    #[inline]
    pub(super) fn index(&mut self, node: &MetadataNode, is_external: bool) {
        match self.out.format().name_index {
            None => {}
            Some(NameIndex::Hashed) => self.index_unqualified(node),
            Some(_) => {
                let declaration = self.catalog.read(node.get(Field::Declaration));
                let is_declared = declaration.get(Field::Scope).node().is_some();
                self.index_qualified(
                    node,
                    if is_declared { &declaration } else { node },
                    is_external,
                );
            }
        }
    }

    #[inline]
    pub(super) fn index_type(&mut self, node: &MetadataNode) {
        if self.out.format().name_index.is_some() {
            self.index(
                node,
                node.kind == MetadataKind::CompositeType && self.language_is(&LINKED_LANGUAGES),
            );
        }
    }

    /// Only the tables of public names list enumerators.
    #[inline]
    pub(super) fn index_enumerator(&mut self, node: &MetadataNode, enumeration: &MetadataNode) {
        if matches!(
            self.out.format().name_index,
            Some(NameIndex::Public | NameIndex::Gnu)
        ) {
            self.index_qualified(node, enumeration, self.language_is(&LINKED_LANGUAGES));
        }
    }

    /// Indexes an inlined call or a label, which only the hashed table lists.
    #[inline]
    pub(super) fn index_code(&mut self, id: MetadataId) {
        if self.out.format().name_index == Some(NameIndex::Hashed) {
            self.index_unqualified(&self.catalog.read(MetadataValue::Node(id)));
        }
    }

    fn index_unqualified(&mut self, node: &MetadataNode) {
        let name = self.shown_name(node);
        let linkage_name = self.catalog.text(node, Field::LinkageName);
        self.index_as(&name, false);
        if linkage_name != name {
            self.index_as(&linkage_name, false);
        }
    }

    /// Indexes `node` under its qualified name. The qualifiers are the scopes around `inner`, which
    /// is `node` itself, its declaration, or the enumeration that holds it.
    fn index_qualified(&mut self, node: &MetadataNode, inner: &MetadataNode, is_external: bool) {
        let name = self.shown_name(node);
        let has_symbol = matches!(
            node.kind,
            MetadataKind::Subprogram | MetadataKind::GlobalVariable
        );
        let outer = |node: &MetadataNode| {
            node.get(Field::Scope)
                .node()
                .map(|id| self.catalog.read(MetadataValue::Node(id)))
        };
        let mut scopes: Vec<_> = std::iter::successors(outer(inner), outer)
            .take(MAX_CHAIN)
            .collect();
        if name.is_empty()
            || !has_symbol
                && scopes
                    .iter()
                    .any(|scope| scope.kind == MetadataKind::Subprogram)
        {
            return;
        }
        if node.kind == MetadataKind::Enumerator && flags_of(inner).contains(DebugFlags::EnumClass)
        {
            scopes.insert(0, inner.clone());
        }
        if self.language_is(&FLAT_LANGUAGES) {
            scopes.clear();
        }
        let qualifiers = scopes
            .iter()
            .rev()
            .map(|scope| self.shown_name(scope))
            .filter(|part| !part.is_empty());
        let parts: Vec<_> = qualifiers.chain([name]).collect();
        self.index_as(&parts.join(&b"::"[..]), is_external);
    }

    fn shown_name(&self, node: &MetadataNode) -> Cow<'a, [u8]> {
        let name = self.catalog.text(node, Field::Name);
        if name.is_empty() && node.kind == MetadataKind::Namespace {
            ANONYMOUS_NAMESPACE.into()
        } else {
            name
        }
    }

    fn index_as(&mut self, name: &[u8], is_external: bool) {
        if let Some(name) = self.catalog.pools.string(name) {
            self.out.index_as(name, is_external);
        }
    }

    /// Any unit may end up holding a shared tree, so the language of the first unit decides.
    fn language_is(&self, languages: &[DwLang]) -> bool {
        self.catalog
            .module
            .debug
            .units
            .raw
            .first()
            .is_some_and(|unit| languages.contains(&DwLang(unit.language)))
    }
}
