//! Static libraries: `.a` and `.rlib`.

use std::io::{self, Cursor, Read};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};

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
    read_up_to(bytes, 4).is_ok_and(|members| members.iter().any(|member| rcc_reader::is_bitcode(&member.bytes)))
}

pub fn read(name: &str, bytes: &[u8]) -> Result<Vec<Member>, String> {
    if bytes.starts_with(THIN_MAGIC) {
        return Err(format!("'{name}' is a thin archive; give rcc its members instead"));
    }
    read_up_to(bytes, u64::MAX).map_err(|error| format!("the archive '{name}' is damaged: {error}"))
}

/// The first `limit` bytes of each member.
fn read_up_to(bytes: &[u8], limit: u64) -> io::Result<Vec<Member>> {
    let (mut archive, mut members) = (ar::Archive::new(bytes), Vec::new());
    while let Some(entry) = archive.next_entry() {
        let entry = entry?;
        let (name, size) = (String::from_utf8_lossy(entry.header().identifier()).into_owned(), entry.header().size());
        let mut bytes = Vec::new();
        if (entry.take(limit).read_to_end(&mut bytes)? as u64) < size.min(limit) {
            return Err(io::Error::other(format!("'{name}' is cut short")));
        }
        members.push(Member { name, bytes });
    }
    Ok(members)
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
