//! `OS::Neutron::SubnetPool` and `OS::Neutron::AddressScope`

use orogen_heat::resource_type::{Property, ResourceType, Shape};

use super::{NAME, REST, SHARED, TAGS, TENANT};
use crate::collection::{ADDRESS_SCOPES, SUBNET_POOLS};
use crate::rest::Rest;

pub static ADDRESS_SCOPE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::AddressScope",
        properties: &[
            NAME,
            Property::new("ip_version", Shape::Integer).one_of(&["4", "6"]).default("4"),
            SHARED.updatable(),
            TENANT,
        ],
        ..ResourceType::DEFAULT
    },
    collection: ADDRESS_SCOPES,
    ..REST
};

const fn length(name: &'static str) -> Property {
    Property::integer(name, 0, 128).updatable()
}

pub static SUBNET_POOL: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::SubnetPool",
        properties: &[
            NAME,
            Property::text("address_scope").names("neutron.address_scope").updatable(),
            length("default_prefixlen"),
            Property::integer("default_quota", 0, i64::MAX).updatable(),
            Property::flag("is_default").default("false").updatable(),
            length("max_prefixlen"),
            length("min_prefixlen"),
            Property::texts("prefixes").format("net_cidr").required().updatable(),
            SHARED,
            TAGS,
            TENANT,
        ],
        ..ResourceType::DEFAULT
    },
    collection: SUBNET_POOLS,
    // Neutron merges prefixes that touch, and gives the lengths as text.
    unwatched: &["default_prefixlen", "max_prefixlen", "min_prefixlen", "prefixes"],
    ..REST
};
