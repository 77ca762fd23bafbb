use std::sync::Arc;
use std::time::Duration;

use crate::stand_in::{Reply, StandIn};
use crate::{Environment, Identity, Proxies, Tls, Trust, client, redact, without_user};

#[test]
fn no_proxy_covers_domains_networks_and_ports() {
    let home = |list: &str| -> Environment {
        [("https_proxy", "http://proxy.invalid"), ("no_proxy", list)].into_iter().collect()
    };
    for (list, url, is_direct) in [
        ("example.com", "https://a.example.com", true),
        ("example.com", "https://example.com", true),
        ("example.com", "https://notexample.com", false),
        ("x, *.Example.com", "https://a.example.com", true),
        (".example.com", "https://example.com", false),
        ("example.com:8443", "https://example.com:8443", true),
        ("example.com:8443", "https://example.com", false),
        ("10.0.0.0/8", "https://10.1.2.3", true),
        ("10.0.0.0/8", "https://11.1.2.3", false),
        ("fd00::1", "https://[fd00::1]", true),
        ("*", "https://example.com", true),
        ("", "https://localhost", true),
        ("", "https://example.com", false),
        ("", "http://example.com", true),
    ] {
        let proxy = Proxies::new(&home(list)).unwrap().choose(&url.parse().unwrap());
        assert_eq!(proxy.is_none(), is_direct, "{url} with {list}");
    }
}

#[test]
fn users_and_passwords_are_hidden_even_in_a_malformed_address() {
    for (address, shown) in [
        ("https://me:s3cret@h/a?ref=v1&key=s3cret", "https://***@h/a?ref=v1&key=***"),
        ("git::https://me:s3/cret@h/a.git", "git::https://***@h/a.git"),
        ("https://me:/s3?cret@h:8443/a?key=s3cret", "https://***@h:8443/a?key=***"),
        ("me:s3cret@h/a", "***@h/a"),
        ("ssh://git@h/a.git", "ssh://git@h/a.git"),
        ("https://h:8443/a@v1", "https://h:8443/a@v1"),
        ("https://[fd00::1]/a@v1", "https://[fd00::1]/a@v1"),
    ] {
        assert_eq!(redact(address), shown);
    }
    assert_eq!(without_user("http://me:s3/cret@h:3128/a?b=c"), "http://h:3128/a?b=c");
    assert_eq!(without_user("me:s3cret@h:3128"), "h:3128");
}

#[test]
fn a_self_signed_server_is_trusted_only_on_request() {
    let echo = |request: crate::stand_in::Request| Reply::new(200, request.body);
    let (server, other) = (StandIn::start(&[], echo).unwrap(), StandIn::start(&[], echo).unwrap());
    let only = |server: &StandIn| Trust::Only(server.certificate.clone().into());
    for (trust, is_trusted) in [
        (Trust::System, false),
        (only(&other), false),
        (only(&server), true),
        (Trust::Anyone, true),
    ] {
        let tls = Tls { trust, identity: None };
        let client = client(&Environment::default(), &tls, Duration::from_secs(60)).unwrap();
        let answer = client.post(server.https()).body("hello").send().and_then(|it| it.text());
        assert_eq!(answer.ok(), is_trusted.then(|| "hello".to_owned()));
    }
}

#[test]
fn the_certificate_folder_is_that_of_the_given_environment() {
    let server = StandIn::start(&[], |_| Reply::new(200, "hello")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("trusted")).unwrap();
    std::fs::write(folder.path().join("trusted/server.pem"), &server.certificate).unwrap();
    let folders = std::env::join_paths(["absent", "trusted"]).unwrap();
    let environment =
        Environment::default().with("SSL_CERT_DIR", folders).in_folder(&folder).unwrap();
    let tls = Tls { trust: Trust::System, identity: None };
    let client = client(&environment, &tls, Duration::from_secs(60)).unwrap();
    assert_eq!(client.get(server.https()).send().unwrap().text().unwrap(), "hello");
}

