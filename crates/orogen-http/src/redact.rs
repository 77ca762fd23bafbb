//! Keeps the secrets in addresses out of messages.

/// The parameters that say what is fetched. Any other may be a key or a signature.
const SHOWN: [&str; 3] = ["ref=", "depth=", "archive="];

/// An address without its user, its password, or the values in its query.
pub fn redact(address: &str) -> String {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let mut shown = path.to_owned();
    if let Some((scheme, rest)) = path.split_once("://")
        && let Some((user, _)) = rest.split('/').next().and_then(|it| it.rsplit_once('@'))
        && user != "git"
    {
        shown = format!("{scheme}://***{}", &rest[user.len()..]);
    }
    for (index, pair) in query.split_terminator('&').enumerate() {
        shown.push(if index == 0 { '?' } else { '&' });
        match pair.split_once('=') {
            _ if SHOWN.iter().any(|name| pair.starts_with(name)) => shown.push_str(pair),
            Some((name, _)) => shown.extend([name, "=***"]),
            None => shown.push_str("***"),
        }
    }
    shown
}
