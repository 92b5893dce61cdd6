//! Shorthand for making and reading nodes. Everything here accepts any type, legal or not.

use rcc_ir::{Access, Condition, Extension, Node, Opcode, Shape, Slot, Type, Value};

use super::{Known, Legalizer, Values};
use crate::machine::MachineOpcode;

impl Legalizer<'_> {
    #[inline]
    pub fn node(&self, value: Value) -> Node {
        self.output.nodes[value]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.output.ty(value)
    }

    /// The bits of a scalar constant, or of every lane of a vector.
    #[inline]
    pub fn constant_of(&self, value: Value) -> Option<i64> {
        self.output.constant(value)
    }

    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        self.node(value).opcode == Opcode::Undefined
    }

    #[inline]
    pub fn operands<'n>(&'n self, node: &'n Node) -> &'n [Value] {
        self.output.operands_of(node)
    }

    pub fn with_operands(&mut self, mut node: Node, operands: &[Value]) -> Node {
        match node.opcode.shape() {
            Shape::Fixed(count) => node.words[..count.into()].copy_from_slice(operands),
            _ => {
                let span = self.list_of(operands);
                node.words[0] = Value(span.start);
                node.words[1] = Value(span.end);
            }
        }
        node
    }

    /// Adds `node` as it is, or finds an equal pure node in this block.
    #[inline]
    pub fn append(&mut self, node: Node) -> Value {
        if self.optimize && node.opcode.is_pure() {
            let bucket = hash(&node) & (self.recent.len() - 1);
            let twin = self.recent[bucket];
            if let Some(old) = self.output.nodes.raw.get_mut(twin.0 as usize)
                && old.with_flags(node.flags) == node
                && (twin.0 >= self.block_start || node.opcode.is_floating())
            {
                old.flags &= node.flags;
                return twin;
            }
            self.recent[bucket] = Value(self.output.nodes.len() as u32);
        }
        self.push(node, self.derive_known(&node))
    }

    #[inline(always)]
    pub(super) fn push(&mut self, node: Node, known: Known) -> Value {
        self.known.push(known);
        self.output.push(node, self.location)
    }

    /// An integer, sign-extended if the type is wider, or the bits of a float; in every lane of a
    /// vector.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: i64) -> Value {
        if ty.element_bits() <= 64 {
            return self.append(Node::constant(ty, bits));
        }
        self.wide_constant(ty, |limb| {
            if limb == 0 {
                bits as u64
            } else {
                (bits >> 63) as u64
            }
        })
    }

    pub(super) fn wide_constant(&mut self, ty: Type, limb: impl Fn(u32) -> u64) -> Value {
        if ty.element_bits() <= 64 {
            return self.constant(ty, limb(0) as i64);
        }
        let span = rcc_ir::Span::append(
            &mut self.output.limbs,
            (0..ty.element_bits().div_ceil(64)).map(limb),
        );
        let scalar = self.append(Node::spanning(Opcode::WideConstant, ty.element(), span));
        if ty.is_vector() {
            self.splat(ty, scalar)
        } else {
            scalar
        }
    }

    /// The constant in which the bits from `start` up to `end` are set.
    pub fn bit_range(&mut self, ty: Type, start: u32, end: u32) -> Value {
        let below = |bit: u32, limb: u32| {
            u64::MAX
                .checked_shl(bit.saturating_sub(64 * limb))
                .map_or(u64::MAX, |high| !high)
        };
        self.wide_constant(ty, |limb| below(end, limb) & !below(start, limb))
    }

    pub fn sign_bit(&mut self, ty: Type) -> Value {
        self.bit_range(ty, ty.element_bits() - 1, ty.element_bits())
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.append(Node::new(Opcode::Undefined, ty, []))
    }

    /// From lanes that are constant or undefined.
    pub fn vector_constant(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let mut defined = lanes
            .iter()
            .filter(|&&lane| !self.is_undefined(lane))
            .map(|&lane| self.constant_of(lane));
        match defined.next() {
            None => self.undefined(ty),
            Some(Some(bits)) if defined.all(|other| other == Some(bits)) => self.constant(ty, bits),
            _ => {
                let span = self.list_of(lanes);
                self.append(Node::spanning(Opcode::VectorConstant, ty, span))
            }
        }
    }

    /// The vector whose lanes have these bits.
    pub fn vector_of(&mut self, ty: Type, lane: impl Fn(u32) -> i64) -> Value {
        let lanes: Values = (0..ty.lanes())
            .map(|position| self.constant(ty.element(), lane(position)))
            .collect();
        self.vector_constant(ty, &lanes)
    }

    #[inline]
    pub fn unary(&mut self, opcode: Opcode, ty: Type, operand: Value) -> Value {
        self.emit(Node::new(opcode, ty, [operand]))
    }

    #[inline]
    pub fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.emit(Node::new(opcode, self.ty(left), [left, right]))
    }

    #[inline]
    pub fn with_constant(&mut self, opcode: Opcode, left: Value, right: impl Into<i64>) -> Value {
        let right = self.constant(self.ty(left), right.into());
        self.binary(opcode, left, right)
    }

    pub fn offset(&mut self, address: Value, bytes: impl Into<i64>) -> Value {
        self.with_constant(Opcode::Add, address, bytes)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with_constant(Opcode::Xor, value, -1)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.binary(Opcode::Sub, zero, value)
    }

    /// -1 where `value` is negative, else 0.
    pub fn sign_mask(&mut self, value: Value) -> Value {
        self.with_constant(Opcode::AShr, value, self.ty(value).element_bits() - 1)
    }

    /// Gives `i1`, or a vector of it.
    pub fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let opcode = if condition.is_float() {
            Opcode::FCmp
        } else {
            Opcode::ICmp
        };
        self.emit(
            Node::new(opcode, self.ty(left).with_element(Type::I1), [left, right])
                .with_condition(condition),
        )
    }

    pub fn compare_with(
        &mut self,
        condition: Condition,
        left: Value,
        right: impl Into<i64>,
    ) -> Value {
        let right = self.constant(self.ty(left), right.into());
        self.compare(condition, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Node::new(
            Opcode::Select,
            self.ty(if_true),
            [condition, if_true, if_false],
        ))
    }

    /// Truncates or extends an integer to `ty`.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Extension) -> Value {
        match (
            self.ty(value).element_bits().cmp(&ty.element_bits()),
            extension,
        ) {
            (std::cmp::Ordering::Equal, _) => value,
            (std::cmp::Ordering::Greater, _) => self.unary(Opcode::Trunc, ty, value),
            (_, Extension::Sign) => self.unary(Opcode::SExt, ty, value),
            _ => self.unary(Opcode::ZExt, ty, value),
        }
    }

    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty {
            value
        } else {
            self.unary(Opcode::Bitcast, ty, value)
        }
    }

    pub fn bits_of(&mut self, value: Value) -> Value {
        self.bitcast(self.ty(value).as_integer(), value)
    }

    pub fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let span = self.list_of(lanes);
        self.emit(Node::spanning(Opcode::BuildVector, ty, span))
    }

    pub fn splat(&mut self, ty: Type, scalar: Value) -> Value {
        self.build_vector(ty, &Values::from_elem(scalar, ty.lanes() as usize))
    }

    pub fn lane(&mut self, vector: Value, position: u32) -> Value {
        let index = self.constant(Type::I64, position.into());
        self.emit(Node::new(
            Opcode::ExtractLane,
            self.ty(vector).element(),
            [vector, index],
        ))
    }

    pub fn lanes(&mut self, vector: Value) -> Values {
        (0..self.ty(vector).lanes())
            .map(|position| self.lane(vector, position))
            .collect()
    }

    pub fn with_lane(&mut self, vector: Value, position: u32, scalar: Value) -> Value {
        let index = self.constant(Type::I64, position.into());
        self.emit(Node::new(
            Opcode::InsertLane,
            self.ty(vector),
            [vector, scalar, index],
        ))
    }

    /// The result has a lane for each entry of `mask`.
    pub fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = u32>,
    ) -> Value {
        let span = rcc_ir::Span::append(&mut self.output.masks, mask);
        self.emit(
            Node::new(
                Opcode::Shuffle,
                self.ty(first).vector(span.len() as u32),
                [first, second],
            )
            .with_data(span.start),
        )
    }

    pub fn shuffle_mask(&self, shuffle: &Node) -> smallvec::SmallVec<[u32; 16]> {
        self.output.masks[shuffle.data() as usize..][..shuffle.ty.lanes() as usize].into()
    }

    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.emit(Node::new(Opcode::Load, ty, [address]).with_access(access))
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) -> Value {
        self.emit(Node::new(Opcode::Store, Type::VOID, [value, address]).with_access(access))
    }

    /// The address of new stack memory, with the stack's own alignment.
    pub fn stack_memory(&mut self, bytes: u32) -> Value {
        let slot = self.output.slots.push(Slot {
            size: bytes.into(),
            alignment: crate::target::STACK_ALIGNMENT,
            risk: rcc_ir::Risk::None,
            host: None,
        });
        self.append(Node::address(Opcode::SlotAddress, slot.0, 0))
    }

    /// A pure instruction of the target. Its register operands come first; `immediate` fills a last
    /// one, if any.
    pub fn native(
        &mut self,
        opcode: MachineOpcode,
        ty: Type,
        operands: &[Value],
        immediate: u32,
    ) -> Value {
        let span = self.list_of(operands);
        self.append(
            Node::spanning(Opcode::Native, ty, span)
                .with_detail(opcode.0)
                .with_data(immediate),
        )
    }
}

#[inline]
fn hash(node: &Node) -> usize {
    let [first, second, third] = node.words.map(|word| u64::from(word.0));
    let head =
        node.opcode as u64 ^ u64::from(node.detail) << 8 ^ u64::from(node.ty.0) << 16 ^ third << 40;
    ((first | second << 32)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .wrapping_add(head.wrapping_mul(0xc2b2_ae3d_27d4_eb4f))
        >> 48) as usize
}
