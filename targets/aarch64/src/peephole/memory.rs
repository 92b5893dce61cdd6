//! Pairs loads and stores of adjacent memory.
//!
//! ```text
//! ldr x0, [x2]; ldr x1, [x2, #8]    =>  ldp x0, x1, [x2]
//! str wzr, [x2]; str wzr, [x2, #4]  =>  str xzr, [x2]
//! ```

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, Register};

use super::{Block, Footprint};
use crate::instructions::immediates::{is_offset, is_pair_offset, is_unscaled_offset};
use crate::instructions::*;
use crate::registers::ZR;

/// The forms of one load or store.
#[derive(Clone, Copy)]
pub(super) struct Forms {
    plain: MachineOpcode,
    /// The logarithm of the bytes for each register.
    size: u8,
    /// The forms that step the base before the access, and after it.
    pub stepping: Option<[MachineOpcode; 2]>,
    paired: Option<MachineOpcode>,
}

/// Each entry has the fields of `Forms`, in their order.
macro_rules! forms {
    ($($plain:ident $size:literal $([$pre:ident $post:ident])? $($paired:ident)?;)*) => {
        fn forms(opcode: MachineOpcode) -> Option<Forms> {
            match opcode {
                $($plain => Some(Forms {
                    plain: $plain,
                    size: $size,
                    stepping: None$(.or(Some([$pre, $post])))?,
                    paired: None$(.or(Some($paired)))?,
                }),)*
                _ => None,
            }
        }
    };
}

forms! {
    LDRBB 0 [LDRBBpre LDRBBpost];       STRBB 0 [STRBBpre STRBBpost];
    LDRHH 1 [LDRHHpre LDRHHpost];       STRHH 1 [STRHHpre STRHHpost];
    LDRW 2 [LDRWpre LDRWpost] LDPW;     STRW 2 [STRWpre STRWpost] STPW;
    LDRX 3 [LDRXpre LDRXpost] LDPX;     STRX 3 [STRXpre STRXpost] STPX;
    LDRS 2 [LDRSpre LDRSpost] LDPS;     STRS 2 [STRSpre STRSpost] STPS;
    LDRD 3 [LDRDpre LDRDpost] LDPD;     STRD 3 [STRDpre STRDpost] STPD;
    LDRQ 4 [LDRQpre LDRQpost] LDPQ;     STRQ 4 [STRQpre STRQpost] STPQ;
    LDPW 2 [LDPWpre LDPWpost];          STPW 2 [STPWpre STPWpost];
    LDPX 3 [LDPXpre LDPXpost];          STPX 3 [STPXpre STPXpost];
    LDPS 2 [LDPSpre LDPSpost];          STPS 2 [STPSpre STPSpost];
    LDPD 3 [LDPDpre LDPDpost];          STPD 3 [STPDpre STPDpost];
    LDPQ 4 [LDPQpre LDPQpost];          STPQ 4 [STPQpre STPQpost];
    LDRSBW 0 [LDRSBWpre LDRSBWpost];    LDRSBX 0 [LDRSBXpre LDRSBXpost];
    LDRSHW 1 [LDRSHWpre LDRSHWpost];    LDRSHX 1 [LDRSHXpre LDRSHXpost];
    LDRSW 2 [LDRSWpre LDRSWpost] LDPSW; LDPSW 2;
}

/// A load or store at a constant offset from a register.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub forms: Forms,
    is_load: bool,
    first: Operand,
    second: Option<Operand>,
    pub base: Register,
    pub offset: i64,
    /// Whether it may become part of an access that is not aligned to its size.
    may_widen: bool,
}

/// An access that makes a pair with an earlier one.
struct Partner {
    access: Access,
    position: usize,
    /// Which of the two positions the pair can take.
    place: usize,
}

impl Access {
    /// The offset of the first byte after the access.
    fn end(&self) -> i64 {
        self.offset + ((1 + i64::from(self.second.is_some())) << self.forms.size)
    }

    pub fn registers(&self) -> impl Iterator<Item = Operand> {
        std::iter::once(self.first).chain(self.second)
    }

    /// For a store of zero: the store that clears twice as much from the same place.
    fn wider_zero_store(&self) -> Option<MachineOpcode> {
        self.may_widen.then_some(())?;
        let stores = [STRBB, STRHH, STRW, STRX];
        let size = self.forms.size;
        let stores_zero = self.first == Operand::used(ZR) && self.second.is_none();
        if !stores_zero || !is_offset(self.offset, size + 1) {
            return None;
        }
        stores.get(usize::from(size) + 1).copied()
    }

