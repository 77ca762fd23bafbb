//! Plays a stack's create, updates and delete, and notes the objects that each leaves.

use std::collections::BTreeMap;

use regex_lite::Regex;
use reqwest::Method;
use serde_json::{Value, json};

use super::login::Login;
use super::tools::{Adopted, Heat, Killed, Orogen, Tool};
use crate::facts::{self, items, text};
use crate::{Result, difference};

/// One kind of object in the lab.
#[derive(Clone, Copy)]
pub struct List {
    /// The key around the list. A word may follow, to tell it from a namesake.
    name: &'static str,
    /// The port and path. `{pools}` stands for each id of the list with that name.
    place: &'static str,
    /// The fields that are compared. With `id` among them, a replacement shows.
    fields: &'static str,
    needs_admin: bool,
    /// Whether the objects are meant to outlast their stack.
    is_left: bool,
}

pub const fn list(name: &'static str, place: &'static str, fields: &'static str) -> List {
    List { name, place, fields, needs_admin: false, is_left: false }
}

impl List {
    pub const fn by_admin(self) -> Self {
        Self { needs_admin: true, ..self }
    }

    pub const fn left_behind(self) -> Self {
        Self { is_left: true, ..self }
    }

    fn fetch(&self, login: &Login, place: &str) -> Result<Vec<Value>> {
        let answer = login.call(Method::GET, place, Value::Null)?;
        let key = self.name.split(' ').next().unwrap_or_default();
        let mut all = match answer.get(key) {
            Some(Value::Array(listed)) => listed.clone(),
            Some(one) => vec![one.clone()],
            None if answer.is_array() => items(&answer).to_vec(),
            None => vec![answer],
        };
        // Swift gives a container's settings only as headers.
        for container in all.iter_mut().filter(|_| key == "buckets") {
            let place = format!("{place}/{}", text(&container["name"]));
            for (name, value) in login.request(Method::HEAD, &place, Value::Null)?.headers() {
                container[name.as_str()] = value.to_str()?.into();
            }
        }
        Ok(all)
    }
}

pub const NETWORKS: List = list(
    "networks",
    "9696/v2.0/networks",
    "id name admin_state_up shared mtu tags port_security_enabled description router:external \
     provider:network_type provider:physical_network",
);
pub const SUBNETS: List = list(
    "subnets",
    "9696/v2.0/subnets",
    "id name network_id cidr gateway_ip enable_dhcp allocation_pools dns_nameservers host_routes",
);
pub const ROUTERS: List =
    list("routers", "9696/v2.0/routers", "id name admin_state_up external_gateway_info routes");
pub const SECURITY_GROUPS: List =
    list("security_groups", "9696/v2.0/security-groups", "id name description stateful");
/// Heat makes all of a group's rules again when one changes, so their ids are left out.
pub const SECURITY_RULES: List = list(
    "security_group_rules",
    "9696/v2.0/security-group-rules",
    "security_group_id direction ethertype protocol port_range_min port_range_max remote_ip_prefix remote_group_id",
);
pub const PORTS: List = list(
    "ports",
    "9696/v2.0/ports",
    "id name description network_id fixed_ips device_id device_owner security_groups allowed_address_pairs admin_state_up",
);
pub const FLOATING_IPS: List =
    list("floatingips", "9696/v2.0/floatingips", "id floating_network_id port_id router_id");

/// Who runs a stack, and where its objects are looked for.
pub struct Scene {
    pub user: &'static str,
    pub lists: &'static [List],
}

