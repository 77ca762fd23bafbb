//! A web server on loopback that is also a proxy, and a provider registry on it.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use pgp::composed::{
    DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedPublicKey, SignedSecretKey,
};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::Password;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{Home, zip};
use crate::Platform;
use crate::providers::hash::sha256;

/// A name that only the proxy can reach.
pub const PROXIED_HOST: &str = "registry.invalid";

#[derive(Clone)]
pub enum Reply {
    /// Honours `Range`.
    Body(Vec<u8>),
    /// Like `Body`, but hangs up after so many bytes.
    Cut(Vec<u8>, usize),
    /// A status and one header, without a body.
    Head(u16, String),
    Silence,
}

#[derive(Default)]
struct Site {
    /// Replies are used in order, and the last one for ever.
    routes: BTreeMap<String, Vec<Reply>>,
    requests: Vec<String>,
}

/// Speaks HTTP and HTTPS on one port.
pub struct Server {
    pub host: String,
    certificate: String,
    site: Arc<Mutex<Site>>,
    key: SignedSecretKey,
}

impl Server {
    pub fn start() -> Self {
        // Its own root, as `openssl req -x509` makes it.
        let mut names =
            rcgen::CertificateParams::new(["127.0.0.1".into(), PROXIED_HOST.into()]).unwrap();
        names.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = names.self_signed(&key).unwrap();
        let tls = ServerConfig::builder_with_provider(Arc::new(
            rustls::crypto::aws_lc_rs::default_provider(),
        ))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
        let tls =
            Arc::new(tls.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            host: listener.local_addr().unwrap().to_string(),
            certificate: certificate.pem(),
            site: Arc::default(),
            key: signing_key(),
        };
        let site = server.site.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (site, tls) = (site.clone(), tls.clone());
                thread::spawn(move || connection(stream, &site, &tls));
            }
        });
        let services = json!({"providers.v1": "/p/", "modules.v1": "/m/", "login.v1": {}});
        server.serve("/.well-known/terraform.json", services.to_string());
        server
    }

    /// A user who trusts this server.
    pub fn home(&self) -> Home {
        let mut home = Home::new();
        home.write("ca.pem", &self.certificate);
        home.set("SSL_CERT_FILE", home.path("ca.pem").to_str().unwrap());
        home
    }

    pub fn route(&self, path: &str, replies: impl Into<Vec<Reply>>) {
        self.site.lock().unwrap().routes.insert(path.to_owned(), replies.into());
    }

    pub fn serve(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.route(path, [Reply::Body(body.into())]);
    }

    pub fn body(&self, path: &str) -> Vec<u8> {
        match self.site.lock().unwrap().routes[path].last() {
            Some(Reply::Body(body)) => body.clone(),
            _ => panic!("{path} has no body"),
        }
    }

    /// The heads of the requests since this was last asked, in lower case.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }

    pub fn provider(&self) -> String {
        format!("{}/acme/toy", self.host)
    }

    /// Publishes releases of `acme/toy`, for this platform and `plan9_mips`. Each program holds its
    /// version and platform.
    pub fn publish(&self, versions: &[&str]) {
        let platforms = [Platform::current(), "plan9_mips".parse().unwrap()];
        let listed = platforms.clone().map(|it| json!({"os": it.os, "arch": it.arch}));
        let release =
            |version| json!({"version": version, "protocols": ["5.0"], "platforms": listed});
        let releases: Vec<_> = versions.iter().map(release).collect();
        self.serve("/p/acme/toy/versions", json!({"versions": releases}).to_string());
        let key = SignedPublicKey::from(self.key.clone());
        let key = key.to_armored_string(Default::default()).unwrap();
        for version in versions {
            let mut sums = format!("{}  manifest.json\n", "ab".repeat(32));
            for platform @ Platform { os, arch } in &platforms {
                let archive = zip(&[("terraform-provider-toy", &format!("{version} {platform}"))]);
                let filename = format!("terraform-provider-toy_{version}_{platform}.zip");
                let sum = sha256(&archive[..]).unwrap();
                sums += &format!("{sum}  {filename}\n");
                self.serve(&format!("/files/{filename}"), archive);
                let download = json!({
                    "protocols": ["5.0"], "os": os, "arch": arch, "filename": filename, "shasum": sum,
                    "download_url": format!("/files/{filename}?signature=s3cret"),
                    "shasums_url": format!("/files/{version}.sums"),
                    "shasums_signature_url": format!("/files/{version}.sig"),
                    "signing_keys": {"gpg_public_keys": [{"ascii_armor": key}]},
                });
                self.serve(
                    &format!("/p/acme/toy/{version}/download/{os}/{arch}"),
                    download.to_string(),
                );
            }
            self.serve(&format!("/files/{version}.sig"), sign(&self.key, sums.as_bytes()));
            self.serve(&format!("/files/{version}.sums"), sums);
        }
    }

    /// Changes one field of the answer about 1.0.0 for this platform.
    pub fn amend_download(&self, field: &str, value: Value) {
        let Platform { os, arch } = Platform::current();
        let path = format!("/p/acme/toy/1.0.0/download/{os}/{arch}");
        let mut download: Value = serde_json::from_slice(&self.body(&path)).unwrap();
        download[field] = value;
        self.serve(&path, download.to_string());
    }
}

