//! Reads LLVM IR. So far this is only the interface: every module is refused.

use rcc_ir::{Function, Initializer, Module, SymbolId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub offset: usize,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub symbol: SymbolId,
    pub offset: usize,
    pub length: usize,
}

#[derive(Default)]
pub struct Scratch {}

pub struct Reader<'a> {
    module: &'a Module,
}

fn refuse<T>() -> Result<T, Error> {
    Err(Error { offset: 0, message: "LLVM IR cannot be read yet".into() })
}

impl<'a> Reader<'a> {
    pub fn open(_source: &'a [u8], _vendor_intrinsics: &'a [&'static str]) -> Result<Self, Error> {
        refuse()
    }

    pub fn module(&self) -> &Module {
        self.module
    }

    pub fn definitions(&self) -> &[Definition] {
        &[]
    }

    pub fn read_function(&self, _: &Definition, _: &mut Scratch, _: &mut Function) -> Result<(), Error> {
        refuse()
    }

    pub fn read_initializer(&self, _: &Definition, _: &mut Scratch) -> Result<Initializer, Error> {
        refuse()
    }
}
