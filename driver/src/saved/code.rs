//! The functions of a machine IR file, which take the place of those in its module.

use std::collections::HashMap;
use std::ops::Range;

use rcc_codegen::machine_text::{self, Names, SyntaxError};
use rcc_codegen::{Compiler, Context, Definition, Error, Options};
use rcc_ir::{AttributesId, Function, Module, SymbolId, SymbolKind};

use super::SavedFile;
use super::encodable::check_encodable;
use crate::diagnostics::{Diagnostic, name_in};
use crate::targets::Configurations;

pub struct SavedCode<'a> {
    source: &'a [u8],
    functions: HashMap<SymbolId, Range<usize>>,
    names: Names<'a>,
    target: &'a Definition,
}

fn locate(section: &Range<usize>) -> impl Fn(SyntaxError) -> Diagnostic {
    move |SyntaxError { offset, message }| {
        Diagnostic::in_machine_ir(section.start + offset, message)
    }
}

impl<'a> SavedCode<'a> {
    pub fn index(
        file: &SavedFile<'a>,
        module: &'a Module,
        options: &Options,
        configurations: &Configurations,
        definition: &'a Definition,
    ) -> Result<Self, Diagnostic> {
        let (target, attributes) = configurations.get(AttributesId::default());
        let context = Context {
            module,
            options,
            target,
            attributes,
            metadata: None,
            program: None,
        };
        let names = Names::new(module, target, file.version);
        let mut functions = HashMap::new();
        for section in &file.functions {
            let id = machine_text::saved_name(&file.source[section.clone()], &context, &names)
                .map_err(locate(section))?;
            let symbol = &module.symbols[id];
            let fault = |message| {
                Err(Diagnostic::in_machine_ir(
                    section.start,
                    name_in(module, id, message),
                ))
            };
            if !symbol.is_defined || symbol.kind != SymbolKind::Function {
                return fault("the module must define this function, if only as 'unreachable'");
            } else if functions.insert(id, section.clone()).is_some() {
                return fault("this function is given twice");
            }
        }
        Ok(Self {
            source: file.source,
            functions,
            names,
            target: definition,
        })
    }

    /// Runs the plan on the saved code of `function`, if there is any.
    pub fn resume(
        &self,
        compiler: &mut Compiler,
        function: &mut Function,
        plan: &rcc_codegen::Plan,
        context: &Context,
    ) -> Option<Result<(), Diagnostic>> {
        let symbol = function.symbol;
        let section = self.functions.get(&function.symbol)?;
        let loaded = compiler.load(
            &self.source[section.clone()],
            function,
            context,
            &self.names,
        );
        Some(loaded.map_err(locate(section)).and_then(|()| {
            let fault = |Error(message)| {
                Diagnostic::in_machine_ir(section.start, name_in(context.module, symbol, &message))
            };
            compiler.resume(function, plan, context).map_err(fault)?;
            if plan.saves() {
                return Ok(());
            }
            compiler
                .finished()
                .and_then(|code| check_encodable(code, context, self.target))
                .map_err(fault)
        }))
    }
}
