//! The caller's side of the convention.

use rcc_ir::{
    AbiValue, Access, Builder, CallSite, Edge, Extension, Inserter, Node, Opcode, Passing,
    Signature, Type, Value, Values,
};
use smallvec::SmallVec;

use super::assign::{
    Assignment, INTEGERS, Place, STACK_WORD, VECTORS, footprint, in_register, is_indirect,
    result_offsets, result_registers, type_on_stack,
};
use super::{HIDDEN_RESULT_ADDRESS, Prototype, stack_access};
use crate::legalize::Legalizer;

/// A call that is to be made. Its values are those of the output, and may have any type.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub callee: Value,
    pub arguments: &'a [Value],
    pub prototype: Prototype<'a>,
    pub site: CallSite,
    /// The edge that an exception takes.
    pub unwind: Option<Edge>,
}

/// Calls a routine of the run-time library, with the C convention.
pub fn call_runtime(
    legalizer: &mut Legalizer,
    name: &'static str,
    ty: Type,
    arguments: &[Value],
) -> Value {
    let callee = legalizer.runtime_address(name);
    let parameters: SmallVec<[AbiValue; 4]> = (arguments.iter())
        .map(|&argument| AbiValue::plain(legalizer.ty(argument)))
        .collect();
    let result = (ty != Type::VOID).then(|| AbiValue::plain(ty));
    let call = Call {
        callee,
        arguments,
        prototype: Prototype {
            signature: Signature::default(),
            parameters: &parameters,
            results: result.as_slice(),
            convention: legalizer.context.target.convention(),
        },
        site: CallSite::default(),
        unwind: None,
    };
    call.prototype.check_floats(legalizer);
    call.make(legalizer).first().copied().unwrap_or(callee)
}

