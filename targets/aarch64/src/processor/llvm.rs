//! LLVM's names for processors and extensions, and what each brings.

use rcc_assembler::{Extension, ExtensionSet};

use super::{Choice, Processor, architectures, known_processor, members};
use crate::instructions::extensions::*;
use crate::{cpus, features};

/// What features bring in LLVM alone, by the starts of their names. Most are newer than any row.
#[rustfmt::skip]
const FURTHER_BASES: &[(&str, &str)] = &[
    ("sve2p", "sve2"), ("sve-f16f32mm", "sve"), ("sme", "sme"), ("ssve-", "sme"), ("f16", "fullfp16"),
    ("lse128", "lse"), ("d128", "lse"), ("rcpc", "rcpc"), ("rcpc3", "rcpc-immo"), ("altnzcv", "flagm"),
    ("rasv2", "ras"), ("specres2", "predres"), ("predres2", "predres"), ("ccdp", "ccpp"), ("pan-rwv", "pan"),
    ("amvs", "am"),
];

/// Names for `.arch_extension` that are not those of features.
const OTHER_NAMES: [&str; 2] = ["pmuv3", "predres2"];

/// What stands for the bases that GNU as asks for.
pub(super) fn versions() -> ExtensionSet {
    let all = [A_PROFILE, V8_2, V8_4, V8_5, V8_6];
    all.into_iter()
        .fold(ExtensionSet::default(), ExtensionSet::union)
}

/// What LLVM allows without being asked. With SME that includes SVE, whose instructions also run in
/// streaming mode.
pub(super) fn granted(enabled: ExtensionSet) -> ExtensionSet {
    let always = versions().union(STREAMING).union(RPRFM);
    match enabled.includes(SME) {
        true => always.union(SVE).union(SVE2),
        false => always,
    }
}

/// Whether this is the feature of a version of the architecture, such as `v8.2a`.
pub(super) fn is_version(name: &str) -> bool {
    name.starts_with("v8") || name.starts_with("v9")
}

/// An extension with what it builds on, which is a little less than for GNU as.
fn implied(extension: &Extension) -> ExtensionSet {
    let less = match extension.implied {
        _ if extension.own == COMPNUM => FP16,
        set if set.includes(SME) => COMPNUM.union(SVE).union(SVE2),
        set if set.includes(SVE) => COMPNUM,
        _ => ExtensionSet::default(),
    };
    extension.implied.without(less)
}

/// Gives None if no extension has that name.
fn switch(enabled: ExtensionSet, name: &str, is_on: bool) -> Option<ExtensionSet> {
    let all = || TABLE.extensions.iter();
    let named = all().find(|it| it.name == name || it.features.contains(&name))?;
    let mut set = match is_on {
        true => enabled.union(implied(named)),
        false => all()
            .filter(|other| implied(other).includes(named.own))
            .fold(enabled, |rest, other| rest.without(other.own)),
    };
    for (follower, leader) in [(SHA512, SHA3), (HALF_COMPLEX, FP16), (PAUTH_KEYS, PAUTH)] {
        set = match set.includes(leader) {
            true => set.union(follower),
            false => set.without(follower),
        };
    }
    Some(set)
}

/// Applies one feature. Any that no row needs changes nothing.
fn apply(mut enabled: ExtensionSet, name: &str, is_on: bool) -> ExtensionSet {
    let turn_on = |set, name| switch(set, name, true).expect("the table has it");
    match name {
        _ if !is_on => {}
        "all" => return ExtensionSet::ALL,
        "crypto" => return turn_on(turn_on(enabled, "aes"), "sha2"),
        _ if is_version(name) => return enabled.union(TABLE.processor(name).unwrap_or_default()),
        _ => {
            let bases = FURTHER_BASES.iter().filter(|it| name.starts_with(it.0));
            enabled = bases.fold(enabled, |set, (_, base)| turn_on(set, base));
        }
    }
    switch(enabled, name, is_on).unwrap_or(enabled)
}

