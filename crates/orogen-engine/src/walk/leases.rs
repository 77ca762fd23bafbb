//! Keeps ephemeral resources open until the walk ends.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use event_listener::Event as Signal;
use futures_lite::future;
use futures_timer::Delay;
use orogen_addr::InstanceAddr;
use orogen_provider::{Lease, Problem, Provider};
use orogen_state::event::{Activity, Event};

use super::Walk;
use crate::problem::diagnostic;

/// Keeps a provider that always asks for renewal at once from taking all the time there is.
const SHORTEST_RENEWAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct OpenLease {
    pub addr: InstanceAddr,
    pub client: Arc<dyn Provider>,
    pub lease: Lease,
}

#[derive(Default)]
pub(super) struct Leases {
    open: RefCell<Vec<OpenLease>>,
    added: Signal,
}

impl Walk<'_> {
    pub fn hold(&self, lease: OpenLease) {
        self.leases.open.borrow_mut().push(lease);
        self.leases.added.notify(1);
    }

    /// Never ends.
    pub(super) async fn renew_leases(&self) {
        loop {
            let added = self.leases.added.listen();
            let due = (self.leases.open.borrow().iter().enumerate())
                .filter_map(|(index, open)| Some((open.lease.renew_at?, index)))
                .min();
            let Some((renew_at, index)) = due else {
                added.await;
                continue;
            };
            let wait = renew_at.duration_since(SystemTime::now()).unwrap_or_default();
            future::or(added, Delay::new(wait.max(SHORTEST_RENEWAL))).await;
            if SystemTime::now() >= renew_at {
                let open = self.leases.open.borrow()[index].clone();
                let lease = self.renew(open).await;
                self.leases.open.borrow_mut()[index].lease = lease;
            }
        }
    }

    async fn renew(&self, OpenLease { addr, client, lease }: OpenLease) -> Lease {
        let mut renewed = None;
        self.tend(&addr, Activity::Renew, async {
            let answer = client.renew_ephemeral(&addr.resource.type_name, &lease.private).await;
            renewed = answer.value;
            answer.problems
        })
        .await;
        renewed.unwrap_or(Lease { renew_at: None, ..lease })
    }

    /// Last opened, first closed: a later one may have been made with an earlier one.
    pub(super) async fn close_leases(&self) {
        for OpenLease { addr, client, lease } in self.leases.open.take().into_iter().rev() {
            let closing = client.close_ephemeral(&addr.resource.type_name, &lease.private);
            self.tend(&addr, Activity::Close, closing).await;
        }
    }

    async fn tend(
        &self,
        addr: &InstanceAddr,
        activity: Activity,
        call: impl Future<Output = Vec<Problem>>,
    ) {
        let observer = self.engine.setup.observer;
        observer.event(Event::Started { addr, deposed: None, activity, id: None });
        let failed =
            self.problems(call.await, |problem| diagnostic(problem).with_address(addr)).is_err();
        observer.event(Event::Ended { addr, deposed: None, activity, id: None, failed });
    }
}
