//! Checks values against their shapes.

use orogen_syntax::did_you_mean;
use orogen_yaml::{Mapping, Node};

use crate::Weight::{Doubt, Fault, Remark};
use crate::finding::Finding;
use crate::shape::{self, Field, Shape, Status};
use crate::walk::Walk;

impl Walk<'_> {
    /// Checks a value against its shape.
    pub fn check(&mut self, node: &Node, shape: &Shape) {
        if !shape.suits(node) {
            return self.mismatch(node, shape);
        }
        match (shape, node.as_mapping()) {
            (Shape::Word(words), _) => self.word(node, words),
            (Shape::List(item), _) => self.each_item(node, |walk, node| walk.check(node, item)),
            (Shape::Map(value), Some(mapping)) => {
                self.duplicates(mapping, &[]);
                for entry in &mapping.entries {
                    self.under("*", |walk| walk.check(&entry.value, value));
                }
            }
            (Shape::Record(fields), _) => {
                self.record(node, fields, |key| Some(unknown_key(key, fields)))
            }
            (Shape::Open(fields), _) => self.record(node, fields, |_| None),
            (Shape::Either(shapes), _) => {
                if let Some(shape) = shapes.iter().find(|shape| shape.suits(node)) {
                    self.check(node, shape);
                }
            }
            (Shape::With(shape, rule), _) => {
                self.check(node, shape);
                rule(self, node);
            }
            (Shape::By(rule), _) => rule(self, node),
            _ => {}
        }
    }

    /// Checks a mapping against its fields. `unknown` judges each key that is not among them.
    pub fn record(
        &mut self,
        node: &Node,
        fields: &[Field],
        unknown: impl Fn(&str) -> Option<Finding>,
    ) {
        let Some(mapping) = node.as_mapping() else {
            return;
        };
        self.duplicates(mapping, fields);
        for entry in &mapping.entries {
            let Some((field, name)) = shape::find(fields, entry.name()) else {
                unknown(entry.name())
                    .into_iter()
                    .for_each(|finding| self.add(entry.key_span, finding));
                continue;
            };
            self.under(name, |walk| {
                let newer = match field.status {
                    Status::Renamed(newer) => Some(newer),
                    _ => (name != entry.name()).then_some(name),
                };
                if let Some(newer) = newer {
                    let detail = format!("This takes effect, but cloud-init has deprecated the spelling. Write {newer}.");
                    walk.report(Remark, entry.key_span, "Deprecated key", detail);
                }
                walk.check(&entry.value, &field.shape);
            });
        }
        let required = fields.iter().filter(|field| field.status == Status::Required);
        for name in required.flat_map(|field| field.names.split_whitespace()) {
            if mapping.get(name).is_none() {
                let detail = format!("This has no {name}, and takes no effect without one.");
                self.report(Fault, node.span, "Missing key", detail);
            }
        }
    }

    fn duplicates(&mut self, mapping: &Mapping, fields: &[Field]) {
        for duplicate in &mapping.duplicates {
            let name = shape::find(fields, duplicate.lost.name()).map_or("*", |(_, name)| name);
            let detail = format!(
                "The key is given twice. Only this one counts, and all that line {} sets is lost. Join the two.",
                self.line(duplicate.lost.key_span)
            );
            self.under(name, |walk| walk.report(Fault, duplicate.again, "Duplicate key", detail));
        }
    }

    fn word(&mut self, node: &Node, words: &str) {
        let words: Vec<_> = words.split_whitespace().collect();
        if node.as_str().is_some_and(|word| !words.contains(&word)) {
            let detail = format!("cloud-init knows only these values: {}.", words.join(", "));
            self.report(Fault, node.span, "Unknown value", detail);
        }
    }

    fn mismatch(&mut self, node: &Node, shape: &Shape) {
        let kinds = shape.kinds();
        let wanted = kinds.join(" or ");
        if node.is_null() {
            let detail = format!(
                "This has no value, where cloud-init expects {wanted}. If the lines below belong to it, indent them. Otherwise remove it."
            );
            return self.report(Doubt, node.span, "Empty setting", detail);
        }
        let cure = match node.as_scalar() {
            Some(_) if kinds.contains(&"a string") => " Put it in quotes.",
            _ if kinds.contains(&"a list") => " Start each item on a line of its own, with \"- \".",
            None if node.as_mapping().is_some() && kinds.contains(&"a string") => {
                " A colon and a space start a mapping: put the whole text in quotes."
            }
            _ => "",
        };
        let detail = format!(
            "This must be {wanted}, but YAML reads it as {}. cloud-init calls the file invalid, and may skip or misread the setting.{cure}",
            node.kind()
        );
        self.report(Fault, node.span, "Wrong kind of value", detail);
    }
}

pub fn unknown_key(key: &str, fields: &[Field]) -> Finding {
    let hint = did_you_mean(key, shape::names(fields));
    // A stray line of a command or a password can become a key, and must not be shown.
    let is_word = key.len() <= 40 && key.bytes().all(|c| matches!(c, b'a'..=b'z' | b'_' | b'-'));
    let unknown_key = (is_word || !hint.is_empty()).then(|| key.to_owned());
    let detail = format!("cloud-init does not know this key, so it is ignored at boot.{hint}");
    Finding { unknown_key, ..Finding::new(Fault, "Unknown key", detail) }
}
