//! What Rust's iterators, slices and collections inline to. The program behaves as `kernel.h` says.

use std::cmp::Ordering;
use std::collections::hash_map::DefaultHasher;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::hash::BuildHasherDefault;
use std::hint::black_box;
use std::time::Instant;

const N: usize = 4096;

struct Inputs {
    bytes: Vec<u8>,
    samples: Vec<i16>,
    words: Vec<u32>,
    longs: Vec<u64>,
    floats: Vec<f32>,
    text: String,
}

impl Inputs {
    fn new() -> Self {
        let letters: Vec<char> = "etaoin shrdlu,ETé€ 0123456789\n\"<".chars().collect();
        let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
        let states = std::iter::successors(Some(1), next).skip(1).take(N);
        let longs: Vec<u64> = states.map(|state| state ^ state >> 29).collect();
        Self {
            bytes: longs.iter().map(|&it| it as u8).collect(),
            samples: longs.iter().map(|&it| it as i16).collect(),
            words: longs.iter().map(|&it| it as u32).collect(),
            floats: longs.iter().map(|&it| f32::from(it as i16) / 16.0).collect(),
            text: longs.iter().map(|&it| letters[it as usize % 32]).collect(),
            longs,
        }
    }
}

/// Some elements of a result, which the optimiser must take to be used in full.
fn sample<T: Copy>(all: Vec<T>, to_bits: fn(T) -> u64) -> u64 {
    let some = black_box(all).into_iter().step_by(97).map(to_bits);
    some.fold(0, |digest, bits| digest.rotate_left(5) ^ bits)
}

