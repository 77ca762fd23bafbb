//! Which servers are trusted: those that the system's certificates vouch for, or the ones in
//! `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::Environment;
use crate::error::{Error, Result};

pub(super) fn config(environment: &Environment) -> Result<ClientConfig> {
    let provider = crypto::aws_lc_rs::default_provider();
    let verifier = Verifier {
        algorithms: provider.signature_verification_algorithms,
        file: environment.path("SSL_CERT_FILE"),
        roots: OnceLock::new(),
    };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error(format!("Cannot set up TLS: {cause}.")))?;
    Ok((builder.dangerous())
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// The usual checks, with one allowance that the references make: a server may present a trusted
/// root as its own certificate, which is what `openssl req -x509` leads to.
#[derive(Debug)]
struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    file: Option<PathBuf>,
    roots: OnceLock<(Vec<CertificateDer<'static>>, RootCertStore)>,
}

impl Verifier {
    fn load_roots(&self) -> (Vec<CertificateDer<'static>>, RootCertStore) {
        let mut certificates = rustls_native_certs::load_native_certs().certs;
        if let Some(file) = &self.file {
            // The file adds to the system's folder, as it does for the references.
            let system = Some("/etc/ssl/certs".as_ref());
            certificates
                .extend(rustls_native_certs::load_certs_from_paths(Some(file), system).certs);
        }
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        (certificates, store)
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
        let (roots, store) = self.roots.get_or_init(|| self.load_roots());
        let parsed = ParsedCertificate::try_from(own)?;
        let algorithms = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            store,
            intermediates,
            now,
            algorithms,
        ) {
            Err(error) if is_root_as_server(&error) && !roots.contains(own) => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            Err(error) if !is_root_as_server(&error) => return Err(error),
            _ => {}
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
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