    /// Whether one instruction can do this access and `high`, which has the same opcode.
    fn joins(&self, high: &Self) -> bool {
        let is_alike = self.first == high.first;
        let pairs = self.forms.paired.is_some()
            && is_pair_offset(self.offset, self.forms.size)
            && !(self.is_load && is_alike);
        self.base == high.base
            && self.end() == high.offset
            && (pairs || is_alike && self.wider_zero_store().is_some())
    }

    pub fn can_have_offset(&self, offset: i64) -> bool {
        match self.second {
            Some(_) => is_pair_offset(offset, self.forms.size),
            None => is_offset(offset, self.forms.size),
        }
    }

    pub fn can_step(&self, bytes: i64) -> bool {
        if self.second.is_some() {
            is_pair_offset(bytes, self.forms.size)
        } else {
            is_unscaled_offset(bytes)
        }
    }
}

impl Block<'_> {
    #[inline]
    pub(super) fn access(&self, position: usize) -> Option<Access> {
        let forms = forms(self.at(position).opcode)?;
        let (first, second, base, offset) = match *self.operands(position) {
            [
                first,
                Operand::Register(base, _),
                Operand::None,
                Operand::Immediate(offset),
            ] => (first, None, base, offset),
            // A register offset has the same shape as a pair.
            _ if matches!(row(forms.plain).fields[1].kind, Kind::Memory(_)) => return None,
            [
                first,
                second,
                Operand::Register(base, _),
                Operand::Immediate(offset),
            ] => (first, Some(second), base, offset),
            _ => return None,
        };
        Some(Access {
            forms,
            is_load: effects(forms.plain).contains(Effects::LOADS),
            first,
            second,
            base,
            offset,
            may_widen: !self.needs_alignment,
        })
    }

    /// Joins the access at `position` with a partner, if it has one.
    pub(super) fn join_access(&mut self, position: usize) {
        let Some(access) = self.access(position) else {
            return;
        };
        if let Some(partner) = self.find_partner(position, &access) {
            self.pair(position, access, &partner);
            // The pair may join a further access. A later place gets its turn anyway.
            if partner.place == position {
                self.join_access(position);
            }
        }
    }

    fn pair(&mut self, position: usize, access: Access, partner: &Partner) {
        let mut accesses = [access, partner.access];
        accesses.sort_by_key(|access| access.offset);
        let [low, high] = accesses;
        let base = Operand::used(low.base);
        let offset = Operand::Immediate(low.offset);
        let place = partner.place;
        self.absorb(
            place,
            if place == position {
                partner.position
            } else {
                position
            },
        );
        match low.wider_zero_store().filter(|_| low.first == high.first) {
            Some(wider) => self.replace(place, wider, &[low.first, base, Operand::None, offset]),
            None => {
                let paired = access.forms.paired.expect("it has a partner");
                self.replace(place, paired, &[low.first, high.first, base, offset]);
            }
        }
    }

    fn find_partner(&self, position: usize, access: &Access) -> Option<Partner> {
        let may_join = access.forms.paired.is_some() || access.first == Operand::used(ZR);
        if !may_join || access.first == Operand::defined(access.base) {
            return None;
        }
        let alike = self
            .after(position)
            .filter(|&next| self.at(next).opcode == access.forms.plain);
        let mut others = alike.filter_map(|next| Some((next, self.access(next)?)));
        let (next, other) = others.find(|(_, other)| access.joins(other) || other.joins(access))?;
        let mut between = Footprint::default();
        for crossed in position + 1..next {
            between.add(self.operands(crossed));
        }
        let can_cross = |moved: &Access| self.can_cross(moved, between, position + 1..next);
        let place = if can_cross(&other) {
            Some(position)
        } else {
            can_cross(access).then_some(next)
        };
        Some(Partner {
            access: other,
            position: next,
            place: place?,
        })
    }

    /// Whether `moved` can pass the instructions at `positions`, which have this footprint.
    fn can_cross(
        &self,
        moved: &Access,
        footprint: Footprint,
        mut positions: std::ops::Range<usize>,
    ) -> bool {
        let mut registers = footprint.written;
        let mut conflicts = Effects::STORES;
        if moved.is_load {
            registers |= footprint.read;
        } else {
            conflicts |= Effects::LOADS;
        }
        let is_apart = |other: Access| {
            other.base == moved.base && (other.end() <= moved.offset || moved.end() <= other.offset)
        };
        !footprint.written.contains(moved.base)
            && !moved
                .first
                .register()
                .is_some_and(|register| registers.contains(register))
            && positions.all(|position| {
                !self.at(position).has(conflicts) || self.access(position).is_some_and(is_apart)
            })
    }
}
