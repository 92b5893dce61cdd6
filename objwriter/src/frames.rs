//! Writes `.eh_frame` and `.debug_frame`: an entry (FDE) for each function, and a common entry
//! (CIE) for each set of options.

use gimli::constants as dw;

use crate::leb128::{push_signed, push_unsigned};
use crate::model::Table;
use crate::{
    Fixup, FixupKind, Label, Object, SectionFlags, SectionHeader, SectionId, Symbol, SymbolId,
    UnwindProgram, UnwindRules,
};

/// An address with its `DW_EH_PE_*` encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub encoding: u8,
    pub target: SymbolId,
}

impl Pointer {
    /// The kind of fixup for an address with this encoding. None if rcc cannot write it.
    pub fn kind(encoding: u8) -> Option<FixupKind> {
        let size = match dw::DwEhPe(encoding & 0x0f) {
            dw::DW_EH_PE_udata2 | dw::DW_EH_PE_sdata2 => 2,
            dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4 => 4,
            dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => 8,
            _ => return None,
        };
        match dw::DwEhPe(encoding & 0x70) {
            dw::DW_EH_PE_absptr => FixupKind::absolute(size),
            dw::DW_EH_PE_pcrel => FixupKind::absolute(size)?.to_relative(),
            _ => None,
        }
    }

    fn size(self) -> u8 {
        Self::kind(self.encoding).map_or(0, |kind| kind.size() as u8)
    }

    fn write(self, table: &mut Table) {
        table.push_address(
            Self::kind(self.encoding).expect("the encoding was checked"),
            Label::Symbol(self.target),
            0,
        );
    }
}

/// How a function's entry differs from the usual one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameOptions {
    pub personality: Option<Pointer>,
    /// The language's own data, such as a table of landing pads.
    pub language_data: Option<Pointer>,
    pub return_address: Option<u16>,
    pub is_signal_frame: bool,
    /// Whether return addresses are signed with AArch64's B key.
    pub uses_second_key: bool,
    /// Whether the target's initial state is left out, as for `.cfi_startproc simple`.
    pub starts_empty: bool,
}

#[derive(Debug)]
pub struct FrameTable {
    rules: UnwindRules,
    /// For `.debug_frame`, the symbol at its start.
    debug_start: Option<SymbolId>,
    /// The size of an address, and the alignment of an entry.
    word_bytes: u8,
    table: Table,
    /// The offset of each common entry, by its options. The symbol of the language data is not part
    /// of the key.
    common_entries: Vec<(FrameOptions, usize)>,
}

impl FrameTable {
    pub fn new(rules: &UnwindRules) -> Self {
        Self {
            rules: *rules,
            debug_start: None,
            word_bytes: 4,
            table: Table::default(),
            common_entries: Vec::new(),
        }
    }

    /// A table that only debuggers read.
    pub fn for_debuggers(rules: &UnwindRules, object: &mut Object) -> Self {
        let start = Some(object.add_symbol(Symbol::temporary(".Ldebug_frame".into())));
        Self {
            debug_start: start,
            word_bytes: object.architecture.address_bytes(),
            table: Table {
                symbol: start,
                ..Table::default()
            },
            ..Self::new(rules)
        }
    }

    /// Returns the offset of the program in the table.
    pub fn add_function(
        &mut self,
        options: FrameOptions,
        function: SymbolId,
        size: u32,
        program: &UnwindProgram,
    ) -> usize {
        let common_entry = self.common_entry(options);
        let debug_start = self.debug_start;
        let word_bytes = self.word_bytes;
        let mut program_start = 0;
        self.table.push_with_length(|table| {
            if let Some(start) = debug_start {
                let address = FixupKind::absolute(word_bytes).expect("addresses have a kind");
                table.push_address(FixupKind::Absolute32, Label::Symbol(start), common_entry);
                table.push_address(address, Label::Code(function, 0), 0);
                table
                    .bytes
                    .extend(&u64::from(size).to_le_bytes()[..word_bytes.into()]);
            } else {
                table
                    .bytes
                    .extend(((table.bytes.len() - common_entry) as u32).to_le_bytes());
                table.push_address(FixupKind::Relative32, Label::Code(function, 0), 0);
                table.bytes.extend(size.to_le_bytes());
                table
                    .bytes
                    .push(options.language_data.map_or(0, Pointer::size));
                if let Some(data) = options.language_data {
                    data.write(table);
                }
            }
            program_start = table.bytes.len();
            end_entry(table, program, word_bytes);
        });
        program_start
    }

