//! The JSON of a saved plan. Values are msgpack, which has unknowns; each type is written once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_addr::{AddressError, InstanceAddr, Name, ProviderConfigAddr, TriggerEvent};
use orogen_value::{Marks, Path, Type, Value, json, msgpack};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::schemas::StoredSchemas;
use super::{
    Action, Basis, Deferral, DeferralReason, Importing, Invocation, Links, Origin, OutputChange,
    Plan, PlanMode, Reason, ResourceChange, SavedPlan, Snapshot, Triggered, UpstreamOutput,
};
use crate::file::{checks, read, wire, write};
use crate::{FormatError, StateFile};

type Result<T> = std::result::Result<T, FormatError>;

#[derive(Serialize, Deserialize)]
struct StoredPlan {
    workspace: String,
    backend_type: String,
    backend_arguments: StoredValue,
    basis: Option<Basis>,
    /// The contents of each file, in base64.
    files: BTreeMap<String, String>,
    modules: BTreeMap<String, String>,
    lock_file: Option<String>,
    mode: PlanMode,
    timestamp: String,
    errored: bool,
    refreshed_differs: bool,
    variables: BTreeMap<Name, StoredValue>,
    ephemeral_variables: Vec<Name>,
    targets: Vec<String>,
    excludes: Vec<String>,
    replace: Vec<String>,
    changes: Vec<StoredChange>,
    drift: Vec<StoredChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    invocations: Vec<StoredInvocation>,
    outputs: BTreeMap<Name, StoredOutput>,
    relevant_attributes: Vec<(String, Box<RawValue>)>,
    checks: Box<RawValue>,
    #[serde(default)]
    deferred: Vec<Deferral>,
    #[serde(default)]
    owed_replacements: Vec<String>,
    #[serde(default)]
    spared: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    links: Option<StoredLinks>,
    prior_state: Box<RawValue>,
    #[serde(default)]
    earlier_reads: Option<BTreeMap<String, Option<String>>>,
    #[serde(default)]
    schemas: StoredSchemas,
    types: Vec<Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
struct StoredLinks {
    reads: Vec<(String, String)>,
    awaited: Vec<(String, StoredValue)>,
    variables: BTreeMap<Name, BTreeSet<UpstreamOutput>>,
    changed: Vec<(UpstreamOutput, bool)>,
    created_first: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredChange {
    addr: String,
    moved_from: Option<String>,
    deposed: String,
    provider: String,
    action: Action,
    reason: Option<Reason>,
    before: StoredValue,
    /// The value after the change. It is absent when it is the same as `before`, as for most of a
    /// plan.
    after: Option<StoredValue>,
    before_identity: Option<StoredValue>,
    after_identity: Option<StoredValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unmarked_secrets: Option<Box<RawValue>>,
    requires_replace: Box<RawValue>,
    private: String,
    import_id: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    import_id_is_concealed: bool,
    import_identity: Option<StoredValue>,
    generated_config: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredInvocation {
    addr: String,
    provider: String,
    config: StoredValue,
    /// The instance that `caller` stands for.
    caller: Option<String>,
    /// The event, the trigger's block and the position in it. `-invoke` has none.
    trigger: Option<(String, usize, usize)>,
}

#[derive(Serialize, Deserialize)]
struct StoredOutput {
    action: Action,
    before: StoredValue,
    after: StoredValue,
    sensitive: bool,
}

/// The index of its type, its msgpack in base64, its sensitive paths, and any concealed ones.
#[derive(Serialize, Deserialize)]
struct StoredValue(
    usize,
    String,
    Box<RawValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<Box<RawValue>>,
);

fn invalid(error: impl ToString) -> FormatError {
    FormatError::Invalid(error.to_string())
}

fn raw(json: String) -> Result<Box<RawValue>> {
    RawValue::from_string(json).map_err(invalid)
}

fn raw_paths(paths: &[Path]) -> Result<Box<RawValue>> {
    raw(format!("[{}]", write::paths(paths)?.join(",")))
}

fn raw_paths_if_any(paths: &[Path]) -> Result<Option<Box<RawValue>>> {
    (!paths.is_empty()).then(|| raw_paths(paths)).transpose()
}

fn texts<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

fn addresses<T: FromStr<Err = AddressError>>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().map(|text| Ok(text.parse()?)).collect()
}

/// Converts each value of a map, and stops at the first error.
fn try_map_values<K: Ord + Clone, A, B>(
    map: &BTreeMap<K, A>,
    mut convert: impl FnMut(&A) -> Result<B>,
) -> Result<BTreeMap<K, B>> {
    map.iter().map(|(key, value)| Ok((key.clone(), convert(value)?))).collect()
}

/// Writes a saved plan as JSON.
pub fn encode(saved: &SavedPlan) -> Result<Vec<u8>> {
    let plan = &saved.plan;
    let mut encoder = Encoder::default();
    let mut check_results = String::new();
    checks::write_in_order(&mut check_results, &plan.checks);
    let stored = StoredPlan {
        workspace: saved.workspace.clone(),
        backend_type: saved.backend_type.clone(),
        backend_arguments: encoder.value(&saved.backend_arguments)?,
        basis: saved.basis.clone(),
        files: try_map_values(&saved.snapshot.files, |bytes| Ok(BASE64_STANDARD.encode(bytes)))?,
        modules: saved.snapshot.modules.clone(),
        lock_file: saved.snapshot.lock_file.clone(),
        mode: plan.mode,
        timestamp: plan.timestamp.to_string(),
        errored: plan.errored,
        refreshed_differs: plan.refreshed_differs,
        variables: try_map_values(&plan.variables, |value| encoder.value(value))?,
        ephemeral_variables: plan.ephemeral_variables.iter().cloned().collect(),
        targets: texts(&plan.targets),
        excludes: texts(&plan.excludes),
        replace: texts(&plan.replace),
        changes: encoder.changes(&plan.changes)?,
        drift: encoder.changes(&plan.drift)?,
        invocations: plan
            .invocations
            .iter()
            .map(|it| encoder.invocation(it))
            .collect::<Result<_>>()?,
        outputs: try_map_values(&plan.outputs, |change| encoder.output(change))?,
        relevant_attributes: (plan.relevant_attributes.iter())
            .map(|(addr, path)| Ok((addr.to_string(), raw_paths(std::slice::from_ref(path))?)))
            .collect::<Result<_>>()?,
        checks: raw(check_results)?,
        deferred: plan.deferred.clone(),
        owed_replacements: texts(&plan.owed_replacements),
        spared: texts(&plan.spared),
        links: (plan.links != Links::default()).then(|| encoder.links(&plan.links)).transpose()?,
        prior_state: raw(StateFile::new(plan.prior_state.clone()).encode()?)?,
        earlier_reads: plan.earlier_reads.as_ref().map(|reads| {
            reads
                .iter()
                .map(|(addr, json)| (addr.to_string(), json.as_deref().map(Into::into)))
                .collect()
        }),
        schemas: StoredSchemas::of(&saved.schemas),
        types: encoder.types,
    };
    serde_json::to_vec(&stored).map_err(invalid)
}

#[derive(Default)]
struct Encoder {
    indexes: HashMap<Type, usize>,
    types: Vec<Box<RawValue>>,
}

impl Encoder {
    fn value(&mut self, value: &Value) -> Result<StoredValue> {
        // The engine keeps them out; this makes sure that a slip there cannot put one on a disk.
        if value.deep_marks().is_ephemeral() {
            return Err(invalid("an ephemeral value cannot be saved"));
        }
        let ty = value.ty();
        let index = *self.indexes.entry(ty.clone()).or_insert(self.types.len());
        if index == self.types.len() {
            self.types.push(raw(json::encode_type(ty))?);
        }
        let data = BASE64_STANDARD.encode(msgpack::encode(value, ty)?);
        let sensitive = raw_paths(&value.paths_marked(Marks::SENSITIVE))?;
        let concealed = raw_paths_if_any(&value.paths_marked(Marks::CONCEALED))?;
        Ok(StoredValue(index, data, sensitive, concealed))
    }

