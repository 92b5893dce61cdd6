//! Divides each slot whose address never escapes into pieces that registers can hold.
//!
//! A slot is cut at both ends of every access, so that a write always covers whole pieces. Copies
//! between two slots pass their cuts on, since pieces that match move without being taken apart.

use rcc_ir::{
    ControlFlow, Flags, Function, IndexVec, Node, Opcode, Slot, SlotId, Span, Type, Value,
};

const MAX_CUTS: usize = 256;
/// The most pieces of a slot that is copied or filled as a whole.
const MAX_COPIED_PIECES: usize = 32;
/// The most pieces that nothing touches but copies and fills.
const MAX_BLIND_PIECES: u64 = 12;
const WORD_BYTES: u64 = 8;
/// A wider value is never put together from pieces.
const MAX_JOINED_BITS: u32 = 128;

#[derive(Clone, Copy)]
pub struct Piece {
    pub start: u64,
    pub ty: Type,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.start + u64::from(self.ty.bytes())
    }
}

/// Some bytes of a slot.
#[derive(Clone, Copy)]
pub struct Region {
    pub slot: SlotId,
    pub start: u64,
    pub end: u64,
}

/// What a node does with slots, if it is a plain access within their bounds.
#[derive(Default)]
pub struct Traffic {
    pub read: Option<Region>,
    pub written: Option<Region>,
}

impl Traffic {
    #[inline]
    pub fn of(function: &Function, node: &Node) -> Self {
        use Opcode::*;
        let is_slot = |position| function.nodes[node.operand(position)].opcode == SlotAddress;
        match node.opcode {
            Load if is_slot(0) => Self::of_access(function, node),
            Store if is_slot(1) => Self::of_access(function, node),
            MemSet | MemCopy | MemMove => Self::of_access(function, node),
            _ => Self::default(),
        }
    }

    fn of_access(function: &Function, node: &Node) -> Self {
        let moved_type = matches!(node.opcode, Opcode::Load | Opcode::Store)
            .then(|| function.accessed_type(node));
        let moves_scalable = moved_type.is_some_and(Type::is_scalable);
        let region = |position, bytes: Option<u64>| {
            let address = &function.nodes[node.operand(position)];
            let slot = (address.opcode == Opcode::SlotAddress).then(|| address.slot())?;
            let start = u64::try_from(address.immediate()).ok()?;
            let end = start.checked_add(bytes?)?;
            let Slot {
                size, is_scalable, ..
            } = function.slots[slot];

            // Only the whole of a scalable slot has bounds that are known.
            let fits = if is_scalable {
                moves_scalable && (start, end) == (0, size)
            } else {
                !moves_scalable && end <= size
            };
            let is_plain = !node.flags.intersects(Flags::VOLATILE | Flags::LISTED);
            (is_plain && fits).then_some(Region { slot, start, end })
        };
        let moved = || {
            let ty = moved_type?;
            let has_whole_lanes =
                !ty.is_vector() || ty.element_bits().is_multiple_of(8) || ty == Type::NXV16I1;
            has_whole_lanes.then_some(ty.bytes().into())
        };
        let length = || function.constant(node.operand(2))?.try_into().ok();
        let (read, written) = match node.opcode {
            Opcode::Load => (region(0, moved()), None),
            Opcode::Store => (None, region(1, moved())),
            Opcode::MemSet => (None, region(0, length())),
            _ => (region(1, length()), region(0, length())),
        };
        Self { read, written }
    }
}

#[derive(Clone, Default)]
struct Survey {
    escapes: bool,
    /// In ascending order, once all accesses are known.
    cuts: Vec<u64>,
    /// Each with the type that it moves, unless it is a copy or a fill.
    accesses: Vec<(Region, Option<Type>)>,
}

/// How the bytes between two neighbouring cuts are used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Never,
    Blindly,
    InPart,
    As(Type),
}

#[derive(Default)]
pub struct Pieces {
    surveys: IndexVec<SlotId, Survey>,
    /// The source and the destination of each copy between slots.
    copies: Vec<[Region; 2]>,
    uses: Vec<Use>,
    /// For each slot, its pieces. It has none if it stays in memory.
    spans: IndexVec<SlotId, Span>,
    pub all: Vec<Piece>,
}

impl Pieces {
    pub fn compute(&mut self, function: &Function, flow: &ControlFlow) {
        self.all.clear();
        self.spans.reset(function.slots.len(), Span::default());
        if function.slots.is_empty() {
            return;
        }
        self.survey(function, flow);
        self.share_cuts();
        for slot in function.slots.indices() {
            let start = self.all.len();
            if self.divide(slot).is_none() {
                self.all.truncate(start);
            }
            self.spans[slot] = Span::new(start, self.all.len());
        }
    }

    #[inline]
    pub fn of(&self, slot: SlotId) -> Span {
        self.spans[slot]
    }

    /// What a node does with the slots that have pieces.
    #[inline]
    pub fn traffic(&self, function: &Function, node: &Node) -> Traffic {
        let Traffic { read, written } = Traffic::of(function, node);
        let has_pieces = |region: &Region| !self.of(region.slot).is_empty();
        Traffic {
            read: read.filter(has_pieces),
            written: written.filter(has_pieces),
        }
    }

