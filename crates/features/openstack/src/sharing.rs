//! What flavors and volume types have in common: extra specs, and the projects that may use a private one.

use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::{Call, Failure, found};
use crate::json::{fields, string_values};

/// Makes the extra specs at `specs` follow a property. Keys that others have added stay.
pub fn set_specs(specs: Call<'_>, job: &Job<'_>, property: &str) -> Outcome<()> {
    let [old, new] =
        [&job.previous, &job.properties].map(|it| fields(&string_values(&it[property])));
    if old != new && !new.is_empty() {
        specs.post(json!({"extra_specs": new}))?;
    }
    let mut dropped = old.keys().filter(|key| !new.contains_key(*key));
    Ok(dropped.try_for_each(|key| found(specs.clone().at(key).delete()).map(drop))?)
}

/// Reports the drift of the extra specs that a property has.
pub fn observe_specs(job: &mut Job<'_>, property: &str, actual: &Value) {
    if !crate::json::satisfies(actual, &string_values(&job.properties[property])) {
        job.observed.insert(property.into(), fields(actual).into());
    }
}

/// Gives access to some projects and takes it from others. `noun` is the service's word for a project.
pub fn set_access(object: Call<'_>, [added, dropped]: [Vec<Value>; 2], noun: &str) -> Outcome<()> {
    let call = object.at("action");
    for (verb, projects, done_already) in [("add", added, 409), ("remove", dropped, 404)] {
        for project in projects {
            match call.post(json!({format!("{verb}{noun}Access"): {noun.to_lowercase(): project}}))
            {
                Err(Failure { status: Some(status), .. }) if status == done_already => {}
                answer => drop(answer?),
            }
        }
    }
    Ok(())
}
