//! What runs on entry and on exit: the stack protector's guard, and calls to profilers.

use rcc_ir::{
    Access, BlockId, Builder, Condition, Flags, Function, Inserter, Node, Opcode, Risk, Slot,
    SlotId, StackProtection, Type, Value,
};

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
}

impl Hardening {
    pub fn enter_function(legalizer: &mut Legalizer, input: &Function) -> Self {
        let attributes = legalizer.context.attributes;
        if attributes.is_naked {
            return Self::default();
        }
        let guard = needs_guard(legalizer, input).then(|| store_guard(legalizer));
        call_hook(legalizer, attributes.instrumentation.entry);
        Self {
            guard,
            failure: None,
        }
    }

    /// Goes before a return or a tail call.
    pub fn leave_function(&mut self, legalizer: &mut Legalizer) {
        let attributes = legalizer.context.attributes;
        if !attributes.is_naked {
            call_hook(legalizer, attributes.instrumentation.exit);
            self.check_guard(legalizer);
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

/// It also completes the risks of the slots, which decide their order in the frame.
fn needs_guard(legalizer: &mut Legalizer, input: &Function) -> bool {
    let level = legalizer.context.attributes.hardening.protection;
    if level == StackProtection::None {
        return false;
    }
    let slots = &mut legalizer.function_mut().slots;
    if level >= StackProtection::Strong {
        for slot in escaping_slots(input) {
            slots[slot].risk = slots[slot].risk.max(Risk::AddressTaken);
        }
    }
    level == StackProtection::All
        || slots.raw.iter().any(|slot| slot.risk != Risk::None)
        || input
            .nodes
            .raw
            .iter()
            .any(|node| node.opcode == Opcode::DynamicAlloca)
}

/// The slots whose addresses serve for more than loading and storing.
fn escaping_slots(function: &Function) -> impl Iterator<Item = SlotId> {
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

/// Copies the guard to the frame, and returns its address there.
fn store_guard(legalizer: &mut Legalizer) -> Value {
    let slot = legalizer.function_mut().slots.push(Slot {
        size: Type::POINTER.bytes().into(),
        alignment: Type::POINTER.bytes(),
        risk: Risk::Guard,
        host: None,
    });
    let copy = legalizer.append(Node::address(Opcode::SlotAddress, slot.0, 0));
    let value = guard_value(legalizer);
    legalizer.emit(Node::store(value, copy, Access::aligned(8)).with_flags(Flags::VOLATILE));
    copy
}

/// The guard is loaded anew for each use, so that it never waits in the frame that it protects.
fn guard_value(legalizer: &mut Legalizer) -> Value {
    let source = legalizer.context.module.stack_guard;
    let convention = legalizer.context.target.convention();
    if source
        .is_global
        .unwrap_or(convention.guard_offset.is_none())
    {
        let address = legalizer.runtime_address(source.symbol.unwrap_or("__stack_chk_guard"));
        return legalizer.load_volatile_word(address);
    }
    if source.symbol.is_some() {
        let message = "stack-protector-guard-symbol is supported only for a global guard";
        return legalizer.fail(Type::I64, message);
    }
    let base = match source.register {
        Some(name) if name != convention.thread_register => {
            let name = legalizer.function_mut().runtime_name(name);
            Node::new(Opcode::ReadRegister, Type::I64, []).with_data(name)
        }
        _ => Node::new(Opcode::ThreadPointer, Type::POINTER, []),
    };
    let base = legalizer.emit(base);
    let address = legalizer.offset(base, source.offset.or(convention.guard_offset).unwrap_or(0));
    legalizer.load_volatile_word(address)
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
