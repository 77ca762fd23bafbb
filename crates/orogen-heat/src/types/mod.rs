//! The `OS::Heat::` types, which need no cloud.

mod dump;
mod mime;
mod random;

use orogen_syntax::Span;

use crate::codes;
use crate::data::{Data, Outcome};
use crate::kind::{Action, Implementation, Job, Kind, Property, Shape};

pub use dump::to_yaml;
pub(crate) use random::suffix;

const GROUP_NAME: Property = Property::text("group").default("\"Heat::Ungrouped\"");
const IO_TYPE: Property =
    Property::text("type").one_of(&["String", "Number", "CommaDelimitedList", "Json", "Boolean"]);

static CLOUD_CONFIG: Kind = Kind {
    implementation: Implementation::CloudConfig,
    attributes: &["config"],
    ..Kind::new("OS::Heat::CloudConfig", &[Property::map("cloud_config")])
};

static MULTIPART_MIME: Kind = Kind {
    implementation: Implementation::MultipartMime,
    attributes: &["config"],
    ..Kind::new(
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

static SOFTWARE_CONFIG: Kind = Kind {
    implementation: Implementation::SoftwareConfig,
    attributes: &["config"],
    ..Kind::new(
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

static VALUE: Kind = Kind {
    implementation: Implementation::Value,
    attributes: &["value"],
    ..Kind::new(
        "OS::Heat::Value",
        &[
            Property::new("value", Shape::Any).required().updatable(),
            Property::text("type")
                .one_of(&["string", "number", "comma_delimited_list", "json", "boolean"])
                .updatable(),
        ],
    )
};

/// It takes any property, and has every attribute, as null.
static NONE: Kind =
    Kind { implementation: Implementation::Placeholder, ..Kind::new("OS::Heat::None", &[]) };

/// Stands for a nested template, a group or a chain, and is made once all its members are.
pub(crate) static STACK: Kind =
    Kind { implementation: Implementation::NestedStack, ..Kind::new("OS::Heat::NestedStack", &[]) };

const MEMBER: Shape = Shape::Record(&[
    Property::text("type").required(),
    Property::map("properties"),
    Property::map("metadata"),
]);
const REMOVAL: Shape = Shape::Record(&[Property::new("resource_list", Shape::List(&Shape::Any))]);

pub(crate) static GROUP: Kind = Kind {
    implementation: Implementation::ResourceGroup,
    ..Kind::new(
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

pub(crate) static CHAIN: Kind = Kind {
    implementation: Implementation::ResourceChain,
    ..Kind::new(
        "OS::Heat::ResourceChain",
        &[
            Property::texts("resources").required(),
            Property::flag("concurrent"),
            Property::map("resource_properties"),
        ],
    )
};

/// Those that a template can name.
pub(crate) static ALL: [&Kind; 8] = [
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
pub(crate) fn derived(kind: &Kind, properties: &Data, span: Span) -> Option<Data> {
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

pub(crate) fn perform(kind: &Kind, action: Action, job: &mut Job<'_>) -> Outcome<()> {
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
