//! `OS::Neutron::SecurityGroup` and `OS::Neutron::SecurityGroupRule`

use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use orogen_heat::{Data, Job, Outcome};
use serde_json::{Value, json};

use super::{DESCRIPTION, NAME, REST};
use crate::api::{Api, Failure};
use crate::collection::{RULES, SECURITY_GROUPS};
use crate::driver::{each, one_of};
use crate::json::{items, present, text};
use crate::rest::Rest;

const DIRECTION: Property =
    Property::text("direction").one_of(&["ingress", "egress"]).default("\"ingress\"");
const ETHERTYPE: Property =
    Property::text("ethertype").one_of(&["IPv4", "IPv6"]).default("\"IPv4\"");
const FIRST_PORT: Property = Property::integer("port_range_min", 0, 65535);
const LAST_PORT: Property = Property::integer("port_range_max", 0, 65535);
const PREFIX: Property = Property::text("remote_ip_prefix").format("ip_or_cidr");

const INLINE_RULE: Shape = Shape::Record(&[
    DIRECTION,
    ETHERTYPE,
    FIRST_PORT,
    LAST_PORT,
    PREFIX,
    Property::text("protocol"),
    Property::text("remote_group_id").names("neutron.security_group"),
    Property::text("remote_mode")
        .one_of(&["remote_ip_prefix", "remote_group_id"])
        .default("\"remote_ip_prefix\""),
]);

pub static GROUP: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::SecurityGroup",
        check: |properties| match properties.get("name").as_str() {
            Some("default") => {
                Err(Fault::new("name", "cannot be \"default\", which each project has already"))
            }
            _ => each(properties, "rules", check_ports),
        },
        properties: &[
            NAME,
            DESCRIPTION,
            Property::list("rules", &INLINE_RULE).default("[]").updatable(),
            Property::flag("stateful").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: SECURITY_GROUPS,
    apart: &["rules"],
    finish: |api, job, _, group| match job.has_changed("rules") {
        true => set_rules(api, job, group),
        false => Ok(()),
    },
    observe: |_, job, group| {
        let actual: Vec<_> = items(&group["security_group_rules"]).iter().map(essence).collect();
        let rules = items(&job.properties["rules"]).iter();
        let left = rules.filter(|rule| actual.contains(&essence(&rule_request(rule, &job.id))));
        job.observed.insert("rules".into(), left.cloned().collect());
        Ok(())
    },
    ..REST
};

pub static RULE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::SecurityGroupRule",
        check: |properties| {
            check_ports(properties)?;
            one_of(properties, &["remote_group", "remote_ip_prefix"], false)
        },
        properties: &[
            Property::text("description"),
            DIRECTION,
            ETHERTYPE,
            FIRST_PORT,
            LAST_PORT,
            Property::text("protocol").default("\"tcp\""),
            Property::text("remote_group").names("neutron.security_group"),
            PREFIX,
            Property::text("security_group").names("neutron.security_group").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: RULES,
    marks: &["security_group_id", "direction", "ethertype"],
    // Neutron refuses a second rule that differs only in its description.
    is_in_the_way: Some(|old, new| {
        essence(old) == essence(new) && old["security_group_id"] == new["security_group_id"]
    }),
    ..REST
};

/// Checks a rule's port range. For ICMP the two numbers are a type and a code.
fn check_ports(rule: &Data) -> Result<(), Fault> {
    match (rule.get("protocol").as_str(), rule.get("port_range_min"), rule.get("port_range_max")) {
        (Some("tcp" | "udp"), Data::Int(first), Data::Int(last)) if first > last => {
            Err(Fault::new("port_range_min", "must not be above port_range_max"))
        }
        _ => Ok(()),
    }
}

fn rule_request(rule: &Value, group: &str) -> Value {
    let mut body = rule.clone();
    match body["remote_mode"].take() == "remote_group_id" {
        true => {
            body["remote_ip_prefix"] = Value::Null;
            body["remote_group_id"] = rule["remote_group_id"].as_str().unwrap_or(group).into();
        }
        false => body["remote_group_id"] = Value::Null,
    }
    body["protocol"] = rule["protocol"].as_str().filter(|it| !it.is_empty()).into();
    body["security_group_id"] = group.into();
    present(body)
}

/// What makes two rules the same to Neutron.
fn essence(rule: &Value) -> Value {
    let prefix = text(&rule["remote_ip_prefix"]).to_lowercase();
    let host_length = if prefix.contains(':') { "/128" } else { "/32" };
    let prefix = if prefix.ends_with("/0") { "" } else { prefix.trim_end_matches(host_length) };
    let ports = json!([rule["port_range_min"], rule["port_range_max"]]);
    let ports = if ports == json!([1, 65535]) { json!([null, null]) } else { ports };
    let protocol = text(&rule["protocol"]).to_lowercase();
    let is_icmp6 = matches!(&*protocol, "icmp" | "icmpv6") && rule["ethertype"] == "IPv6";
    let protocol = if is_icmp6 { "ipv6-icmp" } else { &protocol };
    json!([rule["direction"], rule["ethertype"], protocol, ports, prefix, rule["remote_group_id"]])
}

/// Returns a group's rules. As in Heat, a group lets everything out unless it has an egress rule of
/// its own.
fn all_rules(properties: &Value, group: &str) -> Vec<Value> {
    let own = items(&properties["rules"]);
    let open =
        ["IPv4", "IPv6"].map(|ethertype| json!({"direction": "egress", "ethertype": ethertype}));
    let open = open.iter().filter(|_| own.iter().all(|rule| rule["direction"] != "egress"));
    own.iter().chain(open).map(|rule| rule_request(rule, group)).collect()
}

/// Adds before it removes, and leaves alone the rules that stay and those that others have added.
fn set_rules(api: &Api, job: &Job<'_>, group: &Value) -> Outcome<()> {
    let actual = items(&group["security_group_rules"]);
    let has = |rules: &[Value], rule: &Value| rules.iter().any(|it| essence(it) == essence(rule));
    let (mut earlier, wanted) =
        (all_rules(&job.previous, &job.id), all_rules(&job.properties, &job.id));
    earlier.extend(all_rules(&Value::Null, &job.id));
    for rule in wanted.iter().filter(|rule| !has(actual, rule)) {
        match RULES.add(api, rule.clone()) {
            Err(Failure { status: Some(409), message, .. })
                if message.contains("already exists") => {}
            answer => drop(answer?),
        }
    }
    let mut stale = actual.iter().filter(|rule| has(&earlier, rule) && !has(&wanted, rule));
    stale.try_for_each(|rule| RULES.remove(api, job, text(&rule["id"])))
}
