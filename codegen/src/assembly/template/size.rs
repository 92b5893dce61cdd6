//! Guesses how large the code of a statement is, without assembling it.

use super::Statement;

/// No instruction is longer than this.
const BYTES_PER_STATEMENT: usize = 16;
/// Directives whose size the text need not show, and the size added for a template that has one.
const OPEN_ENDED: [&str; 9] = [
    ".rept", ".irp", ".space", ".skip", ".zero", ".fill", ".nops", ".org", ".inc",
];
const OPEN_ENDED_BYTES: usize = 1 << 16;
/// This is more than any short branch reaches, so a larger guess would change nothing.
const LARGEST_GUESS: usize = 1 << 21;

/// The largest value that `.fill` repeats.
const BYTES_PER_FILL: usize = 8;

/// The name of a directive, without its dot, and its first argument if that is a plain number.
fn sized_directive(statement: &str) -> Option<(&str, usize)> {
    let mut words = statement
        .rsplit(':')
        .next()?
        .split([' ', '\t', ','])
        .filter(|word| !word.is_empty());
    let name = words.next()?.strip_prefix('.')?;
    let argument = words.next()?;
    let number = argument
        .strip_prefix("0x")
        .map_or(argument.parse(), |digits| usize::from_str_radix(digits, 16));
    Some((name, number.ok()?.min(LARGEST_GUESS)))
}

impl Statement<'_> {
    /// A generous guess of the size, for the reach of branches. If it is still too small, the
    /// assembler refuses the branch.
    pub fn estimated_bytes(&self) -> usize {
        let template = &self.source.template;
        let relay_count = self
            .source
            .operands
            .iter()
            .filter(|operand| operand.relay.is_some())
            .count();
        // Each label adds a jump and a move, and the way that falls through a move.
        let mut bytes =
            BYTES_PER_STATEMENT * (2 * self.source.label_count as usize + 2 + relay_count);
        let mut repeats = 1_usize;
        for statement in template.split(['\n', ';']) {
            let stated = match sized_directive(statement) {
                Some(("rept", count)) => {
                    repeats = repeats.saturating_mul(count.max(1));
                    0
                }
                Some(("space" | "skip" | "zero" | "nops" | "balign", count)) => count,
                Some(("fill", count)) => BYTES_PER_FILL * count,
                Some(("p2align" | "align", count)) => {
                    1 << count.min(OPEN_ENDED_BYTES.ilog2() as usize)
                }
                _ => 0,
            };
            bytes += stated.max(BYTES_PER_STATEMENT);
        }
        let is_open = OPEN_ENDED
            .iter()
            .any(|directive| template.contains(directive));
        bytes.saturating_mul(repeats).min(LARGEST_GUESS)
            + if is_open { OPEN_ENDED_BYTES } else { 0 }
    }
}
