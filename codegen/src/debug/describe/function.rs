//! The concrete tree of a function: its scopes, inlined calls, variables and labels.

use rcc_ir::{
    Field, Fragment, FunctionDebug, IndexVec, MetadataNode, MetadataValue, Piece, ScopeId, SlotId,
    Span, Variable, VariableId,
};
use rcc_objwriter::dwarf::{Batch, EntryId, Expression, Tree, TreeKind, constants as dw};

use super::Describer;
use super::calls::{Call, Vocabulary, find_calls};
use super::entities::local_tag;
use crate::Context;
use crate::analysis::Groups;
use crate::debug::Budget;
use crate::debug::code::{CodeMap, place};
use crate::debug::holdings::Holdings;
use crate::debug::locations::{Locator, Subject, Whereabouts, find_shared_tenures};
use crate::encoded::{Placed, object_id};
use crate::machine::MachineFunction;

/// Starts the names of the variables that clang makes for the lengths of arrays, and that their
/// types refer to.
const LENGTH_PREFIX: &[u8] = b"__vla_expr";

#[derive(Default)]
pub struct Buffers {
    code: CodeMap,
    holdings: Holdings,
    outline: Outline,
    locator: Locator,
    tenures: IndexVec<SlotId, Option<Span>>,
    calls: Vec<Call>,
}

/// The scopes that get entries, and what is in each.
#[derive(Default)]
struct Outline {
    variables: Groups<ScopeId, VariableId>,
    children: Groups<ScopeId, ScopeId>,
    /// For each scope: itself if it gets an entry, else the innermost around it that does.
    shown: IndexVec<ScopeId, Option<ScopeId>>,
}

impl Outline {
    /// A block without variables is left out, except on the way to one with variables in an inlined
    /// call: there the nesting must be that of the abstract tree.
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
    /// The function has debug information, and `size` bytes of code, at least one.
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
            holdings,
            outline,
            locator,
            tenures,
            calls,
        } = &mut buffers;
        let registers = context.target.registers();
        code.compute(function, placed, size);
        holdings.compute(function, placed, registers, size);
        outline.compute(&function.debug, code);
        find_shared_tenures(function, tenures);
        find_calls(function, placed, context.target.convention(), calls);
        let subject = Subject {
            module: context.module,
            format: self.out.format(),
            registers,
            function,
            code,
            holdings,
            tenures,
        };
        let budget = Budget::for_instructions(function.instructions.len());
        TreeWriter {
            describer: self,
            subject,
            outline,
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

    /// Without its `node`, the entry refers to the abstract one.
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

    fn location(&mut self, whereabouts: Whereabouts) {
        match whereabouts {
            Whereabouts::Nowhere => {}
            Whereabouts::Always(location) => self.out.expression(dw::DW_AT_location, location),
            Whereabouts::Varying(entries) => self.out.locations(entries),
        }
    }
}

struct TreeWriter<'a, 'b> {
    describer: &'a mut Describer<'b>,
    subject: Subject<'a>,
    outline: &'a Outline,
    locator: &'a mut Locator,
    budget: Budget,
    /// The lengths of arrays, which need trees of their own.
    lengths: Vec<&'a Variable>,
}

impl<'a> TreeWriter<'a, '_> {
    fn write(mut self, calls: &[Call]) {
        let debug = &self.subject.function.debug;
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
                .flag(Vocabulary::of(self.subject.format).all_calls, true);
            self.describer.offer_as_callee(self.subject.function, entry);
        }
        if types.is_some() {
            self.describer
                .template_parameters(&node, Field::TemplateParams);
        }
        self.write_variables(own);
        if types.is_some_and(|types| matches!(types.fields[..], [_, .., (_, MetadataValue::Null)]))
        {
            self.describer.out.open(dw::DW_TAG_unspecified_parameters);
            self.describer.out.close();
        }
        self.write_scopes();
        calls
            .iter()
            .for_each(|&call| self.describer.call_site(self.subject, self.locator, call));
        for &id in &debug.retained {
            let entry = self.describer.entry(id);
            self.describer.out.child(entry);
        }
        self.describer.out.close_tree();
        self.write_lengths(entry);
    }

    fn write_scopes(&mut self) {
        let mut pending = vec![self.outline.children.of(ScopeId(0)).iter()];
        while let Some(siblings) = pending.last_mut() {
            if let Some(&scope) = siblings.next() {
                self.open_scope(scope);
                self.write_variables(scope);
                pending.push(self.outline.children.of(scope).iter());
            } else {
                pending.pop();
                if !pending.is_empty() {
                    self.describer.out.close();
                }
            }
        }
    }

    fn open_scope(&mut self, id: ScopeId) {
        let debug = &self.subject.function.debug;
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
        self.describer.out.ranges(
            self.subject
                .code
                .runs
                .of(scope)
                .iter()
                .map(|run| run.start..run.end),
        );
    }

    fn write_variables(&mut self, scope: ScopeId) {
        let debug = &self.subject.function.debug;
        for variable in self
            .outline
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
                let whereabouts =
                    self.locator
                        .locate(self.subject, variable, bits, &mut self.budget);
                // Debuggers take the rest from the abstract tree, but would list such parameters
                // out of order.
                if !is_inlined
                    || variable.argument != 0
                    || !matches!(whereabouts, Whereabouts::Nowhere)
                {
                    self.describer.open_local(variable, node.as_ref());
                    self.describer.location(whereabouts);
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
        for variable in std::mem::take(&mut self.lengths) {
            let tree = Tree::new(self.describer.concrete_entry(variable.node), Some(function));
            self.describer.out.open_tree(tree, dw::DW_TAG_variable);
            self.describer.local(
                &self
                    .describer
                    .catalog
                    .read(MetadataValue::Node(variable.node)),
            );
            self.describer.location(self.locator.locate(
                self.subject,
                variable,
                u32::MAX,
                &mut self.budget,
            ));
            self.describer.out.close_tree();
        }
    }

    fn write_label(&mut self, label: &Variable) {
        let debug = &self.subject.function.debug;
        let points = &self.subject.code.points;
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

    /// In bits, if that matters.
    fn size_of(&mut self, variable: &Variable) -> u32 {
        match &self.subject.function.debug.pieces[variable.pieces.range()] {
            []
            | [
                Piece {
                    fragment: Fragment::WHOLE,
                    ..
                },
            ] => u32::MAX,
            _ => self.describer.size_of_variable(variable.node),
        }
    }
}
