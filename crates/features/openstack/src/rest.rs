//! The one driver of all the types whose objects are plain members of a REST collection.

use orogen_heat::resource_type::ResourceType;
use orogen_heat::{Action, Job, Outcome};
use serde_json::Value;

use crate::api::Api;
use crate::collection::{Collection, NETWORKS, poll};
use crate::driver::{self, CloudType, Step, take_attributes};
use crate::identity::Service;
use crate::json::{fields, satisfies, text};

/// A step that is given the object as the service has just shown it.
type Look = fn(&Api, &mut Job<'_>, &Value) -> Outcome<()>;

/// The declaration of a type whose properties are, for the most part, the fields of its requests.
///
/// Each service has a base declaration with its own habits, and a type states only what differs.
pub struct Rest {
    pub kind: ResourceType,
    pub collection: Collection<'static>,
    /// The property with the id of the object that this one belongs to, if the path has one.
    pub parent: Option<&'static str>,
    /// The properties whose fields have other names.
    pub renames: &'static [(&'static str, &'static str)],
    /// The properties that are left out of the request, for `finish` to see to.
    pub apart: &'static [&'static str],
    /// The length to which the name is cut that an object gets if its template gives none.
    pub name_limit: usize,
    /// Puts the fields in the form that the service takes.
    pub shape: fn(&mut Value, &Job<'_>),
    /// The fields by which an object is found again, if the answer to its create is lost.
    pub marks: &'static [&'static str],
    /// Gives the value that undoes a field which the template no longer has. `None` leaves it as it is.
    pub cleared: fn(field: &str, old: &Value) -> Option<Value>,
    /// The updatable properties whose drift is not looked for.
    pub unwatched: &'static [&'static str],
    /// Whether the service has ended its work on an object. It fails if that went wrong.
    pub is_settled: fn(&Value) -> Outcome<bool>,
    /// Whether an object outlasts the answer to its delete.
    pub lingers: bool,
    /// Whether the service refuses a new object while the one that it replaces exists, which then goes first.
    pub is_in_the_way: Option<fn(old: &Value, request: &Value) -> bool>,
    /// Runs before a create, when the job has no id, and before an update.
    pub prepare: Step,
    /// Runs after a create or an update.
    pub finish: fn(&Api, &mut Job<'_>, Collection<'_>, &mut Value) -> Outcome<()>,
    /// Adds the attributes that are not fields of the object.
    pub describe: Look,
    /// Adds the drift that is not in fields of the object.
    pub observe: Look,
    pub before_delete: Step,
}

impl Rest {
    /// The base of every declaration, which must give at least `kind` and `collection`.
    pub const DEFAULT: Self = Self {
        kind: ResourceType::DEFAULT,
        collection: NETWORKS,
        parent: None,
        renames: &[],
        apart: &[],
        name_limit: 255,
        shape: |_, _| {},
        marks: &["name"],
        cleared: |_, _| Some(Value::Null),
        unwatched: &[],
        is_settled: |_| Ok(true),
        lingers: false,
        is_in_the_way: None,
        prepare: |_, _| Ok(()),
        finish: |_, _, _, _| Ok(()),
        describe: |_, _, _| Ok(()),
        observe: |_, _, _| Ok(()),
        before_delete: |_, _| Ok(()),
    };