macro_rules! kernels {
    ($(fn $name:ident($inputs:ident) $body:block)*) => {
        $(#[inline(never)] fn $name($inputs: &Inputs) -> u64 $body)*
        const KERNELS: &[(&str, fn(&Inputs) -> u64)] = &[$((stringify!($name), $name)),*];
    };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Space,
    Digit(u8),
    Word(u32),
}

kernels! {
    fn filtered_sum(it) {
        it.words.iter().filter(|&&word| word % 3 == 0).map(|&word| u64::from(word)).sum()
    }

    fn zipped_products(it) {
        let product = |(&a, &b): (&i16, &u8)| i32::from(a) * i32::from(b);
        it.samples.iter().zip(&it.bytes).map(product).fold(0, i32::wrapping_add) as u64
    }

    fn indexed_sums(it) {
        let mut sums = vec![0; black_box(N)];
        for i in 1..sums.len() {
            sums[i] = it.words[i].wrapping_add(sums[i - 1]) ^ u32::from(it.bytes[i]);
        }
        sample(sums, u64::from)
    }

    fn rising_windows(it) {
        it.samples.windows(2).filter(|pair| pair[0] < pair[1]).count() as u64
    }

    fn big_endian_chunks(it) {
        let word = |chunk: &[u8]| u32::from_be_bytes(chunk.try_into().unwrap());
        sample(it.bytes.chunks_exact(4).map(word).collect(), u64::from)
    }

    fn position(it) {
        it.words.iter().position(|&word| word == 7).unwrap_or(1) as u64
    }

    fn largest(it) {
        it.words.iter().enumerate().max_by_key(|(_, word)| **word).map_or(0, |(i, _)| i as u64)
    }

    fn largest_float(it) {
        it.floats.iter().copied().fold(0.0, f32::max).to_bits().into()
    }

    fn floats_to_bytes(it) {
        sample(it.floats.iter().map(|&float| float as u8).collect(), u64::from)
    }

    fn floats_to_integers(it) {
        sample(it.floats.iter().map(|&float| (float * 3e6) as i32).collect(), |it| it as u64)
    }

    fn saturating(it) {
        let mix = |(a, &b): (&i16, &u32)| a.saturating_add(b as i16).saturating_mul(3);
        sample(it.samples.iter().zip(&it.words).map(mix).collect(), |it| it as u64)
    }

    fn distances(it) {
        let pairs = it.bytes.iter().zip(&it.bytes[1..]);
        pairs.map(|(a, &b)| u32::from(a.abs_diff(b))).sum::<u32>().into()
    }

    fn checked_sum(it) {
        let add = |sum: u64, &word: &u32| sum.checked_add(u64::from(word).checked_mul(sum & 255)? + 1);
        it.words.iter().try_fold(0, add).unwrap_or(0)
    }

    fn big_add(it) {
        let mut sum = it.longs.clone();
        let mut carry = false;
        for (limb, &other) in sum.iter_mut().zip(&it.longs[1..]) {
            let (partial, first) = limb.overflowing_add(other);
            let (whole, second) = partial.overflowing_add(carry.into());
            (*limb, carry) = (whole, first | second);
        }
        sample(sum, u64::from)
    }

    fn big_multiply(it) {
        let mut product = vec![0_u64; 128];
        for (i, &a) in it.longs[..64].iter().enumerate() {
            let mut carry = 0;
            for (limb, &b) in product[i..].iter_mut().zip(&it.longs[64..black_box(128)]) {
                let sum = u128::from(a) * u128::from(b) + u128::from(*limb) + carry;
                (*limb, carry) = (sum as u64, sum >> 64);
            }
        }
        sample(product, u64::from)
    }

    fn sort(it) {
        let mut all = it.words[..N / 4].to_vec();
        all.sort();
        sample(all, u64::from)
    }

    fn sort_tuples(it) {
        let mut all: Vec<_> = it.bytes.iter().zip(&it.longs[..N / 4]).map(|(&a, &b)| (a & 7, b)).collect();
        all.sort_unstable();
        sample(all, |it| it.1)
    }

    fn binary_search(it) {
        let sorted: Vec<u32> = (0..black_box(N as u32)).collect();
        it.words.iter().filter_map(|word| sorted.binary_search(&(word & 8191)).ok()).sum::<usize>() as u64
    }

    fn ordered_map(it) {
        let mut counts = BTreeMap::new();
        for &word in &it.words {
            *counts.entry(word & 511).or_insert(0) += 1;
        }
        counts.iter().map(|(&key, count)| u64::from(key) * count).sum()
    }

    fn hash_map(it) {
        let mut counts = HashMap::<_, u64, BuildHasherDefault<DefaultHasher>>::default();
        for &byte in &it.bytes[..N / 2] {
            *counts.entry(byte).or_default() += 1;
        }
        counts.iter().map(|(&key, count)| u64::from(key) * count).sum()
    }

    fn heap(it) {
        let mut heap: BinaryHeap<_> = it.longs[..N / 4].iter().copied().collect();
        std::iter::from_fn(|| heap.pop()).fold(0, |digest, top| digest.rotate_left(1) ^ top)
    }

    fn ring_buffer(it) {
        let mut queue = VecDeque::with_capacity(32);
        let mut sum = 0;
        for &word in &it.words {
            queue.push_back(word);
            if queue.len() > 20 {
                sum += queue.pop_front().map_or(0, u64::from);
            }
        }
        sum
    }

    fn retain_and_dedup(it) {
        let mut all: Vec<u8> = it.bytes.iter().map(|byte| byte & 3).collect();
        all.retain(|&byte| byte != 0);
        all.dedup();
        sample(all, u64::from)
    }

    fn characters(it) {
        it.text.chars().filter(char::is_ascii_alphanumeric).map(u64::from).sum()
    }

    fn upper_case(it) {
        sample(it.text.to_ascii_uppercase().into_bytes(), u64::from)
    }

    fn parse_numbers(it) {
        it.text.split_ascii_whitespace().filter_map(|word| word.parse::<u64>().ok()).sum()
    }

    fn compare_tokens(it) {
        let token = |&word: &u32| match word % 3 {
            0 => Token::Space,
            1 => Token::Digit(word as u8),
            _ => Token::Word(word),
        };
        let tokens: Vec<Token> = it.words.iter().map(token).collect();
        tokens.windows(2).fold(0, |digest: u64, pair| match pair[0].cmp(&pair[1]) {
            Ordering::Less => digest + 1,
            Ordering::Equal => digest.rotate_left(3),
            Ordering::Greater => digest ^ 5,
        })
    }

    fn compare_slices(it) {
        let pairs = it.samples.chunks(8).zip(it.samples.chunks(8).cycle().skip(black_box(N / 8)));
        pairs.filter(|(a, b)| a <= b).count() as u64
    }
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let rounds = arguments.next().map_or(1, |it| it.parse().unwrap());
    let only = arguments.next();
    let inputs = Inputs::new();
    for (name, run) in KERNELS {
        if only.as_ref().is_none_or(|only| only == name) {
            let start = Instant::now();
            let digest = (0..rounds).fold(0_u64, |sum, _| sum.wrapping_add(run(black_box(&inputs))));
            let elapsed = start.elapsed().as_nanos();
            println!("{name} {digest:016x} {elapsed}");
        }
    }
}
