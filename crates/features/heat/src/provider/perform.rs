//! Creates, reads, updates and deletes, through the type's own code.

use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use orogen_addr::ConfigResource;
use orogen_provider::{Answer, Problem, Remote};
use orogen_state::{Attributes, InstanceState, Object as Stored};
use orogen_value::{Marks, Value};

use super::Service;
use super::object::Object;
use super::plan::LookupPhase;
use crate::data::{Data, Field, Outcome};
use crate::error::Error;
use crate::resource_type::{Action, Job, JobRunner, OtherObject, Place, ResourceType};
use crate::types;

/// The surroundings of one job.
struct JobContext<'a> {
    service: &'a Service,
    object: &'a Object,
    /// For a create, the objects that its resource had before.
    before: Option<&'a InstanceState>,
    warnings: RefCell<Vec<Problem>>,
}

/// What came of one job.
pub(super) struct JobResult {
    pub object: Object,
    pub observed: Data,
    pub is_gone: bool,
    pub problems: Vec<Problem>,
}

impl Service {
    pub(super) fn create(&self, mut new: Object) -> Answer<Remote> {
        let (name, before) = (new.block_name(), self.ledger.instance(&new.addr()));
        if let Some(block) = self.stack.blocks.get(&name) {
            let own = block.path.last().map_or("", |it| it.as_str());
            let suffix = types::suffix(uuid::Uuid::new_v4().as_bytes());
            new.memory.name = format!("{}-{own}-{suffix}", block.stack_name);
        }
        if new.is_external() {
            let mut done = self.run(Action::Read, &new, None, None);
            if done.is_gone {
                let detail = format!("There is no {} with this id", new.kind.name);
                let problem = self.problem(&new, "External object not found", &detail.into());
                done.problems.push(problem.at("external_id"));
            }
            let value = done.problems.is_empty().then(|| done.object.remote());
            return Answer { value, problems: done.problems };
        }
        if let Some(inventory) = &self.settings.inventory {
            return self.adopt(inventory, new);
        }
        // What a failed create has left may hold a name or an address that the new object needs. A wait holds
        // neither, and takes up where the last one stopped.
        for (_, left) in before.objects().filter(|(_, object)| object.tainted && !new.kind.waits) {
            let Some(left) = self.revive(new.kind, left).filter(|it| !it.is_kept()) else {
                continue;
            };
            let problems = self.run(Action::Delete, &left, None, None).problems;
            if problems.iter().any(Problem::is_error) {
                return Answer { value: None, problems };
            }
        }
        if let Err(problem) = self.look_up(&mut new, LookupPhase::Applying) {
            return Answer::failed(problem);
        }
        new.set("id", "".into());
        let JobResult { object, problems, .. } =
            self.run(Action::Create, &new, None, Some(&before));
        let exists = !object.id().is_empty() || !object.memory.notes.is_empty();
        Answer { value: exists.then(|| object.remote()), problems }
    }

    /// `prior` has the memory of the plan, which has dropped the names that are no longer used.
    pub(super) fn update(&self, mut prior: Object, mut new: Object) -> Answer<Remote> {
        let stored = self.ledger.instance(&new.addr()).current;
        prior.memory =
            stored.and_then(|it| self.revive(new.kind, &it)).map_or(prior.memory, |it| it.memory);
        if !new.is_external()
            && let Err(problem) = self.look_up(&mut new, LookupPhase::Applying)
        {
            return Answer::failed(problem);
        }
        if new.is_external() || prior.properties() == new.properties() && !prior.is_unsettled() {
            return Answer::of(new.remote());
        }
        let old = self.with_wanted_drift(&prior, &new);
        let JobResult { mut object, problems, .. } =
            self.run(Action::Update, &new, Some(&old), None);
        if problems.iter().any(Problem::is_error) {
            prior.memory.notes = object.memory.notes;
            return Answer { value: Some(prior.remote()), problems };
        }
        // Others have been planned with the attributes that the plan knew.
        let planned = new.value.get("attributes").and_then(Value::as_entries);
        let attributes = planned.unwrap_or_default().iter().map(|(name, planned)| {
            let actual = object.value.get("attributes").and_then(|it| it.get(name));
            let value = Some(planned).filter(|it| it.is_known()).or(actual);
            (name.clone(), value.cloned().unwrap_or(Value::NULL))
        });
        object.set("attributes", Value::object(attributes));
        Answer { value: Some(object.remote()), problems }
    }

