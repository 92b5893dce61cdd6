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
    exits: Exits,
}

/// Nearly all stretches have one link or two. Always doing the work of two is quicker than
/// mispredicting which it is, so an edge that is missing is there with no effect.
#[derive(Clone, Copy)]
struct Exits {
    first: [Edge; 2],
    /// In `Network::edges`.
    others: Span,
}

impl Exits {
    #[inline(always)]
    fn for_each(self, pool: &[Edge], mut visit: impl FnMut(Edge)) {
        visit(self.first[0]);
        visit(self.first[1]);
        for position in self.others.range() {
            visit(pool[position]);
        }
    }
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
            let exits = Exits {
                first: [edges.next().unwrap_or(idle), edges.next().unwrap_or(idle)],
                others: Span::append(&mut self.edges, edges),
            };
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
                exits,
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
        let nodes = &mut self.nodes[..];
        for source in 0..nodes.len() {
            let Node { open, exits, .. } = nodes[source];
            exits.for_each(
                &self.edges,
                #[inline(always)]
                |edge| {
                    if (edge.target as usize <= source) & (edge.of_entries > 0) {
                        nodes[edge.target as usize]
                            .inflow
                            .add(&open, edge.of_entries);
                    }
                },
            );
        }
    }

    fn sweep_forwards(&mut self) {
        let nodes = &mut self.nodes[..];
        for source in 0..nodes.len() {
            let node = &mut nodes[source];
            let arrives = node.inflow.within(&node.open);
            node.arrives = arrives;
            node.inflow = Chances::all(node.supply);
            node.exits.for_each(
                &self.edges,
                #[inline(always)]
                |edge| {
                    nodes[edge.target as usize]
                        .inflow
                        .add(&arrives, edge.of_entries)
                },
            );
        }
    }

    fn sweep_backwards(&mut self) {
        let nodes = &mut self.nodes[..];
        for source in (0..nodes.len()).rev() {
            let node = &nodes[source];
            let mut wanted = Chances::all(node.demand);
            node.exits.for_each(
                &self.edges,
                #[inline(always)]
                |edge| wanted.add(&nodes[edge.target as usize].wanted, edge.of_exits),
            );
            nodes[source].wanted = wanted.within(&node.open);
        }
    }
}
