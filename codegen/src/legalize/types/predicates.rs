//! Vectors of `i1` in predicate registers, which have one bit for each lane.
//!
//! A mask is held either in lanes (see `masks.rs`) or as a *predicate*, whichever its producer
//! gives. A predicate is a node of the mask's own type. The bits of its register beyond its lanes
//! are arbitrary.
//!
//! Each form can be turned into the other, and into an integer. A conversion looks through the one
//! that made its operand, and a conversion that nothing uses is never selected. So an operation
//! needs no case here unless it has a better way than through lanes.

use rcc_ir::{
    ANY_LANE, Builder, Condition, Extension, Inserter, Node, Opcode, Type, Value, Values, low_bits,
};

use super::masks::is_mask;
use crate::legalize::Legalizer;
use crate::target::{VECTOR_BITS, promoted_type};

/// A shuffle of predicates is done on integers if it moves at most this many runs of lanes.
const MOST_RUNS: usize = 4;
/// Two predicates of at least this many lanes can be joined by one instruction.
const LEAST_JOINED_LANES: u32 = 8;

/// Neighbouring lanes that a shuffle takes from one source.
struct Run {
    source: usize,
    from: u32,
    to: u32,
    length: u32,
}

fn runs_of(mask: &[u32], source_lanes: u32) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (to, &lane) in (0..).zip(mask).filter(|&(_, &lane)| lane != ANY_LANE) {
        let source = (lane / source_lanes) as usize;
        let from = lane % source_lanes;
        match runs.last_mut() {
            Some(run) if run.source == source && from + run.to == to + run.from => {
                run.length = to + 1 - run.to
            }
            _ => runs.push(Run {
                source,
                from,
                to,
                length: 1,
            }),
        }
    }
    runs
}

