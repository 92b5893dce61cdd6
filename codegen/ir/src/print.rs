//! A compact text form of a function, for dumps and tests. Floating nodes appear in place of their
//! uses.

use std::fmt::{self, Formatter};

use crate::{
    ANY_LANE, Access, BlockId, Edge, EdgeKind, Extension, Flags, Function, Module, Node, Opcode,
    Ordering, SymbolId, Tail, Value,
};

pub fn print(function: &Function, module: &Module) -> String {
    list(function, module)
        .into_iter()
        .map(|(line, _)| line + "\n")
        .collect()
}

/// Each line, with the node that it shows.
pub fn list(function: &Function, module: &Module) -> Vec<(String, Option<Value>)> {
    let printer = Printer { function, module };
    let mut lines = vec![(
        format!(
            "function {}",
            fmt::from_fn(|out| printer.symbol(out, function.symbol))
        ),
        None,
    )];
    let slots = function.slots.iter();
    lines.extend(slots.map(|(id, slot)| {
        (
            format!(
                "  slot{}: size {}, align {}",
                id.0, slot.size, slot.alignment
            ),
            None,
        )
    }));
    for block in function.blocks.indices() {
        lines.push((
            fmt::from_fn(|out| printer.heading(out, block)).to_string(),
            None,
        ));
        for value in function.values(block) {
            let opcode = function.nodes[value].opcode;
            if !opcode.is_floating() && opcode != Opcode::Phi {
                lines.push((
                    fmt::from_fn(|out| printer.line(out, block, value)).to_string(),
                    Some(value),
                ));
            }
        }
    }
    lines
}

pub fn print_node(function: &Function, module: &Module, value: Value) -> String {
    let printer = Printer { function, module };
    match function.nodes[value].opcode.is_floating() {
        true => fmt::from_fn(|out| printer.values(out, &[value])).to_string(),
        false => fmt::from_fn(|out| printer.instruction(out, value)).to_string(),
    }
}

struct Printer<'a> {
    function: &'a Function,
    module: &'a Module,
}

/// The names of the bits of `Flags`, for each kind of operation.
const INTEGER_FLAGS: &[&str] = &[
    "nuw",
    "nsw",
    "exact",
    "disjoint",
    "nneg",
    "zero_is_poison",
    "",
    "unpredictable",
];
const FLOAT_FLAGS: &[&str] = &[
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "unpredictable",
];
const MEMORY_FLAGS: &[&str] = &["volatile", "invariant", "single_thread"];

