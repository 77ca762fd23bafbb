//! The client with real providers, and our own provider with the real OpenTofu.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use orogen_addr::Mode;
use orogen_provider::{ImportKey, Stored, contract};
use orogen_test_provider::Flavor;
use orogen_value::{Value, json};

use crate::fixture::*;
use crate::{in_each_flavor, trial};

pub fn trials() -> Vec<Trial> {
    let plain = [
        trial(null_resources_live_and_die),
        trial(random_imports_and_opens_ephemerals),
        trial(tls_takes_nested_blocks),
        trial(time_has_functions),
        trial(the_oldest_sdk_works_over_tls),
        trial(aws_plans_from_cached_schemas),
    ];
    (plain.into_iter().chain(in_each_flavor(tofu_drives_our_provider)))
        .map(|trial| trial.with_kind("needs `cargo xtask interop`").with_ignored_flag(true))
        .collect()
}

fn executable(name: &str) -> PathBuf {
    let mirrors = std::env::var_os("LAB_MIRRORS").expect("`cargo xtask interop` sets LAB_MIRRORS");
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let is_program = |path: &PathBuf| {
        path.file_name().unwrap().to_string_lossy().starts_with("terraform-provider")
    };
    std::env::split_paths(&mirrors)
        .map(|mirror| mirror.join("registry.opentofu.org/hashicorp").join(name))
        .flat_map(inside)
        .flat_map(inside)
        .flat_map(inside)
        .find(is_program)
        .unwrap_or_else(|| panic!("no mirror has the provider {name}"))
}

fn real(name: &str, config: &str, cache: Option<&Path>) -> Session {
    Session::new(plugins(name, &executable(name), cache), name, config)
}

