//! Which servers are trusted: by default, those that the system's certificates vouch for, or the ones in
//! `SSL_CERT_FILE` and `SSL_CERT_DIR`. On Windows and macOS, whatever the system itself trusts is trusted too.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use rustls_native_certs::load_certs_from_paths;

use crate::{Environment, SetupError};

/// The TLS settings of a client: which servers it trusts, and the certificate that it shows them.
#[derive(Clone, Default)]
pub struct Tls {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

/// The servers that a client trusts.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    #[default]
    System,
    /// Only the certificates in this PEM text.
    Only(Vec<u8>),
    /// The same as `Only`, whatever names the server's certificate has.
    SignedBy(Vec<u8>),
    /// Any server at all. Only for a setting by which the user has asked for that.
    Anyone,
    /// The servers that the inner value trusts, but the certificate must be for this name, whatever the address.
    Named(String, Box<Trust>),
}

/// A client's certificate chain and its private key, both in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl<T: Into<Vec<u8>>> From<(T, T)> for Identity {
    fn from((certificate, key): (T, T)) -> Self {
        Self { certificate: certificate.into(), key: key.into() }
    }
}

impl Tls {
    pub fn config(&self, environment: &Environment) -> Result<ClientConfig, SetupError> {
        let unusable = |cause: rustls::Error| SetupError(format!("Cannot set up TLS: {cause}."));
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let mut verifier = Verifier {
            algorithms: provider.signature_verification_algorithms,
            trusts_anyone: false,
            asks_system: true,
            name: Name::OfAddress,
            file: environment.path("SSL_CERT_FILE"),
            folders: (environment.get_os("SSL_CERT_DIR").into_iter())
                .flat_map(std::env::split_paths)
                .map(|folder| environment.resolve(folder))
                .collect(),
            roots: OnceLock::new(),
        };
        verifier.heed(&self.trust)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(Identity { certificate, key }) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| SetupError("The client's private key is not in PEM form.".into()))?;
        let chain = certificates(certificate, "client certificate")?;
        let key = provider.key_provider.load_private_key(key).map_err(unusable)?;
        if key.public_key() != Some(public_key(&chain[0]).map_err(unusable)?) {
            return Err(SetupError("The client's private key is not its certificate's.".into()));
        }
        let identity = SingleCertAndKey::from(CertifiedKey::new(chain, key));
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }
}

/// Also reads a certificate of X.509 version 1, which older `openssl x509 -req` commands make.
fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
    let parsed = webpki::anchor_from_trusted_cert(certificate);
    Ok(webpki::spki_for_anchor(&parsed.map_err(|_| CertificateError::BadEncoding)?))
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(SetupError(format!("The {what} is not in PEM form."))),
    }
}

/// The usual checks, with one allowance that OpenTofu makes too: a server may present a trusted
/// root as its own certificate, which is what `openssl req -x509` leads to.
#[derive(Debug)]
struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    trusts_anyone: bool,
    /// Whether a certificate that the roots do not vouch for may still be one that the system trusts.
    asks_system: bool,
    name: Name,
    /// The certificates that the environment names.
    file: Option<PathBuf>,
    folders: Vec<PathBuf>,
    /// The system's are read on first use.
    roots: OnceLock<Roots>,
}

/// The name that a server's certificate must have.
#[derive(Debug)]
enum Name {
    OfAddress,
    Given(ServerName<'static>),
    Any,
}

impl Verifier {
    fn heed(&mut self, trust: &Trust) -> Result<(), SetupError> {
        let roots = |pem| certificates(pem, "CA certificate").map(|it| Roots::new(it).into());
        self.asks_system &= matches!(trust, Trust::System | Trust::Named(..));
        match trust {
            Trust::System => {}
            Trust::Only(pem) => self.roots = roots(pem)?,
            Trust::SignedBy(pem) => (self.roots, self.name) = (roots(pem)?, Name::Any),
            Trust::Anyone => self.trusts_anyone = true,
            Trust::Named(name, trust) => {
                self.heed(trust)?;
                let invalid = |_| SetupError(format!("{name:?} cannot name a server."));
                self.name = Name::Given(ServerName::try_from(name.clone()).map_err(invalid)?);
            }
        }
        Ok(())
    }
}

/// The certificates that are trusted as roots.
#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, store }
    }

    fn of_system(file: Option<&Path>, folders: &[PathBuf]) -> Self {
        if system::LISTS_ROOTS && file.is_none() && folders.is_empty() {
            return Self::new(rustls_native_certs::load_native_certs().certs);
        }
        // The file adds to the system's folder, as it does for Terraform and OpenTofu.
        let system = (system::LISTS_ROOTS && file.is_some()).then_some("/etc/ssl/certs".as_ref());
        let mut certificates = load_certs_from_paths(file, system).certs;
        certificates
            .extend(folders.iter().flat_map(|it| load_certs_from_paths(None, Some(it)).certs));
        Self::new(certificates)
    }
}

/// Windows fetches a root when it is first needed, and macOS has rules beside its roots. So neither can list
/// what it trusts, and each is asked about a certificate instead.
mod system {
    use super::{CertificateDer, ServerCertVerified, ServerCertVerifier, ServerName, UnixTime};

    pub const LISTS_ROOTS: bool = cfg!(target_os = "linux");

    pub fn verify(
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let verifier = rustls_platform_verifier::Verifier::new(provider.into())?;
        verifier.verify_server_cert(own, intermediates, name, &[], now)
    }
}

/// This fault is reported only of a certificate whose dates hold.
fn is_root_as_server(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else {
        return false;
    };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusts_anyone {
            return Ok(ServerCertVerified::assertion());
        }
        let Roots { certificates, store } =
            self.roots.get_or_init(|| Roots::of_system(self.file.as_deref(), &self.folders));
        let parsed = ParsedCertificate::try_from(own)?;
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, store, intermediates, now, all) {
            Err(_) if !system::LISTS_ROOTS && self.asks_system && !certificates.contains(own) => {
                let name = if let Name::Given(given) = &self.name { given } else { name };
                return system::verify(own, intermediates, name, now);
            }
            Err(error) if is_root_as_server(&error) && !certificates.contains(own) => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            Err(error) if !is_root_as_server(&error) => return Err(error),
            _ => {}
        }
        match &self.name {
            Name::OfAddress => verify_server_name(&parsed, name)?,
            Name::Given(name) => verify_server_name(&parsed, name)?,
            Name::Any => {}
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        // Before TLS 1.3, one scheme stands for an algorithm on any of several curves.
        let of_scheme = self.algorithms.mapping.iter().filter(|(it, _)| *it == signature.scheme);
        let is_valid = (of_scheme.flat_map(|(_, algorithms)| *algorithms))
            .any(|it| key.verify_signature(*it, message, signature.signature()).is_ok());
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
