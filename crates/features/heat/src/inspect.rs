//! What can be shown of a stored stack without a cloud: its template, its environment and its objects.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use orogen_state::State;
use orogen_syntax::{Sources, Span};
use orogen_yaml::Dialect;

use crate::data::{Data, Map, Text};
use crate::definition::shown;
use crate::provider::{Object, kinds_in_state, schema};
use crate::record::{Entry, Record};
use crate::resource_type::{Cloud, OUTPUTS, ResourceType};
use crate::types;

const HIDDEN: &str = "******";
/// The note in which a deployment that has failed keeps what its server said.
pub const FAILURE_NOTE: &str = "failure";

/// Returns every type that a template can use, sorted by name.
pub fn resource_types(cloud: &dyn Cloud) -> Vec<&'static ResourceType> {
    let mut all: Vec<_> = types::ALL.iter().copied().chain(cloud.kinds()).collect();
    all.sort_unstable_by_key(|it| it.name);
    all
}

/// A stack as it is stored. What it shows has no secret in it, unless a method says so.
pub struct Inspection {
    pub record: Record,
    /// The current object of each resource by its address, and whether it holds a secret.
    objects: HashMap<String, (Object, bool)>,
    /// The values of hidden parameters, and all generated secrets. The longest is first, as one may hold another.
    secrets: Vec<Text>,
    hidden_names: HashSet<Text>,
}

fn parsed(text: &str) -> Data {
    let root = orogen_yaml::parse_file(&Sources::default(), "", text.as_bytes(), Dialect::LibYaml);
    root.map(|it| Data::of_node(&it)).unwrap_or_default()
}

impl Inspection {
    /// `cloud` only says which types there are.
    pub fn new(record: Record, state: &State, cloud: &dyn Cloud) -> Self {
        let (kinds, mut schemas) = (kinds_in_state(cloud), HashMap::new());
        let objects = state.instances().filter_map(|(addr, _, instance)| {
            let (kind, stored) =
                (*kinds.get(addr.resource.type_name.as_str())?, instance.current.as_ref()?);
            let object = Object::of_stored(
                kind,
                schemas.entry(kind.name).or_insert_with(|| schema(kind)),
                stored,
            )?;
            Some((
                addr.to_string(),
                (object, kind.has_secret_attributes || !stored.sensitive_paths.is_empty()),
            ))
        });
        let objects: HashMap<_, _> = objects.collect();
        let (mut secrets, mut hidden_names) = (Vec::new(), HashSet::new());
        let files: Vec<_> = record.definition.files.values().map(|text| parsed(text)).collect();
        let declared = files.iter().flat_map(|it| [it.get("parameters"), it.get("Parameters")]);
        for (name, it) in declared.filter_map(Data::as_map).flatten() {
            if [it.get("hidden"), it.get("NoEcho")]
                .iter()
                .any(|it| it.to_python().eq_ignore_ascii_case("true"))
            {
                hidden_names.insert(name.clone());
                secrets.extend(
                    [it.get("default"), it.get("Default")].into_iter().flat_map(Data::texts),
                );
            }
        }
        let hidden = record.parameters.iter().filter(|it| it.is_hidden);
        secrets.extend(hidden.flat_map(|it| it.value.texts()));
        let generated = objects
            .values()
            .filter(|(it, _)| it.kind.has_secret_attributes && !it.kind.has_outputs);
        secrets.extend(generated.flat_map(|(it, _)| it.field("attributes").texts()));
        secrets.sort_by_key(|it| Reverse(it.len()));
        Self { record, objects, secrets, hidden_names }
    }

    /// Whether anything would be lost if the stack were known only by what is shown of it.
    pub fn has_secrets(&self) -> bool {
        !self.hidden_names.is_empty() || self.objects.values().any(|(_, is_secret)| *is_secret)
    }

    fn masked(&self, data: &Data) -> Data {
        match data {
            Data::Text(text) => self
                .secrets
                .iter()
                .fold(text.to_string(), |text, it| text.replace(it.as_str(), HIDDEN))
                .into(),
            _ => data.map_children(|child| self.masked(child)),
        }
    }

    fn file(&self, path: &str) -> Data {
        self.record.definition.files.get(path).map(|text| parsed(text)).unwrap_or_default()
    }

    /// The stack's own template.
    pub fn template(&self) -> Data {
        let mut template =
            self.file(&self.record.definition.template).as_map().cloned().unwrap_or_default();
        let sections =
            template.iter_mut().filter(|(key, _)| key.eq_ignore_ascii_case("parameters"));
        for (_, section) in sections {
            let hide = |(name, it): (&Text, &Data)| {
                let fields = it.as_map().into_iter().flatten().map(|(key, value)| {
                    let is_secret =
                        key.eq_ignore_ascii_case("default") && self.hidden_names.contains(name);
                    (key.clone(), if is_secret { HIDDEN.into() } else { value.clone() })
                });
                (name.clone(), Data::map(fields))
            };
            *section = Data::map(section.as_map().into_iter().flatten().map(hide));
        }
        template.into()
    }

