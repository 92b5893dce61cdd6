//! Dispatches on the kind of instruction, and parses those that only compute a value.

use rcc_ir::{Condition, Flags, Opcode, Tail};
use smallvec::SmallVec;

use super::Cursor;
use super::body::Body;
use crate::build::{Cast, Operand};
use crate::error::{Result, fail};

#[inline]
pub fn cast_named(word: &[u8]) -> Option<Cast> {
    Some(Cast::Numeric(match word {
        b"trunc" => Opcode::Trunc,
        b"zext" => Opcode::ZExt,
        b"sext" => Opcode::SExt,
        b"fptrunc" => Opcode::FpTrunc,
        b"fpext" => Opcode::FpExt,
        b"fptoui" => Opcode::FpToUi,
        b"fptosi" => Opcode::FpToSi,
        b"uitofp" => Opcode::UiToFp,
        b"sitofp" => Opcode::SiToFp,
        b"addrspacecast" => return Some(Cast::AddressSpace),
        b"bitcast" => return Some(Cast::Bits),
        b"ptrtoint" | b"ptrtoaddr" => return Some(Cast::PointerToInteger),
        b"inttoptr" => return Some(Cast::IntegerToPointer),
        _ => return None,
    }))
}

#[inline]
pub fn binary_named(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"add" => Opcode::Add,
        b"sub" => Opcode::Sub,
        b"mul" => Opcode::Mul,
        b"udiv" => Opcode::UDiv,
        b"sdiv" => Opcode::SDiv,
        b"urem" => Opcode::URem,
        b"srem" => Opcode::SRem,
        b"and" => Opcode::And,
        b"or" => Opcode::Or,
        b"xor" => Opcode::Xor,
        b"shl" => Opcode::Shl,
        b"lshr" => Opcode::LShr,
        b"ashr" => Opcode::AShr,
        b"fadd" => Opcode::FAdd,
        b"fsub" => Opcode::FSub,
        b"fmul" => Opcode::FMul,
        b"fdiv" => Opcode::FDiv,
        b"frem" => Opcode::FRem,
        _ => return None,
    })
}

impl Cursor<'_> {
    #[inline]
    fn flags(&mut self, meaning: impl Fn(&[u8]) -> Option<Flags>) -> Flags {
        let mut flags = Flags::empty();
        // Most instructions have none, and go straight on to an integer or pointer type.
        while !matches!(self.peek(), b'i' | b'p')
            && let Some(flag) = self.keyword(&meaning)
        {
            flags |= flag;
        }
        flags
    }

    #[inline]
    pub fn integer_flags(&mut self) -> Flags {
        self.flags(|word| match word {
            b"nuw" => Some(Flags::NO_UNSIGNED_WRAP),
            b"nsw" => Some(Flags::NO_SIGNED_WRAP),
            b"exact" => Some(Flags::EXACT),
            b"disjoint" => Some(Flags::DISJOINT),
            b"nneg" => Some(Flags::NON_NEGATIVE),
            _ => None,
        })
    }

    #[inline]
    pub fn float_flags(&mut self) -> Flags {
        self.flags(|word| match word {
            b"nnan" => Some(Flags::NO_NANS),
            b"ninf" => Some(Flags::NO_INFINITIES),
            b"nsz" => Some(Flags::NO_SIGNED_ZEROS),
            b"arcp" => Some(Flags::ALLOW_RECIPROCAL),
            b"contract" => Some(Flags::ALLOW_CONTRACTION),
            b"afn" => Some(Flags::ALLOW_APPROXIMATION),
            b"reassoc" => Some(Flags::ALLOW_REASSOCIATION),
            b"fast" => Some(!Flags::UNPREDICTABLE),
            _ => None,
        })
    }

    /// Parses the flags of a `getelementptr`.
    #[inline]
    pub fn address_flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            if self.eat_word("inbounds") || self.eat_word("nusw") {
                flags |= Flags::NO_SIGNED_WRAP;
            } else if self.eat_word("nuw") {
                flags |= Flags::NO_UNSIGNED_WRAP;
            } else {
                return flags;
            }
        }
    }

    #[inline]
    pub fn condition(&mut self, is_float: bool) -> Result<Condition> {
        let found = self.keyword(|word| {
            let is_named =
                |name: &str| name.len() == word.len() && name.bytes().eq(word.iter().copied());
            Condition::ALL
                .iter()
                .find(|(condition, name)| condition.is_float() == is_float && is_named(name))
        });
        found
            .map(|&(condition, _)| condition)
            .ok_or_else(|| self.expected("a comparison predicate"))
    }

    /// Parses the indices of `extractvalue` or `insertvalue`.
    fn member_indices(&mut self) -> Result<SmallVec<[u64; 4]>> {
        self.expect(b',')?;
        let mut indices = SmallVec::from_slice(&[self.unsigned()?]);
        while self.eat_operand_comma() {
            indices.push(self.unsigned()?);
        }
        Ok(indices)
    }
}

impl Body<'_, '_> {
    /// Parses any instruction but a phi, from its opcode up to its attachments. The common ones
    /// come first, to keep this function small.
    #[inline]
    pub fn instruction(&mut self) -> Result<Operand> {
        match self.text.peek() {
            b'l' if self.text.eat_word("load") => self.load(),
            b's' if self.text.eat_word("store") => self.store().map(|()| Operand::VOID),
            b'g' if self.text.eat_word("getelementptr") => self.element_address(),
            b'b' if self.text.eat_word("br") => self.branch().map(|()| Operand::VOID),
            b'i' if self.text.eat_word("icmp") => self.compare(false),
            b'c' if self.text.eat_word("call") => self.call(Tail::No),
            b'a' if self.text.eat_word("alloca") => self.allocate(),
            _ => self.other_instruction(),
        }
    }

