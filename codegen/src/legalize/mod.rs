//! Legalization and combining: rewrites a function so that patterns can select every node.
//!
//! One forward sweep copies the function, handing each node to [`Legalizer::emit`]. That legalizes
//! the node's types, simplifies it, and applies its operation's action. Each of these steps makes
//! its new nodes through `emit` too, so an expansion may be written once, at any type, and no fixed
//! point has to be sought. The recursion follows the tables and the shape of types, never the depth
//! of the input.
//!
//! A value of an illegal type is a `Parts` node (or a constant) that names the legal values holding
//! it. No legal node has such an operand, so selection never sees them. Calling conventions and
//! switches are lowered in the same sweep.
//!
//! The work is linear in the size of the result.

mod abi;
mod assembly;
mod builder;
mod combine;
mod control;
mod hardening;
mod idioms;
mod masked;
mod operations;
mod types;
mod vendor;

use rcc_ir::{
    BlockId, ControlFlow, Function, IndexVec, Location, Node, Opcode, Shape, Span, SymbolId, Type,
    Value,
};
use smallvec::SmallVec;

use crate::target::{Action, Actions, CallingConvention, STACK_ALIGNMENT};
use crate::{Context, Error};

pub use self::combine::Known;
pub use self::types::{is_wide_vector, narrow_type};
pub use self::vendor::IntoValues;

/// A short list of values, such as the parts of one value or the lanes of a vector.
pub type Values = SmallVec<[Value; 8]>;

const UNMAPPED: Value = Value(u32::MAX);

/// Every target's relocations can add this much to a symbol.
const LARGEST_SYMBOL_OFFSET: u64 = (1 << 20) - 1;

/// How many nodes a function may grow to: so many, and so many more for each that it had.
const MOST_NODES: (usize, usize) = (if cfg!(fuzzing) { 1 << 15 } else { 1 << 21 }, 64);

/// The legalization pass, with what it reuses from one function to the next.
#[derive(Default)]
pub struct Legalization {
    flow: ControlFlow,
    output: Function,
    map: IndexVec<Value, Value>,
    known: IndexVec<Value, Known>,
    recent: Vec<Value>,
}

impl Legalization {
    pub fn run(&mut self, function: &mut Function, context: &Context) -> Result<(), Error> {
        self.flow.compute_order(function.blocks.len(), |block| {
            function.successors(block).iter().map(|edge| edge.target)
        });
        self.prepare(function, context);
        let mut legalizer = Legalizer {
            input: function,
            output: &mut self.output,
            context: *context,
            actions: context.target.actions(),
            convention: context.convention(&function.signature)?,
            optimize: context.optimize(),
            map: &mut self.map,
            known: &mut self.known,
            recent: &mut self.recent,
            block: BlockId::ENTRY,
            block_start: 0,
            location: Location::NONE,
            abi: abi::State::default(),
            guard: None,
            idioms: idioms::State::default(),
            error: None,
        };
        self.flow
            .reverse_postorder()
            .iter()
            .for_each(|&block| legalizer.copy_block(block));
        legalizer.finish_guard();
        let error = legalizer.error;
        self.output
            .debug
            .rename_values(|value| Some(self.map[value]).filter(|&new| new != UNMAPPED));
        std::mem::swap(function, &mut self.output);
        error.map_or(Ok(()), Err)
    }

    /// Hands the tables that hold no values over to the output, so that positions in them stay
    /// valid.
    fn prepare(&mut self, input: &mut Function, context: &Context) {
        use std::mem::swap;
        let output = &mut self.output;
        output.clear();
        output.symbol = input.symbol;
        output.calls_returns_twice = input.calls_returns_twice;
        swap(&mut output.limbs, &mut input.limbs);
        swap(&mut output.masks, &mut input.masks);
        swap(&mut output.runtime_names, &mut input.runtime_names);
        swap(&mut output.exceptions, &mut input.exceptions);
        swap(&mut output.debug, &mut input.debug);
        output.prefix = input.prefix.take();
        output.slots.raw.extend(input.slots.raw.iter().map(|&slot| {
            match slot.alignment.checked_sub(STACK_ALIGNMENT) {
                Some(slack) => rcc_ir::Slot {
                    size: slot.size.saturating_add(slack.into()),
                    alignment: STACK_ALIGNMENT,
                    ..slot
                },
                None => slot,
            }
        }));
        output
            .blocks
            .raw
            .extend(input.blocks.raw.iter().map(|block| rcc_ir::Block {
                label: block.label,
                ..Default::default()
            }));
        self.map.reset(input.nodes.len(), UNMAPPED);
        self.known.clear();
        self.recent.clear();
        if context.optimize() {
            self.recent.resize(
                (2 * input.nodes.len()).next_power_of_two().clamp(64, 4096),
                UNMAPPED,
            );
        }
    }
}

