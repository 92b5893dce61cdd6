//! Types as LLVM has them, with pointers and aggregates, and their layout in memory.

use rcc_ir::{Kind, Segment, Type};
use rustc_hash::FxHashMap;

use super::layout::DataLayout;
use crate::error::{Error, error};

/// How deep types and constants may nest. It bounds all recursion over them.
pub const MAX_NESTING: u32 = 256;
/// How many scalars and vectors an aggregate may hold if it is to be a value rather than lie in
/// memory.
pub const MAX_LEAVES: u64 = 16_384;
/// The largest vector or aggregate that may be a value. The code for such a value grows with its
/// size.
pub const MAX_VALUE_BYTES: u64 = 1 << 18;
const MAX_SIZE: u64 = 1 << 61;

/// Equal types compare equal, since aggregates are interned. The names of structs play no part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceType {
    /// Void, or integers or floats.
    Plain(Type),
    /// A pointer or a vector of them, with the integer type that stands for it. All address spaces
    /// but the next two are the same memory, and so the same type.
    Pointer(Type),
    GsPointer(Type),
    FsPointer(Type),
    Aggregate(u32),
}

impl SourceType {
    pub const VOID: Self = Self::Plain(Type::VOID);
    pub const BOOLEAN: Self = Self::Plain(Type::I1);
    pub const POINTER: Self = Self::Pointer(Type::POINTER);

    /// The type of a node that holds such a value; void for an aggregate.
    #[inline]
    pub fn lowered(self) -> Type {
        match self {
            Self::Plain(ty) | Self::Pointer(ty) | Self::GsPointer(ty) | Self::FsPointer(ty) => ty,
            Self::Aggregate(_) => Type::VOID,
        }
    }

    /// A vector of `lanes` of this type's element; the element itself if `lanes` is 0.
    pub fn vector(self, lanes: u32) -> Self {
        self.shaped_like(Type::I1.vector(lanes))
    }

    /// This type's element, in as many lanes as `shape` has.
    pub fn shaped_like(self, shape: Type) -> Self {
        let ty = shape.with_element(self.lowered());
        match self {
            Self::Pointer(_) => Self::Pointer(ty),
            Self::GsPointer(_) => Self::GsPointer(ty),
            Self::FsPointer(_) => Self::FsPointer(ty),
            _ => Self::Plain(ty),
        }
    }

    pub fn is_fixed_vector(self) -> bool {
        self.lowered().is_vector() && !self.lowered().is_scalable()
    }

    /// Whether it is a pointer or a vector of them.
    #[inline]
    pub fn is_pointer(self) -> bool {
        !matches!(self, Self::Plain(_) | Self::Aggregate(_))
    }

    #[inline]
    pub fn is_scalar_pointer(self) -> bool {
        self.is_pointer() && self.lowered() == Type::POINTER
    }

    pub fn segment(self) -> Option<Segment> {
        match self {
            Self::GsPointer(_) => Some(Segment::Gs),
            Self::FsPointer(_) => Some(Segment::Fs),
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Plain(ty) if ty.is_integer())
    }

    pub fn is_scalar_integer(self) -> bool {
        self.is_integer() && !self.lowered().is_vector()
    }
}

#[inline]
pub fn integer_type(bits: u64) -> Result<SourceType, String> {
    if !(1..=Type::MAX_BITS.into()).contains(&bits) {
        return Err(format!(
            "an integer type must have from 1 to {} bits",
            Type::MAX_BITS
        ));
    }
    Ok(SourceType::Plain(Type::integer(bits as u32)))
}

pub fn vector_type(
    element: SourceType,
    lanes: u64,
    is_scalable: bool,
) -> Result<SourceType, String> {
    if element.lowered() == Type::VOID || element.lowered().is_vector() {
        return Err("the lanes of a vector must be integers, floats or pointers".into());
    }
    if is_scalable {
        return scalable_type(element, lanes);
    }
    if !(1..=Type::MAX_LANES.into()).contains(&lanes) {
        return Err(format!(
            "a vector must have from 1 to {} lanes",
            Type::MAX_LANES
        ));
    }
    if lanes * u64::from(element.lowered().element_bits()) > 8 * MAX_VALUE_BYTES {
        return Err(format!(
            "a vector may have at most {} KiB",
            MAX_VALUE_BYTES >> 10
        ));
    }
    Ok(element.vector(lanes as u32))
}

fn scalable_type(element: SourceType, lanes: u64) -> Result<SourceType, String> {
    let most = Type::MAX_SCALABLE_LANES;
    if !(1..=most.into()).contains(&lanes) || element.lowered().bits() > u64::BITS {
        return Err(format!(
            "a scalable vector must have from 1 to {most} lanes, of at most 64 bits"
        ));
    }
    Ok(element.shaped_like(Type::I1.scalable(lanes as u32)))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Array {
        element: SourceType,
        count: u64,
    },
    Struct {
        fields: Box<[SourceType]>,
        is_packed: bool,
    },
    Opaque,
}

