//! Schemas kept between runs, as the providers sent them.
//!
//! An entry is `schemas-v1/PACKAGE/ENVIRONMENT`: a CRC-32, then a [`RawSchemas`]. It appears by a
//! rename, so runs can share the folder. Whatever cannot be read or written is a miss.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};
use prost::Message;
use sha2::{Digest, Sha256};

/// How many environments' entries to keep for one package.
const KEPT_ENTRIES: usize = 4;

/// A provider's answers to the two calls for schemas.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RawSchemas {
    #[prost(uint32, tag = 1)]
    pub protocol: u32,
    #[prost(bytes = "bytes", tag = 2)]
    pub schemas: Bytes,
    #[prost(bytes = "bytes", tag = 3)]
    pub identities: Bytes,
}

/// The file in which one provider's schemas are cached.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CacheEntry {
    folder: PathBuf,
    file: PathBuf,
}

impl CacheEntry {
    pub fn new(
        cache: &Path,
        package_hash: &str,
        executable: &Path,
        environment: &[u8; 32],
    ) -> Self {
        let package = Sha256::new()
            .chain_update(package_hash)
            .chain_update([0])
            .chain_update(executable.file_name().unwrap_or_default().as_encoded_bytes())
            .finalize();
        let folder = cache.join("schemas-v1").join(hex::encode(&package[..16]));
        Self { file: folder.join(hex::encode(&environment[..16])), folder }
    }

    /// Bytes that tell this package from any other.
    pub fn name(&self) -> &[u8] {
        self.folder.as_os_str().as_encoded_bytes()
    }

    pub fn load(&self) -> Option<RawSchemas> {
        let mut bytes = Bytes::from(fs::read(&self.file).ok()?);
        let checksum = bytes.try_get_u32().ok()?;
        (crc32fast::hash(&bytes) == checksum).then(|| RawSchemas::decode(bytes).ok())?
    }

    pub fn store(&self, schemas: &RawSchemas) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let bytes = schemas.encode_to_vec();
        // Outside the folder, where another run would count it as an entry.
        let mut file = tempfile::Builder::new()
            .make_in(self.folder.with_file_name(""), orogen_platform::private::create_new)?;
        file.write_all(&crc32fast::hash(&bytes).to_be_bytes())?;
        file.write_all(&bytes)?;
        orogen_platform::file::rename(&file.into_temp_path(), &self.file)?;

        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        entries.sort();
        (entries.iter().rev().skip(KEPT_ENTRIES)).try_for_each(|(_, path)| fs::remove_file(path))
    }
}
