//! The rules for functions, variables, aliases and ifuncs.

use rcc_ir::{
    AttributesId, Convention, Initializer, Linkage, MetadataId, MetadataSource, MetadataValue,
    Span, Structor, Symbol, SymbolId, SymbolKind, Visibility,
};

use super::{
    Attachment, Constant, Declarations, Form, FunctionAttributes, MAX_NESTING, ParameterAttributes,
    Prototype, SourceType, Types, intern_name, provided_alignment,
};
use crate::Definition;
use crate::error::{Result, error, fail};

/// Variables larger than this get this alignment, unless they state one.
const VECTOR_BYTES: u64 = 16;

/// Where a symbol's contents are, which [`Linkage`] does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Defined,
    Declared,
    /// The contents are given, but another object defines the symbol: `available_externally`.
    Elsewhere,
}

/// Marks the symbol as `dso_local` if its linkage or visibility says so.
pub fn imply_locality(symbol: &mut Symbol, presence: Presence) {
    let may_be_absent = symbol.linkage == Linkage::Weak && presence == Presence::Declared;
    symbol.is_dso_local |= matches!(symbol.linkage, Linkage::Private | Linkage::Internal)
        || symbol.visibility != Visibility::Default && !may_be_absent;
}

/// Gives a variable what follows from its type. A stated alignment is set afterwards.
pub fn describe_variable(
    symbol: &mut Symbol,
    types: &Types,
    ty: SourceType,
    presence: Presence,
    offset: usize,
) -> Result {
    symbol.kind = SymbolKind::Variable;
    symbol.is_defined = presence == Presence::Defined;
    symbol.size = types.size(ty);
    symbol.alignment = types.alignment(ty) as u32;
    if presence != Presence::Declared && !types.has_fixed_size(ty) {
        fail!(
            offset,
            "a variable with an initializer needs a type with a size"
        );
    }
    if symbol.size > VECTOR_BYTES && symbol.is_defined {
        symbol.alignment = symbol.alignment.max(VECTOR_BYTES as u32);
    }
    Ok(())
}

/// The kind of an alias, or of an ifunc, whose target is `value`.
pub fn indirect_kind(value: &Constant, is_alias: bool, offset: usize) -> Result<SymbolKind> {
    Ok(match value.form {
        Form::Address(target, offset) if is_alias => SymbolKind::Alias { target, offset },
        Form::Address(resolver, _) => SymbolKind::IndirectFunction { resolver },
        _ if is_alias && let Some(address) = value.as_integer() => SymbolKind::Absolute { address },
        _ => fail!(
            offset,
            "expected a symbol with or without a constant offset or, for an alias, a number"
        ),
    })
}

/// Applies an attachment of a variable, or of a function that is only declared. `!dbg` is left to
/// the caller.
pub fn attach_to_symbol(
    symbol: &mut Symbol,
    metadata: &dyn MetadataSource,
    attachment: Attachment,
    node: MetadataId,
) -> Result {
    match attachment {
        Attachment::AbsoluteSymbol => symbol.is_absolute = true,
        Attachment::Associated => {
            let address = |item| {
                if let MetadataValue::Address(other, _) = item {
                    Some(other)
                } else {
                    None
                }
            };
            symbol.associated = metadata.node(node)?.items().find_map(address);
        }
        Attachment::Exclude => symbol.is_excluded = true,
        Attachment::SectionPrefix => symbol.section_prefix = read_section_prefix(metadata, node)?,
        // The other kinds apply only to code.
        _ => {}
    }
    Ok(())
}

/// The node of `!section_prefix` holds a tag and the prefix.
pub fn read_section_prefix(
    metadata: &dyn MetadataSource,
    node: MetadataId,
) -> Result<Option<&'static str>> {
    let prefix = metadata.text(
        metadata
            .node(node)?
            .items()
            .nth(1)
            .unwrap_or(MetadataValue::Null),
    )?;
    Ok((!prefix.is_empty()).then(|| intern_name(&prefix)))
}

