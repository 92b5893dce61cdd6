//! The directives that compilers seldom write. A target may give their names another meaning.

use rcc_objwriter::Architecture;
use rustc_apfloat::ieee;

use crate::{Assembler, Cursor, Result};

/// `.fail` gives an error for a smaller number than this, and otherwise a warning.
const LEAST_WARNING_NUMBER: i64 = 500;

impl<'a> Assembler<'a> {
    /// Like [`Self::directive`].
    pub(crate) fn rare_directive(
        &mut self,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        let name = &name[1..];
        Some(match name {
            b"dcb.s" => self.repeated_float::<ieee::Single>(cursor),
            b"dcb.d" => self.repeated_float::<ieee::Double>(cursor),
            b"dcb.x" => self.repeated_float::<ieee::X87DoubleExtended>(cursor),
            b"ds.d" => self.space(cursor, 8),
            // Only x86 leaves an extended float unpadded.
            b"ds.x" | b"ds.p" if self.dialect.architecture == Architecture::AArch64 => {
                self.space(cursor, 12)
            }
            b"ds.x" | b"ds.p" => self.space(cursor, 10),

            b"struct" | b"offset" => self.enter_absolute_section(cursor),
            b"attach_to_group" => self.attach_to_group(cursor),
            b"version" => self.version_note(cursor),
            b"gnu_attribute" => self.gnu_attribute(cursor),

            b"stabs" | b"stabn" | b"stabd" | b"xstabs" => self.stab(name, cursor),
            b"func" => self.begin_function(cursor),
            b"endfunc" => self.end_function(),

            b"list" | b"nolist" | b"title" | b"ttl" | b"sbttl" | b"psize" | b"plen" | b"nopage"
            | b"eject" | b"page" => self.listing_directive(name, cursor),
            b"linefile" => {
                self.source
                    .follow_line_marker(Cursor::new(cursor.take_rest()));
                Ok(())
            }
            b"fail" => self.fail(cursor),
            b"linkonce" => {
                cursor.take_rest();
                self.warn("`.linkonce' means nothing in an ELF file".into());
                Ok(())
            }
            // These state what is true anyway, or mean nothing to GNU as either.
            b"extern" | b"xref" | b"addrsig" | b"addrsig_sym" | b"debug" | b"format"
            | b"noformat" | b"name" | b"spc" | b"lflags" | b"llen" | b"line" => {
                cursor.take_rest();
                Ok(())
            }
            _ => return None,
        })
    }

    fn fail(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let number = self.constant(cursor)?;
        let message = format!(".fail {number} encountered");
        if number < LEAST_WARNING_NUMBER {
            return Err(message);
        }
        self.warn(message);
        Ok(())
    }
}
