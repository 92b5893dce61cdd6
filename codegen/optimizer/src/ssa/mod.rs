//! Scalar replacement of aggregates, and the construction of SSA form.
//!
//! Two kinds of *variable* can have several definitions: a piece of a slot whose address never
//! escapes, and a value of which a pass has made twins. Phis are placed where definitions meet, and
//! one copy of the function along the dominator tree gives each use the value that reaches it.
//! Nothing is simplified on the way.

mod bits;
mod pieces;
mod placement;
mod records;
mod variables;

use rcc_ir::{
    Access, BlockId, Builder, ControlFlow, Cursor, DebugOperand, Dominators, Edge, Function,
    IndexVec, Inserter, LifetimeMark, Location, Node, Opcode, Rewriter, Type, Types, Value,
    ValueMap, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::bits::{join, repeat};
use self::pieces::{Pieces, Region, Traffic};
use self::placement::{Placement, Variable};
use self::variables::Tenants;
use crate::copy::{self, Marks};
use crate::hints;

/// A use of `original` means whichever of it and its copies has run last.
#[derive(Clone, Copy)]
pub struct Twin {
    pub original: Value,
    pub copy: Value,
}

/// The variables of a function. Those of pieces come first, and have the numbers of their pieces.
#[derive(Default)]
struct Variables {
    pieces: Pieces,
    types: IndexVec<Variable, Type>,
    /// The variable that each twin defines. It is empty if there are no twins.
    of_twins: IndexVec<Value, Option<Variable>>,
    /// For each variable of twins, one of the copies.
    copies: FxHashMap<Variable, Value>,
    placement: Placement,
    tenants: Tenants,
}

/// The value of each variable at the current point of the walk.
#[derive(Default)]
struct Bindings {
    current: IndexVec<Variable, Option<Value>>,
    /// What to restore when the walk leaves a subtree.
    earlier: Vec<(Variable, Option<Value>)>,
    /// The blocks above the current one, each with the length that `earlier` had on entry.
    open: Vec<(BlockId, usize)>,
    debug_operands: Vec<(usize, DebugOperand)>,
    /// The phis of twins that no definition can overtake in the blocks that they dominate.
    lasting: FxHashSet<Value>,
}

#[derive(Default)]
pub struct SsaBuilder {
    variables: Variables,
    bindings: Bindings,
    cursor: Cursor,
    map: ValueMap,
}

impl SsaBuilder {
    /// Returns the number of variables. If there is none, the function is left as it is.
    pub fn run(
        &mut self,
        function: &mut Function,
        twins: &[Twin],
        flow: &mut ControlFlow,
        dominators: &mut Dominators,
    ) -> usize {
        if function.slots.is_empty() && twins.is_empty() {
            return 0;
        }
        flow.compute_of(function);
        let variables = &mut self.variables;
        variables.find(function, twins, flow);
        if variables.types.is_empty() {
            return 0;
        }
        dominators.compute(flow);
        variables.place_phis(function, flow, dominators);
        variables.prepare_marks(function);
        self.rename(function, flow, dominators);
        self.variables.types.len()
    }

    fn rename(&mut self, function: &mut Function, flow: &ControlFlow, dominators: &Dominators) {
        let bindings = &mut self.bindings;
        bindings.current.reset(self.variables.types.len(), None);
        bindings.earlier.clear();
        bindings.open.clear();
        bindings.lasting.clear();
        self.cursor.start_copy_of(function);
        copy::begin(function, &mut self.cursor.function);
        std::mem::swap(&mut function.cases, &mut self.cursor.function.cases);
        let mut renamer = Renamer {
            rewriter: Rewriter::new(function, std::mem::take(&mut self.cursor), &mut self.map),
            variables: &self.variables,
            bindings,
            flow,
            dominators,
        };
        for &block in dominators.preorder() {
            renamer.bindings.enter(block, dominators);
            renamer.copy_block(block);
        }

        self.cursor = renamer.rewriter.finish();
        copy::replace(function, &mut self.cursor.function);
        for (position, value) in self.bindings.debug_operands.drain(..) {
            function.debug.operands[position] = value;
        }
        let pieces = &self.variables.pieces;
        let stays = |mark: &LifetimeMark| mark.slot.is_none_or(|it| pieces.of(it).is_empty());
        function.lifetimes.retain(stays);
    }
}

impl Variables {
    fn find(&mut self, function: &Function, twins: &[Twin], flow: &ControlFlow) {
        self.pieces.compute(function, flow);
        self.types.clear();
        self.types
            .raw
            .extend(self.pieces.all.iter().map(|it| it.ty));
        let values = if twins.is_empty() {
            0
        } else {
            function.nodes.len()
        };
        self.of_twins.reset(values, None);
        for &Twin { original, copy } in twins {
            let known = &mut self.of_twins[original];
            let variable = *known.get_or_insert_with(|| self.types.push(function.ty(original)));
            self.of_twins[copy] = Some(variable);
        }
        self.copies.clear();
        let described = twins.iter().filter(|_| !function.debug.records.is_empty());
        self.copies
            .extend(described.filter_map(|it| Some((self.of_twins[it.copy]?, it.copy))));
    }

    #[inline]
    fn of_twin(&self, value: Value) -> Option<Variable> {
        *self.of_twins.raw.get(value.0 as usize)?
    }

    #[inline]
    fn within(&self, region: Option<Region>) -> impl Iterator<Item = Variable> + use<> {
        let range = region.map_or(0..0, |region| self.pieces.within(region));
        range.map(|piece| Variable(piece as u32))
    }

    /// The variables whose old values cease to matter at these marks.
    fn reset_by<'a>(&'a self, marks: Marks<'a>) -> impl Iterator<Item = Variable> {
        let slots = marks.lifetimes.iter().filter(|mark| mark.is_start);
        let spans = slots.filter_map(|mark| Some(self.pieces.of(mark.slot?)));
        spans.flat_map(|span| (span.start..span.end).map(Variable))
    }

    fn place_phis(&mut self, function: &Function, flow: &ControlFlow, dominators: &Dominators) {
        let mut placement = std::mem::take(&mut self.placement);
        placement.start(self.types.len());
        for &block in flow.reverse_postorder() {
            self.note_events(function, block, &mut placement);
        }
        placement.place(function.blocks.len(), flow, dominators);
        self.placement = placement;
    }

    fn note_events(&self, function: &Function, block: BlockId, placement: &mut Placement) {
        let twins_among = |values: &'_ [Value], placement: &mut Placement| {
            for variable in values.iter().filter_map(|&it| self.of_twin(it)) {
                placement.note_read(variable, block);
            }
        };
        for &phi in function.list(function.blocks[block].phis) {
            if let Some(variable) = self.of_twin(phi) {
                placement.note_definition(variable, block);
            }
        }
        let mut marks = Marks::of(function, block);
        for (value, node) in function.nodes_of(block) {
            for variable in self.reset_by(marks.take_before(value)) {
                placement.note_definition(variable, block);
            }
            twins_among(function.operands_of(node), placement);
            let Traffic { read, written } = self.pieces.traffic(function, node);
            for variable in self.within(read) {
                placement.note_read(variable, block);
            }
            for variable in self.within(written).chain(self.of_twin(value)) {
                placement.note_definition(variable, block);
            }
        }
        for edge in function.successors(block) {
            twins_among(function.list(edge.arguments), placement);
        }
    }

    fn prepare_marks(&mut self, function: &mut Function) {
        function.resolve_debug_constants();
        self.tenants.evict(function, &self.pieces);
    }
}

