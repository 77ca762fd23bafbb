//! Lays a tree of differences out as lines.

use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io;

use orogen_addr::Flavor;
use orogen_syntax::is_identifier;
use orogen_value::text::quote;

use super::{Body, Entry, Group, Mapping, Node, Secret, Sequence, Verb};
use crate::style::TextOptions;
use crate::{Ink, Style};

/// Attributes that tell objects apart, and so are shown even when they do not change.
const ALWAYS_SHOWN: [&str; 3] = ["id", "name", "tags"];

/// Text being put together.
pub(crate) struct Page {
    pub(super) text: String,
    pub style: Style,
    pub flavor: Flavor,
    show_sensitive: bool,
    /// Where each margin starts, if that is wanted: in the text, a value's own `-` looks like one.
    margins: Option<Vec<(usize, Verb)>>,
}

/// One line of a diff, as a plan prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    pub text: String,
    /// What its symbol says.
    pub verb: Verb,
}

/// Where a value stands, and what that means for how it is shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// Steps of four columns, before the margin.
    pub(super) depth: usize,
    /// Whether lines have no margin for symbols, because nothing changes.
    pub(super) no_margin: bool,
    /// Unchanged parts are shown instead of counted.
    pub(super) unfolded: bool,
    /// A removal needs no `-> null`.
    pub(super) plain_removal: bool,
    /// The container forces a replacement, and says so on each of its elements.
    pub(super) forced: bool,
}

impl Place {
    /// Returns the place of a value that is shown, not compared.
    pub fn listing() -> Self {
        Self { no_margin: true, unfolded: true, ..Self::default() }
    }

    pub fn unfolded(self, unfolded: bool) -> Self {
        Self { unfolded: self.unfolded || unfolded, ..self }
    }

    /// Moves the place right by some steps.
    pub fn indented(self, steps: usize) -> Self {
        Self { depth: self.depth + steps, ..self }
    }

    pub(super) fn inner(self) -> Self {
        Self { depth: self.depth + 1, forced: false, ..self }
    }

    pub(super) fn with_plain_removal(self, plain_removal: bool) -> Self {
        Self { plain_removal, ..self }
    }
}

impl Page {
    pub fn new(options: TextOptions) -> Self {
        let TextOptions { style, show_sensitive, flavor } = options;
        Self { text: String::new(), style, flavor, show_sensitive, margins: None }
    }

    /// Returns the lines that `write` puts on a plain page that hides secrets.
    pub fn lines(flavor: Flavor, write: impl FnOnce(&mut Page)) -> Vec<DiffLine> {
        let mut page = Self {
            margins: Some(Vec::new()),
            ..Self::new(TextOptions { flavor, ..TextOptions::default() })
        };
        write(&mut page);
        let mut margins = page.margins.into_iter().flatten().peekable();
        let mut end = 0;
        let line = |text: &str| {
            end += text.len() + 1;
            let verb = margins.next_if(|(at, _)| *at < end).map_or(Verb::Keep, |(_, verb)| verb);
            DiffLine { text: text.to_owned(), verb }
        };
        page.text.split_terminator('\n').map(line).collect()
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Lets `write!` be used without a result to handle.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        self.text.write_fmt(arguments).expect("a String takes any text");
    }

    pub fn paint(&mut self, ink: Ink, text: &str) {
        match self.style.color {
            true => write!(self, "{}", self.style.paint(ink, text)),
            false => self.push(text),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn append(&mut self, other: Page) {
        self.push(&other.text);
    }

    /// Hands over what has gathered, once it is worth a system call.
    pub fn spill(&mut self, out: &mut dyn io::Write) -> io::Result<()> {
        if self.text.len() >= 32 * 1024 {
            out.write_all(self.text.as_bytes())?;
            self.text.clear();
        }
        Ok(())
    }

    pub fn finish(self, out: &mut dyn io::Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())
    }

    /// Writes three columns that hold the symbol of `verb`, and a space.
    pub fn margin(&mut self, verb: Verb) {
        if let Some(margins) = &mut self.margins {
            margins.push((self.text.len(), verb));
        }
        self.push("  ");
        match verb {
            Verb::Keep => self.push(" "),
            Verb::Add => self.paint(Ink::Green, "+"),
            Verb::Remove => self.paint(Ink::Red, "-"),
            Verb::Change => self.paint(Ink::Yellow, "~"),
        }
        self.push(" ");
    }

    /// Writes `name = `, with the name padded to `width`.
    pub fn label(&mut self, name: &str, width: usize) {
        self.push(name);
        self.spaces(width.saturating_sub(name.chars().count()));
        self.push(" = ");
    }

    /// Returns `name` as it is if it is an identifier, and otherwise in quotes.
    pub fn attribute_name(name: &str) -> Cow<'_, str> {
        if is_identifier(name) { name.into() } else { quote(name).into() }
    }

