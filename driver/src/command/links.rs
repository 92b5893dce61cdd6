//! Links to rcc, which then acts as the program that the link's name says.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::files;
use super::report::Outcome;
use crate::targets;

/// Each of these names also gets a link for each target, with the target's triple in front.
const PER_TARGET: [&str; 3] = ["as", "rcc-clang", "rcc-clang++"];

pub fn install(folder: &Path) -> Outcome {
    let prefixes = [String::new()].into_iter().chain(
        targets::ALL
            .iter()
            .map(|target| targets::gnu_triple(target) + "-"),
    );
    let names = prefixes
        .flat_map(|prefix| PER_TARGET.map(|name| format!("{prefix}{name}")))
        .chain(["llc".into()]);
    let links: Vec<_> = names.map(|name| folder.join(name)).collect();
    let rcc = files::own_path()?;
    let is_ours =
        |link: &Path| fs::read_link(link).is_ok_and(|file| file == rcc || file.ends_with("rcc"));
    if let Some(other) = links
        .iter()
        .find(|link| link.symlink_metadata().is_ok() && !is_ours(link))
    {
        return Err(format!(
            "'{}' is not a link to rcc, so no link was made",
            other.display()
        )
        .into());
    }
    files::create_folder(folder)?;
    Ok(links.iter().try_for_each(|link| point_at(&rcc, link))?)
}

/// Makes `link` lead to rcc in one atomic step, so whoever uses it meanwhile finds the old link or
/// the new one.
pub fn point_at(rcc: &Path, link: &Path) -> Result<(), String> {
    if fs::read_link(link).is_ok_and(|file| file == rcc) {
        return Ok(());
    }
    let made =
        tempfile::Builder::new().make_in(link.parent().unwrap_or(link), |path| symlink(rcc, path));
    let placed = made.and_then(|made| made.persist(link).map_err(|refusal| refusal.error));
    placed.map_err(|error| format!("cannot create '{}': {error}", link.display()))
}
