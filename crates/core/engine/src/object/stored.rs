//! Between objects in state and their values: decoding, upgrading, refreshing and encoding.

use std::sync::Arc;

use orogen_addr::{ConfigResource, ProviderAddr};
use orogen_provider::built_in::{conceal_copies, fitted, schema_with_store};
use orogen_provider::contract::normalize_legacy;
use orogen_provider::{Answer, MoveRequest, Remote, ResourceSchema, Stored};
use orogen_state::event::Activity;
use orogen_state::{Attributes, Extra, Identity, Object, State};
use orogen_syntax::Diagnostic;
use orogen_value::{MarkedPath, Marks, Value, json};

use super::{ObjectHandle, id_of};
use crate::codes;
use crate::dag::Outcome;
use crate::pace::Admission;
use crate::program::ResourceItem;

/// An object that exists, in the form of its provider's current schema.
#[derive(Clone, PartialEq)]
pub(crate) struct LiveObject {
    /// The object's attributes, with the secret ones marked.
    pub value: Value,
    pub private: Vec<u8>,
    pub identity: Option<Value>,
    pub tainted: bool,
    pub dependencies: Arc<[ConfigResource]>,
    pub create_before_destroy: bool,
    pub skip_destroy: bool,
    pub extra: Extra,
}

impl LiveObject {
    /// Wraps an object that state has never held.
    pub fn new(Remote { value, private, identity }: Remote) -> Self {
        let (dependencies, extra) = Default::default();
        Self {
            value,
            private,
            identity,
            tainted: false,
            dependencies,
            create_before_destroy: false,
            skip_destroy: false,
            extra,
        }
    }

    /// Wraps `remote`, with what state keeps beside the attributes of `object`.
    pub fn of(object: &Object, remote: Remote) -> Self {
        Self {
            tainted: object.tainted,
            dependencies: object.dependencies.clone(),
            create_before_destroy: object.create_before_destroy,
            skip_destroy: object.skip_destroy,
            extra: object.extra.clone(),
            ..Self::new(remote)
        }
    }

    /// What a data source read. As in OpenTofu, its state lists only the paths that are sensitive in its
    /// configuration; the schema marks the rest whenever it is decoded.
    pub fn of_read(value: &Value, config: &Value) -> Self {
        let value = value.remove_marks_deep(Marks::SENSITIVE);
        Self::new(value.with_marked_paths(&config.secret_paths()).into())
    }

    pub fn remote(&self) -> Remote {
        Remote {
            value: self.value.without_marks_deep(),
            private: self.private.clone(),
            identity: self.identity.clone(),
        }
    }
}

/// Marks the secrets of an object: those that its schema names, those at `secrets`, and their copies.
pub(super) fn mark(
    provider: &ProviderAddr,
    type_name: &str,
    schema: &ResourceSchema,
    value: &Value,
    secrets: &[MarkedPath],
) -> Value {
    let fitted = fitted(provider, type_name, value, schema);
    let value = fitted.as_ref().unwrap_or(value);
    let value = value.with_marks_at(&schema.block.sensitive_paths(value), Marks::SENSITIVE);
    conceal_copies(provider, type_name, value.with_marked_paths(secrets))
}

impl ResourceItem<'_> {
    /// [Marks](mark) an object of this block.
    pub fn mark(&self, value: &Value, secrets: &[MarkedPath]) -> Value {
        mark(&self.provider, &self.block.addr.type_name, &self.schema, value, secrets)
    }

    /// Reads an object without its provider's help, which is exact if the schema has not changed.
    pub fn decode(&self, object: &Object) -> Result<Value, Diagnostic> {
        let decode =
            |schema: &ResourceSchema| object.attributes.decode(schema.block.implied_type());
        let with_store = || schema_with_store(&self.provider, &self.block.addr.type_name);
        let value = decode(&self.schema).or_else(|error| decode(&*with_store().ok_or(error)?));
        let value = value.map_err(|error| {
            let detail = format!(
                "The stored object does not fit its provider's schema: {error}. A refresh upgrades it."
            );
            Diagnostic::error(codes::UNREADABLE_OBJECT, detail)
        })?;
        Ok(self.mark(&value, &object.secret_paths()))
    }
}

fn as_stored(attributes: &Attributes) -> Stored<'_> {
    match attributes {
        Attributes::Json(json) => Stored::Json(json),
        Attributes::Flat(flat) => Stored::Flat(flat),
    }
}

