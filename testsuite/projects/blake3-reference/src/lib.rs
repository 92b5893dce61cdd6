//! The tests of blake3 compare it with a reference implementation, which its published crate lacks.
//! This stands in for that one, with a second copy of blake3 that has no vector code.

pub struct Hasher(blake3::Hasher);

impl Hasher {
    pub fn new() -> Self {
        Self(blake3::Hasher::new())
    }

    pub fn new_keyed(key: &[u8; 32]) -> Self {
        Self(blake3::Hasher::new_keyed(key))
    }

    pub fn new_derive_key(context: &str) -> Self {
        Self(blake3::Hasher::new_derive_key(context))
    }

    pub fn update(&mut self, input: &[u8]) {
        self.0.update(input);
    }

    pub fn finalize(&self, output: &mut [u8]) {
        self.0.finalize_xof().fill(output);
    }
}
