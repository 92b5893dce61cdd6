//! A column for each pass, which shows the function after it and marks what it changed.

use std::fmt::Write;

use rcc_codegen::inspect::{Line, Step};
use similar::{Algorithm, ChangeTag};

use super::escape;

pub fn render(steps: &[Step]) -> String {
    let earlier = [None].into_iter().chain(steps.iter().map(Some));
    // Selection changes the language, so a comparison would mark all of its lines.
    let comparable = |earlier: &&Step, step: &Step| earlier.graph.is_some() == step.graph.is_some();
    earlier
        .zip(steps)
        .map(|(earlier, step)| column(earlier.filter(|earlier| comparable(earlier, step)), step))
        .collect()
}

/// The text by which lines are compared. Before selection it leaves out the values, since each pass
/// numbers them anew.
fn comparison_key(line: &Line, is_machine_ir: bool) -> String {
    let mut text = line.text.clone();
    if !is_machine_ir {
        for (range, _) in line.values.iter().rev() {
            text.replace_range(range.clone(), "v");
        }
    }
    text
}

fn column(earlier: Option<&Step>, step: &Step) -> String {
    let old = earlier.unwrap_or(step);
    let [before, after] = [old, step].map(|it| {
        it.lines
            .iter()
            .map(|line| comparison_key(line, it.graph.is_some()))
            .collect::<Vec<_>>()
    });
    let operations = similar::capture_diff_slices(Algorithm::Patience, &before, &after);
    let mut lines = String::new();
    let mut added = 0;
    let mut removed = 0;
    for change in operations
        .iter()
        .flat_map(|operation| operation.iter_changes(&before, &after))
    {
        let line = change.new_index().map_or_else(
            || &old.lines[change.old_index().unwrap_or_default()],
            |it| &step.lines[it],
        );
        let tag = match change.tag() {
            ChangeTag::Equal => "div",
            ChangeTag::Insert => "ins",
            ChangeTag::Delete => "del",
        };
        added += usize::from(tag == "ins");
        removed += usize::from(tag == "del");
        let _ = write!(lines, "<{tag}>{}</{tag}>", markup(line));
    }
    let (open, count) = match (earlier, added + removed) {
        (None, _) => (" open", String::new()),
        (_, 0) => ("", "no change".to_owned()),
        _ => (" open", format!("+{added} &minus;{removed}")),
    };
    format!(
        "<details class=\"pass\"{open}><summary>{} <span class=\"count\">{count}</span></summary>\
         <div class=\"lines\">{lines}</div></details>\n",
        step.pass
    )
}

fn markup(line: &Line) -> String {
    let mut html = match &line.source {
        Some((file, number)) => {
            let place = escape(&format!("{file}:{number}"));
            format!(
                "<span class=\"source\" data-key=\"line {place}\" title=\"{place}\">{number}</span>"
            )
        }
        None => "<span class=\"source\"></span>".to_owned(),
    };
    let heading = line
        .text
        .strip_prefix("  bb.")
        .and_then(|rest| rest.split([' ', ':']).next());
    if let Some(block) = heading {
        return format!(
            "{html}<span data-key=\"block {block}\">{}</span>",
            escape(&line.text)
        );
    }
    let mut done = 0;
    for (range, name) in &line.values {
        let before = escape(&line.text[done..range.start]);
        let value = escape(&line.text[range.clone()]);
        let _ = write!(
            html,
            "{before}<span data-key=\"value {name}\">{value}</span>"
        );
        done = range.end;
    }
    html + &escape(&line.text[done..])
}
