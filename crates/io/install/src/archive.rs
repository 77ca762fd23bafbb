//! Unpacks archives that nobody vouches for.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use orogen_addr::PathStyle;
use orogen_platform::file::{self, Access, symlink};

use crate::compression::Compression;
use crate::error::{IoContext, Result, fail};
use crate::files;

/// A kind of archive that can be unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Zip,
    Tar(Compression),
}

/// The extensions of archives, which are also the values of a source's `archive` argument.
const EXTENSIONS: [(&str, Format); 11] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar(Compression::None)),
    ("tar.gz", Format::Tar(Compression::Gzip)),
    ("tgz", Format::Tar(Compression::Gzip)),
    ("tar.bz2", Format::Tar(Compression::Bzip2)),
    ("tar.tbz2", Format::Tar(Compression::Bzip2)),
    ("tbz2", Format::Tar(Compression::Bzip2)),
    ("tar.xz", Format::Tar(Compression::Xz)),
    ("txz", Format::Tar(Compression::Xz)),
    ("tar.zst", Format::Tar(Compression::Zstd)),
    ("tzst", Format::Tar(Compression::Zstd)),
];

/// The extensions of a compressed file that is not an archive.
const SINGLE_FILES: [&str; 4] = ["gz", "bz2", "xz", "zst"];

impl Format {
    /// Tells the format from a source's `archive` argument, or else from its path. It is `None` for what is not an archive.
    pub fn of_source(path: &str, argument: Option<&str>) -> Result<Option<Self>> {
        let is_named = |extension: &str| match argument {
            Some(argument) => argument == extension,
            None => path.strip_suffix(extension).is_some_and(|it| it.ends_with('.')),
        };
        match (EXTENSIONS.iter().find(|(extension, _)| is_named(extension)), argument) {
            (Some((_, format)), _) => Ok(Some(*format)),
            _ if SINGLE_FILES.into_iter().any(is_named) => fail!(
                "A single compressed file cannot be a module, which is a folder. If it holds a tar archive, say so, as with \"?archive=tar.gz\"."
            ),
            (None, None | Some("false" | "0")) => Ok(None),
            (None, Some(other)) => fail!(
                "{other:?} is not a supported archive: zip, tar, tar.gz, tar.bz2, tar.xz or tar.zst."
            ),
        }
    }

    /// Tells the format of an archive from its first bytes.
    pub fn of_content(archive: &Path) -> Result<Self> {
        let mut start = Vec::new();
        (File::open(archive).and_then(|it| it.take(8).read_to_end(&mut start)))
            .doing("read", archive)?;
        Ok(match start[..] {
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            _ => Self::Tar(Compression::of_content(&start)),
        })
    }
}

/// The most that one archive may unpack to.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub bytes: u64,
    pub entries: usize,
}

/// The largest provider known unpacks to about 1 GiB.
pub(crate) const LIMITS: Limits = Limits { bytes: 4 << 30, entries: 200_000 };

/// Unpacks into the new folder `into`, which the caller discards on failure.
pub(crate) fn unpack(archive: &Path, format: Format, into: &Path, limits: Limits) -> Result<()> {
    let file = BufReader::new(File::open(archive).doing("open", archive)?);
    fs::create_dir(into).doing("create", into)?;
    let mut unpacker = Unpacker { root: into, limits, left: limits, links: Vec::new() };
    match format {
        Format::Zip => unpacker.zip(file)?,
        Format::Tar(compression) => unpacker.tar(compression.decoder(file))?,
    }
    unpacker.make_links()
}

fn intact<T>(result: Result<T, impl std::fmt::Display>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(cause) => fail!("The archive cannot be unpacked: {cause}."),
    }
}

