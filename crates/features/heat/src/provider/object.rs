//! An object in the engine's terms: a value with an attribute for each property, and a few more.

use orogen_addr::InstanceAddr;
use orogen_provider::Remote;
use orogen_state::{Object as Stored, State};
use orogen_value::schema::{Attribute, Block};
use orogen_value::{Type, Value};

use crate::data::{Data, Map, Text};
use crate::resource_type::{PrivateData, Property, ResourceType, UNSETTLED, normalize, with_ids};

pub(crate) fn schema(kind: &ResourceType) -> Block {
    let attributes =
        Attribute { sensitive: kind.has_secret_attributes, ..Attribute::computed(Type::Dynamic) };
    let common = [
        ("id", Attribute::computed(Type::String)),
        ("attributes", attributes),
        ("resource", Attribute::required(Type::String)),
        ("cloud_region", Attribute::optional(Type::String)),
        ("deletion_policy", Attribute::optional(Type::String)),
        ("external_id", Attribute::optional(Type::String)),
    ];
    let properties = kind.properties.iter().flat_map(|property| {
        let attribute =
            Attribute { sensitive: property.is_secret, ..Attribute::optional(Type::Dynamic) };
        property.spellings().map(move |name| (name, attribute.clone()))
    });
    Block::of_attributes(common.into_iter().chain(properties))
}

/// The objects of one type that are current and whole.
pub(crate) fn stored_objects(
    state: &State,
    kind: &'static ResourceType,
) -> impl Iterator<Item = Object> {
    let (type_name, schema) = (kind.type_name(), schema(kind));
    let instances =
        state.instances().filter(move |(addr, ..)| addr.resource.type_name == type_name);
    let objects = instances.filter_map(|(.., it)| it.current.as_ref().filter(|it| !it.tainted));
    objects.filter_map(move |it| Object::of_stored(kind, &schema, it))
}

/// One object of a stack, as the provider works with it.
#[derive(Clone)]
pub(crate) struct Object {
    pub kind: &'static ResourceType,
    pub value: Value,
    pub memory: PrivateData,
}

impl Object {
    pub fn new(kind: &'static ResourceType, value: &Value, private: &[u8]) -> Self {
        let memory = serde_json::from_slice(private).unwrap_or_default();
        Self { kind, value: value.clone(), memory }
    }

    /// Reads an object from the form in which the state holds it.
    pub fn of_stored(kind: &'static ResourceType, schema: &Block, stored: &Stored) -> Option<Self> {
        let value = stored.attributes.decode(schema.implied_type()).ok()?;
        Some(Self::new(kind, &value, &stored.private))
    }

    pub fn remote(&self) -> Remote {
        let private = serde_json::to_vec(&self.memory).unwrap_or_default();
        Remote { value: self.value.clone(), private, identity: None }
    }

    pub fn field(&self, name: &str) -> Data {
        self.value.get(name).map(Data::of_value).unwrap_or_default()
    }

    pub fn attribute(&self, name: &str) -> Data {
        self.field("attributes").get(name).clone()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.field(name).as_str().map(str::to_owned)
    }

    pub fn id(&self) -> String {
        self.text("id").unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.value = self.value.with_entry(name, value);
    }

    /// The region that it is in, if that is not the run's own.
    pub fn region(&self) -> Option<String> {
        self.text("cloud_region")
    }

    pub fn is_external(&self) -> bool {
        self.text("external_id").is_some()
    }

    pub fn is_unsettled(&self) -> bool {
        self.memory.notes.contains_key(UNSETTLED)
    }

    pub fn is_kept(&self) -> bool {
        self.is_external() || self.text("deletion_policy").as_deref() == Some("Retain")
    }

    /// Returns the path of its resource, such as `group/0/server`.
    pub fn path(&self) -> String {
        self.text("resource").unwrap_or_default()
    }

    /// Returns a key that tells it from all other objects, those of its own resource too.
    pub fn key(&self) -> String {
        format!("{} {}", self.addr(), self.id())
    }

    pub fn block_name(&self) -> Text {
        let path: Vec<_> = self.path().split('/').map(Text::from).collect();
        crate::lower::block_name(&path)
    }

    pub fn addr(&self) -> InstanceAddr {
        crate::lower::instance_address(&self.block_name(), self.kind)
    }

    /// The properties as they are written.
    pub fn given(&self) -> Data {
        let names = self.kind.properties.iter().flat_map(Property::spellings);
        Data::map(names.map(|name| (name, self.field(name))))
    }

    /// The normalized properties, with the ids that their names are known to stand for. Those of an
    /// external object may be none, and those that drift has changed may break the schema's rules.
    pub fn properties(&self) -> Map {
        let given = self.given();
        let mut recall = |constraint: &str, name: &str| {
            let id = self.memory.found.get(&found_key(constraint, name));
            Ok(id.map_or(name, String::as_str).to_owned())
        };
        let properties = self.kind.properties.iter().filter_map(|property| {
            let own = Data::map(property.spellings().map(|name| (name, given.get(name).clone())));
            let all = normalize(std::slice::from_ref(property), &own).unwrap_or(own);
            let value = with_ids(property, all.get(property.name), &mut recall).ok()?;
            (!value.is_null()).then(|| (property.name.into(), value))
        });
        properties.collect()
    }

    /// The properties that `new` has other values for, with those values.
    pub fn changes_to(&self, new: &Object) -> Vec<(&'static Property, Data)> {
        let (before, after) = (Data::from(self.properties()), Data::from(new.properties()));
        let changed =
            self.kind.properties.iter().filter(|it| before.get(it.name) != after.get(it.name));
        changed.filter(|_| !new.is_external()).map(|it| (it, after.get(it.name).clone())).collect()
    }

    /// Whether a property refers to any object by its name, and not by its id.
    pub fn has_name_in(&self, property: &Property) -> bool {
        let mut has_name = false;
        let mut note = |constraint: &str, name: &str| {
            has_name |= self.memory.found.contains_key(&found_key(constraint, name));
            Ok(name.to_owned())
        };
        with_ids(property, &self.field(property.name), &mut note).is_ok() && has_name
    }
}

pub(super) fn found_key(constraint: &str, name: &str) -> String {
    format!("{constraint} {name}")
}
