//! A server on loopback that answers with a closure. It speaks HTTP and HTTPS on one port, and is
//! also a proxy to itself, so it can stand in for a service whose host name is fixed.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use reqwest::Url;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Whole, with the host that the client named.
    pub url: Url,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// With a `content-length` of its own among the headers, the connection is closed after the body.
    Answer { status: u16, headers: Vec<(String, String)>, body: Vec<u8> },
    /// Closes the connection without a word.
    HangUp,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Answer { status, headers: Vec::new(), body: body.into() }
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        if let Self::Answer { headers, .. } = &mut self {
            headers.push((name.to_owned(), value.into()));
        }
        self
    }
}

/// Takes no new connection once it is dropped.
pub struct StandIn {
    pub address: SocketAddr,
    /// Self-signed, in PEM.
    pub certificate: String,
    closed: Arc<AtomicBool>,
    service: Arc<Service>,
}

struct Service {
    tls: Arc<ServerConfig>,
    answer: Box<dyn Fn(Request) -> Reply + Send + Sync>,
    tunnels: Mutex<Vec<String>>,
}

impl StandIn {
    /// The certificate covers `127.0.0.1`, `localhost` and `names`.
    pub fn start(
        names: &[&str],
        answer: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (certificate, tls) = self_signed(names).map_err(io::Error::other)?;
        let service = Arc::new(Service {
            tls: Arc::new(tls),
            answer: Box::new(answer),
            tunnels: Mutex::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server = Self {
            address: listener.local_addr()?,
            certificate,
            closed: Arc::default(),
            service: service.clone(),
        };
        let closed = server.closed.clone();
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !closed.load(Ordering::SeqCst)) {
                let service = service.clone();
                thread::spawn(move || service.connection(stream));
            }
        });
        Ok(server)
    }

    /// The heads of the CONNECT requests since this was last asked.
    pub fn take_tunnels(&self) -> Vec<String> {
        std::mem::take(&mut self.service.tunnels.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn http(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn https(&self) -> String {
        format!("https://{}", self.address)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        drop(TcpStream::connect(self.address));
    }
}

fn self_signed(
    names: &[&str],
) -> Result<(String, ServerConfig), Box<dyn std::error::Error + Send + Sync>> {
    let names = ["127.0.0.1", "localhost"].iter().chain(names).map(|name| name.to_string());
    let mut parameters = rcgen::CertificateParams::new(names.collect::<Vec<_>>())?;
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let key = rcgen::KeyPair::generate()?;
    let certificate = parameters.self_signed(&key)?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.into())?;
    Ok((certificate.pem(), config))
}

impl Service {
    fn connection(&self, mut stream: TcpStream) -> io::Result<()> {
        const TLS_HANDSHAKE: u8 = 22;
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first)?;
        match first[0] {
            b'C' => {
                // A client sends nothing after CONNECT until it is answered, so no byte is lost here.
                let head = read_head(&mut BufReader::new(&stream))?;
                let head = String::from_utf8_lossy(&head).into_owned();
                self.tunnels.lock().unwrap_or_else(PoisonError::into_inner).push(head);
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                self.connection(stream)
            }
            TLS_HANDSHAKE => {
                let session = ServerConnection::new(self.tls.clone()).map_err(io::Error::other)?;
                self.serve("https", StreamOwned::new(session, stream))
            }
            _ => self.serve("http", stream),
        }
    }

    fn serve(&self, scheme: &str, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = read_request(scheme, &mut stream)?;
            let wants_body = request.method != "HEAD";
            let Reply::Answer { status, headers, body } = (self.answer)(request) else {
                return Ok(());
            };
            let mut bytes = format!("HTTP/1.1 {status} -\r\n").into_bytes();
            let is_cut = headers.iter().any(|(name, _)| name == "content-length");
            for (name, value) in headers {
                write!(bytes, "{name}: {value}\r\n")?;
            }
            if !is_cut {
                write!(bytes, "content-length: {}\r\n", body.len())?;
            }
            bytes.extend(b"\r\n");
            bytes.extend(body.into_iter().filter(|_| wants_body));
            stream.get_mut().write_all(&bytes)?;
            stream.get_mut().flush()?;
            if is_cut {
                return Ok(());
            }
        }
    }
}

fn read_head(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

fn read_request(scheme: &str, stream: &mut impl BufRead) -> io::Result<Request> {
    let head = read_head(stream)?;
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, _> = (parsed.headers.iter())
        .map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned()))
        .collect();
    let target = parsed.path.unwrap_or_default();
    let host = headers.get("host").map_or("localhost", String::as_str);
    let url = Url::parse(target).or_else(|_| Url::parse(&format!("{scheme}://{host}{target}")));
    let body = match headers.get("content-length") {
        Some(length) => read_bytes(stream, length.parse().map_err(io::Error::other)?)?,
        None if headers.contains_key("transfer-encoding") => read_chunks(stream)?,
        None => Vec::new(),
    };
    let method = parsed.method.unwrap_or_default().to_owned();
    Ok(Request { method, url: url.map_err(io::Error::other)?, headers, body })
}

fn read_bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn read_chunks(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let mut line = String::new();
        stream.read_line(&mut line)?;
        let length = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        body.extend(&read_bytes(stream, length + 2)?[..length]);
        if length == 0 {
            return Ok(body);
        }
    }
}
