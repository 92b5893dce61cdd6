//! Instructions that do nothing, for padding. They are those of GNU as, so that all ways to an
//! object give the same bytes.

/// The no-operation of each length.
const NOPS: [&[u8]; 11] = [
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

/// Padding of at least this many bytes starts with a jump over the rest.
const WORTH_A_JUMP: usize = 8 * NOPS.len();
const SHORT_JUMP: u8 = 0xeb;
const SHORT_JUMP_BYTES: usize = 2;
const LONG_JUMP: u8 = 0xe9;
const LONG_JUMP_BYTES: u32 = 5;

pub fn write_padding(bytes: &mut Vec<u8>, length: usize) {
    write_no_operations(bytes, length, NOPS.len());
}

/// Appends `length` bytes, in which no no-operation is longer than `longest`.
pub fn write_no_operations(bytes: &mut Vec<u8>, length: usize, longest: usize) {
    let end = bytes.len() + length;
    if length >= WORTH_A_JUMP {
        match i8::try_from(length - SHORT_JUMP_BYTES) {
            Ok(distance) => bytes.extend([SHORT_JUMP, distance as u8]),
            Err(_) => {
                bytes.push(LONG_JUMP);
                bytes.extend((length as u32 - LONG_JUMP_BYTES).to_le_bytes());
            }
        }
    }
    while bytes.len() < end {
        let size = (end - bytes.len()).min(longest).min(NOPS.len());
        bytes.extend_from_slice(NOPS[size - 1]);
    }
}
