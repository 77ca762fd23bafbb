//! Lets the work on an instance begin: under the usual permits, or in the extra places that reads have earned.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use async_lock::{Semaphore, SemaphoreGuardArc};
use event_listener::Event;
use futures_lite::future;
use orogen_addr::{InstanceKey, Name, ProviderAddr};
use orogen_provider::{Answer, ResourceSchema};
use rustc_hash::FxHashMap;

use super::Parallelism;
use super::window::Window;
use crate::dag::NodeId;
use crate::timings::{NOTICEABLE, Timings};

/// The permits of one walk, and the pace of each of its provider configurations.
pub(crate) struct Admissions<'a> {
    parallelism: &'a Parallelism,
    timings: &'a Timings,
    permits: Arc<Semaphore>,
    paces: RefCell<FxHashMap<(NodeId, InstanceKey), Rc<Pace>>>,
}

/// The right to work on one instance. Dropping it gives that back, and records how long it was held.
pub(crate) struct Admission<'a> {
    admissions: &'a Admissions<'a>,
    provider: &'a ProviderAddr,
    type_name: &'a Name,
    since: Instant,
    place: Place,
    /// The pace that this instance's read is part of, if it may be hurried.
    pace: Option<Rc<Pace>>,
    _limits: Vec<SemaphoreGuardArc>,
}

enum Place {
    Usual {
        _permit: SemaphoreGuardArc,
    },
    Extra {
        _place: ExtraPlace,
    },
    /// Between the two.
    None,
}

/// The extra places of one provider configuration.
struct Pace {
    window: RefCell<Window>,
    started: Instant,
    taken: Cell<usize>,
    /// How many have been given back, which tells whether any was in use during a read.
    returned: Cell<u64>,
    opened: Event,
    emptied: Event,
}

struct ExtraPlace(Rc<Pace>);

impl Drop for ExtraPlace {
    fn drop(&mut self) {
        let pace = &self.0;
        pace.taken.set(pace.taken.get() - 1);
        pace.returned.set(pace.returned.get() + 1);
        pace.opened.notify(pace.free());
        if pace.taken.get() == 0 {
            pace.emptied.notify(usize::MAX);
        }
    }
}

impl Pace {
    fn new(usual: usize) -> Self {
        let (taken, returned, opened, emptied) = Default::default();
        let window = RefCell::new(Window::new(usual));
        Self { window, started: Instant::now(), taken, returned, opened, emptied }
    }

    fn free(&self) -> usize {
        self.window.borrow().extra().saturating_sub(self.taken.get())
    }

    async fn take(self: &Rc<Self>) -> Place {
        while self.free() == 0 {
            self.opened.listen().await;
        }
        self.taken.set(self.taken.get() + 1);
        Place::Extra { _place: ExtraPlace(self.clone()) }
    }
}

impl<'a> Admissions<'a> {
    pub fn new(parallelism: &'a Parallelism, timings: &'a Timings) -> Self {
        Self { parallelism, timings, permits: parallelism.permits(), paces: RefCell::default() }
    }

    /// Waits for a usual permit, and for those of the limits on this provider and type.
    pub async fn admit(&'a self, provider: &'a ProviderAddr, type_name: &'a Name) -> Admission<'a> {
        let (mut limits, asked) = (Vec::new(), Instant::now());
        for limit in self.parallelism.limits_of(provider, type_name) {
            limits.push(limit.acquire_arc().await);
        }
        let (place, since) = (self.usual_place().await, Instant::now());
        if since - asked >= NOTICEABLE {
            let time = since - asked;
            self.log(format_args!("a {type_name} waited {time:.1?} for the limits on parallelism"));
        }
        Admission {
            admissions: self,
            provider,
            type_name,
            since,
            place,
            pace: None,
            _limits: limits,
        }
    }

    /// As [`Self::admit`], or takes an extra place of this provider configuration if that is free first.
    pub async fn admit_read(
        &'a self,
        configuration: (NodeId, InstanceKey),
        provider: &'a ProviderAddr,
        type_name: &'a Name,
    ) -> Admission<'a> {
        let parallelism = self.parallelism;
        if !parallelism.lets_reads_hurry || !parallelism.limits_of(provider, type_name).is_empty() {
            return self.admit(provider, type_name).await;
        }
        let new = || Rc::new(Pace::new(parallelism.width));
        let pace = self.paces.borrow_mut().entry(configuration).or_insert_with(new).clone();
        let place = future::or(pace.take(), self.usual_place()).await;
        let (since, pace) = (Instant::now(), Some(pace));
        Admission { admissions: self, provider, type_name, since, place, pace, _limits: Vec::new() }
    }

    fn log(&self, line: std::fmt::Arguments<'_>) {
        crate::log::write(self.timings.root(), line);
    }

    async fn usual_place(&self) -> Place {
        Place::Usual { _permit: self.permits.acquire_arc().await }
    }
}

impl Admission<'_> {
    /// Makes a call that only reads. If that fails at a raised pace, it is made again at the usual one.
    pub async fn read<T>(&mut self, call: impl AsyncFn() -> Answer<T>) -> Answer<T> {
        let Some(pace) = self.pace.clone() else { return call().await };
        let returned = pace.returned.get();
        let ticket = pace.window.borrow_mut().begin(self.type_name, pace.started.elapsed());
        let answer = call().await;
        if !answer.has_errors() {
            let is_full = pace.opened.total_listeners() > 0;
            let before = pace.window.borrow().extra();
            pace.window.borrow_mut().end(ticket, pace.started.elapsed(), is_full);
            let (extra, provider) = (pace.window.borrow().extra(), self.provider);
            if extra != before {
                self.admissions
                    .log(format_args!("{provider} may now have {extra} extra reads under way"));
            }
            pace.opened.notify(pace.free());
            return answer;
        }
        let was_raised = pace.taken.get() > 0 || pace.returned.get() != returned;
        pace.window.borrow_mut().fail(ticket, was_raised);
        if !was_raised {
            return answer;
        }
        let type_name = self.type_name;
        self.admissions.log(format_args!(
            "a read of a {type_name} failed at a raised pace, and will be made again"
        ));
        self.place = Place::None;
        while pace.taken.get() > 0 {
            pace.emptied.listen().await;
        }
        self.place = self.admissions.usual_place().await;
        call().await
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        self.admissions.timings.add_work(self.provider, self.type_name, self.since.elapsed());
    }
}

/// Whether the reads of a type wait for a network, and do nothing else that more at once could harm.
pub(crate) fn can_hurry(provider: &ProviderAddr, schema: &ResourceSchema) -> bool {
    !provider.is_built_in() && !runs_programs(schema)
}

/// Whether reading an object of this type may run a program of the user's, judging by its arguments.
pub(crate) fn runs_programs(schema: &ResourceSchema) -> bool {
    const NAMES: [&str; 6] =
        ["program", "command", "commands", "interpreter", "lifecycle_commands", "playbook"];
    let (attributes, blocks) = (schema.block.attributes(), schema.block.blocks());
    NAMES.iter().any(|&name| attributes.contains_key(name) || blocks.contains_key(name))
}
