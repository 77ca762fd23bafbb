//! Connection strings, in both of libpq's forms, with its environment variables and password file.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use orogen_http::{Identity, Tls, Trust};

use crate::remote::wire::codec::unescape;
use crate::remote::{Config, Result};

const INVALID: &str =
    "the setting \"conn_str\" is neither a postgres:// address nor NAME=VALUE pairs";

/// The parameters that concern the client, with their variables. Any other is sent to the server.
const OWN: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("dbname", "PGDATABASE"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslsni", "PGSSLSNI"),
    ("sslinline", ""),
    ("fallback_application_name", ""),
    ("binary_parameters", ""),
    ("disable_prepared_binary_result", ""),
];

type Parameters = BTreeMap<String, String>;

/// The server, the login and the options that a connection string gives.
#[derive(derive_more::Display)]
#[display("postgres://{host}:{port}/{database}")]
pub struct Address {
    /// A name, an address, or the folder of a socket.
    pub host: String,
    pub port: u16,
    pub user: String,
    pub database: String,
    pub password: Option<String>,
    pub tls: Option<Arc<rustls::ClientConfig>>,
    /// Whether a server that has no TLS will do.
    pub may_be_plain: bool,
    pub connect_timeout: Duration,
    pub timeout: Duration,
    pub for_server: Parameters,
}

impl Address {
    pub fn new(config: &Config) -> Result<Self> {
        let mut given = parse(config.text("conn_str").unwrap_or_default()).ok_or(INVALID)?;
        let others = [("options", "PGOPTIONS"), ("service", "PGSERVICE")];
        for (name, variable) in OWN.iter().chain(&others) {
            if let Some(value) = config.variable(variable) {
                given.entry((*name).into()).or_insert(value.into());
            }
        }
        let get = |name: &str| given.get(name).map(String::as_str).filter(|it| !it.is_empty());
        if get("service").is_some() {
            return Err(
                "PostgreSQL service files are not supported. Put the parameters in \"conn_str\""
                    .into(),
            );
        }
        let host = get("host").unwrap_or("localhost");
        let port = get("port").unwrap_or("5432");
        let user = get("user")
            .or(config.variable("USER"))
            .or(config.variable("USERNAME"))
            .ok_or("\"conn_str\" names no user")?;
        let database = get("dbname").unwrap_or(user);
        let usual = config.user_file(".pgpass", "postgresql/pgpass.conf");
        let file = config.read_if_present(get("passfile").unwrap_or(&usual));
        let filed = || from_password_file(&file.ok()??, [host, port, database, user]);
        let mode = match (get("sslmode").unwrap_or("require"), get("sslrootcert")) {
            _ if host.starts_with('/') => "disable",
            // Anyone can get a public certificate for some name, so libpq always checks the name too.
            ("allow" | "prefer" | "require", Some("system")) => "verify-full",
            (mode, _) => mode,
        };
        let seconds =
            get("connect_timeout").and_then(|it| it.parse::<u32>().ok()).filter(|it| *it > 0);
        let timeout = config.timeout()?;
        let mut for_server = given.clone();
        for_server.retain(|name, _| !OWN.iter().any(|(own, _)| own == name));
        Ok(Self {
            port: port.parse().map_err(|_| "the port in \"conn_str\" is not a number")?,
            password: get("password").map(String::from).or_else(filed),
            tls: tls(config, mode, &get)?,
            may_be_plain: matches!(mode, "allow" | "prefer"),
            connect_timeout: seconds.map_or(timeout, |it| Duration::from_secs(it.into())),
            host: host.into(),
            user: user.into(),
            database: database.into(),
            timeout,
            for_server,
        })
    }
}

