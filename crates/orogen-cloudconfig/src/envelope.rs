//! Unwraps user data, and tells each part's kind as cloud-init does: by its type, or else by its first line.

use std::collections::BTreeSet;

use orogen_syntax::{FileId, nearest_name};
use orogen_yaml::{Dialect, Node};

use crate::Weight::{Doubt, Fault};
use crate::encoding::{from_base64, gunzip, is_gzip};
use crate::mime::Entity;
use crate::walk::Walk;
use crate::{Destination, Finding, MAX_SIZE, NOVA_LIMIT, modules};

const MAX_NESTING: usize = 16;
const BOM: &[u8] = "\u{feff}".as_bytes();
const HEADER: &str = "#cloud-config";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Config,
    Archive,
    Script,
    Jinja,
    /// Python code that takes on further types.
    Handler,
    /// Legal, and with nothing in it to check.
    Opaque,
}

/// Of two that both match, the first counts.
const FIRST_LINES: &[(&str, Kind)] = &[
    ("#cloud-config-archive", Kind::Archive),
    ("#cloud-config-jsonp", Kind::Opaque),
    (HEADER, Kind::Config),
    ("#!", Kind::Script),
    ("## template: jinja", Kind::Jinja),
    ("#part-handler", Kind::Handler),
    ("#include", Kind::Opaque),
    ("#cloud-boothook", Kind::Opaque),
    ("#upstart-job", Kind::Opaque),
    // Scripts for the agents of Windows images.
    ("#ps1", Kind::Opaque),
    ("rem cmd", Kind::Opaque),
    ("<powershell>", Kind::Opaque),
    ("<script>", Kind::Opaque),
];

fn kind_of_text(bytes: &[u8]) -> Option<Kind> {
    let bytes = bytes.trim_ascii_start();
    let starts_with = |start: &str| {
        bytes.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
    };
    FIRST_LINES.iter().find(|(start, _)| starts_with(start)).map(|(_, kind)| *kind)
}

fn kind_of_type(content_type: &str) -> Option<Kind> {
    match content_type.strip_prefix("text/")? {
        "cloud-config" => Some(Kind::Config),
        "cloud-config-archive" => Some(Kind::Archive),
        "jinja2" => Some(Kind::Jinja),
        "part-handler" => Some(Kind::Handler),
        "cloud-boothook" | "cloud-config-jsonp" | "upstart-job" | "x-cfninitdata" => {
            Some(Kind::Opaque)
        }
        name if name.starts_with("x-include") => Some(Kind::Opaque),
        name => name.starts_with("x-shellscript").then_some(Kind::Script),
    }
}

fn is_mime(bytes: &[u8]) -> bool {
    let mark = b"mime-version:";
    let mut windows = bytes[..bytes.len().min(4096)].windows(mark.len());
    windows.any(|window| window.eq_ignore_ascii_case(mark))
}

pub fn check(user_data: &[u8], destination: Destination) -> Vec<Finding> {
    let mut reader = Reader::new(destination.is_cloud_init);
    let decoded = from_base64(user_data).filter(|bytes| {
        is_gzip(bytes)
            || str::from_utf8(bytes).is_ok_and(|text| text.contains('\n'))
            || kind_of_text(bytes).is_some()
    });
    let bytes = decoded.as_deref().unwrap_or(user_data);
    let sent = bytes.len().div_ceil(3) * 4;
    if destination.is_nova && sent > NOVA_LIMIT {
        let detail = format!(
            "In base64 this is {sent} bytes, and Nova refuses a server whose user data is over 64 KB \
             ({NOVA_LIMIT} bytes). Compress it with gzip, or fetch the large files at boot."
        );
        reader.report(Finding::new(Fault, "User data is too large", detail));
    }
    if reader.affords(bytes) {
        reader.message(bytes);
    }
    reader.findings
}

pub fn check_part(content: &[u8], content_type: &str) -> Vec<Finding> {
    let mut reader = Reader::new(false);
    if reader.affords(content) {
        reader.part(content, &content_type.to_ascii_lowercase(), false);
    }
    reader.findings
}

struct Reader {
    is_for_cloud_init: bool,
    findings: Vec<Finding>,
    part: Vec<usize>,
    /// How many more bytes may be unpacked.
    allowance: usize,
    has_handler: bool,
    /// The settings that earlier parts have made.
    earlier_keys: BTreeSet<&'static str>,
}

impl Reader {
    fn new(is_for_cloud_init: bool) -> Self {
        Self {
            is_for_cloud_init,
            findings: Vec::new(),
            part: Vec::new(),
            allowance: MAX_SIZE,
            has_handler: false,
            earlier_keys: BTreeSet::new(),
        }
    }

    fn report(&mut self, finding: Finding) {
        self.findings.push(Finding { part: self.part.clone(), ..finding });
    }

    fn fault(&mut self, summary: &'static str, detail: impl Into<String>) {
        self.report(Finding::new(Fault, summary, detail));
    }

