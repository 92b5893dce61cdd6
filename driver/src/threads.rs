//! Shares out work among as many threads as the user, the machine and the build tool allow.
//!
//! The calling thread always works. Each further thread needs a permit. Nobody ever waits for a
//! permit, so work can be shared out from within shared work.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use jobserver::{Acquired, Client, FromEnvErrorKind};
use rcc_reader::Task;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::panics;

/// Workers get the usual stack size of a main thread, so that no input depends on which thread
/// compiles it.
const STACK_SIZE: usize = 8 << 20;

pub struct Threads {
    /// This is found when first needed, since counting cores takes time that a small input should
    /// not pay.
    limit: OnceLock<usize>,
    permits_in_use: AtomicUsize,
    jobserver: Option<Client>,
}

struct Permit<'a> {
    threads: &'a Threads,
    _token: Option<Acquired>,
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.threads.permits_in_use.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Threads {
    pub fn new(limit: Option<NonZeroUsize>) -> Self {
        let limit = limit.map_or_else(OnceLock::new, |limit| limit.get().into());
        Self {
            limit,
            permits_in_use: AtomicUsize::new(0),
            jobserver: None,
        }
    }

    /// Takes part in make's or Cargo's jobserver, if there is one. Call this while no file is open.
    #[expect(
        unsafe_code,
        reason = "a jobserver is a pair of inherited file descriptors"
    )]
    pub fn within_build(limit: Option<NonZeroUsize>) -> Self {
        // SAFETY: Nothing of ours owns a descriptor yet, so any that the environment names are
        // inherited or closed.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Self {
                jobserver: Some(client),
                ..Self::new(limit)
            },
            Err(error)
                if matches!(
                    error.kind(),
                    FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver
                ) =>
            {
                Self::new(limit)
            }
            // make runs jobs in parallel, but has not passed its jobserver on to this one.
            Err(_) => Self::new(limit.or(Some(NonZeroUsize::MIN))),
        }
    }

    pub fn limit(&self) -> usize {
        *self
            .limit
            .get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    fn permit(&self) -> Option<Permit<'_>> {
        let another = |in_use: usize| (in_use + 1 < self.limit()).then_some(in_use + 1);
        self.permits_in_use
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, another)
            .ok()?;
        let mut permit = Permit {
            threads: self,
            _token: None,
        };
        if let Some(jobserver) = &self.jobserver {
            permit._token = Some(jobserver.try_acquire().ok()??);
        }
        Some(permit)
    }

    /// Calls `work` for each of `items`, beginning them in order, on at most `useful` threads.
    /// Returns each thread's state.
    pub fn share<State: Default + Send, Item: Sync>(
        &self,
        items: &[Item],
        useful: usize,
        work: impl Fn(&mut State, &Item) + Sync,
    ) -> Vec<State> {
        let permits: Vec<_> = (1..useful.min(items.len()))
            .map_while(|_| self.permit())
            .collect();
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(permits.len())
            .stack_size(STACK_SIZE);
        // If no thread can be started, this one does everything.
        let pool = (!permits.is_empty())
            .then(|| builder.build().ok())
            .flatten();
        let next = AtomicUsize::new(0);
        let drain = &|state: &mut State| {
            while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(state, item);
            }
        };
        let mut states: Vec<State> = (0..=permits.len()).map(|_| State::default()).collect();
        let (own, others) = states
            .split_first_mut()
            .expect("there is at least one state");
        match pool {
            Some(pool) => pool.in_place_scope(|scope| {
                let own_core = sched_getcpu();
                for (state, permit) in others.iter_mut().zip(permits) {
                    scope.spawn(move |_| {
                        // If the kernel refuses, that only costs time.
                        let _ = leave_core(own_core);
                        drain(state);
                        drop(permit);
                    });
                }
                // A new thread that is waiting for this core needs it for a moment, in order to
                // leave it.
                for _ in 0..pool.current_num_threads() {
                    std::thread::yield_now();
                }
                drain(own);
            }),
            None => drain(own),
        }
        states
    }

    /// Runs each task once, on at most `useful` threads.
    pub fn run_all(&self, tasks: Vec<Task>, useful: usize) {
        let tasks = Vec::from_iter(tasks.into_iter().map(|task| Mutex::new(Some(task))));
        let faults = self.share(&tasks, useful, |fault: &mut Option<String>, task| {
            let task = task.lock().expect("one thread takes it").take();
            *fault = fault.take().or(task.and_then(|it| panics::catch(it).err()));
        });
        if let Some(message) = faults.into_iter().flatten().next() {
            panics::resume(message);
        }
    }
}

/// Runs the main thread's work, on a new thread if `ulimit -s` leaves it a smaller stack than
/// workers have.
pub fn with_full_stack<T: Send + 'static>(work: fn() -> T) -> std::io::Result<T> {
    if getrlimit(Resource::Stack)
        .current
        .is_none_or(|bytes| bytes >= STACK_SIZE as u64)
    {
        return Ok(work());
    }
    let thread = std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(work)?;
    Ok(thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Moves this thread to another core if it is on `core`, and then lets it run anywhere again.
///
/// In a virtual machine, Linux tends to start a thread on its parent's core, and takes some ten
/// milliseconds to find that another is idle. Many modules are done by then.
fn leave_core(core: usize) -> rustix::io::Result<()> {
    if sched_getcpu() != core || core >= CpuSet::MAX_CPU {
        return Ok(());
    }
    let allowed = sched_getaffinity(None)?;
    let mut others = allowed;
    others.unset(core);
    sched_setaffinity(None, &others)?;
    sched_setaffinity(None, &allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_leaves_its_core_may_return() {
        let allowed = sched_getaffinity(None).unwrap();
        assert_eq!(leave_core(sched_getcpu()).is_ok(), allowed.count() > 1);
        assert!(sched_getaffinity(None).unwrap() == allowed);
    }
}
