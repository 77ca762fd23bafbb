//! Gzip, with the very bytes that Terraform and OpenTofu write.
//!
//! Deflate leaves an encoder many choices, and compressed user data is compared with what is in
//! state, so a merely valid stream would replace servers. This encoder makes the choices of Go's
//! default level, followed by one flush.

mod block;
mod huffman;
mod matcher;

use std::io::{self, Read};

/// No name, no time, unknown operating system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub(crate) fn compress(data: &[u8]) -> Vec<u8> {
    let mut blocks = block::Writer::new(HEADER.to_vec());
    matcher::tokenize(data, |tokens, source| blocks.smallest(tokens, source));
    blocks.stored(&[], false);
    blocks.stored(&[], true);
    let mut out = blocks.into_bytes();
    let mut crc = flate2::Crc::new();
    crc.update(data);
    out.extend(crc.sum().to_le_bytes());
    out.extend(crc.amount().to_le_bytes());
    out
}

/// Unpacks every member, but no more than `most` bytes.
pub(crate) fn decompress(data: &[u8], most: usize) -> io::Result<Vec<u8>> {
    let mut out = Vec::new();
    flate2::read::MultiGzDecoder::new(data).take(most as u64).read_to_end(&mut out)?;
    Ok(out)
}
