//! Gives consecutive registers to the operands that must be a tuple.
//!
//! The *members* of a tuple are ordinary variables, which live and die on their own. Tuples are
//! placed before anything else is allocated, the hottest first. Each reserves its registers at its
//! instruction, where the most members can stay for their whole lives, and those members are
//! assigned there at once:
//!
//! ```text
//! %1, %2 = LD2 %0;  %3 = ADD %1, %2   =>   v0, v1 = LD2 x0;  v2 = ADD v0, v1
//! ```
//!
//! From then on a member is a bundle like any other, which may be evicted, split or spilled. The
//! reservation stays. So a member that ends up elsewhere is moved into the tuple just before the
//! instruction, or out of it just after, and those moves never conflict with one another.
//!
//! A variable is offered a register only by the first tuple that has it, so the work is one query
//! of its interval, and a step for each register of the bank and each member.

use rcc_ir::Span;
use smallvec::SmallVec;

use super::bundles::{BundleId, Bundles, Hints, Problem};
use super::greedy::SAVE_COST;
use super::out_of_registers;
use crate::Error;
use crate::analysis::{Point, Range};
use crate::machine::{Bank, BankSet, Constraint, Register, RegisterSet, Virtual};

/// What it costs to take a register from a member of an earlier tuple, in moves of this tuple.
const EVICTION_COST: f32 = 4.0;
/// What it costs to take one of the few registers that another operand can name, in the same unit.
const CROWDING_COST: f32 = 64.0;

/// An operand that belongs to a tuple, or is tied to one that does.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub variable: Virtual,
    /// Its position in `MachineFunction::operands`.
    pub operand: u32,
    pub is_def: bool,
    /// The points at which it needs its register.
    pub extent: Range,
    /// How far its register is from the first of the tuple.
    pub offset: u8,
    /// Set once its tuple is placed.
    pub register: Option<Register>,
}

struct Tuple {
    constraint: &'static Constraint,
    /// In `Tuples::members`.
    members: Span,
    frequency: f32,
    /// The registers to which other operands of the instruction are confined.
    contested: RegisterSet,
}

#[derive(Default)]
pub(super) struct Tuples {
    tuples: Vec<Tuple>,
    /// In the order of the code.
    pub members: Vec<Member>,
    /// By bundle: whether a tuple has tried to assign it.
    was_offered: Vec<bool>,
}

/// What each register would mean for one member.
struct Options {
    bundle: BundleId,
    offset: usize,
    /// The registers that nothing fixed takes at the instruction.
    possible: BankSet,
    /// Those that need no eviction.
    free: BankSet,
    /// Those that need no move, since the variable is there or can live there.
    without_move: BankSet,
    hints: Hints,
}

impl Tuples {
    pub fn reset(&mut self) {
        self.tuples.clear();
        self.members.clear();
    }

    /// Adds the tuple that `constraint`, one of `all_constraints` of an instruction, asks for.
    pub fn add(
        &mut self,
        constraint: &'static Constraint,
        all_constraints: &[Constraint],
        members: impl Iterator<Item = Member>,
        frequency: f32,
    ) {
        let subsets = all_constraints.iter().filter(|other| !other.is_tuple());
        let members = Span::append(&mut self.members, members);
        if !members.is_empty() {
            self.tuples.push(Tuple {
                constraint,
                members,
                frequency,
                contested: subsets.fold(RegisterSet::EMPTY, |all, other| all | other.among),
            });
        }
    }

    /// Places every tuple. Each variable must still be one bundle, and none may have a register.
    pub fn place_all(&mut self, bundles: &mut Bundles, problem: &Problem) -> Result<(), Error> {
        if self.tuples.is_empty() {
            return Ok(());
        }
        self.was_offered.clear();
        self.was_offered.resize(bundles.all.len(), false);
        // Among equally hot tuples the long ones go first, since short ones can still fit inside.
        self.tuples.sort_by(|first, second| {
            let by_length = second.constraint.length.cmp(&first.constraint.length);
            second.frequency.total_cmp(&first.frequency).then(by_length)
        });
        (0..self.tuples.len()).try_for_each(|position| self.place(position, bundles, problem))
    }

    fn place(
        &mut self,
        position: usize,
        bundles: &mut Bundles,
        problem: &Problem,
    ) -> Result<(), Error> {
        let tuple = &self.tuples[position];
        let members = &mut self.members[tuple.members.range()];
        let bank = problem.coalescer.class(members[0].variable).bank;
        let options: SmallVec<[Options; 8]> = members
            .iter()
            .map(|member| Options::of(member, &mut self.was_offered, bundles, problem))
            .collect();
        let registers = tuple
            .choose(bank, &options, bundles, problem)
            .ok_or_else(out_of_registers)?;

        for (member, options) in members.iter_mut().zip(&options) {
            let register = registers[options.offset];
            member.register = Some(register);
            evict_others(bundles, register, member.extent, options.bundle);
        }
        for (member, options) in members.iter().zip(&options) {
            let register = registers[options.offset];
            if options.without_move.contains(register)
                && can_stay(member, members, options.bundle, bundles)
            {
                bundles.assign(options.bundle, register);
            }
        }
        for (member, options) in members.iter().zip(&options) {
            let register = registers[options.offset];
            bundles.occupancy.fix(register, member.extent);
            bundles.no_save_needed.insert(register);
        }
        Ok(())
    }
}

