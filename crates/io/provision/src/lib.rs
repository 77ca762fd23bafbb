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

use orogen_platform::Environment;
use orogen_provider::Provisioners;

/// Every provisioner, by the name that a configuration uses. They share the host keys that they learn.
pub fn provisioners(environment: &Environment) -> Provisioners {
    let machine = Arc::new(job::LocalMachine {
        environment: environment.clone(),
        known_hosts: Default::default(),
    });
    [
        ("file".into(), job::provisioner::<file::File>(&machine)),
        ("local-exec".into(), job::provisioner::<local_exec::LocalExec>(&machine)),
        ("remote-exec".into(), job::provisioner::<remote_exec::RemoteExec>(&machine)),
    ]
    .into()
}
