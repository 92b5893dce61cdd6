//! Tests and restatements of shuffle masks.

use rcc_ir::{ANY_LANE, Mask};

/// Whether each lane that matters is the one that `expected` gives for its position.
pub fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    (0..)
        .zip(mask)
        .all(|(position, &lane)| lane == ANY_LANE || lane == expected(position))
}

/// Whether no lane leaves its block, if the register is divided into this many.
pub fn stays_in_blocks(mask: &[u32], blocks: usize) -> bool {
    let size = (mask.len() / blocks) as u32;
    let stays = |(position, &lane): (u32, &u32)| {
        lane == ANY_LANE || lane / size % blocks as u32 == position / size
    };
    (0..).zip(mask).all(stays)
}

/// The mask for one block that all of this many blocks follow.
pub fn repeated(mask: &[u32], blocks: usize) -> Option<Mask> {
    let size = mask.len() / blocks;
    let mut agreed = Mask::from_elem(ANY_LANE, size);
    for (position, &lane) in mask
        .iter()
        .enumerate()
        .filter(|(_, lane)| **lane != ANY_LANE)
    {
        let within = lane / mask.len() as u32 * size as u32 + lane % size as u32;
        let earlier = std::mem::replace(&mut agreed[position % size], within);
        if earlier != ANY_LANE && earlier != within {
            return None;
        }
    }
    stays_in_blocks(mask, blocks).then_some(agreed)
}

/// The same mask for lanes twice as wide, if it moves lanes in pairs.
pub fn widened(mask: &[u32]) -> Option<Mask> {
    let pair = |pair: &[u32]| match *pair {
        [ANY_LANE, ANY_LANE] => Some(ANY_LANE),
        _ => Some(pair[0].min(pair[1]) / 2)
            .filter(|wide| follows(pair, |position| 2 * wide + position)),
    };
    mask.chunks(2).map(pair).collect()
}

/// The same mask for lanes half as wide.
pub fn narrowed(mask: &[u32]) -> Mask {
    mask.iter()
        .flat_map(|&lane| {
            if lane == ANY_LANE {
                [ANY_LANE; 2]
            } else {
                [2 * lane, 2 * lane + 1]
            }
        })
        .collect()
}

/// The same mask for the `count` bytes of its lanes.
pub fn in_bytes(mask: &[u32], count: usize) -> Mask {
    if mask.len() == count {
        mask.into()
    } else {
        in_bytes(&narrowed(mask), count)
    }
}

/// The lanes that come from source 0 or 1, as a mask for it alone.
pub fn only_from(mask: &[u32], source: u32) -> Mask {
    let count = mask.len() as u32;
    mask.iter()
        .map(|&lane| {
            if lane / count == source {
                lane % count
            } else {
                ANY_LANE
            }
        })
        .collect()
}

/// Two bits for each of four lanes. A lane that does not matter repeats the first that does.
pub fn selector_byte(lanes: &[u32]) -> u32 {
    let filler = lanes
        .iter()
        .copied()
        .find(|&lane| lane != ANY_LANE)
        .unwrap_or(0);
    lanes.iter().rfold(0, |byte, &lane| {
        byte << 2 | if lane == ANY_LANE { filler } else { lane } & 3
    })
}

/// The same mask for the widest lanes that it keeps together, of which there are at least two.
pub fn widest(mask: &[u32]) -> Mask {
    match widened(mask) {
        Some(wider) if wider.len() >= 2 => widest(&wider),
        _ => mask.into(),
    }
}

/// The lanes that matter, each with its position.
pub fn defined(mask: &[u32]) -> impl Iterator<Item = (u32, u32)> + Clone {
    (0..)
        .zip(mask.iter().copied())
        .filter(|&(_, lane)| lane != ANY_LANE)
}

/// The same mask with `change` applied to each position and its lane, if that matters.
pub fn mapped(mask: &[u32], change: impl Fn(u32, u32) -> u32) -> Mask {
    let change = |(position, &lane)| {
        if lane == ANY_LANE {
            lane
        } else {
            change(position, lane)
        }
    };
    (0..).zip(mask).map(change).collect()
}

/// Whether each lane stays in its place, whichever source it comes from.
pub fn is_blend(mask: &[u32]) -> bool {
    defined(mask).all(|(position, lane)| lane % mask.len() as u32 == position)
}

/// The blend that has all lanes of `mask`, unless two of them have the same place.
pub fn blend_for(mask: &[u32]) -> Option<Mask> {
    let mut blend = Mask::from_elem(ANY_LANE, mask.len());
    let place = |(_, lane): (u32, u32)| claim(&mut blend[lane as usize % mask.len()], lane);
    defined(mask).all(place).then_some(blend)
}

/// Puts `lane` in `place`, unless another is there.
pub fn claim(place: &mut u32, lane: u32) -> bool {
    let is_free = [ANY_LANE, lane].contains(place);
    if is_free {
        *place = lane;
    }
    is_free
}

/// Finds `item` among `places`, or else puts it in a free one, at best in that of index `home`.
pub fn find_room(places: &mut [u32], item: u32, home: usize) -> Option<u32> {
    let free = || {
        std::iter::once(home)
            .chain(0..places.len())
            .find(|&it| places[it] == ANY_LANE)
    };
    let place = places.iter().position(|&held| held == item).or_else(free)?;
    places[place] = item;
    Some(place as u32)
}

/// Splits a mask of two halves in two steps: the first brings runs of `run` lanes into the half that
/// needs them, and the second arranges the lanes within each half. The first is a mask of runs.
pub fn gather_then_arrange(mask: &[u32], run: u32) -> Option<[Mask; 2]> {
    let half = mask.len() as u32 / 2;
    let per_half = (half / run) as usize;
    let mut runs = Mask::from_elem(ANY_LANE, 2 * per_half);
    let mut lanes = Mask::from_elem(ANY_LANE, mask.len());
    for (position, lane) in defined(mask) {
        let places = &mut runs[(position / half) as usize * per_half..][..per_half];
        let place = find_room(places, lane / run, (lane / run) as usize % per_half)?;
        lanes[position as usize] = position / half * half + place * run + lane % run;
    }
    Some([runs, lanes])
}

/// The same in the other order: the first step makes each run of the result in the half that has its
/// lanes, and the second is a mask of runs.
pub fn arrange_then_scatter(mask: &[u32], run: u32) -> Option<[Mask; 2]> {
    let (half, run) = (mask.len() / 2, run as usize);
    let mut lanes = Mask::from_elem(ANY_LANE, mask.len());
    let mut runs = Mask::new();
    for wanted in mask.chunks(run) {
        let half_of = |(_, lane): (u32, u32)| lane as usize / half % 2;
        let Some(side) = defined(wanted).map(half_of).next() else {
            runs.push(ANY_LANE);
            continue;
        };
        let is_free = |held: &[u32]| held == wanted || held.iter().all(|&it| it == ANY_LANE);
        let place =
            side * half / run + lanes[side * half..][..half].chunks(run).position(is_free)?;
        if defined(wanted).any(|it| half_of(it) != side) {
            return None;
        }
        lanes[place * run..][..run].copy_from_slice(wanted);
        runs.push(place as u32);
    }
    Some([lanes, runs])
}