    pub(super) fn delete(&self, old: Object) -> Vec<Problem> {
        let instance = self.ledger.instance(&old.addr());
        let current = instance.current.and_then(|it| self.revive(old.kind, &it));
        // Where ids are names, a replacement has taken over the object's id.
        let is_taken_over =
            current.is_some_and(|it| it.id() == old.id() && it.memory.name != old.memory.name);
        if old.is_kept() || is_taken_over && !old.id().is_empty() {
            return Vec::new();
        }
        self.run(Action::Delete, &old, None, None).problems
    }

    /// Reads an object from the form in which the state holds it.
    pub(super) fn revive(&self, kind: &'static ResourceType, stored: &Stored) -> Option<Object> {
        Object::of_stored(kind, &self.schema_of(kind)?.block, stored)
    }

    fn with_id(&self, id: &str) -> Option<Object> {
        let (type_name, stored) = self.ledger.with_id(id)?;
        self.revive(self.kinds.get(&type_name)?, &stored)
    }

    pub(super) fn software_config(&self, id: &str) -> Option<Data> {
        let config = self.with_id(id)?;
        types::software::describe(config.kind, &config.memory.name, &config.properties().into())
    }

    pub(super) fn run(
        &self,
        action: Action,
        object: &Object,
        prior: Option<&Object>,
        before: Option<&InstanceState>,
    ) -> JobResult {
        let verb = format!("{action:?}").to_lowercase();
        self.run_job(&verb, object, prior, before, |job| match object.kind.is_local() {
            true => types::perform(action, job),
            false => self.cloud_of(object).perform(action, job),
        })
    }

    /// Has `work` do something to an object. `verb` says what, for an error.
    pub(super) fn run_job(
        &self,
        verb: &str,
        object: &Object,
        prior: Option<&Object>,
        before: Option<&InstanceState>,
        work: impl FnOnce(&mut Job<'_>) -> Outcome<()>,
    ) -> JobResult {
        let kind = object.kind;
        let context = JobContext { service: self, object, before, warnings: RefCell::default() };
        let instance = self.ledger.instance(&object.addr());
        let others = instance.objects().filter_map(|(_, it)| self.revive(kind, it));
        let others =
            others.filter(|it| it.memory.name != object.memory.name && !it.id().is_empty());
        let properties = |object: &Object| Data::from(object.properties()).to_serde();
        let others = others.filter(|it| !it.is_external());
        let others = others.map(|it| OtherObject { id: it.id(), notes: it.memory.notes });
        let attributes = prior.unwrap_or(object).field("attributes").to_serde();
        let mut job = Job {
            kind,
            id: object.id(),
            default_name: object.memory.name.clone(),
            properties: properties(object),
            previous: prior.map(properties).unwrap_or_default(),
            notes: object.memory.notes.clone(),
            attributes: attributes.as_object().cloned().unwrap_or_default(),
            observed: Default::default(),
            is_gone: false,
            takes_snapshot: object.text("deletion_policy").as_deref() == Some("Snapshot"),
            others: others.collect(),
            runner: &context,
        };
        let summary = format!("Cannot {verb} {}", kind.name);
        let failure = work(&mut job).err().map(|why| self.problem(object, &summary, &why));
        JobResult {
            object: context.result(&job),
            observed: Data::of_serde(&job.observed),
            is_gone: job.is_gone,
            problems: context.warnings.take().into_iter().chain(failure).collect(),
        }
    }
}

impl JobContext<'_> {
    fn result(&self, job: &Job<'_>) -> Object {
        let (mut object, found) = (self.object.clone(), Data::of_serde(&job.attributes));
        let names = object.kind.attributes.iter().chain(&["show"]);
        let attributes = Data::map(names.map(|name| (*name, found.get(name).clone())));
        object.set("attributes", attributes.to_value());
        object.set("id", job.id.as_str().into());
        object.memory.notes.clone_from(&job.notes);
        object.memory.taken = Some(self.service.taken_attributes(&object));
        object
    }
}

