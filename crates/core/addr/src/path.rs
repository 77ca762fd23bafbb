//! Paths as text, as module sources and the language write them.

/// Returns the shortest path with the same meaning if no folder on it is a link. Never empty.
pub fn clean_path(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() || is_rooted => {}
            _ => parts.push(part),
        }
    }
    match (is_rooted, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

#[test]
fn only_what_can_be_worked_out_goes() {
    let cleaned = ["", "a/..", "./a//b/", "../../a/../b", "/../a", "/"].map(clean_path);
    assert_eq!(cleaned, [".", ".", "a/b", "../../b", "/a", "/"]);
}