impl Options {
    fn of(member: &Member, was_offered: &mut [bool], bundles: &Bundles, problem: &Problem) -> Self {
        let bundle = bundles.whole(member.variable);
        let class = problem.coalescer.class(member.variable);
        let bank = problem.allocatable.of(class.bank);
        let occupancy = &bundles.occupancy;
        let is_first_offer = !std::mem::replace(&mut was_offered[bundle.0 as usize], true);
        let own = bank.within(&RegisterSet::from_iter(bundles.all[bundle].register));
        let mut options = Self {
            bundle,
            offset: member.offset.into(),
            possible: occupancy.evictable(&[member.extent], class, bank),
            free: occupancy.free(&[member.extent], class, bank) | own,
            without_move: own,
            hints: Hints::new(),
        };
        if is_first_offer && !problem.is_memory_bound(member.variable) {
            let candidates = bundles.candidates(bundle, class.bank, problem);
            options.without_move = occupancy.free(bundles.ranges_of(bundle), class, candidates);
            options.hints = bundles.hints(bundle, options.without_move);
        }
        options
    }
}

impl Tuple {
    /// The registers that cost least, if any are possible.
    fn choose(
        &self,
        bank: Bank,
        options: &[Options],
        bundles: &Bundles,
        problem: &Problem,
    ) -> Option<SmallVec<[Register; 4]>> {
        let known = problem.allocatable.file.bank(bank);
        let candidates = problem
            .allocatable
            .in_order(
                bank,
                problem.allocatable.of(bank).within(&self.constraint.among),
            )
            .map(|first| {
                known
                    .tuple(first, self.constraint.length)
                    .collect::<SmallVec<_>>()
            });
        candidates
            .filter_map(|registers| Some((self.cost(&registers, options, bundles)?, registers)))
            .min_by(|first, second| first.0.total_cmp(&second.0))
            .map(|(_, registers)| registers)
    }

    /// About how many more instructions run if the tuple takes `registers`.
    fn cost(&self, registers: &[Register], options: &[Options], bundles: &Bundles) -> Option<f32> {
        let unsaved = RegisterSet::of(registers) - bundles.no_save_needed;
        let mut cost = SAVE_COST * unsaved.len() as f32;
        for member in options {
            let register = registers[member.offset];
            if !member.possible.contains(register) {
                return None;
            }
            let moves = f32::from(!member.without_move.contains(register))
                + EVICTION_COST * f32::from(!member.free.contains(register))
                + CROWDING_COST * f32::from(self.contested.contains(register));
            let hint = member.hints.iter().find(|(hint, _)| *hint == register);
            cost += moves * self.frequency - hint.map_or(0.0, |&(_, saved)| saved);
        }
        Some(cost)
    }
}

/// Takes `register` from every bundle but `own` that has it within `extent`.
fn evict_others(bundles: &mut Bundles, register: Register, extent: Range, own: BundleId) {
    let mut others = SmallVec::<[BundleId; 2]>::new();
    bundles.occupancy.all_owners(register, &[extent], |owner| {
        others.extend((owner != own).then_some(owner));
        true
    });
    others.into_iter().for_each(|other| bundles.unassign(other));
}

/// Whether the variable of `member` can be given the member's register, which was free for it
/// before the tuple was placed. It cannot if it must outlive an instruction that overwrites the
/// register, or if the member that it is tied to has just taken the register while both are live.
fn can_stay(member: &Member, members: &[Member], bundle: BundleId, bundles: &Bundles) -> bool {
    let ranges = bundles.ranges_of(bundle);
    let is_live_at = |point: Point| {
        let next = ranges.get(ranges.partition_point(|range| range.end <= point));
        next.is_some_and(|range| range.start <= point)
    };
    let is_in_the_way = |other: &Member| {
        let other_bundle = bundles.whole(other.variable);
        let has_register = bundles.all[other_bundle].register == member.register;
        is_live_at(other.extent.start)
            || has_register && overlap(ranges, bundles.ranges_of(other_bundle))
    };
    let mut rivals = members
        .iter()
        .filter(|other| other.offset == member.offset && other.variable != member.variable);
    bundles.all[bundle].register.is_none() && !rivals.any(is_in_the_way)
}

/// Whether two ordered lists of ranges have a point in common.
fn overlap(first: &[Range], second: &[Range]) -> bool {
    first.iter().any(|range| {
        let next = second.get(second.partition_point(|other| other.end <= range.start));
        next.is_some_and(|other| other.start < range.end)
    })
}
