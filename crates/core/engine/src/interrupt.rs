//! A request, from any thread, to stop in good order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use event_listener::Event;

/// A flag that asks a run to stop in good order. Once it is raised, nothing new starts, and
/// providers and provisioners are asked to stop. Clones share the flag.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<(AtomicBool, Event)>);

impl Interrupt {
    /// Asks the run to stop. It may be called from any thread.
    pub fn raise(&self) {
        self.0.0.store(true, Ordering::SeqCst);
        self.0.1.notify(usize::MAX);
    }

    /// Whether the run has been asked to stop.
    pub fn is_raised(&self) -> bool {
        self.0.0.load(Ordering::SeqCst)
    }

    pub(crate) async fn raised(&self) {
        // Listening first closes the gap in which a notification could be missed.
        let listener = self.0.1.listen();
        if !self.is_raised() {
            listener.await;
        }
    }
}