    fn optional(&mut self, value: Option<&Value>) -> Result<Option<StoredValue>> {
        value.map(|value| self.value(value)).transpose()
    }

    fn changes(&mut self, changes: &[ResourceChange]) -> Result<Vec<StoredChange>> {
        let stored =
            |change: &ResourceChange| self.change(change).map_err(|e| e.within(&change.addr));
        changes.iter().map(stored).collect()
    }

    fn change(&mut self, change: &ResourceChange) -> Result<StoredChange> {
        let (import_id, import_identity) = match &change.importing {
            None => (None, None),
            Some(Importing::Id(id) | Importing::ConcealedId(id)) => (Some(id.clone()), None),
            Some(Importing::Identity(identity)) => (None, Some(self.value(identity)?)),
        };
        Ok(StoredChange {
            addr: change.addr.to_string(),
            moved_from: change.moved_from.as_ref().map(ToString::to_string),
            deposed: change.deposed.iter().map(ToString::to_string).collect(),
            provider: format!("{}{}", change.provider, change.provider_key),
            action: change.action,
            reason: change.reason,
            before: self.value(&change.before)?,
            after: self.optional(Some(&change.after).filter(|after| **after != change.before))?,
            before_identity: self.optional(change.before_identity.as_ref())?,
            after_identity: self.optional(change.after_identity.as_ref())?,
            unmarked_secrets: raw_paths_if_any(&change.unmarked_secrets)?,
            requires_replace: raw_paths(&change.requires_replace)?,
            private: BASE64_STANDARD.encode(&change.private),
            import_id,
            import_id_is_concealed: matches!(change.importing, Some(Importing::ConcealedId(_))),
            import_identity,
            generated_config: change.generated_config.clone(),
        })
    }

