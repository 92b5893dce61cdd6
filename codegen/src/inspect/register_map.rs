//! Where the allocator has put each variable, as data and as text.

use std::fmt;
use std::ops::Range;

use super::SlotIndex;
use crate::analysis::Point;
use crate::machine::Virtual;

/// Where each variable is at each slot index.
#[derive(Debug, Default)]
pub struct RegisterMap {
    pub blocks: Vec<(rcc_ir::BlockId, Range<u32>)>,
    pub rows: Vec<RegisterMapRow>,
}

#[derive(Debug)]
pub struct RegisterMapRow {
    /// The variable's registers, with its leader first.
    pub values: Vec<Virtual>,
    pub live: Vec<Range<u32>>,
    /// The parts of `live` that have a register, with its name.
    pub assigned: Vec<(Range<u32>, &'static str)>,
    /// The stack slot that holds it in the rest of `live`, or `None` if it is rematerialised.
    pub slot: Option<rcc_ir::SlotId>,
    pub uses: Vec<u32>,
}

impl fmt::Display for RegisterMap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "********** REGISTER MAP **********")?;
        for row in &self.rows {
            write!(out, "\n%{} ->", row.values[0].0)?;
            for (range, register) in &row.assigned {
                write!(
                    out,
                    " ${register} [{},{})",
                    SlotIndex(Point(range.start)),
                    SlotIndex(Point(range.end))
                )?;
            }
            match row.slot {
                Some(slot) => write!(out, " %stack.{}", slot.0)?,
                None if row.assigned.is_empty() => write!(out, " computed again where it is used")?,
                None => {}
            }
        }
        Ok(())
    }
}
