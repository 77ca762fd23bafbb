use orogen_addr::InstanceAddr;

use super::*;
use crate::plan::Action;
use crate::{DeposedKey, Slot, StateChange};

/// Laid out as OpenTofu 1.11.5 writes, with a field that we do not know at every level.
const FULL: &str = concat!(
    r#"{"version":4,"terraform_version":""#,
    env!("CARGO_PKG_VERSION"),
    r#"","serial":7,"lineage":"l","outputs":{"o":{"value":{"a":1.5,"c":null},"#,
    r#""type":["object",{"a":"number","c":"dynamic"}],"sensitive":true,"deprecated":"old","x":1}},"#,
    r#""resources":[{"mode":"data","type":"a_b","name":"d","provider":"provider[\"h.io/n/a\"]","#,
    r#""instances":[{"schema_version":0,"attributes_flat":{"id":"1"},"sensitive_attributes":[],"#,
    r#""later_field":["a_b.c"]}],"x":[2]},"#,
    r#"{"module":"module.m[10]","mode":"managed","type":"a_b","name":"c","instances":["#,
    r#"{"index_key":"a\u003cé","status":"tainted","provider":"provider[\"h.io/n/a\"].r[\"k\"]","#,
    r#""schema_version":3,"attributes":{"id":"a b \" c","n":1e400},"sensitive_attributes":["#,
    r#"[{"type":"get_attr","value":"l"},{"type":"index","value":{"value":1,"type":"number"}}]],"#,
    r#""identity_schema_version":1,"identity":{"k":"v"},"private":"bnVsbA==","#,
    r#""dependencies":["module.a-b.a_b.z","module.a.a_b.z"],"create_before_destroy":true,"x":{}},"#,
    r#"{"index_key":"a\u003cé","deposed":"abcdef01","provider":"provider[\"h.io/n/a\"].r[\"j\"]","#,
    r#""schema_version":0,"attributes":{},"sensitive_attributes":[]}]},"#,
    r#"{"module":"module.m[2]","mode":"managed","type":"a_b","name":"c","#,
    r#""provider":"provider[\"h.io/n/a\"]","instances":["#,
    r#"{"index_key":2,"schema_version":0,"attributes":{},"sensitive_attributes":[]},"#,
    r#"{"index_key":10,"schema_version":0,"attributes":{},"sensitive_attributes":[]}]}],"#,
    r#""check_results":[{"object_kind":"future","config_addr":"f.f","status":"pass","objects":null},"#,
    r#"{"object_kind":"var","config_addr":"module.m.var.x","status":"fail","objects":["#,
    r#"{"object_addr":"module.m[2].var.x","status":"fail","failure_messages":["bad"]}]}],"x":"y"}"#,
    "\n"
);

fn decode(text: &str) -> StateFile {
    StateFile::decode(text.as_bytes()).unwrap().unwrap()
}

fn refusal(text: &str) -> String {
    StateFile::decode(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_rewrite_keeps_every_byte() {
    assert_eq!(decode(FULL).encode().unwrap(), FULL);
}

#[test]
fn layout_is_not_content() {
    let spaced = FULL.replace("\":", "\" :\n\t").replace(",\"", ",\r\n  \"");
    assert_eq!(decode(&spaced), decode(FULL));
    assert_eq!(decode(&FULL.replace(":10,", ":10.0,")), decode(FULL));
}

#[test]
fn order_of_dependencies_is_not_content() {
    let listed = r#""module.a-b.a_b.z","module.a.a_b.z""#;
    let swapped = FULL.replace(listed, r#""module.a.a_b.z","module.a-b.a_b.z""#);
    let shorter = FULL.replace(listed, r#""module.a.a_b.z""#);
    assert!(decode(&swapped).state.same_content(&decode(FULL).state));
    assert!(!decode(&shorter).state.same_content(&decode(FULL).state));
}

#[test]
fn changed_check_results_are_written_anew() {
    let mut file = decode(FULL);
    file.state.checks[0].status = crate::CheckStatus::Error;
    let text = file.encode().unwrap();
    assert!(!text.contains("future"));
    assert_eq!(decode(&text).state.checks, file.state.checks);
}

#[test]
fn an_empty_file_is_no_state() {
    assert_eq!(StateFile::decode(b""), Ok(None));
}

#[test]
fn other_formats_are_refused_by_name() {
    assert!(refusal(r#"{"version":3,"modules":[]}"#).contains("format 3"));
    assert!(refusal(r#"{"resources":{},"version":5}"#).contains("format 5"));
    assert!(refusal("{}").contains("not a state"));
}

#[test]
fn every_cut_is_refused() {
    for end in 1..FULL.len() - 1 {
        assert!(StateFile::decode(&FULL.as_bytes()[..end]).is_err(), "{end}");
    }
}

#[test]
fn an_object_listed_twice_is_refused() {
    let twice = FULL.replace(r#""index_key":10"#, r#""index_key":2"#);
    assert_eq!(refusal(&twice), "in module.m[2].a_b.c, the instance[2] is listed twice");
}

#[test]
fn refusals_do_not_quote_values() {
    let bad_serial = FULL.replace(r#""serial":7"#, r#""serial":"hunter2""#);
    let bad_output = FULL.replace("1.5,", r#""hunter2","#);
    assert!(!refusal(&bad_serial).contains("hunter2"));
    assert!(!refusal(&bad_output).contains("hunter2"));
}

#[test]
fn recorded_changes_rebuild_a_state() {
    let mut state = decode(FULL).state;
    state.checks.clear();
    for resource in state.resources.values_mut() {
        resource.extra = Extra::default();
    }
    let empty = State::default();
    for (from, to) in [(&empty, &state), (&state, &empty)] {
        let mut line = String::new();
        StateChange::encode_all(&from.changes_to(to), &mut line).unwrap();
        let mut rebuilt = from.clone();
        for change in StateChange::decode_all(&line).unwrap() {
            rebuilt.apply(&change);
        }
        assert_eq!(rebuilt, *to);
    }
    assert_eq!(state.changes_to(&state), []);
}

#[test]
fn starts_and_ends_are_recorded() {
    let addr: InstanceAddr = "a_b.c[\"x\"]".parse().unwrap();
    let key = DeposedKey::random();
    let provider = decode(FULL).state.resources.pop_first().unwrap().1.provider;
    let ended = |settled| StateChange::Instance {
        addr: addr.clone(),
        provider: provider.clone(),
        instance: Default::default(),
        settled: Some(settled),
    };
    let started = StateChange::Started {
        addr: addr.clone(),
        deposed: Some(key.clone()),
        action: Action::Delete,
    };
    let changes = [started, ended(Slot::Deposed(key)), ended(Slot::Current)];
    let mut line = String::new();
    StateChange::encode_all(&changes, &mut line).unwrap();
    assert_eq!(StateChange::decode_all(&line).unwrap(), changes);
}
