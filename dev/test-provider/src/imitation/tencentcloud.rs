//! Tencent Cloud: a region that always has the same two servers, and networks.

use orogen_value::Type::{Number, String as Text};
use orogen_value::schema::Block;
use orogen_value::{Type, Value};

use super::kind::{Kind, computed, optional, required, secret, strings};
use super::service::Imitation;

pub(super) fn imitation() -> Imitation {
    let provider = [
        optional("region", Text),
        optional("secret_id", Text),
        secret(optional("secret_key", Text)),
    ];
    Imitation::new(Block::of_attributes(provider), vec![vpc()], vec![instances()])
}

fn vpc() -> Kind {
    let fields =
        [required("name", Text), required("cidr_block", Text), optional("tags", Type::map(Text))];
    Kind { force_new: &["cidr_block"], ..Kind::new("tencentcloud_vpc", "vpc", fields, []) }
}

fn instances() -> Kind {
    fn instance() -> Type {
        let names = ["instance_id", "instance_name", "availability_zone"].map(|name| (name, Text));
        Type::object(names.into_iter().chain([("cpu", Number), ("tags", Type::map(Text))]))
    }
    let fields = [
        optional("instance_id", Text),
        optional("instance_name", Text),
        optional("availability_zone", Text),
        optional("result_output_file", Text),
        optional("tags", Type::map(Text)),
        computed("instance_list", Type::list(instance())),
    ];
    Kind {
        complete: |_, region| {
            let servers = ["web", "db"].map(|name| {
                Value::object([
                    ("instance_id", format!("ins-{name}").into()),
                    ("instance_name", name.into()),
                    ("availability_zone", format!("{region}-1").into()),
                    ("cpu", Value::number(2usize)),
                    ("tags", strings([])),
                ])
            });
            Ok(vec![("instance_list", Value::list(instance(), servers))])
        },
        ..Kind::new("tencentcloud_instances", "instances", fields, [])
    }
}
