//! How registers hold scalable vectors.

use rcc_ir::{Builder, Node, Opcode, Type, Value};

use super::VECTOR_BITS;

/// The least width of a register's lanes that can hold those of `ty`.
pub fn lane_width(ty: Type) -> u32 {
    ty.element_bits().next_power_of_two().max(8)
}

/// The register that holds so many lanes of `ty`: a predicate, or else integers.
pub fn container(ty: Type, lanes: u32) -> Type {
    match ty.element() {
        Type::I1 => Type::I1.scalable(lanes),
        _ => Type::integer(VECTOR_BITS / lanes).scalable(lanes),
    }
}

#[derive(Clone, Copy)]
pub struct ScalableLayout {
    /// The type of each register.
    pub part: Type,
    pub count: usize,
    /// Whether the registers have one lane more than the vector, whose number of lanes is odd.
    pub is_padded: bool,
}

impl ScalableLayout {
    pub fn of(ty: Type) -> Self {
        let held = ty.lanes().next_multiple_of(2);
        let lanes = (VECTOR_BITS / lane_width(ty)).min(1 << held.trailing_zeros());
        Self {
            part: container(ty, lanes),
            count: (held / lanes) as usize,
            is_padded: held != ty.lanes(),
        }
    }

    /// Whether the registers of `ty` hold just the bits that it has in memory.
    pub fn is_packed(ty: Type) -> bool {
        let layout = Self::of(ty);
        !layout.is_padded && layout.part.lanes() * ty.element_bits() == VECTOR_BITS
    }
}

/// The register of a legal value, as another legal type of its bank.
pub fn recast(builder: &mut (impl Builder + ?Sized), value: Value, ty: Type) -> Value {
    let node = builder.node(value);
    let is_predicate = ty.element() == Type::I1;
    match node.opcode {
        _ if node.ty == ty => value,
        Opcode::Recast => recast(builder, node.operand(0), ty),
        // A predicate that is all true leaves the bits between its lanes clear.
        Opcode::Constant
            if is_predicate && (node.ty.lanes() > ty.lanes() || node.immediate() == 0) =>
        {
            builder.constant(ty, node.immediate())
        }
        _ => builder.append(Node::new(Opcode::Recast, ty, [value])),
    }
}
