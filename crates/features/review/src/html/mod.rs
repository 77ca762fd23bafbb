//! One web page that loads nothing. The plan is in it as JSON, which its script only ever shows as text, and
//! the page's own policy lets no other script run.

mod data;
mod graph;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use self::data::data;
use crate::Review;

/// Each file uses only those before it.
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("dom.js"),
    include_str!("search.js"),
    include_str!("view.js"),
    include_str!("graph.js"),
    include_str!("detail.js"),
    include_str!("list.js"),
    include_str!("page.js"),
);
const STYLE: &str = include_str!("page.css");
const BODY: &str = include_str!("body.html");

/// Returns the plan as a web page.
pub fn html(reviews: &[Review<'_>]) -> String {
    let json = serde_json::json!(data(reviews)).to_string().replace('<', "\\u003c");
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'",
        hash(SCRIPT),
        hash(STYLE)
    );
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Plan</title>
<style>{STYLE}</style>
</head>
<body>
{BODY}<script type="application/json" id="plan">{json}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}
