//! What a stack is made from: a template, environments, parameters, and the text of every file that they name.

use std::cell::RefCell;
use std::collections::BTreeMap;

use base64::Engine;
use orogen_syntax::{Diagnostic, MAX_FILE_SIZE, Sources, Span};
use orogen_yaml::{Dialect, Node};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::codes;
use crate::data::{Map, Outcome};
use crate::error::Error;

/// All that a stack is made from, kept so that it can be updated without its files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Definition {
    pub template: String,
    pub environments: Vec<String>,
    /// The values that were given, by a flag or by an environment.
    pub parameters: Map,
    /// The text of each file, by its path from the working folder.
    pub files: BTreeMap<String, String>,
}

/// The parts of a definition that a command gives. They are laid over an earlier definition, or
/// over an empty one.
#[derive(Clone, Default)]
pub struct Changes {
    pub template: Option<String>,
    pub environments: Vec<String>,
    /// The parameters as they were typed, each of which should be `NAME=VALUE`.
    pub parameters: Vec<String>,
    /// Parameters whose earlier values are dropped.
    pub cleared: Vec<String>,
}

/// Where a file is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Disk,
    /// The stack's earlier definition, or the disk if that lacks the file.
    Earlier,
}

/// Reads each file once, and remembers it for the stack's record.
pub(crate) struct Files<'a> {
    earlier: &'a BTreeMap<String, String>,
    sources: &'a Sources,
    disk: &'a dyn orogen_config::Files,
    read: RefCell<BTreeMap<String, String>>,
}

impl<'a> Files<'a> {
    /// `read` has the files that have been read already.
    pub fn new(
        earlier: &'a Definition,
        read: BTreeMap<String, String>,
        sources: &'a Sources,
        disk: &'a dyn orogen_config::Files,
    ) -> Self {
        Self { earlier: &earlier.files, sources, disk, read: read.into() }
    }

    pub fn all(&self) -> BTreeMap<String, String> {
        self.read.borrow().clone()
    }

    /// The path of a file that has been read and has this text.
    pub fn path_of(&self, text: &str) -> Option<String> {
        self.read.borrow().iter().find(|(_, it)| *it == text).map(|(path, _)| path.clone())
    }

    /// Reads a file as text. One that is not UTF-8 comes as base64, as the OpenStack clients send
    /// it.
    pub fn text(&self, path: &str, origin: Origin, at: Option<Span>) -> Result<String, Diagnostic> {
        self.load(path, origin, at, &|bytes| {
            let encode = |bytes: &[u8]| base64::engine::general_purpose::STANDARD.encode(bytes);
            Ok(String::from_utf8(bytes).unwrap_or_else(|error| encode(error.as_bytes())))
        })
    }

    pub fn yaml(&self, path: &str, origin: Origin, at: Option<Span>) -> Result<Node, Diagnostic> {
        let name = shown(path);
        let decode = |bytes: Vec<u8>| {
            Ok(orogen_syntax::decode_file(self.sources, &name, &bytes)?.1.text().to_owned())
        };
        let text = self.load(path, origin, at, &decode)?;
        // The clients strip the file, so a block scalar at its end loses its last newline.
        orogen_yaml::parse_file(self.sources, &name, text.trim_end().as_bytes(), Dialect::LibYaml)
    }

    fn load(
        &self,
        path: &str,
        origin: Origin,
        at: Option<Span>,
        decode: &dyn Fn(Vec<u8>) -> Result<String, Diagnostic>,
    ) -> Result<String, Diagnostic> {
        if let Some(text) = self.read.borrow().get(path) {
            return Ok(text.clone());
        }
        let unreadable = |reason: Error| {
            let detail = format!("{}: {}", shown(path), reason.sentence());
            Diagnostic::error(codes::UNREADABLE_TEMPLATE_FILE, detail).at(at)
        };
        let text = match self.earlier.get(path).filter(|_| origin == Origin::Earlier) {
            Some(text) => text.clone(),
            None => decode(self.read_from_disk(path).map_err(unreadable)?)?,
        };
        self.read.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    }

