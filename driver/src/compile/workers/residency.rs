//! Keeps little of the functions' source in memory. Each is read once, and in no particular order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rcc_ir::SymbolKind;
use rcc_reader::{Definition, Reader};

use crate::compile::Release;

/// A release interrupts all threads, so there is only one for so many bytes that are read.
const INTERVAL: usize = 512 << 10;

pub struct Residency<'a> {
    /// The rest of the source stays, since all functions read it.
    functions: Range<usize>,
    bytes_read: AtomicUsize,
    release: Release<'a>,
}

impl<'a> Residency<'a> {
    pub fn new(reader: &Reader, release: Release<'a>) -> Self {
        let symbols = &reader.module().symbols;
        let definitions = reader.definitions().iter();
        let functions = definitions.filter(|it| symbols[it.symbol].kind == SymbolKind::Function);
        let offsets = functions.map(|it| it.offset);
        Self {
            functions: offsets.clone().min().unwrap_or(0)..offsets.max().unwrap_or(0),
            // Indexing has read it all.
            bytes_read: AtomicUsize::new(INTERVAL - 1),
            release,
        }
    }

    /// Is called before a definition is read. The pages that a worker still needs come back.
    pub fn make_room_for(&self, Definition { length, .. }: &Definition) {
        let before = self.bytes_read.fetch_add(*length, Ordering::Relaxed);
        if before % INTERVAL + length >= INTERVAL && self.functions.len() > INTERVAL {
            (self.release)(self.functions.clone());
        }
    }
}
