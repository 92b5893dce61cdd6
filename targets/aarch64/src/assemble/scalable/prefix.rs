//! Warns about a misused `movprfx`, whose effect would be unpredictable.
//!
//! `movprfx` copies a vector for the next instruction to update, and a processor may fuse the two.
//! So that instruction must update the same vector and read it nowhere else. After a predicated
//! `movprfx`, it must also merge under the same predicate, with elements of the same size.

use rcc_assembler::{Assembler, Origin};
use rcc_codegen::machine::{MachineOpcode, Register};

use crate::assemble::Rows;
use crate::assemble::fit::Fitted;
use crate::assemble::items::Item;
use crate::instructions::scalable::{Scalable, is_scalable, may_follow_prefix};
use crate::instructions::{Kind, MOVPRFX, row, takes_prefix};

/// The error is the text of a warning.
type Verdict = Result<(), &'static str>;

/// A `movprfx` that awaits its instruction.
struct Prefix {
    section: usize,
    origin: Origin,
    destination: Register,
    /// The governing predicate, and the size of the elements in bytes.
    predication: Option<(Register, u8)>,
}

/// The latest instruction of each section, where that is `movprfx`.
#[derive(Default)]
pub struct Prefixes(Vec<Prefix>);

/// The registers among `items` that have this letter, with their suffixes.
fn registers(items: &[Item], letter: u8) -> impl Iterator<Item = (Register, &'static str)> {
    items.iter().filter_map(move |item| match *item {
        Item::Register(named, suffix) if named.letter == letter => Some((named.register, suffix)),
        _ => None,
    })
}

fn element_bytes(suffix: &str) -> u8 {
    match suffix {
        ".h" => 2,
        ".s" => 4,
        ".d" => 8,
        ".q" => 16,
        _ => 1,
    }
}

/// Whether the text of a row names its destination again, as a source.
fn repeats_destination(opcode: MachineOpcode) -> bool {
    let mut kinds = row(opcode).fields.iter().map(|field| field.kind);
    kinds.any(|kind| matches!(kind, Kind::Scalable(Scalable::Repeated { .. })))
}

impl Prefix {
    fn check(&self, opcode: MachineOpcode, items: &[Item]) -> Verdict {
        if row(opcode).mnemonic == "movprfx" {
            Err("instruction opens new dependency sequence without ending previous one")
        } else if !is_scalable(opcode) {
            Err("SVE instruction expected after `movprfx'")
        } else if !takes_prefix(opcode) && !may_follow_prefix(opcode) {
            Err("SVE `movprfx' compatible instruction expected")
        } else {
            self.check_predicate(items)?;
            self.check_destination(opcode, items)?;
            self.check_size(opcode, items)
        }
    }

    fn check_predicate(&self, items: &[Item]) -> Verdict {
        let Some((wanted, _)) = self.predication else {
            return Ok(());
        };
        match registers(items, b'p').next() {
            None => Err("predicated instruction expected after `movprfx'"),
            Some((predicate, "/m")) if predicate == wanted => Ok(()),
            Some((_, "/m")) => Err("predicate register differs from that in preceding `movprfx'"),
            Some(_) => Err("merging predicate expected due to preceding `movprfx'"),
        }
    }

    fn check_destination(&self, opcode: MachineOpcode, items: &[Item]) -> Verdict {
        // A scalar such as `d3` is a part of `z3`.
        let is_destination = |item: &&Item| matches!(item, Item::Register(named, _) if named.register == self.destination);
        let mentions = items.iter().filter(is_destination).count();
        if mentions == 0 {
            Err("output register of preceding `movprfx' not used in current instruction")
        } else if !is_destination(&&items[0]) {
            Err("output register of preceding `movprfx' expected as output")
        } else if mentions > 1 + usize::from(repeats_destination(opcode)) {
            Err("output register of preceding `movprfx' used as input")
        } else {
            Ok(())
        }
    }

    fn check_size(&self, opcode: MachineOpcode, items: &[Item]) -> Verdict {
        // A conversion has elements of the larger of its two sizes, but a shift by doublewords has
        // those of its destination.
        let mut sizes = registers(items, b'z').map(|(_, suffix)| element_bytes(suffix));
        let size = if repeats_destination(opcode) {
            sizes.next()
        } else {
            sizes.max()
        };
        match self.predication {
            Some((_, bytes)) if Some(bytes) != size => {
                Err("register size not compatible with previous `movprfx'")
            }
            _ => Ok(()),
        }
    }
}

impl Prefixes {
    /// Whether an instruction with these rows is `movprfx`, or may come after one.
    #[inline]
    pub fn concern(&self, rows: Rows) -> bool {
        !self.0.is_empty() || rows[0] == MOVPRFX
    }

    /// Checks an instruction against any `movprfx` before it, and notes whether it is one itself.
    pub fn follow(&mut self, assembler: &Assembler<'_>, rows: Rows, items: &[Item]) -> Verdict {
        let section = assembler.section_number();
        let position = self.0.iter().position(|prefix| prefix.section == section);
        let previous = position.map(|position| self.0.remove(position));
        // No row fits while an operand awaits its value.
        let Ok(opcode) = Fitted::new(items).first_fit(rows) else {
            return Ok(());
        };
        if rows[0] == MOVPRFX {
            self.open(assembler, items);
        }
        previous.map_or(Ok(()), |prefix| prefix.check(opcode, items))
    }

    /// Notes a `movprfx` that has these items.
    fn open(&mut self, assembler: &Assembler<'_>, items: &[Item]) {
        let (destination, suffix) = registers(items, b'z').next().expect("it fits a row");
        let predicate = registers(items, b'p').next();
        self.0.push(Prefix {
            section: assembler.section_number(),
            origin: assembler.statement_origin(),
            destination,
            predication: predicate.map(|(predicate, _)| (predicate, element_bytes(suffix))),
        });
    }

    pub fn end(&mut self, assembler: &mut Assembler<'_>) {
        for prefix in self.0.drain(..) {
            let text = "previous `movprfx' sequence has not been closed";
            assembler.warn_at(prefix.origin, text.into());
        }
    }
}
