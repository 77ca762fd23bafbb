//! `OS::Aodh::` alarms. Each has the same fields for what it does, and a rule of its own for when.

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use reqwest::Url;
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::{Collection, of};
use crate::driver::{CloudType, observe};
use crate::identity::Service::Alarming;
use crate::json::{fields, items, string_values, take, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[
    &BY_METRICS,
    &BY_RESOURCES,
    &COMPOSITE,
    &EVENT,
    &MEMBER_HEALTH,
    &PROMETHEUS,
    &RESOURCE,
    &THRESHOLD_ALARM,
];

pub const ALARMS: Collection = of(Alarming, "alarms", "alarm").known_by("alarm_id");

/// The states of an alarm, as the properties for their actions and queues spell them.
const STATES: [&str; 3] = ["alarm", "ok", "insufficient_data"];
const COMPARISONS: &[&str] = &["le", "ge", "eq", "lt", "gt", "ne"];

const TIME_CONSTRAINT: Shape = Shape::Record(&[
    Property::text("name").required(),
    Property::text("description"),
    Property::integer("duration", 0, i64::MAX).required(),
    Property::text("start").required(),
    Property::text("timezone"),
]);
const CONDITION: Shape = Shape::Record(&[
    Property::text("field"),
    Property::text("op").one_of(COMPARISONS),
    Property::text("type")
        .one_of(&["integer", "float", "string", "boolean", "datetime"])
        .default("\"string\""),
    Property::text("value"),
]);
const COMBINATION: Shape = Shape::Record(&[
    Property::text("operator").one_of(&["or", "and"]).required(),
    Property::list("rules", &Shape::Map).required(),
]);

const AGGREGATION: Property = Property::text("aggregation_method").updatable();
const COMPARISON: Property = Property::text("comparison_operator").one_of(COMPARISONS).updatable();
const CONDITIONS: Property = Property::list("query", &CONDITION).updatable();
const GRANULARITY: Property = Property::new("granularity", Shape::Integer).updatable();
const PERIODS: Property = Property::new("evaluation_periods", Shape::Integer).updatable();
const THRESHOLD: Property = Property::new("threshold", Shape::Number).required().updatable();

const fn part(name: &'static str) -> Property {
    Property::text(name).required().updatable()
}

/// Declares an alarm from Heat's name, Aodh's name, a function that shapes its rule, and the rule's properties.
macro_rules! alarm {
    ($name:literal, $kind:literal, $shape_rule:expr, [$($property:expr),* $(,)?]) => {
        Rest {
            kind: ResourceType {
                name: $name,
                properties: &[
                    Property::texts("alarm_actions").updatable(),
                    Property::texts("alarm_queues").updatable(),
                    Property::text("description").updatable(),
                    Property::flag("enabled").default("true").updatable(),
                    Property::texts("insufficient_data_actions").updatable(),
                    Property::texts("insufficient_data_queues").updatable(),
                    Property::texts("ok_actions").updatable(),
                    Property::texts("ok_queues").updatable(),
                    Property::flag("repeat_actions").default("true").updatable(),
                    Property::text("severity").one_of(&["low", "moderate", "critical"]).default("\"low\"").updatable(),
                    Property::list("time_constraints", &TIME_CONSTRAINT).default("[]"),
                    $($property),*
                ],
                ..ResourceType::DEFAULT
            },
            collection: ALARMS,
            shape: |body, job| shape(body, job, $kind, $shape_rule),
            // Aodh writes a trust into the addresses that ask for one.
            unwatched: &["alarm_actions", "insufficient_data_actions", "ok_actions"],
            prepare: renew_description,
            observe: observe_rule,
            ..Rest::DEFAULT
        }
    };
}

static RESOURCE: Rest = alarm!(
    "OS::Aodh::GnocchiResourcesAlarm",
    "gnocchi_resources_threshold",
    |_| {},
    [
        AGGREGATION,
        COMPARISON,
        PERIODS,
        GRANULARITY,
        part("metric"),
        part("resource_id"),
        part("resource_type"),
        THRESHOLD
    ]
);

static BY_METRICS: Rest = alarm!(
    "OS::Aodh::GnocchiAggregationByMetricsAlarm",
    "gnocchi_aggregation_by_metrics_threshold",
    |_| {},
    [
        AGGREGATION,
        COMPARISON,
        PERIODS,
        GRANULARITY,
        Property::texts("metrics").required().updatable(),
        THRESHOLD
    ]
);

static BY_RESOURCES: Rest = alarm!(
    "OS::Aodh::GnocchiAggregationByResourcesAlarm",
    "gnocchi_aggregation_by_resources_threshold",
    |_| {},
    [
        AGGREGATION,
        COMPARISON,
        PERIODS,
        GRANULARITY,
        part("metric"),
        part("query"),
        part("resource_type"),
        THRESHOLD
    ]
);

static PROMETHEUS: Rest = alarm!(
    "OS::Aodh::PrometheusAlarm",
    "prometheus",
    |_| {},
    [COMPARISON, part("query"), THRESHOLD]
);

static EVENT: Rest = alarm!(
    "OS::Aodh::EventAlarm",
    "event",
    |_| {},
    [Property::text("event_type").default("\"*\"").updatable(), CONDITIONS]
);

static COMPOSITE: Rest = alarm!(
    "OS::Aodh::CompositeAlarm",
    "composite",
    |rule| {
        let given = &rule["composite_rule"];
        *rule = json!({text(&given["operator"]): given["rules"]});
    },
    [Property::new("composite_rule", COMBINATION).required().updatable()]
);

static MEMBER_HEALTH: Rest = alarm!(
    "OS::Aodh::LBMemberHealthAlarm",
    "loadbalancer_member_health",
    |rule| {
        rule["pool_id"] = take(rule, "pool");
        rule["stack_id"] = take(rule, "stack");
    },
    [
        part("autoscaling_group_id"),
        part("pool").names("octavia.pool"),
        Property::text("stack").required()
    ]
);

static THRESHOLD_ALARM: Rest = alarm!(
    "OS::Aodh::Alarm",
    "threshold",
    match_metadata,
    [
        COMPARISON,
        PERIODS,
        Property::map("matching_metadata").updatable(),
        Property::text("meter_name").required(),
        Property::new("period", Shape::Integer).updatable(),
        CONDITIONS,
        Property::text("statistic").one_of(&["count", "avg", "sum", "min", "max"]).updatable(),
        THRESHOLD,
    ]
);

/// Moves the properties that all alarms have out of the body, and makes the rest its rule.
fn shape(body: &mut Value, job: &Job<'_>, kind: &str, shape_rule: fn(&mut Value)) {
    let mut alarm = json!({"name": job.default_name, "type": kind});
    for name in ["description", "enabled", "repeat_actions", "severity", "time_constraints"] {
        alarm[name] = take(body, name);
    }
    for state in STATES {
        let [actions, queues] =
            ["actions", "queues"].map(|it| take(body, &format!("{state}_{it}")));
        let queues = items(&queues).iter().filter_map(|name| {
            Url::parse_with_params("trust+zaqar://", [("queue_name", text(name))]).ok()
        });
        let actions =
            items(&actions).iter().map(text).filter(|it| !it.is_empty()).map(str::to_owned);
        alarm[format!("{state}_actions")] = actions.chain(queues.map(String::from)).collect();
    }
    shape_rule(body);
    alarm[format!("{kind}_rule")] = body.take();
    *body = crate::json::present(alarm);
}

/// Turns `matching_metadata` into conditions. Ceilometer keeps a server's metadata under another prefix
/// than that of other objects.
fn match_metadata(rule: &mut Value) {
    let meter = text(&rule["meter_name"]);
    let families = ["disk.", "memory", "network.incoming.", "network.outgoing."];
    let is_of_server = matches!(meter, "instance" | "cpu" | "cpu_util" | "vcpus")
        || families.iter().any(|it| meter.starts_with(it));
    let prefix = if is_of_server { "user_metadata" } else { "metering" };
    let wanted = fields(&string_values(&take(rule, "matching_metadata")));
    let conditions = wanted.iter().map(|(key, value)| {
        let key = key.strip_prefix("metadata.").unwrap_or(key);
        let key =
            key.strip_prefix("metering.").or(key.strip_prefix("user_metadata.")).unwrap_or(key);
        json!({"field": format!("metadata.{prefix}.{key}"), "op": "eq", "value": value})
    });
    rule["query"] = items(&rule["query"]).iter().cloned().chain(conditions).collect();
}

/// Aodh describes an alarm by its rule if it is given no description. Clearing that has it written anew.
fn renew_description(_: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if !job.id.is_empty() && job.properties["description"].is_null() {
        job.previous["description"] = "".into();
    }
    Ok(())
}

fn observe_rule(_: &Api, job: &mut Job<'_>, alarm: &Value) -> Outcome<()> {
    let rule = &alarm[format!("{}_rule", text(&alarm["type"]))];
    // Aodh adds the project to a query.
    for (name, actual) in fields(rule).iter().filter(|(name, _)| *name != "query") {
        observe(job, name, actual);
    }
    Ok(())
}
