//! From a state to JSON, with OpenTofu's layout and order.

use std::fmt::Write;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_addr::{ConfigResource, InstanceKey, Mode, ProviderConfigAddr, ResourceAddr};
use orogen_value::{Marks, Path, PathStep, Type, json};

use super::{FORMAT_VERSION, FormatError, StateFile, checks};
use crate::Extra;
use crate::{Attributes, DeposedKey, Object, OutputState, ResourceState, State};

type Result<T = ()> = std::result::Result<T, FormatError>;

/// Starts the next member of the object or array that is being written.
pub(super) fn next(out: &mut String) -> &mut String {
    if !out.is_empty() && !out.ends_with(['{', '[']) {
        out.push(',');
    }
    out
}

/// Starts a field whose name needs no escapes.
pub(super) fn field<'a>(out: &'a mut String, name: &str) -> &'a mut String {
    next(out).extend(["\"", name, "\":"]);
    out
}

pub(super) fn string(out: &mut String, text: &str) {
    json::write_string(out, text);
}

pub(super) fn strings<T: AsRef<str>>(out: &mut String, texts: &[T]) {
    out.push('[');
    for text in texts {
        string(next(out), text.as_ref());
    }
    out.push(']');
}

fn number(out: &mut String, number: u64) {
    // Writing to a string cannot fail.
    let _ = write!(out, "{number}");
}

/// Starts a field with any name.
fn entry<'a>(out: &'a mut String, name: &str) -> &'a mut String {
    string(next(out), name);
    out.push(':');
    out
}

/// Ends an object, after the fields that we do not know.
fn close(out: &mut String, extra: &Extra) {
    for (name, json) in extra.iter() {
        entry(out, name).push_str(json);
    }
    out.push('}');
}

pub(super) fn file(file: &StateFile) -> Result<String> {
    let mut text = String::from("{");
    let out = &mut text;
    number(field(out, "version"), FORMAT_VERSION);
    string(field(out, "terraform_version"), StateFile::WRITER_VERSION);
    number(field(out, "serial"), file.serial);
    string(field(out, "lineage"), &file.lineage);
    let stored_checks = file.stored_checks.as_ref();
    let stored_checks = stored_checks.filter(|(checks, _)| *checks == file.state.checks);
    content(out, &file.state, stored_checks.map(|(_, json)| &**json))?;
    if let Some(fingerprints) = &file.state.fingerprints {
        string(field(out, "orogen_inputs"), &fingerprints.encode());
    }
    close(out, &file.extra);
    out.push('\n');
    Ok(text)
}

pub(super) fn is_stored(addr: &ResourceAddr) -> bool {
    addr.resource.mode != Mode::Ephemeral
}

pub(super) fn content(out: &mut String, state: &State, stored_checks: Option<&str>) -> Result {
    field(out, "outputs").push('{');
    for (name, value) in &state.outputs {
        output(entry(out, name), value)
            .map_err(|error| error.within(format_args!("the output {name:?}")))?;
    }
    out.push('}');

    // Files order modules as text, unlike listings; within a module the two orders agree.
    let mut resources: Vec<_> = (state.resources.iter())
        .filter(|(addr, resource)| is_stored(addr) && !resource.instances.is_empty())
        .map(|(addr, resource)| (addr.module.to_string(), addr, resource))
        .collect();
    resources.sort_by(|a, b| a.0.cmp(&b.0));
    field(out, "resources").push('[');
    let mut writer = Writer::default();
    for (module, addr, resource) in resources {
        (writer.resource(next(out), &module, addr, resource)).map_err(|e| e.within(addr))?;
    }
    out.push(']');

    field(out, "check_results");
    match stored_checks {
        Some(json) => out.push_str(json),
        None => checks::write(out, &state.checks),
    }

    // This stands apart from the outputs, which programs compare with those of Terraform and OpenTofu.
    let mut concealed = String::new();
    for (name, output) in state.outputs.iter().filter(|(_, it)| it.value.contains_marks()) {
        concealed_parts(entry(&mut concealed, name), output)?;
    }
    if !concealed.is_empty() {
        field(out, "orogen_concealed_outputs").extend(["{", &concealed, "}"]);
    }
    Ok(())
}

pub(super) fn concealed_parts(out: &mut String, output: &OutputState) -> Result {
    path_list(out, &output.value.paths_marked(Marks::CONCEALED))
}

fn path_list(out: &mut String, list: &[Path]) -> Result {
    let mut list = paths(list)?;
    list.sort();
    list.dedup();
    out.extend(["[", &list.join(","), "]"]);
    Ok(())
}

