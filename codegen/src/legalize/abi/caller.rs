//! The caller's side of the convention: calls, and calls to the runtime.

use rcc_ir::{
    AbiValue, Access, BlockId, CallId, CallSite, Edge, Extension, Node, Opcode, Passing, Tail,
    Type, Value,
};
use smallvec::SmallVec;

use super::HIDDEN_RESULT_ADDRESS;
use super::assign::{Assignment, Place, footprint, in_register, is_indirect, result_offsets};
use crate::legalize::{Legalizer, Values};
use crate::target::{CallingConvention, STACK_ALIGNMENT};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub callee: Value,
    pub convention: &'static CallingConvention,
    pub arguments: &'a [Value],
    pub parameters: &'a [AbiValue],
    pub results: &'a [AbiValue],
    pub site: CallSite,
    /// Its arguments are output values.
    pub unwind: Option<Edge>,
}

impl Legalizer<'_> {
    /// Copies a call of the input. Returns whether it became a tail call, which ends the block.
    #[inline(never)]
    pub(in crate::legalize) fn copy_call(&mut self, block: BlockId, value: Value) -> bool {
        let site = self.input.calls[CallId(self.input.nodes[value].data())];
        let operands = self.all_mapped(self.input.operands(value));
        let parameters = self.declared(site.signature.parameters);
        let results = self.declared(site.signature.results);
        let unwind = self
            .input
            .unwind_edge(block)
            .filter(|_| site.is_invoke)
            .map(|&edge| self.copy_edge(edge));
        let convention = self
            .context
            .convention(&site.signature)
            .unwrap_or_else(|error| {
                self.fail(Type::VOID, error.0);
                self.context.target.convention()
            });
        let call = Call {
            callee: operands[0],
            convention,
            arguments: &operands[1..],
            parameters,
            results,
            site,
            unwind,
        };
        self.check_signature(site.signature, convention);
        if site.tail != Tail::No && self.try_tail_call(block, value, &call) {
            return true;
        }
        if self.guard.is_some() && self.may_throw_for_good(block, value) {
            self.check_guard();
        }
        self.abi.results = self.lower_call(&call);
        false
    }

    /// Whether the call can only end by unwinding through this frame, as that of `__cxa_throw`
    /// does.
    fn may_throw_for_good(&self, block: BlockId, call: Value) -> bool {
        let input = self.input;
        let module = self.context.module;
        let callee = input.nodes[input.operands(call)[0]];
        let never_unwinds = callee.opcode == Opcode::SymbolAddress
            && module.attributes[module.symbols[rcc_ir::SymbolId(callee.data())].attributes]
                .never_unwinds;
        let end = input.terminator(block);
        end.0 == call.0 + 1 && input.nodes[end].opcode == Opcode::Unreachable && !never_unwinds
    }

    /// Calls a routine of the runtime with the C convention.
    pub fn call_runtime(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value {
        let position = self.output.runtime_name(name);
        let callee = self.append(Node::address(Opcode::RuntimeAddress, position, 0));
        let parameters: SmallVec<[AbiValue; 4]> = arguments
            .iter()
            .map(|&argument| AbiValue::plain(self.ty(argument)))
            .collect();
        let results = &[AbiValue::plain(ty)][..usize::from(ty != Type::VOID)];
        let values = self.lower_call(&Call {
            callee,
            convention: self.context.target.convention(),
            arguments,
            parameters: &parameters,
            results,
            site: CallSite::default(),
            unwind: None,
        });
        values.first().copied().unwrap_or(callee)
    }

    fn lower_call(&mut self, call: &Call) -> Values {
        if call
            .parameters
            .iter()
            .any(|value| is_indirect(call.convention, value))
        {
            return self.call_with_copies(call);
        }
        let Some(registers) = self.assign_results(call.convention, call.results) else {
            return self.call_with_result_memory(call);
        };
        let mut assignment = self.assign_arguments(
            call.convention,
            call.parameters,
            call.site.signature.is_variadic,
        );
        let old_stack = self.store_arguments(call, &assignment);
        let node = self.call_node(Opcode::Call, call, &mut assignment, &registers);
        let node = self.append(node);
        let mut values = Values::new();
        for (position, value) in (0..).zip(&registers) {
            values
                .push(self.append(Node::new(Opcode::Result, value.ty, [node]).with_data(position)));
        }
        if let Some(edge) = call.unwind {
            self.leave_call(edge);
        }
        if let Some(pointer) = old_stack {
            self.unary(Opcode::StackRestore, Type::VOID, pointer);
        }
        let mut rest = &values[..];
        let mut results = Values::new();
        call.results
            .iter()
            .for_each(|value| results.push(self.assemble(value.ty, Extension::Any, &mut rest)));
        results
    }

    fn call_with_copies(&mut self, call: &Call) -> Values {
        let mut arguments = call.arguments.to_vec();
        let mut parameters = call.parameters.to_vec();
        for (argument, value) in arguments.iter_mut().zip(&mut parameters) {
            if is_indirect(call.convention, value) {
                *argument = self.copy_to_frame(*argument, value);
                *value = AbiValue::plain(Type::POINTER);
            }
        }
        self.lower_call(&Call {
            arguments: &arguments,
            parameters: &parameters,
            ..*call
        })
    }

    /// The address of a new copy of an argument.
    pub(super) fn copy_to_frame(&mut self, argument: Value, value: &AbiValue) -> Value {
        let bytes = if let Passing::Copied(bytes) = value.passing {
            bytes
        } else {
            footprint(value.ty).0.max(8)
        };
        let slack = value.alignment.saturating_sub(STACK_ALIGNMENT);
        let mut copy = self.stack_memory(bytes.saturating_add(slack));
        if slack > 0 {
            let raised = self.offset(copy, slack);
            copy = self.with_constant(Opcode::And, raised, -i64::from(value.alignment));
        }
        self.store_argument(argument, value, copy, 0);
        copy
    }

    pub(super) fn store_argument(
        &mut self,
        argument: Value,
        value: &AbiValue,
        address: Value,
        offset: u32,
    ) {
        if let Passing::Copied(bytes) = value.passing {
            let length = self.constant(Type::I64, bytes.into());
            self.emit(Node::new(
                Opcode::MemCopy,
                Type::VOID,
                [address, argument, length],
            ));
        } else {
            let is_extended =
                value.extension != Extension::Any && !value.ty.is_vector() && value.ty.bits() < 64;
            let extended = if is_extended {
                self.promoted(argument, value.extension)
            } else {
                argument
            };
            self.store(extended, address, self.stack_access(offset));
        }
    }

    fn call_with_result_memory(&mut self, call: &Call) -> Values {
        let offsets = result_offsets(call.results);
        let memory = self.stack_memory(offsets[call.results.len()]);
        let arguments = [&[memory], call.arguments].concat();
        let parameters = [&[HIDDEN_RESULT_ADDRESS], call.parameters].concat();
        self.lower_call(&Call {
            arguments: &arguments,
            parameters: &parameters,
            results: &[],
            ..*call
        });
        let fetch = |(value, offset): (&AbiValue, u32)| {
            let address = self.offset(memory, offset);
            self.load(value.ty, address, Access::default())
        };
        call.results.iter().zip(offsets).map(fetch).collect()
    }

    /// The frame has room for stack arguments, unless dynamic allocas lie there, they need more
    /// alignment, or the callee removes them. Then the stack grows for this call alone, and the old
    /// stack pointer is returned.
    fn store_arguments(&mut self, call: &Call, assignment: &Assignment) -> Option<Value> {
        if assignment.stack_bytes == 0 {
            return None;
        }
        let nodes = &self.input.nodes.raw;
        let moves_stack =
            |node: &Node| matches!(node.opcode, Opcode::DynamicAlloca | Opcode::StackRestore);
        let is_dynamic = *self
            .abi
            .has_dynamic_alloca
            .get_or_insert_with(|| nodes.iter().any(moves_stack));
        let (old_stack, base) = if is_dynamic
            || call.convention.popped_remainder.is_some()
            || assignment.stack_alignment > STACK_ALIGNMENT
        {
            let old = self.emit(Node::new(Opcode::StackSave, Type::POINTER, []));
            let bytes = self.constant(Type::I64, assignment.stack_bytes.into());
            (
                Some(old),
                self.grow_stack(bytes, assignment.stack_alignment.into()),
            )
        } else {
            self.output.outgoing_bytes = self.output.outgoing_bytes.max(assignment.stack_bytes);
            (
                None,
                self.append(Node::address(Opcode::OutgoingAddress, 0, 0)),
            )
        };
        for ((&argument, value), place) in call
            .arguments
            .iter()
            .zip(call.parameters)
            .zip(&assignment.places)
        {
            let Place::Stack(offset) = *place else {
                continue;
            };
            let address = self.offset(base, offset);
            self.store_argument(argument, value, address, offset);
        }
        old_stack
    }

    pub(super) fn call_node(
        &mut self,
        opcode: Opcode,
        call: &Call,
        assignment: &mut Assignment,
        results: &[AbiValue],
    ) -> Node {
        let mut operands = Values::from_elem(call.callee, 1);
        for ((&argument, value), place) in call
            .arguments
            .iter()
            .zip(call.parameters)
            .zip(&assignment.places)
        {
            if matches!(place, Place::Registers) {
                self.flatten(argument, value.extension, &mut operands);
            }
        }
        if call.site.signature.is_variadic {
            self.pass_unnamed(call, assignment, &mut operands);
        }
        let signature =
            self.register_signature(call.site.signature, call.convention, assignment, results);
        let site = self.output.calls.push(CallSite {
            signature,
            ..call.site
        });
        let span = self.list_of(&operands);
        Node::spanning(opcode, Type::VOID, span).with_data(site.0)
    }

    /// Adds the registers that a variadic callee needs besides the arguments.
    fn pass_unnamed(&mut self, call: &Call, assignment: &mut Assignment, operands: &mut Values) {
        let convention = call.convention;
        if call.site.tail == Tail::Required && self.input.signature.is_variadic {
            operands.extend(self.abi.forwarded.iter().map(|&(value, _)| value));
            assignment
                .registers
                .extend(self.abi.forwarded.iter().map(|&(_, place)| place));
        } else if let Some(register) = convention.vector_count {
            operands.push(self.constant(Type::I32, assignment.used[1] as i64));
            assignment.registers.push(in_register(Type::I32, register));
        } else if convention.is_positional {
            for (index, value) in assignment.registers.clone().into_iter().enumerate() {
                let mut twins = convention.arguments[1].iter().zip(convention.arguments[0]);
                if let Some((_, &twin)) =
                    twins.find(|&(&vector, _)| value == in_register(value.ty, vector))
                {
                    operands.push(self.bits_of(operands[1 + index]));
                    assignment
                        .registers
                        .push(in_register(value.ty.as_integer(), twin));
                }
            }
        }
    }
}
