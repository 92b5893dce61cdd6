//! The control-flow graph of a machine function, as data and in Graphviz's language.

use std::fmt::Write;

use rcc_ir::{BlockId, EdgeKind};

use crate::Context;
use crate::machine::MachineFunction;
use crate::machine_text::{Mark, list_body};

#[derive(Clone, Debug)]
pub struct Graph {
    pub function: String,
    /// The blocks, in the order of the layout.
    pub nodes: Vec<GraphNode>,
}

#[derive(Clone, Debug)]
pub struct GraphNode {
    pub block: BlockId,
    /// The block's machine IR.
    pub text: String,
    pub edges: Vec<GraphEdge>,
}

#[derive(Clone, Copy, Debug)]
pub struct GraphEdge {
    pub target: BlockId,
    pub kind: EdgeKind,
    pub probability: f32,
}

impl Graph {
    pub(crate) fn of(function: &MachineFunction, context: &Context) -> Self {
        let listing = list_body(function, context);
        let nodes = listing.marks.iter().filter_map(|(range, mark)| {
            let &Mark::Block(block) = mark else {
                return None;
            };
            let edges = function.blocks[block].successors.iter();
            let edges = edges.map(|edge| GraphEdge {
                target: edge.target,
                kind: edge.kind,
                probability: edge.probability,
            });
            Some(GraphNode {
                block,
                text: listing.text[range.clone()].to_owned(),
                edges: edges.collect(),
            })
        });
        let name =
            String::from_utf8_lossy(&context.module.symbols[function.symbol].name).into_owned();
        Self {
            function: name,
            nodes: nodes.collect(),
        }
    }

    pub fn to_dot(&self) -> String {
        let title = escape(&format!("Machine CFG for '{}' function", self.function));
        let mut dot = format!(
            "digraph \"{title}\" {{\n  label=\"{title}\";\n  node [shape=box, fontname=monospace];\n"
        );
        for node in &self.nodes {
            node.write_dot(&mut dot);
        }
        dot + "}\n"
    }
}

impl GraphNode {
    fn write_dot(&self, dot: &mut String) {
        let block = self.block.0;
        // `\l` ends a line that is aligned to the left.
        let left_aligned = |line: &str| escape(line.strip_prefix("  ").unwrap_or(line)) + "\\l";
        let label: String = self.text.lines().map(left_aligned).collect();
        let _ = writeln!(dot, "  bb{block} [label=\"{label}\"];");
        for edge in &self.edges {
            let target = edge.target.0;
            let label = match self.edges.len() {
                1 => String::new(),
                _ => format!("{:.1}%", 100.0 * edge.probability),
            };
            let style = match edge.kind {
                EdgeKind::Normal => "solid",
                _ => "dashed",
            };
            let _ = writeln!(
                dot,
                "  bb{block} -> bb{target} [label=\"{label}\", style={style}];"
            );
        }
    }
}

/// Graphviz reads backslash codes and HTML entities even within quotes.
fn escape(text: &str) -> String {
    text.replace(char::is_control, "?")
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}
