//! Directives that describe symbols.

use rcc_objwriter::{Binding, SymbolKind, Visibility};

use crate::sections::Pattern;
use crate::symbols::{PlainName, State, SymbolIndex};
use crate::{Assembler, Cursor, Result, lossy};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Common {
    Global,
    Local,
    ThreadLocal,
    Large,
}

impl<'a> Assembler<'a> {
    fn symbol(&mut self, cursor: &mut Cursor<'a>) -> Result<SymbolIndex> {
        Ok(self.symbols.named(self.name(cursor)?))
    }

    pub(super) fn bind(&mut self, cursor: &mut Cursor<'a>, binding: Binding) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            let symbol = this.symbol(cursor)?;
            let known = &mut this.symbols[symbol].binding;
            if binding == Binding::Local || !matches!(known, Some(Binding::Weak | Binding::Unique))
            {
                *known = Some(binding);
            }
            Ok(())
        })
    }

    pub(super) fn set_visibility(
        &mut self,
        cursor: &mut Cursor<'a>,
        visibility: Visibility,
    ) -> Result<()> {
        self.each_operand(cursor, |this, cursor| {
            this.symbol(cursor)
                .map(|symbol| this.symbols[symbol].visibility = visibility)
        })
    }

    /// Marks the function that is named next as one with a variant of AArch64's calling convention.
    pub fn mark_variant_pcs(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let symbol = self.symbol(cursor)?;
        self.symbols[symbol].is_variant_pcs = true;
        Ok(())
    }

    pub(super) fn set_type(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let symbol = self.symbol(cursor)?;
        cursor.take_while(|byte| b",@%# \t".contains(&byte));
        self.symbols[symbol].kind = match self.name(cursor)? {
            b"function" | b"STT_FUNC" | b"2" => SymbolKind::Function,
            b"object" | b"STT_OBJECT" | b"1" | b"common" | b"STT_COMMON" => SymbolKind::Variable,
            b"tls_object" | b"STT_TLS" | b"6" => SymbolKind::ThreadLocal,
            b"gnu_indirect_function" | b"STT_GNU_IFUNC" | b"10" => SymbolKind::IndirectFunction,
            b"notype" | b"STT_NOTYPE" | b"0" => SymbolKind::Unknown,
            b"gnu_unique_object" => {
                self.symbols[symbol].binding = Some(Binding::Unique);
                SymbolKind::Variable
            }
            other => return Err(format!("unknown symbol type `{}'", lossy(other))),
        };
        Ok(())
    }

    pub(super) fn set_size(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let symbol = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let size = self.expression(cursor)?;
        self.symbols.set_size(symbol, size, self.source.origin());
        Ok(())
    }

    /// Reads the name and the comma that start an assignment.
    pub(super) fn assignee(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        self.name(cursor)
            .and_then(|name| cursor.expect(b',').map(|()| name))
    }

    /// Carries out x86-64's `.largecomm`.
    pub fn large_common(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.common(cursor, Common::Large)
    }

    pub(super) fn common(&mut self, cursor: &mut Cursor<'a>, common: Common) -> Result<()> {
        let is_local = common == Common::Local;
        let symbol = self.symbol(cursor)?;
        let size = self
            .further_constant(cursor)?
            .filter(|size| *size >= 0)
            .ok_or("expected a size")?;
        // The default alignment is that of GNU as.
        let natural = match self.symbols[symbol].binding {
            _ if is_local => 1 << size.clamp(1, 8).ilog2(),
            Some(Binding::Local) => 1,
            _ => (size.min(16) as u64).next_power_of_two() as i64,
        };
        let alignment = Self::checked_alignment(self.further_constant(cursor)?.unwrap_or(natural))?;
        let entry = &mut self.symbols[symbol];
        let name = entry.name;
        entry.kind = if common == Common::ThreadLocal {
            SymbolKind::ThreadLocal
        } else {
            SymbolKind::Variable
        };
        if !is_local && entry.binding != Some(Binding::Local) {
            let is_repeated = matches!(entry.state, State::Common { .. });
            let state = State::Common {
                size: size as u64,
                alignment: alignment.into(),
                is_large: common == Common::Large,
            };
            return if is_repeated {
                Ok(())
            } else {
                self.define(name, state).map(drop)
            };
        }
        let resumed = (self.sections.current, self.sections.previous);
        let section = match common {
            Common::Global | Common::Local => ".bss",
            Common::ThreadLocal => ".tbss",
            Common::Large => ".lbss",
        };
        self.sections.switch_to_named(section, 1);
        self.align(alignment, alignment - 1, None);
        let outcome = self
            .define_label(name)
            .and_then(|()| self.repeat(size.into(), Pattern::ZERO));
        self.symbols
            .set_size(symbol, size.into(), self.source.origin());
        (self.sections.current, self.sections.previous) = resumed;
        outcome
    }

    pub(super) fn version(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let symbol = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let versioned = if cursor.peek() == Some(b'"') {
            self.string(cursor)?
        } else {
            cursor.item()
        };
        if !versioned.contains(&b'@') {
            return Err(format!("missing version name in `{}'", lossy(versioned)));
        }
        let option = if cursor.eat(b',') { cursor.word() } else { b"" };
        let plain = match option {
            b"" => PlainName::Kept,
            b"local" => PlainName::Local,
            b"hidden" => PlainName::Hidden,
            b"remove" => PlainName::Removed,
            _ => return Err(format!("unexpected `{}' in `.symver'", lossy(option))),
        };
        self.symbols.versions.push((symbol, versioned, plain));
        Ok(())
    }

    pub(super) fn weak_reference(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let alias = self.assignee(cursor)?;
        let target = self.symbol(cursor)?;
        self.symbols.weak_targets.push(target);
        let alias = self.define(alias, State::Equated(target.into()))?;
        self.symbols[alias].is_superseded = true;
        Ok(())
    }
}
