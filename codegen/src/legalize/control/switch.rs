//! Lowers a switch to jump tables, bit tests and a search tree.
//!
//! Cases are merged into runs, and neighbouring runs into clusters where a table or a bit test
//! serves them. A tree of compares, balanced by weight, leads to short chains of clusters. The work
//! is O(n log n) in the number of cases.

use rcc_ir::{BlockId, Case, Condition, Edge, Extension, Node, Opcode, Span, Type, Value};

use super::edge_to;
use crate::legalize::Legalizer;

const FEWEST_TABLE_RUNS: usize = 4;
/// A table may have this many entries for each case.
const SPARSEST_TABLE: u64 = 10;
const SPARSEST_SMALL_TABLE: u64 = 3;
const LONGEST_CHAIN: usize = 3;

/// Consecutive values that take one edge.
#[derive(Clone, Copy)]
struct Run {
    low: i64,
    high: i64,
    edge: u32,
    weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Range,
    Bits,
    Table,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    runs: &'a [Run],
    method: Method,
    weight: u64,
}

impl Cluster<'_> {
    fn bounds(&self) -> (i64, i64) {
        (self.runs[0].low, self.runs[self.runs.len() - 1].high)
    }
}

fn runs_of(cases: &[Case], mask: i64, edges: &[Edge]) -> Vec<Run> {
    let mut cases_per_edge = vec![0_u32; edges.len()];
    cases
        .iter()
        .for_each(|case| cases_per_edge[case.edge as usize] += 1);
    let run = |case: &Case| {
        let weight = (edges[case.edge as usize].weight / cases_per_edge[case.edge as usize])
            .max(1)
            .into();
        Run {
            low: case.value & mask,
            high: case.value & mask,
            edge: case.edge,
            weight,
        }
    };
    let mut runs: Vec<Run> = cases
        .iter()
        .filter(|case| case.edge != 0)
        .map(run)
        .collect();
    runs.sort_unstable_by_key(|run| run.low);
    runs.dedup_by(|next, run| {
        let continues = run.edge == next.edge && run.high + 1 == next.low;
        if continues {
            (run.high, run.weight) = (next.high, run.weight + next.weight);
        }
        continues
    });
    runs
}

/// How many of the first runs one bit test for each of at most three edges can tell apart, if that
/// pays.
fn bit_test_length(runs: &[Run]) -> usize {
    let mut edges = smallvec::SmallVec::<[u32; 4]>::new();
    let mut compares = 0;
    let mut best = 0;
    for (index, run) in runs
        .iter()
        .enumerate()
        .take_while(|(_, run)| run.high.abs_diff(runs[0].low) < 64)
    {
        if !edges.contains(&run.edge) {
            edges.push(run.edge);
        }
        compares += if run.low == run.high { 1 } else { 2 };
        match edges.len() {
            4.. => break,
            count if index > 0 && compares > 2 * count => best = index + 1,
            _ => {}
        }
    }
    best
}

/// How many of the first runs are dense enough for a table. The search gives up well after they
/// stop being so.
fn table_length(runs: &[Run], sparsest: u64) -> usize {
    let mut cases = 0;
    let mut best = 0;
    for (index, run) in runs.iter().enumerate() {
        cases += run.high.abs_diff(run.low) + 1;
        let span = run.high.abs_diff(runs[0].low);
        if span < cases * sparsest {
            best = index + 1;
        } else if index > best + 32 {
            break;
        }
    }
    if best >= FEWEST_TABLE_RUNS { best } else { 0 }
}

fn clusters_of(mut runs: &[Run], sparsest: u64) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while !runs.is_empty() {
        let choices = [
            (table_length(runs, sparsest), Method::Table),
            (bit_test_length(runs), Method::Bits),
            (1, Method::Range),
        ];
        let (length, method) = choices
            .into_iter()
            .max_by_key(|choice| choice.0)
            .expect("there are choices");
        let (taken, rest) = runs.split_at(length);
        clusters.push(Cluster {
            runs: taken,
            method,
            weight: taken.iter().map(|run| run.weight).sum(),
        });
        runs = rest;
    }
    clusters
}

/// One switch being lowered.
struct Switch<'a> {
    value: Value,
    edges: &'a [Edge],
    is_exhaustive: bool,
    /// For each edge, its position among those of the table being made.
    table_edges: Vec<Option<u32>>,
}

