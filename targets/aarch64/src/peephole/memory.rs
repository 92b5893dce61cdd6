//! Pairs loads and stores of adjacent memory, and folds the steps of their base registers into
//! them.

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, Register, RegisterSet, Role};
use smallvec::SmallVec;

use super::{Block, Footprint};
use crate::instructions::immediates::{is_offset, is_pair_offset, is_unscaled_offset};
use crate::instructions::*;
use crate::registers::ZR;

/// The forms of one load or store.
#[derive(Clone, Copy)]
struct Forms {
    plain: MachineOpcode,
    /// The logarithm of the bytes for each register.
    size: u8,
    /// With the base stepped before the access, and after it.
    stepping: Option<[MachineOpcode; 2]>,
    paired: Option<MachineOpcode>,
}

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
struct Access {
    forms: Forms,
    is_load: bool,
    first: Operand,
    second: Option<Operand>,
    base: Register,
    offset: i64,
}

impl Access {
    fn end(&self) -> i64 {
        self.offset + ((1 + i64::from(self.second.is_some())) << self.forms.size)
    }

    fn registers(&self) -> impl Iterator<Item = Operand> {
        std::iter::once(self.first).chain(self.second)
    }

    /// For a store of zero: the store that clears twice as much from the same place.
    fn wider_zero_store(&self) -> Option<MachineOpcode> {
        let stores = [STRBB, STRHH, STRW, STRX];
        let size = self.forms.size;
        (self.first == Operand::used(ZR)
            && self.second.is_none()
            && is_offset(self.offset, size + 1))
        .then(|| stores.get(usize::from(size) + 1).copied())?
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

    fn can_step(&self, bytes: i64) -> bool {
        if self.second.is_some() {
            is_pair_offset(bytes, self.forms.size)
        } else {
            is_unscaled_offset(bytes)
        }
    }
}

impl Block<'_> {
    #[inline]
    fn access(&self, position: usize) -> Option<Access> {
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
        })
    }

    pub(super) fn join_access(&mut self, position: usize, stepped: RegisterSet) {
        let Some(access) = self.access(position) else {
            return;
        };
        match self.find_partner(position, &access) {
            Some((partner, other, place)) => {
                let (low, high) = if access.offset < other.offset {
                    (access, other)
                } else {
                    (other, access)
                };
                let base = Operand::used(low.base);
                let offset = Operand::Immediate(low.offset);
                self.absorb(place, position + partner - place);
                match low.wider_zero_store().filter(|_| low.first == high.first) {
                    Some(wider) => {
                        self.replace(place, wider, &[low.first, base, Operand::None, offset])
                    }
                    None => {
                        let paired = access.forms.paired.expect("it has a partner");
                        self.replace(place, paired, &[low.first, high.first, base, offset]);
                    }
                }
                if place == position {
                    self.join_access(position, stepped);
                }
            }
            None if stepped.contains(access.base) => self.absorb_step(position, &access),
            None => {}
        }
    }

    /// A later access that makes a pair with this one, and which of the two positions the pair can
    /// take.
    fn find_partner(&self, position: usize, access: &Access) -> Option<(usize, Access, usize)> {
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
        (position + 1..next).for_each(|crossed| between.add(self.operands(crossed)));
        let can_cross = |moved: &Access| self.can_cross(moved, between, position + 1..next);
        let place = if can_cross(&other) {
            Some(position)
        } else {
            can_cross(access).then_some(next)
        };
        Some((next, other, place?))
    }

    /// Whether `moved` can pass the instructions at `positions`, which have this footprint.
    fn can_cross(
        &self,
        moved: &Access,
        footprint: Footprint,
        mut positions: std::ops::Range<usize>,
    ) -> bool {
        let (registers, conflicts) = match moved.is_load {
            true => (footprint.read | footprint.written, Effects::STORES),
            false => (footprint.written, Effects::STORES | Effects::LOADS),
        };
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

    /// The register and the constant, if this instruction adds one to the other in place.
    #[inline]
    fn step(&self, position: usize) -> Option<(Register, i64)> {
        let (_, sign) = [(ADDXri, 1), (SUBXri, -1)]
            .into_iter()
            .find(|&(opcode, _)| opcode == self.at(position).opcode)?;
        match *self.operands(position) {
            [Operand::Register(to, _), from, Operand::Immediate(bytes)]
                if from == Operand::used(to) =>
            {
                Some((to, sign * bytes))
            }
            _ => None,
        }
    }

    pub(super) fn stepped_registers(&self) -> RegisterSet {
        let mut stepped = RegisterSet::EMPTY;
        self.range
            .clone()
            .filter_map(|position| self.step(position))
            .for_each(|(register, _)| stepped.insert(register));
        stepped
    }

    /// The first of `candidates` to touch `base`, if it is a step.
    fn find_step(
        &self,
        base: Register,
        mut candidates: impl Iterator<Item = usize>,
    ) -> Option<(usize, i64)> {
        let touches = |&position: &usize| {
            self.operands(position)
                .iter()
                .any(|operand| operand.register() == Some(base))
        };
        let position = candidates.find(touches)?;
        Some((position, self.step(position)?.1))
    }

    fn absorb_step(&mut self, position: usize, access: &Access) {
        let (base, Some([pre, post])) = (access.base, access.forms.stepping) else {
            return;
        };
        if !access.can_step(access.offset)
            || access
                .registers()
                .any(|operand| operand.register() == Some(base))
        {
            return;
        }
        // The offset is taken from the base's value before the step.
        let choose = |step, bytes, offset| match offset {
            _ if !access.can_step(bytes) => None,
            0 => Some((step, bytes, post)),
            _ => (offset == bytes).then_some((step, bytes, pre)),
        };
        let later = self
            .find_step(base, self.after(position))
            .and_then(|(step, bytes)| choose(step, bytes, access.offset));
        let earlier = || {
            self.find_step(base, self.before(position))
                .and_then(|(step, bytes)| choose(step, bytes, access.offset + bytes))
        };
        if let Some((step, bytes, opcode)) = later.or_else(earlier) {
            let mut operands: SmallVec<[Operand; 5]> = access.registers().collect();
            let tied = Operand::Register(base, Role::Tied(operands.len() as u8));
            operands.extend([Operand::defined(base), tied, Operand::Immediate(bytes)]);
            self.replace(position, opcode, &operands);
            self.absorb(position, step);
        }
    }
}
