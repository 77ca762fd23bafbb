//! `OS::Heat::SoftwareDeployment` and `OS::Heat::StructuredDeployment`

use orogen_heat::resource_type::{Fault, OUTPUTS, Property, ResourceType, UNSETTLED};
use orogen_heat::{Error, FAILURE_NOTE, Job, Outcome};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::channel::Channel;
use super::mailbox::quoted;
use super::order;
use crate::api::Api;
use crate::collection::{SERVERS, poll};
use crate::driver::Driver;
use crate::json::{fields, items, text};
use crate::swift::CONTAINERS;

/// The note of a deployment whose create has ended well.
pub(super) const DONE: &str = "done";
/// The note of an order that has failed or timed out. The next try is a new order, since an agent takes each once.
const SPENT: &str = "spent";
/// The note of its stack, for a delete when no template is at hand.
const STACK: &str = "stack";

const RESULTS: [&str; 3] = ["deploy_status_code", "deploy_stderr", "deploy_stdout"];
const ATTRIBUTES: &[&str] = &[RESULTS[0], RESULTS[1], RESULTS[2], OUTPUTS];

const ACTIONS: Property = Property::texts("actions")
    .one_of(&["CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"])
    .default(r#"["CREATE", "UPDATE"]"#)
    .affects(ATTRIBUTES);
const CONFIG_ID: Property = Property::text("config").affects(ATTRIBUTES);
const INPUT_VALUES: Property = Property::map("input_values").affects(ATTRIBUTES);
const NAME: Property = Property::text("name").affects(ATTRIBUTES);
const SERVER: Property = Property::text("server").required();
const TRANSPORT: Property = Property::text("signal_transport")
    .one_of(&["CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL"])
    .default("\"CFN_SIGNAL\"");

const KIND: ResourceType = ResourceType {
    name: "OS::Heat::SoftwareDeployment",
    attributes: ATTRIBUTES,
    // A script prints what it likes.
    has_secret_attributes: true,
    has_outputs: true,
    waits: true,
    properties: &[ACTIONS, CONFIG_ID, INPUT_VALUES, NAME, SERVER, TRANSPORT],
    check_among: |properties, all| {
        let format = all
            .named_by(properties.get("server"))
            .and_then(|it| it.properties.get("user_data_format").as_str());
        match format.is_some_and(|it| it != "SOFTWARE_CONFIG") {
            true => Err(Fault::new("server", "must have the user_data_format SOFTWARE_CONFIG")),
            false => Ok(()),
        }
    },
    substitution: |it| {
        (it.get("signal_transport").as_str() != Some("TEMP_URL_SIGNAL")).then_some(
            "Deployments use the transports POLL_TEMP_URL and TEMP_URL_SIGNAL, whichever the template names. \
             Servers must be able to reach Swift.",
        )
    },
    ..ResourceType::DEFAULT
};

pub(super) static DEPLOYMENT: Driver = driver(KIND);

pub(super) static STRUCTURED_DEPLOYMENT: Driver = driver(ResourceType {
    name: "OS::Heat::StructuredDeployment",
    properties: &[
        ACTIONS,
        CONFIG_ID,
        Property::text("input_key").default("\"get_input\""),
        INPUT_VALUES,
        Property::text("input_values_validate").one_of(&["LAX", "STRICT"]).default("\"LAX\""),
        NAME,
        SERVER,
        TRANSPORT,
    ],
    ..KIND
});

const fn driver(kind: ResourceType) -> Driver {
    Driver { kind, collection: CONTAINERS, create, read: |_, _| Ok(()), update, delete }
}

fn create(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.id = uuid::Uuid::new_v4().to_string();
    deploy(api, job, "CREATE")?;
    job.notes.insert(DONE.into(), true.into());
    Ok(())
}

/// After an update that has failed, the server has neither the old config nor the new one.
fn update(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.notes.insert(UNSETTLED.into(), true.into());
    deploy(api, job, "UPDATE")?;
    job.notes.remove(UNSETTLED);
    Ok(())
}

fn delete(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    // The DELETE action of a create that never ended would undo the work of the one that has taken its place.
    // One that has never begun has nothing to undo.
    if job.notes.contains_key(DONE) || job.others.is_empty() && job.notes.contains_key(STACK) {
        deploy(api, job, "DELETE")?;
    }
    let Ok(channel) = Channel::of_server(job) else { return Ok(()) };
    let own = channel.edit(api, |all| {
        Ok(all.extract_if(.., |it| it["orogen"]["owner"] == job.id).collect::<Vec<_>>())
    })?;
    own.iter().try_for_each(|entry| channel.mailbox(api).remove(&answer_object(entry)))
}

/// The object into which the agent puts the results of an order.
fn answer_object(entry: &Value) -> String {
    format!("answer-{}", text(&entry["id"]))
}

fn config_of(job: &Job<'_>) -> Outcome<Value> {
    match text(&job.properties["config"]) {
        "" => Ok(json!({"name": job.default_name})),
        id => job
            .software_config(id)
            .ok_or_else(|| "Its config is not a software config of this stack".into()),
    }
}

fn server_is_gone(api: &Api, job: &Job<'_>) -> Outcome<bool> {
    let server = SERVERS.get(api, text(&job.properties["server"]))?;
    Ok(server.is_none_or(|it| matches!(text(&it["status"]), "DELETED" | "SOFT_DELETED")))
}

/// Has the server carry out one action, and waits for the results.
fn deploy(api: &Api, job: &mut Job<'_>, action: &str) -> Outcome<()> {
    let (config, place, is_delete) = (config_of(job)?, job.place(), action == "DELETE");
    job.notes.extend(place.stack.map(|it| (STACK.into(), it.into())));
    job.checkpoint()?;
    if !order::applies(&job.properties, &config, action) || is_delete && server_is_gone(api, job)? {
        return Ok(());
    }
    let (channel, is_silent) =
        (Channel::of_server(job)?, job.properties["signal_transport"] == "NO_SIGNAL");
    let context = vec![
        order::input("deploy_server_id", job.properties["server"].clone()),
        order::input("deploy_action", action.into()),
        order::input("deploy_stack_id", job.notes.get(STACK).cloned().unwrap_or_default()),
        order::input("deploy_resource_name", place.name.into()),
        order::input(
            "deploy_signal_transport",
            if is_silent { "NO_SIGNAL" } else { "TEMP_URL_SIGNAL" }.into(),
        ),
    ];
    let object =
        post(api, job, &channel, order::make(&job.properties, &config, context)?, is_silent)?;
    job.notes.remove(SPENT);
    job.notes.remove(FAILURE_NOTE);
    if is_silent {
        return Ok(());
    }
    let answer = poll(job, || match channel.mailbox(api).get(&object)? {
        Some(answer) => Ok(Some(Some(answer.body))),
        None if is_delete && server_is_gone(api, job)? => Ok(Some(None)),
        None => Ok(None),
    });
    let outcome =
        answer.and_then(|body| body.map_or(Ok(()), |body| take_results(job, &config, &body)));
    if matches!(outcome, Err(Error::TimedOut)) || job.notes.contains_key(FAILURE_NOTE) {
        job.notes.insert(SPENT.into(), true.into());
    }
    outcome
}

/// Puts an order in the server's list, and returns the object that its answer will be in. If a run that was cut
/// short has put the same order there, that one is kept, so that the server does not carry it out twice.
fn post(
    api: &Api,
    job: &Job<'_>,
    channel: &Channel,
    mut entry: Value,
    is_silent: bool,
) -> Outcome<String> {
    let (mailbox, fingerprint) =
        (channel.mailbox(api), hex::encode(Sha256::digest(entry.to_string())));
    let unfinished = job.others.iter().filter(|it| !it.notes.contains_key(DONE));
    let owners: Vec<_> =
        unfinished.map(|it| (&it.id, &it.notes)).chain([(&job.id, &job.notes)]).collect();
    let (object, dropped) = channel.edit(api, |all| {
        let owner_of =
            |entry: &Value| owners.iter().find(|(id, _)| entry["orogen"]["owner"] == **id);
        let mut earlier: Vec<_> = all.extract_if(.., |it| owner_of(it).is_some()).collect();
        let is_same = |it: &Value| {
            it["orogen"]["fingerprint"] == fingerprint
                && owner_of(it).is_some_and(|(_, notes)| !notes.contains_key(SPENT))
        };
        if let Some(at) = earlier.iter().position(is_same) {
            entry = earlier.remove(at);
        } else {
            entry["id"] = uuid::Uuid::new_v4().to_string().into();
            entry["creation_time"] =
                jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into();
            if !is_silent {
                let url = mailbox.url(Method::PUT, &answer_object(&entry))?;
                let added = [
                    order::input("deploy_signal_id", url.into()),
                    order::input("deploy_signal_verb", "PUT".into()),
                ];
                entry["inputs"] = items(&entry["inputs"]).iter().cloned().chain(added).collect();
            }
        }
        entry["orogen"] = json!({"owner": job.id, "fingerprint": fingerprint});
        let object = answer_object(&entry);
        all.push(entry);
        Ok((object, earlier))
    })?;
    dropped.iter().try_for_each(|entry| mailbox.remove(&answer_object(entry)))?;
    Ok(object)
}

fn take_results(job: &mut Job<'_>, config: &Value, body: &[u8]) -> Outcome<()> {
    let answer = if body.is_empty() { Some(json!({})) } else { serde_json::from_slice(body).ok() };
    let Some(answer) = answer.filter(Value::is_object) else {
        job.notes.insert(FAILURE_NOTE.into(), json!({}));
        return Err("The server's answer is not a JSON object".into());
    };
    let given =
        items(&config["outputs"]).iter().filter(|it| answer.get(text(&it["name"])).is_some());
    let outputs: Value =
        given.clone().map(|it| (text(&it["name"]), answer[text(&it["name"])].clone())).collect();
    let results: Value = RESULTS.into_iter().map(|name| (name, answer[name].clone())).collect();
    job.attributes = fields(&results);
    job.attributes.insert(OUTPUTS.into(), outputs);
    let code = &answer["deploy_status_code"];
    let code = code.as_str().map_or(code.to_string(), quoted);
    // What a script prints may hold secrets, so it stays out of errors.
    let why = match given.clone().find(|it| it["error_output"] == true) {
        _ if !matches!(code.as_str(), "0" | "null" | "") => {
            format!("It ended with the status {}", quoted(&code))
        }
        Some(output) => format!("It set the error output {}", text(&output["name"])),
        None => return Ok(()),
    };
    job.notes.insert(FAILURE_NOTE.into(), results);
    Err(format!("{why}. `stack failures list` shows what it printed").into())
}
