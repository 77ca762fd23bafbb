//! Resource types: what a template may say about each, and the work that makes its objects.

mod job;
mod property;

pub use job::{Job, OtherObject, Place, UNDER_WAY, UNSETTLED};
pub(crate) use job::{JobRunner, PrivateData};
pub use property::{Fault, Property, Rule, Shape};
pub(crate) use property::{normalize, with_ids};

use std::sync::Arc;

use crate::data::{Data, Outcome};

/// The attribute that holds the outputs of a type that [has them](ResourceType::has_outputs).
pub const OUTPUTS: &str = "outputs";

/// A resource type: its properties, its attributes, and the rules for changing its objects.
pub struct ResourceType {
    /// The name that templates use, such as `OS::Neutron::Net`.
    pub name: &'static str,
    /// An older name that templates may use as well.
    pub former_name: Option<&'static str>,
    pub implementation: Implementation,
    pub properties: &'static [Property],
    /// The names of its attributes, without `show`, which every type has.
    pub attributes: &'static [&'static str],
    /// The attributes that Heat has and orogen refuses, each with what to do instead.
    pub refused_attributes: &'static [(&'static str, &'static str)],
    pub has_secret_attributes: bool,
    /// Whether the outputs of its `config` are attributes too. They are kept in the attribute [`OUTPUTS`].
    pub has_outputs: bool,
    /// The attribute that `get_resource` gives in place of the id.
    pub reference_attribute: Option<&'static str>,
    /// The property whose value is also the object's id.
    pub id_property: Option<&'static str>,
    /// Whether `deletion_policy` may be `Snapshot`.
    pub has_snapshots: bool,
    /// Checks the properties together. They have their defaults, and some may not be known yet.
    pub check: fn(&Data) -> Result<(), Fault>,
    /// Checks the properties against the resources that they name.
    pub check_among: fn(&Data, &dyn Siblings) -> Result<(), Fault>,
    /// Says how a resource with these properties gets its signals, if that is not as in Heat.
    pub substitution: fn(&Data) -> Option<&'static str>,
    /// Whether its actions wait for something that is not theirs, such as a signal. Any number of them may run at
    /// once, and they give up when another resource fails.
    pub waits: bool,
    /// Whether every update of the stack replaces it.
    pub is_always_replaced: bool,
    /// Whether a change of an updatable property needs a new object all the same, given the new properties.
    pub replaces: fn(property: &str, new: &Data) -> bool,
    /// Says what is lost, if an update between these properties erases data.
    pub erases: fn(old: &Data, new: &Data) -> Option<&'static str>,
    /// The property of an old object that its replacement may change, to take over a port or an address.
    pub hands_over: Option<&'static str>,
    /// Whether a resource must wait for another of its template although it does not name it.
    pub follows: Option<Follows>,
}

/// Types are equal if they have the same name.
impl PartialEq for ResourceType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Who makes the objects of a type: the cloud, or this crate for each of the `OS::Heat::` types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implementation {
    /// The [`Cloud`] that lists the type.
    Cloud,
    CloudConfig,
    MultipartMime,
    SoftwareConfig,
    SoftwareComponent,
    Value,
    RandomString,
    Delay,
    TestResource,
    LaunchConfiguration,
    ScalingPolicy,
    /// `OS::Heat::None`, which makes nothing.
    Placeholder,
    /// The type holds other resources, and is lowered to those.
    Container(Container),
}

/// The ways in which a resource holds others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    NestedStack,
    /// `OS::Heat::Stack`, whose template is a property.
    RemoteStack,
    ResourceGroup,
    ResourceChain,
    ScalingGroup,
    InstanceGroup,
    /// A deployment for each of several servers, of the type with this name.
    DeploymentGroup(&'static str),
}

/// A rule that tells whether a resource with the properties `own` must wait for `other`.
pub type Follows = fn(own: &Data, other: Sibling<'_>, all: &dyn Siblings) -> bool;

/// Another resource of the same template, as a [`Follows`] rule sees it.
#[derive(Clone, Copy)]
pub struct Sibling<'a> {
    pub kind: &'static ResourceType,
    pub properties: &'a Data,
}

