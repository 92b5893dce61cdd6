//! Describes the concrete tree of a function: its scopes, inlined calls, variables and labels.

use rcc_ir::{
    Field, Fragment, FunctionDebug, IndexVec, MetadataNode, MetadataValue, ScopeId, SlotId, Span,
    Variable, VariableId, VariablePiece,
};
use rcc_objwriter::dwarf::{Batch, EntryId, Expression, Tree, TreeKind, constants as dw};

use super::Describer;
use super::calls::{Call, CallSiteCodes, find_calls};
use super::entities::local_tag;
use crate::Context;
use crate::analysis::Groups;
use crate::debug::Budget;
use crate::debug::UNKNOWN_SIZE;
use crate::debug::code::{CodeMap, place};
use crate::debug::location_lists::{
    FinishedFunction, Locator, VariableLocation, find_shared_lifetimes,
};
use crate::debug::value_locations::ValueLocations;
use crate::encoded::{Placed, object_id};
use crate::machine::MachineFunction;

/// clang makes a variable for the length of each variable-length array, which the array's type
/// refers to. Its name starts with this.
const LENGTH_PREFIX: &[u8] = b"__vla_expr";

#[derive(Default)]
pub struct Buffers {
    code: CodeMap,
    value_locations: ValueLocations,
    scope_tree: ScopeTree,
    locator: Locator,
    shared_lifetimes: IndexVec<SlotId, Option<Span>>,
    calls: Vec<Call>,
}

/// The scopes that get entries, and the variables and scopes in each.
#[derive(Default)]
struct ScopeTree {
    variables: Groups<ScopeId, VariableId>,
    children: Groups<ScopeId, ScopeId>,
    /// Maps a scope to itself if it gets an entry, and otherwise to the innermost enclosing scope
    /// that does.
    shown: IndexVec<ScopeId, Option<ScopeId>>,
}

impl ScopeTree {
    /// A lexical block without variables is left out. The exception is a block of an inlined call
    /// that encloses one with variables, since there the nesting must match the abstract tree.
    fn compute(&mut self, debug: &FunctionDebug, code: &CodeMap) {
        let has_code = |scope| !code.runs.of(scope).is_empty();
        self.shown.reset(debug.scopes.len(), None);
        for (id, variable) in debug
            .variables
            .iter()
            .filter(|(_, variable)| has_code(variable.scope))
        {
            self.variables.add(variable.scope, id);
            self.shown[variable.scope] = Some(variable.scope);
        }
        // Parameters come first, in their order. Other variables have argument 0, which wraps.
        self.variables
            .added
            .sort_by_key(|&(_, id)| debug.variables[id].argument.wrapping_sub(1));
        self.variables.group(debug.scopes.len());
        for (id, scope) in debug.scopes.iter().rev().filter(|&(id, _)| has_code(id)) {
            if scope.instance == id {
                self.shown[id] = Some(id);
            } else if self.shown[id].is_some() && scope.instance != ScopeId(0) {
                self.shown[scope.parent] = Some(scope.parent);
            }
        }
        for (id, scope) in debug.scopes.iter().skip(1) {
            match (self.shown[id], self.shown[scope.parent]) {
                (Some(_), Some(parent)) => self.children.add(parent, id),
                (_, around) => self.shown[id] = around,
            }
        }
        self.children.group(debug.scopes.len());
    }
}

