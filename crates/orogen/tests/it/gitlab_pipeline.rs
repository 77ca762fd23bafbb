//! The cases under `tests/gitlab`, which run the generated pipeline with the backend that `# stand-in:` names.

use crate::case::{Case, Step};
use crate::{Result, backends};

const FUNCTIONS: &str =
    concat!(include_str!("../backends/contract/lib.sh"), include_str!("../gitlab/pipeline/lib.sh"));

pub fn check(mut case: Case) -> Result {
    let stand_in = case.header("stand-in").ok_or("the case names no stand-in")?.to_owned();
    case.steps.insert(0, Step::Write { path: "lib.sh".into(), contents: FUNCTIONS.into() });
    backends::check(case, &stand_in)
}