impl Declarations {
    /// Reserves memory for `count` globals, and for a few labels.
    pub fn expect_globals(&mut self, count: usize) {
        self.module.symbols.raw.reserve(count + count / 8);
        self.prototypes.raw.reserve(count + count / 8);
        self.definitions.reserve(count);
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.prototypes.push(Prototype::default());
        self.module.symbols.push(symbol)
    }

    /// The symbol for a block whose address is taken.
    pub fn add_label(&mut self, name: Box<[u8]>, function: SymbolId) -> SymbolId {
        let kind = SymbolKind::Label { function };
        let linkage = Linkage::Private;
        self.add_symbol(Symbol {
            name,
            kind,
            linkage,
            is_defined: true,
            is_dso_local: true,
            ..Symbol::default()
        })
    }

    /// Fills in a reserved symbol, whose contents take `length` bytes from `offset` on.
    pub fn define(&mut self, id: SymbolId, mut symbol: Symbol, offset: usize, length: usize) {
        match symbol.kind {
            SymbolKind::Absolute { .. } => symbol.is_absolute = true,
            SymbolKind::Alias { .. } | SymbolKind::IndirectFunction { .. } => {
                self.aliases.push((id, offset))
            }
            _ if symbol.is_defined => self.definitions.push(Definition {
                symbol: id,
                offset,
                length,
            }),
            _ if symbol.has_foreign_copy => self.foreign_copies.push(Definition {
                symbol: id,
                offset,
                length,
            }),
            _ => {}
        }
        symbol.is_discardable |= matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
        symbol.is_replaceable |= symbol.linkage == Linkage::Common;
        self.module.symbols[id] = symbol;
    }

    /// Gives a function its attributes and prototype. [`Self::define`] must have been called for
    /// it.
    pub fn describe_function(
        &mut self,
        id: SymbolId,
        (attributes_id, attributes): &(AttributesId, FunctionAttributes),
        convention: Convention,
        (result_type, result): (SourceType, ParameterAttributes),
        parameters: impl IntoIterator<Item = (SourceType, ParameterAttributes)>,
        offset: usize,
    ) -> Result {
        let mut passes_scalable = self.module_types().is_scalable(result_type);
        let parameters = Span::append(&mut self.parameters, parameters);
        for position in parameters.range() {
            let (ty, _) = self.parameters[position];
            passes_scalable |= self.module_types().is_scalable(ty);
        }
        let symbol = &mut self.module.symbols[id];
        let is_local = matches!(symbol.linkage, Linkage::Private | Linkage::Internal);
        if symbol.linkage == Linkage::Common || is_local && !symbol.is_defined {
            fail!(offset, "this function cannot have this linkage");
        }
        if let Some((offset, name)) = attributes.refused.as_ref().filter(|_| symbol.is_defined) {
            fail!(
                *offset,
                "function attribute `{name}` of @{} is not supported",
                symbol.name.escape_ascii()
            );
        }
        let alignment =
            provided_alignment(attributes.alignment).map_err(|why| error(offset, why))?;
        symbol.attributes = *attributes_id;
        symbol.alignment = symbol.alignment.max(alignment);
        symbol.has_vector_convention =
            passes_scalable || matches!(convention, Convention::Vector | Convention::Scalable);
        if symbol.has_foreign_copy && attributes.refused.is_some() {
            self.foreign_copies.pop_if(|copy| copy.symbol == id);
        }
        self.prototypes[id] = Prototype {
            result,
            parameters,
            at_call: attributes.at_call,
        };
        Ok(())
    }

    /// Gives a variable its attributes. [`Self::define`] must have been called for it.
    pub fn give_attributes(
        &mut self,
        id: SymbolId,
        (set, attributes): &(AttributesId, FunctionAttributes),
    ) -> Result {
        let symbol = &mut self.module.symbols[id];
        if let Some((offset, name)) = &attributes.refused {
            fail!(
                *offset,
                "attribute `{name}` of @{} is not supported",
                symbol.name.escape_ascii()
            );
        }
        symbol.attributes = *set;
        Ok(())
    }

