//! Rewrites llc's many spellings of an option into the one that clap expects.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::response;

/// The switches of llc that are mere hints, that only permit something, or that ask for what
/// happens anyway.
const IGNORED_SWITCHES: &str = "addrsig asm-verbose disable-verify dwarf-directory enable-misched enable-no-infs-fp-math \
    enable-no-nans-fp-math enable-no-signed-zeros-fp-math enable-no-trapping-fp-math enable-tbaa enable-unsafe-fp-math \
    fast-isel global-isel no-integrated-as opaque-pointers preserve-as-comments unique-section-names";
/// The options that are ignored for the same reasons, but only with these values.
const IGNORED_OPTIONS: [(&str, &str); 7] = [
    ("debugger-tune", "gdb lldb"),
    ("denormal-fp-math", "ieee"),
    ("exception-model", "default dwarf"),
    ("float-abi", "default hard"),
    ("fp-contract", "on fast"),
    ("regalloc", "default greedy basic fast pbqp"),
    ("thread-model", "posix single"),
];
/// The switches of llc that would change the code. rcc accepts them only if they are turned off.
const UNSUPPORTED_SWITCHES: &str = "basic-block-address-map disable-tail-calls split-machine-functions tailcallopt \
    trap-unreachable use-ctors";
const UNSUPPORTED_OPTIONS: &str = "basic-block-sections load stack-alignment target-abi";

pub fn is_listed(list: &str, word: impl AsRef<OsStr>) -> bool {
    let word = word.as_ref().as_encoded_bytes();
    // Most words are in no list, which one search shows.
    memchr::memmem::find(list.as_bytes(), word).is_some()
        && list.split(' ').any(|listed| listed.as_bytes() == word)
}

/// `takes_value` tells whether an option takes a value, given its name without dashes, or None if
/// it is unknown. The result has each option as one word, and then the operands.
pub fn normalize(
    words: impl Iterator<Item = OsString>,
    takes_value: impl Fn(&str) -> Option<bool>,
) -> Result<Vec<OsString>, String> {
    let mut words = response::expand(words)?.into_iter();
    let mut options = Vec::<OsString>::new();
    let mut operands = vec!["--".into()];
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(words.by_ref());
            break;
        }
        let Some((name, value)) = split(&word) else {
            operands.push(word);
            continue;
        };
        let mut option = OsString::from(format!(
            "{}{name}",
            if name.len() == 1 { "-" } else { "--" }
        ));
        let mut required_value = || {
            value
                .map(OsStr::to_owned)
                .or_else(|| words.next())
                .ok_or_else(|| format!("option '-{name}' needs a value"))
        };
        match takes_value(&name) {
            Some(true) => {
                option.extend(["=".into(), required_value()?]);
                options.push(option);
            }
            Some(false) if is_on(&name, value)? => options.push(option),
            Some(false) => {
                options.retain(|earlier| *earlier != option);
                // A switch that may be on by default has an opposite.
                let opposite = format!("no-{name}");
                options.extend(takes_value(&opposite).map(|_| format!("--{opposite}").into()));
            }
            // `-lm` and `-Ldir` stay as they are, in a tool that knows them.
            None if name.starts_with(['l', 'L']) && takes_value(&name[..1]).is_some() => {
                options.push(word)
            }
            None => tolerate(&word, &name, value, required_value)?,
        }
    }
    options.append(&mut operands);
    Ok(options)
}

/// Accepts an option that rcc lacks, if that makes no difference.
fn tolerate(
    word: &OsStr,
    name: &str,
    attached: Option<&OsStr>,
    required_value: impl FnOnce() -> Result<OsString, String>,
) -> Result<(), String> {
    let refusal = |option: &str| Err(format!("option '-{option}' is not supported"));
    if let Some((_, values)) = IGNORED_OPTIONS.iter().find(|(known, _)| *known == name) {
        let value = required_value()?;
        if is_listed(values, &value) {
            Ok(())
        } else {
            refusal(&format!("{name}={}", value.display()))
        }
    } else if is_listed(IGNORED_SWITCHES, name) {
        is_on(name, attached).map(drop)
    } else if is_listed(UNSUPPORTED_SWITCHES, name) {
        if is_on(name, attached)? {
            refusal(name)
        } else {
            Ok(())
        }
    } else if is_listed(UNSUPPORTED_OPTIONS, name) {
        refusal(name)
    } else {
        Err(format!(
            "unknown option '{}'; try 'rcc --help'",
            word.display()
        ))
    }
}

/// The name and the attached value of an option. None for an operand.
fn split(word: &OsStr) -> Option<(String, Option<&OsStr>)> {
    let body = word
        .as_bytes()
        .strip_prefix(b"-")
        .filter(|body| !body.is_empty())?;
    let body = body.strip_prefix(b"-").unwrap_or(body);
    let (name, value) = match (body, memchr::memchr(b'=', body)) {
        ([b'O' | b'j', b'0'..=b'9', ..], _) => (&body[..1], Some(&body[1..])),
        ([b'I', next, ..], _) if *next != b'=' => (&body[..1], Some(&body[1..])),
        (_, Some(equals)) => (&body[..equals], Some(&body[equals + 1..])),
        (_, None) => (body, None),
    };
    Some((
        String::from_utf8_lossy(name).into_owned(),
        value.map(OsStr::from_bytes),
    ))
}

fn is_on(name: &str, value: Option<&OsStr>) -> Result<bool, String> {
    match value.map(OsStr::as_bytes) {
        None | Some(b"" | b"1" | b"true" | b"True" | b"TRUE") => Ok(true),
        Some(b"0" | b"false" | b"False" | b"FALSE") => Ok(false),
        Some(other) => Err(format!(
            "option '-{name}' is true or false, not '{}'",
            other.escape_ascii()
        )),
    }
}
