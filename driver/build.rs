fn main() {
    // The instruction tables hold some 50,000 pointers. Relocating them at each start would take
    // longer than assembling a small file does.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|environment| environment == "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
