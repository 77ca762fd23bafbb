use crate::{Sources, format};

#[track_caller]
fn check(before: &str, after: &str) {
    let formatted = format(&Sources::new(), "a.tf", before.as_bytes()).unwrap();
    assert_eq!(String::from_utf8(formatted).unwrap(), after);
}

#[test]
fn indents_once_for_each_line_that_opens_brackets() {
    check(
        "a {\nb=f([{\nc=1\n},{\n}])\n\t\n}\n",
        "a {\n  b = f([{\n    c = 1\n    }, {\n  }])\n\n}\n",
    );
}

#[test]
fn aligns_runs_of_one_line_arguments_and_comments() {
    check(
        "a=1 # x\n名字=22 # y\nbcd=[\n]\ne=<<E\n  x\nE\nfg=1\n",
        "a  = 1  # x\n名字 = 22 # y\nbcd = [\n]\ne  = <<E\n  x\nE\nfg = 1\n",
    );
}

#[test]
fn spaces_operators_and_templates() {
    check("a=[for x in[1]:-x if!x]", "a = [for x in [1] : -x if !x]");
    check("a=p::q :: f( b . c [ 0 ]-1 , { } ... )", "a = p::q::f(b.c[0] - 1, {}...)");
    check("a=\" ${ {b=1} }%{ if c ~} %{ endif }\"", "a = \" ${ { b = 1 } }%{if c~} %{endif}\"");
}

#[test]
fn replaces_old_idioms() {
    check("variable a {\ntype=\"list\"\n}\n", "variable \"a\" {\n  type = list(string)\n}\n");
    check("type=map\nb=\"${c}\"\nd=[\"${c}\"]\n", "type = map\nb    = c\nd    = [\"${c}\"]\n");
    check("a=\"${\nb\n? 1 : 2\n}\"\n", "a = (b\n? 1 : 2)\n");
}

#[test]
fn keeps_line_endings_and_drops_the_byte_order_mark() {
    check("\u{feff}a=1 \r\nb=2", "a = 1\r\nb = 2");
    assert_eq!(
        format(&Sources::new(), "a.tf", b"a=1 # \xd6\xd0\n").unwrap(),
        b"a = 1 # \xd6\xd0\n"
    );
}

#[test]
fn keeps_what_the_references_lose() {
    check("a=\"${(b)+\n(c)}\"\n", "a = \"${(b) +\n(c)}\"\n");
    check("a \"x$y\" {}\nb=c[true]\n", "a \"x$y\" {}\nb = c[true]\n");
}

#[test]
fn refuses_a_file_with_a_syntax_error() {
    assert!(format(&Sources::new(), "a.tf", b"a =\n").is_err());
}
