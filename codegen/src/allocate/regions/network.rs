//! Works out the two probabilities, on a compact copy of the active stretches and their links.

use rcc_ir::Span;

use super::CLEARLY_MORE;
use super::lanes::{Lanes, Mask};
use super::stretches::{Link, Stretch};

/// An active stretch.
pub struct Node {
    /// Has 1 in the lanes that are open, and 0 in the others. No probability may exceed it.
    open: Lanes,
    /// How often the value has flowed into the stretch in the register, since its last turn.
    inflow: Lanes,
    arrives: Lanes,
    wanted: Lanes,
    /// The probabilities that the stretch has of itself, by a use or by the moves of phis.
    supply: f32,
    demand: f32,
    /// The reciprocal of its frequency.
    period: f32,
    /// Nearly all stretches have one link or two. Always doing the work of two is quicker than
    /// mispredicting which it is, so an edge that is missing is there with no effect.
    first_edges: [Edge; 2],
    other_edges: Span,
}

/// A link between two active stretches.
#[derive(Clone, Copy)]
struct Edge {
    target: u32,
    frequency: f32,
    /// The share of the exits of its source that take it.
    share: f32,
}

#[derive(Default)]
pub struct Network {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Node {
    /// The lanes in which holding the register saves more than it costs.
    #[inline]
    pub fn paying_lanes(&self) -> Mask {
        let mut sum = self.arrives;
        sum.add(&self.wanted, 1.0);
        sum.above(CLEARLY_MORE)
    }
}

impl Network {
    pub fn build(&mut self, active: &[usize], stretches: &[Stretch], links: &[Link]) {
        self.nodes.clear();
        self.edges.clear();
        for stretch in active.iter().map(|&position| &stretches[position]) {
            let edge_of = |link: &Link| {
                let target = &stretches[link.target as usize];
                let is_active = target.open != 0;
                let frequency = if is_active { link.frequency } else { 0.0 };
                Edge {
                    target: if is_active { target.rank } else { stretch.rank },
                    frequency,
                    share: frequency / stretch.frequency,
                }
            };
            let idle = Edge {
                target: stretch.rank,
                frequency: 0.0,
                share: 0.0,
            };
            let mut edges = links[stretch.links.range()].iter().map(edge_of);
            let first_edges = [(); 2].map(|()| edges.next().unwrap_or(idle));
            let other_edges = Span::append(&mut self.edges, edges.filter(|it| it.frequency > 0.0));
            self.nodes.push(Node {
                open: Lanes::of(stretch.open),
                inflow: Lanes::ZERO,
                arrives: Lanes::ZERO,
                wanted: Lanes::ZERO,
                supply: if stretch.is_use { 1.0 } else { stretch.supply },
                demand: if stretch.is_use { 1.0 } else { stretch.demand },
                period: stretch.frequency.recip(),
                first_edges,
                other_edges,
            });
        }
    }

    pub fn solve(&mut self, sweeps: usize) {
        if sweeps > 1 {
            self.assume_loops_keep_value();
        }
        for _ in 0..sweeps {
            self.sweep_forwards();
            self.sweep_backwards();
        }
    }

    /// The forward flow starts from the hope that the value comes round every loop in the register.
    fn assume_loops_keep_value(&mut self) {
        for source in 0..self.nodes.len() {
            let Node {
                first_edges,
                other_edges,
                ..
            } = self.nodes[source];
            let edges = first_edges.iter().chain(&self.edges[other_edges.range()]);
            for backward in edges.filter(|it| (it.target as usize <= source) & (it.frequency > 0.0))
            {
                let open = self.nodes[source].open;
                self.nodes[backward.target as usize]
                    .inflow
                    .add(&open, backward.frequency);
            }
        }
    }

    fn sweep_forwards(&mut self) {
        for source in 0..self.nodes.len() {
            let node = &mut self.nodes[source];
            let mut arrives = Lanes::all(node.supply);
            arrives.add(
                &std::mem::replace(&mut node.inflow, Lanes::ZERO),
                node.period,
            );
            arrives.limit(&node.open);
            node.arrives = arrives;
            let Node {
                first_edges,
                other_edges,
                ..
            } = *node;
            let edges = first_edges.iter().chain(&self.edges[other_edges.range()]);
            edges.for_each(|edge| {
                let target = &mut self.nodes[edge.target as usize];
                target.inflow.add(&arrives, edge.frequency);
            });
        }
    }

    fn sweep_backwards(&mut self) {
        for source in (0..self.nodes.len()).rev() {
            let node = &self.nodes[source];
            let mut wanted = Lanes::all(node.demand);
            let edges = node
                .first_edges
                .iter()
                .chain(&self.edges[node.other_edges.range()]);
            edges.for_each(|edge| wanted.add(&self.nodes[edge.target as usize].wanted, edge.share));
            wanted.limit(&node.open);
            self.nodes[source].wanted = wanted;
        }
    }
}