impl Call<'_> {
    /// Returns the results.
    pub fn make(&self, legalizer: &mut Legalizer) -> Values {
        let Prototype {
            parameters,
            results,
            convention,
            ..
        } = self.prototype;
        if parameters.iter().any(|it| is_indirect(convention, it)) {
            return self.make_with_copies(legalizer, &[]);
        }
        let Some(mut registers) = result_registers(legalizer.actions, convention, results) else {
            return self.make_with_result_memory(legalizer);
        };
        let error = self.prototype.error();
        registers.extend(error.map(|(_, result)| result));
        let mut assignment = self.assign(legalizer);
        if !assignment.by_address.is_empty() {
            return self.make_with_copies(legalizer, &assignment.by_address);
        }
        let old_stack = self.store_arguments(legalizer, &assignment);
        let mut operands = self.operands(legalizer, &assignment);
        if self.prototype.signature.is_variadic {
            self.describe_unnamed(legalizer, &mut assignment, &mut operands);
        }
        let node = self.node(legalizer, Opcode::Call, &operands, &assignment, &registers);
        let call = legalizer.append(node);
        let mut held = Values::new();
        for (position, register) in (0..).zip(&registers) {
            held.push(legalizer.append(Node::result(register.ty, call, position)));
        }
        if let Some(unwind) = self.unwind {
            end_block_at_invoke(legalizer, unwind);
        }
        if let Some(pointer) = old_stack {
            legalizer.unary(Opcode::StackRestore, Type::VOID, pointer);
        }
        if let Some((position, _)) = error {
            legalizer.store(
                held[held.len() - 1],
                self.arguments[position],
                Access::default(),
            );
        }
        let mut rest = &held[..];
        let mut values = Values::new();
        for result in results {
            values.push(legalizer.receive(result.ty, Extension::Any, &mut rest));
        }
        values
    }

    #[inline]
    pub(super) fn assign(&self, legalizer: &Legalizer) -> Assignment {
        let Prototype {
            signature,
            parameters,
            convention,
            ..
        } = self.prototype;
        Assignment::new(
            legalizer.actions,
            convention,
            parameters,
            signature.is_variadic,
        )
    }

    /// Hands `make` the same call with other arguments.
    fn with_arguments<T>(
        &self,
        arguments: &[Value],
        parameters: &[AbiValue],
        make: impl FnOnce(Call) -> T,
    ) -> T {
        let prototype = Prototype {
            parameters,
            ..self.prototype
        };
        make(Call {
            arguments,
            prototype,
            ..*self
        })
    }

    /// Hands `make` the same call, but with its results going to memory at `address`.
    pub(super) fn with_result_address<T>(&self, address: Value, make: impl FnOnce(Call) -> T) -> T {
        let arguments = [&[address], self.arguments].concat();
        let parameters = [&[HIDDEN_RESULT_ADDRESS], self.prototype.parameters].concat();
        self.with_arguments(&arguments, &parameters, |mut call| {
            call.prototype.results = &[];
            make(call)
        })
    }

    /// Passes the addresses of copies of the arguments at `positions`, and of any that always need that.
    fn make_with_copies(&self, legalizer: &mut Legalizer, positions: &[usize]) -> Values {
        let mut arguments = self.arguments.to_vec();
        let mut parameters = self.prototype.parameters.to_vec();
        for (position, (argument, parameter)) in
            arguments.iter_mut().zip(&mut parameters).enumerate()
        {
            if positions.contains(&position) || is_indirect(self.prototype.convention, parameter) {
                *argument = copy_to_frame(legalizer, *argument, parameter);
                *parameter = AbiValue::plain(Type::POINTER);
            }
        }
        self.with_arguments(&arguments, &parameters, |call| call.make(legalizer))
    }

    fn make_with_result_memory(&self, legalizer: &mut Legalizer) -> Values {
        let results = self.prototype.results;
        let offsets = result_offsets(results);
        let memory = legalizer.stack_memory(offsets[results.len()]);
        self.with_result_address(memory, |call| call.make(legalizer));
        let fetch = |(result, offset): (&AbiValue, u32)| {
            let address = legalizer.offset(memory, offset);
            legalizer.load(result.ty, address, Access::default())
        };
        results.iter().zip(offsets).map(fetch).collect()
    }

    /// The frame has room for stack arguments, unless dynamic allocas lie there, they need more
    /// alignment, or the callee removes them. Then the stack grows for this call alone, and the old
    /// stack pointer is returned.
    fn store_arguments(&self, legalizer: &mut Legalizer, assignment: &Assignment) -> Option<Value> {
        if assignment.stack_bytes == 0 {
            return None;
        }
        let grows = legalizer.has_dynamic_stack()
            || self.prototype.convention.popped_remainder.is_some()
            || assignment.stack_alignment > legalizer.context.stack_alignment();
        let old_stack = grows.then(|| legalizer.stack_pointer());
        let base = if grows {
            let bytes = legalizer.constant(Type::I64, assignment.stack_bytes.into());
            legalizer.grow_stack(bytes, assignment.stack_alignment.into())
        } else {
            let room = &mut legalizer.function_mut().outgoing_bytes;
            *room = assignment.stack_bytes.max(*room);
            legalizer.append(Node::address(Opcode::OutgoingAddress, 0, 0))
        };
        for (position, offset) in assignment.on_stack() {
            let address = legalizer.offset(base, offset);
            let parameter = &self.prototype.parameters[position];
            store_argument(
                legalizer,
                self.arguments[position],
                parameter,
                address,
                offset,
            );
        }
        old_stack
    }

    /// The callee, and then the arguments that go in registers.
    #[inline]
    pub(super) fn operands(&self, legalizer: &mut Legalizer, assignment: &Assignment) -> Values {
        let mut operands = Values::from_elem(self.callee, 1);
        let arguments = self.arguments.iter().zip(self.prototype.parameters);
        for ((&argument, parameter), place) in arguments.zip(&assignment.places) {
            if parameter.passing == Passing::Error {
                operands.push(legalizer.load(Type::POINTER, argument, Access::default()));
            } else if matches!(place, Place::Registers) {
                legalizer.flatten(argument, parameter.extension, &mut operands);
            }
        }
        operands
    }

    #[inline]
    pub(super) fn node(
        &self,
        legalizer: &mut Legalizer,
        opcode: Opcode,
        operands: &[Value],
        assignment: &Assignment,
        results: &[AbiValue],
    ) -> Node {
        let signature = self.prototype.in_registers(legalizer, assignment, results);
        let site = legalizer.function_mut().calls.push(CallSite {
            signature,
            ..self.site
        });
        Node::spanning(opcode, Type::VOID, legalizer.list_of(operands)).with_data(site.0)
    }

    /// Adds the registers that a variadic callee needs besides the arguments: the count of vector
    /// registers, or a copy of each float in the integer register of its position.
    pub(super) fn describe_unnamed(
        &self,
        legalizer: &mut Legalizer,
        assignment: &mut Assignment,
        operands: &mut Values,
    ) {
        let convention = self.prototype.convention;
        let skips_count =
            legalizer.context.module.skips_vector_count && !legalizer.actions.has_vectors();
        if let Some(register) = convention.vector_count.filter(|_| !skips_count) {
            operands.push(legalizer.constant(Type::I32, assignment.used[VECTORS] as i64));
            assignment.registers.push(in_register(Type::I32, register));
        } else if convention.is_positional {
            for (index, passed) in assignment.registers.clone().into_iter().enumerate() {
                let mut vectors = convention.arguments[VECTORS].iter();
                if let Some(position) = vectors.position(|&it| passed == in_register(passed.ty, it))
                {
                    let register = convention.arguments[INTEGERS][position];
                    operands.push(legalizer.bits_of(operands[1 + index]));
                    assignment
                        .registers
                        .push(in_register(passed.ty.as_integer(), register));
                }
            }
        }
    }
}

