//! `terraform_data` copies `input` to `output` but not its marks. State and JSON keep it so; people
//! must not see the copy.

use orogen_addr::{ProviderAddr, Resource};
use orogen_state::plan::ResourceChange;
use orogen_value::{MarkedPath, Value};

/// The object before and after.
pub(super) fn hide_echoes(change: &ResourceChange) -> (Value, Value) {
    let ResourceChange { provider, addr, before, after, .. } = change;
    let echo = Echo::of(&provider.provider, &addr.resource, &[before, after]);
    let before = echo.hide(before);
    let after = echo.hide_after(&before, after);
    (before, after)
}

/// Where `output` holds a secret, given each form that the object has or will have.
pub(super) struct Echo(Vec<MarkedPath>);

impl Echo {
    pub fn of(provider: &ProviderAddr, resource: &Resource, forms: &[&Value]) -> Self {
        let is_copier = provider.is_built_in() && resource.type_name == "terraform_data";
        let inputs = forms.iter().filter(|_| is_copier).filter_map(|form| form.get("input"));
        Self(inputs.filter(|input| input.contains_marks()).flat_map(Value::marked_paths).collect())
    }

    pub fn hide(&self, object: &Value) -> Value {
        match object.get("output") {
            Some(output) if !self.0.is_empty() => {
                object.with_entry("output", output.with_marked_paths(&self.0))
            }
            _ => object.clone(),
        }
    }

    /// An unknown `output` gives nothing away. It is marked only to match a hidden one before it, so
    /// that the plan does not announce a change of sensitivity.
    fn hide_after(&self, before: &Value, after: &Value) -> Value {
        let was_hidden =
            before.get("output").is_some_and(|output| output.is_marked() && !output.is_null());
        if was_hidden || after.get("output").is_some_and(Value::is_known) {
            self.hide(after)
        } else {
            after.clone()
        }
    }
}