    fn invocation(&mut self, invocation: &Invocation) -> Result<StoredInvocation> {
        let caller = match &invocation.origin {
            Origin::Command(caller) => caller.as_ref(),
            Origin::Trigger(trigger) => Some(&trigger.resource),
        };
        Ok(StoredInvocation {
            addr: invocation.addr.to_string(),
            provider: invocation.provider.to_string(),
            config: self.value(&invocation.config)?,
            caller: caller.map(ToString::to_string),
            trigger: invocation
                .trigger()
                .map(|it| (it.event.keyword().into(), it.block, it.position)),
        })
    }

    fn links(&mut self, links: &Links) -> Result<StoredLinks> {
        Ok(StoredLinks {
            reads: links
                .reads
                .iter()
                .map(|(addr, root)| (addr.to_string(), root.clone()))
                .collect(),
            awaited: (links.awaited.iter())
                .map(|(addr, value)| Ok((addr.to_string(), self.value(value)?)))
                .collect::<Result<_>>()?,
            variables: links.variables.clone(),
            changed: links.changed.clone().into_iter().collect(),
            created_first: links.created_first.iter().map(ToString::to_string).collect(),
        })
    }

    fn output(&mut self, change: &OutputChange) -> Result<StoredOutput> {
        Ok(StoredOutput {
            action: change.action,
            before: self.value(&change.before)?,
            after: self.value(&change.after)?,
            sensitive: change.sensitive,
        })
    }
}

/// Reads what [`encode`] wrote.
pub fn decode(json: &str) -> Result<SavedPlan> {
    let stored: StoredPlan = wire::parse(json)?;
    let types = (stored.types.iter()).map(|ty| Ok(json::decode_type(ty.get())?));
    let decoder = Decoder(types.collect::<Result<_>>()?);
    let mut relevant_attributes = Vec::new();
    for (addr, paths) in &stored.relevant_attributes {
        for path in read::paths(paths.get())? {
            relevant_attributes.push((addr.parse()?, path));
        }
    }
    let prior = StateFile::decode(stored.prior_state.get().as_bytes())?;
    let earlier_read =
        |(addr, json): (String, Option<String>)| Ok((addr.parse()?, json.map(Into::into)));
    let earlier_reads =
        stored.earlier_reads.map(|it| it.into_iter().map(earlier_read).collect::<Result<_>>());
    let plan = Plan {
        earlier_reads: earlier_reads.transpose()?,
        mode: stored.mode,
        variables: try_map_values(&stored.variables, |value| decoder.value(value))?,
        ephemeral_variables: stored.ephemeral_variables.into_iter().collect(),
        targets: addresses(&stored.targets)?,
        excludes: addresses(&stored.excludes)?,
        replace: addresses(&stored.replace)?,
        deferred: stored.deferred.clone(),
        owed_replacements: addresses(&stored.owed_replacements)?,
        spared: spared(&stored.spared, &stored.deferred)?,
        links: stored.links.map(|it| decoder.links(it)).transpose()?.unwrap_or_default(),
        changes: decoder.changes(stored.changes)?,
        drift: decoder.changes(stored.drift)?,
        invocations: stored
            .invocations
            .into_iter()
            .map(|it| decoder.invocation(it))
            .collect::<Result<_>>()?,
        outputs: try_map_values(&stored.outputs, |change| decoder.output(change))?,
        relevant_attributes,
        checks: checks::read(stored.checks.get()),
        prior_state: prior.map(|file| file.state).unwrap_or_default(),
        refreshed_differs: stored.refreshed_differs,
        timestamp: stored.timestamp.parse().map_err(invalid)?,
        errored: stored.errored,
    };
    Ok(SavedPlan {
        plan,
        snapshot: Snapshot {
            files: try_map_values(&stored.files, |text| {
                BASE64_STANDARD.decode(text).map_err(invalid)
            })?,
            modules: stored.modules,
            lock_file: stored.lock_file,
        },
        schemas: stored.schemas.read()?,
        backend_type: stored.backend_type,
        backend_arguments: decoder.value(&stored.backend_arguments)?,
        workspace: stored.workspace,
        basis: stored.basis,
    })
}

/// A plan without the list names its spared instances among its deferrals.
fn spared(listed: &[String], deferred: &[Deferral]) -> Result<Vec<InstanceAddr>> {
    let in_use = deferred.iter().filter(|deferral| deferral.reason == DeferralReason::StillInUse);
    let texts = listed.iter().chain(in_use.map(|deferral| &deferral.address));
    let spared: Result<BTreeSet<_>> = texts.map(|text| Ok(text.parse()?)).collect();
    Ok(Vec::from_iter(spared?))
}

struct Decoder(Vec<Type>);

impl Decoder {
    fn value(&self, StoredValue(index, data, sensitive, concealed): &StoredValue) -> Result<Value> {
        let ty = self.0.get(*index).ok_or_else(|| invalid("no such type"))?;
        let value = msgpack::decode(&BASE64_STANDARD.decode(data).map_err(invalid)?, ty)?;
        let value = value.with_marks_at(&read::paths(sensitive.get())?, Marks::SENSITIVE);
        Ok(value.with_marks_at(&read::optional_paths(concealed.as_deref())?, Marks::CONCEALED))
    }

