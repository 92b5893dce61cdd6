//! Branch relaxation: deciding which branches need their long encoding, and how much padding
//! alignment takes.
//!
//! The caller first writes a *draft*, in which every branch is short and nothing is padded, and
//! tells the layout about the *fragments* of it whose size may change. Lengthening one branch can
//! push another out of range, so the layout repeats until nothing changes. A branch never shrinks
//! again, so that ends; but a chain of branches can take a round for each link, which is quadratic.
//! After `MAX_ROUNDS` it therefore lengthens every branch that would be out of range if all
//! fragments had their largest size, which is safe in one more round.

use std::ops::Range;

use crate::FixupKind;

/// The limit on ordinary rounds. A whole section of compiler output can take some dozens.
const MAX_ROUNDS: usize = 200;

/// A place in the draft.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub draft_offset: u32,
    pub fragments_before: u32,
}

/// Fragments are numbered from 0, in the order in which they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FragmentId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// The position of its target among the labels given to `Layout::relax`.
    pub label: u32,
    /// The kind of field that the short encoding has.
    pub kind: FixupKind,
    /// What that field holds when the label is at the start of the branch.
    pub bias: i32,
    pub short_size: u8,
    pub long_size: u8,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Short(Branch),
    Long(Branch),
    /// Padding to `alignment`, which is left out if it would take more than `most` bytes.
    Padding {
        alignment: u32,
        most: u32,
    },
    /// A fragment that takes no room in the draft, and whose final size the caller decides.
    Fill(u32),
}

#[derive(Clone, Copy, Debug)]
struct Fragment {
    draft_offset: u32,
    /// How many fragments before it can absorb growth: paddings, and fills that advance to an
    /// address.
    paddings_before: u32,
    content: Content,
}

impl Fragment {
    /// How many bytes it adds to the draft, if those before it add `shift`.
    #[inline]
    fn growth(&self, shift: u32, assume_largest: bool) -> u32 {
        match self.content {
            Content::Short(_) if !assume_largest => 0,
            Content::Short(branch) | Content::Long(branch) => {
                u32::from(branch.long_size - branch.short_size)
            }
            Content::Padding { most, .. } if assume_largest => most,
            Content::Padding { alignment, most } => {
                Some((self.draft_offset + shift).wrapping_neg() & (alignment - 1))
                    .filter(|&size| size <= most)
                    .unwrap_or(0)
            }
            Content::Fill(size) => size,
        }
    }
}

/// Finished code, and the padding that follows it.
#[derive(Debug)]
pub struct CodeRun {
    pub bytes: Vec<u8>,
    pub alignment: u32,
    /// If the alignment needs more bytes than this, there is no padding.
    pub most_padding: u32,
}

/// The state of one round of relaxation.
#[derive(Debug, Default)]
pub struct Sweep {
    next: usize,
    /// How many bytes the fragments so far add to the draft.
    shift: u32,
    /// Whether it has stopped at the fill before `next`.
    is_at_fill: bool,
    assume_largest: bool,
    /// Whether anything has moved.
    pub has_changed: bool,
}

#[derive(Debug, Default)]
pub struct Layout {
    fragments: Vec<Fragment>,
    /// For each fragment, and for the end: how many bytes the fragments before it add to the draft.
    shifts: Vec<u32>,
    paddings: u32,
}

impl Layout {
    pub fn clear(&mut self) {
        self.fragments.clear();
        self.paddings = 0;
    }

    /// The place at `draft_offset`, behind all fragments added so far.
    #[inline]
    pub fn position(&self, draft_offset: usize) -> Position {
        Position {
            draft_offset: draft_offset as u32,
            fragments_before: self.fragments.len() as u32,
        }
    }

    #[inline]
    pub fn add_branch(&mut self, draft_offset: usize, branch: Branch) -> FragmentId {
        self.add(draft_offset, Content::Short(branch))
    }

    pub fn add_padding(&mut self, draft_offset: usize, alignment: u32) -> FragmentId {
        self.add_limited_padding(draft_offset, alignment, alignment - 1)
    }

