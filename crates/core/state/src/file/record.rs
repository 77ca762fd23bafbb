//! The stored form of an apply's steps. Objects and outputs are written as in a state.

use orogen_addr::{InstanceAddr, ProviderConfigAddr};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::FormatError;
use super::read::{self, Reader, deposed_key};
use super::wire::{self, parse};
use super::write::{self, Writer, field, next, string};
use crate::action::Action;
use crate::{DeposedKey, StateChange};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", bound(deserialize = "'de: 'a, 'a: 'de"))]
enum Stored<'a> {
    Started {
        addr: String,
        deposed: String,
        action: Action,
    },
    Instance {
        addr: String,
        provider: String,
        objects: Vec<wire::Object<'a>>,
        settled: Option<String>,
    },
    Output {
        name: String,
        output: Option<wire::Output<'a>>,
        concealed: Option<&'a RawValue>,
    },
}

impl StateChange {
    /// Appends `changes` to `out` as one line of JSON, without a newline.
    pub fn encode_all(changes: &[Self], out: &mut String) -> Result<(), FormatError> {
        let mut writer = Writer::default();
        out.push('[');
        for change in changes {
            next(out).push('{');
            change.write(out, &mut writer)?;
            out.push_str("}}");
        }
        out.push(']');
        Ok(())
    }

    /// Reads what [`encode_all`](Self::encode_all) wrote.
    pub fn decode_all(json: &str) -> Result<Vec<Self>, FormatError> {
        let mut reader = Reader::default();
        let stored: Vec<Stored<'_>> = parse(json)?;
        let changes = stored.into_iter();
        changes.map(|stored| stored.read(&mut reader)).collect()
    }

    fn write(&self, out: &mut String, writer: &mut Writer) -> Result<(), FormatError> {
        match self {
            Self::Started { addr, deposed, action } => {
                field(out, "started").push('{');
                string(field(out, "addr"), &addr.to_string());
                let deposed = deposed.as_ref().map_or("", DeposedKey::as_str);
                string(field(out, "deposed"), deposed);
                field(out, "action").push_str(&serde_json::json!(action).to_string());
            }
            Self::Instance { addr, provider, instance, settled } => {
                field(out, "instance").push('{');
                string(field(out, "addr"), &addr.to_string());
                string(field(out, "provider"), &provider.to_string());
                if let Some(slot) = settled {
                    let deposed = slot.deposed().map_or("", DeposedKey::as_str);
                    string(field(out, "settled"), deposed);
                }
                field(out, "objects").push('[');
                for (deposed, object) in instance.objects() {
                    let provider = (!object.provider_key.is_none()).then_some(provider);
                    writer.object(next(out), &addr.key, deposed, provider, object)?;
                }
                out.push(']');
            }
            Self::Output { name, output } => {
                field(out, "output").push('{');
                string(field(out, "name"), name);
                if let Some(output) = output {
                    write::output(field(out, "output"), output)?;
                    if output.value.contains_marks() {
                        write::concealed_parts(field(out, "concealed"), output)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<'a> Stored<'a> {
    fn read(self, reader: &mut Reader<'a>) -> Result<StateChange, FormatError> {
        Ok(match self {
            Self::Started { addr, deposed, action } => StateChange::Started {
                addr: addr.parse()?,
                deposed: deposed_key(&deposed)?,
                action,
            },
            Self::Instance { addr, provider, objects, settled } => {
                let addr: InstanceAddr = addr.parse()?;
                let mut resource = None;
                for object in objects {
                    reader.add_object(object, &provider, &mut resource)?;
                }
                let instance = resource.and_then(|mut only| only.instances.remove(&addr.key));
                let settled = settled.as_deref().map(deposed_key).transpose()?;
                StateChange::Instance {
                    addr,
                    provider: ProviderConfigAddr::parse_instance(&provider)?.0,
                    instance: instance.unwrap_or_default(),
                    settled: settled.map(Into::into),
                }
            }
            Self::Output { name, output, concealed } => StateChange::Output {
                name: name.into(),
                output: output.map(|output| read::output(output, concealed)).transpose()?,
            },
        })
    }
}
