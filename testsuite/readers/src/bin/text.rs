#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| rcc_reader_fuzzers::text(input));
