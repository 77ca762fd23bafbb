//! Uploads, by talking to `scp -t` on the other machine.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::Path;

use russh::client::Msg;
use russh::{Channel, ChannelMsg};

use super::{Connection, Outcome, await_exit};

/// As in Terraform and OpenTofu, a copy does not keep the mode of its source.
const FILE_MODE: &str = "0644";
const SCRIPT_MODE: &str = "0700";
const FOLDER_MODE: &str = "0755";
/// Links are followed, so they can form a loop.
const MAX_DEPTH: usize = 100;

impl Connection<'_> {
    pub async fn upload_text(&self, destination: &str, content: &[u8]) -> Outcome<()> {
        self.upload(destination, FILE_MODE, content.len() as u64, content).await
    }

    /// Only its owner can read it, as it may hold secrets.
    pub async fn upload_script(&self, destination: &str, content: &[u8]) -> Outcome<()> {
        self.upload(destination, SCRIPT_MODE, content.len() as u64, content).await
    }

    pub async fn upload_file(&self, destination: &str, source: &Path) -> Outcome<()> {
        let (size, file) = open(source)?;
        self.upload(destination, FILE_MODE, size, file).await
    }

    /// Copies the folder `source` into `destination`, or as `destination` if there is none.
    pub async fn upload_folder(&self, destination: &str, source: &Path) -> Outcome<()> {
        let mut sink = self.sink("-rt", destination).await?;
        let name = orogen_platform::file::real_path(source)?;
        let name = source.file_name().or(name.file_name()).unwrap_or_default();
        sink.folder(name, source, 0).await?;
        sink.finish().await
    }

    /// Copies what is in the folder `source` into the existing folder `destination`.
    pub async fn upload_contents(&self, destination: &str, source: &Path) -> Outcome<()> {
        let mut sink = self.sink("-drt", destination).await?;
        sink.contents(source, 0).await?;
        sink.finish().await
    }

    async fn upload(
        &self,
        destination: &str,
        mode: &str,
        size: u64,
        content: impl Read,
    ) -> Outcome<()> {
        let destination = match self.settings.is_windows {
            true => destination.replace('\\', "/"),
            false => destination.to_owned(),
        };
        let folder = destination.rfind('/').map_or(".", |slash| &destination[..=slash]);
        let name = destination.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let mut sink = self.sink("-dt", folder).await?;
        sink.file(name.as_ref(), mode, size, content).await?;
        sink.finish().await
    }

    async fn sink(&self, flags: &str, path: &str) -> Outcome<ScpReceiver> {
        let channel = self.session.channel_open_session().await?;
        let prefix = if path.starts_with('-') { "./" } else { "" };
        let path = self.settings.quote(&format!("{prefix}{path}"));
        channel.exec(true, format!("scp {flags} {path}")).await?;
        let mut sink = ScpReceiver(channel);
        sink.confirmation().await?;
        Ok(sink)
    }
}

fn open(path: &Path) -> Outcome<(u64, fs::File)> {
    let opened = fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    Ok(opened.map_err(|error| format!("{}: {error}", path.display()))?)
}

/// The receiving `scp`. It confirms each step with a zero byte, or refuses it with a line of text.
struct ScpReceiver(Channel<Msg>);

impl ScpReceiver {
    async fn confirmation(&mut self) -> Outcome<()> {
        let (mut reply, mut complaints) = (Vec::new(), Vec::new());
        while !reply.ends_with(b"\n") {
            match self.0.wait().await {
                Some(ChannelMsg::Data { data }) => reply.extend_from_slice(&data),
                Some(ChannelMsg::ExtendedData { data, .. }) => complaints.extend_from_slice(&data),
                Some(ChannelMsg::Failure) | None => break,
                Some(_) => {}
            }
            if reply == [0] {
                return Ok(());
            }
        }
        reply.extend(complaints);
        Err(match String::from_utf8_lossy(&reply).trim_matches(char::is_control) {
            "" => "`scp` ended early on the other machine; check that it is installed".into(),
            message => message.into(),
        })
    }

    async fn send(&mut self, record: Vec<u8>) -> Outcome<()> {
        self.0.data_bytes(record).await?;
        self.confirmation().await
    }

    async fn announce(&mut self, kind: char, mode: &str, size: u64, name: &OsStr) -> Outcome<()> {
        if name.as_encoded_bytes().contains(&b'\n') {
            return Err(format!("the name {name:?} has a line break, which scp cannot send").into());
        }
        self.send(
            [format!("{kind}{mode} {size} ").as_bytes(), name.as_encoded_bytes(), b"\n"].concat(),
        )
        .await
    }

    async fn file(
        &mut self,
        name: &OsStr,
        mode: &str,
        size: u64,
        mut content: impl Read,
    ) -> Outcome<()> {
        self.announce('C', mode, size, name).await?;
        let mut left = size;
        while left > 0 {
            let mut chunk = vec![0; left.min(256 << 10) as usize];
            content.read_exact(&mut chunk)?;
            left -= chunk.len() as u64;
            self.write_while_listening(chunk).await?;
        }
        self.send("\0".into()).await
    }

    /// The channel's messages queue up in a small buffer, and stall the connection once it is full.
    async fn write_while_listening(&mut self, chunk: Vec<u8>) -> Outcome<()> {
        let mut writer = self.0.make_writer();
        tokio::select! {
            biased;
            written = tokio::io::AsyncWriteExt::write_all(&mut writer, &chunk) => Ok(written?),
            early = self.confirmation() => early.and(Err("`scp` answered out of turn".into())),
        }
    }

    async fn folder(&mut self, name: &OsStr, source: &Path, depth: usize) -> Outcome<()> {
        self.announce('D', FOLDER_MODE, 0, name).await?;
        Box::pin(self.contents(source, depth + 1)).await?;
        self.send("E\n".into()).await
    }

    async fn contents(&mut self, source: &Path, depth: usize) -> Outcome<()> {
        if depth > MAX_DEPTH {
            return Err(format!("folders are nested more than {MAX_DEPTH} deep").into());
        }
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            if path.is_dir() {
                self.folder(&name, &path, depth).await?;
            } else {
                let (size, file) = open(&path)?;
                self.file(&name, FILE_MODE, size, file).await?;
            }
        }
        Ok(())
    }

    async fn finish(mut self) -> Outcome<()> {
        self.0.eof().await?;
        await_exit(&mut self.0, |_| {}).await
    }
}
