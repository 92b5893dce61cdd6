//! Parses the headers of functions and variables, and the properties that trail them.

use rcc_ir::{CodeModel, Linkage, MetadataId, Symbol, Tail, TlsModel, Visibility};
use smallvec::SmallVec;

use super::{Name, Parser};
use crate::build::Call;
use crate::error::{Result, error, fail};
use crate::module::{
    Attachment, FunctionAttributes, ParameterAttributes, Presence, SourceType, imply_locality,
    provided_alignment,
};

type Attachments = SmallVec<[(Attachment, MetadataId); 2]>;

pub struct Parameter<'a> {
    pub ty: SourceType,
    pub attributes: ParameterAttributes,
    pub name: Option<Name<'a>>,
    pub offset: usize,
}

/// A function, up to the end of its parameters.
pub struct Header<'a> {
    pub call: Call,
    pub parameters: SmallVec<[Parameter<'a>; 8]>,
    /// A declaration has its attachments here.
    pub attachments: Attachments,
}

/// What follows the parameters of a function or the initializer of a variable.
#[derive(Default)]
pub struct Trailer<'a> {
    /// The offset of each function attribute or reference to a group.
    pub attributes: SmallVec<[usize; 4]>,
    /// The offset of the word `comdat`, and the comdat's name unless that is the symbol's own.
    pub comdat: Option<(usize, Option<Name<'a>>)>,
    pub attachments: Attachments,
    pub personality: Option<crate::module::Constant>,
    pub prefix: Option<crate::module::Constant>,
}

