//! The syntax of constants.

use rcc_ir::{SymbolId, Type};

use super::cursor::unescape_into;
use super::instruction::{binary_named, cast_named};
use super::{Global, Parser};
use crate::build::DataWriter;
use crate::error::{Result, error, fail};
use crate::module::{Constant, Form, Shape, SourceType};

/// Whether a constant, rather than an attribute, starts with `word`.
pub fn is_constant_keyword(word: &[u8]) -> bool {
    let is_literal = matches!(
        word,
        b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"c"
    );
    let is_special = matches!(
        word,
        b"splat" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"none"
    );
    let is_other = matches!(
        word,
        b"getelementptr"
            | b"icmp"
            | b"fcmp"
            | b"select"
            | b"ptrauth"
            | b"fneg"
            | [b'u', b'0', b'x', ..]
    );
    let moves_lanes = matches!(
        word,
        b"extractelement" | b"insertelement" | b"shufflevector"
    );
    is_literal
        || is_special
        || is_other
        || moves_lanes
        || binary_named(word).is_some()
        || cast_named(word).is_some()
}

impl Parser<'_, '_> {
    pub fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub fn constant(&mut self, ty: SourceType) -> Result<Constant> {
        let start = self.position;
        let lowered = ty.lowered();
        let is_integer = ty.is_scalar_integer();
        let form = match self.peek() {
            _ if is_integer && let Some(value) = self.small_integer() => {
                return Ok(Constant::integer(ty, value));
            }
            b'0'..=b'9' | b'-' if is_integer => Form::Bits(self.integer(lowered)?),
            b'u' if is_integer && self.peek_at(1) == b'0' => Form::Bits(self.integer(lowered)?),
            b'0'..=b'9' | b'-' | b'+' if lowered.is_float() && !lowered.is_vector() => {
                Form::Bits(self.float(lowered)?)
            }
            b'@' if ty.is_scalar_pointer() => Form::Address(self.symbol()?, 0),
            b'c' if self.peek_at(1) == b'"' => self.byte_string(ty)?,
            b'[' | b'{' | b'<' => self.nested(|parser| parser.elements(ty))?,
            b'a'..=b'z' => {
                let constant = self.nested(|parser| parser.keyword_constant(ty))?;
                return if constant.ty == ty {
                    Ok(constant)
                } else {
                    Err(self.types.mismatch(start, ty, constant.ty))
                };
            }
            _ => return Err(self.expected(&format!("a value of type {}", self.types.describe(ty)))),
        };
        Ok(Constant { ty, form })
    }

    /// Parses a constant of type `ty` into an initializer at `offset`. It goes member by member, so
    /// that a large aggregate is never held in memory as a tree.
    pub fn write_constant(
        &mut self,
        writer: &mut DataWriter,
        ty: SourceType,
        offset: u64,
    ) -> Result {
        let start = self.position;
        match self.peek() {
            b'[' | b'{' | b'<' if self.types.shape(ty).is_some() => self.nested(|parser| {
                parser.each_element(ty, |parser, element, inner| {
                    parser.write_constant(writer, element, offset + inner)
                })
            }),
            b'c' if self.peek_at(1) == b'"' => {
                self.position += 1;
                let raw = self.raw_string()?;
                let length = writer.bytes(offset, |bytes| unescape_into(raw, bytes));
                self.check_string_type(ty, length.map_err(|why| error(start, why))?, start)
            }
            _ => {
                let constant = self.constant(ty)?;
                writer
                    .constant(&self.types, &constant, offset)
                    .map_err(|why| error(start, why))
            }
        }
    }

    pub fn symbol(&mut self) -> Result<SymbolId> {
        let start = self.position;
        let name = self.name(b'@')?;
        match self.tables.globals.get(&name) {
            Some(&Global::Symbol(symbol)) => Ok(symbol),
            Some(_) => fail!(start, "@{name} has no address"),
            None => fail!(start, "@{name} is never declared"),
        }
    }

    fn byte_string(&mut self, ty: SourceType) -> Result<Form> {
        let start = self.position;
        self.position += 1;
        let bytes = self.string()?.into_owned();
        self.check_string_type(ty, bytes.len() as u64, start)
            .map(|()| Form::Bytes(bytes))
    }

    fn check_string_type(&self, ty: SourceType, count: u64, start: usize) -> Result {
        if self.types.shape(ty)
            != Some(&Shape::Array {
                element: SourceType::Plain(Type::I8),
                count,
            })
        {
            fail!(
                start,
                "expected a value of type {}, found [{count} x i8]",
                self.types.describe(ty)
            );
        }
        Ok(())
    }

    fn elements(&mut self, ty: SourceType) -> Result<Form> {
        let mut elements = Vec::with_capacity(ty.lowered().lanes() as usize);
        self.each_element(ty, |parser, element, _| {
            parser.constant(element).map(|part| elements.push(part))
        })?;
        Ok(Form::Elements(elements))
    }

    /// Lets `take` parse each element, given its type and its offset in an aggregate.
    fn each_element(
        &mut self,
        ty: SourceType,
        mut take: impl FnMut(&mut Self, SourceType, u64) -> Result,
    ) -> Result {
        let start = self.position;
        let (open, close, count): (&[u8], &[u8], u64) = match self.types.shape(ty) {
            Some(Shape::Array { count, .. }) => (b"[", b"]", *count),
            Some(Shape::Struct {
                fields,
                is_packed: false,
            }) => (b"{", b"}", fields.len() as u64),
            Some(Shape::Struct {
                fields,
                is_packed: true,
            }) => (b"<{", b"}>", fields.len() as u64),
            None if ty.is_fixed_vector() => (b"<", b">", ty.lowered().lanes().into()),
            _ => return Err(self.expected(&format!("a value of type {}", self.types.describe(ty)))),
        };
        open.iter().try_for_each(|&byte| self.expect(byte))?;
        let mut taken = 0;
        while self.has_item(close[0], taken == 0)? {
            if taken == count {
                fail!(
                    self.position,
                    "type {} has only {count} elements",
                    self.types.describe(ty)
                );
            }
            let member = self.types.member(ty, taken);
            let (element, offset) =
                member.map_or((ty.vector(0), 0), |member| (member.ty, member.offset));
            self.expect_type(element)?;
            take(self, element, offset)?;
            taken += 1;
        }
        if taken != count {
            fail!(
                start,
                "type {} needs {count} elements, not {taken}",
                self.types.describe(ty)
            );
        }
        close[1..].iter().try_for_each(|&byte| self.expect(byte))
    }

