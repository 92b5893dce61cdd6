//! Gives the operands of inline assembly their places, and brings their values to the types of
//! registers.

use rcc_ir::{
    Access, AssemblyOperand, AssemblyPlace as Place, Extension, Flags, InlineAssembly, Node,
    Opcode, SymbolId, Type, Value,
};

use super::{Legalizer, Values};
use crate::assembly::{self, Argument, Binding, Bound, Home};
use crate::machine::RegisterSet;

/// How many nodes back a value is still recognised as the stack pointer.
const STACK_POINTER_REACH: usize = 64;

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

/// One operand of the legal statement: all of a bound operand, or the upper half of a pair.
#[derive(Clone, Copy)]
struct Part {
    operand: AssemblyOperand,
    /// That of the bound operand.
    position: usize,
}

/// The output to which the operand at `position` is tied, or else that operand.
fn owner(bound: &[Bound], position: usize) -> usize {
    if let Place::Tied(partner) = bound[position].operand.place {
        partner.into()
    } else {
        position
    }
}

/// The legal type in which the operand at `position` travels. An output and the input tied to it
/// share one.
fn carrier(bound: &[Bound], position: usize) -> Type {
    let position = owner(bound, position);
    let is_vector = match bound[position].operand.place {
        Place::Register { is_vector, .. } => is_vector,
        Place::FloatStack(_) => return Type::F80,
        _ => return Type::I32,
    };
    let tied = bound
        .iter()
        .filter(|other| other.operand.place == Place::Tied(position as u8));
    match (
        tied.fold(bound[position].ty.bits(), |bits, other| {
            bits.max(other.ty.bits())
        }),
        is_vector,
    ) {
        (..=32, false) => Type::I32,
        (_, false) => Type::I64,
        (..=32, true) => Type::F32,
        (..=64, true) => Type::F64,
        (..=128, true) => Type::V2I64,
        (_, true) => Type::V4I64,
    }
}

/// The upper halves of pairs follow the template's operands, and the number of the exit stays last.
fn parts(bound: &[Bound], has_labels: bool) -> Vec<Part> {
    let upper_half = |position: usize| {
        let choices = RegisterSet::of(&[bound[owner(bound, position)].upper?]).bits();
        let place = Place::Register {
            is_vector: false,
            choices,
        };
        Some(Part {
            operand: AssemblyOperand {
                place,
                is_hidden: true,
                ..bound[position].operand
            },
            position,
        })
    };
    let whole = |position: usize| Part {
        operand: bound[position].operand,
        position,
    };
    let count = bound.len() - usize::from(has_labels);
    let upper_halves = (0..count).filter_map(upper_half);
    (0..count)
        .map(whole)
        .chain(upper_halves)
        .chain((count..bound.len()).map(whole))
        .collect()
}

/// The type of the float whose bits a value on the x87 stack has.
fn float_type(ty: Type) -> Type {
    match ty {
        Type::I32 => Type::F32,
        Type::I64 => Type::F64,
        _ => ty,
    }
}

