//! Releases the part of the source that the workers have passed.

use std::sync::atomic::{AtomicUsize, Ordering};

use rcc_ir::SymbolKind;
use rcc_reader::Reader;

use crate::compile::Release;

/// Each release interrupts all threads, so this much goes at once. As much again stays for the workers
/// that lag behind.
const STEP: usize = 256 << 10;

pub struct Trail<'a> {
    /// The offset of the first function that has not been released.
    start: AtomicUsize,
    release: Release<'a>,
}

impl<'a> Trail<'a> {
    /// What precedes the first function stays, since in bitcode all functions read it.
    pub fn new(reader: &Reader, release: Release<'a>) -> Self {
        let symbols = &reader.module().symbols;
        let mut definitions = reader.definitions().iter();
        let first = definitions.find(|it| symbols[it.symbol].kind == SymbolKind::Function);
        Self {
            start: first.map_or(usize::MAX, |it| it.offset).into(),
            release,
        }
    }

    /// Notes that the work on all functions before `offset` has begun.
    pub fn advance_to(&self, offset: usize) {
        let end = offset.saturating_sub(STEP);
        let onward = |start: usize| (end.saturating_sub(start) >= STEP).then_some(end);
        if let Ok(start) = (self.start).fetch_update(Ordering::Relaxed, Ordering::Relaxed, onward) {
            (self.release)(start..end);
        }
    }
}
