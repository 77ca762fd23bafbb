//! The `OS::Heat::` types, which need no cloud.

mod dump;
pub(crate) mod groups;
mod mime;
mod random;
pub(crate) mod software;
mod timed;

use orogen_syntax::Span;

use self::software::GROUP_NAME;
use crate::codes;
use crate::data::{Data, Outcome};
use crate::resource_type::{Action, Container, Implementation, Job, Property, ResourceType, Shape};

pub use dump::to_yaml;
pub use mime::with_first_part;
pub(crate) use random::suffix;

static CLOUD_CONFIG: ResourceType = ResourceType {
    name: "OS::Heat::CloudConfig",
    implementation: Implementation::CloudConfig,
    attributes: &["config"],
    properties: &[Property::map("cloud_config")],
    ..ResourceType::DEFAULT
};

static MULTIPART_MIME: ResourceType = ResourceType {
    name: "OS::Heat::MultipartMime",
    implementation: Implementation::MultipartMime,
    attributes: &["config"],
    properties: &[GROUP_NAME, Property::list("parts", &mime::PART)],
    ..ResourceType::DEFAULT
};

static VALUE: ResourceType = ResourceType {
    name: "OS::Heat::Value",
    implementation: Implementation::Value,
    attributes: &["value"],
    properties: &[
        Property::new("value", Shape::Any).required().updatable(),
        Property::text("type")
            .one_of(&["string", "number", "comma_delimited_list", "json", "boolean"])
            .updatable(),
    ],
    ..ResourceType::DEFAULT
};

/// The type that takes any property, and has every attribute, as null.
static NONE: ResourceType = ResourceType {
    name: "OS::Heat::None",
    implementation: Implementation::Placeholder,
    ..ResourceType::DEFAULT
};

/// Stands for a nested template, a group or a chain, and is made once all its members are.
pub(crate) static STACK: ResourceType = ResourceType {
    name: "OS::Heat::NestedStack",
    implementation: Implementation::Container(Container::NestedStack),
    ..ResourceType::DEFAULT
};

const CONTEXT: Shape = Shape::Record(&[
    Property::text("region_name"),
    Property::refused("credential_secret_id", OTHER_CLOUD),
    Property::refused("ca_cert", OTHER_CLOUD),
    Property::refused("insecure", OTHER_CLOUD),
]);
const OTHER_CLOUD: &str = "Make the stack in the other cloud with a command of its own";

pub(crate) static REMOTE_STACK: ResourceType = ResourceType {
    name: "OS::Heat::Stack",
    implementation: Implementation::Container(Container::RemoteStack),
    attributes: &["outputs", "stack_name"],
    properties: &[
        Property::new("context", CONTEXT),
        Property::map("parameters"),
        Property::text("template").required(),
        Property::new("timeout", Shape::Integer),
    ],
    ..ResourceType::DEFAULT
};

/// The types that a template can name.
pub(crate) static ALL: &[&ResourceType] = &[
    &CLOUD_CONFIG,
    &MULTIPART_MIME,
    &NONE,
    &REMOTE_STACK,
    &VALUE,
    &groups::CHAIN,
    &groups::GROUP,
    &groups::INSTANCE_GROUP,
    &groups::LAUNCH_CONFIGURATION,
    &groups::SCALING_GROUP,
    &groups::SCALING_POLICY,
    &random::RANDOM_STRING,
    &software::COMPONENT,
    &software::CONFIG,
    &software::DEPLOYMENT_GROUP,
    &software::STRUCTURED_CONFIG,
    &software::STRUCTURED_DEPLOYMENT_GROUP,
    &timed::DELAY,
    &timed::TEST_RESOURCE,
];

/// The attribute of a type that only reshapes its properties. It is computed while lowering, so a plan
/// shows it whole, and it keeps the order of its keys.
pub(crate) fn derived(kind: &ResourceType, properties: &Data, span: Span) -> Option<Data> {
    let finish = |input: &Data, step: fn(&Data) -> Outcome| {
        input.clone().then(codes::INVALID_PROPERTY, span, step)
    };
    Some(match kind.implementation {
        Implementation::Value => properties.get("value").clone(),
        Implementation::SoftwareConfig => properties.get("config").clone(),
        Implementation::SoftwareComponent => properties.get("configs").clone(),
        Implementation::CloudConfig => finish(properties.get("cloud_config"), |config| {
            let text = if config.is_null() { "null\n...\n".into() } else { to_yaml(config) };
            Ok(format!("#cloud-config\n{text}").into())
        }),
        Implementation::MultipartMime => finish(properties.get("parts"), mime::message),
        _ => return None,
    })
}

pub(crate) fn perform(action: Action, job: &mut Job<'_>) -> Outcome<()> {
    let is_create = action == Action::Create;
    if is_create {
        job.id = uuid::Uuid::new_v4().to_string();
    }
    match job.kind.implementation {
        Implementation::RandomString if is_create => {
            job.id.clone_from(&job.default_name);
            job.attributes.insert("value".into(), random::generate(&job.properties).into());
        }
        Implementation::ScalingPolicy => {
            for name in job.kind.attributes {
                job.attributes.insert((*name).into(), crate::scaling::address_of(&job.id).into());
            }
        }
        Implementation::Delay => timed::delay(action, job)?,
        Implementation::TestResource => timed::test(action, job)?,
        _ => {}
    }
    Ok(())
}
