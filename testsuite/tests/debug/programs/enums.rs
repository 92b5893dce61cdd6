// gdb: up
// gdb: print (*shapes)[0]
// gdb: print (*shapes)[1]
// gdb: print (*shapes)[2]
// gdb: print maybe
// gdb: print nothing
// gdb: print outcome
// gdb: print pair
// gdb: print name
// gdb: print sign
// gdb: print numbers.len
// gdb: ptype enums::Shape
// gdb: print enums::LIMIT
// gdb: tbreak enums::Shape::area
// gdb: continue
// gdb: backtrace 3
// gdb: next
// gdb: finish
// shows: enums::Shape::Square(3)
// shows: enums::Shape::Box{width: 2, height: 5}
// shows: enums::Shape::Dot
// shows: Some(120 'x')
// shows: None
// shows: Err(-4)
// shows: (7, 0.5)
// shows: "name"
// shows: enums::Sign::Minus(9)
// shows: = 9

use std::hint::black_box;

pub static LIMIT: u64 = 1 << 40;

pub enum Shape {
    Dot,
    Square(u32),
    Box { width: u8, height: u32 },
}

#[repr(u8)]
pub enum Sign {
    Minus(u8) = 200,
    Plus = 1,
}

impl Shape {
    #[inline(never)]
    fn area(&self) -> u32 {
        match *self {
            Self::Dot => 0,
            Self::Square(side) => side * side,
            Self::Box { width, height } => u32::from(width) * height,
        }
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
pub fn stop_here() {
    black_box(());
}

#[inline(always)]
fn check(area: u32) {
    assert!(area < 5, "too large"); // In the backtrace.
}

#[inline(never)]
fn inspect(shapes: &[Shape; 3], maybe: Option<char>, outcome: Result<u64, i16>) -> usize {
    let nothing = None::<&u8>;
    let pair = (7u16, 0.5f32);
    let name = "name";
    let sign = Sign::Minus(9);
    let numbers = [1, 2, 3].to_vec();
    black_box((&nothing, &pair, &name, &sign, &maybe, &outcome));
    stop_here();
    check(shapes[0].area()); // In the backtrace.
    numbers.len()
}

#[unsafe(no_mangle)]
pub fn run() {
    let shapes = [Shape::Square(3), Shape::Box { width: 2, height: 5 }, Shape::Dot];
    black_box(inspect(black_box(&shapes), Some('x'), Err(-4))); // In the backtrace.
}