impl<'a> Parser<'a, '_> {
    /// Parses linkage, visibility and the other keywords before a global's type.
    pub fn qualifiers(&mut self, symbol: &mut Symbol) -> Result<Presence> {
        let mut presence = Presence::Defined;
        loop {
            let first = self.cursor;
            match self.word() {
                b"private" => symbol.linkage = Linkage::Private,
                b"internal" => symbol.linkage = Linkage::Internal,
                word @ (b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr") => {
                    symbol.linkage = Linkage::Weak;
                    symbol.is_replaceable = !word.ends_with(b"_odr");
                    symbol.is_discardable = word.starts_with(b"linkonce");
                }
                b"common" => symbol.linkage = Linkage::Common,
                b"extern_weak" => {
                    symbol.linkage = Linkage::Weak;
                    presence = Presence::Declared;
                }
                b"external" => presence = Presence::Declared,
                b"available_externally" => presence = Presence::Elsewhere,
                b"dso_local" => symbol.is_dso_local = true,
                b"hidden" => symbol.visibility = Visibility::Hidden,
                b"protected" => symbol.visibility = Visibility::Protected,
                b"unnamed_addr" => symbol.is_address_insignificant = true,
                b"thread_local" => symbol.thread_local = Some(self.tls_model()?),
                b"addrspace" => {
                    self.cursor = first;
                    self.address_space()?;
                }
                b"appending" | b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => {}
                b"externally_initialized" => symbol.is_replaceable = true,
                b"local_unnamed_addr" => {}
                _ => {
                    self.cursor = first;
                    break;
                }
            }
        }
        imply_locality(symbol, presence);
        Ok(presence)
    }

    fn tls_model(&mut self) -> Result<TlsModel> {
        if !self.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let model = self.keyword(|word| match word {
            b"localdynamic" => Some(TlsModel::LocalDynamic),
            b"initialexec" => Some(TlsModel::InitialExec),
            b"localexec" => Some(TlsModel::LocalExec),
            _ => None,
        });
        let model = model.ok_or_else(|| self.expected("a thread-local storage model"))?;
        self.expect(b')').map(|()| model)
    }

    /// Parses a function from `define` or `declare` to the end of its parameters.
    pub fn header(&mut self, symbol: &mut Symbol) -> Result<(Header<'a>, Presence)> {
        self.word();
        let mut attachments = Attachments::new();
        while self.eat(b'!') {
            attachments.extend(self.cursor.attachment(self.tables)?);
        }
        let presence = self.qualifiers(symbol)?;
        let convention = self.convention()?;
        let result_attributes = self.parameter_attributes()?;
        let result = self.type_or_void()?;
        let mut call = Call {
            result,
            result_attributes,
            convention,
            is_variadic: false,
            tail: Tail::No,
        };
        self.name(b'@')?;
        self.expect(b'(')?;
        let mut parameters = SmallVec::new();
        while !call.is_variadic && self.has_item(b')', parameters.is_empty())? {
            call.is_variadic = self.ellipsis()?;
            if !call.is_variadic {
                let offset = self.position;
                let ty = self.ty()?;
                let attributes = self.parameter_attributes()?;
                let name = if self.peek() == b'%' {
                    Some(self.name(b'%')?)
                } else {
                    None
                };
                parameters.push(Parameter {
                    ty,
                    attributes,
                    name,
                    offset,
                });
            }
        }
        Ok((
            Header {
                call,
                parameters,
                attachments,
            },
            presence,
        ))
    }

    /// Takes `...` and the `)` after it.
    #[inline]
    pub fn ellipsis(&mut self) -> Result<bool> {
        if self.eat_word("...") {
            self.expect(b')').map(|()| true)
        } else {
            Ok(false)
        }
    }

    /// Reads up to `end` or to a function's body.
    pub fn trailer(&mut self, symbol: &mut Symbol, end: usize) -> Result<Trailer<'a>> {
        let mut trailer = Trailer::default();
        let is_function = symbol.kind == rcc_ir::SymbolKind::Function;
        while self.position < end && !(is_function && self.peek() == b'{') {
            if !is_function && !matches!(self.peek(), b'#' | b'"') {
                self.expect(b',')?;
            }
            let first = self.cursor;
            match self.word() {
                b"section" => {
                    symbol.section = Some(self.string()?)
                        .filter(|name| !name.is_empty())
                        .map(Into::into)
                }
                b"align" => {
                    symbol.alignment = provided_alignment(self.alignment()?)
                        .map_err(|why| error(first.position, why))?
                }
                b"unnamed_addr" => symbol.is_address_insignificant = true,
                b"local_unnamed_addr" | b"no_sanitize_address" | b"no_sanitize_hwaddress" => {}
                b"sanitize_address_dyninit" => {}
                b"comdat" => trailer.comdat = Some((first.position, self.comdat_name()?)),
                b"personality" => trailer.personality = Some(self.typed_constant()?),
                b"code_model" => {
                    let model = CodeModel::named(&self.string()?);
                    symbol.code_model = Some(
                        model
                            .ok_or_else(|| error(first.position, "there is no such code model"))?,
                    );
                }
                b"prefix" if is_function => trailer.prefix = Some(self.typed_constant()?),
                word @ (b"gc" | b"partition" | b"prologue") => {
                    fail!(first.position, "`{}` is not supported", word.escape_ascii());
                }
                b"addrspace" => {
                    self.cursor = first;
                    self.flat_address_space()?;
                }
                b"" if self.eat(b'!') => trailer
                    .attachments
                    .extend(self.cursor.attachment(self.tables)?),
                b"" if self.numbered(b'#').is_some() => trailer.attributes.push(first.position),
                _ if is_function || first.peek() == b'"' => {
                    self.cursor = first;
                    self.cursor
                        .attribute_or_group(self.tables, &mut FunctionAttributes::default())?;
                    trailer.attributes.push(first.position);
                }
                _ => return Err(first.expected("a property of a variable")),
            }
        }
        Ok(trailer)
    }

    fn comdat_name(&mut self) -> Result<Option<Name<'a>>> {
        if !self.eat(b'(') {
            return Ok(None);
        }
        let name = self.name(b'$')?;
        self.expect(b')').map(|()| Some(name))
    }
}