impl Legalizer<'_> {
    pub(super) fn is_predicate(&self, mask: Value) -> bool {
        let node = self.node(mask);
        is_mask(node.ty) && node.opcode != Opcode::Parts && !node.opcode.is_floating()
    }

    /// Whether vectors of type `ty` fill whole registers whose lanes predicates can govern.
    fn is_predicated(&self, ty: Type) -> bool {
        self.actions.is_packed(ty)
            && ty.bits() >= VECTOR_BITS
            && self.actions.holds_predicate(ty.with_element(Type::I1))
            && self.actions.has_predicates(self.actions.part_type(ty))
    }

    /// Rewrites a node whose result or first operand is a mask, if predicates serve it best.
    pub(super) fn legalize_predicate(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        let operands = Values::from_slice(self.operands(&node));
        let has_predicate = operands.iter().any(|&it| self.is_predicate(it));
        let are_constant = operands
            .iter()
            .all(|&it| self.node(it).opcode.is_floating());
        let first = self.ty(operands[0]);
        Some(match node.opcode {
            ICmp | FCmp if self.is_predicated(first) => self.compare_to_predicate(node),
            Shuffle if are_constant && self.actions.holds_predicate(first) => {
                self.shuffle_predicates(node)?
            }
            _ if !has_predicate => return None,
            And | Or | Xor => self.on_predicates(node.opcode, node.operands()),
            Add | Sub => self.on_predicates(Xor, node.operands()),
            Shuffle => self.shuffle_predicates(node)?,
            Select if self.is_predicated(node.ty) && is_mask(first) => {
                self.select_by_predicate(node)
            }
            // select(c, a, b)  =>  c & a | ~c & b
            Select if is_mask(node.ty) => {
                let [condition, if_true, if_false] = node.operands();
                let condition = self.spread(condition, node.ty);
                let opposite = self.with_constant(Xor, condition, -1);
                let taken = self.binary(And, condition, if_true);
                let other = self.binary(And, opposite, if_false);
                self.binary(Or, taken, other)
            }
            ExtractLane => {
                let bits = self.mask_to_integer(operands[0]);
                let position = self.resize(operands[1], self.ty(bits), Extension::Zero);
                let lowered = self.binary(LShr, bits, position);
                self.resize(lowered, Type::I1, Extension::Any)
            }
            _ => return None,
        })
    }

    /// A boolean, or a mask, as a mask of type `ty`.
    fn spread(&mut self, condition: Value, ty: Type) -> Value {
        if self.ty(condition).is_vector() {
            return condition;
        }
        let bits = self.resize(condition, Type::integer(ty.lanes()), Extension::Sign);
        self.predicate_of_bits(ty, bits)
    }

    /// Does a compare or a select in the form that has a mask of lanes, on a type for which the
    /// target has only the form with a predicate.
    pub(in crate::legalize) fn through_predicate(&mut self, node: Node) -> Value {
        let ty = node.ty.with_element(Type::I1);
        if node.opcode == Opcode::Select {
            let condition = self.wrap(ty, node.operand(0));
            return self.select_by_predicate(node.with_operand(0, condition));
        }
        let predicate = self.compare_to_predicate(node.with_type(ty));
        self.predicate_in_lanes(predicate, node.ty)
    }

    fn compare_to_predicate(&mut self, node: Node) -> Value {
        let mut condition = node.condition();
        let mut operands = node.operands::<2>();
        // Patterns expect a constant on the right, and know a maximum by `FOGT`.
        let is_constant = |value| self.node(value).opcode.is_floating();
        if is_constant(operands[0]) && !is_constant(operands[1])
            || condition == Condition::FOLT && !is_constant(operands[1])
        {
            condition = condition.swapped();
            operands.reverse();
        }
        let [lefts, rights] = operands.map(|operand| self.parts(operand));
        let ty = self.ty(lefts[0]).with_element(Type::I1);
        let compare = |(left, right)| self.append(Node::compare(condition, ty, [left, right]));
        let pieces: Values = lefts.into_iter().zip(rights).map(compare).collect();
        self.join_predicates(&pieces)
    }

    /// Joins a power of two of predicates of one type.
    fn join_predicates(&mut self, pieces: &[Value]) -> Value {
        if let [only] = *pieces {
            return only;
        }
        let halves = <[_; 2]>::from(pieces.split_at(pieces.len() / 2));
        let [low, high] = halves.map(|half| self.join_predicates(half));
        self.shuffle(low, high, 0..2 * self.ty(low).lanes())
    }

    fn on_predicates(&mut self, opcode: Opcode, mut operands: [Value; 2]) -> Value {
        if !self.is_predicate(operands[0]) {
            operands.reverse();
        }
        let first = self.node(operands[0]);
        let is_compare = matches!(first.opcode, Opcode::ICmp | Opcode::FCmp);
        match (opcode, self.constant_of(operands[1])) {
            (Opcode::And, Some(-1)) | (Opcode::Or | Opcode::Xor, Some(0)) => operands[0],
            (Opcode::And, Some(0)) | (Opcode::Or, Some(-1)) => operands[1],
            (Opcode::Xor, Some(-1)) if is_compare => {
                self.append(first.with_condition(first.condition().inverse()))
            }
            _ => {
                let operands = operands.map(|operand| self.predicate(operand));
                self.append(Node::new(opcode, first.ty, operands))
            }
        }
    }

    fn select_by_predicate(&mut self, node: Node) -> Value {
        let [condition, if_true, if_false] = node.operands();
        if let Some(known) = self.constant_of(condition) {
            return if known != 0 { if_true } else { if_false };
        }
        let condition = self.predicate(condition);
        let ty = self.actions.part_type(node.ty);
        let arms = self.parts(if_true).into_iter().zip(self.parts(if_false));
        let select = |(index, (if_true, if_false))| {
            let predicate = self.slice(condition, index * ty.lanes(), ty.lanes());
            self.append(Node::new(
                Opcode::Select,
                ty,
                [predicate, if_true, if_false],
            ))
        };
        let parts: Values = (0..).zip(arms).map(select).collect();
        self.join(node.ty, &parts)
    }

    /// The predicate of `count` lanes of another, from the lane `start` on.
    pub(in crate::legalize) fn slice(&mut self, predicate: Value, start: u32, count: u32) -> Value {
        let node = self.node(predicate);
        let ty = node.ty.vector(count);
        let half = node.ty.lanes() / 2;
        match node.opcode {
            _ if start == 0 && ty == node.ty => predicate,
            Opcode::Constant | Opcode::Undefined => self.append(node.with_type(ty)),
            Opcode::Concatenate if start % half + count <= half => {
                self.slice(node.operand((start / half) as usize), start % half, count)
            }
            Opcode::MaskOfBits if start == 0 && count <= node.ty.lanes() => {
                self.predicate_of_bits(ty, node.operand(0))
            }
            _ => {
                self.append(Node::new(Opcode::MaskSlice, ty, [predicate]).with_detail(start as u16))
            }
        }
    }

    fn shuffle_predicates(&mut self, node: Node) -> Option<Value> {
        let sources = node.operands::<2>();
        let count = self.ty(sources[0]).lanes();
        let mut runs = runs_of(&self.shuffle_mask(&node), count);
        runs.retain(|run| !self.is_undefined(sources[run.source]));
        let is_whole = |run: &Run, to| (run.from, run.to, run.length) == (0, to, count);
        match &runs[..] {
            _ if !self.actions.holds_predicate(node.ty) => return None,
            [run] if run.to == 0 => {
                let source = self.predicate(sources[run.source]);
                return Some(self.slice(source, run.from, node.ty.lanes()));
            }
            [low, high]
                if is_whole(low, 0)
                    && is_whole(high, count)
                    && node.ty.lanes() == 2 * count
                    && count >= LEAST_JOINED_LANES
                    && self.constant_of(sources[high.source]) != Some(0) =>
            {
                let halves = [low, high].map(|run| self.predicate(sources[run.source]));
                return Some(self.append(Node::new(Opcode::Concatenate, node.ty, halves)));
            }
            _ => {}
        }
        runs.retain(|run| self.constant_of(sources[run.source]) != Some(0));
        (runs.len() <= MOST_RUNS).then(|| self.move_runs(node.ty, sources, &runs))
    }

    /// The lanes that no run fills are zero.
    fn move_runs(&mut self, ty: Type, sources: [Value; 2], runs: &[Run]) -> Value {
        let word = promoted_type(Type::integer(ty.lanes().max(self.ty(sources[0]).lanes())));
        let mut result = self.constant(word, 0);
        for run in runs {
            let bits = self.mask_to_integer(sources[run.source]);
            let bits = self.resize(bits, word, Extension::Zero);
            let lowered = self.with_constant(Opcode::LShr, bits, run.from);
            let field = self.with_constant(Opcode::And, lowered, low_bits(run.length) as i64);
            let placed = self.with_constant(Opcode::Shl, field, run.to);
            result = self.binary(Opcode::Or, result, placed);
        }
        self.predicate_of_bits(ty, result)
    }

    /// Any mask of a type that a predicate can hold, in that form.
    pub fn predicate(&mut self, mask: Value) -> Value {
        let node = self.node(mask);
        match node.holder() {
            Some(lanes) if let Some(predicate) = self.source_of_mask(lanes) => predicate,
            Some(lanes) if self.is_predicated(self.ty(lanes)) => {
                let zero = self.constant(self.ty(lanes), 0);
                self.compare_to_predicate(Node::compare(Condition::SLT, node.ty, [lanes, zero]))
            }
            None if node.opcode != Opcode::VectorConstant => mask,
            _ => {
                let bits = self.mask_to_integer(mask);
                self.predicate_of_bits(node.ty, bits)
            }
        }
    }

    /// The predicate that `predicate_in_lanes` has made these lanes from.
    fn source_of_mask(&self, lanes: Value) -> Option<Value> {
        let [condition, if_true, if_false] = self.node(lanes).operands_if(Opcode::Select)?;
        let arms = [if_true, if_false].map(|arm| self.constant_of(arm));
        (self.is_predicate(condition) && arms == [Some(-1), Some(0)]).then_some(condition)
    }

    /// The predicate whose lanes are the low bits of an integer.
    pub(super) fn predicate_of_bits(&mut self, ty: Type, bits: Value) -> Value {
        let all = low_bits(ty.lanes());
        match self.constant_of(bits).map(|known| known as u64 & all) {
            Some(0) => return self.constant(ty, 0),
            Some(known) if known == all => return self.constant(ty, -1),
            _ => {}
        }
        let word = promoted_type(Type::integer(ty.lanes()));
        let limb = self.limbs(bits, Extension::Any)[0];
        let register = self.resize(limb, word, Extension::Any);
        match self.node(register).operands_if(Opcode::LaneMask) {
            Some([source])
                if self.is_predicate(source) && self.ty(source).lanes() >= ty.lanes() =>
            {
                self.slice(source, 0, ty.lanes())
            }
            _ => self.append(Node::new(Opcode::MaskOfBits, ty, [register])),
        }
    }

    /// The integer that has a bit for each lane of a predicate.
    pub(super) fn bits_of_predicate(&mut self, predicate: Value) -> Value {
        let node = self.node(predicate);
        let ty = Type::integer(node.ty.lanes());
        let register = match node.opcode {
            Opcode::MaskOfBits => node.operand(0),
            _ => self.append(Node::new(Opcode::LaneMask, promoted_type(ty), [predicate])),
        };
        self.resize(register, ty, Extension::Any)
    }

    /// A predicate as a vector of type `ty`, whose lanes are 0 or -1.
    pub(super) fn predicate_in_lanes(&mut self, predicate: Value, ty: Type) -> Value {
        let node = self.node(predicate);
        if matches!(node.opcode, Opcode::ICmp | Opcode::FCmp) {
            let compared = self.ty(node.operand(0));
            let conditions = [node.condition(), node.condition().swapped()];
            if compared.as_integer() == ty
                && !self.actions.needs_predicates(compared)
                && conditions
                    .iter()
                    .any(|&it| self.actions.has_condition(it, compared))
            {
                return self.emit(node.with_type(ty));
            }
        }
        if self.is_predicated(ty) {
            let [ones, zeros] = [-1, 0].map(|lane| self.constant(ty, lane));
            return self.select_by_predicate(Node::new(
                Opcode::Select,
                ty,
                [predicate, ones, zeros],
            ));
        }
        let widths = [8, 16, 32, 64].map(|bits| ty.with_element(Type::integer(bits)));
        if let Some(other) = widths.into_iter().find(|&it| self.is_predicated(it)) {
            let lanes = self.predicate_in_lanes(predicate, other);
            return self.resize(lanes, ty, Extension::Sign);
        }
        unreachable!("a predicate is held only if it can govern some vector")
    }
}
