//! Reads the records of `call`, `invoke` and `callbr`.

use rcc_ir::{Flags, Tail};

use super::attributes::List;
use super::body::Body;
use super::corrupt;
use super::instruction::float_flags;
use super::types::FunctionType;
use super::values::Entry;
use crate::build::{Argument, Call, Intrinsic, Operand, RecordKind, number_exits};
use crate::error::{Result, error, fail};
use crate::module::{SourceType, convention_numbered};

/// These flags share an operand with the calling convention of a `call`.
const IS_TAIL: u64 = 1;
const MUST_BE_TAIL: u64 = 1 << 14;
const IS_NEVER_TAIL: u64 = 1 << 16;
const HAS_FLOAT_FLAGS: u64 = 1 << 17;
const CONVENTION_MASK: u64 = 0x3ff;

/// The operands that precede the function type in a record.
struct Head<'b> {
    attributes: &'b List,
    convention: u64,
    tail: Tail,
    flags: Flags,
}

impl<'b> Body<'b> {
    fn head(&mut self) -> Result<Head<'b>> {
        let attributes = self
            .tables
            .attributes
            .list(self.record.take()?, self.builder.offset)?;
        Ok(Head {
            attributes,
            convention: self.record.take()?,
            tail: Tail::No,
            flags: Flags::empty(),
        })
    }

    /// Reads an operand bundle, which belongs to the next call.
    #[cold]
    pub fn note_bundle(&mut self) -> Result {
        let tag = self.record.take()?;
        if self.bundle_name(tag) != b"kcfi" {
            self.bundle.get_or_insert(tag);
            return Ok(());
        }
        let mut operands = Vec::new();
        while !self.record.rest().is_empty() {
            operands.push(self.typed_operand()?);
        }
        self.builder.expect_callee_type(&operands)
    }

    fn bundle_name(&self, tag: u64) -> &'b [u8] {
        let tags = &self.tables.bundle_tags;
        tags.get(tag as usize).map_or(&[], |name| name)
    }

    pub fn call(&mut self) -> Result<Operand> {
        let mut head = self.head()?;
        let bits = head.convention;
        head.convention >>= 1;
        if bits & HAS_FLOAT_FLAGS != 0 {
            head.flags = float_flags(self.record.take()?);
        }
        if bits & IS_NEVER_TAIL != 0 {
            self.builder.keep_frame();
        }
        if bits & (IS_TAIL | MUST_BE_TAIL) != 0 {
            head.tail = if bits & MUST_BE_TAIL != 0 {
                Tail::Required
            } else {
                Tail::Allowed
            };
        }
        self.callee_and_arguments(head)
    }

    pub fn invoke(&mut self) -> Result<Operand> {
        let head = self.head()?;
        let next = self.target()?;
        let pad = self.target()?;
        let result = self.callee_and_arguments(head)?;
        self.builder.leave_invoke(next, pad).map(|()| result)
    }

    pub fn assembly_branch(&mut self) -> Result<Operand> {
        let head = self.head()?;
        let next = self.target()?;
        let labels = (0..self.record.take()?)
            .map(|_| self.target())
            .collect::<Result<Vec<_>>>()?;
        let (ty, result) = self.function_type()?;
        let (callee, _) = self.typed_id()?;
        let Some(mut statement) = self.constants().assembly(callee)? else {
            fail!(self.builder.offset, "callbr needs inline assembly");
        };
        let labels = number_exits(&mut statement, next, &labels);
        self.arguments(ty, head.attributes, usize::MAX)?;
        let outputs =
            self.builder
                .inline_assembly(&self.types, statement, result, &self.lists.arguments)?;
        self.builder.leave_assembly(next, &labels).map(|()| outputs)
    }

    /// Takes the type of the callee, and returns it with the type of its result.
    fn function_type(&mut self) -> Result<(&'b FunctionType, SourceType)> {
        let types = &self.tables.types;
        let offset = self.builder.offset;
        let ty = types.function(self.record.take()?, offset)?;
        Ok((ty, types.value_or_void(ty.result, offset)?))
    }

    fn callee_and_arguments(&mut self, head: Head) -> Result<Operand> {
        let (ty, result) = self.function_type()?;
        let (callee, pointer) = self.typed_id()?;
        let symbol = match self.entry(callee) {
            Entry::Symbol(symbol) => Some(symbol),
            Entry::Intrinsic(position) => {
                let intrinsic = self.tables.intrinsics[position as usize];
                return self.intrinsic(
                    (intrinsic, self.tables.names[callee as usize]),
                    &head,
                    ty,
                    result,
                );
            }
            Entry::Constant { .. }
                if let Some(statement) = self.constants().assembly(callee)? =>
            {
                self.arguments(ty, head.attributes, usize::MAX)?;
                return self.builder.inline_assembly(
                    &self.types,
                    statement,
                    result,
                    &self.lists.arguments,
                );
            }
            _ => None,
        };
        self.types
            .check(pointer, SourceType::POINTER, self.builder.offset)?;
        let address = self.operand_at(callee, pointer)?.value;
        self.arguments(ty, head.attributes, usize::MAX)?;
        let mut call = Call {
            result,
            result_attributes: head.attributes.result()?,
            convention: convention_numbered(head.convention & CONVENTION_MASK)
                .map_err(|why| error(self.builder.offset, why))?,
            is_variadic: ty.is_variadic,
            tail: head.tail,
        };
        self.builder.complete_call(
            &mut call,
            head.attributes.at_call,
            symbol,
            &mut self.lists.arguments,
        )?;
        self.builder
            .call(&self.types, &call, address, &self.lists.arguments)
    }

    /// Reads the first `wanted` arguments.
    fn arguments(&mut self, ty: &FunctionType, attributes: &List, wanted: usize) -> Result {
        self.arguments_of(None, ty, attributes, wanted)
    }

    fn arguments_of(
        &mut self,
        mut intrinsic: Option<&mut Intrinsic>,
        ty: &FunctionType,
        attributes: &List,
        wanted: usize,
    ) -> Result {
        if let Some(tag) = self.bundle.take()
            && !intrinsic.as_deref().is_some_and(|it| it.ignores_bundles())
        {
            let name = self.bundle_name(tag);
            fail!(
                self.builder.offset,
                "operand bundle \"{}\" is not supported",
                name.escape_ascii()
            );
        }
        self.lists.arguments.clear();
        for position in 0..wanted {
            let operand = match ty.parameters.get(position) {
                Some(&ty)
                    if let Some(intrinsic) = &mut intrinsic
                        && self.tables.types.is_metadata(ty) =>
                {
                    let number = self.value_id()?;
                    self.builder.metadata_argument(
                        intrinsic,
                        self.metadata().id(number, self.builder.offset)?,
                    )?;
                    continue;
                }
                Some(&ty) => self.operand(self.tables.types.value(ty, self.builder.offset)?)?,
                None if self.record.rest().is_empty() => break,
                None if ty.is_variadic => {
                    let unnamed = self.typed_operand()?;
                    self.builder.check_unnamed(&self.types, unnamed)?;
                    unnamed
                }
                None => {
                    return Err(corrupt(
                        self.builder.offset,
                        "a call has too many arguments",
                    ));
                }
            };
            self.lists.arguments.push(Argument {
                operand,
                attributes: attributes.parameter(position)?,
            });
        }
        Ok(())
    }

    fn intrinsic(
        &mut self,
        (intrinsic, name): (Intrinsic, &[u8]),
        head: &Head,
        ty: &FunctionType,
        result: SourceType,
    ) -> Result<Operand> {
        if self.source.declarations.keeps_debug_records
            && let Some(kind) = RecordKind::of_intrinsic(name)
        {
            self.note_debug_call(kind)?;
        }
        let wanted = match intrinsic {
            Intrinsic::Unsupported => fail!(
                self.builder.offset,
                "intrinsic @{} is not supported",
                name.escape_ascii()
            ),
            Intrinsic::Ignored | Intrinsic::ScopeDeclaration => 0,
            Intrinsic::Assume => self.builder.keeps_hints().into(),
            Intrinsic::Identity => 1,
            _ => usize::MAX,
        };
        let mut intrinsic = intrinsic.at_call(&head.attributes.at_call);
        self.arguments_of(Some(&mut intrinsic), ty, head.attributes, wanted)?;
        self.builder.intrinsic(
            &mut self.types,
            intrinsic,
            result,
            &self.lists.arguments,
            head.flags,
        )
    }
}
