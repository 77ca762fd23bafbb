//! Finding an object by the name or id that a template gives.

use itertools::Itertools;
use orogen_heat::Outcome;
use serde_json::json;

use crate::api::Api;
use crate::collection::*;
use crate::identity::Service::{Identity, KeyManager, Volume};
use crate::{barbican, designate, keystone, octavia};

/// The collections, by Heat's names for them as custom constraints.
const CONSTRAINTS: &[(&str, Collection)] = &[
    ("barbican.container", barbican::CONTAINERS),
    ("barbican.secret", barbican::SECRETS),
    ("cinder.backup", BACKUPS),
    ("cinder.snapshot", of(Volume, "snapshots", "snapshot")),
    ("cinder.volume", VOLUMES),
    ("cinder.vtype", VOLUME_TYPES),
    ("designate.zone", designate::ZONES),
    ("glance.image", IMAGES),
    ("keystone.domain", keystone::DOMAINS),
    ("keystone.group", keystone::GROUPS),
    ("keystone.project", keystone::PROJECTS),
    ("keystone.region", keystone::REGIONS),
    ("keystone.role", keystone::ROLES),
    ("keystone.service", keystone::SERVICES),
    ("keystone.user", keystone::USERS),
    ("neutron.address_scope", ADDRESS_SCOPES),
    ("neutron.floatingip", FLOATING_IPS),
    ("neutron.lbaas.listener", octavia::LISTENERS),
    ("neutron.lbaas.loadbalancer", octavia::BALANCERS),
    ("neutron.lbaas.pool", octavia::POOLS),
    ("neutron.network", NETWORKS),
    ("neutron.port", PORTS),
    ("neutron.qos_policy", QOS_POLICIES),
    ("neutron.router", ROUTERS),
    ("neutron.security_group", SECURITY_GROUPS),
    ("neutron.segment", SEGMENTS),
    ("neutron.subnet", SUBNETS),
    ("neutron.subnetpool", SUBNET_POOLS),
    ("nova.flavor", FLAVORS),
    ("nova.keypair", KEY_PAIRS),
    ("nova.network", NETWORKS),
    ("nova.server", SERVERS),
    ("octavia.flavor", octavia::FLAVORS),
    ("octavia.flavorprofile", octavia::FLAVOR_PROFILES),
    ("octavia.l7policy", octavia::POLICIES),
    ("octavia.listener", octavia::LISTENERS),
    ("octavia.loadbalancer", octavia::BALANCERS),
    ("octavia.pool", octavia::POOLS),
];

impl Collection<'_> {
    /// Finds the collection that a custom constraint, such as `nova.flavor`, looks in.
    pub fn of_constraint(name: &str) -> Option<Self> {
        CONSTRAINTS.iter().find(|(constraint, _)| *constraint == name).map(|(_, found)| *found)
    }

    fn may_have_id(self, text: &str) -> bool {
        let is_uuid = text.len() >= 32 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let has_free_ids =
            [FLAVORS, keystone::DOMAINS, keystone::REGIONS].iter().any(|it| self.is(*it));
        is_uuid || has_free_ids || self.service == KeyManager && text.contains("://")
    }

    /// Returns the id of the one object with this id or name.
    pub fn find(self, api: &Api, name: &str) -> Outcome<String> {
        let noun = self.noun();
        let none = || format!("There is no {noun} with the name or id {name:?}").into();
        if self.is(KEY_PAIRS) {
            return self.get(api, name)?.map(|_| name.to_owned()).ok_or_else(none);
        }
        if self.may_have_id(name)
            && let Some(id) = self.get(api, name)?.map(|it| self.id_of(&it))
            && (id == name || self.service == KeyManager)
        {
            return Ok(id);
        }
        // Heat writes a name in one of Keystone's domains as NAME{DOMAIN}.
        let filter = match name.strip_suffix('}').and_then(|it| it.split_once('{')) {
            Some((name, domain)) if self.service == Identity => {
                json!({"name": name, "domain_id": keystone::DOMAINS.find(api, domain)?})
            }
            _ if self.is(FLOATING_IPS) => json!({"floating_ip_address": name}),
            _ => json!({"name": name}),
        };
        let mut named = self.list(api, &filter)?;
        // An administrator sees every project's group called "default".
        if self.is(SECURITY_GROUPS) && named.len() > 1 {
            let token = api.token()?;
            named.retain(|group| group["tenant_id"] == token.project_id);
        }
        let ids = named.iter().map(|it| self.id_of(it)).join(", ");
        match named.len() {
            0 => Err(none()),
            1 => Ok(ids),
            _ => Err(format!(
                "More than one {noun} is called {name:?}. Give one of these ids: {ids}"
            )
            .into()),
        }
    }
}
