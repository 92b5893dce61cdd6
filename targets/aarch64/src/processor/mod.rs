//! The extensions that text may use, and the directives and options that change them.
//!
//! GNU as and LLVM differ in their names and in what each name brings. A source for `rcc as` follows
//! GNU as. Text that LLVM would have assembled follows LLVM: inline assembly, and what clang hands
//! over.

mod llvm;

use rcc_assembler::{Extension, ExtensionSet, Result};

pub use self::llvm::gnu_directives;
use crate::instructions::extensions::*;

#[derive(Clone, Copy, Debug)]
pub struct Processor {
    enabled: ExtensionSet,
    follows_llvm: bool,
}

impl Default for Processor {
    fn default() -> Self {
        Self::of_gnu(known_processor("armv8-a"))
    }
}

fn known_processor(name: &str) -> ExtensionSet {
    TABLE.processor(name).expect("the table has it")
}

/// The names that `.arch` takes, from the earliest.
fn architectures() -> impl Iterator<Item = (&'static str, ExtensionSet)> {
    let all = TABLE.processors.iter().copied();
    all.filter(|(name, _)| name.starts_with("armv"))
}

fn members(set: ExtensionSet) -> impl DoubleEndedIterator<Item = &'static Extension> {
    let all = TABLE.extensions.iter();
    all.filter(move |extension| set.includes(extension.own))
}

/// What to choose a processor by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Architecture,
    Cpu,
}

impl Processor {
    fn of_gnu(enabled: ExtensionSet) -> Self {
        Self {
            enabled,
            follows_llvm: false,
        }
    }

    /// Reads the value of `-march` or `-mcpu`, which unlike a directive may be `all`.
    pub fn of_option(choice: Choice, text: &str) -> Result<Self> {
        let mut processor = Self::of_gnu(ExtensionSet::ALL);
        match text.split('+').next() {
            Some("all") => processor.modify_each(text.split('+').skip(1))?,
            _ => processor.choose(choice, text)?,
        }
        Ok(processor)
    }

    /// Reads a text such as `armv8.2-a+sve+nolse`.
    pub fn choose(&mut self, choice: Choice, text: &str) -> Result<()> {
        let mut parts = text.split('+').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let of_gnu = || {
            let is_cpu = !name.starts_with("armv") && !llvm::is_version(name);
            let fits = match choice {
                Choice::Architecture => name.starts_with("armv"),
                Choice::Cpu => is_cpu,
            };
            TABLE.processor(name).filter(|_| fits)
        };
        let of_llvm = self.follows_llvm.then(|| llvm::processor(choice, name));
        self.enabled = of_llvm
            .flatten()
            .or_else(of_gnu)
            .ok_or_else(|| match choice {
                Choice::Architecture => format!("unknown architecture `{name}'"),
                Choice::Cpu => format!("unknown cpu `{name}'"),
            })?;
        self.modify_each(parts)
    }

    fn modify_each<'t>(&mut self, modifiers: impl Iterator<Item = &'t str>) -> Result<()> {
        let mut has_removed = false;
        for modifier in modifiers {
            let removes = modifier.starts_with("no");
            if has_removed && !removes && !self.follows_llvm {
                return Err("must specify extensions to add before those to remove".into());
            }
            has_removed |= removes;
            self.modify(modifier)?;
        }
        Ok(())
    }

    /// Reads a text such as `sve` or `nolse`.
    pub fn modify(&mut self, modifier: &str) -> Result<()> {
        let name = modifier.strip_prefix("no").unwrap_or(modifier);
        let is_on = name.len() == modifier.len();
        if name.is_empty() {
            return Err("missing architectural extension".into());
        }
        let modified = match self.follows_llvm {
            true => llvm::modify(self.enabled, &name.to_ascii_lowercase(), is_on),
            false => modify_as_gnu(self.enabled, name, is_on),
        };
        self.enabled =
            modified.ok_or_else(|| format!("unknown architectural extension `{name}'"))?;
        Ok(())
    }

    #[inline]
    pub fn check(&self, requirement: u8) -> Result<()> {
        let needed = TABLE.required(requirement);
        if self.enabled.includes(needed) {
            return Ok(());
        }
        self.check_lacking(needed.without(self.enabled))
    }

    #[cold]
    fn check_lacking(&self, mut lacking: ExtensionSet) -> Result<()> {
        if self.follows_llvm {
            lacking = lacking.without(llvm::granted(self.enabled));
        } else if self.enabled.includes(SME) {
            lacking = lacking.without(STREAMING);
        }
        let describe = |extension: &Extension| {
            let first = architectures().find(|(_, set)| set.includes(extension.own));
            match (extension.features, first) {
                _ if extension.own == STREAMING => "the extension `sme'".into(),
                ([feature, ..], _) if extension.is_internal && self.follows_llvm => {
                    format!("the extension `{feature}'")
                }
                (_, Some((name, _))) if llvm::versions().includes(extension.own) => name.into(),
                (_, Some((name, _))) if extension.is_internal => {
                    format!("the extension `{}' of {name}", extension.name)
                }
                _ => format!("the extension `{}'", extension.name),
            }
        };
        let names: Vec<String> = members(lacking).map(describe).collect();
        match names.is_empty() {
            true => Ok(()),
            false => Err(format!(
                "selected processor does not support this without {}",
                names.join(" and ")
            )),
        }
    }
}

/// `name` may be only the start of an extension's name.
fn modify_as_gnu(enabled: ExtensionSet, name: &str, is_on: bool) -> Option<ExtensionSet> {
    let mut all = TABLE.extensions.iter();
    let named = match all.find(|it| !it.is_internal && it.name.starts_with(name)) {
        Some(extension) => extension.own,
        None => "crypto".starts_with(name).then(|| AES.union(SHA2))?,
    };
    Some(members(named).fold(enabled, |set, it| TABLE.switch(set, it, is_on)))
}
