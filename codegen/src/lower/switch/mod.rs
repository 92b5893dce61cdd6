//! Lowers a switch to jump tables, bit tests and a search tree.
//!
//! A tree of compares, balanced by weight, leads to short chains of clusters (`clusters.rs`). The
//! work is O(n log n) in the number of cases.

mod clusters;

use std::cmp::Reverse;

use rcc_ir::{
    Builder, Case, Condition, Edge, Extension, Inserter, Node, Opcode, Span, Type, Value, low_bits,
};
use rcc_optimizer::Simplify;
use smallvec::SmallVec;

use self::clusters::{
    Bounds, Cluster, DEFAULT, MASK_BITS, MOST_BIT_TESTS, Method, Run, total_weight,
};
use super::LegalRewriter;
use crate::legalize::Legalizer;
use crate::target::BranchGuards;

/// A table may have this many entries for each case, and fewer where size matters.
const SPARSEST_TABLE: u64 = 10;
const SPARSEST_SMALL_TABLE: u64 = 3;
/// This many clusters are tested in turn, and more are first divided.
const LONGEST_CHAIN: usize = 3;
/// A table may begin with this many spare entries, if that saves a subtraction.
const MOST_SPARE_ENTRIES: i64 = 2;

/// Ends the block with the input's `node`. `edges` are its edges, with the output's arguments.
pub fn lower(rewriter: &mut LegalRewriter, node: &Node, edges: &[Edge]) {
    let input = rewriter.input;
    let selector = rewriter.mapped(node.operand(0));
    let legalizer = &mut rewriter.output;
    let value = legalizer.promoted(selector, Extension::Zero);
    // Cases are sign-extended, and so is a selector that fills its register.
    let mask = if value == selector {
        u64::MAX
    } else {
        low_bits(legalizer.ty(selector).bits())
    };
    let runs = clusters::runs_of(&input.cases[node.cases().range()], mask as i64, edges);
    let guards = legalizer.context.target.branch_guards();
    let sparsest = match legalizer.context.attributes {
        attributes if attributes.no_jump_tables || guards.contains(BranchGuards::ROUTED_JUMPS) => 0,
        attributes if attributes.optimize_for_size => SPARSEST_SMALL_TABLE,
        _ => SPARSEST_TABLE,
    };
    let (low, high) = if legalizer.is_non_negative(value) {
        (0, legalizer.known(value).ones as i64)
    } else {
        (i64::MIN, i64::MAX)
    };
    let mut switch = Switch {
        legalizer,
        value,
        edges,
        is_exhaustive: input.is_only_unreachable(edges[DEFAULT as usize].target),
        table_edges: vec![None; edges.len()],
    };
    switch.search(
        &mut clusters::clusters_of(&runs, sparsest),
        Bounds { low, high },
    );
}

/// One switch that is being lowered.
struct Switch<'a, 'b> {
    legalizer: &'a mut Legalizer<'b>,
    value: Value,
    edges: &'a [Edge],
    /// Whether the default is never taken.
    is_exhaustive: bool,
    /// For each edge, its position among those of the table that is being made.
    table_edges: Vec<Option<u32>>,
}

/// The values that take one edge, as bits.
struct BitTest {
    edge: u32,
    mask: u64,
    weight: u64,
}

impl Switch<'_, '_> {
    fn edge(&self, position: u32, weight: u64) -> Edge {
        self.edges[position as usize].with_weight(weight)
    }

    /// The edge for a test that has failed: to a new block if further tests of this weight follow,
    /// and else to the default.
    fn miss(&mut self, weight_of_rest: Option<u64>) -> Edge {
        let default = self.edges[DEFAULT as usize];
        let default_weight = u64::from(default.weight.max(1));
        match weight_of_rest {
            Some(weight) => {
                Edge::to(self.legalizer.new_block()).with_weight(weight + default_weight)
            }
            None => default.with_weight(default_weight),
        }
    }

    fn is_default(&self, edge: Edge) -> bool {
        edge.target == self.edges[DEFAULT as usize].target
    }

    fn search(&mut self, clusters: &mut [Cluster], bounds: Bounds) {
        let first = self.legalizer.cursor().block();
        let mut pending = vec![(first, clusters, bounds)];
        while let Some((block, clusters, bounds)) = pending.pop() {
            if block != first {
                self.legalizer.enter(block);
            }
            if clusters.len() <= LONGEST_CHAIN {
                self.test_in_turn(clusters, bounds);
                continue;
            }
            let (lower, upper) = clusters.split_at_mut(clusters::balanced_split(clusters));
            let pivot = upper[0].bounds().low;
            let edges = [&lower, &upper]
                .map(|half| Edge::to(self.legalizer.new_block()).with_weight(total_weight(half)));
            let is_lower = self
                .legalizer
                .compare_with(Condition::SLT, self.value, pivot);
            self.legalizer.branch(is_lower, edges);
            pending.push((
                edges[1].target,
                upper,
                Bounds {
                    low: pivot,
                    ..bounds
                },
            ));
            pending.push((
                edges[0].target,
                lower,
                Bounds {
                    high: pivot - 1,
                    ..bounds
                },
            ));
        }
    }

