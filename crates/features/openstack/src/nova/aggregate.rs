//! `OS::Nova::HostAggregate`

use orogen_heat::resource_type::{Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::{Collection, of};
use crate::driver::list_changes;
use crate::identity::Service::Compute;
use crate::json::{fields, items, string_values, take};
use crate::rest::Rest;
use crate::sharing::observe_specs;

const AGGREGATES: Collection = of(Compute, "os-aggregates", "aggregate");

pub static AGGREGATE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Nova::HostAggregate",
        properties: &[
            Property::text("name").required().updatable(),
            Property::text("availability_zone").updatable(),
            Property::texts("hosts").updatable(),
            Property::map("metadata").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: AGGREGATES,
    apart: &["hosts", "metadata"],
    shape: |body, _| {
        if body["availability_zone"] == "" {
            take(body, "availability_zone");
        }
    },
    unwatched: &["metadata"],
    finish: |api, job, _, aggregate| {
        if job.has_changed("metadata") {
            let dropped =
                fields(&job.previous["metadata"]).into_iter().map(|(key, _)| (key, Value::Null));
            let metadata: Value =
                dropped.chain(fields(&string_values(&job.properties["metadata"]))).collect();
            act(api, job, json!({"set_metadata": {"metadata": metadata}}))?;
        }
        let is_in = |host: &&Value| items(&aggregate["hosts"]).contains(host);
        let [added, dropped] = list_changes(job, "hosts");
        move_hosts(api, job, "add_host", added.iter().filter(|it| !is_in(it)))?;
        move_hosts(api, job, "remove_host", dropped.iter().filter(is_in))
    },
    observe: |_, job, aggregate| {
        observe_specs(job, "metadata", &aggregate["metadata"]);
        Ok(())
    },
    // Nova deletes only an empty aggregate.
    before_delete: |api, job| {
        let aggregate = AGGREGATES.get(api, &job.id)?.unwrap_or_default();
        move_hosts(api, job, "remove_host", items(&aggregate["hosts"]).iter())
    },
    ..Rest::DEFAULT
};

fn act(api: &Api, job: &Job<'_>, action: Value) -> Outcome<()> {
    Ok(AGGREGATES.at(api, &job.id).at("action").post(action).map(drop)?)
}

fn move_hosts<'a>(
    api: &Api,
    job: &Job<'_>,
    action: &str,
    mut hosts: impl Iterator<Item = &'a Value>,
) -> Outcome<()> {
    hosts.try_for_each(|host| act(api, job, json!({action: {"host": host}})))
}