/// Ends the block with the call just made, so that nothing in it comes too late for the landing
/// pad.
fn end_block_at_invoke(legalizer: &mut Legalizer, unwind: Edge) {
    let next = legalizer.new_block();
    let jump = Node::new(Opcode::Jump, Type::VOID, []);
    legalizer.end_block(jump, &[Edge::to(next), unwind.with_weight(0)]);
    legalizer.enter(next);
}

/// The address of a new copy of an argument.
pub(super) fn copy_to_frame(
    legalizer: &mut Legalizer,
    argument: Value,
    parameter: &AbiValue,
) -> Value {
    if parameter.ty.is_scalable() {
        return legalizer.copy_of_registers(argument);
    }
    let bytes = match parameter.passing {
        Passing::Copied(bytes) => bytes,
        _ => footprint(parameter.ty).0.max(STACK_WORD),
    };
    let slack = parameter
        .alignment
        .saturating_sub(legalizer.memory_alignment());
    let mut copy = legalizer.stack_memory(bytes.saturating_add(slack));
    if slack > 0 {
        let raised = legalizer.offset(copy, slack);
        copy = legalizer.with_constant(Opcode::And, raised, -i64::from(parameter.alignment));
    }
    store_argument(legalizer, argument, parameter, copy, 0);
    copy
}

/// `address` lies `offset` bytes above a place that is aligned as the stack is.
pub(super) fn store_argument(
    legalizer: &mut Legalizer,
    mut argument: Value,
    parameter: &AbiValue,
    address: Value,
    offset: u32,
) {
    if let Passing::Copied(bytes) = parameter.passing {
        let length = legalizer.constant(Type::I64, bytes.into());
        legalizer.emit(Node::new(
            Opcode::MemCopy,
            Type::VOID,
            [address, argument, length],
        ));
        return;
    }
    argument = legalizer.resize(argument, type_on_stack(parameter.ty), Extension::Sign);
    let is_narrow = !parameter.ty.is_vector() && parameter.ty.bits() < 8 * STACK_WORD;
    if is_narrow && parameter.extension != Extension::Any {
        argument = legalizer.promoted(argument, parameter.extension);
    }
    legalizer.store(argument, address, stack_access(legalizer, offset));
}
