//! Tells a part's kind as cloud-init does: by its type, or else by its first line.

use crate::jinja;

pub const HEADER: &str = "#cloud-config";

/// What cloud-init takes one part of user data for.
#[derive(Clone, Copy, PartialEq)]
pub enum PartKind {
    Config,
    Archive,
    Script,
    Boothook,
    Jinja,
    /// Python code that takes on further types.
    Handler,
    /// Legal, and with nothing in it to check.
    Opaque,
}

/// The first lines that tell a part's kind. Of two that both match, the first counts.
const FIRST_LINES: &[(&str, PartKind)] = &[
    ("#cloud-config-archive", PartKind::Archive),
    ("#cloud-config-jsonp", PartKind::Opaque),
    (HEADER, PartKind::Config),
    ("#!", PartKind::Script),
    (jinja::HEADER, PartKind::Jinja),
    ("#part-handler", PartKind::Handler),
    ("#include", PartKind::Opaque),
    ("#cloud-boothook", PartKind::Boothook),
    ("#upstart-job", PartKind::Opaque),
    // Scripts for the agents of Windows images.
    ("#ps1", PartKind::Opaque),
    ("rem cmd", PartKind::Opaque),
    ("<powershell>", PartKind::Opaque),
    ("<script>", PartKind::Opaque),
];

/// Tells a part's kind from its first line.
pub fn kind_of_text(bytes: &[u8]) -> Option<PartKind> {
    let bytes = bytes.trim_ascii_start();
    let starts_with = |start: &str| {
        bytes.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
    };
    FIRST_LINES.iter().find(|(start, _)| starts_with(start)).map(|(_, kind)| *kind)
}

/// Tells a part's kind from its MIME type.
pub fn kind_of_type(content_type: &str) -> Option<PartKind> {
    match content_type.strip_prefix("text/")? {
        "cloud-config" => Some(PartKind::Config),
        "cloud-config-archive" => Some(PartKind::Archive),
        "jinja2" => Some(PartKind::Jinja),
        "part-handler" => Some(PartKind::Handler),
        "cloud-boothook" => Some(PartKind::Boothook),
        "cloud-config-jsonp" | "upstart-job" | "x-cfninitdata" => Some(PartKind::Opaque),
        name if name.starts_with("x-include") => Some(PartKind::Opaque),
        name => name.starts_with("x-shellscript").then_some(PartKind::Script),
    }
}
