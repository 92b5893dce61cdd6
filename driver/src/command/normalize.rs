//! Rewrites llc's many spellings of an option into the one that clap expects.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Stops response files that include each other.
const MAX_RESPONSE_FILES: usize = 256;

/// Switches of llc that would change the code, and that rcc can only leave off.
const UNSUPPORTED_SWITCHES: &[&str] =
    &["emulated-tls", "no-integrated-as", "stats", "tailcallopt", "trap-unreachable", "use-ctors"];
const UNSUPPORTED_OPTIONS: &[&str] = &["dwarf-version", "split-dwarf-file", "split-dwarf-output"];

/// `takes_value` knows the options by their names without dashes. The result has each option as one word, and then
/// the operands.
pub fn normalize(
    words: impl Iterator<Item = OsString>,
    takes_value: impl Fn(&str) -> Option<bool>,
) -> Result<Vec<OsString>, String> {
    let mut words = expand_response_files(words)?.into_iter();
    let (mut options, mut operands) = (Vec::<OsString>::new(), vec!["--".into()]);
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(words.by_ref());
            break;
        }
        let Some((name, value)) = split(&word) else {
            operands.push(word);
            continue;
        };
        let mut option = OsString::from(format!("{}{name}", if name.len() == 1 { "-" } else { "--" }));
        let is_unsupported_switch = UNSUPPORTED_SWITCHES.contains(&&*name);
        match takes_value(&name) {
            Some(true) => {
                let value = value.map(OsStr::to_owned).or_else(|| words.next());
                option.push("=");
                option.push(value.ok_or_else(|| format!("option '-{name}' needs a value"))?);
                options.push(option);
            }
            Some(false) if is_on(&name, value)? => options.push(option),
            Some(false) => options.retain(|earlier| *earlier != option),
            None if is_unsupported_switch && !is_on(&name, value)? => {}
            None if is_unsupported_switch || UNSUPPORTED_OPTIONS.contains(&&*name) => {
                return Err(format!("option '-{name}' is not supported"));
            }
            None => return Err(format!("unknown option '{}'; try 'rcc --help'", word.display())),
        }
    }
    options.append(&mut operands);
    Ok(options)
}

/// The name and the attached value of an option; nothing for an operand.
fn split(word: &OsStr) -> Option<(String, Option<&OsStr>)> {
    let body = word.as_bytes().strip_prefix(b"-").filter(|body| !body.is_empty())?;
    let body = body.strip_prefix(b"-").unwrap_or(body);
    let (name, value) = match (body, memchr::memchr(b'=', body)) {
        ([b'O' | b'j', b'0'..=b'9', ..], _) => (&body[..1], Some(&body[1..])),
        (_, Some(equals)) => (&body[..equals], Some(&body[equals + 1..])),
        (_, None) => (body, None),
    };
    Some((String::from_utf8_lossy(name).into_owned(), value.map(OsStr::from_bytes)))
}

fn is_on(name: &str, value: Option<&OsStr>) -> Result<bool, String> {
    match value.map(OsStr::as_bytes) {
        None | Some(b"" | b"1" | b"true" | b"True" | b"TRUE") => Ok(true),
        Some(b"0" | b"false" | b"False" | b"FALSE") => Ok(false),
        Some(other) => Err(format!("option '-{name}' is true or false, not '{}'", other.escape_ascii())),
    }
}

pub fn expand_response_files(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, String> {
    let mut pending: Vec<OsString> = words.collect();
    pending.reverse();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let Some(path) = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        if files > MAX_RESPONSE_FILES {
            return Err(format!("too many response files at '{}'", path.display()));
        }
        let mut text = std::fs::read(path).map_err(|error| format!("cannot read '{}': {error}", path.display()))?;
        text.retain(|&byte| byte != b'\r');
        let words = shlex::bytes::split(&text).ok_or_else(|| format!("'{}' has an unclosed quote", path.display()))?;
        pending.extend(words.into_iter().rev().map(OsString::from_vec));
    }
    Ok(expanded)
}
