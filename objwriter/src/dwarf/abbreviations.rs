//! The shapes of entries. All units share one table, and an entry's code follows from its shape.

use gimli::constants::*;

use crate::leb128::push_unsigned;

type Attributes = &'static [(DwAt, DwForm)];

const UNIT: Attributes = &[
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_language, DW_FORM_data2),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_ranges, DW_FORM_sec_offset),
];
const DIRECTORY: Attributes = &[(DW_AT_comp_dir, DW_FORM_string)];
const DECLARATION: Attributes = &[
    (DW_AT_name, DW_FORM_string),
    (DW_AT_decl_file, DW_FORM_udata),
    (DW_AT_decl_line, DW_FORM_udata),
    (DW_AT_external, DW_FORM_flag),
];
const LINKAGE_NAME: Attributes = &[(DW_AT_linkage_name, DW_FORM_string)];
const INLINE: Attributes = &[(DW_AT_inline, DW_FORM_data1)];
const FRAME_BASE: Attributes = &[(DW_AT_frame_base, DW_FORM_exprloc)];
const CALL: Attributes = &[
    (DW_AT_abstract_origin, DW_FORM_ref4),
    (DW_AT_call_file, DW_FORM_udata),
    (DW_AT_call_line, DW_FORM_udata),
    (DW_AT_call_column, DW_FORM_udata),
];
const ONE_RANGE: Attributes = &[(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_data4)];
const RANGE_LIST: Attributes = &[(DW_AT_ranges, DW_FORM_sec_offset)];

#[derive(Clone, Copy)]
pub enum Shape {
    Unit,
    UnitWithDirectory,
    Function,
    FunctionWithLinkageName,
    Origin,
    OriginWithLinkageName,
    ContiguousCall,
    ScatteredCall,
}

const SHAPES: [(Shape, DwTag, &[Attributes]); 8] = [
    (Shape::Unit, DW_TAG_compile_unit, &[UNIT]),
    (Shape::UnitWithDirectory, DW_TAG_compile_unit, &[UNIT, DIRECTORY]),
    (Shape::Function, DW_TAG_subprogram, &[DECLARATION, ONE_RANGE, FRAME_BASE]),
    (Shape::FunctionWithLinkageName, DW_TAG_subprogram, &[DECLARATION, LINKAGE_NAME, ONE_RANGE, FRAME_BASE]),
    (Shape::Origin, DW_TAG_subprogram, &[DECLARATION, INLINE]),
    (Shape::OriginWithLinkageName, DW_TAG_subprogram, &[DECLARATION, LINKAGE_NAME, INLINE]),
    (Shape::ContiguousCall, DW_TAG_inlined_subroutine, &[CALL, ONE_RANGE]),
    (Shape::ScatteredCall, DW_TAG_inlined_subroutine, &[CALL, RANGE_LIST]),
];

impl Shape {
    pub fn code(self, has_children: bool) -> u8 {
        1 + 2 * self as u8 + u8::from(has_children)
    }
}

/// The contents of `.debug_abbrev`.
pub fn table() -> Vec<u8> {
    let mut bytes = Vec::new();
    for (shape, tag, attributes) in SHAPES {
        for has_children in [false, true] {
            bytes.push(shape.code(has_children));
            push_unsigned(&mut bytes, tag.0.into());
            bytes.push(has_children.into());
            for (name, form) in attributes.iter().copied().flatten() {
                push_unsigned(&mut bytes, name.0.into());
                push_unsigned(&mut bytes, form.0.into());
            }
            bytes.extend([0, 0]);
        }
    }
    bytes.push(0);
    bytes
}
