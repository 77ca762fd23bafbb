//! The locks of `s3` and `oss`: the one taken by default, and the tables.

use std::sync::atomic::{AtomicBool, Ordering};

use orogen_backend::{Access, Backend};
use orogen_backend_stand_ins::{Reply, Request, json_reply};
use serde_json::json;

use crate::fixture::*;
use crate::site::{Site, xml_error};

const DEFAULTS: [&str; 2] = ["oss-default", "s3-default"];
const BUSY: &str = "Another run is using";

fn is_about_lock(request: &Request) -> bool {
    request.url.path().ends_with(".tflock")
}

fn refuse(site: &Site, is_refused: fn(&Request) -> bool, reply: Reply) {
    site.service.interfere(
        move |request, answer| {
            if is_refused(request) { reply.clone() } else { answer(request) }
        },
    );
}

/// A second run is kept out while a first is open, and let in afterwards, with no warning.
#[track_caller]
fn assert_excludes(site: &Site) {
    for _ in 0..2 {
        let first = site.open();
        assert!(site.refusal().contains(BUSY));
        first.save(&state(&["a"])).unwrap();
        assert_eq!(first.warnings().to_string(), "");
    }
}

#[test]
fn a_lock_is_taken_by_default_and_is_no_workspace() {
    for (name, lock) in
        [("oss-default", "/%C3%A9//terraform.tfstate.tflock"), ("s3-default", "1.tfstate.tflock")]
    {
        let site = Site::new(name);
        assert_excludes(&site);
        site.has_sent(&[lock]);
        let mut other = site.backend().storage("w").unwrap();
        other.lock(&orogen_backend::LockInfo::new("test")).unwrap();
        let _held = site.open();
        assert_eq!(site.backend().workspaces().unwrap(), ["default"]);
    }
    let site = Site::new("s3-default");
    let _held = site.open();
    assert!(site.setting("use_lockfile", true).refusal().contains(BUSY));
}

#[test]
fn the_settings_turn_it_off_or_choose_a_table_instead() {
    for site in [
        Site::new("s3").setting("use_lockfile", false),
        Site::new("oss-default").setting("tablestore_table", ""),
    ] {
        let _both = (site.open(), site.open());
        assert!(!site.sent().contains("tflock"));
    }
    for site in [Site::new("s3-default").setting("dynamodb_table", "locks"), Site::new("oss")] {
        assert_excludes(&site);
        assert!(!site.sent().contains("tflock"));
    }
}

#[test]
fn a_bucket_that_refuses_it_is_used_without_it() {
    let is_upload: fn(&Request) -> bool = |it| is_about_lock(it) && it.method == "PUT";
    for (is_refused, status, code) in [
        (is_about_lock as fn(&Request) -> bool, 403, "AccessDenied"),
        (|it| is_about_lock(it) && it.method == "GET", 403, "AccessDenied"),
        (is_upload, 501, "NotImplemented"),
        (is_upload, 400, "InvalidArgument"),
        (is_upload, 412, "PreconditionFailed"),
    ] {
        for name in DEFAULTS {
            let site = Site::new(name);
            refuse(&site, is_refused, xml_error(status, code));
            let store = site.open();
            store.save(&state(&["a"])).unwrap();
            let warning = store.warnings().to_string();
            assert!(warning.contains("is not locked") && warning.contains(code), "{warning}");
            site.service.behave();
            assert_eq!(site.open().file().unwrap().state, state(&["a"]));
        }
        let asked = Site::new("s3");
        refuse(&asked, is_refused, xml_error(status, code));
        assert!(asked.refusal().contains(code));
    }
}

#[test]
fn an_outage_is_no_refusal() {
    let site = Site::new("s3-default").setting("max_retries", 0);
    refuse(&site, is_about_lock, Reply::new(503, ""));
    assert!(site.refusal().contains("status 503"));
}