/// A part of an aggregate.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: SourceType,
    pub offset: u64,
    /// How many leaves come before it.
    pub first_leaf: u64,
}

#[derive(Debug)]
struct Aggregate {
    shape: Shape,
    fields: Vec<Member>,
    size: u64,
    alignment: u64,
    leaf_count: u64,
    depth: u32,
    is_sized: bool,
    /// Whether any of its leaves is scalable, and whether any is not.
    has_scalable_leaf: bool,
    has_fixed_leaf: bool,
}

#[derive(Debug, Default)]
pub struct TypeTable {
    aggregates: Vec<Aggregate>,
    interned: FxHashMap<Shape, u32>,
}

impl TypeTable {
    pub fn clear(&mut self) {
        self.aggregates.clear();
        self.interned.clear();
    }
}

/// The module's types, which all workers share, and on top of them those that one worker has met.
pub struct Types<'a> {
    pub layout: &'a DataLayout,
    pub shared: &'a TypeTable,
    pub local: &'a mut TypeTable,
}

impl Types<'_> {
    #[inline]
    fn aggregate(&self, id: u32) -> &Aggregate {
        let shared = &self.shared.aggregates;
        shared
            .get(id as usize)
            .unwrap_or_else(|| &self.local.aggregates[id as usize - shared.len()])
    }

    pub fn intern(&mut self, shape: Shape) -> Result<SourceType, String> {
        if let Some(&id) = self
            .shared
            .interned
            .get(&shape)
            .or_else(|| self.local.interned.get(&shape))
        {
            return Ok(SourceType::Aggregate(id));
        }
        let aggregate = self
            .lay_out(shape.clone())
            .ok_or("this type is too large")?;
        if aggregate.depth > MAX_NESTING {
            return Err(format!("types may nest at most {MAX_NESTING} deep"));
        }
        let id = (self.shared.aggregates.len() + self.local.aggregates.len()) as u32;
        self.local.aggregates.push(aggregate);
        self.local.interned.insert(shape, id);
        Ok(SourceType::Aggregate(id))
    }

    fn lay_out(&self, shape: Shape) -> Option<Aggregate> {
        let (parts, count, is_packed) = match &shape {
            Shape::Array { element, count } => (std::slice::from_ref(element), *count, false),
            Shape::Struct { fields, is_packed } => (&**fields, 1, *is_packed),
            Shape::Opaque => (&[][..], 0, false),
        };
        let mut fields = Vec::new();
        let mut size = 0u64;
        let mut alignment = 1;
        let mut leaf_count = 0u64;
        let mut depth = 0;
        for &ty in parts {
            let own_alignment = if is_packed { 1 } else { self.alignment(ty) };
            let offset = size.checked_next_multiple_of(own_alignment)?;
            fields.push(Member {
                ty,
                offset,
                first_leaf: leaf_count,
            });
            size = offset.checked_add(self.size(ty))?;
            alignment = alignment.max(own_alignment);
            leaf_count = leaf_count.checked_add(self.leaf_count(ty))?;
            if let SourceType::Aggregate(id) = ty {
                depth = depth.max(self.aggregate(id).depth);
            }
        }
        let size = size
            .checked_next_multiple_of(alignment)?
            .checked_mul(count)
            .filter(|&size| size < MAX_SIZE)?;
        let is_sized = shape != Shape::Opaque && parts.iter().all(|&ty| self.is_sized(ty));
        let has_scalable_leaf = parts.iter().any(|&ty| self.is_scalable(ty));
        let has_fixed_leaf = parts.iter().any(|&ty| self.has_fixed_leaf(ty));
        Some(Aggregate {
            has_scalable_leaf,
            has_fixed_leaf,
            shape,
            fields,
            size,
            alignment,
            leaf_count: leaf_count * count,
            depth: depth + 1,
            is_sized,
        })
    }

    #[inline]
    pub fn shape(&self, ty: SourceType) -> Option<&Shape> {
        if let SourceType::Aggregate(id) = ty {
            Some(&self.aggregate(id).shape)
        } else {
            None
        }
    }

    #[inline]
    pub fn is_sized(&self, ty: SourceType) -> bool {
        if let SourceType::Aggregate(id) = ty {
            self.aggregate(id).is_sized
        } else {
            ty != SourceType::VOID
        }
    }

    /// Whether its size, and the offsets of its members, are multiplied by `vscale`.
    #[inline]
    pub fn is_scalable(&self, ty: SourceType) -> bool {
        match ty {
            SourceType::Aggregate(id) => self.aggregate(id).has_scalable_leaf,
            _ => ty.lowered().is_scalable(),
        }
    }

    fn has_fixed_leaf(&self, ty: SourceType) -> bool {
        match ty {
            SourceType::Aggregate(id) => self.aggregate(id).has_fixed_leaf,
            _ => !ty.lowered().is_scalable(),
        }
    }

    /// An aggregate that mixes scalable leaves with others can only be a value.
    #[inline]
    pub fn fits_memory(&self, ty: SourceType) -> bool {
        self.is_sized(ty) && !(self.is_scalable(ty) && self.has_fixed_leaf(ty))
    }

    #[inline]
    pub fn has_fixed_size(&self, ty: SourceType) -> bool {
        self.is_sized(ty) && !self.is_scalable(ty)
    }

    #[inline]
    pub fn size(&self, ty: SourceType) -> u64 {
        if let SourceType::Aggregate(id) = ty {
            self.aggregate(id).size
        } else {
            self.layout.size(ty.lowered())
        }
    }

    pub fn alignment(&self, ty: SourceType) -> u64 {
        match ty {
            SourceType::Aggregate(id) => self.aggregate(id).alignment,
            _ if ty.is_scalar_pointer() => Type::POINTER.bytes().into(),
            _ => self.layout.alignment(ty.lowered()),
        }
    }

    /// The number of scalars and vectors in a type, which are called its leaves.
    #[inline]
    pub fn leaf_count(&self, ty: SourceType) -> u64 {
        if let SourceType::Aggregate(id) = ty {
            self.aggregate(id).leaf_count
        } else {
            (ty != SourceType::VOID).into()
        }
    }

    /// Part `index` of an aggregate, if it has that many.
    #[inline]
    pub fn member(&self, ty: SourceType, index: u64) -> Option<Member> {
        let SourceType::Aggregate(id) = ty else {
            return None;
        };
        let aggregate = self.aggregate(id);
        match aggregate.shape {
            Shape::Array { element: ty, count } => (index < count).then(|| Member {
                ty,
                offset: index * self.size(ty),
                first_leaf: index * self.leaf_count(ty),
            }),
            _ => aggregate.fields.get(index as usize).copied(),
        }
    }

    /// Visits the type and offset of each scalar or vector in `ty`, which lies at `offset`.
    pub fn for_each_leaf(&self, ty: SourceType, offset: u64, visit: &mut impl FnMut(Type, u64)) {
        match ty {
            _ if self.leaf_count(ty) == 0 => {}
            SourceType::Aggregate(_) => {
                for member in (0..).map_while(|index| self.member(ty, index)) {
                    self.for_each_leaf(member.ty, offset + member.offset, visit);
                }
            }
            _ => visit(ty.lowered(), offset),
        }
    }

    #[inline]
    pub fn check(
        &self,
        found: SourceType,
        expected: SourceType,
        offset: usize,
    ) -> Result<(), Box<Error>> {
        if found == expected {
            Ok(())
        } else {
            Err(self.mismatch(offset, expected, found))
        }
    }

    #[cold]
    pub fn mismatch(&self, offset: usize, expected: SourceType, found: SourceType) -> Box<Error> {
        let expected = self.describe(expected);
        let found = self.describe(found);
        error(
            offset,
            format_args!("expected a value of type {expected}, found {found}"),
        )
    }

    /// The type in LLVM's syntax, for messages.
    pub fn describe(&self, ty: SourceType) -> String {
        let inner = |ty| {
            if self.shape(ty).is_some() {
                "...".into()
            } else {
                self.describe(ty)
            }
        };
        let lowered = ty.lowered();
        match self.shape(ty) {
            Some(Shape::Array { element, count }) => format!("[{count} x {}]", inner(*element)),
            Some(Shape::Struct { fields, is_packed }) => {
                let fields = fields
                    .iter()
                    .map(|&field| inner(field))
                    .collect::<Vec<_>>()
                    .join(", ");
                if *is_packed {
                    format!("<{{ {fields} }}>")
                } else {
                    format!("{{ {fields} }}")
                }
            }
            Some(Shape::Opaque) => "opaque".into(),
            None if lowered.is_vector() => {
                let scale = if lowered.is_scalable() {
                    "vscale x "
                } else {
                    ""
                };
                format!("<{scale}{} x {}>", lowered.lanes(), inner(ty.vector(0)))
            }
            None if ty == SourceType::POINTER => "ptr".into(),
            None if let Some(segment) = ty.segment() => {
                format!("ptr addrspace({})", segment as u16)
            }
            None => match (lowered.kind(), lowered.bits()) {
                (Kind::BrainFloat, _) => "bfloat".into(),
                (Kind::Float, 16) => "half".into(),
                (Kind::Float, 32) => "float".into(),
                (Kind::Float, 64) => "double".into(),
                (Kind::Float, 80) => "x86_fp80".into(),
                (Kind::Float, _) => "fp128".into(),
                _ => lowered.to_string(),
            },
        }
    }
}
