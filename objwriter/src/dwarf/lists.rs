//! Lists of ranges and of locations.

use std::ops::Range;

use gimli::constants::{self as dw, DwForm};

use super::record::{Hole, List, Record};
use super::{Expression, Format};
use crate::FixupKind;

/// In assembly text, an offset below this gets three bytes. That leaves room for inline assembly to
/// grow.
const SHORT_OFFSET_LIMIT: u32 = 1 << 16;

pub fn form(format: Format, list: List) -> DwForm {
    match list {
        _ if format.version < 5 => dw::DW_FORM_sec_offset,
        List::Ranges => dw::DW_FORM_rnglistx,
        List::Locations => dw::DW_FORM_loclistx,
    }
}

/// Appends a list. Only the entries of a location list have expressions.
pub fn push<'a>(
    record: &mut Record,
    format: Format,
    list: List,
    entries: impl Iterator<Item = (Range<u32>, Option<&'a Expression>)>,
) {
    record.push_hole(Hole::BeginList(list));
    if format.version >= 5 {
        push_version5(record, format, list, entries);
    } else {
        push_version4(record, format, list, entries);
    }
    record.push_hole(Hole::EndList);
}

fn push_version5<'a>(
    record: &mut Record,
    format: Format,
    list: List,
    entries: impl Iterator<Item = (Range<u32>, Option<&'a Expression>)>,
) {
    let [base, pair, end] = match list {
        List::Ranges => [
            dw::DW_RLE_base_addressx.0,
            dw::DW_RLE_offset_pair.0,
            dw::DW_RLE_end_of_list.0,
        ],
        List::Locations => [
            dw::DW_LLE_base_addressx.0,
            dw::DW_LLE_offset_pair.0,
            dw::DW_LLE_end_of_list.0,
        ],
    };
    // gdb 13 takes offsets in a split location list from the wrong base.
    let has_base = !(format.is_split && list == List::Locations);
    if has_base {
        record.bytes.push(base);
        record.push_hole(Hole::AddressIndex(0));
    }
    let push_distance = |record: &mut Record, from: u32, to: u32| {
        let size = if to - from < SHORT_OFFSET_LIMIT { 3 } else { 5 };
        record.push_distance(format, FixupKind::PaddedLeb128 { size }, from, to);
    };
    for (Range { start, end }, expression) in entries {
        if has_base {
            record.bytes.push(pair);
            push_distance(record, 0, start);
            push_distance(record, 0, end);
        } else {
            record.bytes.push(dw::DW_LLE_startx_length.0);
            record.push_hole(Hole::AddressIndex(start));
            push_distance(record, start, end);
        }
        if let Some(expression) = expression {
            record.push_unsigned(expression.size(format) as u32);
            record.append(&expression.0);
        }
    }
    record.bytes.push(end);
}

fn push_version4<'a>(
    record: &mut Record,
    format: Format,
    list: List,
    entries: impl Iterator<Item = (Range<u32>, Option<&'a Expression>)>,
) {
    let is_split = format.is_split && list == List::Locations;
    for (range, expression) in entries {
        let Ok(size) = u16::try_from(expression.map_or(0, |expression| expression.size(format)))
        else {
            continue;
        };
        if is_split {
            record.bytes.push(dw::DW_LLE_startx_length.0);
            record.push_hole(Hole::AddressIndex(range.start));
            record.push_distance(format, FixupKind::Absolute32, range.start, range.end);
        } else {
            record.push_hole(Hole::Address(range.start));
            record.push_hole(Hole::Address(range.end));
        }
        if let Some(expression) = expression {
            record.bytes.extend(size.to_le_bytes());
            record.append(&expression.0);
        }
    }
    record
        .bytes
        .extend_from_slice(if is_split { &[0] } else { &[0; 16] });
}
