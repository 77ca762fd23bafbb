//! Reaching a service: trust, redirects and packed replies.

use std::io::Write;

use orogen_backend::Backend;
use orogen_backend_stand_ins::{Reply, json_reply};
use serde_json::json;

use crate::site::Site;

fn by_https(site: &Site) -> String {
    site.service.url().replace("http:", "https:")
}

#[test]
fn a_state_that_comes_packed_is_unpacked() {
    let site = Site::new("http");
    site.service.interfere(|_, _| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(b"the state").unwrap();
        Reply::new(200, packed.finish().unwrap()).with("content-encoding", "gzip")
    });
    assert_eq!(site.read().unwrap(), b"the state");
}

#[test]
fn a_state_does_not_follow_a_redirect_from_https_to_http() {
    let site = Site::new("http");
    let (secure, plain) = (by_https(&site), site.service.url());
    site.service
        .interfere(move |_, _| Reply::new(307, "").with("location", format!("{plain}/plain")));
    let site = site.setting("address", secure);
    assert!(site.read().unwrap_err().contains("from HTTPS to HTTP"));
    assert!(!site.sent().contains("/plain"));
}

#[test]
fn consul_takes_a_folder_of_certificates_and_a_servers_name() {
    let site = Site::answered_by("consul", json!({"path": "a"}), |_| Reply::new(404, ""));
    let (_, file) = site.service.variables.iter().find(|it| it.0 == "SSL_CERT_FILE").unwrap();
    site.write("roots/more/ca.pem", &std::fs::read_to_string(file).unwrap());
    let (address, roots) = (by_https(&site), site.path("roots"));
    let site = site.setting("address", address).with("SSL_CERT_FILE", "");
    assert!(site.read().unwrap_err().contains("invalid peer certificate"));
    let site = site.with("CONSUL_CAPATH", &roots);
    site.read().unwrap();
    let site = site.with("CONSUL_TLS_SERVER_NAME", "server.dc1.consul");
    assert!(site.read().unwrap_err().contains(r#"not valid for name "server.dc1.consul""#));
    site.with("CONSUL_TLS_SERVER_NAME", "localhost").read().unwrap();
}

#[test]
fn a_missing_kubeconfig_is_passed_over_only_if_there_is_a_host() {
    let arguments = json!({"secret_suffix": "a", "config_path": "~/missing"});
    let site =
        Site::answered_by("kubernetes", arguments, |_| json_reply(200, &json!({"items": []})));
    assert!(site.backend().workspaces().unwrap_err().to_string().contains("cannot read ~/missing"));
    let host = by_https(&site);
    assert_eq!(site.with("KUBE_HOST", &host).backend().workspaces().unwrap(), ["default"]);
}
