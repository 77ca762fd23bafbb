//! Each side proves who it is.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use orogen_platform::local_socket;
use russh::client::{
    self, ChannelOpenHandle, Handle, KeyboardInteractiveAuthResponse, Msg, Session,
};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{
    HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate, load_public_key,
};
use russh::{Channel, Preferred};
use tokio::io::{AsyncRead, AsyncWrite};

use super::settings::{Endpoint, Settings};
use super::{KnownHosts, Outcome};

/// The handler that checks a server's key and answers its other requests.
pub(super) struct ServerChecker {
    host: String,
    /// Those that are configured, or else the one that this host showed first. With none, any will do.
    host_keys: Vec<PublicKey>,
    shown_key: Arc<OnceLock<PublicKey>>,
    forwarded_agent: Option<PathBuf>,
}

impl client::Handler for ServerChecker {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        shown: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let Self { host, host_keys, .. } = &*self;
        let is_vouched_for = shown.certificate().is_some_and(|certificate| {
            let authorities: Vec<_> =
                host_keys.iter().map(|key| key.fingerprint(HashAlg::Sha256)).collect();
            let names = certificate.valid_principals();
            certificate.validate(&authorities).is_ok()
                && certificate.cert_type().is_host()
                && certificate.critical_options().is_empty()
                && (names.is_empty() || names.contains(host))
        });
        let shown = shown.public_key();
        let is_listed = host_keys.iter().any(|key| key.key_data() == shown.key_data());
        self.shown_key.get_or_init(|| shown.clone());
        Ok(host_keys.is_empty() || is_listed || is_vouched_for)
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        // Dropping `reply` refuses the channel.
        if let Some(socket) = &self.forwarded_agent
            && let Ok(mut agent) = local_socket::connect(socket).await
        {
            reply.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut agent, &mut channel.into_stream()).await
            });
        }
        Ok(())
    }
}

/// Only the target is lent the agent; a bastion is not.
pub(super) async fn log_in(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    endpoint: &Endpoint,
    settings: &Settings,
    hosts: &KnownHosts,
) -> Outcome<Handle<ServerChecker>> {
    let Endpoint { host, user, .. } = endpoint;
    let is_target = std::ptr::eq(endpoint, &settings.target);
    let (route, is_configured) = (settings.route(is_target), !endpoint.host_keys.is_empty());
    let host_keys = match is_configured {
        true => endpoint.host_keys.clone(),
        false => hosts.key(&route).into_iter().collect(),
    };
    let config = client::Config {
        preferred: preferring(&host_keys),
        keepalive_interval: Some(Duration::from_secs(10)),
        keepalive_max: 12,
        ..client::Config::default()
    };
    let shown_key = Arc::new(OnceLock::new());
    let guard = ServerChecker {
        host: host.clone(),
        host_keys,
        shown_key: shown_key.clone(),
        forwarded_agent: settings.forwarded_agent.clone().filter(|_| is_target),
    };
    let wrong_key = || match is_configured {
        true => format!("{host} does not have the host key that is configured"),
        false => format!("{host} does not have the host key that it showed earlier in this run"),
    };
    let mut session = match client::connect_stream(Arc::new(config), stream, guard).await {
        Err(russh::Error::UnknownKey) => return Err(wrong_key().into()),
        session => session?,
    };
    let is_admitted = with_key(&mut session, endpoint).await?
        || with_password(&mut session, endpoint).await?
        || with_agent(&mut session, user, settings).await?;
    if !is_admitted {
        return Err(format!("{host} accepted none of the credentials for {user}").into());
    }
    // Only now, because a machine that refuses us may be the one that had this address before.
    let key = shown_key.get().ok_or_else(wrong_key)?;
    if is_configured {
        hosts.trust(route, key.clone());
    } else if !hosts.learn(route, key) {
        return Err(wrong_key().into());
    }
    Ok(session)
}

/// A server shows only one of its keys, so ask first for a kind that we can check.
fn preferring(host_keys: &[PublicKey]) -> Preferred {
    let mut preferred = Preferred::default();
    if !host_keys.is_empty() {
        preferred.key.to_mut().sort_by_key(|algorithm| {
            let is_rsa = algorithm.clone().is_rsa();
            !(host_keys.iter().map(PublicKey::algorithm))
                .any(|it| it == *algorithm || (is_rsa && it.is_rsa()))
        });
        preferred.host_key_certificates = preferred.key.clone();
    }
    preferred
}

async fn rsa_hash(session: &Handle<ServerChecker>, key: &PublicKey) -> Outcome<Option<HashAlg>> {
    if !key.algorithm().is_rsa() {
        return Ok(None);
    }
    Ok(session.best_supported_rsa_hash().await?.flatten())
}

async fn with_key(session: &mut Handle<ServerChecker>, endpoint: &Endpoint) -> Outcome<bool> {
    let Some(key) = &endpoint.key else {
        return Ok(false);
    };
    let key = PrivateKeyWithHashAlg::new(key.clone(), rsa_hash(session, key.public_key()).await?);
    let result = match endpoint.certificate.clone() {
        Some(certificate) => {
            session.authenticate_openssh_cert(&endpoint.user, key, certificate).await
        }
        None => session.authenticate_publickey(&endpoint.user, key).await,
    };
    Ok(result?.success())
}

async fn with_password(session: &mut Handle<ServerChecker>, endpoint: &Endpoint) -> Outcome<bool> {
    let (user, Some(password)) = (&endpoint.user, &endpoint.password) else {
        return Ok(false);
    };
    if session.authenticate_password(user, password).await?.success() {
        return Ok(true);
    }
    let mut reply = session.authenticate_keyboard_interactive_start(user, None).await?;
    while let KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } = reply {
        let answers = vec![password.clone(); prompts.len()];
        reply = session.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(reply, KeyboardInteractiveAuthResponse::Success))
}

async fn with_agent(
    session: &mut Handle<ServerChecker>,
    user: &str,
    settings: &Settings,
) -> Outcome<bool> {
    let Some(socket) = &settings.agent else {
        return Ok(false);
    };
    let stream = local_socket::connect(socket).await;
    let mut agent = AgentClient::connect(
        stream.map_err(|error| format!("the SSH agent does not answer: {error}"))?,
    );
    let mut identities = agent.request_identities().await?;
    // Servers allow few attempts, so the order matters.
    if let Some(wanted) = &settings.agent_identity {
        let key =
            load_public_key(format!("{wanted}.pub")).or_else(|_| load_public_key(wanted)).ok();
        identities.sort_by_key(|it| {
            let is_key =
                key.as_ref().is_some_and(|key| key.key_data() == it.public_key().key_data());
            !(is_key || it.comment().ends_with(wanted))
        });
    }
    for identity in identities {
        let hash = rsa_hash(session, &identity.public_key()).await?;
        let result = match identity {
            AgentIdentity::PublicKey { key, .. } => {
                session.authenticate_publickey_with(user, key, hash, &mut agent).await
            }
            AgentIdentity::Certificate { certificate, .. } => {
                session.authenticate_certificate_with(user, certificate, hash, &mut agent).await
            }
        };
        if result?.success() {
            return Ok(true);
        }
    }
    Ok(false)
}
