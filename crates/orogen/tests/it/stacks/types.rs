//! The templates that the lab holds to real Heat, here on the stand-in: each type is made, changed in place,
//! replaced and deleted, and loses nothing to a kill.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::{Result, difference};

pub const TESTS: &[Test] = &[
    ("types-of-aodh", aodh),
    ("types-of-aws", aws),
    ("types-of-barbican", barbican),
    ("types-of-designate", designate),
    ("types-of-glance", glance),
    ("types-of-keystone", keystone),
    ("types-of-limits", limits),
    ("types-of-neutron", neutron),
    ("types-of-octavia", octavia),
    ("types-of-offerings", offerings),
    ("types-of-routes", routes),
    ("types-of-swift", swift),
];

/// What a template of the folder `types` must do.
struct Course {
    template: &'static str,
    census: &'static str,
    /// For some collections, the fields that one of their objects has after the change in place.
    changed: Value,
    /// The collections in which the last round replaces an object.
    replaced: &'static [&'static str],
}

pub fn project_of(template: &str) -> Result<Project> {
    let project = Project::new("")?;
    let path =
        format!("{}/tests/interop/openstack/types/{template}.yaml", env!("CARGO_MANIFEST_DIR"));
    project.sandbox.write(
        "t.yaml",
        &std::fs::read_to_string(path)?.replace("ubuntu-trusty-amd64", "debian-12"),
    )?;
    Ok(project)
}

impl Course {
    /// Each object's collection and id. Links and rules are meant to come and go.
    fn ids(&self, project: &Project) -> BTreeSet<(&'static str, String)> {
        let collections = self.census.split(", ").filter_map(|it| Some(it.split_once(' ')?.1));
        let of = |name| {
            project.cloud().made(name).into_iter().map(move |it| (name, it["id"].to_string()))
        };
        collections
            .filter(|it| !["links", "security-group-rules"].contains(it))
            .flat_map(of)
            .collect()
    }

    fn run(&self) -> Result {
        let project = project_of(self.template)?;
        project.run("stack create s -t t.yaml");
        assert_eq!(project.census(), self.census);
        let (writes, made) = (BTreeSet::from_iter(project.take_writes()), self.ids(&project));

        project.run("stack update s -x -P changed=true");
        assert_eq!(self.ids(&project), made);
        for (collection, wanted) in self.changed.as_object().into_iter().flatten() {
            let all = project.cloud().made(collection);
            let has_them = |it: &Value| {
                let mut fields = wanted.as_object().into_iter().flatten();
                fields.all(|(name, value)| difference::first(value, &it[name]).is_none())
            };
            assert!(all.iter().any(has_them), "{wanted} is not among {}", json!(all));
        }
        project.assert_settled();

        project.run("stack update s -x -P replaced=true");
        let replaced: BTreeSet<_> = self.ids(&project).difference(&made).map(|it| it.0).collect();
        assert_eq!(Vec::from_iter(replaced), self.replaced);
        assert_eq!(project.census(), self.census);
        project.assert_deletes_whole()?;
        self.kill_at_each(writes)
    }

    /// Kills a create at the first of each kind of write, and takes it up again each time.
    fn kill_at_each(&self, writes: BTreeSet<String>) -> Result {
        let project = project_of(self.template)?;
        let writes = writes.into_iter().filter(|it| !it.starts_with("HEAD"));
        let kill =
            |write: String| (&*write.leak(), Mishap::Kill(project.sandbox.folder().join("pid")));
        project.cloud().mishaps.extend(writes.map(kill));
        let mut command = "stack create s -t t.yaml";
        while !project.cloud().mishaps.is_empty() {
            let done = project.shell(&format!("echo $$ >pid; exec $TOOL {command}"));
            assert_eq!(done.status, -1, "{}", done.stderr);
            command = "stack update s -x";
        }
        let said = project.says(command);
        assert_eq!(project.census(), self.census, "{said}");
        project.assert_deletes_whole()
    }
}

fn octavia() -> Result {
    Course {
        template: "octavia",
        census: "1 alarms, 1 healthmonitors, 1 l7policies, 2 listeners, 1 loadbalancers, 1 members, 1 networks, 1 pools, 1 rules, 1 subnets",
        changed: json!({
            "loadbalancers": {"description": "after", "provisioning_status": "ACTIVE"},
            "listeners": {"connection_limit": 500, "allowed_cidrs": ["198.51.100.0/24"]},
            "pools": {"name": "after", "session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"}},
            "members": {"weight": 5, "tags": ["b"], "pool_id": null, "subnet_id": "<varies>"},
            "healthmonitors": {"delay": 10, "url_path": "/health"},
            "l7policies": {"redirect_url": "https://example.org/after"},
            "rules": {"value": "/after"},
        }),
        replaced: &["listeners", "members"],
    }
    .run()
}

fn keystone() -> Result {
    Course {
        template: "keystone",
        census: "1 domains, 1 endpoints, 2 groups, 5 links, 2 projects, 2 regions, 1 roles, 1 services, 1 users",
        changed: json!({
            "domains": {"description": "after"},
            "endpoints": {"url": "https://example.org/after", "region_id": "far-away"},
            "groups": {"description": "after", "domain_id": "default"},
            "projects": {"name": "after", "tags": ["b", "c"]},
            "regions": {"id": "far-away", "description": "after"},
            "roles": {"name": "after"},
            "services": {"description": "after"},
            "users": {"email": "after@example.org", "password": "open-barley"},
        }),
        replaced: &["projects", "regions"],
    }
    .run()
}

