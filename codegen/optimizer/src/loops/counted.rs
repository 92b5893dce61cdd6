//! Loops of one block, whose test compares a variable that steps by a constant with a fixed bound.
//!
//! The number of trips that are sure to go round again is computed without regard to flags. So a
//! pass may do those trips in another way, and leave the rest to the loop as it is.

use rcc_ir::{
    BlockId, Builder, Condition, Cursor, Edge, EdgeId, Function, Inserter, Location, Node, Opcode,
    Value, Values,
};

use super::forest::Loop;
use crate::append::{arguments_of, cut_short};
use crate::copy::{Marks, copy_record};
use crate::simplify::holds;

/// A larger step could wrap when it is negated or multiplied.
const MAX_STEP: u64 = 1 << 20;

pub struct Counted {
    pub block: BlockId,
    pub entry: EdgeId,
    back: EdgeId,
    pub exit: EdgeId,
    /// The position of the phi that is tested, and its step.
    pub counter: usize,
    pub step: i64,
    /// The loop goes on while that phi plus `offset` stands in this relation to `bound`.
    offset: i64,
    condition: Condition,
    bound: Value,
}

/// The values of the block on one trip, in the order of its nodes.
pub struct Trip {
    start: u32,
    values: Vec<Value>,
}

impl Trip {
    pub fn of(&self, value: Value) -> Value {
        *self
            .values
            .get(value.0.wrapping_sub(self.start) as usize)
            .unwrap_or(&value)
    }

    pub fn arguments(&self, function: &Function, edge: EdgeId) -> Values {
        function
            .list(function.edge(edge).arguments)
            .iter()
            .map(|&it| self.of(it))
            .collect()
    }
}

impl Counted {
    pub fn find(function: &Function, found: &Loop) -> Option<Self> {
        let ([block], (_, entry)) = (&found.blocks[..], found.entry(function)?) else {
            return None;
        };
        let branch = &function.nodes[function.terminator(*block)];
        let compare = &function.nodes[branch.operands_if::<1>(Opcode::Branch)?[0]];
        let [mut tested, mut bound] = compare.operands_if(Opcode::ICmp)?;
        let mut condition = compare.condition();
        let first = function.blocks[*block].edges.start;
        let [mut back, mut exit] = [first, first + 1].map(EdgeId);
        if function.edge(back).target != *block {
            (back, exit, condition) = (exit, back, condition.inverse());
        }
        if is_computed_in(function, bound, *block) {
            (tested, bound, condition) = (bound, tested, condition.swapped());
        }
        let (phi, offset) = function
            .split_constant(tested, Opcode::Add)
            .unwrap_or((tested, 0));
        let counter = function
            .list(function.blocks[*block].phis)
            .iter()
            .position(|&it| it == phi)?;
        let mut counted = Self {
            block: *block,
            entry,
            back,
            exit,
            counter,
            step: 0,
            offset,
            condition,
            bound,
        };
        counted.step = counted.step_of(function, counter)?;
        let is_simple =
            function.ty(phi).word_bits()? >= 8 && Marks::of(function, *block).lifetimes.is_empty();
        (is_simple && counted.nears_bound() && !is_computed_in(function, bound, *block))
            .then_some(counted)
    }

    fn nears_bound(&self) -> bool {
        match self.condition.unsigned() {
            _ if self.step == 0 || self.step.unsigned_abs() > MAX_STEP => false,
            Condition::NE => true,
            Condition::ULT | Condition::ULE => self.step > 0,
            Condition::UGT | Condition::UGE => self.step < 0,
            _ => false,
        }
    }

