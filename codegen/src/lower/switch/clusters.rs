//! Merges the cases of a switch into runs, and neighbouring runs into clusters that one test
//! serves.

use rcc_ir::{Case, Edge};
use smallvec::SmallVec;

/// The position of the default among a switch's edges.
pub const DEFAULT: u32 = 0;

const FEWEST_TABLE_RUNS: usize = 4;
/// The search for a table gives up this many runs after the last that was dense enough.
const TABLE_PATIENCE: usize = 32;
/// Each edge of a bit test takes a mask, a test and a branch.
pub const MOST_BIT_TESTS: usize = 3;
pub const MASK_BITS: u64 = 64;

/// Consecutive values that take one edge.
#[derive(Clone, Copy)]
pub struct Run {
    pub low: i64,
    pub high: i64,
    pub edge: u32,
    pub weight: u64,
}

impl Run {
    pub fn count(&self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Range,
    Bits,
    Table,
}

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub runs: &'a [Run],
    pub method: Method,
    pub weight: u64,
}

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Cluster<'_> {
    pub fn bounds(&self) -> Bounds {
        Bounds {
            low: self.runs[0].low,
            high: self.runs[self.runs.len() - 1].high,
        }
    }
}

/// In ascending order, without those that take the default. Only the bits in `mask` of a case
/// count.
pub fn runs_of(cases: &[Case], mask: i64, edges: &[Edge]) -> Vec<Run> {
    let mut cases_per_edge = vec![0_u32; edges.len()];
    for case in cases {
        cases_per_edge[case.edge as usize] += 1;
    }
    let run = |case: &Case| {
        let share = edges[case.edge as usize].weight / cases_per_edge[case.edge as usize];
        Run {
            low: case.value & mask,
            high: case.value & mask,
            edge: case.edge,
            weight: share.max(1).into(),
        }
    };
    let mut runs: Vec<Run> = cases
        .iter()
        .filter(|it| it.edge != DEFAULT)
        .map(run)
        .collect();
    runs.sort_unstable_by_key(|run| run.low);
    runs.dedup_by(|next, run| {
        let continues = run.edge == next.edge && run.high + 1 == next.low;
        if continues {
            run.high = next.high;
            run.weight += next.weight;
        }
        continues
    });
    runs
}

/// Takes the longest cluster from the front each time. A table may have `sparsest` entries for each
/// case.
pub fn clusters_of(mut runs: &[Run], sparsest: u64) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while !runs.is_empty() {
        // Of equally long ones, the last wins.
        let choices = [
            (table_length(runs, sparsest), Method::Table),
            (bit_test_length(runs), Method::Bits),
            (1, Method::Range),
        ];
        let longest = choices.into_iter().max_by_key(|&(length, _)| length);
        let (length, method) = longest.expect("there are choices");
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

/// How many of the first runs bit tests can tell apart, if each test then saves more than two
/// compares.
fn bit_test_length(runs: &[Run]) -> usize {
    let mut edges = SmallVec::<[u32; MOST_BIT_TESTS + 1]>::new();
    let mut compares = 0;
    let mut best = 0;
    for (index, run) in runs.iter().enumerate() {
        if !edges.contains(&run.edge) {
            edges.push(run.edge);
        }
        if edges.len() > MOST_BIT_TESTS || run.high.abs_diff(runs[0].low) >= MASK_BITS {
            break;
        }
        compares += if run.low == run.high { 1 } else { 2 };
        if index > 0 && compares > 2 * edges.len() {
            best = index + 1;
        }
    }
    best
}

/// How many of the first runs are dense enough for a table.
fn table_length(runs: &[Run], sparsest: u64) -> usize {
    let mut cases = 0;
    let mut best = 0;
    for (index, run) in runs.iter().enumerate() {
        cases += run.count();
        if run.high.abs_diff(runs[0].low) < cases * sparsest {
            best = index + 1;
        } else if index > best + TABLE_PATIENCE {
            break;
        }
    }
    if best >= FEWEST_TABLE_RUNS { best } else { 0 }
}

pub fn total_weight(clusters: &[Cluster]) -> u64 {
    clusters.iter().map(|cluster| cluster.weight).sum()
}

/// Where to divide so that the halves weigh about the same. Each gets at least an eighth of the
/// clusters, which bounds the depth of the tree.
pub fn balanced_split(clusters: &[Cluster]) -> usize {
    let total = total_weight(clusters);
    let mut so_far = 0;
    let is_in_lower_half = |cluster: &&Cluster| {
        so_far += cluster.weight;
        2 * so_far - cluster.weight <= total
    };
    let margin = (clusters.len() / 8).max(1);
    let lower = clusters.iter().take_while(is_in_lower_half).count();
    lower.clamp(margin, clusters.len() - margin)
}
