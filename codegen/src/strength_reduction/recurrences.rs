//! Finds the 64-bit integers of a loop that change by the same amount on each trip, and what uses
//! them.

use std::ops::{BitOr, BitOrAssign};

use rcc_ir::{BlockId, Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::loops::Loop;
use super::sum::Sum;
use crate::target::Addressing;

/// A set of positions in `Recurrences::all`.
#[derive(Clone, Copy)]
pub struct Members(u128);

impl Members {
    pub const NONE: Self = Self(0);
    const CAPACITY: usize = u128::BITS as usize;

    pub fn only(position: usize) -> Self {
        Self(1 << position)
    }

    pub fn contains(self, position: usize) -> bool {
        self.0 >> position & 1 != 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }
}

impl BitOr for Members {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Members {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The most terms in the start of a recurrence.
const MAX_TERMS: usize = 5;
/// How many additions may lead from a phi to its next value.
const MAX_STEPS: usize = 8;
/// The share of trips on which a block other than the header and the latch is taken to run.
const CONDITIONAL_SHARE: f32 = 0.5;
/// Costs, in additions. A shift often becomes part of an addition.
const SHIFT_COST: f32 = 0.75;
const PRODUCT_COST: f32 = 2.0;

/// An affine recurrence: a value that is `start + step × trips so far`.
pub struct Recurrence {
    pub value: Value,
    pub start: Sum,
    pub step: Sum,
    /// This recurrence, and all from which it is computed within one trip.
    pub needs: Members,
    /// In instructions for each trip.
    pub cost: f32,
    /// Whether it takes a register throughout the loop.
    pub is_held: bool,
    /// How many of its uses are recurrences, addresses or the exit test.
    pub known_uses: usize,
}

/// A phi of the header, and its next value.
#[derive(Clone, Copy)]
pub struct Variable {
    pub phi: usize,
    pub next: usize,
}

/// A load or a store, or either side of a copy.
#[derive(Clone, Copy)]
pub struct Access {
    pub node: Value,
    /// Which operand of the node is the address.
    pub operand: usize,
    /// A position in `Recurrences::all`.
    pub address: usize,
    /// For a scalable vector, those of one lane.
    pub bytes: u32,
    /// Such an access takes no constant offset, and its index always counts lanes.
    pub is_scalable: bool,
}

impl Access {
    pub fn takes_index(&self, addressing: &Addressing, shift: u32, has_offset: bool) -> bool {
        match self.is_scalable {
            true => 1 << shift == u64::from(self.bytes) && !has_offset,
            false => addressing.takes_index(self.bytes, shift, has_offset),
        }
    }
}

/// A branch out of the loop on whether a recurrence has reached a bound.
#[derive(Clone, Copy)]
pub struct Exit {
    pub block: BlockId,
    pub compare: Value,
    pub counter: usize,
    pub bound: usize,
}

#[derive(Default)]
pub struct Recurrences {
    pub all: Vec<Recurrence>,
    pub variables: Vec<Variable>,
    pub accesses: Vec<Access>,
    pub exit: Option<Exit>,
    pub has_calls: bool,
    positions: FxHashMap<Value, usize>,
}

impl Recurrences {
    /// Returns whether there is anything to rewrite.
    pub fn find(&mut self, function: &Function, within: &Loop) -> bool {
        self.all.clear();
        self.variables.clear();
        self.accesses.clear();
        self.positions.clear();
        self.exit = None;
        self.has_calls = false;
        let mut search = Search {
            found: self,
            function,
            within,
        };
        let [starts, nexts] = [within.entry, within.back_edge]
            .map(|edge| function.list(function.edge(edge).arguments));
        let phis = function.list(function.blocks[within.header()].phis);
        for (index, &phi) in phis.iter().enumerate() {
            search.add_phi(phi, starts[index], nexts[index]);
        }
        if search.found.all.is_empty() {
            return false;
        }
        within.blocks.iter().for_each(|&block| search.block(block));
        for (phi, next) in phis.iter().zip(nexts) {
            let Some(phi) = self.position(*phi) else {
                continue;
            };
            let Some(next) = self.position(*next) else {
                return false;
            };
            self.all[next].known_uses += 1;
            self.variables.push(Variable { phi, next });
        }
        !self.accesses.is_empty() || self.exit.is_some()
    }

    pub fn position(&self, value: Value) -> Option<usize> {
        self.positions.get(&value).copied()
    }

    /// Adds what the variables among `members` need for their next values.
    pub fn closure(&self, members: Members) -> Members {
        let used = self
            .variables
            .iter()
            .filter(|variable| members.contains(variable.phi));
        used.fold(members, |members, variable| {
            members | self.all[variable.next].needs
        })
    }
}

struct Search<'a> {
    found: &'a mut Recurrences,
    function: &'a Function,
    within: &'a Loop,
}

impl Search<'_> {
    fn add(&mut self, value: Value, start: Sum, step: Sum) -> Option<usize> {
        let position = self.found.all.len();
        if position == Members::CAPACITY || start.terms.len() > MAX_TERMS {
            return None;
        }
        self.found.all.push(Recurrence {
            value,
            start,
            step,
            needs: Members::only(position),
            cost: 0.0,
            is_held: false,
            known_uses: 0,
        });
        self.found.positions.insert(value, position);
        Some(position)
    }

    fn is_invariant(&self, value: Value) -> bool {
        let holds = |&block: &BlockId| self.function.is_in_block(value, block);
        self.function.nodes[value].opcode.is_floating() || !self.within.blocks.iter().any(holds)
    }

    /// Takes constant offsets off, so that the fields of one object are seen to be neighbours.
    fn invariant(&self, value: Value) -> Option<Sum> {
        let node = &self.function.nodes[value];
        Some(match node.opcode {
            Opcode::Constant => Sum::constant(node.immediate()),
            Opcode::Undefined => return None,
            Opcode::SymbolAddress | Opcode::SlotAddress => {
                let is_alike = |other: &Value| {
                    self.function.nodes[*other].with_immediate(node.immediate()) == *node
                };
                let first = self
                    .found
                    .all
                    .iter()
                    .map(|known| known.value)
                    .find(is_alike)
                    .unwrap_or(value);
                Sum::offset_from(
                    first,
                    node.immediate()
                        .wrapping_sub(self.function.nodes[first].immediate()),
                )
            }
            Opcode::Add if let Some(offset) = self.function.constant(node.operand(1)) => {
                Sum::offset_from(node.operand(0), offset)
            }
            _ => Sum::offset_from(value, 0),
        })
    }

    fn add_phi(&mut self, phi: Value, start: Value, mut next: Value) -> Option<()> {
        let mut step = Sum::default();
        for _ in 0..MAX_STEPS {
            let node = Some(&self.function.nodes[next]).filter(|node| node.ty == Type::I64)?;
            let (earlier, amount, sign) = match node.as_sum() {
                Some([left, right]) if self.is_invariant(left) => (right, left, 1),
                Some([left, right]) => (left, right, 1),
                None => {
                    let [left, right] = node.operands_if(Opcode::Sub)?;
                    (left, right, -1)
                }
            };
            if !self.is_invariant(amount) {
                return None;
            }
            step = step.plus(&self.invariant(amount)?, sign);
            if earlier == phi {
                let position = self.add(phi, self.invariant(start)?, step)?;
                self.found.all[position].is_held = true;
                return Some(());
            }
            next = earlier;
        }
        None
    }

    fn operand(&mut self, value: Value) -> Option<usize> {
        self.found.position(value).or_else(|| {
            let start = self.is_invariant(value).then(|| self.invariant(value))??;
            let position = self.add(value, start, Sum::default())?;
            self.found.all[position].is_held = self.function.constant(value).is_none();
            Some(position)
        })
    }

    fn varying(&self, value: Value) -> Option<usize> {
        self.found
            .position(value)
            .filter(|&position| !self.found.all[position].step.is_zero())
    }

    fn block(&mut self, block: BlockId) {
        let always_runs = block == self.within.header() || block == self.within.latch();
        for value in self.function.values(block) {
            let node = &self.function.nodes[value];
            match node.opcode {
                Opcode::Add
                | Opcode::Or
                | Opcode::Sub
                | Opcode::Mul
                | Opcode::Shl
                | Opcode::Xor
                    if node.ty == Type::I64 =>
                {
                    self.add_arithmetic(value, if always_runs { 1.0 } else { CONDITIONAL_SHARE });
                }
                Opcode::Load | Opcode::Store if !node.is_atomic() => self.add_access(
                    value,
                    node.pointer_position(),
                    self.function.accessed_type(node),
                ),
                Opcode::MaskedLoad | Opcode::MaskedStore
                    if self.function.ty(node.operand(2)).is_scalable() =>
                {
                    self.add_access(value, 0, self.function.ty(node.operand(2)))
                }
                Opcode::MemCopy if self.function.constant(node.operand(2)).is_some() => {
                    (0..2).for_each(|operand| self.add_access(value, operand, Type::I8))
                }
                Opcode::Call | Opcode::Math => self.found.has_calls = true,
                Opcode::Branch if always_runs => _ = self.add_exit(block, node.operand(0)),
                _ => {}
            }
        }
    }

    fn add_arithmetic(&mut self, value: Value, share: f32) -> Option<()> {
        let node = &self.function.nodes[value];
        let [first, second] = node.operands();
        self.varying(first).or_else(|| self.varying(second))?;
        let operands = [self.operand(first)?, self.operand(second)?];
        let [left, right] = operands.map(|position| &self.found.all[position]);
        let sum = |sign| {
            (
                left.start.clone().plus(&right.start, sign),
                left.step.clone().plus(&right.step, sign),
            )
        };
        let scaled = |factor| (left.start.scaled(factor), left.step.scaled(factor));
        let product = |of: &Recurrence, by| Some((of.start.times(by)?, of.step.times(by)?));
        let ((start, step), cost) = match (node.opcode, self.function.constant(right.value)) {
            _ if node.as_sum().is_some() => (sum(1), 1.0),
            (Opcode::Sub, _) => (sum(-1), 1.0),
            (Opcode::Xor, Some(-1)) => (
                (
                    right.start.clone().plus(&left.start, -1),
                    left.step.scaled(-1),
                ),
                1.0,
            ),
            (Opcode::Shl, Some(amount @ 0..64)) => (scaled(1 << amount), SHIFT_COST),
            (Opcode::Mul, Some(factor)) => (scaled(factor), PRODUCT_COST),
            (Opcode::Mul, _) if self.is_invariant(right.value) => {
                (product(left, right.value)?, PRODUCT_COST)
            }
            (Opcode::Mul, _) if self.is_invariant(left.value) => {
                (product(right, left.value)?, PRODUCT_COST)
            }
            _ => return None,
        };
        let needs = left.needs | right.needs;
        let position = self.add(value, start, step)?;
        self.found.all[position].needs |= needs;
        self.found.all[position].cost = cost * share;
        operands
            .iter()
            .for_each(|&operand| self.found.all[operand].known_uses += 1);
        Some(())
    }

    fn add_access(&mut self, value: Value, operand: usize, ty: Type) {
        if let Some(address) = self.varying(self.function.nodes[value].operand(operand)) {
            self.found.all[address].known_uses += 1;
            self.found.accesses.push(Access {
                node: value,
                operand,
                address,
                bytes: if ty.is_scalable() {
                    ty.element().bytes()
                } else {
                    ty.bytes()
                },
                is_scalable: ty.is_scalable(),
            });
        }
    }

    fn add_exit(&mut self, block: BlockId, compare: Value) -> Option<()> {
        let node = &self.function.nodes[compare];
        let leaves = self
            .function
            .successors(block)
            .iter()
            .any(|edge| !self.within.blocks.contains(&edge.target));
        if !leaves || node.opcode != Opcode::ICmp || !node.condition().is_equality() {
            return None;
        }
        let (counter, bound) = match node.operands() {
            [left, right] if self.is_invariant(left) => (right, left),
            [left, right] => (left, right),
        };
        let counter = self.varying(counter)?;
        if self.found.all[counter].step.as_constant().is_none() || !self.is_invariant(bound) {
            return None;
        }
        let bound = self.operand(bound)?;
        if let Some(earlier) = self.found.exit.replace(Exit {
            block,
            compare,
            counter,
            bound,
        }) {
            self.found.all[earlier.counter].known_uses -= 1;
        }
        self.found.all[counter].known_uses += 1;
        Some(())
    }
}
