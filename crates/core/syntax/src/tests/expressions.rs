use super::shape;
use crate::{Expr, MAX_NESTING, Sources, parse_expression, parse_template};

fn expression(text: &str) -> Expr {
    parse_expression(&Sources::new(), "test", text)
        .unwrap_or_else(|errors| panic!("{errors}\nin {text}"))
}

fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(shape(&expression(text)), *expected, "{text}");
    }
}

#[test]
fn operators_bind_by_precedence() {
    check(&[
        ("1 - 2 + 3 * 4", "(-+ 1 2 (* 3 4))"),
        ("1 * 2 + 3 < 4 == a && b || c", "(|| (&& (== (< (+ (* 1 2) 3) 4) a) b) c)"),
        ("-a.b * !c", "(* (Negate a.b) (Not c))"),
        ("a ? b : c ? d : e", "(if a b (if c d e))"),
        ("a-1 - 1.5e-3", "(- a-1 1.5e-3)"),
    ]);
}

#[test]
fn splats_take_the_right_steps() {
    check(&[
        ("a[*].b[0][*].c", "a<.b[0]<.c>>"),
        ("a.*.b.0[1].c", "a<.b[0]>[1].c"),
        ("f(x)[y].z", "(f x)[y].z"),
    ]);
}

#[test]
fn collections_and_calls() {
    check(&[
        ("provider::a::f(1, [2,]...)", "(provider::a::f 1 (tuple 2)...)"),
        ("{a = 1 # c\n (b): 2, \"c\" = 3}", "(object 1 (parens b) 2 \"c\" 3)"),
        ("{\n for k, v in m : k => v... if v }", "(for v m k v v)"),
    ]);
}

#[test]
fn templates() {
    check(&[
        (r#""a\n\u4e2d$${b}%%{c}$$${d}$$""#, r#""a\n中${b}%{c}$${d}$$""#),
        (r#""${a}""#, "(lone a)"),
        (r#"" ${~a~} ""#, r#"(join "" a "")"#),
        (r#""%{if a}b%{else}${c}%{endif}""#, r#"(join (if a "b" (join c)))"#),
        (r#""%{for x in y}${x},%{endfor}""#, r#"(join (each x y (join x ",")))"#),
    ]);
}

#[test]
fn heredocs() {
    check(&[
        ("<<E\n  a\\n\n E \n", r#""  a\\n\n""#),
        ("<<-E\r\n    a\r\n \r\n  b ${c}\r\nE\r\n", r#"(join "  a\r\n \r\nb " c "\r\n")"#),
        ("<<-E\n  a\n${b}\nE\n", r#"(join "  a\n" b "\n")"#),
        ("<<E\n${a~}\n\n b\nE\n", r#"(join a "\n b\n")"#),
        ("<<E\nE\n", r#""""#),
    ]);
}

#[test]
fn template_files_keep_quotes_and_backslashes() {
    let template = parse_template(&Sources::new(), "t", "\u{feff}\"a\\n\" ${b}").unwrap();
    assert_eq!(shape(&template), r#"(join "\"a\\n\" " b)"#);
}

#[test]
fn references_skip_bound_names_and_stop_at_computed_steps() {
    let expr = expression(
        r#"[for x in var.a["k"][0].b : { key = x.y, (local.k) = a.b[c.d].e[*].f[x][g] }]"#,
    );
    let found: Vec<String> = expr.references().iter().map(ToString::to_string).collect();
    assert_eq!(found, [r#"var.a["k"][0].b"#, "local.k", "a.b", "c.d", "g"]);
    assert!(expression("a[b]").as_traversal().is_none());
}

#[test]
fn long_chains_are_flat() {
    for (link, expected) in [(" + 1", 50_001), (".a", 1), ("[0]", 50_001)] {
        let mut children = 0;
        expression(&format!("a{}", link.repeat(50_000))).for_each_child(&mut |child| {
            children += 1;
            child.for_each_child(&mut |_| panic!("a chain of {link:?} nests"));
        });
        assert_eq!(children, expected);
    }
}

#[test]
fn nesting_is_limited() {
    let forms = [
        ("[", "]"),
        ("{a=", "}"),
        ("f(", ")"),
        ("(", ")"),
        ("-", ""),
        ("a[", "]"),
        ("\"${", "}\""),
        ("a?b:", ""),
        ("", "[*]"),
        ("[for x in y:", "]"),
    ];
    let nest = |(open, close): (&str, &str), depth| {
        format!("{}a{}", open.repeat(depth), close.repeat(depth))
    };
    let refusal =
        |text: &str| parse_expression(&Sources::new(), "test", text).unwrap_err().to_string();
    for form in forms {
        expression(&nest(form, MAX_NESTING - 1));
        assert_eq!(
            refusal(&nest(form, 5_000)),
            crate::parser::too_deep(Default::default()).to_string(),
            "{form:?}"
        );
    }
    assert!(refusal(&nest(("(", "*1+1<1==1&&1||1)"), 200)).starts_with("Nesting"));
    assert!(
        refusal(&format!("\"{}\"", nest(("%{if a}", "%{endif}"), 5_000))).starts_with("Nesting")
    );
}
