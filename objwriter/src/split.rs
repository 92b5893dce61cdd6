//! Moves the `.dwo` sections of an object to a file of their own.

use crate::model::Section;
use crate::resolve::{Anchor, Relocation};
use crate::{Binding, Definition, Error, Object, SectionId};

fn is_split(section: &Section) -> bool {
    section.header.name.ends_with(b".dwo")
}

impl Object<'_> {
    /// Takes the `.dwo` sections, whose fixups must have been resolved, and renumbers the rest.
    pub(crate) fn split_off(
        &mut self,
        relocations: &mut Vec<Vec<Relocation>>,
    ) -> Result<Self, Error> {
        let mut kept = (0..).map(SectionId);
        let numbers: Vec<_> = self
            .sections
            .iter()
            .map(|it| if is_split(it) { None } else { kept.next() })
            .collect();
        let fault = || Error {
            symbol: None,
            message: "a relocation leads into or out of a .dwo section".into(),
        };
        for (own, relocations) in numbers.iter().zip(&mut *relocations) {
            for relocation in relocations {
                own.ok_or_else(fault)?;
                if let Anchor::Section(section) = &mut relocation.anchor {
                    *section = numbers[section.0 as usize].ok_or_else(fault)?;
                }
            }
        }
        for symbol in &mut self.symbols {
            if let Definition::Atom { section, .. } = &mut symbol.definition {
                match numbers[section.0 as usize] {
                    Some(number) => *section = number,
                    None => {
                        symbol.definition = Definition::Undefined;
                        symbol.binding = Binding::Temporary;
                    }
                }
            }
        }
        let mut stays = numbers.iter().map(Option::is_some);
        relocations.retain(|_| stays.next() == Some(true));

        let mut split = Self::new(self.architecture, b"", |_, _| {});
        split.compression = self.compression;
        for mut section in self.sections.extract_if(.., |section| is_split(section)) {
            section.header.group = None;
            section.header.linked_to = None;
            split.sections.push(section);
        }
        Ok(split)
    }
}
