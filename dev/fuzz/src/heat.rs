//! A Heat template is lowered, as for `template-validate` and as for a run.

use std::sync::Arc;

use orogen_heat::resource_type::ResourceType;
use orogen_heat::{
    Action, Changes, Cloud, Data, Definition, Facts, Job, Outcome, Purpose, Record, Request, lower,
};
use orogen_openstack::OpenStack;
use orogen_syntax::Sources;

use crate::language::{Folder, describe};

/// OpenStack's types, with no cloud behind them.
struct OnlyTypes;

impl Cloud for OnlyTypes {
    fn kinds(&self) -> Vec<&'static ResourceType> {
        OpenStack::new(Default::default(), Vec::new()).kinds()
    }

    fn connect(&self) -> Outcome<()> {
        Ok(())
    }

    fn in_region(&self, _: &str) -> Arc<dyn Cloud> {
        Arc::new(Self)
    }

    fn offers(&self, _: &ResourceType) -> Outcome<()> {
        Ok(())
    }

    fn may_go_first(&self, _: &ResourceType) -> bool {
        false
    }

    fn alarm_state(&self, _: &str) -> Outcome<String> {
        Err("There is no cloud".into())
    }

    fn adopt(&self, _: &mut Job<'_>) -> Outcome<()> {
        Err("There is no cloud".into())
    }

    fn project_id(&self) -> Outcome<Option<String>> {
        Ok(None)
    }

    fn availability_zones(&self) -> Outcome<Vec<String>> {
        Ok(vec!["nova".into()])
    }

    fn can_find(&self, _: &str) -> bool {
        true
    }

    fn find(&self, _: &str, name: &str) -> Outcome<String> {
        Ok(name.into())
    }

    fn perform(&self, _: Action, _: &mut Job<'_>) -> Outcome<()> {
        Err("There is no cloud".into())
    }
}

/// NUL bytes divide the input into `main.yaml`, `nested.yaml` and an environment.
pub fn hot(input: &[u8]) -> bool {
    let names = ["main.yaml", "nested.yaml", "environment.yaml"];
    let files: Vec<_> = names.into_iter().zip(input.split(|byte| *byte == 0)).collect();
    let changes = Changes {
        template: Some(names[0].into()),
        environments: files.iter().skip(2).map(|(name, _)| (*name).into()).collect(),
        ..Changes::default()
    };
    let is_lowered = |purpose, facts: Option<&Facts>| {
        let sources = &Sources::new();
        let lowered = lower(Request {
            stack: &Record::new("stack"),
            earlier: &Definition::default(),
            changes: &changes,
            purpose,
            facts,
            cloud: &OnlyTypes,
            sources,
            disk: &Folder(&files),
        });
        lowered.inspect_err(|errors| describe(sources, errors)).is_ok()
    };
    is_lowered(Purpose::Validate, None) & is_lowered(Purpose::Run, Some(&Facts::default()))
}

/// The input is an expression.
pub fn yaql(input: &[u8]) -> bool {
    let expression = Data::from(String::from_utf8_lossy(input).as_ref()).to_json();
    let data = "[{name: elm, cpu: 4, tags: [a, b]}, {name: åsh, cpu: -2.5, tags: []}, {name: '', cpu: 0, tags: [~]}]";
    let template = format!(
        "heat_template_version: 2018-08-31\nresources:\n  it:\n    type: OS::Heat::Value\n    \
         properties: {{value: {{yaql: {{expression: {expression}, data: {data}}}}}}}"
    );
    hot(template.as_bytes())
}
