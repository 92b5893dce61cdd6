//! The processor that `.arch` and `-march` name, which limits the instructions that are accepted and
//! chooses the no-operations.

use rcc_assembler::{ExtensionSet, Result};

use super::settings::Mode;
use crate::instructions::extensions::{self, TABLE};
use crate::instructions::{Bank, Kind, Row, Scheme};

/// Names that stand for other extensions: those that they switch on, and those that they switch
/// off.
const GROUPS: [(&str, &str, &str); 6] = [
    ("sse4", "sse4.2", "sse4.1"),
    ("tsx", "hle rtm", "hle rtm"),
    ("abm", "lzcnt popcnt", "lzcnt popcnt"),
    ("87", "", "8087"),
    ("287", "287", "287 387"),
    ("pacifica", "svme", "svme"),
];

/// Extensions that bring another with them, but stay if that is switched off.
const COMPANIONS: [(ExtensionSet, &str); 3] = [
    (extensions::XOP, "sse4a"),
    (extensions::AVX, "sse4.2"),
    (extensions::SSE4_2, "popcnt"),
];

/// With `-mtune` alone, these processors get padding that needs no long no-operations.
const TUNED_WITHOUT_LONG_NOPS: &str =
    "generic32 i8086 i186 i286 i386 i486 i586 i686 pentium pentiumpro pentiumii pentiumiii iamcu";

#[derive(Clone, Copy, Debug)]
pub struct Processor {
    pub extensions: ExtensionSet,
    /// Whether padding may have long no-operations, if that has been said.
    pub has_long_nops: Option<bool>,
    /// Whether a conditional jump that does not reach may take a longer form.
    pub lengthens_jumps: bool,
}

impl Default for Processor {
    fn default() -> Self {
        Self {
            extensions: ExtensionSet::ALL,
            has_long_nops: None,
            lengthens_jumps: true,
        }
    }
}

impl Processor {
    pub fn choose(&mut self, name: &str) -> Result<()> {
        self.extensions = TABLE
            .processor(name)
            .ok_or_else(|| format!("no such architecture: `{name}'"))?;
        self.has_long_nops = Some(self.extensions.includes(extensions::NOP));
        Ok(())
    }

    /// Takes the name of an extension, with `no` before it to switch it off.
    pub fn switch(&mut self, word: &str) -> Result<()> {
        let (name, on) = match word.strip_prefix("no") {
            Some(name) if word != "nop" => (name, false),
            _ => (word, true),
        };
        let members = match GROUPS.iter().find(|(group, ..)| *group == name) {
            Some(&(_, enabled, _)) if on => enabled,
            Some(&(.., disabled)) => disabled,
            None => name,
        };
        let before = self.extensions;
        for member in members.split(' ') {
            let extension = TABLE
                .named(member)
                .ok_or_else(|| format!("no such architecture extension: `{word}'"))?;
            self.extensions = TABLE.switch(self.extensions, extension, on);
            for (owner, companion) in COMPANIONS {
                if on && extension.implied.includes(owner) {
                    self.switch(companion)?;
                }
            }
        }
        match word {
            "nop" | "nonop" => self.has_long_nops = Some(on),
            // Unlike `nortm`, this leaves what builds on RTM.
            "notsx" => self.extensions = before.without(extensions::HLE).without(extensions::RTM),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub fn has(&self, needed: ExtensionSet) -> bool {
        self.extensions.includes(needed)
    }

    pub fn check_mode(&self, mode: Mode) -> Result<()> {
        let is_supported = match mode {
            Mode::Bits16 => true,
            Mode::Bits32 => self.has(extensions::_386),
            Mode::Bits64 => self.has(extensions::X86_64),
        };
        match is_supported {
            true => Ok(()),
            false => Err(format!(
                "{}-bit mode is not supported on the chosen architecture",
                mode.bits()
            )),
        }
    }
}

/// Whether `-mtune` with this processor gives long no-operations.
pub fn is_tuned_for_long_nops(name: &str) -> Result<bool> {
    Processor::default().choose(name)?;
    Ok(!TUNED_WITHOUT_LONG_NOPS.split(' ').any(|old| old == name))
}

/// The extensions that a row states, and those that follow from its encoding and its registers.
pub fn needs(row: &Row) -> ExtensionSet {
    let form = &row.form;
    let stated = TABLE.required(row.requirement);
    let has_kind = |kind| row.fields.iter().any(|field| field.kind == kind);
    let has_doubleword = || {
        let mut kinds = row.fields.iter().map(|field| field.kind);
        [form.operand_bytes, form.address_bytes].contains(&4)
            || kinds.any(|kind| matches!(kind, Kind::Integer(4) | Kind::Fixed("%eax")))
    };
    match form.scheme {
        Scheme::Legacy => {
            let of_registers = [
                (has_doubleword(), extensions::_386),
                (has_kind(Kind::Special(Bank::Mmx)), extensions::MMX),
            ];
            let needed = of_registers.into_iter().filter(|(is_needed, _)| *is_needed);
            needed.fold(stated, |all, (_, extension)| all.union(extension))
        }
        Scheme::Evex => stated,
        // The VEX form of an SSE instruction needs AVX in place of its level of SSE.
        Scheme::Vex => match stated.without(sse_levels()) {
            rest if rest == stated => stated,
            rest => rest.union(extensions::AVX),
        },
    }
}

fn sse_levels() -> ExtensionSet {
    use extensions::{SSE, SSE2, SSE3, SSE4_1, SSE4_2, SSSE3};
    [SSE2, SSE3, SSSE3, SSE4_1, SSE4_2]
        .into_iter()
        .fold(SSE, ExtensionSet::union)
}
