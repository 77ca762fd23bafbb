//! Logging in, and staying so.

use serde_json::json;

use super::Test;
use super::cloud::{Mishap, PASSWORD};
use super::lifecycle::NETWORK;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("each-way-to-log-in", logins),
    ("clouds-yaml-over-tls", clouds_yaml),
    ("ca-file-from-home-or-variable", ca_file),
    ("versions-are-discovered", discovery),
    ("refused-login-is-tried-once", refused_login),
    ("token-is-renewed-and-faults-are-retried", renewal),
    ("other-projects-credentials-are-refused", other_project),
];

const PLAN: &str = "stack create s -t t.yaml --dry-run";

fn logins() -> Result {
    let mut project = Project::new(NETWORK)?;
    let scope = json!({"project": {"id": "p"}});
    for (settings, sent) in [
        (
            vec![
                ("OS_USERNAME", "u"),
                ("OS_USER_DOMAIN_NAME", "d"),
                ("OS_PASSWORD", PASSWORD),
                ("OS_TENANT_ID", "p"),
            ],
            json!({"scope": scope, "identity": {"methods": ["password"], "password": {"user": {"name": "u", "domain": {"name": "d"}, "password": PASSWORD}}}}),
        ),
        (
            vec![("OS_TOKEN", PASSWORD), ("OS_PROJECT_ID", "p")],
            json!({"scope": scope, "identity": {"methods": ["token"], "token": {"id": PASSWORD}}}),
        ),
        (vec![("OS_TOKEN", PASSWORD), ("OS_AUTH_TYPE", "v3token")], json!(null)),
        (
            vec![
                ("OS_APPLICATION_CREDENTIAL_ID", "a"),
                ("OS_APPLICATION_CREDENTIAL_SECRET", PASSWORD),
                ("OS_PROJECT_ID", "p"),
            ],
            json!({"identity": {"methods": ["application_credential"], "application_credential": {"id": "a", "secret": PASSWORD}}}),
        ),
    ] {
        project
            .settings
            .splice(1.., settings.into_iter().map(|(name, value)| (name, value.to_owned())));
        project.run(PLAN);
        assert_eq!(std::mem::take(&mut project.cloud().logins), [sent]);
    }
    project.settings.push(("OS_AUTH_TYPE", "v3oidcpassword".into()));
    project.refuses(PLAN, "auth type oidcpassword is not supported");
    project.settings.clear();
    project.refuses(PLAN, "This needs a cloud, and none is set");
    Ok(())
}

fn clouds_yaml() -> Result {
    let mut project = Project::new(NETWORK)?;
    let auth = format!(
        "auth: {{auth_url: '{}/identity/v3/', username: u, project_name: demo}}",
        project.server.https()
    );
    let clouds =
        format!("\u{feff}clouds:\r\n  lab: {{{auth}, cacert: ca.pem}}\r\n  bare: {{{auth}}}\r\n");
    project.sandbox.write("clouds.yaml", &clouds)?;
    project
        .sandbox
        .write("secure.yaml", &format!("clouds: {{lab: {{auth: {{password: {PASSWORD}}}}}}}"))?;
    project.sandbox.write("ca.pem", &project.server.certificate)?;
    project.settings =
        vec![("OS_PROJECT_ID", "left-over".into()), ("OS_PASSWORD", "left-over".into())];
    project.run("stack create s -t t.yaml --os-cloud lab");
    assert!(!project.cloud().logins[0].to_string().contains("left-over"));
    project.refuses("stack delete s -y --os-cloud bare", "OS_CACERT");
    project.refuses("stack delete s -y --os-cloud none", "has no cloud \"none\"");
    project.settings.push(("OS_CLOUD", "lab".into()));
    project.assert_deletes_whole()?;
    project
        .sandbox
        .write("secure.yaml", &format!("clouds:\n  lab: {{password: {PASSWORD}: x}}"))?;
    assert!(!project.refuses(PLAN, "secure.yaml line 2").contains(PASSWORD));
    Ok(())
}

fn ca_file() -> Result {
    let mut project = Project::new(NETWORK)?;
    let auth = format!(
        "auth: {{auth_url: '{}/identity', username: u, password: {PASSWORD}, project_name: demo}}",
        project.server.https()
    );
    let clouds = format!("clouds:\n  home: {{{auth}, cacert: ~/ca.pem}}\n  bare: {{{auth}}}\n");
    project.sandbox.write("clouds.yaml", &clouds)?;
    project.sandbox.write("elsewhere/ca.pem", &project.server.certificate)?;
    let home = project.sandbox.folder().join("elsewhere").display().to_string();
    project.settings = vec![("HOME", home), ("OS_CLOUD", "home".into())];
    project.run(PLAN);
    project.settings = vec![("OS_CLOUD", "bare".into())];
    project.refuses(PLAN, "OS_CACERT");
    project.settings.push(("OS_CACERT", "elsewhere/ca.pem".into()));
    project.run(PLAN);
    // As in the OpenStack client, the variable wins over the entry.
    project.run(&format!("{PLAN} --os-cloud home"));
    Ok(())
}

fn discovery() -> Result {
    let project = Project::new(
        "
resources:
  server: {type: OS::Nova::Server, properties: {image: debian-12, flavor: m1.small}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}",
    )?;
    project.cloud().has_bare_catalog = true;
    project.run("stack create s -t t.yaml");
    assert_eq!(project.census(), "1 servers, 1 volumes");
    project.assert_deletes_whole()
}

fn refused_login() -> Result {
    let mut project = Project::of_example()?;
    project.settings.push(("OS_PASSWORD", "swordfish".into()));
    assert!(
        !project
            .refuses("stack create s -t t.yaml -P key_name=testkey", "refused the login")
            .contains("swordfish")
    );
    assert_eq!(project.cloud().logins.len(), 1);
    Ok(())
}

fn renewal() -> Result {
    let project = Project::new(NETWORK)?;
    project.cloud().token_life = Some(2);
    project.cloud().mishaps.extend([
        ("POST networks", Mishap::Refuse(429, "Slow down")),
        ("POST subnets", Mishap::Refuse(503, "Restarting")),
        ("DELETE subnets", Mishap::Refuse(409, "In use")),
        ("DELETE networks", Mishap::LoseAnswer),
    ]);
    project.run("stack create s -t t.yaml");
    assert_eq!(project.cloud().logins.len(), 2);
    assert_eq!(project.census(), "1 networks, 1 subnets");
    project.assert_deletes_whole()?;
    assert!(project.cloud().mishaps.is_empty());
    Ok(())
}

fn other_project() -> Result {
    let mut project = Project::new(NETWORK)?;
    project.run("stack create s -t t.yaml");
    project.settings.push(("OS_PROJECT_NAME", "other".into()));
    project.refuses("stack update s --existing", "It was made in project demo");
    project.refuses("stack delete s --yes", "It was made in project demo");
    project.settings.pop();
    project.assert_deletes_whole()
}