    fn read_from_disk(&self, path: &str) -> Outcome<Vec<u8>> {
        if path.starts_with("file:") {
            return Err("a file that was fetched cannot name one on this machine".into());
        } else if path.contains("://") && web_address(path).is_none() {
            return Err("only http and https addresses are fetched".into());
        }
        let bytes = self.disk.read(path).map_err(|error| error.to_string())?;
        if bytes.len() > MAX_FILE_SIZE {
            return Err(format!("it is larger than {} MiB", MAX_FILE_SIZE >> 20).into());
        }
        Ok(bytes)
    }

    /// Reads the files that a template names, used or not, so that the stack can be updated without them.
    pub fn read_named_in(&self, node: &Node, file: &str, origin: Origin) -> Result<(), Diagnostic> {
        for item in node.as_sequence().unwrap_or_default() {
            self.read_named_in(item, file, origin)?;
        }
        for entry in node.as_mapping().iter().flat_map(|mapping| &mapping.entries) {
            let at = Some(entry.value.span);
            match (entry.name(), entry.value.as_str()) {
                ("get_file", Some(name)) => drop(self.text(&beside(file, name), origin, at)?),
                ("type" | "Type", Some(name)) if self.names_template(file, name) => {
                    self.read_template(&beside(file, name), origin, entry.value.span)?;
                }
                _ => self.read_named_in(&entry.value, file, origin)?,
            }
        }
        Ok(())
    }

    /// Any map may have a key `type`. The clients take its value for a file only if it ends in `.yaml` or
    /// `.template`, so with another ending it may be mere data.
    fn names_template(&self, file: &str, name: &str) -> bool {
        let exists =
            |path: String| self.earlier.contains_key(&path) || self.disk.read(&path).is_ok();
        is_template_name(name)
            && (name.ends_with(".yaml")
                || name.ends_with(".template")
                || exists(beside(file, name)))
    }

    pub fn read_template(&self, path: &str, origin: Origin, at: Span) -> Result<(), Diagnostic> {
        if self.read.borrow().contains_key(path) {
            return Ok(());
        }
        self.read_named_in(&self.yaml(path, origin, Some(at))?, path, origin)
    }
}

pub(crate) fn is_template_name(name: &str) -> bool {
    let name = shown(name);
    [".yaml", ".yml", ".template", ".json"].iter().any(|suffix| name.ends_with(suffix))
}

/// The address, if `path` is one that is fetched from the web.
pub fn web_address(path: &str) -> Option<Url> {
    Url::parse(path).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A file's name for messages. The user and the query of an address may be secrets.
pub(crate) fn shown(path: &str) -> String {
    web_address(path).map_or(path.to_owned(), |url| url.origin().ascii_serialization() + url.path())
}

/// The path of what `file` calls `name`.
pub(crate) fn beside(file: &str, name: &str) -> String {
    if let Some(url) = web_address(file) {
        return url.join(name).map_or_else(|_| format!("file:{name}"), String::from);
    }
    let name = name.strip_prefix("file://").unwrap_or(name);
    if name.contains("://") || std::path::Path::new(name).is_absolute() {
        return name.to_owned();
    }
    let mut parts: Vec<_> = file.split(std::path::is_separator).collect();
    parts.pop();
    for part in name.split(std::path::is_separator).filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| !matches!(*last, "" | "..")).is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::beside;

    #[test]
    fn names_are_relative_to_the_file_that_holds_them() {
        assert_eq!(beside("a/b/t.yaml", "../c/./x.sh"), "a/c/x.sh");
        assert_eq!(beside("t.yaml", "../x.sh"), "../x.sh");
        assert_eq!(beside("/srv/t.yaml", "x.sh"), "/srv/x.sh");
        assert_eq!(beside("", "./t.yaml"), "t.yaml");
        assert_eq!(beside("https://h.test/a/t.yaml?key=1/2", "../x.sh"), "https://h.test/x.sh");
        assert_eq!(beside("https://h.test/a/t.yaml", "/etc/x"), "https://h.test/etc/x");
        assert_eq!(beside("https://h.test/t.yaml", "file:///etc/x"), "file:///etc/x");
    }
}
