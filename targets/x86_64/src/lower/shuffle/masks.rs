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
