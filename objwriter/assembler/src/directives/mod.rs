//! The directives that every target has.

mod data;
mod float;
mod frame;
mod line;
mod notes;
mod rare;
mod relocation;
mod section;
mod stabs;
mod structure;
mod symbol;

use rcc_objwriter::{Binding, Visibility};
use rustc_apfloat::ieee;

pub use self::frame::{Frame, Frames, Mark};
pub use self::line::{Lines, Row};
pub use self::notes::Attributes;
pub use self::stabs::{Stabs, StabsDialect};
use self::symbol::Common;
use crate::{Assembler, Cursor, Result, Syntax, lossy};

impl<'a> Assembler<'a> {
    /// Carries out a directive, whose `name` is in lower case. Gives None if there is no such
    /// directive.
    #[inline]
    pub(crate) fn directive(
        &mut self,
        syntax: &dyn Syntax,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        Some(match &name[1..] {
            b"byte" | b"1byte" | b"dc.b" => self.integers(cursor, 1),
            b"long" | b"int" | b"4byte" | b"dc.l" => self.integers(cursor, 4),
            b"uleb128" => self.leb128(cursor, false),
            b"loc" => self.location(cursor),
            b"quad" | b"8byte" => self.integers(cursor, 8),
            b"dc.a" => self.integers(cursor, self.address_size()),
            b"short" | b"hword" | b"value" | b"2byte" | b"dc" | b"dc.w" => self.integers(cursor, 2),
            b"word" => self.integers(cursor, self.dialect.word_bytes),
            b"sleb128" => self.leb128(cursor, true),
            b"octa" => self.octawords(cursor),
            b"float" | b"single" | b"dc.s" => self.floats::<ieee::Single>(cursor),
            b"double" | b"dc.d" => self.floats::<ieee::Double>(cursor),
            b"hfloat" | b"float16" => self.floats::<ieee::Half>(cursor),
            b"bfloat16" => self.floats::<ieee::BFloat>(cursor),
            b"tfloat" | b"dc.x" => self.floats::<ieee::X87DoubleExtended>(cursor),
            b"ascii" => self.strings(cursor, 1, false),
            b"string" | b"asciz" | b"string8" => self.strings(cursor, 1, true),
            b"string16" => self.strings(cursor, 2, true),
            b"string32" => self.strings(cursor, 4, true),
            b"string64" => self.strings(cursor, 8, true),
            b"zero" | b"skip" | b"space" | b"ds.b" | b"dcb.b" => self.space(cursor, 1),
            b"ds" | b"dcb" | b"ds.w" | b"dcb.w" => self.space(cursor, 2),
            b"ds.l" | b"ds.s" | b"dcb.l" => self.space(cursor, 4),
            b"nop" => self.single_no_operations(cursor),
            b"nops" => self.no_operations(cursor),
            b"fill" => self.fill(cursor),
            b"org" => self.origin(cursor),
            b"incbin" => self.include_binary(cursor),
            b"reloc" => self.relocation(cursor),
            b"ltorg" | b"pool" => self.emit_literal_pool(),
            b"align" => self.alignment(cursor, self.dialect.aligns_by_logarithm, 1),
            b"even" => self.alignment(&mut Cursor::new(b"2, 0"), false, 1),
            b"p2align" => self.alignment(cursor, true, 1),
            b"p2alignw" => self.alignment(cursor, true, 2),
            b"p2alignl" => self.alignment(cursor, true, 4),
            b"balign" => self.alignment(cursor, false, 1),
            b"balignw" => self.alignment(cursor, false, 2),
            b"balignl" => self.alignment(cursor, false, 4),

            b"text" => self.standard_section(".text", cursor),
            b"data" => self.standard_section(".data", cursor),
            b"bss" => self.standard_section(".bss", cursor),
            b"section" | b"section.s" | b"sect" | b"sect.s" => self.section(cursor, false),
            b"pushsection" => self.section(cursor, true),
            b"popsection" => self.pop_section(),
            b"previous" => self.previous_section(),
            b"subsection" => self.subsection(cursor),

            b"globl" | b"global" | b"xdef" => self.bind(cursor, Binding::Global),
            b"weak" => self.bind(cursor, Binding::Weak),
            b"local" => self.bind(cursor, Binding::Local),
            b"hidden" => self.set_visibility(cursor, Visibility::Hidden),
            b"internal" => self.set_visibility(cursor, Visibility::Internal),
            b"protected" => self.set_visibility(cursor, Visibility::Protected),
            b"type" => self.set_type(cursor),
            b"size" => self.set_size(cursor),
            b"set" | b"equ" => self
                .assignee(cursor)
                .and_then(|name| self.assign(name, cursor, true)),
            b"equiv" => self
                .assignee(cursor)
                .and_then(|name| self.assign_once(name, cursor)),
            b"eqv" => self
                .assignee(cursor)
                .and_then(|name| self.define_formula(name, cursor)),
            b"comm" | b"common" => self.common(cursor, Common::Global),
            b"tls_common" => self.common(cursor, Common::ThreadLocal),
            b"lcomm" => self.common(cursor, Common::Local),
            b"symver" => self.version(cursor),
            b"weakref" => self.weak_reference(cursor),
            b"file" => self.file(cursor),
            b"ident" => self.string(cursor).map(|text| self.producers.push(text)),

            b"macro" => self.define_macro(cursor),
            b"altmacro" | b"noaltmacro" => {
                self.macros.is_alternate = name == b".altmacro";
                Ok(())
            }
            b"purgem" => self.forget_macro(cursor),
            b"exitm" | b"mexit" => self.exit_macro(),
            b"rept" | b"rep" | b"irp" | b"irpc" | b"irep" | b"irepc" => {
                self.repetition(name, cursor)
            }
            b"include" => self.include(cursor),
            b"endm" | b"endr" => {
                self.warn(format!("`{}' has nothing to end", lossy(name)));
                Ok(())
            }
            b"err" | b"abort" => Err(format!("`{}' encountered", lossy(name))),
            b"error" | b"warning" | b"print" | b"end" => self.announce(name, cursor),
            [b'c', b'f', b'i', b'_', step @ ..] => {
                return self.frame_directive(syntax, step, cursor);
            }
            _ => return self.conditional(name, cursor),
        })
    }

    fn announce(&mut self, directive: &[u8], cursor: &mut Cursor<'a>) -> Result<()> {
        let text = lossy(if cursor.is_at_end() {
            directive
        } else {
            self.string(cursor)?
        })
        .into_owned();
        match directive {
            b".error" => return Err(text),
            b".warning" => self.warn(text),
            b".print" => self.printed.extend([&text, "\n"]),
            _ => self.source.end(),
        }
        Ok(())
    }

    /// Runs `item` for each of any number of operands.
    #[inline]
    fn each_operand(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut item: impl FnMut(&mut Self, &mut Cursor<'a>) -> Result<()>,
    ) -> Result<()> {
        while !cursor.is_at_end() {
            item(self, cursor)?;
            if !cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    fn optional_constant(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<i64>> {
        (!cursor.is_at_end())
            .then(|| self.constant(cursor))
            .transpose()
    }

    /// Reads the constant after the next comma. Gives None if that operand is absent or empty.
    fn further_constant(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<i64>> {
        if cursor.eat(b',') && !matches!(cursor.peek(), None | Some(b',')) {
            self.constant(cursor).map(Some)
        } else {
            Ok(None)
        }
    }
}
