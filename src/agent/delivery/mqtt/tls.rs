//! Certificates. The broker's is always verified.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use super::MqttOptions;

pub(super) fn config(options: &MqttOptions) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &options.ca {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    ensure!(
        !roots.is_empty(),
        "there is no certificate authority to trust; install ca-certificates, or give --mqtt-ca"
    );
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    match (&options.cert, &options.key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(cert), Some(key)) => {
            let secret = PrivateKeyDer::from_pem_file(key).with_context(|| {
                format!("cannot read an unencrypted PEM private key from {}", key.display())
            })?;
            builder.with_client_auth_cert(certificates(cert)?, secret).with_context(|| {
                format!(
                    "cannot use the certificate {} with the key {}",
                    cert.display(),
                    key.display()
                )
            })
        }
        _ => bail!("a client certificate needs both --mqtt-cert and --mqtt-key"),
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the certificates in {}", path.display()))?;
    ensure!(!found.is_empty(), "{} holds no certificate in PEM form", path.display());
    Ok(found)
}
