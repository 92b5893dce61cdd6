//! DWARF's variable-length integers.

#[inline]
pub fn push_unsigned(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

#[inline]
pub fn push_signed(bytes: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8 & 0x7f);
}

/// Spreads `value` over exactly the bytes of `field`.
pub fn fill_unsigned(field: &mut [u8], value: u32) {
    let last = field.len() - 1;
    for (position, byte) in field.iter_mut().enumerate() {
        *byte = (value >> (7 * position)) as u8 & 0x7f | u8::from(position < last) << 7;
    }
}
