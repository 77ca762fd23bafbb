//! Room for deep recursion, and freeing large values without making the caller wait.

use std::ops::Deref;

use orogen_lang::STACK_SIZE;

/// Runs `work` on a stack that holds the deepest input allowed, whatever thread the caller is on.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_SIZE, 2 * STACK_SIZE, work)
}

/// A value that is freed on another thread. A large plan or state has millions of small parts.
pub struct FreedLater<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> FreedLater<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send + 'static> Deref for FreedLater<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is taken only when this is dropped")
    }
}

impl<T: Send + 'static> Drop for FreedLater<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        drop(orogen_platform::threads::unblock(move || with_large_stack(|| drop(value))));
    }
}
