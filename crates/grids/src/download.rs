//! The operation `download`.

use std::{
    fs::File,
    io::{self, Read},
    path::PathBuf,
    thread,
    time::Duration,
};

use calibo_base::{
    Error, Result,
    component::Component,
    settings::{require, within},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use flate2::read::MultiGzDecoder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// A data file with a known digest, from a local folder or else from the web.
///
/// Ports: none.
///
/// Files: `file`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Download {
    /// The MD5 sum of the unpacked bytes. It decides the output, so it is the only parameter in the key.
    md5: String,
    #[serde(skip_serializing)]
    url: String,
    /// The local file to try before downloading. It may have an added `.gz`.
    #[serde(skip_serializing)]
    path: PathBuf,
    #[serde(skip_serializing, default = "three")]
    attempts: u32,
    /// The longest wait for a connection, or for more bytes.
    #[serde(skip_serializing, default = "thirty")]
    timeout_seconds: f64,
}

impl Component for Download {
    const NAME: &'static str = "download";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require(
            "md5",
            self.md5.len() == 32 && self.md5.bytes().all(|digit| b"0123456789abcdef".contains(&digit)),
            "be 32 lower-case hexadecimal digits",
        )?;
        within("attempts", self.attempts, 1..=10)?;
        within("timeout_seconds", self.timeout_seconds, 0.01..=3600.0)
    }
}

impl Operation for Download {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let candidates = [self.path.clone(), self.path.with_added_extension("gz")];
        let bytes = match candidates.iter().find(|path| path.exists()) {
            Some(path) => {
                let bytes = File::open(path)
                    .and_then(|file| read_all(file, &|_| ()))
                    .map_err(|cause| Error::reading(path, cause))?;
                self.verified(bytes).map_err(|cause| {
                    Error::input(format!("{} {cause}", path.display())).hint(format!("replace it with {}", self.url))
                })?
            }
            None => self.fetch(inputs.report)?,
        };
        Ok(Artifact::default().with("file", bytes))
    }
}

const MAX_BYTES: usize = 1 << 30;
const GZIP_MARKER: [u8; 2] = [0x1f, 0x8b];

fn three() -> u32 {
    3
}

fn thirty() -> f64 {
    30.0
}

impl Download {
    /// The bytes stay in memory until they are verified, so no partial file can be left.
    fn fetch(&self, report: &dyn Fn(String)) -> Result<Vec<u8>> {
        let packed = if self.url.ends_with(".gz") { ".gz" } else { "" };
        let give_up = |cause: String| {
            Error::failure(cause).hint(format!(
                "fetch {} yourself, and save it as {}{packed}",
                self.url,
                self.path.display()
            ))
        };
        let patience = Some(Duration::from_secs_f64(self.timeout_seconds));
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, which public files with a checksum don't need"
        )]
        let ring = rustls::crypto::ring::default_provider().into();
        let tls = TlsConfig::builder().root_certs(trusted_roots()).unversioned_rustls_crypto_provider(ring);
        let settings = ureq::Agent::config_builder()
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_recv_response(patience)
            .timeout_per_read(patience)
            .tls_config(tls.build());
        let agent = settings.build().new_agent();
        let mut attempt = 1;
        loop {
            let received = agent.get(&self.url).call().and_then(|response| {
                let total = response
                    .body()
                    .content_length()
                    .map_or(String::new(), |bytes| format!(" of {:.1}", bytes as f64 / 1e6));
                let progress =
                    |bytes: usize| report(format!("{}: {:.1}{total} MB", self.path.display(), bytes as f64 / 1e6));
                Ok(read_all(response.into_body().into_reader(), &progress)?)
            });
            match received {
                Ok(bytes) => {
                    return self.verified(bytes).map_err(|cause| give_up(format!("the file at {} {cause}", self.url)));
                }
                Err(cause) if attempt == self.attempts || is_lasting(&cause) => {
                    return Err(give_up(format!("cannot download {} (attempt {attempt}): {cause}", self.url)));
                }
                Err(_) => thread::sleep(Duration::from_millis(250 << attempt.min(5))),
            }
            attempt += 1;
        }
    }

    fn verified(&self, mut bytes: Vec<u8>) -> std::result::Result<Vec<u8>, String> {
        if bytes.starts_with(&GZIP_MARKER) {
            bytes = read_all(MultiGzDecoder::new(&bytes[..]), &|_| ())
                .map_err(|cause| format!("cannot be unpacked: {cause}"))?;
        }
        let found = format!("{:x}", md5::compute(&bytes));
        if found == self.md5 { Ok(bytes) } else { Err(format!("has the MD5 sum {found}, not {}", self.md5)) }
    }
}

/// The system's certificates, which hold a site's own authority if it has one. A system without any gets Mozilla's.
fn trusted_roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = found.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    if roots.is_empty() { RootCerts::WebPki } else { roots.into() }
}

fn is_lasting(cause: &ureq::Error) -> bool {
    match *cause {
        ureq::Error::StatusCode(status) => status < 500 && ![408, 429].contains(&status),
        ureq::Error::BadUri(_) | ureq::Error::Http(_) | ureq::Error::TooManyRedirects => true,
        _ => false,
    }
}

fn read_all(mut source: impl Read, progress: &dyn Fn(usize)) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while source.by_ref().take(1 << 18).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > MAX_BYTES {
            return Err(io::Error::other("it is larger than the limit of 1 GiB"));
        }
        progress(bytes.len());
    }
    Ok(bytes)
}
