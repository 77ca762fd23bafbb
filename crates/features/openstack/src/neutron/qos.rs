//! `OS::Neutron::QoSPolicy` and its rules.

use orogen_heat::resource_type::{Property, ResourceType, Shape};

use super::{DESCRIPTION, NAME, REST, SHARED, TENANT};
use crate::collection::{QOS_POLICIES, of};
use crate::identity::Service::Network;
use crate::rest::Rest;

pub static POLICY: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::QoSPolicy",
        attributes: &["rules"],
        properties: &[NAME, DESCRIPTION, SHARED.updatable(), TENANT],
        ..ResourceType::DEFAULT
    },
    collection: QOS_POLICIES,
    ..REST
};

const OF_POLICY: Property = Property::text("policy").names("neutron.qos_policy").required();
const DIRECTION: Property =
    Property::text("direction").one_of(&["egress", "ingress"]).default("\"egress\"").updatable();
const DSCP_MARKS: &[&str] = &[
    "0", "8", "10", "12", "14", "16", "18", "20", "22", "24", "26", "28", "30", "32", "34", "36",
    "38", "40", "46", "48", "56",
];

const fn rate(name: &'static str) -> Property {
    Property::integer(name, 0, i64::MAX).updatable()
}

const fn rule(
    name: &'static str,
    path: &'static str,
    one: &'static str,
    properties: &'static [Property],
) -> Rest {
    Rest {
        kind: ResourceType { name, properties, ..ResourceType::DEFAULT },
        collection: of(Network, path, one).undated(),
        parent: Some("policy"),
        // A policy has at most one rule of a kind for each direction.
        marks: &["direction"],
        ..REST
    }
}

pub static BANDWIDTH_LIMIT: Rest = rule(
    "OS::Neutron::QoSBandwidthLimitRule",
    "qos/policies/{}/bandwidth_limit_rules",
    "bandwidth_limit_rule",
    &[
        DIRECTION,
        rate("max_burst_kbps").default("0"),
        rate("max_kbps").required(),
        OF_POLICY,
        TENANT,
    ],
);

pub static DSCP_MARKING: Rest = rule(
    "OS::Neutron::QoSDscpMarkingRule",
    "qos/policies/{}/dscp_marking_rules",
    "dscp_marking_rule",
    &[
        Property::new("dscp_mark", Shape::Integer).one_of(DSCP_MARKS).required().updatable(),
        OF_POLICY,
        TENANT,
    ],
);

pub static MINIMUM_BANDWIDTH: Rest = rule(
    "OS::Neutron::QoSMinimumBandwidthRule",
    "qos/policies/{}/minimum_bandwidth_rules",
    "minimum_bandwidth_rule",
    &[DIRECTION, rate("min_kbps").required(), OF_POLICY, TENANT],
);

pub static MINIMUM_PACKET_RATE: Rest = rule(
    "OS::Neutron::QoSMinimumPacketRateRule",
    "qos/policies/{}/minimum_packet_rate_rules",
    "minimum_packet_rate_rule",
    &[
        DIRECTION.one_of(&["any", "egress", "ingress"]),
        rate("min_kpps").required(),
        OF_POLICY,
        TENANT,
    ],
);
