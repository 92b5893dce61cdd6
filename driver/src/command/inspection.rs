//! The options that look inside the back end, and the reports that they ask for.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use rcc_codegen::inspect::{self, Graph};
use rcc_codegen::trace::channel;
use rcc_codegen::{Definition, PassId, Plan};
use xxhash_rust::xxh3::xxh3_64;

use super::{files, report};
use crate::events::{Listener, Totals};
use crate::settings::Settings;
use crate::targets;

#[derive(Args, Default, PartialEq)]
#[group(skip)]
#[command(next_help_heading = "Looking inside")]
pub struct Inspection {
    /// Print the names of the passes
    #[arg(long)]
    list_passes: bool,
    /// Write machine IR as it is before this pass
    #[arg(long, value_name = "PASS", value_parser = PassId::named, conflicts_with_all = ["stop_after", "run_pass"])]
    stop_before: Option<PassId>,
    /// Write machine IR as it is after this pass
    #[arg(long, value_name = "PASS", value_parser = PassId::named, conflicts_with = "run_pass")]
    stop_after: Option<PassId>,
    /// Go on with machine IR at this pass [default: where it was stopped]
    #[arg(long, value_name = "PASS", value_parser = PassId::named, conflicts_with_all = ["start_after", "run_pass"])]
    start_before: Option<PassId>,
    /// Go on with machine IR after this pass
    #[arg(long, value_name = "PASS", value_parser = PassId::named, conflicts_with = "run_pass")]
    start_after: Option<PassId>,
    /// Run only these passes, and write machine IR
    #[arg(long, value_name = "PASS,...", value_parser = PassId::named, value_delimiter = ',')]
    run_pass: Vec<PassId>,
    /// Leave these passes out
    #[arg(long, value_name = "PASS,...", value_parser = optional_pass, value_delimiter = ',')]
    disable_pass: Vec<PassId>,

    /// Print each function before these passes
    #[arg(long, value_name = "PASS,...", value_parser = PassId::named, value_delimiter = ',')]
    print_before: Vec<PassId>,
    /// Print each function after these passes
    #[arg(long, value_name = "PASS,...", value_parser = PassId::named, value_delimiter = ',')]
    print_after: Vec<PassId>,
    /// Print each function before each pass
    #[arg(long)]
    print_before_all: bool,
    /// Print each function after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Print, trace and draw only these functions
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Let passes explain themselves: inline, isel, machine-sink, regalloc, liveintervals,
    /// register-coalescer, greedy
    #[arg(long, value_name = "NAME,...", value_parser = debug_channel, value_delimiter = ',')]
    debug_only: Vec<&'static str>,
    /// Print live intervals, and the definition that reaches each use
    #[arg(long)]
    print_live_intervals: bool,
    /// Print what each pass has changed
    #[arg(long)]
    stats: bool,
    /// List the patterns that were never chosen
    #[arg(long)]
    isel_coverage: bool,
    /// Print the legalization tables of the target and its features
    #[arg(long)]
    print_actions: bool,
    /// Write each function's control-flow graph to .NAME.dot
    #[arg(long)]
    dot_cfg: bool,
    /// What goes before the names of those files
    #[arg(long, value_name = "PREFIX")]
    mcfg_dot_filename_prefix: Option<OsString>,
}

fn optional_pass(name: &str) -> Result<PassId, String> {
    let names: Vec<_> = PassId::all()
        .filter(|id| id.may_be_disabled())
        .map(PassId::name)
        .collect();
    let found = PassId::named(name).ok().filter(|id| id.may_be_disabled());
    found.ok_or_else(|| format!("only these passes can be left out: {}", names.join(", ")))
}

fn debug_channel(name: &str) -> Result<&'static str, String> {
    let names: Vec<_> = channel::BY_NAME.iter().map(|(name, _)| *name).collect();
    let found = channel::BY_NAME.iter().find(|(known, _)| *known == name);
    found
        .map(|(_, channel)| *channel)
        .ok_or_else(|| format!("the names are: {}", names.join(", ")))
}

impl Inspection {
    pub fn plan(&self) -> Result<Plan, String> {
        let all_or = |is_all: bool, listed: &[PassId]| {
            if is_all {
                PassId::all().collect()
            } else {
                listed.to_vec()
            }
        };
        let plan = Plan {
            start: self.start_before.or(self.start_after.map(PassId::next)),
            stop: self.stop_before.or(self.stop_after.map(PassId::next)),
            chosen: self.run_pass.clone(),
            disabled: self.disable_pass.clone(),
            print_before: all_or(self.print_before_all, &self.print_before),
            print_after: all_or(self.print_after_all, &self.print_after),
            shown_functions: self.filter_print_funcs.clone(),
            draws_graphs: self.dot_cfg,
            records_history: false,
        };
        if plan
            .resumption()
            .is_some_and(|next| !next.follows_selection())
        {
            return Err(
                "there is machine IR only after isel; -print-after=legalize shows the IR before"
                    .into(),
            );
        }
        Ok(plan)
    }

