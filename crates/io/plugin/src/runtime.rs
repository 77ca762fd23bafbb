//! The thread on which all I/O with plugins happens. It starts on first use.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle};

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = (Builder::new_current_thread().enable_all().build())
        .expect("the system has the resources for an event loop");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

/// Starts `task` at once. It goes on even if the returned future is dropped.
pub(crate) fn spawn<T, F>(task: F) -> impl Future<Output = T> + Send + use<T, F>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    let task = RUNTIME.spawn(task);
    // The runtime never shuts down and no task is aborted, so an error is a panic.
    async { (task.await).unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) }
}
