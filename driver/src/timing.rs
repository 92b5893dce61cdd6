//! The report of `-time-passes`, and the trace of `-time-trace`.

use std::borrow::Cow;
use std::ops::Range;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Anything shorter is left out of the trace, which keeps its size proportional to the time taken.
const SHORTEST_SPAN: Duration = Duration::from_micros(10);

#[derive(Default)]
pub struct Timings {
    /// The time of each stage, added up over all threads.
    stages: Vec<(&'static str, Duration)>,
    spans: Vec<Span>,
}

struct Span {
    /// The name of a stage or of a definition.
    name: Cow<'static, str>,
    thread: ThreadId,
    time: Range<Instant>,
}

impl Timings {
    pub fn measure<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(stage, start..Instant::now());
        result
    }

    pub fn add(&mut self, stage: &'static str, time: Range<Instant>) {
        self.count(stage, time.end - time.start);
        self.add_span(stage.into(), time);
    }

    /// Notes that this thread has worked on a definition since `start`.
    pub fn mark(&mut self, name: &[u8], start: Instant) {
        self.add_span(
            format!("@{}", String::from_utf8_lossy(name)).into(),
            start..Instant::now(),
        );
    }

    pub fn join(&mut self, other: Self) {
        for (stage, time) in other.stages {
            self.count(stage, time);
        }
        self.spans.extend(other.spans);
    }

    fn count(&mut self, stage: &'static str, time: Duration) {
        match self.stages.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, total)) => *total += time,
            None => self.stages.push((stage, time)),
        }
    }

    fn add_span(&mut self, name: Cow<'static, str>, time: Range<Instant>) {
        if time.end - time.start >= SHORTEST_SPAN {
            self.spans.push(Span {
                name,
                thread: thread::current().id(),
                time,
            });
        }
    }

    /// The trace in Chrome's trace event format, with the calling thread first. Times count from
    /// `origin`.
    pub fn trace(&self, origin: Instant, granularity: Duration) -> String {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let mut threads = vec![thread::current().id()];
        let whole = Span {
            name: "rcc".into(),
            thread: threads[0],
            time: origin..Instant::now(),
        };
        let long = self
            .spans
            .iter()
            .filter(|span| span.time.end - span.time.start >= granularity);
        let event = |Span { name, thread, time }: &Span| {
            let number = 1 + threads.iter().take_while(|&known| known != thread).count();
            threads.extend((number > threads.len()).then_some(thread));
            let start = microseconds(time.start - origin);
            let length = microseconds(time.end - time.start);
            format!(
                r#"{{"ph":"X","pid":1,"tid":{number},"ts":{start},"dur":{length},"name":"{}"}}"#,
                escape(name)
            )
        };
        let events: Vec<_> = [&whole].into_iter().chain(long).map(event).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }

    pub fn report(&self, wall_time: Duration) -> String {
        let total: Duration = self.stages.iter().map(|(_, time)| time).sum();
        let row = |&(name, time): &(&str, Duration)| {
            format!(
                "{:10.3} ms {:5.1}%  {name}\n",
                1e3 * time.as_secs_f64(),
                100.0 * time.div_duration_f64(total)
            )
        };
        let rows: String = self
            .stages
            .iter()
            .chain(&[("total", total)])
            .map(row)
            .collect();
        format!(
            "Time in each pass, over all threads\n{rows}{:10.3} ms         wall time\n",
            1e3 * wall_time.as_secs_f64()
        )
    }
}

/// Escapes text for a JSON string.
fn escape(text: &str) -> String {
    let character = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    text.chars().map(character).collect()
}
