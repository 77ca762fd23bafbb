use std::fs;

use orogen_syntax::Sources;

use super::{Home, address, assert_has, program_path, zip};
use crate::{LockFile, Platform, Requirements, files};

/// Of a package whose one file, `terraform-provider-null`, holds `1.1.0`. Recorded from OpenTofu.
const HASH: &str = "h1:ulCm+rUlN0PE246nUZMQY76mE60XdhzFvTIPfYd5xy4=";

fn with_mirror(provider: &str, versions: &[&str]) -> Home {
    let home = Home::new();
    home.configure(r#"provider_installation { filesystem_mirror { path = "~/mirror" } }"#);
    for version in versions {
        home.write(&format!("mirror/{}", program_path(provider, version)), version);
    }
    home
}

#[test]
fn the_newest_allowed_release_is_locked_and_then_kept() {
    let home = with_mirror("null", &["1.0.0", "1.1.0", "1.2.0-rc1", "2.0.0"]);
    let expected = format!(
        r#"# This file is maintained automatically by "tofu init".
# Manual edits may be lost in future updates.

provider "registry.opentofu.org/hashicorp/null" {{
  version     = "1.1.0"
  constraints = ">= 1.0.0, < 2.0.0"
  hashes = [
    "{HASH}",
  ]
}}
"#
    );
    assert_eq!(home.init(&[("null", "< 2"), ("null", ">= 1")], false), Ok(expected));
    home.init(&[("null", "")], false).unwrap();
    assert_eq!(home.program().unwrap(), "1.1.0");
    assert_has(home.init(&[("null", ">= 2")], false).unwrap_err(), "init -upgrade");
    home.init(&[("null", "")], true).unwrap();
    assert_eq!(home.program().unwrap(), "2.0.0");
    assert!(!home.init(&[], false).unwrap().contains("provider"));
}

#[test]
fn conflicting_constraints_name_their_modules() {
    let home = with_mirror("null", &["1.0.0", "2.0.0"]);
    let message = home.init(&[("null", "< 2"), ("null", ">= 2")], false).unwrap_err();
    assert_has(message, "\n  < 2.0.0 in module.m0\n  >= 2.0.0 in module.m1\n");
}

#[test]
fn a_packed_mirror_gives_a_folder_that_outlives_the_cache() {
    let mut home = with_mirror("null", &[]);
    let name = format!("terraform-provider-null_1.1.0_{}.zip", Platform::current());
    let archive = zip(&[("terraform-provider-null", "1.1.0")]);
    home.write(&format!("mirror/registry.opentofu.org/HashiCorp/null/{name}"), archive);
    assert_has(home.init(&[("null", "")], false).unwrap(), HASH);
    files::remove(&home.path(".cache")).unwrap();
    assert_eq!(home.program().unwrap(), "1.1.0");

    home.project = "without-cache";
    home.write(".cache", "a file in the way");
    home.init(&[("null", "")], false).unwrap();
    assert_eq!(home.program().unwrap(), "1.1.0");
    assert_eq!(files::names_in(&home.path("without-cache/.terraform")), ["providers"]);
}

#[test]
fn a_package_is_placed_whole_so_that_its_hash_holds() {
    let home = with_mirror("null", &[]);
    let name = format!("terraform-provider-null_1.1.0_{}.zip", Platform::current());
    let archive = zip(&[("terraform-provider-null", "1.1.0"), (".git/HEAD", "")]);
    home.write(&format!("mirror/registry.opentofu.org/hashicorp/null/{name}"), archive);
    home.init(&[("null", "")], false).unwrap();
    assert_eq!(home.program().unwrap(), "1.1.0");
}

#[test]
fn a_changed_package_is_neither_run_nor_installed() {
    let home = with_mirror("null", &[]);
    let program = home.path(&format!("mirror/{}", program_path("null", "1.0.0")));
    files::write(&program, "a".repeat(2 << 20).as_bytes()).unwrap();
    let lock = home.init(&[("null", "")], false).unwrap();
    home.program().unwrap();

    // The same file, size and modification time: only the change time tells.
    let modified = program.metadata().unwrap().modified().unwrap();
    fs::write(&program, "b".repeat(2 << 20)).unwrap();
    fs::File::open(&program).unwrap().set_modified(modified).unwrap();
    assert_has(home.program().unwrap_err(), "none of the checksums");
    assert_has(home.init(&[("null", "")], false).unwrap_err(), "not among those in the lock file");
    assert_eq!(home.read("project/.terraform.lock.hcl"), lock);
}

#[test]
fn a_remembered_hash_is_used_unless_the_switch_is_on() {
    let mut home = with_mirror("null", &[]);
    home.write(&format!("mirror/{}", program_path("null", "1.0.0")), "a".repeat(2 << 20));
    home.init(&[("null", "")], false).unwrap();
    home.program().unwrap();
    let notes = files::names_in(&home.path(".cache/orogen/hashes-v1"));
    let note = format!(".cache/orogen/hashes-v1/{}", notes[0]);
    let text = home.read(&note);
    home.write(&note, format!("{}{}", &text[..text.len() - 64], "0".repeat(64)));
    assert!(home.program().is_err());
    home.set("OROGEN_ALWAYS_REHASH", "1");
    assert!(home.program().is_ok());
}

#[test]
fn a_project_from_terraform_keeps_its_host_version_and_header() {
    let theirs = "registry.terraform.io/hashicorp/null";
    let home = with_mirror(theirs, &["1.1.0", "1.2.0"]);
    home.write(&format!("mirror/{}", program_path("null", "1.1.0")), "another build");
    let lock = home.init(&[(theirs, "1.1.0")], false).unwrap().replace("\"tofu ", "\"terraform ");
    home.write("project/.terraform.lock.hcl", &lock);
    files::remove(&home.path("project/.terraform")).unwrap();

    assert_eq!(home.init(&[("hashicorp/null", "1.1.0")], false), Ok(lock));
    assert_eq!(home.program().unwrap(), "1.1.0");
    assert_has(
        home.init(&[("null", "")], true).unwrap(),
        &format!("{theirs}\" {{\n  version = \"1.2.0\""),
    );
}

#[test]
fn a_state_is_served_by_the_host_that_is_in_use() {
    let lock = LockFile::default();
    let mut requirements = Requirements::new(&lock, Vec::new());
    requirements.add(&address("null"), &Default::default(), "");
    for provider in [
        "registry.terraform.io/hashicorp/null",
        "registry.terraform.io/a/b",
        "terraform.io/builtin/terraform",
    ] {
        requirements.add_from_state(&address(provider));
    }
    assert!(requirements.providers.into_keys().eq(["a/b", "null"].map(address)));
}

#[test]
fn a_development_build_needs_no_release() {
    let home = Home::new();
    home.configure(r#"provider_installation { dev_overrides { "me/mine" = "~/build" } }"#);
    home.write("build/terraform-provider-mine", "mine");
    home.init(&[("me/mine", ">= 1")], false).unwrap();
    assert_has(home.said(), "Only the development build");
    assert_eq!(home.program().unwrap(), "mine");
}

#[test]
fn faults_in_the_lock_file_are_pointed_at() {
    let (home, sources) = (Home::new(), Sources::new());
    let text = "provider \"a/b\" { version = \"1.0.0\" }\nprovider \"x.y/a/b\" {\nversion = \"one\"\nhashes = [\"abc\"]\n}\n";
    home.write("project/.terraform.lock.hcl", text);
    let diagnostics = LockFile::read(&home.workdir(), &sources).unwrap_err();
    let quoted = (diagnostics.iter()).map(|it| sources.snippet(it.span.unwrap()).unwrap());
    assert_eq!(Vec::from_iter(quoted), ["\"a/b\"", "\"one\"", "\"abc\""]);
}