pub(super) fn output(out: &mut String, output: &OutputState) -> Result {
    let ty = output.value.ty();
    out.push('{');
    field(out, "value").push_str(&json::encode(&output.value, ty)?);
    field(out, "type").push_str(&json::encode_type(ty));
    if output.sensitive {
        field(out, "sensitive").push_str("true");
    }
    if let Some(message) = &output.deprecated {
        string(field(out, "deprecated"), message);
    }
    close(out, &output.extra);
    Ok(())
}

/// Remembers the last list of dependencies, which the next object is likely to share.
#[derive(Default)]
pub(super) struct Writer {
    dependencies: Arc<[ConfigResource]>,
    dependencies_json: String,
}

impl Writer {
    fn resource(
        &mut self,
        out: &mut String,
        module: &str,
        addr: &ResourceAddr,
        resource: &ResourceState,
    ) -> Result {
        let objects = || {
            resource.instances.iter().flat_map(|(key, instance)| {
                (instance.objects()).map(move |(deposed, object)| (key, deposed, object))
            })
        };
        out.push('{');
        if !module.is_empty() {
            string(field(out, "module"), module);
        }
        string(field(out, "mode"), addr.resource.mode.as_str());
        string(field(out, "type"), &addr.resource.type_name);
        string(field(out, "name"), &addr.resource.name);
        let keyed = objects().any(|(_, _, object)| !object.provider_key.is_none());
        if !keyed {
            string(field(out, "provider"), &resource.provider.to_string());
        }
        field(out, "instances").push('[');
        for (key, deposed, object) in objects() {
            let provider = keyed.then_some(&resource.provider);
            self.object(next(out), key, deposed, provider, object)?;
        }
        out.push(']');
        close(out, &resource.extra);
        Ok(())
    }

    /// `provider` is given when each object names its own.
    pub(super) fn object(
        &mut self,
        out: &mut String,
        key: &InstanceKey,
        deposed: Option<&DeposedKey>,
        provider: Option<&ProviderConfigAddr>,
        object: &Object,
    ) -> Result {
        out.push('{');
        match key {
            InstanceKey::None => {}
            InstanceKey::Index(index) => number(field(out, "index_key"), *index),
            InstanceKey::Name(name) => string(field(out, "index_key"), name),
        }
        if object.tainted {
            string(field(out, "status"), "tainted");
        }
        if let Some(deposed) = deposed {
            string(field(out, "deposed"), deposed.as_str());
        }
        if let Some(provider) = provider {
            let instance = format!("{provider}{}", object.provider_key);
            string(field(out, "provider"), &instance);
        }
        number(field(out, "schema_version"), object.schema_version);
        match &object.attributes {
            Attributes::Json(json) => field(out, "attributes").push_str(json),
            Attributes::Flat(attributes) => {
                field(out, "attributes_flat").push('{');
                for (name, value) in attributes.iter() {
                    string(entry(out, name), value);
                }
                out.push('}');
            }
        }
        path_list(field(out, "sensitive_attributes"), &object.sensitive_paths)?;
        if !object.concealed_paths.is_empty() {
            path_list(field(out, "orogen_concealed_attributes"), &object.concealed_paths)?;
        }
        if let Some(identity) = &object.identity {
            let version = identity.schema_version;
            number(field(out, "identity_schema_version"), version);
            field(out, "identity").push_str(&identity.json);
        }
        if !object.private.is_empty() {
            let private = BASE64_STANDARD.encode(&object.private);
            string(field(out, "private"), &private);
        }
        if !object.dependencies.is_empty() {
            field(out, "dependencies").push_str(self.dependencies(&object.dependencies));
        }
        if object.create_before_destroy {
            field(out, "create_before_destroy").push_str("true");
        }
        if object.skip_destroy {
            field(out, "skip_destroy").push_str("true");
        }
        close(out, &object.extra);
        Ok(())
    }

    fn dependencies(&mut self, dependencies: &Arc<[ConfigResource]>) -> &str {
        if !Arc::ptr_eq(&self.dependencies, dependencies) {
            let mut texts: Vec<_> = dependencies.iter().map(ToString::to_string).collect();
            texts.sort();
            texts.dedup();
            self.dependencies = dependencies.clone();
            self.dependencies_json.clear();
            strings(&mut self.dependencies_json, &texts);
        }
        &self.dependencies_json
    }
}

/// The JSON of each path.
pub(crate) fn paths(paths: &[Path]) -> Result<Vec<String>> {
    let path = |path: &Path| {
        let mut out = String::from("[");
        for step in path.steps() {
            match step {
                PathStep::Attr(name) => {
                    next(&mut out).push_str(r#"{"type":"get_attr","value":"#);
                    string(&mut out, name);
                }
                PathStep::Key(key) => {
                    next(&mut out).push_str(r#"{"type":"index","value":"#);
                    out.push_str(&json::encode(key, &Type::Dynamic)?);
                }
            }
            out.push('}');
        }
        Ok(out + "]")
    };
    paths.iter().map(path).collect()
}
