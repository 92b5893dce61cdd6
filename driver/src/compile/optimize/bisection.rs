//! Counts the optimiser's optional steps for `-opt-bisect-limit`, and refuses those beyond it.

use std::sync::{Mutex, PoisonError};

pub struct Bisection {
    limit: u64,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    steps: u64,
    last: String,
}

impl Bisection {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            progress: Mutex::default(),
        }
    }

    /// A step is the start of a pass, or one change that it makes.
    #[cold]
    pub fn permits(&self, step: &str, pass: &str, function: &[u8]) -> bool {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if progress.steps == self.limit {
            return false;
        }
        progress.steps += 1;
        progress.last = format!("{pass} on @{}: {step}", function.escape_ascii());
        true
    }

    /// The line that names the last step.
    pub fn report(&self) -> String {
        let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        match progress.steps {
            0 => String::new(),
            steps => format!("step {steps}: {}\n", progress.last),
        }
    }
}
