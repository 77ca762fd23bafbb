//! Waits and software deployments. Servers talk to them through Swift's temporary URLs, so no service of Heat's is
//! needed, and a signal that comes while orogen is not running is kept.

pub mod channel;
mod deployment;
mod mailbox;
mod order;
mod wait;

use orogen_heat::Job;

use crate::driver::CloudType;

pub static TYPES: &[&dyn CloudType] = &[
    &deployment::DEPLOYMENT,
    &deployment::STRUCTURED_DEPLOYMENT,
    &wait::AWS_CONDITION,
    &wait::AWS_HANDLE,
    &wait::CONDITION,
    &wait::HANDLE,
    &wait::SWIFT_HANDLE,
    &wait::SWIFT_SIGNAL,
    &wait::UPDATE_HANDLE,
];

/// Takes over a handle, a wait or a deployment that Heat has finished. It changes no other type.
pub fn adopt(job: &mut Job<'_>) {
    if !TYPES.iter().any(|it| it.kind() == job.kind) {
        return;
    }
    if job.id.is_empty() {
        job.id.clone_from(&job.default_name);
    }
    let note = if job.kind.has_outputs { deployment::DONE } else { wait::OF_HEAT };
    job.notes.insert(note.into(), true.into());
}
