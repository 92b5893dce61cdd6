//! Makes a function of a recipe, and takes it through the general passes as far as selection.
//!
//! The inputs are the phis of the block that does the work, so that nothing is known of them. The
//! outputs are the arguments of its edge to an *exit*, a block that only traps. A recipe that ends
//! its block has an exit for each edge. The location of a node is the position of its token.
//!
//! ```text
//! Add, Input, Constant 1   =>   bb0: jump bb1(undefined);  bb1(x): jump bb2(x + 1);  bb2(y): trap
//! ```

use std::ops::Range;

use rcc_ir::{
    AbiValue, Attributes, BlockId, Builder, CallSite, Cursor, Edge, Index, Location, Node, Opcode,
    Shape, Signature, Slot, Span, SymbolId, Type, Value, Values,
};

use super::token::{Binding, LARGEST_ACCESS, Operator, Token};
use crate::Context;
use crate::legalize::moves_stack;
use crate::lower::Legalization;
use crate::machine::MachineFunction;
use crate::select::{Patterns, Selection};

/// Nothing looks at the size of a slot before the frame is laid out, and nothing may count on its
/// alignment.
const ANY_SLOT: Slot = Slot::new(1 << 30, 1);

#[derive(Default)]
pub struct Sampler {
    cursor: Cursor,
    legalization: Legalization,
    selection: Selection,
    sample: Sample,
}

/// A compiled sample, and how it is tied to its recipe.
#[derive(Default)]
pub struct Sample {
    pub machine: MachineFunction,
    /// The first block of the recipe's own code.
    pub start: BlockId,
    pub exits: Range<u32>,
    /// Whether the recipe occurs only in functions that move the stack pointer.
    pub may_move_stack: bool,
    /// How many values it passes to its exit. It is `None` if the recipe ends a block.
    pub output_count: Option<usize>,
    /// The position of the token for each input, and for each slot.
    pub inputs: Vec<u32>,
    pub slots: Vec<u32>,
    /// The symbol that stands in for a [`Token::Symbol`], with the position of that.
    pub symbol: Option<(SymbolId, u32)>,
    pub stand_ins: Vec<StandIn>,
}

/// A number that stands in for that of a token.
pub struct StandIn {
    pub number: i64,
    pub token: u32,
    /// What lowerings may make of it, apart from the sign: they turn `<=` into `<`, and split accesses.
    pub traces: Range<i64>,
}

impl Sampler {
    /// The sample takes the `symbol` of any function.
    pub fn compile(
        &mut self,
        (tokens, bindings): (&[Token], &[Binding]),
        symbol: SymbolId,
        patterns: &'static Patterns,
        context: &Context,
    ) -> Option<&mut Sample> {
        self.cursor.start_empty(symbol);
        let mut maker = Maker {
            cursor: &mut self.cursor,
            sample: &mut self.sample,
            tokens,
            bindings,

            position: 0,
            inputs: Values::new().into_iter(),
        };
        maker.make_function();
        self.sample.may_move_stack = self.cursor.function.nodes.raw.iter().any(moves_stack);
        let attributes = &Attributes::default();
        let context = &Context {
            attributes,
            ..*context
        };
        let (function, machine) = (&mut self.cursor.function, &mut self.sample.machine);
        self.legalization.run(function, context).ok()?;
        self.selection
            .run(function, machine, patterns, context)
            .ok()?;
        context.target.upgrade(machine);
        Some(&mut self.sample)
    }
}

struct Maker<'a> {
    cursor: &'a mut Cursor,
    sample: &'a mut Sample,
    tokens: &'a [Token],
    bindings: &'a [Binding],

    /// That of the next token.
    position: usize,
    /// The phis of the inputs that are yet to come.
    inputs: <Values as IntoIterator>::IntoIter,
}

