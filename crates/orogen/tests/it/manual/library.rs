//! The program of the library's guide. Building it in the reader's folder would take minutes, so it
//! is compiled into the tests' own program, which stands in for `cargo run`.

use std::env;
use std::process::ExitCode;

use crate::Result;

const VARIABLE: &str = "OROGEN_TEST_LIBRARY_GUIDE";

mod example {
    include!("../../../../orogen-lib/examples/apply_safely.rs");

    pub fn run() -> ExitCode {
        main()
    }
}

/// Runs the guide's program, if the function from [`cargo`] started this process.
pub fn run_if_launched() -> Option<ExitCode> {
    env::var_os(VARIABLE).map(|_| example::run())
}

/// A function for bash.
pub fn cargo() -> Result<String> {
    let program = env::current_exe()?;
    let program = shlex::try_quote(program.to_str().ok_or("the program's path is not UTF-8")?)?;
    Ok(format!(
        r#"cargo() {{ [[ ${{*:1:3}} == 'run --quiet --' ]] && {VARIABLE}=1 {program} "${{@:4}}"; }}"#
    ))
}
