//! Finds what a block's body says about one part of its object. Without a schema, the syntax must tell.

use orogen_syntax::{Block, Body, Content, Span};

use super::lead::Leads;
use super::scope::{Role, Scope};
use super::trace::Tracer;
use crate::difference::Pick;

impl<'a> Tracer<'a> {
    /// Adds what `part` of the object comes from, and tells where it is written, if it is.
    pub fn body(
        &self,
        body: &Body,
        part: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) -> Option<Span> {
        let merged;
        let content = match body.as_native() {
            Some(content) => content,
            None => {
                merged = body.items();
                &merged
            }
        };
        let Some((Pick::Name(name), rest)) = part.split_first() else {
            self.history
                .edits(scope, out, |edits, out| out.add_edits(edits.removal(body.span(), None)));
            self.everything(content, scope, out);
            return Some(body.span());
        };
        if let Some(attribute) = content.attribute(name) {
            // JSON writes one nested block as an object, where the value has a list of one.
            let is_lone_block =
                attribute.expr.as_map().is_some() && rest.first() == Some(&Pick::Index(0));
            self.expr(&attribute.expr, &rest[usize::from(is_lone_block)..], scope, out);
            return Some(attribute.name.span);
        }
        let blocks: Vec<_> = content.blocks.iter().filter(|block| kind_of(block) == name).collect();
        if blocks.is_empty() {
            self.history.removed_argument(scope, body.span(), name, out);
            // In JSON, a dynamic block looks like an argument.
            let dynamic = content.attribute("dynamic")?;
            let mut items = dynamic.expr.as_map()?.iter();
            let item = items.find(|item| item.key.as_string() == Some(name))?;
            self.expr(&item.value, &[], scope, out);
            return Some(item.key.span);
        }
        self.blocks(&blocks, rest, scope, out)
    }

    fn everything(&self, content: &Content, scope: &Scope<'a>, out: &mut Leads) {
        content.attributes.iter().for_each(|attribute| self.expr(&attribute.expr, &[], scope, out));
        content.blocks.iter().for_each(|block| _ = self.blocks(&[block], &[], scope, out));
    }

    /// `blocks` are all those of one kind.
    fn blocks(
        &self,
        blocks: &[&Block],
        part: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) -> Option<Span> {
        let (mut position, inside) = match (part, blocks) {
            ([Pick::Index(index), rest @ ..], _) => (Some(*index), rest),
            ([Pick::Name(_), ..], [only]) if only.labels.len() == usize::from(is_dynamic(only)) => {
                (Some(0), part)
            }
            _ => (None, &[][..]),
        };
        for block in blocks {
            let Some(index) = position else { break };
            let dynamic = Dynamic::of(block);
            let whole = dynamic.as_ref().map(|it| {
                out.steered_by(|out| self.expr(&it.for_each, &[Pick::Shape], scope, out));
                self.evaluator.value(&it.for_each, scope)
            });
            if whole.as_ref().is_some_and(|whole| whole.is_unknown()) {
                break;
            }
            position = index.checked_sub(whole.as_ref().map_or(1, |whole| whole.children().len()));
            match (position, dynamic.zip(whole)) {
                (Some(_), _) => {}
                (None, None) => return self.body(&block.body, inside, scope, out),
                (None, Some((dynamic, whole))) => {
                    let element = scope.element(&dynamic.for_each, &whole, index);
                    let inner = scope.bind(dynamic.iterator, Role::Iterator, element);
                    return self.body(&dynamic.content, inside, &inner, out);
                }
            }
        }
        for block in blocks {
            self.history
                .edits(scope, out, |edits, out| out.add_edits(edits.of_length(block.header)));
            match Dynamic::of(block) {
                Some(Dynamic { for_each, iterator, content }) => {
                    self.expr(&for_each, &[Pick::Shape], scope, out);
                    let inner = scope.bind(iterator, Role::Iterator, scope.any_element(&for_each));
                    self.body(&content, inside, &inner, out)
                }
                None => self.body(&block.body, inside, scope, out),
            };
        }
        blocks.first().map(|block| block.header)
    }
}

struct Dynamic {
    for_each: orogen_syntax::Expr,
    iterator: String,
    content: Body,
}

impl Dynamic {
    fn of(block: &Block) -> Option<Self> {
        let items = is_dynamic(block).then(|| block.body.items())?;
        let iterator = items.expr("iterator").and_then(|expr| expr.as_keyword());
        Some(Self {
            for_each: items.expr("for_each")?.clone(),
            iterator: iterator.unwrap_or(kind_of(block)).into(),
            content: items.blocks_of("content").next()?.body.clone(),
        })
    }
}

fn is_dynamic(block: &Block) -> bool {
    block.kind.as_str() == "dynamic"
}

fn kind_of(block: &Block) -> &str {
    block.labels.first().filter(|_| is_dynamic(block)).unwrap_or(&block.kind)
}