    fn optional(&self, stored: Option<StoredValue>) -> Result<Option<Value>> {
        stored.map(|stored| self.value(&stored)).transpose()
    }

    fn changes(&self, stored: Vec<StoredChange>) -> Result<Vec<ResourceChange>> {
        stored.into_iter().map(|one| self.change(one)).collect()
    }

    fn change(&self, stored: StoredChange) -> Result<ResourceChange> {
        let (provider, provider_key) = ProviderConfigAddr::parse_instance(&stored.provider)?;
        let before = self.value(&stored.before)?;
        let by_identity = self.optional(stored.import_identity)?;
        let by_id =
            if stored.import_id_is_concealed { Importing::ConcealedId } else { Importing::Id };
        Ok(ResourceChange {
            addr: stored.addr.parse()?,
            moved_from: stored.moved_from.map(|addr| addr.parse()).transpose()?,
            deposed: read::deposed_key(&stored.deposed)?,
            provider,
            provider_key,
            action: stored.action,
            reason: stored.reason,
            after: (self.optional(stored.after)?).unwrap_or_else(|| before.clone()),
            before,
            before_identity: self.optional(stored.before_identity)?,
            after_identity: self.optional(stored.after_identity)?,
            unmarked_secrets: read::optional_paths(stored.unmarked_secrets.as_deref())?,
            requires_replace: read::paths(stored.requires_replace.get())?,
            private: BASE64_STANDARD.decode(stored.private).map_err(invalid)?,
            importing: (stored.import_id.map(by_id)).or(by_identity.map(Importing::Identity)),
            generated_config: stored.generated_config,
        })
    }

    fn invocation(&self, stored: StoredInvocation) -> Result<Invocation> {
        let caller = stored.caller.map(|addr| addr.parse()).transpose()?;
        let origin = match stored.trigger {
            None => Origin::Command(caller),
            Some((event, block, position)) => Origin::Trigger(Triggered {
                resource: caller.ok_or_else(|| invalid("a trigger has no resource"))?,
                event: TriggerEvent::named(&event).ok_or_else(|| invalid("no such event"))?,
                block,
                position,
            }),
        };
        let (addr, provider) = (stored.addr.parse()?, stored.provider.parse()?);
        Ok(Invocation { addr, provider, config: self.value(&stored.config)?, origin })
    }

    fn links(&self, stored: StoredLinks) -> Result<Links> {
        Ok(Links {
            reads: (stored.reads.into_iter())
                .map(|(addr, root)| Ok((addr.parse()?, root)))
                .collect::<Result<_>>()?,
            awaited: (stored.awaited.into_iter())
                .map(|(addr, value)| Ok((addr.parse()?, self.value(&value)?)))
                .collect::<Result<_>>()?,
            variables: stored.variables,
            changed: stored.changed.into_iter().collect(),
            created_first: addresses(&stored.created_first)?.into_iter().collect(),
        })
    }

    fn output(&self, stored: &StoredOutput) -> Result<OutputChange> {
        Ok(OutputChange {
            action: stored.action,
            before: self.value(&stored.before)?,
            after: self.value(&stored.after)?,
            sensitive: stored.sensitive,
        })
    }
}
