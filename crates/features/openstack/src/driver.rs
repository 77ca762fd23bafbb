//! A resource type with its four actions, and what happens around every action.

use orogen_heat::resource_type::{Fault, ResourceType};
use orogen_heat::{Action, Data, Job, Outcome};
use serde_json::Value;

use crate::api::Api;
use crate::collection::Collection;
use crate::identity::Service;
use crate::json::{items, satisfies, text};

/// The note of the project and region that an object is in.
const HOME: &str = "home";

/// The function that carries out one action of a type.
pub type Step = fn(&Api, &mut Job<'_>) -> Outcome<()>;

/// A resource type with its actions. Most are a [`Rest`](crate::rest::Rest), and the others a [`Driver`].
pub trait CloudType: Sync {
    fn kind(&self) -> &ResourceType;

    /// Whether an old object may have to be deleted before its replacement can be made.
    fn may_go_first(&self) -> bool {
        false
    }

    /// The service that holds its objects.
    fn service(&self) -> Service;

    /// Looks for the object of a create that was never answered. A type whose ids are known beforehand
    /// has nothing to look for.
    fn recover(&self, _: &Api, _: &mut Job<'_>) -> Outcome<()> {
        Ok(())
    }

    /// Carries out an action. A delete has no id if the create got no further than helper objects.
    fn act(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()>;
}

/// A resource type that has a function of its own for each action.
pub struct Driver {
    pub kind: ResourceType,
    /// Where its objects are listed. For a link, those at one of its ends.
    pub collection: Collection<'static>,
    pub create: Step,
    pub read: Step,
    /// The update. A type that has no updatable property gives its `read`.
    pub update: Step,
    pub delete: Step,
}

impl CloudType for Driver {
    fn kind(&self) -> &ResourceType {
        &self.kind
    }

    fn service(&self) -> Service {
        self.collection.service
    }

    fn recover(&self, api: &Api, job: &mut Job<'_>) -> Outcome<()> {
        self.collection.recover(api, job)
    }

    fn act(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        match action {
            Action::Create => (self.create)(api, job),
            Action::Read => (self.read)(api, job),
            Action::Update => (self.update)(api, job),
            Action::Delete => (self.delete)(api, job),
        }
    }
}

impl dyn CloudType {
    /// Carries out an action, after checking that the credentials are for the object's project and
    /// region.
    pub fn perform(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        let (token, endpoint) = (api.token()?, api.endpoint(self.service())?);
        let home = format!("project {} of region {:?}", token.project_id, endpoint.region);
        // Elsewhere every object would seem to be gone, and the stack would forget them all.
        let noted = job.notes.entry(HOME).or_insert_with(|| home.as_str().into());
        if *noted != home {
            let (noted, cure) = (text(noted), "Use those of the stack");
            let why = format!("It was made in {noted}, and the credentials are for {home}. {cure}");
            return Err(why.into());
        }
        if action != Action::Create && job.id.is_empty() {
            self.recover(api, job)?;
        }
        let outcome = match action {
            Action::Read if job.id.is_empty() => Ok(()),
            _ => self.act(api, action, job),
        };
        if action == Action::Create && job.id.is_empty() && job.notes.len() == 1 {
            job.notes.clear();
        }
        outcome
    }
}

/// The usual delete, for a collection whose objects are gone once it answers.
pub fn remove(collection: Collection, api: &Api, job: &Job<'_>) -> Outcome<()> {
    if job.id.is_empty() { Ok(()) } else { collection.remove(api, job, &job.id) }
}

/// Returns the name from the template, or else the one that Heat would give, cut in the middle to
/// `limit`.
pub fn name(properties: &Value, job: &Job<'_>, limit: usize) -> String {
    let letters: Vec<_> = job.default_name.chars().collect();
    match text(&properties["name"]) {
        "" if letters.len() > limit => {
            letters[..2].iter().chain(&['-']).chain(&letters[letters.len() + 3 - limit..]).collect()
        }
        "" => job.default_name.clone(),
        given => given.to_owned(),
    }
}

/// Takes the attributes that are the object's own fields. The job drops those that its type does not have.
pub fn take_attributes(job: &mut Job<'_>, object: &Value) {
    job.attributes = crate::json::fields(object);
    if job.wants("show") {
        job.attributes.insert("show".into(), object.clone());
    }
}

/// Reports drift, unless `actual` is only another way to write what the template has.
pub fn observe(job: &mut Job<'_>, property: &str, actual: &Value) {
    if !satisfies(actual, &job.properties[property]) {
        job.observed.insert(property.into(), actual.clone());
    }
}

/// Returns the items that a list property has gained, and those that it has lost.
pub fn list_changes(job: &Job<'_>, property: &str) -> [Vec<Value>; 2] {
    let (old, new) = (items(&job.previous[property]), items(&job.properties[property]));
    [(new, old), (old, new)]
        .map(|(these, those)| these.iter().filter(|it| !those.contains(it)).cloned().collect())
}

/// Whether a property has a value, or will have one.
pub fn is_given(value: &Data) -> bool {
    value.is_later() || value.is_truthy()
}

fn is_certain(value: &Data) -> bool {
    value.is_id() || !value.is_later() && value.is_truthy()
}

pub fn any_given(properties: &Data, names: &[&str]) -> bool {
    names.iter().any(|name| is_given(properties.get(name)))
}

/// Of the properties that are known, at most one may be given. At least one of all must be, if `is_required`.
pub fn one_of(properties: &Data, names: &[&str], is_required: bool) -> Result<(), Fault> {
    let certain: Vec<_> = names.iter().filter(|name| is_certain(properties.get(name))).collect();
    match certain[..] {
        [first, second, ..] => Err(Fault::new(second, format!("cannot go with {first}. Keep one"))),
        _ if is_required && !any_given(properties, names) => {
            Err(Fault::here(format!("must have one of: {}", names.join(", "))))
        }
        _ => Ok(()),
    }
}

/// Demands a property, in the case that `when` describes.
pub fn needs(properties: &Data, name: &str, when: &str) -> Result<(), Fault> {
    match is_given(properties.get(name)) {
        true => Ok(()),
        false => Err(Fault::new(name, format!("is required {when}"))),
    }
}

/// Refuses a property whose value is known, in the case that `when` describes.
pub fn forbids(properties: &Data, name: &str, when: &str) -> Result<(), Fault> {
    match is_certain(properties.get(name)) {
        true => Err(Fault::new(name, format!("cannot be given {when}"))),
        false => Ok(()),
    }
}

/// Checks each item of a list that is known.
pub fn each(
    properties: &Data,
    list: &str,
    check: impl Fn(&Data) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut known =
        properties.get(list).items().iter().enumerate().filter(|(_, item)| !item.is_later());
    known
        .try_for_each(|(index, item)| check(item).map_err(|fault| fault.within(index).within(list)))
}
