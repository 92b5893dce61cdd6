//! Describes the macros of a unit, and the files that it includes.

use rcc_ir::{Field, MetadataKind, MetadataNode, MetadataValue};
use rcc_objwriter::dwarf::Macro;
use rcc_objwriter::dwarf::constants as dw;
use rustc_hash::FxHashSet;

use super::Describer;

impl Describer<'_> {
    pub(super) fn macros(&mut self, unit: &MetadataNode) {
        let catalog = self.catalog;
        // Predefined macros belong before the first file, but clang lists them after it.
        let mut outermost: Vec<_> = catalog.list(unit, Field::Macros).collect();
        outermost.sort_by_cached_key(|&id| {
            catalog.read(MetadataValue::Node(id)).kind == MetadataKind::MacroFile
        });
        // A stack of the files that are open, each with its remaining entries. A file that includes
        // itself is not entered again.
        let mut open = vec![(None, outermost.into_iter())];
        let mut is_open = FxHashSet::default();
        while let Some((file, steps)) = open.last_mut() {
            let Some(id) = steps.next() else {
                if is_open.remove(file) {
                    self.out.add_macro(Macro::EndFile);
                }
                open.pop();
                continue;
            };
            let node = catalog.read(MetadataValue::Node(id));
            match (node.kind, node.get(Field::File).node()) {
                (MetadataKind::Macro, _) => self.definition(&node),
                (MetadataKind::MacroFile, Some(file)) if is_open.insert(Some(id)) => {
                    let file = self.file(file);
                    self.out.add_macro(Macro::StartFile {
                        line: node.number(Field::Line) as u32,
                        file,
                    });
                    open.push((
                        Some(id),
                        catalog
                            .list(&node, Field::Nodes)
                            .collect::<Vec<_>>()
                            .into_iter(),
                    ));
                }
                _ => {}
            }
        }
    }

    fn definition(&mut self, node: &MetadataNode) {
        let line = node.number(Field::Line) as u32;
        let name = self.catalog.text(node, Field::Name);
        if node.number(Field::Type) == dw::DW_MACINFO_undef.0.into() {
            self.out.add_macro(Macro::Undefine { line, name: &name });
        } else {
            let text = [name, self.catalog.text(node, Field::Value)].join(&b' ');
            self.out.add_macro(Macro::Define { line, text: &text });
        }
    }
}
