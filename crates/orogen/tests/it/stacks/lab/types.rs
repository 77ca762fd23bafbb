//! The templates in the folder `types`, each with the objects that Heat and orogen must leave alike.

use serde_json::json;

use super::rounds::*;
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
            list("alarms", "8042/v2/alarms", "alarm_id name type loadbalancer_member_health_rule"),
        ],
    };
    SCENE.compare("octavia")?;
    SCENE.compare_once_adopted("octavia")?;
    let played = SCENE.play(
        &mut Orogen::of("other")?,
        "types/octavia.yaml",
        &[&[], &["protocol=TCP", "rejects=true"]],
    )?;
    let is_new = |it: &&serde_json::Value| it["id"] == "<listeners s-spare of round 1>";
    let new = items(&played[1]["listeners"]).iter().find(is_new).ok_or("it was not replaced")?;
    assert_eq!((&new["protocol"], &new["protocol_port"]), (&json!("TCP"), &json!(8080)));
    let policy = &played[1]["l7policies"][0];
    assert_eq!(json!([policy["action"], policy["redirect_url"]]), json!(["REJECT", null]));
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
    let scene = Scene { user: "admin", lists: LISTS };
    scene.compare("keystone")?;
    scene.compare_once_adopted("keystone")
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
    let scene = Scene { user: "admin", lists: LISTS };
    scene.compare("barbican")?;
    scene.compare_once_adopted("barbican")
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
         gnocchi_aggregation_by_metrics_threshold_rule gnocchi_aggregation_by_resources_threshold_rule",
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
            "9696/v2.0/segments?name=added",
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

pub fn aws() -> Result {
    const LISTS: &[List] = &[
        list(
            "buckets",
            "8080/v1/AUTH_PROJECT",
            "name x-container-read x-container-write x-container-meta-web-index x-container-meta-web-error \
             x-container-meta-s3-tag-team",
        ),
        SECURITY_GROUPS,
        SECURITY_RULES,
    ];
    Scene { user: "other", lists: LISTS }.compare("aws")
}

pub fn glance() -> Result {
    const LISTS: &[List] = &[
        list(
            "images",
            "9292/v2/images?visibility=private",
            "id status size disk_format container_format min_ram os_distro tags protected",
        ),
        list("images shared", "9292/v2/images?visibility=shared", "id status size hw_disk_bus"),
        list("members", "9292/v2/images/{images shared}/members", "image_id member_id"),
    ];
    Scene { user: "admin", lists: LISTS }.compare("glance")
}

const PROJECTS: List = list("projects", "5000/v3/projects?domain_id=default", "id name");

pub fn limits() -> Result {
    const LISTS: &[List] = &[
        PROJECTS,
        list("quota_set of_nova", "8774/v2.1/os-quota-sets/{projects}", "cores ram instances"),
        list(
            "quota_set of_cinder",
            "8776/v3/PROJECT/os-quota-sets/{projects}",
            "volumes gigabytes",
        ),
        list("quota", "9696/v2.0/quotas/{projects}", "router network"),
        list("aggregates", "8774/v2.1/os-aggregates", "name hosts metadata availability_zone"),
    ];
    Scene { user: "admin", lists: LISTS }.compare("limits")
}

pub fn newer() -> Result {
    const LISTS: &[List] = &[
        PROJECTS,
        list("quota", "9876/v2/lbaas/quotas/{projects}", "load_balancer health_monitor"),
        list("routers", "9696/v2.0/routers", "project_id"),
        SUBNETS,
        SECURITY_GROUPS,
        list("zones", "9001/v2/zones", "attributes"),
        list("healthmonitors", "9876/v2/lbaas/healthmonitors", "type"),
    ];
    let rounds = [&[][..], &["changed=true"], &["replaced=true"]];
    let played = Scene { user: "admin", lists: LISTS }.play(
        &mut Orogen::of("admin")?,
        "types/newer.yaml",
        &rounds,
    )?;
    let [first, last] = [&played[0], &played[2]];
    assert_eq!(last["quota"], json!([{"load_balancer": 8, "health_monitor": 3}]));
    // The router is another project's, so it is not among those of the stack's own.
    assert_eq!(last["routers"], json!([]));
    assert_eq!(last["subnets"][0]["gateway_ip"], "10.41.0.1");
    assert_eq!([first, last].map(|it| it["security_groups"][0]["stateful"].clone()), [false, true]);
    assert_eq!(last["zones"], json!([{"attributes": {"tier": "gold"}}]));
    assert_eq!(last["healthmonitors"], json!([{"type": "PING"}]));
    Ok(())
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
