//! Alibaba Cloud: a network, a managed Kubernetes cluster (ACK) and its node pools.

use std::fs;

use orogen_value::Type::{Bool, Number, String as Text};
use orogen_value::schema::{Block, NestedBlock, Nesting};
use orogen_value::{Type, Value};

use super::kind::{Kind, chosen, computed, optional, required, secret, strings, timeouts};
use super::service::Imitation;
use crate::objects::text;

pub(super) fn imitation() -> Imitation {
    let provider =
        ["region", "access_key", "secret_key", "profile"].map(|name| optional(name, Text));
    Imitation::new(
        Block::of_attributes(provider),
        vec![vpc(), vswitch(), cluster(), node_pool()],
        vec![zones(), instance_types(), credential()],
    )
}

fn vpc() -> Kind {
    let fields = [
        chosen("vpc_name", Text),
        chosen("cidr_block", Text),
        optional("description", Text),
        optional("tags", Type::map(Text)),
        computed("status", Text),
    ];
    Kind {
        complete: |_, _| Ok(vec![("status", "Available".into())]),
        ..Kind::new("alicloud_vpc", "vpc", fields, [timeouts()])
    }
}

fn vswitch() -> Kind {
    let fields = [
        chosen("vswitch_name", Text),
        required("vpc_id", Text),
        required("cidr_block", Text),
        chosen("zone_id", Text),
        optional("tags", Type::map(Text)),
    ];
    Kind {
        force_new: &["vpc_id", "cidr_block", "zone_id"],
        ..Kind::new("alicloud_vswitch", "vsw", fields, [timeouts()])
    }
}

fn cluster() -> Kind {
    let fields = [
        chosen("name", Text),
        optional("name_prefix", Text),
        chosen("cluster_spec", Text),
        chosen("version", Text),
        optional("vswitch_ids", Type::list(Text)),
        optional("worker_vswitch_ids", Type::list(Text)),
        optional("new_nat_gateway", Bool),
        optional("slb_internet_enabled", Bool),
        optional("deletion_protection", Bool),
        optional("pod_cidr", Text),
        optional("service_cidr", Text),
        optional("proxy_mode", Text),
        optional("cluster_ca_cert", Text),
        optional("tags", Type::map(Text)),
        computed("connections", Type::map(Text)),
    ];
    let addon = Block::of_attributes([
        optional("name", Text),
        optional("config", Text),
        optional("disabled", Bool),
    ]);
    let blocks = [("addons", NestedBlock::new(Nesting::List, addon)), timeouts()];
    Kind {
        defaults: vec![
            ("new_nat_gateway", Value::TRUE),
            ("slb_internet_enabled", Value::TRUE),
            ("deletion_protection", Value::FALSE),
            ("proxy_mode", "ipvs".into()),
        ],
        force_new: &["pod_cidr", "service_cidr", "proxy_mode"],
        conflicts: &[("name", "name_prefix"), ("name_prefix", "name")],
        complete: |cluster, region| {
            if !text(cluster, "cluster_ca_cert").is_empty() {
                fs::write(text(cluster, "cluster_ca_cert"), "a certificate\n")?;
            }
            let address = format!("https://{}.{region}.invalid:6443", text(cluster, "id"));
            Ok(vec![
                ("name", format!("{}0001", text(cluster, "name_prefix")).into()),
                ("cluster_spec", "ack.standard".into()),
                ("version", "1.31.1-aliyun.1".into()),
                ("connections", strings([("api_server_internet", address)])),
            ])
        },
        ..Kind::new("alicloud_cs_managed_kubernetes", "c", fields, blocks)
    }
}

fn node_pool() -> Kind {
    let fields = [
        chosen("node_pool_name", Text),
        required("cluster_id", Text),
        required("vswitch_ids", Type::list(Text)),
        required("instance_types", Type::list(Text)),
        optional("desired_size", Number),
        secret(optional("password", Text)),
        optional("key_name", Text),
        chosen("system_disk_category", Text),
        optional("system_disk_size", Number),
        optional("instance_charge_type", Text),
        optional("user_data", Text),
        computed("scaling_group_id", Text),
    ];
    let disk = Block::of_attributes([
        optional("category", Text),
        optional("size", Number),
        optional("name", Text),
        optional("bursting_enabled", Bool),
    ]);
    let blocks = [("data_disks", NestedBlock::new(Nesting::List, disk)), timeouts()];
    Kind {
        defaults: vec![("instance_charge_type", "PostPaid".into())],
        force_new: &["cluster_id"],
        conflicts: &[("password", "key_name"), ("key_name", "password")],
        complete: |pool, _| {
            Ok(vec![("scaling_group_id", format!("asg-{}", text(pool, "id")).into())])
        },
        ..Kind::new("alicloud_cs_kubernetes_node_pool", "np", fields, blocks)
    }
}

fn with_id() -> Type {
    Type::object([("id", Text)])
}

/// The `ids` of what a data source found, and the list `name` of them.
fn found(name: &'static str, ids: [String; 2]) -> Vec<(&'static str, Value)> {
    let ids = ids.map(Value::from);
    let objects = ids.clone().map(|id| Value::object([("id", id)]));
    vec![("ids", Value::list(Text, ids)), (name, Value::list(with_id(), objects))]
}

fn zones() -> Kind {
    let fields = [
        optional("available_resource_creation", Text),
        computed("ids", Type::list(Text)),
        computed("zones", Type::list(with_id())),
    ];
    Kind {
        complete: |_, region| Ok(found("zones", ["a", "b"].map(|zone| format!("{region}-{zone}")))),
        ..Kind::new("alicloud_zones", "zones", fields, [])
    }
}

fn instance_types() -> Kind {
    let fields = [
        optional("availability_zone", Text),
        optional("cpu_core_count", Number),
        optional("memory_size", Number),
        optional("kubernetes_node_role", Text),
        computed("ids", Type::list(Text)),
        computed("instance_types", Type::list(with_id())),
    ];
    Kind {
        complete: |_, _| {
            Ok(found("instance_types", ["ecs.c6.large", "ecs.c7.large"].map(String::from)))
        },
        ..Kind::new("alicloud_instance_types", "types", fields, [])
    }
}

fn credential() -> Kind {
    let fields = [
        required("cluster_id", Text),
        optional("temporary_duration_minutes", Number),
        optional("output_file", Text),
        secret(computed("kube_config", Text)),
    ];
    Kind {
        complete: |config, _| {
            let kube_config = format!("current-context: {}\n", text(config, "cluster_id"));
            if !text(config, "output_file").is_empty() {
                fs::write(text(config, "output_file"), &kube_config)?;
            }
            Ok(vec![("kube_config", kube_config.into())])
        },
        ..Kind::new("alicloud_cs_cluster_credential", "credential", fields, [])
    }
}
