//! Describes structs, classes, unions and enumerations, with their members.

use rcc_ir::{DebugFlags, Field, MetadataId, MetadataKind, MetadataNode, MetadataValue};
use rcc_objwriter::dwarf::Expression;
use rcc_objwriter::dwarf::constants::{self as dw};

use super::{Describer, flags_of, tag_of};

impl Describer<'_> {
    pub(super) fn composite_type(&mut self, node: &MetadataNode) {
        let flags = flags_of(node);
        let is_declaration = flags.contains(DebugFlags::FwdDecl);
        self.out.flag(dw::DW_AT_declaration, is_declaration);
        if !is_declaration || tag_of(node) == dw::DW_TAG_enumeration_type {
            self.out
                .unsigned(dw::DW_AT_byte_size, node.number(Field::Size) / 8);
            self.position(node);
        }
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.refer(dw::DW_AT_containing_type, node.get(Field::VtableHolder));
        self.out
            .flag(dw::DW_AT_enum_class, flags.contains(DebugFlags::EnumClass));
        self.out.flag(
            dw::DW_AT_export_symbols,
            flags.contains(DebugFlags::ExportSymbols),
        );
        if flags.intersects(DebugFlags::TypePassByValue | DebugFlags::TypePassByReference) {
            let is_by_value = flags.contains(DebugFlags::TypePassByValue);
            let convention = if is_by_value {
                dw::DW_CC_pass_by_value
            } else {
                dw::DW_CC_pass_by_reference
            };
            self.out
                .unsigned(dw::DW_AT_calling_convention, convention.0.into());
        }
        self.accessibility(flags);
        self.alignment(node);
        self.template_parameters(node, Field::TemplateParams);
        for id in self.catalog.list(node, Field::Elements) {
            self.element(id, node);
        }
    }

    fn element(&mut self, id: MetadataId, owner: &MetadataNode) {
        let node = self.catalog.read(MetadataValue::Node(id));
        match node.kind {
            MetadataKind::Enumerator => {
                self.out.open(dw::DW_TAG_enumerator);
                self.name(&node);
                self.index_enumerator(&node, owner);
                let value = node.get(Field::Value).number().unwrap_or(0);
                self.integer(
                    dw::DW_AT_const_value,
                    value,
                    node.number(Field::IsUnsigned) == 0,
                );
                self.out.close();
            }
            MetadataKind::DerivedType if tag_of(&node) == dw::DW_TAG_friend => {
                self.out.open(dw::DW_TAG_friend);
                self.refer(dw::DW_AT_friend, node.get(Field::BaseType));
                self.out.close();
            }
            MetadataKind::DerivedType if !flags_of(&node).contains(DebugFlags::StaticMember) => {
                self.member(&node, owner)
            }
            MetadataKind::CompositeType if tag_of(&node) == dw::DW_TAG_variant_part => {
                self.variant_part(&node)
            }
            _ => {
                let entry = self.entry_for(id, Some(node));
                self.out.child(entry);
            }
        }
    }

    /// Describes a field or a base class.
    fn member(&mut self, node: &MetadataNode, owner: &MetadataNode) {
        let flags = flags_of(node);
        let offset = node.number(Field::Offset);
        self.out.open(tag_of(node));
        self.name(node);
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.position(node);
        if flags.contains(DebugFlags::Virtual) {
            // The offset of a virtual base is stored `offset` bytes before the start of the virtual
            // table: `address = this + *(*this - offset)`.
            let mut address = Expression::default();
            address.operator(dw::DW_OP_dup);
            address.operator(dw::DW_OP_deref);
            address.apply(dw::DW_OP_minus, offset as i64);
            address.operator(dw::DW_OP_deref);
            address.operator(dw::DW_OP_plus);
            self.out
                .expression(dw::DW_AT_data_member_location, &address);
            self.out
                .unsigned(dw::DW_AT_virtuality, dw::DW_VIRTUALITY_virtual.0.into());
        } else if flags.contains(DebugFlags::BitField) {
            self.bit_field(offset, node.number(Field::Size));
        } else {
            self.alignment(node);
            self.member_location(offset / 8);
        }
        // From DWARF 3 on, the default accessibility follows from `class` or `struct`.
        let states_default =
            self.out.format().version == 2 && !flags.intersects(DebugFlags::Public);
        self.accessibility(match tag_of(owner) {
            _ if !states_default => flags,
            dw::DW_TAG_class_type => DebugFlags::Private,
            _ => DebugFlags::Public,
        });
        self.out
            .flag(dw::DW_AT_artificial, flags.contains(DebugFlags::Artificial));
        self.out.close();
    }

    fn bit_field(&mut self, offset: u64, size: u64) {
        self.out.unsigned(dw::DW_AT_bit_size, size);
        if self.out.format().version >= 4 {
            return self.out.unsigned(dw::DW_AT_data_bit_offset, offset);
        }
        // DWARF 2 and 3 count from the highest bit of the bytes that hold the field.
        let end = size.saturating_add(offset % 8);
        self.out.unsigned(dw::DW_AT_byte_size, end.div_ceil(8));
        self.out
            .unsigned(dw::DW_AT_bit_offset, end.wrapping_neg() % 8);
        self.member_location(offset / 8);
    }

    fn member_location(&mut self, offset: u64) {
        if self.out.format().version >= 3 {
            return self.out.unsigned(dw::DW_AT_data_member_location, offset);
        }
        let mut address = Expression::default();
        address.with_unsigned(dw::DW_OP_plus_uconst, offset);
        self.out
            .expression(dw::DW_AT_data_member_location, &address);
    }

    fn variant_part(&mut self, node: &MetadataNode) {
        let discriminant = self.catalog.read(node.get(Field::Discriminator));
        self.out.open(dw::DW_TAG_variant_part);
        if discriminant.kind == MetadataKind::DerivedType {
            self.out.reference_to_first_child(dw::DW_AT_discr);
            self.member(&discriminant, node);
        }
        for id in self.catalog.list(node, Field::Elements) {
            let variant = self.catalog.read(MetadataValue::Node(id));
            self.out.open(dw::DW_TAG_variant);
            self.constant(
                dw::DW_AT_discr_value,
                variant.get(Field::ExtraData),
                discriminant.get(Field::BaseType),
            );
            self.member(&variant, node);
            self.out.close();
        }
        self.out.close();
    }
}
