//! Finds the 64-bit integers of a loop that change by the same amount on each trip, and what uses
//! them.

use rcc_ir::{BlockId, Flags, Function, Node, Opcode, Ordering, Type, Value};
use rustc_hash::FxHashMap;

use super::Loop;
use super::sum::Sum;

/// A set of positions in `Progressions::all`.
pub type Members = u128;

const MAX_TERMS: usize = 5;
/// How many additions may lead from a phi to its next value.
const MAX_STEPS: usize = 8;
/// The share of trips on which a block other than the header and the latch is taken to run.
const CONDITIONAL_SHARE: f32 = 0.5;

/// A value that is `start + step × trips so far`.
pub struct Progression {
    pub value: Value,
    pub start: Sum,
    pub step: Sum,
    /// Itself and all from which it is computed within one trip.
    pub needs: Members,
    /// In instructions for each trip.
    pub cost: f32,
    /// Whether it takes a register throughout the loop.
    pub is_held: bool,
    /// How many of its uses are progressions, addresses or the exit test.
    pub known_uses: u32,
}

/// A phi of the header, and its next value.
#[derive(Clone, Copy)]
pub struct Variable {
    pub phi: usize,
    pub next: usize,
}

/// A load or store.
#[derive(Clone, Copy)]
pub struct Access {
    pub node: Value,
    /// The position of the address among its operands.
    pub operand: usize,
    pub address: usize,
    pub bytes: u32,
}

/// A branch out of the loop on whether a progression has reached a bound.
#[derive(Clone, Copy)]
pub struct Exit {
    pub block: BlockId,
    pub compare: Value,
    pub counter: usize,
    pub bound: usize,
}

#[derive(Default)]
pub struct Progressions {
    pub all: Vec<Progression>,
    pub variables: Vec<Variable>,
    pub accesses: Vec<Access>,
    pub exit: Option<Exit>,
    pub has_calls: bool,
    positions: FxHashMap<Value, usize>,
}

impl Progressions {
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
            .map(|edge| function.list(function.edges[edge].arguments));
        let phis = function.list(function.blocks[within.header()].phis);
        (0..phis.len())
            .for_each(|index| _ = search.add_phi(phis[index], starts[index], nexts[index]));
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
            .filter(|variable| members >> variable.phi & 1 != 0);
        used.fold(members, |members, variable| {
            members | self.all[variable.next].needs
        })
    }
}

struct Search<'a> {
    found: &'a mut Progressions,
    function: &'a Function,
    within: &'a Loop,
}

fn adds(node: &Node) -> bool {
    node.opcode == Opcode::Add || node.opcode == Opcode::Or && node.flags.contains(Flags::DISJOINT)
}

impl Search<'_> {
    fn add(&mut self, value: Value, start: Sum, step: Sum) -> Option<usize> {
        let position = self.found.all.len();
        let needs =
            Members::checked_shl(1, position as u32).filter(|_| start.terms.len() <= MAX_TERMS)?;
        self.found.all.push(Progression {
            value,
            start,
            step,
            needs,
            cost: 0.0,
            is_held: false,
            known_uses: 0,
        });
        self.found.positions.insert(value, position);
        Some(position)
    }

    fn is_invariant(&self, value: Value) -> bool {
        let holds = |&block: &BlockId| {
            self.function.blocks[block]
                .nodes
                .range()
                .contains(&(value.0 as usize))
        };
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
            Opcode::Add if let Some(offset) = self.function.constant(node.words[1]) => {
                Sum::offset_from(node.words[0], offset)
            }
            _ => Sum::offset_from(value, 0),
        })
    }

    fn add_phi(&mut self, phi: Value, start: Value, mut next: Value) -> Option<()> {
        let mut step = Sum::default();
        for _ in 0..MAX_STEPS {
            let node = Some(&self.function.nodes[next]).filter(|node| node.ty == Type::I64)?;
            let (earlier, amount, sign) = match node.words {
                [left, right, _] if adds(node) && self.is_invariant(left) => (right, left, 1),
                [left, right, _] if adds(node) => (left, right, 1),
                [left, right, _] if node.opcode == Opcode::Sub => (left, right, -1),
                _ => return None,
            };
            step = step.plus(
                &self
                    .invariant(amount)
                    .filter(|_| self.is_invariant(amount))?,
                sign,
            );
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
            .filter(|&position| self.found.all[position].step != Sum::default())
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
                Opcode::Load | Opcode::Store if node.access().ordering == Ordering::NotAtomic => {
                    self.add_access(value)
                }
                Opcode::Call | Opcode::Math => self.found.has_calls = true,
                Opcode::Branch if always_runs => _ = self.add_exit(block, node.words[0]),
                _ => {}
            }
        }
    }

    fn add_arithmetic(&mut self, value: Value, share: f32) -> Option<()> {
        let node = &self.function.nodes[value];
        self.varying(node.words[0])
            .or_else(|| self.varying(node.words[1]))?;
        let operands = [self.operand(node.words[0])?, self.operand(node.words[1])?];
        let [left, right] = operands.map(|position| &self.found.all[position]);
        let sum = |sign| {
            (
                left.start.clone().plus(&right.start, sign),
                left.step.clone().plus(&right.step, sign),
            )
        };
        let scaled = |factor| (left.start.scaled(factor), left.step.scaled(factor));
        let product = |of: &Progression, by| Some((of.start.times(by)?, of.step.times(by)?));
        let ((start, step), cost) = match (node.opcode, self.function.constant(right.value)) {
            _ if adds(node) => (sum(1), 1.0),
            (Opcode::Sub, _) => (sum(-1), 1.0),
            (Opcode::Xor, Some(-1)) => (
                (
                    right.start.clone().plus(&left.start, -1),
                    left.step.scaled(-1),
                ),
                1.0,
            ),
            // A shift often becomes part of an addition.
            (Opcode::Shl, Some(amount @ 0..64)) => (scaled(1 << amount), 0.75),
            (Opcode::Mul, Some(factor)) => (scaled(factor), 2.0),
            (Opcode::Mul, _) if self.is_invariant(right.value) => {
                (product(left, right.value)?, 2.0)
            }
            (Opcode::Mul, _) if self.is_invariant(left.value) => (product(right, left.value)?, 2.0),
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

    fn add_access(&mut self, value: Value) {
        let node = &self.function.nodes[value];
        let (operand, ty) = if node.opcode == Opcode::Load {
            (0, node.ty)
        } else {
            (1, self.function.ty(node.words[0]))
        };
        if let Some(address) = self.varying(node.words[operand]) {
            self.found.all[address].known_uses += 1;
            self.found.accesses.push(Access {
                node: value,
                operand,
                address,
                bytes: ty.bytes(),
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
        let side = usize::from(self.is_invariant(node.words[0]));
        let counter = self
            .varying(node.words[side])
            .filter(|&it| self.found.all[it].step.as_constant().is_some())?;
        let bound =
            self.operand(Some(node.words[1 - side]).filter(|&bound| self.is_invariant(bound))?)?;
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
