//! What rests on the Heat service there, and on Swift and the stack's record here: signals, scaling and adoption.

use std::collections::HashMap;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use base64::Engine;
use reqwest::Method;
use serde_json::{Value, json};

use super::login::Login;
use super::rounds::{List, NETWORKS, ROUTERS, Scene, list};
use super::tools::{Adopted, Heat, Orogen, Tool};
use super::{SERVERS, TEMPLATES};
use crate::Result;
use crate::facts::{items, text};
use crate::sandbox::Sandbox;

/// A server's cloud-init and agent. Dropping it ends them.
struct Booted(Child);

impl Drop for Booted {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// While `work` runs, boots each server's user data with the real cloud-init and the real `os-collect-config`.
fn with_agents<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_over = AtomicBool::new(false);
    let boot_all = || -> Result {
        let (admin, project, sandbox) =
            (Login::of("admin")?, Login::of("demo")?.project, Sandbox::new()?);
        let mut booted = HashMap::new();
        while !is_over.load(Ordering::SeqCst) {
            let place = format!(
                "8774/v2.1/servers/detail?all_tenants=1&project_id={project}&status=ACTIVE"
            );
            for server in items(&admin.call(Method::GET, &place, Value::Null)?["servers"]) {
                let id = text(&server["id"]).to_owned();
                if booted.contains_key(&id) {
                    continue;
                }
                let user_data = base64::engine::general_purpose::STANDARD
                    .decode(text(&server["OS-EXT-SRV-ATTR:user_data"]))?;
                sandbox.write(&id, &String::from_utf8(user_data)?)?;
                let mut boot = Command::new(env::var("LAB_CLOUD_INIT")?);
                boot.arg("serve").arg(sandbox.folder().join(&id)).stdin(Stdio::null());
                booted.insert(id, Booted(boot.spawn()?));
            }
            thread::sleep(Duration::from_secs(2));
        }
        Ok(())
    };
    thread::scope(|scope| {
        let agents = scope.spawn(|| boot_all().map_err(|error| error.to_string()));
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_over.store(true, Ordering::SeqCst);
        agents.join().expect("the agents have crashed")?;
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

const SERVERS_ALONE: List = list("servers", "8774/v2.1/servers/detail", "id status");
/// Heat leaves a server's container behind, so containers are looked for only after orogen.
const SIGNALS: Scene =
    Scene { user: "demo", lists: &[SERVERS_ALONE, list("buckets", "8080/v1/AUTH_PROJECT", "")] };

pub fn signals() -> Result {
    let play = |scene: &Scene, tool: &mut dyn Tool| -> Result<Vec<Value>> {
        let played = with_agents(|| scene.play(tool, "signals.yaml", &[&[], &["word=again"]]))?;
        Ok(items(&played).iter().map(|it| json!([it["outputs"], it["servers"]])).collect())
    };
    let got = play(&SIGNALS, &mut Orogen::of("demo")?)?;
    assert_eq!(got[1][0]["printed"], "CREATE deployment hello\nUPDATE deployment again\n");
    let scene = Scene { user: "demo", lists: &[SERVERS_ALONE] };
    assert_eq!(got, play(&scene, &mut Heat::of("demo")?)?);
    assert_eq!(got, play(&scene, &mut Adopted::of("demo")?)?);
    Ok(())
}

/// orogen is killed while it waits, and the server boots and does its work before it runs again.
pub fn kill_during_a_wait() -> Result {
    let (before, mut orogen) = (SIGNALS.ids()?, Orogen::of("demo")?);
    orogen.shell(&format!(
        "$TOOL stack create s -t {TEMPLATES}/signals.yaml -P with_swift_signal=true 2>events & \
         until grep -q 'deployment.: CREATE_IN' events; do kill -0 $! || exit; sleep 0.2; done; sleep 5; kill -KILL $!"
    ))?;
    with_agents(|| {
        orogen.change("", &[], false)?;
        let outputs = orogen.outputs()?;
        assert_eq!(
            [&outputs["printed"], &outputs["result"]],
            ["CREATE deployment hello\n", "hello:80:7"]
        );
        assert_eq!(outputs["swift_booted"], r#"{"1": "up"}"#);
        orogen.delete()
    })?;
    assert_eq!(SIGNALS.ids()?, before);
    Ok(())
}

pub fn scaling() -> Result {
    let scene = Scene { user: "demo", lists: &[NETWORKS, ROUTERS] };
    let rounds = [&[][..], &["least=3"], &["word=again", "least=1", "most=2"]];
    let got = scene.play(&mut Orogen::of("demo")?, "scaling.yaml", &rounds)?;
    scene.hold_to_heat(&got, "scaling.yaml", &rounds)
}

/// The lab's Heat cannot act on a signal, as it has no credentials of its own for a stack.
pub fn scaling_once_adopted() -> Result {
    let mut stack = Adopted::of("demo")?;
    stack.change("scaling.yaml", &[], true)?;
    let size_after = |policy: &&str| -> Result<Value> {
        stack.orogen.run(&["stack", "resource", "signal", "s", policy])?;
        Ok(stack.outputs()?["size"].take())
    };
    let sizes = ["up", "up", "down"].iter().map(size_after).collect::<Result<Vec<_>>>();
    stack.delete()?;
    assert_eq!(sizes?, [4, 5, 3]);
    Ok(())
}

/// Heat 19 cannot make the members: it names no network, which Nova now refuses.
pub fn instance_group() -> Result {
    const MEMBERS: Scene = Scene {
        user: "demo",
        lists: &[list("servers", "8774/v2.1/servers/detail", "status flavor image key_name")],
    };
    let rounds = [&[][..], &["flavor=m1.medium", "size=2"], &["size=1"]];
    let got = MEMBERS.play(&mut Orogen::of("demo")?, "instances.yaml", &rounds)?;
    let flavors = |round: &Value| -> Value {
        items(&round["servers"]).iter().map(|it| it["flavor"]["original_name"].clone()).collect()
    };
    let flavors: Value = items(&got).iter().map(flavors).collect();
    assert_eq!(flavors, json!([["m1.small"], ["m1.small", "m1.medium"], ["m1.medium"]]));
    assert_eq!(got[1]["outputs"]["addresses"], 2);
    Ok(())
}

/// Heat makes the stack, and orogen updates and deletes it.
pub fn adoption() -> Result {
    let rounds = [&[][..], &["later=true"], &["script=#!/bin/bash"]];
    let got = SERVERS.play(&mut Adopted::of("demo")?, "every-type.yaml", &rounds)?;
    SERVERS.hold_to_heat(&got, "every-type.yaml", &rounds)
}

/// The objects outlive Heat's stack, and orogen still has them all.
pub fn release() -> Result {
    let (before, mut stack) = (SERVERS.ids()?, Adopted::of("demo")?);
    stack.change("stack.yaml", &["key_name=testkey"], true)?;
    let made = SERVERS.ids()?;
    assert_ne!(made, before);
    stack.release_by_retaining()?;
    assert_eq!(SERVERS.ids()?, made);
    stack.orogen.assert_settled()?;
    stack.orogen.delete()?;
    assert_eq!(SERVERS.ids()?, before);
    Ok(())
}