    fn field_of<'a>(&self, property: &'a str) -> &'a str {
        self.renames.iter().find(|(name, _)| *name == property).map_or(property, |it| it.1)
    }

    /// Converts properties to the body of a create.
    pub fn request(&self, properties: &Value, job: &Job<'_>) -> Value {
        let is_sent = |name: &str| !self.apart.contains(&name) && self.parent != Some(name);
        let sent =
            fields(properties).into_iter().filter(|(name, it)| is_sent(name) && !it.is_null());
        let mut body: Value =
            sent.map(|(name, it)| (self.field_of(&name).to_owned(), it)).collect();
        if self.kind.properties.iter().any(|it| it.name == "name") {
            body["name"] = driver::name(properties, job, self.name_limit).into();
        }
        (self.shape)(&mut body, job);
        body
    }

    fn parent_id(&self, job: &Job<'_>) -> Outcome<String> {
        let Some(property) = self.parent else {
            return Ok(String::new());
        };
        match text(&job.properties[property]) {
            "" => Err(format!("It cannot be found without its property {property}").into()),
            id => Ok(id.to_owned()),
        }
    }

    fn create(&self, api: &Api, job: &mut Job<'_>, all: Collection<'_>) -> Outcome<()> {
        (self.prepare)(api, job)?;
        let body = self.request(&job.properties, job);
        if let Some(is_in_the_way) = self.is_in_the_way {
            for other in &job.others {
                if all.get(api, &other.id)?.is_some_and(|old| is_in_the_way(&old, &body)) {
                    self.remove(api, job, all, &other.id)?;
                }
            }
        }
        let object = all.create(api, job, body, self.marks)?;
        self.conclude(api, job, all, object)
    }

    /// Sends only the fields that have changed.
    fn update(&self, api: &Api, job: &mut Job<'_>, all: Collection<'_>) -> Outcome<()> {
        (self.prepare)(api, job)?;
        let [old, new] = [&job.previous, &job.properties].map(|it| fields(&self.request(it, job)));
        let dropped = old.iter().filter(|(key, _)| !new.contains_key(*key));
        let dropped =
            dropped.filter_map(|(key, old)| Some((key.clone(), (self.cleared)(key, old)?)));
        let changed = new.clone().into_iter().filter(|(key, value)| old.get(key) != Some(value));
        let body: Value = changed.chain(dropped).collect();
        let object = match fields(&body).is_empty() {
            true => all.require(api, &job.id)?,
            false => all.update_own(api, job, body)?,
        };
        self.conclude(api, job, all, object)
    }

    fn conclude(
        &self,
        api: &Api,
        job: &mut Job<'_>,
        all: Collection<'_>,
        mut object: Value,
    ) -> Outcome<()> {
        if !(self.is_settled)(&object)? {
            object = all.wait(api, job, &job.id, self.is_settled)?;
        }
        (self.finish)(api, job, all, &mut object)?;
        take_attributes(job, &object);
        (self.describe)(api, job, &object)
    }

    fn read(&self, api: &Api, job: &mut Job<'_>, all: Collection<'_>) -> Outcome<()> {
        let Some(object) = all.read(api, job)? else {
            return Ok(());
        };
        let request = self.request(&job.properties, job);
        let updatable = self.kind.properties.iter().filter(|it| it.is_updatable).map(|it| it.name);
        for property in updatable.filter(|name| !self.unwatched.contains(name)) {
            let field = self.field_of(property);
            let wanted = match self.apart.contains(&property) {
                true => job.properties.get(property),
                false => request.get(field),
            };
            if let (Some(actual), Some(wanted)) = (object.get(field), wanted)
                && !satisfies(actual, wanted)
            {
                job.observed.insert(property.into(), actual.clone());
            }
        }
        take_attributes(job, &object);
        (self.describe)(api, job, &object)?;
        (self.observe)(api, job, &object)
    }

    fn remove(&self, api: &Api, job: &Job<'_>, all: Collection<'_>, id: &str) -> Outcome<()> {
        all.remove(api, job, id)?;
        if !self.lingers {
            return Ok(());
        }
        poll(job, || match all.get(api, id)? {
            Some(object) => (self.is_settled)(&object).map(|_| None),
            None => Ok(Some(())),
        })
    }
}

impl CloudType for Rest {
    fn kind(&self) -> &ResourceType {
        &self.kind
    }

    fn may_go_first(&self) -> bool {
        self.is_in_the_way.is_some()
    }

    fn service(&self) -> Service {
        self.collection.service
    }

    fn recover(&self, api: &Api, job: &mut Job<'_>) -> Outcome<()> {
        self.collection.within(&self.parent_id(job)?).recover(api, job)
    }

    fn act(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        let parent = self.parent_id(job)?;
        let all = self.collection.within(&parent);
        match action {
            Action::Create => self.create(api, job, all),
            Action::Read => self.read(api, job, all),
            Action::Update => self.update(api, job, all),
            Action::Delete if job.id.is_empty() => Ok(()),
            Action::Delete => {
                (self.before_delete)(api, job)?;
                self.remove(api, job, all, &job.id)
            }
        }
    }
}