    /// The parameters that were given, and the other sections of the environment files. A later file's entry wins.
    pub fn environment(&self) -> Data {
        let definition = &self.record.definition;
        let files: Vec<_> = definition.environments.iter().map(|path| self.file(path)).collect();
        let section = |name| {
            Map::from_iter(files.iter().filter_map(|it| it.get(name).as_map().cloned()).flatten())
        };
        let hiding = |values: Map| {
            let hide = |(name, value)| match self.hidden_names.contains(&name) {
                true => (name, HIDDEN.into()),
                false => (name, value),
            };
            Data::map(values.into_iter().map(hide))
        };
        Data::map([
            ("parameters", hiding(definition.parameters.clone())),
            ("resource_registry", section("resource_registry").into()),
            ("parameter_defaults", hiding(section("parameter_defaults"))),
        ])
    }

    /// The text of each file that the template and the environments name.
    pub fn files(&self) -> Data {
        let definition = &self.record.definition;
        let is_named =
            |path: &String| *path != definition.template && !definition.environments.contains(path);
        let files = definition.files.iter().filter(|(path, _)| is_named(path));
        self.masked(&Data::map(files.map(|(path, text)| (shown(path), text.as_str().into()))))
    }

    /// A resource's attributes as the last run left them. Those that may hold a secret are hidden.
    pub fn attributes(&self, entry: &Entry) -> Data {
        let Some((object, is_secret)) = self.objects.get(&entry.address) else {
            return Map::new().into();
        };
        let derived = types::derived(object.kind, &object.properties().into(), Span::default());
        let names = object
            .kind
            .attributes
            .iter()
            .filter(|name| !object.kind.has_outputs || **name != OUTPUTS);
        Data::map(names.map(
            |name| match derived.clone().unwrap_or_else(|| object.attribute(name)) {
                value if *is_secret && !value.is_null() => (*name, HIDDEN.into()),
                value => (*name, value),
            },
        ))
    }

    /// What the server of a deployment that has failed said, such as `deploy_stderr`.
    pub fn failure_output(&self, entry: &Entry) -> Data {
        let note =
            self.objects.get(&entry.address).and_then(|(it, _)| it.memory.notes.get(FAILURE_NOTE));
        self.masked(&note.map(Data::of_serde).unwrap_or_default())
    }

    /// Describes the stack as Heat's `stack export` does. `with_secrets` adds all that it takes to adopt it again.
    pub fn export(&self, with_secrets: bool) -> Data {
        let record = &self.record;
        let mut inside: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &record.resources {
            inside
                .entry(entry.path.rsplit_once('/').map_or("", |it| it.0))
                .or_default()
                .push(entry);
        }
        let mut stack = Map::from_iter(status_fields(&record.status.name));
        stack.extend([
            ("name".into(), record.name.as_str().into()),
            ("id".into(), record.id.as_str().into()),
            ("creation_time".into(), record.created.as_str().into()),
            ("disable_rollback".into(), (!record.rolls_back).into()),
            ("timeout_mins".into(), Data::of_serde(&record.timeout_minutes)),
            ("tags".into(), Data::of_serde(&record.tags)),
            ("template".into(), self.template()),
            ("environment".into(), self.environment()),
            ("files".into(), self.files()),
            ("resources".into(), self.exported(&inside, "", with_secrets)),
        ]);
        stack.extend(
            with_secrets.then(|| ("definition".into(), Data::of_serde(&record.definition))),
        );
        stack.into()
    }

    fn exported(
        &self,
        inside: &HashMap<&str, Vec<&Entry>>,
        outer: &str,
        with_secrets: bool,
    ) -> Data {
        let resource = |entry: &&Entry| {
            let name = entry.path.rsplit('/').next().unwrap_or_default();
            let object = self.objects.get(&entry.address).map(|(object, _)| object);
            let id = object.map(Object::id).filter(|_| with_secrets || entry.public_id().is_some());
            let mut fields = Map::from_iter(status_fields(&entry.status.name));
            let mut add = |key: &str, value: Data| drop(fields.insert(key.into(), value));
            add("type", entry.type_name.as_str().into());
            add("name", entry.nested.as_ref().map_or(name, |it| &it.name).into());
            add("resource_id", Data::of_serde(&id));
            if let Some(object) = object.filter(|_| with_secrets) {
                add("attributes", object.field("attributes"));
                add("notes", Data::of_serde(&object.memory.notes));
            }
            if entry.nested.is_some() || inside.contains_key(entry.path.as_str()) {
                add("id", entry.nested.as_ref().map_or(&entry.id, |it| &it.id).as_str().into());
                add("resources", self.exported(inside, &entry.path, with_secrets));
            }
            (name.to_owned(), fields.into())
        };
        Data::map(inside.get(outer).into_iter().flatten().map(resource))
    }
}

fn status_fields(status: &str) -> [(Text, Data); 2] {
    let (action, status) = status.split_once('_').unwrap_or_default();
    [("action".into(), action.into()), ("status".into(), status.into())]
}
