//! Writes `.gcc_except_table`, which gives each range of calls its landing pad and says what that
//! catches.

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use crate::leb128::{push_signed, push_unsigned};
use crate::{Fixup, FixupKind, Label, SymbolId};

/// How `.eh_frame` refers to a function's table.
pub const TABLE_ENCODING: u8 = dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0;
/// How the table refers to types, and `.eh_frame` to personality routines: by the distance to a
/// pointer.
pub const INDIRECT_ENCODING: u8 = dw::DW_EH_PE_indirect.0 | TABLE_ENCODING;

/// A range of code, which lasts until the next one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallRange {
    pub start: u32,
    /// The offset of the landing pad, or 0 if exceptions pass through.
    pub pad: u32,
    /// The result of `ExceptionTable::action`, or 0 if the pad only cleans up.
    pub action: u32,
}

#[derive(Debug)]
pub struct ExceptionTable {
    calls: Vec<CallRange>,
    code_size: u32,
    actions: Vec<u8>,
    known_actions: FxHashMap<(i64, u32), u32>,
    filters: Vec<u8>,
    filter_offsets: Vec<u32>,
}

impl ExceptionTable {
    /// `selectors` holds the filters: lists of selectors, each ending in 0.
    pub fn new(selectors: &[u32], code_size: u32) -> Self {
        let mut filters = Vec::new();
        let mut filter_offsets = Vec::new();
        for &selector in selectors {
            filter_offsets.push(filters.len() as u32);
            push_unsigned(&mut filters, selector.into());
        }
        Self {
            calls: Default::default(),
            code_size,
            actions: Default::default(),
            known_actions: Default::default(),
            filters,
            filter_offsets,
        }
    }

    /// The selector of the list at this position among the filters.
    pub fn filter_selector(&self, position: u32) -> i64 {
        -1 - i64::from(self.filter_offsets[position as usize])
    }

    /// The action that tries `selector`, and then the action `next` unless that is 0.
    pub fn action(&mut self, selector: i64, next: u32) -> u32 {
        *self
            .known_actions
            .entry((selector, next))
            .or_insert_with(|| {
                let action = self.actions.len() as u32 + 1;
                push_signed(&mut self.actions, selector);
                let distance = if next == 0 {
                    0
                } else {
                    i64::from(next - 1) - self.actions.len() as i64
                };
                push_signed(&mut self.actions, distance);
                action
            })
    }

    /// Calls must be added in order of address.
    pub fn add_call(&mut self, call: CallRange) {
        if self
            .calls
            .last()
            .is_none_or(|last| (last.pad, last.action) != (call.pad, call.action))
        {
            self.calls.push(call);
        }
    }

    /// `types` are pointers to the types, by selector. If `is_symbolic`, offsets in the code are
    /// left to the assembler.
    pub fn write(
        &self,
        function: SymbolId,
        types: &[Option<SymbolId>],
        is_symbolic: bool,
    ) -> (Vec<u8>, Vec<Fixup>) {
        let (calls, mut fixups) = self.write_calls(function, is_symbolic);
        let mut body = vec![if is_symbolic {
            dw::DW_EH_PE_udata4.0
        } else {
            dw::DW_EH_PE_uleb128.0
        }];
        push_unsigned(&mut body, calls.len() as u64);

        let mut bytes = vec![dw::DW_EH_PE_omit.0];
        if types.is_empty() && self.filters.is_empty() {
            bytes.push(dw::DW_EH_PE_omit.0);
        } else {
            bytes.push(INDIRECT_ENCODING);
            push_unsigned(
                &mut bytes,
                (body.len() + calls.len() + self.actions.len() + 4 * types.len()) as u64,
            );
        }
        bytes.extend(body);
        for fixup in fixups.iter_mut() {
            fixup.offset += bytes.len() as u64;
        }
        bytes.extend(calls);
        bytes.extend(&self.actions);
        for ty in types.iter().rev() {
            fixups.extend(ty.map(|ty| {
                Fixup::new(bytes.len() as u64, FixupKind::Relative32, Label::Symbol(ty))
            }));
            bytes.extend([0; 4]);
        }
        bytes.extend(&self.filters);
        (bytes, fixups)
    }

    fn write_calls(&self, function: SymbolId, is_symbolic: bool) -> (Vec<u8>, Vec<Fixup>) {
        let mut bytes = Vec::new();
        let mut fixups = Vec::new();
        let ends = self
            .calls
            .iter()
            .skip(1)
            .map(|next| next.start)
            .chain([self.code_size]);
        for (call, end) in self.calls.iter().zip(ends) {
            for (from, to) in [(0, call.start), (call.start, end), (0, call.pad)] {
                if is_symbolic {
                    let fixup = Fixup::new(
                        bytes.len() as u64,
                        FixupKind::Absolute32,
                        Label::Code(function, to),
                    );
                    fixups.push(Fixup {
                        minus: Some(Label::Code(function, from)),
                        ..fixup
                    });
                    bytes.extend([0; 4]);
                } else {
                    push_unsigned(&mut bytes, (to - from).into());
                }
            }
            push_unsigned(&mut bytes, call.action.into());
        }
        (bytes, fixups)
    }
}
