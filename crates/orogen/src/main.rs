//! The command line: flags, the environment, the terminal, signals, and a file for each command.
//!
//! This crate turns flags into calls of `orogen-lib`, and their results into text. It holds no rule of the
//! language, of planning or of storage.

mod codes;
mod commands;
mod completion;
mod context;
mod errors;
mod exit;
mod flags;
mod help;
mod invocation;
mod logging;
mod prompt;
mod signals;
mod sink;
mod terminal;
mod views;

/// Parsing and evaluation recurse, up to limits that fit in half of this.
const STACK_BYTES: usize = 2 * orogen_lang::STACK_SIZE;

/// Terraform's and OpenTofu's exit status for a crash, which scripts can tell from the 2 of `-detailed-exitcode`.
const CRASH_STATUS: i32 = 11;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    if cfg!(target_feature = "crt-static") {
        orogen_platform::resolver::use_files_and_dns();
    }
    let worker = std::thread::Builder::new()
        .name("orogen".into())
        .stack_size(STACK_BYTES)
        .spawn(|| std::process::exit(invocation::run().0.into()));
    match worker.map(|worker| worker.join()) {
        Ok(_) => eprintln!("orogen crashed. This is a bug: please report it with the lines above."),
        Err(error) => eprintln!("orogen cannot start its main thread: {error}"),
    }
    std::process::exit(CRASH_STATUS);
}
