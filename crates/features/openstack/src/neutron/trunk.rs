//! `OS::Neutron::Trunk`

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use super::{DESCRIPTION, NAME, REST, request};
use crate::api::Api;
use crate::collection::{Collection, of};
use crate::driver::list_changes;
use crate::identity::Service::Network;
use crate::json::items;
use crate::rest::Rest;

const TRUNKS: Collection = of(Network, "trunks", "trunk");
const PORT: Property = Property::text("port").names("neutron.port").required();
const SUB_PORT: Shape = Shape::Record(&[
    PORT.once_called("port_id"),
    Property::integer("segmentation_id", 1, 4094).required(),
    Property::text("segmentation_type").one_of(&["vlan"]).required(),
]);

pub static TRUNK: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Trunk",
        attributes: &["port_id"],
        properties: &[
            NAME,
            Property::flag("admin_state_up").updatable(),
            DESCRIPTION,
            PORT,
            Property::list("sub_ports", &SUB_PORT).updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: TRUNKS,
    marks: &["port_id"],
    prepare: change_sub_ports,
    // A port can be in one trunk only.
    is_in_the_way: Some(|old, new| {
        let is_wanted = |held: &Value| {
            items(&new["sub_ports"]).iter().any(|it| it["port_id"] == held["port_id"])
        };
        items(&old["sub_ports"]).iter().any(is_wanted)
    }),
    ..REST
};

/// Removes before it adds, since a new sub-port may take the VLAN of an old one.
fn change_sub_ports(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if job.id.is_empty() || !job.has_changed("sub_ports") {
        return Ok(());
    }
    let actual = TRUNKS.require(api, &job.id)?["sub_ports"].take();
    let [added, dropped] = list_changes(job, "sub_ports");
    for (action, ports, is_there) in
        [("remove_subports", dropped, true), ("add_subports", added, false)]
    {
        let ports: Vec<_> = ports
            .iter()
            .map(request)
            .filter(|it| items(&actual).contains(it) == is_there)
            .collect();
        if !ports.is_empty() {
            TRUNKS.at(api, &job.id).at(action).put(json!({"sub_ports": ports}))?;
        }
    }
    job.previous["sub_ports"] = job.properties["sub_ports"].clone();
    Ok(())
}
