//! The addresses of symbols, constants and jump tables in each code model, and the thread pointer.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{jump_table, pooled};
use rcc_codegen::target::class_of;
use rcc_codegen::{SymbolAccess, TableEntry};
use rcc_ir::{CodeModel, Type, Value};

use super::memory::indexed;
use crate::features::THREAD_REGISTERS;
use crate::instructions::keywords::Names;
use crate::instructions::*;

fn is_tiny(selector: &Selector) -> bool {
    selector.context.options.code_model == CodeModel::Tiny
}

/// Whether `adrp` gives the page of a symbol.
#[inline]
pub fn has_page(selector: &Selector, address: Value) -> bool {
    selector.is_near_symbol(address) && !is_tiny(selector)
}

/// The operand with which `ADDRESS` gives the address of a symbol.
pub fn located(selector: &Selector, address: Value) -> Operand {
    let modifier = match (selector.access(address), is_tiny(selector)) {
        (SymbolAccess::Absolute, _) => Modifier::Absolute,
        (SymbolAccess::Near, false) => Modifier::Direct,
        (SymbolAccess::Near, true) => Modifier::Tiny,
        (_, false) => Modifier::Got,
        (_, true) => Modifier::TinyGot,
    };
    selector.symbol(address, modifier)
}

/// The same for a jump table or a pooled constant.
fn in_tables(selector: &Selector, address: Operand) -> Operand {
    address.with_modifier(match selector.context.table_access() {
        SymbolAccess::Absolute => Modifier::Absolute,
        _ if is_tiny(selector) => Modifier::Tiny,
        _ => Modifier::Direct,
    })
}

pub fn pool(selector: &mut Selector, constant: Value) -> Operand {
    let address = pooled(selector, constant);
    in_tables(selector, address)
}

pub fn jump_through_table(selector: &mut Selector, jump: Value, index: Value) {
    let class = class_of(Type::POINTER);
    let table = jump_table(selector, jump);
    let table = selector.compute(ADDRESS, class, &[in_tables(selector, table)]);
    let (load, size) = match selector.context.options.table_entry() {
        TableEntry::ShortDistance => (LDRSW, 2),
        _ => (LDRX, 3),
    };
    let entry = indexed(selector, table, index, size);
    let distance = selector.compute(load, class, &entry);
    let target = selector.compute(ADDXrr, class, &[table, distance]);
    selector.emit(BR, &[target]);
}

pub fn thread_pointer(selector: &mut Selector) -> Operand {
    let mut others = THREAD_REGISTERS.iter();
    let (opcode, number) = match others.find(|(feature, _)| selector.features & feature != 0) {
        Some((_, name)) => (MRSthread, Names::ReadableRegister.value(name.as_bytes())),
        None => (MRS, Some(0)),
    };
    let number = Operand::Immediate(number.expect("the register has a name"));
    selector.compute(opcode, class_of(Type::POINTER), &[number])
}

pub fn has_usual_thread_register(selector: &Selector, _: Value) -> bool {
    THREAD_REGISTERS
        .iter()
        .all(|(feature, _)| selector.features & feature == 0)
}