    pub fn add_limited_padding(
        &mut self,
        draft_offset: usize,
        alignment: u32,
        most: u32,
    ) -> FragmentId {
        let fragment = self.add(draft_offset, Content::Padding { alignment, most });
        self.paddings += 1;
        fragment
    }

    /// Adds a branch that must be long, since its target is not among the labels.
    pub fn add_long_branch(&mut self, draft_offset: usize, branch: Branch) -> FragmentId {
        self.add(draft_offset, Content::Long(branch))
    }

    pub fn add_fill(&mut self, draft_offset: usize, size: u32) -> FragmentId {
        self.add(draft_offset, Content::Fill(size))
    }

    /// Adds a fill that extends to a fixed address, and so absorbs the growth of what precedes it.
    pub fn add_advance(&mut self, draft_offset: usize) -> FragmentId {
        let fragment = self.add_fill(draft_offset, 0);
        self.paddings += 1;
        fragment
    }

    pub fn follows_padding(&self, fragment: FragmentId) -> bool {
        self.fragments[fragment.0 as usize].paddings_before != 0
    }

    pub fn long_branches(&self) -> usize {
        self.fragments
            .iter()
            .filter(|fragment| matches!(fragment.content, Content::Long(_)))
            .count()
    }

    pub fn fill_size(&self, fragment: FragmentId) -> u32 {
        self.fragments[fragment.0 as usize].growth(0, false)
    }

    /// The new size takes effect when the sweep goes on, or at the next `place` or `relax`.
    pub fn resize_fill(&mut self, fragment: FragmentId, size: u32) {
        self.fragments[fragment.0 as usize].content = Content::Fill(size);
    }

    #[inline]
    fn add(&mut self, draft_offset: usize, content: Content) -> FragmentId {
        self.fragments.push(Fragment {
            draft_offset: draft_offset as u32,
            paddings_before: self.paddings,
            content,
        });
        FragmentId(self.fragments.len() as u32 - 1)
    }

    /// Settles all sizes. The methods below are meaningful only afterwards.
    pub fn relax(&mut self, labels: &[Position]) {
        self.measure(false);
        if (0..MAX_ROUNDS).all(|_| self.sweep(labels, false)) {
            self.measure(true);
            self.sweep(labels, true);
            self.measure(false);
        }
    }

    /// Gives every fragment its offset, and lengthens no branch.
    pub fn place(&mut self) {
        self.measure(false);
    }

    fn measure(&mut self, assume_largest: bool) {
        self.shifts.clear();
        let mut shift = 0;
        for fragment in &self.fragments {
            self.shifts.push(shift);
            shift += fragment.growth(shift, assume_largest);
        }
        self.shifts.push(shift);
    }

    /// Runs one whole round. Returns whether it changed anything.
    fn sweep(&mut self, labels: &[Position], assume_largest: bool) -> bool {
        let mut sweep = Sweep {
            assume_largest,
            ..Sweep::default()
        };
        while self.sweep_to_fill(&mut sweep, labels).is_some() {}
        sweep.has_changed
    }

    /// Lengthens the branches that are out of range, and moves what follows as it goes. Stops at
    /// the next fill, which the caller may resize: all before it have their new offsets, and all
    /// after it their old ones.
    #[inline]
    pub fn sweep_to_fill(&mut self, sweep: &mut Sweep, labels: &[Position]) -> Option<FragmentId> {
        let mut shift = sweep.shift;
        if std::mem::take(&mut sweep.is_at_fill) {
            shift += self.fragments[sweep.next - 1].growth(shift, false);
        }
        for index in sweep.next..self.fragments.len() {
            let moved =
                i64::from(shift) - i64::from(std::mem::replace(&mut self.shifts[index], shift));
            match self.fragments[index].content {
                Content::Short(branch) => {
                    let distance =
                        self.distance(index, labels[branch.label as usize], moved, branch.bias);
                    if !branch
                        .kind
                        .field()
                        .is_some_and(|field| field.holds(distance))
                    {
                        self.fragments[index].content = Content::Long(branch);
                        sweep.has_changed = true;
                    }
                }
                Content::Fill(_) => {
                    sweep.has_changed |= moved != 0;
                    sweep.next = index + 1;
                    sweep.shift = shift;
                    sweep.is_at_fill = true;
                    return Some(FragmentId(index as u32));
                }
                Content::Long(_) | Content::Padding { .. } => {}
            }
            shift += self.fragments[index].growth(shift, sweep.assume_largest);
        }
        sweep.has_changed |= self.shifts.last() != Some(&shift);
        self.shifts[self.fragments.len()] = shift;
        None
    }

