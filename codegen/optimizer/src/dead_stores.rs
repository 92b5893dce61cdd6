//! Removes the stores, fills and copies whose bytes nothing reads: those to a slot that is never
//! read, and those that are overwritten or go out of scope later in their block.

use rcc_ir::{BlockId, ControlFlow, Function, Node, Opcode, SlotId, Value};
use smallvec::SmallVec;

use crate::alias::{Aliasing, Effect, Object, Overlap, Place};
use crate::copy::Marks;
use crate::program::Program;

/// The most places and slots that are tracked at once.
const MAX_TRACKED: usize = 16;

/// Returns how many it removed. `aliasing` must have surveyed the function.
pub fn remove(
    function: &mut Function,
    program: &dyn Program,
    flow: &ControlFlow,
    aliasing: &mut Aliasing,
) -> usize {
    let mut dead = Vec::new();
    for &block in flow.reverse_postorder() {
        let mut search = Search {
            function,
            program,
            aliasing,
            doomed: SmallVec::new(),
            ended: SmallVec::new(),
        };
        search.scan(block, &mut dead);
    }
    dead.retain(|_| program.permits("remove a dead store"));
    for &store in &dead {
        function.nodes[store] = Node::VACANT;
    }
    dead.len()
}

/// Goes backwards through one block.
struct Search<'a> {
    function: &'a Function,
    program: &'a dyn Program,
    aliasing: &'a mut Aliasing,
    /// The places that are written before they are read.
    doomed: SmallVec<[Place; MAX_TRACKED]>,
    /// The slots that are not read again.
    ended: SmallVec<[SlotId; MAX_TRACKED]>,
}

impl Search<'_> {
    fn scan(&mut self, block: BlockId, dead: &mut Vec<Value>) {
        let function = self.function;
        if function.nodes[function.terminator(block)].opcode == Opcode::Return {
            self.ended
                .extend(function.slots.indices().take(MAX_TRACKED));
        }
        let mut marks = Marks::of(function, block).lifetimes.iter().rev().peekable();
        for (value, node) in function.nodes_of(block).rev() {
            while let Some(mark) = marks.next_if(|mark| mark.position > value) {
                self.ended.extend(
                    mark.slot
                        .filter(|_| !mark.is_start && self.ended.len() < MAX_TRACKED),
                );
            }
            match self.aliasing.effect(function, self.program, node) {
                Effect::None => {}
                Effect::Plain {
                    written: Some(place),
                    ..
                } if self.is_dead(&place) => dead.push(value),
                Effect::Plain { read, written } => {
                    self.doomed
                        .extend(written.filter(|_| self.doomed.len() < MAX_TRACKED));
                    read.iter().for_each(|place| self.note_read(place));
                }
                Effect::ReadsAny | Effect::WritesAny => {
                    self.doomed.clear();
                    self.ended.clear();
                }
            }
        }
    }

    fn is_dead(&self, place: &Place) -> bool {
        self.aliasing.is_unread(place)
            || self
                .ended
                .iter()
                .any(|&slot| place.object == Object::Slot(slot))
            || self
                .doomed
                .iter()
                .any(|later| later.distance_to(place).is_some())
    }

    /// The tags of the later write say nothing about an earlier one.
    fn note_read(&mut self, read: &Place) {
        let Self {
            function,
            program,
            aliasing,
            ..
        } = self;
        self.doomed
            .retain(|place| aliasing.overlap(function, *program, [place, read]) == Overlap::Never);
        self.ended.retain(|&mut slot| {
            read.object != Object::Unknown && read.object != Object::Slot(slot)
        });
    }
}
