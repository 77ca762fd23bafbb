//! The object that settings lead to. Each expected name is the one that OpenTofu 1.11.5 asks for.

use orogen_backend::Backend;
use orogen_backend_stand_ins::Reply;
use orogen_state::StateFile;
use serde_json::json;

use crate::fixture::state;
use crate::site::{Site, empty_container};

fn location(site: &Site, workspace: &str) -> String {
    site.backend().storage(workspace).unwrap().location()
}

fn by_release(name: &str) -> Vec<u8> {
    let text = StateFile::new(state(&[name])).encode().unwrap();
    text.replace(StateFile::WRITER_VERSION, "1.11.0").into()
}

fn store(site: &Site, workspace: &str, bytes: &[u8]) {
    site.backend().storage(workspace).unwrap().write(bytes).unwrap();
}

#[test]
fn dots_and_doubled_slashes_reach_the_same_object_as_in_opentofu() {
    for (name, setting, value, path) in [
        ("gcs", "prefix", "../prod", "/o/..%2Fprod%2Fdefault.tfstate?"),
        ("gcs", "prefix", "/./a//b/../c/", "/o/a%2Fc%2Fdefault.tfstate?"),
        ("oss", "prefix", "../prod", ".com/..%2Fprod%2Fterraform.tfstate\""),
        ("oss-default", "prefix", "../prod", ".com/..%2Fprod%2Fterraform.tfstate\""),
        ("oss", "prefix", "a/..//b", ".com/b/terraform.tfstate\""),
        ("cos", "prefix", "../prod", ".com/..%2Fprod%2Fterraform.tfstate\""),
        ("cos", "key", "../../../x", ".com/..%2Fx\""),
        ("s3", "key", "./terraform.tfstate", "/states/.%2Fterraform.tfstate\""),
        ("s3", "key", "a/../../t", "/states/a%2F..%2F..%2Ft\""),
        ("s3", "key", "a//t", "/states/a//t\""),
    ] {
        let site = Site::new(name).setting(setting, value);
        site.sends(&[path]);
        assert_eq!(site.stored(), state(&["a"]), "{name} {value}");
    }
    for (key, path) in
        [("../prod/x", "/ours/..%2Fprod%2Fx"), ("./x", "/ours/.%2Fx"), ("a//x", "/ours/a%2F%2Fx")]
    {
        let site =
            empty_container(move |it| (it.url.path() == path).then(|| Reply::new(200, "found")));
        assert_eq!(
            site.setting("access_key", "YQ==").setting("key", key).read().unwrap(),
            b"found"
        );
    }
}

#[test]
fn workspaces_under_such_names_are_their_own_and_are_listed() {
    let s3 = || Site::new("s3");
    for (site, object) in [
        (s3().setting("key", "./t"), "s3://states/env:/w/t "),
        (
            s3().setting("key", "t").setting("workspace_key_prefix", "../e/./f"),
            "s3://states/../e/f/w/t ",
        ),
        (Site::new("gcs").setting("prefix", "../prod"), "gs://states/../prod/w.tfstate"),
        (Site::new("oss").setting("prefix", "../prod"), "oss://states/../prod/w/terraform.tfstate"),
    ] {
        assert!(location(&site, "w").starts_with(object), "{}", location(&site, "w"));
        store(&site, "w", &by_release("a"));
        assert_eq!(site.backend().workspaces().unwrap(), ["default", "w"]);
    }
    for name in ["cos", "oss", "s3"] {
        let refusal = Site::new(name).setting("key", "../t").backend().storage("w").err().unwrap();
        assert!(refusal.to_string().contains("every workspace would share"));
    }
}

#[test]
fn a_name_that_cannot_be_read_back_is_refused() {
    for site in [Site::new("s3"), Site::new("cos"), Site::new("oss"), empty_container(|_| None)] {
        assert!(site.setting("key", "..").read().unwrap_err().contains("must not end with"));
    }
    for path in ["../prod/x", "./x", "a//x"] {
        let site = Site::answered_by("consul", json!({"path": path}), |_| Reply::new(404, ""));
        let address = site.service.url();
        assert!(site.setting("address", address).read().unwrap_err().contains("must have no part"));
    }
}

#[test]
fn a_state_where_the_release_kept_it_stops_a_fresh_start() {
    for (name, setting, workspace) in [
        ("gcs", "prefix", "default"),
        ("oss", "prefix", "default"),
        ("cos", "prefix", "w"),
        ("s3", "workspace_key_prefix", "w"),
    ] {
        let read = |site: &Site| site.backend().storage(workspace).unwrap().read();
        let site = Site::new(name).setting(setting, "prod");
        store(&site, workspace, &by_release("theirs"));
        let site = site.setting(setting, "../prod");
        let refusal = read(&site).unwrap_err().to_string();
        assert!(refusal.contains(&format!("set {setting} = \"prod\" and run")), "{refusal}");

        let site = site.with("OROGEN_START_NEW_STATE", "1");
        assert_eq!(read(&site).unwrap(), b"");
        let ours = by_release("ours");
        store(&site, workspace, &ours);
        assert_eq!(read(&site.with("OROGEN_START_NEW_STATE", "")).unwrap(), ours);
    }
    for (key, path, advice) in [
        ("../prod/x", "/prod/x", r#"container_name = "prod" and key = "x""#),
        ("./x", "/ours/x", r#"set key = "x" and run"#),
    ] {
        let site = empty_container(move |it| {
            (it.url.path() == path).then(|| Reply::new(200, by_release("a")))
        });
        let refusal = site.setting("access_key", "YQ==").setting("key", key).read().unwrap_err();
        assert!(refusal.contains(advice), "{refusal}");
    }
}

#[test]
fn a_state_that_another_tool_keeps_there_is_another_configurations() {
    let site = Site::new("gcs").setting("prefix", "prod");
    let theirs = String::from_utf8(by_release("a")).unwrap().replace("1.11.0", "1.11.5");
    store(&site, "default", theirs.as_bytes());
    assert_eq!(site.setting("prefix", "../prod").read().unwrap(), b"");
}

#[test]
fn the_path_of_a_gcs_endpoint_is_kept() {
    for (path, objects) in [
        ("", "/storage/v1/b/states/o?"),
        ("/storage/v1/b", "/storage/v1/b/states/o?"),
        ("/gateway/storage/v1/", "/gateway/storage/v1/b/states/o?"),
        ("/gateway/", "/gateway/b/states/o?"),
    ] {
        let site = Site::new("gcs");
        site.service.interfere(|_, _| Reply::new(200, "{}"));
        let url = site.service.url();
        let site = site.setting("storage_custom_endpoint", format!("{url}{path}"));
        site.backend().workspaces().unwrap();
        site.has_sent(&[&format!("{url}{objects}")]);
    }
}
