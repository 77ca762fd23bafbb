//! Version discovery, for a catalog that gives a service's root and not one of its versions.

use orogen_heat::Outcome;
use orogen_http::redact;
use reqwest::Url;
use serde_json::Value;

use crate::identity::Service;
use crate::json::{items, text};

/// Whether a part of the path is such as `v3` or `v2.1`.
pub fn has_version(url: &Url) -> bool {
    let is_number = |text: &str| text.split('.').all(|part| part.parse::<u32>().is_ok());
    url.path().split('/').any(|part| part.strip_prefix('v').is_some_and(is_number))
}

/// The address of the version that we speak, given what the service answers at `root`. The links in that
/// answer are not followed: behind a proxy they are often wrong, and the token must stay with the catalog's host.
pub fn with_version(
    mut root: Url,
    service: Service,
    answer: &Value,
    project_id: &str,
) -> Outcome<Url> {
    let (Some(wanted), Some(versions)) = (service.discovered_version(), answer.get("versions"))
    else {
        return Ok(root);
    };
    if !items(versions).iter().any(|it| text(&it["id"]).trim_end_matches(".0") == wanted) {
        return Err(format!("{} does not offer the API {wanted}", redact(root.as_str())).into());
    }
    // Cinder needs the project in the path before its microversion 3.67, and takes it ever after.
    let project = (service == Service::Volume).then_some(project_id);
    if let Ok(mut path) = root.path_segments_mut() {
        path.pop_if_empty().push(wanted).extend(project);
    }
    Ok(root)
}
