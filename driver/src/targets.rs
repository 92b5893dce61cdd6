//! Lists the targets, chooses one, and sets it up for each function's CPU.

use rcc_codegen::target::{Dialect, System, Target};
use rcc_codegen::{Definition, Processor};
use rcc_ir::{Attributes, AttributesId, IndexVec, Module, SymbolKind};
use rcc_objwriter::{Architecture, CodeRun};

use crate::settings::Settings;

pub const ALL: &[&Definition] = &[&rcc_x86_64::DEFINITION, &rcc_aarch64::DEFINITION];

type NewSyntax = fn() -> Box<dyn rcc_assembler::Syntax>;

const SYNTAXES: &[(&Definition, NewSyntax)] = &[
    (&rcc_x86_64::DEFINITION, rcc_x86_64::syntax),
    (&rcc_aarch64::DEFINITION, rcc_aarch64::syntax),
];

pub fn syntax(target: &Definition) -> Result<Box<dyn rcc_assembler::Syntax>, String> {
    let found = SYNTAXES.iter().find(|(known, _)| known.name == target.name);
    found
        .map(|(_, new)| new())
        .ok_or_else(|| unsupported("architecture", target.name))
}

pub fn assemble_alone(architecture: Architecture, text: &str) -> Option<Vec<CodeRun>> {
    let (_, new_syntax) = SYNTAXES
        .iter()
        .find(|(target, _)| target.format.architecture == architecture)?;
    rcc_assembler::assemble_alone(text.as_bytes(), &mut *new_syntax())
}

/// The target that an architecture or a triple names. An empty name stands for the host.
pub fn by_name(name: &str) -> Result<&'static Definition, String> {
    let name = if name.is_empty() {
        std::env::consts::ARCH
    } else {
        name
    };
    let by_architecture = ALL
        .iter()
        .copied()
        .find(|target| target.march_names.contains(&name));
    by_architecture
        .or(by_triple(name).filter(|_| has_known_system(name)))
        .ok_or_else(|| unsupported("target", name))
}

pub fn is_host(target: &Definition) -> bool {
    target.triple_names.contains(&std::env::consts::ARCH)
}

/// The target's triple, as the names of its GNU tools have it.
pub fn gnu_triple(target: &Definition) -> String {
    format!("{}-linux-gnu", target.triple_names[0])
}

/// What may follow the architecture and the vendor in a triple, each with or without a version.
const SYSTEM_NAMES: &[&str] = &[
    "linux",
    "unknown",
    "none",
    "elf",
    "gnu",
    "musl",
    "android",
    "freebsd",
    "softfloat",
];

/// The words of a triple that tell its system. The first that it has counts, and without any the
/// system is Linux.
const SYSTEMS: [(&str, System); 5] = [
    ("android", System::Android),
    ("linux", System::Linux),
    ("freebsd", System::FreeBsd),
    ("none", System::None),
    ("elf", System::None),
];

/// The version of Android from which its dynamic linker knows thread-local variables.
const FIRST_ANDROID_WITH_TLS: u32 = 29;

fn without_version(part: &str) -> &str {
    part.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit())
}

pub fn system(triple: &str) -> System {
    let has = |word| triple.split('-').any(|part| without_version(part) == word);
    let found = SYSTEMS.iter().find(|&&(word, _)| has(word));
    found.map_or(System::Linux, |&(_, system)| system)
}

/// Whether thread-locals are emulated unless the command line says otherwise.
pub fn emulates_thread_locals(triple: &str) -> bool {
    let version = triple.split_once("-android").map(|(_, version)| version);
    version.is_some_and(|it| it.parse().unwrap_or(0) < FIRST_ANDROID_WITH_TLS)
}

fn by_triple(triple: &str) -> Option<&'static Definition> {
    let architecture = triple.split('-').next()?;
    ALL.iter()
        .copied()
        .find(|target| target.triple_names.contains(&architecture))
}

fn unsupported(what: &str, name: &str) -> String {
    let names: Vec<_> = ALL.iter().map(|target| target.name).collect();
    format!(
        "unsupported {what} '{name}'; rcc compiles for Linux, Android, FreeBSD and bare metal on {}",
        names.join(" and ")
    )
}

fn has_known_system(triple: &str) -> bool {
    let is_known = |part: &str| part.is_empty() || SYSTEM_NAMES.contains(&without_version(part));
    let vendor = triple.split('-').nth(1);
    triple.split('-').skip(2).all(is_known)
        && (triple.contains("-linux")
            || vendor.is_none_or(|vendor| vendor == "pc" || is_known(vendor)))
}

pub fn choose(
    settings: &Settings,
    module_triple: Option<&str>,
) -> Result<&'static Definition, String> {
    let triple = settings.triple(module_triple);
    if !has_known_system(triple) {
        return Err(
            unsupported("target triple", triple) + " (-mtriple overrides the module's triple)"
        );
    }
    match settings.march.as_deref() {
        Some(name) => {
            let found = ALL
                .iter()
                .copied()
                .find(|target| target.march_names.contains(&name));
            found.ok_or_else(|| unsupported("architecture", name))
        }
        None => by_triple(triple).ok_or_else(|| unsupported("target triple", triple)),
    }
}

/// A target for each CPU and feature set that the module's functions use.
pub struct Configurations {
    targets: Vec<Box<dyn Target>>,
    /// For each set of attributes: the set as the command line changes it, and a position in
    /// `targets`.
    by_attributes: IndexVec<AttributesId, (Attributes, usize)>,
    /// The position of the target whose features the module's own assembly may use.
    of_module: usize,
    /// The module's triple, if that names another architecture.
    pub foreign_triple: Option<String>,
}

