//! JSON bytes as Go writes them, since scripts compare them as text.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

/// Writes `document` on one line.
pub fn write_line(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(Escaping(out));
    serde_json::to_writer(&mut out, document)?;
    finish(out)
}

/// Writes `document` indented by two spaces.
pub fn write_pretty(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(Escaping(out));
    serde_json::to_writer_pretty(&mut out, document)?;
    finish(out)
}

fn finish(mut out: BufWriter<Escaping<'_>>) -> io::Result<()> {
    out.write_all(b"\n")?;
    out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
}

/// Escapes what is unsafe in HTML. In JSON these characters occur only in strings, and serde_json
/// writes whole characters at a time, so no state is needed.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut done = 0;
        for (at, _) in
            bytes.iter().enumerate().filter(|(_, byte)| matches!(byte, b'<' | b'>' | b'&' | 0xe2))
        {
            let (escape, length) = match bytes[at..] {
                [b'<', ..] => (b"\\u003c", 1),
                [b'>', ..] => (b"\\u003e", 1),
                [b'&', ..] => (b"\\u0026", 1),
                [0xe2, 0x80, 0xa8, ..] => (b"\\u2028", 3),
                [0xe2, 0x80, 0xa9, ..] => (b"\\u2029", 3),
                _ => continue,
            };
            self.0.write_all(&bytes[done..at])?;
            self.0.write_all(escape)?;
            done = at + length;
        }
        self.0.write_all(&bytes[done..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
