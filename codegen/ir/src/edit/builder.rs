//! Shorthand for making and reading nodes. Everything here accepts any type.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::Cursor;
use crate::{
    Access, Block, BlockId, Condition, Edge, Extension, Function, Node, Opcode, Shape, Span, Type,
    Value, low_bits,
};

/// A short list of values, such as the parts of one value or the lanes of a vector.
pub type Values = SmallVec<[Value; 8]>;
pub type Types = SmallVec<[Type; 4]>;
/// For each lane of a shuffle, the lane of its sources that it takes.
pub type Mask = SmallVec<[u32; 16]>;

/// What happens to a node on its way into a function.
pub trait Inserter {
    fn cursor(&self) -> &Cursor;

    fn cursor_mut(&mut self) -> &mut Cursor;

    /// Adds `node` as it is, or finds an equal one.
    fn append(&mut self, node: Node) -> Value;

    /// Adds `node`, or other nodes that do its work, and returns the value that stands for it.
    fn emit(&mut self, node: Node) -> Value;
}

impl<T: Inserter + ?Sized> Builder for T {}

/// Every inserter is a builder.
pub trait Builder: Inserter {
    // Reading what has been made.

    #[inline]
    fn function(&self) -> &Function {
        &self.cursor().function
    }

    #[inline]
    fn function_mut(&mut self) -> &mut Function {
        &mut self.cursor_mut().function
    }

    #[inline]
    fn node(&self, value: Value) -> Node {
        self.function().nodes[value]
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    /// The bits of a scalar constant, or of every lane of a vector.
    #[inline]
    fn constant_of(&self, value: Value) -> Option<i64> {
        self.function().constant(value)
    }

    /// The first operand and the constant second operand of `value`, if it has this opcode.
    #[inline]
    fn split_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, i64)> {
        self.function().split_constant(value, opcode)
    }

    #[inline]
    fn is_undefined(&self, value: Value) -> bool {
        self.node(value).opcode == Opcode::Undefined
    }

    #[inline]
    fn operands<'a>(&'a self, node: &'a Node) -> &'a [Value] {
        self.function().operands_of(node)
    }

    /// A copy of the values that `node` spans: its operands, its parts or its constant lanes.
    #[inline]
    fn listed(&self, node: &Node) -> Values {
        self.function().list(node.span()).into()
    }

    fn shuffle_mask(&self, shuffle: &Node) -> Mask {
        self.function().mask(shuffle).into()
    }

    // Nodes with lists.

    #[inline]
    fn list_of(&mut self, values: &[Value]) -> Span {
        Span::append(&mut self.function_mut().lists, values.iter().copied())
    }

    /// The same node with other operands. It is not added.
    fn with_operands(&mut self, mut node: Node, operands: &[Value]) -> Node {
        if node.opcode.shape() == Shape::List {
            return node.with_span(self.list_of(operands));
        }
        node.fixed_operands_mut().copy_from_slice(operands);
        node
    }

    /// The same node, with `change` applied to each operand. It is not added.
    fn map_operands(
        &mut self,
        node: Node,
        mut change: impl FnMut(&mut Self, Value) -> Value,
    ) -> Node {
        let mut operands = Values::from_slice(self.operands(&node));
        for operand in &mut operands {
            *operand = change(self, *operand);
        }
        self.with_operands(node, &operands)
    }

    // Constants.

    /// An integer, sign-extended if the type is wider than 64 bits, or the bits of a float. A
    /// vector has it in every lane.
    #[inline]
    fn constant(&mut self, ty: Type, bits: i64) -> Value {
        if ty.element_bits() <= 64 {
            return self.append(Node::constant(ty, bits));
        }
        let sign = bits >> 63;
        self.wide_constant(ty, |limb| if limb == 0 { bits } else { sign } as u64)
    }

    /// A constant of any width, from its 64-bit limbs. Limb 0 is the least significant.
    fn wide_constant(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        if ty.element_bits() <= 64 {
            return self.append(Node::constant(ty, limb(0) as i64));
        }
        let limbs = (0..ty.element_bits().div_ceil(64)).map(limb);
        let span = Span::append(&mut self.function_mut().limbs, limbs);
        let scalar = self.append(Node::spanning(Opcode::WideConstant, ty.element(), span));
        if ty.is_vector() {
            self.splat(ty, scalar)
        } else {
            scalar
        }
    }