/// The path of the archive of 1.0.0 for this platform.
pub fn archive_path() -> String {
    format!("/files/terraform-provider-toy_1.0.0_{}.zip", Platform::current())
}

pub fn signing_key() -> SignedSecretKey {
    let mut parameters = SecretKeyParamsBuilder::default();
    parameters.key_type(KeyType::Ed25519Legacy).can_certify(true).can_sign(true);
    let parameters = parameters.primary_user_id("Acme".into()).build().unwrap();
    parameters.generate(rand::thread_rng()).unwrap()
}

pub fn sign(key: &SignedSecretKey, document: &[u8]) -> Vec<u8> {
    let (random, hash) = (rand::thread_rng(), HashAlgorithm::Sha256);
    let signature = DetachedSignature::sign_binary_data(
        random,
        &key.primary_key,
        &Password::empty(),
        hash,
        document,
    );
    signature.unwrap().to_bytes().unwrap()
}

fn connection(
    mut stream: TcpStream,
    site: &Mutex<Site>,
    tls: &Arc<ServerConfig>,
) -> io::Result<()> {
    const HANDSHAKE: u8 = 22;
    let mut first = [0];
    stream.peek(&mut first)?;
    match first[0] {
        b'C' => {
            let head = read_head(&mut stream)?;
            site.lock().unwrap().requests.push(head.to_lowercase());
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            connection(stream, site, tls)
        }
        HANDSHAKE => {
            answer(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), site)
        }
        _ => answer(stream, site),
    }
}

fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}

fn answer(mut stream: impl Read + Write, site: &Mutex<Site>) -> io::Result<()> {
    let head = read_head(&mut stream)?;
    let target = head.split([' ', '?']).nth(1).unwrap();
    let path = target.trim_start_matches(&format!("http://{PROXIED_HOST}"));
    let reply = {
        let mut site = site.lock().unwrap();
        site.requests.push(head.to_lowercase());
        match site.routes.get_mut(path) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => Reply::Head(404, "x: y".into()),
        }
    };
    let start = (head.split_once("range: bytes=")).map(|(_, rest)| rest.split('-').next().unwrap());
    let start: usize = start.map_or(0, |start| start.parse().unwrap());
    let (body, most) = match &reply {
        Reply::Body(body) => (&body[..], usize::MAX),
        Reply::Cut(body, most) => (&body[..], *most),
        Reply::Head(..) => (&[][..], 0),
        Reply::Silence => return stream.read(&mut [0]).map(drop),
    };
    let (status, header) = match &reply {
        Reply::Head(status, header) => (*status, header.clone()),
        _ if start == 0 => (200, "content-type: application/json".into()),
        _ if start >= body.len() => (416, "x: y".into()),
        _ => (206, format!("content-range: bytes {start}-{}/{}", body.len() - 1, body.len())),
    };
    let rest = body.get(start..).unwrap_or_default();
    let length = rest.len();
    write!(
        stream,
        "HTTP/1.1 {status} -\r\n{header}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
    )?;
    stream.write_all(&rest[..length.min(most)])?;
    stream.flush()
}
