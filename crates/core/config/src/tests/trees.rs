use std::sync::Arc;

use orogen_syntax::Diagnostics;

use super::{Project, assert_errors_at};
use crate::{Config, LocalModules, ModuleRequest, Resolver};

fn folders(config: &Config) -> Vec<String> {
    config.walk().map(|config| format!("{} {}", config.path, config.module.dir)).collect()
}

#[test]
fn a_folder_is_loaded_once() {
    let config = Project::new(
        "module a { source = \"./m\" } | module b { source = \"./x/../m/\" } | --- m/main.tf | ",
    )
    .config();
    assert!(Arc::ptr_eq(&config.children["a"].module, &config.children["b"].module));
}

#[test]
fn sources_come_from_variables_through_calls_and_a_snapshot_gives_the_same_tree() {
    let mut project = Project::new(
        "variable v { type = list(string) } | variable unset {} | locals { s = \"../${var.v[0]}-${terraform.workspace}\" } \
         | module a { | source = \"./m\" | s = local.s | other = a.b.c | } \
         | --- m/main.tf | variable s {} | variable other {} | module b { source = var.s } | --- n-default/main.tf | ",
    );
    project.flags.push(("v", "[\"n\"]"));
    let expected = [" .", "module.a m", "module.a.module.b n-default"];
    assert_eq!(folders(&project.config()), expected);

    project.files = project.with_loader(|loader| {
        loader.load(".", &mut LocalModules);
        loader.snapshot()
    });
    assert_eq!(
        folders(&project.with_loader(|loader| loader.load(".", &mut &project.files)).0),
        expected
    );
}

#[test]
fn a_source_must_be_known_early_and_not_secret() {
    assert_errors_at("variable s {} | module a { source = var.s }", "1 2");
    assert_errors_at(
        "locals { | a = a.b.c | b = local.a | } | module a { source = local.b }",
        "2 3 5",
    );
    assert_errors_at(
        "locals { | a = local.b | b = local.a | } | module a { source = local.a }",
        "2 5",
    );
    assert_errors_at(
        "module a { source = sensitive(\"./m\") } | module b { source = null }",
        "1 2",
    );
    assert_errors_at(
        "module a { source = \"./m\" } | --- m/a.tf | variable s {} | module b { source = var.s }",
        "m/a.tf:2 1",
    );
}

#[test]
fn endless_and_huge_trees_are_refused() {
    assert_errors_at(
        "module a { source = \"./m\" } | --- m/a.tf | module b { source = \"../\" }",
        "m/a.tf:1",
    );
    let level = |n: usize| format!(" | --- {n}/a.tf | module a {{ source = \"../{}\" }}", n + 1);
    assert_errors_at(
        &format!("module a {{ source = \"./1\" }}{}", (1..200).map(level).collect::<String>()),
        "100/a.tf:1",
    );
}

#[test]
fn providers_are_passed_as_the_modules_declare() {
    let text = "provider a { alias = \"x\" } \
        | module repeated { | source = \"./outer\" | count = 1 | } \
        | module replaced { | source = \"./own\" | providers = { a = a.x } | } \
        | module needs { | source = \"./needs\" | providers = { b = a.x } | } \
        | module proxy { | source = \"./proxy\" | count = 1 | providers = { a = a.x } | } \
        | --- own/main.tf | provider a { x = 1 } | --- outer/main.tf | module own { source = \"../own\" } \
        | --- proxy/main.tf | provider a {} | --- needs/main.tf | terraform { | required_providers { \
        | a = { configuration_aliases = [a.y] } | b = { source = \"x/b\" } | } | }";
    assert_errors_at(text, "4 8 10 12");
}

#[test]
fn provider_instances_need_keys() {
    let provider = |for_each| format!("provider a {{ | alias = \"x\" | for_each = {for_each} | }}");
    assert_errors_at(&provider("[\"a\"]"), "3");
    assert_errors_at(
        &format!(
            "{} | resource a b {{ provider = a.x }} | resource a c {{ provider = a.y[0] }}",
            provider("toset([])")
        ),
        "5 6",
    );
}

#[test]
fn installing_skips_calls_and_leaves_some_errors_for_later() {
    struct Installer;
    impl Resolver for Installer {
        fn resolve(&mut self, _: &ModuleRequest) -> Result<Option<String>, Diagnostics> {
            Ok(None)
        }

        fn is_installing(&self) -> bool {
            true
        }
    }
    let text = "module a { | source = \"./m\" | tags {} | } | --- m/main.tf | ";
    let (config, diagnostics) =
        Project::new(text).with_loader(|loader| loader.load(".", &mut Installer));
    assert!(config.children.is_empty() && diagnostics.is_empty());
    assert_errors_at(text, "3");
}

#[test]
fn requirements_cover_declared_and_implied_providers() {
    let config = Project::new(
        "terraform { | required_providers { | a = { source = \"x/y\", version = \">= 1\" } | } | } | provider b { version = \"2\" } \
         | resource a_t r {} | module m { source = \"./m\" } | import { | to = d_t.r | id = 1 | } | --- m/main.tf | data c_t r {}",
    )
    .config();
    let found: Vec<_> = config
        .provider_requirements()
        .iter()
        .map(|(addr, all)| format!("{} {}", addr.short(), all.len()))
        .collect();
    assert_eq!(found, ["hashicorp/b 1", "hashicorp/c 0", "hashicorp/d 0", "x/y 1"]);
}

#[test]
fn a_for_each_shared_with_the_provider_is_pointed_out() {
    let warnings = |for_each: &str| {
        let text = format!(
            "locals {{ keys = {{}} }} | provider a {{ | alias = \"x\" | for_each = local.keys | }} \
             | resource a b {{ | for_each = {for_each} | provider = a.x[each.key] | }}"
        );
        Project::new(&text).load().1.warnings().count()
    };
    assert_eq!((warnings("local.keys"), warnings("local.other")), (1, 0));
}
