//! Named metadata: the module's flags, its producers and its compile units.

use super::{Cursor, Declarations, Name};
use crate::error::{Result, fail};

/// Flags that ask for code that rcc cannot make, unless they are zero.
const REFUSED_FLAGS: &[&str] = &[
    "cf-protection-branch",
    "cf-protection-return",
    "branch-target-enforcement",
    "branch-protection-pauth-lr",
    "guarded-control-stack",
    "sign-return-address",
    "sign-return-address-all",
    "ptrauth-elf-got",
    "probe-stack",
    "override-stack-alignment",
    "function_return_thunk_extern",
    "indirect_branch_cs_prefix",
    "kcfi",
];
const SMALL_CODE_MODEL: u64 = 1;

impl Declarations<'_> {
    pub(super) fn read_named_metadata(&mut self, lists: &[(Name, usize)]) -> Result {
        let (mut units, mut has_debug_version) = (Vec::new(), false);
        self.module.debug.dwarf_version = 4;
        for (name, offset) in lists {
            if !matches!(name.text(), b"llvm.module.flags" | b"llvm.ident" | b"llvm.dbg.cu") {
                continue;
            }
            self.tables.cursor(*offset).tuple(|item| {
                let node = self.tables.cursor(item.metadata(&self.tables)?);
                match name.text() {
                    b"llvm.module.flags" => return self.read_flag(node, &mut has_debug_version),
                    b"llvm.ident" => return self.read_producer(node),
                    _ => units.push(node.position),
                }
                Ok(())
            })?;
        }
        // LLVM, too, drops debug information that does not state the current version.
        if has_debug_version { self.read_units(&units) } else { Ok(()) }
    }

    fn read_producer(&mut self, node: Cursor) -> Result {
        node.tuple(|item| {
            item.expect(b'!')?;
            let producer = item.string()?.into();
            if !self.module.producers.contains(&producer) {
                self.module.producers.push(producer);
            }
            Ok(())
        })
    }

    fn read_flag(&mut self, mut node: Cursor, has_debug_version: &mut bool) -> Result {
        node.open_tuple()?;
        node.skip_list_item(b'}')?;
        node.expect(b',')?;
        let start = node.position;
        node.expect(b'!')?;
        let name = node.text()?;
        node.expect(b',')?;
        node.word();
        let is_off = node.is_at_word("false") || node.rest().starts_with(b"!\"none\"");
        let value = node.small_number(0).map_or(u64::from(!is_off), |(value, _)| value);
        match name.as_str() {
            "PIC Level" => self.module.is_pic = value != 0,
            "PIE Level" => self.module.is_pie = value != 0,
            "RtLibUseGOT" => self.module.runtime_binds_eagerly = value != 0,
            "Dwarf Version" => self.module.debug.dwarf_version = value as u16,
            "Debug Info Version" => *has_debug_version = value == 3,
            "Code Model" if value != SMALL_CODE_MODEL => fail!(start, "only the small code model is supported"),
            name if value != 0 && REFUSED_FLAGS.contains(&name) => {
                fail!(start, "module flag \"{name}\" is not supported")
            }
            _ => {}
        }
        Ok(())
    }
}
