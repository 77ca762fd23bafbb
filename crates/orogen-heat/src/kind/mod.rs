//! Resource types: what a template may say about each, and the work that makes its objects.

mod job;
mod property;

pub use job::{Job, Made, UNDER_WAY};
pub(crate) use job::{Memory, Surroundings};
pub use property::{Fault, Property, Rule, Shape};
pub(crate) use property::{normalize, with_ids};

use crate::data::{Data, Outcome};

pub struct Kind {
    /// `OS::Neutron::Net`
    pub name: &'static str,
    pub implementation: Implementation,
    pub properties: &'static [Property],
    /// Without `show`, which every type has.
    pub attributes: &'static [&'static str],
    pub has_secret_attributes: bool,
    /// The property whose value is also the object's id.
    pub id_property: Option<&'static str>,
    /// Whether `deletion_policy` may be `Snapshot`.
    pub has_snapshots: bool,
    /// Checks the properties together. They have their defaults, and some may not be known yet.
    pub check: fn(&Data) -> Result<(), Fault>,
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
impl PartialEq for Kind {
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
    Value,
    RandomString,
    /// `OS::Heat::None`, which makes nothing.
    Placeholder,
    NestedStack,
    ResourceGroup,
    ResourceChain,
}

pub type Follows = fn(own: &Data, other: Sibling<'_>, all: &dyn Siblings) -> bool;

#[derive(Clone, Copy)]
pub struct Sibling<'a> {
    pub kind: &'static Kind,
    pub properties: &'a Data,
}

pub trait Siblings {
    /// The resource whose id this value is.
    fn named_by(&self, id: &Data) -> Option<Sibling<'_>>;
}

impl Kind {
    /// A type with no attributes and no rules of its own.
    pub const fn new(name: &'static str, properties: &'static [Property]) -> Self {
        Self {
            name,
            implementation: Implementation::Cloud,
            properties,
            attributes: &[],
            has_secret_attributes: false,
            id_property: None,
            has_snapshots: false,
            check: |_| Ok(()),
            replaces: |_, _| false,
            erases: |_, _| None,
            hands_over: None,
            follows: None,
        }
    }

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

    /// Its name in plans and in the state: `os_neutron_net`.
    pub(crate) fn type_name(&self) -> String {
        self.name.replace("::", "_").to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Read,
    Update,
    Delete,
}

/// The types that need a cloud, and the cloud. Calls block, and may come from many threads.
pub trait Cloud: Send + Sync {
    fn kinds(&self) -> Vec<&'static Kind>;

    /// Logs in, so that bad credentials are one error, before anything is made.
    fn connect(&self) -> Outcome<()>;

    /// `None` if no credentials are set.
    fn project_id(&self) -> Outcome<Option<String>>;

    fn availability_zones(&self) -> Outcome<Vec<String>>;

    /// Whether [`find`](Self::find) knows this custom constraint, such as `nova.flavor`.
    fn can_find(&self, constraint: &str) -> bool;

    /// The id of the one object that has this name or id.
    fn find(&self, constraint: &str, name: &str) -> Outcome<String>;

    fn perform(&self, kind: &Kind, action: Action, job: &mut Job<'_>) -> Outcome<()>;
}
