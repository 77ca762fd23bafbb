//! Jinja templates. What one becomes is known only at boot, but one that does not compile is dropped whole.

use minijinja::machinery::{Span, Token, parse, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::Finding;
use crate::Weight::Fault;

pub const HEADER: &str = "## template: jinja";

/// Jinja's own. cloud-init adds none.
const FILTERS: &str = "abs attr batch capitalize center count d default dictsort e escape filesizeformat first \
    float forceescape format groupby indent int items join last length list lower map max min pprint random \
    reject rejectattr replace reverse round safe select selectattr slice sort string striptags sum title \
    tojson trim truncate unique upper urlencode urlize wordcount wordwrap xmlattr";

/// The parser recurses along an expression, so a template with a longer one is not parsed.
const MAX_TOKENS_IN_TAG: usize = 500;

/// What follows the first line, if that is a header that the renderer takes.
pub fn body(text: &str) -> Option<&str> {
    let (first_line, body) = text.split_once('\n').unwrap_or((text, ""));
    let first_line = first_line.to_ascii_lowercase();
    let name = first_line.strip_prefix("##")?.trim_start().strip_prefix("template:")?;
    (name.trim() == "jinja").then_some(body)
}

/// The text before the first tag or comment, which is the same at boot.
pub fn fixed_start(body: &str) -> &str {
    let first_tag = ["{{", "{%", "{#"].iter().filter_map(|opener| body.find(opener)).min();
    &body[..first_tag.unwrap_or(body.len())]
}

/// Why cloud-init cannot fill in `body`, with a line of the body.
pub fn fault(body: &str) -> Option<Finding> {
    let fault = |cause: &str| {
        let detail = format!("{cause} As it is, cloud-init ignores the whole template.");
        Finding::new(Fault, "Invalid Jinja", detail)
    };
    // Jinja keeps a backslash that starts no escape, which this parser refuses.
    let source =
        body.replace("\\\\", "__").replace("\\\"", "__").replace("\\'", "__").replace('\\', "_");
    let tokens: Vec<_> =
        tokenize(&source, false, SyntaxConfig::default()).map_while(Result::ok).collect();
    let tags = tokens.split(|(token, _)| matches!(token, Token::BlockStart | Token::VariableStart));
    if tags.clone().any(|tag| tag.len() > MAX_TOKENS_IN_TAG) {
        return None;
    }
    if let Err(error) = parse(&source, "", SyntaxConfig::default()) {
        let is_there = |tag: &&[(Token<'_>, Span)]| {
            tag.iter().any(|(_, span)| Some(span.start_line.into()) == error.line())
        };
        if tags.filter(is_there).any(is_beyond_the_parser) {
            return None;
        }
        // The parser's own words could quote a secret.
        let cause = "This is not valid Jinja, or a tag or block above it is never closed. Text that only looks like \
                     Jinja, such as ${#list[@]} or {{.Id}}, belongs between {% raw %} and {% endraw %}.";
        return Some(Finding { line: error.line(), ..fault(cause) });
    }
    let (at, cause) = (0..tokens.len()).find_map(|at| Some((at, slip(&tokens[at..])?)))?;
    Some(fault(cause).at_offset(body.as_bytes(), tokens[at].1.start_offset as usize))
}

/// Whether a tag has something that Python's Jinja takes and this parser does not, such as a tuple
/// without brackets or a colon at its end.
fn is_beyond_the_parser(tag: &[(Token<'_>, Span)]) -> bool {
    let mut depth = 0;
    let mut has_bare_comma = false;
    for (token, _) in tag {
        match token {
            Token::ParenOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BraceClose => depth -= 1,
            Token::Comma => has_bare_comma |= depth == 0,
            _ => {}
        }
    }
    let is_closed = tag.iter().any(|it| matches!(it.0, Token::BlockEnd | Token::VariableEnd));
    let ends_in_colon =
        tag.windows(2).any(|it| matches!(it, [(Token::Colon, _), (Token::BlockEnd, _)]));
    let starts_oddly = matches!(
        tag,
        [(Token::Ident("do" | "print") | Token::Plus, _), ..]
            | [(Token::Ident("set"), _), (Token::Ident("self" | "loop"), _), ..]
    );
    is_closed && (has_bare_comma || ends_in_colon || starts_oddly)
}

/// What is wrong with the expression that starts with these tokens, although it parses.
fn slip(tokens: &[(Token<'_>, Span)]) -> Option<&'static str> {
    match tokens {
        [(Token::Pipe, _), (Token::Ident(name), _), ..]
            if !FILTERS.split(' ').any(|it| it == *name) =>
        {
            Some("Jinja has no such filter, and cloud-init has none of Ansible's.")
        }
        [(Token::Ident("ds" | "v1"), _), path @ ..] => {
            let is_step = |step: &&[_]| matches!(step, [(Token::Dot, _), (Token::Ident(_), _)]);
            let length = 2 * path.chunks(2).take_while(is_step).count();
            let [(_, key), (Token::Minus, _), (Token::Ident(_), rest), ..] = &tokens[length..]
            else {
                return None;
            };
            (key.end_offset + 1 == rest.start_offset)
                .then_some("Jinja takes a dash in a name for a minus. Write an underscore.")
        }
        _ => None,
    }
}
