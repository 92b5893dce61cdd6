//! Gathers the placed trees of a unit in the order in which they are written.
//!
//! The trees lie all over the workers' batches, so most of the time for `.debug_info` goes to
//! fetching them and to following their references. Threads share that, in *pieces*. What is left for
//! one thread is to read each piece from front to back, and to number what it mentions.

use std::sync::atomic::{AtomicBool, Ordering};

use super::abbreviations::Variant;
use super::placement::{NONE, Placement};
use super::record::{Hole, Record};
use super::{EntryId, TreeKind};
use crate::SymbolId;

/// A piece has so many parts, which lets it stay in the cache until it is written.
pub const PARTS_PER_PIECE: usize = 256;

/// Namespaces hold nearly all of some units, so a piece may begin or end within one.
#[derive(Clone, Copy)]
pub enum Part {
    /// A node with all its descendants.
    Whole(u32),
    /// The entry of a namespace, whose children follow.
    Opening(u32),
    /// The end of the children of a namespace or of the unit.
    Closing,
}

/// A hole in a piece.
#[derive(Clone, Copy)]
pub enum Gap {
    /// Takes no room. This node starts here.
    Start(u32),
    /// Takes no room. The addresses that follow lie in this function.
    Function(SymbolId),
    Entry {
        shape: u32,
        variant: Variant,
    },
    /// A reference to a node of the same unit.
    Near(u32),
    /// A reference to a node of another unit.
    Far(u32),
    /// A hole that does not depend on the placement.
    Plain(Hole),
}

pub type Piece = Record<Gap>;

/// How much of a node has been gathered.
struct Cursor<'a> {
    node: u32,
    /// The bytes of the node's batch, up to the end of its tree.
    bytes: &'a [u8],
    copied: usize,
    /// The holes that are left.
    holes: &'a [(u32, Hole)],
    function: Option<SymbolId>,
    /// The first of its children that may still have to be gathered.
    child: u32,
    /// Whether the next entry is the root, and has children only because of the placement.
    gains_children: bool,
    has_children: bool,
}

pub struct Gatherer<'a> {
    pub placement: &'a Placement<'a>,
    /// Only the piece that holds a node uses its flag.
    is_gathered: Vec<AtomicBool>,
}

/// A piece under construction.
struct Gathering<'a> {
    placement: &'a Placement<'a>,
    is_gathered: &'a [AtomicBool],
    unit: u32,
    piece: Piece,
    /// The function that the latest `Gap::Function` has named.
    function: Option<SymbolId>,
    /// The open nodes, with the innermost last.
    stack: Vec<Cursor<'a>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(placement: &'a Placement<'a>) -> Self {
        let is_gathered = placement.nodes.iter().map(|_| false.into()).collect();
        Self {
            placement,
            is_gathered,
        }
    }

    /// All that follows the entry of a unit.
    pub fn parts(&self, unit: u32) -> Vec<Part> {
        let nodes = &self.placement.nodes;
        let mut parts = Vec::new();
        let mut resumptions = vec![nodes[unit as usize].first_child];
        while let Some(number) = resumptions.pop() {
            let Some(node) = nodes.get(number as usize) else {
                parts.push(Part::Closing);
                continue;
            };
            resumptions.push(node.next);
            if node.first_child != NONE
                && self.placement.contents(number).1.tree.kind == TreeKind::Namespace
            {
                parts.push(Part::Opening(number));
                resumptions.push(node.first_child);
            } else {
                parts.push(Part::Whole(number));
            }
        }
        parts
    }

    pub fn gather(&self, unit: u32, parts: &[Part]) -> Piece {
        let mut gathering = Gathering {
            placement: self.placement,
            is_gathered: &self.is_gathered,
            unit,
            piece: Piece::default(),
            function: None,
            stack: Vec::new(),
        };
        for &part in parts {
            match part {
                Part::Whole(node) => gathering.add_whole(node),
                Part::Opening(node) => {
                    let mut cursor = gathering.open(node);
                    let child = gathering.copy(&mut cursor);
                    assert!(child.is_none(), "a namespace does not list its children");
                }
                Part::Closing => gathering.piece.bytes.push(0),
            }
        }
        gathering.piece
    }
}

