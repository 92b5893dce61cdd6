//! Gives the operands of inline assembly their places, and brings their values to the types of
//! registers.

mod arguments;
mod parts;

use rcc_ir::{
    Access, AssemblyPlace as Place, Builder, Extension, Flags, InlineAssembly, Inserter, Node,
    Opcode, Type, Value, Values,
};

use self::parts::{Part, carrier, parts_of};
use super::LegalRewriter;
use crate::assembly::{self, Argument, Binding, Bound, Home};
use crate::legalize::Legalizer;

/// A statement with its places, while its nodes are made.
struct Statement<'a> {
    bound: &'a [Bound<'a>],
    values: &'a [Value],
    arguments: &'a [Argument],
    /// By position: the slot that the operand owns.
    temporaries: Vec<Option<Value>>,
    /// The sums of a base and an offset that have been made, so that equal addresses take one
    /// register.
    addresses: Vec<((Value, i64), Value)>,
}

/// The type of the float whose bits a value on the x87 stack has.
fn float_type(ty: Type) -> Type {
    match ty {
        Type::I32 => Type::F32,
        Type::I64 => Type::F64,
        _ => ty,
    }
}

/// Copies the input's `statement`, and returns its results.
pub fn copy(rewriter: &mut LegalRewriter, statement: Value) -> Values {
    let input = rewriter.input;
    let source = input.statement(&input.nodes[statement]);
    let operands = input.operands(statement);
    let values = rewriter.all_mapped(operands);
    let arguments = arguments::describe_all(rewriter, operands, &source.element_bytes, &values);
    let legalizer = &mut rewriter.output;
    match assembly::bind(source, &arguments, &legalizer.context) {
        Ok(binding) => emit_statement(legalizer, source, &binding, &values, &arguments),
        Err(message) => {
            legalizer.fail(Type::VOID, format!("in inline assembly, {message}"));
            source
                .results
                .iter()
                .map(|&ty| legalizer.undefined(ty))
                .collect()
        }
    }
}

fn emit_statement(
    legalizer: &mut Legalizer,
    source: &InlineAssembly,
    binding: &Binding,
    values: &[Value],
    arguments: &[Argument],
) -> Values {
    let bound = &binding.operands;
    let temporaries = (0..bound.len())
        .map(|position| temporary_for(legalizer, bound, position))
        .collect();
    let mut statement = Statement {
        bound,
        values,
        arguments,
        temporaries,
        addresses: Vec::new(),
    };
    let parts = parts_of(bound, source.label_count > 0);
    let mut inputs = Values::new();
    for &part in &parts {
        pass_input(legalizer, &mut statement, part, &mut inputs);
    }
    let node = append_statement(legalizer, source, binding, &parts, &inputs);
    take_outputs(legalizer, &statement, &parts, node)
}

fn append_statement(
    legalizer: &mut Legalizer,
    source: &InlineAssembly,
    &Binding {
        operands: ref bound,
        needs,
    }: &Binding,
    parts: &[Part],
    inputs: &[Value],
) -> Value {
    // A statement that has the stack pointer as an output is Linux's way to say that it makes a
    // call.
    let moves_stack = bound
        .iter()
        .any(|it| it.operand.is_output && matches!(it.operand.place, Place::Reserved(_)));
    let legal = InlineAssembly {
        operands: parts.iter().map(|part| part.operand).collect(),
        // Unoptimised code keeps every statement, as it does with gcc and clang.
        has_side_effects: source.has_side_effects || moves_stack || !legalizer.is_optimizing(),
        uses_stack: source.uses_stack || moves_stack,
        needs,
        ..source.clone()
    };
    let flags = if legal.has_side_effects || needs.writes_memory {
        Flags::VOLATILE
    } else {
        Flags::empty()
    };
    let statements = &mut legalizer.function_mut().assembly;
    let position = statements.len() as u32;
    statements.push(legal);
    let node = Node::spanning(
        Opcode::InlineAssembly,
        Type::VOID,
        legalizer.list_of(inputs),
    );
    legalizer.append(node.with_data(position).with_flags(flags))
}

/// The slot of the operand at `position`, which also has room for the input that is tied to it.
fn temporary_for(legalizer: &mut Legalizer, bound: &[Bound], position: usize) -> Option<Value> {
    let sharers = bound
        .iter()
        .filter(|other| other.home == Some(Home::Temporary(position)));
    let bytes = sharers.map(|other| other.ty.bytes()).max()?;
    Some(legalizer.stack_memory(bytes.next_power_of_two()))
}