impl Maker<'_> {
    fn make_function(&mut self) {
        self.sample.start = BlockId::ENTRY;
        self.sample.inputs.clear();
        self.sample.slots.clear();
        self.sample.stand_ins.clear();
        self.sample.symbol = None;
        self.sample.output_count = None;
        if self.tokens[0] == Token::Entry {
            return self.make_entry();
        }
        if let Token::Call {
            has_dynamic_stack: true,
            ..
        } = self.tokens[0]
        {
            // This shows the call what kind of function it is in, and lies before the recipe's code.
            let anywhere = self.cursor.undefined(Type::POINTER);
            (self.cursor).push(Node::new(Opcode::StackRestore, Type::VOID, [anywhere]));
        }
        self.receive_inputs();
        match self.tokens[0] {
            Token::Call { .. } => self.make_call(),
            Token::Return => self.make_return(),
            Token::Switch {
                edge_count,
                is_exhaustive,
            } => self.make_switch(edge_count, is_exhaustive),
            Token::Operator(operator) if operator.opcode.is_terminator() => {
                self.position += 1;
                let node = self.make_operation(operator);
                let edge_count = if node.opcode == Opcode::Branch { 2 } else { 0 };
                self.leave(node, edge_count, false);
            }
            _ => {
                let value = self.make_value();
                let has_value = self.cursor.ty(value) != Type::VOID;
                self.pass_outputs(has_value.then_some(value).as_slice());
            }
        }
    }

    fn receive_inputs(&mut self) {
        let mut types = Vec::new();
        for (position, token) in (0..).zip(self.tokens) {
            if let Token::Input(ty) | Token::Argument(AbiValue { ty, .. }) = *token {
                self.sample.inputs.push(position);
                types.push(ty);
            }
        }
        let arguments: Values = types.iter().map(|&ty| self.cursor.undefined(ty)).collect();
        let (start, phis) = self.pass_to_new_block(&arguments);
        self.sample.start = start;
        self.inputs = phis.into_iter();
    }

    fn pass_to_new_block(&mut self, values: &[Value]) -> (BlockId, Values) {
        let block = self.cursor.new_block();
        let arguments = self.cursor.list_of(values);
        self.cursor.jump(Edge::to(block).with_arguments(arguments));
        self.cursor.enter(block);
        let types: Vec<_> = values.iter().map(|&value| self.cursor.ty(value)).collect();
        (block, self.cursor.append_phis(&types))
    }

    fn pass_outputs(&mut self, outputs: &[Value]) {
        self.cursor.location = Location(0);
        let (exit, _) = self.pass_to_new_block(outputs);
        self.finish_exit(true);
        self.sample.exits = exit.0..exit.0 + 1;
        self.sample.output_count = Some(outputs.len());
    }

    /// Ends the block with `terminator`. If `is_exhaustive`, its first edge is never taken.
    fn leave(&mut self, terminator: Node, edge_count: u32, is_exhaustive: bool) {
        let first = self.cursor.function.blocks.len() as u32;
        self.sample.exits = first..first + edge_count;
        let edges: Vec<_> = (0..edge_count)
            .map(|_| Edge::to(self.cursor.new_block()))
            .collect();
        self.cursor.location = Location(0);
        self.cursor.end_block(terminator, &edges);
        for (position, edge) in edges.iter().enumerate() {
            self.cursor.enter(edge.target);
            self.finish_exit(position > 0 || !is_exhaustive);
        }
    }

    fn finish_exit(&mut self, may_be_reached: bool) {
        if may_be_reached {
            self.cursor.push(Node::new(Opcode::Trap, Type::VOID, []));
        }
        self.cursor
            .end_block(Node::new(Opcode::Unreachable, Type::VOID, []), &[]);
    }

    fn next_token(&mut self) -> Token {
        self.position += 1;
        self.tokens[self.position - 1]
    }

    /// Makes the nodes of the next token and its operands.
    fn make_value(&mut self) -> Value {
        let position = self.position;
        let node = match self.next_token() {
            Token::Input(_) | Token::Argument(_) => {
                return self.inputs.next().expect("each input has a phi");
            }
            Token::Operator(operator) => self.make_operation(operator),
            Token::Constant(ty, bits) => Node::constant(ty, bits),
            Token::Number(ty, number) => {
                self.add_stand_in(position, number, -1..2);
                Node::constant(ty, number)
            }
            Token::Offset(offset) => {
                self.add_stand_in(position, offset, 0..LARGEST_ACCESS.into());
                let operands = [
                    self.make_value(),
                    self.cursor.push(Node::constant(Type::POINTER, offset)),
                ];
                Node::new(Opcode::Add, Type::POINTER, operands)
            }
            Token::Slot => {
                self.sample.slots.push(position as u32);
                Node::address(
                    Opcode::SlotAddress,
                    self.cursor.function.slots.push(ANY_SLOT).0,
                    0,
                )
            }
            Token::Symbol { .. } => {
                let symbol = self.bindings[position].meaning;
                self.sample.symbol = Some((SymbolId(symbol), position as u32));
                Node::address(Opcode::SymbolAddress, symbol, 0)
            }
            Token::Address(symbol, offset) => {
                Node::address(Opcode::SymbolAddress, symbol.0, offset)
            }
            _ => unreachable!("the other tokens are no operands"),
        };
        self.cursor.location = Location::new(position);
        self.cursor.push(node)
    }

    fn add_stand_in(&mut self, position: usize, number: i64, changes: Range<i64>) {
        self.sample.stand_ins.push(StandIn {
            number,
            token: position as u32,
            traces: number + changes.start..number + changes.end,
        });
    }

    fn make_operation(&mut self, operator: Operator) -> Node {
        let Operator {
            opcode,
            flags,
            detail,
            ty,
            data,
        } = operator;
        let mut node = Node::new(opcode, ty, [])
            .with_flags(flags)
            .with_detail(detail);
        node = match opcode.shape() {
            Shape::List => node.with_span(Span {
                start: 0,
                end: data,
            }),
            _ => node.with_data(data),
        };
        if let Some(&Token::Name(name)) = self.tokens.get(self.position) {
            self.position += 1;
            node = node.with_data(self.cursor.function.runtime_name(name));
        }
        self.with_operands(node)
    }

    fn with_operands(&mut self, node: Node) -> Node {
        let count = match node.opcode.shape() {
            Shape::Floating => return node,
            Shape::Fixed(count) => count.into(),
            Shape::List => node.span().len(),
        };
        let operands: Values = (0..count).map(|_| self.make_value()).collect();
        self.cursor.with_operands(node, &operands)
    }

    /// The signature that the `Argument` and `Result` tokens spell.
    fn make_signature(&mut self) -> Signature {
        let pool = &mut self.cursor.function.abi_values;
        let parameters = self.tokens.iter().filter_map(|token| match *token {
            Token::Argument(declared) => Some(declared),
            _ => None,
        });
        let results = self.tokens.iter().filter_map(|token| match *token {
            Token::Result(declared) => Some(declared),
            _ => None,
        });
        Signature {
            parameters: Span::append(pool, parameters),
            results: Span::append(pool, results),
            ..Signature::default()
        }
    }

    /// Makes a node for each part of a signature, from its type and position.
    fn make_each(&mut self, declared: Span, node: impl Fn(Type, u32) -> Node) -> Values {
        let make = |(position, index)| {
            let ty = self.cursor.function.abi_values[index as usize].ty;
            self.cursor.push(node(ty, position))
        };
        (0..).zip(declared.start..declared.end).map(make).collect()
    }

    fn make_entry(&mut self) {
        let signature = self.make_signature();
        self.cursor.function.signature = signature;
        let parameter = |ty, position| Node::new(Opcode::Parameter, ty, []).with_data(position);
        let parameters = self.make_each(signature.parameters, parameter);
        self.pass_outputs(&parameters);
    }

    fn make_call(&mut self) {
        let Token::Call {
            is_variadic,
            is_untracked,
            is_unmergeable,
            ..
        } = self.next_token()
        else {
            unreachable!("the recipe is that of a call")
        };
        let signature = Signature {
            is_variadic,
            ..self.make_signature()
        };
        let site = CallSite {
            signature,
            is_untracked,
            is_unmergeable,
            ..CallSite::default()
        };
        let site = self.cursor.function.calls.push(site);
        let operands = Span::new(0, 1 + signature.parameters.len());
        let node = self.with_operands(Node::spanning(Opcode::Call, Type::VOID, operands));
        self.cursor.location = Location(0);
        let call = self.cursor.push(node.with_data(site.0));
        let results = self.make_each(signature.results, |ty, position| {
            Node::result(ty, call, position)
        });
        self.pass_outputs(&results);
    }

    fn make_return(&mut self) {
        let results = self.make_signature().parameters;
        self.cursor.function.signature.results = results;
        self.position += 1;
        let node = self.with_operands(Node::spanning(Opcode::Return, Type::VOID, results));
        self.leave(node, 0, false);
    }

    fn make_switch(&mut self, edge_count: u32, is_exhaustive: bool) {
        self.position += 1;
        let selector = self.make_value();
        let cases = self.tokens.iter().filter_map(|token| match *token {
            Token::Case(case) => Some(case),
            _ => None,
        });
        let cases = Span::append(&mut self.cursor.function.cases, cases);
        self.leave(
            Node::switch(Opcode::Switch, selector, cases),
            edge_count,
            is_exhaustive,
        );
    }
}
