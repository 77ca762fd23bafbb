//! One blocking connection, on which every wait has a limit. Statements and results are text.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::IsNull;
use postgres_protocol::authentication::{md5_hash, sasl};
use postgres_protocol::message::backend::{ErrorResponseBody, Message};
use postgres_protocol::message::frontend;

use super::address::Address;
use crate::lock::printable;
use crate::remote::{Fault, Result};

/// So that the server notices within two minutes that a lock's holder has lost its machine, and never
/// ends a holder for being idle. Older servers lack some of these.
const SESSION_SETTINGS: &str = "SELECT set_config(name, value, false) FROM (VALUES \
    ('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'), \
    ('idle_session_timeout', '0')) AS wanted (name, value) WHERE current_setting(name, true) IS NOT NULL";

/// The rows of a result, in which null is the empty text.
pub type Rows = Vec<Vec<String>>;

/// The reason why a statement or a login failed.
#[derive(derive_more::From)]
pub enum Failure {
    Refused {
        code: String,
        message: String,
    },
    #[from]
    Broken(io::Error),
}

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

/// A connection to a PostgreSQL server.
pub struct Connection {
    stream: Box<dyn Stream>,
    received: BytesMut,
    /// No exchange has been left unfinished.
    is_usable: bool,
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, Other, TimedOut, WouldBlock};

        match failure {
            Failure::Refused { code, message } => {
                let reason = format!("PostgreSQL answered: {} ({code})", printable(&message));
                // The connection, a rollback, the server's resources, or its operator.
                match code.get(..2) {
                    Some("08" | "40" | "53" | "57") => Self::Transient(reason, None),
                    _ => Self::Permanent(reason),
                }
            }
            Failure::Broken(error) => {
                let reason = format!("the connection to PostgreSQL failed: {error}");
                match error.kind() {
                    TimedOut | WouldBlock => {
                        Self::TimedOut("PostgreSQL gave no answer in time".into())
                    }
                    InvalidData | InvalidInput | Other => Self::Permanent(reason),
                    _ => Self::Transient(reason, None),
                }
            }
        }
    }
}

/// Reads only an error's code and message, since its other fields may quote the state.
fn refusal(body: &ErrorResponseBody) -> Failure {
    let field = |kind| {
        let found = body.fields().find(|field| Ok(field.type_() == kind)).ok().flatten();
        found
            .map(|field| String::from_utf8_lossy(field.value_bytes()).into_owned())
            .unwrap_or_default()
    };
    Failure::Refused { code: field(b'C'), message: field(b'M') }
}

fn connect(address: &Address) -> io::Result<Box<dyn Stream>> {
    let Address { host, port, timeout, .. } = address;
    if host.starts_with('/') {
        let path = format!("{host}/.s.PGSQL.{port}");
        return Ok(Box::new(orogen_platform::local_socket::connect_blocking(
            path.as_ref(),
            *timeout,
        )?));
    }
    let mut stream = Err(io::Error::other("its host has no address"));
    for candidate in (&**host, *port).to_socket_addrs()? {
        stream =
            stream.or_else(|_| TcpStream::connect_timeout(&candidate, address.connect_timeout));
    }
    let mut stream = stream?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(*timeout)).and(stream.set_write_timeout(Some(*timeout)))?;
    let Some(tls) = &address.tls else {
        return Ok(Box::new(stream));
    };
    let (mut request, mut answer) = (BytesMut::new(), [0]);
    frontend::ssl_request(&mut request);
    stream.write_all(&request).and_then(|()| stream.read_exact(&mut answer))?;
    match &answer {
        b"S" => {
            let name = host.clone().try_into().map_err(io::Error::other)?;
            let mut session =
                rustls::ClientConnection::new(tls.clone(), name).map_err(io::Error::other)?;
            // Left to the first write, a failed handshake would be waited for again on closing.
            session.complete_io(&mut stream)?;
            Ok(Box::new(rustls::StreamOwned::new(session, stream)))
        }
        b"N" if address.may_be_plain => Ok(Box::new(stream)),
        _ => Err(io::Error::other("the server has no TLS. To do without, set sslmode=disable")),
    }
}

impl Connection {
    pub fn open(address: &Address) -> Result<Self> {
        let open = || {
            let mut connection =
                Self { stream: connect(address)?, received: BytesMut::new(), is_usable: true };
            connection.log_in(address)?;
            match connection.query(SESSION_SETTINGS, &[]) {
                Err(broken @ Failure::Broken(_)) => Err(broken),
                _ => Ok(connection),
            }
        };
        Ok(open()?)
    }