impl Describer<'_> {
    /// The function must have debug information, and its code must have a `size` of at least one
    /// byte.
    pub(crate) fn describe_function(
        &mut self,
        function: &MachineFunction,
        context: &Context,
        placed: &Placed,
        size: u32,
    ) -> Batch {
        let mut buffers = std::mem::take(&mut self.buffers);
        let Buffers {
            code,
            value_locations,
            scope_tree,
            locator,
            shared_lifetimes,
            calls,
        } = &mut buffers;
        let registers = context.target.registers();
        code.compute(function, placed, size);
        value_locations.compute(function, placed, registers, size);
        scope_tree.compute(&function.debug, code);
        find_shared_lifetimes(function, shared_lifetimes);
        find_calls(function, placed, context.target.convention(), calls);
        let finished = FinishedFunction {
            module: context.module,
            format: self.out.format(),
            registers,
            function,
            code,
            value_locations,
            shared_lifetimes,
        };
        let budget = Budget::for_instructions(function.instructions.len());
        TreeWriter {
            describer: self,
            finished,
            scope_tree,
            locator,
            budget,
            lengths: Vec::new(),
        }
        .write(calls);
        self.declare_callees();
        self.describe_pending();
        let unit = self
            .catalog
            .unit_number(function.debug.scopes.raw[0].subprogram.unit);
        let batch = self
            .out
            .finish_function(unit, object_id(function.symbol), size, &code.rows);
        self.buffers = buffers;
        batch
    }

    /// Opens the entry of a variable or a label. Without its `node`, the entry only refers to the
    /// abstract one.
    fn open_local(&mut self, variable: &Variable, node: Option<&MetadataNode>) {
        self.out
            .open(local_tag(variable.is_label, variable.argument != 0));
        match node {
            Some(node) => self.local(node),
            None => self.refer(
                dw::DW_AT_abstract_origin,
                MetadataValue::Node(variable.node),
            ),
        }
    }

    fn location(&mut self, location: VariableLocation) {
        match location {
            VariableLocation::OptimizedOut => {}
            VariableLocation::Single(location) => self.out.expression(dw::DW_AT_location, location),
            VariableLocation::List(entries) => self.out.locations(entries),
        }
    }
}

struct TreeWriter<'a, 'b> {
    describer: &'a mut Describer<'b>,
    finished: FinishedFunction<'a>,
    scope_tree: &'a ScopeTree,
    locator: &'a mut Locator,
    budget: Budget,
    /// The variables that hold the lengths of arrays. Types refer to them, so each needs a tree of
    /// its own.
    lengths: Vec<&'a Variable>,
}