fn null_resources_live_and_die() {
    let session = real("null", "{}", None);
    let (provider, type_name) = (&session.provider, "null_resource");
    let created = ok(session.create(type_name, r#"{"triggers": {"a": "1"}}"#)).object;
    let stored = json::encode(&created.value, created.value.ty()).unwrap();
    assert_eq!(
        ok(block_on(provider.upgrade_state(type_name, 0, Stored::Json(&stored)))),
        created.value
    );
    assert!(ok(block_on(provider.read(type_name, &created, None))) == created);
    let changed = ok(session.plan(type_name, &created, r#"{"triggers": {"a": "2"}}"#));
    assert_eq!(changed.requires_replace[0].to_string(), "triggers");
    assert!(ok(session.apply(type_name, &created, "null")).object.value.is_null());
}

fn random_imports_and_opens_ephemerals() {
    let session = real("random", "{}", None);
    let imported =
        block_on(session.provider.import("random_integer", &ImportKey::Id("5,1,9".into())));
    assert_eq!(show(&ok(imported)[0].object.value, "result"), "5");

    let block = session.block(Mode::Ephemeral, "random_password");
    let opened = block_on(
        session.provider.open_ephemeral("random_password", &value(&block, r#"{"length": 7}"#)),
    );
    assert_eq!(ok(opened).value.get("result").and_then(Value::as_str).map(str::len), Some(7));

    let config = value(&session.block(Mode::Managed, "random_string"), r#"{"length": 0}"#);
    let problems =
        block_on(session.provider.validate_resource(Mode::Managed, "random_string", &config));
    assert_eq!(problems[0].path.as_ref().unwrap().to_string(), "length");
}

fn tls_takes_nested_blocks() {
    let session = real("tls", "{}", None);
    let key = ok(session.create("tls_private_key", r#"{"algorithm": "ED25519"}"#)).object.value;
    let config = format!(
        r#"{{"private_key_pem": {}, "subject": [{{"common_name": "a"}}]}}"#,
        show(&key, "private_key_pem")
    );
    let (type_name, block) = ("tls_cert_request", session.block(Mode::Managed, "tls_cert_request"));
    assert_eq!(
        block_on(session.provider.validate_resource(
            Mode::Managed,
            type_name,
            &value(&block, &config)
        )),
        []
    );
    let planned = ok(session.plan(type_name, &session.absent(type_name), &config)).object.value;
    let request = ok(session.create(type_name, &config)).object.value;
    assert_eq!(contract::check_compatible(&block, &planned, &request), []);
    assert!(show(&request, "cert_request_pem").contains("CERTIFICATE REQUEST"));
}

fn time_has_functions() {
    let session = real("time", "{}", None);
    let parse =
        |text: &str| block_on(session.provider.call_function("rfc3339_parse", &[text.into()]));
    assert_eq!(show(&parse("2001-02-03T04:05:06Z").unwrap(), "year"), "2001");
    assert_eq!(parse("never").unwrap_err().argument, Some(0));
}

fn the_oldest_sdk_works_over_tls() {
    let session = real("template", "{}", None);
    let block = session.block(Mode::Data, "template_file");
    let config = value(&block, r#"{"template": "hello ${who}", "vars": {"who": "you"}}"#);
    let read = ok(block_on(session.provider.read_data("template_file", &config, None)));
    assert_eq!(show(&read, "rendered"), r#""hello you""#);
}

fn aws_plans_from_cached_schemas() {
    let config = r#"{"region": "us-east-1", "access_key": "none", "secret_key": "none",
        "skip_credentials_validation": true, "skip_metadata_api_check": true, "skip_requesting_account_id": true}"#;
    let cache = tempfile::tempdir().unwrap();
    let cold = real("aws", config, Some(cache.path())).schema;
    for mode in [Mode::Managed, Mode::Data, Mode::Ephemeral] {
        let names = cold.type_names(mode);
        assert!(!names.is_empty() && names.iter().all(|name| cold.resource(mode, name).is_some()));
    }

    let session = real("aws", config, Some(cache.path()));
    assert!(session.schema.resource(Mode::Managed, "aws_vpc").unwrap().identity.is_some());
    let planned =
        ok(session.plan("aws_vpc", &session.absent("aws_vpc"), r#"{"cidr_block": "10.0.0.0/16"}"#));
    assert!(planned.legacy_type_system && planned.object.value.get("arn").unwrap().is_unknown());

    let type_name = "aws_ssm_parameter";
    let config = r#"{"name": "n", "type": "String", "value_wo": "v", "value_wo_version": 1}"#;
    let written = value(&session.block(Mode::Managed, type_name), config);
    assert_eq!(
        block_on(session.provider.validate_resource(Mode::Managed, type_name, &written)),
        []
    );
    let planned = ok(session.plan(type_name, &session.absent(type_name), config));
    assert_eq!(show(&planned.object.value, "value_wo"), "null");
}

fn tofu_drives_our_provider(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let settings = if flavor == Flavor::Protocol6 { r#"settings = { mode = "m" }"# } else { "" };
    let config = format!(
        r#"terraform {{
             required_providers {{ test = {{ source = "hashicorp/test" }} }}
           }}
           ephemeral "test_lease" "key" {{ name = "key" }}
           resource "test_object" "a" {{
             name    = "a"
             content = provider::test::repeat("ab", 2)
             token   = ephemeral.test_lease.key.value
             extra   = [1, "x"]
             {settings}
             rule {{ port = 80 }}
             member {{ name = "m" }}
           }}
           data "test_object" "a" {{ name = test_object.a.id }}
           output "content" {{ value = data.test_object.a.content }}"#
    );
    fs::write(fixture.path("main.tf"), config).unwrap();
    let tofu = |arguments: &str| {
        let mut command = Command::new("tofu");
        let output =
            command.args(arguments.split(' ')).current_dir(&fixture.folder).output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    tofu("init -plugin-dir=mirror");
    tofu("apply -auto-approve");
    assert_eq!(tofu("output -raw content"), "abab");
    assert_eq!(fs::read_to_string(fixture.path("objects/a.token")).unwrap(), "leased-key");
    assert!(tofu("plan -no-color").contains("No changes"));
    tofu("destroy -auto-approve");
    assert!(!fixture.path("objects/a.json").exists());
}
