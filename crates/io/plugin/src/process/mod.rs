//! A plugin's process: starting it, connecting to it, explaining its death, and ending it.

mod child;
mod handshake;
mod output;
mod tls;

use std::io;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use orogen_addr::ProviderAddr;
use orogen_platform::{Environment, local_socket};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::channel::{CallError, Channel};
use crate::environment::plugin_command;
use crate::heap::HeapShare;
use crate::wire::{Method, Protocol};
use child::Child;
pub(crate) use child::Supervisor;
pub(crate) use handshake::Address;
use handshake::Handshake;
use tls::ClientIdentity;

const START_TIMEOUT: Duration = Duration::from_secs(60);

/// A connection to a plugin. Dropping it ends the plugin, if we started it.
pub(crate) struct Process {
    pub protocol: Protocol,
    channel: Channel,
    child: Option<Child>,
    _heap: Option<HeapShare>,
}

impl Process {
    /// The error is a clause that follows "because", then perhaps what the plugin printed.
    pub async fn launch(
        provider: &ProviderAddr,
        executable: &Path,
        environment: &Environment,
        supervisor: &Supervisor,
        heap: Option<HeapShare>,
    ) -> Result<Self, String> {
        let spawn = async |folder, identity: Option<&ClientIdentity>| {
            let mut command = tokio::process::Command::from(plugin_command(
                environment,
                provider,
                executable,
                heap.as_ref(),
            ));
            match identity {
                Some(identity) => command.env("PLUGIN_CLIENT_CERT", identity.certificate_pem()),
                None => command.env_remove("PLUGIN_CLIENT_CERT"),
            };
            Child::spawn(command, provider.name.clone(), folder, supervisor).await
        };

        let socket_folder = || {
            local_socket::private_folder()
                .map_err(|error| format!("a folder for its socket could not be made: {error}"))
        };

        // A socket in a folder that only we can enter needs no TLS. On Windows plugins listen on TCP.
        let mut folder = socket_folder()?;
        let is_tls_off = environment.get_os("TF_DISABLE_PLUGIN_TLS").is_some();
        if is_tls_off || folder.is_some() {
            let (child, handshake) = spawn(folder, None).await?;
            if is_tls_off || child.is_private(&handshake.address) {
                return Self::connect(child, &handshake, None, heap).await;
            }
            child.discard(&handshake.address).await;
            folder = socket_folder()?;
        }
        let identity = ClientIdentity::generate()?;
        let (child, handshake) = spawn(folder, Some(&identity)).await?;
        Self::connect(child, &handshake, Some(&identity), heap).await
    }

    /// Connects to a plugin that someone else runs.
    pub async fn attach(protocol: Protocol, address: &Address) -> Result<Self, String> {
        let open = async { Channel::open(dial(address).await?).await.map_err(io::Error::other) };
        Ok(Self {
            protocol,
            channel: open.await.map_err(|error| {
                format!("nothing answers where TF_REATTACH_PROVIDERS says it listens ({error})")
            })?,
            child: None,
            _heap: None,
        })
    }

    async fn connect(
        child: Child,
        handshake: &Handshake,
        identity: Option<&ClientIdentity>,
        heap: Option<HeapShare>,
    ) -> Result<Self, String> {
        let open = async {
            let mut socket = dial(&handshake.address).await?;
            if let Some(identity) = identity {
                let certificate = handshake.certificate.clone().ok_or_else(|| {
                    io::Error::other("it listens where others can reach it, and offers no TLS")
                })?;
                socket = Box::new(identity.connect(socket, certificate).await?);
            }
            Channel::open(socket).await.map_err(io::Error::other)
        };
        let opened = tokio::time::timeout(START_TIMEOUT, open).await;
        match opened.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(channel) => {
                child.drain_stdio_call(&channel);
                Ok(Self { protocol: handshake.protocol, channel, child: Some(child), _heap: heap })
            }
            Err(error) => Err(child.explain(format!("connecting to it failed: {error}")).await),
        }
    }

    /// Must run on the runtime. A broken connection is reported with how the process ended.
    pub async fn call(&self, method: Method, request: Bytes) -> Result<Bytes, CallError> {
        self.explained(self.channel.clone().unary(method.path(self.protocol), request).await).await
    }

    /// As [`Self::call`], for a call with many responses. Each is handed to `take`.
    pub async fn each(
        &self,
        method: Method,
        request: Bytes,
        take: impl FnMut(Bytes),
    ) -> Result<(), CallError> {
        self.explained(self.channel.clone().each(method.path(self.protocol), request, take).await)
            .await
    }

    async fn explained<T>(&self, result: Result<T, CallError>) -> Result<T, CallError> {
        match (result, &self.child) {
            (Err(error @ CallError::Transport(_)), Some(child)) => {
                Err(CallError::Failed(child.explain(error.to_string()).await))
            }
            (result, _) => result,
        }
    }

    /// From now on the plugin may have things to clean up, so it is asked to end before it is killed.
    pub fn end_gently(&self) {
        if let Some(child) = &self.child {
            child.end_through(self.channel.clone());
        }
    }

    pub fn has_ended(&self) -> bool {
        self.child.as_ref().is_some_and(Child::has_ended)
    }
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

async fn dial(address: &Address) -> io::Result<Box<dyn Socket>> {
    match address {
        Address::Unix(path) => Ok(Box::new(local_socket::connect(path).await?)),
        Address::Tcp(socket) => {
            let stream = TcpStream::connect(socket).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream))
        }
    }
}
