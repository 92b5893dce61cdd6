//! The syntax of calls.

use rcc_ir::{Flags, SymbolId, Tail, Value};
use smallvec::SmallVec;

use super::Global;
use super::body::Body;
use crate::build::{Argument, Call, Intrinsic, Operand, RecordKind};
use crate::error::{Result, fail};
use crate::module::SourceType;

enum Callee {
    Direct(SymbolId),
    Indirect(Value),
    Intrinsic(Intrinsic),
    Debug(RecordKind),
}

impl Body<'_, '_> {
    /// Parses a call, starting after the word `call`.
    pub fn call(&mut self, tail: Tail) -> Result<Operand> {
        let flags = self.text.float_flags();
        let convention = self.text.convention()?;
        let result_attributes = self.text.parameter_attributes()?;
        let result = self.text.type_or_void()?;
        let mut call = Call {
            result,
            result_attributes,
            convention,
            is_variadic: false,
            tail,
        };
        let stated = if self.text.eat(b'(') {
            Some(self.parameter_types(&mut call)?)
        } else {
            None
        };
        if self.text.is_at_word("asm") {
            return self.assembly_call(result);
        }
        let (address, symbol) = match self.callee()? {
            Callee::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, result, flags),
            Callee::Debug(kind) => return self.debug_call(kind).map(|()| Operand::VOID),
            Callee::Direct(symbol) => (self.builder.symbol_address(symbol, 0), Some(symbol)),
            Callee::Indirect(address) => (address, None),
        };
        self.arguments(usize::MAX)?;
        if let Some(stated) = stated {
            let count = if call.is_variadic {
                stated.len()
            } else {
                usize::MAX
            };
            if !self
                .lists
                .arguments
                .iter()
                .take(count)
                .map(|it| it.operand.ty)
                .eq(stated)
            {
                fail!(
                    self.builder.offset,
                    "the arguments of this call do not fit its function type"
                );
            }
            for unnamed in self.lists.arguments.iter().skip(count) {
                self.builder
                    .check_unnamed(&self.text.types, unnamed.operand)?;
            }
        }
        let attributes = self.text.call_attributes()?;
        if self.text.peek() == b'[' {
            self.bundles()?;
        }
        self.builder
            .complete_call(&mut call, attributes, symbol, &mut self.lists.arguments)?;
        self.builder
            .call(&self.text.types, &call, address, &self.lists.arguments)
    }

    fn parameter_types(&mut self, call: &mut Call) -> Result<SmallVec<[SourceType; 8]>> {
        let mut types = SmallVec::new();
        while !call.is_variadic && self.text.has_item(b')', types.is_empty())? {
            call.is_variadic = self.text.ellipsis()?;
            if !call.is_variadic {
                types.push(self.text.ty()?);
            }
        }
        Ok(types)
    }

    fn callee(&mut self) -> Result<Callee> {
        let start = self.text.position;
        let tables = self.text.tables;
        if self.text.peek() != b'@' {
            return Ok(Callee::Indirect(self.operand(SourceType::POINTER)?.value));
        }
        let name = self.text.name(b'@')?;
        let undeclared =
            || Intrinsic::named(name.text(), tables.vendor_intrinsics).map(Global::Intrinsic);
        match tables.globals.get(&name).copied().or_else(undeclared) {
            Some(Global::Symbol(symbol)) => Ok(Callee::Direct(symbol)),
            Some(Global::Intrinsic(Intrinsic::Unsupported)) => {
                fail!(start, "intrinsic @{name} is not supported")
            }
            Some(_)
                if self.builder.keeps_debug_records
                    && let Some(kind) = RecordKind::of_intrinsic(name.text()) =>
            {
                Ok(Callee::Debug(kind))
            }
            Some(Global::Intrinsic(intrinsic)) => Ok(Callee::Intrinsic(intrinsic)),
            Some(Global::Unemitted) | None => fail!(start, "function @{name} is never declared"),
        }
    }

    /// Reads the first `wanted` arguments, and skips the others.
    pub fn arguments(&mut self, wanted: usize) -> Result {
        self.arguments_of(None, wanted)
    }

    fn arguments_of(&mut self, mut intrinsic: Option<&mut Intrinsic>, wanted: usize) -> Result {
        self.lists.arguments.clear();
        if wanted == 0 {
            return self.text.skip_parentheses();
        }
        self.text.expect(b'(')?;
        let mut is_first = true;
        while self.text.has_item(b')', std::mem::take(&mut is_first))? {
            if self.lists.arguments.len() == wanted {
                self.text.skip_list_item(b')')?;
                continue;
            }
            if let Some(intrinsic) = &mut intrinsic
                && self.text.eat_word("metadata")
            {
                self.builder
                    .metadata_argument(intrinsic, self.text.cursor.metadata(self.text.tables)?)?;
                continue;
            }
            // A `musttail` call in a variadic function forwards the unnamed arguments in any case.
            if self.text.peek() == b'.' && self.text.ellipsis()? {
                break;
            }
            let ty = self.text.ty()?;
            let attributes = self.text.parameter_attributes()?;
            let operand = self.operand(ty)?;
            self.lists.arguments.push(Argument {
                operand,
                attributes,
            });
        }
        Ok(())
    }

    /// Parses the operand bundles of a call to a function.
    #[cold]
    fn bundles(&mut self) -> Result {
        self.text.expect(b'[')?;
        let mut is_first = true;
        while self.text.has_item(b']', std::mem::take(&mut is_first))? {
            let start = self.text.position;
            let tag = self.text.cursor.text()?;
            if tag != "kcfi" {
                fail!(start, "operand bundle \"{tag}\" is not supported");
            }
            self.text.expect(b'(')?;
            let ty = self.text.ty()?;
            let type_id = self.operand(ty)?;
            self.text.expect(b')')?;
            self.builder.expect_callee_type(&[type_id])?;
        }
        Ok(())
    }

    pub fn refuse_bundles(&self) -> Result {
        if self.text.peek() == b'[' {
            let mut ahead = self.text.cursor;
            ahead.eat(b'[');
            fail!(
                self.text.position,
                "operand bundle \"{}\" is not supported",
                ahead.text()?
            );
        }
        Ok(())
    }

    fn intrinsic(
        &mut self,
        mut intrinsic: Intrinsic,
        result: SourceType,
        flags: Flags,
    ) -> Result<Operand> {
        let wanted = match intrinsic {
            Intrinsic::Ignored | Intrinsic::ScopeDeclaration => 0,
            Intrinsic::Assume => self.builder.keeps_hints().into(),
            Intrinsic::Identity => 1,
            _ => usize::MAX,
        };
        self.arguments_of(Some(&mut intrinsic), wanted)?;
        let intrinsic = intrinsic.at_call(&self.text.call_attributes()?);
        if intrinsic.ignores_bundles() && self.text.peek() == b'[' {
            self.text.skip_item()?;
        }
        self.refuse_bundles()?;
        self.builder.intrinsic(
            &mut self.text.types,
            intrinsic,
            result,
            &self.lists.arguments,
            flags,
        )
    }
}
