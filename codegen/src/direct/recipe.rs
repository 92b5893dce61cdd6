//! Spells out a node, and the operands that it absorbs, as the tokens of a recipe.
//!
//! The tokens are in prefix order. A recipe leaves out all that its code does not depend on, so that
//! it recurs often: which values are its inputs, which slots it touches, and whom it calls.
//!
//! ```text
//! store (add (load %x), 1), %x   =>   Store, Input, Slot    and    Add, Load, Slot, Number
//! ```

use rcc_ir::{AbiValue, Flags, Node, Opcode, Shape, Span, SymbolKind, Type, Value};

use super::token::{Binding, Operator, Token};
use super::{Walk, scope, survey};

/// No addressing mode shifts its index further.
const LARGEST_SCALE_LOG2: i64 = 3;

impl Walk<'_> {
    #[inline(always)]
    fn write(&mut self, token: Token, meaning: u32) {
        if self.keeps_tokens {
            std::hint::cold_path();
            self.buffers.tokens.push(token);
        }
        let (code, location) = (token.code(), self.location);
        self.buffers.bindings.push(Binding {
            code,
            meaning,
            location,
        });
    }

    /// Writes the token of an operation, without its operands.
    #[inline(always)]
    fn write_operator(&mut self, value: Value, operator: Operator) {
        let outer = std::mem::replace(&mut self.location, self.function.locations[value]);
        self.write(Token::Operator(operator), 0);
        self.location = outer;
    }

    #[inline(always)]
    pub(super) fn write_recipe(&mut self, value: Value) -> Option<()> {
        let node = &self.function.nodes[value];
        match node.opcode {
            Opcode::Load => self.write_load(value, node),
            Opcode::Store => self.write_store(value, node),
            Opcode::Call => self.write_call(node)?,
            opcode if opcode.is_floating() => self.write_floating(node)?,
            opcode if opcode.is_terminator() => self.write_terminator(value, node)?,
            Opcode::VendorEffect if self.function.results(value).next().is_some() => return None,
            opcode if scope::includes_operation(opcode) => self.write_operation(value, node),
            _ => return None,
        }
        Some(())
    }

    fn write_floating(&mut self, node: &Node) -> Option<()> {
        match node.opcode {
            Opcode::Constant => self.write_number(node),
            Opcode::Undefined if node.ty.element_bits() <= u64::BITS => {
                self.write(Token::Constant(node.ty, 0), 0)
            }
            Opcode::SlotAddress => self.write_place_in_slot(node, 1),
            Opcode::SymbolAddress => self.write_symbol(node, 1),
            Opcode::RuntimeAddress if node.immediate() == 0 => {
                self.write(Token::Operator(Operator::of(node)), 0);
                self.write(Token::Name(self.function.name_in(node)), 0);
            }
            _ => return None,
        }
        Some(())
    }

    /// Writes a constant by its class, if it has one.
    #[inline]
    fn write_number(&mut self, constant: &Node) {
        let number = constant.immediate();
        match Token::for_number(constant.ty, number) {
            Some(token) => self.write(token, number as u32),
            None => self.write(Token::Constant(constant.ty, number), 0),
        }
    }

    /// An alignment beyond the `bytes` that are accessed makes no difference.
    fn write_symbol(&mut self, address: &Node, bytes: u32) {
        let (module, id) = (self.context.module, address.symbol());
        let symbol = &module.symbols[id];
        if address.immediate() != 0 || matches!(symbol.kind, SymbolKind::Absolute { .. }) {
            return self.write(Token::Address(id, address.immediate()), 0);
        }
        let token = Token::Symbol {
            access: self.context.access(id),
            binds_eagerly: module.attributes[symbol.attributes].binds_eagerly,
            alignment: symbol.alignment.clamp(1, bytes.next_power_of_two()),
        };
        self.write(token, id.0);
    }

    #[inline(always)]
    fn write_load(&mut self, value: Value, node: &Node) {
        self.write_operator(value, Operator::of_access(node, node.ty));
        self.write_address(node, node.ty);
    }

    fn write_store(&mut self, value: Value, node: &Node) {
        let ty = self.function.ty(node.stored_value());
        self.write_operator(value, Operator::of_access(node, ty));
        self.write_operand(node.stored_value());
        self.write_address(node, ty);
    }

    fn write_operation(&mut self, value: Value, node: &Node) {
        use Opcode::*;
        if node.opcode.shape() == Shape::List {
            return self.write_list(value, node);
        }
        let mut operator = Operator::of(node);
        match node.opcode {
            // These flags only say when the result is poison.
            Add | Sub | Mul | Or | Shl | LShr | AShr | Trunc | ZExt => {
                operator.flags = Flags::empty()
            }
            IsFloatClass => operator.data = node.data(),
            _ => {}
        }
        self.write_operator(value, operator);
        match (node.opcode, node.fixed_operands()) {
            (Select, &[condition, if_true, if_false]) => {
                self.write_condition(condition);
                self.write_input(if_true);
                self.write_input(if_false);
            }
            (MemCopy, &[destination, source, length]) => {
                self.write_base(destination);
                self.write_base(source);
                self.write_simple(length);
            }
            (ZExt | SExt, &[source]) if self.is_deferred(source, Load) => {
                self.write_load(source, &self.function.nodes[source])
            }
            (Add | Sub | ICmp, &[left, right]) if !self.is_constant(left) => {
                self.write_operand(left);
                self.write_operand(right);
            }
            (opcode, &[left, right])
                if !self.is_constant(left)
                    && let Some(number) = self.function.constant(right)
                    && let Some(token) =
                        class_of_operand(opcode, self.function.ty(right), number) =>
            {
                self.write_input(left);
                self.write(token, number as u32);
            }
            (_, operands) => operands.iter().for_each(|&it| self.write_simple(it)),
        }
    }

    #[cold]
    fn write_list(&mut self, value: Value, node: &Node) {
        let operands = self.function.operands_of(node);
        let data = operands.len() as u32;
        self.write_operator(
            value,
            Operator {
                data,
                ..Operator::of(node)
            },
        );
        if node.opcode == Opcode::Math {
            self.write(Token::Name(self.function.name_in(node)), 0);
        }
        for &operand in operands {
            match node.opcode {
                // An intrinsic may need an immediate.
                Opcode::Vendor | Opcode::VendorEffect => self.write_simple(operand),
                _ => self.write_input(operand),
            }
        }
    }

    #[inline]
    fn is_constant(&self, value: Value) -> bool {
        self.function.nodes[value].opcode == Opcode::Constant
    }

    #[inline]
    fn is_deferred(&self, value: Value, opcode: Opcode) -> bool {
        self.function.nodes[value].opcode == opcode && self.buffers.values[value].is_deferred
    }

    #[inline(always)]
    fn write_input(&mut self, value: Value) {
        self.write(Token::Input(self.function.ty(value)), value.0);
    }

    /// Writes a certain constant, or else an input.
    fn write_simple(&mut self, value: Value) {
        match self.function.constant(value) {
            Some(bits) => self.write(Token::Constant(self.function.ty(value), bits), 0),
            None => self.write_input(value),
        }
    }

    /// Absorbs a constant by its class, or the load of a whole variable. To absorb other loads, or to do
    /// this for the rarer operations, would make too many recipes.
    #[inline(always)]
    fn write_operand(&mut self, value: Value) {
        let node = &self.function.nodes[value];
        match node.opcode {
            Opcode::Constant => self.write_number(node),
            Opcode::Load
                if self.buffers.values[value].is_deferred
                    && let address = &self.function.nodes[node.operand(0)]
                    && is_start_of_slot(address) =>
            {
                self.write_operator(value, Operator::of_access(node, node.ty));
                self.write(Token::Slot, address.slot().0);
            }
            _ => self.write(Token::Input(node.ty), value.0),
        }
    }

    /// Writes the start of a slot, or else an input. A sample gives each such token a slot of its own,
    /// so the operation must not care whether two are the same.
    #[inline]
    fn write_base(&mut self, address: Value) {
        match &self.function.nodes[address] {
            node if is_start_of_slot(node) => self.write(Token::Slot, node.slot().0),
            _ => self.write_input(address),
        }
    }

    /// Absorbs what an addressing mode for an access to `ty` might.
    #[inline(always)]
    fn write_address(&mut self, access: &Node, ty: Type) {
        let address = access.pointer();
        let node = &self.function.nodes[address];
        match node.opcode {
            _ if is_start_of_slot(node) => self.write(Token::Slot, node.slot().0),
            _ if access.is_atomic() => self.write_input(address),
            _ => self.write_mode(address, node, ty.bytes()),
        }
    }

    fn write_mode(&mut self, address: Value, node: &Node, bytes: u32) {
        match node.opcode {
            Opcode::SlotAddress => self.write_place_in_slot(node, bytes),
            Opcode::SymbolAddress => self.write_symbol(node, bytes),
            Opcode::Add if self.buffers.values[address].is_deferred => {
                let [base, index] = node.operands();
                match self.function.constant(index) {
                    Some(offset) => self.write_offset(offset, bytes, |walk| walk.write_base(base)),
                    None => {
                        self.write_operator(address, bare(Opcode::Add));
                        self.write_base(base);
                        self.write_index(index);
                    }
                }
            }
            _ => self.write_offset(0, bytes, |walk| walk.write_input(address)),
        }
    }

    fn write_place_in_slot(&mut self, address: &Node, bytes: u32) {
        let write_slot = |walk: &mut Self| walk.write(Token::Slot, address.slot().0);
        self.write_offset(address.immediate(), bytes, write_slot);
    }

    #[inline(always)]
    fn write_offset(&mut self, offset: i64, bytes: u32, write_base: impl FnOnce(&mut Self)) {
        if let Some(token) = Token::for_offset(bytes, offset) {
            self.write(token, offset as u32);
            write_base(self);
        } else {
            self.write(Token::Operator(bare(Opcode::Add)), 0);
            write_base(self);
            self.write(Token::Constant(Type::POINTER, offset), 0);
        }
    }

    fn write_index(&mut self, index: Value) {
        match self.function.split_constant(index, Opcode::Shl) {
            Some((scaled, amount @ 0..=LARGEST_SCALE_LOG2))
                if self.buffers.values[index].is_deferred =>
            {
                self.write_operator(index, bare(Opcode::Shl));
                self.write_input(scaled);
                self.write(Token::Constant(Type::POINTER, amount), 0);
            }
            _ => self.write_input(index),
        }
    }

    /// Absorbs what might leave its outcome in the flags.
    fn write_condition(&mut self, boolean: Value) {
        use Opcode::*;
        let node = &self.function.nodes[boolean];
        let is_test = node.opcode == Trunc || (ICmp..=SSubOverflows).contains(&node.opcode);
        if is_test && self.buffers.values[boolean].is_deferred {
            self.write_operation(boolean, node);
        } else {
            self.write_simple(boolean);
        }
    }

    fn write_call(&mut self, node: &Node) -> Option<()> {
        let function = self.function;
        let site =
            Some(&function.calls[node.call_site()]).filter(|site| scope::includes_call(site))?;
        let token = Token::Call {
            is_variadic: site.signature.is_variadic,
            is_untracked: site.is_untracked,
            is_unmergeable: site.is_unmergeable,
            has_dynamic_stack: self.machine.frame.is_dynamic,
        };
        self.write(token, 0);
        let (&callee, arguments) = function.operands_of(node).split_first()?;
        match &function.nodes[callee] {
            address
                if matches!(
                    address.opcode,
                    Opcode::SymbolAddress | Opcode::RuntimeAddress
                ) =>
            {
                self.write_floating(address)?
            }
            _ => self.write_input(callee),
        }
        self.write_arguments(site.signature.parameters, arguments);
        self.write_declared(Token::Result, site.signature.results);
        Some(())
    }

    fn write_arguments(&mut self, declared: Span, values: &[Value]) {
        for (&declared, value) in self.function.abi_values[declared.range()]
            .iter()
            .zip(values)
        {
            self.write(Token::Argument(declared), value.0);
        }
    }

    /// Writes the parts of a signature that stand for no operand.
    fn write_declared(&mut self, token: impl Fn(AbiValue) -> Token, declared: Span) {
        for &declared in &self.function.abi_values[declared.range()] {
            self.write(token(declared), 0);
        }
    }

    pub(super) fn write_entry(&mut self) -> Option<()> {
        let signature = &self.function.signature;
        self.write(Token::Entry, 0);
        self.write_declared(Token::Argument, signature.parameters);
        // Only many results can need memory, whose address would be a hidden parameter.
        if !matches!(self.function.abi_values[signature.results.range()], [only] if only.ty.bits() <= u64::BITS)
        {
            self.write_declared(Token::Result, signature.results);
        }
        Some(())
    }

    /// A jump needs no recipe.
    fn write_terminator(&mut self, value: Value, node: &Node) -> Option<()> {
        match node.opcode {
            Opcode::Branch => {
                self.write_operator(value, Operator::of(node));
                self.write_condition(node.operand(0));
            }
            Opcode::IndirectJump | Opcode::Unreachable => self.write_operation(value, node),
            Opcode::Return => self.write_return(value),
            Opcode::Switch => self.write_switch(node),
            _ => return None,
        }
        Some(())
    }

    fn write_return(&mut self, value: Value) {
        let function = self.function;
        let results = function.signature.results;
        self.write(Token::Return, 0);
        self.write_arguments(results, function.operands(value));
        if results.is_empty()
            && self.context.target.convention().returns_result_address
            && let Some(address) = survey::result_address(function)
        {
            self.write(Token::Argument(AbiValue::plain(Type::POINTER)), address.0);
        }
    }

    fn write_switch(&mut self, node: &Node) {
        let function = self.function;
        let edges = function.successors(self.block);
        let token = Token::Switch {
            edge_count: edges.len() as u32,
            is_exhaustive: function.is_only_unreachable(edges[0].target),
        };
        self.write(token, 0);
        self.write_simple(node.operand(0));
        for &case in &function.cases[node.cases().range()] {
            self.write(Token::Case(case), 0);
        }
    }
}

/// An operation on addresses, without flags.
#[inline]
fn bare(opcode: Opcode) -> Operator {
    Operator::of(&Node::new(opcode, Type::POINTER, []))
}

#[inline]
fn is_start_of_slot(node: &Node) -> bool {
    node.opcode == Opcode::SlotAddress && node.immediate() == 0
}

/// The token for the class of a second operand. Targets have better code for a factor or a mask that
/// has one bit, or all the low ones.
#[inline]
fn class_of_operand(opcode: Opcode, ty: Type, number: i64) -> Option<Token> {
    use Opcode::*;
    let is_special = number & number.wrapping_sub(1) == 0 || number & number.wrapping_add(1) == 0;
    match opcode {
        Shl | LShr | AShr => Token::for_shift(ty, number),
        Mul | And | Or | Xor if !is_special => Token::for_number(ty, number),
        UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows => {
            Token::for_number(ty, number)
        }
        _ => None,
    }
}