impl Switch<'_> {
    fn edge(&self, index: u32, weight: u64) -> Edge {
        weighted(self.edges[index as usize], weight)
    }

    fn default_weight(&self) -> u64 {
        self.edges[0].weight.max(1).into()
    }
}

fn weighted(edge: Edge, weight: u64) -> Edge {
    Edge {
        weight: weight.try_into().unwrap_or(u32::MAX),
        ..edge
    }
}

fn total_weight(clusters: &[Cluster]) -> u64 {
    clusters.iter().map(|cluster| cluster.weight).sum()
}

impl Legalizer<'_> {
    pub(super) fn lower_switch(&mut self, selector: Value, cases: &[Case], edges: &[Edge]) {
        let ty = self.ty(selector);
        let value = self.promoted(selector, Extension::Zero);
        let runs = runs_of(
            cases,
            if value == selector {
                -1
            } else {
                (u64::MAX >> (64 - ty.bits())) as i64
            },
            edges,
        );
        let sparsest = match self.context.attributes {
            attributes if attributes.no_jump_tables => 0,
            attributes if attributes.optimize_for_size => SPARSEST_SMALL_TABLE,
            _ => SPARSEST_TABLE,
        };
        let mut clusters = clusters_of(&runs, sparsest);
        let mut default = self
            .input
            .values(edges[0].target)
            .map(|value| self.input.nodes[value].opcode);
        let is_exhaustive =
            default.find(|opcode| !opcode.is_floating()) == Some(Opcode::Unreachable);
        let mut switch = Switch {
            value,
            edges,
            is_exhaustive,
            table_edges: vec![None; edges.len()],
        };
        let bounds = match self.is_non_negative(value) {
            true => (0, self.known(value).ones as i64),
            false => (i64::MIN, i64::MAX),
        };
        let mut pending: Vec<(BlockId, &mut [Cluster], (i64, i64))> =
            vec![(self.block, &mut clusters, bounds)];
        while let Some((block, clusters, (least, most))) = pending.pop() {
            if block != self.block {
                self.enter(block);
            }
            if clusters.len() <= LONGEST_CHAIN {
                self.test_in_turn(&mut switch, clusters, (least, most));
                continue;
            }
            let (lower, upper) = clusters.split_at_mut(balanced_split(clusters));
            let pivot = upper[0].bounds().0;
            let blocks = [self.new_block(), self.new_block()];
            let is_lower = self.compare_with(Condition::SLT, value, pivot);
            let halves = [(blocks[0], &*lower), (blocks[1], &*upper)];
            self.branch(
                is_lower,
                halves.map(|(block, half)| weighted(edge_to(block, 0), total_weight(half))),
                0,
            );
            pending.extend([
                (blocks[1], upper, (pivot, most)),
                (blocks[0], lower, (least, pivot - 1)),
            ]);
        }
    }

    fn test_in_turn(&mut self, switch: &mut Switch, clusters: &mut [Cluster], bounds: (i64, i64)) {
        if clusters.is_empty() {
            return self.jump(switch.edges[0]);
        }
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.weight));
        for (index, cluster) in clusters.iter().enumerate() {
            let rest = &clusters[index + 1..];
            let next = (!rest.is_empty()).then(|| self.new_block());
            let miss = next.map_or(switch.edges[0], |block| edge_to(block, 0));
            let miss = weighted(miss, total_weight(rest) + switch.default_weight());
            let known = if switch.is_exhaustive && rest.is_empty() {
                cluster.bounds()
            } else {
                bounds
            };
            self.test_cluster(switch, cluster, known, miss);
            next.into_iter().for_each(|block| self.enter(block));
        }
    }

    /// The value is known to lie within `least..=most`.
    fn test_cluster(
        &mut self,
        switch: &mut Switch,
        cluster: &Cluster,
        (least, most): (i64, i64),
        miss: Edge,
    ) {
        let (mut low, high) = cluster.bounds();
        // A few spare entries or bits cost less than a subtraction, unless later clusters have
        // those values.
        let spare_limit = if cluster.method == Method::Bits {
            63 - high.abs_diff(low) as i64
        } else {
            2
        };
        if cluster.method != Method::Range
            && (0..=spare_limit).contains(&low)
            && miss.target == switch.edges[0].target
        {
            low = 0;
        }
        let index = self.with_constant(Opcode::Sub, switch.value, low);
        let is_within = match (low <= least, most <= high) {
            (true, true) => self.constant(Type::I1, 1),
            _ if low == high => self.compare_with(Condition::EQ, switch.value, low),
            (true, false) => self.compare_with(Condition::SLE, switch.value, high),
            _ => self.compare_with(Condition::ULE, index, high.wrapping_sub(low)),
        };
        if cluster.method == Method::Range {
            return self.branch(
                is_within,
                [switch.edge(cluster.runs[0].edge, cluster.weight), miss],
                0,
            );
        }
        if self.constant_of(is_within).is_none_or(|holds| holds == 0) {
            let inside = self.new_block();
            self.branch(
                is_within,
                [weighted(edge_to(inside, 0), cluster.weight), miss],
                0,
            );
            self.enter(inside);
        }
        let index = self.resize(index, Type::I64, Extension::Zero);
        match cluster.method {
            Method::Bits => self.test_bits(switch, cluster.runs, index, low),
            _ => self.jump_through_table(switch, cluster.runs, index, low),
        }
    }

    fn test_bits(&mut self, switch: &Switch, runs: &[Run], index: Value, low: i64) {
        let mut tests = smallvec::SmallVec::<[(u32, u64, u64); 3]>::new();
        for run in runs {
            let bits = (u64::MAX >> (63 - (run.high - run.low))) << (run.low - low);
            match tests.iter_mut().find(|(edge, ..)| *edge == run.edge) {
                Some((_, mask, weight)) => (*mask, *weight) = (*mask | bits, *weight + run.weight),
                None => tests.push((run.edge, bits, run.weight)),
            }
        }
        tests.sort_by_key(|&(_, _, weight)| std::cmp::Reverse(weight));
        for (position, &(edge, mask, weight)) in tests.iter().enumerate() {
            let mask = self.constant(Type::I64, mask as i64);
            let shifted = self.binary(Opcode::LShr, mask, index);
            let bit = self.with_constant(Opcode::And, shifted, 1);
            let is_set = self.compare_with(Condition::NE, bit, 0);
            let next = (position + 1 < tests.len()).then(|| self.new_block());
            let miss = next.map_or(switch.edges[0], |block| edge_to(block, 0));
            let remaining = tests[position + 1..].iter().map(|test| test.2).sum::<u64>()
                + switch.default_weight();
            self.branch(
                is_set,
                [switch.edge(edge, weight), weighted(miss, remaining)],
                0,
            );
            next.into_iter().for_each(|block| self.enter(block));
        }
    }

    fn jump_through_table(&mut self, switch: &mut Switch, runs: &[Run], index: Value, low: i64) {
        let mut edges = Vec::<Edge>::new();
        let start = self.output.cases.len();
        for run in runs {
            let gap = run.low.abs_diff(low) - (self.output.cases.len() - start) as u64;
            for (edge, count, weight) in [
                (0, gap, 0),
                (run.edge, run.high.abs_diff(run.low) + 1, run.weight),
            ] {
                if count == 0 {
                    continue;
                }
                let position = *switch.table_edges[edge as usize].get_or_insert_with(|| {
                    edges.push(weighted(switch.edges[edge as usize], u64::from(edge == 0)));
                    edges.len() as u32 - 1
                });
                let entry = &mut edges[position as usize];
                *entry = weighted(*entry, u64::from(entry.weight) + weight);
                let first = (self.output.cases.len() - start) as i64;
                self.output
                    .cases
                    .extend((first..first + count as i64).map(|value| Case {
                        value,
                        edge: position,
                    }));
            }
        }
        runs.iter()
            .map(|run| run.edge)
            .chain([0])
            .for_each(|edge| switch.table_edges[edge as usize] = None);
        let cases = Span::new(start, self.output.cases.len());
        self.end_block(
            Node::new(
                Opcode::TableJump,
                Type::VOID,
                [index, Value(cases.start), Value(cases.end)],
            ),
            &edges,
        );
    }
}

/// Where to divide so that the halves weigh about the same. Neither is ever tiny, which bounds the
/// tree's depth.
fn balanced_split(clusters: &[Cluster]) -> usize {
    let total = total_weight(clusters);
    let mut so_far = 0;
    let is_in_lower_half = |cluster: &&Cluster| {
        so_far += cluster.weight;
        2 * so_far - cluster.weight <= total
    };
    let margin = (clusters.len() / 8).max(1);
    clusters
        .iter()
        .take_while(is_in_lower_half)
        .count()
        .clamp(margin, clusters.len() - margin)
}
