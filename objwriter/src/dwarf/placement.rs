//! Decides which trees are written, in which unit and under which parent.
//!
//! A tree goes to the unit of its parent. A tree without a parent goes to its home unit, or else to
//! the first unit that refers to it, and other units refer to it there. Only namespaces are
//! repeated in each unit. A cycle of parents is cut off.

use rustc_hash::FxHashMap;

use super::entries::WrittenTree;
use super::record::Hole;
use super::{Batch, EntryId, Tree, TreeKind};
use crate::crew::{Crew, in_order};

pub const NONE: u32 = u32::MAX;
/// Marks a tree whose ancestors are being placed.
const PENDING: u32 = u32::MAX - 1;
const MAX_NAMESPACE_DEPTH: usize = 1 << 10;
/// One thread at a time follows the references of so many nodes.
const NODES_PER_TASK: usize = 1 << 12;

/// A unit, or one copy of a tree. The units come first.
#[derive(Clone, Copy)]
pub struct Node {
    tree: u32,
    pub unit: u32,
    pub parent: u32,
    pub first_child: u32,
    last_child: u32,
    pub next: u32,
}

/// The size of the entries in all batches.
///
/// Tables reserve room by it. Room that stays unused costs nothing, whereas growing takes fresh
/// pages each time.
#[derive(Clone, Copy)]
pub struct Size {
    pub bytes: usize,
    pub holes: usize,
}

pub struct Placement<'a> {
    pub size: Size,
    trees: Vec<(&'a Batch, &'a WrittenTree)>,
    by_id: Vec<u32>,
    /// The node of each tree, except for namespaces.
    placed: Vec<u32>,
    /// The node of each namespace, by tree and unit.
    namespaces: FxHashMap<(u32, u32), u32>,
    pub nodes: Vec<Node>,
    /// The trees that are waiting for their ancestors to be placed.
    chain: Vec<u32>,
}

/// The position in `trees` for each `EntryId`, or `NONE`.
fn number_trees(trees: &[(&Batch, &WrittenTree)], batches: &[&Batch]) -> Vec<u32> {
    let aliases = batches.iter().flat_map(|batch| &batch.aliases);
    let tree_ids = trees.iter().map(|(_, written)| written.tree.id);
    let all_ids = tree_ids
        .clone()
        .chain(aliases.clone().map(|&(alias, _)| alias));
    let id_count = all_ids.map(|id| id.concrete().0 + 1).max().unwrap_or(0);
    let mut by_id = vec![NONE; id_count as usize];
    for (id, number) in tree_ids.zip(0..) {
        by_id[id.0 as usize] = number;
    }
    for (alias, tree) in aliases {
        by_id[alias.0 as usize] = by_id[tree.0 as usize];
    }
    by_id
}

impl<'a> Placement<'a> {
    pub fn new(batches: &[&'a Batch], unit_count: u32, crew: Crew) -> Self {
        let total =
            |count: fn(&Batch) -> usize| batches.iter().map(|batch| count(batch)).sum::<usize>();
        let size = Size {
            bytes: total(|it| it.entries.bytes.len()),
            holes: total(|it| it.entries.holes.len()),
        };
        let mut trees = Vec::with_capacity(total(|it| it.trees.len()));
        for &batch in batches.iter() {
            trees.extend(batch.trees.iter().map(|it| (batch, it)));
        }
        let by_id = number_trees(&trees, batches);
        let unit = |unit| Node {
            tree: NONE,
            unit,
            parent: NONE,
            first_child: NONE,
            last_child: NONE,
            next: NONE,
        };
        let placed = vec![NONE; trees.len()];
        let mut nodes = Vec::with_capacity(2 * trees.len());
        nodes.extend((0..unit_count).map(unit));
        let mut placement = Self {
            size,
            trees,
            by_id,
            placed,
            namespaces: Default::default(),
            nodes,
            chain: Default::default(),
        };
        placement.place_roots(batches);
        placement.place_referents(unit_count as usize, crew);
        placement.repeat_statics();
        placement
    }

    #[inline]
    pub fn contents(&self, node: u32) -> (&'a Batch, &'a WrittenTree) {
        self.trees[self.nodes[node as usize].tree as usize]
    }

    /// The node that a reference from `unit` leads to.
    #[inline]
    pub fn find(&self, id: EntryId, unit: u32) -> u32 {
        let tree = self.resolve(id);
        match self.placed[tree as usize] {
            NONE => self.namespaces[&(tree, unit)],
            node => node,
        }
    }

    #[inline]
    fn resolve(&self, id: EntryId) -> u32 {
        match self.by_id[id.0 as usize] {
            NONE => self.by_id[id.abstract_id().0 as usize],
            tree => tree,
        }
    }

    fn tree(&self, number: u32) -> &'a Tree {
        &self.trees[number as usize].1.tree
    }

    fn parent(&self, number: u32) -> Option<u32> {
        self.tree(number).parent.map(|parent| self.resolve(parent))
    }

