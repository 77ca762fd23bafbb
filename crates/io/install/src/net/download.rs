//! Downloads to a file, going on from where an earlier try stopped.

use std::fs::File;
use std::io::{Read, Write};
use std::io::{Seek, SeekFrom};
use std::path::Path;

use reqwest::header::{CONTENT_RANGE, ETAG, HeaderValue, IF_RANGE, LAST_MODIFIED, RANGE};
use reqwest::{StatusCode, Url};

use super::{Access, Failure, Network, cut_short, shown, successful};
use crate::archive::LIMITS;
use crate::error::{Error, IoContext, Result};

/// One download, which may take several requests.
struct Download<'a> {
    network: &'a Network<'a>,
    url: &'a Url,
    access: &'a Access,
    label: &'a str,
    path: &'a Path,
    file: File,
    length: u64,
    /// Tells the server which content the bytes so far are from.
    validator: Option<HeaderValue>,
}

impl Network<'_> {
    /// Bytes that are already at `path` are taken to be the start of the content.
    pub fn download(&self, url: &Url, access: &Access, path: &Path, label: &str) -> Result<()> {
        let file = File::options().create(true).write(true).truncate(false).open(path);
        let mut file = file.doing("create", path)?;
        let length = file.seek(SeekFrom::End(0)).doing("read", path)?;
        let mut download =
            Download { network: self, url, access, label, path, file, length, validator: None };
        let mut furthest = length;
        let result = self.retry(|got_further| {
            let result = download.go_on();
            if download.length > furthest {
                (furthest, *got_further) = (download.length, true);
            }
            result
        });
        self.progress.download_ended(label);
        result
    }
}

impl Download<'_> {
    fn start_over(&mut self) -> Result<()> {
        self.length = 0;
        self.file.set_len(0).and_then(|()| self.file.rewind()).doing("write", self.path)
    }

    fn go_on(&mut self) -> Result<(), Failure> {
        let response = self.network.send_as(self.url, self.access, &|request| {
            let range = format!("bytes={}-", self.length);
            match (self.length, &self.validator) {
                (0, _) => request,
                (_, None) => request.header(RANGE, range),
                (_, Some(validator)) => request.header(RANGE, range).header(IF_RANGE, validator),
            }
        })?;
        let (status, headers) = (response.status(), response.headers());
        let expected = format!("bytes {}-", self.length);
        let is_the_rest = status == StatusCode::PARTIAL_CONTENT
            && (headers.get(CONTENT_RANGE))
                .is_some_and(|it| it.as_bytes().starts_with(expected.as_bytes()));
        if self.length > 0 && !is_the_rest && matches!(status.as_u16(), 206 | 416) {
            self.start_over()?;
            return self.go_on();
        }
        let mut response = successful(response, self.url, self.access)?;
        if !is_the_rest {
            self.start_over()?;
        }
        let headers = response.headers();
        let strong = headers.get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
        self.validator = strong.or(headers.get(LAST_MODIFIED)).cloned();

        let total = (response.content_length()).map(|rest| rest.saturating_add(self.length));
        let mut buffer = vec![0; 1 << 16];
        loop {
            if total.unwrap_or(self.length) > LIMITS.bytes {
                self.start_over()?;
                let (url, limit) = (shown(self.url), LIMITS.bytes >> 20);
                return Err(Error(format!("{url} is larger than {limit} MiB.")).into());
            }
            (self.network.progress).downloading(self.label, self.length, total);
            let read = response.read(&mut buffer);
            match read.map_err(|cause| cut_short(self.url, &cause))? {
                0 => return Ok(()),
                count => {
                    self.file.write_all(&buffer[..count]).doing("write", self.path)?;
                    self.length += count as u64;
                }
            }
        }
    }
}
