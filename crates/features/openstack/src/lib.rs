//! Owns Heat's types for Nova, Neutron, Octavia and OpenStack's other services, which it makes straight
//! through the cloud's APIs: credentials, requests, and each type's schema and actions.
//!
//! This crate must not know of templates or the engine: `orogen-heat` hands it one job at a time.

mod adoption;
mod aodh;
mod api;
mod aws;
mod barbican;
mod cinder;
mod collection;
mod designate;
mod discovery;
mod driver;
mod glance;
mod identity;
mod json;
mod keystone;
mod lookup;
mod neutron;
mod nova;
mod octavia;
mod quota;
mod rest;
mod settings;
mod sharing;
mod signals;
mod swift;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use orogen_heat::resource_type::ResourceType;
use orogen_heat::{Action, Cloud, Data, Job, Outcome};
use orogen_http::Environment;
use parking_lot::Mutex;

use api::Api;
use collection::Collection;
use driver::CloudType;
use identity::Service;
use json::{items, text};
use settings::Settings;

/// Every type, by the service that it belongs to.
static TYPES: &[&[&dyn CloudType]] = &[
    aodh::TYPES,
    aws::TYPES,
    barbican::TYPES,
    cinder::TYPES,
    designate::TYPES,
    glance::TYPES,
    keystone::TYPES,
    neutron::TYPES,
    nova::TYPES,
    octavia::TYPES,
    quota::TYPES,
    signals::TYPES,
    swift::TYPES,
];

fn types() -> impl Iterator<Item = &'static dyn CloudType> {
    TYPES.iter().copied().flatten().copied()
}

fn type_of(kind: &ResourceType) -> Outcome<&'static dyn CloudType> {
    let unknown = || format!("{} is not a type of OpenStack's", kind.name).into();
    types().find(|it| it.kind() == kind).ok_or_else(unknown)
}

/// An OpenStack cloud. It reads no credentials and asks no server until something needs the cloud.
pub struct OpenStack {
    environment: Environment,
    /// The settings that win over `clouds.yaml` and the variables.
    given: Vec<(String, String)>,
    regions: Mutex<HashMap<String, Arc<OpenStack>>>,
    api: OnceLock<Outcome<Option<Api>>>,
    /// The ids that have been found, by constraint and name.
    ids: Mutex<HashMap<(String, String), String>>,
}

impl OpenStack {
    /// `given` has settings of `clouds.yaml` that win over all others, such as `cloud` in place of `OS_CLOUD`.
    pub fn new(environment: Environment, given: Vec<(String, String)>) -> Self {
        let (regions, api, ids) = Default::default();
        Self { environment, given, regions, api, ids }
    }

    /// Describes the stack that the cloud's Heat service has under this name or id, as `stack export` would.
    pub fn heat_stack(&self, name: &str) -> Outcome<Data> {
        adoption::describe(self.api()?, name)
    }

    fn configured(&self) -> Outcome<Option<&Api>> {
        let api = self.api.get_or_init(|| {
            let settings = Settings::load(&self.environment, &self.given)?;
            settings.map(|settings| Api::new(settings, &self.environment)).transpose()
        });
        api.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn api(&self) -> Outcome<&Api> {
        let cure = "This needs a cloud, and none is set. Source an openrc file, or name an entry of clouds.yaml with --os-cloud";
        self.configured()?.ok_or_else(|| cure.into())
    }
}

impl Cloud for OpenStack {
    fn kinds(&self) -> Vec<&'static ResourceType> {
        types().map(|it| it.kind()).collect()
    }

    fn connect(&self) -> Outcome<()> {
        self.api()?.token().map(drop)
    }

    fn in_region(&self, region: &str) -> Arc<dyn Cloud> {
        let make = || {
            let given = self.given.iter().cloned().chain([("region_name".into(), region.into())]);
            Arc::new(Self::new(self.environment.clone(), given.collect()))
        };
        self.regions.lock().entry(region.into()).or_insert_with(make).clone()
    }

    fn offers(&self, kind: &ResourceType) -> Outcome<()> {
        let Some(api) = self.api().ok().filter(|api| api.token().is_ok()) else { return Ok(()) };
        let service = type_of(kind)?.service();
        let purpose =
            if signals::TYPES.iter().any(|it| it.kind() == kind) { " for its signals" } else { "" };
        let missing = |why| format!("{why}, which {} needs{purpose}", kind.name).into();
        api.endpoint(service).map(drop).map_err(missing)
    }

    fn may_go_first(&self, kind: &ResourceType) -> bool {
        type_of(kind).is_ok_and(|it| it.may_go_first())
    }

    fn alarm_state(&self, id: &str) -> Outcome<String> {
        Ok(text(&aodh::ALARMS.require(self.api()?, id)?["state"]).to_owned())
    }

    fn project_id(&self) -> Outcome<Option<String>> {
        self.configured()?.map(|api| Ok(api.token()?.project_id.clone())).transpose()
    }

    fn availability_zones(&self) -> Outcome<Vec<String>> {
        let answer = self.api()?.call(Service::Compute, "os-availability-zone").get()?;
        let zones = items(&answer["availabilityZoneInfo"]).iter();
        Ok(zones.map(|zone| text(&zone["zoneName"]).to_owned()).collect())
    }

    fn can_find(&self, constraint: &str) -> bool {
        Collection::of_constraint(constraint).is_some()
    }

    fn find(&self, constraint: &str, name: &str) -> Outcome<String> {
        let collection = Collection::of_constraint(constraint)
            .ok_or_else(|| format!("Nothing can find a {constraint}"))?;
        let key = (constraint.into(), name.into());
        if let Some(id) = self.ids.lock().get(&key) {
            return Ok(id.clone());
        }
        let id = collection.find(self.api()?, name)?;
        self.ids.lock().insert(key, id.clone());
        Ok(id)
    }

    fn adopt(&self, job: &mut Job<'_>) -> Outcome<()> {
        adoption::translate(self.api()?, job)?;
        self.perform(Action::Read, job)
    }

    fn perform(&self, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        type_of(job.kind)?.perform(self.api()?, action, job)
    }
}
