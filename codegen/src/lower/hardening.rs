//! What runs on entry and on exit: the stack protector's guard, the safe stack, and calls to
//! profilers.

use rcc_ir::{
    Access, BlockId, Builder, CodeModel, Condition, Flags, Function, Inserter, Node, Opcode, Risk,
    Segment, Slot, SlotId, StackProtection, Type, Value,
};

use super::safe_stack::SafeStack;
use crate::abi::FunctionAbi;
use crate::legalize::Legalizer;

/// Hooks whose names start with this take the function and its return address. Others take only the
/// latter.
const TRACING_HOOKS: &str = "__cyg_profile_func_";

#[derive(Default)]
pub struct Hardening {
    /// The address of the frame's copy of the guard, if there is one.
    guard: Option<Value>,
    /// Where every check that fails goes.
    failure: Option<BlockId>,
    pub safe_stack: Option<SafeStack>,
}

impl Hardening {
    pub fn enter_function(
        legalizer: &mut Legalizer,
        input: &Function,
        abi: &mut FunctionAbi,
    ) -> Self {
        let attributes = legalizer.context.attributes;
        if attributes.is_naked {
            return Self::default();
        }
        let has_guard = needs_guard(legalizer, input);
        let safe_stack = (attributes.hardening.has_safe_stack)
            .then(|| SafeStack::enter(legalizer, input, abi, has_guard))
            .flatten();
        let place = safe_stack.as_ref().and_then(|stack| stack.guard);
        let guard = has_guard.then(|| store_guard(legalizer, place));
        call_hook(legalizer, attributes.instrumentation.entry);
        Self {
            guard,
            failure: None,
            safe_stack,
        }
    }

    #[inline]
    pub fn begin_block(&self, legalizer: &mut Legalizer, block: BlockId) {
        if self.safe_stack.is_some() && legalizer.function().exceptions.pad_at(block).is_some() {
            self.resume(legalizer);
        }
    }

    /// Goes where unwinding or `longjmp` may arrive.
    pub fn resume(&self, legalizer: &mut Legalizer) {
        if let Some(stack) = &self.safe_stack {
            stack.resume(legalizer);
        }
    }

    /// Goes before a return or a tail call.
    pub fn leave_function(&mut self, legalizer: &mut Legalizer) {
        let attributes = legalizer.context.attributes;
        if !attributes.is_naked {
            call_hook(legalizer, attributes.instrumentation.exit);
            self.check_guard(legalizer);
        }
        if let Some(stack) = &self.safe_stack {
            stack.leave(legalizer);
        }
    }

    pub fn has_guard(&self) -> bool {
        self.guard.is_some()
    }

    pub fn check_guard(&mut self, legalizer: &mut Legalizer) {
        let Some(copy) = self.guard else { return };
        let failure = *self.failure.get_or_insert_with(|| legalizer.new_block());
        let expected = guard_value(legalizer);
        let found = legalizer.load_volatile_word(copy);
        let is_smashed = legalizer.compare(Condition::NE, expected, found);
        legalizer.branch_away(is_smashed, failure);
    }

    /// Goes after the last block.
    pub fn finish(&self, legalizer: &mut Legalizer) {
        if let Some(block) = self.failure {
            legalizer.enter(block);
            legalizer.call_runtime("__stack_chk_fail", Type::VOID, &[]);
            legalizer.end_block(Node::new(Opcode::Unreachable, Type::VOID, []), &[]);
        }
    }
}

pub fn has_stack_guard(function: &Function, level: StackProtection) -> bool {
    let mut nodes = function.nodes.raw.iter();
    level != StackProtection::None
        && (level == StackProtection::All
            || function
                .slots
                .raw
                .iter()
                .any(|slot| slot.risk != Risk::None)
            || nodes.any(|node| node.opcode == Opcode::DynamicAlloca)
            || level == StackProtection::Strong && escaping_slots(function).next().is_some())
}

/// It also completes the risks of the slots, which decide their order in the frame.
fn needs_guard(legalizer: &mut Legalizer, input: &Function) -> bool {
    let level = legalizer.context.attributes.hardening.protection;
    if level >= StackProtection::Strong {
        let slots = &mut legalizer.function_mut().slots;
        for slot in escaping_slots(input) {
            slots[slot].risk = slots[slot].risk.max(Risk::AddressTaken);
        }
    }
    has_stack_guard(input, level)
}