    pub fn is_usable(&self) -> bool {
        self.is_usable
    }

    fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut bytes = BytesMut::new();
        write(&mut bytes)?;
        self.stream.write_all(&bytes).and_then(|()| self.stream.flush())
    }

    fn receive(&mut self) -> io::Result<Message> {
        let mut buffer = [0; 16 << 10];
        loop {
            if let Some(message) = Message::parse(&mut self.received)? {
                return Ok(message);
            }
            match self.stream.read(&mut buffer) {
                Ok(0) => return Err(io::ErrorKind::ConnectionAborted.into()),
                Ok(count) => self.received.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn log_in(&mut self, address: &Address) -> Result<(), Failure> {
        let Address { user, database, for_server, .. } = address;
        let own = [("user", &**user), ("database", database), ("client_encoding", "UTF8")];
        let parameters = for_server.iter().map(|(name, value)| (&**name, &**value)).chain(own);
        self.send(|out| frontend::startup_message(parameters, out))?;
        let missing = || io::Error::other("it needs a password. Set PGPASSWORD");
        let password = || address.password.as_ref().map(String::as_bytes).ok_or_else(missing);
        let mut scram: Option<sasl::ScramSha256> = None;
        loop {
            match (self.receive()?, &mut scram) {
                (Message::ErrorResponse(body), _) => return Err(refusal(&body)),
                (Message::ReadyForQuery(_), None) => return Ok(()),
                (Message::AuthenticationCleartextPassword, None) => {
                    self.send(|out| frontend::password_message(password()?, out))?
                }
                (Message::AuthenticationMd5Password(body), None) => {
                    let hash = md5_hash(address.user.as_bytes(), password()?, body.salt());
                    self.send(|out| frontend::password_message(hash.as_bytes(), out))?;
                }
                (Message::AuthenticationSasl(_), None) => {
                    let binding = sasl::ChannelBinding::unsupported();
                    let scram = scram.insert(sasl::ScramSha256::new(password()?, binding));
                    self.send(|out| {
                        frontend::sasl_initial_response(sasl::SCRAM_SHA_256, scram.message(), out)
                    })?;
                }
                (Message::AuthenticationSaslContinue(body), Some(scram)) => {
                    scram.update(body.data())?;
                    self.send(|out| frontend::sasl_response(scram.message(), out))?;
                }
                (Message::AuthenticationSaslFinal(body), Some(started)) => {
                    started.finish(body.data())?;
                    scram = None;
                }
                (
                    Message::AuthenticationOk
                    | Message::ParameterStatus(_)
                    | Message::BackendKeyData(_)
                    | Message::NoticeResponse(_),
                    None,
                ) => {}
                _ => return Err(io::Error::other("its way of logging in is not supported").into()),
            }
        }
    }

    pub fn query(&mut self, statement: &str, parameters: &[&str]) -> Result<Rows, Failure> {
        if !std::mem::replace(&mut self.is_usable, false) {
            return Err(io::Error::from(io::ErrorKind::NotConnected).into());
        }
        self.send(|out| {
            frontend::parse("", statement, [], out)?;
            let write = |text: &&str, out: &mut BytesMut| {
                out.extend_from_slice(text.as_bytes());
                Ok(IsNull::No)
            };
            let bound = frontend::bind("", "", [], parameters, write, [], out);
            bound.map_err(|_| io::Error::other("the state is too large"))?;
            frontend::execute("", 0, out).map(|()| frontend::sync(out))
        })?;
        let mut outcome = Ok(Vec::new());
        loop {
            match (self.receive()?, &mut outcome) {
                (Message::ReadyForQuery(_), _) => break,
                (Message::ErrorResponse(body), _) => outcome = Err(refusal(&body)),
                (Message::DataRow(row), Ok(rows)) => {
                    let text = |range: Option<_>| {
                        String::from_utf8(row.buffer()[range.unwrap_or(0..0)].to_vec())
                            .map_err(|_| io::Error::other("a row is not UTF-8"))
                    };
                    rows.push(row.ranges().map(text).collect()?);
                }
                _ => {}
            }
        }
        self.is_usable = true;
        outcome
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_usable {
            // Only so that the server's log shows no broken connection.
            let _ = self.send(|out| {
                frontend::terminate(out);
                Ok(())
            });
        }
    }
}