    /// Applies a variable such as `llvm.used` or `llvm.global_ctors`. `value` reads its
    /// initializer, and is called only for the few that need it.
    pub fn special_variable(
        &mut self,
        name: &[u8],
        offset: usize,
        value: impl FnOnce(&mut Self) -> Result<Constant>,
    ) -> Result {
        match name {
            b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" | b"llvm.compiler.used" => {}
            b"llvm.global.annotations" => return Ok(()),
            _ if name.starts_with(b"llvm.") => {
                fail!(offset, "@{} is not supported", name.escape_ascii())
            }
            _ => return Ok(()),
        }
        let Form::Elements(entries) = value(self)?.form else {
            return Ok(());
        };
        if name.ends_with(b".used") {
            let list = if name == b"llvm.used" {
                &mut self.retained
            } else {
                &mut self.kept
            };
            list.extend(entries.iter().filter_map(symbol_of));
            return Ok(());
        }
        let module = &mut self.module;
        let list = if name == b"llvm.global_ctors" {
            &mut module.constructors
        } else {
            &mut module.destructors
        };
        for entry in &entries {
            match &entry.form {
                Form::Elements(fields) if let [priority, function, key @ ..] = &fields[..] => {
                    let priority = priority
                        .as_integer()
                        .unwrap_or(i64::MAX)
                        .clamp(0, u16::MAX.into()) as u32;
                    // A null entry ends the list.
                    if function.form == Form::Zero {
                        break;
                    }
                    let (Form::Address(function, 0) | Form::LocalEquivalent(function)) =
                        function.form
                    else {
                        fail!(
                            offset,
                            "each entry of @{} must name a function",
                            name.escape_ascii()
                        );
                    };
                    list.push(Structor {
                        priority,
                        function,
                        key: key.first().and_then(symbol_of),
                    });
                }
                Form::Zero => break,
                _ => fail!(
                    offset,
                    "each entry of @{} needs a priority and a function",
                    name.escape_ascii()
                ),
            }
        }
        Ok(())
    }

    /// Completes the symbols, after the last declaration.
    pub fn finish_globals(&mut self) -> Result {
        for &symbol in &self.retained {
            self.module.symbols[symbol].is_retained = true;
        }
        for &symbol in &self.kept {
            self.module.symbols[symbol].is_discardable = false;
        }
        self.resolve_aliases()
    }

    /// Makes each alias name a symbol that is not an alias.
    fn resolve_aliases(&mut self) -> Result {
        let symbols = &mut self.module.symbols;
        for &(id, start) in &self.aliases {
            let (mut target, mut offset) = match symbols[id].kind {
                SymbolKind::IndirectFunction { resolver } => (resolver, 0),
                _ => (id, 0i64),
            };
            for _ in 0..MAX_NESTING {
                let SymbolKind::Alias {
                    target: next,
                    offset: more,
                } = symbols[target].kind
                else {
                    break;
                };
                target = next;
                offset = offset.wrapping_add(more);
            }
            if !symbols[target].is_defined
                || matches!(symbols[target].kind, SymbolKind::Alias { .. })
            {
                fail!(
                    start,
                    "an alias or ifunc must lead to a definition, in at most {MAX_NESTING} steps"
                );
            }
            symbols[id].kind = match (symbols[id].kind, symbols[target].kind) {
                (SymbolKind::Alias { .. }, SymbolKind::Absolute { address }) => {
                    symbols[id].is_absolute = true;
                    SymbolKind::Absolute {
                        address: address.wrapping_add(offset),
                    }
                }
                (SymbolKind::Alias { .. }, _) => SymbolKind::Alias { target, offset },
                _ => SymbolKind::IndirectFunction { resolver: target },
            };
        }
        Ok(())
    }

    pub fn check_initializer(
        &self,
        symbol: SymbolId,
        data: Initializer,
        offset: usize,
    ) -> Result<Initializer> {
        if self.module.symbols[symbol].linkage == Linkage::Common && !data.bytes.is_empty() {
            fail!(offset, "a common variable must be zero");
        }
        Ok(data)
    }
}

fn symbol_of(constant: &Constant) -> Option<SymbolId> {
    if let Form::Address(symbol, _) = constant.form {
        Some(symbol)
    } else {
        None
    }
}