    /// The output of an option that prints something in place of compiling.
    pub fn answer(
        &self,
        settings: &Settings,
        input: Option<&PathBuf>,
    ) -> Result<Option<String>, String> {
        if !self.print_actions {
            return Ok(self.list_passes.then(rcc_codegen::list_passes));
        }
        let module = input.map(|path| files::read(Some(path))).transpose()?;
        let target = targets::choose(
            settings,
            module
                .and_then(|module| rcc_reader::guess_triple(&module))
                .as_deref(),
        )?;
        let mut warnings = Vec::new();
        let configured = targets::configure_plainly(target, settings, &mut warnings);
        for warning in warnings.iter() {
            report::warn(warning);
        }
        Ok(Some(inspect::list_actions(configured?.actions())))
    }

    pub fn listen(&self) -> Option<Listener> {
        let switches = [
            (true, channel::DUMPS),
            (self.print_live_intervals, channel::INTERVALS),
            (self.stats, channel::STATISTICS),
            (self.isel_coverage, channel::PATTERNS),
        ];
        let channels = switches
            .into_iter()
            .filter_map(|(is_on, channel)| is_on.then_some(channel));
        (*self != Self::default())
            .then(|| Listener::start(channels.chain(self.debug_only.iter().copied())))
    }

    pub fn report(&self, totals: &Totals, settings: &Settings) -> Result<(), String> {
        if self.stats {
            report::print(&statistics(totals));
        }
        if self.isel_coverage {
            report::print(&coverage(totals, settings)?);
        }
        Ok(())
    }

    pub fn write_graphs(&self, graphs: &[Graph]) -> Result<(), String> {
        graphs.iter().try_for_each(|graph| {
            let mut path = self.mcfg_dot_filename_prefix.clone().unwrap_or_default();
            path.push(format!(".{}.dot", file_name_part(&graph.function)));
            report::print(&format!("Writing '{}'...\n", path.display()));
            files::write(Some(path.as_ref()), graph.to_dot().as_bytes())
        })
    }
}

/// A function's name as part of a file name. A name that does not fit is cut, and a hash keeps it
/// apart from others.
fn file_name_part(function: &str) -> String {
    const MAX_LENGTH: usize = 160;
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "_.$-".contains(character);
    let safe: String = function
        .chars()
        .map(|it| if is_safe(it) { it } else { '_' })
        .take(MAX_LENGTH)
        .collect();
    if safe == function {
        safe
    } else {
        format!("{safe}-{:016x}", xxh3_64(function.as_bytes()))
    }
}

fn statistics(totals: &Totals) -> String {
    let mut counts: Vec<_> = totals
        .counts
        .iter()
        .filter(|(_, count)| **count > 0)
        .collect();
    counts.sort_by_key(|((pass, _), _)| PassId::named(pass).ok());
    let rows: String = counts
        .iter()
        .map(|((pass, what), count)| format!("{count:8} {pass:<22} - {what}\n"))
        .collect();
    format!("Statistics, over all functions\n{rows}")
}

/// The report of `-isel-coverage` for each target that was used, or else for the one that the
/// options name.
fn coverage(totals: &Totals, settings: &Settings) -> Result<String, String> {
    let reports = targets::ALL
        .iter()
        .map(|target| coverage_of(target, totals));
    let text: String = reports
        .filter(|&(fired, _)| fired > 0)
        .map(|(_, text)| text)
        .collect();
    if !text.is_empty() {
        return Ok(text);
    }
    let (_, text) = coverage_of(targets::choose(settings, None)?, totals);
    Ok(text)
}

/// How many of a target's patterns have fired, and the report on it.
fn coverage_of(target: &Definition, totals: &Totals) -> (usize, String) {
    let patterns = target.patterns;
    let all: BTreeSet<_> = patterns
        .rules
        .iter()
        .map(|rule| (patterns.files[usize::from(rule.file)], rule.line))
        .collect();
    let origins = all.iter().map(|(file, line)| format!("{file}:{line}"));
    let missed: Vec<_> = origins
        .filter(|origin| !totals.patterns.contains(origin))
        .collect();
    let fired = all.len() - missed.len();
    let lines: String = missed
        .iter()
        .map(|origin| format!("{origin}: never fired\n"))
        .collect();
    let summary = format!(
        "{fired} of {} patterns for {} fired\n",
        all.len(),
        target.name
    );
    (fired, lines + &summary)
}
