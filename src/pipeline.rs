//! Threads, channels, order and shutdown. Knows no biology.
//!
//! A stage is an iterator mapped on the worker pool. Its feeder thread sends each task's reply
//! channel down a bounded queue, which keeps the order and bounds the memory. An error travels
//! down like any result; dropping a stage stops the one before it at its next send.
//! With one thread there are no queues: each stage runs in its consumer, and the data stay in one cache.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::Builder;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, bounded};

/// A task gets the index of the worker that runs it.
type Task = Box<dyn FnOnce(usize) + Send>;

pub(crate) struct Pool {
    tasks: Sender<Task>,
    threads: usize,
}

impl Pool {
    pub fn new(threads: usize) -> Result<Self> {
        let (tasks, queue) = bounded::<Task>(4 * threads);
        for worker in (0..threads).filter(|_| threads > 1) {
            let queue = queue.clone();
            spawn("worker", move || queue.iter().for_each(|task| task(worker)))?;
        }
        Ok(Self { tasks, threads })
    }

    /// Applies `work` to each item, with a state that each worker makes for itself on first need.
    pub fn map<T: Send + 'static, U: Send + 'static, S: Send + 'static>(
        &self,
        items: impl Iterator<Item = Result<T>> + Send + 'static,
        new_state: impl Fn() -> S + Send + Sync + 'static,
        work: impl Fn(&mut S, T) -> Result<U> + Send + Sync + 'static,
    ) -> Result<Stage<U>> {
        if self.threads == 1 {
            let mut state = None;
            let work = move |item: Result<T>| work(state.get_or_insert_with(&new_state), item?);
            let mut results = items.map(work);
            let next = move || catch_unwind(AssertUnwindSafe(|| results.next()));
            let results = std::iter::repeat_with(next);
            return Ok(Box::new(
                results.map_while(|next| next.unwrap_or_else(|_| Some(Err(thread_died())))).fuse(),
            ));
        }
        let (order, replies) = bounded(self.threads + 1);
        let states: Vec<Mutex<Option<S>>> = (0..self.threads).map(|_| Mutex::new(None)).collect();
        let (shared, tasks) = (Arc::new((states, new_state, work)), self.tasks.clone());
        let submit = move |item: T, reply: Sender<Result<U>>| {
            let shared = shared.clone();
            let task = move |worker: usize| {
                let (states, new_state, work) = &*shared;
                let mut state = states[worker].lock().unwrap_or_else(PoisonError::into_inner);
                let result = catch_unwind(AssertUnwindSafe(|| {
                    work(state.get_or_insert_with(new_state), item)
                }));
                reply.send(result.unwrap_or_else(|_| Err(thread_died()))).ok();
            };
            tasks.send(Box::new(task)).ok();
        };
        spawn("feeder", move || {
            for item in items {
                let (reply, result) = bounded(1);
                if order.send(Some(result)).is_err() {
                    return;
                }
                match item {
                    Ok(item) => submit(item, reply),
                    Err(error) => return drop(reply.send(Err(error))),
                }
            }
            order.send(None).ok();
        })?;
        Ok(Box::new(Replies { replies: Some(replies) }))
    }
}

/// Applies `work` to each item on threads of its own, which unlike a pool's may borrow.
pub(crate) fn in_parallel<T, U: Send>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> U + Sync,
) -> Result<Vec<U>> {
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run = || Vec::from_iter(std::iter::from_fn(next).map(|(place, item)| (place, work(item))));
    std::thread::scope(|scope| {
        let start = |_| Builder::new().spawn_scoped(scope, run).context(NO_THREAD);
        let helpers = (1..threads).map(start).collect::<Result<Vec<_>>>()?;
        let mut results = run();
        for helper in helpers {
            results.extend(helper.join().map_err(|_| thread_died())?);
        }
        results.sort_unstable_by_key(|(place, _)| *place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}

/// Starts `work` on a thread of its own, and returns what waits for its result.
pub(crate) fn in_background<T: Send + 'static, F: FnOnce() -> Result<T> + Send + 'static>(
    work: F,
) -> Result<impl FnOnce() -> Result<T> + use<T, F>> {
    let thread = Builder::new().spawn(work).context(NO_THREAD)?;
    Ok(|| thread.join().map_err(|_| thread_died())?)
}

const NO_THREAD: &str = "cannot start a thread: lower --threads";

pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    Builder::new().name(name.into()).spawn(body).map(drop).context(NO_THREAD)
}

fn thread_died() -> anyhow::Error {
    anyhow!("internal error: a thread stopped before its work was done")
}

/// The results of [`Pool::map`], in order.
pub(crate) type Stage<U> = Box<dyn Iterator<Item = Result<U>> + Send>;

/// It ends cleanly only if its feeder said so.
struct Replies<U> {
    replies: Option<Receiver<Option<Receiver<Result<U>>>>>,
}

impl<U> Iterator for Replies<U> {
    type Item = Result<U>;

    fn next(&mut self) -> Option<Result<U>> {
        let replies = self.replies.take()?;
        let result = match replies.recv() {
            Ok(reply) => reply?.recv().unwrap_or_else(|_| Err(thread_died())),
            Err(_) => Err(thread_died()),
        };
        self.replies = result.is_ok().then_some(replies);
        Some(result)
    }
}

type Spares = (Sender<Vec<u8>>, Receiver<Vec<u8>>);
static SPARES: LazyLock<Spares> = LazyLock::new(|| bounded(64));

/// Bytes that pass between stages. Their memory is recycled, which spares the page faults.
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    /// What a stage aims to put in one buffer.
    pub const BYTES: usize = 1 << 20;
    const CAPACITY: usize = Self::BYTES * 3 / 2;
}

impl Default for Buffer {
    fn default() -> Self {
        Self(SPARES.1.try_recv().unwrap_or_else(|_| Vec::with_capacity(Self::CAPACITY)))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.0.capacity() <= 2 * Self::CAPACITY {
            self.0.clear();
            SPARES.0.try_send(std::mem::take(&mut self.0)).ok();
        }
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_is_kept_and_an_error_ends_an_endless_input() {
        let pool = Pool::new(4).unwrap();
        let square =
            |_: &mut (), n: u64| if n < 1000 { Ok(n * n) } else { Err(anyhow!("too large")) };
        let mut stage = pool.map((0..).map(Ok), || (), square).unwrap();
        assert!((0..1000).all(|n| stage.next().unwrap().unwrap() == n * n));
        assert_eq!(stage.next().unwrap().unwrap_err().to_string(), "too large");
        assert!(stage.next().is_none());
    }

    #[test]
    fn a_dead_feeder_is_no_clean_end() {
        let items = (0..9).map(|n| if n < 5 { Ok(n) } else { panic!("on purpose") });
        let stage = Pool::new(2).unwrap().map(items, || (), |_, n| Ok(n)).unwrap();
        assert!(stage.collect::<Result<Vec<_>>>().is_err());
    }
}
