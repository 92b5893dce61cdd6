//! The report of `-time-passes`.

use std::time::{Duration, Instant};

/// The time of each stage, added up over all threads.
#[derive(Default)]
pub struct Timings {
    stages: Vec<(&'static str, Duration)>,
}

impl Timings {
    pub fn add(&mut self, name: &'static str, time: Duration) {
        match self.stages.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += time,
            None => self.stages.push((name, time)),
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.stages.iter().for_each(|&(name, time)| self.add(name, time));
    }

    pub fn measure<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(name, start.elapsed());
        result
    }

    pub fn report(&self, wall_time: Duration) -> String {
        let total: Duration = self.stages.iter().map(|(_, time)| time).sum();
        let row = |&(name, time): &(&str, Duration)| {
            format!("{:10.3} ms {:5.1}%  {name}\n", 1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total))
        };
        let rows: String = self.stages.iter().chain(&[("total", total)]).map(row).collect();
        format!(
            "Time in each pass, over all threads\n{rows}{:10.3} ms         wall time\n",
            1e3 * wall_time.as_secs_f64()
        )
    }
}