    /// Places the roots and the concrete trees.
    fn place_roots(&mut self, batches: &[&Batch]) {
        let mut number = 0;
        for batch in batches {
            for &id in batch.roots.iter() {
                self.place(self.resolve(id), batch.unit);
            }
            for written in &batch.trees {
                if written.tree.kind == TreeKind::Concrete {
                    self.place(number, batch.unit);
                }
                number += 1;
            }
        }
    }

    /// Places all that the nodes from `followed` on refer to, breadth first. Threads share the search
    /// of each generation.
    fn place_referents(&mut self, mut followed: usize, crew: Crew) {
        while followed < self.nodes.len() {
            let mut found = Vec::new();
            let shares = self.nodes[followed..].chunks(NODES_PER_TASK);
            in_order(
                crew,
                shares,
                |nodes| self.unplaced_referents(nodes),
                |it| found.push(it),
            );
            followed = self.nodes.len();
            for (tree, unit) in found.into_iter().flatten() {
                self.place(tree, unit);
            }
        }
    }

    /// Each tree comes with the unit that refers to it.
    fn unplaced_referents(&self, nodes: &[Node]) -> Vec<(u32, u32)> {
        let mut found = Vec::new();
        for node in nodes {
            let (batch, written) = self.trees[node.tree as usize];
            for &(_, hole) in written.holes_in(batch) {
                if let Hole::Reference(id) | Hole::Child(id) = hole
                    && let tree = self.resolve(id)
                    && self.placed[tree as usize] == NONE
                {
                    found.push((tree, node.unit));
                }
            }
        }
        found
    }

    #[inline]
    fn place(&mut self, tree: u32, unit: u32) {
        if self.placed[tree as usize] == NONE {
            self.place_with_ancestors(tree, unit);
        }
    }

    fn place_with_ancestors(&mut self, tree: u32, mut unit: u32) {
        let mut above = Some(tree);
        while let Some(number) = above.filter(|&it| {
            self.placed[it as usize] == NONE && self.tree(it).kind != TreeKind::Namespace
        }) {
            self.placed[number as usize] = PENDING;
            self.chain.push(number);
            unit = self.tree(number).home.unwrap_or(unit);
            above = self.parent(number);
        }
        let mut parent = match above.map(|number| (number, self.placed[number as usize])) {
            None | Some((_, PENDING)) => unit,
            Some((namespace, NONE)) => self.place_namespace(namespace, unit),
            Some((_, node)) => node,
        };
        while let Some(number) = self.chain.pop() {
            if let Tree {
                kind: TreeKind::Concrete,
                home: Some(home),
                ..
            } = *self.tree(number)
                && self.nodes[parent as usize].unit != home
            {
                parent = home;
            }
            parent = self.add(number, parent);
            self.placed[number as usize] = parent;
        }
    }

    fn place_namespace(&mut self, tree: u32, unit: u32) -> u32 {
        let base = self.chain.len();
        let mut above = Some(tree);
        let mut parent = loop {
            let Some(number) = above.filter(|_| self.chain.len() - base < MAX_NAMESPACE_DEPTH)
            else {
                break unit;
            };
            if let Some(&node) = self.namespaces.get(&(number, unit)) {
                break node;
            }
            self.chain.push(number);
            above = self
                .parent(number)
                .filter(|&parent| self.tree(parent).kind == TreeKind::Namespace);
        };
        for number in self.chain.split_off(base).into_iter().rev() {
            parent = self.add(number, parent);
            self.namespaces.insert((number, unit), parent);
        }
        parent
    }

    /// Copies static variables into the abstract tree of their function, since inlined calls see
    /// only what that holds.
    fn repeat_statics(&mut self) {
        for node in 0..self.nodes.len() {
            let Node {
                tree, unit, parent, ..
            } = self.nodes[node];
            if tree != NONE
                && let Tree {
                    kind: TreeKind::Static,
                    parent: Some(owner),
                    ..
                } = *self.tree(tree)
                && let other = self.placed[self.by_id[owner.abstract_id().0 as usize] as usize]
                && other != parent
                && self
                    .nodes
                    .get(other as usize)
                    .is_some_and(|other| other.unit == unit)
            {
                self.add(tree, other);
            }
        }
    }

    /// Adds a node for `tree` among the children of `parent`, in order of rank.
    fn add(&mut self, tree: u32, parent: u32) -> u32 {
        let node = self.nodes.len() as u32;
        let rank = self.tree(tree).rank;
        let Node {
            unit,
            first_child,
            last_child,
            ..
        } = self.nodes[parent as usize];
        let precedes =
            |other: u32| other != NONE && self.tree(self.nodes[other as usize].tree).rank <= rank;
        let (mut previous, mut next) = if precedes(last_child) {
            (last_child, NONE)
        } else {
            (NONE, first_child)
        };
        while precedes(next) {
            previous = next;
            next = self.nodes[next as usize].next;
        }
        self.nodes.push(Node {
            tree,
            unit,
            parent,
            first_child: NONE,
            last_child: NONE,
            next,
        });
        match previous {
            NONE => self.nodes[parent as usize].first_child = node,
            _ => self.nodes[previous as usize].next = node,
        }
        if next == NONE {
            self.nodes[parent as usize].last_child = node;
        }
        node
    }
}
