//! The syntax of instructions that address or access memory.

use rcc_ir::{Flags, Ordering, Update};

use super::Cursor;
use super::body::Body;
use crate::build::{MemoryAccess, Operand};
use crate::error::{Result, fail};

fn update_named(word: &[u8]) -> Option<Update> {
    Update::ALL
        .iter()
        .find(|(_, name)| name.as_bytes() == word)
        .map(|&(update, _)| update)
}

impl Cursor<'_> {
    #[inline]
    fn volatility(&mut self) -> MemoryAccess {
        let flags = if self.eat_word("volatile") {
            Flags::VOLATILE
        } else {
            Flags::empty()
        };
        MemoryAccess {
            flags,
            ..MemoryAccess::default()
        }
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let ordering = self.keyword(|word| match word {
            b"unordered" | b"monotonic" => Some(Ordering::Relaxed),
            b"acquire" => Some(Ordering::Acquire),
            b"release" => Some(Ordering::Release),
            b"acq_rel" => Some(Ordering::AcquireRelease),
            b"seq_cst" => Some(Ordering::Sequential),
            _ => None,
        });
        ordering.ok_or_else(|| self.expected("a memory ordering"))
    }

    /// Parses an optional synchronisation scope, and an ordering that must not be among `invalid`.
    fn atomicity(&mut self, access: &mut MemoryAccess, invalid: &[Ordering]) -> Result {
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            access
                .flags
                .set(Flags::SINGLE_THREAD, self.raw_string()? == b"singlethread");
            self.expect(b')')?;
        }
        let start = self.position;
        access.ordering = self.ordering()?;
        if invalid.contains(&access.ordering) {
            fail!(start, "this instruction cannot have this ordering");
        }
        Ok(())
    }

    #[inline(always)]
    fn optional_alignment(&mut self) -> Result<Option<u32>> {
        match self.rest().strip_prefix(b", align ") {
            Some(&[digit @ (b'1' | b'2' | b'4' | b'8'), b'\n' | b',', ..]) => {
                self.advance(9);
                Ok(Some((digit - b'0').into()))
            }
            _ => self.any_alignment(),
        }
    }

    fn any_alignment(&mut self) -> Result<Option<u32>> {
        if self.rest().starts_with(b", align ") {
            self.advance(7);
        } else if self.eat_operand_comma() {
            self.expect_word("align")?;
        } else {
            return Ok(None);
        }
        self.alignment().map(Some)
    }
}

impl Body<'_, '_> {
    pub fn load(&mut self) -> Result<Operand> {
        let is_atomic = self.text.eat_word("atomic");
        let mut access = self.text.volatility();
        let ty = self.text.ty()?;
        self.text.expect(b',')?;
        let address = self.typed_operand()?;
        if is_atomic {
            self.text
                .atomicity(&mut access, &[Ordering::Release, Ordering::AcquireRelease])?;
        }
        access.alignment = self.text.optional_alignment()?;
        self.builder.load(&self.text.types, ty, address, access)
    }

    pub fn store(&mut self) -> Result {
        let is_atomic = self.text.eat_word("atomic");
        let mut access = self.text.volatility();
        let [value, address] = self.operands()?;
        if is_atomic {
            self.text
                .atomicity(&mut access, &[Ordering::Acquire, Ordering::AcquireRelease])?;
        }
        access.alignment = self.text.optional_alignment()?;
        self.builder.store(&self.text.types, value, address, access)
    }

    pub fn atomic_update(&mut self) -> Result<Operand> {
        let mut access = self.text.volatility();
        let Some(update) = self.text.keyword(update_named) else {
            fail!(
                self.text.position,
                "atomicrmw `{}` is not supported",
                self.text.peek_word().escape_ascii()
            );
        };
        let operands = self.operands()?;
        self.text.atomicity(&mut access, &[])?;
        access.alignment = self.text.optional_alignment()?;
        self.builder
            .atomic_update(&self.text.types, update, operands, access)
    }

    pub fn compare_exchange(&mut self) -> Result<Operand> {
        self.text.eat_word("weak");
        let mut access = self.text.volatility();
        let operands = self.operands()?;
        self.text.atomicity(&mut access, &[])?;
        let on_failure = self.text.ordering()?;
        access.alignment = self.text.optional_alignment()?;
        self.builder
            .compare_exchange(&mut self.text.types, operands, access, on_failure)
    }

    pub fn fence(&mut self) -> Result {
        let mut access = MemoryAccess::default();
        self.text.atomicity(&mut access, &[Ordering::Relaxed])?;
        self.builder.fence(access);
        Ok(())
    }

    pub fn next_argument(&mut self) -> Result<Operand> {
        let list = self.typed_operand()?;
        self.text.expect(b',')?;
        self.builder.next_argument(self.text.ty()?, list)
    }

    pub fn allocate(&mut self) -> Result<Operand> {
        if self.text.is_at_word("inalloca") {
            fail!(self.text.position, "`inalloca` is not supported");
        }
        // Such a slot is ordinary memory. Calls move its contents to a register and back.
        self.text.eat_word("swifterror");
        let ty = self.text.ty()?;
        let mut count = None;
        let mut alignment = None;
        while self.text.eat_operand_comma() {
            if self.text.eat_word("align") {
                alignment = Some(self.text.alignment()?);
            } else if self.text.is_at_word("addrspace") {
                self.text.flat_address_space()?;
            } else {
                count = Some(self.typed_operand()?);
            }
        }
        self.builder
            .allocate(&self.text.types, ty, count, alignment)
    }

    pub fn element_address(&mut self) -> Result<Operand> {
        let flags = self.text.address_flags();
        let pointee = self.text.ty()?;
        self.text.expect(b',')?;
        let base = self.typed_operand()?;
        self.lists.operands.clear();
        while self.text.eat_operand_comma() {
            let index = self.typed_operand()?;
            self.lists.operands.push(index);
        }
        self.builder
            .element_address(&self.text.types, pointee, base, &self.lists.operands, flags)
    }
}
