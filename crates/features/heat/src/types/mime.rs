//! The text of `OS::Heat::MultipartMime`.

use base64::Engine;
use sha2::{Digest, Sha256};

use crate::data::{Data, Outcome};
use crate::resource_type::{Property, Shape};

pub(super) const PART: Shape = Shape::Record(&[
    Property::text("config").required(),
    Property::text("filename"),
    Property::text("type").one_of(&["text", "multipart"]),
    Property::text("subtype"),
]);

pub(super) fn message(parts: &Data) -> Outcome {
    let mut bodies = Vec::new();
    for part in parts.items() {
        let field = |name| part.get(name).as_str().unwrap_or_default();
        match field("type") {
            "multipart" => bodies.extend(parts_of(field("config"))),
            _ => bodies.push(attachment(field("config"), field("filename"), field("subtype"))),
        }
    }
    Ok(joined(&bodies).into())
}

/// Makes a multipart message of one part, followed by the user data or by each of its parts.
pub fn with_first_part(text: &str, filename: &str, subtype: &str, user_data: &str) -> String {
    let is_multipart = user_data.split("\n\n").next().is_some_and(|it| it.contains("multipart/"));
    let mut bodies = if is_multipart { parts_of(user_data) } else { Vec::new() };
    if bodies.is_empty() && !user_data.is_empty() {
        bodies.push(attachment(user_data, "", ""));
    }
    bodies.insert(0, attachment(text, filename, subtype));
    joined(&bodies)
}

fn joined(bodies: &[String]) -> String {
    // Heat's boundary is random. Ours follows from the parts, or each update would replace the server.
    let digest = Sha256::digest(bodies.concat());
    let number = digest.iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte)) >> 1;
    let boundary = format!("==============={number:019}==");
    let body = bodies.join(&format!("\n--{boundary}\n"));
    let head = format!("Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0");
    format!("{head}\n\n--{boundary}\n{body}\n--{boundary}--\n")
}

fn attachment(text: &str, filename: &str, subtype: &str) -> String {
    let stem = filename.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    let subtype = [subtype, stem.unwrap_or(filename)]
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or("plain");
    let (charset, encoding, body) = if text.is_ascii() {
        ("us-ascii", "7bit", text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        let line = |bytes| base64::engine::general_purpose::STANDARD.encode(bytes) + "\n";
        ("utf-8", "base64", text.as_bytes().chunks(57).map(line).collect())
    };
    let disposition = match filename {
        "" => String::new(),
        _ => format!("Content-Disposition: attachment; filename=\"{filename}\"\n"),
    };
    format!(
        "Content-Type: text/{subtype}; charset=\"{charset}\"\nMIME-Version: 1.0\n\
         Content-Transfer-Encoding: {encoding}\n{disposition}\n{body}"
    )
}

/// Gives each part of a multipart message, with its headers. Any other text has none.
fn parts_of(message: &str) -> Vec<String> {
    let message = message.replace("\r\n", "\n");
    let head = message.split("\n\n").next().unwrap_or_default();
    let Some((_, rest)) = head.split_once("boundary=") else {
        return Vec::new();
    };
    let boundary = rest.trim_start_matches('"').split(['"', ';', '\n']).next().unwrap_or_default();
    let separator = format!("\n--{boundary}");
    let parts = message.split(&separator).skip(1);
    parts.map_while(|part| part.strip_prefix('\n')).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_with_carriage_returns_keeps_its_parts() {
        let message = "Content-Type: multipart/mixed; boundary=B\n\n--B\nA: 1\n\none\n--B--\n";
        assert_eq!(super::parts_of(&message.replace('\n', "\r\n")), ["A: 1\n\none"]);
    }
}
