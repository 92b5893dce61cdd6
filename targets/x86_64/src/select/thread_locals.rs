//! The ways to a thread-local variable. Linkers rewrite those that call, so each is one instruction
//! until it is encoded.

use rcc_codegen::machine::{Modifier, Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::Value;

use super::POINTER;
use super::address::from_next_instruction;
use crate::conventions::SYSTEM_V;
use crate::instructions::*;
use crate::registers::{FILE, FS, RAX};

/// The linker defines this at the start of the library's block.
const BLOCK_START: &str = "_TLS_MODULE_BASE_";

/// Where the thread's segment holds its own address.
pub fn thread_pointer(_: &Selector) -> Memory {
    memory_at(Operand::used(FS), 0)
}

pub fn in_thread_segment(selector: &Selector, offset: Value) -> Memory {
    memory_at(Operand::used(FS), selector.node(offset).immediate())
}

fn displaced_by(base: Operand, symbol: Operand) -> Memory {
    [base, Operand::None, Operand::Immediate(1), symbol]
}

pub fn thread_offset(selector: &mut Selector, symbol: Value) -> Memory {
    let base = selector.compute(MOV64rm, POINTER, &thread_pointer(selector));
    displaced_by(base, selector.symbol(symbol, Modifier::ThreadOffset))
}

pub fn in_thread_block(selector: &mut Selector, block: Value, symbol: Value) -> Memory {
    displaced_by(
        selector.operand(block),
        selector.symbol(symbol, Modifier::BlockOffset),
    )
}

/// Leaves the address of a thread-local in `rax`.
pub fn find_thread_local(selector: &mut Selector, symbol: Value) {
    if selector.context.options.uses_tls_descriptors {
        call_descriptor(selector, selector.symbol(symbol, Modifier::Descriptor));
    } else {
        call_routine(selector, selector.symbol(symbol, Modifier::ThreadDynamic));
    }
}

/// Leaves the address of the block that holds a thread-local in `rax`.
pub fn find_thread_block(selector: &mut Selector, symbol: Value) {
    if selector.context.options.uses_tls_descriptors {
        let start = selector
            .machine
            .runtime_operand(BLOCK_START, Modifier::Descriptor);
        call_descriptor(selector, start);
    } else {
        call_routine(selector, selector.symbol(symbol, Modifier::ThreadBlock));
    }
}

fn call_routine(selector: &mut Selector, entry: Operand) {
    let modifier = match selector.context.module.runtime_binds_eagerly {
        true => Modifier::Got,
        false => Modifier::Plt,
    };
    let routine = selector.machine.runtime_operand("__tls_get_addr", modifier);
    let effects = [
        routine,
        selector.machine.clobbers(SYSTEM_V.clobbers),
        Operand::defined(RAX),
    ];
    selector.emit(
        TLSCALL,
        &[&from_next_instruction(entry)[..], &effects].concat(),
    );
}

/// A resolver should keep all other registers, but those of glibc before 2.40 keep only integers.
fn call_descriptor(selector: &mut Selector, descriptor: Operand) {
    let integers = FILE.bank(POINTER.bank).allocatable - RegisterSet::single(RAX);
    let effects = [
        selector.machine.clobbers(SYSTEM_V.clobbers - integers),
        Operand::defined(RAX),
    ];
    selector.emit(
        TLSDESCCALL,
        &[&from_next_instruction(descriptor)[..], &effects].concat(),
    );
}