impl Configurations {
    /// Each warning is added only once.
    pub fn new(
        definition: &Definition,
        settings: &Settings,
        module: &Module,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let triple = module.triple.as_deref().filter(|triple| !triple.is_empty());
        let foreign =
            triple.filter(|triple| by_triple(triple).is_none_or(|own| own.name != definition.name));
        let of_system = (definition.system_abi)(system(settings.triple(triple))).features;
        let mut cpus = vec![cpu(settings, of_system, None)];
        let mut by_attributes = IndexVec::default();
        for (attributes, is_used) in module
            .attributes
            .raw
            .iter()
            .zip(used_attributes(module).raw)
        {
            if let Some(triple) = foreign
                .filter(|_| is_used && (attributes.cpu.is_some() || attributes.features.is_some()))
            {
                warnings.push(format!(
                    "ignoring the CPU attributes of a module that was made for '{triple}'"
                ));
            }
            let cpu = cpu(
                settings,
                of_system,
                (is_used && foreign.is_none()).then_some(attributes),
            );
            let position = cpus
                .iter()
                .position(|known| *known == cpu)
                .unwrap_or_else(|| {
                    cpus.push(cpu);
                    cpus.len() - 1
                });
            let frame_pointer = settings.frame_pointer(attributes.frame_pointer);
            by_attributes.push((
                Attributes {
                    frame_pointer,
                    realigns_stack: attributes.realigns_stack || settings.stackrealign,
                    ..attributes.clone()
                },
                position,
            ));
        }
        let targets = configure_each(definition, &cpus, module, settings.dialect(), warnings)?;
        // If the command line is silent, the first function tells what the front end was asked for.
        let is_stated = settings.llvm_target().is_some();
        Ok(Self {
            of_module: usize::from(!is_stated && targets.len() > 1),
            targets,
            by_attributes,
            foreign_triple: foreign.map(str::to_owned),
        })
    }

    pub fn get(&self, attributes: AttributesId) -> (&dyn Target, &Attributes) {
        let (attributes, position) = &self.by_attributes[attributes];
        (&*self.targets[*position], attributes)
    }

    pub fn tags_variables(&self) -> bool {
        self.targets.iter().any(|target| target.tags_variables())
    }

    pub fn of_module(&self) -> &dyn Target {
        &*self.targets[self.of_module]
    }

    /// The lines of the headers of all targets, each once. They are sorted, so that the latest
    /// architecture prevails and extensions follow it.
    pub fn assembly_header(&self, dialect: Dialect) -> String {
        let mut lines = std::collections::BTreeSet::new();
        for target in &self.targets {
            lines.extend(target.assembly_header(dialect).lines().map(String::from));
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

/// Sets up a target for each CPU.
fn configure_each(
    definition: &Definition,
    cpus: &[Processor],
    module: &Module,
    dialect: Dialect,
    warnings: &mut Vec<String>,
) -> Result<Vec<Box<dyn Target>>, String> {
    let configured = cpus.iter().map(|cpu| (definition.configure)(cpu, warnings));
    let targets = configured.collect::<Result<Vec<_>, _>>();
    warnings.sort();
    warnings.dedup();
    let targets = targets?;
    let mut names = module.symbols.raw.iter().map(|symbol| &symbol.name);
    if let Some(name) = names.find(|name| targets[0].is_reserved_word(name, dialect)) {
        let name = name.escape_ascii();
        return Err(format!(
            "the name '{name}' cannot be written in this assembly syntax"
        ));
    }
    Ok(targets)
}

/// Sets up the target for a function that names no CPU or features.
pub fn configure_plainly(
    definition: &Definition,
    settings: &Settings,
    warnings: &mut Vec<String>,
) -> Result<Box<dyn Target>, String> {
    (definition.configure)(&cpu(settings, "", None), warnings)
}

fn used_attributes(module: &Module) -> IndexVec<AttributesId, bool> {
    let mut is_used = IndexVec::from(vec![false; module.attributes.len()]);
    for symbol in module
        .symbols
        .raw
        .iter()
        .filter(|symbol| symbol.is_defined && symbol.kind == SymbolKind::Function)
    {
        is_used[symbol.attributes] = true;
    }
    is_used
}

/// A function's own CPU overrides `-mcpu`, whereas `-mattr` overrides its features.
fn cpu<'a>(
    settings: &'a Settings,
    system_features: &str,
    attributes: Option<&'a Attributes>,
) -> Processor<'a> {
    let names = [
        attributes.and_then(|attributes| attributes.cpu.as_deref()),
        settings.mcpu.as_deref(),
    ];
    let own_features = attributes.and_then(|attributes| attributes.features.as_ref());
    let lists = own_features
        .or(settings.default_features.as_ref())
        .into_iter()
        .chain(&settings.mattr)
        .map(String::as_str)
        .chain([system_features]);
    let features = lists
        .flat_map(|list| list.split(','))
        .filter(|feature| !feature.is_empty());
    let signed = |feature: &str| {
        if feature.starts_with(['+', '-']) {
            feature.to_owned()
        } else {
            format!("+{feature}")
        }
    };
    Processor {
        tuning: attributes.map(|attributes| &attributes.tuning),
        float_use: attributes.map_or_else(Default::default, |it| it.float_use),
        name: names.into_iter().flatten().find(|name| !name.is_empty()),
        features: features.map(signed).collect::<Vec<_>>().join(","),
    }
}
