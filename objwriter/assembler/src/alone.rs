//! Assembles a statement of inline assembly apart from its module, if nothing ties the two
//! together.

use bumpalo::Bump;
use rcc_objwriter::CodeRun;

use crate::mapping::Contents;
use crate::sections::Content;
use crate::{Assembler, Options, Syntax};

/// The directives that only emit code, or only change which text is accepted.
#[rustfmt::skip]
const HARMLESS: &[&[u8]] = &[
    b".align", b".balign", b".p2align", b".byte", b".short", b".long", b".quad", b".inst", b".rept", b".endr",
    b".intel_syntax", b".att_syntax", b".arch", b".arch_extension", b".llvm_target",
];

pub(crate) fn is_harmless(directive: &[u8]) -> bool {
    HARMLESS.contains(&directive)
}

/// Gives None if the text has symbols, labels or other directives, or if it causes any message.
pub fn assemble_alone(text: &[u8], syntax: &mut dyn Syntax) -> Option<Vec<CodeRun>> {
    let arena = Bump::new();
    let options = Options::default();
    let mut assembler = Assembler::new(&arena, syntax.dialect(), &options);
    assembler.is_alone = true;
    assembler.source.push_file(b"", text).ok()?;
    syntax.begin(&mut assembler);
    assembler.run(syntax);
    syntax.end(&mut assembler);
    // Data among code would need mapping symbols, and padding after it.
    let has_data = assembler
        .sections
        .section()
        .mapping
        .marks
        .iter()
        .any(|&(_, contents)| contents == Contents::Data);
    let is_plain = assembler.messages.is_empty() && !has_data;
    let is_closed = assembler.symbols.all.is_empty() && assembler.sections.fixups.is_empty();
    let chunk = Some(assembler.sections.chunk())
        .filter(|chunk| is_plain && is_closed && chunk.literals.is_empty())?;

    let least = syntax.dialect().architecture.instruction_alignment() as u32;
    let mut runs = Vec::new();
    let mut copied = 0;
    for fragment in &chunk.fragments {
        match fragment.content {
            Content::Padding { alignment, .. } if alignment <= least => {}
            Content::Padding {
                alignment,
                most,
                pattern: None,
                ..
            } => {
                let bytes = chunk.bytes[copied..fragment.offset as usize].to_vec();
                runs.push(CodeRun {
                    bytes,
                    alignment,
                    most_padding: most,
                });
                copied = fragment.offset as usize;
            }
            _ => return None,
        }
    }
    runs.push(CodeRun {
        bytes: chunk.bytes[copied..].to_vec(),
        alignment: 1,
        most_padding: 0,
    });
    Some(runs)
}
