//! The back end's warnings and errors, as clang would give them.
//!
//! The IR locates a call or a line of inline assembly only by a number that means nothing outside
//! clang, and it holds none of the pragmas that turn warnings off. So if rcc finds anything to say
//! about those, clang compiles the source once more and says it. Only the size of a frame is rcc's
//! own, and is reported here.

use std::fs;
use std::path::Path;

use super::job::Job;
use crate::remarks::{FrameUsage, Remark, SourcePosition};

const FRAME_GROUP: &str = "frame-larger-than";
/// How clang's last line ends.
const SUMMARY_END: &str = " generated.\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

pub fn is_about_frame(remark: &Remark) -> bool {
    remark.group == Some(FRAME_GROUP)
}

/// The severity that the job's `-W` options give a frame that is too large. None if they turn the
/// warning off.
pub fn frame_severity(job: &Job) -> Option<Severity> {
    let mut is_on = true;
    let mut are_all_errors = false;
    let mut is_error = None;
    for option in job.options() {
        let value = option
            .value
            .to_str()
            .unwrap_or_default()
            .trim_end_matches('=');
        match (option.name.strip_prefix("-W"), value) {
            (Some("error"), "") => are_all_errors = true,
            (Some("no-error"), "") => are_all_errors = false,
            (Some("error"), FRAME_GROUP) => {
                is_on = true;
                is_error = Some(true);
            }
            (Some("no-error"), FRAME_GROUP) => is_error = Some(false),
            (Some(FRAME_GROUP), "") => is_on = true,
            (Some("no-everything" | "no-frame-larger-than"), "") => {
                is_on = false;
                is_error = None;
            }
            _ => {}
        }
    }
    let severity = if is_error.unwrap_or(are_all_errors) {
        Severity::Error
    } else {
        Severity::Warning
    };
    (is_on && job.value("-w").is_none()).then_some(severity)
}

/// Adds the remarks to what the front end has printed, and updates its count of warnings.
pub fn append(printed: &[u8], job: &Job, remarks: &[Remark], severity: Severity) -> String {
    let printed = String::from_utf8_lossy(printed);
    let (mut text, mut warnings) = split_summary(&printed);
    for remark in remarks.iter() {
        text += &render(job, remark, severity);
    }
    let errors = if severity == Severity::Error {
        remarks.len()
    } else {
        0
    };
    warnings += remarks.len() - errors;
    if job.value("-fno-caret-diagnostics").is_none() {
        let counts = [(warnings, "warning"), (errors, "error")]
            .into_iter()
            .filter(|&(count, _)| count > 0);
        let counts = counts
            .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        text += &(counts.collect::<Vec<_>>().join(" and ") + SUMMARY_END);
    }
    text
}

/// Splits off a last line such as `2 warnings generated.`, and returns the other lines and that
/// count.
fn split_summary(printed: &str) -> (String, usize) {
    let split = printed.strip_suffix(SUMMARY_END).and_then(|text| {
        let (start, _noun) = text.rsplit_once(' ')?;
        let messages = start.trim_end_matches(|character: char| character.is_ascii_digit());
        Some((messages.to_owned(), start[messages.len()..].parse().ok()?))
    });
    split.unwrap_or((printed.to_owned(), 0))
}

fn render(job: &Job, remark: &Remark, severity: Severity) -> String {
    let has_colours = job.value("-fcolor-diagnostics").is_some();
    let paint = |style: &str, text: &str| {
        if has_colours {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text.into()
        }
    };
    let (label, groups) = match severity {
        Severity::Warning => (paint("0;1;35", "warning: "), format!("-W{FRAME_GROUP}")),
        Severity::Error => (
            paint("0;1;31", "error: "),
            format!("-Werror,-W{FRAME_GROUP}"),
        ),
    };
    let message = paint("1", &format!("{} [{groups}]", remark.message));
    let Some(source) = &remark.source else {
        return format!("{label}{message}\n");
    };

    let line = fs::read(&source.file).ok().and_then(|text| {
        Some(
            String::from_utf8_lossy(&text)
                .lines()
                .nth(source.line.checked_sub(1)? as usize)?
                .to_owned(),
        )
    });
    let line = line.and_then(|line| Some((offset_of_name(&line, &remark.message)?, line)));
    let column = line.as_ref().map_or(0, |&(offset, _)| offset as u32 + 1);
    let place = SourcePosition {
        column,
        ..source.clone()
    };
    let mut text = format!("{}{label}{message}\n", paint("1", &format!("{place}: ")));
    if let Some((offset, line)) = line.filter(|_| job.value("-fno-caret-diagnostics").is_none()) {
        let indent = line[..offset].replace(|character| character != '\t', " ");
        text += &format!(
            "{:5} | {line}\n      | {}\n",
            source.line,
            paint("0;1;32", &format!("{indent}^"))
        );
    }
    text
}

/// Finds a function's name in its line, since debug information has no column for it. The message
/// ends in `'ns::name(int)'`.
fn offset_of_name(line: &str, message: &str) -> Option<usize> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let signature = message
        .split_once(" in '")?
        .1
        .replace("(anonymous namespace)", "");
    let name = signature
        .split(['(', '<', '\''])
        .next()?
        .rsplit([':', ' '])
        .next()
        .filter(|name| !name.is_empty())?;
    let mut offsets = line.match_indices(name).map(|(offset, _)| offset);
    offsets.find(|&at| {
        !line[..at].ends_with(is_in_name) && !line[at + name.len()..].starts_with(is_in_name)
    })
}

/// The contents of the file that `-fstack-usage` asks for.
pub fn stack_usage(frames: &[FrameUsage], source: &Path) -> String {
    let line = |FrameUsage {
                    name,
                    source: position,
                    bytes,
                    is_dynamic,
                }: &FrameUsage| {
        let place = position
            .as_ref()
            .map_or_else(|| source.display().to_string(), ToString::to_string);
        format!(
            "{place}:{name}\t{bytes}\t{}\n",
            if *is_dynamic { "dynamic" } else { "static" }
        )
    };
    frames.iter().map(line).collect()
}
