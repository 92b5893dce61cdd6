//! Literal pools, which hold the constants of `ldr x0, =value`.

use crate::mapping::Contents;
use crate::sections::Pattern;
use crate::symbols::{State, SymbolIndex};
use crate::{Assembler, Expression, Result, WideNumber};

/// How many earlier literals are searched for an equal one. GNU as refuses a larger pool, so the
/// limit changes nothing that it accepts.
const MAX_SEARCHED: usize = 3 * 1024;

pub struct Literal {
    value: WideNumber,
    size: u8,
    label: SymbolIndex,
}

impl Assembler<'_> {
    /// The address of a copy of `value` in the next literal pool.
    pub fn literal(&mut self, value: WideNumber, size: u8) -> Expression {
        let mut recent = self
            .sections
            .chunk()
            .literals
            .iter()
            .rev()
            .take(MAX_SEARCHED);
        if let Some(same) =
            recent.find(|literal| literal.size == size && literal.value.is_same(value))
        {
            return same.label.into();
        }
        if self.sections.chunk().literal_sizes & size == 0 {
            self.sections.chunk().literal_sizes |= size;
            self.sections.pools.push(self.sections.current);
        }
        let label = self.symbols.add(b"", State::Undefined);
        self.sections
            .chunk()
            .literals
            .push(Literal { value, size, label });
        label.into()
    }

    pub(crate) fn emit_literal_pool(&mut self) -> Result<()> {
        let mut literals = std::mem::take(&mut self.sections.chunk().literals);
        literals.sort_by_key(|literal| literal.size);
        for pool in literals.chunk_by(|first, second| first.size == second.size) {
            let size = pool[0].size;
            self.align(size.into(), size.into(), Some(Pattern::ZERO));
            self.note_filler(Contents::Data);
            for literal in pool {
                self.symbols[literal.label].state = State::Label(self.sections.place());
                if size == 16 {
                    self.emit_octaword(literal.value)?
                } else {
                    self.emit_value(literal.value.lower, size)?
                }
            }
        }
        Ok(())
    }
}
