//! gRPC's framing of messages in an HTTP/2 stream: a flag for compression, a length, the bytes.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use prost::Message;

const HEADER: usize = 5;

pub fn encode(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut frame = Vec::with_capacity(HEADER + length);
    frame.put_u8(0);
    // The receiver refuses a message of the greatest length, as it would a longer one.
    frame.put_u32(u32::try_from(length).unwrap_or(u32::MAX));
    message.encode(&mut frame).expect("a vector grows as needed");
    frame.into()
}

/// Reads the messages of one stream.
pub struct Reader {
    stream: RecvStream,
    pending: BytesMut,
}

impl Reader {
    pub fn new(stream: RecvStream) -> Self {
        Self { stream, pending: BytesMut::new() }
    }

    /// The next whole message, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Bytes>, h2::Error> {
        loop {
            if let Some(mut header) = self.pending.get(1..HEADER) {
                let length = header.get_u32() as usize;
                if self.pending.len() - HEADER >= length {
                    self.pending.advance(HEADER);
                    return Ok(Some(self.pending.split_to(length).freeze()));
                }
            }
            let Some(chunk) = self.stream.data().await.transpose()? else {
                return Ok(None);
            };
            self.stream.flow_control().release_capacity(chunk.len())?;
            self.pending.extend_from_slice(&chunk);
        }
    }

    pub async fn trailers(mut self) -> Result<Option<http::HeaderMap>, h2::Error> {
        self.stream.trailers().await
    }
}
