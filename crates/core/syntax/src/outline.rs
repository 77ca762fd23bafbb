//! Which top-level block a place is in, for the `in resource "a" "b"` part of a message.

use crate::{Diagnostics, Expr, Span, json, parser};

/// Ranges that do not overlap, in order, each with a description.
#[derive(Debug, Default)]
pub(crate) struct Outline(Vec<(Span, String)>);

impl Outline {
    pub fn of(name: &str, text: &str) -> Self {
        let mut outline = Self::default();
        if name.ends_with(".json") {
            if let Ok(root) = json::parse(text, Span::default()) {
                outline.add_json(&root, &mut Vec::new());
            }
        } else if [".tf", ".tofu", ".hcl", ".tfvars"].iter().any(|ending| name.ends_with(ending)) {
            for block in parser::file(text, Span::default(), &mut Diagnostics::new()).items().blocks
            {
                let labels: String =
                    block.labels.iter().map(|label| format!(" {:?}", label.as_str())).collect();
                outline
                    .0
                    .push((block.header.to(block.body.span()), format!("{}{labels}", block.kind)));
            }
        }
        outline
    }

    /// Describes the objects that are as deep as a resource's body, or the deepest above that, by their path.
    fn add_json<'a>(&mut self, value: &'a Expr, path: &mut Vec<&'a str>) {
        let labels = match path.first().copied() {
            Some("resource" | "data" | "ephemeral") => 2,
            None | Some("variable" | "output" | "module" | "provider" | "check" | "run") => 1,
            Some(_) => 0,
        };
        if path.len() > labels {
            return self.0.push((value.span, path.join(".")));
        }
        value.as_list().unwrap_or_default().iter().for_each(|element| self.add_json(element, path));
        for item in value.as_map().unwrap_or_default() {
            path.push(item.key.as_string().map_or("", |key| key));
            self.add_json(&item.value, path);
            path.pop();
        }
    }

    pub fn describe(&self, byte: u32) -> Option<&str> {
        let (span, description) =
            self.0.get(self.0.partition_point(|(span, _)| span.end <= byte))?;
        (span.start <= byte).then_some(description)
    }
}
