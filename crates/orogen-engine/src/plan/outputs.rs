//! Plans the root module's outputs.

use orogen_config::Output;
use orogen_state::OutputState;
use orogen_state::plan::{Action, OutputChange};
use orogen_value::Value;

use super::{Planner, Purpose};
use crate::dag::{Failed, NodeId, Outcome};

/// What state holds for an output with this value: nothing, if it is null.
pub(crate) fn stored_output(
    output: &Output,
    value: &Value,
    earlier: Option<&OutputState>,
) -> Option<OutputState> {
    (!value.is_null()).then(|| OutputState {
        value: value.without_marks_deep().unknown_as_null(),
        sensitive: output.sensitive,
        deprecated: output.deprecated.clone(),
        extra: earlier.map(|earlier| earlier.extra.clone()).unwrap_or_default(),
    })
}

pub(super) fn deletion(stored: &OutputState) -> OutputChange {
    OutputChange {
        action: Action::Delete,
        before: stored.value.clone(),
        after: Value::NULL,
        sensitive: stored.sensitive,
    }
}

impl Planner<'_> {
    pub(super) fn root_output(&self, node: NodeId, output: &Output) -> Outcome {
        let (root, (_, slot)) = (self.walk.root(), self.walk.program.place(node));
        self.walk.output(&root, slot, output)?;
        let after = root.value(slot).ok_or(Failed)?.without_marks_deep();
        let stored = self.request.state.outputs.get(&output.name);
        let before = stored.map_or(Value::NULL, |stored| stored.value.clone());
        let action = match stored {
            _ if before.is_null() && after.is_null() => Action::NoOp,
            None => Action::Create,
            Some(stored)
                if stored.sensitive == output.sensitive
                    && after.known_equal(&before) == Some(true) =>
            {
                Action::NoOp
            }
            Some(_) => Action::Update,
        };
        if after.is_wholly_known() || self.purpose == Purpose::Import {
            let outputs = &mut self.refreshed.borrow_mut().outputs;
            match stored_output(output, &after, stored) {
                Some(state) => outputs.insert(output.name.clone(), state),
                None => outputs.remove(&output.name),
            };
        }
        // A null that stays one loses its type in the references' plans.
        let after = if before.is_null() && after.is_null() { Value::NULL } else { after };
        let sensitive = output.sensitive || stored.is_some_and(|stored| stored.sensitive);
        self.outputs
            .borrow_mut()
            .insert(output.name.clone(), OutputChange { action, before, after, sensitive });
        Ok(())
    }

    pub(super) fn remove_stale_outputs(&self) {
        let Self { request, .. } = self;
        let declared = &request.engine.setup.config.module.outputs;
        if self.purpose == Purpose::Import {
            self.refreshed.borrow_mut().outputs.retain(|name, _| declared.contains_key(name));
        }
        let stale = request
            .state
            .outputs
            .iter()
            .filter(|(name, _)| !declared.contains_key(*name) && !request.options.is_partial());
        self.outputs
            .borrow_mut()
            .extend(stale.map(|(name, stored)| (name.clone(), deletion(stored))));
    }
}
