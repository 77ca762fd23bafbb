use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{parsed, shape};
use crate::{
    Body, Diagnostics, Expr, ExprKind, Sources, format, parse_expression, parse_file,
    parse_template,
};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "b", "for", "in", "if", "else", "endif", "endfor", "null", "1", "1.5e3", " ", "\n", "\r\n", "\r", "=", "=>", ",",
    ".", "...", ":", "::", "?", "!", "-", "*", "/", "&&", "(", ")", "[", "]", "{", "}", "\"", "\"", "${", "%{", "~", "$", "\\",
    "\\u", "d83d", "<<E\n", "<<-E\n", "\nE\n", "#", "/*", "*/", "'", "中", "\u{feff}", "a = ", "a {\n", "\"a\":",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS), 0..24).prop_map(|fragments| fragments.concat())
}

/// In a form, `@` is an expression, `_` is optional space and `^` is space that may hold a line break.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "@ -_@", "@_*_@", "@_&&_@", "-_@", "!_@", "@_?_@ :_@", "(^@^)", "[^@^,^@^]", "{^a_=_@_\n_bcd_: @^}", "f_(^@^,^@^)",
    "(@)_._b", "(@)_[^@^]", "(@)[*].c", "[^for x in @ ^: @ if @^]", "{^for k,v in @ : @_=>_@^}", "\"${^@^}\"", "\" a ${~^@^} \"",
    "\"%{^if @^~} a %{else}${@}%{endif}\"", "(<<-E\n  a ${^@^}\n   b\n  E\n)",
];

fn expression() -> impl Strategy<Value = String> {
    let leaf = select(&["a", "名", "1", "2.5", "true", "\"x # y\"", "a.b", "[]", "{}"][..])
        .prop_map(str::to_owned);
    leaf.prop_recursive(4, 24, 3, |inner| {
        (select(FORMS), [inner.clone(), inner.clone(), inner], any::<u64>()).prop_map(
            |(form, parts, mut dice)| {
                let mut parts = parts.into_iter();
                let mut space = |choices: usize| {
                    dice = dice.rotate_right(7);
                    ["", " ", "\t  ", "/* c */", "\n", " # c\n", "\r\n\n"][dice as usize % choices]
                        .to_owned()
                };
                let fill = |character: char| match character {
                    '@' => parts.next().unwrap(),
                    '_' => space(3),
                    '^' => space(7),
                    _ => character.to_string(),
                };
                form.chars().map(fill).collect()
            },
        )
    })
}

/// The shape of each argument, less the wrappers that formatting may add or remove around a whole value.
fn meaning(body: &Body) -> Vec<String> {
    fn unwrapped(expr: &Expr) -> &Expr {
        match &expr.kind {
            ExprKind::Interpolation(inner) | ExprKind::Parens(inner) => unwrapped(inner),
            _ => expr,
        }
    }
    let items = body.items();
    let own = items
        .attributes
        .iter()
        .map(|attribute| format!("{}={}", attribute.name, shape(unwrapped(&attribute.expr))));
    own.chain(items.blocks.iter().flat_map(|block| meaning(&block.body))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_tree_or_errors_inside_it(text in soup(), junk in any::<[u8; 2]>()) {
        let (sources, mut diagnostics) = (Sources::new(), Diagnostics::new());
        for bytes in [text.as_bytes(), &[text.as_bytes(), &junk].concat()] {
            parse_file(&sources, "a.tf", bytes, &mut diagnostics);
            parse_file(&sources, "a.tf.json", bytes, &mut diagnostics);
            diagnostics.ok(format(&sources, "a.tf", &[b"a = ", bytes].concat()));
        }
        diagnostics.ok(parse_expression(&sources, "e", &text));
        diagnostics.ok(parse_template(&sources, "t", &text));
        for span in diagnostics.iter().map(|diagnostic| diagnostic.span.unwrap()) {
            let source = sources.get(span.file).unwrap();
            prop_assert!(span.start <= span.end && span.start as usize <= source.text().len());
        }
    }

    #[test]
    fn formatting_keeps_meaning(first in expression(), second in expression()) {
        let text = format!("a={first}\nblock label {{\nlonger=  {second} # c\n}}\n");
        let formatted = String::from_utf8(format(&Sources::new(), "a.tf", text.as_bytes()).unwrap()).unwrap();
        prop_assert_eq!(meaning(&parsed("a.tf", &formatted)), meaning(&parsed("a.tf", &text)), "{}", formatted);
    }
}