    /// Tests the heaviest cluster first. The value lies within `bounds`.
    fn test_in_turn(&mut self, clusters: &mut [Cluster], bounds: Bounds) {
        if clusters.is_empty() {
            return self.legalizer.jump(self.edges[DEFAULT as usize]);
        }
        clusters.sort_by_key(|cluster| Reverse(cluster.weight));
        for (index, cluster) in clusters.iter().enumerate() {
            let rest = &clusters[index + 1..];
            let miss = self.miss((!rest.is_empty()).then(|| total_weight(rest)));
            let is_certain = self.is_exhaustive && rest.is_empty();
            self.test_cluster(
                cluster,
                if is_certain { cluster.bounds() } else { bounds },
                miss,
            );
            if !rest.is_empty() {
                self.legalizer.enter(miss.target);
            }
        }
    }

    /// The value lies within `known`.
    fn test_cluster(&mut self, cluster: &Cluster, known: Bounds, miss: Edge) {
        let Bounds { mut low, high } = cluster.bounds();
        // A few spare entries or bits cost less than a subtraction, unless later clusters have
        // those values.
        let most_spare = match cluster.method {
            Method::Range => 0,
            Method::Bits => (MASK_BITS - 1 - high.abs_diff(low)) as i64,
            Method::Table => MOST_SPARE_ENTRIES,
        };
        if (0..=most_spare).contains(&low) && self.is_default(miss) {
            low = 0;
        }
        let hit = self.edge(cluster.runs[0].edge, cluster.weight);
        let legalizer = &mut *self.legalizer;
        let index = legalizer.with_constant(Opcode::Sub, self.value, low);
        let is_within = match (low <= known.low, known.high <= high) {
            (true, true) => legalizer.constant(Type::I1, 1),
            _ if low == high => legalizer.compare_with(Condition::EQ, self.value, low),
            (true, false) => legalizer.compare_with(Condition::SLE, self.value, high),
            (false, _) => legalizer.compare_with(Condition::ULE, index, high.wrapping_sub(low)),
        };
        if cluster.method == Method::Range {
            return legalizer.branch(is_within, [hit, miss]);
        }
        if legalizer
            .constant_of(is_within)
            .is_none_or(|holds| holds == 0)
        {
            let inside = legalizer.new_block();
            legalizer.branch(
                is_within,
                [Edge::to(inside).with_weight(cluster.weight), miss],
            );
            legalizer.enter(inside);
        }
        let index = legalizer.resize(index, Type::I64, Extension::Zero);
        match cluster.method {
            Method::Bits => self.test_bits(cluster.runs, index, low),
            _ => self.jump_through_table(cluster.runs, index, low),
        }
    }

    /// case 1, 5, 9  =>  0x222 >> index & 1. `index` is the value less `low`.
    fn test_bits(&mut self, runs: &[Run], index: Value, low: i64) {
        let mut tests = SmallVec::<[BitTest; MOST_BIT_TESTS]>::new();
        for run in runs {
            let mask = low_bits(run.count() as u32) << (run.low - low);
            if let Some(test) = tests.iter_mut().find(|test| test.edge == run.edge) {
                test.mask |= mask;
                test.weight += run.weight;
            } else {
                let Run { edge, weight, .. } = *run;
                tests.push(BitTest { edge, mask, weight });
            }
        }
        tests.sort_by_key(|test| Reverse(test.weight));
        for (position, test) in tests.iter().enumerate() {
            let rest = &tests[position + 1..];
            let hit = self.edge(test.edge, test.weight);
            if rest.is_empty() && self.is_exhaustive {
                return self.legalizer.jump(hit);
            }
            let mask = self.legalizer.constant(Type::I64, test.mask as i64);
            let shifted = self.legalizer.binary(Opcode::LShr, mask, index);
            let bit = self.legalizer.with_constant(Opcode::And, shifted, 1);
            let is_set = self.legalizer.compare_with(Condition::NE, bit, 0);
            let miss = self.miss((!rest.is_empty()).then(|| rest.iter().map(|it| it.weight).sum()));
            self.legalizer.branch(is_set, [hit, miss]);
            if !rest.is_empty() {
                self.legalizer.enter(miss.target);
            }
        }
    }

    /// `index` is the value less `low`.
    fn jump_through_table(&mut self, runs: &[Run], index: Value, low: i64) {
        let mut edges = Vec::new();
        let mut entries = Vec::new();
        for run in runs {
            let start = run.low.abs_diff(low) as usize;
            if entries.len() < start {
                // A default that is never taken has no code, so nothing may lead to it.
                let filler = if self.is_exhaustive {
                    run.edge
                } else {
                    DEFAULT
                };
                entries.resize(start, self.table_edge(&mut edges, filler, 0));
            }
            let position = self.table_edge(&mut edges, run.edge, run.weight);
            entries.resize(start + run.count() as usize, position);
        }
        for edge in runs.iter().map(|run| run.edge).chain([DEFAULT]) {
            self.table_edges[edge as usize] = None;
        }
        let cases = (0..).zip(entries).map(|(value, edge)| Case { value, edge });
        let cases = Span::append(&mut self.legalizer.function_mut().cases, cases);
        self.legalizer
            .end_block(Node::switch(Opcode::TableJump, index, cases), &edges);
    }

    /// Adds `weight` to the table's copy of `edge`, and returns the position of that in `edges`.
    fn table_edge(&mut self, edges: &mut Vec<Edge>, edge: u32, weight: u64) -> u32 {
        let unused = self.edge(edge, u64::from(edge == DEFAULT));
        let position = *self.table_edges[edge as usize].get_or_insert_with(|| {
            edges.push(unused);
            edges.len() as u32 - 1
        });
        let entry = &mut edges[position as usize];
        *entry = entry.with_weight(u64::from(entry.weight) + weight);
        position
    }
}
