//! `.debug_aranges`: the code of each unit.

use super::ADDRESS_SIZE;
use super::record::Hole;
use super::tables::{Section, Tables};
use super::units::WrittenUnit;
use crate::{FixupKind, Object};

const VERSION: u16 = 2;
/// This follows the header, to align the pairs of an address and a size.
const PADDING: [u8; 4] = [0; 4];

pub fn add_section(object: &mut Object, units: &[WrittenUnit], tables: &mut Tables) {
    let mut section = Section::new(object, "aranges", false);
    for unit in units {
        section.table.push_with_length(|table| {
            let segment_size = 0;
            table.bytes.extend(VERSION.to_le_bytes());
            unit.refer(table);
            table.bytes.extend([ADDRESS_SIZE, segment_size]);
            table.bytes.extend(PADDING);
            for function in unit.functions {
                let size = Hole::Distance {
                    kind: FixupKind::Absolute64,
                    from: 0,
                    to: function.size,
                };
                tables.push_address(table, Hole::Address(0), function.symbol);
                tables.push_address(table, size, function.symbol);
            }
            table.bytes.extend([0; 2 * ADDRESS_SIZE as usize]);
        });
    }
    section.add_to(object);
}
