//! The syntax of types.

use rcc_ir::Type;

use super::Parser;
use super::cursor::is_name_byte;
use crate::error::{Result, error, fail};
use crate::module::{Shape, SourceType, integer_type, vector_type};

/// Whether a type, rather than an attribute, starts with `word`.
pub fn is_type_keyword(word: &[u8]) -> bool {
    matches!(word, [b'i', b'0'..=b'9', ..] | b"ptr" | b"void")
        || float_type(word).is_some()
        || is_unsupported(word)
}

fn float_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"double" => Type::F64,
        b"float" => Type::F32,
        b"half" => Type::F16,
        b"bfloat" => Type::BF16,
        b"x86_fp80" => Type::F80,
        b"fp128" => Type::F128,
        _ => return None,
    })
}

fn is_unsupported(word: &[u8]) -> bool {
    matches!(
        word,
        b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"token" | b"metadata" | b"label" | b"target"
    )
}

impl super::Cursor<'_> {
    /// Whether the preceding type may continue, as in `i8*`, `i8 addrspace(1)*` and `void (i8)*`.
    #[inline(always)]
    pub fn is_at_pointer_suffix(&self) -> bool {
        matches!(self.peek(), b'*' | b'(') || self.peek() == b'a' && self.is_at_word("addrspace")
    }
}

impl Parser<'_, '_> {
    /// Parses any type but void.
    #[inline(always)]
    pub fn ty(&mut self) -> Result<SourceType> {
        let ty = match self.window(0) {
            Some(b"ptr " | b"ptr,") if self.peek_at(4) != b'a' => SourceType::POINTER,
            Some(b"i32 " | b"i32,") => SourceType::Plain(Type::I32),
            Some(b"i64 " | b"i64,") => SourceType::Plain(Type::I64),
            _ => return self.other_type(),
        };
        self.advance(3);
        if self.is_at_pointer_suffix() {
            self.typed_pointer(ty)
        } else {
            Ok(ty)
        }
    }

    fn other_type(&mut self) -> Result<SourceType> {
        let start = self.position;
        let ty = self.type_or_void()?;
        if ty == SourceType::VOID {
            fail!(start, "only the result of a function can be void");
        }
        Ok(ty)
    }

    pub fn type_or_void(&mut self) -> Result<SourceType> {
        let start = self.position;
        let ty = match self.peek() {
            b'i' if let Some((bits, length)) = self.small_number(1) => {
                self.advance(1 + length);
                integer_type(bits).map_err(|why| error(start, why))?
            }
            b'%' => {
                let name = self.name(b'%')?;
                match self.tables.named_types.get(&name) {
                    Some(&ty) => ty,
                    None if self.is_at_pointer_suffix()
                        && let pointer = self.typed_pointer(SourceType::VOID)?
                        && pointer.is_pointer() =>
                    {
                        pointer
                    }
                    None => fail!(start, "type %{name} is never defined, or contains itself"),
                }
            }
            b'[' | b'{' | b'<' => self.nested(Self::compound_type)?,
            _ if self.eat_word("ptr") => self.address_space()?,
            _ if self.eat_word("void") => SourceType::VOID,
            _ if let Some(ty) = self.keyword(float_type) => SourceType::Plain(ty),
            _ if is_unsupported(self.peek_word()) => {
                fail!(
                    start,
                    "type {} is not supported",
                    self.word().escape_ascii()
                )
            }
            _ => return Err(self.expected("a type")),
        };
        if self.is_at_pointer_suffix() {
            self.typed_pointer(ty)
        } else {
            Ok(ty)
        }
    }

    /// Takes the `*` of a typed pointer, with any parameters before it. Returns `ty` if there is
    /// none.
    #[cold]
    fn typed_pointer(&mut self, mut ty: SourceType) -> Result<SourceType> {
        loop {
            let before = self.cursor;
            if self.peek() == b'(' {
                self.skip_parentheses()?;
            }
            let pointer = self.address_space()?;
            if !self.eat(b'*') {
                self.cursor = before;
                return Ok(ty);
            }
            ty = pointer;
        }
    }

    /// Takes any `addrspace(N)`, and returns the type of the pointers into that space.
    #[inline]
    pub fn address_space(&mut self) -> Result<SourceType> {
        if !self.is_at_word("addrspace") {
            return Ok(SourceType::POINTER);
        }
        let start = self.position;
        let space = self.address_space_number()?;
        let ty = self.types.layout.pointer_type(space);
        ty.map_err(|why| error(start, why))
    }

    /// Takes the `addrspace(N)` of a function, a call or an `alloca`.
    pub fn flat_address_space(&mut self) -> Result {
        let start = self.position;
        let space = self.address_space_number()?;
        let outcome = self.types.layout.check_flat(space);
        outcome.map_err(|why| error(start, why))
    }

    fn address_space_number(&mut self) -> Result<u64> {
        self.expect_word("addrspace")?;
        self.expect(b'(')?;
        let space = self.unsigned()?;
        self.expect(b')').map(|()| space)
    }

    fn compound_type(&mut self) -> Result<SourceType> {
        let start = self.position;
        let shape = if self.eat(b'[') {
            let (count, element) = self.repetition(b']')?;
            Shape::Array { element, count }
        } else {
            let is_packed = self.eat(b'<');
            if !self.eat(b'{') {
                return self.vector_type(start);
            }
            let mut fields = Vec::new();
            while self.has_item(b'}', fields.is_empty())? {
                fields.push(self.ty()?);
            }
            if is_packed {
                self.expect(b'>')?;
            }
            Shape::Struct {
                fields: fields.into(),
                is_packed,
            }
        };
        self.types.intern(shape).map_err(|why| error(start, why))
    }

    /// Parses `N x type`, up to and including `close`.
    fn repetition(&mut self, close: u8) -> Result<(u64, SourceType)> {
        let count = self.count()?;
        let element = self.ty()?;
        self.expect(close).map(|()| (count, element))
    }

    /// Parses `N x`, or `Nx`.
    fn count(&mut self) -> Result<u64> {
        let joined = |word: &[u8]| str::from_utf8(word.strip_suffix(b"x")?).ok()?.parse().ok();
        match self.unsigned() {
            Ok(count) if !is_name_byte(self.peek_at(1)) && self.eat(b'x') => Ok(count),
            Ok(_) => Err(self.expected("`x`")),
            Err(error) => self.keyword(joined).ok_or(error),
        }
    }

    fn vector_type(&mut self, start: usize) -> Result<SourceType> {
        let is_scalable = self.eat_word("vscale");
        if is_scalable && !self.eat_word("x") {
            return Err(self.expected("`x`"));
        }
        let (lanes, element) = self.repetition(b'>')?;
        vector_type(element, lanes, is_scalable).map_err(|why| error(start, why))
    }

    /// Parses a type, which must be `expected`.
    #[inline]
    pub fn expect_type(&mut self, expected: SourceType) -> Result {
        let start = self.position;
        let found = self.ty()?;
        self.types.check(found, expected, start)
    }
}
