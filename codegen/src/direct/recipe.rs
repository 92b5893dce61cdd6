//! Spells out a node, and the operands that it absorbs, as the tokens of a recipe.
//!
//! The tokens are in prefix order. A recipe leaves out all that its code does not depend on, so that
//! it recurs often: which values are its inputs, which slots it touches, and whom it calls.
//!
//! ```text
//! store (add (load %x), 1), %x   =>   Store, Input, Slot    and    Add, Load, Slot, Constant 1
//! ```

use std::hash::{Hash, Hasher};

use rcc_ir::{
    AbiValue, BlockId, Case, Location, Node, Opcode, Shape, Span, SymbolKind, Type, Value,
};

use super::{Walk, scope, survey};
use crate::SymbolAccess;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// A constant, an address, or an operation whose operands follow. A slot's number is left out.
    Node(Node),
    /// A value in a register.
    Input(Type),
    /// The address of any symbol that is reached in this way.
    Symbol {
        access: SymbolAccess,
        binds_eagerly: bool,
    },
    /// The name of the routine that the token before it refers to.
    Name(&'static str),
    /// Its callee follows, then its arguments, and then its results.
    Call {
        is_variadic: bool,
        is_untracked: bool,
        is_unmergeable: bool,
    },
    /// The start of the function. Its parameters follow, and then its results.
    Entry,
    /// The values that it returns follow, as arguments.
    Return,
    /// An input that is passed in this way.
    Argument(AbiValue),
    Result(AbiValue),
    /// Its selector follows, and then its cases.
    Switch {
        edge_count: u32,
        is_exhaustive: bool,
    },
    Case(Case),
}

impl Hash for Token {
    /// One word tells nearly all tokens apart.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match self {
            Self::Node(node) => node.fingerprint(),
            Self::Input(ty) => ty.code().into(),
            Self::Argument(value) => u64::from(value.ty.code()) << 1,
            Self::Result(value) => u64::from(value.ty.code()) << 2,
            Self::Case(case) => case.value as u64 ^ u64::from(case.edge) << 32,
            _ => 0,
        });
    }
}

/// What a token stands for in the function at hand.
#[derive(Clone, Copy)]
pub struct Binding {
    pub value: Value,
    pub location: Location,
}