/// The slots whose addresses serve for more than loading and storing.
pub(super) fn escaping_slots(function: &Function) -> impl Iterator<Item = SlotId> {
    let operands = function
        .nodes
        .raw
        .iter()
        .flat_map(|node| match node.opcode {
            Opcode::Load => &[],
            Opcode::Store => &node.fixed_operands()[..1],
            _ => function.operands_of(node),
        });
    let arguments = function
        .edges
        .iter()
        .flat_map(|edge| function.list(edge.arguments));
    operands
        .chain(arguments)
        .map(|&operand| &function.nodes[operand])
        .filter(|node| node.opcode == Opcode::SlotAddress)
        .map(Node::slot)
}

/// Copies the guard to `place`, or else to the frame, and returns its address there.
fn store_guard(legalizer: &mut Legalizer, place: Option<Value>) -> Value {
    let copy = place.unwrap_or_else(|| {
        let slot = legalizer.function_mut().slots.push(Slot {
            size: Type::POINTER.bytes().into(),
            is_scalable: false,
            alignment: Type::POINTER.bytes(),
            risk: Risk::Guard,
            host: None,
        });
        legalizer.append(Node::address(Opcode::SlotAddress, slot.0, 0))
    });
    let value = guard_value(legalizer);
    legalizer.emit(Node::store(value, copy, Access::aligned(8)).with_flags(Flags::VOLATILE));
    copy
}

/// The guard is loaded anew for each use, so that it never waits in the frame that it protects.
fn guard_value(legalizer: &mut Legalizer) -> Value {
    let address = guard_address(legalizer);
    legalizer.load_volatile_word(address)
}

fn guard_address(legalizer: &mut Legalizer) -> Value {
    let source = legalizer.context.module.stack_guard;
    let options = legalizer.context.options;
    if source.is_global.unwrap_or(!options.abi.has_thread_guard) {
        return legalizer.runtime_address(source.symbol.unwrap_or("__stack_chk_guard"));
    }
    let offset = source.offset.unwrap_or(options.abi.guard_offset);
    let is_in_kernel = options.code_model == CodeModel::Kernel;
    let segment = match source.register {
        Some(_) => source.segment(),
        None => Some(if is_in_kernel {
            Segment::Gs
        } else {
            Segment::Fs
        }),
    };
    if let Some(segment) =
        segment.filter(|_| legalizer.actions.has(Opcode::SegmentAddress, Type::POINTER))
    {
        let offset = match source.symbol {
            Some(name) => legalizer.runtime_address(name),
            None => legalizer.constant(Type::POINTER, offset),
        };
        let address = Node::new(Opcode::SegmentAddress, Type::POINTER, [offset]);
        return legalizer.emit(address.with_detail(segment as u16));
    }
    if source.symbol.is_some() {
        let message = "stack-protector-guard-symbol needs a global guard, or one in a segment";
        return legalizer.fail(Type::POINTER, message);
    }
    let base = match source.register {
        Some(name) => {
            let name = legalizer.function_mut().runtime_name(name);
            Node::new(Opcode::ReadRegister, Type::I64, []).with_data(name)
        }
        None => Node::new(Opcode::ThreadPointer, Type::POINTER, []),
    };
    let base = legalizer.emit(base);
    legalizer.offset(base, offset)
}

fn call_hook(legalizer: &mut Legalizer, name: Option<&'static str>) {
    let Some(name) = name else { return };
    let frame = legalizer.emit(Node::new(Opcode::FrameAddress, Type::POINTER, []));
    let own = Node::address(Opcode::SymbolAddress, legalizer.function().symbol.0, 0);
    let own = legalizer.append(own);
    let caller = legalizer.unary(Opcode::ReturnAddress, Type::POINTER, frame);
    let arguments: &[Value] = if name.starts_with(TRACING_HOOKS) {
        &[own, caller]
    } else {
        &[caller]
    };
    legalizer.call_runtime(name, Type::VOID, arguments);
}
