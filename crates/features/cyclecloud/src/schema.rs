//! The provider's blocks.

use std::sync::{Arc, LazyLock};

use orogen_addr::Mode;
use orogen_provider::SchemaTable;
use orogen_value::Type;
use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};

pub const CLUSTER_TYPE: &str = "cyclecloud_cluster";
pub const TEMPLATE_TYPE: &str = "cyclecloud_template";

type Attributes = Vec<(&'static str, Attribute)>;

fn all(names: &'static str, attribute: Attribute) -> Attributes {
    names.split(' ').map(|name| (name, attribute.clone())).collect()
}

fn required(names: &'static str) -> Attributes {
    all(names, Attribute::required(Type::String))
}

fn optional(names: &'static str) -> Attributes {
    all(names, Attribute::optional(Type::String))
}

fn computed(names: &'static str) -> Attributes {
    all(names, Attribute::computed(Type::String))
}

fn block<const N: usize>(attributes: [Attributes; N]) -> Block {
    Block::of_attributes(attributes.concat())
}

pub static NODE: LazyLock<Block> = LazyLock::new(|| {
    block([optional("name machine_type os_image subnet_id ssh_public_key storage_account_id")])
});

pub static QUEUE: LazyLock<Block> = LazyLock::new(|| {
    block([
        required("name machine_type"),
        optional("os_image subnet_id ssh_public_key"),
        all("min_nodes max_nodes", Attribute::optional(Type::Number)),
    ])
});

pub static AZURE: LazyLock<Block> =
    LazyLock::new(|| block([optional("location resource_group_name")]));

pub static CLUSTER: LazyLock<Block> = LazyLock::new(|| {
    let list = |block: &Block, max_items| NestedBlock {
        max_items,
        ..NestedBlock::new(Nesting::List, block.clone())
    };
    let attributes = [
        required("name template_id"),
        optional("template_revision description credentials"),
        all("parameters", Attribute::optional(Type::Dynamic)),
        all("started", Attribute { computed: true, ..Attribute::optional(Type::Bool) }),
        all("reset_unreadable_parameters", Attribute::optional(Type::Bool)),
        computed("id head_ip"),
    ];
    let blocks = [
        ("node", list(&NODE, 1)),
        ("queue", list(&QUEUE, 0)),
        ("azure", list(&AZURE, 1)),
        ("timeouts", NestedBlock::new(Nesting::Single, block([optional("create update delete")]))),
    ];
    Block::new(attributes.concat(), blocks)
});

pub static TEMPLATE: LazyLock<Block> =
    LazyLock::new(|| block([required("name"), optional("file content"), computed("id revision")]));

pub static TABLE: LazyLock<Arc<SchemaTable>> = LazyLock::new(|| {
    let provider = block([
        optional("endpoint username ca_certificate"),
        all("password token", Attribute { sensitive: true, ..Attribute::optional(Type::String) }),
        all("insecure", Attribute::optional(Type::Bool)),
    ]);
    let table = SchemaTable { provider: Arc::new(provider), ..SchemaTable::default() }
        .with_resource(Mode::Managed, CLUSTER_TYPE, CLUSTER.clone())
        .with_resource(Mode::Managed, TEMPLATE_TYPE, TEMPLATE.clone())
        .with_resource(Mode::Data, TEMPLATE_TYPE, block([required("name"), computed("id")]));
    Arc::new(table)
});
