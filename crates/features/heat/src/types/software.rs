//! Software configs, and the groups that deploy one to several servers. A single deployment needs the cloud.

use itertools::Itertools;
use orogen_syntax::Span;

use crate::data::Data;
use crate::resource_type::{Container, Fault, Implementation, Property, ResourceType, Shape};

pub(super) const GROUP_NAME: Property = Property::text("group").default("\"Heat::Ungrouped\"");
const IO_TYPE: Property =
    Property::text("type").one_of(&["String", "Number", "CommaDelimitedList", "Json", "Boolean"]);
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
const OPTIONS: Property = Property::map("options");
const INPUTS: Property = Property::list("inputs", &INPUT);
const OUTPUTS: Property = Property::list("outputs", &OUTPUT);

pub(super) static CONFIG: ResourceType = ResourceType {
    name: "OS::Heat::SoftwareConfig",
    implementation: Implementation::SoftwareConfig,
    attributes: &["config"],
    properties: &[GROUP_NAME, Property::text("config"), OPTIONS, INPUTS, OUTPUTS],
    ..ResourceType::DEFAULT
};

pub(super) static STRUCTURED_CONFIG: ResourceType = ResourceType {
    name: "OS::Heat::StructuredConfig",
    properties: &[GROUP_NAME, Property::map("config"), OPTIONS, INPUTS, OUTPUTS],
    ..CONFIG
};

const STEP: Shape = Shape::Record(&[
    Property::texts("actions").default(r#"["CREATE", "UPDATE"]"#),
    Property::text("config"),
    Property::text("tool").required(),
]);

pub(super) static COMPONENT: ResourceType = ResourceType {
    name: "OS::Heat::SoftwareComponent",
    implementation: Implementation::SoftwareComponent,
    attributes: &["configs"],
    properties: &[Property::list("configs", &STEP).required(), OPTIONS, INPUTS, OUTPUTS],
    check: |properties| {
        let configs = properties.get("configs");
        let actions = configs.items().iter().flat_map(|it| it.get("actions").items());
        if !configs.is_later() && configs.items().is_empty() {
            Err(Fault::new("configs", "must have an item"))
        } else if !actions.filter_map(Data::as_str).all_unique() {
            Err(Fault::new("configs", "must have only one item for each action"))
        } else {
            Ok(())
        }
    },
    ..ResourceType::DEFAULT
};

/// A property that a group hands to each of its deployments, which checks it.
const fn passed(name: &'static str) -> Property {
    Property::new(name, Shape::Any)
}

const SERVERS: Property = Property::map("servers").required();

pub(crate) static DEPLOYMENT_GROUP: ResourceType = ResourceType {
    name: "OS::Heat::SoftwareDeploymentGroup",
    implementation: Implementation::Container(Container::DeploymentGroup(
        "OS::Heat::SoftwareDeployment",
    )),
    attributes: &["deploy_status_codes", "deploy_stderrs", "deploy_stdouts"],
    properties: &[
        SERVERS,
        passed("actions"),
        passed("config"),
        passed("input_values"),
        passed("name"),
        passed("signal_transport"),
    ],
    ..ResourceType::DEFAULT
};

pub(super) static STRUCTURED_DEPLOYMENT_GROUP: ResourceType = ResourceType {
    name: "OS::Heat::StructuredDeploymentGroup",
    implementation: Implementation::Container(Container::DeploymentGroup(
        "OS::Heat::StructuredDeployment",
    )),
    properties: &[
        SERVERS,
        passed("actions"),
        passed("config"),
        passed("input_key"),
        passed("input_values"),
        passed("input_values_validate"),
        passed("name"),
        passed("signal_transport"),
    ],
    ..DEPLOYMENT_GROUP
};

/// Whether a deployment can name an object of this type as its config.
pub(crate) fn is_deployable(kind: &ResourceType) -> bool {
    kind.is_config() || *kind == COMPONENT
}

/// A config as an agent is told of it, or `None` if the type is no config.
pub(crate) fn describe(kind: &ResourceType, name: &str, properties: &Data) -> Option<Data> {
    let config =
        super::derived(kind, properties, Span::default()).filter(|_| is_deployable(kind))?;
    let (group, config) = match *kind == COMPONENT {
        true => ("component".into(), Data::map([("configs", config)])),
        false => (properties.get("group").clone(), config),
    };
    let lists = ["options", "inputs", "outputs"].map(|key| (key, properties.get(key).clone()));
    Some(Data::map(
        [("name", name.into()), ("group", group), ("config", config)].into_iter().chain(lists),
    ))
}