impl JobRunner for JobContext<'_> {
    fn checkpoint(&self, job: &Job<'_>) -> Outcome<()> {
        let (service, object) = (self.service, self.result(job));
        let blocks = &service.stack.blocks;
        let (Some(before), Some(block), Some(schema)) =
            (self.before, blocks.get(&object.block_name()), service.schema_of(object.kind))
        else {
            return Ok(());
        };
        let remote = object.remote();
        let attributes = Attributes::encode(&remote.value, schema.block.implied_type())
            .map_err(|it| it.to_string())?;
        let needs = block.needs.iter().filter_map(|name| {
            let resource = crate::lower::address(name, blocks.get(name)?.kind);
            Some(ConfigResource { module: Default::default(), resource })
        });
        let secrets = block.arguments.iter().filter(|it| it.is_secret);
        let secrets = secrets.map(|it| orogen_value::Path::new().attr(it.name.clone()));
        let secrets: Vec<_> = secrets.chain(schema.block.sensitive_paths(&remote.value)).collect();
        let marked = remote.value.with_marks_at(&secrets, Marks::SENSITIVE);
        let stored = Stored {
            tainted: true,
            private: remote.private,
            dependencies: needs.collect(),
            create_before_destroy: true,
            sensitive_paths: marked.paths_marked(Marks::SENSITIVE),
            ..Stored::new(attributes, schema.version)
        };
        futures_lite::future::block_on(service.ledger.hold(&object.addr(), before, stored))
            .map_err(|error| error.0.into())
    }

    fn pause(&self, length: Duration) -> Outcome<()> {
        let (service, start) = (self.service, Instant::now());
        loop {
            let left = length.saturating_sub(start.elapsed());
            if service.is_stopping.load(Ordering::SeqCst) {
                return Err(Error::Interrupted);
            } else if service.settings.deadline.is_some_and(|it| Instant::now() > it) {
                return Err(Error::TimedOut);
            } else if self.object.kind.waits && service.has_failed.load(Ordering::SeqCst) {
                return Err(Error::GivenUp);
            } else if left.is_zero() {
                return Ok(());
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
    }

    fn wants(&self, attribute: &str) -> bool {
        // A check has no template, and looks at each object whole.
        self.service.stack.is_removal() && attribute == "show"
            || self
                .service
                .reads
                .contains(&(self.object.block_name(), Field::Attribute(attribute.into())))
    }

    fn notes_of(&self, id: &str) -> Option<serde_json::Map<String, serde_json::Value>> {
        Some(self.service.with_id(id)?.memory.notes)
    }

    fn software_config(&self, id: &str) -> Option<serde_json::Value> {
        Some(self.service.software_config(id)?.to_serde())
    }

    fn place(&self) -> Place {
        let name = self.object.path().rsplit('/').next().unwrap_or_default().to_owned();
        let block = self.service.stack.blocks.get(&self.object.block_name());
        Place { name, stack: block.map(|it| format!("{}/{}", it.stack_name, it.stack_id)) }
    }

    fn claim(&self, candidates: &[String]) -> Option<String> {
        let service = self.service;
        let mut claimed = service.claimed.lock();
        let is_stray = |id: &&str| claimed.contains(*id) || !service.ledger.has_id(id);
        let strays: Vec<_> = candidates.iter().map(String::as_str).filter(is_stray).collect();
        let lost_answers = service.ledger.count_tainted(&self.object.kind.type_name());
        if strays.len() > lost_answers.max(claimed.len()) {
            let detail = format!(
                "An earlier run was cut short while it made this. It may be one of these, none of which is touched: {}.",
                strays.join(", ")
            );
            let warning = Problem::warning("An object may have been left behind", detail);
            self.warnings.borrow_mut().push(warning);
            return None;
        }
        strays.into_iter().find(|id| claimed.insert((*id).to_owned())).map(str::to_owned)
    }
}
