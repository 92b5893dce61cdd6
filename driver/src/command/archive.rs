//! Reads and writes static libraries: `.a` and `.rlib`.

use std::io::{self, Cursor, Seek, Write};

use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use object::read::archive::{ArchiveFile, ArchiveMember};

const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

pub struct Member {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(THIN_MAGIC)
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Vec<Member>, String> {
    Ok(members(name, bytes)?
        .into_iter()
        .map(|(name, bytes)| Member {
            name,
            bytes: bytes.into(),
        })
        .collect())
}

/// The name and the contents of each member of the archive `name`.
pub fn members<'a>(name: &str, bytes: &'a [u8]) -> Result<Vec<(String, &'a [u8])>, String> {
    if bytes.starts_with(THIN_MAGIC) {
        return Err(format!(
            "'{name}' is a thin archive; give rcc its members instead"
        ));
    }
    let open = |member: object::Result<ArchiveMember<'a>>| {
        let member = member?;
        Ok((
            String::from_utf8_lossy(name_of(&member)).into_owned(),
            member.data(bytes)?,
        ))
    };
    let members =
        ArchiveFile::parse(bytes).and_then(|archive| archive.members().map(open).collect());
    members.map_err(|error| format!("the archive '{name}' is damaged: {error}"))
}

/// The name of a member. `ar P` leaves a short path in the header, which the usual reading would
/// cut off at its first slash.
fn name_of<'a>(member: &ArchiveMember<'a>) -> &'a [u8] {
    let in_header = member
        .header()
        .and_then(|header| header.name.trim_ascii_end().strip_suffix(b"/"));
    in_header
        .filter(|name| name.starts_with(member.name()))
        .unwrap_or(member.name())
}

/// Makes an archive with a symbol index, and with no times, owners or permissions that could differ
/// between runs.
pub fn write(members: &[Member]) -> Result<Vec<u8>, String> {
    let mut archive = Cursor::new(Vec::new());
    write_to(
        &mut archive,
        members.iter().map(|member| (&*member.name, &*member.bytes)),
    )
    .map_err(|error| format!("cannot make the archive: {error}"))?;
    Ok(archive.into_inner())
}

/// Like `write`, but streams the archive to `out`. Each member is a name and its contents.
pub fn write_to<'a>(
    out: &mut (impl Write + Seek),
    members: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> io::Result<()> {
    let members = members
        .map(|(name, bytes)| NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, name.into()));
    write_archive_to_stream(
        out,
        &members.collect::<Vec<_>>(),
        ArchiveKind::Gnu,
        false,
        None,
    )?;
    out.flush()
}
