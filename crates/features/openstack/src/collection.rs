//! What all kinds of objects share: lists, a create that survives a lost answer, and waiting.

use std::time::Duration;

use jiff::tz::TimeZone;
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::{Answer, Api, Call, Failure, READ_TIMEOUT, found};
use crate::identity::Service::{self, *};
use crate::json::{field, fields, has_field, items, text};

/// The note of a create that has been sent and not answered.
const SENT: &str = "sent";
/// How far the services' clocks may be behind Keystone's, in seconds.
const SKEW: i64 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// One kind of object in a service's API, such as Nova's servers, with the requests that all kinds
/// share.
#[derive(Clone, Copy)]
pub struct Collection<'a> {
    pub service: Service,
    /// Where the objects belong to another, `{}` stands for its id.
    path: &'static str,
    parent: &'a str,
    /// The key around one object. That around a list is its plural.
    one: &'static str,
    id_field: &'static str,
    /// Whether an object says when it was made.
    is_dated: bool,
    pub microversion: Option<&'static str>,
}

/// Declares a collection whose objects have an `id` and say when they were made.
pub const fn of(service: Service, path: &'static str, one: &'static str) -> Collection<'static> {
    Collection {
        service,
        path,
        parent: "",
        one,
        id_field: "id",
        is_dated: true,
        microversion: None,
    }
}

pub const FLAVORS: Collection = of(Compute, "flavors", "flavor").undated();
pub const KEY_PAIRS: Collection = of(Compute, "os-keypairs", "keypair").known_by("name");
pub const SERVER_GROUPS: Collection = of(Compute, "os-server-groups", "server_group").undated();
/// This microversion has tags, and still gives a flavor's id.
pub const SERVERS: Collection = of(Compute, "servers", "server").since("2.26");
pub const IMAGES: Collection = of(Image, "images", "image");
pub const FLOATING_IPS: Collection = of(Network, "floatingips", "floatingip");
pub const NETWORKS: Collection = of(Network, "networks", "network");
pub const PORTS: Collection = of(Network, "ports", "port");
pub const ROUTERS: Collection = of(Network, "routers", "router");
pub const RULES: Collection = of(Network, "security-group-rules", "security_group_rule");
pub const SECURITY_GROUPS: Collection = of(Network, "security-groups", "security_group");
pub const SUBNETS: Collection = of(Network, "subnets", "subnet");
pub const ADDRESS_SCOPES: Collection = of(Network, "address-scopes", "address_scope").undated();
pub const QOS_POLICIES: Collection = of(Network, "qos/policies", "policy");
pub const SEGMENTS: Collection = of(Network, "segments", "segment").undated();
pub const SUBNET_POOLS: Collection = of(Network, "subnetpools", "subnetpool");
pub const BACKUPS: Collection = of(Volume, "backups", "backup");
pub const VOLUMES: Collection = of(Volume, "volumes", "volume");
pub const VOLUME_TYPES: Collection = of(Volume, "types", "volume_type").undated();

