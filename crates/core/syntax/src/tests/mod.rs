mod bodies;
mod expressions;
mod formatting;
mod mistakes;
mod properties;

use crate::{Body, Diagnostics, Expr, ExprKind, Sources, Step, StepKind, parse_file};

fn parsed(name: &str, text: &str) -> Body {
    let mut diagnostics = Diagnostics::new();
    let body = parse_file(&Sources::new(), name, text.as_bytes(), &mut diagnostics);
    assert!(diagnostics.is_empty(), "{diagnostics}\nin {text}");
    body
}

/// The tree in prefix form, without spans.
fn shape(expr: &Expr) -> String {
    let mut children = String::new();
    expr.for_each_child(&mut |child| children += &format!(" {}", shape(child)));
    match &expr.kind {
        ExprKind::Null => "null".to_owned(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Number(text) | ExprKind::Variable(text) => text.to_string(),
        ExprKind::String(text) => format!("{text:?}"),
        ExprKind::JsonString(_) => children.trim_start().to_owned(),
        ExprKind::Template(_) => format!("(join{children})"),
        ExprKind::Interpolation(_) => format!("(lone{children})"),
        ExprKind::TemplateFor(each) => format!("(each {}{children})", each.value_var),
        ExprKind::For(each) => format!("(for {}{children})", each.value_var),
        ExprKind::Traversal { base, steps } => format!("{}{}", shape(base), shape_of_steps(steps)),
        ExprKind::Call(call) => {
            format!("({}{children}{})", call.name, if call.expand_last { "..." } else { "" })
        }
        ExprKind::Tuple(_) => format!("(tuple{children})"),
        ExprKind::Object(_) => format!("(object{children})"),
        ExprKind::Conditional { .. } => format!("(if{children})"),
        ExprKind::Unary { op, .. } => format!("({op:?}{children})"),
        ExprKind::Binary { rest, .. } => {
            format!("({}{children})", rest.iter().map(|(op, _)| op.symbol()).collect::<String>())
        }
        ExprKind::Parens(_) => format!("(parens{children})"),
    }
}

fn shape_of_steps(steps: &[Step]) -> String {
    let one = |step: &Step| match &step.kind {
        StepKind::Attr(name) => format!(".{name}"),
        StepKind::Index(key) => format!("[{}]", shape(key)),
        StepKind::Splat(each) => format!("<{}>", shape_of_steps(each)),
    };
    steps.iter().map(one).collect()
}
