//! The header of a machine IR file: the options that shaped its code, and the pass that comes next.

use clap::ValueEnum;
use rcc_codegen::{Definition, Options, PassId, RelocationModel};

use rcc_ir::CodeModel;

use crate::settings::Settings;
use crate::targets;

/// The value of `next` when no pass is left.
const EMISSION: &str = "emit";

pub fn header(settings: &Settings, options: &Options, target: &Definition) -> String {
    let switch = |is_on: bool| is_on.then_some("true");
    let relocation_model = match options.relocation_model {
        RelocationModel::Static => Some("static"),
        RelocationModel::Pic => Some("pic"),
        RelocationModel::Pie => None,
    };
    let features = settings.mattr.join(",");
    let policy = settings.frame_pointer.and_then(|it| it.to_possible_value());
    let tls_size = settings.tls_size.map(|bits| bits.to_string());
    let threshold = settings.large_data_threshold.map(|bytes| bytes.to_string());
    let entries = [
        ("march", Some(target.march_names[0])),
        ("mtriple", settings.mtriple.as_deref()),
        ("mcpu", settings.mcpu.as_deref()),
        (
            "mattr",
            Some(&*features).filter(|features| !features.is_empty()),
        ),
        ("O", Some(if options.optimize { "2" } else { "0" })),
        ("relocation-model", relocation_model),
        (
            "frame-pointer",
            policy.as_ref().map(|policy| policy.get_name()),
        ),
        ("function-sections", switch(options.function_sections)),
        ("data-sections", switch(options.data_sections)),
        ("tls-size", tls_size.as_deref()),
        ("code-model", settings.code_model.map(CodeModel::name)),
        ("large-data-threshold", threshold.as_deref()),
        ("emulated-tls", switch(settings.emulated_tls)),
        ("no-emulated-tls", switch(settings.no_emulated_tls)),
        ("enable-tlsdesc", switch(settings.enable_tlsdesc)),
        (
            "nozero-initialized-in-bss",
            switch(settings.nozero_initialized_in_bss),
        ),
        ("stack-size-section", switch(settings.stack_size_section)),
        ("stackrealign", switch(settings.stackrealign)),
        (
            "next",
            settings.plan.resumption().map(|id| {
                if id == PassId::END {
                    EMISSION
                } else {
                    id.name()
                }
            }),
        ),
    ];
    entries
        .iter()
        .filter_map(|&(key, value)| Some(format!("{key}: {}\n", value?.replace('\n', " "))))
        .collect()
}

/// Applies one line of the header, unless the command line has given that setting already.
pub(super) fn apply(line: &str, settings: &mut Settings) -> Result<(), String> {
    let (key, value) = line
        .split_once(':')
        .map(|(key, value)| (key, value.trim()))
        .ok_or("expected 'key: value'")?;
    let refusal = || format!("'{value}' is no value for '{key}'");
    match key {
        "march" => settings.march = Some(agreed_architecture(value, settings)?),
        "mtriple" => fill(&mut settings.mtriple, value.to_owned()),
        "mcpu" => fill(&mut settings.mcpu, value.to_owned()),
        "mattr" => settings.mattr.insert(0, value.to_owned()),
        "O" => fill(
            &mut settings.level,
            value
                .parse()
                .ok()
                .filter(|&level| level <= 3)
                .ok_or_else(refusal)?,
        ),
        "relocation-model" => fill(
            &mut settings.relocation_model,
            choice(value).ok_or_else(refusal)?,
        ),
        "frame-pointer" => fill(
            &mut settings.frame_pointer,
            choice(value).ok_or_else(refusal)?,
        ),
        _ if let Some(switch) = switch_named(key, settings) => {
            *switch |= value.parse::<bool>().map_err(|_| refusal())?
        }
        "code-model" => fill(
            &mut settings.code_model,
            CodeModel::named(value.as_bytes()).ok_or_else(refusal)?,
        ),
        "large-data-threshold" => fill(
            &mut settings.large_data_threshold,
            value.parse().map_err(|_| refusal())?,
        ),
        "tls-size" => fill(
            &mut settings.tls_size,
            value.parse().map_err(|_| refusal())?,
        ),
        "next" if value == EMISSION => fill(&mut settings.plan.start, PassId::END),
        "next" => fill(&mut settings.plan.start, PassId::named(value)?),
        _ => {
            return Err(format!(
                "unknown key '{key}'; a function starts with a line '---'"
            ));
        }
    }
    Ok(())
}

fn switch_named<'a>(key: &str, settings: &'a mut Settings) -> Option<&'a mut bool> {
    Some(match key {
        "function-sections" => &mut settings.function_sections,
        "data-sections" => &mut settings.data_sections,
        "emulated-tls" => &mut settings.emulated_tls,
        "no-emulated-tls" => &mut settings.no_emulated_tls,
        "enable-tlsdesc" => &mut settings.enable_tlsdesc,
        "nozero-initialized-in-bss" => &mut settings.nozero_initialized_in_bss,
        "stack-size-section" => &mut settings.stack_size_section,
        "stackrealign" => &mut settings.stackrealign,
        _ => return None,
    })
}

fn fill<T>(setting: &mut Option<T>, value: T) {
    setting.get_or_insert(value);
}

fn choice<T: ValueEnum>(name: &str) -> Option<T> {
    T::from_str(name, false).ok()
}

fn agreed_architecture(name: &str, settings: &Settings) -> Result<String, String> {
    let own = targets::by_name(name)?;
    let is_stated = settings.march.is_some() || settings.mtriple.is_some();
    match is_stated
        .then(|| targets::choose(settings, None))
        .transpose()?
    {
        Some(other) if other.name != own.name => Err(format!(
            "this code is for {}, not for {}",
            own.name, other.name
        )),
        _ => Ok(own.march_names[0].to_owned()),
    }
}