/// The state of the sweep. Targets build their custom lowerings with it.
pub struct Legalizer<'a> {
    input: &'a Function,
    pub output: &'a mut Function,
    pub context: Context<'a>,
    pub actions: &'a Actions,
    /// The function's own.
    convention: &'static CallingConvention,
    optimize: bool,
    /// From input values to output values.
    map: &'a mut IndexVec<Value, Value>,
    known: &'a mut IndexVec<Value, Known>,
    /// Pure nodes by hash; a newcomer replaces what is in its bucket. Empty at `-O0`.
    recent: &'a mut Vec<Value>,
    /// The output block being filled, and its first node.
    block: BlockId,
    block_start: u32,
    location: Location,
    abi: abi::State,
    guard: Option<hardening::Guard>,
    idioms: idioms::State,
    error: Option<Error>,
}

impl Legalizer<'_> {
    fn copy_block(&mut self, block: BlockId) {
        let input = self.input;
        self.location = Location::NONE;
        let phis = input.list(input.blocks[block].phis);
        if phis.is_empty() {
            self.enter(block);
        } else {
            let values = self.begin_block(block, phis.iter().map(|&phi| input.ty(phi)));
            phis.iter()
                .zip(&values)
                .for_each(|(&phi, &value)| self.map[phi] = value);
        }
        if block == BlockId::ENTRY {
            self.receive_parameters();
            self.enter_function();
        }
        for (value, &node) in input.nodes_of(block) {
            self.location = input.locations[value];
            self.map[value] = match node.opcode {
                opcode if opcode.is_floating() || opcode == Opcode::Phi => continue,
                Opcode::Parameter => self.abi.parameters[node.data() as usize],
                Opcode::Result => self.abi.results[node.data() as usize],
                Opcode::Exception => self.append(node),
                Opcode::Call if self.inline_routine(value) => continue,
                Opcode::Call if self.copy_call(block, value) => return,
                Opcode::Call => continue,
                Opcode::InlineAssembly => {
                    self.abi.results = self.copy_assembly(value);
                    continue;
                }
                Opcode::Vendor | Opcode::VendorEffect => self.copy_vendor(node),
                Opcode::MaskedLoad | Opcode::MaskedStore => self.copy_masked(node),
                Opcode::ThreadLocalAddress => self.copy_thread_local(input.nodes[node.words[0]]),
                Opcode::Load | Opcode::Store | Opcode::AtomicUpdate | Opcode::CompareExchange
                    if node.is_atomic() =>
                {
                    self.copy_atomic(node)
                }
                Opcode::Load if self.is_left_alone(node.ty) => self.copy_plain_access::<1>(node),
                Opcode::Store if self.is_left_alone(input.ty(node.words[0])) => {
                    self.copy_plain_access::<2>(node)
                }
                Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => {
                    self.copy_division(block, value)
                }
                Opcode::Pin => self.copy_pin(node),
                Opcode::VaArgument => self.copy_va_argument(node),
                Opcode::SaveRegisters => self.append(node),
                opcode if opcode.is_terminator() => return self.copy_terminator(block, value),
                _ if self.optimize
                    && let Some(better) = self.copy_idiom(value, &node) =>
                {
                    better
                }
                _ => self.copy_node(node),
            };
        }
    }

    /// Whether `emit` would find nothing to do for a load or a store of `ty`. Half of all
    /// unoptimised code is these.
    #[inline]
    fn is_left_alone(&self, ty: Type) -> bool {
        !self.optimize && matches!(ty, Type::I32 | Type::I64)
    }

    #[inline(always)]
    fn copy_plain_access<const OPERANDS: usize>(&mut self, mut node: Node) -> Value {
        node.words[..OPERANDS]
            .iter_mut()
            .for_each(|operand| *operand = self.mapped(*operand));
        self.push(node, Known::any(node.ty))
    }

    #[inline]
    fn copy_node(&mut self, mut node: Node) -> Value {
        match node.opcode.shape() {
            Shape::Fixed(count) => (0..usize::from(count))
                .for_each(|index| node.words[index] = self.mapped(node.words[index])),
            _ => node = self.copy_list(node),
        }
        self.emit(node)
    }

    #[inline(never)]
    fn copy_list(&mut self, node: Node) -> Node {
        let operands = self.all_mapped(self.input.list(node.span()));
        self.with_operands(node, &operands)
    }

    fn all_mapped(&mut self, values: &[Value]) -> Values {
        let mut all = Values::new();
        values
            .iter()
            .for_each(|&value| all.push(self.mapped(value)));
        all
    }

    #[inline]
    fn mapped(&mut self, value: Value) -> Value {
        match self.map[value] {
            UNMAPPED => self.copy_floating(value),
            known => known,
        }
    }

    /// A loose node, or an address that needs arithmetic, is computed anew for each use, since the
    /// result has a place.
    #[inline(never)]
    fn copy_floating(&mut self, value: Value) -> Value {
        let node = self.input.nodes[value];
        let offset = node.immediate();
        let copy = match node.opcode {
            Opcode::VectorConstant => {
                let lanes = self.all_mapped(self.input.list(node.span()));
                self.vector_constant(node.ty, &lanes)
            }
            Opcode::SymbolAddress if offset != 0 && !self.takes_offset(node, offset) => {
                let base = self.append(node.with_immediate(0));
                return self.offset(base, offset);
            }
            Opcode::SlotAddress => {
                let alignment = self.input.slots[rcc_ir::SlotId(node.data())].alignment;
                if alignment > STACK_ALIGNMENT || !self.takes_offset(node, offset) {
                    let slack = alignment.saturating_sub(STACK_ALIGNMENT);
                    let mut base = self.append(node.with_immediate(slack.into()));
                    if slack > 0 {
                        base = self.with_constant(Opcode::And, base, -i64::from(alignment));
                    }
                    return self.offset(base, offset);
                }
                self.append(node)
            }
            opcode if opcode.is_floating() => self.append(node),
            _ => return self.copy_node(node),
        };
        self.map[value] = copy;
        copy
    }

    /// Whether a floating address can have this offset.
    #[inline]
    fn takes_offset(&self, address: Node, offset: i64) -> bool {
        match address.opcode {
            Opcode::SlotAddress | Opcode::IncomingAddress | Opcode::OutgoingAddress => {
                offset.unsigned_abs() < 1 << 30
            }
            Opcode::SymbolAddress => {
                offset as u64 <= LARGEST_SYMBOL_OFFSET
                    && self.context.is_near(SymbolId(address.data()))
            }
            _ => false,
        }
    }

    fn copy_pin(&mut self, node: Node) -> Value {
        let value = self.mapped(node.words[0]);
        let mut registers = Values::new();
        self.flatten(value, rcc_ir::Extension::Any, &mut registers);
        registers
            .iter_mut()
            .for_each(|held| *held = self.append(Node::new(Opcode::Pin, self.ty(*held), [*held])));
        self.assemble(node.ty, rcc_ir::Extension::Any, &mut &registers[..])
    }

    fn copy_thread_local(&mut self, symbol: Node) -> Value {
        if symbol.opcode != Opcode::SymbolAddress {
            return self.fail(
                Type::POINTER,
                "llvm.threadlocal.address needs a thread-local variable".into(),
            );
        }
        let base = self.append(symbol.with_immediate(0));
        let address = self.unary(Opcode::ThreadLocalAddress, Type::POINTER, base);
        self.offset(address, symbol.immediate())
    }

    /// Adds `node`, whose operands are output values of any type, and returns what stands for it.
    #[inline]
    pub fn emit(&mut self, node: Node) -> Value {
        if self.has_types(&node, Actions::is_narrow_and_legal) {
            self.emit_legal(node)
        } else {
            self.legalize_types(node)
        }
    }

    #[inline]
    fn emit_legal(&mut self, mut node: Node) -> Value {
        if let Some(simpler) = self.combine(&mut node) {
            return simpler;
        }
        match self
            .actions
            .operation(node.opcode, self.governing_type(&node))
        {
            Action::Legal if !matches!(node.opcode, Opcode::ICmp | Opcode::FCmp) => {
                self.append(node)
            }
            action => self.legalize_operation(node, action),
        }
    }

    #[inline]
    fn has_types(&self, node: &Node, accepts: impl Fn(&Actions, Type) -> bool) -> bool {
        accepts(self.actions, node.ty)
            && self
                .operands(node)
                .iter()
                .all(|&operand| accepts(self.actions, self.ty(operand)))
    }

    /// The type under which the action tables list `node`.
    #[inline(always)]
    fn governing_type(&self, node: &Node) -> Type {
        use Opcode::*;
        match node.opcode {
            ICmp | FCmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
            | UMulOverflows | SMulOverflows | Store | Reduce | LaneMask | ExtractLane | FpToSi
            | FpToUi | FpToSiSat | FpToUiSat | FpToSiRounded => self.ty(node.words[0]),
            Math => self.ty(self.operands(node)[0]),
            _ => node.ty,
        }
    }

    /// Records the first error, and gives a value with which the sweep can go on.
    pub fn fail(&mut self, ty: Type, message: String) -> Value {
        self.error.get_or_insert(Error(message));
        self.undefined(ty)
    }

    /// Whether `more` nodes would be too many. A few operations on huge types could otherwise take
    /// all memory.
    #[inline]
    fn would_outgrow(&self, more: usize) -> bool {
        self.output.nodes.len() + more > MOST_NODES.0 + MOST_NODES.1 * self.input.nodes.len()
    }

    #[cold]
    fn outgrown(&mut self, ty: Type) -> Value {
        self.fail(
            ty,
            "its wide integers or long vectors would take too many instructions".into(),
        )
    }

    fn unsupported(&mut self, node: Node) -> Value {
        let ty = self.governing_type(&node);
        self.fail(
            node.ty,
            format!("{:?} of {ty} is not supported on this target", node.opcode),
        )
    }

    fn list_of(&mut self, values: &[Value]) -> Span {
        Span::append(&mut self.output.lists, values.iter().copied())
    }
}
