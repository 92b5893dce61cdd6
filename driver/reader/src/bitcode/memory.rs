//! Reads the instructions that compute addresses or access memory.

use rcc_ir::{Flags, Ordering, Type, Update};

use super::body::Body;
use super::codes::function as code;
use super::instruction::flags_of;
use super::values::Entry;
use super::{alignment, corrupt, unknown};
use crate::build::{MemoryAccess, Operand};
use crate::error::{Result, error, fail};
use crate::module::SourceType;

const SINGLE_THREAD_SCOPE: u64 = 0;

/// These flags share an operand with the alignment of an `alloca`.
const IN_ALLOCA: u64 = 1 << 5;
const STATES_TYPE: u64 = 1 << 6;

/// The operations of `atomicrmw`, by their numbers.
#[rustfmt::skip]
const UPDATES: &[Update] = {
    use Update::*;
    &[
        Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin, IncrementWrapping,
        DecrementWrapping, SubIfAtLeast, SubSaturating, FMaximum, FMinimum,
    ]
};

impl Body<'_> {
    #[inline]
    fn volatility(&mut self) -> Result<Flags> {
        Ok(flags_of(self.record.take()?, &[Flags::VOLATILE]))
    }

    #[inline]
    fn alignment(&mut self) -> Result<Option<u32>> {
        alignment(self.record.take_optional(), self.builder.offset)
    }

    fn ordering(&mut self) -> Result<Ordering> {
        Ok(match self.record.take()? {
            1 | 2 => Ordering::Relaxed,
            3 => Ordering::Acquire,
            4 => Ordering::Release,
            5 => Ordering::AcquireRelease,
            6 => Ordering::Sequential,
            other => return Err(unknown(self.builder.offset, "memory ordering", other)),
        })
    }

    /// Takes an atomic ordering, which must not be among `invalid`, and a synchronisation scope.
    fn atomicity(&mut self, access: &mut MemoryAccess, invalid: &[Ordering]) -> Result {
        access.ordering = self.ordering()?;
        access.flags.set(
            Flags::SINGLE_THREAD,
            self.record.take()? == SINGLE_THREAD_SCOPE,
        );
        if invalid.contains(&access.ordering) {
            fail!(
                self.builder.offset,
                "this instruction cannot have this ordering"
            );
        }
        Ok(())
    }

    #[inline]
    fn plain_access(&mut self) -> Result<MemoryAccess> {
        Ok(MemoryAccess {
            alignment: self.alignment()?,
            flags: self.volatility()?,
            ..MemoryAccess::default()
        })
    }

    pub fn load(&mut self) -> Result<Operand> {
        let address = self.typed_operand()?;
        let ty = self.ty()?;
        let mut access = self.plain_access()?;
        if self.record.code == code::ATOMIC_LOAD {
            self.atomicity(&mut access, &[Ordering::Release, Ordering::AcquireRelease])?;
        }
        self.builder.load(&self.types, ty, address, access)
    }

    pub fn store(&mut self) -> Result {
        let (address, pointer) = self.typed_id()?;
        let value = self.typed_operand()?;
        let mut access = self.plain_access()?;
        let address = self.operand_numbered(address, pointer)?;
        if self.record.code == code::ATOMIC_STORE {
            self.atomicity(&mut access, &[Ordering::Acquire, Ordering::AcquireRelease])?;
        }
        self.builder.store(&self.types, value, address, access)
    }

    pub fn atomic_update(&mut self) -> Result<Operand> {
        let operands = [self.typed_operand()?, self.typed_operand()?];
        let number = self.record.take()?;
        let update = UPDATES
            .get(number as usize)
            .copied()
            .ok_or_else(|| unknown(self.builder.offset, "atomicrmw operation", number))?;
        let mut access = MemoryAccess {
            flags: self.volatility()?,
            ..MemoryAccess::default()
        };
        self.atomicity(&mut access, &[])?;
        access.alignment = self.alignment()?;
        self.builder
            .atomic_update(&self.types, update, operands, access)
    }

    pub fn compare_exchange(&mut self) -> Result<Operand> {
        let address = self.typed_operand()?;
        let expected = self.typed_operand()?;
        let operands = [address, expected, self.operand(expected.ty)?];
        let mut access = MemoryAccess {
            flags: self.volatility()?,
            ..MemoryAccess::default()
        };
        self.atomicity(&mut access, &[])?;
        let on_failure = self.ordering()?;
        let _is_weak = self.record.take_optional();
        access.alignment = self.alignment()?;
        self.builder
            .compare_exchange(&mut self.types, operands, access, on_failure)
    }

    pub fn fence(&mut self) -> Result {
        let mut access = MemoryAccess::default();
        self.atomicity(&mut access, &[Ordering::Relaxed])?;
        self.builder.fence(access);
        Ok(())
    }

    pub fn next_argument(&mut self) -> Result<Operand> {
        let pointer = self.ty()?;
        let list = self.operand(pointer)?;
        let ty = self.ty()?;
        self.builder.next_argument(ty, list)
    }

    pub fn allocate(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let count_type = self.ty()?;
        let count = self.record.take()?;
        let bits = self.record.take()?;
        let offset = self.builder.offset;
        let space = self.record.take_optional();
        self.types
            .layout
            .check_flat(space)
            .map_err(|why| error(offset, why))?;
        if bits & IN_ALLOCA != 0 {
            fail!(offset, "`inalloca` is not supported");
        }
        if bits & STATES_TYPE == 0 {
            return Err(corrupt(offset, "an alloca does not state its type"));
        }
        let count = match self.entry(count) {
            Entry::Integer(SourceType::Plain(Type::I32), 1) => None,
            _ => Some(self.operand_at(count, count_type)?),
        };
        // The alignment has five bits below the flags and three more above them.
        let alignment = alignment(bits & 31 | (bits >> 8 & 7) << 5, offset)?;
        self.builder.allocate(&self.types, ty, count, alignment)
    }

    pub fn element_address(&mut self) -> Result<Operand> {
        let flags = flags_of(
            self.record.take()?,
            &[
                Flags::NO_SIGNED_WRAP,
                Flags::NO_SIGNED_WRAP,
                Flags::NO_UNSIGNED_WRAP,
            ],
        );
        let pointee = self.ty()?;
        let base = self.typed_operand()?;
        self.lists.operands.clear();
        while !self.record.rest().is_empty() {
            let index = self.typed_operand()?;
            self.lists.operands.push(index);
        }
        self.builder
            .element_address(&self.types, pointee, base, &self.lists.operands, flags)
    }
}