#[test]
fn a_proxy_carries_requests_to_a_named_host() {
    let server =
        StandIn::start(&["service.invalid"], |it| Reply::new(200, it.url.as_str())).unwrap();
    let environment = Environment::from_iter([("https_proxy", server.http())]);
    let tls = Tls { trust: Trust::Only(server.certificate.clone().into()), identity: None };
    let client = client(&environment, &tls, Duration::from_secs(60)).unwrap();
    let url = "https://service.invalid/a?b=c";
    assert_eq!(client.get(url).send().unwrap().text().unwrap(), url);
}

/// A certificate of X.509 version 1, which has no version field and no extensions. Nobody has signed it.
fn version_1_certificate(key: &rcgen::KeyPair) -> Vec<u8> {
    fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
        let content = parts.concat();
        let length = u8::try_from(content.len()).unwrap();
        let head = if length < 128 { vec![tag, length] } else { vec![tag, 0x81, length] };
        [head, content].concat()
    }
    let sequence = |parts: &[&[u8]]| der(0x30, parts);
    let ecdsa_with_sha256 = sequence(&[&der(6, &[&[0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2]])]);
    let (serial, name, time) = (der(2, &[&[1]]), sequence(&[]), der(0x17, &[b"200101000000Z"]));
    let public = rcgen::PublicKeyData::subject_public_key_info(key);
    let signed =
        sequence(&[&serial, &ecdsa_with_sha256, &name, &sequence(&[&time, &time]), &name, &public]);
    sequence(&[&signed, &ecdsa_with_sha256, &der(3, &[&[0, 0]])])
}

/// Against a server that shows `certificate` and signs with `key`.
fn handshake(
    trust: Trust,
    version: &'static rustls::SupportedProtocolVersion,
    certificate: &[u8],
    key: &rcgen::KeyPair,
) -> Result<(), rustls::Error> {
    use rustls::sign::{CertifiedKey, SingleCertAndKey};

    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let key = provider.key_provider.load_private_key(key.serialize_der().try_into().unwrap())?;
    let shown = SingleCertAndKey::from(CertifiedKey::new(vec![certificate.to_vec().into()], key));
    let server = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(shown));
    let client = Tls { trust, identity: None }.config(&Environment::default()).unwrap();
    let client = rustls::ClientConnection::new(Arc::new(client), "localhost".try_into().unwrap())?;
    let mut ends: [rustls::Connection; 2] =
        [client.into(), rustls::ServerConnection::new(Arc::new(server))?.into()];
    while ends.iter().any(|end| end.is_handshaking()) {
        let mut bytes = Vec::new();
        ends[0].write_tls(&mut bytes).unwrap();
        ends[1].read_tls(&mut &bytes[..]).unwrap();
        ends[1].process_new_packets()?;
        ends.reverse();
    }
    Ok(())
}

#[test]
fn a_server_with_a_version_1_certificate_is_reached_if_checking_is_off() {
    let [key, other] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let certificate = version_1_certificate(&key);
    for version in rustls::ALL_VERSIONS {
        handshake(Trust::Anyone, version, &certificate, &key).unwrap();
        handshake(Trust::Anyone, version, &certificate, &other).unwrap_err();
        handshake(Trust::System, version, &certificate, &key).unwrap_err();
    }
}

#[test]
fn a_client_may_have_a_version_1_certificate_if_the_key_is_its_own() {
    let [key, other] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let encoded =
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, version_1_certificate(&key));
    let pem = format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n");
    for (key, is_accepted) in [(key, true), (other, false)] {
        let identity =
            Identity { certificate: pem.clone().into(), key: key.serialize_pem().into() };
        let tls = Tls { trust: Trust::System, identity: Some(identity) };
        assert_eq!(tls.config(&Environment::default()).is_ok(), is_accepted);
    }
}
