//! Static libraries: `.a` and `.rlib`.

use std::io::Cursor;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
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

pub fn holds_bitcode(bytes: &[u8]) -> bool {
    members(bytes).is_ok_and(|members| members.iter().any(|(_, contents)| rcc_reader::is_bitcode(contents)))
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Vec<Member>, String> {
    if bytes.starts_with(THIN_MAGIC) {
        return Err(format!("'{name}' is a thin archive; give rcc its members instead"));
    }
    let members = members(bytes).map_err(|error| format!("the archive '{name}' is damaged: {error}"))?;
    let copy =
        |(name, bytes): (_, &[u8])| Member { name: String::from_utf8_lossy(name).into_owned(), bytes: bytes.into() };
    Ok(members.into_iter().map(copy).collect())
}

/// The name and the contents of each member.
fn members(bytes: &[u8]) -> object::Result<Vec<(&[u8], &[u8])>> {
    let members = ArchiveFile::parse(bytes)?.members();
    members.map(|member| member.and_then(|member| Ok((name_of(&member), member.data(bytes)?)))).collect()
}

/// `ar P` leaves a short path in the header, where the usual reading would end the name at its first slash.
fn name_of<'a>(member: &ArchiveMember<'a>) -> &'a [u8] {
    let in_header = member.header().and_then(|header| header.name.trim_ascii_end().strip_suffix(b"/"));
    in_header.filter(|name| name.starts_with(member.name())).unwrap_or(member.name())
}

/// An archive with a symbol index, and with no times, owners or permissions that could differ between runs.
pub fn write(members: &[Member]) -> Result<Vec<u8>, String> {
    let members: Vec<_> = members
        .iter()
        .map(|member| NewArchiveMember::new(&member.bytes[..], &DEFAULT_OBJECT_READER, member.name.clone()))
        .collect();
    let mut archive = Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None)
        .map_err(|error| format!("cannot make the archive: {error}"))?;
    Ok(archive.into_inner())
}
