//! Instructions that do nothing, for padding. They are those of GNU as, so that all ways to an
//! object give the same bytes.

/// The no-operation of each length.
const LONG: &[&[u8]] = &[
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[
        0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00,
    ],
];

/// For processors without those, `lea 0(%esi), %esi` serves. A length that has no instruction of
/// its own takes two.
const PLAIN_32: &[&[u8]] = &[
    &[0x90],
    &[0x66, 0x90],
    &[0x8d, 0x76, 0x00],
    &[0x8d, 0x74, 0x26, 0x00],
    &[0x8d, 0x74, 0x26, 0x00, 0x90],
    &[0x8d, 0xb6, 0x00, 0x00, 0x00, 0x00],
    &[0x8d, 0xb4, 0x26, 0x00, 0x00, 0x00, 0x00],
];

const PLAIN_16: &[&[u8]] = &[
    &[0x90],
    &[0x66, 0x90],
    &[0x8d, 0x74, 0x00],
    &[0x8d, 0xb4, 0x00, 0x00],
];

const SHORT_JUMP: u8 = 0xeb;
const SHORT_JUMP_BYTES: usize = 2;

/// The no-operations of one kind of code.
pub struct NoOperations {
    by_length: &'static [&'static [u8]],
    /// Padding that needs this many of the longest starts with a jump over the rest.
    worth_a_jump: usize,
    /// The opcode of a jump with a distance of four bytes.
    long_jump: &'static [u8],
}

pub const MODERN: NoOperations = NoOperations {
    by_length: LONG,
    worth_a_jump: 8,
    long_jump: &[0xe9],
};

pub const OLD_32: NoOperations = NoOperations {
    by_length: PLAIN_32,
    worth_a_jump: 3,
    long_jump: &[0xe9],
};

pub const OLD_16: NoOperations = NoOperations {
    by_length: PLAIN_16,
    worth_a_jump: 3,
    long_jump: &[0x66, 0xe9],
};

pub fn write_padding(bytes: &mut Vec<u8>, length: usize) {
    MODERN.write(bytes, length, usize::MAX);
}

impl NoOperations {
    /// Appends `length` bytes, in which no no-operation is longer than `longest`.
    pub fn write(&self, bytes: &mut Vec<u8>, length: usize, longest: usize) {
        let end = bytes.len() + length;
        if length >= self.worth_a_jump * self.by_length.len() {
            match i8::try_from(length - SHORT_JUMP_BYTES) {
                Ok(distance) => bytes.extend([SHORT_JUMP, distance as u8]),
                Err(_) => {
                    bytes.extend(self.long_jump);
                    let distance = end - bytes.len() - size_of::<u32>();
                    bytes.extend((distance as u32).to_le_bytes());
                }
            }
        }
        while bytes.len() < end {
            let size = (end - bytes.len()).min(longest).min(self.by_length.len());
            bytes.extend_from_slice(self.by_length[size - 1]);
        }
    }
}