/// Applies a list such as `+a,-b`.
fn apply_all(enabled: ExtensionSet, list: &str) -> ExtensionSet {
    let items = list.split(',').map(str::trim);
    items.fold(enabled, |set, item| {
        apply(
            set,
            item.trim_start_matches(['+', '-']),
            !item.starts_with('-'),
        )
    })
}

/// Carries out `.arch_extension`. Gives None if LLVM does not know the name.
pub(super) fn modify(enabled: ExtensionSet, name: &str, is_on: bool) -> Option<ExtensionSet> {
    if name == "crypto" {
        // From Armv8.4 on, which brought `dit`, it stands for the later algorithms too.
        let count = if enabled.includes(DIT) { 4 } else { 2 };
        let names = ["aes", "sha2", "sha3", "sm4"].into_iter().take(count);
        return Some(names.fold(enabled, |set, name| apply(set, name, is_on)));
    }
    let is_known =
        TABLE.named(name).is_some() || features::is_known(name) || OTHER_NAMES.contains(&name);
    let is_internal = || switch(enabled, name, is_on).is_some();
    (is_known || is_internal()).then(|| apply(enabled, name, is_on))
}

/// What `.arch` or `.cpu` enables for this name.
pub(super) fn processor(choice: Choice, name: &str) -> Option<ExtensionSet> {
    let of_cpu = |name| {
        Some(apply_all(
            ExtensionSet::default(),
            &cpus::features_of(name)?,
        ))
    };
    match (choice, name) {
        (Choice::Cpu, _) => of_cpu(name),
        (Choice::Architecture, "armv8-r") => of_cpu("cortex-r82"),
        (Choice::Architecture, _) => {
            let version = name.strip_prefix("arm")?.replace('-', "");
            let mandatory = TABLE.processor(&version).filter(|_| is_version(&version))?;
            let usual = match mandatory {
                _ if version.starts_with("v9") => "ccidx,ssbs,spe-eef,sve2",
                set if set.includes(SB) => "ccidx,ssbs,spe-eef",
                set if set.includes(PAUTH) => "ccidx",
                _ => "",
            };
            Some(apply_all(mandatory, usual))
        }
    }
}

impl Processor {
    /// Takes a CPU and a list of features, as a function of LLVM IR has them. The compiler warns of
    /// unknown names.
    pub fn of_llvm(cpu: &str, features: &str) -> Self {
        let of_cpu = match cpu {
            "native" => ExtensionSet::ALL,
            _ => processor(Choice::Cpu, cpu).unwrap_or(known_processor("v8a")),
        };
        Self {
            enabled: apply_all(of_cpu, features),
            follows_llvm: true,
        }
    }
}

/// The lines that make GNU as take at least what LLVM takes for a CPU and its features. There is an
/// `.arch`, which would undo the user's own options, only if `.arch_extension` cannot do.
pub fn gnu_directives(cpu: &str, features: &str) -> String {
    let enabled = Processor::of_llvm(cpu, features)
        .enabled
        .without(versions());
    let is_usable = |needed: &&ExtensionSet| {
        let extensions = needed.without(versions());
        extensions != ExtensionSet::default() && enabled.includes(extensions)
    };
    let usable = TABLE.requirements.iter().filter(is_usable);
    let wanted = usable.fold(enabled, |set, needed| set.union(*needed));
    let unnamed = members(wanted.without(STREAMING).without(A_PROFILE))
        .filter(|extension| extension.is_internal)
        .fold(ExtensionSet::default(), |set, it| set.union(it.own));
    let (base, mut covered) = architectures()
        .find(|(_, set)| set.includes(unnamed))
        .unwrap_or(
            match enabled.includes(R_PROFILE) && !enabled.includes(LOR) {
                true => ("armv8-r", known_processor("armv8-r")),
                false => ("armv8.8-a", known_processor("armv8.8-a")),
            },
        );
    let mut lines = match base {
        "armv8-a" => String::new(),
        _ => format!("\t.arch\t{base}\n"),
    };
    for extension in members(enabled).rev().filter(|it| !it.is_internal) {
        if !covered.includes(extension.own) {
            covered = covered.union(extension.implied);
            lines += &format!("\t.arch_extension\t{}\n", extension.name);
        }
    }
    lines
}
