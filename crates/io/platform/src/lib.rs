//! What orogen asks of the operating system beyond the portable part of the standard library.
//!
//! Each module gives the same names on Linux, macOS and Windows, and keeps what differs in a file for each system.
//! This crate knows nothing of state, providers or commands.

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!("orogen runs on Linux, macOS and Windows");

mod environment;
pub mod file;
pub mod local_socket;
pub mod lock;
pub mod memory;
pub mod private;
pub mod process;
pub mod resolver;
pub mod terminal;
pub mod threads;
pub mod user;

#[cfg(target_os = "macos")]
mod sysctl;
#[cfg(windows)]
mod win32;

pub use environment::Environment;
