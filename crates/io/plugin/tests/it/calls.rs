//! Every call, in each protocol.

use std::fs;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;
use orogen_addr::{Mode, ProviderAddr};
use orogen_provider::{ImportKey, MoveRequest, ProviderFactory, Stored};
use orogen_test_provider::Flavor;
use orogen_value::{Path, Value};

use crate::fixture::*;
use crate::{in_each_flavor, trial};

pub const OBJECT: &str = "test_object";

pub fn trials() -> Vec<Trial> {
    let flavored = [
        in_each_flavor(schemas_arrive_whole),
        in_each_flavor(an_object_lives_and_dies),
        in_each_flavor(objects_are_imported_upgraded_and_moved),
        in_each_flavor(data_leases_and_functions),
    ];
    let plain = [
        trial(equal_configurations_are_validated_once),
        trial(messages_may_be_large_and_many),
        trial(addresses_find_their_provider),
    ];
    flavored.into_iter().flatten().chain(plain).collect()
}

fn schemas_arrive_whole(flavor: Flavor) {
    let schema = block_on(Fixture::new(flavor).plugins().schema(&addr())).unwrap();
    assert_eq!(schema.type_names(Mode::Managed), ["test_note", OBJECT]);
    assert_eq!(schema.function_names(), ["repeat"]);
    assert!(schema.resource(Mode::Data, "test_note").is_none());

    let object = schema.resource(Mode::Managed, OBJECT).unwrap();
    let attributes = object.block.attributes();
    assert_eq!(object.version, 1);
    assert!(attributes["token"].write_only && !attributes["secret"].write_only);
    assert!(attributes["secret"].sensitive && attributes["name"].required);
    assert_eq!(object.identity.is_some(), flavor != Flavor::OldSdk);
    let settings = attributes.get("settings").and_then(|it| it.nested.as_ref());
    assert_eq!(settings.is_some(), flavor == Flavor::Protocol6);
}

