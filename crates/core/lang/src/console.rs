//! What the console prints for an expression.

use orogen_syntax::{Diagnostics, Expr, ExprKind};
use orogen_value::Type;

use crate::{Context, Expression};

/// Returns the value of `expr` as people read it, or for `type(x)` the type of `x`.
pub fn answer(expr: &Expr, context: &Context<'_>) -> Result<String, Diagnostics> {
    let Some(argument) = type_argument(expr) else {
        return Expression::compile(expr).evaluate(context).map(|value| value.to_string());
    };
    if type_argument(argument).is_some() {
        return answer(argument, context).map(|_| "type".to_owned());
    }
    let mut out = String::new();
    write_type(&mut out, Expression::compile(argument).evaluate(context)?.ty(), 0);
    Ok(out)
}

fn type_argument(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Parens(inner) | ExprKind::Interpolation(inner) => type_argument(inner),
        ExprKind::Call(call)
            if matches!(call.name.as_str(), "type" | "core::type") && !call.expand_last =>
        {
            call.args.first().filter(|_| call.args.len() == 1)
        }
        _ => None,
    }
}

fn write_type(out: &mut String, ty: &Type, depth: usize) {
    out.push_str(ty.keyword());
    let (open, close) = match ty {
        Type::Object(_) => ("({", "})"),
        Type::Tuple(_) => ("([", "])"),
        _ if ty.is_collection() => ("(", ")"),
        _ => return,
    };
    let new_line =
        |out: &mut String, depth: usize| out.push_str(&format!("\n{}", "    ".repeat(depth)));
    out.push_str(open);
    match ty.element() {
        Some(element) if !matches!(element, Type::Object(_) | Type::Tuple(_)) => {
            write_type(out, element, depth)
        }
        _ if ty.members().is_empty() => {}
        _ => {
            for (index, member) in ty.members().iter().enumerate() {
                new_line(out, depth + 1);
                if let Type::Object(object) = ty {
                    out.push_str(&format!("{}: ", object.names()[index]));
                }
                write_type(out, member, depth + 1);
                out.push(',');
            }
            new_line(out, depth);
        }
    }
    out.push_str(close);
}
