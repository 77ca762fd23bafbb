//! Upgrades and reads a stored object without reporting anything, so that it can be done before it is asked for.

use orogen_provider::{Answer, Problem, Remote};
use orogen_state::Object;

use super::{LiveObject, ObjectHandle};
use crate::dag::{Failed, Outcome};
use crate::pace::{Admission, can_hurry};

/// A stored object in its provider's current form, and what the provider said when asked to read it.
pub(crate) struct Reading {
    pub stored: LiveObject,
    /// The warnings from upgrading it.
    pub warnings: Vec<Problem>,
    pub answer: Answer<Remote>,
}

impl Reading {
    pub fn has_failed(&self) -> bool {
        self.answer.has_errors()
    }
}

impl ObjectHandle<'_> {
    /// Waits until there is room to work on this object.
    pub async fn admit(&self) -> Outcome<Admission<'_>> {
        self.walk.admit(&self.provider.addr.provider, &self.addr).await
    }

    /// Waits until there is room to read this object.
    pub async fn admit_read(&self) -> Outcome<Admission<'_>> {
        if !can_hurry(&self.provider.addr.provider, &self.schema) {
            return self.admit().await;
        }
        let (provider, type_name) = (&self.provider, &self.addr.resource.type_name);
        let (admissions, configuration) =
            (&self.walk.admissions, (provider.node, provider.key.clone()));
        let admission =
            admissions.admit_read(configuration, &provider.addr.provider, type_name).await;
        if self.walk.is_stopping() { Err(Failed) } else { Ok(admission) }
    }

    /// Returns `None` if the object's reads cannot be hurried, or it cannot simply be upgraded. [`Self::upgrade`]
    /// then says why.
    pub async fn read_quietly(&self, object: &Object) -> Option<Reading> {
        if !can_hurry(&self.provider.addr.provider, &self.schema) {
            return None;
        }
        let mut admission = self.admit_read().await.ok()?;
        let upgraded = self.ask_to_upgrade(object).await.ok().filter(|it| !it.has_errors())?;
        let stored = self.revive(object, upgraded.value?)?;
        let answer = self.ask_to_read(&stored, Some(&mut admission)).await;
        Some(Reading { stored, warnings: upgraded.problems, answer })
    }
}
