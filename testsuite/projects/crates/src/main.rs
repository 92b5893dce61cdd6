//! Puts popular crates to work, on inputs long enough for their vector code. It prints the same on
//! every processor.
//!
//! The emulator of AVX-512 has too few system calls for Rust's start-up code or for random seeds.

#![no_main]

use std::fmt::Debug;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::io::{Read, Write};

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};
use base64::Engine;
use curve25519_dalek::{EdwardsPoint, Scalar};
use polyval::universal_hash::UniversalHash;
use sha1::Digest;
use unicode_normalization::UnicodeNormalization;

const KEY: [u8; 32] = *b"thirty-two bytes that make a key";

/// Prints a checksum that none of the crates has a part in.
fn show(name: &str, value: impl Debug) {
    let mix = |sum: u64, byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    println!("{name} {:016x}", format!("{value:?}").bytes().fold(0, mix));
}

fn numbers(mut seed: u32) -> impl Iterator<Item = u32> {
    std::iter::repeat_with(move || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        seed >> 8
    })
}

/// Applies `function` to parts of many lengths and alignments.
fn on_parts<T>(bytes: &[u8], function: impl Fn(&[u8]) -> T) -> Vec<T> {
    let lengths = (0..22).map(|step| step * step * step * 2 + step);
    lengths.map(|it| function(&bytes[it % 7..][..it])).collect()
}

fn hash(bytes: &[u8]) {
    show("blake3", on_parts(bytes, blake3::hash));
    show("crc32c", on_parts(bytes, crc32c::crc32c));
    show("crc32fast", on_parts(bytes, crc32fast::hash));
    show("sha1", on_parts(bytes, |it| sha1::Sha1::digest(it)));
    show("sha3", sha3::Sha3_256::digest(&bytes[..1000]));
    let adler = |it: &[u8]| simd_adler32::adler32(&it);
    show("simd-adler32", on_parts(bytes, adler));
    let xxhash = twox_hash::XxHash3_64::oneshot;
    show("twox-hash", on_parts(bytes, xxhash));
    let mut polyval = polyval::Polyval::new(&[7; 16].into());
    polyval.update_padded(bytes);
    show("polyval", polyval.finalize());
}

fn encrypt(bytes: &[u8]) {
    let plain: Vec<aes::Block> = (bytes.as_chunks().0[..150].iter())
        .map(|&block| block.into())
        .collect();
    let mut blocks = plain.clone();
    let cipher = aes::Aes256::new(&KEY.into());
    cipher.encrypt_blocks(&mut blocks);
    show("aes", &blocks);
    cipher.decrypt_blocks(&mut blocks);
    assert_eq!(blocks, plain);

    let mut stream = bytes[..3000].to_vec();
    chacha20::ChaCha20::new(&KEY.into(), &[3; 12].into()).apply_keystream(&mut stream);
    show("chacha20", stream);

    let mut memory = [argon2::Block::default(); 16];
    let mut derived = [0; 32];
    argon2::Argon2::from(argon2::Params::new(16, 2, 1, None).unwrap())
        .hash_password_into_with_memory(&bytes[..20], &KEY, &mut derived, &mut memory)
        .unwrap();
    show("argon2", derived);

    let secret = Scalar::from_bytes_mod_order(derived);
    let point = EdwardsPoint::mul_base(&secret) * secret;
    show("curve25519-dalek", point.compress());
}

fn compress(bytes: &[u8]) {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes).unwrap();
    let packed = packer.finish().unwrap();
    let mut restored = Vec::new();
    let mut unpacker = flate2::read::GzDecoder::new(&packed[..]);
    unpacker.read_to_end(&mut restored).unwrap();
    show("flate2", (packed.len(), restored));

    let packed = lz4_flex::block::compress_prepend_size(bytes);
    let restored = lz4_flex::block::decompress_size_prepended(&packed);
    show("lz4_flex", (packed.len(), restored));
}

fn scan(text: &str) {
    let bytes = text.as_bytes();
    let base64 = base64::engine::general_purpose::STANDARD;
    let encoded = base64.encode(bytes);
    show("base64", (&encoded, base64.decode(&encoded)));
    let count = |it: &[u8]| (bytecount::count(it, b'e'), bytecount::num_chars(it));
    show("bytecount", on_parts(bytes, count));
    let found = memchr::memmem::find_iter(bytes, "spill 語");
    show("memchr", found.collect::<Vec<_>>());
    let is_valid = |it: &[u8]| simdutf8::basic::from_utf8(it).is_ok();
    show("simdutf8", on_parts(bytes, is_valid));
    show("encoding_rs", encoding_rs::SHIFT_JIS.encode(text).0);
    show("unicode-normalization", text.nfd().collect::<String>());

    let mut table = csv::ReaderBuilder::new().flexible(true).from_reader(bytes);
    let mut tally = indexmap::IndexMap::<_, u32, BuildHasherDefault<DefaultHasher>>::default();
    for record in table.records() {
        *tally.entry(record.unwrap()[0].to_owned()).or_default() += 1;
    }
    show("csv and indexmap", tally);

    let message = format!("GET /{0} HTTP/1.1\r\nCookie: {0}\r\n\r\n", &encoded[..300]);
    let mut headers = [httparse::EMPTY_HEADER; 4];
    let mut request = httparse::Request::new(&mut headers);
    show("httparse", (request.parse(message.as_bytes()), request));
}

fn calculate() {
    let set = |seed, count| -> roaring::RoaringBitmap {
        numbers(seed).take(count).map(|it| it % 150_000).collect()
    };
    let sets = [set(1, 900), set(2, 3000), set(3, 15_000), set(4, 20_000)];
    let sum = |set: roaring::RoaringBitmap| set.iter().map(u64::from).sum::<u64>();
    let combine = |[a, b]: &[_; 2]| [a & b, a | b, a ^ b, a - b].map(sum);
    let pairs = sets.array_windows().map(combine);
    show("roaring", pairs.collect::<Vec<_>>());

    // Small whole numbers keep the sums exact in any order.
    let reals: Vec<_> = numbers(5).take(900).map(|it| f64::from(it % 50)).collect();
    let mut product = [0.0; 900];
    let (a, c) = (reals.as_ptr(), product.as_mut_ptr());
    // SAFETY: each matrix has 30 rows of 30.
    unsafe { matrixmultiply::dgemm(30, 30, 30, 1.0, a, 30, 1, a, 1, 30, 0.0, c, 30, 1) };
    show("matrixmultiply", product);

    let functions = [libm::sin, libm::exp, libm::log, libm::cbrt, libm::tgamma];
    let apply = |function: fn(f64) -> f64| product.map(|it| function(it / 999.0));
    show("libm", functions.map(apply));

    let lanes = wide::f64x4::from(*product.first_chunk().unwrap());
    show("wide", (lanes.sqrt().round() * lanes).max(lanes * 120.0));

    let decimal = |it| rust_decimal::Decimal::new(i64::from(it), 3);
    let ratio = |sum, it| (sum + decimal(it)) / decimal(7001);
    let zero = rust_decimal::Decimal::ZERO;
    show("rust_decimal", numbers(6).take(50).fold(zero, ratio));
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let words = ["spill ", "interval ", "語", "é", ",", "\n", "the ", "phi"];
    let pick = |number| words[(number >> 21) as usize];
    let text: String = numbers(0).take(6000).map(pick).collect();
    hash(text.as_bytes());
    encrypt(text.as_bytes());
    compress(text.as_bytes());
    scan(&text);
    calculate();
    0
}
