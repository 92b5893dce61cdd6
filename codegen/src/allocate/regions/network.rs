//! Works out the two probabilities, on a compact copy of the active stretches and their links.

use rcc_ir::Span;

use super::CLEARLY_MORE;
use super::lanes::{Chance, Chances, Mask, chance};
use super::stretches::{Link, Stretch};

/// An active stretch.
pub struct Node {
    /// Has 1 in the lanes that are open, and 0 in the others. No probability may exceed it.
    open: Chances,
    /// The supply, and what has flowed into the stretch since its last turn.
    inflow: Chances,
    arrives: Chances,
    wanted: Chances,
    /// The probabilities that the stretch has of itself, by a use or by the moves of phis.
    supply: Chance,
    demand: Chance,
    /// Nearly all stretches have one link or two. Always doing the work of two is quicker than
    /// mispredicting which it is, so an edge that is missing is there with no effect.
    first_edges: [Edge; 2],
    other_edges: Span,
}

/// A link between two active stretches.
#[derive(Clone, Copy)]
struct Edge {
    target: u32,
    /// The shares that take it: of the exits of its source, and of the entries of its target.
    of_exits: Chance,
    of_entries: Chance,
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
        (self.arrives).exceed_one_with(&self.wanted, chance(CLEARLY_MORE - 1.0))
    }
}

impl Network {
    pub fn build(&mut self, active: &[usize], stretches: &[Stretch], links: &[Link]) {
        self.nodes.clear();
        self.edges.clear();
        for stretch in active.iter().map(|&position| &stretches[position]) {
            let idle = Edge {
                target: stretch.rank,
                of_exits: 0,
                of_entries: 0,
            };
            let edge_of = |link: &Link| {
                let target = &stretches[link.target as usize];
                (target.open != 0).then(|| Edge {
                    target: target.rank,
                    of_exits: chance(link.frequency / stretch.frequency),
                    of_entries: chance(link.frequency / target.frequency),
                })
            };
            let mut edges = links[stretch.links.range()].iter().filter_map(edge_of);
            let first_edges = [(); 2].map(|()| edges.next().unwrap_or(idle));
            let [supply, demand] = match stretch.is_use {
                true => [Chance::MAX; 2],
                false => [stretch.supply, stretch.demand].map(chance),
            };
            self.nodes.push(Node {
                open: Chances::of(stretch.open),
                inflow: Chances::all(supply),
                arrives: Chances::NONE,
                wanted: Chances::NONE,
                supply,
                demand,
                first_edges,
                other_edges: Span::append(&mut self.edges, edges),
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
            for backward in edges.filter(|it| (it.target as usize <= source) & (it.of_entries > 0))
            {
                let open = self.nodes[source].open;
                let target = &mut self.nodes[backward.target as usize];
                target.inflow.add(&open, backward.of_entries);
            }
        }
    }

    fn sweep_forwards(&mut self) {
        let nodes = &mut self.nodes[..];
        for source in 0..nodes.len() {
            let node = &mut nodes[source];
            let arrives = node.inflow.within(&node.open);
            node.arrives = arrives;
            node.inflow = Chances::all(node.supply);
            let Node {
                first_edges,
                other_edges,
                ..
            } = *node;
            let edges = first_edges.iter().chain(&self.edges[other_edges.range()]);
            edges.for_each(|edge| {
                nodes[edge.target as usize]
                    .inflow
                    .add(&arrives, edge.of_entries)
            });
        }
    }

    fn sweep_backwards(&mut self) {
        let nodes = &mut self.nodes[..];
        for source in (0..nodes.len()).rev() {
            let node = &nodes[source];
            let mut wanted = Chances::all(node.demand);
            let edges = (node.first_edges.iter()).chain(&self.edges[node.other_edges.range()]);
            edges.for_each(|edge| wanted.add(&nodes[edge.target as usize].wanted, edge.of_exits));
            nodes[source].wanted = wanted.within(&node.open);
        }
    }
}
