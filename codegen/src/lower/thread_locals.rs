//! The addresses of thread-local variables.
//!
//! In a shared library, one call finds the block that holds all of the library's own. Later accesses
//! reuse the result of a call that dominates them, among the few latest.

use rcc_ir::{
    BlockId, Builder, ControlFlow, Dominators, Function, Inserter, Node, Opcode, TlsModel, Type,
    Value, intern_name,
};

use crate::legalize::Legalizer;

const MOST_BLOCKS_SEARCHED: usize = 8;
const EMULATION_ROUTINE: &str = "__emutls_get_address";

#[derive(Default)]
pub struct ThreadLocals {
    /// Each `ThreadBlock` node so far, with the block of the input that it was made for.
    blocks: Vec<(BlockId, Value)>,
    /// Those of the input, once they are needed.
    dominators: Option<Box<Dominators>>,
}

impl ThreadLocals {
    /// This thread's instance of a variable, for a node in `block`. `symbol` is the input's node
    /// for the variable's address.
    pub fn address(
        &mut self,
        legalizer: &mut Legalizer,
        input: &Function,
        block: BlockId,
        symbol: Node,
    ) -> Value {
        if symbol.opcode != Opcode::SymbolAddress {
            let message = "llvm.threadlocal.address needs a thread-local variable";
            return legalizer.fail(Type::POINTER, message);
        }
        let context = legalizer.context;
        let variable = legalizer.append(symbol.with_immediate(0));
        let address = if context.module.emulates_thread_locals {
            legalizer.call_runtime(EMULATION_ROUTINE, Type::POINTER, &[variable])
        } else if context.thread_model(symbol.symbol()) == TlsModel::LocalDynamic
            && legalizer.actions.has(Opcode::ThreadBlock, Type::POINTER)
        {
            let base = self.dominating_block(input, block).unwrap_or_else(|| {
                let found = legalizer.unary(Opcode::ThreadBlock, Type::POINTER, variable);
                self.blocks.push_mut((block, found)).1
            });
            legalizer.binary(Opcode::ThreadBlockAddress, base, variable)
        } else {
            legalizer.unary(Opcode::ThreadLocalAddress, Type::POINTER, variable)
        };
        legalizer.offset(address, symbol.immediate())
    }

    fn dominating_block(&mut self, input: &Function, block: BlockId) -> Option<Value> {
        let mut latest = self.blocks.iter().rev().take(MOST_BLOCKS_SEARCHED);
        let found = latest.find(|&&(home, _)| {
            home == block
                || self
                    .dominators
                    .get_or_insert_with(|| dominators_of(input))
                    .dominates(home, block)
        });
        found.map(|&(_, value)| value)
    }
}

fn dominators_of(function: &Function) -> Box<Dominators> {
    let mut flow = ControlFlow::default();
    flow.compute_of(function);
    let mut dominators = Box::<Dominators>::default();
    dominators.compute(&flow);
    dominators
}

/// This thread's instance of a variable of the runtime library, which must be part of the program.
pub fn runtime_variable(legalizer: &mut Legalizer, name: &'static str) -> Value {
    if legalizer.context.module.emulates_thread_locals {
        let record =
            legalizer.runtime_address(intern_name(&rcc_ir::emulation_record_name(name.as_bytes())));
        return legalizer.call_runtime(EMULATION_ROUTINE, Type::POINTER, &[record]);
    }
    let variable = legalizer.runtime_address(name);
    legalizer.unary(Opcode::ThreadLocalAddress, Type::POINTER, variable)
}
