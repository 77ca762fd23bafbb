//! What orogen asks of the operating system beyond the portable part of the standard library.
//!
//! A port to another system starts here. This crate knows nothing of state, providers or commands.

#[cfg(not(unix))]
compile_error!("orogen runs only on Unix");

mod environment;
pub mod file;
pub mod lock;
pub mod memory;
pub mod private;
pub mod process;
pub mod resolver;
pub mod threads;
pub mod user;

pub use environment::Environment;
pub use std::os::unix::net::UnixStream as LocalSocket;
