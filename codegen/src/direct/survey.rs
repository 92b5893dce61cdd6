//! Counts the uses of each value, and finds the nodes whose code can wait for their user.
//!
//! Such a *deferred* node is absorbed into its user's recipe, or else computed just where the user
//! needs it, in the register in which it does.

use rcc_ir::{BlockId, Function, IndexVec, Node, Opcode, Passing, SlotId, Span, Type, Value};

use crate::legalize;
use crate::machine::{Bank, Class, Register};

/// At most this many deferred nodes wait for each other, since each holds registers meanwhile.
const DEEPEST_DEFERRAL: u8 = 5;

/// The epoch of a user for which nothing can wait.
const NEVER: u32 = 0;

#[derive(Clone, Copy)]
pub struct ValueState {
    /// How many of its uses the walk has yet to meet.
    pub uses: u32,
    /// That of one of its users. No effect lies between the nodes of one epoch.
    user_epoch: u32,
    /// How many deferred nodes lie between it and a node that is not deferred.
    depth: u8,
    /// This holds for all floating nodes too.
    pub is_deferred: bool,
    /// Whether the walk makes its code where it lies.
    pub is_root: bool,
    pub crosses_blocks: bool,
    pub class: Class,
    /// The number of the register that holds it.
    pub register: Option<u8>,
    /// A slot that holds it too.
    pub slot: Option<SlotId>,
}

impl ValueState {
    const UNUSED: Self = Self {
        uses: 0,
        user_epoch: NEVER,
        depth: 0,
        is_deferred: false,
        is_root: false,
        crosses_blocks: false,
        class: Class {
            bank: Bank::INTEGER,
            bytes: 0,
        },
        register: None,
        slot: None,
    };

    pub fn register(&self) -> Option<Register> {
        self.register.map(|number| Register(number.into()))
    }

    /// A floating node is made anew for each use.
    #[inline]
    fn add_use(&mut self, value: Value, block: Span, epoch: u32, depth: u8) {
        if self.is_deferred {
            return;
        }
        self.uses += 1;
        self.user_epoch = epoch;
        self.depth = depth;
        self.crosses_blocks |= !block.contains(value.0);
    }
}

/// Visits users before definitions, so the uses of dead nodes never count. Returns whether the function
/// moves the stack pointer.
pub fn run(
    function: &Function,
    reverse_postorder: &[BlockId],
    values: &mut IndexVec<Value, ValueState>,
) -> bool {
    values.clear();
    values
        .raw
        .extend(function.nodes.raw.iter().map(|node| ValueState {
            is_deferred: node.opcode.is_floating(),
            ..ValueState::UNUSED
        }));
    let mut epoch = NEVER;
    let mut moves_stack = false;
    for &block in reverse_postorder.iter().rev() {
        let span = function.blocks[block].nodes;
        for edge in function.successors(block) {
            for &argument in function.list(edge.arguments) {
                values[argument].add_use(argument, span, NEVER, 0);
            }
        }
        if function.nodes[function.terminator(block)].opcode == Opcode::Return
            && let Some(address) = result_address(function)
        {
            values[address].add_use(address, span, NEVER, 0);
        }
        for (value, node) in function.nodes_of(block).rev() {
            let state = &mut values[value];
            let mut depth = 0;
            if state.is_deferred {
                continue;
            } else if node.has_effect() {
                epoch += 1;
                moves_stack |= legalize::moves_stack(node);
            } else if state.uses == 0 {
                continue;
            } else if state.uses == 1
                && state.user_epoch == epoch
                && state.depth < DEEPEST_DEFERRAL
                && needs_no_fixed_register(function, node)
            {
                state.is_deferred = true;
                depth = state.depth + 1;
            }
            state.is_root = !state.is_deferred;
            for &operand in function.operands_of(node) {
                values[operand].add_use(operand, span, epoch, depth);
            }
        }
    }
    moves_stack
}

/// The `sret` parameter, which some conventions have a function return.
pub fn result_address(function: &Function) -> Option<Value> {
    let mut parameters = function.abi_values[function.signature.parameters.range()].iter();
    let position = parameters.position(|it| it.passing == Passing::ResultAddress)?;
    let mut nodes = function.nodes_of(BlockId::ENTRY);
    let found =
        nodes.find(|(_, node)| node.opcode == Opcode::Parameter && node.position() == position);
    found.map(|(value, _)| value)
}

/// Whether the node is likely to need neither a call nor a certain register. Its user may have
/// filled those already.
#[inline]
fn needs_no_fixed_register(function: &Function, node: &Node) -> bool {
    use Opcode::*;
    let is_native = |ty| matches!(ty, Type::F32 | Type::F64);
    match node.opcode {
        Load | Add | Sub | Mul | And | Or | Xor | ICmp | Trunc | ZExt | SExt | Bitcast => true,
        UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows => true,
        Shl | LShr | AShr => function.constant(node.operand(1)).is_some(),
        FAdd | FSub | FMul | FDiv | FCmp => is_native(function.ty(node.operand(0))),
        _ => false,
    }
}