    /// Has an address filled in within the latest program.
    pub fn add_fixup(&mut self, fixup: Fixup) {
        self.table.fixups.push(fixup);
    }

    fn common_entry(&mut self, mut options: FrameOptions) -> usize {
        options.language_data = options.language_data.map(|data| Pointer {
            target: SymbolId(0),
            ..data
        });
        if let Some(&(_, offset)) = self
            .common_entries
            .iter()
            .find(|(known, _)| *known == options)
        {
            return offset;
        }
        let offset = self.table.bytes.len();
        let rules = &self.rules;
        let is_debug = self.debug_start.is_some();
        let mut initial = UnwindProgram::default();
        for &step in rules.initial.iter().filter(|_| !options.starts_empty) {
            initial.push(rules, 0, step);
        }
        self.table.push_with_length(|table| {
            let mark = if is_debug { [0xff; 4] } else { [0; 4] };
            let version = 1;
            table.bytes.extend(mark.into_iter().chain([version]));
            write_augmentation_letters(table, options, is_debug);
            push_unsigned(&mut table.bytes, rules.code_alignment.into());
            push_signed(&mut table.bytes, rules.data_alignment.into());
            table
                .bytes
                .push(options.return_address.unwrap_or(rules.return_address) as u8);
            if !is_debug {
                write_augmentation(table, options);
            }
            end_entry(table, &initial, self.word_bytes);
        });
        self.common_entries.push((options, offset));
        offset
    }

    /// Gives None, and adds no section, if the table is empty.
    pub fn add_to(self, object: &mut Object) -> Option<SectionId> {
        let header = match self.debug_start {
            _ if self.common_entries.is_empty() => return None,
            Some(_) => SectionHeader::named(".debug_frame", SectionFlags::empty()),
            None => SectionHeader::named(".eh_frame", SectionFlags::ALLOCATED),
        };
        // A larger alignment would let the linker put zeros between objects, and a zero ends the
        // table.
        Some(object.add_table(header, self.word_bytes.into(), self.table))
    }
}

/// Writes the string that says which optional fields a common entry has.
fn write_augmentation_letters(table: &mut Table, options: FrameOptions, is_debug: bool) {
    let letters = [
        (b'z', !is_debug),
        (b'P', !is_debug && options.personality.is_some()),
        (b'L', !is_debug && options.language_data.is_some()),
        (b'R', !is_debug),
        (b'B', !is_debug && options.uses_second_key),
        (b'S', options.is_signal_frame),
    ];
    for (letter, applies) in letters {
        if applies {
            table.bytes.push(letter);
        }
    }
    table.bytes.push(0);
}

fn write_augmentation(
    table: &mut Table,
    FrameOptions {
        personality,
        language_data,
        ..
    }: FrameOptions,
) {
    table.bytes.push(
        personality.map_or(0, |routine| 1 + routine.size()) + u8::from(language_data.is_some()) + 1,
    );
    if let Some(routine) = personality {
        table.bytes.push(routine.encoding);
        routine.write(table);
    }
    table.bytes.extend(language_data.map(|data| data.encoding));
    table
        .bytes
        .push(dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0);
}

fn end_entry(table: &mut Table, program: &UnwindProgram, alignment: u8) {
    table.bytes.extend_from_slice(&program.bytes);
    table.bytes.resize(
        table.bytes.len().next_multiple_of(alignment.into()),
        dw::DW_CFA_nop.0,
    );
}
