//! Builds `invoke`, `landingpad` and `resume`.

use rcc_ir::{BlockId, Clause, EdgeKind, LandingPad, Node, Opcode, SymbolId, Type, Value};

use super::{Builder, Label, Operand};
use crate::error::{Result, fail};
use crate::module::{Constant, Form, SourceType, Types};

/// A clause of a `landingpad`, with its operand.
pub enum SourceClause {
    Catch(Constant),
    Filter(Constant),
}

/// The personality routines of other exception models: `setjmp`, Windows and WebAssembly. They do
/// not read the tables that rcc writes.
#[rustfmt::skip]
const FOREIGN_PERSONALITIES: &[&[u8]] = &[
    b"__gcc_personality_sj0", b"__gxx_personality_sj0", b"__gnu_objc_personality_sj0", b"__gnat_personality_sj0",
    b"__gcc_personality_seh0", b"__gxx_personality_seh0", b"__gnu_objc_personality_seh0", b"__gxx_wasm_personality_v0",
    b"__CxxFrameHandler3", b"__C_specific_handler", b"_except_handler3", b"_except_handler4", b"ProcessCLRException",
];

impl Builder<'_> {
    pub fn set_personality(&mut self, routine: &Constant) -> Result {
        self.function.exceptions.personality = self.symbol_or_null(routine)?;
        if let Some(routine) = self.function.exceptions.personality
            && let name = &*self.module.symbols[routine].name
            && FOREIGN_PERSONALITIES.contains(&name)
        {
            fail!(
                self.offset,
                "the exception model of the personality @{} is not supported",
                name.escape_ascii()
            );
        }
        Ok(())
    }

    fn symbol_or_null(&self, constant: &Constant) -> Result<Option<SymbolId>> {
        match constant.form {
            Form::Address(symbol, 0) => Ok(Some(symbol)),
            Form::Zero => Ok(None),
            _ => fail!(
                self.offset,
                "a personality routine or an exception's type must be a symbol or null"
            ),
        }
    }

    /// Ends the block directly after the call of an `invoke`, within the same instruction.
    pub fn leave_invoke(&mut self, next: Label, pad: Label) -> Result {
        if next == pad {
            fail!(
                self.offset,
                "an invoke cannot return to its own landing pad"
            );
        }
        let statement = self.function.nodes.raw[self.first_node..]
            .iter()
            .rfind(|it| it.opcode == Opcode::InlineAssembly);
        if statement.is_some_and(|node| self.function.assembly[node.data() as usize].may_unwind) {
            fail!(
                self.offset,
                "an invoke of inline assembly that may unwind is not supported"
            );
        }
        if let Some(call) = self.function.nodes.raw[self.first_node..]
            .iter()
            .rfind(|it| it.opcode == Opcode::Call)
        {
            self.function.calls[call.call_site()].is_invoke = true;
        }
        self.edge(next, EdgeKind::Normal);
        self.edge(pad, EdgeKind::Unwind);
        self.terminate(Node::new(Opcode::Jump, Type::VOID, []));
        Ok(())
    }

    pub fn landing_pad(
        &mut self,
        types: &Types,
        ty: SourceType,
        is_cleanup: bool,
        clauses: &[SourceClause],
    ) -> Result<Operand> {
        if self.function.exceptions.personality.is_none() {
            fail!(
                self.offset,
                "a function with a landingpad needs a personality"
            );
        }
        let earlier = &self.function.nodes.raw[self.buffers.control.first_node as usize..];
        let block = BlockId(self.function.blocks.len() as u32);
        if !earlier
            .iter()
            .all(|node| node.opcode.is_floating() || node.opcode == Opcode::Phi)
            || self.function.exceptions.pad_at(block).is_some()
        {
            fail!(
                self.offset,
                "only phis may precede a landingpad in its block"
            );
        }
        if types.leaf_count(ty) > 2 {
            fail!(
                self.offset,
                "a landingpad gives at most an exception and a selector"
            );
        }
        let mut clauses = clauses
            .iter()
            .map(|clause| self.clause(types, clause))
            .collect::<Result<Vec<_>>>()?;
        if is_cleanup {
            clauses.push(Clause::Cleanup);
        }
        self.function
            .exceptions
            .pads
            .push(LandingPad { block, clauses });
        let mut position = 0;
        self.assemble(types, ty, |builder, ty, _| {
            position += 1;
            builder.push(Node::new(Opcode::Exception, ty, []).with_data(position - 1))
        })
    }

    fn clause(&mut self, types: &Types, clause: &SourceClause) -> Result<Clause> {
        let allowed = match clause {
            SourceClause::Catch(ty) => {
                let ty = self.symbol_or_null(ty)?;
                return Ok(Clause::Catch(self.function.exceptions.selector(ty)));
            }
            SourceClause::Filter(Constant {
                form: Form::Elements(allowed),
                ..
            }) => allowed
                .iter()
                .map(|ty| self.symbol_or_null(ty))
                .collect::<Result<_>>()?,
            SourceClause::Filter(Constant { ty, .. }) => {
                vec![None; types.leaf_count(*ty).min(1) as usize]
            }
        };
        let exceptions = &mut self.function.exceptions;
        let list = allowed
            .into_iter()
            .map(|ty| exceptions.selector(ty))
            .collect();
        Ok(exceptions.filter(list))
    }

    pub fn resume(&mut self, types: &Types, exception: Operand) -> Result {
        let leaves = self.leaves(types, exception);
        let Some(&value) = leaves
            .first()
            .filter(|&&first| self.function.ty(first) == Type::POINTER)
        else {
            fail!(self.offset, "resume needs the value of a landingpad");
        };
        let mut operands = vec![Operand {
            ty: SourceType::POINTER,
            value,
        }];
        // Inlining may turn this into a jump to a landing pad, which needs the selector too.
        if self.module.keeps_hints {
            let value = leaves
                .get(1)
                .copied()
                .unwrap_or_else(|| self.integer(Type::I32, 0));
            let ty = SourceType::Plain(self.function.ty(value));
            operands.push(Operand { ty, value });
        }
        self.call_runtime(types, rcc_ir::RESUME_ROUTINE, SourceType::VOID, &operands)?;
        self.unreachable();
        Ok(())
    }

    /// Builds `llvm.eh.typeid.for`: the number by which a landing pad's selector names a type.
    pub(super) fn type_selector(&mut self, ty: Value) -> Result<Value> {
        let node = self.function.nodes[ty];
        let symbol = match (node.opcode, node.immediate()) {
            (Opcode::SymbolAddress, 0) => Some(node.symbol()),
            (Opcode::Constant, 0) => None,
            _ => fail!(self.offset, "eh.typeid.for needs a symbol or null"),
        };
        self.function.exceptions.shows_selectors = true;
        let selector = self.function.exceptions.selector(symbol);
        Ok(self.integer(Type::I32, selector.into()))
    }
}