/// Prepares what one operand needs beforehand, and appends what it needs in registers to
/// `inputs`.
fn pass_input(
    legalizer: &mut Legalizer,
    statement: &mut Statement,
    Part { operand, position }: Part,
    inputs: &mut Values,
) {
    let Bound {
        constraint, home, ..
    } = statement.bound[position];
    if let Some(home) = home {
        return pass_memory(legalizer, statement, position, home, inputs);
    }
    let Some(index) = constraint.argument().filter(|_| !operand.is_output) else {
        return;
    };
    let value = statement.values[index];
    match operand.place {
        Place::Register { .. } | Place::Tied(_) if operand.is_hidden => {
            let whole = transfer_bits(legalizer, value, Type::I128);
            let upper = legalizer.with_constant(Opcode::LShr, whole, 64);
            inputs.push(transfer_bits(legalizer, upper, Type::I64));
        }
        Place::Register { .. } | Place::Tied(_) if legalizer.ty(value).is_scalable() => {
            inputs.push(legalizer.scalable_parts(value)[0])
        }
        Place::Register { .. } | Place::Tied(_) => {
            let ty = carrier(statement.bound, position);
            let bits = transfer_bits(legalizer, value, ty);
            inputs.push(if ty.element() == Type::I1 {
                legalizer.predicate(bits)
            } else {
                bits
            });
        }
        Place::FloatStack(_) => {
            let float = legalizer.bitcast(float_type(legalizer.ty(value)), value);
            inputs.push(if legalizer.ty(float) == Type::F80 {
                float
            } else {
                legalizer.unary(Opcode::FpExt, Type::F80, float)
            });
        }
        Place::Reserved(register)
            if u32::from(register) == legalizer.context.target.convention().stack_pointer.0 =>
        {
            legalizer.set_stack_pointer(value);
        }
        _ => {}
    }
}

fn pass_memory(
    legalizer: &mut Legalizer,
    statement: &mut Statement,
    position: usize,
    home: Home,
    inputs: &mut Values,
) {
    let Bound {
        constraint,
        operand,
        ..
    } = statement.bound[position];
    let (address, base, offset) = match home {
        Home::Argument(index) => {
            let argument = statement.arguments[index];
            (statement.values[index], argument.base, argument.offset)
        }
        Home::Temporary(owner) => {
            let slot = statement.temporaries[owner].expect("each temporary has been made");
            (slot, slot, 0)
        }
    };
    let is_direct_input = !constraint.is_output && !constraint.is_indirect;
    if let Some(index) = constraint
        .argument()
        .filter(|&index| is_direct_input && home != Home::Argument(index))
    {
        legalizer.store(statement.values[index], address, Access::default());
    }
    match operand.place {
        Place::Address => inputs.extend([base, legalizer.constant(Type::I64, offset)]),
        Place::Memory if offset == 0 => inputs.push(base),
        Place::Memory => {
            let known = statement
                .addresses
                .iter()
                .find(|known| known.0 == (base, offset));
            inputs.push(known.map_or(address, |known| known.1));
            statement.addresses.push(((base, offset), address));
        }
        _ => {}
    }
}

/// Stores the indirect outputs, and returns the others.
fn take_outputs(
    legalizer: &mut Legalizer,
    statement: &Statement,
    parts: &[Part],
    node: Value,
) -> Values {
    let bound = statement.bound;
    // By position: the register of the value, and that of its upper half.
    let mut registers = vec![[None; 2]; bound.len()];
    let outputs = parts
        .iter()
        .filter(|it| it.operand.is_output && !matches!(it.operand.place, Place::Reserved(_)));
    for (number, part) in (0..).zip(outputs) {
        let result = Node::result(carrier(bound, part.position), node, number);
        registers[part.position][usize::from(part.operand.is_hidden)] =
            Some(legalizer.append(result));
    }
    let mut results = Values::new();
    for (position, output) in bound
        .iter()
        .enumerate()
        .filter(|(_, bound)| bound.constraint.is_output)
    {
        let value = match (
            output.operand.place,
            registers[position],
            statement.temporaries[position],
        ) {
            (Place::Reserved(_), ..) => legalizer.stack_pointer(),
            (Place::FloatStack(_), [Some(float), _], _) => {
                narrow_float(legalizer, float, output.ty)
            }
            (_, [Some(lower), Some(upper)], _) => join_pair(legalizer, lower, upper, output.ty),
            (_, [Some(register), None], _) if output.ty.is_scalable() => {
                legalizer.join_scalable(output.ty, &[register])
            }
            (_, [Some(register), None], _) => transfer_bits(legalizer, register, output.ty),
            (_, _, Some(slot)) => legalizer.load(output.ty, slot, Access::default()),
            _ => continue,
        };
        match output.constraint.argument() {
            Some(address) => {
                _ = legalizer.store(value, statement.values[address], Access::default())
            }
            None => results.push(value),
        }
    }
    results
}

fn narrow_float(legalizer: &mut Legalizer, extended: Value, ty: Type) -> Value {
    let float = if ty == Type::F80 {
        extended
    } else {
        legalizer.unary(Opcode::FpTrunc, float_type(ty), extended)
    };
    legalizer.bitcast(ty, float)
}

fn join_pair(legalizer: &mut Legalizer, lower: Value, upper: Value, ty: Type) -> Value {
    let [lower, upper] = [lower, upper].map(|half| transfer_bits(legalizer, half, Type::I128));
    let upper = legalizer.with_constant(Opcode::Shl, upper, 64);
    let whole = legalizer.binary(Opcode::Or, upper, lower);
    legalizer.bitcast(ty, whole)
}

/// Keeps the low bits, and adds zeros if `ty` has more.
fn transfer_bits(legalizer: &mut Legalizer, mut value: Value, ty: Type) -> Value {
    let bits = legalizer.ty(value).bits();
    if bits != ty.bits() {
        value = legalizer.bitcast(Type::integer(bits), value);
        value = legalizer.resize(value, Type::integer(ty.bits()), Extension::Zero);
    }
    legalizer.bitcast(ty, value)
}