impl Walk<'_> {
    #[inline]
    fn write(&mut self, token: Token, value: Value) {
        let location = self.location;
        self.buffers.tokens.push(token);
        self.buffers.bindings.push(Binding { value, location });
    }

    /// Writes the recipe of a node that is no terminator.
    #[inline]
    pub(super) fn write_recipe(&mut self, value: Value) -> Option<()> {
        let node = &self.function.nodes[value];
        match node.opcode {
            Opcode::Call => self.write_call(value, node),
            opcode if opcode.is_floating() => self.write_floating(value, node),
            opcode if scope::includes_operation(opcode) => Some(self.write_operation(value, node)),
            _ => None,
        }
    }

    fn write_floating(&mut self, value: Value, node: &Node) -> Option<()> {
        match node.opcode {
            Opcode::Constant => self.write(Token::Node(*node), value),
            Opcode::Undefined if node.ty.element_bits() <= u64::BITS => {
                self.write(Token::Node(Node::constant(node.ty, 0)), value)
            }
            Opcode::SlotAddress => self.write(Token::Node(node.with_data(0)), value),
            Opcode::SymbolAddress => self.write(self.symbol_token(node), value),
            Opcode::RuntimeAddress => self.write_named(value, *node),
            _ => return None,
        }
        Some(())
    }

    fn symbol_token(&self, address: &Node) -> Token {
        let module = self.context.module;
        let symbol = &module.symbols[address.symbol()];
        let is_number = matches!(symbol.kind, SymbolKind::Absolute { .. });
        if address.immediate() != 0 || is_number {
            return Token::Node(*address);
        }
        Token::Symbol {
            access: self.context.access(address.symbol()),
            binds_eagerly: module.attributes[symbol.attributes].binds_eagerly,
        }
    }

    fn write_named(&mut self, value: Value, node: Node) {
        self.write(Token::Node(node.with_data(0)), value);
        self.write(Token::Name(self.function.name_in(&node)), value);
    }

    /// Writes the token of an operation, without its operands.
    #[inline]
    fn write_operator(&mut self, value: Value, mut node: Node) {
        node.fixed_operands_mut().fill(Value(0));
        let location = self.function.locations[value];
        self.buffers.tokens.push(Token::Node(node));
        self.buffers.bindings.push(Binding { value, location });
    }

    fn write_operation(&mut self, value: Value, node: &Node) {
        use Opcode::*;
        if node.opcode.shape() == Shape::List {
            return self.write_list(value, node);
        }
        self.write_operator(value, *node);
        match node.opcode {
            Load => self.write_address(node.pointer()),
            Store => {
                self.write_operand(node.stored_value());
                self.write_address(node.pointer());
            }
            Select => {
                let [condition, if_true, if_false] = node.operands();
                self.write_condition(condition);
                self.write_simple(if_true);
                self.write_simple(if_false);
            }
            MemCopy => {
                let [destination, source, length] = node.operands();
                self.write_base(destination);
                self.write_base(source);
                self.write_simple(length);
            }
            Add if self.function.nodes[node.operand(0)].opcode == SlotAddress => {
                self.write_base(node.operand(0));
                self.write_simple(node.operand(1));
            }
            ZExt | SExt if self.is_deferred(node.operand(0), Load) => self.absorb(node.operand(0)),
            _ => node
                .fixed_operands()
                .iter()
                .for_each(|&it| self.write_operand(it)),
        }
    }

    #[cold]
    fn write_list(&mut self, value: Value, node: &Node) {
        let operands = self.function.operands_of(node);
        let counted = node.with_span(Span::new(0, operands.len()));
        match node.opcode {
            Opcode::Math => self.write_named(value, counted),
            _ => self.write_operator(value, counted),
        }
        operands
            .iter()
            .for_each(|&operand| self.write_input(operand));
    }

    #[inline]
    fn is_deferred(&self, value: Value, opcode: Opcode) -> bool {
        self.function.nodes[value].opcode == opcode && self.buffers.values[value].is_deferred
    }

    fn absorb(&mut self, value: Value) {
        self.write_operation(value, &self.function.nodes[value]);
    }

    #[inline]
    fn write_input(&mut self, value: Value) {
        self.write(Token::Input(self.function.ty(value)), value);
    }

    /// Writes a constant, or else an input.
    #[inline]
    fn write_simple(&mut self, value: Value) {
        let node = &self.function.nodes[value];
        match node.opcode {
            Opcode::Constant => self.write(Token::Node(*node), value),
            _ => self.write_input(value),
        }
    }

    /// Also absorbs the load of a whole variable. Other loads would make too many recipes.
    #[inline]
    fn write_operand(&mut self, value: Value) {
        let nodes = &self.function.nodes;
        let is_variable =
            |address: &Node| address.opcode == Opcode::SlotAddress && address.immediate() == 0;
        if self.is_deferred(value, Opcode::Load) && is_variable(&nodes[nodes[value].pointer()]) {
            self.absorb(value);
        } else {
            self.write_simple(value);
        }
    }

    /// Writes the address of a slot, or else an input. A sample gives each such token a slot of its
    /// own, so the operation must not care whether two are the same.
    #[inline]
    fn write_base(&mut self, address: Value) {
        let node = &self.function.nodes[address];
        match node.opcode {
            Opcode::SlotAddress => self.write(Token::Node(node.with_data(0)), address),
            _ => self.write_input(address),
        }
    }

    /// Absorbs what an addressing mode might.
    #[inline]
    fn write_address(&mut self, address: Value) {
        let node = &self.function.nodes[address];
        if node.opcode == Opcode::SymbolAddress {
            self.write(Token::Node(*node), address);
        } else if self.is_deferred(address, Opcode::Add) {
            self.write_operator(address, *node);
            self.write_base(node.operand(0));
            self.write_index(node.operand(1));
        } else {
            self.write_base(address);
        }
    }

    fn write_index(&mut self, index: Value) {
        let node = &self.function.nodes[index];
        let is_scaled =
            self.is_deferred(index, Opcode::Shl) || self.is_deferred(index, Opcode::Mul);
        if is_scaled {
            self.write_operator(index, *node);
            node.fixed_operands()
                .iter()
                .for_each(|&it| self.write_simple(it));
        } else {
            self.write_simple(index);
        }
    }

    /// Absorbs what might leave its outcome in the flags.
    fn write_condition(&mut self, boolean: Value) {
        use Opcode::*;
        let opcode = self.function.nodes[boolean].opcode;
        let is_test = opcode == Trunc || (ICmp..=SSubOverflows).contains(&opcode);
        if is_test && self.buffers.values[boolean].is_deferred {
            self.absorb(boolean);
        } else {
            self.write_simple(boolean);
        }
    }

    fn write_call(&mut self, call: Value, node: &Node) -> Option<()> {
        let function = self.function;
        let site =
            Some(&function.calls[node.call_site()]).filter(|site| scope::includes_call(site))?;
        let token = Token::Call {
            is_variadic: site.signature.is_variadic,
            is_untracked: site.is_untracked,
            is_unmergeable: site.is_unmergeable,
        };
        self.write(token, call);
        let (&callee, arguments) = function.operands_of(node).split_first()?;
        match &function.nodes[callee] {
            address if address.opcode.is_floating() => self.write_floating(callee, address)?,
            _ => self.write_input(callee),
        }
        self.write_arguments(site.signature.parameters, arguments);
        self.write_declared(Token::Result, site.signature.results);
        Some(())
    }

    fn write_arguments(&mut self, declared: Span, values: &[Value]) {
        for (&declared, &value) in self.function.abi_values[declared.range()]
            .iter()
            .zip(values)
        {
            self.write(Token::Argument(declared), value);
        }
    }

    /// Writes the parts of a signature that stand for no operand.
    fn write_declared(&mut self, token: impl Fn(AbiValue) -> Token, declared: Span) {
        for &declared in &self.function.abi_values[declared.range()] {
            self.write(token(declared), Value(0));
        }
    }

    pub(super) fn write_entry(&mut self) {
        let signature = &self.function.signature;
        self.write(Token::Entry, Value(0));
        self.write_declared(Token::Argument, signature.parameters);
        self.write_declared(Token::Result, signature.results);
    }

    /// Writes the recipe of a terminator other than a jump.
    pub(super) fn write_terminator(&mut self, value: Value, node: &Node) -> Option<()> {
        match node.opcode {
            Opcode::Branch => {
                self.write_operator(value, *node);
                self.write_condition(node.operand(0));
            }
            Opcode::IndirectJump | Opcode::Unreachable => self.write_operation(value, node),
            Opcode::Return => self.write_return(value),
            Opcode::Switch => self.write_switch(value, node),
            _ => return None,
        }
        Some(())
    }

    fn write_return(&mut self, value: Value) {
        let function = self.function;
        let results = function.signature.results;
        self.write(Token::Return, value);
        self.write_arguments(results, function.operands(value));
        if results.is_empty()
            && self.context.target.convention().returns_result_address
            && let Some(address) = survey::result_address(function)
        {
            self.write(Token::Argument(AbiValue::plain(Type::POINTER)), address);
        }
    }

    fn write_switch(&mut self, value: Value, node: &Node) {
        let function = self.function;
        let edges = function.successors(self.block);
        let default: BlockId = edges[0].target;
        let token = Token::Switch {
            edge_count: edges.len() as u32,
            is_exhaustive: function.is_only_unreachable(default),
        };
        self.write(token, value);
        self.write_simple(node.operand(0));
        for &case in &function.cases[node.cases().range()] {
            self.write(Token::Case(case), value);
        }
    }
}