/// Objects by id, each with the name of its list.
type Objects = BTreeMap<String, (&'static str, Value)>;

fn id_of(object: &Value) -> String {
    let mut ids =
        ["id", "alarm_id", "order_ref", "container_ref", "secret_ref", "name"].into_iter();
    ids.find_map(|it| object.get(it))
        .map_or(object.to_string(), |id| id.to_string().replace('"', ""))
}

impl Scene {
    /// Every object of the lists that no other project owns.
    pub fn objects(&self) -> Result<Objects> {
        let (own, admin) = (Login::of(self.user)?, Login::of("admin")?);
        let mut all = Objects::new();
        for list in self.lists {
            let places: Vec<_> = match list.place.split(['{', '}']).collect::<Vec<_>>()[..] {
                [start, above, end] => {
                    let parents = all.iter().filter(|(_, it)| it.0 == above);
                    parents.map(|(id, _)| format!("{start}{id}{end}")).collect()
                }
                _ => vec![list.place.to_owned()],
            };
            for place in places {
                let listed = list.fetch(if list.needs_admin { &admin } else { &own }, &place)?;
                let is_own = |it: &Value| {
                    it["id"].is_null()
                        || it["tenant_id"].as_str().is_none_or(|it| it == own.project)
                };
                for object in listed.into_iter().filter(is_own) {
                    // A project's quotas have its id, and a list may show again what another has.
                    let id = id_of(&object);
                    let id =
                        if all.contains_key(&id) { format!("{id} in {}", list.name) } else { id };
                    all.insert(id, (list.name, object));
                }
            }
        }
        Ok(all)
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        Ok(self.objects()?.into_keys().collect())
    }

    /// What each round leaves: the outputs and the new objects, with names for ids and without what is random.
    pub fn play(&self, tool: &mut dyn Tool, template: &str, rounds: &[&[&str]]) -> Result<Value> {
        // A project gets its default group when it first asks.
        Login::of(self.user)?.call(Method::GET, "9696/v2.0/security-groups", Value::Null)?;
        let before = self.objects()?;
        // The last part is the name of a port that is made for a server, which only we make unique.
        let random = Regex::new(
            r"-[a-z2-7]{12}\b|fa:16:3e[0-9a-f:]+|\b(203\.0\.113|10\.40\.0)\.\d+|[\w-]*server[\w-]*-port-\d",
        )?;
        let is_random_id = Regex::new("[0-9a-f-]{32}$")?;
        let mut labels = BTreeMap::new();
        let mut play_round = |(round, parameters): (usize, &&[&str])| -> Result<Value> {
            tool.change(template, parameters, round == 0)?;
            let (outputs, objects) = (tool.outputs()?, self.objects()?);
            let is_address =
                |ip| objects.values().any(|(_, it)| it.get("floating_ip_address") == Some(ip));
            assert!(outputs.get("public_ip").is_none_or(is_address));
            // An object keeps its first label, so a replacement shows.
            for (id, (list, object)) in objects.iter().filter(|(id, _)| is_random_id.is_match(id)) {
                let name = text(&object["name"]).replace(['"', '\\'], "");
                labels.entry(id.clone()).or_insert(format!("<{list} {name} of round {round}>"));
            }
            let plain = |value: &Value| {
                let label = |text: String| {
                    labels.iter().fold(text, |text, (id, label)| text.replace(id, label))
                };
                // A label holds a name, and a name may hold an id.
                sorted(facts::json(&random.replace_all(&label(label(value.to_string())), "")))
            };
            let mut left = json!({"outputs": plain(&outputs)});
            for list in self.lists {
                let new = objects
                    .iter()
                    .filter(|(id, it)| it.0 == list.name && !before.contains_key(*id));
                let fields = |(_, (_, it)): (_, &(_, Value))| {
                    list.fields
                        .split_whitespace()
                        .map(|name| (name, it[name].clone()))
                        .collect::<Value>()
                };
                left[list.name] = plain(&new.map(fields).collect());
            }
            Ok(left)
        };
        let played = rounds.iter().enumerate().map(&mut play_round).collect::<Result<Vec<_>>>();
        let deleted = tool.delete();
        let played = played?;
        deleted?;
        let mut left = self.objects()?;
        left.retain(|id, (name, _)| {
            !before.contains_key(id) && !self.lists.iter().any(|it| it.name == *name && it.is_left)
        });
        assert!(left.is_empty(), "{left:?}");
        Ok(played.into())
    }

    /// Plays the rounds with Heat, which must leave what orogen has left.
    pub fn hold_to_heat(&self, got: &Value, template: &str, rounds: &[&[&str]]) -> Result {
        let want = self.play(&mut Heat::of(self.user)?, template, rounds)?;
        difference::first(&want, got)
            .map_or(Ok(()), |found| Err(format!("{found}\nHeat: {want}\nours: {got}").into()))
    }

    /// Creates, changes in place and replaces with a template of `types`, first with orogen and then with Heat.
    /// A create that is killed again and again must leave the same objects too.
    pub fn compare(&self, name: &str) -> Result {
        let template = format!("types/{name}.yaml");
        let rounds = [&[][..], &["changed=true"], &["replaced=true"]];
        let got = self.play(&mut Orogen::of(self.user)?, &template, &rounds)?;
        let empty = self.lists.iter().find(|list| items(&got[0][list.name]).is_empty());
        assert_eq!(empty.map(|it| it.name), None, "nothing of it is compared");
        self.hold_to_heat(&got, &template, &rounds)?;
        let killed = self.play(&mut Killed(Orogen::of(self.user)?), &template, &rounds[..1])?;
        for list in self.lists.iter().filter(|it| !it.is_left) {
            assert_eq!(killed[0][list.name], got[0][list.name], "after the kills");
        }
        Ok(())
    }

    /// Heat creates from a template of `types`, and orogen adopts, changes in place and replaces. That must
    /// leave what Heat alone leaves.
    pub fn compare_once_adopted(&self, name: &str) -> Result {
        let template = format!("types/{name}.yaml");
        let rounds = [&[][..], &["changed=true"], &["replaced=true"]];
        let got = self.play(&mut Adopted::of(self.user)?, &template, &rounds)?;
        self.hold_to_heat(&got, &template, &rounds)
    }
}

fn sorted(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(sorted).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, sorted(value))).collect()
        }
        _ => value,
    }
}
