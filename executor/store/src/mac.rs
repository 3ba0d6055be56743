//! The per-user HMAC key that authenticates entries and pointers.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use hmac::{Hmac, KeyInit, Mac};
use nexa_fs::{WriteOptions, generate_random_bytes, write_atomic};
use sha2::Sha256;

use crate::StoreError;
use crate::read_only::is_read_only;

const KEY_BYTES: usize = 32;

/// Returns the directory for per-user state, which is outside every workspace.
pub fn get_user_state_directory() -> Result<PathBuf, StoreError> {
    let base_directories = etcetera::choose_base_strategy().map_err(create_key_error)?;
    let state_directory = base_directories
        .state_dir()
        .unwrap_or_else(|| base_directories.data_dir());
    Ok(state_directory.join("nexa"))
}

#[derive(Clone)]
pub struct HmacKey {
    mac: Hmac<Sha256>,
    key_id: i64,
}

impl HmacKey {
    pub fn load_user_key() -> Result<Self, StoreError> {
        let path = get_key_path()?;
        let bytes = read_or_create_key(&path)
            .map_err(|error| create_key_error(format!("{}: {error}", path.display())))?;
        let byte_count = bytes.len();
        let bytes = bytes.try_into().map_err(|_| {
            create_key_error(format!(
                "{} must be {KEY_BYTES} bytes long, got {byte_count}",
                path.display()
            ))
        })?;
        Self::from_bytes(bytes)
    }

    /// Returns whether the user has a key or can create one.
    pub(crate) fn is_available() -> Result<bool, StoreError> {
        let path = get_key_path()?;
        Ok(path.exists() || !is_read_only(&path))
    }

    /// Returns a random key that is not saved.
    pub(crate) fn generate_ephemeral() -> Result<Self, StoreError> {
        Self::from_bytes(generate_random_bytes().map_err(create_key_error)?)
    }

    pub fn from_bytes(bytes: [u8; KEY_BYTES]) -> Result<Self, StoreError> {
        let mac = Hmac::<Sha256>::new_from_slice(&bytes).map_err(create_key_error)?;
        let id_mac: [u8; 32] = mac
            .clone()
            .chain_update("signer")
            .finalize()
            .into_bytes()
            .into();
        let [a, b, c, d, e, f, g, h, ..] = id_mac;
        let key_id = i64::from_be_bytes([a, b, c, d, e, f, g, h]);
        Ok(Self { mac, key_id })
    }

    /// Returns the key's public id, which distinguishes another user's rows from corrupted rows.
    pub(crate) fn get_key_id(&self) -> i64 {
        self.key_id
    }

    pub(crate) fn compute_mac(&self, location: RowLocation, body: &[u8]) -> Vec<u8> {
        self.hash_row(location, body)
            .finalize()
            .into_bytes()
            .to_vec()
    }

    pub(crate) fn is_valid_mac(
        &self,
        location: RowLocation,
        body: &[u8],
        expected_mac: &[u8],
    ) -> bool {
        self.hash_row(location, body)
            .verify_slice(expected_mac)
            .is_ok()
    }

    fn hash_row(&self, location: RowLocation, body: &[u8]) -> Hmac<Sha256> {
        let (name, sequence) = match location {
            RowLocation::Entry { stream, sequence } => (stream, sequence),
            // Sequence numbers start at 1, so an entry's MAC is never valid for a pointer.
            RowLocation::Pointer { name } => (name, 0),
        };
        self.mac
            .clone()
            .chain_update(sequence.to_be_bytes())
            .chain_update((name.len() as u64).to_be_bytes())
            .chain_update(name)
            .chain_update(body)
    }
}

/// The location of a row. The MAC covers it, so that rows cannot be moved or reordered.
#[derive(Clone, Copy)]
pub(crate) enum RowLocation<'a> {
    Entry { stream: &'a str, sequence: i64 },
    Pointer { name: &'a str },
}

impl std::fmt::Display for RowLocation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Entry { stream, sequence } => write!(f, "entry {sequence} of `{stream}`"),
            Self::Pointer { name } => write!(f, "pointer `{name}`"),
        }
    }
}

fn get_key_path() -> Result<PathBuf, StoreError> {
    Ok(get_user_state_directory()?.join("seal.key"))
}

fn read_or_create_key(path: &Path) -> io::Result<Vec<u8>> {
    if !path.exists() {
        let options = WriteOptions {
            overwrite: false,
            ..WriteOptions::PRIVATE_FILE
        };
        // If another process creates the key first, this one uses that key.
        if let Err(error) = write_atomic(path, generate_random_bytes::<KEY_BYTES>()?, options)
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error);
        }
    }
    fs::read(path)
}

fn create_key_error(cause: impl ToString) -> StoreError {
    StoreError::KeyUnavailable {
        cause: cause.to_string(),
    }
}
