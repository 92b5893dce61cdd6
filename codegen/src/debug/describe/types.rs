//! Describes types, with their members and template parameters.

use rcc_ir::{
    DebugFlags, Field, MetadataId, MetadataKind, MetadataNode, MetadataValue, ParsedExpression,
};
use rcc_objwriter::dwarf::constants::{self as dw, DwAt};
use rcc_objwriter::dwarf::{EntryId, Expression, Tree};

use super::{Describer, MAX_CHAIN, flags_of, has_plain_address, tag_of};
use crate::debug::UNKNOWN_SIZE;
use crate::debug::operators;
use crate::encoded::object_id;

impl Describer<'_> {
    /// Opens the tree of a type and fills it. A node of a kind that rcc does not know becomes an
    /// unspecified type.
    pub(super) fn any_type(&mut self, entry: EntryId, node: &MetadataNode) {
        let tag = if node.kind == MetadataKind::SubroutineType {
            dw::DW_TAG_subroutine_type
        } else {
            tag_of(node)
        };
        let tree = Tree::new(entry, self.parent(node));
        self.out.open_tree(tree, tag);
        self.name(node);
        if !flags_of(node).intersects(DebugFlags::FwdDecl | DebugFlags::StaticMember) {
            self.index_type(node);
        }
        match node.kind {
            MetadataKind::BasicType if tag != dw::DW_TAG_unspecified_type => {
                self.out
                    .nonzero(dw::DW_AT_encoding, node.number(Field::Encoding));
                self.out
                    .unsigned(dw::DW_AT_byte_size, node.number(Field::Size).div_ceil(8));
                self.out
                    .nonzero(dw::DW_AT_bit_size, node.number(Field::DataSize));
            }
            MetadataKind::DerivedType if flags_of(node).contains(DebugFlags::StaticMember) => {
                self.static_member(node)
            }
            MetadataKind::DerivedType => self.derived_type(node),
            MetadataKind::CompositeType if tag == dw::DW_TAG_array_type => self.array(node),
            MetadataKind::CompositeType => self.composite_type(node),
            MetadataKind::SubroutineType => {
                let types = self.signature(node);
                self.out.flag(
                    dw::DW_AT_prototyped,
                    !matches!(types.fields[..], [_, (_, MetadataValue::Null)]),
                );
                self.reference_qualifiers(flags_of(node));
                self.parameter_types(&types);
            }
            _ => {}
        }
    }

    /// Describes the result and the convention of a `SubroutineType`, and returns its list of
    /// types.
    pub(super) fn signature(&mut self, node: &MetadataNode) -> MetadataNode {
        let types = self.catalog.read(node.get(Field::Types));
        self.refer(
            dw::DW_AT_type,
            types.items().next().unwrap_or(MetadataValue::Null),
        );
        self.out
            .nonzero(dw::DW_AT_calling_convention, node.number(Field::Cc));
        types
    }

    pub(super) fn parameter_types(&mut self, types: &MetadataNode) {
        for (position, ty) in types.items().enumerate().skip(1) {
            if ty == MetadataValue::Null {
                self.out.open(dw::DW_TAG_unspecified_parameters);
            } else {
                self.out.open(dw::DW_TAG_formal_parameter);
                self.refer(dw::DW_AT_type, ty);
                // Only the first two parameters can be artificial: `this`, and the table of virtual
                // bases.
                let is_hidden = position <= 2
                    && flags_of(&self.catalog.read(ty)).contains(DebugFlags::Artificial);
                self.out.flag(dw::DW_AT_artificial, is_hidden);
            }
            self.out.close();
        }
    }

    pub(super) fn reference_qualifiers(&mut self, flags: DebugFlags) {
        self.out.flag(
            dw::DW_AT_reference,
            flags.contains(DebugFlags::LValueReference),
        );
        self.out.flag(
            dw::DW_AT_rvalue_reference,
            flags.contains(DebugFlags::RValueReference),
        );
    }

    pub(super) fn accessibility(&mut self, flags: DebugFlags) {
        let levels = [
            0,
            dw::DW_ACCESS_private.0,
            dw::DW_ACCESS_protected.0,
            dw::DW_ACCESS_public.0,
        ];
        self.out.nonzero(
            dw::DW_AT_accessibility,
            levels[(flags & DebugFlags::Public).bits() as usize].into(),
        );
    }

    fn derived_type(&mut self, node: &MetadataNode) {
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.position(node);
        self.accessibility(flags_of(node));
        match tag_of(node) {
            dw::DW_TAG_typedef => self.alignment(node),
            dw::DW_TAG_ptr_to_member_type => {
                self.refer(dw::DW_AT_containing_type, node.get(Field::ExtraData))
            }
            dw::DW_TAG_template_alias => self.template_parameters(node, Field::ExtraData),
            _ => self.out.nonzero(
                dw::DW_AT_address_class,
                node.number(Field::DwarfAddressSpace),
            ),
        }
    }

    fn static_member(&mut self, node: &MetadataNode) {
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.position(node);
        self.out.flag(dw::DW_AT_external, true);
        self.out.flag(dw::DW_AT_declaration, true);
        self.accessibility(flags_of(node));
        self.alignment(node);
        self.constant(
            dw::DW_AT_const_value,
            node.get(Field::ExtraData),
            node.get(Field::BaseType),
        );
    }

    fn array(&mut self, node: &MetadataNode) {
        if flags_of(node).contains(DebugFlags::Vector) {
            self.out.flag(dw::DW_AT_GNU_vector, true);
            self.out
                .nonzero(dw::DW_AT_byte_size, node.number(Field::Size) / 8);
        }
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.dynamic_attributes(
            node,
            &[
                (dw::DW_AT_data_location, Field::DataLocation),
                (dw::DW_AT_associated, Field::Associated),
                (dw::DW_AT_allocated, Field::Allocated),
                (dw::DW_AT_rank, Field::Rank),
                (dw::DW_AT_bit_stride, Field::BitStride),
            ],
        );
        for id in self.catalog.list(node, Field::Elements) {
            let range = self.catalog.read(MetadataValue::Node(id));
            let is_generic = range.kind == MetadataKind::GenericSubrange;
            self.out.open(if is_generic {
                dw::DW_TAG_generic_subrange
            } else {
                dw::DW_TAG_subrange_type
            });
            if range.get(Field::Count).number() != Some(-1) {
                self.dynamic_attributes(&range, &[(dw::DW_AT_count, Field::Count)]);
            }
            self.dynamic_attributes(
                &range,
                &[
                    (dw::DW_AT_lower_bound, Field::LowerBound),
                    (dw::DW_AT_upper_bound, Field::UpperBound),
                    (dw::DW_AT_byte_stride, Field::Stride),
                ],
            );
            self.out.close();
        }
    }

    /// Writes attributes whose values may be constants, variables or computations.
    fn dynamic_attributes(&mut self, node: &MetadataNode, attributes: &[(DwAt, Field)]) {
        for &(name, field) in attributes {
            let value = node.get(field);
            match (value.number(), value.node(), self.catalog.read(value)) {
                (Some(number @ 0..), ..) => self.out.unsigned(name, number as u64),
                (Some(number), ..) => self.out.signed(name, number as i64),
                (_, _, computation) if computation.kind == MetadataKind::Expression => {
                    let mut steps = Vec::new();
                    let mut expression = Expression::default();
                    if ParsedExpression::new(&computation, &mut steps)
                        .operators
                        .is_some()
                        && operators::translate(&steps, &mut expression, |_, _, _| None).is_some()
                    {
                        self.out.expression(name, &expression);
                    }
                }
                (_, Some(id), variable) => {
                    let entry = self.entry_for(id, Some(variable));
                    self.out.reference(name, entry.concrete());
                }
                _ => {}
            }
        }
    }

    pub(super) fn template_parameters(&mut self, node: &MetadataNode, field: Field) {
        for id in self.catalog.list(node, field) {
            let parameter = self.open_template_parameter(id);
            if tag_of(&parameter) == dw::DW_TAG_GNU_template_parameter_pack {
                for id in self.catalog.list(&parameter, Field::Value) {
                    self.open_template_parameter(id);
                    self.out.close();
                }
            }
            self.out.close();
        }
    }

    fn open_template_parameter(&mut self, id: MetadataId) -> MetadataNode {
        let node = self.catalog.read(MetadataValue::Node(id));
        let is_type = node.kind == MetadataKind::TemplateTypeParameter;
        self.out.open(if is_type {
            dw::DW_TAG_template_type_parameter
        } else {
            tag_of(&node)
        });
        self.name(&node);
        self.refer(dw::DW_AT_type, node.get(Field::Type));
        self.out
            .flag(dw::DW_AT_default_value, node.number(Field::Defaulted) != 0);
        match node.get(Field::Value) {
            MetadataValue::String(_) => {
                self.string(dw::DW_AT_GNU_template_name, &node, Field::Value)
            }
            MetadataValue::Address(symbol, offset)
                if has_plain_address(self.catalog.module, symbol) =>
            {
                let mut value = Expression::default();
                value.address(self.out.format(), object_id(symbol));
                value.apply(dw::DW_OP_plus, offset);
                value.operator(dw::DW_OP_stack_value);
                self.out.expression(dw::DW_AT_location, &value);
            }
            value => self.constant(dw::DW_AT_const_value, value, node.get(Field::Type)),
        }
        node
    }

    /// Writes an attribute, if `value` is a constant. `ty` tells whether the constant is signed.
    pub(super) fn constant(&mut self, name: DwAt, value: MetadataValue, ty: MetadataValue) {
        let MetadataValue::Constant(own, bits) = value else {
            return;
        };
        match value.number() {
            Some(number @ ..0) if self.is_signed(ty) => self.integer(name, number, true),
            Some(_) => self.integer(name, bits as i128, false),
            None => self.out.block(
                name,
                &bits.to_le_bytes()[..own.bytes().next_power_of_two().min(16) as usize],
            ),
        }
    }

    pub(super) fn integer(&mut self, name: DwAt, value: i128, is_signed: bool) {
        match (u64::try_from(value), i64::try_from(value)) {
            (_, Ok(value)) if is_signed => self.out.signed(name, value),
            (Ok(value), _) => self.out.unsigned(name, value),
            _ => self.out.block(name, &value.to_le_bytes()),
        }
    }

    /// A type, and then the chain of its base types.
    fn bases(&self, ty: MetadataValue) -> impl Iterator<Item = MetadataNode> {
        let read = |ty: MetadataValue| ty.node().map(|_| self.catalog.read(ty));
        std::iter::successors(read(ty), move |node| read(node.get(Field::BaseType))).take(MAX_CHAIN)
    }

    fn is_signed(&self, ty: MetadataValue) -> bool {
        let encoding = self
            .bases(ty)
            .last()
            .map_or(0, |node| node.number(Field::Encoding));
        [dw::DW_ATE_signed, dw::DW_ATE_signed_char].contains(&dw::DwAte(encoding as u8))
    }

    /// The size of a variable in bits, or `UNKNOWN_SIZE`.
    pub(super) fn size_of_variable(&mut self, id: MetadataId) -> u32 {
        if let Some(&known) = self.sizes.get(&id) {
            return known;
        }
        let ty = self.catalog.read(MetadataValue::Node(id)).get(Field::Type);
        let sized = self
            .bases(ty)
            .find(|node| node.kind != MetadataKind::DerivedType || node.number(Field::Size) != 0);
        let size = sized
            .and_then(|node| u32::try_from(node.number(Field::Size)).ok())
            .filter(|&size| size != 0);
        *self.sizes.entry(id).or_insert(size.unwrap_or(UNKNOWN_SIZE))
    }
}