    /// The constant in which the bits from `start` up to `end` are set.
    fn bit_range(&mut self, ty: Type, start: u32, end: u32) -> Value {
        let below = |bit: u32, limb: u32| low_bits(bit.saturating_sub(64 * limb));
        self.wide_constant(ty, |limb| below(end, limb) & !below(start, limb))
    }

    fn sign_bit(&mut self, ty: Type) -> Value {
        self.bit_range(ty, ty.element_bits() - 1, ty.element_bits())
    }

    fn undefined(&mut self, ty: Type) -> Value {
        self.append(Node::new(Opcode::Undefined, ty, []))
    }

    /// A vector of lanes that are constant or undefined.
    fn vector_constant(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let mut defined = lanes
            .iter()
            .filter(|&&lane| !self.is_undefined(lane))
            .map(|&lane| self.constant_of(lane));
        match defined.next() {
            None => self.undefined(ty),
            Some(Some(bits)) if defined.all(|other| other == Some(bits)) => self.constant(ty, bits),
            Some(_) => {
                let span = self.list_of(lanes);
                self.append(Node::spanning(Opcode::VectorConstant, ty, span))
            }
        }
    }

    /// The vector whose lanes have these bits.
    fn vector_of(&mut self, ty: Type, lane: impl Fn(u32) -> i64) -> Value {
        let lanes: Values = (0..ty.lanes())
            .map(|position| self.constant(ty.element(), lane(position)))
            .collect();
        self.vector_constant(ty, &lanes)
    }

    // Arithmetic.

    #[inline]
    fn unary(&mut self, opcode: Opcode, ty: Type, operand: Value) -> Value {
        self.emit(Node::new(opcode, ty, [operand]))
    }