impl Bindings {
    fn enter(&mut self, block: BlockId, dominators: &Dominators) {
        let is_left = |&mut (above, _): &mut _| !dominators.dominates(above, block);
        while let Some((_, length)) = self.open.pop_if(is_left) {
            for (variable, value) in self.earlier.drain(length..).rev() {
                self.current[variable] = value;
            }
        }
        self.open.push((block, self.earlier.len()));
    }

    #[inline]
    fn set(&mut self, variable: Variable, value: Option<Value>) {
        let old = std::mem::replace(&mut self.current[variable], value);
        self.earlier.push((variable, old));
    }
}

struct Renamer<'a> {
    rewriter: Rewriter<'a, Cursor>,
    variables: &'a Variables,
    bindings: &'a mut Bindings,
    flow: &'a ControlFlow,
    dominators: &'a Dominators,
}

impl Renamer<'_> {
    fn copy_block(&mut self, block: BlockId) {
        let input = self.rewriter.input;
        self.begin_block(block);
        let mut marks = Marks::of(input, block);
        for (value, node) in input.nodes_of(block) {
            let due = marks.take_before(value);
            self.copy_marks(due);
            for variable in self.variables.reset_by(due) {
                self.bindings.set(variable, None);
            }
            if node.opcode.is_floating() || node.opcode == Opcode::Phi {
                continue;
            }
            self.rewriter.locate_at(value);
            self.bind_twins(input.operands_of(node));
            if node.opcode.is_terminator() {
                self.end_block(block, *node);
            } else if let Some(copy) = self.copy_node(node) {
                self.define(value, copy);
            }
        }
    }

    fn begin_block(&mut self, block: BlockId) {
        let input = self.rewriter.input;
        let old = input.list(input.blocks[block].phis);
        let new = self.variables.placement.phis_of(block);
        let types: Types = (old.iter().map(|&phi| input.ty(phi)))
            .chain(new.iter().map(|&it| self.variables.types[it]))
            .collect();
        self.rewriter.cursor_mut().location = Location::NONE;
        self.rewriter.enter(block);
        let phis = self.rewriter.append_phis(&types);
        for (&variable, &phi) in new.iter().zip(&phis[old.len()..]) {
            self.assign(variable, phi);
            self.note_if_lasting(variable, block, phi);
        }
        for (&phi, &copy) in old.iter().zip(&phis) {
            self.define(phi, copy);
        }
    }

    fn end_block(&mut self, block: BlockId, terminator: Node) {
        let input = self.rewriter.input;
        let mut edges = SmallVec::<[Edge; 2]>::new();
        for edge in input.successors(block) {
            self.bind_twins(input.list(edge.arguments));
            let mut arguments = self.rewriter.all_mapped(input.list(edge.arguments));
            for &variable in self.variables.placement.phis_of(edge.target) {
                arguments.push(self.value_of(variable));
            }
            edges.push(edge.with_arguments(self.rewriter.list_of(&arguments)));
        }
        let terminator = self.rewriter.translate(terminator);
        self.rewriter.end_block(terminator, &edges);
    }

    #[inline]
    fn define(&mut self, value: Value, copy: Value) {
        self.rewriter.define(value, copy);
        if let Some(variable) = self.variables.of_twin(value) {
            self.bindings.set(variable, Some(copy));
        }
    }

    /// Makes each twin among `operands` stand for the definition that reaches this point.
    #[inline]
    fn bind_twins(&mut self, operands: &[Value]) {
        for &operand in operands {
            if let Some(variable) = self.variables.of_twin(operand) {
                let value = self.value_of(variable);
                self.rewriter.define(operand, value);
            }
        }
    }

    fn value_of(&mut self, variable: Variable) -> Value {
        let known = self.bindings.current[variable];
        known.unwrap_or_else(|| self.rewriter.undefined(self.variables.types[variable]))
    }

    fn assign(&mut self, variable: Variable, value: Value) {
        self.bindings.set(variable, Some(value));
        let cursor = self.rewriter.cursor_mut();
        let operands = &mut self.bindings.debug_operands;
        (self.variables.tenants).assign(cursor, variable.0 as usize, value, operands);
    }

    /// Returns the value of the node, unless it only wrote to pieces or from them.
    #[inline]
    fn copy_node(&mut self, node: &Node) -> Option<Value> {
        let Traffic { read, written } = self.variables.pieces.traffic(self.rewriter.input, node);
        match (read, written) {
            (None, None) => return Some(self.rewriter.copy_node(*node)),
            (Some(from), None) if node.opcode == Opcode::Load => {
                let value = self.read(from, node.ty);
                hints::pass_on_promise(&mut self.rewriter, node, value);
                return Some(value);
            }
            (Some(from), None) => self.copy_to_memory(node, from),
            (from, Some(to)) => self.write(node, from, to),
        }
        None
    }

    fn read(&mut self, region: Region, ty: Type) -> Value {
        let pieces = &self.variables.pieces.all;
        let part = |it: Variable| Some((pieces[it.0 as usize].start, self.bindings.current[it]?));
        let parts = self.variables.within(Some(region)).filter_map(part);
        join(&mut self.rewriter, ty, region.start, parts)
    }

    /// All is read before anything is written, since a move may overlap itself.
    fn write(&mut self, node: &Node, from: Option<Region>, to: Region) {
        let mut values = Values::new();
        for piece in &self.variables.pieces.all[self.variables.pieces.within(to)] {
            let offset = piece.start - to.start;
            values.push(match (node.opcode, from) {
                (_, Some(from)) => {
                    let start = from.start + offset;
                    let end = start + u64::from(piece.ty.bytes());
                    self.read(Region { start, end, ..from }, piece.ty)
                }
                (Opcode::Store, _) => {
                    let stored = [(0, self.rewriter.mapped(node.stored_value()))];
                    join(&mut self.rewriter, piece.ty, offset, stored.into_iter())
                }
                (Opcode::MemSet, _) => {
                    let byte = self.rewriter.mapped(node.operand(1));
                    bits::repeat(&mut self.rewriter, piece.ty, byte)
                }
                _ => {
                    let (address, access) = self.part_of_copy(node, 1, offset);
                    self.rewriter.load(piece.ty, address, access)
                }
            });
        }
        for (variable, value) in self.variables.within(Some(to)).zip(values) {
            self.assign(variable, value);
        }
    }

    fn copy_to_memory(&mut self, copy: &Node, from: Region) {
        for variable in self.variables.within(Some(from)) {
            if let Some(value) = self.bindings.current[variable] {
                let offset = self.variables.pieces.all[variable.0 as usize].start - from.start;
                let (address, access) = self.part_of_copy(copy, 0, offset);
                self.rewriter.store(value, address, access);
            }
        }
    }

    /// How to reach the bytes that lie `offset` beyond an operand of a copy.
    fn part_of_copy(&mut self, copy: &Node, operand: usize, offset: u64) -> (Value, Access) {
        let base = self.rewriter.mapped(copy.operand(operand));
        let access = Access::aligned(1 << copy.access().alignment_log2 | offset);
        (self.rewriter.offset(base, offset as i64), access)
    }
}
