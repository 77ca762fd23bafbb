//! How deployments reach a server: a document in Swift, which the server's `os-collect-config` polls.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use base64::Engine;
use orogen_heat::{Job, Outcome, with_first_part};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::mailbox::{Mailbox, Slot, container_name};
use crate::api::Api;
use crate::identity::Service::ObjectStore;
use crate::json::{items, text};

/// A server's note of its channel.
const CHANNEL: &str = "channel";
/// A server's note of why it has none.
const NO_CHANNEL: &str = "no_channel";
const OBJECT: &str = "deployments";
/// Where agents look for their first settings.
const SETTINGS_FILES: [&str; 2] =
    ["/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data"];

/// A document is read, changed and written whole, so the deployments of one server take turns.
static TURNS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

/// The document of one server.
pub(super) struct Channel(Slot);

impl Channel {
    fn noted_in(notes: &Map<String, Value>) -> Option<Self> {
        let note = notes.get(CHANNEL)?;
        Some(Self(Slot {
            container: text(&note["container"]).into(),
            object: text(&note["object"]).into(),
        }))
    }

    fn note(slot: &Slot, job: &mut Job<'_>) {
        job.notes
            .insert(CHANNEL.into(), json!({"container": slot.container, "object": slot.object}));
    }

    /// Finds the channel of the server that a deployment is for.
    pub fn of_server(job: &Job<'_>) -> Outcome<Self> {
        let notes = job
            .notes_of(text(&job.properties["server"]))
            .ok_or("Its server is not one of this stack's")?;
        Self::noted_in(&notes).ok_or_else(|| {
            let why = notes.get(NO_CHANNEL).map_or(
                "It was booted without the user_data_format SOFTWARE_CONFIG, or to poll Heat",
                text,
            );
            format!("Its server cannot be sent deployments. {why}. To boot it anew, use `stack resource mark unhealthy`").into()
        })
    }

    pub fn mailbox<'a>(&'a self, api: &'a Api) -> Mailbox<'a> {
        Mailbox { api, name: &self.0.container }
    }

    /// The document without deployments. It tells the agent where to go on looking.
    fn settings(&self, api: &Api) -> Outcome<Value> {
        let request = json!({"metadata_url": self.mailbox(api).url(Method::GET, &self.0.object)?});
        let collectors = ["ec2", "request", "local"];
        Ok(
            json!({"deployments": [], "os-collect-config": {"collectors": collectors, "request": request}}),
        )
    }

    /// Has `change` edit the server's list of deployments, and stores the list if it is then another.
    pub fn edit<T>(
        &self,
        api: &Api,
        change: impl FnOnce(&mut Vec<Value>) -> Outcome<T>,
    ) -> Outcome<T> {
        let (mailbox, hash) = (
            self.mailbox(api),
            BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.0.container),
        );
        let _turn = TURNS[hash as usize % TURNS.len()].lock();
        let stored = mailbox.get(&self.0.object)?;
        let mut document: Value = stored
            .as_ref()
            .and_then(|it| serde_json::from_slice(&it.body).ok())
            .unwrap_or_default();
        let mut deployments = items(&document["deployments"]).to_vec();
        let result = change(&mut deployments)?;
        // The agent carries them out in this order.
        deployments.sort_by(|a, b| text(&a["name"]).cmp(text(&b["name"])));
        if deployments == items(&document["deployments"]) {
            return Ok(result);
        }
        if document.get("os-collect-config").is_none() {
            document = self.settings(api)?;
        }
        document["deployments"] = deployments.into();
        // The agent reads the document only if its time, in whole seconds, is later than the last.
        let (body, before) =
            (document.to_string(), stored.as_ref().and_then(|it| it.header("last-modified")));
        let written = mailbox.put(&self.0.object, body.as_bytes())?;
        if before.is_some() && written.header("last-modified").is_none_or(|now| Some(now) == before)
        {
            // A wait may be given up, but this must not be, or the agent could miss the deployment for good.
            std::thread::sleep(Duration::from_secs(1));
            mailbox.put(&self.0.object, body.as_bytes())?;
        }
        Ok(result)
    }
}

