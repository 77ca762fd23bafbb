//! The provisioners: `local-exec`, and `remote-exec` and `file` over SSH.
//!
//! This crate runs commands and copies files. It does not know when a provisioner is due, or which
//! values are secret. Each run has a thread of its own, so its future works on any executor.

mod arguments;
mod file;
mod job;
mod local_exec;
mod remote_exec;
mod ssh;
mod transcript;

use std::sync::Arc;

use orogen_provider::Provisioners;

/// Every provisioner, by the name that a configuration uses. They share the host keys that they learn.
pub fn provisioners() -> Provisioners {
    let hosts = Arc::default();
    [
        ("file".into(), job::provisioner::<file::File>(&hosts)),
        ("local-exec".into(), job::provisioner::<local_exec::LocalExec>(&hosts)),
        ("remote-exec".into(), job::provisioner::<remote_exec::RemoteExec>(&hosts)),
    ]
    .into()
}
