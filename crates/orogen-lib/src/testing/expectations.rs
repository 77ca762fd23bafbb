//! A run's `expect_failures`.

use orogen_config::ExpectedFailure;
use orogen_engine::is_failed_condition;
use orogen_syntax::{Diagnostic, Diagnostics, Severity};

use crate::codes;

/// Removes the failed conditions that are expected. Every other one is an error, a `check` block's too, and so
/// is an expected failure that did not happen.
pub fn settle(expected: &[ExpectedFailure], diagnostics: Diagnostics) -> Diagnostics {
    let unmet: Vec<_> =
        expected.iter().filter(|it| !diagnostics.iter().any(|found| meets(it, found))).collect();
    let mut left: Diagnostics =
        diagnostics.into_iter().filter(|found| !is_expected(expected, found)).collect();
    for failure in left.iter_mut().filter(|found| is_failed_condition(found)) {
        failure.severity = Severity::Error;
    }
    left.extend(unmet.into_iter().map(|it| {
        let detail = format!("A condition of {} was expected to fail, and none did.", it.address);
        Diagnostic::error(codes::MISSING_EXPECTED_FAILURE, detail).at(it.span)
    }));
    left
}

pub fn is_expected(expected: &[ExpectedFailure], diagnostic: &Diagnostic) -> bool {
    expected.iter().any(|it| meets(it, diagnostic))
}

/// A resource stands for any of its instances.
fn meets(expected: &ExpectedFailure, diagnostic: &Diagnostic) -> bool {
    let rest =
        diagnostic.address.as_deref().and_then(|address| address.strip_prefix(&expected.address));
    is_failed_condition(diagnostic)
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}
