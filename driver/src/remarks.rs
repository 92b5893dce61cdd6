//! What the back end has to say about the program's source, in clang's words.
//!
//! Some of a compiler's diagnostics must wait for the optimiser, since they are about calls that
//! are left or about the size of a frame. A front end asks for them by attributes.

use std::fmt;

use rcc_codegen::frame::StackUsage;
use rcc_codegen::{Compiler, Context};
use rcc_ir::{ControlFlow, Field, Function, MetadataSource, Module, Opcode, SymbolId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition {
    pub file: String,
    pub line: u32,
    /// The column, or 0 if it is not known.
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub is_error: bool,
    /// The name of a warning after clang's `-W`.
    pub group: Option<&'static str>,
    pub message: String,
    /// The position in the source, which is known only from debug information.
    pub source: Option<SourcePosition>,
    /// Where the cause lies in the module.
    pub offset: usize,
}

/// A line of the file that `-fstack-usage` asks for.
#[derive(Clone, Debug)]
pub struct FrameUsage {
    /// The name of the function's symbol.
    pub name: String,
    pub source: Option<SourcePosition>,
    pub bytes: u64,
    pub is_dynamic: bool,
}

impl fmt::Display for SourcePosition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        if self.column == 0 {
            Ok(())
        } else {
            write!(out, ":{}", self.column)
        }
    }
}

impl Remark {
    /// The message and its warning group, without the severity and the position.
    pub fn text(&self) -> String {
        self.group.map_or_else(
            || self.message.clone(),
            |group| format!("{} [-W{group}]", self.message),
        )
    }
}

/// Finds the calls to forbidden functions that are left in a function which `compiler` has just
/// compiled.
pub fn unwanted_calls(function: &Function, compiler: &Compiler, module: &Module) -> Vec<Remark> {
    let mut flow = ControlFlow::default();
    flow.compute_order(function.blocks.len(), |block| {
        function.successors(block).iter().map(|edge| edge.target)
    });
    let nodes = flow
        .reverse_postorder()
        .iter()
        .flat_map(|&block| function.nodes_of(block));
    let mut remarks = Vec::new();
    for (call, node) in
        nodes.filter(|(_, node)| matches!(node.opcode, Opcode::Call | Opcode::TailCall))
    {
        let address = function.nodes[function.operands(call)[0]];
        if address.opcode != Opcode::SymbolAddress {
            continue;
        }
        let callee = address.symbol();
        let attributes = &module.attributes[module.symbols[callee].attributes];
        for (kind, text) in [
            ("error", &attributes.error_if_called),
            ("warning", &attributes.warning_if_called),
        ] {
            let Some(text) = text else { continue };
            let position = compiler
                .source_of(function.locations[call])
                .filter(|position| position.line != 0);
            remarks.push(Remark {
                is_error: kind == "error",
                group: (kind == "warning").then_some("attribute-warning"),
                message: format!(
                    "call to '{}' declared with '{kind}' attribute: {text}",
                    source_name(module, callee)
                ),
                source: position.map(|position| SourcePosition {
                    file: String::from_utf8_lossy(&module.debug.files.get(position.file).name)
                        .into_owned(),
                    line: position.line,
                    column: position.column,
                }),
                offset: function.calls[node.call_site()].input_offset as usize,
            });
        }
    }
    remarks.sort_by_key(|remark| remark.offset);
    remarks
}

/// A function whose frame has just been laid out.
pub struct Frame<'a> {
    pub context: &'a Context<'a>,
    pub symbol: SymbolId,
    pub subprogram: Option<rcc_ir::MetadataId>,
    pub usage: StackUsage,
}

impl Frame<'_> {
    /// The warning for a frame that is larger than its function allows. The function lies at
    /// `offset` in the module.
    pub fn size_warning(&self, offset: usize) -> Option<Remark> {
        let bytes = self.usage.bytes;
        let limit = self
            .context
            .attributes
            .stack_limit
            .filter(|&limit| bytes > limit)?;
        let name = source_name(self.context.module, self.symbol);
        Some(Remark {
            is_error: false,
            group: Some("frame-larger-than"),
            message: format!("stack frame size ({bytes}) exceeds limit ({limit}) in '{name}'"),
            source: self.source(),
            offset,
        })
    }

    pub fn describe(&self) -> FrameUsage {
        let name =
            String::from_utf8_lossy(&self.context.module.symbols[self.symbol].name).into_owned();
        FrameUsage {
            name,
            source: self.source(),
            bytes: self.usage.bytes,
            is_dynamic: self.usage.is_dynamic,
        }
    }

    fn source(&self) -> Option<SourcePosition> {
        let metadata: &dyn MetadataSource = self.context.metadata?;
        let subprogram = metadata.node(self.subprogram?).ok()?;
        let file = metadata.node(subprogram.get(Field::File).node()?).ok()?;
        let file =
            String::from_utf8_lossy(&metadata.text(file.get(Field::Filename)).ok()?).into_owned();
        Some(SourcePosition {
            file,
            line: subprogram.number(Field::Line) as u32,
            column: 0,
        })
    }
}

/// The name of a function as C++ writes it, or else that of its symbol.
fn source_name(module: &Module, function: SymbolId) -> String {
    let name = &*module.symbols[function].name;
    let mangled = name
        .starts_with(b"_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok())
        .flatten();
    mangled
        .and_then(|symbol| symbol.demangle().ok())
        .unwrap_or_else(|| String::from_utf8_lossy(name).into_owned())
}
