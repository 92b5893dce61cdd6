//! The `rcc` command.

#[global_allocator]
static ALLOCATOR: rcc::command::Heap = rcc::command::Heap;

fn main() -> std::process::ExitCode {
    rcc::command::main()
}
