//! Lowers LLVM's instructions and constants to the IR. Nothing here knows how the input is encoded.
//!
//! A reader calls the builder once for each instruction, in source order. The builder checks only
//! what it needs to lower safely and what the IR can no longer show; the verifier checks the rest.

mod address;
mod aggregate;
mod aggregate_pool;
mod annotations;
mod assembly;
mod attachment;
mod call;
mod control;
mod data;
mod exceptions;
mod expand;
mod finish;
mod floats;
mod fold;
mod global;
mod hints;
mod intrinsic;
mod lanes;
mod libm;
mod lines;
mod machine;
mod materialize;
mod memory;
mod memory_intrinsics;
mod numeric;
mod operation;

mod records;
mod risk;
mod scalable;
mod segments;
mod strict;
mod traps;
mod vendor;

use std::ops::Range;

use rcc_ir::{Function, Location, MetadataSource, Module, Node, Opcode, Type, Value, Verifier};
use smallvec::SmallVec;

use crate::error::{Result, fail};
use crate::module::{Declarations, SourceType};

pub use assembly::number_exits;
pub use call::{Argument, Call};
pub use control::Label;
pub use data::DataWriter;
pub use exceptions::SourceClause;
pub use global::Global;
pub use intrinsic::Intrinsic;

pub use memory::MemoryAccess;
pub use operation::Cast;
pub use records::{RecordArgument, RecordKind};

/// A value of the input.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub ty: SourceType,
    /// The node. For an aggregate, its position in the builder's pool instead.
    pub value: Value,
}

impl Operand {
    pub const VOID: Self = Self {
        ty: SourceType::VOID,
        value: Value(0),
    };
}

type Leaves = SmallVec<[Value; 4]>;

/// What a builder keeps between functions.
#[derive(Default)]
pub struct Buffers {
    aggregates: aggregate_pool::AggregatePool,
    /// The first node and the source offset of each instruction.
    origins: Vec<(Value, u32)>,
    control: control::State,
    finish: finish::State,
    lines: lines::State,
    records: records::State,
    verifier: Verifier,
}

pub struct Builder<'a> {
    declarations: &'a Declarations,
    module: &'a Module,
    metadata: &'a dyn MetadataSource,
    pub function: &'a mut Function,
    buffers: &'a mut Buffers,
    /// The offset in the source of the function, and that of the current instruction.
    start: usize,
    pub offset: usize,
    /// The first node of the current instruction.
    first_node: usize,
    /// The attributes of the call that is being built.
    call_attributes: crate::module::CallAttributes,
    /// The type that the next call expects of its callee.
    callee_type: Option<u32>,
    /// How often a profile saw the function called.
    entry_count: Option<u64>,
    /// Whether its alias scopes may hold for only a part of the function.
    declares_scopes: bool,
    pub keeps_debug_records: bool,
}

impl<'a> Builder<'a> {
    pub fn new(
        declarations: &'a Declarations,
        metadata: &'a dyn MetadataSource,
        function: &'a mut Function,
        buffers: &'a mut Buffers,
        offset: usize,
    ) -> Self {
        function.clear();
        buffers.aggregates.clear();
        buffers.origins.clear();
        buffers.control.clear();
        buffers.finish.clear();
        Self {
            declarations,
            module: &declarations.module,
            metadata,
            function,
            buffers,
            start: offset,
            offset,
            first_node: 0,
            call_attributes: Default::default(),
            callee_type: None,
            entry_count: None,
            declares_scopes: false,
            keeps_debug_records: false,
        }
    }

    #[inline]
    pub fn begin_instruction(&mut self, offset: usize) {
        self.offset = offset;
        self.first_node = self.function.nodes.len();
    }

    #[inline]
    pub fn end_instruction(&mut self) {
        self.buffers
            .origins
            .push((Value(self.first_node as u32), self.offset as u32));
    }

    /// Gives `location` to all nodes that have none yet.
    #[inline]
    pub fn locate_new_nodes(&mut self, location: Location) {
        while self.function.locations.len() < self.function.nodes.len() {
            self.function.locations.push(location);
        }
    }

    /// The number of instructions that are complete.
    #[inline]
    pub fn instruction_count(&self) -> usize {
        self.buffers.origins.len()
    }

    #[inline]
    pub fn nodes_of(&self, instruction: usize) -> Range<usize> {
        let first_node = |instruction: usize| {
            self.buffers
                .origins
                .get(instruction)
                .map(|(first, _)| first.0 as usize)
        };
        let [start, end] = [instruction, instruction + 1]
            .map(|it| first_node(it).unwrap_or(self.function.nodes.len()));
        start..end
    }

    /// The attributes of the function that is being built.
    #[inline]
    fn attributes(&self) -> &'a rcc_ir::Attributes {
        &self.module.attributes[self.module.symbols[self.function.symbol].attributes]
    }

    #[inline]
    fn push(&mut self, node: Node) -> Value {
        self.function.nodes.push(node)
    }

    #[inline]
    fn node<const COUNT: usize>(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: [Value; COUNT],
    ) -> Value {
        self.push(Node::new(opcode, ty, operands))
    }

    /// The node of an operand that must not be an aggregate.
    #[inline]
    fn single(&self, operand: Operand) -> Result<Value> {
        if operand.ty.lowered() == Type::VOID {
            fail!(self.offset, "this operation needs a scalar or a vector");
        }
        Ok(operand.value)
    }

    /// The address by which to access what `operand` points to.
    #[inline]
    fn pointer(&mut self, operand: Operand) -> Result<Value> {
        if operand.ty == SourceType::POINTER {
            Ok(operand.value)
        } else {
            self.segment_address(operand)
        }
    }
}