    /// The positions of the pieces that share a byte with `region`.
    #[inline]
    pub fn within(&self, region: Region) -> std::ops::Range<usize> {
        let range = self.of(region.slot).range();
        let pieces = &self.all[range.clone()];
        let first = pieces.partition_point(|piece| piece.end() <= region.start);
        let end = pieces.partition_point(|piece| piece.start < region.end);
        range.start + first..range.start + end
    }

    fn survey(&mut self, function: &Function, flow: &ControlFlow) {
        self.copies.clear();
        let count = function.slots.len();
        if self.surveys.len() < count {
            self.surveys.raw.resize_with(count, Survey::default);
        }
        for survey in &mut self.surveys.raw[..count] {
            survey.escapes = false;
            survey.cuts.clear();
            survey.accesses.clear();
        }
        for &block in flow.reverse_postorder() {
            for (_, node) in function.nodes_of(block) {
                self.survey_node(function, node);
            }
            for edge in function.successors(block) {
                for &argument in function.list(edge.arguments) {
                    self.let_escape(function, argument);
                }
            }
        }
        self.surveys.raw[..count]
            .iter_mut()
            .for_each(Survey::sort_cuts);
    }

    #[inline]
    fn survey_node(&mut self, function: &Function, node: &Node) {
        let Traffic { read, written } = Traffic::of(function, node);
        let (regions, ty) = match node.opcode {
            Opcode::Load => ([read, None], Some(node.ty)),
            Opcode::Store => ([None, written], Some(function.accessed_type(node))),
            _ => ([written, read], None),
        };
        for (position, &operand) in function.operands_of(node).iter().enumerate() {
            if let Some(&Some(region)) = regions.get(position) {
                let survey = &mut self.surveys[region.slot];
                survey.cuts.extend([region.start, region.end]);
                survey.accesses.push((region, ty));
            } else {
                self.let_escape(function, operand);
            }
        }
        self.copies.extend(read.zip(written).map(<[_; 2]>::from));
    }

    #[inline]
    fn let_escape(&mut self, function: &Function, value: Value) {
        let node = &function.nodes[value];
        if node.opcode == Opcode::SlotAddress {
            self.surveys[node.slot()].escapes = true;
        }
    }

    /// One sweep in each direction carries cuts along a chain of copies.
    fn share_cuts(&mut self) {
        let backwards = self.copies.iter().rev().map(|&[from, to]| [to, from]);
        for [from, to] in self.copies.iter().copied().chain(backwards) {
            let is_hopeless = |it: &Survey| it.escapes || it.cuts.len() > MAX_COPIED_PIECES;
            if is_hopeless(&self.surveys[from.slot]) || is_hopeless(&self.surveys[to.slot]) {
                continue;
            }
            let cuts = self.surveys[from.slot].cuts.iter();
            let inner = cuts.filter(|&&cut| from.start < cut && cut < from.end);
            let moved = Vec::from_iter(inner.map(|cut| cut - from.start + to.start));
            self.surveys[to.slot].cuts.extend(moved);
            self.surveys[to.slot].sort_cuts();
        }
    }

    /// Adds the pieces of a slot. Gives None if it is better left in memory.
    fn divide(&mut self, slot: SlotId) -> Option<()> {
        let survey = &self.surveys[slot];
        if survey.escapes || survey.cuts.len() > MAX_CUTS {
            return None;
        }
        survey.classify(&mut self.uses)?;
        let first = self.all.len();
        let mut blind = 0;
        for (bounds, &usage) in survey.cuts.windows(2).zip(&self.uses) {
            let (mut start, end) = (bounds[0], bounds[1]);
            while start < end && usage != Use::Never {
                let ty = match usage {
                    Use::As(ty) => ty,
                    Use::InPart => Type::integer(8 * (end - start) as u32),
                    _ => Type::integer(8 << (end - start).min(WORD_BYTES).ilog2()),
                };
                blind += u64::from(usage == Use::Blindly);
                (blind <= MAX_BLIND_PIECES).then_some(())?;
                self.all.push(Piece { start, ty });
                start += u64::from(ty.bytes());
            }
        }
        let is_copied = survey.accesses.iter().any(|(_, ty)| ty.is_none());
        (!is_copied || self.all.len() - first <= MAX_COPIED_PIECES).then_some(())
    }
}

impl Survey {
    fn sort_cuts(&mut self) {
        self.cuts.sort_unstable();
        self.cuts.dedup();
    }

    /// Finds the use of each stretch between cuts. Gives None if a vector would be cut.
    fn classify(&self, uses: &mut Vec<Use>) -> Option<()> {
        uses.clear();
        uses.resize(self.cuts.len(), Use::Never);
        for &(region, ty) in &self.accesses {
            let position = |offset| self.cuts.partition_point(|&cut| cut < offset);
            let stretches = &mut uses[position(region.start)..position(region.end)];
            let usage = match ty {
                None => Use::Blindly,
                Some(ty) if stretches.len() == 1 && ty.bits().is_multiple_of(8) => Use::As(ty),
                Some(ty) if ty.is_vector() || ty.bits() > MAX_JOINED_BITS => return None,
                Some(_) => Use::InPart,
            };
            for known in stretches {
                *known = match (*known, usage) {
                    (Use::As(_), _) | (Use::InPart, Use::Blindly) => *known,
                    _ => usage,
                };
            }
        }
        Some(())
    }
}
