//! Work that the caller's threads share.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs tasks, perhaps on several threads, and returns when all are done.
pub type Crew<'a> = &'a (dyn Fn(Vec<Task>) + Sync);

/// The crew that has no threads.
pub const ALONE: Crew = &|tasks| tasks.into_iter().for_each(|task| task());

/// Prepares many items at once, and hands the results to `take` one at a time, in the order of the
/// items. Few results wait for their turn, if the crew begins its tasks in order.
pub(crate) fn in_order<Item: Send, Prepared: Send>(
    crew: Crew,
    items: impl Iterator<Item = Item>,
    prepare: impl Fn(Item) -> Prepared + Sync,
    take: impl FnMut(Prepared) + Send,
) {
    let queue = Mutex::new((0, BTreeMap::new(), take));
    let work = &|position: usize, item| {
        let prepared = prepare(item);
        let (next, waiting, take) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(position, prepared);
        while let Some(prepared) = waiting.remove(next) {
            take(prepared);
            *next += 1;
        }
    };
    let task = |(position, item)| Box::new(move || work(position, item)) as Task;
    crew(items.enumerate().map(task).collect());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_whatever_that_of_the_tasks() {
        let backwards: Crew = &|tasks| tasks.into_iter().rev().for_each(|task| task());
        let mut squares = Vec::new();
        in_order(backwards, 1..5, |it| it * it, |it| squares.push(it));
        assert_eq!(squares, [1, 4, 9, 16]);
    }
}
