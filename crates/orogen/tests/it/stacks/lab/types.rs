//! The templates in the folder `types`, each with the objects that Heat and orogen must leave alike.

use serde_json::json;

use super::rounds::{FLOATING_IPS, List, NETWORKS, PORTS, ROUTERS, SUBNETS, Scene, list};
use super::tools::Orogen;
use crate::Result;
use crate::facts::items;

pub fn octavia() -> Result {
    const SCENE: Scene = Scene {
        user: "other",
        lists: &[
            NETWORKS,
            SUBNETS,
            list("ports", "9696/v2.0/ports", "id network_id device_owner"),
            list(
                "loadbalancers",
                "9876/v2/lbaas/loadbalancers",
                "id name description admin_state_up provider provisioning_status vip_subnet_id vip_port_id listeners pools",
            ),
            list(
                "listeners",
                "9876/v2/lbaas/listeners",
                "id name description protocol protocol_port connection_limit allowed_cidrs default_pool_id provisioning_status",
            ),
            list(
                "pools",
                "9876/v2/lbaas/pools",
                "id name description protocol lb_algorithm session_persistence tls_enabled healthmonitor_id members",
            ),
            list(
                "members",
                "9876/v2/lbaas/pools/{pools}/members",
                "id name address protocol_port weight subnet_id tags",
            ),
            list(
                "healthmonitors",
                "9876/v2/lbaas/healthmonitors",
                "id name type delay timeout max_retries url_path http_method expected_codes",
            ),
            list(
                "l7policies",
                "9876/v2/lbaas/l7policies",
                "id name action redirect_url position listener_id",
            ),
            list(
                "rules",
                "9876/v2/lbaas/l7policies/{l7policies}/rules",
                "id type compare_type key value invert",
            ),
        ],
    };
    SCENE.compare("octavia")?;
    let played =
        SCENE.play(&mut Orogen::of("other")?, "types/octavia.yaml", &[&[], &["protocol=TCP"]])?;
    let is_new = |it: &&serde_json::Value| it["id"] == "<listeners s-spare of round 1>";
    let new = items(&played[1]["listeners"]).iter().find(is_new).ok_or("it was not replaced")?;
    assert_eq!((&new["protocol"], &new["protocol_port"]), (&json!("TCP"), &json!(8080)));
    Ok(())
}

pub fn keystone() -> Result {
    const LISTS: &[List] = &[
        list("domains", "5000/v3/domains", "id name description enabled"),
        list(
            "projects",
            "5000/v3/projects?domain_id=default",
            "id name description enabled parent_id tags",
        ),
        list("roles", "5000/v3/roles", "id name domain_id"),
        list("groups", "5000/v3/groups", "id name description domain_id"),
        list(
            "users",
            "5000/v3/users?domain_id=default",
            "id name description email enabled default_project_id",
        ),
        list(
            "role_assignments of_groups",
            "5000/v3/role_assignments?group.id={groups}",
            "group role scope",
        ),
        // These also show which groups a user is in.
        list(
            "role_assignments",
            "5000/v3/role_assignments?effective&user.id={users}",
            "user role scope",
        ),
        list("regions", "5000/v3/regions", "id description parent_region_id enabled"),
        list("services", "5000/v3/services", "id name type description enabled"),
        list(
            "endpoints",
            "5000/v3/endpoints",
            "id name service_id region_id interface url enabled",
        ),
    ];
    Scene { user: "admin", lists: LISTS }.compare("keystone")
}

pub fn designate() -> Result {
    const LISTS: &[List] = &[
        list("zones", "9001/v2/zones", "id name email ttl description type status"),
        list(
            "recordsets",
            "9001/v2/zones/{zones}/recordsets?type=A",
            "id name type records ttl description status",
        ),
        list(
            "recordsets of_aliases",
            "9001/v2/zones/{zones}/recordsets?type=CNAME",
            "id name records ttl",
        ),
    ];
    Scene { user: "other", lists: LISTS }.compare("designate")
}

pub fn barbican() -> Result {
    const LISTS: &[List] = &[
        // The secret that an order has made stays.
        list(
            "secrets",
            "9311/v1/secrets?limit=100&sort=created:desc",
            "secret_ref name secret_type algorithm bit_length mode expiration content_types status",
        )
        .left_behind(),
        list(
            "containers",
            "9311/v1/containers?limit=100",
            "container_ref name type secret_refs status",
        ),
        list("orders", "9311/v1/orders?limit=100", "order_ref type meta secret_ref status"),
    ];
    // Barbican's default policy lets only an administrator delete an order.
    Scene { user: "admin", lists: LISTS }.compare("barbican")
}

