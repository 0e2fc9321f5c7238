//! The server's certificate, which is read again when its files change.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use axum_server::tls_rustls::RustlsConfig;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

const CHECK_EVERY: Duration = Duration::from_secs(2);
const MAX_FILE_BYTES: u64 = 1024 * 1024;

#[derive(Clone)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// What the two files hold.
type Pems = (Vec<u8>, Vec<u8>);

pub struct Tls {
    pub config: RustlsConfig,
    files: TlsFiles,
    served: Pems,
}

impl Tls {
    pub fn load(files: TlsFiles) -> anyhow::Result<Self> {
        let served = files.read()?;
        let config = RustlsConfig::from_config(files.config_of(&served)?);
        Ok(Self {
            config,
            files,
            served,
        })
    }

    /// A pair that cannot be used leaves the old one in place, as a renewal may be half done.
    pub async fn follow_renewals(mut self) {
        let mut last_problem = None;
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let problem = self.renew().await.err().map(|error| format!("{error:#}"));
            if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!("The server keeps the certificate that it has. {problem}");
            }
            last_problem = problem;
        }
    }

    async fn renew(&mut self) -> anyhow::Result<()> {
        let files = self.files.clone();
        let found = tokio::task::spawn_blocking(move || files.read()).await??;
        if found != self.served {
            self.config
                .reload_from_config(self.files.config_of(&found)?);
            self.served = found;
            let path = self.files.certificate.display();
            tracing::info!("The server has taken up the new certificate in {path}.");
        }
        Ok(())
    }
}

impl TlsFiles {
    fn read(&self) -> anyhow::Result<Pems> {
        Ok((
            read_pem(&self.certificate, "--tls-certificate")?,
            read_pem(&self.key, "--tls-key")?,
        ))
    }

    fn config_of(&self, (chain, key): &Pems) -> anyhow::Result<Arc<ServerConfig>> {
        let (chain_path, key_path) = (self.certificate.display(), self.key.display());
        let no_certificate = || {
            anyhow!(
                "{chain_path} holds no certificate. Give --tls-certificate a PEM file, with the server's certificate first."
            )
        };
        let no_key = || {
            anyhow!(
                "{key_path} holds no usable key. Give --tls-key an RSA, ECDSA or Ed25519 key as PEM, with no passphrase."
            )
        };
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
        let chain = chain
            .ok()
            .filter(|it| !it.is_empty())
            .ok_or_else(no_certificate)?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| no_key())?;
        let provider =
            CryptoProvider::get_default().expect("the program installs one at its start");
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key);
        config.map(Arc::new).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                anyhow!("{key_path} is not the key of the first certificate in {chain_path}.")
            }
            rustls::Error::InvalidCertificate(_) => anyhow!(
                "The first certificate in {chain_path} is damaged, or is not X.509 version 3."
            ),
            _ => no_key(),
        })
    }
}

/// `option` is how the file was named on the command line.
pub fn read_pem(path: &Path, option: &str) -> anyhow::Result<Vec<u8>> {
    let mut pem = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut pem))
        .with_context(|| format!("Cannot read {}, given as {option}", path.display()))?;
    ensure!(
        pem.len() as u64 <= MAX_FILE_BYTES,
        "{} is over 1 MiB. Give {option} a PEM file.",
        path.display()
    );
    Ok(pem)
}
