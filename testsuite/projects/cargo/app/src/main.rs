fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let has_panicked = std::panic::catch_unwind(|| shapes::area(&[])).is_err();
    println!("{} {} {} {has_panicked}", env!("TRIANGLE"), derive::count!(a b c), shapes::area(&[6, 7]));
}
