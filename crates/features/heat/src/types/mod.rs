//! The `OS::Heat::` types, which need no cloud.

mod dump;
mod mime;
mod random;

use orogen_syntax::Span;

use crate::codes;
use crate::data::{Data, Outcome};
use crate::resource_type::{Action, Implementation, Job, Property, ResourceType, Shape};

pub use dump::to_yaml;
pub(crate) use random::suffix;

const GROUP_NAME: Property = Property::text("group").default("\"Heat::Ungrouped\"");
const IO_TYPE: Property =
    Property::text("type").one_of(&["String", "Number", "CommaDelimitedList", "Json", "Boolean"]);

static CLOUD_CONFIG: ResourceType = ResourceType {
    implementation: Implementation::CloudConfig,
    attributes: &["config"],
    ..ResourceType::new("OS::Heat::CloudConfig", &[Property::map("cloud_config")])
};

static MULTIPART_MIME: ResourceType = ResourceType {
    implementation: Implementation::MultipartMime,
    attributes: &["config"],
    ..ResourceType::new(
        "OS::Heat::MultipartMime",
        &[GROUP_NAME, Property::new("parts", Shape::List(&mime::PART))],
    )
};

const INPUT: Shape = Shape::Record(&[
    Property::text("name").required(),
    Property::text("description"),
    IO_TYPE,
    Property::new("default", Shape::Any),
    Property::flag("replace_on_change"),
]);
const OUTPUT: Shape = Shape::Record(&[
    Property::text("name").required(),
    Property::text("description"),
    IO_TYPE,
    Property::flag("error_output"),
]);

static SOFTWARE_CONFIG: ResourceType = ResourceType {
    implementation: Implementation::SoftwareConfig,
    attributes: &["config"],
    ..ResourceType::new(
        "OS::Heat::SoftwareConfig",
        &[
            GROUP_NAME,
            Property::text("config"),
            Property::map("options"),
            Property::new("inputs", Shape::List(&INPUT)),
            Property::new("outputs", Shape::List(&OUTPUT)),
        ],
    )
};

static VALUE: ResourceType = ResourceType {
    implementation: Implementation::Value,
    attributes: &["value"],
    ..ResourceType::new(
        "OS::Heat::Value",
        &[
            Property::new("value", Shape::Any).required().updatable(),
            Property::text("type")
                .one_of(&["string", "number", "comma_delimited_list", "json", "boolean"])
                .updatable(),
        ],
    )
};

/// The type that takes any property, and has every attribute, as null.
static NONE: ResourceType = ResourceType {
    implementation: Implementation::Placeholder,
    ..ResourceType::new("OS::Heat::None", &[])
};

/// Stands for a nested template, a group or a chain, and is made once all its members are.
pub(crate) static STACK: ResourceType = ResourceType {
    implementation: Implementation::NestedStack,
    ..ResourceType::new("OS::Heat::NestedStack", &[])
};

const MEMBER: Shape = Shape::Record(&[
    Property::text("type").required(),
    Property::map("properties"),
    Property::map("metadata"),
]);
const REMOVAL: Shape = Shape::Record(&[Property::new("resource_list", Shape::List(&Shape::Any))]);

pub(crate) static GROUP: ResourceType = ResourceType {
    implementation: Implementation::ResourceGroup,
    ..ResourceType::new(
        "OS::Heat::ResourceGroup",
        &[
            Property::integer("count", 0, i64::MAX).default("1"),
            Property::text("index_var").default("\"%index%\""),
            Property::new("resource_def", MEMBER).required(),
            Property::new("removal_policies", Shape::List(&REMOVAL)),
            Property::text("removal_policies_mode").one_of(&["append", "update"]),
        ],
    )
};

pub(crate) static CHAIN: ResourceType = ResourceType {
    implementation: Implementation::ResourceChain,
    ..ResourceType::new(
        "OS::Heat::ResourceChain",
        &[
            Property::texts("resources").required(),
            Property::flag("concurrent"),
            Property::map("resource_properties"),
        ],
    )
};

/// The types that a template can name.
pub(crate) static ALL: [&ResourceType; 8] = [
    &CLOUD_CONFIG,
    &MULTIPART_MIME,
    &NONE,
    &random::KIND,
    &CHAIN,
    &GROUP,
    &SOFTWARE_CONFIG,
    &VALUE,
];

/// The attribute of a type that only reshapes its properties. It is computed while lowering, so a plan
/// shows it whole, and it keeps the order of its keys.
pub(crate) fn derived(kind: &ResourceType, properties: &Data, span: Span) -> Option<Data> {
    let finish = |input: &Data, step: fn(&Data) -> Outcome| {
        input.clone().then(usize::MAX, codes::INVALID_PROPERTY, span, step)
    };
    Some(match kind.implementation {
        Implementation::Value => properties.get("value").clone(),
        Implementation::SoftwareConfig => properties.get("config").clone(),
        Implementation::CloudConfig => finish(properties.get("cloud_config"), |config| {
            let text = if config.is_null() { "null\n...\n".into() } else { to_yaml(config) };
            Ok(format!("#cloud-config\n{text}").into())
        }),
        Implementation::MultipartMime => finish(properties.get("parts"), mime::message),
        _ => return None,
    })
}

pub(crate) fn perform(kind: &ResourceType, action: Action, job: &mut Job<'_>) -> Outcome<()> {
    if action != Action::Create {
        return Ok(());
    }
    job.id = uuid::Uuid::new_v4().to_string();
    if kind.implementation == Implementation::RandomString {
        job.id.clone_from(&job.default_name);
        job.attributes.insert("value".into(), random::generate(&job.properties).into());
    }
    Ok(())
}