fn tls<'a>(
    config: &Config,
    mode: &str,
    get: &dyn Fn(&str) -> Option<&'a str>,
) -> Result<Option<Arc<rustls::ClientConfig>>> {
    if mode == "disable" {
        return Ok(None);
    }
    let pem = |name, usual: &str| match get(name) {
        Some("system") => Ok(None),
        Some(text) if get("sslinline") == Some("true") => Ok(Some(text.to_owned())),
        Some(path) => config.read(path).map(Some),
        None => config
            .read_if_present(&format!("{}/{usual}", config.user_file(".postgresql", "postgresql"))),
    };
    let trust = match (mode, pem("sslrootcert", "root.crt")?) {
        ("allow" | "prefer", _) | ("require", None) => Trust::Anyone,
        ("require" | "verify-ca", Some(roots)) => Trust::SignedBy(roots.into()),
        ("verify-full", Some(roots)) => Trust::Only(roots.into()),
        ("verify-ca" | "verify-full", None) => Trust::System,
        _ => {
            return Err(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into(),
            );
        }
    };
    let identity = pem("sslcert", "postgresql.crt")?.zip(pem("sslkey", "postgresql.key")?);
    let identity = identity.map(Identity::from);
    Ok(Some(Arc::new(Tls { trust, identity }.config(&config.environment)?)))
}

/// Writes the connection string as pairs, without secrets. What cannot be read might hold a password anywhere, so nothing of it is kept.
pub fn without_password(text: &str) -> String {
    let mut parameters = parse(text).unwrap_or_default();
    parameters.retain(|name, value| !name.contains("password") && !value.contains("PRIVATE KEY"));
    let pair = |(name, value): (String, String)| {
        format!("{name}='{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
    };
    parameters.into_iter().map(pair).collect::<Vec<_>>().join(" ")
}

/// The server and the database that a connection string names, as `HOST:PORT/NAME`.
pub fn database_of(text: &str) -> String {
    let parameters = parse(text).unwrap_or_default();
    let get = |name, default| parameters.get(name).map_or(default, String::as_str);
    format!(
        "{}:{}/{}",
        get("host", "localhost"),
        get("port", "5432"),
        get("dbname", get("user", ""))
    )
}

fn parse(text: &str) -> Option<Parameters> {
    match ["postgres://", "postgresql://"].iter().find_map(|scheme| text.strip_prefix(scheme)) {
        Some(rest) => parse_url(rest),
        None => parse_pairs(text),
    }
}

/// This is written by hand, since libpq allows a user or a port without a host.
fn parse_url(text: &str) -> Option<Parameters> {
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (authority, database) = text.split_once('/').unwrap_or((text, ""));
    let (user, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = user.split_once(':').unwrap_or((user, ""));
    let (host, port) =
        server.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((server, ""));
    // An unescaped / or ? in a password would otherwise make parts of it the port and the database.
    if !port.bytes().all(|byte| byte.is_ascii_digit()) || database.contains('@') {
        return None;
    }
    let host = host.trim_matches(['[', ']']);
    let names = ["user", "password", "host", "port", "dbname"];
    let parts = names.into_iter().zip([user, password, host, port, database]);
    let parts = parts.filter(|(_, value)| !value.is_empty());
    let parts = parts.map(|(name, value)| Some((name.into(), unescape(value)?)));
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        Some((name.into(), unescape(&value.replace('+', " "))?))
    };
    parts.chain(query.split_terminator('&').map(pair)).collect()
}

fn parse_pairs(mut text: &str) -> Option<Parameters> {
    let mut parameters = Parameters::new();
    while !text.trim().is_empty() {
        let (name, rest) = text.split_once('=')?;
        let (name, rest) = (name.trim(), rest.trim_start());
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) {
            return None;
        }
        let (value, after) = match rest.strip_prefix('\'') {
            Some(quoted) => until(quoted, |c| c == '\'').filter(|(_, after)| after.is_some())?,
            None => until(rest, char::is_whitespace)?,
        };
        parameters.insert(name.into(), value);
        text = after.unwrap_or_default();
    }
    Some(parameters)
}

/// The text before the first end that no backslash escapes, and what follows that end, if there is one.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> Option<(String, Option<&str>)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => value.push(chars.next()?),
            c if is_end(c) => return Some((value, Some(chars.as_str()))),
            c => value.push(c),
        }
    }
    Some((value, None))
}

fn from_password_file(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines().filter(|line| !line.starts_with('#')).find_map(|mut line| {
        for wanted in wanted {
            let (field, rest) = until(line, |c| c == ':')?;
            line = rest.filter(|_| field == "*" || field == wanted)?;
        }
        Some(until(line, |c| c == ':')?.0)
    })
}
