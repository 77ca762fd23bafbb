//! Turns concealed parts into sensitive ones, which are all that a diff knows how to hide.

use orogen_provider::built_in::conceal_copies;
use orogen_state::plan::{OutputChange, ResourceChange};
use orogen_value::{Marks, Path, Value};

/// The object before and after a change.
pub(super) fn objects(change: &ResourceChange) -> (Value, Value) {
    // A replacement, and a plan of an earlier release, lack the marks of the copies.
    let [before, after] = [&change.before, &change.after].map(|value| {
        conceal_copies(&change.provider.provider, &change.addr.resource.type_name, value.clone())
    });
    both_sides(&before, &after)
}

/// Returns an output's value before and after a change, with every secret marked.
pub fn output_values(change: &OutputChange) -> (Value, Value) {
    let marks = if change.sensitive { Marks::SENSITIVE } else { Marks::NONE };
    let (before, after) = both_sides(&change.before, &change.after);
    (before.with_marks(marks), after.with_marks(marks))
}

pub(super) fn value(value: &Value) -> Value {
    both_sides(value, value).0
}

/// What is concealed on either side is hidden on both. The old value may come from a tool that
/// records no concealment, and the diff must not announce a change of sensitivity.
fn both_sides(before: &Value, after: &Value) -> (Value, Value) {
    if !(before.deep_marks() | after.deep_marks()).is_concealed() {
        return (before.clone(), after.clone());
    }
    let mut paths = [before, after].map(|value| value.paths_marked(Marks::CONCEALED)).concat();
    // A part that is null or unknown on both sides gives nothing away.
    let holds_data = |value: &Value, path: &Path| {
        path.apply(value).is_some_and(|part| part.is_known() && !part.is_null())
    };
    paths.retain(|path| holds_data(before, path) || holds_data(after, path));
    let hide = |value: &Value| {
        value.remove_marks_deep(Marks::CONCEALED).with_marks_at(&paths, Marks::SENSITIVE)
    };
    (hide(before), hide(after))
}
