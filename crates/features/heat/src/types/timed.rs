//! The types that only take time: `OS::Heat::Delay` and `OS::Heat::TestResource`.

use std::time::Duration;

use super::random::below;
use crate::data::{Data, Outcome};
use crate::resource_type::{Action, Fault, Implementation, Job, Property, ResourceType, Shape};

const fn seconds(name: &'static str) -> Property {
    Property::new(name, Shape::Number).updatable()
}

pub(super) static DELAY: ResourceType = ResourceType {
    name: "OS::Heat::Delay",
    implementation: Implementation::Delay,
    waits: true,
    properties: &[
        Property::texts("actions")
            .one_of(&["CREATE", "DELETE", "SUSPEND", "RESUME"])
            .default("[\"CREATE\"]")
            .updatable(),
        seconds("jitter_multiplier").default("1"),
        seconds("max_jitter").default("0"),
        seconds("min_wait").default("0"),
    ],
    check: |properties| {
        let is_negative = |name: &&str| properties.get(name).as_float().is_some_and(|it| it < 0.0);
        let negative =
            ["jitter_multiplier", "max_jitter", "min_wait"].into_iter().find(is_negative);
        negative.map_or(Ok(()), |name| Err(Fault::new(name, "must be at least 0")))
    },
    ..ResourceType::DEFAULT
};

const WAITS: Shape = Shape::Record(&[seconds("create"), seconds("delete"), seconds("update")]);
const LOADS_HEAT: &str = "It serves to put load on the Heat service. Remove it";

pub(super) static TEST_RESOURCE: ResourceType = ResourceType {
    name: "OS::Heat::TestResource",
    implementation: Implementation::TestResource,
    waits: true,
    attributes: &["output"],
    replaces: |property, new| {
        property == "value" && *new.get("update_replace") != Data::Bool(false)
    },
    properties: &[
        Property::new("action_wait_secs", WAITS).updatable(),
        Property::refused("attr_wait_secs", LOADS_HEAT),
        Property::refused("client_name", LOADS_HEAT),
        Property::refused("constraint_prop_secs", LOADS_HEAT),
        Property::refused("entity_name", LOADS_HEAT),
        Property::flag("fail").default("false").updatable(),
        Property::flag("update_replace").default("false").updatable(),
        Property::text("update_replace_value"),
        Property::text("value").default("\"test_string\"").affects(&["output"]),
        seconds("wait_secs").default("0"),
    ],
    ..ResourceType::DEFAULT
};

/// A negative time never ends.
fn sleep(job: &Job<'_>, seconds: f64) -> Outcome<()> {
    if seconds == 0.0 {
        return Ok(());
    }
    job.pause(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub(super) fn delay(action: Action, job: &Job<'_>) -> Outcome<()> {
    let name = format!("{action:?}").to_uppercase();
    if !job.properties["actions"].as_array().is_some_and(|all| all.contains(&name.into())) {
        return Ok(());
    }
    let number = |name: &str| job.properties[name].as_f64().unwrap_or_default();
    let share = below(1000) as f64 / 1000.0;
    sleep(job, number("min_wait") + number("max_jitter") * number("jitter_multiplier") * share)
}

pub(super) fn test(action: Action, job: &mut Job<'_>) -> Outcome<()> {
    let (name, may_fail) = match action {
        Action::Create => ("create", true),
        Action::Update => ("update", true),
        Action::Delete => ("delete", false),
        _ => return Ok(()),
    };
    if action == Action::Create {
        job.id.clone_from(&job.default_name);
    }
    let properties = &job.properties;
    if action != Action::Update || job.has_changed("value") {
        let wait =
            properties["action_wait_secs"][name].as_f64().or(properties["wait_secs"].as_f64());
        sleep(job, wait.unwrap_or_default())?;
    }
    if may_fail && properties["fail"] == true {
        return Err("Its property fail is true".into());
    }
    job.attributes.insert("output".into(), properties["value"].clone());
    Ok(())
}