#[test]
fn a_read_only_role_reads_the_state_unless_a_writer_has_it() {
    for name in DEFAULTS {
        let site = Site::new(name);
        let read_only = || refuse(&site, |it| it.method != "GET", xml_error(403, "AccessDenied"));
        let writer = site.open();
        writer.save(&state(&["a"])).unwrap();
        read_only();
        assert!(site.refusal().contains(BUSY));
        site.service.behave();
        drop(writer);
        read_only();
        assert_eq!(site.open().file().unwrap().state, state(&["a"]));
    }
}

#[test]
fn a_role_that_may_not_list_has_the_default_workspace_but_a_wrong_key_has_none() {
    let site = Site::new("s3-default");
    refuse(&site, |_| true, xml_error(403, "AccessDenied"));
    assert_eq!(site.backend().workspaces().unwrap(), ["default"]);
    refuse(&site, |_| true, xml_error(403, "InvalidAccessKeyId"));
    assert!(site.backend().workspaces().unwrap_err().to_string().contains("InvalidAccessKeyId"));
}

#[test]
fn a_role_that_may_not_delete_does_not_lock_itself_out() {
    for name in DEFAULTS {
        let site = Site::new(name);
        refuse(&site, |it| it.method == "DELETE", xml_error(403, "AccessDenied"));
        assert_excludes(&site);
    }
}

#[test]
fn it_excludes_where_conditions_are_ignored_or_missing_objects_are_denied() {
    for name in DEFAULTS {
        let site = Site::new(name);
        site.service.interfere(|request, answer| {
            let mut request = request.clone();
            request
                .headers
                .retain(|name, _| name != "if-none-match" && name != "x-oss-forbid-overwrite");
            answer(&request)
        });
        assert_excludes(&site);
        site.service.interfere(|request, answer| match answer(request) {
            Reply::Answer { status: 404, .. } => xml_error(403, "AccessDenied"),
            reply => reply,
        });
        assert_excludes(&site);
    }
}

#[test]
fn losing_one_of_two_locks_gives_back_the_other() {
    for loses_object in [true, false] {
        let only = |site: Site, object: bool| {
            site.setting("use_lockfile", object)
                .setting("dynamodb_table", if object { "" } else { "locks" })
        };
        let site = Site::new("s3").setting("dynamodb_table", "locks");
        let store = site.open();
        let refusal = site.refusal();
        let id = refusal.split("force-unlock ").nth(1).unwrap().split_whitespace().next().unwrap();
        let site = only(site, loses_object);
        site.backend().storage("default").unwrap().force_unlock(id).unwrap();
        assert!(
            store
                .save(&state(&["a"]))
                .unwrap_err()
                .to_string()
                .contains("lock on the state is gone")
        );
        drop(store);
        only(site, !loses_object).open();
    }
}

#[test]
fn a_table_that_is_gone_or_closed_does_not_keep_the_state_from_being_read() {
    for code in ["ResourceNotFoundException", "AccessDeniedException"] {
        let site = Site::new("s3-default").setting("dynamodb_table", "locks");
        site.open().save(&state(&["a"])).unwrap();
        refuse(&site, |it| it.method == "POST", json_reply(400, &json!({"__type": code})));
        let store = site.try_open(Access::Unlocked).unwrap();
        assert_eq!(store.file().unwrap().state, state(&["a"]));
        assert!(store.warnings().to_string().contains(code));
        store.save(&state(&["b"])).unwrap();
        assert!(site.refusal().contains(code));
    }
}

#[test]
fn tablestore_is_asked_again_when_it_says_so() {
    for (status, code) in [
        (409, "OTSRowOperationConflict"),
        (403, "OTSNotEnoughCapacityUnit"),
        (404, "OTSTableNotReady"),
    ] {
        let site = Site::new("oss");
        let store = site.open();
        let failures = [AtomicBool::new(true), AtomicBool::new(true)];
        site.service.interfere(move |request, answer| {
            let fails = request.url.path() == "/DeleteRow"
                && failures.iter().any(|left| left.swap(false, Ordering::SeqCst));
            // A protobuf message whose first field is the code.
            let refusal = [&[10, code.len() as u8], code.as_bytes()].concat();
            if fails { Reply::new(status, refusal) } else { answer(request) }
        });
        drop(store);
        site.open();
    }
}