    /// The distance to a label from the branch at `index`, which this sweep has moved by `moved`
    /// bytes. A label ahead will move as far, unless padding absorbs some of that. Assuming that
    /// padding absorbs all of it never lengthens a branch needlessly, and gives the same sizes as
    /// GNU as.
    #[inline]
    fn distance(&self, index: usize, label: Position, moved: i64, bias: i32) -> i64 {
        let branch = &self.fragments[index];
        let after = label.fragments_before as usize;
        let distance =
            i64::from(self.offset(label)) - i64::from(branch.draft_offset + self.shifts[index]);
        let distance = distance + i64::from(bias);
        let paddings = self
            .fragments
            .get(after)
            .map_or(self.paddings, |fragment| fragment.paddings_before);
        match after > index {
            true if moved <= 0 || paddings == branch.paddings_before => distance + moved,
            true => distance.max(0),
            false => distance,
        }
    }

    /// The final offset of a place.
    #[inline]
    pub fn offset(&self, position: Position) -> u32 {
        position.draft_offset + self.shifts[position.fragments_before as usize]
    }

    #[inline]
    pub fn is_long(&self, fragment: FragmentId) -> bool {
        matches!(
            self.fragments[fragment.0 as usize].content,
            Content::Long(_)
        )
    }

    /// The bytes of the draft that a fragment replaces, and its final size. None if it stays as
    /// drafted.
    #[inline]
    pub fn change(&self, fragment: FragmentId) -> Option<(Range<usize>, usize)> {
        let index = fragment.0 as usize;
        let start = self.fragments[index].draft_offset as usize;
        let growth = (self.shifts[index + 1] - self.shifts[index]) as usize;
        match self.fragments[index].content {
            Content::Long(branch) => Some((
                start..start + usize::from(branch.short_size),
                branch.long_size.into(),
            )),
            Content::Padding { .. } | Content::Fill(_) if growth > 0 => {
                Some((start..start, growth))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jump(label: usize) -> Branch {
        Branch {
            label: label as u32,
            kind: FixupKind::Relative8,
            bias: -2,
            short_size: 2,
            long_size: 5,
        }
    }

    #[test]
    fn a_branch_stays_short_up_to_the_end_of_its_range() {
        for (gap, is_long) in [(127, false), (128, true)] {
            let mut layout = Layout::default();
            let branch = layout.add_branch(0, jump(0));
            layout.relax(&[layout.position(2 + gap)]);
            assert_eq!(layout.is_long(branch), is_long);
        }
    }

    #[test]
    fn padding_follows_a_lengthened_branch() {
        let mut layout = Layout::default();
        layout.add_branch(0, jump(0));
        let padding = layout.add_padding(207, 16);
        let label = layout.position(207);
        layout.relax(&[label]);
        assert_eq!(
            (layout.offset(label), layout.change(padding)),
            (224, Some((207..207, 14)))
        );
    }

    #[test]
    fn a_chain_longer_than_the_round_limit_is_still_correct() {
        // Each branch just reaches over the next one, and only the last is out of range at first.
        let links = 10 * MAX_ROUNDS;
        let mut layout = Layout::default();
        let mut branches = Vec::new();
        let mut labels = Vec::new();
        for link in 0..links {
            branches.push(layout.add_branch(100 * link, jump(link)));
            if link > 0 {
                labels.push(layout.position(100 * link + 29));
            }
        }
        labels.push(layout.position(100 * links + 30));
        layout.relax(&labels);
        assert!(branches.iter().all(|&branch| layout.is_long(branch)));
    }
}
