//! Tells a part's kind as cloud-init does: by its type, or else by its first line.

use crate::jinja;

pub const HEADER: &str = "#cloud-config";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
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

/// Of two that both match, the first counts.
const FIRST_LINES: &[(&str, Kind)] = &[
    ("#cloud-config-archive", Kind::Archive),
    ("#cloud-config-jsonp", Kind::Opaque),
    (HEADER, Kind::Config),
    ("#!", Kind::Script),
    (jinja::HEADER, Kind::Jinja),
    ("#part-handler", Kind::Handler),
    ("#include", Kind::Opaque),
    ("#cloud-boothook", Kind::Boothook),
    ("#upstart-job", Kind::Opaque),
    // Scripts for the agents of Windows images.
    ("#ps1", Kind::Opaque),
    ("rem cmd", Kind::Opaque),
    ("<powershell>", Kind::Opaque),
    ("<script>", Kind::Opaque),
];

pub fn kind_of_text(bytes: &[u8]) -> Option<Kind> {
    let bytes = bytes.trim_ascii_start();
    let starts_with = |start: &str| {
        bytes.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
    };
    FIRST_LINES.iter().find(|(start, _)| starts_with(start)).map(|(_, kind)| *kind)
}

pub fn kind_of_type(content_type: &str) -> Option<Kind> {
    match content_type.strip_prefix("text/")? {
        "cloud-config" => Some(Kind::Config),
        "cloud-config-archive" => Some(Kind::Archive),
        "jinja2" => Some(Kind::Jinja),
        "part-handler" => Some(Kind::Handler),
        "cloud-boothook" => Some(Kind::Boothook),
        "cloud-config-jsonp" | "upstart-job" | "x-cfninitdata" => Some(Kind::Opaque),
        name if name.starts_with("x-include") => Some(Kind::Opaque),
        name => name.starts_with("x-shellscript").then_some(Kind::Script),
    }
}