impl Legalizer<'_> {
    /// Returns the statement's results.
    pub(super) fn copy_assembly(&mut self, value: Value) -> Values {
        let input = self.input;
        let source = &input.assembly[input.nodes[value].data() as usize];
        let values = self.all_mapped(input.operands(value));
        let arguments =
            self.describe_arguments(input.operands(value), &values, &source.element_bytes);
        let Binding {
            operands: bound,
            needs,
        } = match assembly::bind(source, &arguments, &self.context) {
            Ok(binding) => binding,
            Err(message) => {
                self.fail(Type::VOID, format!("in inline assembly, {message}"));
                return source
                    .results
                    .iter()
                    .map(|&ty| self.undefined(ty))
                    .collect();
            }
        };
        let temporaries = (0..bound.len())
            .map(|position| self.temporary_for(&bound, position))
            .collect();
        let mut statement = Statement {
            bound: &bound,
            values: &values,
            arguments: &arguments,
            temporaries,
            addresses: Vec::new(),
        };
        let parts = parts(&bound, source.label_count > 0);
        let mut inputs = Values::new();
        parts
            .iter()
            .for_each(|&part| self.pass_input(&mut statement, part, &mut inputs));

        // A statement that has the stack pointer as an output is Linux's way to say that it makes a
        // call.
        let moves_stack = bound
            .iter()
            .any(|it| it.operand.is_output && matches!(it.operand.place, Place::Reserved(_)));
        let legal = InlineAssembly {
            operands: parts.iter().map(|part| part.operand).collect(),
            // Unoptimised code keeps every statement, as it does with gcc and clang.
            has_side_effects: source.has_side_effects || moves_stack || !self.optimize,
            uses_stack: source.uses_stack || moves_stack,
            needs,
            ..source.clone()
        };
        let flags = if legal.has_side_effects || needs.writes_memory {
            Flags::VOLATILE
        } else {
            Flags::empty()
        };
        let node = Node::spanning(Opcode::InlineAssembly, Type::VOID, self.list_of(&inputs));
        let node = self.append(
            node.with_data(self.output.assembly.len() as u32)
                .with_flags(flags),
        );
        self.output.assembly.push(legal);
        self.take_outputs(&statement, &parts, node)
    }

    fn describe_arguments(
        &mut self,
        sources: &[Value],
        values: &[Value],
        element_bytes: &[u8],
    ) -> Vec<Argument> {
        let mut arguments: Vec<Argument> = Vec::with_capacity(sources.len());
        for ((&source, &value), &element_bytes) in sources.iter().zip(values).zip(element_bytes) {
            let mut argument = self.describe(source, value, element_bytes);
            let twin = arguments
                .iter()
                .find(|other| self.is_same_base(other.base, argument.base));
            argument.base = twin.map_or(argument.base, |twin| twin.base);
            arguments.push(argument);
        }
        arguments
    }

    /// Each use of a floating address may have a copy of its own, and so may the rounding of an
    /// over-aligned slot.
    fn is_same_base(&self, first: Value, second: Value) -> bool {
        let [first, second] = [first, second].map(|value| self.node(value));
        let are_equal = |first: Node, second: Node| first.opcode.is_floating() && first == second;
        let have_equal_operand = |index: usize| {
            are_equal(
                self.node(first.words[index]),
                self.node(second.words[index]),
            )
        };
        are_equal(first, second)
            || [first.opcode, second.opcode] == [Opcode::And; 2] && (0..2).all(have_equal_operand)
    }

    /// The input still has the offsets of symbols that the output may add by arithmetic.
    fn describe(&mut self, source: Value, copy: Value, element_bytes: u8) -> Argument {
        let node = self.input.nodes[source];
        let symbol = (node.opcode == Opcode::SymbolAddress)
            .then(|| (SymbolId(node.data()), node.immediate()));
        let template =
            (node.opcode == Opcode::ThreadLocalAddress).then(|| self.input.nodes[node.words[0]]);
        let thread_local = template
            .filter(|it| it.opcode == Opcode::SymbolAddress)
            .map(|it| SymbolId(it.data()));
        let number = self.constant_of(copy).filter(|_| !node.ty.is_vector());
        let (base, offset) = if node.ty == Type::POINTER {
            self.base_and_offset(copy)
        } else {
            (copy, 0)
        };
        let is_in_frame = matches!(
            self.node(base).opcode,
            Opcode::SlotAddress | Opcode::IncomingAddress
        ) && self.takes_offset(self.node(base), offset);
        Argument {
            ty: node.ty,
            number,
            symbol,
            thread_local,
            element_bytes,
            base,
            offset,
            is_in_frame,
        }
    }

    /// Unoptimised code adds offsets one after another, and a floating address may hold one of its
    /// own.
    fn base_and_offset(&mut self, mut address: Value) -> (Value, i64) {
        const MAX_ADDITIONS: usize = 8;
        let mut offset = 0_i64;
        for _ in 0..MAX_ADDITIONS {
            let node = self.node(address);
            let adds = node.opcode == Opcode::Add
                || node.opcode == Opcode::Or && node.flags.contains(Flags::DISJOINT);
            let Some(addend) = adds.then(|| self.constant_of(node.words[1])).flatten() else {
                break;
            };
            address = node.words[0];
            offset = offset.wrapping_add(addend);
        }
        match self.node(address) {
            node if node.opcode == Opcode::SymbolAddress && node.immediate() != 0 => (
                self.append(node.with_immediate(0)),
                offset.wrapping_add(node.immediate()),
            ),
            _ => (address, offset),
        }
    }

    /// The slot of the operand at `position`, which also has room for the input that is tied to it.
    fn temporary_for(&mut self, bound: &[Bound], position: usize) -> Option<Value> {
        let sharers = bound
            .iter()
            .filter(|other| other.home == Some(Home::Temporary(position)));
        let bytes = sharers.map(|other| other.ty.bytes()).max()?;
        Some(self.stack_memory(bytes.next_power_of_two()))
    }

    /// Prepares what one operand needs beforehand, and appends what it needs in registers to
    /// `inputs`.
    fn pass_input(
        &mut self,
        statement: &mut Statement,
        Part { operand, position }: Part,
        inputs: &mut Values,
    ) {
        let Bound {
            constraint, home, ..
        } = statement.bound[position];
        if let Some(home) = home {
            return self.pass_memory(statement, position, home, inputs);
        }
        let Some(index) = constraint.argument().filter(|_| !operand.is_output) else {
            return;
        };
        let value = statement.values[index];
        match operand.place {
            Place::Register { .. } | Place::Tied(_) if operand.is_hidden => {
                let whole = self.transfer_bits(value, Type::integer(128));
                let upper = self.with_constant(Opcode::LShr, whole, 64);
                inputs.push(self.transfer_bits(upper, Type::I64));
            }
            Place::Register { .. } | Place::Tied(_) => {
                inputs.push(self.transfer_bits(value, carrier(statement.bound, position)));
            }
            Place::FloatStack(_) => {
                let float = self.bitcast(float_type(self.ty(value)), value);
                inputs.push(if self.ty(float) == Type::F80 {
                    float
                } else {
                    self.unary(Opcode::FpExt, Type::F80, float)
                });
            }
            Place::Reserved(register) if u32::from(register) == self.convention.stack_pointer.0 => {
                self.set_stack_pointer(value);
            }
            _ => {}
        }
    }

    fn pass_memory(
        &mut self,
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
            self.store(statement.values[index], address, Access::default());
        }
        match operand.place {
            Place::Address => inputs.extend([base, self.constant(Type::I64, offset)]),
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

    /// Does nothing if `value` is undefined, or is what the stack pointer holds anyway.
    pub(super) fn set_stack_pointer(&mut self, value: Value) -> Value {
        let since = &self.output.nodes.raw[value.0 as usize..];
        let moves_stack =
            |node: &Node| matches!(node.opcode, Opcode::StackRestore | Opcode::DynamicAlloca);
        let is_current = since[0].opcode == Opcode::StackSave
            && value.0 >= self.block_start
            && since.len() <= STACK_POINTER_REACH
            && !since.iter().any(moves_stack);
        if is_current || self.is_undefined(value) {
            value
        } else {
            self.unary(Opcode::StackRestore, Type::VOID, value)
        }
    }

    /// Stores the indirect outputs, and returns the others.
    fn take_outputs(&mut self, statement: &Statement, parts: &[Part], node: Value) -> Values {
        let bound = statement.bound;
        // By position: the register of the value, and that of its upper half.
        let mut registers = vec![[None; 2]; bound.len()];
        let outputs = parts
            .iter()
            .filter(|it| it.operand.is_output && !matches!(it.operand.place, Place::Reserved(_)));
        for (number, part) in (0..).zip(outputs) {
            let result =
                Node::new(Opcode::Result, carrier(bound, part.position), [node]).with_data(number);
            registers[part.position][usize::from(part.operand.is_hidden)] =
                Some(self.append(result));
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
                (Place::Reserved(_), ..) => {
                    self.emit(Node::new(Opcode::StackSave, Type::POINTER, []))
                }
                (Place::FloatStack(_), [Some(float), _], _) => self.narrow_float(float, output.ty),
                (_, [Some(lower), Some(upper)], _) => self.join_pair(lower, upper, output.ty),
                (_, [Some(register), None], _) => self.transfer_bits(register, output.ty),
                (_, _, Some(slot)) => self.load(output.ty, slot, Access::default()),
                _ => continue,
            };
            match output.constraint.argument() {
                Some(address) => {
                    _ = self.store(value, statement.values[address], Access::default())
                }
                None => results.push(value),
            }
        }
        results
    }

    fn narrow_float(&mut self, extended: Value, ty: Type) -> Value {
        let float = if ty == Type::F80 {
            extended
        } else {
            self.unary(Opcode::FpTrunc, float_type(ty), extended)
        };
        self.bitcast(ty, float)
    }

    fn join_pair(&mut self, lower: Value, upper: Value, ty: Type) -> Value {
        let [lower, upper] =
            [lower, upper].map(|half| self.transfer_bits(half, Type::integer(128)));
        let upper = self.with_constant(Opcode::Shl, upper, 64);
        let whole = self.binary(Opcode::Or, upper, lower);
        self.bitcast(ty, whole)
    }

    /// Keeps the low bits, and adds zeros if `ty` has more.
    fn transfer_bits(&mut self, mut value: Value, ty: Type) -> Value {
        let bits = self.ty(value).bits();
        if bits != ty.bits() {
            value = self.bitcast(Type::integer(bits), value);
            value = self.resize(value, Type::integer(ty.bits()), Extension::Zero);
        }
        self.bitcast(ty, value)
    }
}
