//! The caller's side of the convention: calls, tail calls, and calls to the runtime.

use rcc_ir::{
    AbiValue, Access, BlockId, CallId, CallSite, Edge, Extension, Node, Opcode, Passing, Signature, Tail, Type, Value,
};
use smallvec::SmallVec;

use super::HIDDEN_RESULT_ADDRESS;
use super::assign::{Assignment, Place, in_register, result_offsets};
use crate::frame::STACK_ALIGNMENT;
use crate::legalize::{Legalizer, Values};

struct Call<'a> {
    callee: Value,
    arguments: &'a [Value],
    parameters: &'a [AbiValue],
    results: &'a [AbiValue],
    site: CallSite,
    /// Its arguments are output values.
    unwind: Option<Edge>,
}

impl Legalizer<'_> {
    /// Copies a call of the input. Returns whether it became a tail call, which ends the block.
    pub(in crate::legalize) fn copy_call(&mut self, block: BlockId, value: Value) -> bool {
        let (site, operands) =
            (self.input.calls[CallId(self.input.nodes[value].data())], self.all_mapped(self.input.operands(value)));
        let (parameters, results) = (self.declared(site.signature.parameters), self.declared(site.signature.results));
        let unwind = self.input.unwind_edge(block).filter(|_| site.is_invoke).map(|&edge| self.copy_edge(edge));
        let call = Call { callee: operands[0], arguments: &operands[1..], parameters, results, site, unwind };
        self.check_signature(site.signature);
        let is_wanted = site.tail == Tail::Required || site.tail == Tail::Allowed && self.optimize;
        if is_wanted && self.is_in_tail_position(block, value, results) && self.try_tail_call(&call) {
            return true;
        }
        if site.tail == Tail::Required {
            self.fail(Type::VOID, "musttail with arguments or results in memory is not supported".into());
        }
        self.abi.results = self.lower_call(&call);
        false
    }

    /// Calls a routine of the runtime with the C convention.
    pub fn call_runtime(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value {
        let position = self.output.runtime_name(name);
        let callee = self.append(Node::address(Opcode::RuntimeAddress, position, 0));
        let parameters: SmallVec<[AbiValue; 4]> =
            arguments.iter().map(|&argument| AbiValue::plain(self.ty(argument))).collect();
        let results = &[AbiValue::plain(ty)][..usize::from(ty != Type::VOID)];
        let values = self.lower_call(&Call {
            callee,
            arguments,
            parameters: &parameters,
            results,
            site: CallSite::default(),
            unwind: None,
        });
        values.first().copied().unwrap_or(callee)
    }

    /// Whether the function returns this call's results, or nothing, straight after it. The return may be in a block
    /// of its own, as front ends usually leave it.
    fn is_in_tail_position(&self, block: BlockId, call: Value, results: &[AbiValue]) -> bool {
        let input = self.input;
        let is_idle = |value: Value| matches!(input.nodes[value].opcode, opcode if opcode.is_floating() || matches!(opcode, Opcode::Result | Opcode::Phi));
        let mut end = input.terminator(block);
        if !(call.0 + 1..end.0).map(Value).all(is_idle) {
            return false;
        }
        let (mut phis, mut arguments): (&[Value], &[Value]) = (&[], &[]);
        if let (Opcode::Jump, [edge]) = (input.nodes[end].opcode, input.successors(block)) {
            end = input.values(edge.target).find(|&value| !is_idle(value)).expect("a block has a terminator");
            (phis, arguments) = (input.list(input.blocks[edge.target].phis), input.list(edge.arguments));
        }
        let own = self.declared(input.signature.results);
        let is_forwarded = |(position, returned): (usize, &Value)| {
            let node =
                input.nodes[phis.iter().position(|phi| phi == returned).map_or(*returned, |index| arguments[index])];
            node.opcode == Opcode::Result
                && (node.words[0], node.data() as usize) == (call, position)
                && [Extension::Any, results[position].extension].contains(&own[position].extension)
        };
        input.nodes[end].opcode == Opcode::Return && input.operands(end).iter().enumerate().all(is_forwarded)
    }

    fn try_tail_call(&mut self, call: &Call) -> bool {
        let assignment = self.assign_arguments(call.parameters);
        let passed_address = call.parameters.iter().position(|value| value.passing == Passing::ResultAddress);
        let results = self.assign_results(call.results);
        let leaves_float_stack = call.results.iter().any(|value| value.ty == Type::F80)
            && call.results.len() != self.input.signature.results.len();
        let is_possible = assignment.stack_bytes == 0
            && results.is_some()
            && !leaves_float_stack
            && !self.input.calls_returns_twice
            && !(call.site.tail == Tail::Required && self.input.signature.is_variadic)
            && self
                .abi
                .result_address
                .is_none_or(|own| passed_address.is_some_and(|index| call.arguments[index] == own));
        if is_possible {
            let node = self.call_node(Opcode::TailCall, call, assignment, &[]);
            self.end_block(node, &[]);
        }
        is_possible
    }

    fn lower_call(&mut self, call: &Call) -> Values {
        let Some(registers) = self.assign_results(call.results) else { return self.call_with_result_memory(call) };
        let assignment = self.assign_arguments(call.parameters);
        let old_stack = self.store_arguments(call, &assignment);
        let node = self.call_node(Opcode::Call, call, assignment, &registers);
        let node = self.append(node);
        let result = |(position, value): (u32, &AbiValue)| {
            self.append(Node::new(Opcode::Result, value.ty, [node]).with_data(position))
        };
        let values: Values = (0..).zip(&registers).map(result).collect();
        if let Some(edge) = call.unwind {
            self.leave_call(edge);
        }
        if let Some(pointer) = old_stack {
            self.unary(Opcode::StackRestore, Type::VOID, pointer);
        }
        let mut rest = &values[..];
        call.results.iter().map(|value| self.assemble(value.ty, Extension::Any, &mut rest)).collect()
    }

    fn call_with_result_memory(&mut self, call: &Call) -> Values {
        let offsets = result_offsets(call.results);
        let memory = self.stack_memory(offsets[call.results.len()]);
        let (arguments, parameters) =
            ([&[memory], call.arguments].concat(), [&[HIDDEN_RESULT_ADDRESS], call.parameters].concat());
        self.lower_call(&Call { arguments: &arguments, parameters: &parameters, results: &[], ..*call });
        let fetch = |(value, offset): (&AbiValue, u32)| {
            let address = self.offset(memory, offset);
            self.load(value.ty, address, Access::default())
        };
        call.results.iter().zip(offsets).map(fetch).collect()
    }

    /// The frame has room for stack arguments, unless dynamic allocas lie there or they need more alignment. Then the
    /// stack grows for this call alone, and the old stack pointer is returned.
    fn store_arguments(&mut self, call: &Call, assignment: &Assignment) -> Option<Value> {
        if assignment.stack_bytes == 0 {
            return None;
        }
        let nodes = &self.input.nodes.raw;
        let moves_stack = |node: &Node| matches!(node.opcode, Opcode::DynamicAlloca | Opcode::StackRestore);
        let is_dynamic = *self.abi.has_dynamic_alloca.get_or_insert_with(|| nodes.iter().any(moves_stack));
        let (old_stack, base) = if is_dynamic || assignment.stack_alignment > STACK_ALIGNMENT {
            let old = self.emit(Node::new(Opcode::StackSave, Type::POINTER, []));
            let bytes = self.constant(Type::I64, assignment.stack_bytes.into());
            (Some(old), self.grow_stack(bytes, assignment.stack_alignment.into()))
        } else {
            self.output.outgoing_bytes = self.output.outgoing_bytes.max(assignment.stack_bytes);
            (None, self.append(Node::address(Opcode::OutgoingAddress, 0, 0)))
        };
        for ((&argument, value), place) in call.arguments.iter().zip(call.parameters).zip(&assignment.places) {
            let Place::Stack(offset) = *place else { continue };
            let address = self.offset(base, offset);
            if let Passing::Copied(bytes) = value.passing {
                let length = self.constant(Type::I64, bytes.into());
                self.emit(Node::new(Opcode::MemCopy, Type::VOID, [address, argument, length]));
            } else {
                let is_extended = value.extension != Extension::Any && !value.ty.is_vector() && value.ty.bits() < 64;
                let extended = if is_extended { self.promoted(argument, value.extension) } else { argument };
                self.store(extended, address, Access::aligned(u64::from(offset) | 16));
            }
        }
        old_stack
    }

    fn call_node(&mut self, opcode: Opcode, call: &Call, mut assignment: Assignment, results: &[AbiValue]) -> Node {
        let mut operands = Values::from_elem(call.callee, 1);
        for ((&argument, value), place) in call.arguments.iter().zip(call.parameters).zip(&assignment.places) {
            if matches!(place, Place::Registers) {
                self.flatten(argument, value.extension, &mut operands);
            }
        }
        if let Some(register) = self.convention.vector_count.filter(|_| call.site.signature.is_variadic) {
            operands.push(self.constant(Type::I32, assignment.used[1] as i64));
            assignment.registers.push(in_register(Type::I32, register));
        }
        let (parameters, results) = (self.register_list(&assignment.registers), self.register_list(results));
        let site = self
            .output
            .calls
            .push(CallSite { signature: Signature { parameters, results, ..call.site.signature }, ..call.site });
        let span = self.list_of(&operands);
        Node::spanning(opcode, Type::VOID, span).with_data(site.0)
    }
}
