//! Runs work that blocks on other threads: [`unblock`] for a caller that awaits it, and [`map`] for one that may block.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, panic, thread};

/// Starts `work` at once on a thread of its own. Any executor can await the result.
///
/// There is no pool, because such work may wait for hours and `-parallelism` already limits it. A panic becomes an
/// error, so that an apply can still store its state.
pub fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = io::Result<T>> + Send {
    let (sender, receiver) = futures_channel::oneshot::channel();
    let started = thread::Builder::new().spawn(move || drop(sender.send(work()))).map(drop);
    async move {
        started?;
        receiver.await.map_err(|_| io::Error::other("a worker thread crashed"))
    }
}

/// Runs `job` for each item on at most `threads` threads, and gives the results in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let take = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            items.get(index).map(|item| (index, job(item)))
        };
        std::iter::from_fn(take).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..items.len().min(threads)).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|why| panic::resume_unwind(why)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;

    use super::*;

    #[test]
    fn a_panic_is_an_error() {
        assert_eq!(block_on(unblock(|| 7)).unwrap(), 7);
        assert!(block_on(unblock::<()>(|| panic!("on purpose"))).is_err());
    }

    #[test]
    fn jobs_overlap_and_keep_their_order() {
        let barrier = std::sync::Barrier::new(3);
        assert_eq!(map(&[1, 2, 3], 3, |item| (barrier.wait(), item * 2).1), [2, 4, 6]);
    }
}