    pub fn phis<'a>(&self, function: &'a Function) -> &'a [Value] {
        function.list(function.blocks[self.block].phis)
    }

    /// The constant that each trip adds to the phi at `position`.
    pub fn step_of(&self, function: &Function, position: usize) -> Option<i64> {
        let next = function.list(function.edge(self.back).arguments)[position];
        let (earlier, step) = function.split_constant(next, Opcode::Add)?;
        (earlier == self.phis(function)[position] && !function.ty(next).is_vector()).then_some(step)
    }

    pub fn starts(&self, function: &Function) -> Values {
        arguments_of(function, *function.edge(self.entry))
    }

    /// Whether the trip that follows the sure ones is the last, unless there is no last.
    pub fn is_exact(&self) -> bool {
        self.step.abs() == 1
            || self.condition == Condition::NE && self.step.unsigned_abs().is_power_of_two()
    }

    /// Whether it ends for any start and any bound.
    pub fn is_finite(&self) -> bool {
        self.step.abs() == 1 && !self.condition.holds_for(Some(std::cmp::Ordering::Equal))
    }

    /// The number of trips, if that is a constant up to `limit`.
    pub fn constant_trips(&self, function: &Function, limit: u32) -> Option<u32> {
        let start = function
            .constant(self.starts(function)[self.counter])?
            .wrapping_add(self.offset);
        let bound = function.constant(self.bound)?;
        let tested = |trip: u32| {
            Node::constant(
                function.ty(self.bound),
                start.wrapping_add(i64::from(trip - 1) * self.step),
            )
        };
        (1..=limit).find(|&trip| !holds(self.condition, tested(trip).immediate(), bound))
    }

    /// Computes how many trips are sure to go round again, if the counter starts at `start`.
    pub fn repeats(&self, cursor: &mut Cursor, start: Value) -> Value {
        let first = cursor.with_constant(Opcode::Add, start, self.offset);
        let (low, high) = if self.step > 0 {
            (first, self.bound)
        } else {
            (self.bound, first)
        };
        let mut distance = cursor.binary(Opcode::Sub, high, low);
        let is_strict = !self.condition.holds_for(Some(std::cmp::Ordering::Equal));
        if is_strict && self.condition != Condition::NE {
            distance = cursor.with_constant(Opcode::Add, distance, -1);
        }
        let steps = match self.step.unsigned_abs() {
            size if size.is_power_of_two() => {
                cursor.with_constant(Opcode::LShr, distance, size.ilog2())
            }
            size => cursor.with_constant(Opcode::UDiv, distance, size as i64),
        };
        if self.condition == Condition::NE {
            return steps;
        }
        let goes_on = cursor.compare(self.condition, first, self.bound);
        let repeats = cursor.with_constant(Opcode::Add, steps, 1);
        let none = cursor.constant(cursor.ty(start), 0);
        cursor.select(goes_on, repeats, none)
    }

    /// Appends one trip without its test. Only the nodes that are `wanted` are copied.
    pub fn copy_trip(
        &self,
        cursor: &mut Cursor,
        phis: &[Value],
        wanted: impl Fn(&Node) -> bool,
    ) -> Trip {
        let function = &cursor.function;
        let values = function.values(self.block);
        let mut trip = Trip {
            start: function.blocks[self.block].nodes.start,
            values: values.collect(),
        };
        for (&phi, &given) in self.phis(function).iter().zip(phis) {
            trip.values[(phi.0 - trip.start) as usize] = given;
        }
        let mut records = Marks::of(function, self.block)
            .records
            .to_vec()
            .into_iter()
            .peekable();
        for value in function.values(self.block) {
            while let Some(record) = records.next_if(|it| it.before <= value) {
                let before = cursor.next_value();
                copy_record(&mut cursor.function.debug, record, before, |it| trip.of(it));
            }
            let node = cursor.node(value);
            if !node.opcode.is_floating()
                && node.opcode != Opcode::Phi
                && !node.opcode.is_terminator()
                && wanted(&node)
            {
                cursor.location = cursor.function.locations[value];
                let operands: Values = cursor
                    .operands(&node)
                    .iter()
                    .map(|&it| trip.of(it))
                    .collect();
                let copy = cursor.with_operands(node, &operands);
                trip.values[(value.0 - trip.start) as usize] = cursor.append(copy);
            }
        }
        cursor.location = Location::NONE;
        trip
    }

    /// The arguments with which a trip would go round again.
    pub fn after(&self, function: &Function, trip: &Trip) -> Values {
        trip.arguments(function, self.back)
    }

    /// The loop's two edges, in the order of its branch, as they would be after `trip`.
    pub fn edges_after(&self, cursor: &mut Cursor, trip: &Trip) -> [Edge; 2] {
        [self.back.min(self.exit), self.back.max(self.exit)].map(|edge| {
            let arguments = trip.arguments(&cursor.function, edge);
            let arguments = cursor.list_of(&arguments);
            cursor.function.edge(edge).with_arguments(arguments)
        })
    }

    /// Lets the block run only once.
    pub fn break_out(&self, function: &mut Function) {
        cut_short(
            function,
            self.block,
            function.terminator(self.block),
            *function.edge(self.exit),
        );
    }
}

pub fn is_computed_in(function: &Function, value: Value, block: BlockId) -> bool {
    function.is_in_block(value, block) && !function.nodes[value].opcode.is_floating()
}
