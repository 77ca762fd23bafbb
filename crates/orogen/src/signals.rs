//! SIGINT and SIGTERM. While nothing watches for them, they release remote locks and end the process.

use std::sync::{Arc, Mutex, PoisonError, Weak};

type Handler = dyn Fn() + Send + Sync;

static HANDLERS: Mutex<Vec<Weak<Handler>>> = Mutex::new(Vec::new());

/// Keeps its handler in force until it is dropped.
#[must_use]
pub struct Watch {
    _handler: Arc<Handler>,
}

/// Has `handler` called, on another thread, for each signal. The newest handler is called first.
pub fn watch(handler: impl Fn() + Send + Sync + 'static) -> Watch {
    let handler: Arc<Handler> = Arc::new(handler);
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&handler));
    Watch { _handler: handler }
}

/// Takes over both signals. Otherwise the first process of a container ignores them, and a script's
/// background job ignores SIGINT.
pub fn listen() {
    if let Err(error) = orogen_platform::process::on_interrupt(deliver) {
        tracing::warn!("signals will end the process at once: {error}");
    }
}

fn deliver() {
    let handlers: Vec<_> = {
        let registered = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
        registered.iter().rev().filter_map(Weak::upgrade).collect()
    };
    if handlers.is_empty() {
        orogen_backend::release_locks();
        std::process::exit(1);
    }
    handlers.iter().for_each(|handler| handler());
}