fn designate() -> Result {
    Course {
        template: "designate",
        census: "2 recordsets, 2 zones",
        changed: json!({
            "zones": {"ttl": 600, "status": "ACTIVE"},
            "recordsets": {"name": "www.stack.example.org.", "records": ["192.0.2.2", "192.0.2.3"], "ttl": 120},
        }),
        replaced: &["recordsets", "zones"],
    }
    .run()
}

fn barbican() -> Result {
    Course {
        template: "barbican",
        census: "3 containers, 1 orders, 2 secrets",
        changed: json!({
            "secrets": {"payload": "open-sesame", "payload_content_type": "text/plain"},
            "containers": {"type": "generic", "secret_refs": [{"name": "word", "secret_ref": "<varies>"}]},
            "orders": {"type": "key", "meta": {"name": "ordered", "algorithm": "aes", "bit_length": 128, "mode": "cbc"}},
        }),
        replaced: &["containers", "orders", "secrets"],
    }
    .run()
}

fn swift() -> Result {
    let headers = json!({"x-container-read": ".r:*, .rlistings", "x-container-meta-color": "red", "x-container-meta-size": "3"});
    Course {
        template: "swift",
        census: "2 buckets",
        changed: json!({"buckets": {"name": "site-one", "headers": headers}}),
        replaced: &["buckets"],
    }
    .run()
}

fn aodh() -> Result {
    let rule = json!({
        "metric": "cpu", "resource_type": "instance", "resource_id": "<varies>", "aggregation_method": "mean", "threshold": 75.5,
        "comparison_operator": "gt", "granularity": 60, "evaluation_periods": 1,
    });
    Course {
        template: "aodh",
        census: "5 alarms",
        changed: json!({"alarms": {"description": "after", "alarm_actions": ["http://127.0.0.1/hook"], "gnocchi_resources_threshold_rule": rule}}),
        replaced: &["alarms"],
    }
    .run()
}

fn neutron() -> Result {
    Course {
        template: "neutron",
        census: "1 address-scopes, 1 bandwidth_limit_rules, 1 dscp_marking_rules, 1 minimum_bandwidth_rules, \
                 1 minimum_packet_rate_rules, 3 networks, 1 policies, 3 ports, 1 rbac-policies, 1 segments, \
                 1 subnetpools, 1 subnets, 1 trunks",
        changed: json!({
            "address-scopes": {"name": "after"},
            "bandwidth_limit_rules": {"max_kbps": 2000},
            "dscp_marking_rules": {"dscp_mark": 16},
            "minimum_bandwidth_rules": {"min_kbps": 200},
            "minimum_packet_rate_rules": {"min_kpps": 20},
            "networks": {"name": "after", "tags": ["b"], "provider:segmentation_id": 101},
            "policies": {"description": "after"},
            "rbac-policies": {"target_tenant": "after"},
            "segments": {"description": "after"},
            "subnetpools": {"default_prefixlen": 26, "address_scope_id": "<varies>"},
            "trunks": {"sub_ports": [{"port_id": "<varies>", "segmentation_type": "vlan", "segmentation_id": 7}]},
        }),
        replaced: &["segments"],
    }
    .run()
}

fn routes() -> Result {
    let route = |destination, nexthop| json!({"destination": destination, "nexthop": nexthop});
    Course {
        template: "routes",
        census: "2 floatingips, 1 networks, 2 ports, 1 routers, 1 servers, 1 subnets",
        changed: json!({
            "routers": {
                "external_gateway_info": {"network_id": "<varies>"},
                "routes": [route("10.1.0.0/16", "10.40.0.5"), route("10.4.0.0/16", "10.40.0.6")],
            },
            "floatingips": {"port_id": "<varies>"},
        }),
        replaced: &[],
    }
    .run()
}

fn limits() -> Result {
    Course {
        template: "limits",
        census: "1 os-aggregates, 1 projects, 3 quotas",
        changed: json!({
            "os-aggregates": {"name": "after", "hosts": ["lab"], "metadata": {"disk": "fast"}},
            "quotas": {"cores": 8, "ram": 4096},
        }),
        replaced: &[],
    }
    .run()
}

fn glance() -> Result {
    let image = json!({"status": "active", "os_distro": "debian", "tags": ["b"], "hw_disk_bus": "scsi", "hw_rng_model": null});
    Course {
        template: "glance",
        census: "2 images",
        changed: json!({"images": image}),
        replaced: &["images"],
    }
    .run()
}

fn aws() -> Result {
    let headers = json!({
        "x-container-read": ".r:*", "x-container-write": "demo:demo", "x-container-meta-s3-tag-team": "web",
        "x-container-meta-web-index": "index.html", "x-container-meta-web-error": "error.html",
    });
    Course {
        template: "aws",
        census: "1 buckets, 8 security-group-rules, 3 security-groups",
        changed: json!({
            "buckets": {"headers": headers},
            "security-group-rules": {"port_range_min": 80, "port_range_max": 81, "remote_ip_prefix": "192.0.2.0/24"},
        }),
        replaced: &["buckets", "security-groups"],
    }
    .run()
}

fn offerings() -> Result {
    let encryption = json!({"provider": "luks", "cipher": "aes-xts-plain64", "key_size": 512, "control_location": "front-end"});
    Course {
        template: "offerings",
        census: "1 flavorprofiles, 2 flavors, 1 lb-flavors, 1 types",
        changed: json!({
            "flavorprofiles": {"name": "after"},
            "flavors": {"extra_specs": {"b": "2"}, "access": [{"tenant": "<varies>"}]},
            "lb-flavors": {"description": "after"},
            "types": {"name": "after", "extra_specs": {"b": "2"}, "access": [{"project": "<varies>"}], "encryption": encryption},
        }),
        replaced: &["flavors"],
    }
    .run()
}