/// All the resources of one template, as a [`Follows`] rule sees them.
pub trait Siblings {
    /// Returns the resource whose id this value is.
    fn named_by(&self, id: &Data) -> Option<Sibling<'_>>;
}

impl ResourceType {
    /// The base of every declaration: a cloud's type with no properties, attributes or rules of its own.
    pub const DEFAULT: Self = Self {
        name: "",
        former_name: None,
        implementation: Implementation::Cloud,
        properties: &[],
        attributes: &[],
        refused_attributes: &[],
        has_secret_attributes: false,
        has_outputs: false,
        reference_attribute: None,
        id_property: None,
        has_snapshots: false,
        check: |_| Ok(()),
        check_among: |_, _| Ok(()),
        substitution: |_| None,
        waits: false,
        is_always_replaced: false,
        replaces: |_, _| false,
        erases: |_, _| None,
        hands_over: None,
        follows: None,
    };

    /// Whether this crate makes the type's objects itself, without a cloud.
    pub(crate) fn is_local(&self) -> bool {
        self.implementation != Implementation::Cloud
    }

    /// Whether the id of such an object may stand for its text in user data.
    pub(crate) fn is_config(&self) -> bool {
        use Implementation::*;
        matches!(self.implementation, CloudConfig | MultipartMime | SoftwareConfig)
    }

    /// The normalized properties, if they pass the schema and the type's own check.
    pub(crate) fn accept(&self, given: &Data) -> Result<Data, Fault> {
        let properties = normalize(self.properties, given)?;
        (self.check)(&properties).map(|()| properties)
    }

    /// Gives its name in plans and in the state, such as `os_neutron_net`. The first word names the
    /// provider, so it is the same for the `AWS::` types.
    pub(crate) fn type_name(&self) -> String {
        format!("os_{}", self.name.trim_start_matches("OS::").replace("::", "_").to_lowercase())
    }
}

/// What a [`Job`] does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Read,
    Update,
    Delete,
}

/// A cloud, with the resource types that need it. Calls block, and may come from many threads.
pub trait Cloud: Send + Sync {
    /// Returns the resource types that this cloud makes.
    fn kinds(&self) -> Vec<&'static ResourceType>;

    /// Logs in, so that bad credentials are one error, before anything is made.
    fn connect(&self) -> Outcome<()>;

    /// Returns the same cloud, seen in another of its regions.
    fn in_region(&self, region: &str) -> Arc<dyn Cloud>;

    /// Fails if the cloud lacks the service that this type needs. Bad credentials are left to [`connect`](Self::connect).
    fn offers(&self, kind: &ResourceType) -> Outcome<()>;

    /// Whether an old object of this type may have to be deleted before its replacement can be made.
    fn may_go_first(&self, kind: &ResourceType) -> bool;

    /// Returns the state of the alarm with this id, such as `alarm` or `ok`.
    fn alarm_state(&self, id: &str) -> Outcome<String>;

    /// Returns the id of the project, or `None` if no credentials are set.
    fn project_id(&self) -> Outcome<Option<String>>;

    /// Returns the names of the compute availability zones.
    fn availability_zones(&self) -> Outcome<Vec<String>>;

    /// Whether [`find`](Self::find) knows this custom constraint, such as `nova.flavor`.
    fn can_find(&self, constraint: &str) -> bool;

    /// Returns the id of the one object that has this name or id.
    fn find(&self, constraint: &str, name: &str) -> Outcome<String>;

    /// Takes over an object that Heat made, and changes nothing. The job starts with Heat's id and attributes, and
    /// ends as if this cloud had made the object.
    fn adopt(&self, job: &mut Job<'_>) -> Outcome<()>;

    /// Carries out one action on one object of one of this cloud's types.
    fn perform(&self, action: Action, job: &mut Job<'_>) -> Outcome<()>;
}