impl Printer<'_> {
    fn symbol(&self, out: &mut Formatter, id: SymbolId) -> fmt::Result {
        match self.module.symbols.raw.get(id.0 as usize) {
            Some(symbol) => write!(out, "@{}", symbol.name.escape_ascii()),
            None => write!(out, "@{}", id.0),
        }
    }

    fn heading(&self, out: &mut Formatter, block: BlockId) -> fmt::Result {
        let function = self.function;
        write!(out, "b{}", block.0)?;
        let phis = function.list(function.blocks[block].phis);
        let declare = |&phi: &Value| format!("v{}: {}", phi.0, function.ty(phi));
        if !phis.is_empty() {
            write!(
                out,
                "({})",
                phis.iter().map(declare).collect::<Vec<_>>().join(", ")
            )?;
        }
        write!(out, ":")
    }

    fn line(&self, out: &mut Formatter, block: BlockId, value: Value) -> fmt::Result {
        write!(out, "  ")?;
        self.instruction(out, value)?;
        if self.function.nodes[value].opcode.is_terminator() {
            for (position, edge) in self.function.successors(block).iter().enumerate() {
                write!(out, "{}", if position == 0 { " -> " } else { ", " })?;
                self.edge(out, edge)?;
            }
        }
        Ok(())
    }

    fn edge(&self, out: &mut Formatter, edge: &Edge) -> fmt::Result {
        write!(out, "b{}", edge.target.0)?;
        if !edge.arguments.is_empty() {
            write!(out, "(")?;
            self.values(out, self.function.list(edge.arguments))?;
            write!(out, ")")?;
        }
        if edge.kind != EdgeKind::Normal {
            write!(out, " {:?}", edge.kind)?;
        }
        if edge.weight != 0 {
            write!(out, " weight {}", edge.weight)?;
        }
        Ok(())
    }

    fn instruction(&self, out: &mut Formatter, value: Value) -> fmt::Result {
        let node = &self.function.nodes[value];
        let operands = self.function.operands(value);
        if node.ty.bits() != 0 {
            write!(out, "v{}: {} = ", value.0, node.ty)?;
        }
        write!(out, "{:?}", node.opcode)?;
        let names = match node.opcode {
            opcode if (Opcode::Load..=Opcode::MemSet).contains(&opcode) => MEMORY_FLAGS,
            opcode if opcode == Opcode::FCmp || node.ty.is_float() && opcode != Opcode::UiToFp => {
                FLOAT_FLAGS
            }
            Opcode::Parameter => &["noalias", "readonly"],
            Opcode::Add => &INTEGER_FLAGS[..2],
            _ => INTEGER_FLAGS,
        };
        for (bit, name) in names.iter().enumerate() {
            if node.flags.contains(Flags::from_bits_retain(1 << bit)) {
                write!(out, " {name}")?;
            }
        }
        if !operands.is_empty() {
            write!(out, " ")?;
        }
        self.values(out, operands)?;
        self.details(out, node)
    }

    fn details(&self, out: &mut Formatter, node: &Node) -> fmt::Result {
        use Opcode::*;
        let function = self.function;
        match node.opcode {
            Parameter | Result | Exception | IsFloatClass => write!(out, " #{}", node.data()),
            SExtInPlace | Vendor | VendorEffect | Native | Prefetch | DynamicAlloca | TestLanes => {
                write!(out, " #{}", node.detail)
            }
            ICmp | FCmp | CompareWithBorrow | Assume => write!(out, " {}", node.condition().name()),
            Math => write!(out, " {}", function.name_in(node)),
            Reduce | OrderedReduce => write!(out, " {:?}", node.reduction()),
            VScale | Splice | Deinterleave | InsertVector | ExtractVector => {
                write!(out, " #{}", node.number())
            }
            Shuffle => function.mask(node).iter().try_for_each(|&lane| match lane {
                ANY_LANE => write!(out, " _"),
                _ => write!(out, " {lane}"),
            }),
            AtomicUpdate => {
                write!(out, " {:?}", node.access().update).and_then(|()| access(out, node.access()))
            }
            Load | Store | LoadLanes | StoreLanes | CompareExchange | Fence | MemCopy | MemMove
            | MemSet => access(out, node.access()),
            Call if function.calls[node.call_site()].tail != Tail::No => {
                write!(out, " tail {:?}", function.calls[node.call_site()].tail)
            }
            Switch | TableJump => function.cases[node.cases().range()]
                .iter()
                .try_for_each(|it| write!(out, " {}:{}", it.value, it.edge)),
            _ => Ok(()),
        }
    }

    fn values(&self, out: &mut Formatter, values: &[Value]) -> fmt::Result {
        values
            .iter()
            .enumerate()
            .try_for_each(|(position, &value)| {
                write!(out, "{}", if position == 0 { "" } else { ", " })?;
                self.value(out, value)
            })
    }

    fn value(&self, out: &mut Formatter, value: Value) -> fmt::Result {
        let function = self.function;
        let Some(node) = function.nodes.raw.get(value.0 as usize) else {
            return write!(out, "missing");
        };
        match node.opcode {
            Opcode::Constant if node.ty.is_float() => {
                return write!(out, "{} {:#x}", node.ty, node.immediate());
            }
            Opcode::Constant => return write!(out, "{} {}", node.ty, node.immediate()),
            Opcode::Undefined => return write!(out, "{} undefined", node.ty),
            Opcode::WideConstant => {
                write!(out, "{} 0x", node.ty)?;
                return function.limbs[node.span().range()]
                    .iter()
                    .rev()
                    .try_for_each(|limb| write!(out, "{limb:016x}"));
            }
            Opcode::VectorConstant => {
                write!(out, "<")?;
                self.values(out, function.list(node.span()))?;
                return write!(out, ">");
            }
            Opcode::SymbolAddress => self.symbol(out, node.symbol())?,
            Opcode::RuntimeAddress => write!(out, "@{}", function.name_in(node))?,
            Opcode::ConstantAddress => write!(out, "constant{}", node.data())?,
            Opcode::SlotAddress => write!(out, "slot{}", node.slot().0)?,
            Opcode::IncomingAddress => write!(out, "incoming")?,
            Opcode::OutgoingAddress => write!(out, "outgoing")?,
            _ => return write!(out, "v{}", value.0),
        }
        if node.immediate() == 0 {
            Ok(())
        } else {
            write!(out, "{:+}", node.immediate())
        }
    }
}

fn access(out: &mut Formatter, access: Access) -> fmt::Result {
    write!(out, " align {}", 1 << access.alignment_log2)?;
    if access.ordering != Ordering::NotAtomic {
        write!(out, " {:?}", access.ordering)?;
    }
    if access.narrow_bytes != 0 {
        write!(out, " bytes {}", access.narrow_bytes)?;
    }
    if access.extension != Extension::Any {
        write!(out, " {:?}", access.extension)?;
    }
    Ok(())
}
