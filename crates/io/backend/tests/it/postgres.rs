//! What needs no PostgreSQL: whom the `pg` backend trusts.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use orogen_backend::{Backend, Environment, Settings};
use orogen_backend_stand_ins::Service;
use orogen_value::Value;

/// A port that agrees to TLS as PostgreSQL does, and then shows the self-signed certificate of `service`.
fn port_in_front_of(service: &Service) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, url) = (listener.local_addr().unwrap().port(), service.url());
    thread::spawn(move || {
        let mut client = listener.accept().unwrap().0;
        client.read_exact(&mut [0; 8]).unwrap();
        client.write_all(b"S").unwrap();
        let server = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        for (from, to) in [(&client, &server), (&server, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
    });
    port
}

#[test]
fn asking_for_the_systems_certificates_has_the_server_checked() {
    let (service, data_dir) = (Service::start("http").unwrap(), tempfile::tempdir().unwrap());
    for mode in ["", "sslmode=prefer", "sslmode=require"] {
        let port = port_in_front_of(&service);
        let address = format!("host=127.0.0.1 port={port} user=a sslrootcert=system {mode}");
        let settings = Settings::from_object("pg", &Value::object([("conn_str", address.into())]));
        let backend = settings.unwrap().remote(Environment::default(), data_dir.path()).unwrap();
        let refusal = backend.workspaces().unwrap_err().to_string();
        assert!(refusal.contains("invalid peer certificate"), "{mode}: {refusal}");
    }
}
