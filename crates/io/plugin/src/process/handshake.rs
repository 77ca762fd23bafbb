//! The line by which a plugin says where it listens: `1|5|unix|/path|grpc|CERTIFICATE`.

use std::net::SocketAddr;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::wire::Protocol;

/// The socket on which a plugin listens.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Address {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

impl Address {
    pub fn parse(network: &str, address: &str) -> Result<Self, String> {
        match network {
            "unix" => Ok(Self::Unix(address.into())),
            "tcp" => match address.parse::<SocketAddr>() {
                Ok(socket) if socket.ip().is_loopback() => Ok(Self::Tcp(socket)),
                _ => Err(format!(
                    "it listens on {address:?}, which is not a port on a loopback address"
                )),
            },
            _ => Err(format!("it listens on the unknown network {network:?}")),
        }
    }
}

/// The first line that a plugin prints, parsed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Handshake {
    pub protocol: Protocol,
    pub address: Address,
    /// In DER.
    pub certificate: Option<Vec<u8>>,
}

impl Handshake {
    pub fn parse(line: &str) -> Result<Self, String> {
        let line = line.trim();
        let fields: Vec<&str> = line.split('|').collect();
        let ["1", version, network, address, rest @ ..] = &fields[..] else {
            let start: String = line.chars().take(200).collect();
            return Err(format!("it printed {start:?} where a provider announces itself"));
        };
        let protocol = (version.parse().ok()).and_then(Protocol::from_number).ok_or_else(|| {
            format!(
                "it speaks plugin protocol {version}, and orogen speaks 5 and 6; \
                     choose another version of the provider"
            )
        })?;
        if rest.first() != Some(&"grpc") {
            return Err("it does not speak gRPC; choose a newer version of the provider".into());
        }
        let certificate = (rest.get(1).filter(|text| !text.is_empty()))
            .map(|text| STANDARD_NO_PAD.decode(text.trim_end_matches('=')))
            .transpose()
            .map_err(|_| "the certificate that it announced is not in base64")?;
        Ok(Self { protocol, address: Address::parse(network, address)?, certificate })
    }
}
