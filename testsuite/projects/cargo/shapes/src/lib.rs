/// ```
/// assert_eq!(shapes::area(&[2, 3]), 6);
/// ```
pub fn area(sides: &[u32]) -> u32 {
    sides.iter().copied().reduce(|area, side| area * side).expect("a shape has sides")
}

#[unsafe(no_mangle)]
pub extern "C" fn square(side: u32) -> u32 {
    area(&[side, side])
}

#[test]
fn squares() {
    assert_eq!(square(9), 81);
}
