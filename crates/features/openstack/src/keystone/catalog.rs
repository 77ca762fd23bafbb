//! The entries of Keystone's catalog: regions, services and endpoints.

use orogen_heat::resource_type::{Property, ResourceType};

use super::*;
use crate::json::take;

pub static REGION: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Region",
        id_property: Some("region_id"),
        properties: &[
            DESCRIPTION,
            ENABLED,
            Property::text("parent_region").names("keystone.region").updatable(),
            Property::text("region_id").written_as("id"),
        ],
        ..ResourceType::DEFAULT
    },
    collection: REGIONS,
    marks: &["id", "description"],
    shape: |body, _| {
        if let Some(id) = take(body, "region_id").as_str().filter(|it| !it.is_empty()) {
            body["id"] = id.into();
        }
    },
    ..REST
};

pub static SERVICE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Service",
        properties: &[NAME, DESCRIPTION, ENABLED, Property::text("type").required().updatable()],
        ..ResourceType::DEFAULT
    },
    collection: SERVICES,
    marks: &["name", "type"],
    ..REST
};

pub static ENDPOINT: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Endpoint",
        properties: &[
            NAME,
            ENABLED,
            Property::text("interface")
                .one_of(&["public", "internal", "admin"])
                .required()
                .updatable(),
            Property::text("region").names("keystone.region").updatable(),
            Property::text("service").names("keystone.service").required().updatable(),
            Property::text("url").required().updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(Identity, "endpoints", "endpoint").undated(),
    marks: &["service_id", "interface", "url"],
    ..REST
};
