//! Owns Heat's types for Nova, Neutron, Octavia and OpenStack's other services, which it makes straight
//! through the cloud's APIs: credentials, requests, and each type's schema and actions.
//!
//! This crate must not know of templates or the engine: `orogen-heat` hands it one job at a time.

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
mod swift;

use std::collections::HashMap;
use std::sync::OnceLock;

use orogen_heat::resource_type::ResourceType;
use orogen_heat::{Action, Cloud, Job, Outcome};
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
    swift::TYPES,
];

fn types() -> impl Iterator<Item = &'static dyn CloudType> {
    TYPES.iter().copied().flatten().copied()
}

/// An OpenStack cloud. It reads no credentials and asks no server until something needs the cloud.
pub struct OpenStack {
    environment: Environment,
    cloud: Option<String>,
    api: OnceLock<Outcome<Option<Api>>>,
    /// The ids that have been found, by constraint and name.
    ids: Mutex<HashMap<(String, String), String>>,
}

impl OpenStack {
    /// `cloud` names an entry of `clouds.yaml`, in place of `OS_CLOUD`.
    pub fn new(environment: Environment, cloud: Option<String>) -> Self {
        Self { environment, cloud, api: OnceLock::new(), ids: Mutex::default() }
    }

    fn configured(&self) -> Outcome<Option<&Api>> {
        let api = self.api.get_or_init(|| {
            let settings = Settings::load(&self.environment, self.cloud.as_deref())?;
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

    fn perform(&self, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        let driver = types().find(|it| it.kind() == job.kind);
        let unknown = || format!("{} is not a type of OpenStack's", job.kind.name);
        driver.ok_or_else(unknown)?.perform(self.api()?, action, job)
    }
}
