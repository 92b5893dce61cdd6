//! `rcc explain`: one function after each pass, as a web page that needs no other file.

mod chart;
mod columns;
mod graph;

use std::path::PathBuf;

use clap::Args;
use rcc_codegen::inspect::History;
use rcc_codegen::{PassId, Plan};

use super::report::Outcome;
use super::{files, llc};
use crate::compile::Job;
use crate::settings::Settings;
use crate::threads::Threads;

#[derive(Args)]
pub struct Arguments {
    /// A module, as text or bitcode, or machine IR; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The function, as the module names it
    #[arg(long, value_name = "NAME")]
    function: String,
    /// The page [default: standard output]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(
    Arguments {
        input,
        function,
        output,
        mut settings,
    }: Arguments,
) -> Outcome {
    let shown_functions = vec![function.clone()];
    settings.plan = Plan {
        stop: Some(PassId::END),
        shown_functions,
        records_history: true,
        ..Plan::default()
    };
    let input = files::read(files::unless_dash(&input))?;
    let (_, log) = llc::compile_alone(Job::new(&settings, &Threads::new(None)), &input)?;
    let page = page(&function, &input.name, &log.history);
    Ok(files::write(
        output.as_deref().and_then(files::unless_dash),
        page.as_bytes(),
    )?)
}

/// Escapes text for HTML, including the values of attributes.
fn escape(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    text.replace('"', "&quot;")
        .replace('\'', "&#39;")
        .replace('\0', "?")
}

fn page(function: &str, file: &str, history: &History) -> String {
    let no_chart = || "<p>The allocator of <code>-O0</code> has no intervals.</p>".to_owned();
    format!(
        include_str!("page.html"),
        function = escape(function),
        file = escape(file),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        columns = columns::render(&history.steps),
        graphs = graph::render(&history.steps),
        chart = history
            .register_map
            .as_ref()
            .map_or_else(no_chart, chart::render),
    )
}
