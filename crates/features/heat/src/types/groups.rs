//! What a template may say about groups, and about the policies that scale them.

use crate::data::Data;
use crate::resource_type::{Container, Fault, Implementation, Property, ResourceType, Shape};

const fn count(name: &'static str) -> Property {
    Property::integer(name, 0, i64::MAX)
}

const MEMBER: Shape = Shape::Record(&[
    Property::text("type").required(),
    Property::map("properties"),
    Property::map("metadata"),
]);
const REMOVAL: Shape = Shape::Record(&[Property::list("resource_list", &Shape::Any)]);

pub(crate) static GROUP: ResourceType = ResourceType {
    name: "OS::Heat::ResourceGroup",
    implementation: Implementation::Container(Container::ResourceGroup),
    attributes: &["refs", "refs_map", "removed_rsrc_list"],
    properties: &[
        count("count").default("1"),
        Property::text("index_var").default("\"%index%\""),
        Property::new("resource_def", MEMBER).required(),
        Property::list("removal_policies", &REMOVAL),
        Property::text("removal_policies_mode").one_of(&["append", "update"]),
    ],
    ..ResourceType::DEFAULT
};

pub(crate) static CHAIN: ResourceType = ResourceType {
    name: "OS::Heat::ResourceChain",
    implementation: Implementation::Container(Container::ResourceChain),
    attributes: &["refs"],
    properties: &[
        Property::texts("resources").required(),
        Property::flag("concurrent"),
        Property::map("resource_properties"),
    ],
    ..ResourceType::DEFAULT
};

const BATCH_SIZE: Property = Property::integer("max_batch_size", 1, i64::MAX).default("1");
const PAUSE: Property = Property::new("pause_time", Shape::Number).default("0");
const ROLLING: Shape = Shape::Record(&[BATCH_SIZE, count("min_in_service").default("0"), PAUSE]);

/// The `update_policy` of a resource group or of a group of deployments.
pub(crate) const UPDATE_POLICY: &[Property] = &[
    Property::new("batch_create", Shape::Record(&[BATCH_SIZE, PAUSE])),
    Property::new("rolling_update", ROLLING),
];

/// The `update_policy` of an instance group.
pub(crate) const INSTANCE_UPDATE_POLICY: &[Property] = &[Property::new(
    "RollingUpdate",
    Shape::Record(&[
        Property::integer("MaxBatchSize", 1, i64::MAX).default("1"),
        count("MinInstancesInService").default("0"),
        Property::text("PauseTime").default("\"PT0S\""),
    ]),
)];

pub(crate) static SCALING_GROUP: ResourceType = ResourceType {
    name: "OS::Heat::AutoScalingGroup",
    implementation: Implementation::Container(Container::ScalingGroup),
    attributes: &["current_size", "outputs", "outputs_list", "refs", "refs_map"],
    properties: &[
        Property::new("cooldown", Shape::Integer),
        count("desired_capacity"),
        count("max_size").required(),
        count("min_size").required(),
        Property::new("resource", MEMBER).required(),
        Property::new("rolling_updates", ROLLING)
            .default(r#"{"max_batch_size": 1, "min_in_service": 0, "pause_time": 0}"#),
    ],
    check: check_sizes,
    ..ResourceType::DEFAULT
};

pub(crate) fn check_sizes(properties: &Data) -> Result<(), Fault> {
    let [least, desired, most] =
        ["min_size", "desired_capacity", "max_size"].map(|name| properties.get(name).as_integer());
    let exceeds = |a: Option<i128>, b: Option<i128>| a.zip(b).is_some_and(|(a, b)| a > b);
    if exceeds(least, most) {
        Err(Fault::new("min_size", "must not be more than max_size"))
    } else if exceeds(least, desired) || exceeds(desired, most) {
        Err(Fault::new("desired_capacity", "must be from min_size to max_size"))
    } else {
        Ok(())
    }
}

pub(crate) static SCALING_POLICY: ResourceType = ResourceType {
    name: "OS::Heat::ScalingPolicy",
    implementation: Implementation::ScalingPolicy,
    attributes: &["alarm_url", "signal_url"],
    properties: &[
        Property::text("adjustment_type")
            .one_of(&["change_in_capacity", "exact_capacity", "percent_change_in_capacity"])
            .required()
            .updatable(),
        Property::text("auto_scaling_group_id").required(),
        Property::new("cooldown", Shape::Number).updatable(),
        count("min_adjustment_step").updatable(),
        Property::new("scaling_adjustment", Shape::Number).required().updatable(),
    ],
    check: |properties| {
        let is_absolute =
            properties.get("adjustment_type").as_str().is_some_and(|it| !it.starts_with("percent"));
        match is_absolute && !properties.get("min_adjustment_step").is_null() {
            true => {
                Err(Fault::new("min_adjustment_step", "goes only with percent_change_in_capacity"))
            }
            false => Ok(()),
        }
    },
    ..ResourceType::DEFAULT
};

const PAIR: Shape =
    Shape::Record(&[Property::text("Key").required(), Property::text("Value").required()]);
const USE_SCALING_GROUP: &str = "Use an OS::Heat::AutoScalingGroup of OS::Nova::Server";

pub(crate) static INSTANCE_GROUP: ResourceType = ResourceType {
    name: "OS::Heat::InstanceGroup",
    implementation: Implementation::Container(Container::InstanceGroup),
    attributes: &["InstanceList"],
    properties: &[
        // Heat requires it, and makes no use of it.
        Property::list("AvailabilityZones", &Shape::Any).required(),
        Property::text("LaunchConfigurationName").required(),
        Property::refused("LoadBalancerNames", "Give each server an OS::Octavia::PoolMember"),
        count("Size").required(),
        Property::list("Tags", &PAIR),
    ],
    ..ResourceType::DEFAULT
};

pub(crate) static LAUNCH_CONFIGURATION: ResourceType = ResourceType {
    name: "AWS::AutoScaling::LaunchConfiguration",
    implementation: Implementation::LaunchConfiguration,
    properties: &[
        Property::refused("BlockDeviceMappings", USE_SCALING_GROUP),
        Property::text("ImageId").required(),
        Property::refused("InstanceId", USE_SCALING_GROUP),
        Property::text("InstanceType").required(),
        Property::text("KeyName"),
        Property::list("NovaSchedulerHints", &PAIR),
        Property::texts("SecurityGroups"),
        Property::text("UserData"),
    ],
    ..ResourceType::DEFAULT
};