impl<'a> TreeWriter<'a, '_> {
    fn write(mut self, calls: &[Call]) {
        let debug = &self.finished.function.debug;
        let own = ScopeId(0);
        let node = self
            .describer
            .catalog
            .read(MetadataValue::Node(debug.scopes[own].node));
        let entry = self.describer.concrete_entry(debug.scopes[own].node);
        let types = self
            .describer
            .open_subprogram(entry, TreeKind::Concrete, &node);
        self.write_ranges(own);
        let mut frame_base = Expression::default();
        frame_base.operator(dw::DW_OP_call_frame_cfa);
        self.describer
            .out
            .expression(dw::DW_AT_frame_base, &frame_base);
        if debug.scopes[own].subprogram.describes_calls {
            self.describer
                .out
                .flag(CallSiteCodes::of(self.finished.format).all_calls, true);
            self.describer
                .offer_as_callee(self.finished.function, entry);
        }
        if types.is_some() {
            self.describer
                .template_parameters(&node, Field::TemplateParams);
        }
        self.write_variables(own);
        let is_variadic =
            |types: MetadataNode| matches!(types.fields[..], [_, .., (_, MetadataValue::Null)]);
        if types.is_some_and(is_variadic) {
            self.describer.out.open(dw::DW_TAG_unspecified_parameters);
            self.describer.out.close();
        }
        self.write_scopes();
        for &call in calls {
            self.describer.call_site(self.finished, self.locator, call);
        }
        for &id in &debug.retained {
            let entry = self.describer.entry(id);
            self.describer.out.child(entry);
        }
        self.describer.out.close_tree();
        self.write_lengths(entry);
    }

    fn write_scopes(&mut self) {
        let mut pending = vec![self.scope_tree.children.of(ScopeId(0)).iter()];
        while let Some(siblings) = pending.last_mut() {
            if let Some(&scope) = siblings.next() {
                self.open_scope(scope);
                self.write_variables(scope);
                pending.push(self.scope_tree.children.of(scope).iter());
            } else {
                pending.pop();
                if !pending.is_empty() {
                    self.describer.out.close();
                }
            }
        }
    }

    fn open_scope(&mut self, id: ScopeId) {
        let debug = &self.finished.function.debug;
        let scope = &debug.scopes[id];
        let describer = &mut *self.describer;
        describer.out.open(if scope.instance == id {
            dw::DW_TAG_inlined_subroutine
        } else {
            dw::DW_TAG_lexical_block
        });
        if scope.instance != ScopeId(0) {
            describer.refer(dw::DW_AT_abstract_origin, MetadataValue::Node(scope.node));
        }
        if scope.instance == id {
            describer.index_code(scope.node);
            let call = place(&debug.locations[scope.call]);
            describer.out.file(dw::DW_AT_call_file, call.file);
            describer
                .out
                .unsigned(dw::DW_AT_call_line, call.line.into());
            describer
                .out
                .nonzero(dw::DW_AT_call_column, call.column.into());
            describer
                .out
                .nonzero(dw::DW_AT_GNU_discriminator, call.discriminator.into());
        }
        self.write_ranges(id);
    }

    fn write_ranges(&mut self, scope: ScopeId) {
        let runs = self.finished.code.runs.of(scope).iter();
        self.describer
            .out
            .ranges(runs.map(|run| run.start..run.end));
    }

    fn write_variables(&mut self, scope: ScopeId) {
        let debug = &self.finished.function.debug;
        for variable in self
            .scope_tree
            .variables
            .of(scope)
            .iter()
            .map(|&id| &debug.variables[id])
        {
            let is_inlined = debug.scopes[scope].instance != ScopeId(0);
            let node = (!is_inlined).then(|| {
                self.describer
                    .catalog
                    .read(MetadataValue::Node(variable.node))
            });
            if node.as_ref().is_some_and(|node| self.is_length(node)) {
                self.lengths.push(variable);
            } else if variable.is_label {
                self.describer.open_local(variable, node.as_ref());
                self.write_label(variable);
                self.describer.out.close();
            } else {
                let bits = self.size_of(variable);
                let location = self
                    .locator
                    .locate(self.finished, variable, bits, &mut self.budget);
                // An inlined variable without a location needs no entry, since debuggers find it in
                // the abstract tree. Parameters still get one, or debuggers would list them out of
                // order.
                if !is_inlined
                    || variable.argument != 0
                    || !matches!(location, VariableLocation::OptimizedOut)
                {
                    self.describer.open_local(variable, node.as_ref());
                    self.describer.location(location);
                    self.describer.out.close();
                }
            }
        }
    }

    fn is_length(&self, variable: &MetadataNode) -> bool {
        variable.number(Field::Line) == 0
            && self
                .describer
                .catalog
                .text(variable, Field::Name)
                .starts_with(LENGTH_PREFIX)
    }

    fn write_lengths(&mut self, function: EntryId) {
        let describer = &mut *self.describer;
        for variable in std::mem::take(&mut self.lengths) {
            let tree = Tree::new(describer.concrete_entry(variable.node), Some(function));
            describer.out.open_tree(tree, dw::DW_TAG_variable);
            describer.local(&describer.catalog.read(MetadataValue::Node(variable.node)));
            let location =
                self.locator
                    .locate(self.finished, variable, UNKNOWN_SIZE, &mut self.budget);
            describer.location(location);
            describer.out.close_tree();
        }
    }

    /// A label's address is that of the code with the earliest point in its interval.
    fn write_label(&mut self, label: &Variable) {
        let debug = &self.finished.function.debug;
        let points = &self.finished.code.points;
        let Some(piece) = debug.pieces[label.pieces.range()].first() else {
            return;
        };
        let own = debug.intervals[piece.intervals.start as usize].points;
        let candidates = points
            .iter()
            .filter(|(_, point)| (own.start..own.end).contains(point));
        if let Some(&(offset, _)) = self
            .budget
            .spend(points.len())
            .and_then(|()| candidates.min_by_key(|it| it.1))
        {
            self.describer.out.address(dw::DW_AT_low_pc, offset);
            self.describer.index_code(label.node);
        }
    }

    /// The size of a variable in bits. It is looked up only for a variable that is in pieces.
    fn size_of(&mut self, variable: &Variable) -> u32 {
        match &self.finished.function.debug.pieces[variable.pieces.range()] {
            []
            | [
                VariablePiece {
                    fragment: Fragment::WHOLE,
                    ..
                },
            ] => UNKNOWN_SIZE,
            _ => self.describer.size_of_variable(variable.node),
        }
    }
}
