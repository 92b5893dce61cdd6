fn main() {
    println!("cargo::rustc-env=TRIANGLE={}", (1..=10).sum::<u32>());
}
