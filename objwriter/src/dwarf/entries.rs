//! A function's entries in `.debug_info`, and their range lists.

use std::ops::Range;

use gimli::constants as dw;
use rustc_hash::FxHashSet;

use super::abbreviations::Shape;
use super::record::{Hole, Record, push_string};
use super::{Format, FunctionRecords, Row, Scope};
use crate::FixupKind;

/// A run of code that belongs to an inlined call, or to calls inlined into that.
struct Run {
    scope: u32,
    code: Range<u32>,
}

pub fn encode_function(format: Format, scopes: &[Scope], rows: &[Row], records: &mut FunctionRecords) {
    let runs = find_runs(scopes, rows, records.size);
    let entries = &mut records.entries;
    push_declaration(entries, &scopes[0], [Shape::Function, Shape::FunctionWithLinkageName], !runs.is_empty());
    push_one_range(entries, format, &(0..records.size));
    entries.bytes.extend([1, dw::DW_OP_call_frame_cfa.0]);
    if !runs.is_empty() {
        encode_calls(format, scopes, &runs, records);
    }
}

/// Returns the runs of each inlined scope together, in the order of the code. Each step of the walk between two
/// scopes starts or ends a run, so the time follows the size of the result.
fn find_runs(scopes: &[Scope], rows: &[Row], size: u32) -> Vec<Run> {
    let mut runs = Vec::new();
    if scopes.len() == 1 {
        return runs;
    }
    let mut starts = vec![0; scopes.len()];
    let mut current = 0;
    for (offset, scope) in rows.iter().map(|row| (row.offset, row.scope)).chain([(size, 0)]) {
        let (mut leaving, mut entering) = (current as usize, scope as usize);
        while leaving != entering {
            if leaving > entering {
                if starts[leaving] < offset {
                    runs.push(Run { scope: leaving as u32, code: starts[leaving]..offset });
                }
                leaving = scopes[leaving].caller as usize;
            } else {
                starts[entering] = offset;
                entering = scopes[entering].caller as usize;
            }
        }
        current = scope;
    }
    runs.sort_by_key(|run| run.scope);
    runs
}

/// Writes the tree of inlined calls in preorder, and closes the function's own list of children.
fn encode_calls(format: Format, scopes: &[Scope], runs: &[Run], records: &mut FunctionRecords) {
    let mut calls: Vec<&[Run]> = runs.chunk_by(|first, second| first.scope == second.scope).collect();
    let caller = |runs: &[Run]| scopes[runs[0].scope as usize].caller;
    calls.sort_by_key(|runs| caller(runs));
    let children = |scope: u32| {
        &calls[calls.partition_point(|runs| caller(runs) < scope)..calls.partition_point(|runs| caller(runs) <= scope)]
    };

    let mut described = FxHashSet::default();
    let mut pending = vec![children(0).iter()];
    while let Some(siblings) = pending.last_mut() {
        let Some(runs) = siblings.next() else {
            records.entries.bytes.push(0);
            pending.pop();
            continue;
        };
        let (scope, children) = (&scopes[runs[0].scope as usize], children(runs[0].scope));
        if described.insert(scope.identity) {
            records.origins.push((scope.identity, encode_origin(scope)));
        }
        encode_call(format, scope, runs, !children.is_empty(), records);
        if !children.is_empty() {
            pending.push(children.iter());
        }
    }
}

fn encode_origin(scope: &Scope) -> Record {
    let mut origin = Record::default();
    push_declaration(&mut origin, scope, [Shape::Origin, Shape::OriginWithLinkageName], false);
    origin.bytes.push(dw::DW_INL_inlined.0);
    origin
}

fn encode_call(format: Format, scope: &Scope, runs: &[Run], has_children: bool, records: &mut FunctionRecords) {
    let entries = &mut records.entries;
    let shape = if runs.len() == 1 { Shape::ContiguousCall } else { Shape::ScatteredCall };
    entries.bytes.push(shape.code(has_children));
    entries.push_hole(Hole::Origin(scope.identity));
    entries.push_hole(Hole::File(scope.call.file));
    entries.push_unsigned(scope.call.line);
    entries.push_unsigned(scope.call.column);
    if let [run] = runs {
        push_one_range(entries, format, &run.code);
    } else {
        entries.push_hole(Hole::Ranges(records.ranges.bytes.len() as u32));
        push_range_list(&mut records.ranges, format, runs);
    }
}

/// `shapes` are the one without and the one with a linkage name.
fn push_declaration(record: &mut Record, scope: &Scope, shapes: [Shape; 2], has_children: bool) {
    let has_linkage_name = !scope.linkage_name.is_empty();
    record.bytes.push(shapes[usize::from(has_linkage_name)].code(has_children));
    push_string(&mut record.bytes, if scope.name.is_empty() { scope.linkage_name } else { scope.name });
    record.push_hole(Hole::File(scope.declaration.file));
    record.push_unsigned(scope.declaration.line);
    record.bytes.push(scope.is_external.into());
    if has_linkage_name {
        push_string(&mut record.bytes, scope.linkage_name);
    }
}

fn push_one_range(record: &mut Record, format: Format, code: &Range<u32>) {
    record.push_hole(Hole::Address(code.start));
    record.push_distance(format, FixupKind::Absolute32, code.start, code.end);
}

fn push_range_list(record: &mut Record, format: Format, runs: &[Run]) {
    let bounds = runs.iter().map(|run| [run.code.start, run.code.end]);
    if format.version < 5 {
        let base_address_mark = [0xff; 8];
        record.bytes.extend(base_address_mark);
        record.push_hole(Hole::Address(0));
        bounds.flatten().for_each(|offset| record.push_distance(format, FixupKind::Absolute64, 0, offset));
    } else if format.is_symbolic {
        for bounds in bounds {
            record.bytes.push(dw::DW_RLE_start_end.0);
            bounds.into_iter().for_each(|offset| record.push_hole(Hole::Address(offset)));
        }
    } else {
        record.bytes.push(dw::DW_RLE_base_address.0);
        record.push_hole(Hole::Address(0));
        for bounds in bounds {
            record.bytes.push(dw::DW_RLE_offset_pair.0);
            bounds.into_iter().for_each(|offset| record.push_unsigned(offset));
        }
    }
    record.bytes.extend_from_slice(end_of_range_list(format));
}

pub fn end_of_range_list(format: Format) -> &'static [u8] {
    if format.version < 5 { &[0; 16] } else { &[dw::DW_RLE_end_of_list.0] }
}