fn an_object_lives_and_dies(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let session = fixture.session();
    let config = r#"{"name": "a", "token": "t", "extra": [1, "x"], "rule": [{"port": 1}], "member": [{"name": "m"}]}"#;
    let applied = ok(session.create(OBJECT, config));
    assert_eq!(applied.legacy_type_system, flavor == Flavor::OldSdk);
    let created = applied.object;
    assert_eq!(show(&created.value, "extra"), r#"[1,"x"]"#);
    assert_eq!(show(&created.value, "member"), r#"[{"id":"a/member","name":"m"}]"#);
    assert_eq!(show(&created.value, "token"), "null");
    assert_eq!(fs::read_to_string(fixture.path("a.token")).unwrap(), "t");
    assert_eq!(created.private, b"applied");
    assert_eq!(created.identity.is_some(), flavor != Flavor::OldSdk);

    assert!(ok(block_on(session.provider.read(OBJECT, &created, None))) == created);
    assert_eq!(ok(session.plan(OBJECT, &created, config)).object.value, created.value);
    let renamed = ok(session.plan(OBJECT, &created, r#"{"name": "b"}"#));
    assert_eq!(renamed.requires_replace, [Path::new().attr("name")]);

    let updated = ok(session.apply(OBJECT, &created, r#"{"name": "a", "content": "c"}"#)).object;
    assert_eq!(show(&updated.value, "revision"), "2");
    assert!(ok(session.apply(OBJECT, &updated, "null")).object.value.is_null());
    assert!(ok(block_on(session.provider.read(OBJECT, &updated, None))).value.is_null());
}

fn objects_are_imported_upgraded_and_moved(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let session = fixture.session();
    let provider = &session.provider;
    let imported = ok(block_on(provider.import(OBJECT, &ImportKey::Id("a".into()))));
    assert_eq!(show(&imported[0].object.value, "name"), r#""a""#);
    let upgraded = block_on(provider.upgrade_state(OBJECT, 0, Stored::Json(r#"{"title": "t"}"#)));
    assert_eq!(show(&ok(upgraded), "name"), r#""t""#);

    let identity = Value::object([("name", "i".into())]);
    let by_identity = block_on(provider.import(OBJECT, &ImportKey::Identity(identity.clone())));
    let moved = block_on(provider.move_state(MoveRequest {
        source_provider: &addr(),
        source_type: "test_note",
        source_version: 0,
        source: Stored::Json(r#"{"name": "n"}"#),
        source_private: &[],
        source_identity: None,
        target_type: OBJECT,
    }));
    let upgraded = ok(block_on(provider.upgrade_identity(OBJECT, 0, r#"{"name": "i"}"#)));
    if flavor == Flavor::OldSdk {
        assert_mentions(&by_identity.problems, &["has no identity"]);
        assert_mentions(&moved.problems, &["Unsupported move"]);
        assert!(upgraded.is_null());
    } else {
        assert_eq!(ok(by_identity)[0].object.identity, Some(identity.clone()));
        assert_eq!(show(&ok(moved).value, "name"), r#""n""#);
        assert_eq!(upgraded, identity);
    }
}

fn data_leases_and_functions(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let session = fixture.session();
    let provider = &session.provider;
    let config = value(&session.block(Mode::Data, OBJECT), r#"{"name": "a"}"#);
    assert_eq!(block_on(provider.validate_resource(Mode::Data, OBJECT, &config)), []);
    let missing = block_on(provider.read_data(OBJECT, &config, None));
    assert!(missing.value.is_none());
    assert_eq!(missing.problems[0].path, Some(Path::new().attr("name")));
    ok(session.create(OBJECT, r#"{"name": "a", "content": "c"}"#));
    assert_eq!(show(&ok(block_on(provider.read_data(OBJECT, &config, None))), "content"), r#""c""#);

    let config =
        value(&session.block(Mode::Ephemeral, "test_lease"), r#"{"name": "l", "renew": true}"#);
    assert_eq!(block_on(provider.validate_resource(Mode::Ephemeral, "test_lease", &config)), []);
    let opened = ok(block_on(provider.open_ephemeral("test_lease", &config)));
    assert_eq!(show(&opened.value, "value"), r#""leased-l""#);
    assert_eq!(opened.lease.renew_at, Some(SystemTime::UNIX_EPOCH + Duration::from_secs(1)));
    let renewed = ok(block_on(provider.renew_ephemeral("test_lease", &opened.lease.private)));
    assert_eq!(block_on(provider.close_ephemeral("test_lease", &renewed.private)), []);
    assert_eq!(fs::read_to_string(fixture.path("l.lease")).unwrap(), "open\nrenew\nclose\n");

    let repeat = |count: i64| {
        block_on(provider.call_function("repeat", &["ab".into(), Value::number(count)]))
    };
    assert_eq!(repeat(2), Ok("abab".into()));
    assert_eq!(repeat(-1).unwrap_err().argument, Some(1));
}

fn equal_configurations_are_validated_once() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let session = fixture.session();
    let validate = |config| {
        let config = value(&session.block(Mode::Managed, OBJECT), config);
        block_on(session.provider.validate_resource(Mode::Managed, OBJECT, &config))
    };
    for _ in 0..3 {
        assert_eq!(validate(r#"{"name": "a", "token": "t"}"#), []);
        let warned = validate(r#"{"name": "a", "fault": "validate:warn"}"#);
        assert!(warned.len() == 1 && !warned[0].is_error());
    }
    assert_eq!(fixture.logged("ValidateResourceConfig").len(), 2);

    // Another process is asked again only if its settings differ, but always about the settings.
    let addr = ProviderAddr::implied("test");
    let config = value(&session.block(Mode::Managed, OBJECT), r#"{"name": "a", "token": "t"}"#);
    for (folder, calls) in [(fixture.folder.path().into(), 2), (fixture.path("other"), 3)] {
        let settings = value(&session.schema.provider(), &format!(r#"{{"folder": {folder:?}}}"#));
        let provider = block_on(session.plugins.start(&addr)).unwrap();
        assert_eq!(block_on(provider.validate_config(&settings)), []);
        assert_eq!(block_on(provider.validate_config(&settings)), []);
        assert_eq!(block_on(provider.configure(&settings)), []);
        assert_eq!(block_on(provider.validate_resource(Mode::Managed, OBJECT, &config)), []);
        assert_eq!(fixture.logged("ValidateResourceConfig").len(), calls);
        assert_eq!(fixture.logged("ValidateProviderConfig").len(), calls);
    }
}

fn messages_may_be_large_and_many() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let session = fixture.session();
    let repeat = |text: &str, count: usize| {
        let result = block_on(
            session.provider.call_function("repeat", &[text.into(), Value::number(count)]),
        );
        assert!(result.unwrap().as_str() == Some(&text.repeat(count)));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| repeat(&"x".repeat(5 << 20), 2));
        for thread in 0..8 {
            scope.spawn(move || (0..100).for_each(|count| repeat(&thread.to_string(), count)));
        }
    });
}

fn addresses_find_their_provider() {
    let fixture = Fixture::new(Flavor::Protocol5);
    let plugins = fixture.plugins();
    let twin = addr().twin().unwrap();
    assert_eq!(plugins.installed_as(&twin), addr());
    assert!(block_on(plugins.schema(&twin)).is_ok());
    let built_in = block_on(plugins.schema(&ProviderAddr::built_in())).unwrap();
    assert_eq!(built_in.type_names(Mode::Managed), ["terraform_data"]);
    let absent = block_on(plugins.start(&ProviderAddr::implied("absent"))).err();
    assert_mentions(absent.as_slice(), &["hashicorp/absent", "orogen init"]);
}