pub fn swift() -> Result {
    const SCENE: Scene = Scene {
        user: "other",
        lists: &[list(
            "buckets",
            "8080/v1/AUTH_PROJECT",
            "name x-container-read x-container-write x-container-meta-color x-container-meta-size",
        )],
    };
    SCENE.compare("swift")?;
    let rounds = [&[][..], &[r#"meta={"Color": "blue"}"#]];
    let played = SCENE.play(&mut Orogen::of("other")?, "types/swift.yaml", &rounds)?;
    let site = items(&played[1]["buckets"])
        .iter()
        .find(|it| it["name"] == "site-one")
        .ok_or("it is gone")?;
    assert_eq!(
        json!([site["x-container-meta-color"], site["x-container-meta-size"]]),
        json!(["blue", null])
    );
    Ok(())
}

pub fn aodh() -> Result {
    const LISTS: &[List] = &[list(
        "alarms",
        "8042/v2/alarms",
        "alarm_id name type description enabled severity repeat_actions state time_constraints alarm_actions ok_actions \
         insufficient_data_actions composite_rule event_rule gnocchi_resources_threshold_rule \
         gnocchi_aggregation_by_metrics_threshold_rule gnocchi_aggregation_by_resources_threshold_rule \
         loadbalancer_member_health_rule",
    )];
    Scene { user: "other", lists: LISTS }.compare("aodh")
}

pub fn neutron() -> Result {
    const LISTS: &[List] = &[
        NETWORKS,
        SUBNETS,
        PORTS,
        list(
            "segments",
            "9696/v2.0/segments?network_type=vlan",
            "network_id physical_network segmentation_id",
        ),
        list(
            "segments added",
            "9696/v2.0/segments?segmentation_id=2001&segmentation_id=2002",
            "id name description network_id segmentation_id",
        ),
        list("address_scopes", "9696/v2.0/address-scopes", "id name ip_version shared"),
        list(
            "subnetpools",
            "9696/v2.0/subnetpools",
            "id name prefixes address_scope_id default_prefixlen is_default shared",
        ),
        list("policies", "9696/v2.0/qos/policies", "id name description shared rules"),
        list(
            "bandwidth_limit_rules",
            "9696/v2.0/qos/policies/{policies}/bandwidth_limit_rules",
            "id",
        ),
        list("dscp_marking_rules", "9696/v2.0/qos/policies/{policies}/dscp_marking_rules", "id"),
        list(
            "minimum_bandwidth_rules",
            "9696/v2.0/qos/policies/{policies}/minimum_bandwidth_rules",
            "id",
        ),
        list(
            "minimum_packet_rate_rules",
            "9696/v2.0/qos/policies/{policies}/minimum_packet_rate_rules",
            "id",
        ),
        list(
            "rbac_policies",
            "9696/v2.0/rbac-policies",
            "id object_id object_type action target_tenant",
        ),
        list("trunks", "9696/v2.0/trunks", "id name description port_id sub_ports admin_state_up"),
    ];
    Scene { user: "admin", lists: LISTS }.compare("neutron")
}

pub fn routes() -> Result {
    const LISTS: &[List] = &[
        NETWORKS,
        SUBNETS,
        ROUTERS,
        list("ports", "9696/v2.0/ports", "id network_id device_owner"),
        FLOATING_IPS,
    ];
    Scene { user: "other", lists: LISTS }.compare("routes")
}

pub fn offerings() -> Result {
    const LISTS: &[List] = &[
        list(
            "flavors",
            "8774/v2.1/flavors/detail",
            "id name ram vcpus disk swap rxtx_factor OS-FLV-EXT-DATA:ephemeral",
        ),
        list(
            "flavors private",
            "8774/v2.1/flavors/detail?is_public=false",
            "id name ram os-flavor-access:is_public",
        ),
        list(
            "flavor_access",
            "8774/v2.1/flavors/{flavors private}/os-flavor-access",
            "flavor_id tenant_id",
        ),
        list(
            "volume_types",
            "8776/v3/PROJECT/types?is_public=false",
            "id name description is_public extra_specs",
        ),
        list(
            "volume_type_access",
            "8776/v3/PROJECT/types/{volume_types}/os-volume-type-access",
            "volume_type_id project_id",
        ),
        list(
            "encryption",
            "8776/v3/PROJECT/types/{volume_types}/encryption",
            "provider cipher key_size control_location",
        ),
        list("flavorprofiles", "9876/v2/lbaas/flavorprofiles", "id name provider_name flavor_data"),
        list(
            "flavors of_balancers",
            "9876/v2/lbaas/flavors",
            "id name description enabled flavor_profile_id",
        ),
    ];
    Scene { user: "admin", lists: LISTS }.compare("offerings")
}
