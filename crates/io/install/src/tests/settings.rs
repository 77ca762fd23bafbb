use super::{Home, address, assert_has};
use crate::Settings;
use crate::settings::Location;

fn locations(home: &Home, provider: &str) -> Vec<Location> {
    (home.settings()).locations(&address(provider), &home.workdir())
}

#[test]
fn methods_are_chosen_by_their_patterns() {
    let native = r#"
        /* older syntax */ disable_checkpoint = true // not ours
        provider_installation {
          dev_overrides { "me/mine" = "/dev/mine" }
          filesystem_mirror { path = "/m", include = ["hashicorp/*", "Example.com/*/*",] exclude = ["hashicorp/aws"] }
          direct { exclude = ["example.com/*/*"] }
        }"#;
    let json = r#"{"provider_installation": [{
        "dev_overrides": {"me/mine": "/dev/mine"},
        "filesystem_mirror": [{"path": "/m", "include": ["hashicorp/*", "example.com/*/*"], "exclude": ["hashicorp/aws"]}],
        "direct": {"exclude": ["example.com/*/*"]}}]}"#;
    for text in [native, json] {
        let (home, mirror) = (Home::new(), Location::Folder("/m".into()));
        home.configure(text);
        assert_eq!(locations(&home, "null"), [mirror.clone(), Location::Registry]);
        assert_eq!(
            locations(&home, "registry.terraform.io/hashicorp/null"),
            locations(&home, "null")
        );
        assert_eq!(locations(&home, "other.example/hashicorp/null"), [Location::Registry]);
        assert_eq!(locations(&home, "aws"), [Location::Registry]);
        assert_eq!(locations(&home, "example.com/a/b"), [mirror]);
        assert_eq!(home.settings().dev_overrides()[&address("me/mine")], *"/dev/mine");
    }
}

#[test]
fn a_provider_in_an_implied_mirror_is_not_sought_in_its_registry() {
    let home = Home::new();
    for dir in ["project/terraform.d/plugins", ".local/share/terraform/plugins"] {
        home.write(&format!("{dir}/{}", super::program_path("null", "1.0.0")), "");
        assert_eq!(locations(&home, "null").pop(), Some(Location::Folder(home.path(dir))));
    }
    assert_eq!(locations(&home, "aws"), [Location::Registry]);
}

#[test]
fn files_and_variables_are_merged() {
    let mut home = Home::new();
    home.write(
        ".terraformrc",
        "plugin_cache_dir = \"$HOME/a/${HOME}\"\ncredentials \"A.example\" { token = \"1\" }",
    );
    home.write(
        ".terraform.d/credentials.tfrc.json",
        r#"{"credentials": {"b.example": {"token": "2"}, "c-d.example": {"token": "0"}}}"#,
    );
    home.set("TF_TOKEN_c__d_example", "3");
    let settings = home.settings();
    let tokens: Vec<_> =
        settings.tokens.iter().map(|(host, token)| format!("{host}={token}")).collect();
    assert_eq!(tokens, ["a.example=1", "b.example=2", "c-d.example=3"]);
    let expected = format!("{0}/a/{0}", home.dir.path().display());
    assert_eq!(settings.plugin_cache_dir, Some(expected.into()));
}

#[test]
fn faults_name_their_line_and_quote_no_token() {
    let deep = "a = [".repeat(10_000);
    for (text, expected) in [
        ("\ncredentials \"a\" { token = \"s3cret }", "line 2: a string is not closed"),
        ("provider_installation {\n mirror {}\n}", "line 2: \"mirror\" is none of"),
        ("provider_installation { filesystem_mirror {} }", "needs \"path\""),
        ("provider_installation { direct { include = [\"*/a/b\"] } }", "not a pattern"),
        ("provider_installation {}\nprovider_installation {}", "only one"),
        ("host \"a\" {", "closing brace"),
        (&deep, "line 1"),
    ] {
        let home = Home::new();
        home.configure(text);
        let message = Settings::load(home.variables.into_iter().collect()).1.to_string();
        assert_has(&message, expected);
        assert!(!message.contains("s3cret"));
    }
}