    fn fault_at_start(&mut self, summary: &'static str, detail: impl Into<String>) {
        self.report(Finding::new(Fault, summary, detail).on_line(1));
    }

    fn affords(&mut self, bytes: &[u8]) -> bool {
        let left = self.allowance.checked_sub(bytes.len());
        self.allowance = left.unwrap_or(0);
        if left.is_none() {
            let detail =
                format!("Unpacked, this is over {} MiB. It was not checked.", MAX_SIZE >> 20);
            self.fault("User data is too large", detail);
        }
        left.is_some()
    }

    fn unzipped(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let plain = gunzip(bytes, self.allowance);
        if plain.is_none() {
            self.fault("Damaged gzip data", "This cannot be unpacked, so none of it takes effect.");
        }
        plain.filter(|plain| self.affords(plain))
    }

    fn within(&mut self, index: usize, read: impl FnOnce(&mut Self)) {
        self.part.push(index + 1);
        if self.part.len() > MAX_NESTING {
            let detail = format!("Parts lie over {MAX_NESTING} deep. This one was not checked.");
            self.fault("Parts are nested too deeply", detail);
        } else {
            read(self);
        }
        self.part.pop();
    }

    fn message(&mut self, bytes: &[u8]) {
        let plain = match is_gzip(bytes).then(|| self.unzipped(bytes)) {
            Some(None) => return,
            plain => plain.flatten(),
        };
        let bytes = plain.as_deref().unwrap_or(bytes);
        match kind_of_text(bytes) {
            None if is_mime(bytes) => self.entity(&Entity::parse(bytes)),
            _ => self.part(bytes, "text/plain", false),
        }
    }

    fn entity(&mut self, entity: &Entity<'_>) {
        let content_type = entity.content_type();
        if content_type.starts_with("multipart/") {
            let parts = entity.parts();
            if parts.is_empty() {
                self.fault(
                    "Multipart message has no parts",
                    "No line is \"--\" followed by the boundary that Content-Type names, so nothing in the message takes effect.",
                );
            }
            for (index, part) in parts.iter().enumerate() {
                self.within(index, |reader| reader.entity(part));
            }
            return;
        }
        let merges = entity.header("merge-type").or(entity.header("x-merge-type")).is_some();
        match entity.content() {
            Some(content) if content_type.contains("gzip") => {
                if let Some(plain) = self.unzipped(&content) {
                    self.part(&plain, "text/plain", merges);
                }
            }
            Some(content) => self.part(&content, &content_type, merges),
            None => self.fault(
                "Damaged part",
                "The text is not in the encoding that Content-Transfer-Encoding names.",
            ),
        }
    }

    fn part(&mut self, bytes: &[u8], content_type: &str, merges: bool) {
        let written = kind_of_text(bytes);
        let kind = match kind_of_type(content_type) {
            _ if bytes.trim_ascii().is_empty() => return,
            // Many tools give every part this type, so cloud-init looks at the first line too.
            Some(Kind::Script) => written.or(Some(Kind::Script)),
            Some(kind) => Some(kind),
            None if matches!(content_type, "text/plain" | "text/x-not-multipart") => written,
            None if written.is_some() && !self.has_handler => {
                let detail = "cloud-init does not know this part's Content-Type, and ignores the part. \
                              Use text/cloud-config, text/x-shellscript, or text/plain to go by the first line.";
                return self.report(Finding::new(Doubt, "Part is ignored", detail));
            }
            None => return,
        };
        match kind {
            Some(Kind::Config) => self.config(bytes, merges),
            Some(Kind::Archive) => self.archive(bytes),
            Some(Kind::Script) => self.script(bytes),
            Some(Kind::Jinja) => self.jinja(bytes),
            Some(Kind::Handler) => self.has_handler = true,
            Some(Kind::Opaque) => {}
            None => self.unrecognised(bytes),
        }
    }

    fn script(&mut self, bytes: &[u8]) {
        if !bytes.starts_with(b"#!") {
            self.fault_at_start(
                "Script cannot be run",
                "A script must have \"#!\" as its very first characters, with no space or empty line before \
                 them. cloud-init fails to start this one. In HCL, <<-EOT takes the indentation off a heredoc.",
            );
        }
    }

    /// What a template becomes is known only at boot, but the keys at its margin can be read.
    fn jinja(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let body = text.trim_start().split_once('\n').map_or("", |(_, body)| body);
        if kind_of_text(body.as_bytes()) != Some(Kind::Config) {
            return;
        }
        if !["{{", "{%", "{#"].iter().any(|opener| body.contains(opener)) {
            return self.config(bytes, false);
        }
        for (index, line) in text.lines().enumerate() {
            let key = line.split_once(':').map(|(key, _)| key);
            if let Some(finding) = key.and_then(modules::misspelt_setting) {
                self.report(finding.on_line(index + 1));
            }
        }
    }

