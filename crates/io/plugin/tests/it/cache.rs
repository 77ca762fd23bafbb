//! The schema cache, and how few processes a run needs.

use std::fs;
use std::path::PathBuf;

use libtest_mimic::Trial;
use orogen_addr::Mode;
use orogen_provider::ProviderFactory;
use orogen_test_provider::Flavor;

use crate::fixture::*;
use crate::processes::engine;
use crate::trial;

pub fn trials() -> Vec<Trial> {
    vec![
        trial(cached_schemas_need_no_process),
        trial(an_old_provider_is_still_asked_for_schemas),
        trial(damaged_entries_are_replaced),
        trial(an_unusable_cache_is_no_error),
        trial(runs_can_share_a_cache),
        trial(a_new_variable_may_change_a_schema),
        trial(a_process_is_reused_until_it_is_configured),
    ]
}

fn load_schemas(fixture: &Fixture) {
    let schema = block_on(fixture.plugins().schema(&addr())).unwrap();
    assert!(schema.resource(Mode::Managed, "test_object").unwrap().identity.is_some());
}

fn entries(fixture: &Fixture) -> Vec<PathBuf> {
    let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    list(fixture.path("cache/schemas-v1")).flat_map(list).collect()
}

fn cached_schemas_need_no_process() {
    let fixture = Fixture::new(Flavor::Protocol6);
    load_schemas(&fixture);
    load_schemas(&fixture);
    assert_eq!(fixture.logged("started").len(), 1);
    ok(fixture.session().create("test_object", r#"{"name": "a"}"#));
    assert_eq!(fixture.logged("GetProviderSchema").len(), 1);
}

fn an_old_provider_is_still_asked_for_schemas() {
    let fixture = Fixture::new(Flavor::OldSdk);
    fixture.session();
    fixture.session();
    assert_eq!(fixture.logged("GetProviderSchema"), fixture.logged("ConfigureProvider"));
}

fn damaged_entries_are_replaced() {
    let fixture = Fixture::new(Flavor::Protocol5);
    load_schemas(&fixture);
    let entry = &entries(&fixture)[0];
    let whole = fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() - 1], &[], &[0; 4]] {
        fs::write(entry, damaged).unwrap();
        load_schemas(&fixture);
        assert_eq!(fs::read(entry).unwrap(), whole);
    }
}

fn an_unusable_cache_is_no_error() {
    let fixture = Fixture::new(Flavor::Protocol5);
    fs::write(fixture.path("cache"), "not a folder").unwrap();
    load_schemas(&fixture);
}

fn runs_can_share_a_cache() {
    let fixture = Fixture::new(Flavor::Protocol6);
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| load_schemas(&fixture)))));
    assert_eq!(entries(&fixture).len(), 1);
}

fn a_new_variable_may_change_a_schema() {
    let fixture = Fixture::new(Flavor::Protocol5);
    let calls_after = |name: &str, value: &str| {
        assert!(engine(&fixture).env(name, value).output().unwrap().status.success());
        fixture.logged("GetProviderSchema").len()
    };
    assert_eq!(calls_after("TF_VAR_a", "1"), 1);
    assert_eq!(calls_after("TF_VAR_b", "1"), 1);
    assert_eq!(calls_after("TEST_TOKEN", "one"), 2);
    assert_eq!(calls_after("TEST_TOKEN", "two"), 2);
    for name in ["TEST_A", "TEST_B", "TEST_C"] {
        calls_after(name, "1");
    }
    assert_eq!(entries(&fixture).len(), 4);
}

fn a_process_is_reused_until_it_is_configured() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let plugins = fixture.plugins();
    plugins.prestart(&addr());
    plugins.prestart(&addr());
    drop(block_on(plugins.start(&addr())).unwrap());
    let session = Session::new(plugins, "test", "{}");
    assert_eq!(fixture.logged("started").len(), 1);

    drop(session.provider);
    Session::new(session.plugins, "test", "{}");
    assert_eq!(fixture.logged("started").len(), 2);
}
