//! Variables, aliases and ifuncs.

use rcc_ir::{Initializer, Linkage, Structor, Symbol, SymbolId, SymbolKind};

use super::declare::Declarer;
use super::header::{Presence, Trailer};
use super::index::GlobalEntity;
use super::{Declarations, Parser};
use crate::build::{self, Constant, Form, MAX_NESTING, SourceType};
use crate::error::{Result, error, fail};
use crate::{Definition, Scratch};

/// Variables larger than this get this alignment, unless they state one.
const VECTOR_BYTES: u64 = 16;

pub fn read_initializer(
    declarations: &Declarations,
    definition: &Definition,
    scratch: &mut Scratch,
) -> Result<Initializer> {
    let mut parser = declarations.parser(&mut scratch.types, definition.offset);
    parser.variable_qualifiers(&mut Symbol::default())?;
    parser.word();
    let (ty, start) = (parser.ty()?, parser.position);
    let constant = parser.constant(ty)?;
    if parser.position < definition.offset + definition.length && !matches!(parser.peek(), b',' | b'#') {
        return Err(parser.expected("`,` or a top-level entity"));
    }
    let data = build::initializer(&declarations.module, &parser.types, &constant).map_err(|why| error(start, why))?;
    if declarations.module.symbols[definition.symbol].linkage == Linkage::Common && !data.bytes.is_empty() {
        fail!(start, "a common variable must be zero");
    }
    Ok(data)
}

impl Parser<'_, '_> {
    /// Starts at the variable's name.
    fn variable_qualifiers(&mut self, symbol: &mut Symbol) -> Result<Presence> {
        self.name(b'@')?;
        self.expect(b'=')?;
        self.qualifiers(symbol)
    }

    fn variable(&mut self, symbol: &mut Symbol, presence: Presence, end: usize) -> Result {
        let (start, ty) = (self.position, self.ty()?);
        (symbol.kind, symbol.is_defined) = (SymbolKind::Variable, presence == Presence::Unstated);
        (symbol.size, symbol.alignment) = (self.types.size(ty), self.types.alignment(ty) as u32);
        if presence == Presence::Declared {
            return Ok(());
        }
        if !self.types.is_sized(ty) {
            fail!(start, "a variable with an initializer needs a type with a size");
        }
        if symbol.size > VECTOR_BYTES && symbol.is_defined {
            symbol.alignment = symbol.alignment.max(VECTOR_BYTES as u32);
        }
        if self.position >= end || self.peek() == b',' {
            return Err(self.expected("an initializer"));
        }
        while self.position < end && !matches!(self.peek(), b',' | b'#') {
            self.skip_item()?;
        }
        Ok(())
    }

    /// What an alias or ifunc stands for. Also notes its size.
    fn aliasee(&mut self, symbol: &mut Symbol) -> Result<(SymbolId, i64)> {
        let ty = self.type_or_void()?;
        if self.peek() == b'(' {
            self.skip_parentheses()?;
        } else {
            symbol.size = self.types.size(ty);
        }
        self.expect(b',')?;
        let start = self.position;
        self.eat_word("ptr");
        match self.constant(SourceType::POINTER)?.form {
            Form::Address(target, offset) => Ok((target, offset)),
            _ => fail!(start, "expected a symbol, with or without a constant offset"),
        }
    }
}

impl<'a> Declarer<'a> {
    pub fn variable_or_alias(
        &mut self,
        entity: &GlobalEntity<'a>,
        id: SymbolId,
        symbol: &mut Symbol,
    ) -> Result<Trailer<'a>> {
        let mut parser = self.parser(entity.start);
        let presence = parser.variable_qualifiers(symbol)?;
        let first = parser.cursor;
        match parser.word() {
            word @ (b"global" | b"constant") => {
                symbol.is_constant = word == b"constant";
                parser.variable(symbol, presence, entity.end)?;
                return parser.trailer(symbol, entity.end);
            }
            b"alias" => {
                let (target, offset) = parser.aliasee(symbol)?;
                symbol.kind = SymbolKind::Alias { target, offset };
            }
            b"ifunc" => symbol.kind = SymbolKind::IndirectFunction { resolver: parser.aliasee(symbol)?.0 },
            _ => return Err(first.expected("`global`, `constant`, `alias` or `ifunc`")),
        }
        symbol.is_defined = true;
        let trailer = parser.trailer(symbol, entity.end);
        self.aliases.push((id, entity.start));
        trailer
    }

    /// Makes each alias name a symbol that is not an alias.
    pub fn resolve_aliases(&mut self) -> Result {
        let symbols = &mut self.out.module.symbols;
        for &(id, start) in &self.aliases {
            let (mut target, mut offset) = match symbols[id].kind {
                SymbolKind::IndirectFunction { resolver } => (resolver, 0),
                _ => (id, 0i64),
            };
            for _ in 0..MAX_NESTING {
                let SymbolKind::Alias { target: next, offset: more } = symbols[target].kind else { break };
                (target, offset) = (next, offset.wrapping_add(more));
            }
            if !symbols[target].is_defined || matches!(symbols[target].kind, SymbolKind::Alias { .. }) {
                fail!(start, "an alias or ifunc must lead to a definition, in at most {MAX_NESTING} steps");
            }
            symbols[id].kind = match symbols[id].kind {
                SymbolKind::Alias { .. } => SymbolKind::Alias { target, offset },
                _ => SymbolKind::IndirectFunction { resolver: target },
            };
        }
        Ok(())
    }

    /// One of the variables through which a module speaks to the compiler.
    pub fn special_variable(&mut self, entity: &GlobalEntity<'a>) -> Result {
        let name = entity.name.text();
        match name {
            b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" => {}
            b"llvm.compiler.used" | b"llvm.global.annotations" => return Ok(()),
            _ if name.starts_with(b"llvm.") => fail!(entity.start, "@{} is not supported", entity.name),
            _ => return Ok(()),
        }
        let mut parser = self.parser(entity.start);
        parser.variable_qualifiers(&mut Symbol::default())?;
        parser.word();
        let Form::Elements(entries) = parser.typed_constant()?.form else { return Ok(()) };
        if name == b"llvm.used" {
            self.retained.extend(entries.iter().filter_map(symbol_of));
            return Ok(());
        }
        let module = &mut self.out.module;
        let list = if name == b"llvm.global_ctors" { &mut module.constructors } else { &mut module.destructors };
        for entry in &entries {
            match &entry.form {
                Form::Elements(fields) if let [priority, function, key @ ..] = &fields[..] => {
                    let priority = priority.as_integer().unwrap_or(i64::MAX).clamp(0, u16::MAX.into()) as u32;
                    // A null entry ends the list.
                    let Some(function) = symbol_of(function) else { break };
                    list.push(Structor { priority, function, key: key.first().and_then(symbol_of) });
                }
                Form::Zero => break,
                _ => fail!(entity.start, "each entry of @{} needs a priority and a function", entity.name),
            }
        }
        Ok(())
    }

    pub fn apply_used_lists(&mut self) {
        for &symbol in &self.retained {
            self.out.module.symbols[symbol].is_retained = true;
        }
    }
}

fn symbol_of(constant: &Constant) -> Option<SymbolId> {
    if let Form::Address(symbol, _) = constant.form { Some(symbol) } else { None }
}