    fn unrecognised(&mut self, bytes: &[u8]) {
        const IGNORED: &str = "User data is ignored";
        let text = String::from_utf8_lossy(bytes);
        let first_line = text.trim_start().lines().next().unwrap_or_default().trim_end();
        let detail = if bytes.strip_prefix(BOM).and_then(kind_of_text).is_some() {
            "A byte order mark stands before the first line, so cloud-init does not recognise the header, \
             and ignores the whole file. Save it as UTF-8 without a BOM."
        } else if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
            "This is UTF-16, so cloud-init ignores the whole file. Save it as UTF-8 without a BOM."
        } else if Entity::parse(bytes).content_type().starts_with("multipart/") {
            "Without a \"MIME-Version: 1.0\" header, cloud-init does not take this for a multipart message, \
             and ignores all of it."
        } else if nearest_name(first_line, [HEADER]).is_some() {
            "The header must be exactly \"#cloud-config\". As it is, cloud-init ignores the whole file."
        } else if text.lines().any(|line| line.trim_end() == HEADER) {
            "The \"#cloud-config\" header must be the first line, even before comments and \"---\". As it is, \
             cloud-init ignores the whole file."
        } else if resembles_config(&text) {
            "The \"#cloud-config\" header is missing, so cloud-init ignores the whole file. Add it as the first line."
        } else if self.is_for_cloud_init {
            "The first line is no header that cloud-init knows, so it ignores the whole file. Start with \
             \"#cloud-config\", or with \"#!\" for a script."
        } else {
            return;
        };
        self.fault_at_start(IGNORED, detail);
    }

    fn parse<'t>(&mut self, bytes: &'t [u8]) -> Option<(Walk<'t>, Node)> {
        const LOST: &str = "cloud-init then ignores the whole file.";
        let line_of = |at: usize| bytes.iter().take(at).filter(|byte| **byte == b'\n').count() + 1;
        let finding = match str::from_utf8(bytes) {
            Ok(text) => match orogen_yaml::parse(FileId::default(), text, Dialect::PyYaml) {
                Ok(root) => return Some((Walk::new(text), root)),
                Err(error) => {
                    let at = error.span.map_or(0, |span| span.start as usize);
                    Finding::new(Fault, "Invalid YAML", format!("{} {LOST}", error.detail))
                        .on_line(line_of(at))
                }
            },
            Err(error) => {
                let detail = format!("This line is not UTF-8. {LOST}");
                Finding::new(Fault, "Invalid character encoding", detail)
                    .on_line(line_of(error.valid_up_to()))
            }
        };
        self.report(finding);
        None
    }

    fn config(&mut self, bytes: &[u8], merges: bool) {
        let Some((mut walk, root)) = self.parse(bytes) else {
            return;
        };
        modules::check(&mut walk, &root);
        let merges = merges || root.get("merge_how").or(root.get("merge_type")).is_some();
        for entry in root.as_mapping().iter().flat_map(|mapping| &mapping.entries) {
            let Some(name) = modules::setting(entry.name()) else {
                continue;
            };
            let is_collection = entry.value.as_scalar().is_none();
            if is_collection && !self.earlier_keys.insert(name) && !merges {
                let detail = format!(
                    "An earlier part sets {name} too, and this one replaces all of that. To keep both, add \
                     merge_how: \"list(append)+dict(no_replace,recurse_list)+str()\" to this part."
                );
                walk.under(name, |walk| {
                    walk.report(Doubt, entry.key_span, "An earlier part is overridden", detail);
                });
            }
        }
        walk.finish().into_iter().for_each(|finding| self.report(finding));
    }

    fn archive(&mut self, bytes: &[u8]) {
        let Some((_, root)) = self.parse(bytes).filter(|(_, root)| !root.is_null()) else {
            return;
        };
        let Some(items) = root.as_sequence() else {
            return self.fault_at_start(
                "User data is ignored",
                "An archive must be a list of parts, each with \"type\" and \"content\". cloud-init ignores this one.",
            );
        };
        for (index, item) in items.iter().enumerate() {
            let content =
                item.get("content").unwrap_or(item).as_str().unwrap_or_default().as_bytes();
            let untyped = kind_of_text(content).map_or("text/cloud-config", |_| "text/plain");
            let content_type = item.get("type").and_then(Node::as_str).unwrap_or(untyped);
            // Aliases can repeat a part without end.
            if !self.affords(content) {
                return;
            }
            self.within(index, |reader| reader.part(content, content_type, false));
        }
    }
}

/// Whether most keys at the margin are cloud-init's. Other programs have `hostname` and `version` too.
fn resembles_config(text: &str) -> bool {
    let keys =
        text.lines().filter(|line| line.starts_with(|c: char| c.is_alphabetic() || c == '"'));
    let keys: Vec<_> =
        keys.filter_map(|line| Some(line.split_once(':')?.0.trim_matches('"'))).collect();
    let is_telling = |key: &&&str| {
        modules::setting(key).is_some()
            && !matches!(**key, "hostname" | "version" | "password" | "user")
    };
    let known = keys.iter().filter(|key| modules::setting(key).is_some()).count();
    keys.iter().any(|key| is_telling(&key)) && 2 * known >= keys.len()
}