impl Collection<'_> {
    /// Names the field that holds an object's id.
    pub const fn known_by(self, id_field: &'static str) -> Self {
        Self { id_field, ..self }
    }

    /// Says that an object does not tell when it was made.
    pub const fn undated(self) -> Self {
        Self { is_dated: false, ..self }
    }

    /// Narrows it to the objects that belong to `parent`, such as the members of one pool.
    pub fn within(self, parent: &str) -> Collection<'_> {
        Collection { parent, ..self }
    }

    pub const fn since(self, microversion: &'static str) -> Self {
        Self { microversion: Some(microversion), ..self }
    }

    /// Whether both are of the same objects, in whatever microversion.
    pub fn is(self, other: Collection<'_>) -> bool {
        (self.service, self.path) == (other.service, other.path)
    }

    pub fn noun(self) -> String {
        self.one.replace('_', " ")
    }

    fn all(self, api: &Api) -> Call<'_> {
        let call = match self.path.split_once("/{}/") {
            Some((above, below)) => api.call(self.service, above).at(self.parent).at(below),
            None => api.call(self.service, self.path),
        };
        call.since(self.microversion)
    }

    pub fn at<'a>(self, api: &'a Api, id: &str) -> Call<'a> {
        // Barbican's ids are addresses. Only the end is used, so the token stays with the catalog's host.
        let end = id.rsplit('/').next().filter(|_| self.service == KeyManager);
        self.all(api).at(end.unwrap_or(id))
    }

    /// Whether the service puts a key around an object.
    fn is_wrapped(self) -> bool {
        !matches!(self.service, Alarming | Dns | Image | KeyManager)
    }

    fn wrap(self, body: Value) -> Value {
        if self.is_wrapped() { json!({self.one: body}) } else { body }
    }

    fn unwrap(self, mut answer: Value) -> Answer {
        let object = match self.is_wrapped() {
            false => Some(answer),
            true => answer.get_mut(self.one).map(Value::take),
        };
        let missing = || Failure::in_doubt(format!("The cloud's answer has no {}", self.noun()));
        object.filter(Value::is_object).ok_or_else(missing)
    }

    /// Reads an object, or returns `None` if it does not exist.
    pub fn get(self, api: &Api, id: &str) -> Outcome<Option<Value>> {
        Ok(found(self.at(api, id).get())?.map(|answer| self.unwrap(answer)).transpose()?)
    }

    /// Reads an object, and fails if it does not exist.
    pub fn require(self, api: &Api, id: &str) -> Outcome<Value> {
        self.get(api, id)?.ok_or_else(|| format!("The {} {id} does not exist", self.noun()).into())
    }

    /// Reads the job's own object. If there is none, the job is marked as gone.
    pub fn read(self, api: &Api, job: &mut Job<'_>) -> Outcome<Option<Value>> {
        let object = self.get(api, &job.id)?;
        job.is_gone = object.is_none();
        Ok(object)
    }

    /// Lists the objects whose fields equal those of `filter`.
    pub fn list(self, api: &Api, filter: &Value) -> Outcome<Vec<Value>> {
        let filter = fields(filter);
        let has_detail = matches!(self.one, "server" | "volume");
        let all = if has_detail { self.all(api).at("detail") } else { self.all(api) };
        let strings = filter.iter().filter_map(|(name, value)| Some((&**name, value.as_str()?)));
        let mut call = strings.fold(all, |call, (name, value)| match (self.service, name) {
            (Alarming, "name") => call.filter("q.field", name).filter("q.value", value),
            // Nova takes a name for a regular expression, where it takes one at all.
            (Compute, _) => call,
            // Neither takes filters on the fields that are asked for here.
            _ if self.is(VOLUME_TYPES) => call,
            (Network, _) if !self.parent.is_empty() => call,
            (Network, _) | (Identity, "domain_id") | (_, "name") => call.filter(name, value),
            _ => call,
        });
        // Otherwise an administrator is shown only the public ones.
        if self.is(FLAVORS) || self.is(VOLUME_TYPES) {
            call = call.filter("is_public", "None");
        }
        let stem = self.one.strip_suffix('y');
        let mut listed =
            call.list(&stem.map_or(format!("{}s", self.one), |it| format!("{it}ies")))?;
        listed.retain(|object| filter.iter().all(|(name, value)| has_field(object, name, value)));
        Ok(listed)
    }

    /// Makes an object that is not the job's own.
    pub fn add(self, api: &Api, body: Value) -> Answer {
        self.unwrap(self.all(api).post(self.wrap(body))?)
    }

    /// Makes the job's object. `marks` are the fields of `body` by which it can be found again.
    pub fn create(
        self,
        api: &Api,
        job: &mut Job<'_>,
        body: Value,
        marks: &[&str],
    ) -> Outcome<Value> {
        self.create_with(api, job, self.wrap(body), marks)
    }

    /// Makes the job's object, as [`create`](Self::create) does, from a request that has more than
    /// the object in it.
    pub fn create_with(
        self,
        api: &Api,
        job: &mut Job<'_>,
        request: Value,
        marks: &[&str],
    ) -> Outcome<Value> {
        let body = if self.is_wrapped() { &request[self.one] } else { &request };
        let marks = marks.iter().map(|name| (*name, field(body, name).clone()));
        let filter: Value = marks.filter(|(_, value)| !value.is_null()).collect();
        let earlier = if self.is_dated { Vec::new() } else { self.list(api, &filter)? };
        let earlier: Vec<_> = earlier.iter().map(|it| &it["id"]).collect();
        let owner = body.get("tenant_id").or(body.get("project_id"));
        let mut pauses = pauses();
        let object = loop {
            let time = api.token()?.now();
            let note = json!({"filter": filter, "time": time, "earlier": earlier, "owner": owner});
            job.notes.insert(SENT.into(), note);
            let send = |()| self.unwrap(self.all(api).post(request.clone())?);
            let answer = job.checkpoint().map_err(Failure::from).and_then(send);
            if !answer.as_ref().is_err_and(|failure| failure.is_in_doubt) {
                job.notes.remove(SENT);
            }
            match answer {
                Err(failure) if self.is_busy(api, &failure)? => {
                    job.checkpoint()?;
                    job.pause(pauses.next().unwrap_or(LONGEST_PAUSE))?
                }
                answer => break answer?,
            }
        };
        job.id = self.id_of(&object);
        job.checkpoint()?;
        Ok(object)
    }

    pub fn id_of(self, object: &Value) -> String {
        // A host aggregate's id is a number.
        let id = &object[self.id_field];
        id.as_u64().map_or(text(id).to_owned(), |it| it.to_string())
    }

    /// Whether a request was turned away only because another change is under way.
    fn is_busy(self, api: &Api, failure: &Failure) -> Outcome<bool> {
        Ok(self.service == LoadBalancer && crate::octavia::is_busy(api, failure)?)
    }

    /// Looks for the object of a create that was never answered: it has the marks, and is of that time.
    pub fn recover(self, api: &Api, job: &mut Job<'_>) -> Outcome<()> {
        let Some(sent) = job.notes.get(SENT).cloned() else {
            return Ok(());
        };
        let alike = match self.is(KEY_PAIRS) {
            true => self.get(api, text(&sent["filter"]["name"]))?.into_iter().collect(),
            false => self.list(api, &sent["filter"])?,
        };
        let (time, token) = (sent["time"].as_i64().unwrap_or_default(), api.token()?);
        let project = sent["owner"].as_str().unwrap_or(&token.project_id);
        let is_ours = |object: &&Value| {
            let stamp =
                ["created_at", "created", "timestamp"].iter().find_map(|it| object[it].as_str());
            let made = stamp.unwrap_or_default().trim_end_matches('Z').parse();
            let made = made.and_then(|it| TimeZone::UTC.to_timestamp(it));
            let window = -SKEW..=READ_TIMEOUT.as_secs() as i64;
            let is_of_that_time = match self.is_dated {
                true => made.is_ok_and(|it| window.contains(&it.as_second().saturating_sub(time))),
                false => !items(&sent["earlier"]).contains(&object["id"]),
            };
            is_of_that_time && object["tenant_id"].as_str().is_none_or(|owner| owner == project)
        };
        let candidates: Vec<_> =
            alike.iter().filter(is_ours).map(|object| self.id_of(object)).collect();
        if let Some(id) = job.claim(&candidates) {
            job.id = id;
            job.notes.remove(SENT);
        }
        Ok(())
    }

    /// Changes the fields that `body` has.
    pub fn update(self, api: &Api, id: &str, body: Value) -> Outcome<Value> {
        Ok(self.send_changes(api, id, body)?)
    }

    /// Changes fields of the job's object, once the service is free to.
    pub fn update_own(self, api: &Api, job: &Job<'_>, body: Value) -> Outcome<Value> {
        poll(job, || match self.send_changes(api, &job.id, body.clone()) {
            Err(failure) if self.is_busy(api, &failure)? => Ok(None),
            answer => Ok(Some(answer?)),
        })
    }

    pub fn send_changes(self, api: &Api, id: &str, body: Value) -> Answer {
        let call = self.at(api, id);
        self.unwrap(match (self.service, self.one) {
            (Identity, _) | (Dns, "zone") => call.patch(self.wrap(body))?,
            (Image, _) => {
                let actual = call.get()?;
                let step = |(name, value): (String, Value)| {
                    let path = format!("/{}", name.replace('~', "~0").replace('/', "~1"));
                    match value {
                        Value::Null => {
                            actual.get(name).map(|_| json!({"op": "remove", "path": path}))
                        }
                        _ => Some(json!({"op": "add", "path": path, "value": value})),
                    }
                };
                let call =
                    call.header("Content-Type", "application/openstack-images-v2.1-json-patch");
                call.patch(fields(&body).into_iter().filter_map(step).collect())?
            }
            // Aodh resets each field that a request leaves out.
            (Alarming, _) => {
                let whole = fields(&call.get()?).into_iter().chain(fields(&body)).collect();
                call.put(crate::json::present(whole))?
            }
            _ => call.put(self.wrap(body))?,
        })
    }

    /// Deletes an object, and succeeds if it is gone already. What uses it may be on its way out,
    /// so a conflict is tried again.
    pub fn remove(self, api: &Api, job: &Job<'_>, id: &str) -> Outcome<()> {
        let mut tries = [250, 500, 1000, 2000, 4000].into_iter().map(Duration::from_millis);
        poll(job, || match found(self.at(api, id).delete()) {
            Err(failure) if self.is_busy(api, &failure)? => Ok(None),
            Err(Failure { status: Some(409), .. }) if let Some(pause) = tries.next() => {
                job.pause(pause).map(|()| None)
            }
            answer => Ok(answer.map(|_| Some(()))?),
        })
    }

    /// Reads an object until `is_done` says so, or fails.
    pub fn wait(
        self,
        api: &Api,
        job: &Job<'_>,
        id: &str,
        is_done: impl Fn(&Value) -> Outcome<bool>,
    ) -> Outcome<Value> {
        poll(job, || {
            let object = self.require(api, id)?;
            Ok(is_done(&object)?.then_some(object))
        })
    }
}

/// The pauses of a wait that are below the longest. They are short at first, since most changes are quick.
fn pauses() -> impl Iterator<Item = Duration> {
    let longer = |pause: &Duration| Some(*pause * 3 / 2).filter(|it| *it < LONGEST_PAUSE);
    std::iter::successors(Some(Duration::from_millis(100)), longer)
}

/// Calls `look` until it gives a value, ever less often.
pub fn poll<T>(job: &Job<'_>, mut look: impl FnMut() -> Outcome<Option<T>>) -> Outcome<T> {
    let mut pauses = pauses();
    loop {
        if let Some(result) = look()? {
            return Ok(result);
        }
        job.pause(pauses.next().unwrap_or(LONGEST_PAUSE))?;
    }
}

/// Makes a link between two objects. It has no id of its own, so `id` is known beforehand.
pub fn link<T>(job: &mut Job<'_>, id: &str, request: impl FnOnce() -> Answer<T>) -> Outcome<T> {
    id.clone_into(&mut job.id);
    let answer = job.checkpoint().map_err(Failure::from).and_then(|()| request());
    if answer.as_ref().is_err_and(|failure| !failure.is_in_doubt) {
        job.id.clear();
    }
    Ok(answer?)
}