    #[inline]
    fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.emit(Node::new(opcode, self.ty(left), [left, right]))
    }

    #[inline]
    fn with_constant(&mut self, opcode: Opcode, left: Value, right: impl Into<i64>) -> Value {
        let right = self.constant(self.ty(left), right.into());
        self.binary(opcode, left, right)
    }

    fn offset(&mut self, address: Value, bytes: impl Into<i64>) -> Value {
        self.with_constant(Opcode::Add, address, bytes)
    }

    fn not(&mut self, value: Value) -> Value {
        self.with_constant(Opcode::Xor, value, -1)
    }

    fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.binary(Opcode::Sub, zero, value)
    }

    /// Gives -1 where `value` is negative, and 0 elsewhere.
    fn sign_mask(&mut self, value: Value) -> Value {
        self.with_constant(Opcode::AShr, value, self.ty(value).element_bits() - 1)
    }

    /// Adds or subtracts registers and a carry of 0 or 1. Gives the result, and the new carry as an
    /// `i32`.
    fn add_with_carry(&mut self, opcode: Opcode, operands: [Value; 3]) -> (Value, Value) {
        let [left, right, carry] = operands;
        let partial = self.binary(opcode, left, right);
        let result = self.binary(opcode, partial, carry);
        (result, self.emit(Node::carry_out(opcode, operands)))
    }

    /// urem(x, y)  =>  x - udiv(x, y) * y, and the same for signed numbers.
    fn remainder_by_division(&mut self, remainder: Node) -> Value {
        let [dividend, divisor] = remainder.operands();
        let division = match remainder.opcode {
            Opcode::URem => Opcode::UDiv,
            _ => Opcode::SDiv,
        };
        let quotient = self.binary(division, dividend, divisor);
        let multiple = self.binary(Opcode::Mul, quotient, divisor);
        self.binary(Opcode::Sub, dividend, multiple)
    }

    /// Gives `i1`, or a vector of it.
    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let ty = self.ty(left).with_element(Type::I1);
        self.emit(Node::compare(condition, ty, [left, right]))
    }

    fn compare_with(&mut self, condition: Condition, left: Value, right: impl Into<i64>) -> Value {
        let right = self.constant(self.ty(left), right.into());
        self.compare(condition, left, right)
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let operands = [condition, if_true, if_false];
        self.emit(Node::new(Opcode::Select, self.ty(if_true), operands))
    }

    // Conversions.

    /// Truncates or extends an integer to `ty`.
    fn resize(&mut self, value: Value, ty: Type, extension: Extension) -> Value {
        let opcode = match self.ty(value).element_bits().cmp(&ty.element_bits()) {
            Ordering::Equal => return value,
            Ordering::Greater => Opcode::Trunc,
            Ordering::Less if extension == Extension::Sign => Opcode::SExt,
            Ordering::Less => Opcode::ZExt,
        };
        self.unary(opcode, ty, value)
    }

    fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty {
            value
        } else {
            self.unary(Opcode::Bitcast, ty, value)
        }
    }

    /// The same bits, as an integer or a vector of integers.
    fn bits_of(&mut self, value: Value) -> Value {
        self.bitcast(self.ty(value).as_integer(), value)
    }

    // Vectors.

    fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let span = self.list_of(lanes);
        self.emit(Node::spanning(Opcode::BuildVector, ty, span))
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        if ty.is_scalable() {
            return self.unary(Opcode::Splat, ty, scalar);
        }
        self.build_vector(ty, &Values::from_elem(scalar, ty.lanes() as usize))
    }

    fn lane(&mut self, vector: Value, position: u32) -> Value {
        self.lane_as(self.ty(vector).element(), vector, position)
    }

    /// A lane, in a type that may be wider than the vector's element. It is then zero-extended.
    fn lane_as(&mut self, ty: Type, vector: Value, position: u32) -> Value {
        let index = self.constant(Type::I64, position.into());
        self.emit(Node::new(Opcode::ExtractLane, ty, [vector, index]))
    }

    fn lanes(&mut self, vector: Value) -> Values {
        (0..self.ty(vector).lanes())
            .map(|position| self.lane(vector, position))
            .collect()
    }

    fn with_lane(&mut self, vector: Value, position: u32, scalar: Value) -> Value {
        let index = self.constant(Type::I64, position.into());
        let operands = [vector, scalar, index];
        self.emit(Node::new(Opcode::InsertLane, self.ty(vector), operands))
    }

    /// The result has a lane for each entry of `mask`.
    fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = u32>,
    ) -> Value {
        let span = Span::append(&mut self.function_mut().masks, mask);
        let ty = self.ty(first).vector(span.len() as u32);
        self.emit(Node::new(Opcode::Shuffle, ty, [first, second]).with_data(span.start))
    }

    /// `vscale` times `factor`.
    fn vscale(&mut self, factor: u32) -> Value {
        match factor {
            0 => self.constant(Type::I64, 0),
            _ => self.emit(Node::vscale(factor as i32)),
        }
    }

    /// The scalable vector 0, 1, 2 and so on.
    fn steps(&mut self, ty: Type) -> Value {
        self.emit(Node::new(Opcode::Steps, ty, []))
    }

    // Memory.

    fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.emit(Node::load(ty, address, access))
    }

    fn store(&mut self, value: Value, address: Value, access: Access) -> Value {
        self.emit(Node::store(value, address, access))
    }

    /// The address of a routine or a variable of the run-time library.
    fn runtime_address(&mut self, name: &'static str) -> Value {
        let position = self.function_mut().runtime_name(name);
        self.append(Node::address(Opcode::RuntimeAddress, position, 0))
    }

    // Blocks.

    fn new_block(&mut self) -> BlockId {
        self.function_mut().blocks.push(Block::default())
    }

    /// Starts to fill `block`.
    #[inline]
    fn enter(&mut self, block: BlockId) {
        self.cursor_mut().enter(block);
    }

    /// Gives the block that has just been entered a phi of each type.
    fn append_phis(&mut self, types: &[Type]) -> Values {
        let phis: Values = types
            .iter()
            .map(|&ty| self.append(Node::new(Opcode::Phi, ty, [])))
            .collect();
        let block = self.cursor().block();
        let span = self.list_of(&phis);
        self.function_mut().blocks[block].phis = span;
        phis
    }

    #[inline]
    fn end_block(&mut self, terminator: Node, edges: &[Edge]) {
        self.append(terminator);
        let cursor = self.cursor_mut();
        let nodes = Span {
            start: cursor.block_start().0,
            end: cursor.next_value().0,
        };
        let id = cursor.block();
        let block = &mut cursor.function.blocks[id];
        block.nodes = nodes;
        block.edges = Span::append(&mut cursor.function.edges, edges.iter().copied());
    }

    fn jump(&mut self, edge: Edge) {
        self.end_block(Node::new(Opcode::Jump, Type::VOID, []), &[edge]);
    }
}
