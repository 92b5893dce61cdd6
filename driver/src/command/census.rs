//! `rcc report`: lists which objects of a build rcc made, as their `.comment` sections tell.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection};

use super::report::Outcome;
use super::{archive, files};

/// The start of the string that rcc leaves in `.comment`.
const SIGNATURE_START: &str = "rcc ";
/// The end of that string, if rcc only assembled the object.
pub const ASSEMBLER_MARK: &str = "(assembler)";
const MAGIC_LENGTH: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Compiled,
    Assembled,
    /// Another compiler made it, or it is still bitcode.
    Other,
    /// A program or a shared library, which has the comments of all its objects.
    Linked,
}

struct Finding {
    verdict: Verdict,
    name: String,
    detail: String,
}

pub fn run(paths: &[PathBuf]) -> Outcome {
    let mut findings = Vec::new();
    for path in paths {
        if path.is_dir() {
            files_below(path)?
                .iter()
                .try_for_each(|file| examine_file(file, &mut findings))?;
        } else if path.exists() && !may_hold_code(path) {
            return Err(format!(
                "'{}' is not an object, an archive or a program",
                path.display()
            )
            .into());
        } else {
            examine_file(path, &mut findings)?;
        }
    }
    Ok(files::write(None, render(&findings).as_bytes())?)
}

fn render(findings: &[Finding]) -> String {
    let mut text = String::new();
    for Finding {
        verdict,
        name,
        detail,
    } in findings
    {
        let label = match verdict {
            Verdict::Compiled => "rcc",
            Verdict::Assembled => "rcc as",
            Verdict::Other => "not rcc",
            Verdict::Linked => "linked",
        };
        let detail = if detail.is_empty() {
            String::new()
        } else {
            format!("  ({detail})")
        };
        writeln!(text, "{label:9}{name}{detail}").expect("a string takes any text");
    }
    let [compiled, assembled, others] = [Verdict::Compiled, Verdict::Assembled, Verdict::Other]
        .map(|verdict| {
            findings
                .iter()
                .filter(|finding| finding.verdict == verdict)
                .count()
        });
    text + &format!(
        "Objects: {compiled} compiled by rcc, {assembled} assembled by rcc, {others} not made by rcc\n"
    )
}

/// The files that may hold code, sorted. Links are not followed, and caches are left out.
fn files_below(root: &Path) -> Result<Vec<PathBuf>, String> {
    let is_cache = |folder: &Path| {
        folder.ends_with("rcc-cache")
            || (folder.ends_with("incremental") && folder.with_file_name("deps").is_dir())
    };
    let mut found = Vec::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let cannot_list = |error| format!("cannot list '{}': {error}", folder.display());
        for entry in fs::read_dir(&folder).map_err(cannot_list)? {
            let entry = entry.map_err(cannot_list)?;
            let kind = entry.file_type().map_err(cannot_list)?;
            let path = entry.path();
            if kind.is_dir() && !is_cache(&path) {
                folders.push(path);
            } else if kind.is_file() && !is_companion(&path) && may_hold_code(&path) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Whether a file holds only debug information or Rust's metadata, which come in ELF files too.
fn is_companion(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["dwo", "dwp", "rmeta", "rmeta-link"]
            .iter()
            .any(|it| extension == *it)
    })
}

fn may_hold_code(path: &Path) -> bool {
    let mut start = Vec::new();
    // A file that cannot be read is judged by its name alone.
    drop(File::open(path).and_then(|file| file.take(MAGIC_LENGTH).read_to_end(&mut start)));
    start.starts_with(b"\x7fELF")
        || archive::is_archive(&start)
        || rcc_reader::is_bitcode(&start)
        || path
            .extension()
            .is_some_and(|extension| extension == "o" || extension == "obj")
}

fn examine_file(path: &Path, findings: &mut Vec<Finding>) -> Result<(), String> {
    let file = files::read(Some(path))?;
    if !archive::is_archive(&file) {
        findings.push(examine(file.name.clone(), &file));
        return Ok(());
    }
    let damaged = |error| format!("the archive '{}' is damaged: {error}", file.name);
    for member in ArchiveFile::parse(&*file).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let name = String::from_utf8_lossy(member.name());
        let title = format!("{}({name})", file.name);
        if member.is_thin() {
            findings.push(examine(
                title,
                &files::read(Some(&path.with_file_name("").join(&*name)))?,
            ));
        } else if !is_companion(Path::new(&*name)) {
            findings.push(examine(title, member.data(&*file).map_err(damaged)?));
        }
    }
    Ok(())
}

fn examine(name: String, bytes: &[u8]) -> Finding {
    let Ok(object) = object::File::parse(bytes) else {
        let detail = if rcc_reader::is_bitcode(bytes) {
            "LLVM bitcode"
        } else {
            "not an ELF object"
        };
        return Finding {
            verdict: Verdict::Other,
            name,
            detail: detail.into(),
        };
    };
    let comment = object
        .section_by_name(".comment")
        .and_then(|section| section.data().ok())
        .unwrap_or_default();
    let comment = String::from_utf8_lossy(comment);
    let producers: Vec<_> = comment
        .split('\0')
        .filter(|producer| !producer.is_empty())
        .collect();
    let ours: Vec<_> = producers
        .iter()
        .filter(|producer| producer.starts_with(SIGNATURE_START))
        .collect();
    let (verdict, detail) = match (object.kind(), &ours[..]) {
        (ObjectKind::Relocatable, []) => (Verdict::Other, *producers.first().unwrap_or(&"")),
        (ObjectKind::Relocatable, _) if ours.iter().all(|it| it.ends_with(ASSEMBLER_MARK)) => {
            (Verdict::Assembled, "")
        }
        (ObjectKind::Relocatable, _) => (Verdict::Compiled, ""),
        (_, []) => (Verdict::Linked, "has no code from rcc"),
        _ => (Verdict::Linked, "has code from rcc"),
    };
    Finding {
        verdict,
        name,
        detail: detail.into(),
    }
}