impl ObjectHandle<'_> {
    /// Has the provider bring a stored object up to its current schema. Returns `None` if the
    /// result is null.
    pub async fn upgrade(&self, object: &Object) -> Outcome<Option<LiveObject>> {
        let answer = self.ask_to_upgrade(object).await;
        let answer = answer.map_err(|detail| self.fail(codes::PROVIDER_TOO_OLD, detail))?;
        Ok(self.revive(object, self.answer(answer)?))
    }

    /// Asks for the upgrade of an object and its identity, and reports nothing. The error says that the provider
    /// is too old to be asked.
    pub(super) async fn ask_to_upgrade(&self, object: &Object) -> Result<Answer<Remote>, String> {
        let (stored, current) = (object.schema_version, self.schema.version);
        if stored > current {
            return Err(format!(
                "{} was stored by a newer version of {} (schema {stored}; this one has {current}). Select that version or a later one.",
                self.addr,
                self.provider.addr.provider.short()
            ));
        }
        let attributes = as_stored(&object.attributes);
        let upgraded = self.client.upgrade_state(self.type_name(), stored, attributes).await;
        let identity = match upgraded.has_errors() {
            true => Answer::of(None),
            false => self.upgrade_identity(object.identity.as_ref()).await,
        };
        let remote =
            |(value, identity)| Remote { value, private: object.private.clone(), identity };
        Ok(Answer {
            value: upgraded.value.zip(identity.value).map(remote),
            problems: [upgraded.problems, identity.problems].concat(),
        })
    }

    async fn upgrade_identity(&self, stored: Option<&Identity>) -> Answer<Option<Value>> {
        let (Some(stored), Some(schema)) = (stored, &self.schema.identity) else {
            return Answer::of(None);
        };
        if stored.schema_version == schema.version {
            // The next refresh gives an identity afresh, so one that does not fit is no loss.
            return Answer::of(
                json::decode_lenient(&*stored.json, schema.block.implied_type()).ok(),
            );
        }
        let Answer { value, problems } = self
            .client
            .upgrade_identity(self.type_name(), stored.schema_version, &stored.json)
            .await;
        Answer { value: value.map(Some), problems }
    }

    /// Has the provider make an object of this type from one of another, for a `moved` block.
    pub async fn adopt(
        &self,
        object: &Object,
        source_provider: &ProviderAddr,
        source_type: &str,
    ) -> Outcome<Option<LiveObject>> {
        let request = MoveRequest {
            source_provider,
            source_type,
            source_version: object.schema_version,
            source: as_stored(&object.attributes),
            source_private: &object.private,
            source_identity: object
                .identity
                .as_ref()
                .map(|identity| (identity.schema_version, &*identity.json)),
            target_type: self.type_name(),
        };
        let remote = self.answer(self.client.move_state(request).await)?;
        Ok(self.revive(object, remote))
    }

    pub(super) fn revive(&self, object: &Object, remote: Remote) -> Option<LiveObject> {
        let value = self.mark(&remote.value, &object.secret_paths());
        (!value.is_null()).then(|| LiveObject::of(object, Remote { value, ..remote }))
    }

    /// Asks the provider what the object is now. Returns `None` if it is gone.
    pub async fn refresh(&self, live: &LiveObject) -> Outcome<Option<LiveObject>> {
        self.refreshed(live, self.ask_to_read(live, None).await)
    }

    /// Announces and makes a read, and marks the object in its answer. With an `admission`, the read is part of
    /// its provider's pace.
    pub(super) async fn ask_to_read(
        &self,
        live: &LiveObject,
        admission: Option<&mut Admission<'_>>,
    ) -> Answer<Remote> {
        self.started(Activity::Refresh, id_of(&live.value));
        let prior = live.remote();
        let call = async || self.client.read(self.type_name(), &prior, self.meta).await;
        let mut answer = match admission {
            Some(admission) => admission.read(call).await,
            None => call().await,
        };
        if let Some(Remote { value, .. }) = &mut answer.value {
            *value =
                self.mark(&normalize_legacy(&self.schema.block, value), &live.value.secret_paths());
        }
        let now = answer.value.as_ref().filter(|_| !answer.has_errors());
        self.ended(Activity::Refresh, now.is_none(), now.map(|now| &now.value));
        answer
    }

    /// Reports the provider's answer to a read of `live`, and gives what the object is now.
    pub fn refreshed(
        &self,
        live: &LiveObject,
        answer: Answer<Remote>,
    ) -> Outcome<Option<LiveObject>> {
        let Remote { value, private, identity } = self.answer(answer)?;
        if !value.is_wholly_known() {
            let what = "A refresh gave unknown values";
            return Err(self.provider_fault(codes::PROVIDER_INVALID_OBJECT, what));
        }
        Ok((!value.is_null()).then(|| LiveObject { value, private, identity, ..live.clone() }))
    }

    /// Puts the object, or its absence, in `state`.
    pub fn store_in(&self, state: &mut State, live: Option<&LiveObject>) -> Outcome {
        let object = live.map(|live| self.encode(live)).transpose()?;
        state.set_object(&self.addr, self.deposed.as_ref(), object, &self.provider.addr);
        Ok(())
    }

    pub fn encode(&self, live: &LiveObject) -> Outcome<Arc<Object>> {
        let unstorable = |error| {
            self.fail(
                codes::CANNOT_STORE_OBJECT,
                format!("State cannot hold this object: {error}."),
            )
        };
        let value = live.value.without_marks_deep();
        let attributes =
            Attributes::encode(&value, self.schema.block.implied_type()).map_err(unstorable)?;
        let identity = match (&live.identity, &self.schema.identity) {
            (Some(identity), Some(schema)) if !identity.is_null() => {
                let json = json::encode(&identity.unknown_as_null(), schema.block.implied_type())
                    .map_err(unstorable)?;
                Some(Identity { schema_version: schema.version, json: json.into() })
            }
            _ => None,
        };
        Ok(Arc::new(Object {
            tainted: live.tainted,
            schema_version: self.schema.version,
            attributes,
            sensitive_paths: live.value.paths_marked(Marks::SENSITIVE),
            concealed_paths: live.value.paths_marked(Marks::CONCEALED),
            private: live.private.clone(),
            dependencies: live.dependencies.clone(),
            create_before_destroy: live.create_before_destroy,
            skip_destroy: live.skip_destroy,
            provider_key: self.provider.key.clone(),
            identity,
            extra: live.extra.clone(),
        }))
    }
}