    fn other_instruction(&mut self) -> Result<Operand> {
        let first = self.text.cursor;
        match self.text.word() {
            b"tail" => self
                .text
                .expect_word("call")
                .and_then(|()| self.call(Tail::Allowed)),
            b"ret" => self.return_value().map(|()| Operand::VOID),
            word if let Some(opcode) = binary_named(word) => self.binary(opcode),
            word if let Some(cast) = cast_named(word) => self.cast(cast),
            word => self.rare_instruction(word, first),
        }
    }

    fn rare_instruction(&mut self, word: &[u8], first: Cursor) -> Result<Operand> {
        match word {
            b"select" => {
                let flags = self.text.float_flags();
                let operands = self.operands()?;
                self.builder.select(&self.text.types, operands, flags)
            }
            b"fcmp" => self.compare(true),
            b"fneg" => {
                let flags = self.text.float_flags();
                let operand = self.typed_operand()?;
                self.builder.negate(operand, flags)
            }
            b"freeze" => self
                .typed_operand()
                .map(|operand| self.builder.freeze(&self.text.types, operand)),
            b"extractelement" => self
                .operands()
                .and_then(|[vector, index]| self.builder.extract_lane(vector, index)),
            b"insertelement" => self
                .operands()
                .and_then(|[vector, lane, at]| self.builder.insert_lane(vector, lane, at)),
            b"shufflevector" => {
                let [left, right] = self.operands()?;
                self.text.expect(b',')?;
                self.builder
                    .shuffle(left, right, &self.text.typed_constant()?)
            }
            b"extractvalue" => {
                let whole = self.typed_operand()?;
                let indices = self.text.member_indices()?;
                self.builder
                    .extract_value(&self.text.types, whole, &indices)
            }
            b"insertvalue" => {
                let [whole, part] = self.operands()?;
                let indices = self.text.member_indices()?;
                self.builder
                    .insert_value(&self.text.types, whole, part, &indices)
            }
            b"musttail" => self
                .text
                .expect_word("call")
                .and_then(|()| self.call(Tail::Required)),
            b"notail" => {
                self.builder.keep_frame();
                self.text
                    .expect_word("call")
                    .and_then(|()| self.call(Tail::No))
            }
            b"atomicrmw" => self.atomic_update(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => self.fence().map(|()| Operand::VOID),
            b"switch" => self.switch().map(|()| Operand::VOID),
            b"indirectbr" => self.indirect_branch().map(|()| Operand::VOID),
            b"unreachable" => {
                self.builder.unreachable();
                Ok(Operand::VOID)
            }
            b"invoke" => self.invoke(),
            b"landingpad" => self.landing_pad(),
            b"resume" => {
                let exception = self.typed_operand()?;
                self.builder
                    .resume(&self.text.types, exception)
                    .map(|()| Operand::VOID)
            }
            b"catchswitch" | b"catchpad" | b"cleanuppad" => {
                fail!(
                    first.position,
                    "Windows exception handling (`{}`) is not supported",
                    word.escape_ascii()
                );
            }
            b"callbr" => self.assembly_branch(),
            b"va_arg" => self.next_argument(),
            _ if first.peek() == b'}' || first.is_at_label() => {
                fail!(
                    first.position,
                    "the block before this does not end in a terminator"
                );
            }
            _ => Err(first.expected("an instruction")),
        }
    }

    /// Parses operands with their types, separated by commas.
    #[inline]
    pub fn operands<const COUNT: usize>(&mut self) -> Result<[Operand; COUNT]> {
        let mut operands = [self.typed_operand()?; COUNT];
        for operand in &mut operands[1..] {
            self.text.expect(b',')?;
            *operand = self.typed_operand()?;
        }
        Ok(operands)
    }

    /// Parses a type and two operands of that type.
    #[inline]
    fn operand_pair(&mut self) -> Result<(Operand, Operand)> {
        let left = self.typed_operand()?;
        self.text.expect(b',')?;
        Ok((left, self.operand(left.ty)?))
    }

    fn binary(&mut self, opcode: Opcode) -> Result<Operand> {
        let flags = if opcode >= Opcode::FAdd {
            self.text.float_flags()
        } else {
            self.text.integer_flags()
        };
        let (left, right) = self.operand_pair()?;
        self.builder.binary(opcode, left, right, flags)
    }

    fn compare(&mut self, is_float: bool) -> Result<Operand> {
        let flags = if is_float {
            self.text.float_flags()
        } else {
            Flags::empty()
        };
        self.text.eat_word("samesign");
        let condition = self.text.condition(is_float)?;
        let (left, right) = self.operand_pair()?;
        self.builder.compare(condition, left, right, flags)
    }

    fn cast(&mut self, cast: Cast) -> Result<Operand> {
        let flags = match cast {
            Cast::Numeric(Opcode::FpExt | Opcode::FpTrunc) => self.text.float_flags(),
            _ => self.text.integer_flags(),
        };
        let operand = self.typed_operand()?;
        self.text.expect_word("to")?;
        let ty = self.text.ty()?;
        self.builder
            .cast(&self.text.types, cast, operand, ty, flags)
    }
}
