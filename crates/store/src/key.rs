//! Encryption at rest.

use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, KeyInit, Payload},
};
use sha2::{Digest, Sha256};

use crate::{Result, StoreError};

const NONCE_BYTES: usize = 24;

pub struct Key(XChaCha20Poly1305);

impl Key {
    /// The text of a new key file.
    pub fn generate_text() -> String {
        BASE64_STANDARD.encode(<[u8; 32]>::generate())
    }

    /// `None` if the text is too short to be a key.
    pub fn from_text(text: &str) -> Option<Self> {
        let text = text.trim();
        (text.len() >= 32).then(|| Self(XChaCha20Poly1305::new(&Sha256::digest(text))))
    }

    /// `purpose` is bound in, so that a sealed value cannot be moved to another row.
    pub(crate) fn seal(&self, purpose: &str, value: &(impl AsRef<[u8]> + ?Sized)) -> String {
        let nonce = XNonce::generate();
        let payload = Payload {
            msg: value.as_ref(),
            aad: purpose.as_bytes(),
        };
        let sealed = self
            .0
            .encrypt(&nonce, payload)
            .expect("text in memory is within the cipher's limit");
        BASE64_STANDARD.encode([nonce.as_slice(), &sealed].concat())
    }

    pub(crate) fn open(&self, purpose: &str, sealed: &str) -> Result<String> {
        String::from_utf8(self.open_bytes(purpose, sealed)?).map_err(StoreError::damaged)
    }

    pub(crate) fn open_bytes(&self, purpose: &str, sealed: &str) -> Result<Vec<u8>> {
        let bytes = BASE64_STANDARD
            .decode(sealed)
            .map_err(StoreError::damaged)?;
        let (nonce, msg) = bytes
            .split_first_chunk::<NONCE_BYTES>()
            .ok_or(StoreError::WrongKey)?;
        let payload = Payload {
            msg,
            aad: purpose.as_bytes(),
        };
        self.0
            .decrypt(&XNonce::from(*nonce), payload)
            .map_err(|_| StoreError::WrongKey)
    }
}
