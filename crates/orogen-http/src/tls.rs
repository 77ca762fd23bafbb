//! Which servers are trusted: by default, those that the system's certificates vouch for, or the ones in
//! `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::{Environment, SetupError};

#[derive(Clone, Default)]
pub struct Tls {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

#[derive(Clone, Debug, Default)]
pub enum Trust {
    #[default]
    System,
    /// Only the certificates in this PEM text.
    Only(Vec<u8>),
    /// As `Only`, whatever names the server's certificate has.
    SignedBy(Vec<u8>),
    /// Any server at all. Only for a setting by which the user has asked for that.
    Anyone,
}

/// A client's certificate chain and its private key, both in PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Tls {
    pub fn config(&self, environment: &Environment) -> Result<ClientConfig, SetupError> {
        let unusable = |cause: rustls::Error| SetupError(format!("Cannot set up TLS: {cause}."));
        let provider = crypto::aws_lc_rs::default_provider();
        let verifier = Verifier {
            algorithms: provider.signature_verification_algorithms,
            trusts_anyone: matches!(self.trust, Trust::Anyone),
            checks_name: !matches!(self.trust, Trust::SignedBy(_)),
            file: environment.path("SSL_CERT_FILE"),
            roots: match &self.trust {
                Trust::Only(pem) | Trust::SignedBy(pem) => {
                    Roots::new(certificates(pem, "CA certificate")?).into()
                }
                Trust::System | Trust::Anyone => OnceLock::new(),
            },
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(Identity { certificate, key }) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| SetupError("The client's private key is not in PEM form.".into()))?;
        builder
            .with_client_auth_cert(certificates(certificate, "client certificate")?, key)
            .map_err(unusable)
    }
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(SetupError(format!("The {what} is not in PEM form."))),
    }
}

/// The usual checks, with one allowance that the references make: a server may present a trusted
/// root as its own certificate, which is what `openssl req -x509` leads to.
#[derive(Debug)]
struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    trusts_anyone: bool,
    checks_name: bool,
    file: Option<PathBuf>,
    /// The system's are read on first use.
    roots: OnceLock<Roots>,
}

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

    fn of_system(file: Option<&Path>) -> Self {
        let mut certificates = rustls_native_certs::load_native_certs().certs;
        if file.is_some() {
            // The file adds to the system's folder, as it does for the references.
            let system = Some("/etc/ssl/certs".as_ref());
            certificates.extend(rustls_native_certs::load_certs_from_paths(file, system).certs);
        }
        Self::new(certificates)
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
            self.roots.get_or_init(|| Roots::of_system(self.file.as_deref()));
        let parsed = ParsedCertificate::try_from(own)?;
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            store,
            intermediates,
            now,
            algorithms,
        ) {
            Err(error) if is_root_as_server(&error) && !certificates.contains(own) => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            Err(error) if !is_root_as_server(&error) => return Err(error),
            _ => {}
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