    /// Writes a value from where the cursor is, and leaves the cursor after it.
    pub fn node(&mut self, node: &Node<'_>, place: Place) {
        match &node.body {
            Body::Scalar { before, after } => self.scalar(node, *before, *after, place),
            Body::Retyped(nodes) => self.retyped(nodes, place),
            Body::Secret(Secret { is_block: true, .. }) => self.secret_block(node, place),
            Body::Secret(secret) if self.show_sensitive => self.node(&secret.inner, place),
            Body::Secret(_) => self.placeholder("(sensitive value)", node, place),
            Body::WriteOnly => self.placeholder("(write-only attribute)", node, place),
            Body::Unknown(before) => {
                if let Some(before) = before {
                    self.node(before, place.with_plain_removal(true));
                    self.push(" -> ");
                }
                self.placeholder("(known after apply)", node, place);
            }
            Body::Items(_, items) if items.is_empty() => self.placeholder("[]", node, place),
            Body::Items(kind, items) => self.items(node, *kind, items, place),
            Body::Entries(_, entries) if entries.is_empty() => self.placeholder("{}", node, place),
            Body::Entries(kind, entries) => self.entries(node, *kind, entries, place),
            Body::Block(attributes, groups) => self.block(node, attributes, groups, place),
        }
    }

    fn spaces(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n(' ', count));
    }

    /// Starts a new line.
    pub(super) fn line(&mut self, verb: Verb, place: Place) {
        self.push("\n");
        self.spaces(4 * place.depth);
        if !place.no_margin {
            self.margin(verb);
        }
    }

    pub(super) fn arrow(&mut self) {
        self.push(" ");
        self.paint(Ink::Yellow, "->");
        self.push(" ");
    }

    pub(super) fn removal_note(&mut self, verb: Verb, place: Place) {
        if verb == Verb::Remove && !place.plain_removal {
            self.push(" ");
            self.paint(Ink::Gray, "-> null");
        }
    }

    pub(super) fn replacement_note(&mut self, forces: bool, place: Place) {
        if forces || place.forced {
            self.push(" ");
            self.paint(Ink::Red, "# forces replacement");
        }
    }

    pub(super) fn retyped(&mut self, [before, after]: &[Node<'_>; 2], place: Place) {
        self.node(before, place.with_plain_removal(true));
        self.arrow();
        self.node(after, place.with_plain_removal(true));
    }

    fn placeholder(&mut self, text: &str, node: &Node<'_>, place: Place) {
        self.push(text);
        self.removal_note(node.verb, place);
        self.replacement_note(node.forces, place);
    }

    fn open(&mut self, bracket: &str, forces: bool, place: Place) {
        self.push(bracket);
        self.replacement_note(forces, place);
    }

    fn close(&mut self, bracket: &str, verb: Verb, place: Place) {
        self.line(Verb::Keep, place);
        self.push(bracket);
        self.removal_note(verb, place);
    }

    fn hidden(&mut self, count: usize, noun: &str, place: Place) {
        if count > 0 {
            self.line(Verb::Keep, place);
            let plural = if count == 1 { "" } else { "s" };
            self.paint(Ink::Gray, &format!("# ({count} unchanged {noun}{plural} hidden)"));
        }
    }

    /// Starts the line of `node`, after a warning if its sensitivity changes.
    fn lead_in(&mut self, node: &Node<'_>, place: Place) {
        if let Body::Secret(secret) = &node.body
            && secret.was_sensitive != secret.is_sensitive
            && matches!(secret.inner.verb, Verb::Keep | Verb::Change)
        {
            let (style, indent) = (self.style, 4 * place.depth + 2);
            let subject = if secret.is_block { "block" } else { "attribute value" };
            let (first, second) = match secret.is_sensitive {
                true => ("will be marked as sensitive and will not", "display in UI output after"),
                false => ("will no longer be marked as sensitive", "after"),
            };
            write!(
                self,
                "\n{:indent$}# {}: this {subject} {first}",
                "",
                style.paint(Ink::Yellow, "Warning")
            );
            write!(self, "\n{:indent$}# {second} applying this change.", "");
            if secret.inner.verb == Verb::Keep && !secret.is_block {
                self.push(" The value is unchanged.");
            }
        }
        self.line(node.verb, place);
    }

    fn secret_block(&mut self, node: &Node<'_>, place: Place) {
        self.open("{", node.forces, place);
        self.line(Verb::Keep, place);
        self.push("  # At least one attribute in this block is (or was) sensitive,");
        self.line(Verb::Keep, place);
        self.push("  # so its contents will not be displayed.");
        self.close("}", Verb::Keep, place);
    }

    fn items(&mut self, node: &Node<'_>, kind: Sequence, items: &[Node<'_>], place: Place) {
        let passes_on = node.forces && kind == Sequence::NestedSet;
        self.open("[", node.forces && !passes_on, place);
        let inner = Place { forced: passes_on, ..place.inner().with_plain_removal(true) };
        let is_changed =
            |index: usize| items.get(index).is_some_and(|item| item.verb != Verb::Keep);
        let mut hidden = 0;
        for (index, item) in items.iter().enumerate() {
            // In a list, a change has one neighbour on each side, to show where it is.
            let is_neighbour = kind == Sequence::List
                && (is_changed(index + 1) || is_changed(index.wrapping_sub(1)));
            if !(is_changed(index) || is_neighbour || place.unfolded) {
                hidden += 1;
                continue;
            }
            if kind == Sequence::List {
                self.hidden(std::mem::take(&mut hidden), "element", inner);
            }
            self.lead_in(item, inner);
            self.node(item, inner.unfolded(kind == Sequence::List && item.verb == Verb::Keep));
            self.push(",");
        }
        self.hidden(hidden, "element", inner);
        self.close("]", node.verb, place);
    }

    fn entries(&mut self, node: &Node<'_>, kind: Mapping, entries: &[Entry<'_>], place: Place) {
        let passes_on = node.forces && kind == Mapping::NestedMap;
        self.open("{", node.forces && !passes_on, place);
        let inner = Place { forced: passes_on, ..place.inner() };
        match kind {
            Mapping::Object => self.attributes(entries, inner.with_plain_removal(true)),
            Mapping::NestedObject => self.attributes(entries, inner.with_plain_removal(false)),
            Mapping::Map => {
                self.elements(entries, true, inner.with_plain_removal(node.verb == Verb::Remove))
            }
            Mapping::NestedMap => self.elements(entries, false, inner.with_plain_removal(true)),
        }
        self.close("}", node.verb, place);
    }

    fn attributes(&mut self, attributes: &[Entry<'_>], place: Place) {
        let width =
            attributes.iter().map(|(name, _)| Self::attribute_name(name).len()).max().unwrap_or(0);
        let mut hidden = 0;
        for (name, node) in attributes {
            let place = place.unfolded(ALWAYS_SHOWN.contains(name));
            if node.verb == Verb::Keep && !place.unfolded {
                hidden += 1;
                continue;
            }
            self.lead_in(node, place);
            self.label(&Self::attribute_name(name), width);
            self.node(node, place);
        }
        self.hidden(hidden, "attribute", place);
    }

    fn elements(&mut self, elements: &[Entry<'_>], aligned: bool, place: Place) {
        let keys: Vec<String> = elements.iter().map(|(key, _)| quote(key)).collect();
        let width = keys.iter().map(String::len).max().filter(|_| aligned).unwrap_or(0);
        let mut hidden = 0;
        for (key, (_, node)) in keys.iter().zip(elements) {
            if node.verb == Verb::Keep && !place.unfolded {
                hidden += 1;
                continue;
            }
            self.lead_in(node, place);
            self.label(key, width);
            self.node(node, place);
            if matches!(node.body, Body::Entries(Mapping::Object | Mapping::NestedObject, _)) {
                self.push(",");
            }
        }
        self.hidden(hidden, "element", place);
    }

    fn block(
        &mut self,
        node: &Node<'_>,
        attributes: &[Entry<'_>],
        groups: &[Group<'_>],
        place: Place,
    ) {
        if attributes.is_empty() && groups.is_empty() {
            return self.open("{}", node.forces, place);
        }
        self.open("{", node.forces, place);
        let inner = place.inner();
        self.attributes(attributes, inner);
        let mut hidden = 0;
        for group in groups {
            let is_shown = |(_, block): &&(_, Node<'_>)| block.verb != Verb::Keep || place.unfolded;
            hidden += group.blocks.len() - group.blocks.iter().filter(is_shown).count();
            for (index, (label, block)) in group.blocks.iter().filter(is_shown).enumerate() {
                if index == 0 && !attributes.is_empty() {
                    self.push("\n");
                }
                self.lead_in(block, inner);
                self.push(&Self::attribute_name(group.name));
                if let Some(label) = label {
                    write!(self, " {}", quote(label));
                }
                self.push(" ");
                self.node(block, Place { forced: group.forces, ..inner });
            }
        }
        if hidden > 0 {
            self.push("\n");
            self.hidden(hidden, "block", inner);
        }
        self.close("}", Verb::Keep, place);
    }
}