/// Gives a server that is about to boot a channel, if its format asks for one.
///
/// Many templates name that format and deploy nothing, so a Swift that is missing or refuses is no error here.
pub fn open(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if job.properties["user_data_format"] != "SOFTWARE_CONFIG" {
        return Ok(());
    }
    let slot = Slot { container: container_name(job), object: OBJECT.into() };
    let mailbox = Mailbox { api, name: &slot.container };
    let opened = match api.endpoint(ObjectStore) {
        Ok(_) => {
            Channel::note(&slot, job);
            job.checkpoint()?;
            // What cannot be made can seldom be deleted, and must not keep the server from being.
            mailbox
                .create(false, OBJECT, br#"{"deployments": []}"#)
                .inspect_err(|_| drop(mailbox.destroy(job)))
        }
        Err(why) => Err(why),
    };
    if let Err(why) = opened {
        job.notes.remove(CHANNEL);
        job.notes.insert(NO_CHANNEL.into(), why.to_string().into());
    }
    Ok(())
}

/// Deletes a server's channel, if it has one.
pub fn close(api: &Api, job: &Job<'_>) -> Outcome<()> {
    Channel::noted_in(&job.notes).map_or(Ok(()), |channel| channel.mailbox(api).destroy(job))
}

/// Takes over the channel of a server that Heat made, if that polls Swift.
pub fn adopt(job: &mut Job<'_>) {
    let settings = job.attributes.get("os_collect_config");
    if let Some(slot) =
        settings.and_then(|it| Slot::of_url(it["request"]["metadata_url"].as_str()?))
    {
        Channel::note(&slot, job);
    }
}

/// The user data to boot a server with: its own, and the address of its channel if it has one.
pub fn user_data(api: &Api, job: &Job<'_>) -> Outcome<Value> {
    let own = &job.properties["user_data"];
    let Some(channel) = Channel::noted_in(&job.notes) else { return Ok(own.clone()) };
    let settings = channel.settings(api)?.to_string();
    if let Ok(ignition) = serde_json::from_str::<Value>(text(own))
        && ignition["ignition"]["version"].is_string()
    {
        return Ok(with_files(ignition, &settings)?.to_string().into());
    }
    let write = |file: &str| {
        let folder = file.rsplit_once('/').map_or("/", |it| it.0);
        format!("mkdir -p {folder}\n(umask 077; cat >{file}) <<'END'\n{settings}\nEND\n")
    };
    let script = format!("#!/bin/sh\n{}", SETTINGS_FILES.map(write).concat());
    Ok(with_first_part(&script, "deployments.sh", "cloud-boothook", text(own)).into())
}

/// Adds the agent's settings to the files of an Ignition configuration.
fn with_files(mut ignition: Value, settings: &str) -> Outcome<Value> {
    let source =
        format!("data:;base64,{}", base64::engine::general_purpose::STANDARD.encode(settings));
    let is_old = text(&ignition["ignition"]["version"]).starts_with('2');
    let added = SETTINGS_FILES.map(|path| {
        let mut file = json!({"path": path, "mode": 0o600, "contents": {"source": source}});
        if is_old {
            file["filesystem"] = "root".into();
        }
        file
    });
    let storage = &mut ignition["storage"];
    if !storage.is_null() && !storage.is_object() {
        return Err("The storage section of its Ignition configuration must be a map".into());
    }
    storage["files"] = items(&storage["files"]).iter().cloned().chain(added).collect();
    Ok(ignition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignition_keeps_its_files_and_gains_the_settings() {
        let own = json!({"ignition": {"version": "3.0.0"}, "storage": {"files": [{"path": "/etc/motd"}]}});
        let files = with_files(own, "{}").unwrap()["storage"]["files"].take();
        let added = json!({"path": SETTINGS_FILES[0], "mode": 384, "contents": {"source": "data:;base64,e30="}});
        assert_eq!(
            (&files[0]["path"], &files[1], items(&files).len()),
            (&json!("/etc/motd"), &added, 3)
        );
        let old = with_files(json!({"ignition": {"version": "2.2.0"}}), "{}").unwrap();
        assert_eq!(old["storage"]["files"][0]["filesystem"], "root");
        assert!(
            with_files(json!({"ignition": {"version": "3.0.0"}, "storage": []}), "{}").is_err()
        );
    }
}
