//! `OS::Designate::Zone` and `OS::Designate::RecordSet`

use orogen_heat::resource_type::{Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::{Collection, of};
use crate::driver::{self, CloudType, needs};
use crate::identity::Service::Dns;
use crate::json::{fields, take, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[&RECORD_SET, &ZONE];

pub const ZONES: Collection = of(Dns, "zones", "zone");

const REST: Rest = Rest {
    is_settled: |object| match text(&object["status"]) {
        "ERROR" => {
            Err("It went to the status ERROR: the name servers did not take the change".into())
        }
        status => Ok(status != "PENDING"),
    },
    lingers: true,
    ..Rest::DEFAULT
};

const DESCRIPTION: Property = Property::text("description");
const TTL: Property = Property::integer("ttl", 1, i32::MAX as i64);

static ZONE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Designate::Zone",
        attributes: &["serial"],
        check: |it| match it.get("type").as_str() {
            Some("PRIMARY") => needs(it, "email", "for a primary zone"),
            Some("SECONDARY") => needs(it, "primaries", "for a secondary zone"),
            _ => Ok(()),
        },
        properties: &[
            Property::text("name").required(),
            DESCRIPTION.affects(&["serial"]),
            Property::text("email").affects(&["serial"]),
            Property::texts("primaries").once_called("masters").affects(&["serial"]),
            TTL.affects(&["serial"]),
            Property::text("type").one_of(&["PRIMARY", "SECONDARY"]).default("\"PRIMARY\""),
            Property::map("zone_attributes").written_as("attributes"),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ZONES,
    renames: &[("primaries", "masters"), ("zone_attributes", "attributes")],
    shape: |body, _| {
        // A secondary zone takes these from its primaries.
        let foreign: &[_] =
            if body["type"] == "PRIMARY" { &["masters"] } else { &["email", "ttl"] };
        let is_sent =
            |(name, value): &(String, Value)| *value != "" && !foreign.contains(&name.as_str());
        *body = fields(body).into_iter().filter(is_sent).collect();
    },
    cleared: |field, _| (field == "description").then(|| json!("")),
    // Designate adds the port to each.
    unwatched: &["primaries"],
    ..REST
};

const RECORD_TYPES: &[&str] = &[
    "A", "AAAA", "CAA", "CERT", "CNAME", "MX", "NAPTR", "NS", "PTR", "SOA", "SPF", "SRV", "SSHFP",
    "TXT",
];

static RECORD_SET: Rest = Rest {
    kind: ResourceType {
        name: "OS::Designate::RecordSet",
        properties: &[
            Property::text("name"),
            DESCRIPTION.updatable(),
            Property::texts("records").required().updatable(),
            TTL.updatable(),
            Property::text("type").one_of(RECORD_TYPES).required(),
            Property::text("zone").names("designate.zone").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(Dns, "zones/{}/recordsets", "recordset"),
    parent: Some("zone"),
    marks: &["name", "type"],
    shape: |body, _| {
        if body["description"] == "" {
            take(body, "description");
        }
    },
    prepare: complete_name,
    // A name that has a CNAME can have nothing else.
    is_in_the_way: Some(|old, new| {
        let (before, after) = (&old["type"], &new["type"]);
        old["name"] == new["name"] && (before == after || before == "CNAME" || after == "CNAME")
    }),
    ..REST
};

/// A name without a final dot is one within the zone.
fn complete_name(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    const LONGEST_LABEL: usize = 63;
    let name = driver::name(&job.properties, job, LONGEST_LABEL);
    if job.id.is_empty() && !name.ends_with('.') {
        let zone = ZONES.require(api, text(&job.properties["zone"]))?;
        job.properties["name"] = format!("{name}.{}", text(&zone["name"])).into();
    }
    Ok(())
}
