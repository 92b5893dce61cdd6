//! Slot indexes: a number for every point in a function, with the blocks in reverse postorder.

use rcc_ir::{BlockId, IndexVec};

use super::Structure;
use crate::machine::{Instruction, MachineFunction};

/// Each instruction is a *step* of four points. So is the head of each block, where its phis are
/// defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(pub u32);

const POINTS_PER_STEP: u32 = 4;

impl Point {
    /// The first point of this instruction, at which the moves that precede it have just been made.
    #[inline]
    pub fn gap(self) -> Self {
        Self(self.0 & !(POINTS_PER_STEP - 1))
    }

    /// The point at which the instruction reads its uses and writes its early definitions.
    #[inline]
    pub fn early(self) -> Self {
        Self(self.gap().0 + 1)
    }

    /// The point at which the instruction destroys its clobbers. Its uses are no longer needed.
    #[inline]
    pub fn clobber(self) -> Self {
        Self(self.gap().0 + 2)
    }

    /// The point at which the instruction writes its definitions.
    #[inline]
    pub fn def(self) -> Self {
        Self(self.0 | (POINTS_PER_STEP - 1))
    }

    #[inline]
    pub fn next_gap(self) -> Self {
        Self(self.def().0 + 1)
    }

    #[inline]
    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// The number of the instruction or block head.
    #[inline]
    pub fn step(self) -> usize {
        (self.0 / POINTS_PER_STEP) as usize
    }
}

/// The points from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub start: Point,
    pub end: Point,
}

impl Range {
    #[inline]
    pub fn new(start: Point, end: Point) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn at(point: Point) -> Self {
        Self::new(point, Point(point.0 + 1))
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.end.0 - self.start.0
    }

    /// What it shares with a range that it overlaps.
    #[inline]
    pub fn within(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }
}

#[derive(Default)]
pub struct Numbering {
    ranges: IndexVec<BlockId, Range>,
    /// The block of each step.
    blocks: Vec<BlockId>,
}

impl Numbering {
    pub fn compute(&mut self, function: &MachineFunction, structure: &Structure) {
        self.ranges.reset(function.blocks.len(), Range::default());
        self.blocks.clear();
        for &block in structure.order() {
            let start = self.end();
            self.blocks
                .extend(std::iter::repeat_n(block, function.code(block).len() + 1));
            self.ranges[block] = Range::new(start, self.end());
        }
    }

    #[inline]
    pub fn end(&self) -> Point {
        Point(self.blocks.len() as u32 * POINTS_PER_STEP)
    }

    #[inline]
    pub fn range(&self, block: BlockId) -> Range {
        self.ranges[block]
    }

    /// The range from the first to the last of some blocks, which are in order.
    #[inline]
    pub fn extent(&self, blocks: &[BlockId]) -> Range {
        Range::new(
            self.ranges[blocks[0]].start,
            self.ranges[blocks[blocks.len() - 1]].end,
        )
    }

    #[inline]
    pub fn block(&self, point: Point) -> BlockId {
        self.blocks[point.step()]
    }

    /// The gap of the instruction at `position` in `block`.
    #[inline]
    pub fn point(&self, block: BlockId, position: usize) -> Point {
        Point(self.ranges[block].start.0 + POINTS_PER_STEP * (position as u32 + 1))
    }

    /// The gaps of the instructions of `block`, and of all after it.
    #[inline]
    pub fn gaps(&self, block: BlockId) -> impl Iterator<Item = Point> + use<> {
        std::iter::successors(Some(self.point(block, 0)), |gap| {
            Some(Point(gap.0 + POINTS_PER_STEP))
        })
    }

    /// The instructions of `block`, each with its gap.
    #[inline]
    pub fn code<'a>(
        &self,
        function: &'a MachineFunction,
        block: BlockId,
    ) -> impl Iterator<Item = (Point, Instruction)> + use<'a> {
        self.gaps(block).zip(function.code(block).iter().copied())
    }

    /// The instruction at `point`, which is not in the head of a block.
    #[inline]
    pub fn instruction(&self, function: &MachineFunction, point: Point) -> Instruction {
        let block = self.block(point);
        function.code(block)[point.step() - self.ranges[block].start.step() - 1]
    }

    /// The parts of `range` that lie in one block each.
    pub fn by_block(&self, mut range: Range) -> impl Iterator<Item = (BlockId, Range)> {
        std::iter::from_fn(move || {
            let block = (range.start < range.end).then(|| self.block(range.start))?;
            let part = Range::new(range.start, range.end.min(self.ranges[block].end));
            range.start = part.end;
            Some((block, part))
        })
    }
}
