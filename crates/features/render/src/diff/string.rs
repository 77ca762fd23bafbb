//! Lays out bools, numbers and strings. A string may be compared line by line, or as the JSON that it holds.

use orogen_value::text::push_quoted;
use orogen_value::{Value, View};

use super::{Body, Node, Page, Pair, Place, Shape, Verb, align, compare, document};

/// How one side is shown.
enum Form<'a> {
    Word(Option<&'a Value>),
    Lines(&'a str),
    Json(Value),
}

impl<'a> Form<'a> {
    fn of(value: Option<&'a Value>) -> Self {
        let text = value.and_then(Value::as_str).unwrap_or_default();
        if let Some(document) = document::parse(text) {
            return Form::Json(document);
        }
        if text.contains('\n') { Form::Lines(text.trim()) } else { Form::Word(value) }
    }

    fn lines(&self) -> Vec<&'a str> {
        match self {
            Form::Lines(text) => text.split('\n').collect(),
            Form::Word(value) => vec![value.and_then(Value::as_str).unwrap_or("null")],
            Form::Json(_) => Vec::new(),
        }
    }
}

impl Page {
    pub(super) fn scalar(
        &mut self,
        node: &Node<'_>,
        before: Option<&Value>,
        after: Option<&Value>,
        place: Place,
    ) {
        if node.verb != Verb::Change {
            return self.one_side(node, Form::of(before.or(after)), place);
        }
        match (Form::of(before), Form::of(after)) {
            (Form::Json(before), Form::Json(after)) => {
                self.json(node, Pair::new(&before, &after), place)
            }
            (Form::Json(_), _) | (_, Form::Json(_)) => {
                let side = |verb, before, after| Node {
                    verb,
                    forces: false,
                    body: Body::Scalar { before, after },
                };
                self.retyped(
                    &[side(Verb::Remove, before, None), side(Verb::Add, None, after)],
                    place,
                );
            }
            (Form::Word(before), Form::Word(after)) => {
                self.word(before);
                self.arrow();
                self.word(after);
                self.replacement_note(node.forces, place);
            }
            (before, after) => {
                let (before, after) = (before.lines(), after.lines());
                let links = align::in_order(before.iter(), after.iter(), |_, _| false);
                let lines = links.into_iter().filter_map(|link| match link {
                    (Some(index), None) => Some((Verb::Remove, before[index])),
                    (None, index) => Some((Verb::Add, after[index?])),
                    (Some(index), Some(_)) => Some((Verb::Keep, before[index])),
                });
                self.heredoc(node, lines, place);
            }
        }
    }

    fn one_side(&mut self, node: &Node<'_>, form: Form<'_>, place: Place) {
        match form {
            Form::Word(value) => {
                self.word(value);
                if value.is_some() {
                    self.removal_note(node.verb, place);
                }
                self.replacement_note(node.forces, place);
            }
            Form::Lines(text) => {
                self.heredoc(node, text.split('\n').map(|line| (Verb::Keep, line)), place)
            }
            Form::Json(document) => {
                let null = Value::NULL;
                let unless = |verb| if node.verb == verb { &null } else { &document };
                self.json(node, Pair::new(unless(Verb::Add), unless(Verb::Remove)), place);
            }
        }
    }

    fn word(&mut self, value: Option<&Value>) {
        match value.map(Value::view) {
            Some(View::String(numeral)) if value.is_some_and(document::is_numeral) => {
                self.push(numeral)
            }
            Some(View::String(string)) => push_quoted(&mut self.text, string),
            Some(View::Number(number)) => write!(self, "{number}"),
            Some(View::Bool(value)) => write!(self, "{value}"),
            _ => self.paint(crate::Ink::Gray, "null"),
        }
    }

    fn heredoc<'t>(
        &mut self,
        node: &Node<'_>,
        lines: impl Iterator<Item = (Verb, &'t str)>,
        place: Place,
    ) {
        self.push("<<-EOT");
        self.replacement_note(node.forces, place);
        for (verb, line) in lines {
            self.line(verb, place.inner());
            self.push(line);
        }
        self.line(Verb::Keep, place);
        self.push("EOT");
        self.removal_note(node.verb, place);
    }

    fn json(&mut self, node: &Node<'_>, documents: Pair<'_>, place: Place) {
        let document = compare(documents, Shape::Loose);
        let is_reformatted = node.verb == Verb::Change && document.verb == Verb::Keep;
        let whitespace_note = match (is_reformatted, node.forces) {
            (false, _) => "",
            (true, false) => " # whitespace changes",
            (true, true) => " # whitespace changes force replacement",
        };
        let is_one_line = fits_one_line(&document);
        let inner = place.inner().with_plain_removal(true).unfolded(is_reformatted);
        self.push("jsonencode(");
        if !is_one_line {
            self.push(whitespace_note);
            self.line(if node.verb == Verb::Change { document.verb } else { Verb::Keep }, inner);
        }
        self.node(&document, inner);
        if is_one_line {
            self.push(")");
            self.push(whitespace_note);
        }
        if !is_reformatted {
            self.replacement_note(node.forces, place);
        }
        if !is_one_line {
            self.line(Verb::Keep, place);
            self.push(")");
            self.removal_note(node.verb, place);
        }
    }
}

fn fits_one_line(document: &Node<'_>) -> bool {
    match &document.body {
        Body::Items(_, items) => items.is_empty(),
        Body::Entries(_, entries) => entries.is_empty(),
        Body::Retyped(sides) => sides.iter().all(fits_one_line),
        _ => true,
    }
}
