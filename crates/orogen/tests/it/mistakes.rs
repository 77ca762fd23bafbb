//! The whole messages that orogen gives for common mistakes, each held to a snapshot.

use std::{env, fs};

use crate::case::Case;
use crate::{Result, play};

/// Compares the errors of a case with `NAME.txt`. With `OROGEN_RECORD` set, that file is written first.
pub fn check(case: &Case) -> Result {
    let (path, printed) = (case.path.with_extension("txt"), play::errors_of(case)?);
    assert!(!printed.is_empty(), "{} has no step that must fail", case.name);
    if env::var_os("OROGEN_RECORD").is_some() {
        fs::write(&path, &printed)?;
    }
    let snapshot = fs::read_to_string(&path).unwrap_or_default();
    if printed == snapshot {
        return Ok(());
    }
    let command = format!("OROGEN_RECORD=1 cargo test -p orogen mistakes::{}", case.name);
    Err(format!(
        "{} has:\n{snapshot}\nbut orogen printed:\n{printed}\nIf that is better, run: {command}",
        path.display()
    )
    .into())
}
