use std::time::Duration;

use crate::stand_in::{Reply, StandIn};
use crate::{Environment, Proxies, Tls, Trust, client, redact, without_user};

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
fn a_proxy_carries_requests_to_a_named_host() {
    let server =
        StandIn::start(&["service.invalid"], |it| Reply::new(200, it.url.as_str())).unwrap();
    let environment = Environment::from_iter([("https_proxy", server.http())]);
    let tls = Tls { trust: Trust::Only(server.certificate.clone().into()), identity: None };
    let client = client(&environment, &tls, Duration::from_secs(60)).unwrap();
    let url = "https://service.invalid/a?b=c";
    assert_eq!(client.get(url).send().unwrap().text().unwrap(), url);
}