impl<'a> Gathering<'a> {
    fn add_whole(&mut self, node: u32) {
        let mut open = Some(self.open(node));
        while let Some(cursor) = &mut open {
            if let Some(child) = self.copy(cursor).or_else(|| self.next_child(cursor)) {
                let parent = std::mem::replace(cursor, self.open(child));
                self.stack.push(parent);
            } else {
                self.piece.bytes.extend(cursor.has_children.then_some(0));
                open = self.stack.pop();
            }
        }
    }

    fn open(&mut self, node: u32) -> Cursor<'a> {
        self.is_gathered[node as usize].store(true, Ordering::Relaxed);
        self.piece.push_hole(Gap::Start(node));
        let (batch, written) = self.placement.contents(node);
        let holes = written.holes_in(batch);
        let child = self.placement.nodes[node as usize].first_child;
        Cursor {
            node,
            bytes: &batch.entries.bytes[..written.end as usize],
            copied: holes[0].0 as usize,
            holes,
            function: batch.code.as_ref().map(|code| code.symbol),
            child,
            gains_children: child != NONE && !written.has_children,
            has_children: child != NONE || written.has_children,
        }
    }

    fn next_child(&self, cursor: &mut Cursor) -> Option<u32> {
        while self
            .is_gathered
            .get(cursor.child as usize)?
            .load(Ordering::Relaxed)
        {
            cursor.child = self.placement.nodes[cursor.child as usize].next;
        }
        Some(cursor.child)
    }

    /// Copies the rest of a tree, or stops at a child that must come first.
    fn copy(&mut self, cursor: &mut Cursor) -> Option<u32> {
        if let Some(function) = cursor.function
            && self.function.replace(function) != Some(function)
        {
            self.piece.push_hole(Gap::Function(function));
        }
        // The position in the piece of the latest entry's gap, and how many references it has so far.
        let (mut entry, mut references) = (0, 0);
        while let Some(&(position, hole)) = cursor.holes.split_off_first() {
            self.copy_bytes(cursor, position as usize);
            let gap = match hole {
                Hole::Entry(shape) => {
                    (entry, references) = (self.piece.holes.len(), 0);
                    let gains_children = std::mem::take(&mut cursor.gains_children);
                    let variant = Variant {
                        gains_children,
                        far_references: 0,
                    };
                    Gap::Entry { shape, variant }
                }
                Hole::Reference(id) => {
                    references += 1;
                    self.reference(id, entry, references - 1)
                }
                Hole::Child(id) => match self.listed_child(id, cursor.node) {
                    Some(child) => return Some(child),
                    None => continue,
                },
                _ => Gap::Plain(hole),
            };
            self.piece.push_hole(gap);
        }
        self.copy_bytes(cursor, cursor.bytes.len());
        None
    }

    #[inline]
    fn copy_bytes(&mut self, cursor: &mut Cursor, end: usize) {
        if cursor.copied < end {
            self.piece
                .bytes
                .extend_from_slice(&cursor.bytes[cursor.copied..end]);
            cursor.copied = end;
        }
    }

    /// A reference that leads out of the unit also changes the form of its entry's attribute.
    #[inline]
    fn reference(&mut self, id: EntryId, entry: usize, attribute: u32) -> Gap {
        let target = self.placement.find(id, self.unit);
        if self.placement.nodes[target as usize].unit == self.unit {
            return Gap::Near(target);
        }
        let (_, Gap::Entry { variant, .. }) = &mut self.piece.holes[entry] else {
            unreachable!("a reference is an attribute of an entry")
        };
        variant.far_references |= 1 << attribute;
        Gap::Far(target)
    }

    /// The node of `id`, if it is a child of `parent` that is still to come.
    fn listed_child(&self, id: EntryId, parent: u32) -> Option<u32> {
        let child = self.placement.find(id, self.unit);
        let is_due = self.placement.nodes[child as usize].parent == parent
            && !self.is_gathered[child as usize].load(Ordering::Relaxed);
        is_due.then_some(child)
    }
}