/// The progress of unpacking one archive.
struct Unpacker<'a> {
    root: &'a Path,
    limits: Limits,
    left: Limits,
    /// Made last, so that no file is ever written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker<'_> {
    fn zip(&mut self, file: BufReader<File>) -> Result<()> {
        let mut archive = intact(zip::ZipArchive::new(file))?;
        for index in 0..archive.len() {
            let mut entry = intact(archive.by_index(index))?;
            let name = PathBuf::from(intact(entry.name())?.replace('\\', "/"));
            let (path, size) = (self.admit(&name, entry.size())?, entry.size());
            if entry.is_dir() {
                fs::create_dir_all(&path).doing("create", &path)?;
            } else if entry.is_symlink() {
                let target = intact(io::read_to_string(entry.take(4096)))?;
                self.links.push((name, target.into()));
            } else {
                let mode = entry.unix_mode().unwrap_or(0);
                write_file(&path, &name, mode, size, &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> Result<()> {
        // Headers count too: a long name is held in memory.
        let most = self.limits.bytes + 1024 * self.limits.entries as u64;
        let mut archive = tar::Archive::new(stream.take(most));
        for entry in intact(archive.entries())? {
            let mut entry = intact(entry)?;
            let name = intact(entry.path())?.into_owned();
            let (path, size) = (self.admit(&name, entry.size())?, entry.size());
            let target = intact(entry.link_name())?.unwrap_or_default().into_owned();
            let kind = entry.header().entry_type();
            if kind.is_dir() {
                fs::create_dir_all(&path).doing("create", &path)?;
            } else if kind.is_symlink() {
                self.links.push((name, target));
            } else if kind.is_hard_link() {
                let original = self.admit(&target, 0)?;
                files::make_parent(&path)?;
                intact(fs::hard_link(original, &path))?;
            } else if kind.is_file() {
                let mode = intact(entry.header().mode())?;
                write_file(&path, &name, mode, size, &mut entry)?;
            } else if !kind.is_pax_global_extensions() {
                fail!("The archive's entry {name:?} is not a file, a folder or a link.");
            }
        }
        // The checksum of a compressed stream comes after the last entry.
        intact(io::copy(&mut archive.into_inner(), &mut io::sink())).map(drop)
    }

    /// Counts an entry against the limits, and gives its place.
    fn admit(&mut self, name: &Path, size: u64) -> Result<PathBuf> {
        if files::escapes(&name.to_string_lossy()) {
            fail!("The archive's entry {name:?} would be written outside its folder.");
        }
        let Limits { bytes, entries } = self.limits;
        self.left = match (self.left.bytes.checked_sub(size), self.left.entries.checked_sub(1)) {
            (Some(bytes), Some(entries)) => Limits { bytes, entries },
            (None, _) => fail!("The archive unpacks to more than {} MiB.", bytes >> 20),
            (_, None) => fail!("The archive has more than {entries} entries."),
        };
        Ok(self.place_of(name))
    }

    /// Resolves the dots in a name that stays inside the folder. Its bytes are kept, as they need not be UTF-8.
    fn place_of(&self, name: &Path) -> PathBuf {
        let mut place = self.root.to_owned();
        for part in name.components() {
            match part {
                Component::Normal(part) => place.push(part),
                Component::ParentDir => _ = place.pop(),
                _ => {}
            }
        }
        place
    }

    fn make_links(&self) -> Result<()> {
        for (link, exact_target) in &self.links {
            let path = self.place_of(link);
            // The checks look only at slashes and dots, which this text keeps.
            let (name, target) = (link.to_string_lossy(), exact_target.to_string_lossy());
            let target = PathStyle::NATIVE.with_slashes(&target);
            let mut parents = path.ancestors().skip(1).take_while(|up| *up != self.root);
            // With no link above it, and `..` only at its start, a link leads where its text says.
            let mut parts = target.split('/').skip_while(|part| matches!(*part, ".." | "."));
            if parents.any(Path::is_symlink)
                || parts.any(|part| part == "..")
                || target.starts_with('/')
                || files::escapes(&format!("{name}/../{target}"))
            {
                fail!("The archive's link {name:?} to {target:?} may lead outside its folder.");
            }
            files::make_parent(&path)?;
            intact(symlink(exact_target, &path))?;
        }
        Ok(())
    }
}

fn write_file(path: &Path, name: &Path, mode: u32, size: u64, content: impl Read) -> Result<()> {
    files::make_parent(path)?;
    files::remove(path)?;
    let access = if mode & 0o111 == 0 { Access::Public } else { Access::PublicProgram };
    let file = file::create(path, access);
    let mut file = BufWriter::with_capacity(1 << 18, file.doing("create", path)?);
    if intact(io::copy(&mut content.take(size + 1), &mut file))? != size {
        fail!("The archive's entry {name:?} does not have the size that it states.");
    }
    file.flush().doing("write", path)
}
