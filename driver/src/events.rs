//! Collects what passes report through `tracing`. Each thread keeps its own text, so that it can be
//! printed in the order of the functions.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rcc_codegen::trace::channel;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

thread_local! {
    static TEXT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Takes the text that was reported on this thread since the last call.
pub fn take_text() -> String {
    TEXT.take()
}

#[derive(Default)]
pub struct Totals {
    /// The statistics, by pass and by what was counted.
    pub counts: BTreeMap<(String, String), u64>,
    /// The `file:line` of each pattern that was chosen.
    pub patterns: HashSet<String>,
}

#[derive(Clone, Default)]
pub struct Listener(Arc<Mutex<Totals>>);

impl Listener {
    /// Listens to these channels for the rest of the process.
    pub fn start<'a>(channels: impl Iterator<Item = &'a str>) -> Self {
        let listener = Self::default();
        let filter = channels.map(|channel| (channel, Level::DEBUG));
        let subscriber = tracing_subscriber::registry()
            .with(filter.collect::<Targets>())
            .with(listener.clone());
        tracing::subscriber::set_global_default(subscriber).expect("a command listens once");
        listener
    }

    pub fn totals(&self) -> MutexGuard<'_, Totals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Subscriber> Layer<S> for Listener {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let Fields {
            message,
            pass,
            count,
        } = fields;
        match event.metadata().target() {
            channel::STATISTICS => {
                *self.totals().counts.entry((pass, message)).or_default() += count
            }
            channel::PATTERNS => _ = self.totals().patterns.insert(message),
            _ => TEXT.with_borrow_mut(|text| text.extend([&message, "\n"])),
        }
    }
}

#[derive(Default)]
struct Fields {
    message: String,
    pass: String,
    count: u64,
}

impl Visit for Fields {
    fn record_debug(&mut self, _: &Field, message: &dyn fmt::Debug) {
        let _ = write!(self.message, "{message:?}");
    }

    fn record_str(&mut self, _: &Field, pass: &str) {
        pass.clone_into(&mut self.pass);
    }

    fn record_u64(&mut self, _: &Field, count: u64) {
        self.count = count;
    }
}
