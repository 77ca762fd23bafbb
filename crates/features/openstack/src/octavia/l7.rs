//! Policies that send a listener's requests elsewhere, and the rules that choose those requests.

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType};

use super::*;
use crate::driver::{forbids, needs};

pub static POLICY: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::L7Policy",
        former_name: Some("OS::Neutron::LBaaS::L7Policy"),
        attributes: &["rules"],
        check: check_policy,
        properties: &[
            NAME,
            Property::text("action")
                .one_of(&["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL"])
                .required()
                .updatable(),
            ADMIN_STATE,
            Property::text("description").updatable(),
            Property::text("listener").names("octavia.listener").required(),
            Property::integer("position", 1, i64::MAX).updatable(),
            Property::text("redirect_pool").names("octavia.pool").updatable(),
            Property::text("redirect_url").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: POLICIES,
    marks: &["name", "listener_id"],
    // Octavia numbers a listener's policies anew whenever one comes or goes.
    unwatched: &["position"],
    // A new action drops the target of the old one by itself.
    cleared: |field, _| (field == "description").then_some(Value::Null),
    ..REST
};

fn check_policy(properties: &Data) -> Result<(), Fault> {
    let Some(action) = properties.get("action").as_str() else {
        return Ok(());
    };
    for (target, its_action) in
        [("redirect_pool", "REDIRECT_TO_POOL"), ("redirect_url", "REDIRECT_TO_URL")]
    {
        let rule = if action == its_action { needs } else { forbids };
        rule(properties, target, &format!("for {action}"))?;
    }
    Ok(())
}

pub static RULE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::L7Rule",
        former_name: Some("OS::Neutron::LBaaS::L7Rule"),
        check: |it| match it.get("type").as_str() {
            Some("HEADER" | "COOKIE") => needs(it, "key", "for a header or a cookie"),
            _ => Ok(()),
        },
        properties: &[
            ADMIN_STATE,
            Property::text("compare_type")
                .one_of(&["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"])
                .required()
                .updatable(),
            Property::flag("invert").default("false").updatable(),
            Property::text("key").updatable(),
            Property::text("l7policy").names("octavia.l7policy").required(),
            Property::text("type")
                .one_of(&["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])
                .required()
                .updatable(),
            Property::text("value").required().updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(LoadBalancer, "lbaas/l7policies/{}/rules", "rule"),
    parent: Some("l7policy"),
    marks: &["type", "compare_type", "value"],
    ..REST
};
