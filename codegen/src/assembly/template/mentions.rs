//! Finds out how a template names its operands, before they have their places.

use crate::target::MemoryModes;

/// How a template names an operand, from the least demanding way to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Never,
    /// The operand is named only in instructions that are sure to take an offset in a memory
    /// operand.
    TakesOffset,
    Other,
}

/// How `template` names each of its `count` operands.
pub fn mentions(template: &str, count: usize, addressing: &MemoryModes) -> Vec<Mention> {
    let mut mentions = vec![Mention::Never; count];
    for line in template.split(['\n', ';']) {
        let mut rest = line;
        while let Some((before, escape)) = rest.split_once('$') {
            let start = line.len() - rest.len() + before.len();
            let (reference, after) = escape.split_at(escape_length(escape).unwrap_or(escape.len()));
            rest = after;
            let position = reference
                .trim_matches(['{', '}'])
                .split(':')
                .next()
                .and_then(|it| it.parse::<usize>().ok());
            if let Some(known) = position.and_then(|position| mentions.get_mut(position)) {
                let takes_offset = (addressing.takes_offset)(&line[..start], rest);
                *known = (*known).max(if takes_offset {
                    Mention::TakesOffset
                } else {
                    Mention::Other
                });
            }
        }
    }
    mentions
}

/// How much of the text after a `$` belongs to it. Gives nothing if a brace is never closed.
pub fn escape_length(escape: &str) -> Option<usize> {
    match escape.bytes().next() {
        Some(b'$' | b'(' | b'|' | b')') => Some(1),
        Some(b'{') => Some(escape.find('}')? + 1),
        _ => Some(escape.bytes().take_while(u8::is_ascii_digit).count()),
    }
}
