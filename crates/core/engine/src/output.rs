//! The form in which state keeps an output of the root module.

use orogen_config::Output;
use orogen_state::OutputState;
use orogen_value::{Marks, Value};

/// Returns what state holds for an output with this value, or `None` if the value is null.
pub(crate) fn stored_output(
    output: &Output,
    value: &Value,
    earlier: Option<&OutputState>,
) -> Option<OutputState> {
    (!value.is_null()).then(|| OutputState {
        value: as_stored(output, value).unknown_as_null(),
        sensitive: output.sensitive,
        deprecated: output.deprecated.clone(),
        extra: earlier.map(|earlier| earlier.extra.clone()).unwrap_or_default(),
    })
}

/// Removes the marks that state does not keep. Only an output that is not sensitive as a whole
/// needs to say which of its parts are concealed.
pub(crate) fn as_stored(output: &Output, value: &Value) -> Value {
    let kept = if output.sensitive { Marks::NONE } else { Marks::CONCEALED };
    value.remove_marks_deep(Marks::ALL.without(kept))
}
