//! Control-flow graphs as SVG. Each block lies below all that reach it by forward edges; other
//! edges go round the side.

use std::collections::HashMap;
use std::fmt::Write;

use rcc_codegen::inspect::{Graph, Step};
use rcc_ir::EdgeKind;

use super::escape;

const NODE_WIDTH: usize = 64;
const NODE_HEIGHT: usize = 24;
const CELL_WIDTH: usize = 96;
const CELL_HEIGHT: usize = 64;
/// The room for the edges that go round the side.
const MARGIN: usize = 64;
const ARROW: &str = "<svg width=\"0\" height=\"0\" style=\"position:absolute\"><marker id=\"arrow\" viewBox=\"0 0 8 8\" \
    refX=\"8\" refY=\"4\" markerWidth=\"8\" markerHeight=\"8\" markerUnits=\"userSpaceOnUse\" orient=\"auto\">\
    <path d=\"M0 0L8 4L0 8z\" fill=\"#59636e\"/></marker></svg>\n";

/// Draws a graph for each pass that changes the edges.
pub fn render(steps: &[Step]) -> String {
    let edges = |graph: &Graph| {
        let pairs = graph
            .nodes
            .iter()
            .flat_map(|node| node.edges.iter().map(|edge| (node.block, edge.target)));
        pairs.collect::<std::collections::BTreeSet<_>>()
    };
    let mut graphs: Vec<_> = steps
        .iter()
        .filter_map(|step| Some((step.pass, step.graph.as_ref()?)))
        .collect();
    graphs.dedup_by_key(|(_, graph)| edges(graph));
    let figure = |&(pass, graph): &(&str, &Graph)| {
        format!(
            "<figure><figcaption>After {pass}</figcaption>{}</figure>\n",
            draw(graph)
        )
    };
    ARROW.to_owned() + &graphs.iter().map(figure).collect::<String>()
}

/// The row of each node, given the successors of each. It is the length of the longest path to the
/// node, not counting edges that close a cycle.
fn rows(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut is_seen = vec![false; successors.len()];
    let mut postorder = Vec::new();
    let mut path = vec![(0, 0)];
    is_seen[0] = true;
    while let Some((node, done)) = path.pop() {
        let Some(&next) = successors[node].get(done) else {
            postorder.push(node);
            continue;
        };
        path.push((node, done + 1));
        if !std::mem::replace(&mut is_seen[next], true) {
            path.push((next, 0));
        }
    }
    let mut rows = vec![0; successors.len()];
    let mut is_final = vec![false; successors.len()];
    for &node in postorder.iter().rev() {
        is_final[node] = true;
        for &next in successors[node].iter().filter(|&&next| !is_final[next]) {
            rows[next] = rows[next].max(rows[node] + 1);
        }
    }
    rows
}

/// The middle of each node's upper side, and the size of the picture.
fn arrange(rows: &[usize]) -> (Vec<(usize, usize)>, (usize, usize)) {
    let mut counts = vec![0; rows.iter().max().map_or(0, |last| last + 1)];
    for &row in rows.iter() {
        counts[row] += 1;
    }
    let widest = counts.iter().copied().max().unwrap_or(0);
    let mut placed = vec![0; counts.len()];
    let places = rows.iter().map(|&row| {
        placed[row] += 1;
        (
            MARGIN + CELL_WIDTH * (widest - counts[row] + 2 * placed[row] - 1) / 2,
            8 + CELL_HEIGHT * row,
        )
    });
    (
        places.collect(),
        (2 * MARGIN + CELL_WIDTH * widest, CELL_HEIGHT * counts.len()),
    )
}

fn draw(graph: &Graph) -> String {
    let positions: HashMap<_, _> = graph
        .nodes
        .iter()
        .enumerate()
        .map(|(position, node)| (node.block, position))
        .collect();
    let successors: Vec<Vec<usize>> = graph
        .nodes
        .iter()
        .map(|node| {
            node.edges
                .iter()
                .map(|edge| positions[&edge.target])
                .collect()
        })
        .collect();
    let (places, (width, height)) = arrange(&rows(&successors));
    let mut edges = String::new();
    let mut nodes = String::new();
    for (node, &(x, y)) in graph.nodes.iter().zip(&places) {
        for edge in &node.edges {
            let to = places[positions[&edge.target]];
            let (path, (label_x, label_y)) = route((x, y), to, width);
            let back = if to.1 <= y { " back" } else { "" };
            let abnormal = if edge.kind == EdgeKind::Normal {
                ""
            } else {
                " abnormal"
            };
            let _ = write!(edges, "<path class=\"edge{back}{abnormal}\" d=\"{path}\"/>");
            if node.edges.len() > 1 {
                let share = 100.0 * edge.probability;
                let _ = write!(
                    nodes,
                    "<text class=\"share\" x=\"{label_x}\" y=\"{label_y}\" text-anchor=\"middle\">{share:.0}%</text>"
                );
            }
        }
        let block = node.block.0;
        let left = x - NODE_WIDTH / 2;
        let baseline = y + NODE_HEIGHT - 8;
        let _ = write!(
            nodes,
            "<g class=\"node\" data-key=\"block {block}\"><title>{}</title>\
             <rect x=\"{left}\" y=\"{y}\" width=\"{}\" height=\"{}\" rx=\"4\"/>\
             <text x=\"{x}\" y=\"{baseline}\" text-anchor=\"middle\">bb.{block}</text></g>",
            escape(&node.text),
            NODE_WIDTH,
            NODE_HEIGHT
        );
    }
    format!("<svg width=\"{width}\" height=\"{height}\">{edges}{nodes}</svg>")
}

/// The path of an edge, and the place of its label. Long forward edges bow to the left, and the
/// others to the right.
fn route(
    (x, y): (usize, usize),
    (to_x, to_y): (usize, usize),
    width: usize,
) -> (String, (usize, usize)) {
    let half = NODE_WIDTH / 2;
    let bow = MARGIN.min(24 + y.abs_diff(to_y) / 4);
    if to_y == y + CELL_HEIGHT {
        (
            format!("M{x} {}L{to_x} {to_y}", y + NODE_HEIGHT),
            ((x + to_x) / 2, (y + NODE_HEIGHT + to_y) / 2 + 3),
        )
    } else if to_y > y {
        let side = MARGIN - bow;
        let from = y + NODE_HEIGHT / 2;
        let to = to_y + NODE_HEIGHT / 2;
        (
            format!(
                "M{} {from}C{side} {from} {side} {to} {} {to}",
                x - half,
                to_x - half
            ),
            (x - half - 16, from - 2),
        )
    } else {
        let side = width - MARGIN + bow;
        let from = y + NODE_HEIGHT * 3 / 4;
        let to = to_y + NODE_HEIGHT / 4;
        (
            format!(
                "M{} {from}C{side} {from} {side} {to} {} {to}",
                x + half,
                to_x + half
            ),
            (x + half + 16, from + 12),
        )
    }
}
