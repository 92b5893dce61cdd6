//! What runs on entry and on exit: the stack protector's guard, and calls to profilers.

use rcc_ir::{
    Access, BlockId, Condition, Flags, Function, Node, Opcode, Risk, Slot, SlotId, StackProtection,
    Type, Value,
};

use super::Legalizer;

/// Hooks whose names start with this take the function and its return address. Others take only the
/// latter.
const TRACING_HOOKS: &str = "__cyg_profile_func_";

#[derive(Clone, Copy)]
pub struct Guard {
    /// The address of the frame's copy.
    copy: Value,
    /// Where every check that fails goes.
    failure: Option<BlockId>,
}

/// The slots whose addresses serve for more than loading and storing.
fn escaping_slots(function: &Function) -> impl Iterator<Item = SlotId> {
    let operands = function
        .nodes
        .iter()
        .flat_map(|(value, node)| match node.opcode {
            Opcode::Load => &[],
            Opcode::Store => &node.words[..1],
            _ => function.operands(value),
        });
    let arguments = function
        .edges
        .iter()
        .flat_map(|edge| function.list(edge.arguments));
    let nodes = operands
        .chain(arguments)
        .map(|&operand| &function.nodes[operand]);
    nodes
        .filter(|node| node.opcode == Opcode::SlotAddress)
        .map(|node| SlotId(node.data()))
}

impl Legalizer<'_> {
    pub(super) fn enter_function(&mut self) {
        let attributes = self.context.attributes;
        if attributes.is_naked {
            return;
        }
        if attributes.hardening.protection != StackProtection::None && self.assess_risks() {
            let slot = self.output.slots.push(Slot {
                size: 8,
                alignment: 8,
                risk: Risk::Guard,
                host: None,
            });
            let copy = self.append(Node::address(Opcode::SlotAddress, slot.0, 0));
            let value = self.guard_value();
            let store = Node::new(Opcode::Store, Type::VOID, [value, copy]);
            self.emit(
                store
                    .with_access(Access::aligned(8))
                    .with_flags(Flags::VOLATILE),
            );
            self.guard = Some(Guard {
                copy,
                failure: None,
            });
        }
        self.call_hook(attributes.instrumentation.entry);
    }

    /// Goes before a return or a tail call.
    pub(super) fn leave_function(&mut self) {
        if !self.context.attributes.is_naked {
            self.call_hook(self.context.attributes.instrumentation.exit);
            self.check_guard();
        }
    }

    /// Returns whether the function needs a guard.
    fn assess_risks(&mut self) -> bool {
        let level = self.context.attributes.hardening.protection;
        if level >= StackProtection::Strong {
            for slot in escaping_slots(self.input) {
                let risk = &mut self.output.slots[slot].risk;
                *risk = Risk::AddressTaken.max(*risk);
            }
        }
        level == StackProtection::All
            || self
                .output
                .slots
                .raw
                .iter()
                .any(|slot| slot.risk != Risk::None)
            || self
                .input
                .nodes
                .raw
                .iter()
                .any(|node| node.opcode == Opcode::DynamicAlloca)
    }

    pub(super) fn volatile_word(&mut self, address: Value) -> Value {
        let load = Node::new(Opcode::Load, Type::I64, [address]);
        self.emit(
            load.with_access(Access::aligned(8))
                .with_flags(Flags::VOLATILE),
        )
    }

    /// Loaded anew for each use, so that it never waits in the frame that it guards.
    fn guard_value(&mut self) -> Value {
        let source = self.context.module.stack_guard;
        let usual_offset = self.convention.guard_offset;
        if source.is_global.unwrap_or(usual_offset.is_none()) {
            let name = self
                .output
                .runtime_name(source.symbol.unwrap_or("__stack_chk_guard"));
            let address = self.append(Node::address(Opcode::RuntimeAddress, name, 0));
            return self.volatile_word(address);
        }
        if source.symbol.is_some() {
            return self.fail(
                Type::I64,
                "stack-protector-guard-symbol is supported only for a global guard".into(),
            );
        }
        let base = match source
            .register
            .filter(|&name| name != self.convention.thread_register)
        {
            Some(name) => {
                let name = self.output.runtime_name(name);
                self.emit(Node::new(Opcode::ReadRegister, Type::I64, []).with_data(name))
            }
            None => self.emit(Node::new(Opcode::ThreadPointer, Type::POINTER, [])),
        };
        let address = self.offset(base, source.offset.or(usual_offset).unwrap_or(0));
        self.volatile_word(address)
    }

    pub(super) fn check_guard(&mut self) {
        let Some(Guard { copy, failure }) = self.guard else {
            return;
        };
        let failure = failure.unwrap_or_else(|| self.new_block());
        self.guard = Some(Guard {
            copy,
            failure: Some(failure),
        });
        let expected = self.guard_value();
        let found = self.volatile_word(copy);
        let is_smashed = self.compare(Condition::NE, expected, found);
        self.branch_away(is_smashed, failure);
    }

    pub(super) fn finish_guard(&mut self) {
        if let Some(Guard {
            failure: Some(block),
            ..
        }) = self.guard
        {
            self.enter(block);
            self.call_runtime("__stack_chk_fail", Type::VOID, &[]);
            self.end_block(Node::new(Opcode::Unreachable, Type::VOID, []), &[]);
        }
    }

    fn call_hook(&mut self, name: Option<&'static str>) {
        let Some(name) = name else { return };
        let frame = self.emit(Node::new(Opcode::FrameAddress, Type::POINTER, []));
        let own = self.append(Node::address(Opcode::SymbolAddress, self.input.symbol.0, 0));
        let arguments = [own, self.unary(Opcode::ReturnAddress, Type::POINTER, frame)];
        self.call_runtime(
            name,
            Type::VOID,
            &arguments[usize::from(!name.starts_with(TRACING_HOOKS))..],
        );
    }
}
