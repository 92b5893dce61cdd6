//! The addresses of symbols, constants and jump tables in each code model.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{jump_table, pooled, pooled_lane};
use rcc_codegen::{SymbolAccess, TableEntry};
use rcc_ir::{CodeModel, Value};

use super::POINTER;
use super::address::from_next_instruction;
use crate::instructions::*;

const GOT: &str = "_GLOBAL_OFFSET_TABLE_";
/// No symbol of a kernel lies nearer than this to the end of the address space.
const SHORT_OFFSET_LIMIT: i64 = 1 << 20;

/// Whether a symbol's address is a 32-bit number.
pub fn is_short_address(selector: &Selector, symbol: Value) -> bool {
    selector.context.options.has_short_addresses() && selector.access(symbol) == SymbolAccess::Near
}

/// The displacement for `symbol + offset` beside registers, if that is a 32-bit number.
#[inline]
pub fn short_displacement(selector: &Selector, symbol: Value, offset: i64) -> Option<Operand> {
    let fits = selector.context.options.has_short_addresses()
        && selector.is_near_symbol(symbol)
        && (0..SHORT_OFFSET_LIMIT).contains(&offset);
    let mut displacement = fits.then(|| selector.symbol(symbol, Modifier::Absolute))?;
    if let Operand::Address { addend, .. } = &mut displacement {
        *addend += offset as i32;
    }
    Some(displacement)
}

/// The GOT's address plus the 64-bit number that `modifier` takes from a symbol.
pub fn from_got(selector: &mut Selector, symbol: Value, modifier: Modifier) -> Memory {
    let offset = selector.symbol(symbol, modifier);
    beyond_got(selector, offset)
}

fn beyond_got(selector: &mut Selector, offset: Operand) -> Memory {
    let got = selector.machine.runtime_operand(GOT, Modifier::GotDistance);
    let base = match selector.context.options.code_model {
        CodeModel::Large => selector.compute(FINDGOT, POINTER, &[got]),
        _ => selector.compute(LEA64, POINTER, &from_next_instruction(got)),
    };
    let index = selector.compute(MOV64ri, POINTER, &[offset]);
    [base, index, Operand::Immediate(1), Operand::Immediate(0)]
}

/// The memory of a jump table or a pooled constant.
#[inline]
fn in_tables(selector: &mut Selector, address: Operand) -> Memory {
    match selector.context.table_access() {
        SymbolAccess::Near => from_next_instruction(address),
        SymbolAccess::Absolute => {
            let number = address.with_modifier(Modifier::Absolute);
            memory_at(selector.compute(MOV64ri, POINTER, &[number]), 0)
        }
        _ => beyond_got(selector, address.with_modifier(Modifier::GotOffset)),
    }
}

pub fn pool(selector: &mut Selector, constant: Value) -> Memory {
    let address = pooled(selector, constant);
    in_tables(selector, address)
}

pub fn pool_lane(selector: &mut Selector, constant: Value) -> Memory {
    let address = pooled_lane(selector, constant);
    in_tables(selector, address)
}

/// Jumps through an entry of a new jump table.
pub fn jump_through_table(selector: &mut Selector, jump: Value, index: Value) {
    let index = selector.operand(index);
    let table = jump_table(selector, jump);
    let (load, size) = match selector.context.options.table_entry() {
        TableEntry::ShortDistance => (MOVSX64rm32, 4),
        TableEntry::LongDistance => (MOV64rm, 8),
        TableEntry::Address => {
            let table = table.with_modifier(Modifier::Absolute);
            return selector.emit(JMPm, &[Operand::None, index, Operand::Immediate(8), table]);
        }
    };
    let table = in_tables(selector, table);
    let base = selector.compute(LEA64, POINTER, &table);
    let distance = selector.compute(
        load,
        POINTER,
        &[base, index, Operand::Immediate(size), Operand::Immediate(0)],
    );
    let target = selector.compute(ADD64rr, POINTER, &[distance, base]);
    selector.emit(JMPr, &[target]);
}