    /// Parses a constant that starts with a keyword. The caller must check that the result has type
    /// `ty`.
    pub fn keyword_constant(&mut self, ty: SourceType) -> Result<Constant> {
        let first = self.cursor;
        let invalid = |why| error(first.position, why);
        Ok(match self.word() {
            b"null" => Constant {
                ty: if ty.is_scalar_pointer() {
                    ty
                } else {
                    SourceType::POINTER
                },
                form: Form::Zero,
            },
            b"zeroinitializer" => Constant {
                ty,
                form: Form::Zero,
            },
            b"undef" | b"poison" => Constant {
                ty,
                form: Form::Undefined,
            },
            word @ (b"true" | b"false") => {
                Constant::integer(SourceType::BOOLEAN, (word == b"true").into())
            }
            b"dso_local_equivalent" => self.constant(SourceType::POINTER)?.local_equivalent(),
            b"no_cfi" => self.constant(SourceType::POINTER)?,
            b"blockaddress" => self.block_address(first.position)?,
            b"getelementptr" => self.constant_element_address(first.position)?,
            b"splat" if ty.lowered().is_vector() => {
                self.expect(b'(')?;
                self.expect_type(ty.vector(0))?;
                let lane = self.constant(ty.vector(0))?;
                self.expect(b')')?;
                lane.spread(ty.lowered())
            }
            word if let Some(cast) = cast_named(word) => {
                self.expect(b'(')?;
                let operand = self.typed_constant()?;
                self.expect_word("to")?;
                let to = self.ty()?;
                self.expect(b')')?;
                let opcode = cast.lower(&self.types, operand.ty, to, first.position)?;
                operand.convert(opcode, to)
            }
            word if let Some(opcode) =
                binary_named(word).filter(|_| matches!(ty, SourceType::Plain(_))) =>
            {
                self.integer_flags();
                let [left, right] = [b'(', b','].map(|before| {
                    self.expect(before)?;
                    self.expect_type(ty)?;
                    self.constant(ty)
                });
                let combined = left?.combine(opcode, right?);
                self.expect(b')').map(|()| combined)?
            }
            word @ (b"icmp" | b"fcmp") => {
                let condition = self.condition(word == b"fcmp")?;
                let [left, right] = self.constant_operands()?;
                left.compare(condition, right).map_err(invalid)?
            }
            b"select" => {
                let [condition, yes, no] = self.constant_operands()?;
                condition.select(yes, no).map_err(invalid)?
            }
            b"fneg" => {
                let [operand] = self.constant_operands()?;
                operand.negate().map_err(invalid)?
            }
            b"extractelement" => {
                let [vector, index] = self.constant_operands()?;
                vector.extract_lane(index).map_err(invalid)?
            }
            b"insertelement" => {
                let [vector, lane, index] = self.constant_operands()?;
                vector.insert_lane(lane, index).map_err(invalid)?
            }
            b"shufflevector" => {
                let [left, right, mask] = self.constant_operands()?;
                left.shuffle(right, mask).map_err(invalid)?
            }
            b"ptrauth" => fail!(first.position, "ptrauth is not supported in constants"),
            _ => {
                return Err(first.expected(&format!("a value of type {}", self.types.describe(ty))));
            }
        })
    }

    /// Parses the operands of a constant expression, which stand in parentheses with their types.
    fn constant_operands<const COUNT: usize>(&mut self) -> Result<[Constant; COUNT]> {
        let start = self.position;
        let mut operands = Vec::new();
        self.expect(b'(')?;
        while self.has_item(b')', operands.is_empty())? {
            operands.push(self.typed_constant()?);
        }
        operands
            .try_into()
            .map_err(|_| error(start, format_args!("expected {COUNT} operands")))
    }

    fn block_address(&mut self, start: usize) -> Result<Constant> {
        self.expect(b'(')?;
        let function = self.symbol()?;
        self.expect(b',')?;
        let block = self.name(b'%')?;
        self.expect(b')')?;
        let Some(&(label, _)) = self
            .tables
            .labels
            .get(&function)
            .and_then(|labels| labels.get(&block))
        else {
            fail!(
                start,
                "blockaddress needs a function that this module defines"
            );
        };
        Ok(Constant {
            ty: SourceType::POINTER,
            form: Form::Address(label, 0),
        })
    }

    fn constant_element_address(&mut self, start: usize) -> Result<Constant> {
        self.address_flags();
        if self.eat_word("inrange") {
            self.skip_parentheses()?;
        }
        self.expect(b'(')?;
        let pointee = self.ty()?;
        self.expect(b',')?;
        let base = self.typed_constant()?;
        let mut indices = Vec::new();
        while self.has_item(b')', false)? {
            self.eat_word("inrange");
            indices.push(self.typed_constant()?);
        }
        if !base.ty.is_pointer() {
            fail!(start, "getelementptr needs a pointer");
        }
        base.element_address(&self.types, pointee, &indices)
            .map_err(|why| error(start, why))
    }
}
